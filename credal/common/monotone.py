"""The range of a NumPy ufunc over an interval, for those ufuncs whose range is known."""

from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# By name, so that SciPy's are known without importing it. Each is defined on an interval, and is
# monotone on either side of zero in each argument, so it is extreme at an end or at zero.
RATIONAL = {
    *("negative", "positive", "absolute", "square", "reciprocal"),
    *("add", "subtract", "multiply", "divide", "maximum", "minimum"),
}
IRRATIONAL = {
    *("exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "logaddexp"),
    *("sqrt", "cbrt", "power", "float_power", "fabs", "floor", "ceil", "trunc", "rint", "sign"),
    *("arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    *("expit", "log_expit", "logit", "erf", "erfc", "erfinv", "ndtr", "log_ndtr", "ndtri"),
}
KNOWN = RATIONAL | IRRATIONAL
POWERS = ("power", "float_power")


def image(ufunc: np.ufunc, lower: Any, upper: Any, others: list[Any], at: int) -> list[Any]:
    """The least and the greatest value as the argument at `at` goes from `lower` to `upper`."""
    name = ufunc.__name__
    if name == "reciprocal":
        return image(np.divide, lower, upper, [1], 1)
    low, high, *others = _numbers([lower, upper, *others], name in RATIONAL)
    if np.any(low > high):
        raise ValueError("the Interval's lower end is above its upper end")
    if name in POWERS and at == 1 and np.any(others[0] < 0):
        raise ValueError("a negative number has no power for some exponents in the Interval")
    pole = others[0] < 0 if name in POWERS and at == 0 else name == "divide" and at == 1
    if np.any(pole & (low < 0) & (high > 0)):
        raise ValueError(f"the Interval has zero inside it, where {name} jumps between infinities")
    if np.any(pole & ((low == 0) | (high == 0))):
        # A zero at an end takes the sign of the side from which it is approached.
        low, high, *others = _numbers([low, high, *others], False)
        low, high = low + 0.0, np.where(high == 0, np.where(low < 0, -0.0, 0.0), high)
    middle = np.where((low < 0) & (high > 0), 0, low)
    with np.errstate(all="ignore"):
        values = np.array([ufunc(*others[:at], x, *others[at:]) for x in (low, middle, high)])
    if np.any(values != values):
        raise ValueError(f"{name} is not defined on the whole of the Interval")
    ends = (np.asarray(end + 0) for end in (values.min(0), values.max(0)))  # + 0 clears -0.0
    return [end if end.ndim else end.item() for end in ends]


def _numbers(parts: list[Any], keep_fractions: bool) -> list[Array]:
    """All as floats, unless some are `Fraction`s that may stay so."""
    arrays = [np.asarray(part) for part in parts]
    kinds = {array.dtype.kind for array in arrays}
    if not kinds <= set("biufO"):
        raise TypeError("an Interval combines only with real numbers")
    exact = keep_fractions and "O" in kinds and "f" not in kinds
    return [array.astype(object if exact else float, copy=False) for array in arrays]
