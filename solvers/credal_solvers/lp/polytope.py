"""Certified minima of linear objectives over the section of a cone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, Scaled
from credal_solvers.arithmetic.rationals import Array, floats, nearest
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.emptiness import Empty
from credal_solvers.lp.facial_reduction import Face, face_of, joint_face
from credal_solvers.lp.solve import CertifiedSolver, Extent, solve_counts
from credal_solvers.lp.solver_choice import lists_vertices
from credal_solvers.runtime.parallel import Workers, chunks, is_executor, spread, thread_count

__all__ = ["Empty", "Polytope", "Proof", "solve_counts"]

# A chunk of a batch fits in the processor's cache, and ends soon enough for Ctrl-C to take effect
# and for threads to share the work.
CHUNK_ENTRIES, CHUNK_SECONDS = 100_000, 0.02
# A solver is timed on this many objectives.
TIMED_OBJECTIVES = 2
# A shorter job is not worth starting threads for.
THREAD_SECONDS = 0.002


class Proof(NamedTuple):
    """A minimum with its primal and dual solutions.

    They satisfy `objective @ image - multipliers @ rows >= value * total`, for the `cone`.

    Attributes:
        value: The minimum. If it is unbounded this is -inf, and the rest means nothing.
        point: A minimiser.
        lifted: The cone's columns at that point.
        multipliers: One for each row of the cone.
        cone: The cone that the proof speaks of.
    """

    value: Any
    point: Array
    lifted: Array
    multipliers: Array
    cone: Cone


class Polytope:
    """The points of a cone that have mass one. It is safe to share between threads.

    Raises `Empty` if there are none. If `has_closing_row`, the cone's last row is only there to
    hold at zero the rows and columns that the `face` does.
    """

    def __init__(self, cone: Cone, face: Face | None = None, has_closing_row: bool = False) -> None:
        self.cone, self.has_closing_row = cone, has_closing_row
        self._face = face or face_of(cone.rows, cone.equal, cone.total)
        self._extent: Extent | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """The extent goes as its value, since what finds it may hold a solver."""
        extent = self._extent and partial(np.asarray, self._extent())
        return Polytope, (self.cone, self._face, self.has_closing_row), {"_extent": extent}

    @staticmethod
    def from_parts(
        cone: Cone, parts: Sequence["Polytope"], masses: Array | None = None
    ) -> "Polytope":
        """That of a `hull` or a `mixture` of these polytopes' cones.

        Their interior points make one of its own, which spares a search. In a mixture they must
        first be scaled to these `masses`.
        """
        faces = [part.solver.face for part in parts]
        shapes = np.array([part.cone.rows.shape for part in parts])
        scales = np.ones(len(parts))
        with np.errstate(all="ignore"):
            if masses is not None:
                scales = masses / [part.solver.inside_mass for part in parts]
            return Polytope(cone, joint_face(cone.rows, cone.equal, faces, shapes, scales))

    def mapped(self, matrix: Matrix) -> "Polytope":
        """The image under a nonnegative map that leaves some point a positive mass, rescaled."""
        return Polytope(self.cone.mapped(matrix), self._face, self.has_closing_row)

    def scaled(self, weights: Array, least_mass: Callable[[], float]) -> "Polytope":
        """Each coordinate times its weight, rescaled to mass one (Charnes and Cooper 1962).

        Some point must keep positive mass. If all keep `least_mass()`, that bounds the columns, and
        more answers are certified in floats. It is called only for an answer that needs it.
        """
        image = Scaled.rows(self.cone.image, weights)
        return self._section(Cone(image, self.cone.rows, self.cone.equal), least_mass)

    def weighed(self, mass: Array | None, least_mass: float = 0.0) -> "Polytope":
        """The section of the same cone where `mass @ point` is one. Otherwise as `scaled`."""
        return self._section(replace(self.cone, mass=mass), lambda: least_mass)

    @cached_property
    def pinned(self) -> Cone:
        """The same cone, with tight rows as equalities and a last row for the columns at zero.

        This is the form to build on. Where only a sum of rows holds a small one tight, settling the
        rounding of the large ones again would set it free.
        """
        cone, face = self.cone, self._face
        if face.whole:
            return cone
        equal, dead = cone.equal.copy(), np.ones(cone.rows.shape[1], bool)
        equal[face.rows], dead[face.columns] = face.equal, False
        kept = slice(len(equal) - self.has_closing_row)
        cone = replace(cone, rows=cone.rows.take(kept), equal=equal[kept])
        return cone.tied(-Matrix.of(dead[None]), equal=False) if dead.any() else cone

    def as_pinned(self) -> "Polytope":
        """The same polytope, with the `pinned` cone."""
        return self if self.pinned is self.cone else Polytope(self.pinned, self._face)

    @cached_property
    def support(self) -> Array:
        """A mask of the coordinates that are positive at some point. It is exact."""
        return np.bincount(self.solver.image.row, minlength=self.cone.image.shape[0]) > 0

    @cached_property
    def interior(self) -> Array:
        """A point in the relative interior, in floats."""
        return self.solver.points(self.solver.inside[:, None])[0]

    def minimise(
        self,
        objectives: Array,
        *,
        points: bool = False,
        rtol: float = RTOL,
        workers: Workers = None,
        retry: bool = True,
    ) -> tuple[Array, Any]:
        """The minimum of each row of `objectives`, which are floats.

        Args:
            objectives: An array of shape `(count, n)`.
            points: Whether to return minimisers too.
            rtol: The relative accuracy. A value whose terms cancel to within rounding is zero.
            workers: A number of threads, or an executor.
            retry: Whether an answer that fails the certificate is solved again at any cost. If
                not, its value may be NaN, and then so is its point unless that is feasible.

        Returns:
            The values, and the minimisers or None.
        """
        options = {"points": points, "rtol": rtol, "retry": retry}
        if workers is not None:
            thread_count(workers)  # only to check the argument
        if len(objectives) == 1:
            return self._answer(objectives, self.solver.choose(objectives), **options)
        values, found, done = np.empty(len(objectives)), None, 0
        if points:
            found = np.empty(objectives.shape)
        for value, point in self._answers(objectives, workers, **options):
            values[done : done + len(value)] = value
            if found is not None:
                found[done : done + len(value)] = point
            done += len(value)
        return values, found

    def prove(self, objective: Array, exact: bool = False) -> Proof:
        """One minimum with its primal and dual solutions, in floats or as `Fraction`s."""
        solver = self.solver if self._face.whole else self._unreduced
        face, program, (height, width) = solver.face, solver.program, self.cone.rows.shape
        if not exact and self._face.whole and (found := solver.prove(floats(objective))):
            value, x, y = found
            lifted, multipliers = np.zeros(width), np.zeros(height)
            lifted[face.columns] = x * program.column_scale
            multipliers[face.rows] = (y * program.row_scale)[:-1]
            return Proof(float(value), solver.points(x[:, None])[0], lifted, multipliers, self.cone)
        optimum = solver.exactly(objective)
        lifted, multipliers = np.full(width, Fraction(0)), np.full(height, Fraction(0))
        lifted[face.columns] = optimum.point.fractions()
        multipliers[face.rows] = optimum.multipliers.fractions()[:-1]
        parts = self.cone.image.dot(lifted), lifted, multipliers
        if exact:
            return Proof(optimum.value, *parts, self.cone)
        point, lifted, multipliers = map(np.vectorize(nearest, otypes=[float]), parts)
        return Proof(nearest(optimum.value), point, lifted, multipliers, self.cone)

    def minimise_exactly(self, objective: Array, point: bool = False) -> tuple[Any, Any]:
        """One minimum as a `Fraction`, and if asked a point that attains it, else None."""
        optimum = self.solver.exactly(objective)
        return optimum.value, self.solver.image.dot(optimum.point.fractions()) if point else None

    @cached_property
    def solver(self) -> CertifiedSolver:
        """The solver for the cone after facial reduction."""
        return CertifiedSolver(self.cone, self._face, self._extent)

    @cached_property
    def _unreduced(self) -> CertifiedSolver:
        """A solver for the cone as given, for which a smaller face's multipliers are invalid."""
        rows, (height, width) = self.cone.rows, self.cone.rows.shape
        return CertifiedSolver(
            self.cone, Face(rows, self.cone.equal, np.arange(height), np.arange(width))
        )

    def _section(self, cone: Cone, least_mass: Callable[[], float]) -> "Polytope":
        @cache
        def extent() -> Array | float:
            least = least_mass()
            return self.solver.column_bounds / least if least > 1e-100 else np.inf

        section = Polytope(cone, self._face, self.has_closing_row)
        section._extent = extent
        return section

    def _answer(self, objectives: Array, float_solver: str, **options: Any) -> tuple[Array, Any]:
        return self.solver.minimise(objectives, float_solver, **options)

    def _answers(
        self, objectives: Array, workers: Workers, **options: Any
    ) -> Iterator[tuple[Array, Any]]:
        """Time a few objectives to choose the solver and the chunk size, and then do the rest."""
        (count, n), face = objectives.shape, self._face
        is_tiny = lists_vertices(face.equal, len(face.columns), count, n)
        if is_tiny and self.solver.vertices is not None:
            parts = (objectives[chunk] for chunk in chunks(count, n))
            job = partial(self._answer, float_solver="vertices", **options)
            yield from spread(job, parts, workers if is_executor(workers) else 1)
            return
        done, choice, choose = 0, self.solver.choice, self.solver.choose
        while done < count and choice.needs_timing(name := choose(objectives[done:]), count):
            yield self._answer(objectives[done : done + TIMED_OBJECTIVES], name, **options)
            done += TIMED_OBJECTIVES
        if done >= count:
            return
        seconds = choice.seconds_each(name, count - done)
        rest, width = objectives[done:], sum(self.solver.program.shape)
        size = min(
            CHUNK_ENTRIES, width * max(int(CHUNK_SECONDS / seconds), choice.least_chunk(name))
        )
        if seconds * len(rest) < THREAD_SECONDS and not is_executor(workers):
            workers = 1
        parts = (rest[chunk] for chunk in chunks(len(rest), width, size))
        yield from spread(partial(self._answer, float_solver=name, **options), parts, workers)
