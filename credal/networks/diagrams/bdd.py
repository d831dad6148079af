"""Binary decision diagrams of a circuit (Bryant 1986; Rauzy 1993), built by OxiDD."""

import math
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from fractions import Fraction
from functools import reduce
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from credal.networks.diagrams.circuit import BooleanCircuit, Test, inputs
from credal.networks.diagrams.orders import orders
from credal_solvers.arithmetic.rationals import Array

# Limits on the nodes. Every order is tried under one before the next. The last takes about 0.7 GB.
CAPACITIES = (2**16, 2**19, 2**22, 2**24)
# The most nodes of a finished diagram, whose arrays must fit into memory as well.
MAX_DIAGRAM_NODES = 2**22
# Summands share one diagram, which bounds them more tightly, up to this many terminals.
MAX_TERMINALS = 32
# OxiDD recurses once for each level, which would overflow a thread's usual stack.
STACK_BYTES = 2**26

# The values of `weight * gamble` and of `weight`.
Pair = tuple[Fraction, Fraction]


class BinaryDiagram(NamedTuple):
    """A diagram with several roots, whose values add up. Its first nodes are the terminals.

    Attributes:
        order: The sources from the top down. Each one's state is spelt in bits, highest first.
        starts: The level of each source's first bit, and last a level for the terminals.
        levels: The level of each node.
        children: Of shape `(2, nodes)`: the node that follows if the bit is 0, or 1.
        roots: The nodes to start from.
        terminals: Of shape `(2, terminals)`: the values of `weight * gamble` and of `weight`.
    """

    order: list[int]
    starts: list[int]
    levels: Array
    children: Array
    roots: Array
    terminals: Array


def build(
    circuit: BooleanCircuit, deadline: float, tick: Callable[[], None] = lambda: None
) -> BinaryDiagram | None:
    """The diagram of a circuit's summands, or None if time or memory does not suffice.

    One operation of OxiDD can take seconds and cannot be interrupted. So it runs on a thread that
    is abandoned at the deadline or on Ctrl-C, and that stops once this operation is over. Python
    waits for that before it exits, since a thread that is still inside OxiDD can crash the exit.
    """
    result: Future[BinaryDiagram | None] = Future()
    abandoned = threading.Event()

    def work() -> None:
        try:
            result.set_result(_best_diagram(circuit, abandoned.is_set))
        except BaseException as error:
            result.set_exception(error)

    usual = threading.stack_size(STACK_BYTES)
    try:
        try:
            threading.Thread(target=work, daemon=False).start()
        finally:
            threading.stack_size(usual)
        while not result.done() and (left := deadline - time.monotonic()) > 0:
            wait([result], min(left, 0.1))  # Windows sees Ctrl-C only between waits
            tick()
        return result.result() if result.done() else None
    finally:
        abandoned.set()


def _best_diagram(circuit: BooleanCircuit, abandoned: Callable[[], bool]) -> BinaryDiagram | None:
    """A diagram with the gamble's sources below those of the evidence if that fits, or else any.

    The search's relaxation is then far tighter: the nodes of the evidence cannot adapt their
    choices to whether the gamble pays.
    """
    found = None
    if not circuit.tested <= circuit.targets:
        found = _first_to_fit(circuit, orders(circuit, circuit.targets), CAPACITIES[:-1], abandoned)
    return found or _first_to_fit(circuit, orders(circuit, ()), CAPACITIES, abandoned)


def _first_to_fit(
    circuit: BooleanCircuit,
    candidates: Iterable[list[int]],
    capacities: Sequence[int],
    abandoned: Callable[[], bool],
) -> BinaryDiagram | None:
    from oxidd.util import DDMemoryError

    for capacity in capacities:
        failed = []
        for order in candidates:
            builder = _Builder(circuit, order, capacity, abandoned)
            try:
                return builder.diagram()
            except (DDMemoryError, MemoryError):
                failed.append((builder.gates_built, order))
            del builder  # so that two managers never hold memory at once
        # The order that got furthest is the likeliest to fit under the next limit.
        candidates = (order for _, order in sorted(failed, key=lambda f: -f[0]))
    return None


