"""The vertices of a node's local sets, where they are few enough to list."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, takewhile
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from credal.networks.graph import Node
from credal.sets.base import CredalSet, Vertices
from credal.sets.intervals import Intervals
from credal_solvers.arithmetic.rationals import EPS, Array, floats
from credal_solvers.multilinear import vertices

# The most numbers in the vertices of one node.
MAX_NODE_ENTRIES = 10_000_000
# The vertices of a general set take exact minimisations: at most this many, on this many states.
MAX_ORACLE_CALLS, MAX_ORACLE_STATES = 300, 16

_listed: WeakKeyDictionary[Node, Array | None] = WeakKeyDictionary()


def listed(node: Node) -> Array | None:
    """Points of shape `(rows, count, states)` whose hulls are the local sets, or None.

    A row with fewer than `count` points repeats its first.
    """
    if node not in _listed:
        rows = list(takewhile(lambda row: row is not None, chain(*map(_points, _batches(node)))))
        _listed[node] = padded(rows) if len(rows) == node.rows else None
    return _listed[node]


def limits(node: Node) -> tuple[Array, Array]:
    """The lower and the upper probabilities, each of shape `(rows, states)`."""
    ends = zip(*(batch.bounds(exact=False) for batch in _batches(node)), strict=True)
    low, high = (np.vstack([part.reshape(-1, len(node.space)) for part in end]) for end in ends)
    return low, high


def are_intervals(node: Node) -> bool:
    """Whether `limits` says all there is to say about the local sets."""
    return all(isinstance(batch, Intervals) for batch in _batches(node))


def cheapest(node: Node, row: int, costs: Array) -> Array:
    """The member of one row's set with the least expected cost."""
    return node.local(row).argmin(costs, exact=False)


def any_members(node: Node) -> Array:
    """A new table with some member of each row's set, for rows whose choice does not matter."""
    if (points := listed(node)) is not None:
        return points[:, 0].copy()
    return np.array([cheapest(node, row, np.zeros(len(node.space))) for row in range(node.rows)])


def padded(rows: Sequence[Array]) -> Array | None:
    """Rows of points as one array, or None if that would be too large."""
    count, states = max(map(len, rows)), rows[0].shape[1]
    if count > 1 and len(rows) * count * states > MAX_NODE_ENTRIES:
        return None
    points = np.empty((len(rows), count, states))
    for own, row in zip(points, rows, strict=True):
        own[: len(row)], own[len(row) :] = row, row[0]
    return points


def _batches(node: Node) -> Sequence[CredalSet]:
    return [node.sets] if isinstance(node.sets, CredalSet) else node.sets


def _points(batch: CredalSet) -> Iterable[Any]:
    """For each set of a batch in turn, points that span it, or None."""
    n = len(batch.space)
    if isinstance(batch, Vertices):
        return floats(batch.points).reshape(-1, *batch.points.shape[-2:])
    if n <= 2 or isinstance(batch, Intervals):
        return map(_of_intervals, *(end.reshape(-1, n) for end in batch.bounds(exact=False)))
    return (_of_any(batch[at] if at else batch) for at in np.ndindex(batch.shape))


def _of_intervals(low: Array, high: Array) -> Array | None:
    """The vertices: one for each state, if each can take all the mass above the lower bounds."""
    n, spare = len(low), high - low
    if not spare.any():
        return low[None]
    rest = spare[high.argmin()]
    alike = (abs(spare - rest) <= 4 * EPS * high).all()
    if n == 2 or (alike and abs(1 - low.sum() - rest) <= min(n * EPS, 1e-12 * rest)):
        return np.where(np.eye(n, dtype=bool), high, low) if n * n <= MAX_NODE_ENTRIES else None
    return vertices.of_box(low, high)


def _of_any(single: CredalSet) -> Array | None:
    if (n := len(single.space)) > MAX_ORACLE_STATES:
        return None
    try:
        return vertices.by_oracle(partial(single.argmin, exact=True), n, MAX_ORACLE_CALLS)
    except ValueError:  # the set has no rational answers
        return None
