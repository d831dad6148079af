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
from credal_solvers.lp.settling import settled_unweighted
from credal_solvers.optimise import separable
from credal_solvers.optimise.conic import ConicProgram
from credal_solvers.optimise.objective import ConvexFunction, Objective
from credal_solvers.optimise.section import Section

# Given a slope and True, the least value of that linear function on the polytope, and its point.
Oracle = Callable[[Array, bool], tuple[Any, Array]]

# The search ends once a plane below the objective leaves the first share of its size to gain. If
# every method stalls before that, the second share is still accepted.
SETTLED_RTOL, NEAR_RTOL = 1e-8, 1e-6
# A gap below this share of the values is as small as the oracle's accuracy can prove.
ORACLE_RTOL = 4 * RTOL
# A value has vanished if it is below this, and below this share of that at an interior point.
VANISHED = 1e-20
# Coordinates move by up to this share of themselves in a finite difference.
NUDGE = 1e-3
# A point outside the objective's domain moves this share of the way to another.
EDGE_STEP = 1e-10
# Newton's method may go on to this duality gap. Slopes are tied much later than the value settles,
# if it hardly depends on some coordinates.
LAST_NEWTON_GAP = 1e-30
# Every vertex keeps this weight in a descent, since the objective may be infinite on a face.
LEAST_WEIGHT = 1e-12
# A descent mixes at most this many points.
MAX_MIXED_POINTS = 100
# The most rounds of simplicial decomposition, by the conic solver and then by descent.
MAX_HULL_ROUNDS, MAX_DESCENTS = 200, 30
# They end sooner if this many do not bring the distance between the bounds down to this share.
PATIENCE, PROGRESS = 12, 0.9


class Unsolved(Exception):
    """The solver found no optimum."""


def minimum(
    polytope: Polytope,
    oracle: Oracle,
    objective: Objective,
    sign: int,
    is_formula: bool,
    eps: float,
) -> tuple[float, Array, float]:
    """The minimum of `sign * objective`, its point, and the gap that bounds its error.

    If the polytope is too ill-conditioned for the conic solver, Newton's method is tried. After
    that, the hull of some vertices takes the polytope's place, and each round adds vertices that
    minimise the linearised objective. This is simplicial decomposition (von Hohenbalken 1977). If
    the solver fails on the hull as well, a descent on the vertices' weights goes on from there.

    `is_formula` says whether the oracle is cheap, and `eps` is the machine epsilon of the
    polytope's numbers.

    Raises:
        Unsolved: If the objective is nowhere finite, or the solver does not converge.
    """
    whole = ConicProgram(Section(polytope), objective, sign)
    if len(rows := whole.function.zero_rows):
        face = _face(polytope, rows, eps)
        whole = ConicProgram(Section(face), objective, sign)
        oracle, is_formula = partial(_minimise, face), False
    search = _Search(whole, oracle, is_formula)

    def on_hull() -> bool:
        return search.solve(ConicProgram(Section(search.hull()), objective, sign))

    is_settled = (
        search.solve(whole)
        or search.by_newton()
        or search.repeat(on_hull, MAX_HULL_ROUNDS)
        or search.repeat(search.descend, MAX_DESCENTS)
    )
    gap = max(search.best - search.lower_bound, 0.0)
    if is_settled or search.is_near:
        return search.best, search.found, gap
    if search.best == np.inf:
        raise Unsolved("the solver found no member at which the objective is finite")
    raise Unsolved(f"the solver did not converge: {sign * search.best} may be off by {gap}")


