"""A topological order of tables in which few variables must be remembered at once."""

import math
from collections.abc import Sequence
from graphlib import TopologicalSorter
from heapq import nsmallest
from operator import attrgetter
from typing import NamedTuple

from credal_solvers.multilinear.tables import CredalTable

# A greedy order that costs less than this is not worth improving.
CHEAP = 3000
# The most partial orders to keep, and the most moves to try in all.
BEAM, MOVES = 64, 100_000


class _Tail(NamedTuple):
    """The end of an order. Sets of tables are bit masks."""

    cost: int
    states: int  # how many joint values the remembered variables have
    remembered: int
    placed: int
    ready: tuple[int, ...]  # the tables whose children are all placed
    order: tuple  # linked pairs (first, rest)


def ordered(
    tables: Sequence[CredalTable], late: bool = False, lazy: bool = False
) -> list[CredalTable]:
    """The tables, parents first. The variable of `tables[0]` is remembered to the end.

    If `late`, the parents of `tables[0]` and their descendants come after all others. That takes
    more states, but the others' contexts then do not reveal the payoff, which tightens the bound.
    If also `lazy`, a root that only those late tables need may wait for them.
    """
    place = {table.variable: k for k, table in enumerate(tables)}
    parents = [[place[parent] for parent in table.parents] for table in tables]
    last = _descendants(parents, parents[0]) if late else set()
    if lazy:
        needed = {p for k, own in enumerate(parents) if k not in last for p in own}
        last |= {k for k, own in enumerate(parents) if not own and k not in needed}
    best = _beam_search(tables, parents, last, 1)
    width = min(BEAM, MOVES // len(tables) ** 2, best.cost // CHEAP * 4)
    if width > 1:
        best = min(best, _beam_search(tables, parents, last, width))
    order, rest = [], best.order
    while rest:
        first, rest = rest
        order.append(first)
    if late:
        order = _hoisted(tables, parents, order, last)
    return [tables[k] for k in order]


def _hoisted(
    tables: Sequence[CredalTable], parents: list[list[int]], order: list[int], last: set[int]
) -> list[int]:
    """Move roots to the front where that costs little, since there they have few contexts."""
    costs, remembered = [], {0}
    for k in reversed(order):
        remembered = remembered - {k} | {*parents[k]}
        costs.append(math.prod(tables[j].size for j in remembered) * tables[k].points[0].size)
    front, before, total = [], 0, sum(costs)
    for k, cost in zip(order, reversed(costs), strict=True):
        chooses = not parents[k] and k not in last and tables[k].points.shape[1] > 1
        if chooses and before * (tables[k].size - 1) <= total / 4:
            front.append(k)
            before *= tables[k].size
        before += cost
    return front + [k for k in order if k not in front]


def _descendants(parents: list[list[int]], tables: list[int]) -> set[int]:
    found = set(tables)
    for k in TopologicalSorter(dict(enumerate(parents))).static_order():
        if not found.isdisjoint(parents[k]):
            found.add(k)
    return found


def _beam_search(
    tables: Sequence[CredalTable], parents: list[list[int]], last: set[int], width: int
) -> _Tail:
    """Build orders from the end, and keep the cheapest few of each length."""
    children = [0] * len(tables)
    for child, own in enumerate(parents):
        for parent in own:
            children[parent] |= 1 << child
    sizes = [table.size for table in tables]
    work = [table.points[0].size for table in tables]

    def extended(tail: _Tail, k: int) -> _Tail:
        states, remembered, placed = tail.states, tail.remembered, tail.placed | 1 << k
        if remembered >> k & 1:
            states, remembered = states // sizes[k], remembered ^ 1 << k
        for parent in parents[k]:
            if not remembered >> parent & 1:
                states, remembered = states * sizes[parent], remembered | 1 << parent
        freed = [parent for parent in parents[k] if not children[parent] & ~placed]
        at = tail.ready.index(k)
        ready = (*freed, *tail.ready[:at], *tail.ready[at + 1 :])
        cost = tail.cost + states * work[k]
        return _Tail(cost, states, remembered, placed, ready, (k, tail.order))

    leaves = tuple(k for k, mask in enumerate(children) if not mask)
    beam = [_Tail(0, sizes[0], 1, 0, leaves, ())]
    for length in range(len(tables)):
        found: dict[int, _Tail] = {}
        for tail in beam:
            ready = [k for k in tail.ready if k in last] if length < len(last) else tail.ready
            for k in ready[: max(8, MOVES // len(tables))]:
                longer = extended(tail, k)
                if longer.placed not in found or longer.cost < found[longer.placed].cost:
                    found[longer.placed] = longer
        rank = attrgetter("states") if width == 1 else lambda tail: tail.cost + 20 * tail.states
        beam = nsmallest(width, found.values(), key=rank)
    return beam[0]