class _Builder:
    """One attempt, with one order and one limit on the nodes."""

    def __init__(
        self,
        circuit: BooleanCircuit,
        order: list[int],
        capacity: int,
        abandoned: Callable[[], bool],
    ) -> None:
        from oxidd.bcdd import BCDDManager

        self.gates_built = 0
        self._circuit, self._order, self._abandoned = circuit, order, abandoned
        bits = [(len(circuit.sources[source].centre) - 1).bit_length() for source in order]
        self._starts = list(accumulate(bits, initial=0))
        self._manager = BCDDManager(capacity, capacity // 4, 1)
        self._manager.add_vars(self._starts[-1])

    def diagram(self) -> BinaryDiagram:
        manager, zero = self._manager, (Fraction(0), Fraction(0))
        parts = self._partitions(self._summands())
        pairs = list(dict.fromkeys([zero, *(pair for part in parts for pair in part)]))
        # A BDD has two terminals. Any further ones are variables below all the others.
        marks = [manager.false(), manager.true()]
        marks += map(manager.var, manager.add_vars(max(0, len(pairs) - 2)))
        mark = dict(zip(pairs, marks, strict=False))
        roots = []
        for part in parts:
            root = mark[next(iter(part))]
            for pair, event in list(part.items())[1:]:
                self._stop_if_abandoned()
                root = event.ite(mark[pair], root)
            roots.append(root)
        terminals = np.zeros((2, len(marks)))
        terminals[:, : len(pairs)] = np.array(pairs, float).T
        return BinaryDiagram(self._order, self._starts, *self._arrays(roots, len(marks)), terminals)

    def _stop_if_abandoned(self) -> None:
        if self._abandoned():
            raise TimeoutError

    def _summands(self) -> list[Any]:
        """The BDD of each summand's literal. That of a gate is dropped after its last use."""
        circuit, built = self._circuit, dict[int, Any]()
        starts = dict(zip(self._order, self._starts, strict=False))
        wanted = [summand.literal for summand in circuit.summands]
        uses = Counter(x >> 1 for gate in circuit.gates.values() for x in inputs(gate))
        uses.update(x >> 1 for x in wanted)

        def take(literal: int) -> Any:
            self._stop_if_abandoned()
            uses[gate := literal >> 1] -= 1
            function = built[gate] if uses[gate] else built.pop(gate)
            return ~function if literal & 1 else function

        def both(left: Any, right: Any) -> Any:
            self._stop_if_abandoned()
            return left & right

        for number, gate in circuit.gates.items():
            if isinstance(gate, Test):
                built[number] = self._test(starts[gate.source], gate.states)
            else:  # the deepest inputs first, since each conjunction then copies the fewest nodes
                parts = sorted(map(take, gate), key=_level, reverse=True)
                built[number] = reduce(both, parts, self._manager.true())
            self.gates_built += 1
        return list(map(take, wanted))

    def _test(self, start: int, states: Sequence[bool]) -> Any:
        """The BDD of a test. Patterns of bits beyond the last state are treated as that state."""
        manager, bits = self._manager, (len(states) - 1).bit_length()
        padded = [*states, *[states[-1]] * (2**bits - len(states))]
        row = [manager.true() if state else manager.false() for state in padded]
        for bit in map(manager.var, reversed(range(start, start + bits))):
            row = [bit.ite(one, zero) for zero, one in zip(row[::2], row[1::2], strict=True)]
        return row[0]

    def _partitions(self, events: list[Any]) -> list[dict[Pair, Any]]:
        """The summands in groups. For each, the BDD of the event that it adds up to each pair."""
        parts: list[dict[Pair, Any]] = []
        for (_, payoff, weight), event in zip(self._circuit.summands, events, strict=True):
            if not parts or len(parts[-1]) > MAX_TERMINALS // 2:
                parts.append({(Fraction(0), Fraction(0)): self._manager.true()})
            split: dict[Pair, Any] = {}
            for (a, b), cell in parts[-1].items():
                self._stop_if_abandoned()
                for pair, piece in (
                    ((a, b), cell & ~event),
                    ((a + payoff, b + weight), cell & event),
                ):
                    if piece.satisfiable():
                        split[pair] = split[pair] | piece if pair in split else piece
            parts[-1] = split
        return parts

    def _arrays(self, roots: list[Any], terminals: int) -> tuple[Array, Array, Array]:
        """The levels, children and roots of `BinaryDiagram`.

        They are read from an export in the DDDMP format, which is far quicker than walking the
        nodes from Python.
        """
        if self._manager.approx_num_inner_nodes() > MAX_DIAGRAM_NODES:
            self._manager.gc()
            if sum(root.node_count() for root in roots) > MAX_DIAGRAM_NODES:
                raise MemoryError
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "diagram.dddmp")
            self._manager.export_dddmp(path, roots, ascii=True)
            with path.open() as file:
                lines = map(str.split, iter(file.readline, ".nodes\n"))
                header = {key: values for key, *values in lines}
                body = file.read().replace("T", "0").removesuffix(".end\n")
        _, support, one, zero = np.fromstring(body, np.int32, sep=" ").reshape(-1, 4).T
        bottom = self._starts[-1]
        levels = np.array([*header[".ids"], bottom], np.int32)[support]
        # In the file, -k refers to the negation of node k, and node 1 is "true". Each node and its
        # negation become two nodes here, whose numbers are `place[k]` and `place[-k]`.
        count = len(levels)
        place = np.arange(terminals - 1, terminals + 2 * count, dtype=np.int32)
        marks = np.flatnonzero(levels >= bottom)
        place[marks + 1] = levels[marks] - bottom + 2
        place[[-1, 1]] = 0, 1
        children = np.zeros((2, terminals + 2 * count), np.int32)
        children[:, terminals:] = [place[np.concatenate([c, -c[::-1]])] for c in (zero, one)]
        levels = np.concatenate([np.full(terminals, bottom, np.int32), levels, levels[::-1]])
        return levels, children, place[np.array(header[".rootids"], int)]


def _level(function: Any) -> float:
    level = function.node_level()
    return math.inf if level is None else level