def _face(polytope: Polytope, rows: Array, eps: float) -> Polytope:
    """The points at which the rows are zero. Only the rounding of the cone's rows is forgiven."""
    cone = polytope.pinned.restricted(Matrix.of(rows), equal=True)
    try:
        return settled_unweighted(cone, eps)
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
        self.is_near, self._least_miss = False, np.inf
        self._function, self._vertices = whole.function, [whole.section.start()]

    def repeat(self, step: Callable[[], bool], rounds: int) -> bool:
        """Take a step for as long as it finds new vertices, and the bounds come closer."""
        misses = list[float]()
        for _ in range(rounds):
            known = len(self._vertices)
            if step():
                return True
            misses.append(self._least_miss)
            has_stalled = len(misses) > PATIENCE and misses[-1] >= PROGRESS * misses[-1 - PATIENCE]
            if has_stalled or len(self._vertices) == known:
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
        is_whole, planes = problem is self._whole, list[tuple[float, Array, Array]]()
        for (point, multipliers, slope, _), height in problem.candidates():
            waits = is_whole and not planes and not self._is_formula
            if self._examine(point, multipliers if is_whole else None, waits):
                return True
            planes.append((height, slope, point))
        # At a kink the gap stays open, so test the planes that the multipliers give.
        return any(self._record_estimate(self._lowest(*plane)) for plane in planes)

    def by_newton(self) -> bool:
        """Run the interior-point method for separable objectives.

        The conic solver's errors are absolute, so it cannot follow the logarithm or the reciprocal
        of a tiny probability. This method's are relative. It often solves other smooth objectives
        too, but has nothing to go by if one is piecewise linear.
        """
        function = self._function
        if function.expression.is_pwl() or function.value(self._vertices[0]) == np.inf:
            return False
        with np.errstate(all="ignore"):
            derivatives = function.relative_derivatives
            found = separable.candidates(self._whole.section, derivatives, LAST_NEWTON_GAP)
            return any(self._settles(candidate.point) for candidate in found)

    def descend(self) -> bool:
        """Find the best mixture of the vertices from the objective's values and gradients.

        Its errors are relative too. The objective must be smooth, but need not be separable.
        """
        # SLSQP's time is cubic in the points, and the best point stands in for the older vertices.
        points = self._points()[-MAX_MIXED_POINTS:]
        return self._settles(_best_mixture(self._function, np.array(points)))

    def _settles(self, point: Array) -> bool:
        """Whether a member and its tangent plane settle the minimum."""
        return self._examine(point) or self._record_estimate(self.lower_bound)

    def _examine(self, point: Array, multipliers: Array | None = None, waits: bool = False) -> bool:
        """Visit a member, and raise the lower bound to the minimum of its tangent plane.

        The oracle finds that minimum, unless the multipliers close the gap, or the caller `waits`
        for a better point and they give any bound at all.
        """
        if (value := self._visit(point)) == np.inf:
            value = self._visit(point := self._within_domain(point))
        if not (tangent := self._function.tangent(point)):
            return False
        height, gradient = tangent
        size = abs(gradient) @ point
        # At a distance of zero the slope vanishes too, so another member gives the scale.
        if abs(value) < VANISHED and abs(value) < VANISHED * self._usual:
            size += self._usual
        if multipliers is not None:
            least = self._whole.section.lower_bound(gradient, multipliers)
            self.lower_bound = max(self.lower_bound, height + least)
        if not (self._is_proved(value, size) or (waits and self.lower_bound > -np.inf)):
            self.lower_bound = max(self.lower_bound, self._lowest(height, gradient, point))
        return self._is_proved(value, size)

    def _visit(self, point: Array) -> float:
        """The value at a member, which is kept if it is the best."""
        if (value := self._function.value(point)) < self.best:
            self.best, self.found = value, point
        return value

    def _within_domain(self, point: Array) -> Array:
        """A nearby member of finite value, if any is found. A solver may just miss the domain."""
        nearby = (point + EDGE_STEP * (other - point) for other in self._points())
        return next((near for near in nearby if self._function.value(near) < np.inf), point)

    def _points(self) -> list[Array]:
        return [*self._vertices, self.found] if self.best < np.inf else self._vertices

    def _lowest(self, height: float, slope: Array, point: Array) -> float:
        """A close lower bound on a plane that is nearly lowest at `point`. Its vertex is kept.

        A constant is added to keep its terms from cancelling, since the oracle would otherwise take
        exact arithmetic to find digits that are of no use here.
        """
        shift = 2 * np.maximum(-slope, 0) @ point
        least, vertex = self._oracle(slope + shift, True)
        if not np.isclose(vertex, self._vertices, 1e-12, 0).all(axis=1).any():
            self._vertices.append(vertex)
            self._visit(vertex)  # a solver only approaches an optimum at a vertex
        return height + float(least - RTOL * abs(least) - shift)

    def _is_proved(self, value: float, size: float) -> bool:
        """Whether the gap is small beside the best value, and the `size` of a point's linear terms.

        That size counts only if the point's `value` is about the best, since elsewhere the slope
        may be steeper by many orders.
        """
        size = size if value - self.best <= ORACLE_RTOL * size else 0.0
        gap = self.best - self.lower_bound
        return self.best < np.inf and gap <= ORACLE_RTOL * (abs(self.best) + size)

    def _record_estimate(self, bound: float) -> bool:
        """Note how near the best value is to an unproved `bound`, and return whether they meet.

        The scale comes from the objective alone, since a solver that fails has huge multipliers.
        """
        if self.best == np.inf:
            return False
        size = max(self._usual, self._magnitude(self._vertices[-1])) + self._sensitivity()
        miss = abs(self.best - max(bound, self.lower_bound)) - ORACLE_RTOL * abs(self.best)
        self._least_miss = min(self._least_miss, miss)
        self.is_near |= miss <= NEAR_RTOL * size + RTOL * self._outside
        return miss <= SETTLED_RTOL * size

    @cached_property
    def _usual(self) -> float:
        """The scale that an interior point gives."""
        return self._magnitude(self._vertices[0])

    @cached_property
    def _outside(self) -> float:
        """If the objective vanishes on the whole polytope, only a point outside gives a scale."""
        return self._magnitude(np.full(len(self.found), 1 / len(self.found)))

    def _magnitude(self, point: Array) -> float:
        """That of the value, up to one. An infinite value says nothing of the objective's unit."""
        value = abs(self._function.value(point))
        return min(value, 1.0) if value < np.inf else 0.0

    def _sensitivity(self) -> float:
        """About the size of the linear terms at the best point, even where there is no gradient."""
        step = NUDGE * self.found * generic_vector(len(self.found))
        changes = [
            abs(self._function.value(self.found + way * step) - self.best) for way in (1, -1)
        ]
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
