"""Tables laid out as a finite-horizon Markov decision process, in flat arrays.

Layer `t` draws the variable of the `t`-th table. Its states are the joint values of the earlier
variables that are still needed, with the table's parents leading, so that the states of one row
are adjacent. They are the row's contexts, and must all use the same point.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.multilinear.layout import (
    BUDGET,
    ENTRY,
    INTERVALS,
    LISTED,
    NEGLIGIBLE,
    ORACLE,
    Room,
)
from credal_solvers.multilinear.ordering import ordered
from credal_solvers.multilinear.tables import DEAD, CredalTable

# The most transitions in all layers together. A search then needs about a gigabyte.
MAX_TRANSITIONS = 30_000_000


class TooWide(Exception):
    """The layers would not fit in memory."""


@dataclass(frozen=True, eq=False)
class Chain:
    """The layers of some tables.

    Attributes:
        tables: In the order of the layers.
        layout: Where each layer starts in the flat arrays, and its shape, as `layout.py` describes.
        successors: The state to which each entry leads from each state.
        points: Those of all the tables.
        marks: All the distinct points are firm, and the others forbidden.
        steps: How many multiplications one pass takes.
    """

    tables: list[CredalTable]
    layout: Array
    successors: Array
    points: Array
    marks: Array
    steps: int

    @staticmethod
    def of(tables: Sequence[CredalTable], late: bool = False, lazy: bool = False) -> "Chain":
        """The chain that ends in the values of `tables[0]`. The flags are those of `ordered`."""
        sizes = {table.variable: table.size for table in tables}
        last, tables = tables[0].variable, ordered(tables, late, lazy)
        # The variables that each layer's states must remember.
        frontiers: list[tuple[Hashable, ...]] = [(last,) if sizes[last] > 1 else ()]
        for table in reversed(tables):
            others = (v for v in frontiers[-1] if v != table.variable and v not in table.parents)
            frontiers.append((*table.parents, *others))
        frontiers.reverse()
        counts = [math.prod(sizes[v] for v in frontier) for frontier in frontiers]
        total = sum(n * table.points.shape[2] for n, table in zip(counts, tables, strict=False))
        if total > MAX_TRANSITIONS:
            raise TooWide(f"about 10^{math.log10(total):.0f} entries")

        layout, successors, steps = [], [], 0
        state, edge, point, slot, entry, cost = 1, 0, 0, 0, 0, 0
        for t, table in enumerate(tables):
            rows, count, size = table.points.shape
            kind = ORACLE if table.oracle else INTERVALS
            shape = (rows, counts[t] // rows, count, size, LISTED if table.listed else kind)
            layout.append((state, edge, point, slot, entry, cost, *shape))
            state += counts[t]
            successors.append(_successors(table, frontiers[t], frontiers[t + 1], sizes, state))
            edge, point = edge + counts[t] * size, point + table.points.size
            slot, entry = slot + rows * count, entry + rows * size
            cost += counts[t] * (count if table.listed else size)
            steps += counts[t] * size * (count if table.listed else 8)
        if cost > 2 * MAX_TRANSITIONS:
            raise TooWide(f"about 10^{math.log10(cost):.0f} entries")
        layout.append((state, edge, point, slot, entry, cost, 1, counts[-1], 0, 0, LISTED))
        return Chain(
            tables,
            np.array(layout, np.int64),
            np.concatenate(successors, dtype=np.uint32, casting="unsafe"),
            np.concatenate([table.points.ravel() for table in tables]),
            np.concatenate([table.distinct.ravel() for table in tables], dtype=np.int8),
            steps + 20 * len(tables),
        )

    @cached_property
    def listed(self) -> bool:
        """Whether every row has a list of points."""
        return all(table.listed for table in self.tables)

    @cached_property
    def oracles(self) -> list | None:
        """Each table's oracle, or None if none has one. Only then can the kernels be compiled."""
        oracles = [table.oracle for table in self.tables]
        return oracles if any(oracles) else None

    @cached_property
    def _shapes(self) -> dict[str, Any]:
        """Those of the arrays in a room that start at zero."""
        layers = self.layout.tolist()
        states, _, _, slots, entries, costs, _, final, *_ = layers[-1]
        work = max(width * (count + size) for *_, width, count, size, _ in layers)
        line = max(max(width, size) for *_, width, _, size, _ in layers)
        states += final
        return {
            "masses": (3, states),
            "scales": len(layers),
            "values": (2, states),
            "costs": costs,
            "prices": (2, slots),
            "entries": (3, entries),
            "blame": entries,
            "work": work,
            "scratch": (6, line),
        }

    def room(self, marks: Array, policy: Array, budget: float = 0, negligible: float = 0) -> Room:
        """Fresh space for one call of a kernel."""
        tally = np.zeros(5)
        tally[BUDGET], tally[NEGLIGIBLE] = budget, negligible
        zeros = {name: np.zeros(shape) for name, shape in self._shapes.items()}
        return Room(marks.copy(), policy.copy(), tally, **zeros)

    def chosen(self, policy: Array) -> dict[CredalTable, Array]:
        """Each table's part of a policy, of shape `(rows, entries)`."""
        starts = self.layout[:, ENTRY].tolist()
        return {
            table: policy[starts[t] : starts[t + 1]].reshape(len(table.points), -1)
            for t, table in enumerate(self.tables)
        }


def _successors(
    table: CredalTable,
    before: tuple[Hashable, ...],
    after: tuple[Hashable, ...],
    sizes: dict[Hashable, int],
    start: int,
) -> Array:
    """The state to which each entry leads from each state, where state 0 is a dead end."""
    strides, stride = {}, 1
    for variable in reversed(after):
        strides[variable], stride = stride, stride * sizes[variable]
    states = np.array([start])
    for variable in before:
        states = (states[:, None] + np.arange(sizes[variable]) * strides.get(variable, 0)).ravel()
    stride = strides.get(table.variable, 0)
    if table.values is None:
        found = states[:, None] + np.arange(table.size) * stride
    else:
        states, values = states.reshape(len(table.values), -1, 1), table.values[:, None]
        found = np.where(values == DEAD, 0, states + values * stride)
    return found.reshape(len(table.points), -1, found.shape[-1]).transpose(0, 2, 1).ravel()
