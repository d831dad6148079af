"""The rounding error in a caller's numbers: how large it may be, and which numbers were meant.

A number is *typed* if it is a short decimal or a simple fraction, such as 0.3 or 1/3. It is taken
to be exact. Any other float is *computed*, such as `1 - 0.7 = 0.30000000000000004`, and stands for
any number within its rounding error.

Throughout, `eps` is the machine epsilon of the caller's floats, or zero for exact input, and
`terms` is the number of terms in a sum.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import (
    EPS,
    TYPED_DIGITS,
    VECTORISED_ABOVE,
    Array,
    Deferred,
    convergent,
    distinct,
    fraction,
    is_short,
    is_simple_fraction,
)
from credal_solvers.arithmetic.tolerances import (
    MEMBERSHIP_ROUNDINGS,
    MEMBERSHIP_RTOL,
    ROUNDING_EPSILONS,
    UNDERFLOW,
    UNIT_SUM_ATOL,
)

SINGLE_EPS = float(np.finfo(np.float32).eps)
# About this many values of an array are inspected to tell its precision.
SAMPLE_SIZE = 32
# In more float32 numbers than this, some would look like a remainder by chance.
FEW_SINGLES = 1000
# A multiple of one over this is a decimal of six places, which is quick to recognise.
DECIMAL_UNIT = 10**6


class Precision(NamedTuple):
    """The machine epsilon of a set's numbers, and whether any of them is computed.

    Precisions compare as tuples, so `max` gives the coarser one.
    """

    eps: float = EPS
    computed: bool = False


EXACT, TYPED, SINGLE = Precision(0), Precision(), Precision(SINGLE_EPS, True)


def tolerance(eps: float, terms: int = 1) -> float:
    """The relative rounding error to allow in a sum of computed numbers.

    In a long sum the error grows as the square root of the length, like a random walk (Higham and
    Mary 2019). Long sums are assumed to have been accumulated in at least single precision.
    """
    return eps and max(ROUNDING_EPSILONS * eps, 2 * math.sqrt(terms) * min(eps, SINGLE_EPS))


def small_share(rounding: float) -> float:
    """Below this share of a number, its rounding takes more than a third of another's digits."""
    return float(rounding ** (1 / 3))


def nearly_one(eps: float, terms: int) -> float:
    """How far from one a total probability may be."""
    return eps and max(UNIT_SUM_ATOL, tolerance(eps, terms) / 2)


def leeway(points: Any, eps: float, terms: int) -> Any:
    """The absolute error to allow in each probability when `points` are tested for membership."""
    if not eps:
        return 0
    return nearness(eps, terms) * (points + (smallest_normal(eps) or UNDERFLOW * (points > 0)))


def nearness(eps: float, terms: int) -> float:
    """The relative error to allow in each probability when a point is tested for membership."""
    several = MEMBERSHIP_ROUNDINGS * tolerance(min(eps, SINGLE_EPS), terms)
    return eps and max(tolerance(eps, terms), several, MEMBERSHIP_RTOL)


def smallest_normal(eps: float) -> float:
    """The size below which a float32 or float16 has an absolute error. It is zero for float64."""
    if eps < SINGLE_EPS:
        return 0.0
    half = np.finfo(np.float16)
    return float((half if eps == half.eps else np.finfo(np.float32)).smallest_normal)


def epsilon(*inputs: Any) -> float:
    """The machine epsilon of the coarsest floats among some array-likes.

    Short decimals such as 0.25 lose nothing in any type. Float32 values are recognised after a
    list has made them float64.
    """
    arrays = [x.data if hasattr(x, "nnz") and x.format != "dok" else x for x in inputs]
    arrays = [array for array in map(np.asarray, arrays) if array.dtype.kind == "f"]
    narrow = [array for array in arrays if array.itemsize < 8 and any_narrow(array)]
    eps = max([EPS, *(float(np.finfo(array.dtype).eps) for array in narrow)])
    if eps == EPS and _came_from_float32(_sample(arrays)):
        # A sample can mislead, so check that every value is either a float32 or typed.
        with np.errstate(over="ignore"):
            others = [array[array.astype(np.float32) != array] for array in arrays]
        if all(map(is_typed, _candidates(others))):
            return SINGLE_EPS
    return eps


def epsilons(values: Array, eps: float) -> Array:
    """Each number's own machine epsilon, in a model whose coarsest is `eps`.

    A typed number keeps its digits beside a float32. But `as_meant` may have made every float32
    round, and then any number may have been one.
    """
    if eps <= EPS:
        return np.full(values.shape, eps)
    narrow = _is_narrow(values)
    if not narrow.any() and _round_numbers([values], eps, 1) is not None:
        narrow |= True
    return np.where(narrow, eps, EPS)


