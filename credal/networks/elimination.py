"""Lower bounds on any credal network, by variable elimination within branch and bound."""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from credal.common.progress import Progress
from credal.errors import TooLargeError
from credal.networks import local
from credal.networks.graph import Graph, LowerBound, Node
from credal.networks.tabulation import Tabulation
from credal.queries.conditioning import impossible_evidence
from credal.spaces.expressions import Event, Expression, Junction
from credal.spaces.outcomes import Outcomes
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.multilinear.chain import MAX_TRANSITIONS, TooWide
from credal_solvers.multilinear.solve import Minimum, NoMass, minimum
from credal_solvers.multilinear.tables import CredalTable, components, positions
from credal_solvers.runtime.parallel import Workers

DIGITS = 9


class _Source(NamedTuple):
    """The node behind a table: which of its rows are there, and the members behind the points."""

    position: int
    rows: Array
    members: Array | None


def lower_bound(
    graph: Graph,
    gamble: Expression,
    weight: Expression | None = None,
    deadline: float = math.inf,
    workers: Workers = None,
) -> LowerBound:
    """Search for `min E[weight * gamble] / E[weight]` over the networks with `E[weight] > 0`.

    Args:
        graph: The network.
        gamble: Any expression over its variables.
        weight: An event or a nonnegative expression. By default, 1.
        deadline: When to settle for an enclosure, by the clock `time.monotonic()`.
        workers: A number of threads or an executor. By default a long search uses every core.

    Returns:
        The least value found, a network that attains it, and a proved bound.

    Raises:
        ImpossibleEvidenceError: If the upper expectation of the weight is zero.
        TooLargeError: If too many variables must be remembered at once.

    Examples:
        >>> from credal import CredalSet, Space
        >>> space = Space.product(a=["yes", "no"], b=["yes", "no"])
        >>> coin = CredalSet.from_intervals([0.2, 0.5], [0.5, 0.8])
        >>> graph = Graph(space, (Node(("a",), (), coin), Node(("b",), (), coin)))
        >>> round(lower_bound(graph, space["a"] & space["b"]).inner, 9)
        0.04
    """
    gamble = graph.space.expression(gamble)
    factors = [] if weight is None else list(_factors(graph.space.expression(weight, "weight")))
    kept, factors = _observations(graph, factors)
    if not all(map(len, kept.values())):
        raise impossible_evidence([])
    query = Tabulation(graph, kept)
    names = [*gamble.variables, *kept, *(name for factor in factors for name in factor.variables)]
    sources = _add_ancestors(query, names)
    for factor in factors:
        query.weigh(factor)
    payoffs = query.pay(gamble)

    # Tables that are not linked to the gamble need only make the evidence possible.
    linked, *others = components(query.tables)
    chosen: dict[CredalTable, Array] = {}
    for tables in others:
        if all(table.values is None and table.points.all() for table in tables):
            continue
        chosen |= _solve(tables, np.zeros(tables[0].size), deadline, workers).chosen
    unit = math.ldexp(0.5, math.frexp(abs(payoffs).max())[1])  # so that no product overflows
    found = _solve(linked, payoffs / unit, deadline, workers)
    chosen |= found.chosen
    choice = {
        source.position: _members(graph.nodes[source.position], source, table, chosen[table])
        for table, source in sources.items()
        if table in chosen
    }
    return LowerBound(unit * found.inner, unit * found.outer, choice, unit * found.rounding)


def _factors(weight: Expression) -> Iterator[Expression]:
    """Nonnegative expressions whose product is proportional to the weight."""
    if isinstance(weight, Junction) and weight.connective == "and":
        yield from weight.events
    elif isinstance(weight, Event) or len(weight.terms) != 1 or weight.terms[0].coefficient < 0:
        yield weight
    else:
        factors = weight.terms[0].factors
        signed = [f for f in factors if not isinstance(f, Event) and _may_be_negative(f)]
        for factor in factors:
            if not any(factor is other for other in signed):
                yield from _factors(factor) if isinstance(factor, Event) else [factor]
        if signed:
            yield math.prod(signed[1:], start=signed[0])


def _may_be_negative(factor: Expression) -> bool:
    outcomes = Outcomes({name: variable.values for name, variable in factor.variables.items()})
    return bool((factor.payoffs(outcomes).levels < 0).any())


