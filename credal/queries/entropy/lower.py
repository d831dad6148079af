"""The member of least entropy. Entropy is concave, so that is an extreme point."""

import math

import numpy as np

from credal.errors import TooLargeError
from credal.queries.enumeration import vertices
from credal.representations.base import Representation
from credal.representations.batches import as_rows
from credal.representations.derived.combined import Mixture
from credal.representations.derived.mixing import listed_points, mixed_points
from credal.representations.families.vertices import Precise
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.arithmetic.rounding import TYPED
from credal_solvers.entropy.shannon import entropy, entropy_terms
from credal_solvers.runtime.parallel import chunks

# The search over all events is limited to this many events times the cost of one bound.
LATTICE_LIMIT = 10**8


def min_entropy(sets: Representation) -> Array:
    """For a flat batch, each set's member of least entropy, one a row."""
    if (found := sets.min_entropy()) is not None:
        return found
    if (points := sets.spanning_points()) is not None:
        return _least_entropy(as_rows(np.moveaxis(points, 0, -2), 2))
    count = math.prod(sets.shape)
    best = _BestMembers(count, sets.n)
    if parts := sets.hull_of():
        for part, mask in parts:
            rows = np.flatnonzero(mask)
            best.offer(
                rows, np.broadcast_to(min_entropy(part.take_rows(rows)), (len(rows), sets.n))
            )
        return best.members
    if _fits_lattice(sets):
        return _best_order(sets)
    if (mixed := sets.mixture_of()) and all(map(_fits_lattice, mixed[0])):
        for row in range(count):  # fixing the weights at an extreme point leaves a 2-monotone set
            weights = Precise.at(_points(mixed[1].take_rows(row)), TYPED)
            found = _best_order(Mixture([part.take_rows(row) for part in mixed[0]], weights))
            best.offer(np.full(len(found), row), found)
        return best.members
    if (listed := sets.extreme_points(count)) is None:
        return np.array([_best_vertex(sets.take_rows(row)) for row in range(count)])
    for rows, points in listed:
        best.offer(rows, points)
    return best.members


def _fits_lattice(sets: Representation) -> bool:
    ordered = sets.traits.two_monotone or sets.n <= 2
    return ordered and sets.n < 30 and 2**sets.n * sets.width <= LATTICE_LIMIT


def _points(one: Representation) -> Array:
    """Members that include all of one set's extreme points."""
    return vertices(one, False) if (found := listed_points(one)) is None else found


class _BestMembers:
    """For each set, the member of least entropy among those offered so far."""

    def __init__(self, count: int, n: int) -> None:
        self._values, self.members = np.full(count, np.inf), np.full((count, n), np.nan)

    def offer(self, rows: Array, points: Array) -> None:
        np.minimum.at(self._values, rows, values := entropy(points))
        least = values == self._values[rows]
        self.members[rows[least]] = points[least]


def _best_order(sets: Representation) -> Array:
    """The best vertex of 2-monotone sets, by dynamic programming on subsets (Held and Karp 1962).

    A vertex adds the outcomes to an event in some order, and gives each the rise in the event's
    lower probability (Shapley 1971). So the least entropy is a shortest path from the empty event
    to the sure one. Events are bit masks.
    """
    n, count = sets.n, math.prod(sets.shape)
    bits, events = 1 << np.arange(n), np.arange(2**n)
    holds = (events[:, None] & bits) > 0
    sizes, ranks = holds.sum(-1), np.empty((count, n))
    for chunk in chunks(count, 2**n):
        rows = np.arange(chunk.start, chunk.stop)
        part = sets.take_rows(rows[:, None])
        blocks = (holds[block] for block in chunks(2**n, n))
        lower = np.hstack([as_rows(part.minimise(floats(b), workers=1)[0]) for b in blocks])
        costs, last = np.zeros(lower.shape), np.zeros(lower.shape, np.intp)
        for size in range(1, n + 1):
            layer = events[sizes == size]
            outcomes = np.nonzero(holds[layer])[1].reshape(-1, size)
            before = layer[:, None] - bits[outcomes]
            ways = costs[:, before] + entropy_terms(abs(lower[:, layer, None] - lower[:, before]))
            costs[:, layer] = ways.min(-1)
            last[:, layer] = outcomes[np.arange(len(layer)), ways.argmin(-1)]
        event = np.full(len(rows), events[-1])
        for rank in range(n):
            outcome = last[rows - chunk.start, event]
            ranks[rows, outcome], event = rank, event - bits[outcome]
    return sets.minimise(ranks, True, workers=1)[1]


def _best_vertex(one: Representation) -> Array:
    """One set's vertex of least entropy. They are all listed, unless one is a point mass."""
    n = one.n
    likeliest = np.eye(1, n, int(one.outcome_bounds(-1, False, 1).argmax()))[0]
    member = one.minimise(1 - likeliest, True)[1]
    if np.count_nonzero(member) == 1:
        return member
    try:
        # A mixture's parts are far quicker to enumerate than its lifted cone.
        if (mixed := one.mixture_of()) and (
            sums := mixed_points(*map(_points, [mixed[1], *mixed[0]]))
        ):
            return _least_entropy(np.vstack([_least_entropy(p[None]) for p in sums])[None])[0]
        return _least_entropy(vertices(one, False)[None])[0]
    except ImportError as error:
        raise ImportError(f"the lower entropy of this set needs its vertices; {error}") from None
    except TooLargeError as error:
        raise TooLargeError(
            "the lower entropy of this set needs its vertices, and they are too many to list in "
            "time. To wait longer, ask CredalSet.from_vertices(m.vertices(seconds=...)) instead"
        ) from error


def _least_entropy(points: Array) -> Array:
    return points[np.arange(len(points)), entropy(points).argmin(-1)]
