"""The problem: nonnegative tables on a directed acyclic graph, each row with a choice of points.

A choice of one point a row gives each joint value of the variables a mass, the product of its
entries. The objective is the mean payoff of one variable under that mass, once normalised.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# The value of an entry that has no mass, since it contradicts what was observed.
DEAD = -1


@dataclass(frozen=True, eq=False)
class CredalTable:
    """One variable, given its parents. A table of weights defines a variable with one value.

    Attributes:
        variable: Its name.
        size: How many values it has.
        parents: Their joint values, in C order, are the rows.
        points: Shape `(rows, count, entries)`. A row with fewer points repeats its first. One
            row may stand for all, which must then make the same choice.
        values: The variable's value at each entry of each row, or `DEAD`. By default, entry `k`
            is value `k`.
        normalised: Whether every point sums to one.
        listed: If not, `points` holds just each entry's two bounds, and a row may be any
            distribution within them.
        oracle: If it may be only some of those, a function from a row and costs to the cheapest.
    """

    variable: Hashable
    size: int
    parents: tuple[Hashable, ...]
    points: Array
    values: Array | None = None
    normalised: bool = False
    listed: bool = True
    oracle: Callable[[int, Array], Array] | None = None

    @property
    def scope(self) -> tuple[Hashable, ...]:
        """Its parents and its variable, unless that has one value and so tells nothing."""
        return (*self.parents, self.variable) if self.size > 1 else self.parents

    @property
    def distinct(self) -> Array:
        """A mask of the points that are not there as padding."""
        mask = (self.points != self.points[:, :1]).any(-1)
        mask[:, 0] = True
        return mask


def components(tables: Sequence[CredalTable]) -> list[list[CredalTable]]:
    """The groups of tables that share no variable, starting with that of the last table."""
    users = defaultdict(list)
    for table in tables:
        for variable in table.scope:
            users[variable].append(table)
    groups, seen = [], set()
    for first in reversed(tables):
        if first in seen:
            continue
        group = [first]
        seen.add(first)
        for table in group:
            for variable in table.scope:
                fresh = [other for other in users.pop(variable, ()) if other not in seen]
                seen.update(fresh)
                group += fresh
        groups.append(group)
    return groups


def positions(table: CredalTable, chosen: Array) -> Array:
    """The position of each row's chosen point among its points."""
    return np.argmax((table.points == chosen[:, None]).all(-1), axis=1)
