"""Gambles and events that were given outcome by outcome, as expressions."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from credal.spaces.expressions.algebra import Event, Expression, Junction, Sum, Term
from credal.spaces.expressions.variables import Member, Variable
from credal.spaces.outcomes import Outcomes, Payoffs
from credal_solvers.arithmetic.rationals import Array, fractions


class Listing(Expression):
    """A value for each of some outcomes, and zero for the rest."""

    over: tuple[Variable, ...]
    outcomes: Outcomes
    values: Array

    @property
    def parts(self) -> Sequence[Expression]:
        return self.over

    def at(self, outcomes: Outcomes) -> Array:
        """Its values at any listed outcomes."""
        if outcomes is self.outcomes:
            return self.values
        if len(self.over) == 1 and not self.over[0].continuous:
            name = self.over[0].name
            table = np.zeros(len(self.over[0].values), self.values.dtype)
            table[self.outcomes.codes(name)] = self.values
            return table[outcomes.codes(name)]
        groups = self.outcomes.groups(self.outcomes.axes, outcomes)
        table = np.zeros(len(groups), self.values.dtype)
        table[groups[: self.outcomes.size]] = self.values
        return table[groups[self.outcomes.size :]]

    def entries(self) -> Iterator[tuple[Fraction, Event]]:
        """Each nonzero value, with the event that is its one outcome."""
        nonzero = np.flatnonzero(self.values)
        for index, value in zip(nonzero, fractions(self.values[nonzero]), strict=True):
            codes = [int(self.outcomes.codes(variable.name)[index]) for variable in self.over]
            members = (Member(v, (code,)) for v, code in zip(self.over, codes, strict=True))
            yield value, Junction.of("and", members)


class Table(Listing):
    """A gamble given by its payoffs."""

    def typed(self, outcomes: Outcomes) -> Array:
        return self.at(outcomes)

    def levels(self, outcomes: Outcomes) -> Payoffs:
        return Payoffs.of(self.at(outcomes))

    def __str__(self) -> str:
        return str(Sum(tuple(Term(value, (event,)) for value, event in self.entries())))


class Subset(Listing, Event):
    """An event given by its outcomes."""

    def holds(self, outcomes: Outcomes) -> Array:
        return self.at(outcomes)

    def __str__(self) -> str:
        return str(Junction.of("or", [event for _, event in self.entries()]))
