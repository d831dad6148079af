"""The exact minimum of a sum of integer tables over finite variables.

Bucket elimination finds it if the tables stay small. A bucket that is too large is split into
mini-buckets, whose messages are then lower bounds that guide a branch and bound (Kask and Dechter
2001).
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.deadline import Deadline

# The most entries of all messages together. One may take a sixteenth of what is left.
MAX_MESSAGE_ENTRIES = 2**26
# Partial assignments are extended in blocks of about this many values. If no bucket was split,
# only the few best are kept.
BLOCK_VALUES, BEST_KEPT = 4096, 16
# Fill-in is counted only among this many neighbours, since more are hopeless anyway.
MAX_FILL_NEIGHBOURS = 24


class Factor(NamedTuple):
    """A table of costs, or with `defines`, the value that that variable must take."""

    scope: tuple[int, ...]
    table: Array
    defines: int | None = None

    @property
    def variables(self) -> tuple[int, ...]:
        return self.scope if self.defines is None else (*self.scope, self.defines)

    def at(self, values: Any) -> Array:
        """The entries at arrays of values, by variable, which broadcast together."""
        return self.table[(*(values[variable] for variable in self.scope), ...)]


class Problem(NamedTuple):
    """A sum of nonnegative tables. Breaking a definition costs `forbidden`, more than all costs."""

    sizes: Sequence[int]
    factors: Sequence[Factor]
    forbidden: Array

    def cost(self, factors: Iterable[Factor], values: Any) -> Array:
        """The sum of some factors at arrays of values. Small tables go first, to broadcast late."""
        total = np.zeros_like(self.forbidden)
        for factor in sorted(factors, key=lambda factor: factor.table.size):
            entries = factor.at(values)
            if factor.defines is not None:
                entries = np.where(entries == values[factor.defines], 0, self.forbidden)
            total = np.asarray(total + entries, self.forbidden.dtype)
        return total


def grid(sizes: Sequence[int], scope: Sequence[int]) -> dict[int, Array]:
    """Each variable's values, along an axis of its own."""
    return dict(zip(scope, np.indices([sizes[at] for at in scope], sparse=True), strict=True))


def elimination_order(
    sizes: Sequence[int], scopes: Iterable[Sequence[int]]
) -> Iterator[tuple[int, set[int]]]:
    """The variables by least weighted fill-in, each with its neighbours when it is eliminated."""
    graph: dict[int, set[int]] = defaultdict(set)
    for scope in scopes:
        for variable in scope:
            graph[variable].update(other for other in scope if other != variable)
    bits = [math.log2(size) for size in sizes]

    def score(variable: int) -> tuple[float, float, int]:
        near = graph[variable]
        width = sum(bits[other] for other in near)
        if len(near) > MAX_FILL_NEIGHBOURS:
            return math.inf, width, variable
        fill = sum(bits[a] * bits[b] for a in near for b in near - graph[a] if a < b)
        return fill, width, variable

    scores = {variable: score(variable) for variable in graph}
    queue = sorted(scores.values())
    while queue:
        entry = heapq.heappop(queue)
        if scores.get(variable := entry[2]) != entry:
            continue
        near = graph.pop(variable)
        del scores[variable]
        yield variable, near
        for other in near:
            graph[other].discard(variable)
            if len(near) <= MAX_FILL_NEIGHBOURS:
                graph[other] |= near - {other}
        for other in near:
            scores[other] = score(other)
            heapq.heappush(queue, scores[other])


