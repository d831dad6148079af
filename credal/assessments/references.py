"""Finding statements by their expert, and naming and quoting them in messages."""

from collections.abc import Iterable, Iterator, Sequence

from credal.assessments.statements import Statement
from credal.common.phrases import joined
from credal.common.wording import printable, suggestion
from credal.spaces.space import UnknownName


def experts_of(statements: Sequence[Statement]) -> tuple[str, ...]:
    """The experts' names, in order of first appearance."""
    return tuple(dict.fromkeys(s.expert for s in statements if s.expert is not None))


def by_expert(statements: Sequence[Statement]) -> dict[str | None, list[int]]:
    """The indices of each expert's statements, and under None of those that have no expert."""
    found: dict[str | None, list[int]] = {}
    for at, statement in enumerate(statements):
        found.setdefault(statement.expert, []).append(at)
    return found


def holding_for(statements: Sequence[Statement], experts: Iterable[str]) -> list[int]:
    """The indices of some experts' statements, and of those without an expert, which all share."""
    authors = {None, *experts}
    return [at for at, statement in enumerate(statements) if statement.expert in authors]


def sole_author(statements: Sequence[Statement], indices: Iterable[int]) -> str | None:
    """The expert who made all of some statements, if one did."""
    authors = {statements[at].expert for at in indices}
    return authors.pop() if len(authors) == 1 else None


def said_by(statements: Sequence[Statement], expert: str) -> list[int]:
    """The indices of an expert's statements. An unknown name is an error."""
    if indices := [at for at, statement in enumerate(statements) if statement.expert == expert]:
        return indices
    experts = experts_of(statements)
    known = suggestion(expert, experts) if experts else "no statement has an expert"
    raise UnknownName(f"unknown expert {expert!r}; {known}")


def name_of(statements: Sequence[Statement], index: int) -> str:
    """How messages refer to a statement."""
    row = statements[index].row
    return f"statement {index}" if row is None else f"row {row}"


def quoted(statements: Sequence[Statement], index: int) -> str:
    """A statement with its place, its author and their words."""
    statement = statements[index]
    author = "" if statement.expert is None else f" ({statement.expert})"
    words = f'"{statement.label}", that is ' if statement.label else ""
    return printable(f"{name_of(statements, index)}{author}: {words}{statement}")


def conflict_lines(statements: Sequence[Statement], conflict: Sequence[int]) -> Iterator[str]:
    """A sentence that announces a conflict, then a line for each of its statements."""
    if len(conflict) == 1:
        yield "This statement cannot hold:"
    else:
        yield f"These {len(conflict)} statements conflict, and without any one the rest do not:"
    for index in conflict:
        yield "  " + quoted(statements, index)


def names_of(statements: Sequence[Statement], indices: Sequence[int]) -> str:
    """Such as "rows 3, 4 and 7". A row that holds several of them is named once."""
    names = [n.split(maxsplit=1) for n in dict.fromkeys(name_of(statements, at) for at in indices)]
    if len(names) > 1 and len({kind for kind, _ in names}) == 1:
        return f"{names[0][0]}s {joined([place for _, place in names])}"
    return joined([" ".join(name) for name in names])
