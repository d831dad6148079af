"""Events and gambles as literals and forms of a circuit."""

import copy
from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np

from credal.errors import TooLargeError
from credal.spaces.cells import Cells
from credal.spaces.expressions import (
    Comparison,
    Event,
    Expression,
    Junction,
    Not,
    Threshold,
    Variable,
    stepwise,
)
from credal.spaces.outcomes import Outcomes
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.columns.circuit import (
    FALSE,
    TRUE,
    Circuit,
    Form,
    combination,
    indicator,
    scaled,
)


class Encoding:
    """A circuit on the variables that no gate defines. A gate joins it when it is first used.

    Args:
        cells: Each variable's values, or the points of a continuous one.
        gates: For some yes/no variables, the event in which each is "yes". They form no cycle.
        rules: Events that hold at every outcome.

    Attributes:
        places: The number in the circuit of each of its variables, by name.
    """

    def __init__(self, cells: Cells, gates: Mapping[str, Event], rules: Iterable[Event]) -> None:
        self._cells, self._gates, axes = cells, gates, cells.axes
        self.places = {name: at for at, name in enumerate(n for n in axes if n not in gates)}
        self.circuit = Circuit([len(axes[name]) for name in self.places] or [1])
        self._defined: dict[str, int] = {}
        self.circuit.rules += [self.literal(rule) for rule in rules]

    def copy(self) -> "Encoding":
        """One that can take further expressions, and leave this one as it is."""
        other = copy.copy(self)
        vars(other).update(circuit=self.circuit.copy(), _defined=dict(self._defined))
        return other

    @stepwise(1)
    def literal(self, event: Event) -> int:
        """The literal that says that an event holds."""
        circuit = self.circuit
        if isinstance(event, Threshold):
            return self.member(event.variable, event.holds(self._axis(event.variable)))
        if len(event.variables) == 1 and len(self._cells.completed(event.variables)) == 1:
            (variable,) = event.variables.values()
            return self.member(variable, event.holds(self._axis(variable)))
        if isinstance(event, Not):
            return ~self.literal(event.part)
        if isinstance(event, Junction):
            needed = len(event.events) if event.connective == "and" else 1
            return circuit.at_least(needed, [self.literal(part) for part in event.events])
        assert isinstance(event, Comparison)
        difference = self.form(event.left - event.right)
        # The comparison fails where the difference has a sign that its relation leaves out.
        signs = {"<": (1,), ">": (-1,), "<=": (-1,), ">=": (1,)}.get(event.relation, (1, -1))
        try:
            weak = [circuit.nonnegative(scaled(sign, difference)) for sign in signs]
        except OverflowError:
            raise TooLargeError(
                f"the numbers in {event} have too many digits: round them"
            ) from None
        every = circuit.at_least(len(weak), weak)
        return every if event.relation in ("<=", "=", ">=") else ~every

    def form(self, gamble: Expression, given: Expression | None = None) -> Form:
        """`gamble * given`."""
        weight = [] if given is None else [self.form(given)]
        return combination(
            (coefficient, reduce(self._product, [*map(self._factor, factors), *weight], {TRUE: 1}))
            for coefficient, factors in gamble.terms
        )

    def _factor(self, factor: Expression) -> Form:
        if isinstance(factor, Event):
            return indicator(self.literal(factor))
        (variable,) = factor.variables.values()
        levels, place = factor.levels(self._axis(variable))
        # A step for each level, so that a larger value only turns nodes on.
        steps, ranks = np.unique(levels[place], return_inverse=True)
        rises = enumerate(np.diff(steps, prepend=0))
        return combination(
            (rise, indicator(self.member(variable, ranks >= k))) for k, rise in rises
        )

    def _product(self, left: Form, right: Form) -> Form:
        return combination(
            (a * b, indicator(self.circuit.at_least(2, (i, j)) if i and j and i != j else i or j))
            for i, a in left.items()
            for j, b in right.items()
        )

    def _axis(self, variable: Variable) -> Outcomes:
        return Outcomes({variable.name: self._cells.axes[variable.name]})

    def member(self, variable: Variable, mask: Array) -> int:
        """The literal that says that a variable's value is marked in a mask."""
        if (name := variable.name) in self.places:
            return self.circuit.member(self.places[name], mask)
        if mask[0] == mask[1]:
            return TRUE if mask[0] else FALSE
        yes = variable.event().holds(self._axis(variable))
        return self._gate(name) if mask[0] == yes[0] else ~self._gate(name)

    def _gate(self, name: str) -> int:
        """Its inputs come first, without recursion, since gates may nest to any depth."""
        waiting = [name]
        while name not in self._defined:
            event = self._gates[waiting[-1]]
            inputs = [n for n in event.variables if n in self._gates and n not in self._defined]
            if inputs and waiting[-1] not in self._defined:
                waiting += inputs
            else:
                self._defined[waiting.pop()] = self.literal(event)
        return self._defined[name]
