"""Replacing each tree that hangs from one variable by the extreme rays of its message.

The objective is a ratio of sums that are linear in the message, so it is least at an extreme ray.
On a binary polytree this is the 2U algorithm (Fagiuoli and Zaffalon 1998).
"""

import math
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.multilinear import rays as cones
from credal_solvers.multilinear.tables import DEAD, CredalTable, positions

# The most rays to choose a message's from, and the most numbers that finding them may take.
MAX_CANDIDATES, MAX_MESSAGE_ENTRIES = 30_000, 2**22
# Smaller entries of a message are left to the search, which guards against underflow.
MIN_MESSAGE_ENTRY = 1e-100


class _Message(NamedTuple):
    """Vectors over a variable's values, one of which is to be chosen.

    Attributes:
        rays: One a row.
        origins: What they were made from: a message with the position of its ray for each of
            these, or a table with the position of each row's point for each of these.
    """

    rays: Array
    origins: list[tuple["_Message | CredalTable", Array]]


@dataclass
class Folded:
    """A smaller problem with the same least ratio.

    Attributes:
        tables: The tables that are left, and those that stand for messages.
        error: A bound on the relative error that folding has put into any mass.
        messages: The message that each new table stands for.
    """

    tables: list[CredalTable]
    error: float = 0.0
    messages: dict[CredalTable, _Message] = field(default_factory=dict)

    def unfold(self, chosen: dict[CredalTable, Array]) -> dict[CredalTable, Array]:
        """The original tables' points, from those of the folded ones."""
        found = {table: points for table, points in chosen.items() if table not in self.messages}
        waiting: list[tuple[_Message | CredalTable, Array]] = [
            (message, positions(table, chosen[table])[0])
            for table, message in self.messages.items()
        ]
        while waiting:
            source, picked = waiting.pop()
            if isinstance(source, CredalTable):
                found[source] = source.points[np.arange(len(picked)), picked]
            else:
                waiting += [(origin, picks[picked]) for origin, picks in source.origins]
        return found


def fold(tables: Sequence[CredalTable], max_values: int = 2, deadline: float = math.inf) -> Folded:
    """Fold from the leaves inwards, through variables with at most `max_values` values.

    `tables[0]`, whose variable has the payoffs, stays first. At the deadline, so does the rest.
    """
    sizes = {table.variable: table.size for table in tables}
    users: dict[Hashable, dict[CredalTable, None]] = defaultdict(dict)
    for table in tables:
        for variable in table.scope:
            users[variable][table] = None
    left, waiting, error = dict.fromkeys(tables), list(tables), 0.0
    messages: dict[Hashable, _Message] = {}
    while waiting and time.monotonic() < deadline:
        table = waiting.pop()
        shared = [variable for variable in table.scope if len(users[variable]) > 1]
        if table not in left or table is tables[0] or len(shared) != 1:
            continue
        (target,) = shared
        sent = _send(table, target, messages, sizes) if sizes[target] <= max_values else None
        if sent is not None and target in messages:
            sent = _product(messages[target], sent)
        if sent is None:
            continue
        del left[table], users[target][table]
        for variable in table.scope:
            messages.pop(variable, None)
        messages[target] = sent
        # The rounding of the message's sums, and the slack in dropping rays from a hull.
        error += (len(table.points) + table.size + len(table.scope) + 8) * EPS
        error += 2 * cones.ERROR * (sizes[target] > 2)
        if len(users[target]) == 1:
            waiting += users[target]
    defined = {table.variable for table in left}
    added = {_stand_in(v, message.rays, v in defined): message for v, message in messages.items()}
    return Folded([*left, *added], error, added)


def _stand_in(variable: Hashable, rays: Array, defined: bool) -> CredalTable:
    """A root with the rays as its points, or weights on a variable that has its own table."""
    size = rays.shape[1]
    if not defined:
        return CredalTable(variable, size, (), rays[None])
    return CredalTable(object(), 1, (variable,), rays[None], np.where(np.eye(size), 0, DEAD))


