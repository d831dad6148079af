"""Facial reduction (Borwein and Wolkowicz 1981): restating a cone so that it has an interior.

Columns that must be zero are dropped, and inequalities that must be tight become equalities. Each
such step is proved, by signs or in exact arithmetic. What is left has a strictly feasible point
(Slater's condition), so a float answer that is nearly feasible is near a feasible one. The
certificate relies on that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from credal_solvers import lp
from credal_solvers.arithmetic.matrix import Entries, Matrix, generic_vector, row_hashes
from credal_solvers.arithmetic.rationals import EPS, Array, fractions, nearest_floats
from credal_solvers.arithmetic.rounding import are_typed, is_long
from credal_solvers.arithmetic.tolerances import OVERFLOW, UNDERFLOW
from credal_solvers.lp.analytic_centre import Centre, Collapse, centre, unit_rows
from credal_solvers.lp.emptiness import Empty, active_rows, emptiness_proof, raise_if_empty
from credal_solvers.lp.normal_equations import NormalEquations
from credal_solvers.lp.program import Program, power_of_two
from credal_solvers.lp.solver_choice import SolverChoice

# A float point proves that there is an interior if its slacks exceed their errors by this factor.
CLEARANCE = 1e3
# A float solver can tell a margin above this from zero.
FLOAT_MARGIN = 1e-7
# No column's upper bound is taken below this, so that scaling by it cannot overflow.
LEAST_BOUND = 1e-280
# With this many entries, an exact dependence takes in only equalities whose part floats show.
MANY_ENTRIES = 20_000
# A cone is large from this size of matrix (rows times columns) and this many rows.
LARGE_ENTRIES, LARGE_ROWS = 100_000, 50


@dataclass(frozen=True, eq=False)
class Face:
    """The rows of a cone that still constrain it, at the columns that can be positive.

    Attributes:
        matrix: Those rows and columns. Unless `whole`, a row may have had equalities added to it.
        equal: A mask of the rows that are equalities, as stated or as proved.
        rows: Their indices in the cone.
        columns: Likewise.
        whole: Whether only redundant rows were dropped. Then multipliers for the face are valid for
            the cone as it was stated.
        point: A point in the relative interior, once one is found.
        room: How far each row can move before that point, or one near it, ceases to be feasible.
    """

    matrix: Matrix
    equal: Array
    rows: Array
    columns: Array
    whole: bool = True
    point: Array | None = None
    room: Array | None = None

    @cached_property
    def scale(self) -> Array:
        """Roughly how large each column gets. In these units, rare outcomes are of size one."""
        return power_of_two(upper_bounds(self.matrix, self.equal, np.ones(len(self.columns))))

    @cached_property
    def lengths(self) -> Array:
        """The length of each row, in those units."""
        return unit_rows(self.matrix.entries, self.scale, len(self.equal))[1]

    @cached_property
    def least_singular_value(self) -> float:
        """That of the equalities, scaled to length one. It is zero where floats cannot tell.

        It is an estimate, by inverse iteration.
        """
        (row, column, value, _), count = self.matrix.entries, int(self.equal.sum())
        if not 0 < count <= (width := len(self.columns)):
            return float(count == 0)
        used = self.equal[row]
        unit = (value * self.scale[column] / self.lengths[row])[used]
        entries = Entries(self.equal.cumsum()[row[used]] - 1, column[used], unit, unit)
        solve = NormalEquations(entries, (count, width)).iterated(np.ones(width), np.zeros(count))
        vector = generic_vector(count)
        with np.errstate(all="ignore"):
            for _ in range(4):
                vector = solve(vector / np.linalg.norm(vector))
            growth = np.linalg.norm(vector)
        return float(growth**-0.5) if growth < 1e12 else 0.0

    def keeping(self, rows: Array, columns: Array | None = None) -> "Face":
        """The face with only the rows and columns in these masks."""
        kept = np.ones(len(self.columns), bool) if columns is None else columns
        matrix, whole = self.matrix.masked(rows, kept), self.whole and bool(kept.all())
        return Face(matrix, self.equal[rows], self.rows[rows], self.columns[kept], whole)

    def tightening(self, rows: Array) -> "Face":
        """The face with the rows in this mask as equalities."""
        return replace(self, equal=self.equal | rows, whole=False)


# Called before exact work on a face. It may raise, to change the rows and start again.
Doubt = Callable[[Face, Centre | None], None]


def face_of(
    rows: Matrix,
    equal: Array,
    total: Matrix,
    suspect: Callable[[int], None] | None = None,
    doubt: Doubt | None = None,
    start: Array | None = None,
) -> Face:
    """Reduce a cone until it has an interior. Raises `Empty` if no column with mass is left.

    The cheapest candidates for an interior point come first: the columns' scales, the analytic
    centre, and the point of greatest margin in floats. If all fail, exact arithmetic finds either
    such a point or a smaller face.

    If a large cone seems to have no interior, `suspect` is first told the row most to blame. A
    caller who knows the structure of the cone may find it empty far sooner, and raise. Likewise
    `doubt` is given the face before any exact work is done on it, with the search for its centre if
    that is what failed. That search begins at `start`, which is a size for each column.
    """
    face = Face(rows, equal, np.arange(rows.shape[0]), np.arange(rows.shape[1]))
    has_mass = np.bincount(total.column, minlength=rows.shape[1]) > 0
    doubt = doubt or (lambda face, search: None)
    while True:
        face = _presolved(face)
        if not has_mass[face.columns].any():
            doubt(face, Centre())
            raise Empty(emptiness_proof(rows, equal, total))
        if face.equal.sum() > len(face.columns):  # so some are dependent, which would slow the rest
            doubt(face, Centre())
            face = face.keeping(_independent(face))
        if inside := _with_interior_point(face, face.scale):
            return inside
        with np.errstate(all="ignore"):
            scale = face.scale if start is None else start[face.columns]
            central, collapse = search = centre(face.matrix.entries, face.equal, scale)
        if collapse:
            if suspect and len(face.rows) >= max(LARGE_ROWS, LARGE_ENTRIES / len(face.columns)):
                suspect(int(face.rows[np.argmax(collapse.strain * np.where(face.equal, 0.1, 1))]))
            if collapse.seems_empty:
                most_strained = face.rows[np.argsort(-collapse.strain, kind="stable")]
                raise_if_empty(rows, equal, total, most_strained)
            doubt(face, search)
            smaller = _reduced_at_once(face, collapse) or _reduced_locally(face, collapse.strain)
            if smaller:
                face = smaller
                continue
        elif central is not None:
            if inside := _with_interior_point(face, central):
                return inside
            if not face.least_singular_value:
                doubt(face, search)
                if not (needed := _independent(face)).all():
                    face = face.keeping(needed)
                    continue
                # Equalities that nearly repeat others often conflict.
                raise_if_empty(rows, equal, total)
        program, cost = _margin_program(face, exact=False)
        choice = SolverChoice(program)
        solution, duals = (v[:, 0] for v in choice.propose(cost[:, None], choice.choose(1)))
        point = _margin_point(face, solution * program.column_scale)
        if solution.any() and (inside := _with_interior_point(face, point)):
            return inside
        doubt(face, None)
        if not solution.any():
            raise_if_empty(rows, equal, total)
        face = _reduced_locally(face, duals[:-1]) or _reduced_exactly(face, program.basis(cost))
        if face.point is not None:
            return face


def joint_face(
    rows: Matrix, equal: Array, faces: Sequence[Face], shapes: Array, scales: Array
) -> Face | None:
    """The face of a cone that is made of several others side by side, if theirs show it.

    Args:
        rows: The cones' rows in blocks on the diagonal, and then any that tie them together.
        equal: A mask of the equalities.
        faces: The face of each cone.
        shapes: The shape of each block.
        scales: Multiples of the faces' points, which together meet the ties.
    """
    tops, lefts = np.vstack([[0, 0], shapes]).cumsum(axis=0).T
    ties = np.arange(tops[-1], len(equal))
    columns = np.concatenate([face.columns + lefts[k] for k, face in enumerate(faces)])
    blocks = Matrix.block_diagonal([face.matrix for face in faces])
    joint = Face(
        Matrix.blocks([[blocks], [rows.take(ties, columns)]]),
        np.concatenate([*(face.equal for face in faces), equal[ties]]),
        np.concatenate([*(face.rows + tops[k] for k, face in enumerate(faces)), ties]),
        columns,
        all(face.whole for face in faces),
    )
    point = np.concatenate([scales[k] * face.point for k, face in enumerate(faces)])
    return _with_interior_point(joint, point)


def upper_bounds(matrix: Matrix, equal: Array, bounds: Array) -> Array:
    """Tighter upper bounds on the columns, by bound propagation.

    In no row can a negative term outweigh all the positive ones. In an equality the reverse holds
    too. So each row has two sides, and the most that one can sum to limits each term of the other.
    """
    row, column, value, _ = matrix.entries
    side, size = 2 * row + (value < 0), abs(value)
    at = np.flatnonzero((value < 0) | equal[row])
    opposite, target, cost = side[at] ^ 1, column[at], size[at]
    with np.errstate(over="ignore"):
        for _ in range(100):
            budgets = np.bincount(side, size * bounds[column], 2 * len(equal))
            before, bounds = bounds, bounds.copy()
            np.minimum.at(bounds, target, np.maximum(budgets[opposite] / cost, LEAST_BOUND))
            if (bounds >= before / 2).all():
                break
    return bounds


def _presolved(face: Face) -> Face:
    """Drop the columns and rows that signs alone decide, and merge opposite rows."""
    height, width = face.matrix.shape
    row, column, value, _ = face.matrix.entries
    live, signs = np.ones(width, bool), value < 0
    while True:
        counts = np.bincount(2 * row + signs, live[column], 2 * height)
        has_positive, has_negative = counts.reshape(height, 2).T > 0
        binding = has_negative | (has_positive & face.equal)
        if not (forcing := binding & (has_positive != has_negative)).any():
            break
        live[column[forcing[row]]] = False
    if not (live.all() and binding.all()):
        face = face.keeping(binding, live)
    return _merged_opposites(face)


def opposite_pairs(hashes: Array) -> tuple[Array, Array]:
    """The places of negative hashes, and of their opposites to single precision."""
    hashes = hashes.clip(-1e30, 1e30).astype("f4")
    falling, rising = np.flatnonzero(hashes < 0)[::-1], np.flatnonzero(hashes > 0)[::-1]
    _, first, second = np.intersect1d(-hashes[falling], hashes[rising], return_indices=True)
    return falling[first], rising[second]


def _merged_opposites(face: Face) -> Face:
    """Replace each pair of rows that are exact opposites by one equality."""
    row, column, value, _ = face.matrix.entries
    height = len(face.equal)
    first, second = opposite_pairs(row_hashes(row, column, value, height))
    if not len(first):
        return face
    # The hashes only suggest pairs. Those that are opposite but for rounding differ in every
    # column, so a test of one column cheaply removes most of them before the full test.
    for columns in column[:1], slice(None):
        part = face.matrix.take(columns=columns)
        differing = (part.take(first) + part.take(second)).entries.row
        first, second = np.delete(first, differing), np.delete(second, differing)
    if not len(first):
        return face
    rows = np.arange(height)
    return face.tightening(np.isin(rows, first)).keeping(~np.isin(rows, second))


def _margin_program(face: Face, exact: bool) -> tuple[Program, Array]:
    """The program that maximises the margin `t`, and its cost.

    The point is `x = z + t scale` for `z >= 0`, and each inequality has `t` times its size to
    spare. So the face has an interior exactly if the optimal `t` is positive.
    """
    row, column, value, size = face.matrix.entries
    height, width = face.matrix.shape
    spare = np.bincount(row, size.clip(0, OVERFLOW) * face.scale[column], height) * ~face.equal
    margin = np.bincount(row, value.clip(-OVERFLOW, OVERFLOW) * face.scale[column], height) - spare
    if exact:
        # An inequality's spare covers the rounding of its sum. An equality has none, so it is
        # summed exactly, and so is every row if floats cannot hold the entries.
        margin, summed = fractions(margin), face.equal | face.matrix.entries.clipped
        sums = face.matrix.take(summed).dot(fractions(face.scale))
        margin[summed] = sums - fractions(spare[summed])
    rows = Matrix.blocks([[face.matrix, Matrix.of(margin[:, None])]])
    total = Matrix.of(np.append(1 / face.scale, width)[None])
    program = Program(
        rows, face.equal, total, np.append(face.scale, 1 / power_of_two(np.array(width)))
    )
    return program, np.append(np.zeros(width), -1.0)


def margin(face: Face, exact: bool = True) -> tuple[float, Array, Array]:
    """The greatest margin (see `_margin_program`), its point, and the multipliers that limit it.

    The margin falls by `abs(multipliers) @ change` if each row falls by `change` at that point.
    Unless `exact`, a margin too small for floats is not solved again.
    """
    program, cost = _margin_program(face, exact=False)
    x, y = program.refined(cost, basis := program.basis(cost))
    solution, duals = x * program.column_scale, y * program.row_scale * program.column_scale[-1]
    if exact and not solution[-1] * len(face.columns) > FLOAT_MARGIN:
        program, cost = _margin_program(face, exact=True)
        optimum = program.exactly(fractions(cost), basis)
        solution = nearest_floats(optimum.point.fractions())
        duals = nearest_floats(optimum.multipliers.fractions())
    return solution[-1], _margin_point(face, solution), duals[:-1]


def _margin_point(face: Face, solution: Array) -> Array:
    """The point `x` from a solution `(z, t)` of the margin program."""
    return np.maximum(solution[:-1], 0) + solution[-1] * face.scale


def _with_interior_point(face: Face, point: Array) -> Face | None:
    """The face with this point, if the point proves beyond rounding that there is an interior."""
    row, column, value, size = face.matrix.entries
    slack = np.bincount(row, value * point[column], len(face.equal))
    noise = EPS * np.bincount(row, size * point[column], len(face.equal))
    if not ((point > 0).all() and (face.equal | (slack > CLEARANCE * noise)).all()):
        return None
    # Nearly dependent equalities have less room, but that takes a factorisation to find.
    needed, room = CLEARANCE * (abs(slack) + noise), _room(face, point, slack)
    if not (room > needed)[face.equal].all():
        return None
    room = room * np.where(face.equal, face.least_singular_value, 1.0)
    return replace(face, point=point, room=room) if (room > needed)[face.equal].all() else None


def _room(face: Face, point: Array, slack: Array) -> Array:
    """An inequality's slack. For an equality, how far a ball around the point reaches across it.

    That is for orthogonal equalities, and must be multiplied by their least singular value.
    """
    if not face.equal.any():
        return slack
    radius = (slack / face.lengths)[~face.equal].min(initial=(point / face.scale).min())
    return np.where(face.equal, radius * face.lengths / face.equal.sum() ** 0.5, slack)


def _independent(face: Face) -> Array:
    """A mask of the rows, without the equalities that follow from others."""
    needed = ~face.equal
    if face.equal.any():
        needed[face.equal] = lp.exact_simplex.independent_rows(face.matrix.take(face.equal))
    return needed


def _reduced_at_once(face: Face, collapse: Collapse) -> Face | None:
    """A smaller face, if the multipliers of a failed search prove one once they cancel exactly.

    An LP would find only one of the proofs that they blend. Computed numbers seldom cancel, and
    are slow to eliminate, so they are left to that.
    """
    rows, y = collapse.strain > 0, collapse.multipliers
    if len(face.matrix.values) < MANY_ENTRIES:  # an equality may have a part too small to see
        rows = rows | face.equal
    part = face.matrix.take(rows, ~collapse.dead)
    terms = part.rounded_values
    if not (len(terms) and np.isfinite(y).all() and are_typed(terms[is_long(terms)]).all()):
        return None
    multipliers, needed = np.zeros(len(rows), object), np.ones(len(rows), bool)
    multipliers[rows], needed[rows] = lp.exact_simplex.dependence_near(part, y[rows])
    stakes, live = multipliers[~face.equal], ~collapse.dead
    signs = lp.exact_simplex.combination_signs(face.matrix.take(columns=collapse.dead), multipliers)
    if (stakes < 0).any() or (signs > 0).any() or not (stakes.any() or signs.any()):
        return None
    live[collapse.dead], face = signs == 0, face.tightening(multipliers != 0)
    # `needed` was found for these rows as equalities, and without any of the suspected columns.
    as_suspected = face.equal[rows].all() and signs.all()
    return face.keeping(needed | (not as_suspected), live)


def _reduced_locally(face: Face, duals: Array) -> Face | None:
    """A smaller face, if the few rows with multipliers prove one by themselves."""
    if (rows := active_rows(duals, face.matrix.entries)) is None:
        return None
    entries = face.matrix.entries
    columns = np.bincount(entries.column, rows[entries.row], len(face.columns)) > 0
    part = face.keeping(rows, columns)
    program, cost = _margin_program(part, exact=True)
    optimum = program.exactly(fractions(cost), program.basis(cost))
    if optimum.value == np.inf:
        return face.keeping(np.ones(len(rows), bool), ~columns)
    multipliers = np.full(len(rows), Fraction(0))
    multipliers[rows] = optimum.multipliers.fractions()[:-1]
    return _reduced_by(face, multipliers) if optimum.value == 0 else None


def _reduced_by(face: Face, multipliers: Array) -> Face:
    """The smaller face that multipliers prove, if their sum of the rows is nowhere positive.

    Each row with a multiplier must then be tight, and each column where the sum is negative, zero.
    """
    live = lp.exact_simplex.combination_signs(face.matrix, multipliers) == 0
    return face.tightening(multipliers != 0).keeping(np.ones(len(face.rows), bool), live)


def _reduced_exactly(face: Face, basis: Array) -> Face:
    """The face with an interior point if it has one, and otherwise a smaller face."""
    if not (needed := _independent(face)).all():
        return face.keeping(needed)
    program, cost = _margin_program(face, exact=True)
    optimum = program.exactly(fractions(cost), basis)
    if optimum.value == np.inf:
        return face.keeping(np.zeros(len(face.rows), bool), np.zeros(len(face.columns), bool))
    if optimum.value < 0:
        solution = (optimum.point.top / optimum.point.bottom).astype(float)
        point = _margin_point(face, solution)
        if not (point > UNDERFLOW).all():  # floats cannot hold it, so no room is claimed
            return replace(face, point=np.maximum(point, UNDERFLOW), room=np.zeros(len(face.rows)))
        row, column, _, size = face.matrix.entries
        spare = solution[-1] * np.bincount(row, size * face.scale[column], len(face.rows))
        room = _room(face, point, spare) * np.where(face.equal, face.least_singular_value, 1)
        return replace(face, point=point, room=room)
    return _reduced_by(face, optimum.multipliers.fractions()[:-1])
