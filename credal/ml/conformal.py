"""Any probabilistic classifier, with credal sets that are calibrated on rows held out from it."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from sklearn.utils import (
    _safe_indexing,  # which is public, despite its name
    assert_all_finite,
    check_array,
    check_consistent_length,
    get_tags,
    indexable,
)
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from credal.ml.calibration import calibrate, read_coverage, rows_needed
from credal.ml.labels import with_rows_of
from credal.sets.base import CredalSet
from credal_solvers.arithmetic.rationals import Array


class CredalClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Credal sets and sets of classes around a classifier, by split conformal prediction.

    `fit` trains a copy of the classifier on some rows, and calls `calibrate` on the others. If a
    new row is exchangeable with those given to `fit`, then with probability at least `coverage`
    its true class is in `predict_set`, and its `predict_credal` set holds the distribution that is
    certain of that class. The probability is over all those rows, the new one and the split.

    Args:
        estimator: A classifier or pipeline with `predict_proba`. One that is fitted already goes in
            a `sklearn.frozen.FrozenEstimator`, and then every row serves to calibrate.
        coverage: Strictly between 0 and 1.
        calibration_size: The share or the number of rows to hold out. By default a quarter, or up
            to a half if the coverage takes that many.
        by_class: Whether the coverage must hold for each class. If not, it is an average, in which
            a rare class counts for little.
        allow_empty: If False, a row that would keep no class keeps the most probable, and can no
            longer be told from a row that the classifier is sure of.
        random_state: Seeds the split.

    Attributes:
        classes_: The labels, sorted.
        estimator_: The fitted classifier.
        calibration_: The `Calibration`, which has the `threshold`.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from credal import ml
        >>> X, y = load_iris(return_X_y=True)
        >>> ml.CredalClassifier(GaussianNB(), random_state=0).fit(X, y).predict_set(X[:1])
        array([[ True, False, False]])
    """

    _columns: Array | None  # for a precomputed kernel, the columns of the training rows

    def __init__(
        self,
        estimator: Any,
        coverage: float = 0.95,
        *,
        calibration_size: float | None = None,
        by_class: bool = False,
        allow_empty: bool = True,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.coverage = coverage
        self.calibration_size = calibration_size
        self.by_class = by_class
        self.allow_empty = allow_empty
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train the classifier, and calibrate it.

        Args:
            X: Whatever the classifier takes, with a row for each input.
            y: Their labels.

        Returns:
            This estimator.

        Examples:
            >>> from sklearn.naive_bayes import GaussianNB
            >>> from credal import ml
            >>> ml.CredalClassifier(GaussianNB()).fit([[0], [5]] * 30, ["a", "b"] * 30).classes_
            array(['a', 'b'], dtype='<U1')
        """
        needed = rows_needed(read_coverage(self.coverage))
        if not hasattr(self.estimator, "predict_proba"):
            raise TypeError(
                f"estimator must have predict_proba, and {self.estimator!r} has none: "
                "wrap it in sklearn.calibration.CalibratedClassifierCV"
            )
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        check_consistent_length(X, y)
        self._columns = None
        if isinstance(self.estimator, FrozenEstimator):
            self.estimator_ = self.estimator
        else:
            X, y = self._train(indexable(X)[0], y, self._held_out(len(y), needed))
        self.classes_ = unique_labels(y, self.estimator_.classes_)
        for name in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        if self._columns is not None:
            validate_data(self, X, skip_check_array=True)
        self.calibration_ = calibrate(
            self.predict_proba(X), y, self.coverage, by_class=self.by_class, classes=self.classes_
        )
        return self

    def _train(self, X: Any, y: Array, size: float) -> tuple[Any, Array]:
        """Fit `estimator_` to some rows, and return the others."""
        # Stratifying would make the held-out rows differ from new ones, and void the guarantee.
        rows, held = train_test_split(
            np.arange(len(y)), test_size=size, random_state=self.random_state
        )
        if (tags := get_tags(self.estimator).input_tags).pairwise:  # a column stands for a row
            X, self._columns = check_array(X, ensure_non_negative=tags.positive_only), rows
            if X.shape[1] != len(X):
                raise ValueError(f"a precomputed X must be a square matrix, not {X.shape}")
        inputs = self._seen(_safe_indexing(X, rows))
        if (y[rows] == y[rows[0]]).all() and (y != y[0]).any():
            # The split took all of the other classes, and many classifiers refuse what is left.
            self.estimator_ = DummyClassifier().fit(inputs, y[rows])
        else:
            self.estimator_ = clone(self.estimator).fit(inputs, y[rows])
        return _safe_indexing(X, held), y[held]

    def _seen(self, X: Any) -> Any:
        """The inputs, or of a precomputed kernel only the columns of the training rows."""
        return X if self._columns is None else _safe_indexing(X, self._columns, axis=1)

    def _held_out(self, count: int, needed: int) -> float:
        size = self.calibration_size
        if count < 2:
            raise ValueError(
                f"fit needs rows to train on and to calibrate on, but n_samples={count}"
            )
        if size is None:
            return max(math.ceil(count / 4), min(needed, count // 2))
        if not (
            isinstance(size, Real)
            and 0 < float(size) < (count if isinstance(size, Integral) else 1)
        ):
            raise ValueError(
                f"calibration_size must be a share between 0 and 1, or fewer rows than the "
                f"{count:,} that there are, not {size!r}"
            )
        return size

    def predict_proba(self, X: Any) -> Array:
        """The classifier's own probabilities, which are a member of each credal set.

        Args:
            X: The inputs.

        Returns:
            A column for each of `classes_`. A class that only the held-out rows had gets 0.

        Examples:
            >>> from sklearn.naive_bayes import GaussianNB
            >>> from credal import ml
            >>> model = ml.CredalClassifier(GaussianNB()).fit([[0], [5]] * 30, ["a", "b"] * 30)
            >>> model.predict_proba([[5]])
            array([[0., 1.]])
        """
        check_is_fitted(self)
        if self._columns is not None:
            X = validate_data(self, X, reset=False)
        own = self.estimator_.predict_proba(self._seen(X))
        p = np.zeros((len(own), len(self.classes_)), own.dtype)
        p[:, np.searchsorted(self.classes_, self.estimator_.classes_)] = own
        return p

    def predict(self, X: Any) -> Array:
        """The most probable class, which without `by_class` is in every nonempty `predict_set`.

        Args:
            X: The inputs.

        Returns:
            A label for each.

        Examples:
            >>> from sklearn.naive_bayes import GaussianNB
            >>> from credal import ml
            >>> model = ml.CredalClassifier(GaussianNB()).fit([[0], [5]] * 30, ["a", "b"] * 30)
            >>> model.predict([[5]]).tolist()
            ['b']
        """
        best = self.predict_proba(X).argmax(-1)
        return self.classes_[best]

    def predict_credal(self, X: Any) -> CredalSet:
        """For each input, the pari-mutuel set `{q : q <= predict_proba / threshold}`.

        Args:
            X: The inputs.

        Returns:
            A batch of sets, whose outcomes are `classes_`. They keep a data frame's index.

        Examples:
            >>> from sklearn.naive_bayes import GaussianNB
            >>> from credal import ml
            >>> model = ml.CredalClassifier(GaussianNB()).fit([[0], [5]] * 30, ["a", "b"] * 30)
            >>> model.predict_credal([[0], [5]]).upper({"b"})
            array([0., 1.])
        """
        p = self.predict_proba(X)
        return self.calibration_.predict_credal(with_rows_of(X, p, self.classes_.tolist()))

    def predict_set(self, X: Any) -> Array:
        """The classes whose upper probability in `predict_credal` is 1.

        Args:
            X: The inputs.

        Returns:
            A mask with a row for each input, and a column for each of `classes_`.

        Examples:
            >>> from sklearn.naive_bayes import GaussianNB
            >>> from credal import ml
            >>> model = ml.CredalClassifier(GaussianNB()).fit([[0], [5]] * 30, ["a", "b"] * 30)
            >>> model.predict_set([[5]])
            array([[False,  True]])
        """
        p = self.predict_proba(X)
        return self.calibration_.predict_set(p, allow_empty=self.allow_empty)

    def __sklearn_tags__(self) -> Any:
        """The inputs go straight to the classifier, so it takes what that takes."""
        tags, own = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = own.input_tags
        tags.input_tags.sparse &= not own.input_tags.pairwise  # a split would cut a graph's edges
        if own.classifier_tags:
            tags.classifier_tags.poor_score = own.classifier_tags.poor_score
        return tags
