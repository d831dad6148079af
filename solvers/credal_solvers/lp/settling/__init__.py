"""Settling the rounding in a cone's rows, so that it neither creates nor destroys a possibility.

Take `a >= 0.7` and `b >= 1 - 0.7` on three outcomes. In floats the two bounds sum to slightly more
or less than one, so the set is empty, or the third outcome has a probability that nobody meant.

The rule is that a row which the other rows make tight, but for rounding, is exactly tight. Here the
second row can at best just be met, and only if `a` is 0.7 and the third outcome is impossible. So
those two facts are pinned, and the row itself, which now says nothing more, is dropped.

1. Facial reduction finds the cone empty, without some column, or only as thick as rounding.
2. The multipliers that prove this point to a row that may be at fault. That row is set aside, and
   step 1 is repeated without it.
3. The rows are put back one at a time. An exact LP over the other rows finds the greatest slack
   that the row can have. If that is within rounding of zero, the LP's multipliers say what to pin.

Step 3 is slow, so `presolve`, `pinning` and `dependence` settle common cases in bulk, and
`cumulative` settles bounds on nested events without any of the steps. At the end `small_bounds`
keeps small bounds attainable. `rows` holds the state. Bounds on disjoint events need no cone at
all, so `disjoint_events` is tried before one is built.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, floats, nearest_floats
from credal_solvers.lp.analytic_centre import Centre
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.emptiness import Empty, emptiness_proof
from credal_solvers.lp.facial_reduction import Doubt, Face, face_of, margin, upper_bounds
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.program import Program
from credal_solvers.lp.settling.cumulative import settled_cumulative
from credal_solvers.lp.settling.dependence import drop_large_dependent_rows
from credal_solvers.lp.settling.pinning import pin_at_once, pin_collapse
from credal_solvers.lp.settling.presolve import has_many_equalities, presolve
from credal_solvers.lp.settling.rows import PREFERENCE, WorkingRows, is_nearly_zero, row_sizes
from credal_solvers.lp.settling.small_bounds import spare_small_bounds

# A Farkas certificate shows a contradiction of size one. It is in doubt if the rounding of its rows
# could add up to this much.
DOUBTFUL_ROUNDING = 0.05

Refuter = Callable[[Cone, int], None]


def settled(
    cone: Cone,
    eps: float,
    fixed: int = 0,
    refute: Refuter | None = None,
    *,
    spare: bool = True,
    bulk: bool = True,
) -> Polytope:
    """The polytope of a cone, once the rounding in its rows is settled.

    Its cone has the same rows in the same order, except that a dropped row is zero. It may
    have one more, which keeps the pinned rows and columns at zero.

    Args:
        cone: The rows as they were stated.
        eps: The machine epsilon of their numbers. If it is zero, nothing is changed.
        fixed: How many leading rows are structural, and so have no rounding.
        refute: The `suspect` of `face_of`, which here is given the cone as well as the row.
        spare: Whether large bounds are loosened so that small ones are attained. That enlarges the
            set, so it is not for rows that have been settled before.
        bulk: Whether many rows may be pinned at once, if none of them has a small bound.

    Raises:
        Empty: If the cone is empty by more than rounding.
    """
    work = WorkingRows(cone, eps, fixed, bulk)
    settling = _Settling(work, refute, spare)
    if not eps:
        return Polytope(cone, settling.face(cone))
    if not fixed and (polytope := settled_cumulative(work)):
        return polytope
    try:
        return settling.run()
    except Empty as empty:
        # A proof may rest on rounding even though none of its rows could be set aside.
        proof = empty.multipliers[: len(work.equal)]
        if not (work.changed or (work.has_computed and settling.is_doubtful(proof))):
            raise
    # Small changes can add up, and a proof about changed rows says nothing of the stated ones.
    try:
        return Polytope(cone, settling.face(cone))
    except Empty as empty:
        if not settling.is_doubtful(empty.multipliers):
            raise
    try:
        return Polytope(cone.loosened(work.roundings))
    except Empty as empty:
        proof, halves = np.split(empty.multipliers, [len(cone.equal)])
        proof[cone.equal] -= halves
        raise Empty(proof) from None


def settled_unweighted(cone: Cone, eps: float, bulk: bool = True) -> Polytope:
    """`settled`, for a cone whose image has weights of many sizes, as a posterior's has.

    A conflict is judged at points of mass one. Small weights make those large, and their rounding
    with them, so here each weight counts as one.
    """
    pattern = cone.image.with_values(np.ones(len(cone.image.row)))
    found = settled(replace(cone, image=pattern), eps, spare=False, bulk=bulk)
    return Polytope(replace(found.cone, image=cone.image), found.solver.face, found.has_closing_row)


class _Changed(Exception):
    """Rows were settled while a face was being sought, so the search must start again."""


class _Settling:
    """The loop over the three steps in the module's docstring."""

    def __init__(self, work: WorkingRows, refute: Refuter | None, spare: bool) -> None:
        self._work, self._refute, self._spare = work, refute, spare
        self._presolved = False
        self._start: Array | None = None  # where the last search for a centre ended

    def face(self, cone: Cone, doubt: Doubt | None = None) -> Face:
        suspect = partial(self._refute, cone) if self._refute else None
        start, self._start = self._start, None
        return face_of(cone.rows, cone.equal, cone.total, suspect, doubt, start)

    def run(self) -> Polytope:
        """Each row is set aside at most once between one dropped row and the next, so this ends."""
        work = self._work
        if has_many_equalities(work):  # a search for an interior would probably fail on them
            if work.equal.all() and not work.allows_bulk:
                drop_large_dependent_rows(work)
            else:
                self._presolve_once()
        while True:
            cone = work.relaxation()
            try:
                face = self.face(cone, self._try_in_floats)
            except _Changed:
                continue
            except Empty as empty:
                proof = empty.multipliers[: len(work.equal)]
                if self.is_doubtful(proof) and (self._presolve_once() or self._set_aside(proof)):
                    continue
                raise
            if self._blame_rounding(cone, face):
                continue
            if not work.aside:
                return work.polytope(spare_small_bounds(work, face) if self._spare else face)
            if not self._drop_vanished_rows(face):
                self._put_back(face)

    def _try_in_floats(self, face: Face, search: Centre | None) -> None:
        """Settle what floats can show, since exact arithmetic is slow on rounded numbers."""
        if self._work.has_computed and (self._presolve_once() or self._pin_in_bulk(face, search)):
            if search and search.point is not None and self._work.allows_bulk:
                self._start = np.ones(len(self._work.dead))
                self._start[face.columns] = search.point
            raise _Changed

    def _pin_in_bulk(self, face: Face, search: Centre | None) -> bool:
        """Pin what a search for the centre found tight, or without one, the margin program."""
        work, proof = self._work, np.zeros(len(self._work.equal))
        if not work.allows_bulk or (search and not search.collapse):
            return False
        work.freeze(face)
        if search and search.collapse:
            with np.errstate(all="ignore"):
                return pin_collapse(work, face, search.collapse)
        proof[face.rows] = margin(face, exact=False)[2]
        return bool(proof.any()) and pin_at_once(work, proof)

    def _presolve_once(self) -> bool:
        """Presolve unless that has been done, and return whether it changed anything."""
        done, self._presolved = self._presolved, True
        return not done and presolve(self._work)

    def _blame_rounding(self, cone: Cone, face: Face) -> bool:
        """If rounding may be why the cone lacks a column or is thin, change or set aside rows.

        Returns whether it did.
        """
        assert face.point is not None and face.room is not None
        work = self._work
        lost = ~work.dead
        lost[face.columns] = False
        if lost.any() and not work.has_tiny:
            lost &= ~work.ruled_out
        narrow = face.room <= 4 * work.rounding * row_sizes(face.matrix, face.point)
        thin = narrow.any() and work.has_computed
        if not (thin or (lost.any() and (work.has_tiny or work.has_computed))):
            return False
        if self._presolve_once():
            return True
        if lost.any():
            proof = emptiness_proof(cone.rows, cone.equal, Matrix.of(lost[None]))[: len(work.equal)]
            if self.is_doubtful(proof) and self._set_aside(proof):
                return True
        if not thin:
            return False
        # The face's own point may be near the boundary of a thick cone, so find the deepest one.
        depth, point, duals = margin(face)
        if depth > 4 * work.rounding * abs(duals) @ row_sizes(face.matrix, point):
            return False
        work.freeze(face)
        proof = np.zeros(len(work.equal))
        proof[face.rows] = duals
        return self._set_aside(proof)

    def _weights(self, multipliers: Array) -> Array:
        """The size of each row's part in a proof. Both factors are clipped against overflow."""
        sizes = abs(nearest_floats(multipliers)).clip(max=1e150)
        return sizes * self._work.magnitudes.clip(max=1e150)

    def is_doubtful(self, proof: Array) -> bool:
        """Whether the rounding of its rows might undo a Farkas certificate."""
        return bool(self._work.rounding * self._weights(proof).sum() > DOUBTFUL_ROUNDING)

    def _set_aside(self, multipliers: Array) -> bool:
        """Set aside the row that can absorb a proof's rounding with the least relative change.

        That is the row of greatest weight, with a preference for computed ones. Returns whether
        there was one left to try. In a large model the whole combination may be settled at once.
        """
        work, weights = self._work, self._weights(multipliers)
        if work.allows_bulk and pin_at_once(work, multipliers):
            return True
        usable = work.untried & (work.equal | (multipliers > 0))
        rows = np.flatnonzero(usable & (weights * PREFERENCE > weights.max(initial=0)))
        if not len(rows):
            return False
        rows = rows[np.argsort(-weights[rows], kind="stable")].tolist()
        row = next((row for row in rows if work.computed[row]), rows[0])
        work.set_aside([row], 1 if multipliers[row] > 0 else -1)
        return True

    def _put_back(self, face: Face) -> None:
        """Restore the row last set aside, unless the others make it tight but for rounding."""
        work = self._work
        index, sign = work.aside.pop()
        for side in [sign, -sign] if work.equal[index] else [1]:
            row = work.cone.rows.take([index], face.columns) * side
            if len(row.values) and (pins := self._pins(face, index, row)) is not None:
                work.freeze(face)
                work.pin(face.rows[pins[0]], face.columns[pins[1]])
                work.drop([index])
                return

    def _pins(self, face: Face, index: int, row: Matrix) -> tuple[Array, Array] | None:
        """Masks of the face's rows and columns that must be zero for a row to be met at all.

        None if the row has more slack than rounding, or cannot be met by more than rounding.
        """
        work = self._work
        # Maximise the row where its terms have total size one, which gives its relative slack.
        program = Program(face.matrix, face.equal, abs(row), face.scale)
        cost = -row.dense(exact=True)[0]
        optimum = program.exactly(cost, program.basis(floats(cost) * program.column_scale))
        slack, y = -optimum.value, optimum.multipliers.fractions()[:-1]
        point = nearest_floats(optimum.point.fractions())
        # Each other row passes on its rounding, in proportion to its share in that bound.
        with np.errstate(all="ignore"):
            shares = abs(nearest_floats(y)) * row_sizes(face.matrix, point)
        shares *= work.stated[face.rows]
        rounding = work.rounding_of([index, *face.rows[y != 0]]) * (1 + shares.sum())
        if not shares.max(initial=0) <= 2 * PREFERENCE:
            return None  # a small row must not lose its digits to the rounding of far larger ones
        if not -2 * rounding <= slack <= rounding:
            return None
        is_typed = not work.computed[[index, *face.rows[y != 0]]].any()
        if is_typed and (slack >= 0 or not work.has_tiny):
            return None  # typed numbers are exact, so even a tiny slack or conflict was meant
        size = abs(row).dense(exact=True)[0]
        reduced = slack * size - face.matrix.T.dot(y) + cost
        return _worth_pinning(face, floats(size), np.append(y, reduced), rounding)

    def _drop_vanished_rows(self, face: Face) -> bool:
        """Drop the rows set aside that are nearly zero on the face. Returns whether any were."""
        work = self._work
        aside = np.array([row for row, _ in work.aside])
        vanished = aside[
            is_nearly_zero(work.cone.rows.take(aside, face.columns), work.roundings[aside])
        ]
        if len(vanished):
            work.freeze(face)
            work.drop(vanished)
        return bool(len(vanished))


def _worth_pinning(face: Face, size: Array, duals: Array, rounding: float) -> tuple[Array, Array]:
    """Masks of the rows and columns that have a dual value, apart from the smallest.

    By complementary slackness, those with a dual value are zero wherever the row has its greatest
    slack. But some may have bounds of their own that keep their terms below the rounding. These
    cannot break the row, and keep their range. `size` holds the terms of that row.
    """
    entries, height = face.matrix.entries, len(face.rows)
    with np.errstate(all="ignore"):
        columns = upper_bounds(face.matrix, face.equal, (1 / size).clip(max=1e200))
        rows = np.bincount(entries.row, entries.value.clip(0) * columns[entries.column], height)
        largest = abs(nearest_floats(duals)) * np.append(rows, columns)
    largest[:height][face.equal] = np.inf
    small = largest <= 4 * rounding
    pinned = (duals != 0) & ~(small & (largest[small].sum() <= 64 * rounding))
    return pinned[:height], pinned[height:]
