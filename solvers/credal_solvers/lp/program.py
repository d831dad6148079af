"""One linear program, in floats and exactly, to be solved for many costs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from credal_solvers import lp
from credal_solvers.arithmetic.matrix import Entries, Matrix, generic_vector, row_maxima
from credal_solvers.arithmetic.rationals import EPS, Array, floats
from credal_solvers.arithmetic.rounding import has_long_decimals
from credal_solvers.lp.superlu import regularised_lu

Resource = TypeVar("Resource")
Solvers = tuple[Callable[[Array], Array], Callable[[Array], Array]]

# A residual this small, relative to its terms, is rounding error.
RESIDUAL_RTOL = 16 * EPS
# To correct a basis, its worst fault is scaled up to the first size. The second caps the costs.
FAULT_SIZE, LARGEST_COST = 1e-4, 1e6
# A variable that this scales up beyond this value is taken to have no bound.
FREE_VALUE = 1e9
# Each step of iterative refinement reaches entries some fourteen orders of magnitude smaller.
MAX_STEPS = 8
# A matrix is held dense if it has at most this many entries, or this share of them is nonzero.
DENSE_ENTRIES, DENSE_DENSITY = 100_000, 0.1
# A basis is factorised dense up to this order, and beyond it sparse up to this share of nonzeros.
DENSE_ORDER, SPARSE_DENSITY = 150, 0.03
# Columns are sifted if there are this many, and this many for each row.
SIFTING_COLUMNS, SIFTING_RATIO = 5000, 20


class Program:
    """`min c x : x >= 0, rows x >= 0 (= 0 where equal), total x = 1`.

    Float solvers work on a copy whose rows and columns are equilibrated by powers of two, which
    rounds nothing. `scale` is the expected size of each column's value. The exact solver works on
    the matrix as given. A basis serves for both, and is a mask over the columns and then the rows'
    slacks.
    """

    def __init__(self, rows: Matrix, equal: Array, total: Matrix, scale: Array) -> None:
        self._parts = rows, total
        self.equal = np.append(equal, True)
        height = len(self.equal)
        self.shape = height, len(scale)
        last = total.entries._replace(row=total.entries.row + height - 1)
        row, column, value, size = map(np.concatenate, zip(rows.entries, last, strict=True))
        largest = row_maxima(row, abs(value) * scale[column], height)
        row_scale = 1 / power_of_two(largest)
        # The last row must stay equal to one, so its scale goes to the columns.
        self.column_scale, self.row_scale = scale * row_scale[-1], row_scale / row_scale[-1]
        factor = scale[column] * row_scale[row]
        with np.errstate(over="ignore"):
            self.entries = Entries(row, column, value * factor, size * factor)
        self.clipped = self.entries.clipped or rows.entries.clipped or total.entries.clipped
        self.inside: Array | None = None  # an interior point, which the owner may supply
        self._models: list[Any] = []

    @cached_property
    def operators(self) -> tuple[Any, Any]:
        """The scaled matrix, and the sizes of its entries."""
        return operators(self.entries, self.shape)

    @cached_property
    def whole_rows(self) -> tuple[Any, Any] | None:
        """The `operators` of the given rows as integers, or None unless they are short decimals."""
        if not (found := self._parts[0].decimal_integers()):
            return None
        row, column, values = *found[:2], floats(found[2])
        return operators(Entries(row, column, values, abs(values)), self._parts[0].shape)

    @cached_property
    def _simplex(self) -> "lp.exact_simplex.Simplex":
        return lp.exact_simplex.Simplex(Matrix.blocks([[part] for part in self._parts]), self.equal)

    @cached_property
    def smallest_ratio(self) -> float:
        """The least ratio of a term to its row's largest, or of one column scale to another."""
        rows = self._parts[0]
        if rows.has_deferred:  # any ratio may hide in a sum
            return 0.0
        terms = abs(rows.rounded_values)
        largest = row_maxima(rows.row, terms, rows.shape[0])
        ratios = terms[terms > 0] / largest[rows.row[terms > 0]]
        return float(ratios.min(initial=self.column_scale.min() / self.column_scale.max()))

    @cached_property
    def has_long_decimals(self) -> bool:
        """Whether some unscaled row is typed, and holds a decimal of over six digits."""
        rows = self._parts[0]
        return has_long_decimals(rows.row, rows.rounded_values, rows.shape[0])

    def dense(self) -> Array:
        """The scaled matrix as an array, however sparse it is."""
        matrix = self.operators[0]
        return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()

    def highs(self) -> Any:
        """A context in which this thread alone has a HiGHS model of the program."""
        return borrowed(self._models, self._model)

    def _model(self) -> Any:
        height, width = self.shape
        if self.inside is not None and self.equal.sum() == width:
            square = _stored_to_factorise(self.operators[0][self.equal])
            if solve := factorised(square):
                return _OnePoint(square, solve, self.equal)
        if self.inside is None or width < max(SIFTING_COLUMNS, SIFTING_RATIO * height):
            program = self.entries, self.equal, width
            return lp.column_bounds.BoundedHighs.if_suited(*program) or lp.highs.Highs(*program)
        return lp.sifting.Sifted(self.entries, self.equal, self.inside)

    def basis(self, cost: Array) -> Array:
        """The basis at which HiGHS ends for a scaled cost."""
        with self.highs() as highs:
            highs.solve(cost)
            return highs.basis()

    def exactly(self, cost: Array, basis: Array) -> "lp.exact_simplex.Optimum":
        """The exact optimum for a cost of `Fraction`s, found from a nearly optimal basis."""
        refine = partial(lp.highs.refined_basis, self.entries, self.equal)
        units = np.log2(np.append(self.column_scale, 1 / self.row_scale))
        return self._simplex.solve(cost, basis, refine, units)

    def refined(self, cost: Array, basis: Array) -> tuple[Array, Array]:
        """The point and multipliers of a basis, with iterative refinement."""
        height, width = self.shape
        x, y = np.zeros(width), np.zeros(height)
        columns, rows = np.flatnonzero(basis[:width]), np.flatnonzero(~basis[width:])
        square = _stored_to_factorise(self.operators[0][:, columns][rows])
        if len(rows) and (solve := factorised(square)):
            x[columns] = _solve_refined(square, solve[0], (rows == height - 1).astype(float))
            y[rows] = _solve_refined(square.T, solve[1], cost[columns])
        return x, y

    def corrected(self, cost: Array, basis: Array, x: Array, y: Array) -> Array | None:
        """Another basis, if this one's `refined` solution has faults below HiGHS's tolerance.

        They are scaled up for HiGHS to see, as in `exact_simplex`, but in floats.
        """
        (matrix, sizes), fixed = self.operators, np.append(np.zeros(len(x), bool), self.equal)
        slack, reduced = matrix @ x, cost - matrix.T @ y
        slack[-1] -= 1
        slack[abs(slack) <= RESIDUAL_RTOL * (sizes @ abs(x))] = 0
        reduced[abs(reduced) <= RESIDUAL_RTOL * (abs(cost) + sizes.T @ abs(y))] = 0
        values, costs = np.append(x, slack) * basis, np.append(reduced, y) * ~basis * ~fixed
        primal, dual = np.where(fixed, abs(values), -values).max(), -costs.min()
        if not (x.any() and np.isfinite([values, costs]).all() and max(primal, dual) > 0):
            return None
        values /= primal / FAULT_SIZE if primal > 0 else 1
        costs /= max(dual / FAULT_SIZE, abs(cost).max() / LARGEST_COST)
        values[values > FREE_VALUE] = np.inf  # a nearer bound would stop a long step short
        found = lp.highs.refined_basis(self.entries, self.equal, values, costs, basis)
        return None if found is None or (found == basis).all() else found


