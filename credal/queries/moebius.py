"""The Moebius inverse `m(A) = sum((-1) ** len(A - B) * L(B) for B <= A)`."""

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from credal.common.sizes import check_count
from credal.errors import TooLargeError
from credal.representations.base import Representation, every_event
from credal.representations.families.belief import Belief
from credal.representations.families.cumulative import PBox, PossibilityMeasure
from credal.representations.families.kolmogorov import Kolmogorov
from credal.representations.families.lower_probability import UNLISTED_EVENTS, EventBounds
from credal.representations.families.neighbourhoods import Contamination
from credal.representations.families.vertices import Precise, Vacuous
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.arithmetic.rounding import EXACT, Precision
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import chunks

# The most events, over a whole batch, that are bounded by a formula. LPs have `UNLISTED_EVENTS`.
FORMULA_EVENTS = 2**16
# The most numbers in an answer: the outcomes of its events, and their masses in a batch.
MAX_ENTRIES = 2**24

# Events, as their outcomes in ascending order, each with a mass.
Masses = Iterator[tuple[Array, Any]]


def masses(sets: Representation) -> dict[tuple[int, ...], Array]:
    """Each event's mass as `Fraction`s in the shape of the batch, unless it is zero throughout."""
    found: dict[tuple[int, ...], Array] = defaultdict(lambda: np.full(sets.shape, Fraction(0)))
    count, entries = math.prod(sets.shape), 0
    for at in np.ndindex(sets.shape):
        one = sets.take(at) if at else sets
        for outcomes, mass in _focal_masses(one) or _by_transform(one, count):
            if mass:
                event = tuple(outcomes.tolist())
                entries += 0 if event in found else len(event) + count
                check_count(entries, "numbers or more", "the Moebius inverse", MAX_ENTRIES)
                found[event][at] += mass
    return dict(found)


def _focal_masses(one: Representation) -> Masses | None:
    """The masses by a formula, for the families that are belief functions, and else None."""
    singles = np.arange(one.n)[:, None]
    if isinstance(one, Belief):
        return zip(np.split(one.outcomes, one.sizes.cumsum()[:-1]), one.typed.data[0], strict=True)
    if isinstance(one, Precise) and one.rational:
        return zip(singles, one.typed.points[0], strict=True)
    if isinstance(one, Vacuous):
        return iter([(np.flatnonzero(one.support), Fraction(1))])
    if isinstance(one, Contamination):
        centre, (epsilon,) = one.typed.data
        return iter([*zip(singles, (1 - epsilon) * centre, strict=True), (singles[:, 0], epsilon)])
    if isinstance(one, PossibilityMeasure):
        # The focal events are the contour's level sets, and each has the height of its step.
        levels, rank = np.unique(one.typed.contour, return_inverse=True)
        steps = list(enumerate(np.diff(levels, prepend=0)))[::-1]
        return ((np.flatnonzero(rank >= k), mass) for k, mass in steps)
    if isinstance(one, PBox | Kolmogorov):
        # Each horizontal slice of a p-box is a focal interval.
        low, high = (one.typed.band if isinstance(one, Kolmogorov) else one.typed).data
        levels = np.unique(np.append(low, high))
        ends = zip(high.searchsorted(levels), low.searchsorted(levels) + 1, strict=True)
        return zip((np.arange(*end) for end in ends), np.diff(levels, prepend=0), strict=True)
    return None


def _by_transform(one: Representation, count: int) -> Masses:
    """The masses from a bound on every event, for one of the `count` sets of a batch."""
    if isinstance(one, EventBounds):
        outcomes, table = np.arange(one.n), one
    else:
        outcomes = np.flatnonzero(one.support)  # no event with any other outcome has mass
        limit = FORMULA_EVENTS if one.traits.closed_form else UNLISTED_EVENTS
        if count * 2 ** len(outcomes) > limit:
            sets = f" for each of {count:,} sets" * (count > 1)
            raise TooLargeError(
                f"this needs a bound on all 2**{len(outcomes)} events{sets}, and the limit for "
                f"this kind of set is {limit:,} bounds: take a marginal first"
            )
        table = _LowerEnvelope(one, outcomes)
    bits = 1 << np.arange(len(outcomes))
    return ((outcomes[mask & bits > 0], mass) for mask, mass in table.moebius().items())


class _LowerEnvelope(EventBounds, abstract=True):
    """One set's lower probability on the events within some outcomes.

    The inverse cancels heavily, so the bounds are exact if they can be. Its precision is that of
    the bounds, and decides which masses are only rounding.
    """

    def __init__(self, one: Representation, outcomes: Array) -> None:
        precision = one.precision if one.precision.computed else EXACT
        super().__init__(len(outcomes), (), precision if one.rational else Precision(RTOL / 10))
        self._one, self._outcomes = one, outcomes

    @cached_property
    def table(self) -> Array:
        one, table = self._one, []
        for part in chunks(2**self.n, one.n):
            events = np.zeros((part.stop - part.start, one.n), bool)
            events[:, self._outcomes] = every_event(self.n, part)
            table.append(one.solve(fractions(events) if one.rational else floats(events))[0])
        return fractions(np.concatenate(table))
