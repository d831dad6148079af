"""Giving HiGHS bounds on columns in place of rows, each of which would take it a pivot.

In a cone, a bound on one probability compares its column with a variable for the total mass. The
row that defines such a variable is a multiple of the last row, plus one entry. Subtracting that
multiple fixes the variable, and each comparison becomes a bound. HiGHS's own presolve finds those
too, but takes many times as long as the solve.
"""

import numpy as np

from credal_solvers.arithmetic.matrix import Entries
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.highs import Highs

# With fewer rows than this, finding the bounds costs more than the pivots that it saves.
FEWEST_ROWS = 100
# From this many on it pays even without bounds, since a fixed variable keeps the bases sparse.
MANY_ROWS = 1000
# HiGHS refuses a lower bound that is much larger.
LARGEST_BOUND = 1e15


class BoundedHighs:
    """The same interface as `Highs`. It must not be shared between threads."""

    def __init__(self, entries: Entries, equal: Array, width: int, multiples: Array) -> None:
        """`multiples` is nonzero at the rows that define a variable for the mass."""
        (row, column, value, _), height = entries, len(equal)
        in_mass = np.bincount(column[row == height - 1], minlength=width) > 0
        # Each variable for the mass is fixed by its own entry in the first row that defines it.
        own = np.flatnonzero((multiples[row] != 0) & ~in_mass[column])
        own = own[np.unique(column[own], return_index=True)[1]]
        self._entries, self._own = entries, own
        self._multiples = multiples = multiples * np.isin(np.arange(height), row[own])
        self._fixed = fixed = np.zeros(width)
        fixed[column[own]] = -multiples[row[own]] / value[own]
        right = np.append(np.zeros(height - 1), 1) - np.bincount(row, value * fixed[column], height)

        # A row with one free column left is a bound on that column.
        free = (fixed[column] == 0) & (multiples[row] == 0)
        is_bound = np.bincount(row, free, height) == 1
        is_bound[-1] = False
        terms = np.flatnonzero(free & is_bound[row])
        levels = (right[row[terms]] / value[terms]).clip(-LARGEST_BOUND, LARGEST_BOUND)
        # For each side, every column's tightest bound, and the entry that states it or else -1.
        bounds, self._terms = np.repeat([[0], [np.inf]], width, 1), np.full((2, width), -1)
        for side, sign in enumerate((1, -1)):
            bounding = equal[row[terms]] | (sign * value[terms] > 0)
            at, level = terms[bounding], levels[bounding]
            (np.minimum if side else np.maximum).at(bounds[side], column[at], level)
            at = at[level == bounds[side, column[at]]]
            self._terms[side, column[at]] = at
        bounds[1] = np.where(fixed != 0, 0, bounds.max(axis=0))
        self._bounds = bounds

        self._rows = rows = ~is_bound & (multiples == 0)
        used = free & rows[row]
        rest = Entries(rows.cumsum()[row[used]] - 1, column[used], value[used], value[used])
        self._highs = Highs(rest, equal[rows], width, right[rows], bounds)
        self._tight: Array | None = None  # for each column, the entry of the bound that it is at

    @staticmethod
    def if_suited(entries: Entries, equal: Array, width: int) -> "BoundedHighs | None":
        """None unless there is a variable for the mass, and the rows are many or mostly bounds."""
        (row, column, value, _), height = entries, len(equal)
        if height < FEWEST_ROWS:
            return None
        counts, last = np.bincount(row, minlength=height), np.zeros(width)
        if 2 * np.count_nonzero(counts <= 2) < height < MANY_ROWS:
            return None
        last[column[row == height - 1]] = value[row == height - 1]
        multiples = np.zeros(height)
        for i in np.flatnonzero(equal & (counts == counts[-1] + 1) & (counts > 2)):
            shared = (row == i) & (last[column] != 0)
            ratios = value[shared] / last[column[shared]]
            if len(ratios) == counts[-1] and (ratios == ratios[0]).all():
                multiples[i] = ratios[0]
        return BoundedHighs(entries, equal, width, multiples) if multiples.any() else None

    def solve(self, cost: Array) -> tuple[Array, Array] | None:
        self._tight = None
        if not (found := self._highs.solve(cost)):
            return None
        (row, column, value, _), own = self._entries, self._own
        x, y = found[0], np.zeros(len(self._rows))
        y[self._rows] = found[1]
        reduced = cost - np.bincount(column, value * y[row], len(cost))
        low, high = self._bounds
        at_high = np.where(low == high, reduced < 0, x == high)
        self._tight = np.where(at_high, *self._terms[::-1])
        self._tight[self._highs.basis()[: len(cost)]] = -1
        # The rows that hold a column where it is take over its reduced cost.
        terms = self._tight[self._tight >= 0]
        y[row[terms]] = reduced[column[terms]] / value[terms]
        reduced = cost - np.bincount(column, value * y[row], len(cost))
        y[row[own]] = reduced[column[own]] / value[own]
        y[-1] -= self._multiples @ y
        return x + self._fixed, y

    def basis(self) -> Array:
        (row, column, _, _), width = self._entries, len(self._fixed)
        columns, slacks = np.zeros(width, bool), np.ones(len(self._rows), bool)
        if self._tight is not None:
            columns, slacks[self._rows] = np.split(self._highs.basis(), [width])
            terms = np.append(self._tight[self._tight >= 0], self._own)
            columns[column[terms]], slacks[row[terms]] = True, False
        return np.append(columns, slacks)
