"""The joint outcomes of a model, as the inputs of a circuit."""

from collections.abc import Iterable

import numpy as np

from credal.column_generation.encoding import Encoding
from credal.column_generation.patience import Patience
from credal.spaces.cells import Cells, ConditionalGamble
from credal.spaces.expressions import Event
from credal.spaces.gates import gates_of
from credal.spaces.outcomes import Outcomes
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.columns.circuit import Wiring, indicator
from credal_solvers.columns.pricing import Pricer
from credal_solvers.runtime.deadline import OutOfTime


class Worlds:
    """Outcomes on which each of `uses` is a function.

    Attributes:
        encoding: Of the rules alone. Whoever adds to it takes a copy.
    """

    width = 0  # by which a cache ranks programs; these all cost about the same

    def __init__(self, space: Space, uses: Iterable[ConditionalGamble]) -> None:
        self.space, self.cells = space, Cells(space, uses)
        self.covers = self.cells.covers
        gates, rules = gates_of(space)
        self._gates = {n: g.function for n, g in gates.items() if isinstance(g.function, Event)}
        rules += [gate.rule for name, gate in gates.items() if name not in self._gates]
        self.encoding = Encoding(self.cells, self._gates, [*rules, *self.cells.links])

    def outcomes(self, worlds: Array) -> Outcomes:
        """Some worlds, one a row, with the values of the gates as well."""
        encoding, axes = self.encoding.copy(), self.cells.axes
        codes = {name: worlds[:, at] for name, at in encoding.places.items()}
        has_second_value = {
            name: encoding.member(self.space[name], np.arange(2) == 1) for name in self._gates
        }
        on = Wiring(encoding.circuit).on(worlds)
        codes |= {name: on[max(at, ~at)] ^ (at < 0) for name, at in has_second_value.items()}
        return Outcomes(axes, codes)

    def is_possible(self, event: Event) -> bool:
        """Whether an event holds in some possible world."""
        encoding = self.encoding.copy()
        literal = encoding.literal(event)
        return bool(len(examples(Pricer(encoding.circuit), literal, event)))


def examples(pricer: Pricer, literal: int, event: Event | None) -> Array:
    """Some possible worlds in which the literal of an event holds, if there are any."""
    patience = Patience()
    try:
        return pricer.any_below(indicator(~literal), 1, patience)
    except (OutOfTime, OverflowError):
        raise patience.unsettled(f"whether {event} is logically possible") from None
