"""The digamma function, and the sums of digammas whose extremes need no global search."""

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.roots import roots, water_level

# From here on, two terms of the asymptotic series are good to 1e-18.
ASYMPTOTIC_FROM = 1e4


def digamma(offset: Array, shift: Array | float = 0.0) -> Array:
    """`psi(offset + shift)` in extended precision, so that differences survive huge offsets."""
    from scipy.special import psi

    x = np.add(offset, shift, dtype=np.longdouble)
    rough = x.astype(float)
    value = psi(rough).astype(np.longdouble)
    if (large := rough > ASYMPTOTIC_FROM).any():
        inverse = 1 / rough[large]
        value[large] = np.log(x[large]) - inverse * (1 / 2 + inverse / 12)
    value[rough == 0] = -np.inf
    return value


def digamma_change(offset: Array, shift: Array) -> Array:
    """`psi(offset + shift) - psi(offset)` for a complex `shift`, which survives huge offsets."""
    from scipy.special import log1p, psi

    x = offset + shift
    change = psi(x) - psi(offset)
    if (large := np.minimum(offset, x.real) > ASYMPTOTIC_FROM).any():
        series = log1p(shift / offset) + shift / (x * offset) * (1 / 2 + (1 / x + 1 / offset) / 12)
        change[large] = series[large]
    return np.asarray(change)


def trigamma(x: Array) -> Array:
    """The slope of the digamma function."""
    from scipy.special import zeta

    return zeta(2, x)


def minus_tetragamma(x: Array) -> Array:
    """Minus the trigamma function's slope, to within 3%, which is enough for a Newton step."""
    return 2 / x**3 + 1 / (x * (x + 1) + 0.42)


def water_fill(offsets: Array, weights: Array, total: float) -> Array:
    """The `t >= 0` that sums to `total` and maximises `weights @ psi(offsets + t)`.

    This is water-filling (Boyd and Vandenberghe 2004, 5.5.3). The objective is concave, so `t` is
    optimal if the slopes `weights * trigamma(offsets + t)` are equal wherever `t > 0`, and no
    greater elsewhere.
    """
    from scipy.special import zeta

    t = fill_to_level(offsets, np.ones(len(offsets)), total)
    if (weights == weights[0]).all():
        return t
    t = (t + total / len(t)) / 2
    # Newton's method: linearise each `1 / slope`, which is convex, and water-fill the result.
    for _ in range(200):
        x = offsets + t
        slope = trigamma(x)
        width = weights * slope**2 / (2 * zeta(3, x))
        t, before = fill_to_level(1 / (weights * slope) - t / width, width, total), t
        t = np.maximum(t, before / 10 * (offsets == 0))
        if (abs(t - before) <= 1e-11 * x).all():
            break
    return t * (total / t.sum())


def fill_to_level(floors: Array, widths: Array, total: float) -> Array:
    """The amounts `widths * max(level - floors, 0)`, at the level where they sum to `total`."""
    floors = floors - floors.min()
    return np.maximum(-water_level(-floors, total, widths) - floors, 0) * widths


def min_overlap_sum(shared: Array, first: Array, second: Array, total: Array) -> Array:
    """Elementwise, the least `psi(y + first) + psi(y + second) - psi(y)` for `y - shared` in
    `[0, total]`.

    The trigamma function is log-convex, so the slope changes sign at most once, from minus to plus.
    """

    def ratio(y: Array, at: Array) -> tuple[Array, Array]:
        """The log of the rising slope over the falling one, and its derivative in `log(y)`."""
        a, b = y + first[at], y + second[at]
        rising, falling = trigamma(a) + trigamma(b), trigamma(y)
        return np.log(rising / falling), y * (
            minus_tetragamma(y) / falling - (minus_tetragamma(a) + minus_tetragamma(b)) / rising
        )

    # The turning point lies less than a half above the geometric mean of `first` and `second`.
    mean = np.sqrt(first * second)
    turn = np.where(mean > 0, mean + 0.5, 0)
    if (near := (mean > 0) & (shared < mean + 1) & (shared + total > mean)).any():
        low, high = np.log(mean[near]), np.log(mean[near] + 1)
        turn[near] = np.exp(
            roots(lambda u: ratio(np.exp(u), near), np.log(turn[near]), low, high, 1e-7)
        )
    t = np.clip(turn - shared, 0, total)
    small, large = np.minimum(first, second), np.maximum(first, second)
    value = digamma(shared + large, t)
    apart = small > 0  # elsewhere two terms cancel, even if both are infinite
    value[apart] += digamma((shared + small)[apart], t[apart]) - digamma(shared[apart], t[apart])
    return value


def max_overlap_sum(shared: Array, first: Array, second: Array, total: Array) -> Array:
    """Elementwise, the greatest `psi(shared + first + t) + psi(shared + second + total - t) -
    psi(shared)` for `t` in `[0, total]`.

    By concavity, the first two arguments are made as nearly equal as they can be.
    """
    t = np.clip((second - first + total) / 2, 0, total)
    value = digamma(shared + first, t) + digamma(shared + second, total - t)
    return np.subtract(value, digamma(shared), out=np.full_like(value, np.inf), where=shared > 0)