def _observations(
    graph: Graph, factors: Sequence[Expression]
) -> tuple[dict[str, Array], list[Expression]]:
    """The values that the evidence on single variables allows each, and the other factors."""
    masks: dict[str, Array] = {}
    rest = []
    for factor in factors:
        if isinstance(factor, Event) and len(factor.variables) == 1:
            ((name, variable),) = factor.variables.items()
            masks[name] = factor.holds(Outcomes({name: variable.values})) & masks.get(name, True)
        else:
            rest.append(factor)
    return {name: np.flatnonzero(mask) for name, mask in masks.items()}, rest


def _add_ancestors(query: Tabulation, names: Sequence[str]) -> dict[CredalTable, _Source]:
    """Add the tables that bear on some variables. The others sum to one."""
    graph, sources = query.graph, {}
    ancestors = graph.ancestors(names)
    for name in filter(ancestors.__contains__, graph.gates):
        scope, levels, place = query.function(graph.gates[name])
        yes_is_second = graph.space[name].yes_code == 1
        query.define_codes(name, scope, np.where((levels == 1) == yes_is_second, 1, 0)[place])
    for position in graph.positions(ancestors):
        table, source = _table(query, position)
        query.tables.append(table)
        sources[table] = source
        if table.variable not in graph.nodes[position].variables:
            for name, codes in graph.states(graph.nodes[position]).items():
                if name in ancestors:
                    query.define_codes(name, table.scope[len(table.parents) :], codes)
    return sources


def _table(query: Tabulation, position: int) -> tuple[CredalTable, _Source]:
    """A node's table, without the rows and the states that the evidence rules out."""
    graph, node = query.graph, query.graph.nodes[position]
    rows = np.zeros(1, np.intp)
    for parent in node.parents:
        rows = (rows[:, None] * graph.sizes[parent] + query.values(parent)).ravel()
    parents = tuple(parent for parent in node.parents if len(query.values(parent)) > 1)
    name, n = node.variables[0], len(node.space)
    plain = len(node.variables) == 1 and n == graph.sizes[name]
    states = query.values(name) if plain else np.arange(n)
    members = local.listed(node)
    # If one state is observed, only the members with its least and its greatest probability count.
    if members is not None:
        members = members[rows]
    elif len(states) == 1:
        ends = np.outer([1, -1], np.arange(n) == states[0])
        members = np.array([local.cheapest(node, row, ends) for row in rows.tolist()])
    else:
        box = np.stack(local.limits(node), 1)[rows]
        oracle = None if local.are_intervals(node) else partial(_cheapest, node, rows)
        table = CredalTable(object(), n, parents, box, listed=False, oracle=oracle)
        return table, _Source(position, rows, None)
    if len(states) == 1 and members.shape[1] > 2:
        column = members[:, :, states[0]]
        ends = np.stack([column.argmin(1), column.argmax(1)], 1)
        members = members[np.arange(len(rows))[:, None], ends]
    variable: Hashable = name if plain else object()
    table = CredalTable(
        variable, len(states), parents, members[..., states], normalised=len(states) == n
    )
    return table, _Source(position, rows, members)


def _cheapest(node: Node, rows: Array, row: int, costs: Array) -> Array:
    return local.cheapest(node, rows[row], costs)


def _solve(
    tables: Sequence[CredalTable], payoffs: Array, deadline: float, workers: Workers
) -> Minimum:
    shown = 0

    def report(inner: float, outer: float) -> None:
        nonlocal shown
        gap = (inner - outer) / (abs(inner) + abs(outer) or 1)
        digits = max(shown, int(-math.log10(max(gap, 10**-DIGITS))))
        progress.advance(digits - shown)
        shown = digits

    try:
        with Progress("digits of the bound", DIGITS) as progress:
            return minimum(tables, payoffs, deadline, workers, report)
    except NoMass:
        raise impossible_evidence([]) from None
    except TooWide as error:
        raise TooLargeError(
            f"this query links too many variables at once: its tables would have {error}, and the "
            f"limit is {MAX_TRANSITIONS:,}. Ask about fewer variables, or simplify the network"
        ) from None


def _members(node: Node, source: _Source, table: CredalTable, points: Array) -> Array:
    """A member of every row's set, from the points chosen for the rows that affect the bound."""
    if source.members is not None:
        points = source.members[np.arange(len(points)), positions(table, points)]
    if len(points) == node.rows:
        return points
    members = local.any_members(node)
    members[source.rows] = points
    return members
