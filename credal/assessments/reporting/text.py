"""A report in words."""

from collections.abc import Iterable, Iterator, Sequence

from credal.assessments.checking.verdicts import DutchBook, Stake, Tightening
from credal.assessments.references import (
    conflict_lines,
    experts_of,
    name_of,
    names_of,
    quoted,
    sole_author,
)
from credal.assessments.reporting.agenda_text import MAX_QUOTED, agenda_paragraphs
from credal.assessments.reporting.findings import Findings
from credal.assessments.statements import Quantity, Statement
from credal.common.phrases import counted, joined
from credal.common.wording import number, printable, rounded

# Up to this many experts get a line each, and one for each pair that conflicts.
MAX_EXPERTS = 8


def described(report: Findings, full: bool = False) -> str:
    """The verdict, then its reasons, in paragraphs. Unless `full`, a long agenda is summarised."""
    statements = report.statements
    parts: list[Iterable[str]] = [[headline(report)]]
    if len(report.conflicts) == 1:
        parts += [conflict_lines(statements, report.conflicts[0]), _book(report, "")]
    elif report.conflicts:
        parts += agenda_paragraphs(report, full)
        if full or len(report.conflicts) <= MAX_QUOTED:
            parts.append(_book(report, "The statements of conflict 1 lose money. "))
    if not report.complete:
        parts.append(["The list is cut short: the search for further conflicts ran out of time."])
    parts += [tightening_lines(statements, bound) for bound in report.tightened]
    if len(experts_of(statements)) > 1:
        parts.append(expert_lines(report))
    return "\n\n".join("\n".join(lines) for lines in parts)


def headline(report: Findings) -> str:
    """The verdict in a sentence."""
    count, loose = len(report.statements), len(report.tightened)
    all_of = {1: "the statement", 2: "both statements"}.get(count, f"all {count} statements")
    return {
        "sure loss": f"Sure loss: no distribution satisfies {all_of}.",
        "partial loss": "Partial loss: the statements hold only if a condition never occurs.",
        "consistent": f"Consistent, but {counted(loose, 'bound')} can be tightened.",
        "coherent": "Coherent: the statements are consistent, and no bound can be tightened.",
    }[report.summary]


def bet(statements: Sequence[Statement], stake: Stake) -> str:
    """One bet of a Dutch book, as its author would take it."""
    statement = statements[stake.statement]
    quantity, price = _bounded(statement, stake.side), getattr(statement, stake.side)
    price = "0" if isinstance(price, Quantity) else number(price)
    action = "buy" if stake.side == "lower" else "sell"
    off = "" if statement.given is None else f", called off unless {statement.given}"
    return printable(f"{action} {rounded(stake.amount)} x [{quantity.gamble}] at {price} each{off}")


def outcome(book: DutchBook) -> str:
    """What a Dutch book loses, and when."""
    when = "whatever happens" if book.sure else "unless they are all called off"
    tails = ", apart from a tail that the statements rule out" if book.apart_from_tails else ""
    return f"Together they lose at least {rounded(book.loss)}, {when}{tails}."


def holders(report: Findings, book: DutchBook) -> str:
    """Who accepts the bets of a Dutch book."""
    conflict = report.conflict if book is report.dutch_book else report.conflicts[0]
    others = sorted({stake.statement for stake in book.stakes} - set(conflict))
    if not others:
        return "Whoever holds them accepts each of these bets:"
    names = names_of(report.statements, others)
    return (
        f"They could hold if a condition never occurred, but by {names}"
        " it can. So each of these bets is accepted:"
    )


def _book(report: Findings, opening: str) -> Iterator[str]:
    statements, book = report.statements, report.first_book
    assert book is not None
    yield opening + holders(report, book)
    for stake in book.stakes:
        yield f"  {name_of(statements, stake.statement)}: {bet(statements, stake)}"
    yield outcome(book)


def _bounded(statement: Statement, side: str) -> Quantity:
    return next(quantity for own, quantity, _ in statement.sides() if own == side)


def tightening_lines(statements: Sequence[Statement], bound: Tightening) -> Iterator[str]:
    """A statement, then its tighter bound, with enough digits to differ from the stated one."""
    quantity = _bounded(statements[bound.statement], bound.side)
    digits = next(
        d for d in (6, 10, 17) if d == 17 or rounded(bound.value, d) != rounded(bound.stated, d)
    )
    relation = ">=" if bound.side == "lower" else "<="
    source = names_of(statements, bound.implied_by) or "its possible values alone"
    yield quoted(statements, bound.statement)
    yield "  " + printable(
        f"tightens to {quantity} {relation} {rounded(bound.value, digits)}, by {source}"
    )


def expert_lines(report: Findings) -> Iterator[str]:
    """The verdict on each expert alone, then the groups of experts who conflict.

    A large panel, or one with a long agenda, is only told who contradicts themselves.
    """
    yield "Each expert alone:"
    experts = experts_of(report.statements)
    if len(experts) > MAX_EXPERTS or len(report.conflicts) > MAX_QUOTED or not report.complete:
        authors = {sole_author(report.statements, conflict) for conflict in report.conflicts}
        if unsound := [printable(expert) for expert in experts if expert in authors]:
            yield f"  in conflict with themselves: {joined(unsound)}"
        if sound := len(experts) - len(unsound):
            verdict = "consistent" if report.complete else "no conflict found"
            yield f"  {verdict}: {'the other' if unsound else 'all'} {sound}"
        return
    for expert, alone in report.experts.items():
        where = f" in {names_of(report.statements, alone.conflict)}" if alone.conflict else ""
        yield f"  {printable(expert)}: {alone.summary}{where}"
    for group, conflict in report.clashes.items():
        who = joined([printable(expert) for expert in group])
        verb = "conflict" if len(group) > 1 else "conflicts with the shared statements"
        where = "for example in" if len(report.conflicts) > 1 else "in"
        yield f"{who} {verb}, {where} {names_of(report.statements, conflict)}."
