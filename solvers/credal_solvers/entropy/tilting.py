"""Exponential tilting: the least `q @ f` over the distributions with `KL(q, p) <= radius`.

The minimiser is `q ~ p exp(-t f)`, at the rate `t` where its divergence equals the radius (Csiszar
1975). The divergence rises with `t`, with derivative `t Var(f)`, towards `-log P(f = min f)`. From
that radius on, all the mass lies on the least payoff.

`tilts` is a kernel for `jit.run`, which bounds its own errors. `precise_tilt` is for what it leaves
in doubt.
"""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array, fractions
from credal_solvers.arithmetic.tolerances import OVERFLOW, UNDERFLOW

NUMBA_OPTIONS = {"fastmath": False}

# Below this radius `-t E[f] - log Z` cancels, so the divergence is summed from positive terms.
SMALL_RADIUS = 0.05
# The Taylor coefficients of `(y exp(y) - exp(y) + 1) / y**2`, last first, and where they suffice.
SERIES = tuple(float(c) for c in (np.arange(1, 14) / np.cumprod(np.arange(2.0, 15)))[::-1])
SERIES_REACH = 0.3
# Sums are taken in blocks of this length, which keeps their error small.
BLOCK = 32
# `exp(-VANISHING)` is negligible beside the ratio of any two floats.
VANISHING = 1600
# Bisection alone would reach the precision of floats in fewer steps than this.
STEPS = 200
# The least positive float.
TINY = 5e-324
# The digits that `precise_tilt` gets right, and the further ones that it works with.
DIGITS, GUARD_DIGITS = 40, 40


def tilts(gambles: Array, centres: Array, radii: Array) -> tuple[Array, Array, Array]:
    """The minimisers, the error of each of their masses, and the further error of each minimum.

    The gambles and the balls each have one row, or as many as the other.
    """
    count, n = max(len(gambles), len(centres)), gambles.shape[1]
    masses, errors, regret = np.zeros((count, n)), np.zeros((count, n)), np.zeros(count)
    work = np.zeros((3, n))
    for row in range(count):
        f, s = gambles[row % len(gambles)], row % len(centres)
        regret[row] = _tilt(f, centres[s], radii[s, 0], masses[row], errors[row], work)
    return masses, errors, regret


