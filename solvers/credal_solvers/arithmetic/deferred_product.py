"""Products of long rows and columns, in floats at once and exactly only on demand.

Such a product has few entries, but each is a sum of very many products of `Fraction`s. Most
questions are certified in floats, and never need those.
"""

from fractions import Fraction

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, product
from credal_solvers.arithmetic.rationals import EPS, Array, Deferred
from credal_solvers.arithmetic.rounding import computed_rows, is_computed, is_long

# BLAS adds this many products in turn. Their sums are added pairwise, so errors do not pile up.
BLOCK = 32
# At most this many of those sums are held at once.
MOST_PARTIAL_SUMS = 2**18
# With no factor above the first of these, underflow cannot change a sum that is above the second.
LARGEST_FACTOR, LEAST_SUM = 1e20, 1e-240


def deferred_product(left: Matrix, right: Matrix) -> Matrix | None:
    """`left @ right`, or None unless both have terms, in range, and those of `right` are positive.

    An entry's positive and negative products make one `Deferred` term each. So no term has lost
    digits by cancellation, and the entry has the size that it would have had with all its terms.
    """
    if not (len(left.row) and len(right.row)):
        return None
    shape = left.shape[0], right.shape[1]
    used_rows, used_columns = (np.flatnonzero(np.bincount(at)) for at in (left.row, right.column))
    left, right, height = left.take(used_rows), right.take(columns=used_columns), len(used_rows)
    terms, weights = left.rounded_values, right.rounded_values
    if weights.min() <= 0 or max(abs(terms).max(), weights.max()) > LARGEST_FACTOR:
        return None
    # The rows' positive terms, and below them their negative ones.
    sides = Matrix(
        left.row + height * (terms < 0), left.column, left.values, (2 * height, left.shape[1])
    )
    rows, columns = _in_blocks(sides, abs(terms)), _in_blocks(right.T, weights)
    sums = _summed(rows, columns)
    if (small := sums < LEAST_SUM).any() and _summed(np.sign(rows), np.sign(columns))[small].any():
        return None
    find, (side, column) = _ExactProduct(sides, right).entry, np.nonzero(sums)
    rounded, row = np.where(side < height, 1, -1) * sums[side, column], side % height
    fields = rounded, np.flatnonzero(sums), _typed_rows(left, right)[row]
    each = zip(*(field.tolist() for field in fields), strict=True)
    values = [Deferred(value, find, place, typed) for value, place, typed in each]
    return Matrix(used_rows[row], used_columns[column], np.array(values, object), shape)


def _typed_rows(left: Matrix, right: Matrix) -> Array:
    """A mask of the product's rows that come from typed numbers only."""
    long, weights = is_long(left.rounded_values), right.values[is_long(right.rounded_values)]
    computed = computed_rows(left.row[long], left.values[long], left.shape[0])
    return ~(computed | is_computed(weights, EPS))


def _in_blocks(matrix: Matrix, terms: Array) -> Array:
    """The matrix with these terms as a dense array, of shape `(blocks, height, BLOCK)`."""
    height, blocks = matrix.shape[0], -(-matrix.shape[1] // BLOCK)
    dense = np.bincount(
        matrix.row * (blocks * BLOCK) + matrix.column, terms, height * blocks * BLOCK
    )
    return dense.reshape(height, blocks, BLOCK).swapaxes(0, 1)


def _summed(rows: Array, columns: Array) -> Array:
    """The product of each row with each column, where both are `_in_blocks`."""
    if len(rows) == 1 or len(rows) * rows.shape[1] * columns.shape[1] <= MOST_PARTIAL_SUMS:
        return np.asarray((rows @ columns.swapaxes(1, 2)).transpose(1, 2, 0).copy().sum(-1))
    half = len(rows) // 2
    return np.asarray(_summed(rows[:half], columns[:half]) + _summed(rows[half:], columns[half:]))


class _ExactProduct:
    """Finds the entries of `left @ right` a column at a time, in integers."""

    def __init__(self, left: Matrix, right: Matrix) -> None:
        self._left, self._right = left, right
        self._columns: dict[int, list[Fraction]] = {}

    def entry(self, place: int) -> Fraction:
        """The entry at a flat index."""
        row, column = divmod(place, self._right.shape[1])
        if column not in self._columns:
            _, places, values, (scale,) = self._right.take(columns=[column]).T.integers
            vector = np.zeros(self._right.shape[0], object)
            vector[places] = values
            rows, columns, values, scales = self._left.integers
            sums = product(rows, columns, values, vector, len(scales))
            self._columns[column] = [*map(Fraction, sums, scales * scale)]
        return self._columns[column][row]
