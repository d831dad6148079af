"""The restricted master program: distributions on the worlds so far, in floats.

A bet is a form whose expectation must not be negative. Each has a slack, at a price, so that
there is always a solution, and no multiplier can pass that price.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.columns.circuit import TRUE, Form, normalised, span
from credal_solvers.columns.exact_master import Basis, ExactMaster
from credal_solvers.lp.highs import GrowingHighs
from credal_solvers.runtime.deadline import Deadline, OutOfTime

# HiGHS's tolerances are absolute, so the total mass is scaled up until the smallest right-hand side
# is VISIBLE, but to no more than MAX_MASS.
VISIBLE, MAX_MASS = 1e-3, 1e5
# Loosening every bet by this much favours small multipliers, whose proofs are narrow.
LOOSENING = 1e-6
# Pruning keeps the newest worlds: two for each bet, and this many more.
SPARE_WORLDS = 640


class Solution(NamedTuple):
    """In floats: the mass of each world, the multiplier of each bet, and its slack."""

    masses: Array
    stakes: Array
    slacks: Array


class Master:
    """A program in HiGHS, whose columns are the bets' slacks and then the worlds.

    A bet that is followed by its opposite shares a ranged row with it. The last row holds the total
    mass.

    Attributes:
        worlds: The world of each column, one a row.
        exact: The same program in fractions.
        units: Each bet's largest coefficient. In floats a bet is divided by it.
        gains: The bets in those units, as a sparse array with a column for each node.
        middle: For each bet, half of the room between it and its opposite, if it has one.
    """

    def __init__(self, bets: list[Form], nodes: int) -> None:
        from scipy.sparse import csc_array, csr_array, vstack

        self.bets, count = bets, len(bets)
        self.exact = ExactMaster(bets, nodes)
        terms, constants = self.exact.terms, self.exact.constants
        self.gains, self.units = normalised(bets, nodes)
        self._gains_by_node = self.gains.T.tocsr()
        # A second bet is the opposite of the one before, and becomes the upper bound of its row.
        self._second = second = np.zeros(count, bool)
        for at in range(1, count):
            opposite = terms[at] == {node: -c for node, c in terms[at - 1].items()}
            second[at] = opposite and not second[at - 1] and constants[at] >= -constants[at - 1]
        self._row, self._sign = (~second).cumsum() - 1, np.where(second, -1.0, 1.0)
        offsets = self.gains[:, [TRUE]].toarray().ravel()
        self.middle = (offsets + np.roll(offsets, 1)) / 2 * second
        self.middle += np.roll(self.middle, -1)
        rows = self.gains[~second].multiply(np.arange(nodes) != TRUE)
        self._rows = vstack([rows, csr_array(([1.0], ([0], [TRUE])), (1, nodes))], "csr")
        least = abs(offsets[offsets != 0]).min(initial=1)
        self._mass = float(np.clip(VISIBLE / least, 1, MAX_MASS))
        height = self._rows.shape[0]
        lower, upper = np.append(-offsets[~second], 1), np.append(np.full(height - 1, np.inf), 1)
        upper[self._row[second]] = offsets[second]
        # HiGHS refuses a bound that it takes for the wrong infinity.
        self._lower = (self._mass * lower).clip(-1e18, 1e18)
        self._upper = (self._mass * upper).clip(-1e18)
        self._highs = GrowingHighs(self._lower, self._upper)
        slacks = csc_array((self._sign, (self._row, np.arange(count))), (height, count))
        self._highs.add_columns(np.ones(count), slacks)
        self._at_upper = np.zeros(height, bool)
        self.worlds = np.zeros((0, 0), np.uint8)
        self._places: dict[bytes, int] = {}

    def add(self, worlds: Array, on: Array, costs: Array) -> Array:
        """Make columns of the worlds that are new, and return a mask of them."""
        from scipy.sparse import csc_array

        new = np.zeros(len(worlds), bool)
        for at, world in enumerate(worlds):
            count = len(self._places)
            new[at] = self._places.setdefault(world.tobytes(), count) == count
        if new.any():
            columns = self._rows @ on[: self._rows.shape[1], new]
            self._highs.add_columns(costs[new], csc_array(columns))
            self.worlds = np.vstack([self.worlds.reshape(-1, worlds.shape[1]), worlds[new]])
        return new

    def places(self, worlds: Array) -> list[int]:
        """The columns of some worlds."""
        return [self._places[world.tobytes()] for world in worlds]

    def prune(self, needed: Array) -> None:
        """Once the worlds are many, keep only the basic, the newest and the `needed` ones."""
        newest = 2 * len(self.bets) + SPARE_WORLDS
        if len(self.worlds) > newest + len(self.bets):
            kept = self.basis().worlds
            kept[self.places(needed)] = kept[-newest:] = True
            self._highs.delete_columns(len(self.bets) + np.flatnonzero(~kept))
            self.worlds = self.worlds[kept]
            self._places = {world.tobytes(): at for at, world in enumerate(self.worlds)}

    def set_costs(self, prices: Array, costs: Array) -> None:
        """Set the prices of the bets' slacks, and the costs of the worlds."""
        self._highs.set_costs(np.append(prices, costs))

    def reduced_costs(self, costs: Array, stakes: Array) -> Array:
        """`costs - stakes @ gains`, by node. A query's own nodes come last, and are in no bet."""
        reduced = costs.copy()
        reduced[: self.gains.shape[1]] -= self._gains_by_node @ stakes
        return reduced

    def solve(self, deadline: Deadline) -> Solution | None:
        """The optimum, unless floats fail."""
        deadline.check()
        if (found := self._highs.solve(deadline.left)) is None:
            if not deadline.left:
                raise OutOfTime
            return None
        point, sums, duals = found
        # A row is at the bound that is nearer. For an equality, its multiplier's sign decides.
        nearer = (self._upper - sums) - (sums - self._lower)
        self._at_upper = np.where(abs(nearer) > 1e-12, nearer, duals) < 0
        slacks, masses = np.split(point * (point > 1e-10) / self._mass, [len(self.bets)])
        return Solution(masses, (duals[self._row] * self._sign).clip(0), slacks)

    def solve_loosened(self, deadline: Deadline) -> Solution | None:
        """The optimum if every bet had a little more room."""
        room = LOOSENING * (np.arange(len(self._lower)) < len(self._lower) - 1)
        self._highs.set_rows(self._lower - room, self._upper + room)
        try:
            return self.solve(deadline)
        finally:
            self._highs.set_rows(self._lower, self._upper)

    def basis(self, soft: Array | bool = False) -> Basis:
        """The last basis, as one of the program in which only the bets marked `soft` have slacks.

        Any other basic slack leaves it, and its row becomes loose instead.
        """
        count, basic = len(self.bets), self._highs.basis()
        if basic is None:
            none = np.zeros(count, bool)
            return Basis(np.zeros(len(self.worlds), bool), none, none)
        slacks, worlds, rows = np.split(basic, [count, count + len(self.worlds)])
        tight = ~rows[self._row] & (self._at_upper[self._row] == self._second)
        loosened = np.isin(self._row, self._row[slacks & np.logical_not(soft)])
        return Basis(worlds, slacks & soft, tight & ~loosened)

    @cached_property
    def tie_breaks(self) -> Form:
        """Weights against the nodes that a bet allows only a small probability."""
        rare = np.array([high < (high - low) / 8 for low, high in map(span, self.bets)], float)
        return dict(enumerate((-rare @ self.gains).tolist()))
