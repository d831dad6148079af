"""How one network's value changes with each of its probabilities, by two sweeps of a diagram.

For the top event of a fault tree, these are the importance measures of Birnbaum (1969).
"""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from credal.errors import TooLargeError
from credal.networks.diagrams.bdd import build
from credal.networks.diagrams.layers import Diagram
from credal.networks.diagrams.modules import Module, merged
from credal.networks.diagrams.sources import VertexSource
from credal.networks.diagrams.translation import Translation
from credal.networks.graph import Graph
from credal.spaces.expressions import Expression
from credal_solvers.arithmetic.rationals import Array, nearest


def gradient(
    graph: Graph,
    gamble: Expression,
    weight: Expression | None,
    choice: Mapping[int, Array],
    deadline: float,
) -> dict[int, Array] | None:
    """The derivatives of `E[weight * gamble] / E[weight]` at the tables of a `LowerBound`.

    Returns:
        For each node that the query depends on, a table of the gain for each unit of probability
        that moves from a row's first state to each state. None if no diagram could be built.
    """
    with suppress(TimeoutError, MemoryError, TooLargeError):
        translation = Translation(graph, gamble, weight)
        circuit = merged(translation.circuit)
        if binary := build(circuit, deadline):
            diagram, nodes = Diagram(binary, circuit.sources, deadline), np.array(translation.nodes)
            places = {at: np.flatnonzero(nodes == at).tolist() for at in set(translation.nodes)}
            members = {at: source.centre for at, source in enumerate(circuit.sources)}
            for at in places.keys() & choice.keys():
                members.update(zip(places[at], choice[at], strict=True))
            gains = _gains(diagram, members)
            unit = nearest(translation.unit)
            return {at: unit * np.array([gains[s] for s in own]) for at, own in places.items()}
    return None


def _gains(diagram: Diagram, members: dict[int, Array]) -> list[Array]:
    """For each source, given a member of each that is not a module."""
    modules = [(at, one) for at, one in enumerate(diagram.sources) if isinstance(one, Module)]
    for at, module in modules:
        members[at] = module.member(members)
    (payoffs, weights), masses = diagram.terminals, diagram.masses(members)
    mass = weights @ masses
    fixed = [VertexSource(member[None]) for member in members.values()]
    values = diagram.relaxation((payoffs - payoffs @ masses / mass * weights) / mass, fixed)
    gains, reach = [np.zeros(len(member)) for member in members.values()], diagram.initial_reach()
    for layer in diagram.layers:
        below = values.take(layer.children)
        gains[layer.source] += (below - below[0]) @ reach[layer.nodes]
        diagram.push_down(reach, layer, members[layer.source])
    for at, module in reversed(modules):
        for part, slopes in module.derivatives(members).items():
            gains[part] += gains[at][1] * (slopes - slopes[0])
    return gains
