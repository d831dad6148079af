"""Probability intervals (de Campos, Huete and Moral 1994)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from credal.common.checks import distributions, first, refuse, sure_loss, uncross
from credal.errors import SureLossError
from credal.representations import derived
from credal.representations.base import Limits, Points, Representation, Traits, signed_units
from credal.representations.batches import as_rows
from credal.representations.boxes import CORNER_OUTCOMES, box_cone, corners, min_entropy_within
from credal.representations.closed_form import Allocation, ClosedForm, normalised
from credal.representations.greedy import FILL, Rule
from credal.representations.likelihood import Likelihood
from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.roots import water_level
from credal_solvers.arithmetic.rounding import (
    SINGLE,
    Precision,
    any_narrow,
    as_single,
    epsilons,
    is_computed,
    nearly_one,
    small_share,
    tolerance,
    were_printed_as_single,
)
from credal_solvers.arithmetic.row_sorting import ascending
from credal_solvers.arithmetic.row_sums import SUM_RTOL, clipped, overshoot, pick, remainders, total
from credal_solvers.entropy.water_filling import within_box
from credal_solvers.lp.cone import Cone
from credal_solvers.runtime.parallel import chunks


class Box(ClosedForm, abstract=True):
    """What all sets of the form `{p : low <= p <= high}` share. Each supplies `box`."""

    quick_outcome_bounds = True

    def box(self) -> tuple[Array, Array]:
        raise NotImplementedError

    def allocate(self, gambles: Array) -> Allocation:
        """The greedy rule: start at the lower bounds, and give the rest to the lowest payoffs."""
        order = ascending(gambles)
        low, high = (pick(limit, order) for limit in self.box())
        rest, size = self._remainders(high, low)
        masses, errors = clipped(rest, low, high, size)
        return Allocation(masses, order, errors)

    def greedy_rule(self) -> Rule:
        low, high = map(as_rows, self.box())
        spare = np.maximum(1 - total(low), 0)
        return Rule(FILL, low, high - low, np.column_stack([spare, 0 * spare]))

    def _remainders(self, high: Array, low: Array) -> tuple[Array, Array | float]:
        """What each outcome gets if those before it are high and those after it low.

        The second result is the size of the terms that were subtracted.
        """
        return remainders(high, low, self.precise)

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        low, high = self.box()
        others = high if sign > 0 else low
        rest, size = remainders(others, others, self.precise)
        return clipped(rest, low, high, size)

    def admits(self, least: Array, most: Array) -> Any:
        low, high = self.box()
        return ((low <= most) & (least <= high)).all(-1)

    def bounding_events(self, seen: Array, shares: Array) -> tuple[Limits, Limits]:
        """Each outcome that was seen, and all of them together."""
        masses, last = np.column_stack([shares, total(shares)]), np.arange(self.n + 1) == self.n
        low, high = (np.broadcast_to(limit, shares.shape) for limit in self.box())
        lower, upper = (
            Limits(masses, np.column_stack([own * seen, 1 - total(other * ~seen)]), 1.0 * last)
            for own, other in [(low, high), (high, low)]
        )
        return lower, upper

    def critical_gambles(self, inner: Representation) -> Iterator[Array]:
        return signed_units(self.n)

    def posterior(self, likelihood: Likelihood) -> Representation:
        return derived.updated_intervals.UpdatedIntervals(self, likelihood)

    def max_entropy(self) -> Array:
        return within_box(*map(as_rows, self.box()))

    def min_entropy(self) -> Array:
        return min_entropy_within(*map(as_rows, self.box()))

    def greatest_leads(self) -> Array:
        """Give an outcome its upper bound, and push the largest of the others down to one level."""
        high = as_rows(self.outcome_bounds(-1, False, 1))
        return high - water_level(high, total(high)[:, None] - 1)

    def extreme_points(self, count: int) -> Points | None:
        return self.minimisers(self._exposing_gambles(count)) if self.n <= CORNER_OUTCOMES else None

    def _exposing_gambles(self, count: int) -> Points:
        """For each vertex, a gamble that it minimises.

        At a vertex, every outcome but one is at a bound, and that one has the remaining mass.
        Plain subtraction could round a small remainder, and an update could magnify the error.
        `minimise` finds it accurately.
        """
        for rows, low, high, raised in corners(count, *map(as_rows, self.box())):
            rest = 1 - total(np.where(raised, high, low))[:, None]
            at, outcome = np.nonzero(
                ~raised & (rest >= -SUM_RTOL) & (rest <= high - low + SUM_RTOL)
            )
            gambles = 2.0 * ~raised[at]
            gambles[np.arange(len(at)), outcome] = 1
            yield rows[at], gambles


class ProbabilityIntervals(Box):
    """`{p : low <= p <= high}`, for bounds that the caller gave."""

    kind = "intervals"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=True)
    has_precise_pass = True

    @staticmethod
    def between(low: Array, high: Array, precision: Precision) -> "ProbabilityIntervals":
        """Check the bounds, and settle their rounding in place."""
        n, rounding = low.shape[-1], tolerance(precision.eps, low.shape[-1])
        refuse(high > 1 + rounding, "upper is above 1", high)
        uncross(low, high, rounding, "lower is above upper")
        for side, bounds in (-1, high), (1, low):
            room, own = np.asarray(side * (1 - total(bounds))), precision
            if precision.eps > EPS and np.any(room <= rounding):
                own = _own_precision(bounds, low if side < 0 else high, precision)
            allowed = tolerance(own.eps, n)
            if own.computed and np.any(room < -allowed):  # equal bounds are a distribution
                points = (low == high).all(-1) & (abs(room) <= nearly_one(own.eps, n))
                low[points] = high[points] = normalised(bounds[points])
                room = np.where(points, 0, room)
            if np.any(bad := room < -allowed):
                if were_printed_as_single([low, high], precision.eps):
                    return ProbabilityIntervals.between(as_single(low), as_single(high), SINGLE)
                raise _sum_error(side, bounds, first(bad))
            flat = low.reshape(-1, n), high.reshape(-1, n)
            if precision.eps and np.any(tight := room <= allowed):
                _settle(*flat, np.flatnonzero(tight), side, own)
            if own.computed:
                _spare_small_bounds(*flat, room.reshape(-1), side, allowed)
        return ProbabilityIntervals(n, low.shape[:-1], (low, high), precision)

    def box(self) -> tuple[Array, Array]:
        return self.data[0], self.data[1]

    def mended(self, *data: Array) -> tuple[Array, ...]:
        low, high = data
        least, most = total(low)[..., None], total(high)[..., None]
        return (
            low / np.maximum(least, 1) if (least > 1).any() else low,
            high / np.minimum(most, 1) if (most < 1).any() else high,
        )

    def cone(self) -> Cone:
        low, high = self.data
        # Converting to `Fraction`s is slow, and is needed only if a sum of bounds is close to one.
        roomy = total(low) < 1 - SUM_RTOL and total(high) > 1 + SUM_RTOL
        return box_cone(*(self if roomy else self.typed).box())


def _own_precision(bounds: Array, others: Array, precision: Precision) -> Precision:
    """That of one side's bounds, which may be typed although the other side's are float32."""
    if any_narrow(bounds):  # the usual case, which needs no pass over a large batch
        return precision
    eps = epsilons(np.stack([bounds, others]), precision.eps)[0].max()
    return precision if eps > EPS else Precision(EPS, is_computed(bounds, EPS))


def _settle(low: Array, high: Array, tight: Array, side: int, precision: Precision) -> None:
    """Mend, in place, the sets whose lower (`side` 1) or upper bounds sum to one but for rounding.

    An outcome that could leave its bound only because of that rounding is fixed at the bound. But
    an interval that is itself as narrow as the rounding was meant, so it is kept, and the bounds
    are rescaled slightly to make room for it. An error too small for floats is left to `mended`.
    """
    rounding = tolerance(precision.eps, low.shape[1])
    own, other = (low, high)[::side]
    for part in chunks(len(tight), 2 * low.shape[1]):
        rows = tight[part]
        if precision.eps == EPS:  # in float64, a single distribution can be left to `mended`
            rows = rows[(high[rows] > low[rows]).any(-1)]
        room = -side * overshoot(own[rows])[:, None]
        if not precision.computed:  # typed bounds are changed only if the set would be empty
            rows, room = rows[room[:, 0] < 0], room[room[:, 0] < 0]
        widths = high[rows] - low[rows]
        held = widths > rounding + np.maximum(room, 0)
        other[rows] = np.where(held, own[rows], other[rows])
        widest = np.where(held, 0, widths).max(-1, keepdims=True, initial=0)
        needed = np.where((widest > 0) & (widest > room), widest - room + 4 * EPS, 0)
        own[rows] *= 1 - side * needed / (1 - side * room)
        point = rows[widest[:, 0] == 0]
        low[point] = high[point] = distributions(own[point], "a bound", 1)


def _spare_small_bounds(low: Array, high: Array, room: Array, side: int, rounding: float) -> None:
    """Loosen, in place, the lower (`side` 1) or upper bounds whose rounding cuts a small one short.

    An outcome can reach its other bound only if its width is within the `room` that these leave.
    """
    (own, other), small = (low, high)[::side], small_share(rounding)
    if side > 0 and not (room < small).any():
        return
    for part in chunks(len(room), 2 * low.shape[1]):
        lack = high[part] - low[part] - room[part, None]
        if not (near := abs(lack) <= rounding).any():
            continue
        near &= (other[part] > 0) & (other[part] < small) & (room[part, None] > rounding)
        needed = (lack + 4 * EPS).max(-1, keepdims=True, where=near, initial=0)
        rows = np.flatnonzero(needed)
        if is_computed(own[part][rows], EPS):
            own[part][rows] *= 1 - side * needed[rows] / total(own[part][rows])[:, None]


def _sum_error(side: int, bounds: Array, index: tuple[int, ...]) -> SureLossError:
    name, bounds = "lower" if side > 0 else "upper", bounds[index]
    problem = f"the {name} bounds sum to {bounds.sum()}"
    return sure_loss(problem, index, np.flatnonzero((bounds > 0) | (side < 0)))
