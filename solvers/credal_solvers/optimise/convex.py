"""Convex objectives over a polytope, by cvxpy and Clarabel, with a bound on each answer's error.

A convex function lies above its tangent plane, so that plane's minimum bounds its own from below.
The distance to that bound is the Frank-Wolfe gap (Frank and Wolfe 1956; Jaggi 2013). The solver's
multipliers usually prove it small, and otherwise one certified LP finds it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope
from credal_solvers.optimise.conic import ConicProgram, Objective
from credal_solvers.optimise.section import NEGLIGIBLE_COORDINATE, Section

# Given a slope and True, the least value of that linear function on the polytope, and its point.
Oracle = Callable[[Array, bool], tuple[Any, Array]]

# A point is stationary if no vertex improves on it by this share, along the solver's subgradient.
STATIONARY_RTOL = 1e-8
# A value has vanished if it is below this, and below this share of that at an interior point.
VANISHED = 1e-20
# The most rounds of simplicial decomposition.
MAX_HULL_ROUNDS = 200


class Unsolved(Exception):
    """The solver found no optimum."""


def minimum(
    polytope: Polytope, oracle: Oracle, objective: Objective, sign: int, is_formula: bool
) -> tuple[float, Array, float]:
    """The minimum of `sign * objective`, its point, and the gap that bounds its error.

    Slopes at an optimum are nearly tied, which is hard on an LP, so the oracle may be a formula.
    Unless it `is_formula`, a second attempt by the solver costs less, and comes first if duality
    gave any bound for it to improve.

    If the polytope is too ill-conditioned for the solver, the hull of some of its vertices takes
    its place. Each round adds the vertex that minimises the linearised objective. This is
    simplicial decomposition (von Hohenbalken 1977).

    Raises:
        Unsolved: If the objective is nowhere finite, or the solver does not converge.
    """
    whole = problem = ConicProgram(Section(polytope), objective, sign)
    best, found, lower_bound, vertices = np.inf, np.empty(0), -np.inf, [whole.section.start()]
    for attempt in range(MAX_HULL_ROUNDS):
        stationary, known, tried = False, len(vertices), list[Any]()
        for point, multipliers, slope, _ in problem.candidates():
            if not np.isfinite(value := whole.value(point)):
                point = np.where(point > NEGLIGIBLE_COORDINATE, point, 0)
                value = whole.value(point)
            if value < best:
                best, found = value, point
            size = abs(slope) @ point
            # At a distance of zero the slope vanishes too, so another member must give the scale.
            if abs(value) < VANISHED:
                usual = min(abs(whole.value(vertices[0])), 1)
                size += usual * (abs(value) < VANISHED * usual)
            if tangent := whole.tangent(point):
                height, gradient = tangent
                if problem is whole:
                    least = whole.section.lower_bound(gradient, multipliers)
                    lower_bound = max(lower_bound, height + least)
                asks = is_formula or attempt or tried or lower_bound == -np.inf
                if asks and not _is_closed(best, lower_bound, size):
                    least, corner = _least(oracle, gradient, point)
                    lower_bound = max(lower_bound, height + least)
                    # The solver only approaches an optimum at a vertex.
                    if (at_corner := whole.value(corner)) < best:
                        best, found = at_corner, corner
            if _is_closed(best, lower_bound, size):
                return best, found, max(best - lower_bound, 0.0)
            tried.append((point, slope, value, size))
        # At a kink the gap stays open, so test the subgradients that the multipliers give.
        for point, slope, value, size in tried:
            least, vertex = _least(oracle, slope, point)
            usual = min(max(abs(whole.value(member)) for member in (vertices[0], vertex)), 1)
            if slope @ point - least <= STATIONARY_RTOL * (usual + size):
                stationary |= value < np.inf
            elif not any(np.allclose(vertex, other, 1e-12, 0) for other in vertices):
                vertices.append(vertex)
        if stationary:
            return best, found, best - lower_bound
        if attempt and len(vertices) == known:
            break
        hull = Polytope(
            Cone.spanned(Matrix.of(np.transpose([*vertices, found] if best < np.inf else vertices)))
        )
        problem = ConicProgram(Section(hull), objective, sign)
    if best == np.inf:
        raise Unsolved("the solver found no member at which the objective is finite")
    raise Unsolved(f"the solver did not converge: {sign * best} may be off by {best - lower_bound}")


def _is_closed(best: float, lower_bound: float, size: float) -> bool:
    """Whether the gap is small beside the value and the `size` of its linear terms."""
    return best < np.inf and best - lower_bound <= 4 * RTOL * (abs(best) + size)


def _least(oracle: Oracle, slope: Array, point: Array) -> tuple[float, Array]:
    """A close lower bound on a linear function that is nearly least at `point`, and a vertex.

    A constant is added to keep its terms from cancelling, since the oracle would otherwise take
    exact arithmetic to find digits that are of no use here.
    """
    shift = 2 * np.maximum(-slope, 0) @ point
    least, vertex = oracle(slope + shift, True)
    return float(least - RTOL * abs(least) - shift), vertex
