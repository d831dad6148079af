"""Settling bounds on nested events without an LP, as for a cdf that comes within rounding of one.

Such bounds make each other tight only in pairs: a lower bound on one event, and an upper bound on
an event that contains it. If the two agree but for rounding, the outcomes between them have no
room, and every event between them has the same probability. Call those events a plateau.

What is left may still have steps of 1e-13 between numbers near one, which floats cannot resolve. So
the solver is given the exact differences of the rows, in which each step is a bound of its own.
"""

from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, row_maxima
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.rounding import small_share
from credal_solvers.lp.emptiness import Empty
from credal_solvers.lp.facial_reduction import Face, face_of
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.settling.nested_events import NestedEvents, nested_events
from credal_solvers.lp.settling.rows import MIN_BULK_ROWS, PREFERENCE, WorkingRows, cleared

# The events are listed in full, so the rows times the columns may be at most this many.
MAX_ENTRIES = 36_000_000


class Plateaus(NamedTuple):
    """In each, the events of sizes `first` to `last` all have the probability `level`."""

    first: Array
    last: Array
    level: Array


def settled_cumulative(stated: WorkingRows) -> Polytope | None:
    """The settled polytope, or None if the general method is needed or would be as quick.

    It is needed if the bounds conflict or were computed in different precisions, or if another kind
    of row may have a part in the rounding.
    """
    if not _is_promising(stated):
        return None
    # Events that differ only by outcomes that are ruled out are the same event. If a tiny bound
    # needs such an outcome, no face is left, and the general method takes over.
    cone, live = stated.cone, np.flatnonzero(~stated.ruled_out)
    image, rows = (matrix.take(columns=live) for matrix in (cone.image, cone.rows))
    part = WorkingRows(replace(cone, image=image, rows=rows), stated.eps, 0)
    if not (len(live) and (face := _settled_face(part))):
        return None
    stated.equal, stated.dead[stated.ruled_out] = part.equal, True
    stated.dead[live] = part.dead
    stated.drop(np.flatnonzero(part.dropped))
    return stated.polytope(replace(face, columns=live[face.columns], whole=False))


def _settled_face(work: WorkingRows) -> Face | None:
    """Settle the rows and return the face that is left, or None if the general method is needed."""
    events = nested_events(cone := work.cone)
    if not events or (work.roundings[work.computed] != work.rounding).any():
        return None
    plateaus = _plateaus(events, cone.equal[events.rows], 2 * work.rounding)
    if (kept := _pin(work, events, plateaus)) is None:
        return None
    others = np.delete(np.arange(len(work.equal)), np.append(events.rows, events.definitions))
    payoffs = (cone.rows.take(others) @ events.sums).dense()[:, events.order]
    left, unsettled = _settle_other_rows(work, events, plateaus, kept, others, payoffs)
    plateaus, kept = Plateaus(*(part[np.r_[True, left, True]] for part in plateaus)), kept[left]
    relaxed = work.relaxation()
    rows = _differenced(relaxed.rows, events, plateaus, kept, small_share(work.rounding))
    try:
        face = face_of(rows, relaxed.equal, cone.total)
    except Empty:
        return None
    return face if _is_clear(work, events, face, others[unsettled], payoffs[unsettled]) else None


def _is_promising(work: WorkingRows) -> bool:
    """Whether the rows may well have plateaus, by tests that cost less than looking for them."""
    rows, (height, width) = work.cone.rows, work.cone.rows.shape
    if height < MIN_BULK_ROWS or height * width > MAX_ENTRIES or not work.has_computed:
        return False
    # Equalities on nested events, as in a cdf, differ in how many outcomes they have.
    sizes = np.bincount(rows.row, rows.rounded_values == 1, height)[work.equal]
    return len(set(sizes.tolist())) > 0.9 * height or _has_close_bounds(work)


