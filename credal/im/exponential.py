"""Exact contours of a count whose law is an exponential family in one continuous parameter.

A family on `0..N` is given by its `steps`: `log p(x + 1) - log p(x) = theta - steps[x]`. It must be
the law of a sum of `N` independent trials, as the binomial and the noncentral hypergeometric are.
Then Hoeffding's (1963) inequality says where the mass lies, and a whole-number mean is also the
mode (Darroch 1964). A Poisson count is a limit of such sums. It is cut to a run of counts outside
which its probabilities underflow, and Bernstein's inequality takes the place of Hoeffding's.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from credal.im.tables import LOG_ETA_TIE, UNDERFLOW_DEPTH, nonzero_columns, row_chunks
from credal_solvers.arithmetic.rationals import Array

# A probability below exp(-this) is lost to rounding when it is added to one.
NEGLIGIBLE_DEPTH = 45


def log_table(steps: Array, thetas: Array) -> Array:
    """The log-probability of each count at each theta, which may be infinite."""
    finite = np.where(np.isfinite(thetas), thetas, 0)
    # Extended precision keeps the long sum's rounding from splitting ties.
    carrier = np.concatenate([[0], -steps.cumsum(dtype=np.longdouble)]).astype(float)
    counts, table = np.arange(len(steps) + 1.0), np.empty((len(thetas), len(carrier)))
    for rows in row_chunks(table):
        weights = np.multiply(finite[rows, None], counts, out=table[rows])
        weights += carrier
        weights -= weights.max(1, keepdims=True)
        weights -= np.log(np.exp(weights[:, nonzero_columns(weights)]).sum(1, keepdims=True))
    table[np.isinf(thetas)] = -np.inf
    table[thetas == -np.inf, 0] = table[thetas == np.inf, -1] = 0
    return table


class Tails(NamedTuple):
    below: float  # P(Y <= y)
    above: float  # P(Y >= x)
    ceiling: float  # Chernoff's bound 2 eta(y, theta) on the contour, here and at any higher theta


class OneSidedContour:
    """The contour of the count `y` at each theta above its estimate. Below the estimate it is one.

    As theta rises, each count `x > y` in turn ties with `y` in relative likelihood, and then fits
    better. The *rival* is the first count above `y` that does not yet fit better. Between two ties
    the contour is `P(Y <= y) + P(Y >= rival)`, which may fall and then rise; just past a tie it
    drops. Regions and suprema are found by branch and bound over runs of rivals.
    """

    def __init__(self, steps: Array, y: int, variance: float) -> None:
        """No tail is heavier than a normal one of this `variance`: for `N` trials, `N / 4`."""
        self._steps, self._y, self._last, self._variance = steps, y, len(steps), variance
        # A count beyond this ties with `y` only where the contour has underflowed.
        self._farthest = min(self._last, y + 2 * self._reach(UNDERFLOW_DEPTH))
        self._ties: dict[int, float] = {}
        self.estimate, self._log_peak = self._fit(y)

    def mirrored(self) -> "OneSidedContour":
        """The contour below the estimate, as a function of `-theta`."""
        return OneSidedContour(-self._steps[::-1], self._last - self._y, self._variance)

    def __call__(self, theta: float) -> float:
        return self._contour(theta, self._rival(theta))

    def supremum(self, low: float, high: float, open_low: bool) -> float:
        """The highest contour from `low` to `high`: at one of these, or at a tie between them."""
        first = self._rival(low, open_low)
        best = self._contour(low, first)
        runs = [(first, self._farthest)]
        while runs and best < 1:
            first, last = runs.pop()
            if first > last or (start := max(low, self._tie(first - 1))) >= high:
                continue
            end = min(self._tie(last), high)
            if first == last:
                best = max(best, self._contour(end, last))
            elif self._range(start, end, first, last)[1] > best:
                runs += _halves(first, last)
        return best

    def region(self, alpha: float) -> list[tuple[float, float]]:
        """The pieces on which the contour exceeds `alpha`. The first starts at minus infinity."""
        if self._y == self._last:
            return [(-math.inf, math.inf)]
        pieces = [(-math.inf, self._tie(self._y + 1))]
        runs = [(self._farthest + 1, self._farthest + 1), (self._y + 2, self._farthest)]
        while runs:
            first, last = runs.pop()
            found: Iterable[tuple[float, float]] = ()
            if first == last:
                found = self._between_ties(first, alpha)
            elif first < last:
                ends = self._tie(first - 1), self._tie(last)
                least, most = self._range(*ends, first, last)
                if least > alpha:
                    found = [ends]
                elif most > alpha:
                    runs += _halves(first, last)
            for low, high in found:
                pieces.append((pieces.pop()[0] if low == pieces[-1][1] else low, high))
        return pieces

    def _range(self, low: float, high: float, first: int, last: int) -> tuple[float, float]:
        """Limits on the contour from `low` to `high`, where the rival goes from `first` to `last`.

        The lower tail falls with theta. The upper tail rises with it, and falls with the rival.
        """
        start, end = self._tails(low, last), self._tails(high, first)
        return end.below + start.above, min(start.below + end.above, start.ceiling)

    def _between_ties(self, x: int, alpha: float) -> Iterator[tuple[float, float]]:
        """The region's pieces between the ties of `x - 1` and of `x`: at most one at each end."""
        from scipy.optimize import brentq, minimize_scalar

        def excess(theta: float) -> float:
            return self._contour(theta, x) - alpha

        low = self._tie(x - 1)
        if (start := self._tails(low, x)).ceiling <= alpha:
            return
        high = self._tie(x) if x <= self._farthest else low + 1
        while x > self._farthest and excess(high) > 0:
            high += high - low
        end = self._tails(high, x)
        left, right = start.below + start.above > alpha, end.below + end.above > alpha
        dip = high if left else low
        if left and right:
            if end.below + start.above <= alpha:  # else each tail's least value settles it
                dip = minimize_scalar(
                    excess, bounds=(low, high), method="bounded", options={"xatol": 1e-12}
                ).x
            if dip == high or excess(dip) > 0:
                yield low, high
                return
        if left:
            yield low, brentq(excess, low, dip, xtol=1e-14)
        if right:
            yield brentq(excess, dip, high, xtol=1e-14), high

    def _rival(self, theta: float, just_above: bool = False) -> int:
        """The first count above `y` that fits theta no better than `y`, or `_farthest + 1`."""
        rivals, margin = (
            range(self._y + 1, self._farthest + 1),
            -LOG_ETA_TIE if just_above else LOG_ETA_TIE,
        )
        return rivals.start + bisect_left(
            rivals, True, key=lambda x: (theta - self._tie(x)) * (x - self._y) <= margin
        )

    def _tie(self, x: int) -> float:
        """The theta at which `eta(x, theta) = eta(y, theta)`."""
        if x not in self._ties:
            gap = self._fit(x)[1] - self._log_peak + self._steps[self._y : x].sum()
            self._ties[x] = float(gap) / (x - self._y)
        return self._ties[x]

    def _contour(self, theta: float, x: int) -> float:
        if x == self._y + 1:
            return 1.0
        return 0.0 if theta == math.inf else min(1.0, sum(self._tails(theta, x)[:2]))

    def _tails(self, theta: float, x: int) -> Tails:
        first, mass = self._law(theta, UNDERFLOW_DEPTH)
        up_to_y = mass[: max(0, self._y + 1 - first)]
        at_y = mass[self._y - first] if 0 <= self._y - first < len(mass) else 0.0
        above = mass[max(0, x - first) :].sum() if x <= self._farthest else 0.0
        return Tails(float(up_to_y.sum()), float(above), 2 * at_y / math.exp(self._log_peak))

    def _fit(self, x: int) -> tuple[float, float]:
        """The theta that makes `x` most probable, by Newton's method, and that log-probability."""
        if x in (0, self._last):
            return (math.inf if x else -math.inf) if self._last else math.nan, 0.0
        theta = (self._steps[x - 1] + self._steps[x]) / 2
        while True:
            first, mass = self._law(theta, NEGLIGIBLE_DEPTH)
            offsets = np.arange(first - x, first - x + len(mass), dtype=float)
            bias = mass @ offsets
            shift = -bias / (mass @ offsets**2 - bias**2)
            theta += shift
            if -bias * shift < 1e-14:
                return float(theta), math.log(mass[x - first]) - bias * shift / 2

    def _law(self, theta: float, depth: float) -> tuple[int, Array]:
        """The first count that is not negligible, and the probabilities from there on."""
        mode = int(self._steps.searchsorted(theta))
        reach = self._reach(depth)
        first = max(0, mode - reach)
        falling = (theta - self._steps[mode : mode + reach]).cumsum()
        rising = (self._steps[first:mode] - theta)[::-1].cumsum()[::-1]
        mass = np.exp(np.concatenate([rising, [0], falling]))
        return first, mass / mass.sum()

    def _reach(self, depth: float) -> int:
        """How far from the mean a tail's probability is below `exp(-depth)`."""
        return 2 + int(math.sqrt(2 * depth * self._variance))


def _halves(first: int, last: int) -> list[tuple[int, int]]:
    """A run of counts cut in two, in the order that makes a stack give the lower half first."""
    middle = (first + last) // 2
    return [(middle + 1, last), (first, middle)]
