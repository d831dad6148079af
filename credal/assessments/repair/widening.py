"""Widening the parties to each conflict until they cover each other.

Each statement of a conflict is loosened until it allows all that the others imply for its quantity.
That ends the conflict for good, since bounds only move outward. Unlike the least move, it leaves
the disagreement in the width of the answer.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from credal.assessments.checking.agenda import disjoint_conflicts
from credal.assessments.checking.chains import Chains
from credal.assessments.checking.checker import Checker
from credal.assessments.checking.spans import Span
from credal.assessments.repair.round_bounds import OUTWARD_SHARE, rounded_outward
from credal.assessments.statements import SIGNS, Quantity, Side, Statement
from credal.common.progress import Progress
from credal.interval import Interval
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import RTOL


def widened(checker: Checker, fixed: Array) -> list[Statement | None]:
    """Consistent statements. One whose bounds all had to give way without limit is None."""
    stated = checker.statements
    seen: set[tuple[int, ...]] = set()
    statements = [s if held else _uncrossed(s) for s, held in zip(stated, fixed, strict=True)]
    # Bounds on one quantity or on nested events cover all that they cross, and take no program.
    for at, least, most in Chains(checker.space, tuple(statements), checker.eps).covers():
        if not fixed[at]:
            statements[at] = _allowing(statements[at], "lower", least, snap=False)
            statements[at] = _allowing(statements[at], "upper", most, snap=False)
    while True:
        current = Checker(checker.space, tuple(statements), checker.exact)
        conflicts = [found.members for found in disjoint_conflicts(current)]
        if not conflicts:
            return [
                new if new is old or any(new.sides()) else None
                for new, old in zip(statements, stated, strict=True)
            ]
        with Progress("Widening statements", len(conflicts)) as progress:
            for conflict in conflicts:
                for at, side, value in _views(current, conflict):
                    if not fixed[at]:
                        # A conflict can only come back if a value was mistaken for a round number.
                        snap = conflict not in seen
                        statements[at] = _allowing(statements[at], side, value, snap)
                progress.advance()
        if seen.issuperset(conflicts) and all(
            new is old for new, old in zip(statements, current.statements, strict=True)
        ):
            raise ArithmeticError("widening did not end the conflicts: try method='move'")
        seen.update(conflicts)


def _uncrossed(statement: Statement) -> Statement:
    """Bounds that cross are the two parties to a conflict, and cover each other once swapped."""
    lower, upper = statement.lower, statement.upper
    return statement.replace(lower=upper, upper=lower) if statement.is_crossed else statement


def _views(checker: Checker, conflict: Sequence[int]) -> Iterator[tuple[int, Side, Any]]:
    """Each party's bounds, with the furthest value on that side that the other members allow.

    A party is a member, or a statement on the same quantity that could take its place. Without
    those, a third expert between two who are widened would be left to decide alone.
    """
    subject = checker.chains.subject
    for member in conflict:
        others = checker.take(at for at in conflict if at != member)
        implied: dict[str, Interval] = {}
        for at in np.flatnonzero(subject == subject[member]).tolist():
            views, is_party = [], at == member
            for side, quantity, bound in checker.statements[at].sides():
                if (name := str(quantity)) not in implied:
                    implied[name] = others.natural_extension(quantity.gamble, quantity.given)
                low, high = implied[name]
                far, near = (low, high) if side == "lower" else (high, low)
                is_party |= SIGNS[side] * (bound - near) > (checker.eps and RTOL * abs(bound))
                views.append((at, side, far))
            if is_party:
                yield from views


def _allowing(statement: Statement, side: Side, value: Any, snap: bool) -> Statement:
    """With one bound moved outward, if need be, to a round number that allows a value."""
    old, sign = getattr(statement, side), SIGNS[side]
    if old is None:
        return statement
    quantity, bound = next(own[1:] for own in statement.sides() if own[0] == side)
    if sign * (bound - value) <= 0:
        return statement
    if abs(value) == math.inf:
        return statement.replace(**{side: None})
    if not isinstance(value, Fraction):
        span, noise = Span.of(quantity).signed(sign), RTOL * abs(value)
        value = sign * rounded_outward(sign * bound, sign * value, noise, span, OUTWARD_SHARE, snap)
    if sign * (bound - value) <= 0:
        return statement
    return statement.replace(**{side: old + value if isinstance(old, Quantity) else value})
