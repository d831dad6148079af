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
    slack = {ray: sum(map(mul, row, ray)) for ray in rays}
    kept = {ray: rays[ray] | bit for ray in rays if slack[ray] == 0}
    inside = {ray: rays[ray] for ray in rays if slack[ray] > 0}
    for outside, tight in ((ray, rays[ray]) for ray in rays if slack[ray] < 0):
        # Only a ray that shares enough constraints can be adjacent, or lie between two others.
        near = {r: both for r in rays if (both := rays[r] & tight).bit_count() >= len(row) - 2}
        for ray in near.keys() & inside:
            if sum(near[ray] & both == near[ray] for both in near.values()) == 2:
                between = (
                    slack[ray] * o - slack[outside] * r for o, r in zip(outside, ray, strict=True)
                )
                kept[whole(between)] = near[ray] | bit
    return kept if equal else kept | inside


def whole(values: Iterable[Fraction | int]) -> Ray:
    """The least positive multiple in integers."""
    values = list(values)
    scale = math.lcm(*(value.denominator for value in values))
    integers = [int(value * scale) for value in values]
    divisor = math.gcd(*integers) or 1
    return tuple(value // divisor for value in integers)
