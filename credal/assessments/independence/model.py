"""Statements as a credal network that assumes independence wherever they make no link.

- A rule `always g = ...` makes `g` a gate: a function of its inputs, which links nothing.
- A variable whose statements are all given full configurations of the same other variables is
  their child. A configuration without statements leaves it free.
- Variables that statements or rules tie in any other way form a group, whose joint set is their
  linear program. Nothing is assumed within a group.

Every statement and rule goes into one local set, so each member of the network agrees with it.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from credal.assessments.independence.binary import interval_set, state_of
from credal.assessments.independence.discretisation import Discretisation, check_use
from credal.assessments.independence.links import Family, expressions_of, families, mentioned
from credal.assessments.references import conflict_lines, name_of
from credal.assessments.statements import Statement
from credal.common.wording import listing
from credal.errors import SureLossError, TooLargeError
from credal.networks.graph import Graph, Node
from credal.networks.member import Rewrite
from credal.sets.base import CredalSet
from credal.spaces.expressions import Event, Expression, Junction
from credal.spaces.gates import ancestors, gates_of
from credal.spaces.space import Space

# A group with more joint values enters a graph only by the variables that the query needs of it.
MAX_WHOLE_GROUP = 2**8
# The most joint values of those variables.
MAX_STATES = 2**12

LocalSet = Callable[[Space, Sequence[Statement]], CredalSet]


class Group(NamedTuple):
    """Variables among which nothing is assumed, and what ties them.

    Attributes:
        variables: Its variables that are not gates.
        gates: The gates that its statements and rules depend on.
        statements: The indices of the statements that tie it, by a gate or by several variables.
        rows: Those statements' rows in their sheet, as far as they have one.
        rules: The rules that tie it.

    Examples:
        >>> from credal import Assessments
        >>> (group,) = Assessments.read("examples/cooling_system.csv").independent().groups
        >>> group.variables, group.rows
        (('pump_a', 'pump_b'), (28,))
    """

    variables: tuple[str, ...]
    gates: tuple[str, ...]
    statements: tuple[int, ...]
    rows: tuple[int, ...]
    rules: tuple[Event, ...]


class Independence:
    """What is assumed about some statements, and the network that follows.

    Args:
        space: The variables and the rules.
        statements: Statements whose events and gambles are expressions on the space.
        local_set: Gives the credal set of some statements on a smaller space.

    Attributes:
        groups: The groups of two or more variables.
        parents: The parents of each child.
        gates: The names of all the gates.

    Raises:
        SureLossError: If the statements conflict.
        ValueError: For the mean of an unbounded variable, or two continuous ones compared.
        TooLargeError: If a group's program is too large. It names what ties the group.

    Examples:
        >>> from credal import Assessments, P
        >>> space = Space.product(a=["yes", "no"], b=["yes", "no"], c=["yes", "no"])
        >>> said = Assessments(space, [P(space["a"]) >= P(space["b"])]).statements
        >>> model = Independence(space, said, lambda *local: Assessments(*local).credal_set())
        >>> [(group.variables, group.statements) for group in model.groups]
        [(('a', 'b'), (0,))]
    """

    def __init__(self, space: Space, statements: Sequence[Statement], local_set: LocalSet) -> None:
        self._space, self.statements, self._local_set = space, statements, local_set
        self._gates, rules = gates_of(space)
        self._families = families(space, statements, self._gates, rules)
        self._uses: list[Expression] = [*space.constraints]
        if space.continuous:
            for rule in space.constraints:
                check_use(rule, f"the rule always {rule}")
            for at, statement in enumerate(statements):
                for use in expressions_of(statement):
                    check_use(use, name_of(statements, at))
                    self._uses.append(use)
        self._finite = Discretisation(space, self._uses)
        self._sets = [self._local_sets(family, self._finite) for family in self._families]

        groups = [self._group(family) for family in self._families if len(family.variables) > 1]
        self.groups = tuple(group for group in groups if len(group.variables) > 1)
        self.parents = {f.variables[0]: f.parents for f in self._families if f.parents}
        self.gates = tuple(self._gates)
        self._inputs = {name: gate.inputs for name, gate in self._gates.items()} | self.parents

    @cached_property
    def graph(self) -> Graph:
        """The whole network. A continuous variable has a value for each cell of its range.

        Raises:
            TooLargeError: If a group has over 4,096 joint values. `covering` may still succeed.
        """
        return self._graph(set(self._space.variables), self._finite)

    def covering(self, uses: Sequence[Expression], whole: bool = False) -> tuple[Graph, Rewrite]:
        """A graph with all that some expressions need, and what rewrites them on its variables.

        This is `graph`, unless ranges must be cut further or a large group can be made smaller.

        Args:
            uses: The gamble and the evidence.
            whole: Whether it must have every variable.

        Raises:
            TooLargeError: If they need over 4,096 joint values of one group.
            ValueError: For the mean of an unbounded variable, or two continuous ones compared.
        """
        if self._plain or (whole and not self._space.continuous):
            return self.graph, self._finite.gamble
        for use in uses:
            check_use(use, "the query")
        finite = Discretisation(self._space, [*self._uses, *uses])
        # A gate within a group is part of that group's local set, so it needs no inputs.
        roots = (name for f in self._families if not f.parents for name in f.variables)
        inputs = self._inputs | dict.fromkeys(roots, ())
        named = self._space.variables if whole else (n for use in uses for n in use.variables)
        return self._graph(ancestors(named, inputs.get), finite), finite.gamble

    def thresholds(self, name: str, uses: Sequence[Expression]) -> list[Any]:
        """A continuous variable's ends, and where the statements and `uses` cut its range."""
        finite = Discretisation(self._space, [*self._uses, *uses, self._space[name]])
        return [point.at for point in finite.points[name]]

    def deciding(self, names: Sequence[str]) -> list[int] | None:
        """The statements of the one group that decides some variables, if there is such a group."""
        needed = ancestors(names, self._inputs.get)
        families = [family for family in self._families if not needed.isdisjoint(family.variables)]
        if len(families) != 1 or families[0].parents:
            return None
        return families[0].statements.get(0, [])

    def lone_intervals(self) -> dict[int, tuple[str, int, int]]:
        """Each statement that is all that is said about a row of two states, and bounds one.

        It gives the variable, the row, and the position of that state.
        """
        found, finite = {}, self._finite.space
        special = {*self._gates, *self._finite.points}
        for family in self._families:
            if _is_binary(family, finite) and family.variables[0] not in special:
                for row, (at, *others) in family.statements.items():
                    said = self._finite.statement(self.statements[at], not family.parents)
                    states = [state_of(quantity) for _, quantity, _ in said.sides()]
                    if states and not others and None not in states:
                        found[at] = family.variables[0], row, states[0] or 0
        return found

    @cached_property
    def _plain(self) -> bool:
        """Whether `graph` suits every query: no variable is continuous, and no group is large."""
        large = (self._is_large(family, self._finite) for family in self._families)
        return not self._space.continuous and not any(large)

    def _is_large(self, family: Family, finite: Discretisation) -> bool:
        free = [name for name in family.variables if name not in self._gates]
        return len(family.variables) > 1 and _states(finite.space, free) > MAX_WHOLE_GROUP

    def _graph(self, needed: set[str], finite: Discretisation) -> Graph:
        """The network on some variables, which include their own parents."""
        nodes, space = [], finite.space
        for family, sets in zip(self._families, self._sets, strict=True):
            names = family.variables
            if needed.isdisjoint(names):
                continue
            if finite is not self._finite and any(self._space[n].continuous for n in names):
                sets = self._local_sets(family, finite)
            if self._is_large(family, finite):
                names = tuple(name for name in names if name in needed)
                if _states(space, names) > MAX_STATES:
                    cause = f"the query needs more than {MAX_STATES:,} of its joint values"
                    raise self._too_large(family, cause)
                sets = [sets[0].marginal(*names)]
            nodes.append(Node(names, family.parents, sets))
        owned, events = {name for node in nodes for name in node.variables}, {}
        for name, (_, inputs, function) in self._gates.items():
            if name in needed and name not in owned:
                if isinstance(function, Event):
                    events[name] = finite.event(function)
                else:
                    points = np.eye(len(space[name].values))[function, None]
                    nodes.append(Node((name,), inputs, CredalSet.from_vertices(points), True))
        kept = {n: values for n, values in space.variables.items() if n in needed or n in owned}
        if not kept:  # a constant needs no variable, but a space does
            return self._graph({next(name for f in self._families for name in f.variables)}, finite)
        return Graph(
            space if len(kept) == len(space.variables) else Space.product(kept),
            tuple(nodes),
            events,
        )

    def _local_sets(self, family: Family, finite: Discretisation) -> list[CredalSet]:
        """One for each configuration of the parents."""
        names = family.variables
        rules = family.rules + [self._gates[name].rule for name in names if name in self._gates]
        binary = not rules and _is_binary(family, finite.space)

        def local(indices: Sequence[int]) -> CredalSet:
            # A child's statements are about the row that they are given.
            own = [finite.statement(self.statements[at], not family.parents) for at in indices]
            if binary and (interval := interval_set(own)) is not None:
                return interval
            space = Space.product({n: finite.space[n].values for n in names} or {"outcome": 1})
            try:
                return self._local_set(
                    space.where(Junction.of("and", map(finite.event, rules))), own
                )
            except SureLossError as error:
                conflict = [indices[at] for at in error.conflict]
                lines = "\n".join(conflict_lines(self.statements, conflict))
                raise SureLossError(lines, conflict) from None
            except TooLargeError as error:
                raise self._too_large(family, str(error)) from None

        rows, said = _states(finite.space, family.parents), family.statements
        free = local([]) if len(said) < rows else None
        return [local(said[row]) if row in said or free is None else free for row in range(rows)]

    def _group(self, family: Family) -> Group:
        def tying(names: Sequence[str]) -> bool:
            return len(names) > 1 or names[0] in self._gates

        ties = [at for at in family.statements.get(0, ()) if tying(mentioned(self.statements[at]))]
        return Group(
            tuple(name for name in family.variables if name not in self._gates),
            tuple(name for name in family.variables if name in self._gates),
            tuple(ties),
            tuple(row for at in ties if (row := self.statements[at].row) is not None),
            tuple(rule for rule in family.rules if tying(list(rule.variables))),
        )

    def _too_large(self, family: Family, cause: str) -> TooLargeError:
        group = self._group(family)
        ties = [name_of(self.statements, at) for at in group.statements]
        ties += [f"always {rule}" for rule in group.rules]
        tied = f", tied by {', '.join(ties[:20])}{', ...' * (len(ties) > 20)}," if ties else ""
        return TooLargeError(f"the group {listing(group.variables)}{tied} is too large: {cause}")


def _states(space: Space, names: Sequence[str]) -> int:
    return math.prod(len(space[name].values) for name in names)


def _is_binary(family: Family, finite: Space) -> bool:
    """Whether it is one variable, with two values and no rules."""
    return (
        len(family.variables) == 1 and not family.rules and _states(finite, family.variables) == 2
    )
