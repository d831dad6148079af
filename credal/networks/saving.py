"""The part of a saved file for a network: its graph, with a set for each table."""

from typing import Any

from credal.networks.graph import Graph, Node
from credal.networks.marginals import NetworkMarginal
from credal.networks.model import NetworkModel, OneGraph
from credal.networks.network import network_of
from credal.networks.sets import NetworkSet
from credal.sets.base import CredalSet
from credal.sets.saving.document import Earlier, Fields, Refer, described, reads, typed, writes
from credal.sets.saving.models import Model, with_weight, write_listing
from credal.sets.saving.spaces import read_event, read_space, write_expression, write_space
from credal.spaces.space import Space

writes(NetworkMarginal)(write_listing)


@writes(NetworkModel)
def _write_model(model: NetworkModel, refer: Refer) -> Fields:
    part = described(model.structure, refer) | {"space": write_space(model.space)}
    return with_weight(part, model.weight, refer)


@writes(OneGraph)
def _write_graph(structure: OneGraph, refer: Refer) -> Fields:
    nodes = [_write_node(node, refer) for node in structure.graph.nodes]
    gates = [
        {"name": name, "event": write_expression(event)}
        for name, event in structure.graph.gates.items()
    ]
    return {"kind": "network", "nodes": nodes, "gates": gates}


def _write_node(node: Node, refer: Refer) -> Fields:
    sets = refer(node.sets) if isinstance(node.sets, CredalSet) else list(map(refer, node.sets))
    return {
        "variables": node.variables,
        "parents": node.parents,
        "sets": sets,
        "defined": node.defined,
    }


@reads("network")
def _read_network(fields: Fields, earlier: Earlier) -> Model:
    space = read_space(fields["space"])
    plain = Space.product(space.variables) if space.constraints else space  # a graph has no rules
    nodes = tuple(_read_node(node, earlier) for node in typed(fields["nodes"], "nodes", list))
    gates = {gate["name"]: read_event(gate["event"], plain) for gate in fields["gates"]}
    network = network_of(Graph(plain, nodes, gates), space)
    return Model(network.model, NetworkSet, network)


def _read_node(fields: Any, earlier: Earlier) -> Node:
    variables, parents = (tuple(typed(fields[key], key, list)) for key in ("variables", "parents"))
    sets: Any = fields["sets"]
    if isinstance(sets, list):
        sets = [earlier.get(at, CredalSet) for at in sets]
    else:
        sets = earlier.get(sets, CredalSet)
    return Node(variables, parents, sets, typed(fields["defined"], "defined", bool))
