"""Several conflicts in words: each in full, or, if they are many, the first few and a summary."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from credal.assessments.independence.links import mentioned
from credal.assessments.references import experts_of, names_of, quoted, sole_author
from credal.assessments.reporting.findings import Findings
from credal.assessments.statements import Statement
from credal.common.phrases import counted, joined
from credal.common.wording import printable, word

# Up to this many conflicts are all quoted.
MAX_QUOTED = 15
# A longer agenda quotes this many conflicts within one expert, and this many between experts.
# Its summary names this many questions.
FIRST_OWN, FIRST_BETWEEN, FIRST_QUESTIONS = 10, 3, 10

Conflict = tuple[int, ...]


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
        title = f"{place + 1}. {conflict_title(statements, conflicts[place])}:"
        yield [title, *("  " + quoted(statements, at) for at in conflicts[place])]
    if len(shown) < len(conflicts):
        yield _by_question(report)
        yield [
            f"The list is cut short: {len(conflicts) - len(shown)} conflicts are not quoted"
            + (f", {own - FIRST_OWN} of them within one expert." if own > FIRST_OWN else "."),
            "For all of them use --all or --json, or in Python to_text(full=True).",
        ]


def conflict_title(statements: Sequence[Statement], conflict: Conflict) -> str:
    """Who is in conflict, such as "A and B disagree"."""
    if (author := sole_author(statements, conflict)) is not None:
        return f"{printable(author)} contradicts themselves"
    members = [statements[at] for at in conflict]
    if experts := list(map(printable, experts_of(members))):
        if all(member.expert is not None for member in members):
            return f"{joined(experts)} disagree"
        verb = "conflict" if len(experts) > 1 else "conflicts"
        return f"{joined(experts)} {verb} with the shared statements"
    return "This cannot hold" if len(conflict) == 1 else "These cannot all hold"


def _by_question(report: Findings) -> Iterator[str]:
    """A line for each set of variables that conflicts are about, with the gravest of them."""
    statements, gravity = report.statements, report.gravities.__getitem__
    questions: dict[tuple[str, ...], list[Conflict]] = defaultdict(list)
    for conflict in sorted(report.conflicts, key=gravity, reverse=True):
        names = {name for at in conflict for name in mentioned(statements[at])}
        questions[tuple(sorted(names))].append(conflict)
    # In a study many questions tie on their gravest conflict, and the next one then decides.
    ranked = sorted(questions.items(), key=lambda item: list(map(gravity, item[1])), reverse=True)
    yield "By question, in order of gravity, each with its gravest conflict:"
    for question, conflicts in ranked[:FIRST_QUESTIONS]:
        gravest = conflicts[0]
        briefs = (_brief(statements[at]) for at in gravest)
        such = ", but ".join(briefs) if len(gravest) <= 2 else names_of(statements, gravest)
        about = ", ".join(map(word, question))
        yield "  " + printable(f"{about} ({counted(len(conflicts), 'conflict')}): {such}")
    if rest := [len(conflicts) for _, conflicts in ranked[FIRST_QUESTIONS:]]:
        yield f"  and {counted(sum(rest), 'conflict')} on {counted(len(rest), 'more question')}"


def _brief(statement: Statement) -> str:
    return str(statement) if statement.expert is None else f"{statement.expert} says {statement}"
