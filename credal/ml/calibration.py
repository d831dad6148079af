"""Split conformal prediction on arrays of class probabilities, with a credal set for each row."""

import math
import warnings
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from credal.common.checks import distributions, refuse
from credal.ml.metrics import at_true_class
from credal.sets.base import CredalSet
from credal.spaces.inputs import coarseness, copied, levels
from credal_solvers.arithmetic.rationals import Array


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` has learned: how little probability a model may give to the true class.

    Attributes:
        threshold: The true class gets at least this, as often as the coverage says.
        classes: The number of classes.

    Examples:
        >>> from credal import ml
        >>> ml.Calibration(0.25, 3).predict_set([0.6, 0.3, 0.1])
        array([ True,  True, False])
    """

    threshold: float
    classes: int

    def predict_credal(self, probabilities: Any, *, space: Any = None) -> CredalSet:
        """For each prediction `p`, the pari-mutuel set `{q : q <= p / threshold}`.

        As often as the coverage says, it holds the distribution that is certain of the true class.
        Then every gamble's payoff lies between its lower and its upper expectation.

        Args:
            probabilities: The model's predictions, of shape `(..., classes)`.
            space: Labels for the classes. By default `0..classes-1`.

        Returns:
            A batch of interval sets. They are vacuous if the threshold is 0.

        Examples:
            >>> from credal import ml
            >>> ml.Calibration(0.25, 3).predict_credal([0.9, 0.05, 0.05]).bounds({0})
            Interval(0.6, 1)
        """
        return CredalSet.from_intervals(0, self._upper(probabilities), space=space)

    def predict_set(self, probabilities: Any, *, allow_empty: bool = True) -> Array:
        """The classes whose upper probability is 1, which are those with `p >= threshold`.

        Args:
            probabilities: The model's predictions, of shape `(..., classes)`.
            allow_empty: If False, a row with no such class keeps those of greatest upper
                probability. The rule is then `decide.gamma_maximax`.

        Returns:
            A mask of the same shape.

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
        if not self.threshold:
            return np.ones(p.shape)
        # A row may sum to a little less than one, and even to less than the threshold.
        scale = np.minimum(p.sum(-1, keepdims=True), self.threshold)
        return np.minimum(p, scale) / scale


def calibrate(probabilities: Any, y: Any, coverage: float = 0.95) -> Calibration:
    """Calibrate a model on `n` rows that it was not trained on.

    The threshold is the `floor((n + 1) (1 - coverage))`-th least probability given to a true class
    (Sadinle, Lei and Wasserman 2019). If a new row is exchangeable with these, its true class
    reaches the threshold with probability at least `coverage`.

    Args:
        probabilities: The model's predictions, of shape `(n, classes)`: an array or a tensor.
        y: Each row's true class, as the index of its column.
        coverage: Strictly between 0 and 1. It takes `coverage / (1 - coverage)` rows, or else the
            threshold is 0, with a warning, and every class is kept.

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
    given = at_true_class(p, y, "probabilities")
    if rank := math.floor((len(p) + 1) * (1 - level)):
        return Calibration(float(np.partition(given, rank - 1)[rank - 1]), p.shape[1])
    warnings.warn(
        f"a coverage of {float(level):g} takes {rows_needed(level):,} rows to calibrate, and there "
        f"are {len(p):,}, so every class is kept",
        stacklevel=2,
    )
    return Calibration(0.0, p.shape[1])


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
