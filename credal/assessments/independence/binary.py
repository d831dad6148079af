"""The local set of a variable with two values, read off its statements with no linear program."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np

from credal.assessments.statements import Quantity, Statement
from credal.sets.base import CredalSet
from credal.spaces.expressions import Member, Not
from credal_solvers.arithmetic.rationals import EPS
from credal_solvers.arithmetic.rounding import is_typed, small_share, tolerance

# Above this, the rounding of a computed probability shows in the digits of its complement.
NEAR_ONE = Fraction(1 - small_share(tolerance(EPS)))


def interval_set(statements: Sequence[Statement]) -> CredalSet | None:
    """The set, if the statements only bound the two probabilities, and agree.

    It is None as well if their rounding matters, which must be settled as for any other set.
    """
    low, high = Fraction(0), Fraction(1)  # on the probability of the first value
    for statement in statements:
        for side, quantity, bound in statement.sides():
            if (state := state_of(quantity)) is None:
                return None
            if statement.eps > EPS or (bound > NEAR_ONE and not is_typed(bound)):
                return None
            first = state == 0
            bound = bound if first else 1 - bound
            if (side == "lower") == first:
                low = max(low, bound)
            else:
                high = min(high, bound)
    return _segment(low, high) if low <= high else None


def state_of(quantity: Quantity) -> int | None:
    """The position of the value whose probability this is, if it is the probability of one."""
    event = quantity.means[0].subject
    negated = isinstance(event, Not)
    event = event.part if negated else event
    plain = quantity.is_probability and quantity.given is None and isinstance(event, Member)
    return int(event.codes[0] != negated) if plain and len(event.codes) == 1 else None


@lru_cache(maxsize=1024)
def _segment(low: Fraction, high: Fraction) -> CredalSet:
    return CredalSet.from_vertices(np.array([[low, 1 - low], [high, 1 - high]], float))
