"""Exact LU factorisation of sparse integer matrices.

Sparse Gaussian elimination runs until fill-in makes the rest dense. FLINT solves that dense core.
"""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array, Ratios

if TYPE_CHECKING:
    from flint import fmpq

# FLINT's dense solver takes a matrix of up to this many rows, or what is left of one once it has
# this share of nonzeros.
FLINT_SIZE, FLINT_DENSITY = 40, 0.2


class Elimination:
    """Gaussian elimination that limits fill-in by a simple form of Markowitz's (1957) rule.

    Each pivot is in the column with the fewest nonzeros, and in the shortest of that column's rows.

    Attributes:
        remaining: The nonzeros of each row that has not been a pivot row.
        steps: For each pivot: its row, its column, the row's nonzeros, and the multiple of it that
            was subtracted from each other row.
    """

    def __init__(self, row: Array, column: Array, values: Array, height: int) -> None:
        from flint import fmpq

        self.remaining: dict[int, dict[int, fmpq]] = {i: {} for i in range(height)}
        self.steps: list[tuple[int, int, dict[int, fmpq], dict[int, fmpq]]] = []
        self._rows_of: dict[int, set[int]] = defaultdict(set)
        self._nonzeros = len(values)
        for i, j, value in zip(row.tolist(), column.tolist(), values, strict=True):
            self.remaining[i][j] = fmpq(value)
            self._rows_of[j].add(i)

    def run(self, until_dense: bool) -> None:
        """Eliminate until no nonzero remains or, if `until_dense`, until the rest is dense."""
        import heapq

        queue = [(len(users), j) for j, users in self._rows_of.items()]
        heapq.heapify(queue)
        while queue:
            count, j = heapq.heappop(queue)
            if count != len(self._rows_of[j]) or not count:
                continue
            if (
                until_dense
                and count > 2
                and self._nonzeros > FLINT_DENSITY * len(self.remaining) ** 2
            ):
                return
            for changed in self._eliminate(j):
                heapq.heappush(queue, (len(self._rows_of[changed]), changed))

    def follow(self, columns: Iterable[int]) -> None:
        """Eliminate these columns instead, in their order."""
        for j in columns:
            if self._rows_of.get(j):
                self._eliminate(j)

    def _eliminate(self, j: int) -> dict[int, "fmpq"]:
        """Pivot in column `j`, and return the pivot row."""
        i = min(self._rows_of[j], key=lambda i: len(self.remaining[i]))
        pivot_row, multiples = self.remaining.pop(i), {}
        self._nonzeros -= len(pivot_row)
        for k in pivot_row:
            self._rows_of[k].remove(i)
        for other in list(self._rows_of[j]):
            entries = self.remaining[other]
            multiples[other] = multiple = entries[j] / pivot_row[j]
            self._nonzeros -= len(entries)
            for k, value in pivot_row.items():
                if updated := entries.pop(k, 0) - multiple * value:
                    entries[k] = updated
                    self._rows_of[k].add(other)
                else:
                    self._rows_of[k].remove(other)
            self._nonzeros += len(entries)
        self.steps.append((i, j, pivot_row, multiples))
        return pivot_row


class ExactLU:
    """The factors of a square matrix. A singular one raises `ZeroDivisionError`, here or in use."""

    def __init__(self, row: Array, column: Array, values: Array, size: int) -> None:
        from flint import fmpq_mat, fmpz_mat

        self._steps, self._rows, self._columns = [], list(range(size)), list(range(size))
        if size <= FLINT_SIZE or len(values) > FLINT_DENSITY * size**2:
            dense = np.zeros((size, size), dtype=object)
            dense[row, column] = values
            self._core: Any = fmpz_mat(size, size, dense.ravel().tolist())
            return
        sparse = Elimination(row, column, values, size)
        sparse.run(until_dense=True)
        self._steps, self._rows = sparse.steps, list(sparse.remaining)
        self._columns = sorted(set(range(size)) - {step[1] for step in sparse.steps})
        if not all(sparse.remaining.values()):
            raise ZeroDivisionError("singular matrix")
        entries = [sparse.remaining[i].get(j, 0) for i in self._rows for j in self._columns]
        self._core = fmpq_mat(len(self._rows), len(self._rows), entries)

    def solve(self, right: Array) -> Ratios:
        """`x` with `matrix @ x = right`."""
        from flint import fmpz_mat

        if isinstance(self._core, fmpz_mat):
            return _solve_integers(self._core, right)
        b = right.tolist()
        x: list[Any] = [0] * len(right)
        for i, _, _, multiples in self._steps:
            if b[i]:
                for other, multiple in multiples.items():
                    b[other] -= multiple * b[i]
        for j, value in zip(
            self._columns, _solve(self._core, [b[i] for i in self._rows]), strict=True
        ):
            x[j] = value
        for i, j, entries, _ in reversed(self._steps):
            x[j] = (b[i] - sum(value * x[k] for k, value in entries.items() if x[k])) / entries[j]
        return Ratios.of(x)

    def solve_transposed(self, right: Array) -> Ratios:
        """`y` with `y @ matrix = right`."""
        from flint import fmpz_mat

        if isinstance(self._core, fmpz_mat):
            return _solve_integers(self._core.transpose(), right)
        c = right.tolist()
        y: list[Any] = [0] * len(right)
        for i, j, entries, _ in self._steps:
            if c[j]:
                y[i] = c[j] / entries[j]
                for k, value in entries.items():
                    c[k] -= value * y[i]
        core = _solve(self._core.transpose(), [c[j] for j in self._columns])
        for i, value in zip(self._rows, core, strict=True):
            y[i] = value
        for i, _, _, multiples in reversed(self._steps):
            y[i] -= sum(multiple * y[other] for other, multiple in multiples.items() if y[other])
        return Ratios.of(y)


def _solve(core: Any, right: list[Any]) -> list["fmpq"]:
    from flint import fmpq_mat

    return core.solve(fmpq_mat(len(right), 1, right)).entries() if right else []


def _solve_integers(core: Any, right: Array) -> Ratios:
    from flint import fmpz_mat

    if not len(right):
        return Ratios(right, 1)
    top, bottom = core.solve(fmpz_mat(len(right), 1, right.tolist())).numer_denom()
    return Ratios(np.array([int(value) for value in top.entries()], dtype=object), int(bottom))


def echelon(matrix: Array) -> Array:
    """The nonzero rows of the reduced row echelon form of a matrix of `Fraction`s."""
    from flint import fmpq, fmpq_mat

    entries = [fmpq(value.numerator, value.denominator) for value in matrix.flat]
    reduced, rank = fmpq_mat(matrix.shape[0], matrix.shape[1], entries).rref()
    values = [Fraction(int(v.p), int(v.q)) for v in reduced.entries()[: rank * matrix.shape[1]]]
    return np.array(values, dtype=object).reshape(rank, matrix.shape[1])