def _has_close_bounds(work: WorkingRows) -> bool:
    """Whether some lower bound is close to an upper bound or to one, but not equal to it."""
    rows, height = work.cone.rows, len(work.equal)
    levels = np.array(sorted({*work.magnitudes.tolist(), 1.0}))
    close = np.diff(levels) < max(work.rounding**0.5, 16 * work.rounding) * levels[1:]
    if not close.any():
        return False
    is_lower = row_maxima(rows.row, rows.rounded_values, height) > work.magnitudes
    lower = np.isin(levels, work.magnitudes[is_lower | work.equal])
    upper = np.isin(levels, work.magnitudes[~is_lower | work.equal]) | (levels == 1)
    return bool((close & (lower[:-1] & upper[1:] | upper[:-1] & lower[1:])).any())


def _plateaus(events: NestedEvents, equal: Array, error: float) -> Plateaus:
    """The plateaus in ascending order, from that of the empty event to that of the sure one.

    `error` is the relative rounding of a bound. Each plateau is measured from its top, so that many
    steps below rounding cannot add up to a plateau that is higher than rounding.
    """
    n, is_lower, is_upper = len(events.order), (events.sign > 0) | equal, (events.sign < 0) | equal
    floors = np.maximum.accumulate(row_maxima(events.size[is_lower], events.bound[is_lower], n + 1))
    floors[n], least = max(floors[n], 1), 1 - error
    found, rising = [(int(floors.searchsorted(least)), n, 1.0)], floors.tolist()
    sizes, ceilings = events.size[is_upper], events.bound[is_upper]
    order = np.lexsort((ceilings, -sizes))
    for size, ceiling in zip(sizes[order].tolist(), ceilings[order].tolist(), strict=True):
        if size < found[-1][0] and ceiling < least and rising[size] >= ceiling * (1 - 2 * error):
            least = ceiling * (1 - 2 * error)
            found.append((bisect_left(rising, least), size, ceiling))
    if found[-1][2]:  # the lowest level so far is above zero
        found.append((0, 0, 0.0))
    return Plateaus(*map(np.array, zip(*found[::-1], strict=True)))


def _pin(work: WorkingRows, events: NestedEvents, plateaus: Plateaus) -> Array | None:
    """Pin the outcomes within each plateau, and drop all of its rows but one, as an equality.

    The lowest and the highest plateau need no row. A typed bound within rounding of a level takes
    its place in `plateaus`. Returns the rows kept, or None if a bound would have to move too far.
    """
    (first, last, levels), error = plateaus, 4 * work.rounding
    at = last.searchsorted(events.size)
    within = first[at] <= events.size
    at, rows, sign, bounds = (v[within] for v in (at, events.rows, events.sign, events.bound))
    typed, near = ~work.computed[rows], abs(bounds - levels[at]) <= error * levels[at]
    order = np.lexsort((bounds != levels[at], ~(near & typed), at))
    best = order[at[order].searchsorted(np.arange(1, len(levels) - 1))]
    levels[1:-1] = bounds[best]
    slack = sign * (levels[at] - bounds)
    missed = np.where(work.cone.equal[rows], abs(slack), -slack)
    moved = typed & ((missed > 0) | near & (slack != 0))
    if moved.any() or (missed > 2 * error * levels[at]).any():
        return None
    places = np.arange(len(events.order))
    work.dead[events.order] = first[last.searchsorted(places, "right")] <= places
    work.equal[rows[best]] = True
    work.drop(np.delete(rows, best))
    return rows[best]


def _settle_other_rows(
    work: WorkingRows,
    events: NestedEvents,
    plateaus: Plateaus,
    kept: Array,
    others: Array,
    payoffs: Array,
) -> tuple[Array, Array]:
    """Settle the rows outside the chain that the plateaus hold at zero but for rounding.

    A row is constant on the set if it pays the same on all outcomes from one plateau to the next.
    A large computed one is dropped. Any other must keep its digits, so it is pinned, and the level
    that weighs most in it is dropped instead. `payoffs` has the rows in the order of the outcomes.

    Returns masks of the `kept` rows that are left, and of the `others` that are not settled.
    """
    left, free = np.ones((2, len(kept)), bool)
    if not (len(others) and len(kept)):
        return left, np.ones(len(others), bool)
    live = ~work.dead[events.order]
    step = plateaus.last.searchsorted(np.flatnonzero(live), "right") - 1
    steps = payoffs[:, plateaus.last[:-1]]
    constant = (payoffs[:, live] == steps[:, step]).all(axis=1)
    weights = abs(np.diff(steps)) * plateaus.level[1:-1] * work.computed[kept]
    own, passed_on = work.magnitudes[others], weights.sum(axis=1)
    tight = abs(steps @ np.diff(plateaus.level)) <= 2 * work.rounding * (own + passed_on)
    large = work.computed[others] & (own > small_share(work.rounding) * passed_on)
    settled = constant & tight & large
    work.drop(others[settled])
    for at in np.flatnonzero(constant & tight & ~large):
        # The level must have no part in a row pinned before, and no dropped level a part in this.
        level = (weights[at] * free).argmax()
        absorbs = weights[at, level] * free[level] * PREFERENCE > max(own[at], weights[at].max())
        if absorbs and not weights[at, ~left].any():
            work.pin(others[[at]], [])
            work.drop(kept[[level]])
            settled[at], left[level], free = True, False, free & (weights[at] == 0)
    return left, ~settled


