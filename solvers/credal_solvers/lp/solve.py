"""Solving in floats, certifying, and going exact only if that fails.

Each objective stops at the first of these stages whose answer is certain:

1. A float solver proposes a solution, and the certificate checks it.
2. HiGHS's basis is solved again with iterative refinement, and the certificate checks that. If it
   fails, HiGHS corrects the basis with its faults scaled up, and this stage is repeated.
3. The exact simplex method runs from that basis.

A batch may take a short cut first, which leaves to these stages only what it cannot certify: the
vertices of a tiny set, or the simplex method in single precision.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from credal_solvers import lp
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, floats, fractions, nearest
from credal_solvers.arithmetic.tolerances import RTOL, UNDERFLOW
from credal_solvers.lp.certificate import Certifier
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.facial_reduction import Face, upper_bounds
from credal_solvers.lp.program import Program, operators
from credal_solvers.lp.solver_choice import SolverChoice
from credal_solvers.lp.vertices import Vertices, minima, vertices

# How many objectives have gone to "vertices", "single", "lockstep", "kernel", "highs", "refined"
# and "exact" in this process, and how many bases were "corrected".
solve_counts: Counter[str] = Counter()
# A basis is corrected at most this many times in floats, each for some orders of magnitude.
MAX_CORRECTIONS = 6
# Finds upper bounds on a face's columns, which may take an LP.
Extent = Callable[[], Array | float]


class CertifiedSolver:
    """Minimises objectives over the image of a face. `extent` bounds its columns, if known."""

    def __init__(self, cone: Cone, face: Face, extent: Extent | None = None) -> None:
        self.face, self._extent = face, extent
        self.image = cone.image if face.whole else cone.image.take(columns=face.columns)
        self._total = cone.total.take(columns=face.columns)
        self._massless = None if cone.mass is None else np.flatnonzero(cone.mass == 0)

    def choose(self, objectives: Array) -> str:
        """The float solver for these objectives."""
        # A multiple of the mass makes any cost nonnegative, except where there is no mass.
        dual_feasible = self._massless is None or not (objectives[:, self._massless] < 0).any()
        return self.choice.choose(len(objectives), dual_feasible)

    def minimise(
        self, objectives: Array, solver: str, points: bool, rtol: float, retry: bool
    ) -> tuple[Array, Any]:
        """`Polytope.minimise` for one chunk of objectives, by the float solver that is named."""
        with np.errstate(all="ignore"):  # an overflow only fails the certificate
            if solver == "vertices":
                assert self.vertices is not None
                solve_counts[solver] += len(objectives)
                values, found = minima(self.vertices, objectives, rtol, points)
            elif short_cut := self.choice.short_cut(solver, objectives):
                values, _, x = self._proposed(objectives, short_cut, rtol)
                found = self.points(x) if points else None
                self.choice.record(short_cut, len(values), int(np.isfinite(values).sum()))
            else:
                return self._in_stages(objectives, solver, points, rtol, retry)
        if len(left := np.isnan(values).nonzero()[0]):
            solver = self.choose(objectives[left]) if solver == "vertices" else solver
            values[left], rest = self._in_stages(objectives[left], solver, points, rtol, retry)
            if found is not None:
                found[left] = rest
        return values, found

    def _proposed(self, objectives: Array, solver: str, rtol: float) -> tuple[Array, Array, Array]:
        """A float solver's values or NaN, whether its points attain them, and those points."""
        costs, sizes = self._costs(objectives)
        solve_counts[solver] += len(objectives)
        x, y = self.choice.propose(costs, solver)
        return *self.certifier.certify(costs, sizes, x, y, rtol), x

    def _in_stages(
        self, objectives: Array, solver: str, points: bool, rtol: float, retry: bool
    ) -> tuple[Array, Any]:
        with np.errstate(all="ignore"):
            values, attained, x = self._proposed(objectives, solver, rtol)
            found = self.points(x) if points else None
            if found is not None and not retry:
                found[~attained] = np.nan
            # Where HiGHS is the quickest solver, refining costs less than a caller's other methods.
            for k in (np.isnan(values) & (retry or solver == "highs")).nonzero()[0]:
                values[k], x, _, basis = self._refined(objectives[k], rtol)
                point = self.points(x[:, None])[0]
                if np.isnan(values[k]):
                    if not retry:
                        continue
                    optimum = self.exactly(objectives[k], basis)
                    values[k] = nearest(optimum.value)
                    point = floats(self.image.dot(optimum.point.fractions())) if points else point
                if found is not None:
                    found[k] = point
        return values, found

    def prove(self, objective: Array) -> tuple[float, Array, Array] | None:
        """One value with primal and dual solutions that prove it, or None if floats find none."""
        with np.errstate(all="ignore"):
            cost, size = self._costs(objective[None])
            x, y = self.choice.propose(cost, self.choose(objective[None]))
            value = self.certifier.certify(cost, size, x, y, RTOL)[0][0]
            if np.isnan(value) or not self.certifier.is_dual_feasible(cost, size, y):
                value, x[:, 0], y[:, 0], _ = self._refined(objective, RTOL)
            proved = not np.isnan(value) and self.certifier.is_dual_feasible(cost, size, y)
        return (value, x[:, 0], y[:, 0]) if proved else None

    def _refined(self, objective: Array, rtol: float) -> tuple[float, Array, Array, Array]:
        """The second stage. Returns the value or NaN, `x`, `y` and HiGHS's basis."""
        solve_counts["refined"] += 1
        with np.errstate(all="ignore"):
            cost, size = self._costs(objective[None])
            program, basis = self.program, self.program.basis(cost[:, 0])
            for left in range(MAX_CORRECTIONS, -1, -1):
                solution = program.refined(cost[:, 0], basis)
                x, y = (part[:, None].copy() for part in solution)  # the certificate clips these
                value = self.certifier.certify(cost, size, x, y, rtol)[0][0]
                if not (left and np.isnan(value)) or self.certifier.out_of_range:
                    break
                if (better := program.corrected(cost[:, 0], basis, *solution)) is None:
                    break
                solve_counts["corrected"] += 1
                basis = better
        return value, x[:, 0], y[:, 0], basis

    def exactly(self, objective: Array, basis: Array | None = None) -> "lp.exact_simplex.Optimum":
        """The exact optimum, from the given basis or else from HiGHS's."""
        solve_counts["exact"] += 1
        exact = fractions(objective)
        cost = exact if self.image.is_identity else self.image.T.dot(exact)
        if basis is None:
            basis = self.program.basis(_proportional(cost) * self.program.column_scale)
        return self.program.exactly(cost, basis)

    def points(self, x: Array) -> Array:
        """The images of the program's points. Each column of `x` gives a row of the result."""
        x = x / (self._mass @ x).clip(UNDERFLOW)  # solvers meet that row only to their tolerance
        return (x if self.scaled_image is None else self.scaled_image[0] @ x).T

    @cached_property
    def _mass(self) -> Array:
        return np.asarray(self._total.dense()[0] * self.program.column_scale)

    @cached_property
    def program(self) -> Program:
        program = Program(self.face.matrix, self.face.equal, self._total, self.face.scale)
        if self.face.point is not None:
            program.inside = self.face.point / program.column_scale / self.inside_mass
        return program

    @cached_property
    def vertices(self) -> Vertices | None:
        """The images of all vertices, or None if floats cannot hold them. For tiny sets only."""
        return vertices(self.face.matrix, self.face.equal, self.image, self._total)

    @cached_property
    def choice(self) -> SolverChoice:
        return SolverChoice(self.program)

    @cached_property
    def certifier(self) -> Certifier:
        room = self.face.room * self.program.row_scale[:-1] / self.inside_mass
        bounds = partial(_column_bounds, self.face, self._total)
        tighter = self._extent and partial(bounds, self._extent)
        certifier = Certifier(self.program, room, partial(bounds, None), tighter)
        certifier.out_of_range |= self.image.entries.clipped
        return certifier

    @cached_property
    def column_bounds(self) -> Array:
        """An upper bound on each column of the face."""
        return _column_bounds(self.face, self._total, self._extent)

    @cached_property
    def inside(self) -> Array:
        """The interior point, as a point of the program."""
        assert self.program.inside is not None
        return self.program.inside

    @cached_property
    def inside_mass(self) -> float:
        """The mass of the face's interior point."""
        return max(self._total.dense()[0] @ self.face.point, 1e-300)

    @cached_property
    def scaled_image(self) -> tuple[Any, Any] | None:
        """The image of the scaled columns and its sizes, or None for the identity."""
        entries, scale = self.image.entries, self.program.column_scale
        if self.image.is_identity and (scale == 1).all():
            return None
        factor = scale[entries.column]
        scaled = entries._replace(value=entries.value * factor, size=entries.size * factor)
        return operators(scaled, self.image.shape)

    @cached_property
    def _least_safe(self) -> float:
        """The least entry of an objective whose product with the image cannot underflow."""
        entries = self.image.entries
        return UNDERFLOW / max(
            (entries.value * self.program.column_scale[entries.column]).min(), UNDERFLOW
        )

    def _costs(self, objectives: Array) -> tuple[Array, Array]:
        """The program's costs and their sizes, one objective a column."""
        if self.scaled_image is None:
            costs = objectives.T.copy()
            return costs, abs(costs)
        image, columns = self.scaled_image[0], objectives.T.copy()
        sizes = self.scaled_image[1].T @ (magnitudes := abs(columns))
        if self._least_safe > 1e-280:  # a cost that may underflow fails the certificate
            sizes[:, ((magnitudes > 0) & (magnitudes < self._least_safe)).any(axis=0)] = np.nan
        return np.ascontiguousarray(image.T @ columns), sizes


def _column_bounds(face: Face, total: Matrix, extent: Extent | None) -> Array:
    known = extent() if extent else np.inf
    with np.errstate(divide="ignore", over="ignore"):
        bounds = np.minimum(1 / total.dense()[0], known)
    return upper_bounds(face.matrix, face.equal, bounds)


def _proportional(values: Array) -> Array:
    """Floats proportional to `Fraction`s of any size, of which the largest is about one."""
    top = max(
        (v.numerator.bit_length() - v.denominator.bit_length() for v in values if v), default=0
    )
    up, down = max(-top, 0), max(top, 0)
    return np.array([(v.numerator << up) / (v.denominator << down) for v in values])
