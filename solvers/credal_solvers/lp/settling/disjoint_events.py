"""Settling bounds on disjoint events, as in a histogram, without an LP.

Call each event a bin, and likewise each outcome that lies in none. The bounds are probability
intervals on the bins. They make each other tight only if the two ends of one meet, or if all the
lower or all the upper ends sum to one. In the second case the bins' probabilities are one point,
whose largest absorbs the rounding of the sum, as it would in the general method.
"""

from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, row_maxima
from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.rounding import Precision, epsilons, is_typed, small_share, tolerance
from credal_solvers.arithmetic.row_sums import overshoot, total
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.facial_reduction import face_of
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.settling.rows import WorkingRows


class Intervals(NamedTuple):
    """The settled set `low <= P(bin) <= high`.

    Attributes:
        low: Each bin's lower bound.
        high: Its upper bound.
        homes: The bin that each outcome lies in.
        bins: The bin that each gamble is about.
        point: The bounds that sum to one but for rounding, or None if nothing had to be settled.
    """

    low: Array
    high: Array
    homes: Array
    bins: Array
    point: Array | None = None

    def pinned(self, cone: Cone, sources: Array, eps: float) -> Polytope:
        """The `point` as `settled` would give it. `sources` has the gamble of each row."""
        assert self.point is not None
        work, bins = WorkingRows(cone, eps, 0), self.bins[sources]
        levels, largest = self.point[bins], bins == self.point.argmax()
        tight = (work.magnitudes[: len(sources)] == levels) & (levels > 0) & ~largest
        work.pin(np.flatnonzero(tight), np.flatnonzero(self.point[self.homes] == 0))
        work.drop(np.flatnonzero(largest))
        relaxed = work.relaxation()
        return work.polytope(face_of(relaxed.rows, relaxed.equal, cone.total))


def settled_intervals(
    gambles: Matrix, lower: Array, upper: Array, precision: Precision
) -> Intervals | None:
    """The intervals that these bounds state, or None if the general method is needed.

    It is needed for other gambles, for a conflict, and for any other part that rounding may play.
    """
    if not (eps := precision.eps) or object in (gambles.values.dtype, lower.dtype, upper.dtype):
        return None
    if not (found := _bins(gambles)):
        return None
    homes, bins, positive = found
    n, rounding = homes.max() + 1, tolerance(eps, len(homes))
    low, high = row_maxima(bins, np.where(positive, lower, -upper), n), np.ones(n)
    np.minimum.at(high, bins, np.where(positive, upper, -lower))
    widths, ends = high - low, abs(np.append(lower, upper))
    if ends.max(where=ends < np.inf, initial=0) > 1:
        return None
    if ((widths != 0) & (widths <= 4 * rounding * high)).any():
        return None
    small, rooms = small_share(rounding), (1 - total(low), total(high) - 1)
    if min(rooms) > small:
        for room, others in zip(rooms, (high, low), strict=True):
            if ((abs(widths - room) <= 4 * rounding) & (others > 0) & (others < small)).any():
                return None  # the rounding of large bounds may cut a small one short
        return Intervals(low, high, homes, bins)
    point = low if rooms[0] <= rooms[1] else high
    if abs(min(rooms)) > rounding / 2 or ((widths > 0) & (widths <= 4 * rounding)).any():
        return None
    if not precision.computed:
        is_one = (ends[ends > 0] > 4 * rounding).all() and not overshoot(point[None])[0]
        return Intervals(low, high, homes, bins) if is_one else None
    largest = point.argmax()
    if epsilons(point, eps)[largest] < eps or (eps == EPS and is_typed(point[largest])):
        return None
    free = np.arange(n) == largest
    return Intervals(np.where(free, 0, point), np.where(free, 1, point), homes, bins, point)


def _bins(gambles: Matrix) -> tuple[Array, Array, Array] | None:
    """Each outcome's bin, each gamble's bin, and whether that gamble is positive.

    None unless each gamble is an indicator or its negative, and any two events are equal or apart.
    """
    (count, n), row, column, values = gambles.shape, gambles.row, gambles.column, gambles.values
    sizes = np.bincount(row, minlength=count)
    if (abs(values) != 1).any() or not sizes.all():
        return None
    sums, first = np.bincount(row, values, count), np.full(count, n)
    np.minimum.at(first, row, column)
    leader = np.arange(n)  # the first outcome of each outcome's bin
    leader[column] = first[row]
    if (leader[column] != first[row]).any() or (np.bincount(leader)[first] != sizes).any():
        return None
    if (abs(sums) != sizes).any() or len(gambles.entries.row) < len(row):  # terms may repeat
        return None
    homes = np.unique(leader, return_inverse=True)[1]
    return homes, homes[first], sums > 0