def _differenced(
    rows: Matrix, events: NestedEvents, plateaus: Plateaus, kept: Array, share: float
) -> Matrix:
    """Rows that cut out the same cone, in which no bound is within this share of a plateau's level.

    The `kept` rows become the steps from each plateau to the next. The largest step is left out,
    since it follows from the others with no loss of digits.
    """
    first, last, level = plateaus
    steps = np.delete(np.arange(len(kept) + 1), np.diff(level).argmax())
    parts: list[tuple[Array, ...]] = [
        (kept, np.ones(len(kept)), last[steps], first[steps + 1], level[steps], level[steps + 1])
    ]
    # A bound between two plateaus is measured from the nearer one.
    above = last.searchsorted(events.size)
    is_present = np.bincount(rows.row, minlength=rows.shape[0]) > 0
    free = np.flatnonzero((events.size < first[above]) & is_present[events.rows])
    row, sign = events.rows[free], events.sign[free]
    bound, size = events.bound[free], events.size[free]
    above, below = above[free], above[free] - 1
    from_below = abs(bound - level[below]) < share * bound
    from_above = (abs(bound - level[above]) < share * bound) & ~from_below
    parts += [
        tuple(v[from_below] for v in (row, sign, last[below], size, level[below], bound)),
        tuple(v[from_above] for v in (row, -sign, size, first[above], bound, level[above])),
    ]
    # Each new row is `sign * (P(order[start:stop]) - (high - low))`.
    row, sign, start, stop, low, high = map(np.concatenate, zip(*parts, strict=True))
    counts = stop - start
    places = np.arange(counts.sum()) + np.repeat(stop - counts.cumsum(), counts)
    between = Matrix(row.repeat(counts), events.order[places], sign.repeat(counts), rows.shape)
    levels = np.append(sign * low, -sign * high)
    bounds = Matrix(np.tile(row, 2), np.zeros(len(levels), np.intp), levels, (rows.shape[0], 1))
    return cleared(rows, np.isin(np.arange(rows.shape[0]), row)) + between + bounds @ events.mass


def _is_clear(
    work: WorkingRows, events: NestedEvents, face: Face, others: Array, payoffs: Array
) -> bool:
    """Whether only the pinned outcomes are zero, and the other rows have room to spare."""
    assert face.point is not None and face.room is not None
    rows, (height, width) = work.cone.rows, work.cone.rows.shape
    point, room = np.zeros(width), np.zeros(height)
    point[face.columns], room[face.rows] = face.point, face.room
    if ((point > 0) == work.dead)[events.order].any():
        return False
    slack = np.bincount(rows.row, rows.values * point[rows.column], height)
    room = np.where(work.equal, room, slack) / point[events.order].sum()
    # A row collects the rounding of the chain's bounds wherever its payoff changes.
    sizes = row_maxima(rows.row, abs(rows.values), height)
    sizes[others] += abs(np.diff(payoffs)).sum(axis=1)
    clear = room > 4 * work.rounding * sizes
    binding = (rows.values < 0) | (rows.values > 0) & work.equal[rows.row]
    vacuous = np.bincount(rows.row, binding, height) == 0
    return bool((clear | vacuous)[others].all())
