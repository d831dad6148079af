"""The extreme rays of a small cone, in integers and without cddlib.

This is the double description method (Motzkin and others 1953; Fukuda and Prodon 1996). Each ray
comes with a bit for each constraint that is tight at it.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from operator import mul

Ray = tuple[int, ...]


def extreme_rays(
    rows: Iterable[Sequence[int]], equal: Iterable[bool], n: int, most: float = math.inf
) -> list[Ray] | None:
    """Those of `{x >= 0 : rows @ x >= 0, and = 0 where equal}`, in `n` dimensions.

    The result is None if at any step they are more than `most`.
    """
    rays = {tuple(int(j == k) for j in range(n)): 2**n - 1 - 2**k for k in range(n)}
    for at, (row, is_equal) in enumerate(zip(rows, equal, strict=True), n):
        rays = cut(rays, row, is_equal, 1 << at)
        if len(rays) > most:
            return None
    return list(rays)


def cut(rays: dict[Ray, int], row: Sequence[int], equal: bool, bit: int) -> dict[Ray, int]:
    """The extreme rays of a cone once `row @ x >= 0`, or `= 0`, holds as well.

    `rays` has the bits of each ray's tight constraints, and `bit` is that of the new one.
    """
    kept: dict[Ray, int] = {}
    inside: list[tuple[int, Ray, int]] = []
    outside: list[tuple[int, Ray, int]] = []
    for ray, tight in rays.items():
        if slack := sum(map(mul, row, ray)):
            (inside if slack > 0 else outside).append((slack, ray, tight))
        else:
            kept[ray] = tight | bit
    masks, needed = list(rays.values()), len(row) - 2
    for down, outer, outer_tight in outside:
        # Two rays are adjacent if no third is tight wherever both are. A ray that has only as many
        # tight constraints as it needs has independent ones, so then counting them is enough.
        is_simple = outer_tight.bit_count() == needed + 1
        for up, inner, inner_tight in inside:
            if (shared := outer_tight & inner_tight).bit_count() >= needed and (
                is_simple or [mask & shared for mask in masks].count(shared) == 2
            ):
                between = [up * a - down * b for a, b in zip(outer, inner, strict=True)]
                kept[_primitive(between)] = shared | bit
    return kept if equal else kept | {ray: tight for _, ray, tight in inside}


def whole(values: Iterable[Fraction | int]) -> Ray:
    """The least positive multiple in integers."""
    values = list(values)
    scale = math.lcm(*(value.denominator for value in values))
    return _primitive([int(value * scale) for value in values])


def _primitive(integers: list[int]) -> Ray:
    divisor = math.gcd(*integers) or 1
    return tuple([value // divisor for value in integers])
