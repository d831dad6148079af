"""How fast an atom's share of the prior raises the probability that a sum of logs is below `x`.

For the sum's cumulant generating function `K`, that gain is the Bromwich integral of
`-exp(K(z) - z x) / z` times the derivative of `K` in the atom's shape. The derivative is a sum of
differences of digammas, which cancels the pole at zero. The path is a vertical line.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from credal.idm.family import Family
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.roots import root
from credal_solvers.special.digamma import digamma_change
from credal_solvers.special.laplace_inversion import INVERSION_RTOL, GammaRatios

STEP_SIZES = (1 / 16, 1 / 32, 1 / 128)

Gains = Callable[[Array, Array], Array]


def gains_at(family: Family, t: Array, x: float, low: Array) -> Gains:
    """The gains of some atoms at some `t` from `low` on, over the density, for the law at `t`.

    Raises:
        ArithmeticError: A shape may vanish, or an integral fails its check.
    """
    assert family.factors
    (weights, inner, rest), shapes = family.factors, family.counts + t
    beta = rest >= 0
    if not (family.counts + low)[inner].all():
        raise ArithmeticError("a shape may vanish")
    transform = GammaRatios(
        np.repeat([1.0, -1.0], [len(inner), beta.sum()]),
        np.append(shapes[inner], (shapes[inner] + shapes[rest])[beta]),
        np.append(weights, weights[beta]),
    )
    poles = -(family.counts + low)[inner] / weights
    z0, width = _saddlepoint(transform, x, poles[weights > 0].max(), poles[weights < 0].min())

    def integrand(u: Array) -> tuple[Array, Array]:
        z = z0 + 1j * width * np.sinh(u)
        logs = transform(z) - z * x
        return z, np.exp(logs - logs[0]) * np.cosh(u)

    reach = (abs(integrand(np.arange(40.0))[1]) > 1e-16).sum()
    path = cache(lambda step: integrand(np.arange(0, reach, step)))
    factor = np.zeros(len(shapes), np.intp)
    factor[inner], factor[rest[beta]] = np.arange(len(inner)), np.flatnonzero(beta)

    def gains(atoms: Array, own: Array) -> Array:
        at, a = factor[atoms], family.counts[atoms] + own
        is_inner, in_beta = inner[at] == atoms, beta[at]
        total = a + shapes[np.where(is_inner, rest[at], inner[at])]
        for step in STEP_SIZES:
            z, densities = path(step)
            shifts = z[:, None] * weights[at]
            change = np.zeros_like(shifts)
            change[:, is_inner] = digamma_change(a[is_inner], shifts[:, is_inner])
            change[:, in_beta] -= digamma_change(total[in_beta], shifts[:, in_beta])
            terms = densities[:, None] * np.column_stack([-change / z[:, None], np.ones(len(z))])
            fine = terms.real.sum(0) - terms[0].real / 2
            coarse = 2 * terms[::2].real.sum(0) - terms[0].real
            if (abs(fine - coarse) + 1e-12 * abs(terms).sum(0) < INVERSION_RTOL * fine).all():
                return np.asarray(fine[:-1] / fine[-1])
        raise ArithmeticError("the contour integral did not converge")

    return gains


def _saddlepoint(
    transform: GammaRatios, x: float, left: float, right: float
) -> tuple[float, float]:
    """Where the path crosses the real line, between two poles, and the integrand's width there."""

    def point(y: float) -> float:
        return float(left + (right - left) * special.expit(y))

    def rise(y: float) -> float:
        return transform.slope(z := point(y)) - x + 1 / (right - z)

    z0 = point(root(rise, math.log(-left / right), 0.1, 1e-9, (-25, 25)))
    width = (transform.curvature(z0) + (right - z0) ** -2) ** -0.5
    width = min(width, z0 - left)
    return z0 - (width / 4 if abs(z0) < width / 100 else 0), width  # division loses digits near 0
