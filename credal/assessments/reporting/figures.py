"""How a summary and a page write numbers that stand side by side."""

import math
from collections.abc import Iterable
from functools import lru_cache

from credal.common.wording import rounded

# Floats that agree in this many digits differ only by noise.
MAX_DIGITS = 12


@lru_cache(maxsize=4096)
def figure(value: float, digits: int) -> str:
    """A decimal with so many digits, or more if it is short or they come before the point.

    Examples:
        >>> figure(2 / 3, 4), figure(123456.789, 4)
        ('0.6667', '123457')
    """
    whole = len(f"{abs(value):.0f}") if abs(value) < 10**MAX_DIGITS else 0
    return rounded(float(value), max(digits, whole))


def digits_for(values: Iterable[float], least: int) -> int:
    """How many digits tell some numbers apart, and show about three digits of their spread.

    Examples:
        >>> digits_for([2050.21, 2050.24, math.inf], 4)
        7
    """
    distinct = {float(f"{value:.{MAX_DIGITS}g}") for value in values if math.isfinite(value)}
    if len(distinct) > 1:
        size, spread = max(map(abs, distinct)), max(distinct) - min(distinct)
        least = max(least, 3 + int(math.log10(size / spread)))
    tries = range(least, MAX_DIGITS)
    enough = (n for n in tries if len({figure(value, n) for value in distinct}) == len(distinct))
    return next(enough, MAX_DIGITS)


def level_name(level: float) -> str:
    """As a table heads it: `2.5%`, or `median`."""
    return "median" if level == 0.5 else percent(level)


def percent(chance: float) -> str:
    """Such as `2.5%`."""
    return f"{100 * chance:.9g}%"
