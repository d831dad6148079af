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
        coarse, n = self.coarse.polytope.pinned, self.n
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
        least = self._merged(np.minimum, costs)

        def spread(p: Array) -> Array:
            """Each mass goes to the first of its lowest payoffs."""
            places = np.arange(self.n)
            lowest = np.where(costs == least.take(self.index, -1), places, self.n)
            chosen = self._merged(np.minimum, lowest).take(self.index, -1) == places
            return p.take(self.index, -1) * chosen

        return self.coarse, least, spread

    def outcome_bounds(self, sign: int, exact: bool, workers: Workers) -> Array:
        bounds = self.coarse.outcome_bounds(sign, exact, workers)
        return (bounds if sign < 0 else bounds * (np.bincount(self.index) == 1))[..., self.index]

    def contains(self, points: Array, eps: float) -> Array:
        return self.coarse.contains(self._merged(np.add, points), eps)

    @cached_property
    def is_doubled(self) -> bool:
        """Whether it lists the coarse outcomes twice over, as for a likelihood within bounds."""
        return np.array_equal(self.index, np.tile(np.arange(self.coarse.n), 2))

    def _merged(self, operation: np.ufunc, values: Array) -> Array:
        """The values within each coarse outcome, reduced to one."""
        if self.is_doubled:  # many short runs are slow to reduce
            return np.asarray(operation(*np.split(values, 2, -1)))
        order, starts = self._runs
        return operation.reduceat(values.take(order, -1), starts, -1)

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """The fine outcomes in the order of their coarse ones, and where each of those starts."""
        counts = np.bincount(self.index)
        return np.argsort(self.index, kind="stable"), counts.cumsum() - counts

    @cached_property
    def support(self) -> Array:
        return self.coarse.support[..., self.index]

    def may_be_null(self, event: Array) -> Array:
        return self.coarse.may_be_null(self._merged(np.logical_and, event))

    def includes_if(self, inner: Representation) -> list[Pair] | None:
        if isinstance(inner, Refinement) and np.array_equal(inner.index, self.index):
            return [(inner.coarse, self.coarse)]
        return None
