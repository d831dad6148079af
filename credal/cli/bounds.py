"""`credal bounds`."""

from pathlib import Path
from typing import Any

import click

from credal.assessments import Assessments
from credal.cli import queries
from credal.cli.running import on_sheet, shared
from credal.sets.base import RULES


@click.command()
@on_sheet
@click.argument("quantity")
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
    help="conjunction (the default), hull, or weights: A=0.7,B=0.3 or A=40%..60%,B=0..1.",
)
@click.option("--expert", "experts", metavar="NAME", multiple=True, help="Hear only these experts.")
@click.option(
    "--independent", is_flag=True, help="Also assume independence where no row makes a link."
)
@shared
def bounds(
    beliefs: Assessments,
    file: Path,
    quantity: str,
    given: str | None,
    rule: str,
    pool: str,
    experts: tuple[str, ...],
    independent: bool,
    as_json: bool,
) -> tuple[Any, int]:
    """Give the bounds that the statements imply.

    QUANTITY is an event such as 'win or draw', or a mean such as 'E(3 * win + draw)'.
    """
    answer = queries.answer(beliefs, quantity, given, rule, pool, experts, independent)
    return answer.to_dict() if as_json else str(answer), 0
