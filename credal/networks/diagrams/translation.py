"""From expressions on a network to a circuit.

A source is one row of a node. A child takes the state of the source that its parents select, so
all sources are independent, and each has its own set.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, product

import numpy as np

from credal.errors import TooLargeError
from credal.networks.diagrams.circuit import FALSE, TRUE, BooleanCircuit, Operation, Summand, Test
from credal.networks.diagrams.sources import Source, sources_of
from credal.networks.graph import Graph
from credal.spaces.expressions import (
    Comparison,
    Event,
    Expression,
    Junction,
    Member,
    Not,
    Variable,
    stepwise,
)
from credal.spaces.outcomes import Outcomes
from credal_solvers.arithmetic.rationals import Array

MAX_SOURCES = 20_000
MAX_GATES = 500_000
# The most joint values of the variables of one table of payoffs.
MAX_TABLE = 2**16


class Translation:
    """A query's circuit, in which equal gates are shared.

    Attributes:
        circuit: The circuit.
        nodes: The position of each source's node. A node's rows are consecutive sources.
        unit: What a payoff of one in the circuit is worth.
    """

    def __init__(self, graph: Graph, gamble: Expression, weight: Expression | None) -> None:
        self.nodes: list[int] = []
        self._graph = graph
        self._sources: list[Source] = []
        self._gates: list[Operation] = [[]]
        self._literals: dict[frozenset[int] | Test, int] = {}  # of the circuit's gates
        self._defined: dict[str, int] = {}  # of the graph's gates, by name
        # For each node, its rows' sources, each with the literal that the parents select that row.
        self._selectors: dict[int, list[tuple[int, int]]] = {}
        self._members: dict[tuple[str, tuple[int, ...]], int] = {}

        own = graph.ancestors(gamble.variables)
        needed = own if weight is None else own | graph.ancestors(weight.variables)
        for name in graph.order:  # inputs first, so that a deep tree needs no recursion
            if name in needed:
                self._define(name)
        zero = Fraction(0)
        payoffs, self.unit = _scaled(self._linear(gamble))
        weights, _ = _scaled({TRUE: Fraction(1)} if weight is None else self._linear(weight))
        summands = [Summand(x, zero, c) for x, c in (weights or {FALSE: zero}).items()]
        for (a, c), (b, d) in product(payoffs.items(), weights.items()):
            summands.append(Summand(self._and([a, b]), c * d, zero))
        nodes = set(graph.positions(own))
        targets = {source for source, at in enumerate(self.nodes) if at in nodes}
        negated = {literal: -c for literal, c in payoffs.items()}
        span = float(_least_sum(payoffs)), -float(_least_sum(negated))
        self.circuit = BooleanCircuit(
            self._sources, dict(enumerate(self._gates)), summands, targets, span
        )

    def _define(self, name: str) -> None:
        """Add a gate's literal, or the sources of a variable's node."""
        graph = self._graph
        if name in graph.gates:
            self._defined[name] = self._event(graph.gates[name])
        elif (at := graph.owners[name]) not in self._selectors:
            node, first = graph.nodes[at], len(self._sources)
            if first + node.rows > MAX_SOURCES:
                raise TooLargeError(f"the query depends on more than {MAX_SOURCES:,} local sets")
            self._sources += sources_of(node)
            self.nodes += [at] * node.rows
            self._selectors[at] = list(enumerate(self._configurations(node.parents), first))

    def _configurations(self, names: Iterable[str]) -> Iterator[int]:
        """The literal of each joint value of some variables, in C order."""
        sizes = self._graph.sizes
        values = [[self._member(name, (code,)) for code in range(sizes[name])] for name in names]
        return map(self._and, product(*values))

    def _member(self, name: str, codes: tuple[int, ...]) -> int:
        """The literal that a variable takes one of the values at these positions."""
        graph = self._graph
        if name in self._defined:
            yes = graph.space[name].yes_code
            return self._or(self._defined[name] ^ (code != yes) for code in codes)
        if (name, codes) not in self._members:
            at, chosen = graph.owners[name], set(codes)
            states = tuple(code in chosen for code in graph.states(graph.nodes[at])[name].tolist())
            self._members[name, codes] = self._or(
                self._and([selected, self._test(source, states)])
                for source, selected in self._selectors[at]
            )
        return self._members[name, codes]

    @stepwise(1)
    def _event(self, event: Event) -> int:
        if isinstance(event, Member):
            return self._member(event.variable.name, event.codes)
        if isinstance(event, Not):
            return self._event(event.part) ^ 1
        if isinstance(event, Junction):
            join = self._and if event.connective == "and" else self._or
            return join(map(self._event, event.events))
        if isinstance(event, Comparison):
            return self._comparison(self._linear(event.left - event.right), event.relation)
        return self._or(literal for literal, _ in self._tabulated(event))

    def _comparison(self, difference: dict[int, Fraction], relation: str) -> int:
        if relation in ("=", "!="):
            equal = self._and(self._comparison(difference, side) for side in (">=", "<="))
            return equal ^ (relation == "!=")
        if relation in ("<=", ">"):
            difference = {literal: -c for literal, c in difference.items()}
        return self._nonnegative(difference) ^ (relation in ("<", ">"))

    def _nonnegative(self, terms: dict[int, Fraction]) -> int:
        """The event that a sum is at least zero, by dynamic programming over its terms.

        A goal is what the remaining terms must still add, and each goal gets a gate. No term's
        literal is used with both signs, so later steps can see that an at-least-k gate is monotone.
        """
        unit = math.lcm(*(c.denominator for c in terms.values()))
        goal = int(-_least_sum(terms) * unit)
        steps = [(x ^ (c < 0), int(abs(c) * unit)) for x, c in terms.items() if x != TRUE]
        most = list(accumulate((c for _, c in reversed(steps)), initial=0))[::-1]
        goals, count = [{goal} if 0 < goal <= most[0] else set()], 0
        for (_, c), rest in zip(steps, most[1:], strict=True):
            goals.append({left for g in goals[-1] for left in (g, g - c) if 0 < left <= rest})
            _check_size(count := count + len(goals[-1]))
        reached: dict[int, int] = {}

        def reaching(goal: int) -> int:
            return TRUE if goal <= 0 else reached.get(goal, FALSE)

        for (x, c), open_goals in zip(reversed(steps), reversed(goals[:-1]), strict=True):
            reached = {
                g: self._or([self._and([x, reaching(g - c)]), reaching(g)]) for g in open_goals
            }
        return reaching(goal)

    def _linear(self, gamble: Expression) -> dict[int, Fraction]:
        """A gamble as a sum of multiples of literals."""
        total: dict[int, Fraction] = defaultdict(Fraction)
        for coefficient, factors in gamble.terms:
            cases = [(TRUE, coefficient)]
            for values in map(self._values, factors):
                _check_size(len(cases) * len(values))
                cases = [(self._and([a, b]), c * d) for a, c in cases for b, d in values]
                cases = [case for case in cases if case[0] != FALSE]
            for literal, c in cases:
                total[literal] += c
        return {literal: c for literal, c in total.items() if c}

    def _values(self, factor: Expression) -> Sequence[tuple[int, Fraction]]:
        """The nonzero values of a factor, each with the event in which it is taken."""
        if isinstance(factor, Event):
            return [(self._event(factor), Fraction(1))]
        return self._tabulated(factor)

    def _tabulated(self, factor: Expression) -> list[tuple[int, Fraction]]:
        outcomes = Outcomes({name: variable.values for name, variable in factor.variables.items()})
        if outcomes.size > MAX_TABLE and not isinstance(factor, Variable):
            raise TooLargeError(
                f"a table has more than {MAX_TABLE:,} entries: write it as an expression"
            )
        levels, place = factor.payoffs(outcomes)
        literals = np.fromiter(self._configurations(factor.variables), int)
        return [(self._or(literals[place == k].tolist()), c) for k, c in enumerate(levels) if c]

    def _test(self, source: int, states: tuple[bool, ...]) -> int:
        """The literal that a source is in a marked state, or a constant if that is certain."""
        seen = {s for s, p in zip(states, self._sources[source].centre.tolist(), strict=True) if p}
        if len(seen) == 1:
            return TRUE if seen.pop() else FALSE
        test = Test(source, tuple(state != states[0] for state in states))
        return self._gate(test, test) ^ states[0]

    def _or(self, literals: Iterable[int]) -> int:
        return self._and(literal ^ 1 for literal in literals) ^ 1

    def _and(self, literals: Iterable[int]) -> int:
        kept = dict.fromkeys(self._joined_tests(literals))
        kept.pop(TRUE, None)
        if len(kept) < 2:
            return next(iter(kept), TRUE)
        if FALSE in kept or any(literal ^ 1 in kept for literal in kept):
            return FALSE
        return self._gate(frozenset(kept), list(kept))

    def _joined_tests(self, literals: Iterable[int]) -> Iterator[int]:
        """The same conjunction, with all tests of a many-valued source joined into one test."""
        allowed: dict[int, Array] = {}
        for literal in literals:
            test = self._gates[literal >> 1]
            if isinstance(test, Test) and len(test.states) > 2:
                states = np.array(test.states) != literal & 1
                allowed[test.source] = states & allowed.get(test.source, True)
            else:
                yield literal
        for source, states in allowed.items():
            yield self._test(source, tuple(states.tolist()))

    def _gate(self, key: frozenset[int] | Test, gate: Operation) -> int:
        if key not in self._literals:
            _check_size(len(self._gates))
            self._literals[key] = 2 * len(self._gates)
            self._gates.append(gate)
        return self._literals[key]


def _scaled(terms: dict[int, Fraction]) -> tuple[dict[int, Fraction], Fraction]:
    """A sum in a unit near its largest coefficient, so that products stay in range, and that unit.

    The unit is a power of two, which costs no digits.
    """
    largest = Fraction(max(map(abs, terms.values()), default=1))
    unit = Fraction(2) ** (largest.numerator.bit_length() - largest.denominator.bit_length())
    return {literal: c / unit for literal, c in terms.items()}, unit


def _least_sum(terms: dict[int, Fraction]) -> Fraction:
    """A value that a sum of multiples of literals is never below."""
    return sum((c for literal, c in terms.items() if c < 0 or literal == TRUE), Fraction(0))


def _check_size(gates: int) -> None:
    if gates > MAX_GATES:
        raise TooLargeError(f"the query needs more than {MAX_GATES:,} and/or gates")
