"""Several conflicts in words: each in full, or, if they are many, the first few and a summary."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from credal.assessments.checking.bets import stated_gambles
from credal.assessments.references import experts_of, joined, quoted
from credal.assessments.reporting.findings import Findings
from credal.assessments.statements import Statement
from credal.common.wording import printable, word
from credal.junction_tree.marginal_polytope import variables_of

# Up to this many conflicts are all quoted.
MAX_QUOTED = 15
# Of more, this many are quoted within experts and between them, and this many questions are named.
FIRST_OWN, FIRST_BETWEEN, FIRST_QUESTIONS = 10, 3, 10

Conflict = tuple[int, ...]


def sole_author(statements: Sequence[Statement], conflict: Conflict) -> str | None:
    """The expert who made all the statements of a conflict, if one did."""
    authors = {statements[at].expert for at in conflict}
    return authors.pop() if len(authors) == 1 else None


def agenda_paragraphs(report: Findings, full: bool) -> Iterator[Iterable[str]]:
    """A count, the conflicts that are quoted, and a summary of any others."""
    statements, conflicts = report.statements, report.conflicts
    own = sum(sole_author(statements, conflict) is not None for conflict in conflicts)
    order = "Those within one expert come first, then the gravest."
    yield [
        f"There are {len(conflicts)} separate conflicts"
        + (", and without their statements the rest is consistent." if report.complete else "."),
        order if 0 < own < len(conflicts) else "The gravest comes first.",
    ]
    shown = list(range(len(conflicts)))
    if not full and len(conflicts) > MAX_QUOTED:
        shown = shown[:own][:FIRST_OWN] + shown[own:][:FIRST_BETWEEN]
    for place in shown:
        title = f"{place + 1}. {_title(statements, conflicts[place])}:"
        yield [title, *("  " + quoted(statements, at) for at in conflicts[place])]
    if len(shown) < len(conflicts):
        yield _by_question(statements, conflicts)
        yield [
            f"The list is cut short: {len(conflicts) - len(shown)} conflicts are not quoted"
            + (f", {own - FIRST_OWN} of them within one expert." if own > FIRST_OWN else "."),
            "For all of them use --all or --json, or in Python to_text(full=True).",
        ]


def _title(statements: Sequence[Statement], conflict: Conflict) -> str:
    if (author := sole_author(statements, conflict)) is not None:
        return f"{printable(author)} contradicts themselves"
    if all(statements[at].expert is not None for at in conflict):
        experts = experts_of([statements[at] for at in conflict])
        return f"{joined([printable(expert) for expert in experts])} disagree"
    return "This cannot hold" if len(conflict) == 1 else "These cannot all hold"


def _by_question(statements: Sequence[Statement], conflicts: Sequence[Conflict]) -> Iterator[str]:
    """A line for each set of variables that conflicts are about, with the first of them."""
    questions: dict[tuple[str, ...], list[Conflict]] = defaultdict(list)
    for conflict in conflicts:
        uses = (use for at in conflict for use in stated_gambles(statements[at]))
        names = {name for use in uses for name in variables_of(*use)}
        questions[tuple(sorted(names))].append(conflict)
    yield "By question, in the same order:"
    for names_, own in list(questions.items())[:FIRST_QUESTIONS]:
        members = [statements[at] for conflict in own for at in conflict]
        experts = len(experts_of(members))
        among = f" among {experts} experts" if experts > 1 else ""
        first = [statements[at] for at in own[0]]
        such = f", first {' against '.join(map(_brief, first))}" if len(first) <= 2 else ""
        count = f"{len(own)} conflict{'s' * (len(own) > 1)}"
        yield "  " + printable(f"{', '.join(map(word, names_))}: {count}{among}{such}")
    if (more := len(questions) - FIRST_QUESTIONS) > 0:
        count = str(sum(map(len, list(questions.values())[FIRST_QUESTIONS:])))
        yield f"  and {count} on {more} more question{'s' * (more > 1)}"


def _brief(statement: Statement) -> str:
    return str(statement) if statement.expert is None else f"{statement} ({statement.expert})"
