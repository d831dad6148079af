"""The marginal of a set: the distributions of a function of its outcomes."""

from functools import cached_property
from typing import Any

import numpy as np

from credal.representations.base import Pair, Points, Pullback, Representation, Traits
from credal.representations.batches import as_rows
from credal.representations.boxes import min_entropy_within
from credal.representations.derived.posterior import posterior_of
from credal.representations.likelihood import Likelihood
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, fractions
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.entropy.water_filling import within_box
from credal_solvers.lp.cone import Cone
from credal_solvers.runtime.parallel import Workers


class Marginal(Representation):
    """The distributions of a coarser outcome, which is `index[i]` at the finer outcome `i`.

    If `index` is a permutation, it is the same set with its outcomes in another order.
    """

    @property
    def kind(self) -> str:  # type: ignore[override]
        """Updating and then merging outcomes gives a posterior on the merged outcomes."""
        return "posterior" if self.whole.kind == "posterior" else "marginal"

    @cached_property
    def traits(self) -> Traits:  # type: ignore[override]
        whole = self.whole.traits
        return Traits(whole.closed_form, whole.two_monotone, sums_of_data=False)

    def __init__(self, whole: Representation, n: int, index: Array) -> None:
        super().__init__(n, whole.shape, whole.precision)
        self.whole, self.index = whole, index
        self.rational, self.may_underflow = whole.rational, whole.may_underflow
        self.updates, self.has_cone = whole.updates, whole.has_cone

    def take(self, index: tuple[Any, ...]) -> "Marginal":
        return Marginal(self.whole.take(index), self.n, self.index)

    def cone(self) -> Cone:
        n = len(self.index)
        merging = Matrix(self.index, np.arange(n), np.ones(n), (self.n, n))
        return self.whole.polytope.pinned.mapped(merging)

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        values, found = self.whole.minimise(gambles[..., self.index], members, rtol, workers)
        return values, self._merged(found) if members else None

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        value, found = self.whole.minimise_exactly(gamble[self.index], member)
        return value, fractions(self._merged(found)) if member else None

    @cached_property
    def support(self) -> Array:
        return self._merged(self.whole.support)

    def may_be_null(self, event: Array) -> Array:
        return self.whole.may_be_null(event[..., self.index])

    def log_mean(self, likelihood: Likelihood, sign: int) -> float:
        return self.whole.log_mean(self._lifted(likelihood), sign)

    def posterior(self, likelihood: Likelihood) -> "Marginal":
        return Marginal(posterior_of(self.whole, self._lifted(likelihood)), self.n, self.index)

    def pulled_back(self, costs: Array) -> Pullback:
        return self.whole, costs[..., self.index], self._merged

    def includes_if(self, inner: Representation) -> list[Pair] | None:
        if isinstance(inner, Marginal) and np.array_equal(inner.index, self.index):
            return [(inner.whole, self.whole)]
        return None

    def extreme_points(self, count: int) -> Points | None:
        if (listed := self.whole.extreme_points(count)) is None:
            return super().extreme_points(count)
        return ((rows, self._merged(points)) for rows, points in listed)

    def spanning_points(self) -> Array | None:
        points = self.whole.spanning_points()
        return None if points is None else self._merged(points)

    def box(self) -> tuple[Array, Array] | None:
        """The marginal of a box is a box, whose bounds are the sums of the merged outcomes'."""
        limits = self.whole.box()
        return limits and (self._merged(limits[0]), self._merged(limits[1]))

    def max_entropy(self) -> Array | None:
        return within_box(*map(as_rows, limits)) if (limits := self.box()) else None

    def min_entropy(self) -> Array | None:
        return min_entropy_within(*map(as_rows, limits)) if (limits := self.box()) else None

    def _lifted(self, likelihood: Likelihood) -> Likelihood:
        """A likelihood on the coarser outcomes, as one on the finer outcomes."""
        return likelihood.map(lambda array: array[..., self.index]).within(self.whole.support)

    def _merged(self, p: Array) -> Array:
        """Sum the finer outcomes into the coarser ones. For a mask, that is a logical or."""
        merged = np.zeros((*p.shape[:-1], self.n), p.dtype)
        np.add.at(merged.T, self.index, p.T)
        return merged