class _OnePoint:
    """The same interface as `Highs`, for equalities that leave one point and so need no pivots."""

    def __init__(self, square: Any, solve: Solvers, equal: Array) -> None:
        self._transposed, self._solve, self._equal = square.T, solve[1], equal
        self._point = _solve_refined(square, solve[0], np.append(np.zeros(equal.sum() - 1), 1))

    def solve(self, cost: Array) -> tuple[Array, Array]:
        y = np.zeros(len(self._equal))
        y[self._equal] = _solve_refined(self._transposed, self._solve, cost)
        return self._point, y

    def basis(self) -> Array:
        return np.append(np.ones(len(self._point), bool), ~self._equal)


def operators(entries: Entries, shape: tuple[int, int]) -> tuple[Any, Any]:
    """The entries' values, and their sizes, as two NumPy arrays or two SciPy sparse arrays."""
    row, column, value, size = entries
    if shape[0] * shape[1] <= max(DENSE_ENTRIES, len(value) / DENSE_DENSITY):
        dense = np.zeros((2, *shape))
        dense[:, row, column] = value, size
        return dense[0], dense[1]
    from scipy.sparse import csr_array

    starts = np.searchsorted(row, np.arange(shape[0] + 1))
    return csr_array((value, column, starts), shape), csr_array((size, column, starts), shape)


def _stored_to_factorise(square: Any) -> Any:
    """The matrix as a NumPy or a SciPy sparse array, whichever is quicker to solve with."""
    is_small = square.shape[0] <= DENSE_ORDER
    if not isinstance(square, np.ndarray):
        return square.toarray() if is_small else square
    if is_small or np.count_nonzero(square) > SPARSE_DENSITY * square.size:
        return square
    from scipy.sparse import csr_array

    return csr_array(square)


def factorised(square: Any) -> Solvers | None:
    """Functions that solve with a matrix and with its transpose, or None if it is singular."""
    try:
        if isinstance(square, np.ndarray):
            inverse = np.linalg.inv(square)
            return inverse.__matmul__, inverse.T.__matmul__
        factors = regularised_lu(square)
        return factors and (factors.solve, lambda right: factors.solve(right, "T"))
    except np.linalg.LinAlgError:
        return None


def _solve_refined(square: Any, solve: Callable[[Array], Array], right: Array) -> Array:
    """Solve with iterative refinement, and zero the entries that are within error."""
    x = solve(right)
    sizes = abs(square)
    for done in range(MAX_STEPS):
        residual = right - square @ x
        if done:  # the rounding of large rows would swamp small entries again
            residual[abs(residual) <= RESIDUAL_RTOL / 4 * (sizes @ abs(x))] = 0
        step = solve(residual) if residual.any() else residual
        x += step
        if not step.any():
            break
    # Estimate each entry's sensitivity by solving for a few generic perturbations of rounding size.
    directions = 2**0.5 * generic_vector(3 * len(x)).reshape(-1, 3)  # of variance one
    noise = abs(solve(EPS * (sizes @ abs(x) + abs(right))[:, None] * directions)).max(axis=1)
    return np.where(abs(x) > 4 * (noise + abs(step)) + 100 * EPS * abs(step).max(), x, 0)


def power_of_two(values: Array) -> Array:
    """The nearest power of two, for values within the range of floats. Zero gives one."""
    return np.ldexp(1.0, np.frexp(values * 0.5**0.5)[1].clip(-1000, 1000))


@contextmanager
def borrowed(idle: list[Resource], make: Callable[[], Resource]) -> Iterator[Resource]:
    """Lend a resource from a pool, or a new one. It is not returned if its use was interrupted."""
    try:
        resource = idle.pop()
    except IndexError:
        resource = make()
    yield resource
    idle.append(resource)
