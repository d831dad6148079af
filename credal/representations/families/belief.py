"""Belief functions: masses on focal events (Shafer 1976)."""

import numpy as np

from credal.common.checks import distributions
from credal.representations.base import Traits
from credal.representations.batches import as_rows
from credal.representations.closed_form import Allocation, ClosedForm, gathered, normalised
from credal.representations.greedy import FOCAL, Rule
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.rounding import Precision
from credal_solvers.arithmetic.row_sorting import ascending
from credal_solvers.arithmetic.row_sums import pick
from credal_solvers.lp.cone import Cone


class Belief(ClosedForm):
    """The distributions that share each focal event's mass among its outcomes."""

    kind = "belief function"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=True)
    quick_outcome_bounds = True
    shared = ("outcomes", "sizes")

    def __init__(self, n: int, masses: Array, outcomes: Array, sizes: Array, precision: Precision):
        """`outcomes` lists those of each focal event in turn, and `sizes` counts them."""
        super().__init__(n, masses.shape[:-1], (masses,), precision)
        self.outcomes, self.sizes = outcomes, sizes

    @staticmethod
    def of(events: list[Array], masses: Array, n: int, precision: Precision) -> "Belief":
        """Each event is given by its outcomes, and the events lie on the last axis of `masses`."""
        sizes = np.array([len(event) for event in events], np.intp)
        if masses[..., sizes == 0].any():
            raise ValueError("masses gives the empty event a positive mass")
        masses = np.ascontiguousarray(
            distributions(masses, "masses", precision.eps)[..., sizes > 0]
        )
        return Belief(n, masses, np.concatenate(events), sizes[sizes > 0], precision)

    @property
    def width(self) -> int:
        return len(self.outcomes) // 2 + self.n

    def mended(self, *data: Array) -> tuple[Array, ...]:
        return (normalised(data[0]),)

    def cone(self) -> Cone:
        """A variable for the share of each focal event's mass that each of its outcomes gets.

        An event's shares add up to its mass times `t`, which is the last variable.
        """
        count, k = len(self.outcomes), len(self.sizes)
        shares, ones = np.arange(count), np.ones(count)
        sums = Matrix(np.repeat(np.arange(k), self.sizes), shares, ones, (k, count))
        rows = Matrix.blocks([[sums, -Matrix.of(self.data[0][:, None])]])
        image = Matrix(self.outcomes, shares, ones, (self.n, count + 1))
        return Cone(image, rows, np.ones(k, bool))

    def allocate(self, gambles: Array) -> Allocation:
        """Each mass goes to the lowest payoff of its event."""
        order = ascending(gambles)
        ranks = ascending(order).take(self.outcomes, axis=1)
        least = np.minimum.reduceat(ranks, self.sizes.cumsum() - self.sizes, axis=1)
        return Allocation(self.data[0], pick(order, least))

    def greedy_rule(self) -> Rule:
        sizes, outcomes = as_rows(self.sizes), self.outcomes[None].astype(np.intp)
        return Rule(FOCAL, as_rows(self.data[0]), sizes, places=outcomes)

    def extremes(self, sign: int) -> tuple[Array, None]:
        masses = self.data[0] * ((self.sizes == 1) | (sign < 0))
        shares = masses.repeat(self.sizes, axis=1)
        return gathered(shares, self.outcomes[None], len(masses), self.n), None
