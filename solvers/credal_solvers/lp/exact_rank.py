"""Dependence among the rows and columns of a dense matrix of integers.

Elimination modulo a prime is quick, and a submatrix that is regular there is regular. It has the
full rank unless the prime divides a minor. So each result is checked in integers, and another prime
is tried if that fails.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array, Ratios

# The primes are the largest below this. It is small enough for FLINT's quickest arithmetic.
PRIME_LIMIT = 2**27


class RowBasis:
    """The earliest rows that are linearly independent and span all the rows.

    Attributes:
        rows: Their indices.
    """

    def __init__(self, matrix: Array) -> None:
        self._matrix = _flint(matrix)
        tall = matrix.shape[0] > matrix.shape[1]
        narrow = self._matrix if tall else self._matrix.transpose()  # fewer columns to solve for
        for part in _regular_parts(narrow):
            rest = np.delete(np.arange(narrow.ncols()), part.columns)
            if not len(rest) or _onto_kernel(narrow, part, _picking(rest, narrow.ncols())):
                break
        self._across = part.transposed if tall else part
        self.rows = self._across.columns

    def cancelled(self, multipliers: Array) -> Ratios:
        """Integers, changed at the basis so that `multipliers @ matrix` is zero."""
        found = _onto_kernel(self._matrix.transpose(), self._across, _flint(multipliers[:, None]))
        return _ratios(found)


def kernel_point(matrix: Array, point: Array) -> Ratios:
    """A point of integers, with its earliest entries changed so that `matrix @ point` is zero."""
    whole, start = _flint(matrix), _flint(point[:, None])
    tries = (_onto_kernel(whole, part, start) for part in _regular_parts(whole))
    return _ratios(next(filter(None, tries)))


class _Regular(NamedTuple):
    """A regular submatrix, and where it lies."""

    rows: Array
    columns: Array
    square: Any

    @property
    def transposed(self) -> "_Regular":
        return _Regular(self.columns, self.rows, self.square.transpose())


def _regular_parts(matrix: Any) -> Iterator[_Regular]:
    """For one prime after another, the earliest rows and columns of a largest regular submatrix."""
    from flint import fmpz, nmod_mat

    for prime in range(PRIME_LIMIT - 1, 1, -2):
        if fmpz(prime).is_prime():
            rows = _pivots(nmod_mat(matrix.transpose(), prime))
            spanning = _picking(rows, matrix.nrows()).transpose() * matrix
            columns = _pivots(nmod_mat(spanning, prime))
            yield _Regular(rows, columns, spanning * _picking(columns, matrix.ncols()))


def _pivots(residues: Any) -> Array:
    """The pivot columns of the row echelon form."""
    (reduced, rank), column = residues.rref(), 0
    pivots = np.zeros(rank, int)
    for row in range(rank):
        while not reduced[row, column]:
            column += 1
        pivots[row] = column
    return pivots


def _onto_kernel(matrix: Any, part: _Regular, points: Any) -> tuple[Any, Any] | None:
    """Columns of points, changed at the part's columns so that `matrix @ points` is zero.

    Returns their numerators and denominator, or None if the part is too small for that.
    """
    excess = _picking(part.rows, matrix.nrows()).transpose() * (matrix * points)
    step, bottom = part.square.solve(excess).numer_denom()
    top = points * bottom - _picking(part.columns, matrix.ncols()) * step
    return (top, bottom) if (matrix * top).is_zero() else None


def _picking(indices: Array, length: int) -> Any:
    """These columns of the identity. A product with them is quicker than converting a submatrix."""
    from flint import fmpz_mat

    picking = fmpz_mat(length, len(indices))
    for column, row in enumerate(indices.tolist()):
        picking[row, column] = 1
    return picking


def _ratios(found: Any) -> Ratios:
    return Ratios(np.array([*map(int, found[0].entries())], object), int(found[1]))


def _flint(matrix: Array) -> Any:
    from flint import fmpz_mat

    return fmpz_mat(matrix.shape[0], matrix.shape[1], matrix.ravel().tolist())
