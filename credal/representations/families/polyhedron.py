"""Sets that have no formula, whose bounds are linear programs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from credal.errors import SureLossError
from credal.representations import derived, families
from credal.representations.base import Representation, Traits
from credal.representations.closed_form import normalised
from credal.representations.likelihood import Likelihood
from credal_solvers import geometry
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, compact, fractions
from credal_solvers.arithmetic.rounding import (
    SINGLE,
    Precision,
    as_meant,
    as_single,
    leeway,
    nearness,
    were_printed_as_single,
    without_remainders,
)
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.facial_reduction import Face
from credal_solvers.lp.polytope import Empty, Polytope, Proof
from credal_solvers.lp.settling import settled
from credal_solvers.lp.settling.disjoint_events import Intervals, settled_intervals
from credal_solvers.runtime.parallel import Workers

# How many conflicting rows a message lists.
LISTED_ROWS = 12
# Dense gambles are solved as sparse ones if they have this many entries for each nonzero.
EQUALITY_FILL = 1.5
# An inequality needs more, since complementary bounds are recognised at once only in dense rows.
INEQUALITY_FILL = 2.5
# Below this many outcomes, the sparse cone's extra row and column slow a batch by about a tenth.
FEW_OUTCOMES = 150
# There it pays only from this many entries in all, and this many for an inequality's nonzero.
FEW_OUTCOMES_ENTRIES, FEW_OUTCOMES_FILL = 10_000, 10


class Polyhedron(Representation):
    """The distributions in any polyhedral cone, given as a `Polytope` that is ready to solve."""

    kind = "polytope"
    traits = Traits(closed_form=False, two_monotone=False, sums_of_data=False)

    def __init__(self, polytope: Polytope, precision: Precision) -> None:
        super().__init__(polytope.cone.image.shape[0], (), precision)
        self.polytope = polytope

    def cone(self) -> Cone:
        return self.polytope.pinned


class Previsions(Representation):
    """`{p : lower <= gambles @ p <= upper}`, where an infinite bound is no bound.

    Bounds on disjoint events are answered as probability intervals, and their LP is built only for
    a question that needs it.
    """

    kind = "polytope"
    traits = Traits(closed_form=False, two_monotone=False, sums_of_data=False)

    def __init__(
        self, gambles: Matrix, lower: Array, upper: Array, eps: float, sparse: bool = False
    ) -> None:
        self.given = gambles, lower, upper, eps, sparse  # as the caller gave them, for saving
        if (hopeless := np.flatnonzero((lower == np.inf) | (upper == -np.inf))).size:
            raise _sure_loss(hopeless[:1])
        stated = [
            gambles.values,
            *(_event_bounds(gambles, bounds, eps) for bounds in (lower, upper)),
        ]
        (values, lower, upper), precision = as_meant(stated, eps, gambles.shape[1])
        super().__init__(gambles.shape[1], (), precision)
        self._meant = gambles.with_values(values), lower, upper
        self._intervals = found = settled_intervals(*self._meant, precision)
        self._box = found and _on_bins(found, precision)
        if found:
            return
        try:
            _ = self.polytope  # building it finds a sure loss
        except Empty as empty:
            if not were_printed_as_single([lower, upper], eps):
                sources = self._stated[1]
                rows = sources[empty.multipliers[: len(sources)] != 0]
                raise _sure_loss(np.unique(rows)) from None
            again = Previsions(gambles, as_single(lower), as_single(upper), SINGLE.eps, sparse)
            self.polytope, self.precision = again.polytope, again.precision

    @cached_property
    def may_underflow(self) -> bool:  # type: ignore[override]
        return not self._intervals and self.polytope.cone.rows.entries.clipped

    @cached_property
    def _stated(self) -> tuple[Cone, Array]:
        (gambles, lower, upper), (*_, sparse) = self._meant, self.given
        return _cone(gambles, lower, upper, sparse or _is_mostly_zero(gambles, lower == upper))

    @cached_property
    def polytope(self) -> Polytope:
        (cone, sources), (*_, eps, sparse) = self._stated, self.given
        if self._intervals and self._intervals.point is not None:
            polytope = self._intervals.pinned(cone, sources, eps)
        else:
            polytope = settled(cone, eps)
        if sparse or cone.image.is_identity:
            return polytope
        return _DenseProofs(
            polytope.cone, polytope.solver.face, polytope.has_closing_row, len(sources)
        )

    def cone(self) -> Cone:
        return self.polytope.pinned

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        if not (self._box and self._intervals):
            values, found = super().minimise(gambles, members, rtol, workers)
            return values, self._polish(gambles, found) if members else None
        values, found = self._box.minimise(gambles, members, rtol, workers)
        if members and (point := self._intervals.point) is not None:
            # The rounding is shared out, so that no one bound bears all of it.
            found = (found > 0) * normalised(point)[self._intervals.homes]
        return values, found

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        return (self._box or self.polytope).minimise_exactly(gamble, member)

    def outcome_bounds(self, sign: int, exact: bool, workers: Workers) -> Array:
        if self._box:
            return self._box.outcome_bounds(sign, exact, workers)
        return super().outcome_bounds(sign, exact, workers)

    def posterior(self, likelihood: Likelihood) -> Representation | None:
        if self._box and self._intervals and self._intervals.point is None:
            return derived.posterior.posterior_of(self._box, likelihood)
        return None

    @cached_property
    def support(self) -> Array:
        return (self._box or self.polytope).support

    @cached_property
    def _polish(self) -> "geometry.polishing.Polisher":
        return geometry.polishing.Polisher(self._stated[0], self.polytope, self.precision.eps)

    @cached_property
    def _rows(self) -> "geometry.projection.Explicit":
        rows = geometry.projection.explicit(self._stated[0])
        assert rows is not None
        return rows

    @cached_property
    def _settled_rows(self) -> "geometry.projection.Explicit | None":
        """The rows that are left, with the pinned ones as equalities. None if nothing changed."""
        cone, face = self.polytope.cone, self.polytope.solver.face
        if cone is self._stated[0]:
            return None
        equal = cone.equal.copy()
        equal[face.rows] |= face.equal
        return geometry.projection.explicit(replace(cone, equal=equal))

    def contains(self, points: Array, eps: float) -> Array:
        """A member meets the rows as they were stated, or as they were settled.

        Neither implies the other, since a dropped row collects the rounding of all the others.
        """
        flat, errors = points.reshape(-1, self.n), (nearness(eps, self.n), leeway(0, eps, self.n))
        found = self._rows.hold(flat, *errors)
        if not found.all():
            if self._box:
                found[~found] = self._box.contains(flat[~found], eps)
            elif self._settled_rows:
                found[~found] = self._settled_rows.hold(flat[~found], *errors)
        return found.reshape(points.shape[:-1])


def _on_bins(found: Intervals, precision: Precision) -> Representation:
    """The same set, as one with a formula."""
    count, limits = len(found.low), (found.low, found.high)
    box = families.intervals.ProbabilityIntervals(count, (), limits, precision)
    return box if count == len(found.homes) else derived.refinement.Refinement(box, found.homes)


def _event_bounds(gambles: Matrix, bounds: Array, eps: float) -> Array:
    """The bounds, with zero for a probability that is a remainder such as `1 - 0.7 - 0.3`."""
    if (cleaned := without_remainders(bounds, eps)) is bounds:
        return bounds
    is_event = np.bincount(gambles.row, gambles.rounded_values != 1, len(bounds)) == 0
    return np.where(is_event, cleaned, bounds)


def _is_mostly_zero(gambles: Matrix, equal: Array) -> bool:
    """Whether subtracting the bounds would fill so many zeros that a sparse cone is faster."""
    entries, are_few = gambles.shape[0] * gambles.shape[1], gambles.shape[1] < FEW_OUTCOMES
    if are_few and entries < FEW_OUTCOMES_ENTRIES:
        return False
    fill = FEW_OUTCOMES_FILL if are_few else INEQUALITY_FILL
    return bool(np.where(equal, EQUALITY_FILL, fill)[gambles.row].sum() <= entries)


class _DenseProofs(Polytope):
    """A sparse cone whose proofs are those of the dense one, which is what its caller stated."""

    def __init__(self, cone: Cone, face: Face, has_closing_row: bool, mass_row: int) -> None:
        super().__init__(cone, face, has_closing_row)
        self._mass_row = mass_row

    def __reduce__(self) -> tuple[Any, ...]:
        return _DenseProofs, (self.cone, self.solver.face, self.has_closing_row, self._mass_row)

    def prove(self, objective: Array, exact: bool = False) -> Proof:
        """A proof holds for any value of the variable for the mass, and so for the mass itself."""
        proof, n = super().prove(objective, exact), self.cone.image.shape[0]
        kept = np.arange(len(self.cone.equal)) != self._mass_row
        mass = Matrix.blocks([[Matrix.identity(n)], [Matrix.of(np.ones((1, n)))]])
        cone = Cone.cut(self.cone.rows.take(kept) @ mass, self.cone.equal[kept])
        return Proof(proof.value, proof.point, proof.point, proof.multipliers[kept], cone)


def _cone(gambles: Matrix, lower: Array, upper: Array, sparse: bool) -> tuple[Cone, Array]:
    """The cone of the bounds, and for each of its rows the gamble that it came from."""
    if object in (lower.dtype, upper.dtype):
        lower, upper = fractions(lower), fractions(upper)
    equal, n = lower == upper, gambles.shape[1]
    above, below = np.flatnonzero(lower > -np.inf), np.flatnonzero((upper < np.inf) & ~equal)
    rows = Matrix.blocks([[gambles.take(above)], [-gambles.take(below)]])
    bounds = Matrix.of(compact(np.append(lower[above], -upper[below]))[:, None])
    equal, ones = np.append(equal[above], np.zeros(len(below), bool)), Matrix.of(np.ones((1, n)))
    if sparse:  # a variable for the total mass keeps the bounds from filling the rows
        lifted = Matrix.blocks([[rows, -bounds], [ones, -Matrix.identity(1)]])
        image = Matrix.blocks([[Matrix.identity(n), Matrix.zeros(n, 1)]])
        cone = Cone(image, lifted, np.append(equal, True))
    else:
        cone = Cone.cut(rows - bounds @ ones, equal)
    return cone, np.append(above, below)


def _sure_loss(conflict: Sequence[int] | Array) -> SureLossError:
    listed = ", ".join(map(str, conflict[:LISTED_ROWS])) + ", ..." * (len(conflict) > LISTED_ROWS)
    rows = f"rows {listed} together" if len(conflict) > 1 else f"row {listed}"
    return SureLossError(f"sure loss: no distribution meets the bounds on {rows}", list(conflict))
