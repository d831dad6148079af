"""The joint states of a few nodes, listed so that any choice of tables can be multiplied out."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.networks.graph import Graph
from credal.spaces.expressions import Event, Expression
from credal.spaces.outcome_events import outcome_events
from credal.spaces.outcomes import Outcomes
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

MAX_JOINT_STATES = 2**16
# The most outcomes that are asked about one at a time.
MAX_OUTCOME_QUERIES = 2**12


class JointStates:
    """Every joint state of the nodes that a space and the evidence descend from.

    Attributes:
        positions: Those nodes, by their place in the graph.
        size: The number of joint states. Only up to `MAX_JOINT_STATES` of them can be listed.
    """

    def __init__(self, graph: Graph, space: Space, weight: Expression | None) -> None:
        self._graph, self._space, self._weight = graph, space, weight
        self._names = graph.ancestors([*space.variables, *getattr(weight, "variables", ())])
        self.positions = graph.positions(self._names)
        self.size = math.prod(len(graph.nodes[at].space) for at in self.positions)

    def distributions(self, tables: Mapping[int, Array]) -> Array:
        """The posterior on the space, for each network under which the evidence is possible.

        A node's tables have the shape `(networks, rows, states)`.
        """
        graph, n = self._graph, len(self._space)
        outcomes, states = self._listed()
        mass = np.ones((1, self.size))
        if self._weight is not None:
            levels, place = self._weight.payoffs(outcomes)
            mass = (levels / levels.max()).astype(float)[place][None]
        for at in self.positions:
            mass = mass * tables[at][:, self._rows(graph.nodes[at].parents, outcomes), states[at]]
            mass = np.ldexp(mass, -np.frexp(mass.max(1, keepdims=True))[1])  # against underflow
        # A joint state that the space rules out is numbered 0, and has no mass.
        places = self._space.expression(np.arange(1.0, n + 1)).typed(outcomes).astype(np.intp)
        sums = np.zeros((n + 1, len(mass)))
        np.add.at(sums, places, mass.T)
        sums = sums[1:, sums.any(0)]
        return (sums / sums.sum(0)).T

    def _listed(self) -> tuple[Outcomes, dict[int, Array]]:
        """The variables' values in each joint state, and each node's state."""
        graph = self._graph
        counts = [len(graph.nodes[at].space) for at in self.positions]
        states = dict(zip(self.positions, np.indices(counts).reshape(-1, self.size), strict=True))
        codes = {
            name: own[states[at]]
            for at in self.positions
            for name, own in graph.states(graph.nodes[at]).items()
        }
        for name in graph.order:
            if name in self._names and name in graph.gates:
                yes = graph.space[name].yes_code
                holds = graph.gates[name].holds(self._outcomes(codes))
                codes[name] = (holds == bool(yes)).astype(np.intp)
        return self._outcomes(codes), states

    def _outcomes(self, codes: dict[str, Array]) -> Outcomes:
        return Outcomes({name: self._graph.space[name].values for name in codes}, codes)

    def _rows(self, parents: Iterable[str], outcomes: Outcomes) -> Array:
        rows = np.zeros(self.size, np.intp)
        for name in parents:
            rows = rows * self._graph.sizes[name] + outcomes.codes(name)
        return rows


def limited_outcomes(space: Space, most: int) -> Outcomes:
    """The outcomes of a space, unless they are too many."""
    if (outcomes := space.outcomes).size > most:
        raise TooLargeError(
            f"on a network this takes at most {most:,} outcomes, but {listing(space.variables)} "
            f"have {outcomes.size:,}: use expressions over a few variables, or a marginal"
        )
    return outcomes


def cells(space: Space) -> list[Event]:
    """Each outcome of a space as an event, unless they are too many to ask about one by one."""
    limited_outcomes(space, MAX_OUTCOME_QUERIES)
    return outcome_events(space)
