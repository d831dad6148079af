"""Split conformal prediction on arrays of class probabilities, with a credal set for each row."""

import math
import warnings
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from credal.common.checks import distributions, refuse
from credal.common.wording import listing
from credal.ml.labels import UNKNOWN, column_labels, true_columns, with_rows_of
from credal.sets.base import CredalSet
from credal.spaces.alignment import is_pandas
from credal.spaces.inputs import coarseness, copied, levels
from credal_solvers.arithmetic.rationals import Array


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` has learned: how little probability a model may give to the true class.

    Attributes:
        threshold: The true class gets at least this, as often as the coverage says. After
            `by_class=True` there is one for each class.
        classes: The number of classes.
        labels: Their labels, if they had any. Later data frames are aligned with them.

    Examples:
        >>> from credal import ml
        >>> ml.Calibration(0.25, 3).predict_set([0.6, 0.3, 0.1])
        array([ True,  True, False])
    """

    threshold: float | tuple[float, ...]
    classes: int
    labels: tuple[Any, ...] | None = field(default=None, repr=False)

    def predict_credal(self, probabilities: Any, *, space: Any = None) -> CredalSet:
        """For each prediction `p`, the pari-mutuel set `{q : q <= p / threshold}`.

        As often as the coverage says, it holds the distribution that is certain of the true class.
        Then every gamble's payoff lies between its lower and its upper expectation.

        Args:
            probabilities: The model's predictions, of shape `(..., classes)`.
            space: Labels for the classes. By default `labels`, or `0..classes-1`.

        Returns:
            A batch of interval sets. They are vacuous if the threshold is 0. They keep a data
                frame's index.

        Examples:
            >>> from credal import ml
            >>> ml.Calibration(0.25, 3).predict_credal([0.9, 0.05, 0.05]).bounds({0})
            Interval(0.6, 1)
        """
        upper = self._upper(probabilities)
        names = self.labels or (probabilities.axes[-1] if is_pandas(probabilities) else None)
        if upper.ndim == 2 and is_pandas(probabilities):
            return CredalSet.from_intervals(
                0, with_rows_of(probabilities, upper, names), space=space
            )
        if space is None and names is not None:
            space = list(names)
        return CredalSet.from_intervals(0, upper, space=space)

    def predict_set(self, probabilities: Any, *, allow_empty: bool = True) -> Array:
        """The classes whose upper probability is 1, which are those with `p >= threshold`.

        Args:
            probabilities: The model's predictions, of shape `(..., classes)`.
            allow_empty: If False, a row with no such class keeps those of greatest upper
                probability. The rule is then `decide.gamma_maximax`.

        Returns:
            A mask of the same shape, with its columns in the order of calibration.

        Examples:
            >>> from credal import ml
            >>> ml.Calibration(0.7, 2).predict_set([[0.9, 0.1], [0.4, 0.6]], allow_empty=False)
            array([[ True, False],
                   [False,  True]])
        """
        upper = self._upper(probabilities)
        return upper >= (1 if allow_empty else upper.max(-1, keepdims=True))

    def _upper(self, probabilities: Any) -> Array:
        p = _read(probabilities)
        if p.shape[-1] != self.classes:
            raise ValueError(
                f"probabilities has {p.shape[-1]} classes, but {self.classes} were calibrated"
            )
        if self.labels and is_pandas(probabilities):
            order = probabilities.axes[-1].get_indexer(list(self.labels))
            if (order < 0).any():
                raise ValueError(f"probabilities lacks the class {self.labels[order.argmin()]!r}")
            p = p[..., order]
        # A row may sum to a little less than one, and even to less than the threshold.
        scale = np.minimum(p.sum(-1, keepdims=True), self.threshold)
        return np.divide(p, scale, out=np.ones(p.shape), where=p < scale)


def calibrate(
    probabilities: Any,
    y: Any,
    coverage: float = 0.95,
    *,
    by_class: bool = False,
    classes: Any = None,
) -> Calibration:
    """Calibrate a model on `n` rows that it was not trained on.

    The threshold is the `floor((n + 1) (1 - coverage))`-th least probability given to a true class
    (Sadinle, Lei and Wasserman 2019). If a new row is exchangeable with these, its true class
    reaches the threshold with probability at least `coverage`.

    Args:
        probabilities: The model's predictions, of shape `(n, classes)`: an array, a tensor or a
            data frame.
        y: Each row's true class: its label if the columns have labels, and else its column's index.
        coverage: Strictly between 0 and 1. It takes `coverage / (1 - coverage)` rows, or else the
            threshold is 0, with a warning, and every class is kept.
        by_class: Whether each class gets a threshold from its own rows. The coverage then holds
            for each class, however rare, and each class needs that many rows.
        classes: The columns' labels. By default those of a data frame.

    Returns:
        A `Calibration`, which turns further predictions into credal sets and sets of classes.

    Examples:
        >>> from credal import ml
        >>> held_out = [[0.9, 0.1], [0.3, 0.7], [0.6, 0.4], [0.2, 0.8]]
        >>> ml.calibrate(held_out, [0, 1, 1, 1], coverage=0.8)
        Calibration(threshold=0.4, classes=2)
    """
    p, level = _read(probabilities), read_coverage(coverage)
    if p.ndim != 2:
        raise ValueError(f"probabilities must have shape (rows, classes), not {p.shape}")
    labels, n = column_labels(probabilities, p.shape, classes), p.shape[1]
    columns = true_columns(probabilities, p.shape, y, labels, "probabilities")
    if unknown := np.count_nonzero(columns == UNKNOWN):
        raise ValueError(f"in {unknown:,} rows, y is none of the classes {listing(labels or ())}")
    given = p[np.arange(len(p)), columns]
    groups = [given[columns == column] for column in range(n)] if by_class else [given]
    thresholds = tuple(_threshold(group, level) for group in groups)
    if vacuous := [place for place, threshold in enumerate(thresholds) if not threshold]:
        cause, effect = _why_zero(groups[vacuous[0]], level), "every class is kept"
        if by_class:
            names = [(labels or range(n))[place] for place in vacuous]
            cause, effect = f"for class {names[0]!r}, {cause}", f"every row keeps {listing(names)}"
        warnings.warn(f"{cause}, so {effect}", stacklevel=2)
    return Calibration(thresholds if by_class else thresholds[0], n, labels)


def _threshold(given: Array, coverage: Fraction) -> float:
    rank = math.floor((len(given) + 1) * (1 - coverage))
    return float(np.partition(given, rank - 1)[rank - 1]) if rank else 0.0


def _why_zero(given: Array, coverage: Fraction) -> str:
    """Why these probabilities of true classes give a threshold of 0."""
    goal, count = f"a coverage of {float(coverage):g}", len(given)
    if count < (needed := rows_needed(coverage)):
        return f"{goal} takes {needed:,} rows to calibrate, and there are {count:,}"
    return (
        f"{goal} needs smoother probabilities: the model gave 0 to the true class in "
        f"{np.count_nonzero(given == 0):,} of {count:,} rows"
    )


def read_coverage(coverage: Any) -> Fraction:
    """A caller's coverage as typed, since a rank must not depend on its rounding."""
    if (level := levels(coverage, "coverage", strict=True)).ndim:
        raise ValueError(f"coverage must be one number, not {coverage!r}")
    return level.item()


def rows_needed(coverage: Fraction) -> int:
    """The fewest rows whose threshold can be above 0."""
    return math.ceil(coverage / (1 - coverage))


def _read(probabilities: Any) -> Array:
    """Checked, but not renormalised, so that equal shares of votes stay equal."""
    p = copied(probabilities, "probabilities", False)
    if not p.ndim:
        raise ValueError("probabilities must have the classes on its last axis")
    refuse(p < 0, "probabilities is negative, so it may hold logits, which need a softmax", p)
    distributions(p.copy(), "probabilities", coarseness(probabilities))
    return p
