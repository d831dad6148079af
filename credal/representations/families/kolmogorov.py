"""The Kolmogorov ball: a p-box of constant width around one distribution function."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from credal.representations.base import Representation, Traits
from credal.representations.closed_form import Allocation
from credal.representations.families.cumulative import PBox
from credal.representations.families.neighbourhoods import Neighbourhood
from credal_solvers.arithmetic.rationals import Array, fractions
from credal_solvers.arithmetic.row_sorting import basins
from credal_solvers.arithmetic.row_sums import SUM_RTOL, clipped, flipped, pick, previous, running
from credal_solvers.lp.cone import Cone


class Kolmogorov(Neighbourhood):
    """`{q : |cumsum(q) - cumsum(p)| <= radius}`.

    A cdf in floats would lose a rare outcome or a tiny radius. So bounds are found from the
    centre's own masses, and the p-box serves only for the other questions.
    """

    kind = "Kolmogorov ball"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=True)
    quick_outcome_bounds = True

    @cached_property
    def band(self) -> PBox:
        """The same sets as p-boxes, which are rounded unless the data are `Fraction`s."""
        centre, radius = self.data
        cdf = np.maximum.accumulate(running(centre), -1)
        low, high = (np.minimum(np.maximum(cdf + side, 0), 1) for side in (-radius, radius))
        low[..., -1] = high[..., -1] = 1
        limits = (fractions(low), fractions(high)) if centre.dtype == object else (low, high)
        return PBox(self.n, self.shape, limits, self.precision)

    def cone(self) -> Cone:
        return self.typed.band.cone()

    def allocate(self, gambles: Array) -> Allocation:
        """An outcome draws on its basin: the run of outcomes in which its payoff is lowest.

        From each side it gains the basin's mass there, less the radius that leaves for a lower
        payoff beyond the basin, but no more than the radius.
        """
        (centre, radius), (first, last) = self.data, basins(gambles)
        heads, tails = _before(centre), _after(centre)
        places, gain, error = np.arange(self.n), 0, 0
        for sums, edge, end in (heads, first, 0), (tails, last, self.n - 1):
            side = sums - pick(sums, edge) - radius * (edge != end)
            gain = gain + np.minimum(side, radius)
            if centre.dtype != object:
                slip = SUM_RTOL * (sums + radius) * (edge != places)
                error = error + slip * (side - slip < radius)
        masses = centre + gain
        if centre.dtype == object:
            return Allocation(np.maximum(masses, 0))
        error = error + SUM_RTOL * np.maximum(-gain, 0)
        return Allocation(np.maximum(masses, 0), None, error * (masses + error > 0))

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        centre, radius = self.data
        if sign < 0:
            gain = np.minimum(_before(centre), radius) + np.minimum(_after(centre), radius)
            return np.minimum(centre + gain, 1), None
        places = np.arange(self.n)
        loss = radius * (places > 0) + radius * (places < self.n - 1)
        return clipped(centre - loss, 0, centre, loss)

    def admits(self, least: Array, most: Array) -> Any:
        """Check the tails as well as the cdf, since a cdf near one hides rare outcomes."""
        centre, radius = self.data
        excesses = (sums(d) for sums in (_before, _after) for d in (least - centre, centre - most))
        rounding = (most - least).sum(-1, keepdims=True) * (self.precision.computed or radius)
        return np.all([(excess <= radius + rounding).all(-1) for excess in excesses], 0)

    def critical_gambles(self, inner: Representation) -> Iterator[Array]:
        return self.band.critical_gambles(inner)

    def max_entropy(self) -> Array:
        return self.band.max_entropy()

    def min_entropy(self) -> Array:
        return self.band.min_entropy()


def _before(masses: Array) -> Array:
    """The total mass of the earlier outcomes."""
    return previous(running(masses))


def _after(masses: Array) -> Array:
    """The total mass of the later outcomes."""
    return flipped(_before(flipped(masses)))
