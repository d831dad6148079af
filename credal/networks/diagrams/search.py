"""Branch and bound over the vertices of the sources, on a decision diagram.

`mu` is a lower bound exactly when `F(p) = E_p[weight * (gamble - mu)] >= 0` for every network `p`.
Let `L` be the values of the relaxation in which each node picks its own member. A node's slack is
what it loses against `L` with the member that `p` gives it, and its reach is the probability of
arriving at it. Then

    F(p) = L(roots) + sum over the nodes of reach_p(node) * slack_p(node),

as in the performance difference lemma for Markov decision processes (Kakade and Langford 2002).
Lower bounds on the reach therefore raise the bound, and rule out vertices by their reduced cost.
If no event matters with both signs, all nodes of a layer agree, and nothing is left to branch on.
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from credal.errors import TooLargeError
from credal.networks.diagrams.dominance import undominated
from credal.networks.diagrams.layers import Diagram
from credal.networks.diagrams.sources import Source, VertexSource
from credal.queries.conditioning import impossible_evidence
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import RTOL

# The gap that is proved, relative to the best value. The rest is left for rounding.
GAP = RTOL / 2
# Reduced costs are shrunk by this factor, which far exceeds their rounding errors.
COST_DISCOUNT = 1 - 1e-6
# One search tries to close the gap. Another only narrows it, in case time runs out. The first takes
# `HEAD_START` steps alone, and then `CLOSING_STEPS` for each step of the second.
HEAD_START, CLOSING_STEPS = 8, 3
# Below this probability of the evidence, floats lose digits of a ratio.
MIN_EVIDENCE = 1e-280

Sets = list[Source]


class Candidate(NamedTuple):
    """A network read off the relaxation, and how much each vertex loses against the relaxation.

    Attributes:
        members: One for each source.
        masses: The probability of each terminal under them.
        regrets: For each source with a choice, each vertex's slack times this network's reach.
        costs: The same at the least possible reach. These are the reduced costs.
    """

    members: dict[int, Array]
    masses: Array
    regrets: dict[int, Array]
    costs: dict[int, Array]


class DiagramSearch:
    """The least value of `sign * E[weight * gamble] / E[weight]`.

    Attributes:
        inner: The value that `members` attain.
        outer: A proved lower bound, which starts as the `least` payoff.
        rounding_gap: The gap that rounding leaves, if the terms of the best value cancel.
    """

    def __init__(self, diagram: Diagram, sign: int, least: float, weighted: bool) -> None:
        sources = diagram.sources
        self._diagram, self._sources = diagram, sources
        self._payoffs, self._weights = sign * diagram.terminals[0], diagram.terminals[1]
        self.rounding_gap = 0.0
        self.inner, self.outer = math.inf, least
        self.members = {layer.source: sources[layer.source].centre for layer in diagram.layers}
        if not self._offer(self.members, diagram.masses(self.members)):
            # The weight may only have underflowed, which is another error.
            self._lower_weight(_fixed(sources, self.members))
            raise impossible_evidence([])
        self._least_weight = self._lower_weight(sources) if weighted else 1.0

    def steps(self) -> Iterator[None]:
        """Improve both bounds until they meet, or can get no closer."""
        closing, narrowing = self._prove(math.inf), self._narrow()
        yield from islice(closing, HEAD_START)
        if not self.closed:
            self._local_search()
        for _ in narrowing:
            yield from islice(closing, CLOSING_STEPS)
            yield
        yield from closing
        if self.closed and abs(self.inner) <= self.rounding_gap:
            self.inner = self.outer = 0.0  # as every set reports a bound that cancels to rounding

    def _offer(self, members: dict[int, Array], masses: Array) -> bool:
        """Keep a network if it is clearly the best so far, and say whether it is."""
        weight = self._weights @ masses
        if weight <= self._diagram.rounding * (abs(self._weights) @ masses):
            return False
        value = float(self._payoffs @ masses / weight)
        better = value < self.inner - GAP * abs(value) / 100
        if better:
            self.inner, self.members = value, members
        return better

    def _lower_weight(self, sets: Sets) -> float:
        """A lower bound on `E[weight]`. It refuses one that underflows, as it would seem zero."""
        diagram, lost = self._diagram, list[str]()
        ends = self._weights - diagram.rounding * abs(self._weights)
        with np.errstate(under="call", call=lambda kind, _: lost.append(kind)):
            weight = float(diagram.relaxation(ends, sets)[diagram.roots].sum())
        if 0 <= weight < MIN_EVIDENCE and (lost or weight):
            raise TooLargeError(
                f"the evidence can have a positive probability below {MIN_EVIDENCE:g}"
            )
        return weight

    def _goal(self) -> float:
        """The lower bound whose proof would close the gap."""
        return self.inner - max(GAP * abs(self.inner), self.rounding_gap)

    @property
    def closed(self) -> bool:
        """Whether the bounds agree to nine digits, or to rounding where the terms cancel."""
        return self.outer >= self._goal()

    def _terminals(self, mu: float, side: int = -1) -> Array:
        """The values of `F` at the terminals, lowered (or raised) by a bound on the rounding."""
        margin = self._diagram.rounding * (abs(self._payoffs) + abs(mu * self._weights))
        return self._payoffs - mu * self._weights + side * margin

    def _prove(self, target: float) -> Iterator[None]:
        """Search depth first for a proof of `target`, or of the goal if that is lower.

        It starts again whenever the goal falls, since what dominates depends on it.
        """
        mu = math.inf
        while self.outer < min(target, self._goal()) < mu:
            mu, waiting, stuck = min(target, self._goal()), [self._sources], False
            while waiting and self.outer < mu <= self._goal():
                branches = self._branches(waiting.pop(), mu)
                stuck |= branches is None
                waiting += branches or []
                yield
            if not waiting and not stuck:
                self.outer = max(self.outer, mu)

    def _narrow(self) -> Iterator[None]:
        """Raise `outer` by bisecting the logarithm of the gap.

        Each proof has a budget of steps, which grows for as long as some proof runs out of it.
        """
        budget, small, limited = 1, max(self.inner - self._goal(), 1e-300), True
        while limited and not self.closed:
            limited = False
            while (large := self.inner - self.outer) > 1.1 * small and not self.closed:
                gap = math.sqrt(small) * math.sqrt(large)
                proof = self._prove(target := self.inner - gap)
                yield from islice(proof, budget)
                limited |= any(True for _ in islice(proof, 1))
                if self.outer < target:
                    small = gap
            budget, small = 4 * budget, max(small / 16, 1e-300)

    def _branches(self, sets: Sets, mu: float) -> list[Sets] | None:
        """The parts of `sets` in which `F` may be negative, with the most promising last.

        None means that `F >= 0` is not proved and there is nothing left to branch on.
        """
        diagram = self._diagram
        values = diagram.relaxation(self._terminals(mu), sets)
        if (total := diagram.lower_bound(values, sets)) >= 0:
            return []
        if sets is self._sources and self._least_weight > 0:
            shortfall = float(total) / self._least_weight
            self.outer = max(self.outer, mu + shortfall - diagram.rounding * (abs(mu) - shortfall))
        members, masses, regrets, costs = self._candidate(values, sets)
        if self._offer(members, masses) and self._goal() < mu:
            return [sets]  # Dinkelbach's step: the caller starts again with the lower goal
        bound = values[diagram.roots].sum() + sum(cost.min() for cost in costs.values())
        if bound >= 0:
            return []
        kept = list(sets)
        for source, cost in costs.items():
            if not (open_ := bound + (cost - cost.min()) < 0).all():
                kept[source] = VertexSource(_vertices(sets[source])[open_])
                regrets[source] = regrets[source][open_]
        if any(regret.min() > 0 for regret in regrets.values()):
            terminals = self._terminals(mu), self._terminals(mu, 1)
            fewer = undominated(diagram, terminals, kept, members)
            if fewer != kept:
                return [fewer]
        losses = {source: regret.min() for source, regret in regrets.items() if len(regret) > 1}
        if not losses or max(losses.values()) <= 0:
            return [kept] if kept != sets or self._allow_for_rounding(masses, mu) else None
        source = max(losses, key=losses.__getitem__)
        ranked = _vertices(kept[source])[regrets[source].argsort()]
        halves = np.array_split(ranked, 2)[::-1]
        return [[*kept[:source], VertexSource(half), *kept[source + 1 :]] for half in halves]

    def _allow_for_rounding(self, masses: Array, mu: float) -> bool:
        """Lower the goal if rounding alone keeps this network from being proved above it."""
        if (weight := self._weights @ masses) > 0:
            size = abs(self._payoffs) @ masses / weight + abs(mu)
            rounding_gap = float(4 * self._diagram.rounding * size)
            if self._payoffs @ masses / weight <= self.inner + rounding_gap:
                self.rounding_gap = max(self.rounding_gap, rounding_gap)
        return self._goal() < mu

    def _local_search(self) -> None:
        """Improve the best network one source at a time, until no such change helps."""
        while True:
            sets = _fixed(self._sources, self.members)
            values = self._diagram.relaxation(self._terminals(self.inner), sets)
            if not self._offer(*self._candidate(values, self._sources)[:2]):
                return

    def _candidate(self, values: Array, sets: Sets) -> Candidate:
        """From the top down, give each layer the member that is best against `values`."""
        diagram = self._diagram
        reach, least_reach = diagram.initial_reach(), diagram.initial_reach()
        members, regrets, costs = {}, {}, {}
        for layer in diagram.layers:
            source, nodes, children = layer
            local = sets[source]
            if not isinstance(local, VertexSource):
                members[source] = local.argmin(values.take(children) @ reach[nodes])
            elif len(local.vertices) == 1:
                members[source] = local.vertices[0]
            else:
                regret, cost = np.zeros((2, len(local.vertices)))
                for piece in diagram.chunks(layer, local):
                    slack = local.excess(values.take(piece.children))
                    regret += slack @ reach[piece.nodes]
                    cost += slack @ least_reach[piece.nodes]
                regrets[source], costs[source] = regret, COST_DISCOUNT * cost
                members[source] = local.vertices[regret.argmin()]
            diagram.push_down(reach, layer, members[source])
            diagram.push_down(least_reach, layer, local.lower_probabilities)
        return Candidate(members, reach[: len(self._payoffs)], regrets, costs)


def _fixed(sets: Sets, members: dict[int, Array]) -> Sets:
    """The sets, with those that have a member reduced to it."""
    return [VertexSource(members[k][None]) if k in members else one for k, one in enumerate(sets)]


def _vertices(local: Source) -> Array:
    assert isinstance(local, VertexSource)
    return local.vertices
