"""The worlds in which a form is least: found by a search, or found and proved in integers."""

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.columns.annealing import Annealer
from credal_solvers.columns.buckets import BEST_KEPT, Buckets, elimination_order
from credal_solvers.columns.circuit import (
    Circuit,
    Form,
    Wiring,
    combination,
    evaluated,
    indicator,
    integers,
    rounded,
    span,
)
from credal_solvers.columns.factors import Factorisation
from credal_solvers.columns.learning import values_below
from credal_solvers.runtime.deadline import Deadline, OutOfTime

# For each attempt at a proof: its largest table, the values that its branch and bound may try, and
# the conflicts that clause learning may then meet.
PROOF_ATTEMPTS = ((2**14, 10_000, 1000), (2**18, 1_000_000, 600_000), (2**22, math.inf, 0))
# Rules are lazy constraints, added as minimisers break them. After this many rounds, all are added.
LAZY_ROUNDS = 12


class Pricer:
    """Prices forms of one circuit. `tie_breaks` is as for `Annealer`."""

    def __init__(self, circuit: Circuit, tie_breaks: Form | None = None) -> None:
        self.circuit, self.wiring = circuit, Wiring(circuit)
        self.search = Annealer(self.wiring, tie_breaks or {}).search
        self._random = np.random.default_rng(0)

    def anywhere(self, count: int) -> Array:
        """Random worlds, which may break rules."""
        sizes = self.wiring.sizes
        kind = np.min_scalar_type(sizes.max())
        return self._random.integers(sizes, size=(count, len(sizes))).astype(kind)

    def below(
        self, form: Form, cutoff: Fraction, starts: Array, deadline: Deadline, brief: bool = False
    ) -> tuple[Fraction, Array]:
        """A proved lower bound on a form in all possible worlds, and some that are below a cutoff.

        If it gives no world, the bound is at least the cutoff, unless the time ran out or a `brief`
        attempt gave up. Variables that do not matter take their values from `starts`.
        """
        rules = self.wiring.rules
        needed = np.zeros(len(rules), bool)
        bound, weights = span(form)[0], rounded(form, len(self.circuit.nodes))
        whole, bottom = integers(form)
        limit = math.ceil(cutoff * bottom)
        # Breaking a needed rule costs enough to lift any world to the cutoff.
        fine = limit - int(bound * bottom)
        for attempt in range(LAZY_ROUNDS + 1):
            if bound >= cutoff:
                break
            fines = [(fine, indicator(~rule)) for rule in rules[needed].tolist()]
            least, found = self._below_without_rules(
                combination([(1, whole), *fines]), limit, starts, deadline, brief
            )
            bound = max(bound, Fraction(least, bottom))
            if not len(found):
                break
            broken = self.wiring.broken(self.wiring.on(found))
            # A short descent may improve the minimisers, or mend the rules that they break.
            for worlds in self.search(weights, found, 4, heat=0)[0], found[~broken.any(axis=0)]:
                if (low := evaluated(whole, self.wiring.on(worlds)).top < limit).any():
                    return bound, worlds[low]
            # Add the rules of the minimiser that breaks the fewest.
            needed |= broken[:, broken.sum(axis=0).argmin()] | (attempt == LAZY_ROUNDS - 1)
        return bound, starts[:0]

    def any_below(self, form: Form, cutoff: Any, deadline: Deadline) -> Array:
        """Some possible worlds in which a form is below a cutoff, if there are any.

        Raises:
            OutOfTime: If that is still open at the deadline.
        """
        starts = self.anywhere(4)
        worlds, on = self.search(rounded(form, len(self.circuit.nodes)), starts, 8)
        if (low := evaluated(form, on).fractions() < cutoff).any():
            return worlds[low]
        bound, worlds = self.below(form, Fraction(cutoff), starts, deadline)
        if bound < cutoff and not len(worlds):
            raise OutOfTime
        return worlds

    def minimum(self, form: Form, deadline: Deadline) -> Fraction:
        """The least value of a form in a possible world, of which there must be one."""
        least = span(form)[1]
        while len(worlds := self.any_below(form, least, deadline)):
            least = min(evaluated(form, self.wiring.on(worlds)).fractions())
        return least

    def _below_without_rules(
        self, form: dict[int, int], cutoff: int, starts: Array, deadline: Deadline, brief: bool
    ) -> tuple[int, Array]:
        """As `below`, in whole numbers and with no rules."""
        factors = Factorisation(self.circuit, form, cutoff)
        problem, bound = factors.problem, factors.constant
        scopes = [factor.variables for factor in problem.factors]
        order = [variable for variable, _ in elimination_order(problem.sizes, scopes)]
        limit = min(cutoff - factors.constant, int(problem.forbidden))
        with suppress(OutOfTime):
            for entries, nodes, conflicts in PROOF_ATTEMPTS[: 1 if brief else None]:
                buckets = Buckets(problem, order, entries, deadline)
                bound = max(bound, factors.constant + buckets.bound)
                values: Any = buckets.below(limit, nodes) if bound < cutoff else {}
                if values is None:
                    values = values_below(self.circuit, form, cutoff, conflicts, deadline)
                if values is None:  # both gave up, so try larger tables
                    continue
                if bound >= cutoff or (order and not values):
                    return cutoff, starts[:0]
                worlds = starts[self._random.integers(len(starts), size=BEST_KEPT)]
                chosen: dict[int, Any] = {**values, **factors.fixed}
                for variable, own in chosen.items():
                    if variable < worlds.shape[1]:
                        worlds[:, variable] = np.resize(own, BEST_KEPT)
                return bound, worlds
        return min(bound, cutoff), starts[:0]