def _is_narrow(values: Array) -> Array:
    """Which values are exactly a float32 or a narrower float, and no short decimal."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = values.astype(float, copy=False)
        return (values.astype(np.float32) == values) & (np.rint(values * 1e6) / 1e6 != values)


def any_narrow(array: Array) -> bool:
    """Whether some value is a float32 or a narrower float, and no short decimal."""
    return bool(_is_narrow(array.flat[:SAMPLE_SIZE]).any() or _is_narrow(array).any())


def without_remainders(probabilities: Array, eps: float) -> Array:
    """With zero for what is left of a subtraction such as `1 - 0.7 - 0.3`. It may not be a copy.

    A remainder is no larger than rounding, and is negative or has only a few bits, which a truly
    small probability has not. `eps` itself is kept, since people use it as a floor, unless its row
    has a larger remainder. Then it is one too, or a sequence such as `1 - cdf` would rise again.
    """
    if not eps or probabilities.dtype == object:
        return probabilities
    small = np.asarray(probabilities <= tolerance(eps))  # `abs` would copy a large array
    small &= probabilities >= -tolerance(eps)
    small &= probabilities != 0
    if not small.any():
        return probabilities
    values = probabilities[small]
    recognisable = eps == EPS or (eps == SINGLE_EPS and probabilities.size <= FEW_SINGLES)
    small[small] = (values < 0) | recognisable & (values % (eps / 16) == 0)
    if (values == eps).any():
        has_larger = (small & (probabilities > eps)).any(axis=-1, keepdims=True)
        small &= (probabilities != eps) | has_larger
    return np.where(small, 0, probabilities) if small.any() else probabilities


def _sample(arrays: Iterable[Array]) -> list[float]:
    """A few finite values, evenly spaced through each array."""
    parts = (array.flat[:: array.size // SAMPLE_SIZE | 1].tolist() for array in arrays)
    return [value for part in parts for value in part if math.isfinite(value)]


def _came_from_float32(values: list[float]) -> bool:
    """Whether some float64 values were float32 once, as far as their digits can tell.

    Each must be a short decimal or exactly a float32. A short binary fraction is a float32 by
    chance, and so is an exact multiple of `2**-24` such as a binomial probability. So at least one
    must have a long mantissa, and finer bits than that.
    """
    found = False
    for value in values:
        if abs(value) < 1e38 and float(f"{value:.6g}") != value:
            if float(np.float32(value)) != value:
                return False
            found |= _is_irregular(value) and not (value * 2**24).is_integer()
    return found


def were_printed_as_single(arrays: Sequence[Array], eps: float) -> bool:
    """Whether numbers that were taken for float64 look like float32 values read from a text file.

    Typed numbers can look so too, so this is asked only of a set that would otherwise be empty.
    """
    if eps != EPS or any(array.dtype == object for array in arrays):
        return False
    values = {float(f"{value:.12g}") for value in _sample(arrays) if abs(value) < 1e38}
    long = [value for value in values if float(f"{value:.7g}") != value]
    return len(long) > 1 and all(float(str(np.float32(value))) == value for value in long)


def as_single(values: Array) -> Array:
    """The float32 values that these were printed from, as float64."""
    return values.astype(np.float32).astype(float)


def _is_irregular(value: float) -> bool:
    """Whether its mantissa is long, and is more than a sum of a few powers of two."""
    mantissa = abs(value.as_integer_ratio()[0])
    # `m ^ m >> 1` has a bit set at each end of a run of ones.
    return mantissa.bit_length() > 16 and (mantissa ^ mantissa >> 1).bit_count() > 6


def is_typed(value: Any) -> bool:
    """Whether a number is a short decimal, a simple fraction, or one that no float stands for."""
    if not isinstance(value, float):
        if isinstance(value, Deferred):
            return value.is_typed
        if abs(value) > 1e300 or fraction(float(value)) != value:
            return True
        value = float(value)
    return is_short(value) or convergent(value) is not None


def are_typed(values: Array) -> Array:
    """`is_typed` for each number of a flat array. Most computed floats are told apart at once."""
    values, places = distinct(values)
    typed = np.ones(len(values), bool)
    if values.dtype != object and len(values) > VECTORISED_ABOVE:
        sizes = abs(values).clip(UNDERFLOW, 10)
        digits = sizes * 10 ** (TYPED_DIGITS - np.ceil(np.log10(sizes) - 1e-13))
        typed = (abs(digits - np.rint(digits)) < 0.01) | is_simple_fraction(sizes)
    typed[typed] = [*map(is_typed, values[typed].tolist())]
    return typed[places]


def is_computed(values: Array, eps: float) -> bool:
    """Whether any of the numbers is computed. In float32 or float16, all but 0, 1 and -1 may be."""
    if eps > EPS:
        return bool(((values != 0) & (abs(values) != 1)).any())
    return not all(map(is_typed, _candidates([values])))


def is_long(values: Array) -> Array:
    """A quick mask of the floats that may be computed. The rest are decimals of six places."""
    with np.errstate(over="ignore"):
        return (np.rint(values * DECIMAL_UNIT) / DECIMAL_UNIT != values) | (abs(values) > 1e6)


def computed_rows(row: Array, values: Array, height: int) -> Array:
    """A mask of the rows that hold a computed number, given the row of each value."""
    found, last, every = np.zeros(height, bool), np.full(height, -1), np.arange(len(row))
    last[row] = every
    # `are_typed` is slow. One value usually shows a row to be computed, so each row's last is tried
    # first, and the rest only in rows that are still undecided.
    for tried in last[last >= 0], every:
        tried = tried[~found[row[tried]]]
        found[row[tried[~are_typed(values[tried])]]] = True
    return found


def has_long_decimals(row: Array, values: Array, height: int) -> bool:
    """Whether some row of typed floats holds a decimal of over six significant digits.

    Products of two such numbers can differ by less than rounding: `0.99999999 * 1.00000001 < 1`.
    """
    if not (long := is_long(values)).any():
        return False
    row, values = row[long], values[long]
    typed = distinct(values[~computed_rows(row, values, height)[row]])[0]
    return any(is_short(v) and float(f"{v:.6g}") != v for v in typed.tolist())


def _candidates(arrays: Sequence[Array]) -> Iterable[Any]:
    """The values that may be computed. A sample comes first, so that a scan can end early."""
    yield from _sample(array for array in arrays if array.dtype != object)
    for array in arrays:
        if array.dtype == object:
            yield from distinct(array.ravel())[0]
        else:
            rest = array[is_long(array)]
            yield from distinct(rest[np.isfinite(rest)])[0].tolist()


def as_meant(arrays: Sequence[Array], eps: float, terms: int) -> tuple[list[Array], Precision]:
    """Replace computed numbers by round ones, if each is within its rounding error of one.

    So `1 - 0.7` becomes 0.3, and ties come out as they do for typed numbers. One value can be near
    a round number by chance, so nothing changes unless all are. In float32 or float16 even that can
    be chance, so those still count as computed.

    Returns:
        The arrays, and their precision.
    """
    if not eps:
        return list(arrays), EXACT
    if (meant := _round_numbers(arrays, eps, terms)) is None:
        return list(arrays), Precision(eps, True)
    if changes := sorted(pair for pair in meant.items() if pair[0] != pair[1]):
        old, new = np.array(changes).T
        places = [old.searchsorted(array).clip(max=len(old) - 1) for array in arrays]
        arrays = [np.where(old[at] == a, new[at], a) for a, at in zip(arrays, places, strict=True)]
    return list(arrays), Precision(eps, eps > EPS)


def as_computed(values: Array, eps: float, terms: int) -> Array:
    """A settled set's numbers as floats that show their rounding, to compare with another set's.

    Settling hides it in two ways. A float32 that was renormalised looks like a float64, so it is
    made a float32 again. And `as_meant` may have rounded a number in the other set only, so each
    number that is near a round one is made round here too.
    """
    values, places = distinct(values)
    if eps > EPS:
        sizes, single = abs(values), np.finfo(np.float32)
        long = ~are_typed(values) & (sizes > single.smallest_normal) & (sizes < single.max)
        values[long] = as_single(values[long])
    else:
        values = np.array([_nearby_round_number(v, eps, terms) or v for v in values.tolist()])
    return values[places]


def _round_numbers(arrays: Sequence[Array], eps: float, terms: int) -> dict[float, float] | None:
    """The round number for each value that needs one, or None if some value has none."""
    meant: dict[float, float] = {}
    for value in _candidates(arrays):
        if value not in meant:
            found = _nearby_round_number(value, eps, terms)
            # A typed number among float32 ones must not be moved by their rounding.
            is_moved = found != value and eps > EPS and not _is_narrow(np.array(value))
            if found is None or (is_moved and abs(found - value) > tolerance(EPS, terms)):
                return None
            meant[value] = found
    return meant


def _nearby_round_number(value: float, eps: float, terms: int) -> float | None:
    """The short decimal or simple fraction within a float's rounding error, or None."""
    if not isinstance(value, float) or not 0 < abs(value) < math.inf:
        return value
    if eps == EPS:
        # No other typed number is this near a decimal of six places, which is quick to find.
        near = round(value * 1e6) / 1e6 if abs(value) <= 1 else 0.0
        if abs(near - value) <= min(ROUNDING_EPSILONS * EPS, 1e-13 * abs(value)):
            return near
        if is_typed(value):
            return value
    rounding, size = min(tolerance(eps, terms), 1e-3), abs(value)
    # A small probability may be a difference of large ones, so its error may be absolute. Even so,
    # it must keep two thirds of its digits.
    distance = min(rounding * max(size, 1), eps ** (2 / 3) * size)
    # Round numbers are this far apart, so that few floats are near one by chance.
    spacing = distance * rounding**-0.3
    if spacing < 1e-300:
        return None
    decimal = round(value, -math.ceil(math.log10(spacing)))
    if abs(decimal - value) <= distance:
        return decimal
    # Fractions with denominators up to `q` are about `1 / q**2` apart.
    simple = convergent(value, distance, spacing**-0.5)
    return None if simple is None else float(simple)
