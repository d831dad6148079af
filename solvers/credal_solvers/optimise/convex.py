"""Convex objectives over a polytope, by cvxpy and Clarabel, with a bound on each answer's error.

A convex function lies above its tangent plane, so that plane's minimum bounds its own from below.
The distance to that bound is the Frank-Wolfe gap (Frank and Wolfe 1956; Jaggi 2013). The solver's
multipliers usually prove it small, and otherwise one certified LP finds it. At a kink it stays
open, and the plane that the multipliers give must come close to the value instead.
"""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, generic_vector
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Empty, Polytope
from credal_solvers.optimise.conic import ConicProgram
from credal_solvers.optimise.objective import ConvexFunction, Objective
from credal_solvers.optimise.section import Section

# Given a slope and True, the least value of that linear function on the polytope, and its point.
Oracle = Callable[[Array, bool], tuple[Any, Array]]

# The search ends once a plane below the objective leaves the first share of its size to gain. If
# every method stalls before that, the second share is still accepted.
SETTLED_RTOL, NEAR_RTOL = 1e-8, 1e-6
# A value has vanished if it is below this, and below this share of that at an interior point.
VANISHED = 1e-20
# Coordinates move by up to this share of themselves in a finite difference.
NUDGE = 1e-3
# Every vertex keeps this weight in a descent, since the objective may be infinite on a face.
LEAST_WEIGHT = 1e-12
# A descent mixes at most this many points.
MAX_MIXED_POINTS = 100
# The most rounds of simplicial decomposition, by the conic solver and then by descent.
MAX_HULL_ROUNDS, MAX_DESCENTS = 200, 30


class Unsolved(Exception):
    """The solver found no optimum."""


def minimum(
    polytope: Polytope, oracle: Oracle, objective: Objective, sign: int, is_formula: bool
) -> tuple[float, Array, float]:
    """The minimum of `sign * objective`, its point, and the gap that bounds its error.

    If the polytope is too ill-conditioned for the solver, the hull of some of its vertices takes
    its place. Each round adds vertices that minimise the linearised objective. This is
    simplicial decomposition (von Hohenbalken 1977). If the solver fails on the hull as well, a
    descent on the vertices' weights goes on from there.

    Raises:
        Unsolved: If the objective is nowhere finite, or the solver does not converge.
    """
    whole = ConicProgram(Section(polytope), objective, sign)
    if len(rows := whole.function.zero_rows):
        face = _face(polytope, rows)
        whole = ConicProgram(Section(face), objective, sign)
        oracle, is_formula = partial(_minimise, face), False
    search = _Search(whole, oracle, is_formula)

    def on_hull() -> bool:
        return search.solve(ConicProgram(Section(search.hull()), objective, sign))

    is_settled = search.solve(whole) or search.repeat(on_hull, MAX_HULL_ROUNDS)
    is_settled = is_settled or search.repeat(search.descend, MAX_DESCENTS)
    gap = max(search.best - search.lower_bound, 0.0)
    if is_settled or search.is_near:
        return search.best, search.found, gap
    if search.best == np.inf:
        raise Unsolved("the solver found no member at which the objective is finite")
    raise Unsolved(f"the solver did not converge: {sign * search.best} may be off by {gap}")


def _face(polytope: Polytope, rows: Array) -> Polytope:
    """The points at which the rows are zero. Facial reduction finds them exactly."""
    try:
        return Polytope(polytope.cone.restricted(Matrix.of(rows), equal=True))
    except Empty:
        raise Unsolved("there is no member at which the objective is finite") from None


def _minimise(polytope: Polytope, slope: Array, points: bool) -> tuple[float, Array]:
    (least,), (vertex,) = polytope.minimise(slope[None], points=points)
    return least, vertex


