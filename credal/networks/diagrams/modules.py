"""Events that act only together, merged into one source.

If some independent events enter the same gates and no others, only their conjunction matters, and
its probability ranges over the product of their intervals. Repeating this collapses each subtree
without repeated events. That shrinks the diagram, and spares a search from branching within one.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from credal.networks.diagrams.circuit import BooleanCircuit, Operation, Test, inputs
from credal.networks.diagrams.sources import SMALLEST_NORMAL, Source, VertexSource
from credal_solvers.arithmetic.rationals import Array

# Merging stops once a round leaves this share of the gates or more.
STALLED = 0.98


class Module(VertexSource):
    """A source with the states no and yes: yes if each of its parts is in a marked state."""

    def __init__(self, sources: Sequence[Source], parts: Mapping[int, Sequence[bool]]) -> None:
        # For each part, and then for the whole: the members with the least and the greatest
        # probability of yes, and the centre. No probability is found by subtraction.
        self._parts: dict[int, Array] = {}
        self._marked = {at: np.array(states, float) for at, states in parts.items()}
        no, yes, self.roundings = np.zeros(3), np.ones(3), 0
        possible = np.ones(3, bool)
        for at, inside in self._marked.items():
            source = sources[at]
            self._parts[at] = members = np.array([*source.extremes(inside), source.centre])
            chance = members @ inside
            possible &= chance > 0
            no, yes = no + yes * (members @ (1 - inside)), yes * chance
            self.roundings += source.roundings + len(inside) + 2
        self.underflows = bool((yes[possible] < SMALLEST_NORMAL).any())
        self._members = np.array([no, yes]).T
        self.vertices, self.centre = self._members[:2], self._members[2]

    def parts(self, member: Array) -> dict[int, Array]:
        """The members of its parts that give one of its vertices, or its centre."""
        which = self._members.tolist().index(member.tolist())
        return {at: members[which] for at, members in self._parts.items()}

    def member(self, members: Mapping[int, Array]) -> Array:
        """The member that any members of its parts give."""
        no, yes = 0.0, 1.0
        for at, inside in self._marked.items():
            no, yes = no + yes * (members[at] @ (1 - inside)), yes * (members[at] @ inside)
        return np.array([no, yes])

    def derivatives(self, members: Mapping[int, Array]) -> dict[int, Array]:
        """Those of the probability of yes, in each part's probabilities."""
        chances = np.array([1.0, *(members[at] @ row for at, row in self._marked.items()), 1.0])
        others = chances.cumprod()[:-2] * chances[::-1].cumprod()[::-1][2:]
        return {at: c * row for (at, row), c in zip(self._marked.items(), others, strict=True)}


def merged(circuit: BooleanCircuit) -> BooleanCircuit:
    """The same query on fewer sources. Each module is listed after the sources that it replaces."""
    while True:
        before, circuit = len(circuit.gates), _Round(circuit).result
        if len(circuit.gates) >= STALLED * before:
            return circuit


def unmerged(sources: Sequence[Source], members: Mapping[int, Array]) -> list[Array]:
    """A member of every source, given those of the sources that a merged circuit tests."""
    found = dict(members)
    for at, source in reversed(list(enumerate(sources))):
        member = found.setdefault(at, source.centre)
        if isinstance(source, Module):
            found |= source.parts(member)
    return [found[at] for at in range(len(sources))]


class _Round:
    """One pass of merging, from the tests up. `result` is the smaller circuit."""

    def __init__(self, circuit: BooleanCircuit) -> None:
        self._sources, self._targets = list(circuit.sources), set(circuit.targets)
        self._gates: dict[int, Operation] = {}
        self._next = max(circuit.gates, default=0) + 1
        # The gates that use each literal. Summands count too, under negative numbers.
        users: dict[int, list[int]] = defaultdict(list)
        for number, gate in circuit.gates.items():
            for literal in inputs(gate):
                users[literal].append(number)
        for at, summand in enumerate(circuit.summands):
            users[summand.literal].append(~at)
        tests = Counter(gate.source for gate in circuit.gates.values() if isinstance(gate, Test))
        new: dict[int, int] = {}  # the literal that replaces each gate
        lone = set()  # the gates that are now the only test of a source
        modules: dict[tuple[int, ...], list[int]] = {}  # their literals, by the gates that use them
        for number, gate in circuit.gates.items():
            if isinstance(gate, Test):
                self._gates[number], new[number] = gate, 2 * number
                if tests[gate.source] == 1:
                    lone.add(number)
                    if len(gate.states) > 2:  # only the probability of this one test matters
                        (new[number],) = self._module([2 * number])
                continue
            kept, together = [], defaultdict(list)
            for old in gate:
                literal, one_sign = new[old >> 1] ^ old & 1, old ^ 1 not in users
                if one_sign and old >> 1 in lone:
                    together[tuple(users[old])].append(literal)
                elif one_sign and users[old] == [number] and self._is_conjunction(literal):
                    # A conjunction that only this one uses is flattened into it.
                    kept += inputs(self._gates[literal >> 1])
                else:
                    kept.append(literal)
            for key, literals in together.items():
                if key not in modules:
                    modules[key] = self._module(literals) if len(literals) > 1 else literals
                kept += modules[key]
            if len(kept) == 1 and (number,) in together:
                lone.add(number)
            self._gates[number] = kept = list(dict.fromkeys(kept))
            new[number] = kept[0] if len(kept) == 1 else 2 * number
        summands = [
            s._replace(literal=new[s.literal >> 1] ^ s.literal & 1) for s in circuit.summands
        ]
        self.result = BooleanCircuit(
            self._sources, self._gates, summands, self._targets, circuit.span
        )

    def _is_conjunction(self, literal: int) -> bool:
        return not literal & 1 and not isinstance(self._gates[literal >> 1], Test)

    def _module(self, literals: list[int]) -> list[int]:
        """One literal for the conjunction of some tests, unless its probability underflows."""
        parts = {}
        for literal in literals:
            test = self._gates[literal >> 1]
            assert isinstance(test, Test)
            parts[test.source] = [state != literal & 1 for state in test.states]
        module = Module(self._sources, parts)
        if module.underflows and len(literals) > 1:
            return literals
        if not self._targets.isdisjoint(parts):
            self._targets.add(len(self._sources))
        number, self._next = self._next, self._next + 1
        self._gates[number] = Test(len(self._sources), (False, True))
        self._sources.append(module)
        return [2 * number]
