"""Orders of the sources, on which the size of a decision diagram depends."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from credal.networks.diagrams.circuit import BooleanCircuit, Test, inputs
from credal.networks.diagrams.sources import OracleSource


def orders(circuit: BooleanCircuit, last: Container[int]) -> Iterator[list[int]]:
    """Depth-first orders, which keep each module (independent subtree) together.

    They differ in which input of a gate is visited first. None of them suits every tree.
    The sources in `last` are then moved to the bottom.
    """
    supports: dict[int, int] = {}  # the sources below each gate, as bits
    for number, gate in circuit.gates.items():
        support = 1 << gate.source if isinstance(gate, Test) else 0
        for literal in inputs(gate):
            support |= supports[literal >> 1]
        supports[number] = support
    size = {gate: support.bit_count() for gate, support in supports.items()}
    users = Counter(literal >> 1 for gate in circuit.gates.values() for literal in inputs(gate))
    arrangements: list[Callable[[Sequence[int]], Iterable[int]]] = [
        lambda gates: sorted(gates, key=lambda gate: (-users[gate], -size[gate])),
        lambda gates: sorted(gates, key=size.__getitem__),
        reversed,
        lambda gates: sorted(gates, key=lambda gate: -size[gate]),
        list,
    ]
    # The search cannot branch on a source without vertices. In the top layer it does not have to,
    # since a single node cannot disagree with itself.
    first = {at for at in circuit.tested if isinstance(circuit.sources[at], OracleSource)}
    for arrange in arrangements:
        yield sorted(_depth_first(circuit, arrange), key=lambda at: (at not in first, at in last))


def _depth_first(
    circuit: BooleanCircuit, arrange: Callable[[Sequence[int]], Iterable[int]]
) -> list[int]:
    seen, found = set(), {}
    waiting = [*arrange([summand.literal >> 1 for summand in circuit.summands])][::-1]
    while waiting:
        if (number := waiting.pop()) not in seen:
            seen.add(number)
            if isinstance(gate := circuit.gates[number], Test):
                found[gate.source] = True
            else:
                waiting += [*arrange([literal >> 1 for literal in gate])][::-1]
    return list(found)
