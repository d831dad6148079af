"""The quantities that a repair has left with a single value.

The least move stops as soon as the parties touch, and a quantity on which they touch then has one
value. That looks like a precise finding, but only marks where a disagreement was cut off.
"""

import math
from collections.abc import Collection
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from credal.assessments.checking.checker import Checker
from credal.assessments.checking.spans import Span
from credal.assessments.statements import Quantity
from credal.common.progress import Progress
from credal.errors import UnresolvedError
from credal.interval import Interval
from credal_solvers.arithmetic.rationals import fraction
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.deadline import Deadline

# Rounding new bounds outward leaves a little room: up to this share of the distance to an end.
PINNED_SHARE = 0.025
# A quantity none of whose bounds moved must also be this many times wider without those that did.
NARROWING = 10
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


def pinned_by(checker: Checker, moved: Collection[int]) -> tuple[tuple[Pinned, ...], int]:
    """Those that some moved statements pin, and how many there was no time to examine."""
    chains, near = checker.chains, checker.bearing_on(moved)
    # The tightest statements imply all the others, and make for far smaller programs.
    repaired = checker.take(chains.tightest(near))
    unmoved = checker.take(chains.tightest([at for at in near if at not in moved]))
    repaired.check_consistent()  # before the clock starts, as it alone could use up the time
    standing: dict[int, int] = {}
    for at in [*sorted(moved), *near]:
        standing.setdefault(chains.subject[at], at)
    found, examined, deadline = {}, 0, Deadline(PINNING_SECONDS)
    with Progress("Looking for pinned quantities", len(standing)) as progress:
        for at in takewhile(lambda _: deadline.left, standing.values()):
            quantity = checker.statements[at].quantity
            with suppress(UnresolvedError):
                if pin := _pinned(quantity, repaired, None if at in moved else unmoved, deadline):
                    found[at] = pin
                examined += 1
            progress.advance()
    distinct = {str(found[at].quantity): found[at] for at in sorted(found)}
    return tuple(distinct.values()), len(standing) - examined


def _pinned(
    quantity: Quantity, repaired: Checker, unmoved: Checker | None, deadline: Deadline
) -> Pinned | None:
    """Its bounds if they all but meet, unless the `unmoved` statements alone make them do so."""

    def implied(checker: Checker) -> Interval:
        seconds = max(deadline.left, 0.1)
        return checker.natural_extension(quantity.gamble, quantity.given, seconds=seconds)

    lower, upper = implied(repaired)
    if not upper - lower < math.inf:
        return None
    noise = 2 * RTOL * max(abs(lower), abs(upper))
    if upper - lower > PINNED_SHARE * Span.of(quantity).distance(fraction(lower)) + noise:
        return None
    if unmoved is not None:
        low, high = implied(unmoved)
        if high - low <= NARROWING * (upper - lower) + noise:
            return None
    return Pinned(quantity, lower, upper)
