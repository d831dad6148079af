"""A sheet's statements, grouped by the question that they answer."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from credal.assessments.statements import E, Quantity, Side, Statement
from credal.assessments.steps import tail_in
from credal.spaces.expressions import Variable
from credal.spaces.ranges import Point


class Claim(NamedTuple):
    """The bounds that a statement puts on a question, or with `cut` on the chance up to there."""

    statement: int
    lower: float
    upper: float
    cut: Point | None = None


@dataclass(eq=False)
class Question:
    """A quantity, or a continuous `variable`, which stands for its whole distribution."""

    quantity: Quantity
    variable: Variable | None = None
    claims: list[Claim] = field(default_factory=list)

    @property
    def name(self) -> str:
        """As a sheet would have it: an event stands for its probability."""
        if self.variable is None and not self.quantity.is_probability:
            return str(self.quantity)
        subject = self.quantity.means[0].subject if self.variable is None else self.variable.name
        return f"{subject}" + ("" if self.quantity.given is None else f" | {self.quantity.given}")


def questions_of(beliefs: Any) -> list[Question]:
    """Each quantity that some `Assessments` bound, and each continuous variable, as they come.

    Chances of being below a value belong to their variable if they trace its distribution, as
    quantiles do. A lone one, such as `P(cost > 1000) <= 0.01`, is a question of its own.
    """
    space, statements, sheet = beliefs.space, beliefs.statements, beliefs.sheet
    found: dict[Any, Question] = {}

    def about(name: str, given: Any = None) -> Question:
        if (key := (name, str(given))) not in found:
            found[key] = Question(E(space[name], given), space[name])
        return found[key]

    lines = (line for layout in (sheet.layouts if sheet else ()) for line in layout.lines)
    steps = _steps(statements, {line.place for line in lines if line.columns.levels})
    for at, statement in enumerate(statements):
        if at in steps:
            name, claim = steps[at]
            about(name, statement.given).claims.append(claim)
            continue
        for quantity, lower, upper in _intervals(statement):
            for name, variable in quantity.gamble.variables.items():
                if variable.continuous:
                    about(name)
            question = found.setdefault(str(quantity), Question(quantity))
            question.claims.append(Claim(at, lower, upper))
    # A variable that has quantiles only under conditions needs no line of its own.
    conditional = {q.variable.name for q in found.values() if q.variable is not None}
    conditional -= {name for name in conditional if (name, str(None)) in found}
    names = (name for name in space.variables if name not in conditional)
    continuous = [about(name) for name in names if space[name].continuous]
    # In a study, a question that the first expert skipped still keeps its place.
    return continuous if len(continuous) == len(found) else list(found.values())


def _steps(statements: Sequence[Statement], tabled: set[str]) -> dict[int, tuple[str, Claim]]:
    """By index, the statements that trace a distribution function, with their variable's name.

    `tabled` has the rows of tables of quantiles.
    """
    groups: dict[tuple[str, str], list[Claim]] = defaultdict(list)
    for at, statement in enumerate(statements):
        quantity, low, high = statement.quantity, statement.lower, statement.upper
        plain = not isinstance(low, Quantity) and not isinstance(high, Quantity)
        if plain and (tail := tail_in(quantity)):
            low, high = 0 if low is None else low, 1 if high is None else high
            low, high = (low, high) if tail.below else (1 - high, 1 - low)
            claim = Claim(at, float(low), float(high), tail.cut)
            groups[tail.name, str(quantity.given)].append(claim)

    def traces(claims: Sequence[Claim]) -> bool:
        """Whether they are from a table, name two values, or give one expert's bounds at two."""
        if any(str(statements[claim.statement].row) in tabled for claim in claims):
            return True
        if any(claim.lower == claim.upper for claim in claims):
            return any(claim.cut != claims[0].cut for claim in claims)
        own = {(statements[claim.statement].expert, claim.cut) for claim in claims}
        return statements[claims[0].statement].given is None and len(own) > len(dict(own))

    return {c.statement: (name, c) for (name, _), own in groups.items() if traces(own) for c in own}


def _intervals(statement: Statement) -> Iterator[tuple[Quantity, float, float]]:
    """Each quantity that a statement bounds. A comparison bounds the difference of its sides."""
    found: dict[str, tuple[Quantity, dict[Side, float]]] = {}
    for side, quantity, bound in statement.sides():
        found.setdefault(str(quantity), (quantity, {}))[1][side] = float(bound)
    for quantity, bounds in found.values():
        low, high = (0.0, 1.0) if quantity.is_probability else (-math.inf, math.inf)
        yield quantity, bounds.get("lower", low), bounds.get("upper", high)
