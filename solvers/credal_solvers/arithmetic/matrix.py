"""A sparse matrix in coordinate (COO) form, on which no operation rounds.

Its values stand for the numbers that were typed (see `rationals`). Each stays a float for as long
as that is exact, and otherwise becomes a `Fraction`, or is `Deferred`. So, unlike other arrays,
they may be mixed, and must pass through `fractions` before any arithmetic but a change of sign.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import (
    Array,
    Deferred,
    Ratios,
    compact,
    distinct,
    fractions,
    is_written,
)
from credal_solvers.arithmetic.rounding import DECIMAL_UNIT, is_long
from credal_solvers.arithmetic.tolerances import OVERFLOW, UNDERFLOW

# Terms that cancel to less than this share of their size are added exactly.
EXACT_SUM_BELOW = 2.0**-10
# From this many such sums on, it pays to look for those that are alike.
SHARED_SUMS = 100
# With this many terms for each row and column, a product is quicker over common denominators.
FULL_PRODUCT = 4


class Entries(NamedTuple):
    """The nonzero entries in row-major order, as floats that have the exact sign."""

    row: Array
    column: Array
    value: Array
    size: Array  # the sum of its terms' magnitudes, so the value's error is about eps times this

    @property
    def clipped(self) -> bool:
        """Whether some entry was clipped to the range of floats, so no float answer is safe."""
        magnitude = abs(self.value)
        return bool(((magnitude <= UNDERFLOW) | (magnitude >= OVERFLOW)).any())


@dataclass(frozen=True, eq=False)
class Matrix:
    """A list of terms `(row, column, value)`. An entry is the sum of the terms at its position.

    Terms are added only when the matrix is read, so each entry's rounding error can be bounded.
    """

    row: Array
    column: Array
    values: Array
    shape: tuple[int, int]

    @staticmethod
    def of(array: Any) -> "Matrix":
        """A copy of a two-dimensional array of numbers, dense or SciPy sparse."""
        if hasattr(array, "tocoo"):
            terms = array.tocoo()
            row, column = terms.row.astype(np.intp), terms.col.astype(np.intp)
            return Matrix(row, column, _as_numbers(terms.data), array.shape)
        array = np.asarray(array)
        row, column = unravelled(np.flatnonzero(array != 0), array.shape[1])
        return Matrix(row, column, _as_numbers(array[row, column]), array.shape)

    @staticmethod
    def diagonal(values: Array) -> "Matrix":
        index = np.flatnonzero(values)
        return Matrix(index, index, values[index], (len(values), len(values)))

    @staticmethod
    def identity(n: int) -> "Matrix":
        return Matrix.diagonal(np.ones(n))

    @staticmethod
    def zeros(height: int, width: int) -> "Matrix":
        return Matrix(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0), (height, width))

    @staticmethod
    def blocks(grid: Sequence[Sequence["Matrix | None"]]) -> "Matrix":
        """A matrix assembled from rows of blocks, where None is a block of zeros."""
        placed = [(i, j, b) for i, line in enumerate(grid) for j, b in enumerate(line) if b]
        heights, widths = np.zeros(len(grid) + 1, int), np.zeros(len(grid[0]) + 1, int)
        for i, j, block in placed:
            heights[i + 1], widths[j + 1] = block.shape
        top, left = heights.cumsum(), widths.cumsum()
        return Matrix(
            np.concatenate([block.row + top[i] for i, _, block in placed]),
            np.concatenate([block.column + left[j] for _, j, block in placed]),
            _joined([block.values for _, _, block in placed]),
            (int(top[-1]), int(left[-1])),
        )

    @staticmethod
    def block_diagonal(parts: Sequence["Matrix"]) -> "Matrix":
        padding = [None] * len(parts)
        return Matrix.blocks([[*padding[:i], p, *padding[i + 1 :]] for i, p in enumerate(parts)])

    @cached_property
    def is_identity(self) -> bool:
        n = self.shape[0]
        square = n == self.shape[1] == len(self.row)
        diagonal = square and ((self.row == np.arange(n)) & (self.row == self.column)).all()
        return bool(diagonal and (self.rounded_values == 1).all() and (self.values == 1).all())

    @property
    def T(self) -> "Matrix":
        return Matrix(self.column, self.row, self.values, self.shape[::-1])

    def __neg__(self) -> "Matrix":
        return self.with_values(-self.values)

    def __abs__(self) -> "Matrix":
        """The magnitude of each term, not of each entry: `abs(a - b)` is `abs(a) + abs(b)`."""
        return self.with_values(abs(self.values))

    def __add__(self, other: "Matrix") -> "Matrix":
        row, column = np.append(self.row, other.row), np.append(self.column, other.column)
        return Matrix(row, column, _joined([self.values, other.values]), self.shape)

    def __sub__(self, other: "Matrix") -> "Matrix":
        return self + -other

    def __matmul__(self, other: "Matrix") -> "Matrix":
        if other.is_identity:
            return self
        order = np.argsort(other.row, kind="stable")
        left, terms = _terms_in_rows(other.row[order], other.shape[0], self.column)
        right = order[terms]
        values = _products(self.values[left], other.values[right])
        return Matrix(self.row[left], other.column[right], values, (self.shape[0], other.shape[1]))

    def __mul__(self, factor: Any) -> "Matrix":
        values = _products(self.values, compact(fractions([factor])).repeat(len(self.values)))
        return self.with_values(values)

    def take(self, rows: Any = slice(None), columns: Any = slice(None)) -> "Matrix":
        """The submatrix at a mask, slice or distinct indices along each axis."""
        row, height = _renumbered(self.row, self.shape[0], rows)
        column, width = _renumbered(self.column, self.shape[1], columns)
        if row is self.row and column is self.column:
            return self
        kept = np.flatnonzero((row | column) >= 0)
        return self.moved(kept, row[kept], column[kept], (height, width))

    def moved(self, terms: Array, row: Array, column: Array, shape: tuple[int, int]) -> "Matrix":
        """Some of the terms, at new positions."""
        return Matrix(row, column, self.values[terms], shape)

    def with_values(self, values: Array) -> "Matrix":
        """Other terms at the same positions."""
        return Matrix(self.row, self.column, values, self.shape)

    def masked(self, rows: Array, columns: Array) -> "Matrix":
        """`take` for two masks, which keeps the `entries` so that they are not summed again."""
        if (part := self.take(rows, columns)) is self:
            return self
        row, column, value, size = self.entries
        at = np.flatnonzero(rows[row] & columns[column])
        places = (rows.cumsum() - 1)[row[at]], (columns.cumsum() - 1)[column[at]]
        vars(part)["entries"] = Entries(*places, value[at], size[at])
        return part

    def repeated_rows(self, rows: Array) -> "Matrix":
        """The rows at indices that may repeat. The terms must be in the order of their rows."""
        row, terms = _terms_in_rows(self.row, self.shape[0], rows)
        return Matrix(row, self.column[terms], self.values[terms], (len(rows), self.shape[1]))

    def dense(self, exact: bool = False) -> Array:
        """As an array of floats, or of `Fraction`s."""
        if exact:
            array = fractions(np.zeros(self.shape))
            np.add.at(array, (self.row, self.column), self.exact_values)
        else:
            array = np.zeros(self.shape)
            array[self.entries.row, self.entries.column] = self.entries.value
        return array

    def dot(self, vector: Array) -> Array:
        """The exact product with a vector of `Fraction`s."""
        used = vector.astype(bool)[self.column]
        if used.sum() > FULL_PRODUCT * sum(self.shape):
            (row, column, values, scales), (top, bottom) = self.integers, Ratios.of(vector)
            sums = product(row, column, values, top, self.shape[0])
            return np.array([*map(Fraction, sums, scales * bottom)], object)
        total = fractions(np.zeros(self.shape[0]))
        np.add.at(total, self.row[used], fractions(self.values[used]) * vector[self.column[used]])
        return total

    @cached_property
    def integers(self) -> tuple[Array, Array, Array, Array]:
        """The nonzero entries with each row scaled to integers, and the rows' scales."""
        if found := self.decimal_integers():
            return *found[:2], found[2].astype(object), found[3].astype(object)
        height, width = self.shape
        order = np.argsort(self.row * width + self.column, kind="stable")
        row, column = self.row[order], self.column[order]
        # A row of an event has few distinct terms, and each is scaled once.
        terms, term = distinct(self.values[order])
        pairs, pair = distinct(row * len(terms) + term)
        owner, term = unravelled(pairs, len(terms))
        ratios = [value.as_integer_ratio() for value in fractions(terms)]
        top, bottom = np.array(ratios, object).reshape(-1, 2)[term].T
        bottoms, starts = bottom.tolist(), owner.searchsorted(np.arange(height + 1)).tolist()
        scales = np.array([math.lcm(*set(bottoms[i:j])) for i, j in pairwise(starts)], object)
        first = np.flatnonzero(np.diff(row * width + column, prepend=-1))
        values = np.add.reduceat((top * (scales[owner] // bottom))[pair], first)
        kept = values.astype(bool)
        return row[first][kept], column[first][kept], values[kept], scales

    def decimal_integers(self) -> tuple[Array, Array, Array, Array] | None:
        """`integers` as int64, if all terms are decimals whose sums floats can hold."""
        if self.values.dtype == object or is_long(self.values).any():
            return None
        (places, entry), terms = self.positions, np.rint(self.values * DECIMAL_UNIT)
        if abs(terms).sum() >= 2**53:
            return None
        sums = np.bincount(entry, terms, len(places)).astype(np.int64)
        (row, column), sums = unravelled(places[sums != 0], self.shape[1]), sums[sums != 0]
        common = np.full(self.shape[0], DECIMAL_UNIT)
        starts = np.flatnonzero(np.diff(row, prepend=-1))
        common[row[starts]] = np.gcd(np.gcd.reduceat(sums, starts), DECIMAL_UNIT)
        return row, column, sums // common[row], DECIMAL_UNIT // common

    @cached_property
    def exact_values(self) -> Array:
        """The terms as `Fraction`s."""
        return fractions(self.values)

    @cached_property
    def rounded_values(self) -> Array:
        """The terms as the nearest floats of the same sign."""
        if self.values.dtype != object:
            return self.values
        exact, places = distinct(self.values)
        rounded = [v if isinstance(v, float) else _clipped(v) for v in exact.tolist()]
        return np.array(rounded, dtype=float)[places]

    @cached_property
    def has_deferred(self) -> bool:
        """Whether some term is `Deferred`, and so stands for a sum whose terms are not seen."""
        return self.values.dtype == object and Deferred in set(map(type, self.values.tolist()))

    @cached_property
    def positions(self) -> tuple[Array, Array]:
        """Flat indices in order that cover all the terms, and which of them each term is at."""
        entry, count = self.row * self.shape[1] + self.column, self.shape[0] * self.shape[1]
        if count <= 2 * len(entry):  # nearly dense, so listing every position beats sorting
            return np.arange(count), entry
        order = np.argsort(entry, kind="stable")  # which is quick, since terms come in runs
        is_first = np.diff(entry[order], prepend=-1) > 0
        places, entry[order] = entry[order[is_first]], is_first.cumsum() - 1
        return places, entry

    @cached_property
    def entries(self) -> Entries:
        """The entries as floats. Those whose terms nearly cancel are summed exactly first."""
        places, entry = self.positions
        rounded = self.rounded_values
        value, size = (np.bincount(entry, part, len(places)) for part in (rounded, _sizes(rounded)))
        unsure = abs(value) < EXACT_SUM_BELOW * size
        if unsure.any() and self.values.dtype != object:  # equal floats cancel exactly as typed too
            unsure &= (value != 0) | (np.bincount(entry, minlength=len(places)) > 2)
        if unsure.any():
            terms = unsure[entry]
            value[unsure] = _exact_sums(unsure.cumsum()[entry[terms]] - 1, self.values[terms])
            size[unsure] = _sizes(value[unsure])
        kept = value != 0
        row, column = unravelled(places[kept], self.shape[1])
        return Entries(row, column, value[kept], size[kept])


class Scaled(Matrix):
    """A matrix whose terms are products, which are formed exactly only if floats will not do.

    Its `rounded_values` are products of rounded factors, so they may be off in the last digit.
    """

    def __init__(self, matrix: Matrix, factors: Matrix) -> None:
        """Each term of `matrix` is multiplied by the corresponding one of `factors`."""
        vars(self).update(row=matrix.row, column=matrix.column, shape=matrix.shape)
        self._parts = matrix, factors

    @staticmethod
    def rows(matrix: Matrix, factors: Array) -> "Scaled":
        """`diag(factors) @ matrix`."""
        kept = np.flatnonzero(factors.astype(bool)[matrix.row])
        part = matrix.moved(kept, matrix.row[kept], matrix.column[kept], matrix.shape)
        return Scaled(part, part.with_values(factors[part.row]))

    def moved(self, terms: Array, row: Array, column: Array, shape: tuple[int, int]) -> Matrix:
        return Scaled(*(part.moved(terms, row, column, shape) for part in self._parts))

    @cached_property
    def values(self) -> Array:
        return _products(*(part.values for part in self._parts))

    @cached_property
    def rounded_values(self) -> Array:
        left, right = (part.rounded_values for part in self._parts)
        sizes = abs(np.append(left, right))
        if ((sizes > UNDERFLOW**0.5) & (sizes < OVERFLOW**0.5)).all():
            return left * right
        return self.with_values(self.values).rounded_values


def product(row: Array, column: Array, values: Array, vector: Array, height: int) -> Array:
    """The exact product of a matrix in coordinate form with a vector."""
    used = vector.astype(bool)[column]
    total = np.zeros(height, dtype=object)
    np.add.at(total, row[used], values[used] * vector[column[used]])
    return total


def unravelled(places: Array, width: int) -> tuple[Array, Array]:
    """The rows and columns of flat indices. NumPy's `divmod` takes several times as long."""
    row = places // max(width, 1)
    return row, places - row * width


def row_maxima(row: Array, magnitudes: Array, height: int) -> Array:
    """The largest magnitude in each row, and zero in an empty one."""
    largest = np.zeros(height)
    np.maximum.at(largest, row, magnitudes)
    return largest


def generic_vector(length: int) -> Array:
    """A fixed vector that stands in for a random one: no structured row is orthogonal to it."""
    return np.sin(1.0 + np.arange(length) ** 2)


def row_hashes(row: Array, column: Array, values: Array, height: int) -> Array:
    """Each row's product with a fixed irregular vector, by which to find equal or opposite rows."""
    irregular = np.sin(1.0 + np.arange(column.max(initial=0) + 1))
    return np.bincount(row, values * irregular[column], height)


def _exact_sums(group: Array, values: Array) -> Array:
    """The sum of each group of terms, added exactly and then rounded.

    A row's entries often have the same few terms, so each distinct partial sum is formed once.
    """
    order = np.argsort(group, kind="stable")
    ends = np.bincount(group).cumsum()
    starts = np.append(0, ends[:-1])
    if len(starts) < SHARED_SUMS:
        return np.array([*map(_clipped, np.add.reduceat(fractions(values[order]), starts))])
    terms, term = distinct(values[order])
    exact, found, going = fractions(terms), np.empty(len(starts)), np.arange(len(starts))
    sums, state = exact, term[starts]
    while len(going):
        starts += 1
        if (done := starts == ends).any():
            last, which = np.unique(state[done], return_inverse=True)
            found[going[done]] = np.array([*map(_clipped, sums[last])])[which]
            going, starts, ends, state = (array[~done] for array in (going, starts, ends, state))
        steps, state = np.unique(state * len(exact) + term[starts], return_inverse=True)
        sums = sums[steps // len(exact)] + exact[steps % len(exact)]
    return found


def _as_numbers(values: Array) -> Array:
    """A copy as floats, or as `Fraction`s if floats might round the values."""
    return fractions(values) if is_written(values) else values.astype(float)


def _sizes(rounded: Array) -> Array:
    """The magnitudes. That of a clipped value is inflated, so that its error bound exceeds it."""
    sizes = abs(rounded)
    sizes[(sizes == UNDERFLOW) | (sizes == OVERFLOW)] *= 1e17
    return sizes


def _clipped(value: Any) -> float:
    """A `Fraction` as a float of the same sign, with a magnitude from `UNDERFLOW` to `OVERFLOW`."""
    if isinstance(value, Deferred):
        return value.rounded
    try:
        magnitude = min(max(abs(float(value)), UNDERFLOW), OVERFLOW) if value else 0.0
    except OverflowError:
        magnitude = OVERFLOW
    return -magnitude if value.numerator < 0 else magnitude


def _joined(parts: list[Array]) -> Array:
    """Concatenate, as objects if any part holds them."""
    if any(part.dtype == object for part in parts):
        parts = [*map(_boxed, parts)]
    return np.concatenate(parts)


def _boxed(values: Array) -> Array:
    """The values as objects. Equal floats become one object, so that `distinct` finds them."""
    if values.dtype == object:
        return values
    values, places = distinct(values)
    return values.astype(object)[places]


def _products(left: Array, right: Array) -> Array:
    """Exact elementwise products. A float stays one if the other factor is 1 or -1."""
    left_is_unit, right_is_unit = ((factor == 1) | (factor == -1) for factor in (left, right))
    long = ~(left_is_unit | right_is_unit)
    if left.dtype == right.dtype == float and not long.any():
        return left * right
    left, right = _boxed(left), _boxed(right)
    units, products = np.where(left_is_unit, left, right), np.where(left_is_unit, right, left)
    np.negative(products, out=products, where=units == -1)
    products[long] = fractions(left[long]) * fractions(right[long])
    return products


def _terms_in_rows(sorted_row: Array, height: int, rows: Array) -> tuple[Array, Array]:
    """For every term of each of `rows` in turn: that row's position in `rows`, and the term."""
    starts = np.searchsorted(sorted_row, np.arange(height + 1))
    counts = np.diff(starts)[rows]
    position = np.repeat(np.arange(len(rows)), counts)
    return position, np.arange(len(position)) + (starts[rows] - counts.cumsum() + counts)[position]


def _renumbered(index: Array, length: int, selection: Any) -> tuple[Array, int]:
    """Each index's position in the selection, or -1, and the selection's length."""
    if isinstance(selection, slice) and selection == slice(None):
        return index, length
    chosen = np.arange(length)[selection]
    if len(chosen) == length and (chosen[1:] > chosen[:-1]).all():
        return index, length
    position = np.full(length, -1)
    position[chosen] = np.arange(len(chosen))
    return position[index], len(chosen)
