"""Refusing an argument that is too large, before anything is spent on reading it.

A range, a space or a broadcast array takes no memory however long it is, so these checks look only
at lengths. A nested list is judged by its first row.
"""

import math
from collections.abc import Sized
from typing import Any

from credal.errors import TooLargeError

# The most outcomes on the last axis of any array, and the most values of one variable.
MAX_AXIS_LENGTH = 2**26
# No length shows that a set has too many vertices or facets, so their enumeration has a time limit.
ENUMERATION_SECONDS = 10.0


def check_count(count: int, unit: str, name: str, limit: int) -> None:
    """Raise if the argument `name` has more than `limit` of something, such as cells."""
    if count > limit:
        raise TooLargeError(f"{name} has {count:,} {unit}, and the limit is {limit:,}")


def check_entries(values: Any, name: str, limit: int) -> None:
    """Raise if `values` has more than `limit` entries in all."""
    check_count(math.prod(_shape(values)), "entries", name, limit)


def check_outcomes(values: Any, name: str) -> None:
    """Raise if the last axis of `values` has too many outcomes."""
    if shape := _shape(values):
        check_count(shape[-1], "outcomes", name, MAX_AXIS_LENGTH)


def _shape(values: Any) -> tuple[int, ...]:
    """The shape that `values` would have as an array, found without building one."""
    if isinstance(values, list | tuple) and values:
        return len(values), *_shape(values[0])
    if hasattr(values, "shape"):
        return values.shape
    if isinstance(values, range):  # `len` overflows on a huge range
        return (max(0, -((values.start - values.stop) // values.step)),)
    is_sequence = isinstance(values, Sized) and not isinstance(values, str | bytes)
    return (len(values),) if is_sequence else ()
