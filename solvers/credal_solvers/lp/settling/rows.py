"""The rows of a cone while they are being settled, and what is known of their rounding."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, row_hashes, row_maxima, unravelled
from credal_solvers.arithmetic.rationals import EPS, Array, Deferred, fractions
from credal_solvers.arithmetic.rounding import (
    computed_rows,
    epsilons,
    is_computed,
    is_long,
    tolerance,
)
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.facial_reduction import Face
from credal_solvers.lp.polytope import Polytope

# A computed row is changed in preference to a typed one that is up to this many times its size.
PREFERENCE = 32
# A number is clear of rounding if it is this many times as large.
ROUNDING_MARGIN = 100
# With fewer rows than this, putting them back one by one costs little.
MIN_BULK_ROWS = 16
# Each row that is put back takes an exact LP, which is slow once the rows have this many terms.
MIN_BULK_TERMS = 1000


class WorkingRows:
    """A cone's rows, with the changes made so far.

    Attributes:
        cone: The cone as it was stated, until the last step loosens it.
        eps: The machine epsilon of its numbers.
        equal: A mask of the equalities, and of the inequalities that are pinned at zero.
        dead: A mask of the columns that are pinned at zero.
        dropped: A mask of the rows that the others and the pins imply, to within rounding.
        rounding: The relative error to allow in each term.
        stated: A mask of the rows that the user stated. The others are structural, and exact.
        untried: A mask of the stated rows that have not been set aside since the last was dropped.
        aside: A stack of the rows that are set aside. Each has a sign, which is -1 for an equality
            that is to be tested as `row <= 0`.
    """

    def __init__(self, cone: Cone, eps: float, fixed: int, bulk: bool = True) -> None:
        self.cone, self.eps, self.equal = cone, eps, cone.equal.copy()
        self.dead, self.dropped = np.zeros(cone.rows.shape[1], bool), np.zeros_like(cone.equal)
        self._terms = max(cone.image.shape)  # a row on a hull's few points sums over all outcomes
        # In a tight row the positive and negative terms are equal, so each side gets half.
        self.rounding = tolerance(eps, self._terms) / 2
        # A row without a positive term holds its columns at zero, however its numbers were rounded.
        rises = np.bincount(cone.rows.row, cone.rows.rounded_values > 0, len(cone.equal)) > 0
        self.stated = (np.arange(len(cone.equal)) >= fixed) & rises
        self.untried = self.stated.copy()
        self._bulk = bulk
        self._forgave = False  # whether a row was dropped that holds only to within rounding
        self.aside: list[tuple[int, int]] = []

    @property
    def changed(self) -> bool:
        """Whether anything is pinned or dropped."""
        return bool(self.dropped.any() or self.dead.any() or (self.equal != self.cone.equal).any())

    @property
    def present(self) -> Array:
        """A mask of the rows that are neither dropped nor set aside."""
        present = ~self.dropped
        present[[row for row, _ in self.aside]] = False
        return present

    @property
    def allows_bulk(self) -> bool:
        """Whether whole combinations may be pinned, rather than their rows put back one by one.

        Putting rows back protects bounds that are as small as the rounding of others. A model
        without those can skip that, which matters if it has many tight rows.
        """
        has_many_terms = len(self.cone.rows.row) >= MIN_BULK_TERMS or self.cone.rows.has_deferred
        is_small = self.stated.sum() < MIN_BULK_ROWS and not has_many_terms
        if is_small or self.aside or not (self._bulk and self.has_computed):
            return False
        least = self.magnitudes[self.magnitudes > 0].min(initial=np.inf)
        return bool(least >= ROUNDING_MARGIN * max(self.rounding, RTOL))

    def relaxation(self) -> Cone:
        """The cone with its pins, and with zeros for the rows that are not present."""
        if not (self.aside or self.changed):
            return self.cone
        rows = cleared(self.cone.rows, ~self.present)
        cone = replace(self.cone, rows=rows, equal=self.equal.copy())
        return cone.tied(-Matrix.of(self.dead[None]), equal=False)

    def polytope(self, face: Face) -> Polytope:
        """The result, given the face of the relaxation once no row is set aside.

        Callers know the rows by their places and signs. So the pins become one more row at the end:
        minus their sum, which is nonnegative only if each of them is zero.
        """
        pinned = self.equal & ~self.cone.equal & ~self.dropped
        if not self._forgave:  # then the stated rows imply every change
            return Polytope(self.cone, replace(face, whole=False) if self.changed else face)
        rows = cleared(self.cone.rows, self.dropped)
        terms = Matrix.blocks([[rows.take(pinned)], [Matrix.of(self.dead[None])]])
        closing = Matrix(0 * terms.row, terms.column, -terms.values, (1, rows.shape[1]))
        cone = replace(self.cone, rows=rows).tied(closing, equal=False)
        whole = face.whole and not pinned.any()
        return Polytope(cone, replace(face, whole=whole), has_closing_row=True)

    def freeze(self, face: Face) -> None:
        """Make permanent what facial reduction found: tight rows, zero columns, implied rows.

        Otherwise, setting another row aside later could undo those findings.
        """
        self.equal[face.rows[face.equal]] = True
        self.dead |= np.isin(np.arange(len(self.dead)), face.columns, invert=True)
        implied = np.isin(np.arange(len(self.equal)), face.rows, invert=True) & self.stated
        implied[[row for row, _ in self.aside]] = False
        self.dropped |= implied
        self.untried &= ~implied

    def pin(self, rows: Array, columns: Array | list[int]) -> None:
        """Hold these rows and columns at zero, which the stated rows do only to within rounding."""
        self.equal[rows] = self.dead[columns] = self._forgave = True

    def drop(self, rows: Array | list[int]) -> None:
        """Leave these rows out for good. That may let a row that was tried be dropped too."""
        if len(rows):
            self.dropped[rows] = self._forgave = True
            self.aside = [pair for pair in self.aside if not self.dropped[pair[0]]]
            self.untried = self.stated & self.present

    def loosen(self, rows: Array) -> None:
        """Give these inequalities their rounding to spare, by shrinking their negative terms."""
        matrix, values = self.cone.rows, self.cone.rows.values.copy()
        shrunk = np.isin(matrix.row, rows) & (matrix.rounded_values < 0)
        less = matrix.rounded_values[shrunk] * (1 - 2 * self.roundings[matrix.row[shrunk]])
        values[shrunk] = fractions(less) if values.dtype == object else less
        self.cone = replace(self.cone, rows=matrix.with_values(values))

    def set_aside(self, rows: list[int], sign: int) -> None:
        """Leave these rows out of the relaxation, until they are put back in reverse order."""
        self.aside += [(row, sign) for row in rows]
        self.untried[rows] = False

    @cached_property
    def _epsilons(self) -> Array:
        rows = self.cone.rows
        if self.eps <= EPS:
            return np.full(rows.shape[0], EPS)
        own = epsilons(rows.rounded_values, self.eps)
        if rows.has_deferred:  # a sum does not show which of its numbers were float32
            own[[isinstance(v, Deferred) and not v.is_typed for v in rows.values]] = self.eps
        return np.maximum(row_maxima(rows.row, own, rows.shape[0]), EPS)

    @cached_property
    def roundings(self) -> Array:
        """`rounding` for each row by itself, which is less for a typed row among float32 ones."""
        return np.where(self._epsilons > EPS, self.rounding, tolerance(EPS, self._terms) / 2)

    def rounding_of(self, rows: Array | list[int]) -> float:
        """The rounding to allow in a combination of rows, which is that of the coarsest."""
        return float(self.roundings[rows].max(initial=0))

    @cached_property
    def computed(self) -> Array:
        """A mask of the rows that were stated with a computed number."""
        rows, terms = self.cone.rows, self.cone.rows.rounded_values
        is_narrow = self._epsilons > EPS
        long, height = is_long(terms) & ~is_narrow[rows.row], len(is_narrow)
        found = computed_rows(rows.row[long], rows.values[long], height)
        if is_narrow.any():  # in float32, all but 0, 1 and -1 may be computed
            found[rows.row[is_narrow[rows.row] & (terms != 0) & (abs(terms) != 1)]] = True
        return found

    @cached_property
    def has_computed(self) -> bool:
        """Whether any row was stated with a computed number."""
        return is_computed(self.cone.rows.values, self.eps)

    @cached_property
    def has_tiny(self) -> bool:
        """Whether some number could vanish beside the others, as 1e-18 does in `1 - 1e-18`.

        Then even a number that looks typed, such as that 1.0, may have been rounded.
        """
        terms = abs(self.cone.rows.rounded_values)
        return bool(terms[terms > 0].min(initial=np.inf) < 4 * self.rounding * terms.max(initial=0))

    @cached_property
    def ruled_out(self) -> Array:
        """A mask of the columns that one typed row holds at zero, as `P(A) = 1` does."""
        (row, column, value, _), height = self.cone.rows.entries, len(self.stated)
        rises, falls = (np.bincount(row, signs, height) > 0 for signs in (value > 0, value < 0))
        forcing = (~rises | (self.cone.equal & ~falls)) & ~self.computed
        return np.bincount(column, forcing[row], len(self.dead)) > 0

    @cached_property
    def hashes(self) -> tuple[Array, Array]:
        """The `row_hashes`, and the sum of the magnitudes of each row's terms, as stated."""
        rows, height = self.cone.rows, len(self.stated)
        sizes = np.bincount(rows.row, abs(rows.rounded_values), height)
        return row_hashes(rows.row, rows.column, rows.rounded_values, height), sizes

    @cached_property
    def small(self) -> Array:
        """A mask of the rows whose bounds are far below some computed one."""
        largest = self.magnitudes.max(where=self.computed, initial=0)
        return (self.magnitudes > 0) & (self.magnitudes * PREFERENCE < largest)

    @cached_property
    def magnitudes(self) -> Array:
        """How large each stated row's terms are where it is tight: `b`, for `P(A) >= b`."""
        rows, height = self.cone.rows, len(self.stated)
        above, below = (row_maxima(rows.row, s * rows.rounded_values, height) for s in (1, -1))
        return np.minimum(above, below) * self.stated


