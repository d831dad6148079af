"""The range of a NumPy ufunc over an interval, for those ufuncs whose range is known."""

from functools import reduce
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# Ufuncs are listed by name, so that SciPy's are known without importing it. These never decrease
# in any argument, and their domains have no gaps.
RISING = {
    *("positive", "add", "maximum", "minimum", "floor", "ceil", "trunc", "rint", "sign"),
    *("exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "logaddexp"),
    *("sqrt", "cbrt", "arcsin", "arctan", "sinh", "tanh", "arcsinh", "arccosh", "arctanh"),
    *("expit", "log_expit", "logit", "erf", "erfinv", "ndtr", "log_ndtr", "ndtri"),
}
# These are monotone on either side of zero in each argument, so extreme at an end or at zero.
OTHERS = {
    *("negative", "subtract", "multiply", "divide", "reciprocal", "power", "float_power"),
    *("absolute", "fabs", "square", "cosh", "arccos", "erfc"),
}
KNOWN = RISING | OTHERS
# These take `Fraction`s to `Fraction`s.
RATIONAL = {
    *("positive", "negative", "absolute", "square", "maximum", "minimum"),
    *("add", "subtract", "multiply", "divide"),
}
POWERS = ("power", "float_power")


def image(ufunc: np.ufunc, lower: Any, upper: Any, others: list[Any], at: int) -> list[Any]:
    """The least and the greatest value of a ufunc as one argument goes from `lower` to `upper`.

    That argument has the position `at`, and `others` holds the other one, if there is one.
    """
    name = ufunc.__name__
    if name == "reciprocal":
        return image(np.divide, lower, upper, [1], 1)
    low, high, *others = _numbers([lower, upper, *others], name in RATIONAL)
    if np.any(low > high):
        raise ValueError("the Interval's lower end is above its upper end")
    with np.errstate(all="ignore"):
        if name in RISING:
            ends = [ufunc(*others[:at], x, *others[at:]) for x in (low, high)]
        else:
            ends = _extremes(ufunc, low, high, others, at)
    if any(np.any(end != end) for end in ends):
        raise ValueError(f"{name} is not defined on the whole of the Interval")
    return [end if np.ndim(end) else np.asarray(end).item() for end in ends]


def _extremes(ufunc: np.ufunc, low: Array, high: Array, others: list[Array], at: int) -> list[Any]:
    """The least and the greatest of the values at the two ends, and at zero if it lies between."""
    name = ufunc.__name__
    if name in POWERS and at == 1 and np.any(others[0] < 0):
        raise ValueError("a negative number has no power for some exponents in the Interval")
    if name == "divide" and at == 0 and np.any(others[0] == 0):
        raise ValueError("an Interval cannot be divided by zero")
    # `x ** c` for a negative `c`, and `c / x`, have a pole at zero.
    pole = (others[0] < 0) if name in POWERS and at == 0 else (name == "divide" and at == 1)
    around = (low < 0) & (high > 0)
    if np.any(pole & around):
        raise ValueError(f"the Interval has zero inside it, where {name} jumps between infinities")
    if np.any(pole) and np.any(pole & ((low == 0) | (high == 0))):
        # A zero at an end takes the sign of the side from which it is approached.
        low, high, *others = _numbers([low, high, *others], False)
        low, high = low + 0.0, np.where(high == 0, np.where(low < 0, -0.0, 0.0), high)
    points = [low, high, np.where(around, 0, low)] if np.any(around) else [low, high]
    values = [ufunc(*others[:at], x, *others[at:]) for x in points]
    return [reduce(extreme, values) + 0 for extreme in (np.minimum, np.maximum)]  # never -0.0


def _numbers(parts: list[Any], keep_fractions: bool) -> list[Array]:
    """The two ends and any other argument as floats, unless they may stay `Fraction`s."""
    arrays = [np.asarray(part) for part in parts]
    kinds = {array.dtype.kind for array in arrays}
    if not kinds <= set("biufO"):
        raise TypeError("an Interval combines only with real numbers")
    exact = keep_fractions and "O" in kinds and "f" not in kinds
    arrays[:2] = np.broadcast_arrays(*arrays[:2])
    return [array.astype(object if exact else float, copy=False) for array in arrays]
