"""Classifiers that give sets of classes, as scikit-learn estimators. They need the extra `ml`."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError("credal.ml needs scikit-learn: pip install scikit-learn") from error

from credal.ml.calibration import Calibration, calibrate
from credal.ml.conformal import CredalClassifier
from credal.ml.metrics import predict_set, scorer, scores
from credal.ml.naive import NaiveCredalClassifier

__all__ = [
    "Calibration",
    "CredalClassifier",
    "NaiveCredalClassifier",
    "calibrate",
    "predict_set",
    "scorer",
    "scores",
]
