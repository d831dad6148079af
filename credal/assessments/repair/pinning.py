"""The quantities that a repair has left with a single value.

The least move stops as soon as the parties touch, and a quantity on which they touch then has one
value. That looks like a precise finding, but only marks where a disagreement was cut off.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import takewhile
from typing import Any, NamedTuple

from credal.assessments.checking.checker import Checker
from credal.assessments.checking.spans import Span
from credal.assessments.pools import Pool
from credal.assessments.references import experts_of
from credal.assessments.repair.changes import Change
from credal.assessments.statements import Quantity, Statement
from credal.assessments.steps import steps_in, tail_of
from credal.common.progress import Progress
from credal.errors import UnresolvedError
from credal.interval import Interval
from credal_solvers.arithmetic.rationals import nearest
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.deadline import Deadline

# New bounds are rounded outward by up to 1% of their move, which leaves a pinned quantity a little
# room. So a quantity counts as pinned if its room more than doubles when the new bounds give way by
# this further share of their move.
FURTHER = 0.03
# A probability with this much room is not pinned.
WIDE = 0.05
# On a large model, quantities are examined for this long.
PINNING_SECONDS = 10.0


class Pinned(NamedTuple):
    """A quantity that a repair has left with a single value, apart from rounding.

    Attributes:
        quantity: One that a statement bounds.
        lower: The least value that the repaired statements allow it.
        upper: The greatest.

    Examples:
        >>> from credal import Assessments, P
        >>> Assessments(["a", "b"], [P({"a"}) <= 0.25, P({"a"}) >= 0.75]).repair().pinned
        (Pinned(quantity=P(a), lower=0.5, upper=0.5),)
    """

    quantity: Quantity
    lower: Any
    upper: Any


class _Implied:
    """The bounds that some statements imply. Those on a distribution function take no program."""

    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        steps = steps_in(checker.space, checker.statements, checker.eps)
        self._boxes = Pool([experts_of(checker.statements)]).boxes(steps)

    def bounds(self, quantity: Quantity, deadline: Deadline) -> Interval:
        tail = tail_of(quantity.gamble) if quantity.given is None else None
        if tail and (box := self._boxes.get(tail.name)):
            ends = [box.chance(tail, sign) for sign in (1, -1)]
            return Interval(*(ends if self.checker.exact else map(nearest, ends)))
        seconds = max(deadline.left, 0.1)
        return self.checker.natural_extension(quantity.gamble, quantity.given, seconds=seconds)


def pinned_by(checker: Checker, changes: Sequence[Change]) -> tuple[tuple[Pinned, ...], int]:
    """Those that some changes pin, and how many there was no time to examine.

    The changes are moves, and have indices into the checker's statements, which include them.
    """
    moved = {change.statement for change in changes}
    chains, near = checker.chains, checker.bearing_on(moved)
    further = list(checker.statements)
    for change in changes:
        further[change.statement] = _moved_further(further[change.statement], change)
    # The tightest statements imply all the others, and make for far smaller programs.
    repaired, looser = (
        _Implied(whole.take(whole.chains.tightest(near)))
        for whole in (checker, Checker(checker.space, further, checker.exact))
    )
    repaired.checker.check_consistent()  # before the clock starts, as it could use up the time
    standing: dict[int, int] = {}  # one statement for each quantity, the moved ones first
    for at in [*sorted(moved), *near]:
        standing.setdefault(chains.subject[at], at)
    found, examined, deadline = {}, 0, Deadline(PINNING_SECONDS)
    with Progress("Looking for pinned quantities", len(standing)) as progress:
        for at in takewhile(lambda _: deadline.left, standing.values()):
            quantity = checker.statements[at].quantity
            with suppress(UnresolvedError):
                if pin := _pinned(quantity, at in moved, repaired, looser, deadline):
                    found[at] = pin
                examined += 1
            progress.advance()
    distinct = {str(found[at].quantity): found[at] for at in sorted(found)}
    return tuple(distinct.values()), len(standing) - examined


def _moved_further(statement: Statement, change: Change) -> Statement:
    """With a moved bound loosened by a `FURTHER` share of its move, or of its way to an end."""
    _, side, old, new = change
    if side is None or new is None:
        return statement
    if isinstance(new, Quantity):
        room = abs(new.constant - old.constant)
    else:
        room = min(abs(new - old), Span.of(statement.quantity).distance(new))
    step = Fraction(f"{FURTHER * float(room):.2g}")
    return statement.replace(**{side: new - step if side == "lower" else new + step})


def _pinned(
    quantity: Quantity, is_moved: bool, repaired: _Implied, looser: _Implied, deadline: Deadline
) -> Pinned | None:
    """Its bounds, if the room between them is no more than the rounding of new bounds explains."""
    lower, upper = repaired.bounds(quantity, deadline)
    if not (width := upper - lower) < (WIDE if quantity.is_probability else math.inf):
        return None
    noise = 4 * RTOL * max(abs(lower), abs(upper))
    if not (is_moved and width <= noise):
        low, high = looser.bounds(quantity, deadline)
        if high - low <= 2 * width + noise:
            return None
    return Pinned(quantity, lower, upper)
