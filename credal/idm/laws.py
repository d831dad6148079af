"""The exact posterior laws of log odds, under one Dirichlet prior.

A probability `p` is passed as its logit, `log(p / (1 - p))`, which keeps both tails accurate and
changes sign when the statistic does. `logit(x)` is that of being strictly below `x`.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import special
from scipy.special import log_expit

from credal.idm.beta import beta_cdf, beta_logit, beta_quantile
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.roots import root
from credal_solvers.special import convolution
from credal_solvers.special.digamma_sums.terms import Terms, disjoint, within
from credal_solvers.special.laplace_inversion import GammaRatios, GammaSum, LaplaceInversion

# Quadrature has an absolute error, so it gives no quantile at a level beyond 1e-6.
QUADRATURE_LOGIT = 13.82
# A root search treats a statistic beyond this as infinite.
NEARLY_INFINITE = 1e200


class Law(Protocol):
    def logit(self, x: float) -> float: ...
    def quantile(self, logit: float) -> float: ...


class PointMass(NamedTuple):
    value: float

    def logit(self, x: float) -> float:
        return math.inf if self.value < x else -math.inf

    def quantile(self, logit: float) -> float:
        return self.value


class NumericalLaw(NamedTuple):
    """A law whose quantiles are found by a root search.

    Attributes:
        logit_below: The logit of its distribution function.
        centre: Roughly its mean, where the search starts.
        spread: Roughly its standard deviation.
        ends: Its range.
        max_logit: The most extreme level, of either sign, at which it is accurate.
    """

    logit_below: Callable[[float], float]
    centre: float
    spread: float
    ends: tuple[float, float] = (-NEARLY_INFINITE, NEARLY_INFINITE)
    max_logit: float = math.inf

    def logit(self, x: float) -> float:
        return self.logit_below(x)

    def quantile(self, logit: float) -> float:
        if abs(logit) > self.max_logit:
            raise ArithmeticError("the level is too extreme for quadrature: the limit is 1e-6")
        normal = math.copysign(special.ndtri_exp(log_expit(-abs(logit))), logit)
        start, tolerance = self.centre + self.spread * normal, 1e-11 * min(self.spread, 1)
        return root(
            lambda x: self.logit_below(x) - logit, start, self.spread / 4, tolerance, self.ends
        )


def by_quadrature(law: Law) -> bool:
    """Whether its probabilities come from quadrature, and so have an absolute error."""
    return isinstance(law, NumericalLaw) and law.max_logit < math.inf


class TransformedBeta:
    """An increasing function `value(y)` of the logit `y` of a Beta(a, b), with its inverse."""

    finite = 1.0

    def __init__(self, a: float, b: float, value: Callable[..., Any], y: Callable[..., Any]):
        self.a, self.b = a, b
        self.value, self.y = np.errstate(all="ignore")(value), np.errstate(all="ignore")(y)
        self.ends = (float(self.value(-np.inf)), float(self.value(np.inf)))

    def logit(self, x: float) -> float:
        return float(beta_logit(self.a, self.b, self.y(np.clip(x, *self.ends))))

    def quantile(self, logit: float) -> float:
        return float(self.value(beta_quantile(self.a, self.b, logit)))

    def cdf(self, x: Array) -> Array:
        return beta_cdf(self.a, self.b, self.y(np.clip(x, *self.ends)))

    def ppf(self, share: Array) -> Array:
        logit = special.logit(np.clip(share, 1e-18, 1 - 2e-16))
        return np.minimum(self.value(beta_quantile(self.a, self.b, logit)), NEARLY_INFINITE)

    @cached_property
    def width(self) -> float:
        """The length of its central 90% interval."""
        return float(np.ptp(self.ppf(self.finite * np.array([0.05, 0.95]))))


def log_beta(weight: float, a: float, b: float) -> TransformedBeta:
    """`weight * log(Beta(a, b))`."""
    sign = math.copysign(1, weight)
    return TransformedBeta(
        *((a, b) if weight > 0 else (b, a)),
        lambda y: weight * log_expit(sign * y),
        lambda x: sign * (x / weight - np.log(-np.expm1(x / weight))),
    )


def logit_below_zero(shapes: Array, rates: Array) -> float:
    """The logit that `rates @ G < 0` for independent Gammas."""
    shapes, rates = shapes[rates != 0], rates[rates != 0]
    if (rates > 0).all() or (rates < 0).all():
        return math.inf if (rates < 0).any() else -math.inf
    return LaplaceInversion(GammaSum(shapes, rates / abs(rates).max())).logit(0)


def log_odds_law(weights: Array, members: Array, shapes: Array) -> Law | None:
    """The law of `weights @ log(members @ G)` for independent Gammas, if it can be had exactly.

    The weights must add up to zero within each group of cells.
    """
    if (members @ shapes == 0).any():  # only a denominator can vanish
        return PointMass(math.inf)
    terms = Terms.of(weights, members[:, shapes > 0], shapes[shapes > 0])
    weights, members, shapes, sums = terms.weights, terms.members, terms.offsets, terms.sums
    if not len(weights):
        return PointMass(0.0)
    inside = within(members, members)
    crossing = ~disjoint(members) & ~inside & ~inside.T
    if len(weights) == 2 and inside.sum() == 3:
        inner = inside.sum(1).argmax()
        return log_beta(weights[inner], sums[inner], (members[1 - inner] ^ members[inner]) @ shapes)
    variance = weights**2 @ special.zeta(2, sums)
    centre, spread = float(weights @ special.psi(sums)), math.sqrt(variance)
    if not crossing.any():
        return _nested_law(weights @ inside, weights, sums)
    if len(weights) == 2:
        return _ratio_law(terms, centre, spread)
    if len(weights) == 4 and crossing.sum() == 2:
        i, j = np.argwhere(crossing)[0]
        return _independence_law(terms, i, j, centre, spread)
    return None


def _nested_law(beneath: Array, weights: Array, sums: Array) -> Law:
    """The law for events that are disjoint or nested.

    Their sums of Gammas split into independent Betas, so the moment generating function is a
    product of ratios of gamma functions. `beneath` is each event's weight plus that of the events
    inside it.
    """
    rates = np.concatenate([beneath, beneath - weights])
    kept = abs(rates) > 1e-13 * abs(weights).sum()
    powers = np.repeat([1.0, -1.0], len(weights))
    tails = LaplaceInversion(GammaRatios(powers[kept], np.tile(sums, 2)[kept], rates[kept]))
    low, high = np.clip(tails.transform.ends, -NEARLY_INFINITE, NEARLY_INFINITE)
    return NumericalLaw(tails.logit, tails.centre, tails.spread, (low, high))


def _ratio_law(terms: Terms, centre: float, spread: float) -> Law:
    """Two events that overlap: `log(A / B) < x` is linear in the Gammas."""
    above, under = terms.members[np.argsort(-terms.weights)]
    weight = terms.weights.max()

    def logit(x: float) -> float:
        half = min(max(x / weight / 2, -300), 300)
        return logit_below_zero(terms.offsets, above * math.exp(-half) - under * math.exp(half))

    return NumericalLaw(logit, centre, spread)


def _independence_law(terms: Terms, i: int, j: int, centre: float, spread: float) -> Law | None:
    """`weight * log(row * column / cell)`, if that is what the four terms are.

    The ratio is `u + (1 - u) w / v` for the independent Betas `u = P(row)`, `v = P(column | row)`
    and `w = P(column | not row)`.
    """
    row, column, weight = terms.members[i], terms.members[j], terms.weights[i]
    others = np.delete(np.arange(4), [i, j])
    cell, whole = terms.members[sorted(others, key=lambda term: terms.members[term].sum())]
    if not (
        np.array_equal(cell, row & column)
        and not ((row | column) & ~whole).any()
        and np.allclose(terms.weights[[j, *others]] / weight, [1, -1, -1], rtol=0, atol=1e-14)
    ):
        return None
    quarters = np.array([cell, row & ~column, column & ~row, whole & ~row & ~column])
    a, b, c, d = quarters @ terms.offsets

    def logit(x: float) -> float:
        # Below one, the ratio is less than r if w / v < (r - u) / (1 - u). Above one, it is more
        # than r if v / w < (1 - u) / (r - u). Either is a sum of three logs that falls below zero.
        log_r = min(max(x / weight, -700), 700)
        top, bottom = ((c, d), (a, b)) if log_r <= 0 else ((a, b), (c, d))
        parts = [log_beta(sign, *ab) for sign, ab in ((1, top), (-1, bottom)) if ab[1] > 0]
        parts += [_row_part(log_r, a + b, c + d)] if log_r else []
        # Unless it is much narrower, the first part makes the smoothest integrand.
        order = sorted(parts, key=lambda part: part.width * (3 if part is parts[0] else 1))
        tail = float(special.logit(convolution.cdf(order, 0.0)))
        return tail if (log_r <= 0) == (weight > 0) else -tail

    return NumericalLaw(logit, centre, spread, max_logit=QUADRATURE_LOGIT)


def _row_part(log_r: float, a: float, b: float) -> TransformedBeta:
    """`abs(log((r - u) / (1 - u)))` for `u` a Beta(a, b), and infinite where `u > r`."""
    sign, excess = math.copysign(1, log_r), -math.expm1(-log_r)
    part = TransformedBeta(
        a,
        b,
        lambda y: sign * (log_r + np.log1p(np.maximum(excess * np.exp(y), -1))),
        lambda x: np.log(np.expm1(sign * x - log_r) / excess),
    )
    part.finite = float(part.cdf(np.array(np.inf)))
    return part
