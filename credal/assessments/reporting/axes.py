"""An axis with round ticks that suits some numbers: linear, or logarithmic if they span decades."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

# Positive values get a logarithmic axis if the greatest is this many times the least.
LOG_RATIO = 50
# Probabilities get one if any is below the first, and a short axis if all are below the second.
RARE, SMALL = 0.01, 0.2
MAX_TICKS = 6


class Axis(NamedTuple):
    """It runs from its first tick to its last."""

    ticks: list[float]
    log: bool = False

    def place(self, value: float) -> float:
        """Where a value lies, in percent of the axis. One beyond an end is put at that end."""
        low, high = self.ticks[0], self.ticks[-1]
        value = min(max(value, low), high)
        if self.log:
            value, low, high = map(math.log, (value, low, high))
        return round(100 * (value - low) / (high - low), 1)


def probability_axis(values: Iterable[float]) -> Axis:
    """For probabilities. Zero and one have no say, since they stand for no bound.

    Examples:
        >>> probability_axis([0, 2e-6, 4e-5])
        Axis(ticks=[1e-06, 3e-06, 1e-05, 3e-05, 0.0001], log=True)
    """
    inner = [value for value in values if value not in (0, 1)] or [0.5]
    if 0 < min(inner) < RARE and max(inner) < 1:
        return _logarithmic(min(inner) / 1.01, max(inner))
    return _linear(min(0, *inner), SMALL if max(inner) < SMALL else max(1, *inner))


def value_axis(values: Iterable[float]) -> Axis:
    """For any numbers.

    Examples:
        >>> value_axis([12, 30, 85, math.inf]).ticks
        [0.0, 20.0, 40.0, 60.0, 80.0, 100.0]
    """
    finite = [value for value in values if math.isfinite(value)] or [0]
    low, high = min(finite), max(finite)
    least = min((value for value in finite if value > 0), default=math.inf)
    # Zero lies off such an axis, so it takes a far wider span to be worth that.
    if low >= 0 and high >= least * (LOG_RATIO if low else LOG_RATIO**2):
        return _logarithmic(least if low else least / 2, high)  # which leaves the end to zero
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 2 or 1), high + (abs(high) / 2 or 1)
    return _linear(low, high)


def _linear(low: float, high: float) -> Axis:
    power = math.floor(math.log10(max(high - low, 1e-300))) - 1
    for digit in 1, 2, 5, 10, 20, 50:
        step = float(f"{digit}e{power}")
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first < MAX_TICKS:
            break
    return Axis([float(f"{digit * at}e{power}") for at in range(first, max(last, first + 1) + 1)])


def _logarithmic(low: float, high: float) -> Axis:
    first, last = math.floor(math.log10(max(low, 1e-250))), math.ceil(math.log10(max(high, 1e-249)))
    step = math.ceil((last - first) / (MAX_TICKS - 1))
    # Whole decades would leave a short span with few ticks, and much of the axis empty.
    finer = [float(f"{digit}e{power}") for power in range(first, last + 1) for digit in (1, 3)]
    finer = finer[max(bisect_right(finer, low) - 1, 0) : bisect_left(finer, high) + 1]
    if 2 < len(finer) <= MAX_TICKS:
        return Axis(finer, True)
    return Axis([float(f"1e{power}") for power in range(last, first - step, -step)][::-1], True)
