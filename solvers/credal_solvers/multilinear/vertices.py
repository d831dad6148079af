"""The vertices of polytopes of distributions, without cddlib."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array, floats, fractions
from credal_solvers.lp.extreme_rays import cut, whole

# A box with more free coordinates than this has too many corners to try.
MAX_FREE = 12


def of_box(low: Array, high: Array) -> Array | None:
    """The vertices of `{p : low <= p <= high, sum(p) = 1}`, or None if they are too many to try.

    The bounds must be reachable. A vertex has all coordinates but one at a bound. That one is
    computed exactly, since it may be far smaller than the rounding error of the rest.
    """
    free = np.flatnonzero(low < high)
    if len(free) < 2:
        return low[None]
    if len(free) > MAX_FREE:
        return None
    raised = np.zeros((2 ** len(free), len(low)), bool)
    raised[:, free] = np.arange(len(raised))[:, None] >> np.arange(len(free)) & 1
    corners = np.where(raised, high, low)
    rest, error = 1 - corners.sum(-1, keepdims=True), len(low) * EPS
    corner, inner = np.nonzero(
        ~raised & (low < high) & (-error <= rest) & (rest <= high - low + error)
    )
    exact = np.where(raised[corner], fractions(high), fractions(low))
    points, each = corners[corner], np.arange(len(corner))
    points[each, inner] = floats(1 - exact.sum(-1) + exact[each, inner])
    return np.unique(np.clip(points, low, high), axis=0)


def by_oracle(argmin: Callable[[list[int]], Array], n: int, most: int) -> Array | None:
    """The vertices of a polytope, from exact minimisers. None if that takes over `most` calls.

    This is the dual of Benson's algorithm. The double description method keeps the extreme
    inequalities `g @ p >= b`, with `g >= 0`, of the points found so far. Each is tested in turn,
    and one that fails yields a new point.
    """
    points = [list(argmin([0] * n))]
    # An inequality is the integers `(*g, b)`, with the constraints that are tight at it as bits.
    tight = {(*[0] * n, -1): 2**n - 1}
    for k, p in enumerate(map(Fraction, points[0])):
        gamble = [p.denominator * (j == k) for j in range(n)]
        tight[(*gamble, p.numerator)] = 2 ** (n + 1) - 1 - 2**k
    proved = {next(iter(tight))}
    for _ in range(most):
        facet = next((facet for facet in tight if facet not in proved), None)
        if facet is None:
            return floats(np.array(points, object))
        point = list(argmin(list(facet[:-1])))
        if sum(g * p for g, p in zip(facet, point, strict=False)) >= facet[-1]:
            proved.add(facet)
            continue
        tight = cut(tight, whole([*map(Fraction, point), -1]), False, 1 << n + len(points))
        points.append(point)
        if len(tight) > most:
            break
    return None
