"""Settling bounds on single outcomes, as in a histogram, without an LP.

Such bounds are probability intervals. They make each other tight only if the two ends of one meet,
or if all the lower or all the upper ends sum to one. In the second case the set is one point, and
its largest probability absorbs the rounding of the sum, as it would in the general method.
"""

from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, row_maxima
from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.rounding import Precision, epsilons, is_typed, small_share, tolerance
from credal_solvers.arithmetic.row_sums import overshoot, total
from credal_solvers.arithmetic.tolerances import UNDERFLOW
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.facial_reduction import face_of
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.settling.rows import WorkingRows


class Intervals(NamedTuple):
    """The settled set `low <= p <= high`.

    Attributes:
        low: Each outcome's lower bound.
        high: Its upper bound.
        outcomes: The outcome that each gamble is about.
        point: The bounds that sum to one but for rounding, or None if nothing had to be settled.
    """

    low: Array
    high: Array
    outcomes: Array
    point: Array | None = None

    def pinned(self, cone: Cone, sources: Array, eps: float) -> Polytope:
        """The `point` as `settled` would give it. `sources` has the gamble of each row."""
        assert self.point is not None
        work, outcomes = WorkingRows(cone, eps, 0), self.outcomes[sources]
        levels, largest = self.point[outcomes], outcomes == self.point.argmax()
        tight = (work.magnitudes[: len(sources)] == levels) & (levels > 0) & ~largest
        work.pin(np.flatnonzero(tight), np.flatnonzero(self.point == 0))
        work.drop(np.flatnonzero(largest))
        relaxed = work.relaxation()
        return work.polytope(face_of(relaxed.rows, relaxed.equal, cone.total))


def settled_intervals(
    gambles: Matrix, lower: Array, upper: Array, precision: Precision
) -> Intervals | None:
    """The intervals that these bounds state, or None if the general method is needed.

    It is needed for other gambles, for a conflict, and for any other part that rounding may play.
    """
    (count, n), eps = gambles.shape, precision.eps
    if len(gambles.row) != count or object in (gambles.values.dtype, lower.dtype, upper.dtype):
        return None
    if not eps or (abs(gambles.values) != 1).any() or (np.bincount(gambles.row) != 1).any():
        return None
    order = gambles.row.argsort()
    outcomes, positive = gambles.column[order], gambles.values[order] > 0
    low, high = row_maxima(outcomes, np.where(positive, lower, -upper), n), np.ones(n)
    np.minimum.at(high, outcomes, np.where(positive, upper, -lower))
    rounding, widths, ends = tolerance(eps, n), high - low, abs(np.append(lower, upper))
    least = ends.min(where=ends > 0, initial=1)
    if least <= UNDERFLOW or ends.max(where=ends < np.inf, initial=0) > 1:
        return None
    if ((widths != 0) & (widths <= 4 * rounding * high)).any():
        return None
    small, rooms = small_share(rounding), (1 - total(low), total(high) - 1)
    if min(rooms) > small:
        for room, others in zip(rooms, (high, low), strict=True):
            if ((abs(widths - room) <= 4 * rounding) & (others > 0) & (others < small)).any():
                return None  # the rounding of large bounds may cut a small one short
        return Intervals(low, high, outcomes)
    point = low if rooms[0] <= rooms[1] else high
    if abs(min(rooms)) > rounding / 2 or ((widths > 0) & (widths <= 4 * rounding)).any():
        return None
    if not precision.computed:
        is_one = least > 4 * rounding and not overshoot(point[None])[0]
        return Intervals(low, high, outcomes) if is_one else None
    largest = point.argmax()
    if epsilons(point, eps)[largest] < eps or (eps == EPS and is_typed(point[largest])):
        return None
    free = np.arange(n) == largest
    return Intervals(np.where(free, 0, point), np.where(free, 1, point), outcomes, point)
