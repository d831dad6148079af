"""`credal summary`."""

from pathlib import Path
from typing import Any

import click

from credal.assessments import Assessments
from credal.cli import options
from credal.cli.exits import LOSS
from credal.cli.running import FILE, on_sheet, refuse_overwriting, shared
from credal.common.files import replacing


@click.command()
@on_sheet
@click.option("--html", metavar="OUT", type=FILE, help="Also write a web page.")
@click.option("-o", "--output", metavar="OUT", type=FILE, help="Also write a table: xlsx or CSV.")
@click.option(
    "--pool",
    metavar="POOL",
    default="equal",
    help="equal (the default), hull, maximal, conjunction, or weights: A=2,B=1.",
)
@shared
def summary(
    beliefs: Assessments,
    file: Path,
    html: Path | None,
    output: Path | None,
    pool: str,
    as_json: bool,
) -> tuple[Any, int]:
    """Give a line for each question, in a pool of those who answered it."""
    refuse_overwriting(file, html)
    refuse_overwriting(file, output)
    if html and output and html.resolve() == output.resolve():
        raise ValueError("--html and --output need different files")
    found = beliefs.summary(options.pool(beliefs, pool))
    if output:
        found.write(output)
    if html:
        with replacing(html) as draft:
            draft.write_text(found.to_html(file.name), "utf-8")
    status = LOSS if any(line.conflict for line in found) else 0
    return found.to_dict() if as_json else str(found), status
