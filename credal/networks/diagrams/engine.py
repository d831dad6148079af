"""From a query on a graph to its bounds, within a deadline."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import zip_longest

import numpy as np

from credal.common.progress import Progress
from credal.networks.diagrams.bdd import build
from credal.networks.diagrams.layers import Diagram
from credal.networks.diagrams.modules import merged, unmerged
from credal.networks.diagrams.propagation import enclosure
from credal.networks.diagrams.search import DiagramSearch
from credal.networks.diagrams.sources import OracleSource
from credal.networks.diagrams.translation import Translation
from credal.networks.graph import Graph, LowerBound
from credal.spaces.expressions import Expression, Junction
from credal_solvers.arithmetic.rationals import Array, nearest

# A query on more variables than this has a table too large for elimination to start from.
WIDE_QUERY = 12


def suits(graph: Graph, gamble: Expression, weight: Expression | None = None) -> bool:
    """Whether a query is better answered by decision diagrams than by elimination.

    Only the query's ancestors count. If they include gates, at most half of the nodes may have
    parents. If not, at most an eighth may, and one expression must mention many variables.

    Args:
        graph: The network.
        gamble: The gamble.
        weight: The evidence, if any.

    Returns:
        True for decision diagrams.
    """
    named = {*gamble.variables, *(() if weight is None else weight.variables)}
    needed = graph.ancestors(named)
    nodes = graph.positions(needed)
    children = sum(bool(graph.nodes[at].parents) for at in nodes)
    if not needed.isdisjoint(graph.gates):
        return 2 * children <= len(nodes)
    joined = [gamble] if weight is None else [gamble, weight]
    if isinstance(weight, Junction) and weight.connective == "and":  # separate observations
        joined = [gamble, *weight.events]
    return max(len(part.variables) for part in joined) > WIDE_QUERY and 8 * children <= len(nodes)


def lower_bounds(
    graph: Graph,
    gamble: Expression,
    weight: Expression | None = None,
    deadline: float = math.inf,
    signs: Sequence[int] = (1, -1),
) -> list[LowerBound]:
    """`min E[weight * sign * gamble] / E[weight]`, over the networks with `E[weight] > 0`.

    Args:
        graph: The network.
        gamble: The gamble.
        weight: An event or another gamble that is never negative, or None for no evidence.
        deadline: The reading of `time.monotonic()` at which to settle for an enclosure.
        signs: Each is 1 or -1. Their searches share one diagram, one core and the time.

    Returns:
        For each sign, proved bounds on both sides. If no diagram could be built, `inner` is an
        upper bound on the value of `choice`, rather than that value.

    Raises:
        ImpossibleEvidenceError: If `E[weight]` is found to be zero in every network.
        TooLargeError: Past 20,000 local sets or 500,000 and/or gates, or for evidence below 1e-280.

    Examples:
        >>> from credal import CredalSet, Space
        >>> from credal.networks.graph import Node
        >>> space = Space.product(a=["yes", "no"], b=["yes", "no"], top=["yes", "no"])
        >>> rare = CredalSet.from_intervals([0.1, 0.8], [0.2, 0.9])
        >>> nodes = Node(("a",), (), rare), Node(("b",), (), rare)
        >>> graph = Graph(space, nodes, {"top": space["a"] | space["b"]})
        >>> [round(bound.inner, 9) for bound in lower_bounds(graph, space["top"])]
        [0.19, -0.36]
    """
    gamble = graph.space.expression(gamble)
    weight = None if weight is None else graph.space.expression(weight, "weight")
    translation = Translation(graph, gamble, weight)
    circuit = merged(translation.circuit)
    searches: list[DiagramSearch] = []
    with suppress(TimeoutError, MemoryError), _progress_bar(deadline) as tick:
        for at in circuit.tested:
            source = circuit.sources[at]
            if isinstance(source, OracleSource) and time.monotonic() < deadline:
                circuit.sources[at] = source.with_vertices()
        if time.monotonic() < deadline and (binary := build(circuit, deadline, tick)):
            diagram = Diagram(binary, circuit.sources, deadline)
            del binary  # to free its memory for the search
            weighted = weight is not None
            searches = [DiagramSearch(diagram, s, circuit.least_payoff(s), weighted) for s in signs]
            for _ in zip_longest(*(search.steps() for search in searches)):  # they take turns
                tick()
    results = []
    for sign, search in zip_longest(signs, searches):
        if search is None:
            (inner, outer, members), rounding = enclosure(circuit, sign), 0.0
        else:
            inner, outer = search.inner, search.outer
            members, rounding = search.members, search.rounding_gap
            outer = outer if search.closed else max(outer, enclosure(circuit, sign)[1])
        choice = _tables(translation.nodes, unmerged(circuit.sources, members))
        unit = nearest(translation.unit)
        ends = inner * unit + 0.0, min(outer, inner) * unit + 0.0  # which turns -0.0 into 0.0
        results.append(LowerBound(*ends, choice, rounding * unit, attained=search is not None))
    return results


@contextmanager
def _progress_bar(deadline: float) -> Iterator[Callable[[], None]]:
    """A bar that counts the seconds used. Calling the yielded function updates it."""
    start, shown = time.monotonic(), 0

    def tick() -> None:
        nonlocal shown
        progress.advance((seconds := int(time.monotonic() - start)) - shown)
        shown = seconds

    allowed = math.ceil(deadline - start) if math.isfinite(deadline) else 0
    with Progress("seconds of the search", allowed) as progress:
        yield tick


def _tables(nodes: Sequence[int], members: Sequence[Array]) -> dict[int, Array]:
    """Each node's table, from a member of each source."""
    rows: dict[int, list[Array]] = {}
    for node, member in zip(nodes, members, strict=False):  # modules come last, and have no node
        rows.setdefault(node, []).append(member)
    return {node: np.array(table) for node, table in rows.items()}
