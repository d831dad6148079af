"""Numbers and arrays in a saved file. A float is a JSON number, and an exact one is text."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from credal.common.checks import refuse
from credal.sets.saving.document import Fields, typed
from credal_solvers.arithmetic.rationals import Array, fraction, fractions, numbers
from credal_solvers.arithmetic.rounding import Precision

RATIO = re.compile(r"(-?[0-9]+)(?:/([0-9]+))?")


def write_number(value: Any) -> float | str:
    """A finite float as itself, and any other number as text, such as "1/3" or "inf"."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    # `Decimal` converts integers of any length, where `str` stops at 4,300 digits.
    top, bottom = map(Decimal, fraction(value).as_integer_ratio())
    return str(top) if bottom == 1 else f"{top}/{bottom}"


def read_number(value: Any, name: str) -> Any:
    """A JSON number as itself, and text as a `Fraction` or an infinity."""
    if value in ("inf", "-inf"):
        return float(value)
    if type(typed(value, name, int, float, str)) is not str:
        return value
    if not (ratio := RATIO.fullmatch(value)) or not Decimal(ratio[2] or 1):
        raise ValueError(
            f'{name} holds {value!r:.40}, which is no number or fraction such as "1/3"'
        )
    return Fraction(int(Decimal(ratio[1])), int(Decimal(ratio[2] or 1)))


def read_fraction(value: Any, name: str) -> Fraction:
    return fraction(read_number(value, name))


def write_array(array: Array, repeats: bool = True) -> Any:
    """Nested lists. Without `repeats`, a leading axis that was broadcast gets length one."""
    if not array.size:
        return {"empty": list(array.shape)}
    if not repeats:
        array = array[tuple(slice(None if stride else 1) for stride in array.strides[:-1])]
    if array.dtype == bool:
        return array.astype(np.int8).tolist()
    if array.dtype == object or not np.isfinite(array).all():
        return np.frompyfunc(write_number, 1, 1)(array).tolist()
    return array.tolist()


def _array(value: Any, name: str) -> Array:
    """What `write_array` wrote, with its entries not yet checked."""
    if type(typed(value, name, list, dict)) is dict:
        if 0 not in (shape := typed(value["empty"], name, list)):
            raise ValueError(f"{name} is not empty")
        return np.zeros(shape, np.intp)
    return np.array(value, object)


def read_array(
    value: Any, name: str, exact: bool | None = None, signed: bool = False, infinite: bool = False
) -> Array:
    """Floats or `Fraction`s, with at least one axis. By default they are exact if any is text."""
    array = _array(value, name)
    kinds = set(map(type, array.flat))
    if list in kinds:
        raise ValueError(f"{name} has rows of different lengths")
    if kinds <= {float, int}:
        array = array.astype(float)
    else:
        array = np.frompyfunc(lambda entry: read_number(entry, name), 1, 1)(array)
    if exact is None:
        exact = array.dtype == object and Fraction in map(type, array.flat)
    if array.dtype == object and exact:
        array = fractions(array)
        refuse(not infinite and abs(array) == math.inf, f"{name} is infinite", array)
    else:
        array = numbers(array.astype(float, copy=False), name, exact, infinite)
    refuse(not signed and array < 0, f"{name} is negative", array)
    return array


def read_positions(value: Any, name: str, size: int, axes: int | None = 1) -> Array:
    """Whole numbers from 0 to `size - 1`."""
    array = _array(value, name)
    if not set(map(type, array.flat)) <= {int} or axes not in (None, array.ndim):
        raise ValueError(f"{name} must be a list of whole numbers")
    array = array.astype(np.intp)
    refuse((array < 0) | (array >= size), f"{name} is not from 0 to {size - 1}", array)
    return array


def read_mask(value: Any, name: str) -> Array:
    return read_positions(value, name, 2, None).astype(bool)


def write_precision(precision: Precision) -> Fields:
    return {"rounding": float(precision.eps), "computed": bool(precision.computed)}


def read_rounding(fields: Fields) -> float:
    """The machine epsilon of the floats that a part was built from, or 0 if it is exact."""
    if not 0 <= (eps := typed(fields["rounding"], "rounding", int, float)) < 0.01:
        raise ValueError(f"rounding must be zero or a machine epsilon, not {eps}")
    return eps or 0


def read_precision(fields: Fields) -> Precision:
    return Precision(read_rounding(fields), typed(fields["computed"], "computed", bool))
