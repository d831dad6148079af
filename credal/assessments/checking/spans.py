"""What a change of a bound is measured against: its distance from the end of its range."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from credal.assessments.checking.checker import Checker
from credal.assessments.statements import Quantity, Statement
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, fraction

# A bound at the very end of its range counts as this share of the range away from it, at most.
END_DISTANCE = 1e-6
# A gamble with up to this many outcomes is listed to find its range, and a larger one is optimised.
MAX_LISTED = 4096


class Span(NamedTuple):
    """The values that a quantity can take at all."""

    low: float
    high: float

    @staticmethod
    def of(quantity: Quantity) -> "Span":
        if quantity.is_probability:
            return Span(0.0, 1.0)
        gamble = quantity.gamble
        space = Space.product({n: v.values for n, v in gamble.variables.items()} or {"none": 1})
        if space.combinations <= MAX_LISTED:
            payoffs = space.gamble(gamble)
            return Span(payoffs.min(), payoffs.max())
        return Span(*Checker(space, (), exact=False).natural_extension(gamble))

    def signed(self, sign: int) -> "Span":
        """The span of the quantity times a sign."""
        return self if sign > 0 else Span(-self.high, -self.low)

    @property
    def width(self) -> float:
        return self.high - self.low if 0 < self.high - self.low < math.inf else 1.0

    def distance(self, bound: Fraction) -> float:
        """To the nearer end, or to zero if both are infinite."""
        ends = [fraction(end) for end in self if math.isfinite(end)] or [Fraction(0)]
        return float(min(abs(bound - end) for end in ends))


def spans_of(statements: Sequence[Statement]) -> list[Span]:
    """One for each bound of the statements, in the order of their bets."""
    return [Span.of(quantity) for statement in statements for _, quantity, _ in statement.sides()]


def distances(spans: Sequence[Span], bounds: Sequence[Fraction]) -> Array:
    """Each bound's distance to an end. One at the very end counts as the nearest of the others."""
    widths = np.array([span.width for span in spans])
    shares = np.array([span.distance(b) for span, b in zip(spans, bounds, strict=True)]) / widths
    firmest = shares[shares > 0].min(initial=END_DISTANCE)
    return (widths * np.where(shares > 0, shares, firmest)).clip(1e-200)
