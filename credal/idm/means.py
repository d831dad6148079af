"""The exact posterior laws of gambles' means, under one Dirichlet prior. See `laws`."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np
from scipy import special

from credal.idm.laws import (
    QUADRATURE_LOGIT,
    Law,
    NumericalLaw,
    PointMass,
    TransformedBeta,
    log_odds_law,
    logit_below_zero,
)
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.special import convolution

# A group's ascending payoffs, and their Dirichlet shapes.
Part = tuple[Array, Array]


def gamble_law(payoffs: Array, shapes: Array, conditions: Sequence[Array]) -> Law | None:
    """The law of the sum of disjoint sets of atoms' mean payoffs, if it can be had exactly."""
    constant, parts = 0.0, []
    for at in (atoms[shapes[atoms] > 0] for atoms in conditions):
        if len(at) > 1:
            parts.append((payoffs[at], shapes[at]))
        else:
            constant += payoffs[at[0]]
    if not parts:
        return PointMass(constant)
    parts[0] = f, a = (parts[0][0] + constant, parts[0][1])
    if len(parts) == 1 and len(f) == 2:
        return _two_valued(f[0], f[1], a[1], a[0])
    centre = sum(f @ a / a.sum() for f, a in parts)
    variance = sum((f - f @ a / a.sum()) ** 2 @ a / a.sum() / (a.sum() + 1) for f, a in parts)
    ends = (sum(f[0] for f, _ in parts), sum(f[-1] for f, _ in parts))
    if len(parts) == 1:
        return NumericalLaw(lambda x: logit_below_zero(a, f - x), centre, math.sqrt(variance), ends)
    if len(parts) > 3 or any(len(f) > 2 for f, _ in parts):
        return None
    return NumericalLaw(
        SumOfBetas(parts).logit, centre, math.sqrt(variance), ends, QUADRATURE_LOGIT
    )


def _two_valued(low: float, high: float, a: float, b: float) -> TransformedBeta:
    """`low + (high - low) * Beta(a, b)`."""
    return TransformedBeta(
        a,
        b,
        lambda y: low * special.expit(-y) + high * special.expit(y),
        lambda x: np.log(x - low) - np.log(high - x),
    )


class AnchoredBeta:
    """A two-valued gamble's mean less the payoff `anchor`, conditioned to lie near the anchor.

    A Beta with a tiny shape has most of its mass within rounding of an end. Measuring from that end
    keeps the digits. `reach` is the share of the range that is kept, and `chance` its probability.
    """

    finite = 1.0

    def __init__(self, part: Part, anchor: float, reach: float) -> None:
        (low, high), (b, a) = part[0] - anchor, part[1]
        self.whole, self.anchor = _two_valued(low, high, a, b), anchor
        self.ends = (reach * low, reach * high)
        self.start, end = self.whole.cdf(np.array(self.ends))
        self.chance = end - self.start
        self.underflow = np.ptp(self.cdf(np.array([-1e-300, 1e-300])))

    def cdf(self, x: Array) -> Array:
        return np.clip((self.whole.cdf(x) - self.start) / self.chance, 0, 1)

    def ppf(self, share: Array) -> Array:
        return self.whole.ppf(self.start + self.chance * share)


class SumOfBetas:
    """The sum of the means of two or three independent gambles, each with two payoffs."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts

    @cached_property
    def combinations(self) -> list[list[AnchoredBeta]]:
        """Every way to pick one piece of each part, narrowest piece first.

        A part is one piece, anchored at the end that has more mass. If it has much mass at both
        ends, it is two halves.
        """
        split = [
            [AnchoredBeta((f, a), end, 0.5) for end in f]
            if a.max() < min(1, 1e8 * a.min())
            else [AnchoredBeta((f, a), f[a.argmax()], 1)]
            for f, a in self.parts
        ]
        return [sorted(each, key=lambda piece: piece.whole.width) for each in product(*split)]

    def logit(self, x: float) -> float:
        (f, a), (g, b), *third = self.parts
        if not third and x == f[0] + g[1] == f[1] + g[0]:
            # A risk difference has the sign of the log odds ratio, whose law is right in its tails.
            law = log_odds_law(np.array([-1.0, 1, -1, 1]), np.eye(4, dtype=bool), np.append(a, b))
            assert law is not None
            return law.logit(0)
        low, high = np.sum([f for f, _ in self.parts], axis=0)
        if not low < x < high:
            return math.inf if x >= high else -math.inf
        total = 0.0
        for each in self.combinations:
            rest = math.fsum([x, *(-piece.anchor for piece in each)])
            if (
                not rest
                and math.prod(piece.underflow for piece in each) > convolution.QUADRATURE_ATOL
            ):
                raise ArithmeticError("the counts are too near zero to tell the groups apart")
            total += math.prod(piece.chance for piece in each) * convolution.cdf(each, rest)
        return float(special.logit(min(total, 1)))
