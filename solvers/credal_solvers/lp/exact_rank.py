"""Dependence among the rows and columns of a dense matrix of integers.

Elimination modulo a prime is quick, and a submatrix that is regular there is regular. It has the
full rank unless the prime divides a minor. So each result is checked in integers, and another prime
is tried if that fails.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array, Ratios

# The primes are the largest below this. It is small enough for FLINT's quickest arithmetic.
PRIME_LIMIT = 2**27


def spanning_rows(matrix: Array) -> Array:
    """The indices of rows that are linearly independent and span all the rows."""
    tall = matrix.shape[0] > matrix.shape[1]
    narrow = matrix if tall else matrix.T  # which has the fewer columns to solve for
    for rows, columns in _regular_parts(narrow):
        kept, rest = narrow[:, columns], np.delete(narrow, columns, axis=1)
        if not rest.size or _solved(kept, rows, rest) is not None:
            break
    return rows if tall else columns


def kernel_point(matrix: Array, point: Array) -> Ratios:
    """A point of integers, with its earliest entries changed so that `matrix @ point` is zero."""
    excess = (matrix @ point)[:, None]
    for rows, columns in _regular_parts(matrix):
        if (step := _solved(matrix[:, columns], rows, excess)) is not None:
            break
    assert step is not None
    top = point * int(step[1])
    top[columns] -= np.array([*map(int, step[0].entries())], object)
    return Ratios(top, int(step[1]))


def _regular_parts(matrix: Array) -> Iterator[tuple[Array, Array]]:
    """For one prime after another, the earliest rows and columns of a largest regular submatrix."""
    from flint import fmpz

    for prime in range(PRIME_LIMIT - 1, 1, -2):
        if fmpz(prime).is_prime():
            residues = (matrix % prime).astype(np.int64)
            columns = _pivots(residues, prime)
            yield _pivots(residues[:, columns].T, prime), columns


def _pivots(residues: Array, prime: int) -> Array:
    """The pivot columns of the row echelon form."""
    from flint import nmod_mat

    (reduced, rank), column = nmod_mat(_flint(residues), prime).rref(), 0
    pivots = np.zeros(rank, int)
    for row in range(rank):
        while reduced[row, column] == 0:
            column += 1
        pivots[row] = column
    return pivots


def _solved(matrix: Array, rows: Array, right: Array) -> tuple[Any, Any] | None:
    """The numerators and denominator of `x` with `matrix @ x = right`, or None if there is none.

    The matrix must be square and regular at these rows.
    """
    top, bottom = _flint(matrix[rows]).solve(_flint(right[rows])).numer_denom()
    others, wanted = (_flint(np.delete(part, rows, axis=0)) for part in (matrix, right))
    return (top, bottom) if others * top == wanted * bottom else None


def _flint(matrix: Array) -> Any:
    from flint import fmpz_mat

    return fmpz_mat(matrix.shape[0], matrix.shape[1], matrix.ravel().tolist())
