"""What a comparison or a product of expressions means on an IDM.

`girl < 0.485` builds an event, as it does on any space. But in an IDM an event stands for its
probability and a gamble for its mean, so the comparison is a hypothesis about the parameter.
`goals > 3` may be that too, or the event that one game has more than three goals. Only the caller
knows which, so it is refused. So is `a * b`, which may be the intersection of two events or the
product of their probabilities.
"""

from collections.abc import Sequence
from enum import Enum, auto
from fractions import Fraction
from typing import Any

import numpy as np

from credal.spaces.expressions import (
    Comparison,
    Event,
    Expression,
    Junction,
    Not,
    Sum,
    Term,
    Variable,
    stepwise,
)
from credal.spaces.space import Space


class ComparisonKind(Enum):
    OBSERVATION = auto()  # an event or a gamble about one observation
    HYPOTHESIS = auto()  # a statement about the parameter
    EITHER = auto()


@stepwise(0)
def meaning(f: Any, space: Space) -> ComparisonKind:
    """What `f` can mean where both events and hypotheses are allowed."""
    if isinstance(f, Not):
        return meaning(f.part, space)
    if isinstance(f, Junction) and f.events:
        # A hypothesis cannot be joined to an event, so one clear part settles the others.
        found = {meaning(part, space) for part in f.events}
        order = ComparisonKind.HYPOTHESIS, ComparisonKind.OBSERVATION, ComparisonKind.EITHER
        return next(each for each in order if each in found)
    if not isinstance(f, Comparison):
        return ComparisonKind.OBSERVATION
    measured = _is_measurement(f.left) or _is_measurement(f.right) or _compares_a_count(f, space)
    if f.relation not in ("=", "!="):
        return ComparisonKind.EITHER if measured else ComparisonKind.HYPOTHESIS
    # A point hypothesis has probability zero, so an equality is an event wherever that is natural.
    number = _number(f.right)
    natural = measured or number is None or (_is_event(f.left) and number in (0, 1))
    return ComparisonKind.OBSERVATION if natural else ComparisonKind.EITHER


def refuse_hypotheses(f: Any, space: Space, name: str) -> None:
    """Raise if a hypothesis is used as an event or a gamble, or as a part of one."""
    for part in f.walk() if isinstance(f, Expression) else ():
        if isinstance(part, Comparison) and meaning(part, space) is ComparisonKind.HYPOTHESIS:
            raise TypeError(
                f"{name}: ({part}) is a hypothesis about the parameter, which has only a "
                "probability. Pass it to bounds() or sweep() by itself, or pass its statistic and "
                "use cdf() for several thresholds. For the event about one observation, write "
                "model.space.mask(...). In a list of hypotheses, write idm.probability(a) < 0.5"
            )


def refuse_products(f: Any, space: Space) -> None:
    """Raise, and show both spellings, if a product may be one of probabilities or of means."""
    for part in f.walk() if isinstance(f, Expression) else ():
        for factors in _products(part):
            events = [factor for factor in factors if _is_indicator(factor, space)]
            if len(events) > 1:
                both, each = " & ".join(f"({e})" for e in events), ", ".join(map(str, events))
                raise ValueError(
                    f"{_product(events)} could mean two things. For the event that all occur in "
                    f"one observation, write {both}, or put the gamble in idm.mean(...). For the "
                    f"product of the probabilities, use its log, idm.log_odds([{each}], []), and "
                    "the log of any threshold. P(a & b) > P(a) P(b) is "
                    "idm.log_independence(a, b) < 0"
                )
    if isinstance(f, Comparison) and meaning(f, space) is ComparisonKind.HYPOTHESIS:
        for factors in _products(f.left) + _products(f.right):
            raise ValueError(
                f"({f}) could mean several things. For the event about one observation, write "
                "model.space.mask(...). For a hypothesis about the mean of the product, use "
                f"idm.mean({_product(factors)}). A product of means is not supported"
            )


def _products(f: Expression) -> list[tuple[Expression, ...]]:
    """The factors of each term that has several."""
    terms = f.terms if isinstance(f, Sum) else ()
    return [term.factors for term in terms if len(term.factors) > 1]


def _product(factors: Sequence[Expression]) -> Expression:
    return Sum((Term(Fraction(1), tuple(factors)),))


def _is_indicator(f: Expression, space: Space) -> bool:
    """Whether it is an event, or a variable or table of zeros and ones that may stand for one."""
    return isinstance(f, Event) or bool(np.isin(space.gamble(f, name="f"), (0, 1)).all())


def refuse_ambiguity(f: Any, space: Space) -> None:
    """Raise, and show both spellings, if `f` may be about one observation or the parameter."""
    refuse_products(f, space)
    if isinstance(f, list | tuple):
        for part in f if f and not isinstance(f[0], int | float) else ():  # skip plain payoffs
            refuse_ambiguity(part, space)
    elif meaning(f, space) is ComparisonKind.EITHER:
        first = next(part for part in f.walk() if isinstance(part, Comparison))
        left, right = first.left, first.right
        other = right if _number(right) is not None else f"idm.mean({right})"
        hypothesis = f"idm.mean({left}) {first.relation} {other}"
        if first.relation == "=":
            hypothesis = f"model.test({left}, null={right})"
        raise ValueError(
            f"({f}) could mean two things. For the event about one observation, write "
            f"idm.probability({f if f is first and first.relation != '=' else '...'}). "
            f"For the hypothesis about the mean, write {hypothesis}"
        )


def _number(f: Expression) -> Any:
    """The value of a constant, and None for any other expression."""
    constant = not any(term.factors for term in f.terms)
    return sum(term.coefficient for term in f.terms) if constant else None


def _is_event(f: Expression) -> bool:
    if isinstance(f, Variable):
        return not f.numeric or all(isinstance(value, bool) for value in f.values)
    return isinstance(f, Event)


def _is_measurement(f: Expression) -> bool:
    """Whether some term is made of numeric variables alone, as in `scored - conceded`."""
    return any(
        term.factors and all(isinstance(x, Variable) and not _is_event(x) for x in term.factors)
        for term in f.terms
    )


def _compares_a_count(f: Comparison, space: Space) -> bool:
    """Whether it asks how many of several overlapping events occur, as `a + b + c >= 2` does."""
    number, terms = _number(f.right), f.left.terms
    if number is None or number % 1 or len(terms) < 2:
        return False
    events = all(t.coefficient == 1 and t.factors and all(map(_is_event, t.factors)) for t in terms)
    return events and bool(space.gamble(f.left, name="f").max() > 1)