def count_signs(matrix: Matrix, rounding: Array) -> tuple[Array, Array]:
    """How many entries of each row are positive, and negative, by more than their rounding."""
    (places, entry), terms = matrix.positions, matrix.rounded_values
    row, height = unravelled(places, matrix.shape[1])[0], matrix.shape[0]
    sums, sizes = (np.bincount(entry, part, len(places)) for part in (terms, abs(terms)))
    sizes = sizes * rounding[row]
    return np.bincount(row, sums > sizes, height), np.bincount(row, -sums > sizes, height)


def is_nearly_zero(matrix: Matrix, rounding: Array) -> Array:
    """A mask of the rows in which every entry cancels to within rounding."""
    return np.add(*count_signs(matrix, rounding)) == 0


def row_sizes(matrix: Matrix, point: Array) -> Array:
    """The sum of the magnitudes of each row's terms at a point."""
    terms = abs(matrix.rounded_values) * point[matrix.column]
    return np.bincount(matrix.row, terms, matrix.shape[0])


def cleared(matrix: Matrix, rows: Array) -> Matrix:
    """The matrix with zeros in the rows of a mask."""
    kept = ~rows[matrix.row]
    return Matrix(matrix.row[kept], matrix.column[kept], matrix.values[kept], matrix.shape)
