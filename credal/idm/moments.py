"""Moments of a mean under one Dirichlet, and the least and greatest variances over all priors."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import zeta

from credal.errors import CredalError
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.roots import root, roots
from credal_solvers.special.digamma import trigamma
from credal_solvers.special.digamma_sums.terms import Terms, disjoint, within


def moment_of_sum(parts: Sequence[tuple[Array, Array]], order: int) -> float:
    """A moment of a sum of independent means, each given by its payoffs and Dirichlet shapes."""
    total = np.eye(order + 1)[0]
    for payoffs, shapes in parts:
        own = _moments(payoffs, shapes, order)
        total = np.array(
            [
                sum(float(math.comb(k, j)) * total[j] * own[k - j] for j in range(k + 1))
                for k in range(order + 1)
            ]
        )
    return float(total[-1])


def _moments(payoffs: Array, shapes: Array, order: int) -> Array:
    """The moments from 0 to `order` of one mean.

    For independent Gammas, `payoffs @ G` is the mean times the independent `sum(G)`. Its cumulants
    are `(j - 1)! shapes @ payoffs**j`, which give the moments by the usual recursion.
    """
    sums = np.array([shapes @ payoffs**j for j in range(1, order + 1)])
    moments, size = np.ones(order + 1), shapes.sum()
    for k in range(1, order + 1):
        below = np.arange(k - 1, -1, -1)
        factors = np.cumprod(np.append(1, below[:-1]) / (size + below))
        moments[k] = (factors * sums[:k]) @ moments[below]
    return moments


def mean_variances(payoffs: Array, counts: Array, least: float, most: float) -> tuple[float, float]:
    """The range of a mean's variance, if the prior adds from `least` to `most` to the counts.

    The variance is the payoffs' sum of squares about their mean, over `A (A + 1)` for the total
    shape `A`. That is a concave function of the prior over a convex one, and so quasi-concave. It
    is least at a vertex, and greatest with the prior on the lowest and the highest payoff. The
    payoffs must ascend.
    """
    size = counts.sum()
    if not size:
        return 0.0, np.ptp(payoffs) ** 2 / 4 / (least + 1)
    deviations = payoffs - payoffs[counts.argmax()]  # which keeps the digits of a nearly sure one
    deviations -= counts @ deviations / size
    squares, (low, high) = counts @ deviations**2, deviations[[0, -1]]

    def variance(mass: float, first: float, second: float, share: float = 0.0) -> float:
        """With `mass` on two payoffs, of which the second has the `share`."""
        centre, total = first + share * (second - first), size + mass
        spread = share * (1 - share) * (second - first) ** 2 + size / total * centre**2
        return float((squares + mass * spread) / total / (total + 1))

    def greatest(mass: float) -> float:
        """The prior brings the mean as near as it can to the middle of the payoffs' range."""
        if not mass or low == high:
            return variance(mass, 0, 0)
        share = ((low + high) / 2 * (size + mass) / mass - low) / (high - low)
        return variance(mass, low, high, min(max(share, 0), 1))

    lower = min(variance(mass, abs(deviations).min(), 0) for mass in (least, most))
    upper = max(greatest(least), greatest(most))
    if least < most:
        from scipy.optimize import minimize_scalar

        span = math.log1p(most / size)
        peak = minimize_scalar(
            lambda y: -greatest(size * math.expm1(y * span)), bounds=(0, 1), options={"xatol": 1e-9}
        )
        upper = max(upper, -peak.fun)
    return lower, upper


def log_odds_variances(terms: Terms, s: float) -> tuple[float, float]:
    """The range of the variance of `weights @ log(members @ G)`, over the priors of one group.

    For disjoint events it is `weights**2 @ trigamma(shapes)`, less a constant for the sure event.
    That is convex in the prior: least where the slopes are level, and greatest at a vertex.
    """
    inside = within(terms.members, terms.members)
    beneath = terms.weights @ inside
    factors, sums = beneath**2 - (beneath - terms.weights) ** 2, terms.sums
    # Under one prior, the events may also be nested.
    if not s and (disjoint(terms.members) | inside | inside.T).all():
        return (variance := float(factors @ trigamma(sums))), variance
    own = ~terms.members.all(1)
    if (terms.members[own].sum(0) > 1).any():
        raise CredalError(
            "the variance of a log odds is bounded only if its events are disjoint, as for an odds "
            "ratio, or a relative risk with by=. With posterior(alpha), they may also be nested"
        )
    if not own.any():
        return 0.0, 0.0
    whole, factors, sums = factors[~own] @ trigamma(sums[~own] + s), factors[own], sums[own]
    lower = factors @ trigamma(sums + _water_fill(sums, factors, s))
    if not sums.all():
        return max(float(lower + whole), 0), math.inf
    least_fall = (factors * (trigamma(sums) - trigamma(sums + s))).min()
    upper = factors @ trigamma(sums) - least_fall * terms.members[own].any(0).all()
    return max(float(lower + whole), 0), max(float(upper + whole), 0)


def _water_fill(sums: Array, factors: Array, s: float) -> Array:
    """The `t` that adds up to `s` and minimises `factors @ trigamma(sums + t)`."""

    def amounts(level: float) -> Array:
        def excess(log: Array) -> tuple[Array, Array]:
            slope = zeta(3, shapes := np.exp(log))
            return level - np.log(factors * slope), 3 * shapes * zeta(4, shapes) / slope

        return np.maximum(np.exp(roots(excess, np.log(sums + s), -200, 200, 1e-14)) - sums, 0)

    start = np.log(factors * zeta(3, sums + s)).max()
    t = amounts(root(lambda level: s - amounts(level).sum(), start, 1, 1e-14))
    return t * (s / t.sum()) if t.any() else t