def _tilt(f: Array, p: Array, radius: float, q: Array, errors: Array, work: Array) -> float:
    """Write one minimiser and its errors, and return the further error of the minimum.

    That is infinite where floats will not do. The rows of `work` receive the payoffs less the
    least, the payoffs less the most probable one, both in units of their span, and scratch.
    """
    n, gaps, centred, terms = len(f), work[0], work[1], work[2]
    least, most, mode = np.inf, -np.inf, 0
    for i in range(n):
        q[i] = p[i]
        if p[i] > 0:
            least, most, mode = min(least, f[i]), max(most, f[i]), i if p[i] > p[mode] else mode
    span, rounding = most - least, EPS * (min(n, BLOCK) + n // BLOCK + 8) / 2
    if span == 0 or radius == 0:
        return 0.0
    if not (UNDERFLOW < span < np.inf and radius > UNDERFLOW):
        return np.inf
    nearest = 1.0
    for i in range(n):
        above = p[i] > 0 and f[i] > least
        gaps[i], terms[i] = (f[i] - least) / span if above else 0.0, 0.0 if above else 1.0
        centred[i] = (f[i] - f[mode]) / span if p[i] > 0 else 0.0
        nearest = min(nearest, gaps[i]) if above else nearest
    bottom = _dot(p, terms)  # the probability of the least payoff
    for i in range(n):
        terms[i] = 1 - terms[i]
    # The radius from which all the mass lies on the least payoff.
    limit = -np.log(bottom) if bottom < 0.5 else -np.log1p(-_dot(p, terms))
    if bottom < UNDERFLOW or abs(radius - limit) <= 4 * rounding * limit:
        return np.inf
    if radius > limit:
        for i in range(n):
            q[i] = (1 - terms[i]) * p[i] / bottom
        return 0.0
    if nearest * OVERFLOW < 1:
        return np.inf
    t, mean, variance, miss = _rate(p, radius, nearest, q, work, rounding)
    # By duality, the minimum moves by `1 / t` for each unit of radius, and `t` by `1 / (t Var)`.
    if not miss < 1e-3 * t * t * variance:
        return np.inf
    for i in range(n):
        errors[i] = q[i] * (rounding + 2 * EPS * t * (gaps[i] + mean))
    return (miss / t + n * TINY / bottom) * span + TINY


def _rate(
    p: Array, radius: float, nearest: float, q: Array, work: Array, rounding: float
) -> tuple[float, float, float, float]:
    """Find the rate, and leave its tilt in `q`.

    Returns the rate, the mean and the variance of the gaps, and how far the divergence may be from
    the radius. By Hoeffding's lemma the divergence is at most `t**2 / 8`, which starts the bracket.
    """
    low, high, last = np.sqrt(8 * radius) / 2, VANISHING / nearest, np.inf
    spread = _variance(p, work)[1]
    t = min(np.sqrt(2 * radius / (spread + TINY)), (2 - np.log(spread + TINY)) / np.sqrt(nearest))
    for _ in range(STEPS):
        divergence, error, mean, variance = _divergence(p, t, radius, q, work, rounding)
        miss, goal = abs(divergence - radius), radius - error / 4  # so as to end inside the ball
        if abs(divergence - goal) <= error / 4:
            break
        low, high = (t, high) if divergence < goal else (low, t)
        step = np.log(goal / divergence) * divergence / (t * t * variance)
        following, last = _guarded(t, step, low, high, last)
        if following == t:
            break
        t = following
    else:
        miss = np.inf
    return t, mean, variance, miss + error


def _guarded(t: Any, step: Any, low: Any, high: Any, last: Any) -> tuple[Any, Any]:
    """Newton's step in `log t`, or bisection if that leaves the bracket or is not shrinking.

    Returns the next rate, and the limit on the step after it.
    """
    if abs(step) < min(last, 50):
        following = t * np.exp(step)
        if low <= following <= high:
            return following, abs(step) * 9 / 10
    return np.sqrt(low) * np.sqrt(high), last + 50


def _divergence(
    p: Array, t: float, radius: float, q: Array, work: Array, rounding: float
) -> tuple[float, float, float, float]:
    """Write the tilt at this rate. Returns its divergence, that one's error, and two moments."""
    gaps, centred, terms = work[0], work[1], work[2]
    for i in range(len(p)):
        terms[i] = np.exp(-t * gaps[i])
    scale = _dot(p, terms)
    for i in range(len(p)):
        q[i] = p[i] / scale * terms[i]
    mean = _dot(q, gaps)
    shift, variance = _variance(q, work)
    if radius >= SMALL_RADIUS:
        drift = EPS * t * np.sqrt(variance) * t * (np.sqrt(variance) + mean)
        error = rounding * (1 + t * mean) - EPS * np.log(scale) + drift
        return -t * mean - np.log(scale), error, mean, variance
    # With `y = -t (f - E_q[f])`, the sum of `p (y exp(y) - exp(y) + 1)` is `1 - exp(-divergence)`.
    for i in range(len(p)):
        terms[i] = _excess(t * (shift - centred[i])) if p[i] > 0 else 0.0
    divergence = -np.log1p(-min(_dot(p, terms), 1 - EPS))
    return divergence, radius * (2 * rounding + EPS * (32 + 4 * t * mean)), mean, variance


def _variance(q: Array, work: Array) -> tuple[float, float]:
    """The mean and the variance of the payoffs less the most probable one, so as not to cancel."""
    centred, terms = work[1], work[2]
    shift = _dot(q, centred)
    for i in range(len(q)):
        terms[i] = (centred[i] - shift) ** 2
    return shift, _dot(q, terms)


def _excess(y: float) -> float:
    """`y exp(y) - exp(y) + 1`, with a small relative error."""
    if abs(y) > SERIES_REACH:
        return (y - 1) * np.exp(y) + 1
    series = 0.0
    for coefficient in SERIES:
        series = series * y + coefficient
    return series * y * y


def _dot(left: Array, right: Array) -> float:
    whole = 0.0
    for start in range(0, len(left), BLOCK):
        part = 0.0
        for i in range(start, min(start + BLOCK, len(left))):
            part += left[i] * right[i]
        whole += part
    return whole


def precise_tilt(f: Array, p: Array, radius: Fraction) -> Array:
    """One minimiser in `Fraction`s, whose change from `p` is right to `DIGITS` digits.

    Only the factors `exp(-t f)` are rounded. So gambles that tie by symmetry still tie exactly.
    """
    gaps = fractions(np.where(p > 0, f - f[p > 0].min(), 0))
    if not radius or not gaps.any():
        return p
    levels, places = np.unique(gaps, return_inverse=True)
    masses = np.zeros(len(levels), object)
    np.add.at(masses, places, p)
    digits = DIGITS + max(0, -_decimal(radius).adjusted())
    with localcontext(Context(digits + GUARD_DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)):
        levels, masses = (np.array(list(map(_decimal, a))) for a in (levels / levels[-1], masses))
        factors = _precise_factors(levels, masses, _decimal(radius), Decimal(10) ** -(digits + 15))
    # The least exponent turns factors that cannot matter into zeros, and keeps fractions short.
    rounded = Context(digits, Emin=levels[1].adjusted() - VANISHING // 2).plus
    weights = p * np.array([Fraction(rounded(factor)) for factor in factors])[places]
    return weights / weights.sum()


def _precise_factors(gaps: Array, p: Array, radius: Decimal, tolerance: Decimal) -> Array:
    """`exp(-t gaps)` at the right rate, for gaps that rise from 0 to 1, in `Decimal`s."""
    if radius >= -p[0].ln():
        return np.array([Decimal(not gap) for gap in gaps])
    low, high, last = (8 * radius).sqrt() / 2, (VANISHING - p[0].ln()) / gaps[1], Decimal(50)
    t = (2 * radius / (p @ (gaps - p @ gaps) ** 2)).sqrt().min(high)
    while True:
        factors = np.exp(-t * gaps)
        scale = p @ factors
        q = p * factors / scale
        mean = q @ gaps
        divergence, slope = -t * mean - scale.ln(), t * t * (q @ (gaps - mean) ** 2)
        low, high = (t, high) if divergence < radius else (low, t)
        usable = divergence > 0 and slope > tolerance**2
        step = (radius / divergence).ln() * divergence / slope if usable else last
        following, last = _guarded(t, step, low, high, last)
        if abs(following - t) <= tolerance * t:
            return factors
        t = following


def _decimal(value: Any) -> Decimal:
    return Decimal(value.numerator) / value.denominator