def _send(
    table: CredalTable,
    target: Hashable,
    messages: dict[Hashable, _Message],
    sizes: dict[Hashable, int],
) -> _Message | None:
    """A table's message to one of its variables, given the messages to the others, if it can."""
    heard = {v: messages[v] for v in table.scope if v != target and v in messages}
    shape = [len(message.rays) for message in heard.values()]
    if not table.listed or table.values is not None:
        return None
    if math.prod(shape) * table.points.size * 2 ** sizes[target] > MAX_MESSAGE_ENTRIES:
        return None
    least = math.prod(_least_positive(message.rays) for message in heard.values())
    if least * _least_positive(table.points) < MIN_MESSAGE_ENTRY**2:
        return None

    # The weight of each entry of the table, for each combination of the incoming rays.
    weights: Array = np.ones((1, 1))
    for variable in (*table.parents, table.variable):
        rays = heard[variable].rays if variable in heard else np.ones((1, sizes[variable]))
        product = weights[:, None, :, None] * rays[None, :, None, :]
        weights = product.reshape(len(weights) * len(rays), -1)
    weights = weights.reshape(len(weights), len(table.points), -1)
    if target == table.variable:
        found = _to_child(table, weights)
    else:
        later = table.parents[table.parents.index(target) + 1 :]
        values = np.arange(len(table.points)) // math.prod(map(sizes.__getitem__, later))
        found = _to_parent(table, weights, values % sizes[target], sizes[target])
    if found is None:
        return None
    rays, picks = (array.reshape(-1, array.shape[-1]) for array in found)
    combinations = np.arange(len(rays)) // found[0].shape[1]
    used = np.unravel_index(combinations, shape) if shape else ()
    return _pruned(rays, [(table, picks), *zip(heard.values(), used, strict=True)])


def _to_child(table: CredalTable, weights: Array) -> tuple[Array, Array] | None:
    """Candidate rays and each row's point in them, for each combination of incoming rays."""
    rows = len(table.points)
    if table.size == 2 and table.normalised:
        ratios = cones.ratio(table.points)
        picks = np.stack([ratios.argmin(-1), ratios.argmax(-1)])
    else:
        counts = [np.flatnonzero(own) for own in table.distinct]
        total = math.prod(map(len, counts))
        if total * len(weights) > min(MAX_CANDIDATES, MAX_MESSAGE_ENTRIES // rows):
            return None
        picks, every = np.empty((total, rows), np.intp), np.arange(total)
        for row, own in enumerate(counts):
            picks[:, row], every = own[every % len(own)], every // len(own)
    rays = np.einsum("wrx,prx->wpx", weights, table.points[np.arange(rows), picks])
    return rays, np.broadcast_to(picks, (len(weights), *picks.shape))


def _to_parent(
    table: CredalTable, weights: Array, values: Array, size: int
) -> tuple[Array, Array] | None:
    """As `_to_child`. Each value of the parent has rows of its own, so the rays fill a box."""
    if len(weights) * 2**size > MAX_CANDIDATES:
        return None
    totals = np.einsum("wrx,rvx->wrv", weights, table.points)[:, None]
    raised = np.arange(2**size)[:, None] >> values & 1
    picks = np.where(raised, totals.argmax(-1), totals.argmin(-1))
    return np.where(raised, totals.max(-1), totals.min(-1)) @ np.eye(size)[values], picks


def _product(one: _Message, other: _Message) -> _Message | None:
    if len(one.rays) * len(other.rays) > MAX_CANDIDATES:
        return None
    left, right = np.divmod(np.arange(len(one.rays) * len(other.rays)), len(other.rays))
    return _pruned(one.rays[left] * other.rays[right], [(one, left), (other, right)])


def _pruned(rays: Array, origins: list[tuple[_Message | CredalTable, Array]]) -> _Message | None:
    """The extreme rays, scaled. None if they are all zero, or an entry may underflow."""
    live = np.flatnonzero(rays.any(-1))
    if not len(live):
        return None
    kept = live[cones.extreme(rays[live])]
    rays = rays[kept] / rays[kept].sum(-1, keepdims=True)
    if _least_positive(rays) < MIN_MESSAGE_ENTRY:
        return None
    return _Message(rays, [(origin, picks[kept]) for origin, picks in origins])


def _least_positive(values: Array) -> float:
    return float(values.min(where=values > 0, initial=1))
