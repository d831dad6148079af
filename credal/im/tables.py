"""Sums over tables of scores and probabilities, and the limits on those tables."""

from typing import Any

import numpy as np

from credal.errors import TooLargeError
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import chunks

# Values of log eta this close count as equal. The contour jumps at a tie, so rounding must not
# split one.
LOG_ETA_TIE = 1e-9
# The most numbers in a model's table: 2 GB.
MAX_MODEL_ENTRIES = 2**28
# The most numbers in one batch of gambles for the prior.
PRIOR_BATCH = 2**23
# Tables are worked through in blocks of about this many numbers, which stay in the cache.
CACHE_BLOCK = 2**13
# A probability below exp(-this) is zero in floating point.
UNDERFLOW_DEPTH = 745


def profile(values: Array, interest: Array) -> Array:
    """The maximum over the rows that share each value of `interest`."""
    if np.array_equal(interest, np.arange(len(interest))):
        return values
    best = np.full((interest.max() + 1, *values.shape[1:]), -np.inf)
    np.maximum.at(best, interest, values)
    return best


def mass_below(scores: Array, mass: Array) -> Array:
    """For each score, the total mass of those that are no higher."""
    order = np.argsort(scores)
    return mass[order].cumsum()[np.searchsorted(scores[order], scores + LOG_ETA_TIE, "right") - 1]


def binned_tails(scores: Array, mass: Array, groups: Array, count: int, thresholds: Array) -> Array:
    """In each of `count` groups, the mass of the scores at or below each ascending threshold.

    Each score is put in its bin between thresholds, so nothing as long as the scores is sorted.
    """
    width = len(thresholds) + 1
    bins = np.searchsorted(thresholds, scores)
    bins += groups * width
    totals = np.bincount(bins.ravel(), mass.ravel(), count * width).reshape(count, width)
    return totals.cumsum(1, out=totals)[:, :-1]


def without_rounding(contour: Array, log_eta: Array) -> Array:
    """The contour, set to exactly one or zero wherever only rounding says otherwise."""
    contour = np.where((log_eta >= -LOG_ETA_TIE) | (contour > 1 - 1e-14), 1.0, contour)
    return np.where(log_eta == -np.inf, 0.0, contour)


def row_chunks(table: Array) -> list[slice]:
    """Runs of a table's rows that are small enough to stay in the processor's cache."""
    return chunks(len(table), table.shape[1], CACHE_BLOCK)


def nonzero_columns(log_mass: Array, depth: float = UNDERFLOW_DEPTH) -> slice:
    """The run of columns outside which every log-probability in these rows is below `-depth`."""
    inside: Any = (log_mass > -depth).any(0)
    return slice(inside.argmax(), len(inside) - inside[::-1].argmax())


def check_size(rows: int, columns: int, what: str, advice: str) -> None:
    """Refuse a table that is past the limit, before it is built."""
    if rows * columns > MAX_MODEL_ENTRIES:
        raise TooLargeError(
            f"{rows:,} parameter values by {columns:,} {what} is past the limit of "
            f"{MAX_MODEL_ENTRIES:,} numbers: {advice}"
        )
