"""One distribution over many variables, which gives all its mass to a few outcomes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from credal.junction_tree.factored import Factor, Factored, check_table_size
from credal.spaces.outcomes import Outcomes
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

SCENARIO = "(scenario)"


class Scenarios(Factored):
    """As a product, it has one more variable, which numbers the outcomes and fixes the others."""

    def __init__(self, space: Space, outcomes: Outcomes, masses: Array) -> None:
        self._space, self._outcomes, self._masses = space, outcomes, masses
        self.values = {SCENARIO: range(outcomes.size), **outcomes.axes}

    @cached_property
    def factors(self) -> Sequence[Factor]:  # type: ignore[override]
        tables = (
            ((SCENARIO, name), (self._outcomes.codes(name)[:, None] == np.arange(len(axis))) * 1)
            for name, axis in self._outcomes.axes.items()
        )
        return ((SCENARIO,), self._masses), *tables

    def marginal(self, *names: str) -> Array:
        axes = {name: self.values[self._space[name].name] for name in names}
        check_table_size(axes)
        # The leading axis lets there be no names at all.
        table = np.full([1, *(len(axes[name]) for name in names)], 0 * self._masses[0])
        first = np.zeros(len(self._masses), np.intp)
        np.add.at(table, (first, *map(self._outcomes.codes, names)), self._masses)
        return table[0, ...]

    def expectation(self, f: Any) -> Any:
        payoffs = self._space.expression(f).payoffs(self._outcomes)
        return payoffs.array(self._masses.dtype == object) @ self._masses

    def __repr__(self) -> str:
        counts = f"{len(self.values) - 1} variables, {len(self._masses)} scenarios"
        return f"<Factored distribution: {counts}>"
