"""Convex objectives over a polytope, by cvxpy and Clarabel, with a bound on each answer's error.

A convex function lies above its tangent plane, so that plane's minimum bounds its own from below.
The distance to that bound is the Frank-Wolfe gap (Frank and Wolfe 1956; Jaggi 2013). The solver's
multipliers usually prove it small, and otherwise one certified LP finds it.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import RTOL, UNDERFLOW
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope
from credal_solvers.optimise.section import NEGLIGIBLE_COORDINATE, Candidate, Section

Objective = Callable[[Any], Any]
# Given a slope and True, the least value of that linear function on the polytope, and its point.
Oracle = Callable[[Array, bool], tuple[Any, Array]]

# Clarabel is asked for more than it can give, and ends at the best point that it reaches.
SETTINGS = {"tol_feas": 1e-13, "accept_unknown": True}
# Its duality gap, its largest step towards the boundary, and whether it refines each step. These
# are tried in turn, since each can stall. The Frank-Wolfe gap may be the square root of its own.
ATTEMPTS = (1e-13, 0.99, False), (1e-16, 0.9, True), (1e-16, 0.7, True), (1e-13, 0.99, True)
# A point is stationary if no vertex improves on it by this share, along the solver's subgradient.
STATIONARY_RTOL = 1e-8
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
    best, found, lower_bound, vertices = np.inf, np.empty(0), -np.inf, [whole.section.start()]
    for attempt in range(MAX_HULL_ROUNDS):
        stationary, known = False, len(vertices)
        for point, multipliers, slope, _ in problem.candidates():
            if not np.isfinite(value := whole.value(point)):
                point = np.where(point > NEGLIGIBLE_COORDINATE, point, 0)
                value = whole.value(point)
            if value < best:
                best, found = value, point
            size = abs(slope) @ point
            if tangent := whole.tangent(point):
                height, gradient = tangent
                if problem is whole:
                    least = whole.section.lower_bound(gradient, multipliers)
                    lower_bound = max(lower_bound, height + least)
                if not _is_closed(best, lower_bound, size):
                    least, corner = _least(oracle, gradient, point)
                    lower_bound = max(lower_bound, height + least)
                    # The solver only approaches an optimum at a vertex.
                    if (at_corner := whole.value(corner)) < best:
                        best, found = at_corner, corner
            if _is_closed(best, lower_bound, size):
                return best, found, max(best - lower_bound, 0.0)
            # At a kink the gap stays open, so test the subgradient that the multipliers give.
            least, vertex = _least(oracle, slope, point)
            if slope @ point - least <= STATIONARY_RTOL * (1 + size):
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
        problem = Convex(hull, objective, sign)
    if best == np.inf:
        raise Unsolved("the solver found no member at which the objective is finite")
    raise Unsolved(f"the solver did not converge: {sign * best} may be off by {best - lower_bound}")


class Convex:
    """`min sign * objective(p)` over a polytope. It must not be shared between threads."""

    def __init__(self, polytope: Polytope, objective: Objective, sign: int) -> None:
        import cvxpy

        self.section = section = Section(polytope)
        (rows, self._multiples), image = _sparser(section), polytope.solver.scaled_image
        right_side, equal = section.right_side - self._multiples, section.equal
        self._p = p = cvxpy.Variable(len(polytope.support), name="p", nonneg=True)
        self._x = x = cvxpy.Variable(rows.shape[1], nonneg=True)
        self._objective = _checked(objective(p), p, sign)
        self._link = p == (x if image is None else image[0] @ x)
        self._rows = [rows[equal] @ x == right_side[equal]]
        if not equal.all():
            self._rows.append(rows[~equal] @ x >= right_side[~equal])
        self._problem = cvxpy.Problem(cvxpy.Minimize(self._objective), [self._link, *self._rows])

    def candidates(self) -> Iterator[Candidate]:
        """For each attempt, a feasible point, the multipliers, and the subgradient they give."""
        import cvxpy

        for gap, step, refined in ATTEMPTS:
            settings = SETTINGS | {"tol_gap_abs": gap, "tol_gap_rel": gap}
            settings |= {"max_step_fraction": step, "iterative_refinement_enable": refined}
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # they warn of inaccuracy, which the gap measures
                try:
                    self._problem.solve(cvxpy.CLARABEL, warm_start=False, **settings)
                except cvxpy.SolverError:
                    continue
            x: Any = self._x.value
            if x is None:
                continue
            equal, y = self.section.equal, np.zeros(len(self._multiples))
            y[equal] = -self._rows[0].dual_value
            if not equal.all():
                y[~equal] = self._rows[1].dual_value
            y[-1] -= y @ self._multiples
            if found := self.section.candidate(x, y, -self._link.dual_value):
                yield found

    def value(self, point: Array) -> float:
        """`sign * objective` at a point, or infinity where it is undefined."""
        self._p.value = point
        with np.errstate(all="ignore"):
            value = float(np.asarray(self._objective.value).item())
        return value if np.isfinite(value) else np.inf

    def tangent(self, point: Array) -> tuple[float, Array] | None:
        """The height at the origin and the slope of a tangent plane at `point`, if it has one."""
        from scipy import sparse

        near = np.maximum(point, 1e-100)  # logarithms have no slope at zero
        if (value := self.value(near)) == np.inf:
            return None
        try:
            with np.errstate(all="ignore"):
                slope = self._objective.grad.get(self._p, np.zeros(len(point)))
        except NotImplementedError:
            return None
        slope = np.array(slope.toarray() if sparse.issparse(slope) else slope, float).ravel()
        if not np.isfinite(slope).all():  # cvxpy's None has become NaN
            return None
        return float(value - slope @ near), slope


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


def _sparser(section: Section) -> tuple[Any, Array]:
    """The rows as a sparse array, each less a multiple of the last, and those multiples.

    A bound on an event fills its row with a multiple of the total mass, which slows the solver.
    """
    from scipy.sparse import csr_array

    rows, multiples = section.rows, np.zeros(len(section.equal))
    if isinstance(rows, np.ndarray) and (rows[-1] > UNDERFLOW).all():
        ratios = rows / rows[-1]
        middle = np.sort(ratios[:-1])[:, rows.shape[1] // 2]
        multiples[:-1] = middle * ((ratios[:-1] == middle[:, None]).mean(axis=1) > 0.5)
        rows = (ratios - multiples[:, None]) * rows[-1]
    return csr_array(rows), multiples


def negative_entropy(p: Any) -> Any:
    """`sum(p log p)`, as an objective."""
    import cvxpy

    return -cvxpy.sum(cvxpy.entr(p))


def _checked(expression: Any, p: Any, sign: int) -> Any:
    """`sign * expression`, if that is a scalar in `p` alone and is convex."""
    import cvxpy

    if not isinstance(expression, cvxpy.Expression):
        raise TypeError(f"objective must return a cvxpy expression of p, not {expression!r}")
    if not expression.is_scalar():
        raise ValueError(f"objective must return one number, not shape {expression.shape}")
    if any(variable is not p for variable in expression.variables()):
        raise ValueError("objective must have no cvxpy variable other than p")
    if not (signed := expression if sign > 0 else -expression).is_convex():
        shape = "convex" if sign > 0 else "concave"
        raise ValueError(f"objective must be {shape} by cvxpy's rules, and {expression} is not")
    return signed
