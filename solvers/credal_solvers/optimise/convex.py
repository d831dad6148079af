"""Convex objectives over a polytope, by cvxpy and Clarabel, with a bound on each answer's error.

A convex function lies above its tangent plane, so one certified LP bounds the minimum from below.
The distance to that bound is the Frank-Wolfe gap (Frank and Wolfe 1956; Jaggi 2013).
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.certificate import RESIDUAL_RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope

Objective = Callable[[Any], Any]
# Given a slope and True, the least value of that linear function on the polytope, and its point.
Oracle = Callable[[Array, bool], tuple[Any, Array]]

# Clarabel is asked for more than it can give, and ends at the best point that it reaches.
SETTINGS = {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-13, "tol_feas": 1e-13, "accept_unknown": True}
# Clarabel's largest step towards the boundary. These are tried in turn, since each can stall.
STEP_FRACTIONS = 0.9, 0.7, 0.99
# An interior-point method never reaches zero, so a coordinate this small may stand for it.
NEGLIGIBLE_COORDINATE = 1e-9
# A point is stationary if no vertex improves on it by this share, along the solver's subgradient.
STATIONARY_RTOL = 1e-8
# How often a point is projected onto the rows that it violates.
PROJECTIONS = 3
# The most rounds of simplicial decomposition.
MAX_HULL_ROUNDS = 200


class Unsolved(Exception):
    """The solver found no optimum."""


def minimum(
    polytope: Polytope, oracle: Oracle, objective: Objective, sign: int
) -> tuple[float, Array, float]:
    """The minimum of `sign * objective`, its point, and the gap that bounds its error.

    Slopes at an optimum are nearly tied, which is hard on an LP, so the oracle may be a formula.

    If the polytope is too ill-conditioned for the solver, the hull of some of its vertices takes
    its place. Each round adds the vertex that minimises the linearised objective. This is
    simplicial decomposition (von Hohenbalken 1977).

    Raises:
        Unsolved: If the objective is nowhere finite, or the solver does not converge.
    """
    whole = problem = Convex(polytope, objective, sign)
    best, found, lower_bound, vertices = np.inf, np.empty(0), -np.inf, [whole.start()]
    for attempt in range(MAX_HULL_ROUNDS):
        stationary, known = False, len(vertices)
        for point, slope in problem.candidates():
            if not np.isfinite(value := whole.value(point)):
                point = np.where(point > NEGLIGIBLE_COORDINATE, point, 0)
                value = whole.value(point)
            tangent, corner = whole.tangent_bound(point, oracle)
            lower_bound = max(lower_bound, tangent)
            for tried in (point, corner):  # the solver only approaches an optimum at a vertex
                if (height := whole.value(tried)) < best:
                    best, found = height, tried
            if best < np.inf and best - lower_bound <= 4 * RTOL * (abs(best) + abs(slope) @ point):
                return best, found, max(best - lower_bound, 0.0)
            # At a kink the gap stays open, so test the subgradient that the multipliers give.
            least, vertex = oracle(slope, True)
            if slope @ point - least <= STATIONARY_RTOL * (1 + abs(slope) @ point):
                stationary |= value < np.inf
            elif not any(np.allclose(vertex, other, 1e-12, 0) for other in vertices):
                vertices.append(vertex)
        if stationary:
            return best, found, best - lower_bound
        if attempt and len(vertices) == known:
            break
        hull = Polytope(Cone.spanned(Matrix.of(np.transpose(vertices))))
        problem = Convex(hull, objective, sign)
    if best == np.inf:
        raise Unsolved("the solver found no member at which the objective is finite")
    raise Unsolved(f"the solver did not converge: {sign * best} may be off by {best - lower_bound}")


class Convex:
    """`min sign * objective(p)` over a polytope. It must not be shared between threads."""

    def __init__(self, polytope: Polytope, objective: Objective, sign: int) -> None:
        import cvxpy
        from scipy import sparse

        self._polytope = polytope
        program, image = polytope.solver.program, polytope.solver.scaled_image
        self._rows, self._sizes = map(sparse.csr_array, program.operators)
        self._equal, self._right_side = program.equal, np.eye(1, len(program.equal))[0, ::-1]
        self._p = p = cvxpy.Variable(len(polytope.support), name="p", nonneg=True)
        self._x = x = cvxpy.Variable(program.shape[1], nonneg=True)
        self._objective = sign * _checked(objective(p), p, sign)
        self._link = p == (x if image is None else image[0] @ x)
        constraints = [self._link, self._rows[self._equal] @ x == self._right_side[self._equal]]
        if not self._equal.all():
            constraints.append(self._rows[~self._equal] @ x >= 0)
        self._problem = cvxpy.Problem(cvxpy.Minimize(self._objective), constraints)

    def candidates(self) -> Iterator[tuple[Array, Array]]:
        """For each attempt, a feasible point and the subgradient that the multipliers give."""
        import cvxpy

        for fraction in STEP_FRACTIONS:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # they warn of inaccuracy, which the gap measures
                try:
                    self._problem.solve(cvxpy.CLARABEL, max_step_fraction=fraction, **SETTINGS)
                except cvxpy.SolverError:
                    continue
            if (
                self._x.value is not None
                and (point := self._made_feasible(self._x.value)) is not None
            ):
                yield point, -self._link.dual_value

    def start(self) -> Array:
        """An interior point, or a vertex if the interior point fails the check in floats."""
        point = self._verified(self._polytope.solver.inside)
        if point is None:
            point = self._polytope.minimise(np.zeros((1, self._p.size)), points=True)[1][0]
        return point

    def value(self, point: Array) -> float:
        """`sign * objective` at a point, or infinity where it is undefined."""
        self._p.value = point
        with np.errstate(all="ignore"):
            value = float(np.asarray(self._objective.value).item())
        return value if np.isfinite(value) else np.inf

    def tangent_bound(self, point: Array, oracle: Oracle) -> tuple[float, Array]:
        """A lower bound from the tangent plane at `point`, and the vertex that attains it."""
        from scipy import sparse

        near = np.maximum(point, 1e-100)  # logarithms have no slope at zero
        if (value := self.value(near)) == np.inf:
            return -np.inf, point
        try:
            with np.errstate(all="ignore"):
                slope = self._objective.grad.get(self._p, np.zeros(len(point)))
        except NotImplementedError:
            return -np.inf, point
        slope = np.array(slope.toarray() if sparse.issparse(slope) else slope, float).ravel()
        if not np.isfinite(slope).all():  # cvxpy's None has become NaN
            return -np.inf, point
        least, corner = oracle(slope, True)
        return float(value - slope @ near + least - RTOL * abs(least)), corner

    def _made_feasible(self, x: Any) -> Array | None:
        """The image of `x` once it is made feasible, or None if that fails.

        It is projected onto the rows that it violates, and then moved towards the interior point.
        """
        from scipy.sparse.linalg import lsmr

        rows, equal, solver = self._rows, self._equal, self._polytope.solver
        x, tight = np.maximum(x, 0), equal.copy()
        for _ in range(PROJECTIONS):
            tight |= rows @ x < 0
            mobility, miss = (
                np.minimum(x / NEGLIGIBLE_COORDINATE, 1),
                (self._right_side - rows @ x)[tight],
            )
            step = lsmr(
                rows[tight] * mobility, miss, atol=1e-9, btol=1e-9, maxiter=20 + 2 * len(miss)
            )
            x = np.maximum(x + mobility * step[0], 0)
        short = (-(rows @ x) - RESIDUAL_RTOL * (self._sizes @ x))[~equal]
        room, failing = (rows @ solver.inside)[~equal].clip(0), short > 0
        x += (short[failing] / (short + room)[failing]).max(initial=0) * (solver.inside - x)
        return self._verified(x)

    def _verified(self, x: Array) -> Array | None:
        """The image of `x` if it meets every row to within rounding, and otherwise None."""
        solver, miss = self._polytope.solver, self._right_side - self._rows @ x
        size = self._sizes @ (x + np.minimum(solver.inside, 1))
        holds = (np.where(self._equal, abs(miss), miss) <= 1e-12 * size).all()
        return solver.points(x[:, None])[0] if holds else None


def log_sum(p: Any) -> Any:
    """`sum(p log p)`, as an objective."""
    import cvxpy

    return -cvxpy.sum(cvxpy.entr(p))


def _checked(expression: Any, p: Any, sign: int) -> Any:
    """The user's expression, if it is a scalar in `p` alone and has the right curvature."""
    import cvxpy

    if not isinstance(expression, cvxpy.Expression):
        raise TypeError(f"objective must return a cvxpy expression of p, not {expression!r}")
    if not expression.is_scalar():
        raise ValueError(f"objective must return one number, not shape {expression.shape}")
    if any(variable is not p for variable in expression.variables()):
        raise ValueError("objective must have no cvxpy variable other than p")
    if not (sign * expression).is_convex():
        shape = "convex" if sign > 0 else "concave"
        raise ValueError(f"objective must be {shape} by cvxpy's rules, and {expression} is not")
    return expression
