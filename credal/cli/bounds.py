"""`credal bounds`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from credal.assessments import Assessments
from credal.assessments.references import holding_for
from credal.assessments.sheets.names import Names
from credal.cli import options, queries
from credal.cli.inquiry import Inquiry
from credal.cli.running import on_sheet, shared
from credal.cli.tables import Table
from credal.common.wording import printable
from credal.errors import SureLossError
from credal.sets.base import RULES
from credal.sets.bounds import SEARCH_SECONDS


@click.command()
@on_sheet
@click.argument("quantities", metavar="QUANTITY...", nargs=-1, required=True)
@click.option("--given", metavar="EVENT", help="Condition on this event.")
@click.option(
    "--rule",
    type=click.Choice(RULES, case_sensitive=False),
    default="regular",
    show_default=True,
    help="How to condition on an event that may have probability zero.",
)
@click.option(
    "--pool",
    metavar="POOL",
    default="conjunction",
    help="conjunction (the default), hull, equal, maximal, or weights: A=2,B=1 or "
    "A=40%..60%,B=0..1.",
)
@click.option("--answered", is_flag=True, help="Pool only the experts who spoke of the quantity.")
@click.option("--expert", "experts", metavar="NAME", multiple=True, help="Leave out other experts.")
@click.option(
    "--independent", is_flag=True, help="Also assume independence where no row makes a link."
)
@click.option("--why", is_flag=True, help="Name the rows that hold each end, with their slopes.")
@click.option(
    "--seconds",
    type=click.FloatRange(min=0),
    metavar="N",
    default=SEARCH_SECONDS,
    help=f"How long each search on a large model may take. The default is {SEARCH_SECONDS:g}.",
)
@shared
def bounds(
    beliefs: Assessments,
    file: Path,
    quantities: tuple[str, ...],
    given: str | None,
    pool: str,
    experts: tuple[str, ...],
    why: bool,
    as_json: bool,
    **how: Any,
) -> tuple[Any, int]:
    """Give the bounds that the statements imply.

    A QUANTITY is an event such as 'win or draw', a mean such as 'E(3 * win + draw)',
    'median(crowd)' or 'quantile(crowd, 0.9)'. Several give a table.
    """
    sheet, pooling = beliefs.sheet, how["answered"] or pool.casefold() != "conjunction"
    assert beliefs.reading is not None
    names = sheet.names if sheet else Names(beliefs.space, tops=beliefs.reading.tops)
    questions = [queries.question(names, text, given) for text in quantities]
    if how["independent"] and pooling:
        raise ValueError(
            "--independent takes every statement to hold, so it has no --pool or --answered"
        )
    if sheet and (experts or pooling):
        sheet.check_attribution()
    with options.blaming("--expert"):
        heard = {options.expert(beliefs, name) for name in experts}
    among = holding_for(beliefs.statements, heard or beliefs.experts)
    beliefs = beliefs.take(among) if heard else beliefs
    inquiry = Inquiry(beliefs, pool=options.pool(beliefs, pool), **how)
    try:
        inquiries = list(map(inquiry.suited_to, questions))
        answers = list(map(Inquiry.answer, inquiries, questions))
        explained = list(map(Inquiry.explained, inquiries, answers)) if why else []
    except SureLossError as error:
        words = f"{error}\n{_advice(beliefs, error.conflict, how['independent'])}"
        raise SureLossError(words, [among[at] for at in error.conflict]) from None
    answer = Table(answers, explained) if len(answers) > 1 else [*explained, *answers][0]
    return answer.to_dict() if as_json else str(answer), 0


def _advice(beliefs: Assessments, conflict: Sequence[int], independent: bool) -> str:
    """What can be done about a conflict. A pool only helps with one between experts."""
    parties = beliefs.take(conflict).experts
    listing = "credal check lists every conflict"
    if len(parties) > 1 and not independent:
        return f"To answer despite the disagreement, use --pool equal or --pool hull; {listing}."
    if len(parties) == 1 and len(beliefs.experts) > 1:
        return f"No pool helps until {printable(parties[0])} revises or is left out; {listing}."
    return f"{listing}, and credal repair proposes a way out."
