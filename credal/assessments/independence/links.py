"""Which variables the statements and rules link: as gates, as children, or in groups."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from credal.assessments.statements import Quantity, Statement
from credal.spaces.expressions import Event, Expression
from credal.spaces.gates import Gate, ancestors, configurations, on_cycles
from credal.spaces.parts import leaders_of
from credal.spaces.space import Space

Names = tuple[str, ...]


class Family(NamedTuple):
    """A variable with its parents, or a group, and all that is said about it.

    Attributes:
        variables: The variable, or the group's variables. A gate comes after its inputs.
        parents: A child's parents.
        statements: For each configuration of the parents that has some, their indices.
        rules: The rules on these variables, apart from the definitions of gates.
    """

    variables: Names
    parents: Names
    statements: dict[int, list[int]]
    rules: list[Event]


class _Place(NamedTuple):
    """The row of a table that a statement is about."""

    child: str
    parents: Names
    row: int


def families(
    space: Space, statements: Sequence[Statement], gates: Mapping[str, Gate], rules: list[Event]
) -> list[Family]:
    """Every variable in one family, apart from the gates that nothing ties.

    A group depends on nothing outside it. So whatever is tied takes all its ancestors into its
    group, and the statements about a child among them become part of the group's program.
    """
    places = [_place(statement, gates) for statement in statements]
    inputs = {name: gate.inputs for name, gate in gates.items()}
    ties = [tuple(r.variables) for r in rules if len(r.variables) > 1 or r.variables.keys() & gates]
    for statement, place in zip(statements, places, strict=True):
        if place is None or inputs.setdefault(place.child, place.parents) != place.parents:
            ties.append(mentioned(statement))
    tied = ancestors([*(name for tie in ties for name in tie), *on_cycles(inputs)], inputs.get)
    leaders = leaders_of([*ties, *((name, *inputs.get(name, ())) for name in tied)])

    members: dict[str, list[str]] = {}
    for name in space.variables:
        if name in tied or name not in gates:
            members.setdefault(leaders.get(name, name), []).append(name)
    found: dict[str | None, Family] = {
        key: Family(_inputs_first(own, gates), () if key in tied else inputs.get(key, ()), {}, [])
        for key, own in members.items()
    }

    def home(names: Iterable[str]) -> Family:
        """The family of some variables. Statements on none get an empty one, to be checked."""
        key = next((leaders.get(name, name) for name in names), None)
        return found.setdefault(key, Family((), (), {}, []))

    for at, (statement, place) in enumerate(zip(statements, places, strict=True)):
        row = 0 if place is None or place.child in tied else place.row
        home(mentioned(statement)).statements.setdefault(row, []).append(at)
    for rule in rules:
        home(rule.variables).rules.append(rule)
    return list(found.values())


def subjects(statement: Statement) -> list[Expression]:
    """The events and gambles whose means a statement bounds or compares."""
    parts = statement.quantity, statement.lower, statement.upper
    return [mean.subject for part in parts if isinstance(part, Quantity) for mean in part.means]


def expressions_of(statement: Statement) -> list[Expression]:
    """A statement's subjects, and then any condition."""
    return subjects(statement) + ([] if statement.given is None else [statement.given])


def mentioned(statement: Statement) -> Names:
    """A statement's variables, with those of its condition last."""
    return tuple(dict.fromkeys(n for use in expressions_of(statement) for n in use.variables))


def _place(statement: Statement, gates: Mapping[str, Gate]) -> _Place | None:
    """Its row, if it is about one variable, given nothing or one configuration of others."""
    names = {name for subject in subjects(statement) for name in subject.variables}
    if len(names) != 1 or (child := names.pop()) in gates:
        return None
    if (given := statement.given) is None:
        return _Place(child, (), 0)
    parents = tuple(sorted(given.variables))
    if (rows := configurations(given.variables[name] for name in parents)) is None:
        return None
    holds = given.holds(rows)
    return _Place(child, parents, int(holds.argmax())) if holds.sum() == 1 else None


def _inputs_first(names: list[str], gates: Mapping[str, Gate]) -> Names:
    """Each gate after its inputs, so that listing the outcomes can apply its rule at once."""
    if len(names) == 1:
        return tuple(names)
    own = {name: gates[name].inputs for name in names if name in gates}
    ordered = (name for name in TopologicalSorter(own).static_order() if name in gates)
    return *(name for name in names if name not in gates), *ordered
