"""The normal equations `(A W A' + D) y = r` of a matrix `A`, for diagonal `W` and `D`.

Dependent rows make them singular, so their diagonal is raised a little. A solution is then huge or
NaN, and nothing raises.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from credal_solvers.arithmetic.matrix import Entries
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.superlu import RIDGE, elimination_order, fills_in, regularised_lu

Solver = Callable[[Array], Array]

# A matrix is held dense if its equations take at most this many products to form that way, or if
# this share of its entries is nonzero.
DENSE_PRODUCTS, DENSE_DENSITY = 15_000_000, 0.1
# Up to this size, it is also held dense if a dense block gives it as many products as that share.
BLOCK_ENTRIES = 4_000_000
# A column is long if its nonzeros are this many times the square root of the number of rows.
LONG_COLUMN = 4
# Long columns would fill the product, so they are kept out of it, unless they are more than this.
MOST_LONG_COLUMNS = 50
# A matrix that would be dense is split if this share of its rows are sparse, unless it has more
# than this many rows for each column. It is then quicker by columns.
SHORT_ROWS, SPLIT_ASPECT = 0.5, 3
# Sparse equations are cheap if forming them takes at most this many products for each nonzero.
CHEAP_PRODUCTS = 400
# With this many rows for each column, dense equations are solved by columns.
TALL_ASPECT = 1.5
# Sparse equations are factorised as dense ones if their sparse factors would have a full block with
# this share of the dense order.
FILLED_SHARE = 0.3
# That order may be at most this, to limit memory.
MOST_DENSE_ORDER = 5000
# They are taken not to fill if forming them takes fewer than this many products for each row.
FILLING_PRODUCTS = 30
# One sparse product takes as long as this many units of the cube of a dense factor's order.
SPARSE_PRODUCT_COST = 1000
# From this order on, factors that can be reused are worth importing SciPy for.
REUSED_ORDER = 200
# Conjugate gradients are tried on a sparse matrix with at least this many rows and columns.
ITERATED_ORDER = 500
# They get a step for this many of those, up to a limit, so that a failure costs little.
ORDER_PER_STEP, MOST_STEPS = 6, 200
# They end at this relative residual.
ITERATED_RTOL = 1e-9


class NormalEquations:
    """The equations of one matrix, to be factorised for several `W` and `D`.

    Attributes:
        matrix: `A`, as a NumPy array or a SciPy sparse array.
        transposed: Its transpose.
        cheap: Whether a factorisation costs little beside the simplex method on `A`.
    """

    def __init__(self, entries: Entries, shape: tuple[int, int]) -> None:
        (row, column, value, _), (height, width) = entries, shape
        size, self.cheap, self._steps = height * width, True, 0
        self.matrix: Any
        # Given the order that dense factors would have, a quicker method if there is one.
        self._method: Callable[[int], _Split | _Bordered | None] = lambda order: None
        is_dense = is_small = size * min(shape) <= DENSE_PRODUCTS
        if not is_small:
            counts = np.bincount(column, minlength=width)
            long = counts > LONG_COLUMN * height**0.5
            long &= long.sum() <= MOST_LONG_COLUMNS
            products = (counts[~long] ** 2.0).sum()  # in forming the equations sparsely
            has_dense_block = size <= BLOCK_ENTRIES and products >= DENSE_DENSITY**2 * height * size
            is_dense = has_dense_block or len(row) >= DENSE_DENSITY * size
        if is_dense:
            self.matrix = np.zeros(shape)
            self.matrix[row, column] = value
            self.transposed = self.matrix.T
            if not is_small and height <= SPLIT_ASPECT * width:
                short = np.bincount(row, minlength=height) < DENSE_DENSITY * width
                if SHORT_ROWS <= short.mean() < 1:
                    split = cache(partial(_Split, entries, self.matrix, short))
                    self._method = lambda order: split()
            return
        from scipy.sparse import csr_array

        self.matrix = csr_array((value, column, np.searchsorted(row, np.arange(height + 1))), shape)
        self.transposed = self.matrix.T.tocsr()
        self.cheap = products <= CHEAP_PRODUCTS * len(row)
        self._method = cache(partial(_sparse_method, entries, self.transposed, long, products))
        if min(shape) >= ITERATED_ORDER:
            self._steps = min(min(shape) // ORDER_PER_STEP, MOST_STEPS)

    def iterated(self, weights: Array, diagonal: Array) -> Solver:
        """As `factorised`, for a few vectors. Conjugate gradients are used until they first fail.

        They suit random sparse rows, which fill the factors in but are well conditioned.
        """
        if not self._steps:
            return self.factorised(weights, diagonal)
        from scipy.sparse.linalg import LinearOperator, cg

        shape, own = (len(diagonal),) * 2, self.matrix**2 @ weights + diagonal
        factors = cache(partial(self.factorised, weights, diagonal))

        def product(y: Array) -> Array:
            return self.matrix @ (weights * (self.transposed @ y)) + diagonal * y

        square, jacobi = (
            LinearOperator(shape, f, dtype=float) for f in (product, lambda r: r / own)
        )

        def solve(right: Array) -> Array:
            if self._steps:
                y, failed = cg(square, right, rtol=ITERATED_RTOL, maxiter=self._steps, M=jacobi)
                if not failed:
                    return np.asarray(y)
                self._steps = 0
            return factors()(right)

        return solve

    def factorised(self, weights: Array, diagonal: Array) -> Solver:
        """A function that gives `y` for a vector `r`, or for each column of a matrix."""
        height, width, loose = len(diagonal), len(weights), int(np.count_nonzero(diagonal))
        is_tall = loose > TALL_ASPECT * width
        dense_order = height - loose + width if is_tall else height
        if method := self._method(dense_order):
            return method.factorised(weights, diagonal)
        if is_tall:
            return _by_columns(self.matrix, weights, diagonal)
        scaled = self.matrix * np.sqrt(weights)
        return _dense(_as_array(scaled @ scaled.T), diagonal)


def _sparse_method(
    entries: Entries, transposed: Any, long: Array, products: float, order: int
) -> "_Bordered | None":
    """The sparse method, or None if dense factors of this order are quicker."""
    height = transposed.shape[1]
    may_fill = order <= MOST_DENSE_ORDER and products >= FILLING_PRODUCTS * height
    if may_fill and order < height and order**3 <= SPARSE_PRODUCT_COST * products:
        return None  # merely forming the equations by rows would take longer
    # An entry may cancel for some weights and not for others, so magnitudes give the pattern.
    short = abs(transposed[~long])
    pattern = short.T.tocsr() @ short
    if may_fill and fills_in(pattern, FILLED_SHARE * order):
        return None
    return _Bordered(entries, long, np.argsort(elimination_order(pattern, long.sum())))


def _as_array(matrix: Any) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _dense(square: Array, diagonal: Array, definite: bool = True) -> Solver:
    """The solver for a matrix plus a diagonal. It overwrites the matrix."""
    own = np.einsum("ii->i", square)  # a view of the diagonal
    own += RIDGE * own + diagonal
    if len(square) >= REUSED_ORDER:
        return _cholesky(square) if definite else _lu(square)

    def solve(right: Array) -> Array:
        try:
            return np.linalg.solve(square, right)
        except np.linalg.LinAlgError:
            return _unsolved(right)

    return solve


def _by_columns(matrix: Any, weights: Array, diagonal: Array) -> Solver:
    """For a tall matrix: eliminate the rows that have a diagonal, and solve for `W A' y`."""
    loose, width = diagonal > 0, len(weights)
    factors = diagonal[loose] ** -0.5
    scaled, exact = matrix[loose] * factors[:, None], _as_array(matrix[~loose])
    square = np.zeros((width + len(exact),) * 2)
    square[:width, :width], square[width:, :width] = _as_array(scaled.T @ scaled), exact
    square[:width, width:] = -exact.T
    joint = _dense(square, np.append(1 / weights, RIDGE * exact**2 @ weights), not len(exact))

    def solve(right: Array) -> Array:
        each = factors if right.ndim == 1 else factors[:, None]
        y, own = np.empty(right.shape), right[loose] * each
        found = joint(np.concatenate([scaled.T @ own, right[~loose]]))
        y[loose], y[~loose] = (own - scaled @ found[:width]) * each, found[width:]
        return y

    return solve


class _Split:
    """Equations whose short rows are eliminated sparsely, which leaves a dense Schur complement."""

    def __init__(self, entries: Entries, matrix: Array, short: Array) -> None:
        row, column, value, size = (part[short[entries.row]] for part in entries)
        entries = Entries(short.cumsum()[row] - 1, column, value, size)
        self._inner = NormalEquations(entries, (int(short.sum()), matrix.shape[1]))
        self._short, self._rows = short, matrix[~short]

    def factorised(self, weights: Array, diagonal: Array) -> Solver:
        short, weighted = self._short, (self._rows * weights).T
        inner = self._inner.factorised(weights, diagonal[short])
        coupling, own = self._inner.matrix @ weighted, self._rows @ weighted
        across = inner(coupling)
        outer = _dense(own - coupling.T @ across, diagonal[~short] + RIDGE * own.diagonal())

        def solve(right: Array) -> Array:
            y, first = np.empty(right.shape), inner(right[short])
            y[~short] = second = outer(right[~short] - coupling.T @ first)
            y[short] = first - across @ second
            return y

        return solve


class _Bordered:
    """Sparse equations whose long columns `U` are kept as a border, with unknowns `t = W U' y`.

    With `S` for the other columns, the matrix is `[[S W S' + D, U], [U', -1 / W]]`. If `B` is its
    part with `U` and `U'`, it is the one product `[S I B] diag(W, D, -1 / W, 1) [S I I]'`.
    """

    def __init__(self, entries: Entries, long: Array, places: Array) -> None:
        """`places` has the place of each row, and then of the border, in the elimination order."""
        from scipy.sparse import csr_array

        (row, column, value, _), order, width = entries, len(places), len(long)
        height, apart, own, ones = (
            order - long.sum(),
            long[column],
            np.arange(order),
            np.ones(order),
        )
        across, down = row[apart], height - 1 + long.cumsum()[column[apart]]
        shared = (row[~apart], column[~apart], value[~apart]), (own, width + own, ones)
        last = width + order
        border = (across, last + down, value[apart]), (down, last + across, value[apart])
        left, right = (
            [*map(np.concatenate, zip(*terms, strict=True))]
            for terms in ([*shared, *border], [*shared, (own, last + own, ones)])
        )
        self._left = csr_array((left[2], (places[left[0]], left[1])), (order, last + order))
        self._right = csr_array((right[2], (right[1], places[right[0]])), (last + order, order))
        self._values, self._places, self._long = self._left.data, places[:height], long

    def factorised(self, weights: Array, diagonal: Array) -> Solver:
        order = self._left.shape[0]
        middle = np.concatenate([weights, diagonal, -1 / weights[self._long], np.ones(order)])
        self._left.data = self._values * middle[self._left.indices]
        if not (factors := regularised_lu((self._left @ self._right).T, "quasidefinite")):
            return _unsolved

        def solve(right: Array) -> Array:
            placed = np.zeros((order, *right.shape[1:]), order="F")
            placed[self._places] = right
            return factors.solve(placed)[self._places]

        return solve


def _cholesky(square: Array) -> Solver:
    from scipy.linalg import cho_factor, cho_solve

    try:
        factor = cho_factor(square.T, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        return _unsolved
    return lambda right: cho_solve(factor, right, check_finite=False)


def _lu(square: Array) -> Solver:
    from scipy.linalg.lapack import dgetrf, dgetrs

    factors, pivots, singular = dgetrf(square)
    return _unsolved if singular else lambda right: dgetrs(factors, pivots, right)[0]


def _unsolved(right: Array) -> Array:
    return np.full(right.shape, np.nan)
