"""Numbers as they were typed: 0.1 is one tenth, and 0.3333333333333333 is one third.

Every array of numbers in the library is of one of two kinds. A float64 array stands for the
rational numbers that `fraction` reads from it. An object array holds `Fraction`s. Only the
values of a `Matrix` may mix the two, and only they may be `Deferred`.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]

EPS = float(np.finfo(float).eps)
# A float is taken for a decimal of up to this many significant digits, or else for a fraction with
# up to this denominator.
TYPED_DIGITS = 12
TYPED_DENOMINATOR = 10**6
# Up to this many numbers are read faster one by one than as an array.
VECTORISED_ABOVE = 24


class Deferred:
    """A nonzero rational number that is costly to find, and is found only when `fraction` asks.

    It allows no arithmetic but a change of sign, so its float cannot be taken for the number.

    Attributes:
        rounded: Its value, to within a few roundings.
        is_typed: Whether it was made from typed numbers only.
    """

    __slots__ = "_find", "_key", "is_typed", "rounded"

    def __init__(
        self, rounded: float, find: Callable[[int], Fraction], key: int, is_typed: bool
    ) -> None:
        """`find(key)` gives the number, or its negative."""
        self.rounded, self._find, self._key, self.is_typed = rounded, find, key, is_typed

    def exact(self) -> Fraction:
        size = abs(self._find(self._key))
        return size if self.rounded > 0 else -size

    def __neg__(self) -> "Deferred":
        return Deferred(-self.rounded, self._find, self._key, self.is_typed)

    def __abs__(self) -> "Deferred":
        return self if self.rounded > 0 else -self


def fraction(value: Any) -> Fraction:
    """The rational number that was typed.

    A float is the decimal if that has at most 12 significant digits, else a fraction with a
    denominator up to a million that rounds to it, else the shortest decimal.
    """
    if not isinstance(value, float):  # asked first, since the other tests are slow
        if isinstance(value, Fraction):
            return value
        if isinstance(value, Rational):  # NumPy's integers would overflow later
            return Fraction(int(value.numerator), int(value.denominator))
        if isinstance(value, str | Decimal):
            return Fraction(value)
        if isinstance(value, Deferred):
            return value.exact()
    value = float(value)
    return (not is_short(value) and convergent(value)) or _shortest_decimal(value)


def is_short(value: float) -> bool:
    """Whether a float is a decimal of at most `TYPED_DIGITS` significant digits."""
    return float(f"{value:.{TYPED_DIGITS}g}") == value


def _shortest_decimal(value: float) -> Fraction:
    return Fraction(*Decimal(repr(value)).as_integer_ratio())


def convergent(
    value: float, distance: float = 0.0, largest: float = TYPED_DENOMINATOR
) -> Fraction | None:
    """The first convergent of the continued fraction whose float is within `distance` of `value`.

    Returns None if its denominator would exceed `largest` or `TYPED_DENOMINATOR`.
    """
    top, bottom = value.as_integer_ratio()
    p, q, p_before, q_before, largest = 1, 0, 0, 1, min(largest, TYPED_DENOMINATOR)
    while True:
        term, top, bottom = top // bottom, bottom, top % bottom
        p, p_before = term * p + p_before, p
        q, q_before = term * q + q_before, q
        if q > largest:
            return None
        if abs(p / q - value) <= distance:
            return Fraction(p, q)


def is_simple_fraction(values: Array) -> Array:
    """Whether `convergent` finds a fraction for each float. Their magnitudes must be below ten."""
    simple, rest = np.zeros(len(values), bool), values
    q, q_before = np.ones(len(values)), np.zeros(len(values))
    with np.errstate(all="ignore"):
        while (small := abs(q) <= TYPED_DENOMINATOR).any():
            simple |= small & (np.rint(values * q) / q == values)
            rest = 1 / (rest - np.rint(rest))
            q, q_before = np.rint(rest) * q + q_before, q
    return simple


def fractions(values: Any) -> Array:
    """An array of what was typed, as `Fraction`s. Infinities stay floats."""
    values = np.asarray(values)
    flat = values.ravel()
    places: Any = slice(None)
    if values.dtype != object:
        flat, places = np.unique(flat, return_inverse=True)
    exact, decimal = np.empty(len(flat), object), np.zeros(len(flat), bool)
    if flat.dtype == float and len(flat) > VECTORISED_ABOVE:  # most are no simple fraction
        decimal = abs(flat) < 10
        decimal[decimal] = ~is_simple_fraction(flat[decimal])
        exact[decimal] = [*map(_shortest_decimal, flat[decimal].tolist())]
    rest = flat[~decimal].tolist()
    exact[~decimal] = [v if isinstance(v, float) and math.isinf(v) else fraction(v) for v in rest]
    return exact[places].reshape(values.shape)


def distinct(values: Array) -> tuple[Array, Array]:
    """A flat array without its repeats, and the place of each value in that.

    `Fraction`s are slow to compare. They count as repeats only if they are one object, as those
    that `fractions` makes from equal floats are.
    """
    if values.dtype != object:
        return np.unique(values, return_inverse=True)
    keys = np.fromiter(map(id, values.tolist()), np.uintp, len(values))
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return values[first], places


def floats(values: Array) -> Array:
    """The nearest floats, without a copy if they are floats already."""
    return values.astype(float, copy=False)


def nearest(value: Any) -> float:
    """The nearest float of the same sign, so that a number too small for floats is not zero."""
    try:
        return float(value) or math.ulp(0) * ((value > 0) - (value < 0))
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def nearest_floats(values: Array) -> Array:
    """`nearest` for each number of a flat array."""
    return np.array([nearest(value) if value else 0.0 for value in values.tolist()], float)


def compact(values: Array) -> Array:
    """The values as floats, which are cheaper, if those read back as the same numbers."""
    if values.dtype == object and abs(values).max(initial=0) < 1e300:
        rounded = floats(values)
        return rounded if (fractions(rounded) == values).all() else values
    return values


def numbers(values: Any, name: str, exact: bool = False, infinite: bool = False) -> Array:
    """A caller's array-like as float64, or as `Fraction`s if `exact`. It may share their memory.

    NaN is refused, and so are infinities unless `infinite`. Errors call the argument `name`.
    """
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    if array.dtype.kind in "OU":
        array = _parsed(np.asarray(values, dtype=object), name)
    elif array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.dtype == object and exact:
        rounded = np.array([v if isinstance(v, float) else 0.0 for v in array.flat])
    else:
        try:
            rounded = floats(array)
        except OverflowError:
            raise ValueError(
                f"{name} holds a number too large for a float; use exact=True"
            ) from None
    if not np.isfinite(rounded).all():
        bad = np.isnan(rounded) if infinite else ~np.isfinite(rounded)
        if bad.any():
            index = np.argwhere(bad.reshape(array.shape))[0].tolist()
            found = "NaN" if np.isnan(rounded[bad][0]) else "an infinite value"
            raise ValueError(f"{name} holds {found}" + (f" at index {index}" if index else ""))
    return fractions(array) if exact else rounded


def _parsed(array: Array, name: str) -> Array:
    """Convert text such as "1/3", and other objects, to `Fraction`s. Floats stay floats."""

    def parse(value: Any) -> Fraction | float:
        try:
            return float(value) if isinstance(value, float | np.floating) else fraction(value)
        except (TypeError, ValueError, ArithmeticError) as error:
            kind = ValueError if isinstance(value, str) else TypeError
            raise kind(f"{name} must hold numbers, not {value!r}") from error

    return np.array([parse(value) for value in array.flat], dtype=object).reshape(array.shape)


def is_written(values: Any) -> bool:
    """Whether an array-like has text, `Fraction`s or long integers, which floats might round."""
    if isinstance(values, list | tuple):
        return any(map(is_written, values))
    if isinstance(values, np.ndarray):
        kind = values.dtype.kind
        return kind in "OU" or (kind in "iu" and int(abs(values).max(initial=0)) > 2**53)
    return (
        abs(values) > 2**53
        if isinstance(values, int)
        else isinstance(values, str | Fraction | Decimal)
    )


class Ratios(NamedTuple):
    """Rational numbers `top / bottom` over one positive denominator, which saves taking gcds."""

    top: Array
    bottom: int

    @staticmethod
    def of(values: Any) -> "Ratios":
        bottoms = [int(value.denominator) for value in values]
        bottom = math.lcm(*set(bottoms))
        top = [int(v.numerator) * (bottom // own) for v, own in zip(values, bottoms, strict=True)]
        return Ratios(np.array(top, dtype=object), bottom)

    def fractions(self) -> Array:
        return np.array([Fraction(top, self.bottom) for top in self.top], dtype=object)
