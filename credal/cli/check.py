"""`credal check`."""

from pathlib import Path
from typing import Any

import click

from credal.assessments import Assessments
from credal.cli.exits import LOSS
from credal.cli.running import FILE, on_sheet, refuse_overwriting, shared
from credal.common.files import replacing


@click.command()
@on_sheet
@click.option("--html", metavar="OUT", type=FILE, help="Also write the report as a web page.")
@click.option("--all", "full", is_flag=True, help="Quote every conflict, however many there are.")
@shared
def check(
    beliefs: Assessments, file: Path, html: Path | None, full: bool, as_json: bool
) -> tuple[Any, int]:
    """Say whether the statements are consistent, and if not, why."""
    refuse_overwriting(file, html)
    report = beliefs.check()
    if html:
        with replacing(html) as draft:
            draft.write_text(report.to_html(file.name), "utf-8")
    return report.to_dict() if as_json else report.to_text(full), LOSS if report.conflict else 0
