"""Bounds passed from gate to gate, for a circuit whose diagram cannot be built.

Two inputs of a gate are independent if they share no source. If every shared source pushes them
the same way, they are positively correlated (Harris 1960), and if opposite ways, negatively. On a
side that this leaves open, the Fréchet bound holds.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from credal.networks.diagrams.circuit import BooleanCircuit, Test
from credal.networks.diagrams.sources import SMALLEST_NORMAL, Source, VertexSource
from credal.queries.conditioning import impossible_evidence
from credal_solvers.arithmetic.rationals import EPS, Array


class TwoSidedBounds(NamedTuple):
    """Bounds on the probability of an event, and of its complement, since either may be tiny.

    `rising` and `falling` have a bit for each source whose later states may make the event
    more likely, or less likely.
    """

    low: float
    high: float
    low_not: float
    high_not: float
    rising: int
    falling: int

    def __invert__(self) -> "TwoSidedBounds":
        low, high, low_not, high_not, rising, falling = self
        return TwoSidedBounds(low_not, high_not, low, high, falling, rising)

    def __and__(self, b: "TwoSidedBounds") -> "TwoSidedBounds":
        a = self
        if a.rising & b.falling or a.falling & b.rising:
            low = max(a.low - b.high_not, b.low - a.high_not, 0.0)
            high_not = a.high_not + b.high_not
        else:
            low, high_not = a.low * b.low, a.high_not + (1 - a.high_not) * b.high_not
        if a.rising & b.rising or a.falling & b.falling:
            high, low_not = min(a.high, b.high), max(a.low_not, b.low_not)
        else:
            # A positive upper bound must not underflow to zero.
            high = a.high and b.high and max(a.high * b.high, SMALLEST_NORMAL)
            low_not = a.low_not + (1 - a.low_not) * b.low_not
        ends = *_outwards(low, high, 4), *_outwards(low_not, high_not, 4)
        return TwoSidedBounds(*ends, a.rising | b.rising, a.falling | b.falling)


def enclosure(circuit: BooleanCircuit, sign: int) -> tuple[float, float, dict[int, Array]]:
    """`inner`, `outer` and members for the least value of `sign` times the circuit's query.

    `inner` is not the members' own value here, but a proved upper bound on it.
    """
    events = _propagate(circuit, circuit.sources)
    rising = falling = 0
    for (_, payoff, _), event in zip(circuit.summands, events, strict=True):
        if payoff:
            pushed = event if sign * payoff > 0 else ~event
            rising, falling = rising | pushed.rising, falling | pushed.falling
    # A binary source that pushes the gamble one way only takes the end that lowers it.
    members = {}
    for at, source in enumerate(circuit.sources):
        way = (rising >> at & 1) - (falling >> at & 1)
        members[at] = source.centre
        if way and len(source.centre) == 2:
            members[at] = source.extremes(np.array([0.0, 1.0]))[int(way < 0)]
    precise = _propagate(circuit, [VertexSource(member[None]) for member in members.values()])
    if _mean([float(s.weight) for s in circuit.summands], events)[1] <= 0:
        raise impossible_evidence([])
    if _mean([float(s.weight) for s in circuit.summands], precise)[0] <= 0:
        members = {at: source.centre for at, source in enumerate(circuit.sources)}
        return -circuit.least_payoff(-sign), _least_ratio(circuit, sign, events), members
    return -_least_ratio(circuit, -sign, precise), _least_ratio(circuit, sign, events), members


def _propagate(circuit: BooleanCircuit, sets: Sequence[Source]) -> list[TwoSidedBounds]:
    """The bounds of each summand's event."""
    found = {0: TwoSidedBounds(1.0, 1.0, 0.0, 0.0, 0, 0)}

    def of(literal: int) -> TwoSidedBounds:
        return ~found[literal >> 1] if literal & 1 else found[literal >> 1]

    for number, gate in circuit.gates.items():
        if isinstance(gate, Test):
            found[number] = _test_bounds(
                gate, sets[gate.source], circuit.sources[gate.source].roundings
            )
        elif gate:
            found[number] = reduce(TwoSidedBounds.__and__, map(of, gate))
    return [of(summand.literal) for summand in circuit.summands]


def _test_bounds(test: Test, source: Source, roundings: int) -> TwoSidedBounds:
    inside = np.array(test.states, float)
    a, b, c, d = source.lower(np.array([inside, -inside, 1 - inside, inside - 1]).T).tolist()
    steps, bit = roundings + len(inside) + 4, 1 << test.source
    rising = list(test.states) == sorted(test.states)
    return TwoSidedBounds(
        *_outwards(a, -b, steps), *_outwards(c, -d, steps), bit, 0 if rising else bit
    )


def _outwards(low: float, high: float, roundings: int) -> tuple[float, float]:
    """Bounds on a probability, widened to allow for this many rounded operations."""
    return low * (1 - roundings * EPS), min(high * (1 + roundings * EPS), 1.0)


def _mean(coefficients: list[float], events: list[TwoSidedBounds]) -> tuple[float, float]:
    """Bounds on the mean of a sum of multiples of events."""
    ends = np.sort([[c * e.low, c * e.high] for c, e in zip(coefficients, events, strict=True)])
    low, high = ends.sum(0) + (len(events) + 4) * EPS * abs(ends).sum(0) * [-1, 1]
    return float(low), float(high)


def _least_ratio(circuit: BooleanCircuit, sign: int, events: list[TwoSidedBounds]) -> float:
    """A lower bound on `sign * E[weight * gamble] / E[weight]`."""
    payoff = _mean([sign * float(s.payoff) for s in circuit.summands], events)[0]
    weight = _mean([float(s.weight) for s in circuit.summands], events)[payoff >= 0]
    least = circuit.least_payoff(sign)
    return max(least, payoff / weight) if weight > 0 else least
