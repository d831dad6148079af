"""A query as a Boolean circuit over independent sources, each a random state with a local set."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from credal.networks.diagrams.sources import Source

# A literal is twice the number of a gate, plus one if it is negated. Gate 0 is the empty
# conjunction, which is always true.
TRUE, FALSE = 0, 1


class Test(NamedTuple):
    """The event that a source is in one of the states that are marked True.

    The first state is never marked, so that an event and its complement share one test.
    """

    source: int
    states: tuple[bool, ...]


class Summand(NamedTuple):
    """What a literal adds, where it is true, to `weight * gamble` and to `weight`."""

    literal: int
    payoff: Fraction
    weight: Fraction


# A test, or the literals of a conjunction.
Operation = Test | list[int]


class BooleanCircuit:
    """An and-inverter graph for `weight * gamble` and `weight`.

    Attributes:
        sources: The local sets.
        gates: By number, the gates that the summands depend on. Each comes after its inputs.
        tested: The sources that those gates test.
        summands: Their payoffs add up to `weight * gamble`, and their weights to `weight`.
        targets: The sources that the gamble depends on.
        span: Two values between which the gamble always lies.
    """

    def __init__(
        self,
        sources: list[Source],
        gates: Mapping[int, Operation],
        summands: Sequence[Summand],
        targets: set[int],
        span: tuple[float, float],
    ) -> None:
        used = {summand.literal >> 1 for summand in summands}
        for number, gate in reversed(list(gates.items())):
            if number in used:
                used.update(literal >> 1 for literal in inputs(gate))
        self.gates = {number: gate for number, gate in gates.items() if number in used}
        self.tested = {gate.source for gate in self.gates.values() if isinstance(gate, Test)}
        self.sources, self.summands, self.targets, self.span = sources, summands, targets, span

    def least_payoff(self, sign: int) -> float:
        """A value that `sign * gamble` is never below."""
        return sign * self.span[sign < 0]


def inputs(gate: Operation) -> list[int]:
    """The literals that a gate depends on."""
    return [] if isinstance(gate, Test) else gate
