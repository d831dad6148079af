"""A weighted sum of a circuit's nodes as a sum of small tables, with the same minimum.

A variable that has a best value, whatever the others are, is fixed first. In a fault tree that
leaves little. A gate that is too wide for a table gets variables for its partial sums.
"""

import math
from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from credal_solvers.columns.buckets import Factor, Problem, elimination_order, grid
from credal_solvers.columns.circuit import (
    FALLS,
    MAX_NARROW_INPUTS,
    RISES,
    TRUE,
    Circuit,
    Leaf,
    ThresholdGate,
    effects,
)

# A sum is one table while that has at most this many entries.
SMALL_TABLE = 32
# No table of partial sums may have more entries.
MAX_SUM_ENTRIES = 2**21


class Factorisation:
    """A form with whole coefficients, as `constant` plus a sum of tables.

    The two have the same minimum if the form's is below the cutoff. Otherwise neither is below it.

    Attributes:
        fixed: The values of the variables that were fixed.
        problem: The tables. Its variables are the circuit's, and then further ones.

    Raises:
        OverflowError: If a gate has too many different partial sums.
    """

    def __init__(self, circuit: Circuit, weights: Mapping[int, int], cutoff: int) -> None:
        self.fixed: dict[int, int] = {}
        self.constant = weights.get(TRUE, 0)
        self._weights = {node: weight for node, weight in weights.items() if node != TRUE}
        self._nodes = dict(enumerate(circuit.nodes))
        self._sizes = list(circuit.sizes)
        self._forced: dict[int, int] = {}
        settled = -1
        while settled < len(self.fixed) + len(self._forced):  # each step may enable the others
            settled = len(self.fixed) + len(self._forced)
            self.fixed |= self._best_values()
            self._force(cutoff)
            self._propagate()
        forbidden = sum(map(abs, self._weights.values())) + 1
        terms = 4 * sum(1 + len(getattr(node, "inputs", ())) for node in self._nodes.values())
        self._type = np.int64 if forbidden * terms < 2**62 else object
        self._factors: list[Factor] = []
        self._tabulate()
        self.problem = Problem(self._sizes, self._factors, np.array(forbidden, self._type))

    def _best_values(self) -> dict[int, int]:
        """The values that are best whatever the other variables are, as for pure literals in SAT.

        It also drops the nodes that have no effect on the sum.
        """
        effect = effects(self._nodes, [self._weights])
        self._nodes = {at: node for at, node in self._nodes.items() if at in effect}
        wishes: dict[int, int] = {}  # by variable, a byte for each value that suits all its leaves
        for at, node in self._nodes.items():
            if isinstance(node, Leaf):
                on, every = int.from_bytes(node.mask), int.from_bytes(b"\1" * len(node.mask))
                wish = {FALLS: on, RISES: every ^ on}.get(effect[at], 0)
                wishes[node.variable] = wishes.get(node.variable, every) & wish
        return {at: wish.to_bytes(self._sizes[at]).index(1) for at, wish in wishes.items() if wish}

    def _force(self, cutoff: int) -> None:
        """Find the nodes whose state is the same in every world that is below the cutoff.

        A large weight forces a node, and a forced gate may force inputs, as in unit propagation.
        The other state gets a weight that rules it out, so later gates may take the node as known.
        """
        room = cutoff - self.constant - sum(min(weight, 0) for weight in self._weights.values())
        states = {at: int(w < 0) for at, w in self._weights.items() if abs(w) >= room}
        for at, node in reversed(self._nodes.items()):
            if (state := states.get(at)) is None:
                continue
            if isinstance(node, ThresholdGate):
                low, high = node.span
                spare = high - node.threshold if state else node.threshold - 1 - low
                for source, weight in zip(node.inputs, node.weights, strict=True):
                    if abs(weight) > spare:
                        states.setdefault(source, int((weight > 0) == state))
            if at not in self._forced:
                self._forced[at], fine = state, max(room, 1)
                self.constant += state * (self._weights.get(at, 0) + fine)
                self._weights[at] = -fine if state else fine

    def _propagate(self) -> None:
        """Take out the nodes that the fixed variables decide."""
        decided: dict[int, int] = {}
        known = ChainMap(self._forced, decided)
        for at, node in self._nodes.items():
            if isinstance(node, Leaf):
                if node.variable in self.fixed:
                    decided[at] = node.mask[self.fixed[node.variable]]
            elif not all(part.keys().isdisjoint(node.inputs) for part in (self._forced, decided)):
                terms = dict(zip(node.inputs, node.weights, strict=True))
                needed = node.threshold - sum(
                    terms.pop(source) * known[source] for source in node.inputs if source in known
                )
                self._nodes[at] = gate = ThresholdGate(tuple(terms), tuple(terms.values()), needed)
                low, high = gate.span
                if not low < needed <= high:
                    decided[at] = int(needed <= low)
        for at, on in decided.items():
            del self._nodes[at]
            self.constant += on * self._weights.pop(at, 0)

    def _tabulate(self) -> None:
        """Make a table for each node, and a cost factor of each one that has a weight."""
        gates = {at: node for at, node in self._nodes.items() if isinstance(node, ThresholdGate)}
        uses = Counter(source for gate in gates.values() for source in gate.inputs)
        # Wide gates and all that they feed come last, to be summed along the other tables' tree.
        late: set[int] = set()
        for at, gate in gates.items():
            if len(gate.inputs) > MAX_NARROW_INPUTS or not late.isdisjoint(gate.inputs):
                late.add(at)
        tables: dict[int, Factor] = {}
        self._tree: dict[int, set[int]] | None = None
        for at in sorted(self._nodes, key=late.__contains__):
            if isinstance(node := self._nodes[at], Leaf):
                table = Factor((node.variable,), np.frombuffer(node.mask, np.int8).astype(np.int64))
            else:
                inputs = zip(map(tables.__getitem__, node.inputs), node.weights, strict=True)
                table = self._gate(
                    [Factor(f.scope, w * f.table) for f, w in inputs], node.threshold
                )
            tables[at] = self._auxiliary(table) if uses[at] > 1 and len(table.scope) > 2 else table
            if weight := self._weights.get(at):
                self.constant += min(weight, 0)
                costs = np.array([0, weight] if weight > 0 else [-weight, 0], self._type)
                self._factors.append(Factor(tables[at].scope, costs[tables[at].table]))

    def _gate(self, terms: list[Factor], threshold: int) -> Factor:
        """The table that is one where some tables add up to a threshold or more."""
        low, high = (sum(int(end(term.table)) for term in terms) for end in (np.min, np.max))

        def total(parts: Iterable[Factor]) -> Factor:
            """Their sum, clipped where the other terms can no longer change the outcome."""
            nonlocal low, high
            first, *rest = parts
            for part in rest:
                low -= int(first.table.min() + part.table.min())
                high -= int(first.table.max() + part.table.max())
                first = self._added(first, part)
                first = Factor(first.scope, first.table.clip(threshold - high - 1, threshold - low))
                low, high = low + int(first.table.min()), high + int(first.table.max())
            return first

        if len(terms) > MAX_NARROW_INPUTS:
            terms = self._along_tree(terms, total)
        whole = total(sorted(terms, key=lambda term: term.scope))
        return Factor(whole.scope, (whole.table >= threshold).astype(np.int64))

    def _along_tree(
        self, terms: list[Factor], total: Callable[[list[Factor]], Factor]
    ) -> list[Factor]:
        """Sums over the subtrees of an elimination tree, which widen it by one variable only."""
        if self._tree is None:
            self._tree = dict(elimination_order(self._sizes, [f.variables for f in self._factors]))
        place = {variable: at for at, variable in enumerate(self._tree)}
        held = defaultdict(list)
        for term in terms:
            held[min(place.get(variable, -1) for variable in term.scope)].append(term)
        for at, near in enumerate(self._tree.values()):
            if at in held:
                parent = min((place[variable] for variable in near), default=-1)
                held[parent].append(total(held.pop(at)))
        return held[-1]

    def _added(self, left: Factor, right: Factor) -> Factor:
        """The sum of two tables. Either gets an auxiliary variable if that keeps it small."""
        left, right = sorted((left, right), key=lambda term: -term.table.size)
        if self._joint_size(left, right) > max(SMALL_TABLE, left.table.size):
            left = self._auxiliary(left)
        if self._joint_size(left, right) > max(SMALL_TABLE, left.table.size):
            right = self._auxiliary(right)
        if self._joint_size(left, right) > MAX_SUM_ENTRIES:
            raise OverflowError("a comparison has too many different partial sums")
        values = grid(self._sizes, sorted({*left.scope, *right.scope}))
        return Factor(tuple(values), left.at(values) + right.at(values))

    def _joint_size(self, left: Factor, right: Factor) -> int:
        return math.prod(self._sizes[variable] for variable in {*left.scope, *right.scope})

    def _auxiliary(self, term: Factor) -> Factor:
        """The same function, of one new variable that takes its distinct values."""
        levels, codes = np.unique(term.table, return_inverse=True)
        if len(term.scope) == 1 and len(levels) == term.table.size:
            return term
        self._factors.append(Factor(term.scope, codes.reshape(term.table.shape), len(self._sizes)))
        self._sizes.append(len(levels))
        return Factor((len(self._sizes) - 1,), levels)
