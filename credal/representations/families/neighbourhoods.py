"""The distributions near a centre: pari-mutuel, contamination and total variation.

Montes, Miranda and Destercke (2020) compare these models.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from credal.representations.base import Limits, Points, Representation, Traits
from credal.representations.batches import as_rows
from credal.representations.closed_form import Allocation, ClosedForm, frozen, normalised
from credal.representations.families.intervals import Box
from credal.representations.greedy import FILL, Rule
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.arithmetic.roots import water_level
from credal_solvers.arithmetic.rounding import Precision
from credal_solvers.arithmetic.row_sorting import ascending
from credal_solvers.arithmetic.row_sums import (
    clipped,
    complement,
    flipped,
    others_total,
    pick,
    running,
    total,
)
from credal_solvers.geometry.knapsack import ever_better_events
from credal_solvers.lp.cone import Cone


class Neighbourhood(ClosedForm, abstract=True):
    """The distributions near a centre. The data are centres `(..., n)` and sizes `(..., 1)`."""

    @classmethod
    def around(cls, centre: Array, size: Array, precision: Precision) -> Self:
        return cls(centre.shape[-1], centre.shape[:-1], (centre, size), precision)

    @property
    def centre(self) -> Array:
        """The distribution in the middle, of shape `(..., n)`: `Fraction`s if `exact`."""
        return self.data[0]

    def mended(self, *data: Array) -> tuple[Array, ...]:
        return normalised(data[0]), data[1]


class PariMutuel(Neighbourhood, Box):
    """`{q : q <= (1 + delta) p}` (Walley 1991, section 2.9.3)."""

    kind = "pari-mutuel"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=False)

    def box(self) -> tuple[Array, Array]:
        return self._limits

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        centre, delta = self.data
        return frozen(0 * centre), frozen(np.minimum((1 + delta) * centre, 2))

    def cone(self) -> Cone:
        """`q <= t * centre`, where `t * sum(centre) = (1 + delta) * sum(q)`.

        This needs no products of `Fraction`s, and the centre need not sum to exactly one.
        """
        n, centre, delta = self.n, Matrix.of(self.centre[:, None]), Matrix.of(self.data[1][None])
        identity, ones = Matrix.identity(n), Matrix.of(np.ones((1, n)))
        rows = Matrix.blocks([[-identity, centre], [ones + delta @ ones, -ones @ centre]])
        return Cone(Matrix.blocks([[identity, Matrix.zeros(n, 1)]]), rows, np.arange(n + 1) == n)

    def _remainders(self, high: Array, low: Array) -> tuple[Array, Array | float]:
        """The upper bounds sum to `1 + delta`, so a remainder is the sum of the rest less `delta`.

        For a small `delta`, that cancels less than subtracting the earlier bounds from one.
        """
        delta = self.data[1]
        rest = others_total(low, high) + high - delta
        if (delta > 1).any():
            rest = np.where(delta > 1, super()._remainders(high, low)[0], rest)
        return rest, np.minimum(delta, 1)

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        (centre, delta), high = self.data, np.minimum(self._limits[1], 1)
        if sign < 0:
            return high, None
        others = (1 + delta) * others_total(centre)
        rest = np.where(delta > 1, 1 - others, (1 + delta) * centre - delta)
        return clipped(rest, 0, high, np.minimum(delta, 1))


class Contamination(Neighbourhood, Box):
    """`{(1 - epsilon) p + epsilon q}` over all distributions `q`: the linear-vacuous mixture."""

    kind = "contamination"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=False)

    def box(self) -> tuple[Array, Array]:
        return self._kept, self._kept + self.data[1]

    @cached_property
    def _kept(self) -> Array:
        return frozen(complement(self.data[1]) * self.centre)

    def cone(self) -> Cone:
        """`free + t * centre`, where `(1 - epsilon) * sum(free) = epsilon * kept`.

        The last variable is `kept = t * sum(centre)`, so the centre need not sum to exactly one.
        """
        n, centre, epsilon = self.n, Matrix.of(self.centre[:, None]), Matrix.of(self.data[1][None])
        ones, one = Matrix.of(np.ones((1, n))), Matrix.identity(1)
        rows = Matrix.blocks([[ones - epsilon @ ones, None, -epsilon], [None, -ones @ centre, one]])
        image = Matrix.blocks([[Matrix.identity(n), centre, Matrix.zeros(n, 1)]])
        return Cone(image, rows, np.ones(2, bool))

    def allocate(self, gambles: Array) -> Allocation:
        worst = np.arange(gambles.shape[1]) == gambles.argmin(-1)[:, None]
        return Allocation(self._kept + self.data[1] * worst)

    def greedy_rule(self) -> Rule:
        kept, epsilon = as_rows(self._kept), as_rows(self.data[1])
        return Rule(FILL, kept, np.zeros((1, self.n)), np.hstack([0 * epsilon - 1, epsilon]))

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        return self.box()[sign < 0 or self.n == 1], None

    def min_entropy(self) -> Array:
        return _most_peaked(self)

    def extreme_points(self, count: int) -> Points:
        """Each extreme point gives the whole of `epsilon` to one outcome."""
        return self.favouring_each(count)


class TotalVariation(Neighbourhood):
    """`{q : |Q(A) - P(A)| <= radius for every event A}`."""

    kind = "total variation"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=True)
    quick_outcome_bounds = True

    @classmethod
    def around(cls, centre: Array, size: Array, precision: Precision) -> Self:
        radius = np.minimum(size, 1)
        return super().around(centre, radius if precision.eps else fractions(radius), precision)

    @property
    def radius(self) -> Array:
        """At most 1, with the shape of the batch: `Fraction`s if `exact`."""
        return self.data[1][..., 0]

    def cone(self) -> Cone:
        """`q + taken >= t * centre` and `sum(taken) <= radius * sum(q)`.

        The last row is `sum(q) = t * sum(centre)`, so the centre need not sum to exactly one.
        """
        n, centre, radius = self.n, Matrix.of(self.centre[:, None]), Matrix.of(self.data[1][None])
        identity, ones = Matrix.identity(n), Matrix.of(np.ones((1, n)))
        rows = Matrix.blocks(
            [
                [identity, identity, -centre],
                [radius @ ones, -ones, None],
                [ones, None, -ones @ centre],
            ]
        )
        image = Matrix.blocks([[identity, Matrix.zeros(n, n + 1)]])
        return Cone(image, rows, np.arange(n + 2) == n + 1)

    def allocate(self, gambles: Array) -> Allocation:
        """A mass of `radius` moves from the highest payoffs to the lowest."""
        order, radius = ascending(-gambles), self.data[1]
        centre = pick(self.centre, order)
        masses, errors = clipped(running(centre) - radius, 0, centre, radius)
        masses[:, -1:] += radius
        return Allocation(masses, order, errors)

    def greedy_rule(self) -> Rule:
        centre, radius = map(as_rows, self.data)
        return Rule(FILL, np.zeros((1, self.n)), centre, np.hstack([1 - radius, radius]))

    def admits(self, least: Array, most: Array) -> Any:
        taken, given = (total(np.maximum(d, 0)) for d in (self.centre - most, least - self.centre))
        # A computed radius is a sum of differences, so its rounding is that of the probabilities.
        rounding = total(most - least) * (1 if self.precision.computed else self.radius)
        return np.maximum(taken, given) <= self.radius + rounding

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        centre, radius = self.data
        if sign < 0 or self.n == 1:
            return np.minimum(centre + radius, 1), None
        return clipped(centre - radius, 0, centre, radius)

    def bounding_events(self, seen: Array, shares: Array) -> tuple[Limits, Limits]:
        """The outcomes whose share is smallest beside the centre's, and those whose is largest."""
        centre, radius = self.centre * seen, self.data[1]
        with np.errstate(all="ignore"):
            order = ascending(np.where(shares > 0, shares / centre, 0))
        ordered = pick(shares, order), pick(as_rows(centre), order)
        short, ample = (running(a) for a in ordered), (running(flipped(a)) for a in ordered)
        (few, least), (many, most) = short, ample
        # If all was seen, nothing can be moved elsewhere.
        least[:, -1:] = np.where(seen.all(-1, keepdims=True), 1 + radius, least[:, -1:])
        return Limits(few, least - radius, radius), Limits(many, np.minimum(most + radius, 1), 0)

    def critical_gambles(self, inner: Representation) -> Iterator[Array] | None:
        """For a box or a ball, events on which its upper probability most exceeds the centre.

        Its upper probability is the lesser of two sums, so that is a knapsack problem.
        """
        centre, (radius,) = self.typed.data
        if isinstance(inner, TotalVariation):
            own, (extra,) = inner.typed.data
            sums = own - centre, extra, -centre, 1
        elif isinstance(inner, Box):
            low, high = inner.typed.box()
            sums = high - centre, 0, low - centre, 1 - low.sum()
        else:
            return super().critical_gambles(inner)
        return (-floats(event[None]) for event in ever_better_events(*sums, radius))

    def max_entropy(self) -> Array:
        """Water-filling: move a mass of `radius` from the highest probabilities to the lowest."""
        centre, radius = map(as_rows, self.data)
        floor, ceiling = -water_level(-centre, radius), water_level(centre, radius)
        return centre.clip(np.minimum(floor, 1 / self.n), np.maximum(ceiling, 1 / self.n))

    def min_entropy(self) -> Array:
        return _most_peaked(self)

    def greatest_leads(self) -> Array:
        centre, radius = map(as_rows, self.data)
        return centre + radius - water_level(centre, radius)


def _most_peaked(sets: Neighbourhood) -> Array:
    """Moving mass from the least to the most probable gives a member that majorises all others."""
    return sets.minimise(-as_rows(sets.centre), True, workers=1)[1]