class _Search:
    """What is known of a minimum so far. Its steps say whether they have settled it.

    Attributes:
        best: The least value seen.
        found: The point that has it.
        lower_bound: A proved bound on the minimum.
        is_near: Whether `best` is good enough to return, if nothing improves on it.
    """

    def __init__(self, whole: ConicProgram, oracle: Oracle, is_formula: bool) -> None:
        self._whole, self._oracle, self._is_formula = whole, oracle, is_formula
        self.best, self.found, self.lower_bound = np.inf, np.empty(0), -np.inf
        self.is_near = False
        self._function, self._vertices = whole.function, [whole.section.start()]

    def repeat(self, step: Callable[[], bool], rounds: int) -> bool:
        """Take a step for as long as it finds new vertices."""
        for _ in range(rounds):
            known = len(self._vertices)
            if step():
                return True
            if len(self._vertices) == known:
                break
        return False

    def hull(self) -> Polytope:
        """That of the vertices and the best point."""
        return Polytope(Cone.spanned(Matrix.of(np.transpose(self._points()))))

    def solve(self, problem: ConicProgram) -> bool:
        """Run the conic solver, on the whole polytope or on a part of it.

        Slopes at an optimum are nearly tied, which is hard on an LP. So unless the oracle is a
        formula, a second attempt by the solver costs less, and comes first if duality gave any
        bound for it to improve.
        """
        whole, planes, corners = self._whole, list[tuple[float, Array, Array]](), []
        for (point, multipliers, slope, _), dual_height in problem.candidates():
            value = self._visit(point)
            if tangent := self._function.tangent(point):
                height, gradient = tangent
                size = abs(gradient) @ point
                # At a distance of zero the slope vanishes too, so another member gives the scale.
                if abs(value) < VANISHED:
                    usual = min(abs(self._function.value(self._vertices[0])), 1)
                    size += usual * (abs(value) < VANISHED * usual)
                if problem is whole:
                    least = whole.section.lower_bound(gradient, multipliers)
                    self.lower_bound = max(self.lower_bound, height + least)
                is_first = problem is whole and not planes
                asks = self._is_formula or not is_first or self.lower_bound == -np.inf
                if asks and not self._is_closed(size):
                    corners.append(self._bound_by_tangent(height, gradient, point))
                if self._is_closed(size):
                    return True
            planes.append((dual_height, slope, point))
        # At a kink the gap stays open, so test the planes that the multipliers give.
        for height, slope, point in planes:
            least, vertex = _least(self._oracle, slope, point)
            if self._judge(height + least, vertex):
                return True
            corners.append(vertex)
        for vertex in corners:
            self._add(vertex)
        return False

    def descend(self) -> bool:
        """Find the best mixture of the vertices from the objective's values and gradients.

        The conic solver's errors are absolute, so it cannot follow the logarithm of a tiny
        probability. This method can, but it needs a smooth objective.
        """
        # SLSQP's time is cubic in the points, and the best point stands in for the older vertices.
        points = self._points()[-MAX_MIXED_POINTS:]
        point = _best_mixture(self._function, np.array(points))
        self._visit(point)
        if not (tangent := self._function.tangent(point)):
            return False
        height, gradient = tangent
        self._add(vertex := self._bound_by_tangent(height, gradient, point))
        return self._judge(self.lower_bound, vertex)

    def _visit(self, point: Array) -> float:
        """The value at a member, which is kept if it is the best."""
        if (value := self._function.value(point)) < self.best:
            self.best, self.found = value, point
        return value

    def _points(self) -> list[Array]:
        return [*self._vertices, self.found] if self.best < np.inf else self._vertices

    def _add(self, vertex: Array) -> None:
        if not any(np.allclose(vertex, other, 1e-12, 0) for other in self._vertices):
            self._vertices.append(vertex)

    def _bound_by_tangent(self, height: float, gradient: Array, point: Array) -> Array:
        """Raise the lower bound to a tangent plane's minimum, and return the vertex that has it."""
        least, vertex = _least(self._oracle, gradient, point)
        self.lower_bound = max(self.lower_bound, height + least)
        self._visit(vertex)  # the solver only approaches an optimum at a vertex
        return vertex

    def _is_closed(self, size: float) -> bool:
        """Whether the gap is small beside the value and the `size` of its linear terms."""
        gap = self.best - self.lower_bound
        return self.best < np.inf and gap <= 4 * RTOL * (abs(self.best) + size)

    def _judge(self, bound: float, vertex: Array) -> bool:
        """Whether the best value meets the `bound` that a plane has at its lowest vertex.

        The scale comes from the objective alone, since a solver that fails has huge multipliers.
        """
        if self.best == np.inf:
            return False
        usual = min(max(abs(self._function.value(member)) for member in (self._vertices[0], vertex)), 1)
        size = usual + self._sensitivity()
        miss = abs(self.best - max(bound, self.lower_bound)) - 4 * RTOL * abs(self.best)
        # If the objective vanishes on the whole polytope, only a point outside gives a scale.
        outside = min(abs(self._function.value(np.full(len(vertex), 1 / len(vertex)))), 1)
        self.is_near |= miss <= NEAR_RTOL * size + RTOL * outside
        return miss <= SETTLED_RTOL * size

    def _sensitivity(self) -> float:
        """About the size of the linear terms at the best point, even where there is no gradient."""
        step = NUDGE * self.found * generic_vector(len(self.found))
        changes = [abs(self._function.value(self.found + way * step) - self.best) for way in (1, -1)]
        return max(filter(np.isfinite, changes), default=0.0) / NUDGE


def _best_mixture(function: ConvexFunction, points: Array) -> Array:
    """The mixture of the rows at which SLSQP (Kraft 1988) stops. It need not be the best."""
    from scipy.optimize import minimize

    def mixed(weights: Array) -> Array:
        return weights.clip(0) @ points / weights.clip(0).sum()

    def gradient(weights: Array) -> Array:
        tangent = function.tangent(point := mixed(weights))
        return (points - point) @ tangent[1] if tangent else np.zeros(len(points))

    even = np.full(len(points), 1 / len(points))
    if function.value(mixed(even)) == np.inf:
        return mixed(even)
    unit = abs(gradient(even)).max() or 1.0  # SLSQP's first step suits slopes of about one
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the gap measures what they warn of
        weights = minimize(
            lambda weights: function.value(mixed(weights)) / unit,
            even,
            jac=lambda weights: gradient(weights) / unit,
            method="SLSQP",
            bounds=[(LEAST_WEIGHT, 1)] * len(points),
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
            tol=1e-16,
        ).x
        point = mixed(weights)
    return point if np.isfinite(point).all() else mixed(even)


def _least(oracle: Oracle, slope: Array, point: Array) -> tuple[float, Array]:
    """A close lower bound on a linear function that is nearly least at `point`, and a vertex.

    A constant is added to keep its terms from cancelling, since the oracle would otherwise take
    exact arithmetic to find digits that are of no use here.
    """
    shift = 2 * np.maximum(-slope, 0) @ point
    least, vertex = oracle(slope + shift, True)
    return float(least - RTOL * abs(least) - shift), vertex
