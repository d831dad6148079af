"""The imprecise Dirichlet model, for sparse contingency tables. After Shum (2021), chapters 3-5."""

from credal.errors import UnresolvedError
from credal.idm import datasets, saving  # noqa: F401 (it registers its part)
from credal.idm.beta_priors import BetaPriors
from credal.idm.model import IDM, Posterior
from credal.idm.results import Bounds, CellBounds, PointTest, Sweep
from credal.idm.statistics import (
    Hypothesis,
    LinearStatistic,
    LogOdds,
    common_log_odds_ratio,
    log_independence,
    log_odds,
    log_odds_ratio,
    log_probability_ratio,
    log_relative_risk,
    mean,
    probability,
)

__all__ = [
    "IDM",
    "BetaPriors",
    "Bounds",
    "CellBounds",
    "Hypothesis",
    "LinearStatistic",
    "LogOdds",
    "PointTest",
    "Posterior",
    "Sweep",
    "UnresolvedError",
    "common_log_odds_ratio",
    "datasets",
    "log_independence",
    "log_odds",
    "log_odds_ratio",
    "log_probability_ratio",
    "log_relative_risk",
    "mean",
    "probability",
]
