"""Bounds on a chain of nested events: possibility distributions and p-boxes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from credal.common.checks import first, refuse, sure_loss, uncross
from credal.errors import TooLargeError
from credal.representations.base import Limits, Representation, Traits
from credal.representations.batches import as_rows
from credal.representations.boxes import box_cone
from credal.representations.closed_form import Allocation, ClosedForm
from credal.representations.greedy import BAND, NESTED, Rule
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.arithmetic.rounding import Precision, nearly_one, tolerance
from credal_solvers.arithmetic.row_sorting import ascending, basins, running_max
from credal_solvers.arithmetic.row_sums import (
    complement,
    flipped,
    gaps,
    pick,
    previous,
    running,
    total,
)
from credal_solvers.entropy import taut_string
from credal_solvers.entropy.shannon import entropy_terms
from credal_solvers.lp.cone import Cone
from credal_solvers.runtime.jit import run
from credal_solvers.runtime.parallel import chunks

# A p-box's least entropy takes quadratic time, and so is refused beyond this many outcomes.
PBOX_OUTCOMES = 20_000


class PossibilityMeasure(ClosedForm):
    """`{p : P(A) <= max(contour[A]) for every event A}` (Dubois and Prade 1992)."""

    kind = "possibility"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=True)
    has_precise_pass = quick_outcome_bounds = True

    @staticmethod
    def of(contour: Array, precision: Precision) -> "PossibilityMeasure":
        peak = contour.max(-1)
        refuse(
            abs(peak - 1) > nearly_one(precision.eps, 1),
            "contour does not peak at 1",
            np.asarray(peak),
        )
        contour /= np.asarray(peak)[..., None]
        return PossibilityMeasure(contour.shape[-1], contour.shape[:-1], (contour,), precision)

    @property
    def contour(self) -> Array:
        """Each outcome's upper probability, of shape `(..., n)`: `Fraction`s if `exact`."""
        return self.data[0]

    def cone(self) -> Cone:
        order = self.contour.argsort()
        cone = _cdf_cone(np.zeros(len(order)), self.contour[order])
        return cone.mapped(Matrix.identity(len(order)).take(order).T)

    def allocate(self, gambles: Array) -> Allocation:
        order = ascending(gambles)
        return choquet(running_max(pick(self.contour, order)), order, self.precise)

    def greedy_rule(self) -> Rule:
        order = ascending(-as_rows(self.contour))
        levels = pick(as_rows(self.contour), order)
        masses, errors = gaps(levels, flipped(previous(flipped(levels))), False)
        assert errors is not None
        return Rule(NESTED, masses, errors, places=order)

    def admits(self, least: Array, most: Array) -> Any:
        least, order = np.broadcast_arrays(least, self.contour.argsort(-1))
        return (running(np.take_along_axis(least, order, -1)) <= np.sort(self.contour)).all(-1)

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        if sign < 0:
            return self.contour, None
        top = np.arange(self.n) == self.contour.argmax(-1)[:, None]
        second = np.where(top, 0, self.contour).max(-1, keepdims=True)
        return gaps(self.contour, np.where(top, second, 1), self.precise)

    def bounding_events(self, seen: Array, shares: Array) -> tuple[Limits, Limits]:
        """The least plausible outcomes that were seen, and the most plausible if all were."""
        order = ascending(contour := as_rows(self.contour))
        contour, shares, seen = (pick(as_rows(a), order) for a in (contour, shares, seen))
        tails, all_seen = (
            flipped(running(flipped(shares))),
            flipped(running(flipped(1 - seen))) == 0,
        )
        rest = previous(contour)
        rounded = (rest < 1) * self.precision.computed
        lower = Limits(tails, all_seen * complement(rest), all_seen * rest * rounded)
        return lower, Limits(running(shares), contour, 0)

    def critical_gambles(self, inner: Representation) -> Iterator[Array]:
        return _nested_events(self.contour.argsort().argsort())

    def max_entropy(self) -> Array:
        """In the order of the contour, the set is a p-box."""
        contour = as_rows(self.contour)
        order = contour.argsort(-1)
        high = np.take_along_axis(contour, order, -1)
        low = np.zeros_like(high)
        low[:, -1] = 1
        return np.take_along_axis(_taut_string(low, high), order.argsort(-1), -1)

    def min_entropy(self) -> Array:
        """The point mass on the most plausible outcome is a member, and has no entropy."""
        return floats(np.arange(self.n) == as_rows(self.contour).argmax(-1)[:, None])


