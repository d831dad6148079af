"""Dinkelbach's (1967) iteration for the least ratio `(w * f) @ x / w @ x` over a set of points `x`.

For weights `w >= 0`, define `g(t) = min (w * (f - t)) @ x`. Then `g(t) < 0` exactly if some point
has a ratio below `t`, so the least ratio is the largest `t` with `g(t) >= 0`. The iteration is:

1. Let `t` be the ratio at the current point.
2. Find the point that attains `g(t)`, which is a linear problem.
3. If `g(t) >= 0`, stop. Otherwise that point has a smaller ratio: move there, and repeat.

This is Newton's method on the concave, decreasing `g`. It converges superlinearly, and on a
polytope it ends after finitely many steps, since no vertex is visited twice.

The library's other loops of this kind, such as the one in `lp.dense_simplex`, differ only in their
arithmetic. The one here is in floats, for many `f` at once. It probes slightly below the current
ratio, so that the sign of `g` can be proved despite rounding.
"""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import UNDERFLOW

# The rounding error of a ratio is at most this share of its terms' magnitudes.
RATIO_RTOL = 1e-14
# The first step bisects, as the start is usually far off. After this many steps, so does every
# other one: if the weights span many orders of magnitude, the iteration alone gains only one of
# them in each step. Bisections halve the range and the number of floats in it by turns, since the
# ratio may be tiny.
PLAIN_STEPS = 4
# A ratio that is zero, or nearly underflows, is probed this far away.
LEAST_MARGIN = 1e-318
# What a probe has proved about the least ratio, compared with its target.
BELOW, UNKNOWN, NOT_BELOW = -1, 0, 1

Probe = Callable[[Array, Array], tuple[Array, Array]]


def least_ratios(
    f: Array, start: Array, attained: Array, probe: Probe, accurate: bool, rtol: float
) -> tuple[Array, Array]:
    """The largest root `t` of `min (w (f - t)) x = 0` for each row of `f`, and where it is.

    Args:
        f: One objective a row, which is constant where the weight is zero.
        start: For each row, `w x / sum(w x)` at or near some point of the set.
        attained: Which rows' ratios at `start` are known to be attained in the set.
        probe: Given some rows' indices and a `t` for each, it returns `w x / sum(w x)` at the point
            that minimises `(w (f - t)) x`, and what that minimum proves.
        accurate: Whether each coordinate of a probe's point is accurate. If not, a weight can
            magnify its error, and one more probe must show that the ratio is attained.
        rtol: The relative accuracy.

    Returns:
        Ratios proved within `rtol` of the least, or else NaN; and their points.
    """
    points, ratios, lower_bounds, attained = (
        start.copy(),
        _row_dots(f, start),
        f.min(-1),
        attained | accurate,
    )
    for step in count():
        goals = ratios - _margin(ratios, rtol)
        rows = np.flatnonzero(lower_bounds < goals)
        if not len(rows):
            break
        targets = goals[rows]
        if step == 0 or (step >= PLAIN_STEPS and step % 2):
            halved = targets / 2 + lower_bounds[rows] / 2
            targets = halved if step % 4 < 2 else _middle_float(lower_bounds[rows], targets)
        found, proved = probe(rows, targets)
        values = _row_dots(f[rows], found)
        better = values < ratios[rows] - rtol / 8 * abs(ratios[rows])
        moved, bounded = rows[better], proved == NOT_BELOW
        points[moved], ratios[moved], attained[moved] = found[better], values[better], accurate
        lower_bounds[rows[bounded]] = targets[bounded]
        ratios[rows[~bounded & ~better]] = np.nan
    # A ratio is in doubt if it cancels, or if a huge payoff may rest on an underflowed coordinate.
    rounding, lost = RATIO_RTOL * _row_dots(abs(f), points), math.ulp(0) * abs(f).sum(-1)
    ratios[(rounding > rtol * abs(ratios)) | (lost > rtol * (abs(ratios) + UNDERFLOW))] = np.nan
    if len(rows := np.flatnonzero(~attained & ~np.isnan(ratios))):
        ratios[rows[probe(rows, ratios[rows] + _margin(ratios[rows], rtol))[1] != BELOW]] = np.nan
    return ratios, points


def _margin(ratios: Array, rtol: float) -> Array:
    """How far from each ratio to probe: half the accuracy that is asked for."""
    return np.maximum(rtol / 2 * abs(ratios), LEAST_MARGIN)


def _middle_float(low: Array, high: Array) -> Array:
    """The float in `(low, high]` that has as many floats between it and either end."""
    below, above = (abs(end).view(np.int64) * np.where(end < 0, -1, 1) for end in (low, high))
    middle = np.minimum((below >> 1) + (above >> 1) + 1, above)
    return np.copysign(abs(middle).view(float), middle)


def _row_dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->i", left, right)
