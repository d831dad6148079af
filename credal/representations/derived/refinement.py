"""A set on finer outcomes, about which nothing more is known: the vacuous extension."""

from functools import cached_property
from typing import Any

import numpy as np

from credal.representations.base import Pair, Pullback, Representation, Traits
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, fractions
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.runtime.parallel import Workers


class Refinement(Representation):
    """Every distribution whose marginal is in `coarse`. The fine outcome `i` lies in `index[i]`.

    A coarse outcome's mass goes to its lowest payoff, so `lower(f)` is the coarse set's lower
    expectation of those minima.
    """

    kind = "refinement"

    @cached_property
    def traits(self) -> Traits:  # type: ignore[override]
        coarse = self.coarse.traits
        return Traits(coarse.closed_form, coarse.two_monotone, sums_of_data=False)

    def __init__(self, coarse: Representation, index: Array) -> None:
        super().__init__(len(index), coarse.shape, coarse.precision)
        self.coarse, self.index = coarse, index
        self.rational, self.may_underflow = coarse.rational, coarse.may_underflow
        self.updates, self.has_cone = coarse.updates, coarse.has_cone

    def take(self, index: tuple[Any, ...]) -> "Refinement":
        return Refinement(self.coarse.take(index), self.index)

    def cone(self) -> Cone:
        """A further variable for each fine outcome. Those in a coarse outcome sum to its mass."""
        coarse, n = self.coarse.polytope.cone, self.n
        merging = Matrix(self.index, np.arange(n), np.ones(n), (self.coarse.n, n))
        image = Matrix.blocks([[Matrix.identity(n), Matrix.zeros(n, coarse.image.shape[1])]])
        rows = Matrix.blocks([[None, coarse.rows], [merging, -coarse.image]])
        return Cone(image, rows, np.append(coarse.equal, np.ones(self.coarse.n, bool)))

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        coarse, least, spread = self.pulled_back(gambles)
        values, found = coarse.minimise(least, members, rtol, workers)
        return values, spread(found) if members else None

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        coarse, least, spread = self.pulled_back(gamble)
        value, found = coarse.minimise_exactly(least, member)
        return value, fractions(spread(found)) if member else None

    def pulled_back(self, costs: Array) -> Pullback:
        first, *others = self._layers
        least, lowest = costs.take(first, -1), first
        for layer in others:
            own = costs.take(layer, -1)
            least, lowest = np.minimum(own, least), lowest + (own < least) * (layer - lowest)
        chosen = lowest.take(self.index, -1) == np.arange(self.n)
        return self.coarse, least, lambda p: p.take(self.index, -1) * chosen

    @cached_property
    def is_doubled(self) -> bool:
        """Whether it lists the coarse outcomes twice over, as for a likelihood within bounds."""
        return np.array_equal(self.index, np.tile(np.arange(self.coarse.n), 2))

    @cached_property
    def _layers(self) -> Array:
        """Row `k` has each coarse outcome's `k`th fine outcome, or its last if it has fewer."""
        counts = np.bincount(self.index)
        places = counts.cumsum() - counts + np.minimum(np.arange(counts.max())[:, None], counts - 1)
        return np.argsort(self.index, kind="stable")[places]

    @cached_property
    def support(self) -> Array:
        return self.coarse.support[..., self.index]

    def may_be_null(self, event: Array) -> Array:
        return self.coarse.may_be_null(np.asarray(event[..., self._layers].all(-2)))

    def includes_if(self, inner: Representation) -> list[Pair] | None:
        if isinstance(inner, Refinement) and np.array_equal(inner.index, self.index):
            return [(inner.coarse, self.coarse)]
        return None