class PBox(ClosedForm):
    """`{p : lower_cdf <= cumsum(p) <= upper_cdf}`: a probability box (Ferson et al. 2003)."""

    kind = "p-box"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=True)
    has_precise_pass = quick_outcome_bounds = True

    @staticmethod
    def between(lower_cdf: Array, upper_cdf: Array, precision: Precision) -> "PBox":
        """Check the bounds, and settle their rounding in place."""
        n, cdfs = lower_cdf.shape[-1], (lower_cdf, upper_cdf)
        slack, ends = tolerance(precision.eps, n), nearly_one(precision.eps, n)
        for name, cdf in zip(("lower_cdf", "upper_cdf"), cdfs, strict=True):
            refuse(cdf > 1 + max(slack, ends), f"{name} is above 1", cdf)
            peak = np.maximum.accumulate(cdf, axis=-1)
            refuse(cdf < peak * (1 - slack), f"{name} decreases", cdf)
            cdf[...] = peak
            # Like a distribution, a cdf may end a little off one. Later outcomes get nothing.
            ended = (peak >= peak[..., -1:]) & (peak >= 1 - max(slack, ends))
            cdf[ended | (peak >= 1 - slack * precision.computed)] = 1
        low, high = cdfs if precision.eps else map(fractions, cdfs)
        if np.any(short := high[..., -1] < 1):
            index = first(short)
            raise sure_loss(f"upper_cdf ends at {high[index][-1]}, not 1", index, [n - 1])
        low[..., -1] = high[..., -1]
        uncross(low, high, slack, "lower_cdf is above upper_cdf")
        if precision.computed:  # bounds that differ only by rounding leave no room between them
            np.maximum.accumulate(np.where(low >= high * (1 - slack), high, low), axis=-1, out=low)
        return PBox(n, low.shape[:-1], (low, high), precision)

    def cone(self) -> Cone:
        return _cdf_cone(*self.data)

    def allocate(self, gambles: Array) -> Allocation:
        """A p-box is a belief function, with a focal interval for each horizontal slice of it.

        Each slice's mass goes to the lowest payoff in its interval. So an outcome gets the slices
        that contain it and lie in its basin: the run of outcomes in which its payoff is lowest.
        """
        (low, high), (first, last) = self.data, basins(gambles)
        top = np.minimum(high, pick(low, last))
        bottom = np.maximum(previous(low), pick(previous(high), first))
        masses, errors = gaps(top, bottom, self.precise)
        return Allocation(masses, None, errors)

    def greedy_rule(self) -> Rule:
        return Rule(BAND, *map(as_rows, self.data))

    def admits(self, least: Array, most: Array) -> Any:
        """Check the tails as well as the cdf, since a cdf near one hides rare outcomes."""
        low, high = self.data
        least_tail, most_tail = (flipped(previous(running(flipped(p)))) for p in (least, most))
        if self.precision.computed:  # `1 - cdf` inherits the cdf's absolute rounding error
            slack = total(most - least)[..., None]
            least_tail, most_tail = least_tail - slack, most_tail + slack
        heads = (low <= running(most)) & (running(least) <= high)
        return (heads & (complement(high) <= most_tail) & (least_tail <= complement(low))).all(-1)

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        above, below = self.data[::sign]
        return gaps(above, previous(below), self.precise)

    def critical_gambles(self, inner: Representation) -> Iterator[Array]:
        return _nested_events(np.arange(self.n))

    def max_entropy(self) -> Array:
        return _taut_string(*map(as_rows, self.data))

    def min_entropy(self) -> Array:
        """Dynamic programming for a shortest path from level 0 of the cdf to level 1.

        A vertex's cdf takes only values that one of the two bounds takes. It can stay at such a
        level until the lower bound passes it, and then jump as high as the upper bound. A jump
        costs its term of the entropy.
        """
        low, high = map(as_rows, self.data)
        count, n = low.shape
        if n > PBOX_OUTCOMES:
            raise TooLargeError(
                f"the lower entropy of a p-box is limited to {PBOX_OUTCOMES:,} outcomes"
            )
        rows, levels = np.arange(count), np.sort(np.hstack([np.zeros((count, 1)), low, high]))
        costs, after, outcome = np.zeros(levels.shape), *np.zeros((2, *levels.shape), np.intp)
        for at in reversed(range(2 * n)):
            level, later = levels[:, at, None], levels[:, at + 1 :]
            outcome[:, at] = np.minimum((low <= level).sum(-1), n - 1)
            ways = entropy_terms(later - level) + costs[:, at + 1 :]
            ways[later > high[rows, outcome[:, at], None]] = np.inf
            costs[:, at], after[:, at] = ways.min(-1), at + 1 + ways.argmin(-1)
        found, here, after[:, -1] = np.zeros((count, n)), np.zeros(count, np.intp), 2 * n
        while (here < 2 * n).any():
            there = after[rows, here]
            found[rows, outcome[rows, here]] += levels[rows, there] - levels[rows, here]
            here = there
        return found


def _nested_events(ranks: Array) -> Iterator[Array]:
    """The indicators of the outcomes up to each rank, and of the rest, with either sign."""
    for part in chunks(len(ranks), 4 * len(ranks)):
        heads = ranks <= np.arange(part.start, part.stop)[:, None]
        events = floats(np.vstack([heads, ~heads]))
        yield np.vstack([-events, events])


def _taut_string(low: Array, high: Array) -> Array:
    """The cdf of greatest entropy between two others is the shortest path between them."""
    return run(taut_string.within_band, low.size * (2 + low.shape[1] // 2), low, high)


def choquet(levels: Array, outcomes: Array, precise: bool) -> Allocation:
    """The member that attains a Choquet integral.

    `levels[k]` is the probability of `outcomes[:k + 1]`, so each outcome gets the rise in level.
    """
    masses, errors = gaps(levels, previous(levels), precise)
    return Allocation(masses, outcomes, errors)


def _cdf_cone(low: Array, high: Array) -> Cone:
    """`low <= cumsum(p) <= high`, with a variable for each sum, so that the size is linear."""
    n = len(low)
    identity, sums = Matrix.identity(n), box_cone(low[:-1], high[:-1], total_mass=False)
    before = Matrix(np.arange(1, n), np.arange(n - 1), np.ones(n - 1), (n, n))
    rows = Matrix.blocks([[None, sums.rows], [identity, before - identity]])
    image = Matrix.blocks([[identity, Matrix.zeros(n, n)]])
    return Cone(image, rows, np.append(sums.equal, np.ones(n, bool)))