class Buckets:
    """The messages of one pass along an order, with no table of more than `limit` entries.

    Attributes:
        bound: A lower bound on the minimum.
        exact: Whether no bucket was split, so that it is the minimum.
    """

    def __init__(
        self, problem: Problem, order: Sequence[int], limit: int, deadline: Deadline
    ) -> None:
        self._problem, self._order, self._deadline = problem, order, deadline
        self._place = {variable: at for at, variable in enumerate(order)}
        self._held: list[list[Factor]] = [[] for _ in range(len(order) + 1)]
        self._sent: list[list[Factor]] = [[] for _ in order]
        for factor in problem.factors:
            self._place_in_bucket(factor)
        room, self.exact = MAX_MESSAGE_ENTRIES, True
        for at, variable in enumerate(order):
            deadline.check()
            for group in self._mini_buckets(self._held[at], variable, min(limit, room // 16)):
                self._sent[at].append(message := self._message(group, variable))
                self._place_in_bucket(message)
                room -= message.table.size
            self.exact &= len(self._sent[at]) <= 1
        self.bound = int(problem.cost(self._held[-1], {}))

    def _place_in_bucket(self, factor: Factor) -> None:
        """A factor goes to its first variable in the order, and a constant to the last bucket."""
        self._held[min((self._place[at] for at in factor.variables), default=-1)].append(factor)

    def _mini_buckets(self, factors: list[Factor], variable: int, limit: int) -> list[list[Factor]]:
        if self._table_size(factors, variable) <= limit:
            return [factors] if factors else []
        groups: list[list[Factor]] = []
        for factor in sorted(factors, key=lambda factor: -factor.table.size):
            fitting = (
                group for group in groups if self._table_size([*group, factor], variable) <= limit
            )
            if (group := next(fitting, None)) is None:
                groups.append([factor])
            else:
                group.append(factor)
        return groups

    def _widest_definition(self, factors: list[Factor]) -> Factor | None:
        """The definition of the variable with the most values, which then needs no axis."""
        sizes = self._problem.sizes
        defining = [(sizes[f.defines], at) for at, f in enumerate(factors) if f.defines is not None]
        return factors[max(defining)[1]] if defining else None

    def _table_size(self, factors: list[Factor], variable: int) -> int:
        sizes, definition = self._problem.sizes, self._widest_definition(factors)
        size = math.prod(sizes[at] for at in {at for f in factors for at in f.variables})
        if definition is None or definition.defines is None:
            return size
        return size // min(sizes[variable], sizes[definition.defines])

    def _message(self, factors: list[Factor], variable: int) -> Factor:
        """Their sum, minimised over a variable."""
        problem, definition = self._problem, self._widest_definition(factors)
        defined = None if definition is None else definition.defines
        others = {at for factor in factors for at in factor.variables} - {variable, defined}
        scope = tuple(sorted(others))
        values = grid(problem.sizes, scope if defined == variable else (variable, *scope))
        shape = tuple(problem.sizes[at] for at in values)
        if definition is not None and defined is not None:
            values[defined] = definition.at(values)
        total = problem.cost((factor for factor in factors if factor is not definition), values)
        total = np.broadcast_to(total, shape)
        if defined == variable:
            table = total
        elif defined is None:
            table = total.min(axis=0)
        else:
            scope = (*scope, defined)
            table = np.full([problem.sizes[at] for at in scope], problem.forbidden)
            places = np.ravel_multi_index([values[at] for at in scope], table.shape)
            np.minimum.at(table.ravel(), np.broadcast_to(places, shape).ravel(), total.ravel())
        table = np.asarray(table, problem.forbidden.dtype)
        return Factor(scope, np.asarray(np.minimum(table, problem.forbidden), table.dtype))

    def below(self, cutoff: int, budget: float) -> Mapping[int, Array] | None:
        """The values in some assignments that cost less than the cutoff, the cheapest first.

        This is depth-first branch and bound, against the order, with the messages as the heuristic.
        The result is empty if there is none, and None if that is open after `budget` values.
        """
        problem, count = self._problem, len(self._order)
        start = np.zeros((0, 1), np.min_scalar_type(max(problem.sizes)))
        stack = [(start, np.full(1, self.bound, problem.forbidden.dtype))]
        backwards = self._order[::-1]
        while stack:
            self._deadline.check()
            states, bounds = stack.pop()
            if len(states) == count:
                return dict(zip(backwards, states, strict=True))
            at = count - 1 - len(states)
            variable, held = self._order[at], self._held[at]
            budget -= (len(bounds) + BEST_KEPT) * problem.sizes[variable]
            if budget < 0 and not self.exact:
                return None
            values = {
                other: states[count - 1 - self._place[other], :, None]
                for other in {other for factor in held for other in factor.variables} - {variable}
            }
            values[variable] = np.arange(problem.sizes[variable])[None]
            # Replace the bucket's messages, which estimated its cost, by its actual cost.
            bounds = bounds[:, None] - problem.cost(self._sent[at], values)
            bounds = bounds + problem.cost(held, values)
            parent, value = np.nonzero(bounds < cutoff)
            bounds = bounds[parent, value]
            block = max(1, BLOCK_VALUES // problem.sizes[self._order[at - 1]])
            ranked = np.argsort(bounds, kind="stable")[
                : min(BEST_KEPT, block) if self.exact else None
            ]
            for first in reversed(range(0, len(ranked), block)):
                chosen = ranked[first : first + block]
                last = value[chosen].astype(states.dtype)
                stack.append((np.vstack([states[:, parent[chosen]], last]), bounds[chosen]))
        return {}
