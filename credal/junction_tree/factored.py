"""One distribution over many variables, as a product of small tables."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.junction_tree.marginal_polytope import MarginalPolytope
from credal.spaces.expressions import Expression, Sum, Threshold
from credal.spaces.outcomes import MAX_OUTCOMES, Outcomes
from credal.spaces.ranges import Point
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, fractions

Factor = tuple[tuple[str, ...], Array]


class Factored:
    """A member of a credal set whose outcomes cannot be listed.

    Attributes:
        factors: Pairs of variable names and a table with an axis for each. The probability of an
            outcome is the product of its entries.
        values: The values along each variable's axis. Those of a continuous variable are points,
            where "just above 5" stands for a limit.
    """

    def __init__(
        self, space: Space, values: Mapping[str, Sequence[Any]], factors: Sequence[Factor]
    ):
        self._space, self.values, self.factors = space, dict(values), tuple(factors)
        self._exact = self.factors[0][1].dtype == object

    @staticmethod
    def of(
        marginals: MarginalPolytope, point: Array, weight: Expression | None = None
    ) -> "Factored":
        """The product of each clique's table given its separator, times any weight."""
        exact, factors = point.dtype == object, []
        weights = {} if weight is None else dict(marginals.clique_payoffs(weight, None))
        for at, (clique, parent) in enumerate(
            zip(marginals.cliques, marginals.parents, strict=True)
        ):
            masses = point[marginals.columns(at)]
            if at:
                groups = clique.groups(marginals.scopes[at] & marginals.scopes[parent])
                totals = np.zeros(len(groups), point.dtype)
                np.add.at(totals, groups, masses)
                masses = masses / np.where(totals == 0, 1, totals)[groups]
            if at in weights:
                masses = masses * (fractions(weights[at]) if exact else weights[at].astype(float))
            check_table_size(clique.axes)
            table = np.zeros([len(axis) for axis in clique.axes.values()], point.dtype)
            table[tuple(map(clique.codes, clique.axes))] = masses
            factors.append((tuple(clique.axes), table))
        for name in [name for name in marginals.axes if marginals.home([name]) < 0]:
            axis = marginals.axes[name]  # nothing mentions it, so any value will do
            first = int(isinstance(axis[0], Point) and axis[0].at == -math.inf)
            table = (np.arange(len(axis)) == first) * (Fraction(1) if exact else 1.0)
            factors.append(((name,), table))
        return Factored(marginals.space, marginals.axes, factors)

    def marginal(self, *names: str) -> Array:
        """The table of some variables' joint probabilities, by variable elimination."""
        kept = {name if name in self.values else self._space[name].name for name in names}
        factors = list(self.factors)
        order = dict.fromkeys(name for scope, _ in factors for name in scope if name not in kept)
        for name in reversed(order):  # from the leaves of the tree to its root
            joined = [factor for factor in factors if name in factor[0]]
            factors = [factor for factor in factors if name not in factor[0]]
            rest = dict.fromkeys(other for scope, _ in joined for other in scope if other != name)
            factors.append(self._product(joined, tuple(rest)))
        return self._product(factors, names)[1]

    def _product(self, factors: Sequence[Factor], names: tuple[str, ...]) -> Factor:
        """Their product, summed over all but some variables."""
        scope = list(dict.fromkeys([*names, *(name for own, _ in factors for name in own)]))
        check_table_size({name: self.values[name] for name in scope})
        product = np.ones((), factors[0][1].dtype)
        for own, table in factors:
            shape = [len(self.values[name]) if name in own else 1 for name in scope]
            order = np.argsort([scope.index(name) for name in own])
            product = product * table.transpose(order).reshape(shape)
        return names, np.asarray(np.sum(product, axis=tuple(range(len(names), len(scope)))))

    def expectation(self, f: Any) -> Any:
        """The mean of an expression, or the probability of an event."""
        total: Any = Fraction(0) if self._exact else 0.0
        for term in self._space.expression(f).terms:
            sums = (e.variable.name for e in Sum((term,)).walk() if isinstance(e, Threshold))
            outcomes = Outcomes({name: self.values[name] for name in [*term.variables, *sums]})
            payoffs = Sum((term,)).payoffs(outcomes).array(self._exact)
            total += payoffs @ self.marginal(*outcomes.axes).ravel()
        return total

    def __repr__(self) -> str:
        return f"<Factored distribution: {len(self.values)} variables, {len(self.factors)} tables>"


def check_table_size(axes: Mapping[str, Sequence[Any]]) -> None:
    """Refuse a table with these axes if it would be too large."""
    if math.prod(map(len, axes.values())) > MAX_OUTCOMES:
        raise TooLargeError(f"a table over {listing(axes)} would pass {MAX_OUTCOMES:,} entries")
