"""The bounds of statements, how they are moved, and the rates at which an end follows them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

from credal.assessments.statements import SIGNS, Side, Statement


class Bound(NamedTuple):
    """A side of the statement at an index."""

    statement: int
    side: Side

    @property
    def sign(self) -> int:
        """The direction in which it is tightened."""
        return SIGNS[self.side]


class Rates(NamedTuple):
    """How fast an end moves in as a bound is tightened, and out as it is loosened.

    A rate is None if the least such move makes the statements conflict, or the end jump.
    """

    tightened: Any
    loosened: Any

    @property
    def matter(self) -> bool:
        """Whether loosening the bound moves the end, or tightening it narrows the answer."""
        return self.loosened != 0 or (self.tightened is not None and self.tightened > 0)


class End(Protocol):
    """The lower or the upper end of a bound, as a function of the statements."""

    def holders(self) -> Iterable[Bound]:
        """The bounds whose rates matter, and any that hold the end only because of a tie."""

    def rates(self, bound: Bound) -> Rates: ...


def bounds_of(statements: Sequence[Statement], indices: Iterable[int]) -> list[Bound]:
    """Those of the statements at some indices, in the order of their bets."""
    return [Bound(at, s) for at in indices for s in SIGNS if getattr(statements[at], s) is not None]


def is_point(statement: Statement) -> bool:
    """Whether both of its bounds are one number."""
    lower, upper = statement.lower, statement.upper
    return isinstance(lower, Fraction) and isinstance(upper, Fraction) and lower == upper


def scale_of(statement: Statement, side: Side) -> Fraction:
    """A power of ten beside which a move of a bound is small, even for a rare event."""
    bound = getattr(statement, side)
    if not isinstance(bound, Fraction):
        return Fraction(1)
    size = min(abs(bound), abs(1 - bound)) or Fraction(1)
    return Fraction(10) ** math.floor(math.log10(size.numerator) - math.log10(size.denominator))


def moved(statements: Sequence[Statement], steps: Mapping[Bound, Fraction]) -> list[Statement]:
    """With some bounds tightened by a step, or loosened by a negative one.

    One side of a single number cannot be tightened alone, so it pushes the other along.
    """
    found = list(statements)
    for bound, step in steps.items():
        at, side = bound
        value = getattr(statements[at], side) + bound.sign * step
        sides = ("lower", "upper") if step > 0 and is_point(statements[at]) else (side,)
        found[at] = found[at].replace(**dict.fromkeys(sides, value))
    return found
