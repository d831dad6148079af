"""Bounds on `log(f)` over a polytope, if `f(a) * prod(gamma(a))` is log-convex.

The trigamma function is below `1 / a + 1 / a**2`, which is the curvature of `(a - 1) log(a)`. So
`log(f)` plus the sum of that function is convex too. It serves in place of the log-gamma function,
whose differences lose their digits when `a` is large.
"""

import math

import numpy as np

from credal_solvers.arithmetic.rationals import Array

MAX_STEPS = 12
# The relative length of the chords that enclose a slope.
STEP = 2.0**-17


def curvature(a: Array) -> Array:
    """A limit on minus the second derivative of `log(f)`, in each coordinate."""
    return (1 + 1 / a) / a


def _divergences(corners: Array, point: Array) -> Array:
    """How far `(a - 1) log(a)` is above its tangent at `point`, in each coordinate of a corner."""
    change = corners - point
    logs = np.where(2 * corners > point, np.log1p(np.maximum(change / point, -0.5)), 0)
    logs += np.log(corners / point, out=np.zeros(logs.shape), where=2 * corners <= point)
    return np.maximum(corners * logs - change + (change / point - logs), 0)


def ceiling(corners: Array, logs: Array, enough: float = -math.inf) -> float:
    """A value that `log(f)` does not exceed in the hull of `corners`, where it is `logs`.

    For any point, `log(f)` plus the divergence from that point is convex, and so greatest at a
    corner. The Frank-Wolfe method looks for the point that gives the lowest bound, and stops early
    at one below `enough`.
    """
    best, point, mixed = math.inf, corners[logs.argmax()], logs.max()
    for _ in range(MAX_STEPS):
        scores = logs + _divergences(corners, point).sum(1)
        worst = scores.argmax()
        best, way = min(best, scores[worst]), corners[worst] - point
        if best <= enough or not way.any():
            break
        # `mixed` is the same mixture of the corners' scores as `point` is of the corners.
        bend = 2 * (scores[worst] - logs[worst])
        step = min(max((scores[worst] - mixed) / max(bend, 1e-300), 0), 0.5)
        if step < 1e-3:
            break
        mixed += step * (scores[worst] - mixed) - step**2 * bend / 2
        point = point + step * way
    return float(best)


def floor(corners: Array, logs: Array, centre: float) -> float:
    """A value that `log(f)` stays above in that hull, given its value at the corners' mean.

    The mean is a mixture of any point of the hull, with weight `1 / len(corners)`, and the corners.
    So at no point is a convex function further below its corners' values, interpolated, than
    `len(corners)` times what it is at the mean.
    """
    sag = (logs + _divergences(corners, corners.mean(0)).sum(1)).mean() - centre
    return float(logs.min() - len(corners) * max(sag, 0))


def changes(ends: Array, point: Array, before: Array, after: Array) -> Array:
    """Lower limits on the terms of `log(f(a)) - log(f(point))`, for `a` at the rows of `ends`.

    A convex function lies above its tangent, whose slopes lie between those of the chords on
    either side. Each term is concave in its coordinate.

    Args:
        ends: Values of `a`, one in each row.
        point: Where the tangent touches.
        before: How much `log(f)` changes if one coordinate falls by the share `STEP`.
        after: Likewise if it rises.
    """
    steps = STEP * point
    behind, ahead = _divergences(point + np.outer([-1, 1], steps), point)
    slopes = np.where(ends > point, -(before + behind), after + ahead) / steps
    return slopes * (ends - point) - _divergences(ends, point)
