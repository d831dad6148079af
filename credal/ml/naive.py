"""The naive credal classifier as a scikit-learn estimator: its categories, counts and checks."""

import warnings
from itertools import compress, repeat
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import assert_all_finite, check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from credal.common.wording import listing
from credal.ml.dominance import MISSING, UNSEEN, Counts
from credal_solvers.arithmetic.rationals import Array

# Beyond these, `s` would vanish beside a count in floats, or a count beside `s`.
LEAST_S, GREATEST_S = 1e-6, 1e9
# From this many rows, a feature whose values mostly occur once is taken for a mistake.
MANY_ROWS = 20


class NaiveCredalClassifier(ClassifierMixin, BaseEstimator):
    """Naive Bayes on categorical features, under every prior of the imprecise Dirichlet model.

    A class is dropped only if another is more probable under all those priors (Zaffalon 2002). So
    it keeps several classes where naive Bayes would answer from its prior. It promises no coverage.

    Args:
        s: The strength of the priors, as a number of observations.
        missing: What None, NaN or `pandas.NA` may be. With `"any"` it is any value that its feature
            took in `fit`, however it went missing (Corani and Zaffalon 2008). With `"random"` it
            is missing at random, and is left out.

    Attributes:
        classes_: The labels, sorted.
        categories_: For each feature, a list of its values.

    Examples:
        >>> from credal import ml
        >>> X, y = [["sun"]] * 6 + [["rain"]] * 5, ["out"] * 7 + ["in"] * 4
        >>> ml.NaiveCredalClassifier().fit(X, y).predict_set([["sun"], ["rain"], [None]])
        array([[False,  True],
               [ True, False],
               [ True,  True]])
    """

    classes_: Array
    categories_: list[list[Any]]
    _counts: Counts

    def __init__(self, s: float = 1, *, missing: str = "any") -> None:
        self.s = s
        self.missing = missing

    def fit(self, X: Any, y: Any) -> Self:
        """Count each feature's values in each class.

        Args:
            X: A table of strings, numbers or other labels. Each distinct value is a category, so
                cut a continuous feature into bins first.
            y: Each row's label.

        Returns:
            This estimator.

        Examples:
            >>> from credal import ml
            >>> ml.NaiveCredalClassifier().fit([["a", 1], ["b", None]], [0, 1]).categories_
            [['a', 'b'], [1]]
        """
        if not (isinstance(self.s, Real) and LEAST_S <= float(self.s) <= GREATEST_S):
            raise ValueError(f"s must be from {LEAST_S:g} to {GREATEST_S:g}, not {self.s!r}")
        if self.missing not in ("any", "random"):
            raise ValueError(f'missing must be "any" or "random", not {self.missing!r}')
        table, y = self._table(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(table, y)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.categories_ = [_categories(column) for column in table.T]
        sizes = list(map(len, self.categories_))
        codes = self._codes(table)
        self._counts = Counts(codes, labels, sizes, self.s, cautious=self.missing == "any")
        self._warn_if_vacuous(codes)
        return self

    def _warn_if_vacuous(self, codes: Array) -> None:
        """Warn of an empty or mostly unique feature, as most rows then keep every class."""
        names = list(getattr(self, "feature_names_in_", range(codes.shape[1])))
        counts = [np.bincount(column[column >= 0]) for column in codes.T]
        # The share of values seen once estimates the chance of a new one (Good 1953).
        unique = [2 * (each == 1).sum() > len(codes) >= MANY_ROWS for each in counts]
        empty = [not len(each) and self.missing == "any" for each in counts]
        for faulty, advice in (
            (unique, "have mostly values that occur once: cut them into bins, or drop them"),
            (empty, "have no values at all: drop them"),
        ):
            if found := list(compress(names, faulty)):
                message = f"most rows will keep every class, as the features {listing(found)} "
                warnings.warn(message + advice, stacklevel=3)

    def predict_set(self, X: Any) -> Array:
        """The classes that no other dominates. The test is exact, and a tie keeps both.

        Args:
            X: A table as in `fit`. A row with a value that `fit` never saw keeps every class.

        Returns:
            A mask with a row for each input, and a column for each of `classes_`.

        Examples:
            >>> from credal import ml
            >>> model = ml.NaiveCredalClassifier().fit([["a"], ["a"], ["b"]], [0, 0, 1])
            >>> model.predict_set([["a"], ["b"]])
            array([[ True, False],
                   [ True,  True]])
        """
        check_is_fitted(self)
        return self._counts.undominated(self._codes(self._table(X)))

    def predict_proba(self, X: Any) -> Array:
        """The posterior of naive Bayes under one of the priors, which spreads `s` evenly.

        Args:
            X: A table as in `fit`. Missing and unseen values are left out.

        Returns:
            A column for each of `classes_`.

        Examples:
            >>> from credal import ml
            >>> model = ml.NaiveCredalClassifier().fit([["a"], ["a"], ["b"]], [0, 0, 1])
            >>> model.predict_proba([["a"]])
            array([[0.9, 0.1]])
        """
        check_is_fitted(self)
        return softmax(self._counts.log_joint(self._codes(self._table(X))), -1)

    def predict(self, X: Any) -> Array:
        """The most probable class by `predict_proba`, which is always in `predict_set`.

        Args:
            X: A table as in `fit`.

        Returns:
            A label for each row.

        Examples:
            >>> from credal import ml
            >>> ml.NaiveCredalClassifier().fit([["a"], ["a"], ["b"]], [0, 0, 1]).predict([["b"]])
            array([1])
        """
        best = self.predict_proba(X).argmax(-1)
        return self.classes_[best]

    def _table(self, X: Any, reset: bool = False) -> Array:
        # As objects, since beside strings NumPy would turn a NaN into the category "nan".
        table = np.asarray(X, object) if isinstance(X, list | tuple) else X
        table = np.asarray(table) if hasattr(X, "iloc") else table  # check_array would want floats
        table = check_array(table, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return table

    def _codes(self, table: Array) -> Array:
        """Each value's place among its feature's categories, or `MISSING` or `UNSEEN`."""
        return np.array(list(map(_encoded, table.T, self.categories_))).T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags


def _categories(column: Array) -> list[Any]:
    try:
        return [value for value in dict.fromkeys(column.tolist()) if not _is_missing(value)]
    except TypeError as error:
        raise TypeError(
            f"each entry of the argument must be a string or a number: {error}"
        ) from None


def _encoded(column: Array, categories: list[Any]) -> Array:
    if np.can_cast(column.dtype, np.intp):  # a short range of whole numbers is looked up once
        column = column.astype(np.intp)
        if (high := int(column.max())) - (low := int(column.min())) + 1 < len(column):
            return _encoded(low + np.arange(high - low + 1), categories)[column - low]
    places = {value: place for place, value in enumerate(categories)}
    codes = np.fromiter(map(places.get, column.tolist(), repeat(UNSEEN)), np.intp)
    others = np.flatnonzero(codes == UNSEEN)
    codes[others[np.fromiter(map(_is_missing, column[others].tolist()), bool)]] = MISSING
    return codes


def _is_missing(value: Any) -> bool:
    """None, or a value that does not equal itself. `pandas.NA` answers with itself."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)
