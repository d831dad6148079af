"""The representation error of floats: how far each lies from the number that was typed.

The float 0.1 exceeds one tenth by 5.6e-18. That matters once nearly equal numbers are subtracted.
Converting each float to a `Fraction` is slow, so most errors are found in float arithmetic.
"""

from fractions import Fraction

import numpy as np

from credal_solvers.arithmetic.rationals import (
    VECTORISED_ABOVE,
    Array,
    fraction,
    is_simple_fraction,
)

# The range of the vectorised method. For each decade, the scale moves 15 significant digits before
# the decimal point. It is at most 1e22, the largest power of ten that is exactly a float.
DECADES = np.array([float(f"1e{exponent}") for exponent in range(-8, 2)])
SCALES = np.array([float(10 ** (23 - decade)) for decade in range(len(DECADES))])


def residues(values: Array) -> Array:
    """`fraction(x) - x` for each float `x` of a vector, to within `1e-30 * x`."""
    found, one_by_one = np.zeros(len(values)), np.ones(len(values), bool)
    if len(values) > VECTORISED_ABOVE:
        in_range = (values >= DECADES[0]) & (values < DECADES[-1])
        found[in_range], unsure = _to_shortest_decimal(values[in_range])
        one_by_one[in_range] = unsure | is_simple_fraction(values[in_range])
    distinct, places = np.unique(values[one_by_one], return_inverse=True)
    found[one_by_one] = np.array([float(fraction(x) - Fraction(x)) for x in distinct.tolist()])[
        places
    ]
    return found


def _to_shortest_decimal(values: Array) -> tuple[Array, Array]:
    """The step to the shortest decimal, of 15 to 17 digits, that rounds to each float.

    Also returns a mask of the cases that are too close to call.
    """
    scale, half_ulp = SCALES[DECADES.searchsorted(values, "right")], np.spacing(values) / 2
    rest, lost = _exact_product(values, scale)
    rest = rest - np.rint(rest) + lost
    found, unsure = np.full(len(values), np.nan), np.frexp(values)[0] == 0.5
    for _ in range(3):
        rest -= np.rint(rest)
        distance = abs(rest) / (scale * half_ulp)
        nearest = np.isnan(found) & (distance < 1)
        unsure |= (abs(distance - 1) < 1e-9) | nearest & (abs(rest) > 0.5 - 1e-9)
        found = np.where(nearest, -rest / scale, found)
        rest, scale = 10 * rest, 10 * scale
    return found, unsure


def _exact_product(left: Array, right: Array) -> tuple[Array, Array]:
    """The rounded product and its rounding error (Dekker 1971)."""
    product, (a, b), (c, d) = left * right, _split(left), _split(right)
    return product, a * c - product + a * d + b * c + b * d


def _split(values: Array) -> tuple[Array, Array]:
    """Veltkamp's splitting into two floats of 26 bits, whose products are exact."""
    spread = values * (2**27 + 1)
    high = spread - (spread - values)
    return high, values - high
