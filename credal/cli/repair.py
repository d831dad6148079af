"""`credal repair`."""

from pathlib import Path
from typing import Any

import click

from credal.assessments import Assessments
from credal.cli import options
from credal.cli.running import FILE, on_sheet, refuse_overwriting, shared


@click.command()
@on_sheet
@click.option("-o", "--output", metavar="OUT", type=FILE, required=True, help="The sheet to write.")
@click.option("--drop", is_flag=True, help="Drop the fewest statements, instead of moving bounds.")
@click.option("--widen", is_flag=True, help="Widen the parties until they cover each other.")
@click.option("--fix", metavar="WHO", multiple=True, help="Keep a row or an expert unchanged.")
@click.option("--weight", metavar="WHO=W", multiple=True, help="Weigh a row or an expert W times.")
@click.option("--absolute", is_flag=True, help="Weigh moves alike, also those near 0 or 1.")
@shared
def repair(
    beliefs: Assessments,
    file: Path,
    output: Path,
    drop: bool,
    widen: bool,
    fix: tuple[str, ...],
    weight: tuple[str, ...],
    absolute: bool,
    as_json: bool,
) -> tuple[Any, int]:
    """Write a consistent sheet, and list what changed and what that pinned."""
    refuse_overwriting(file, output)
    if widen and (drop or weight or absolute):
        raise ValueError("--widen cannot be used with --drop, --weight or --absolute")
    mended = beliefs.repair(
        "drop" if drop else "widen" if widen else "move",
        fixed=[at for who in fix for at in options.statements_of(beliefs, who, "--fix")],
        weights=options.weights(beliefs, weight),
        relative=not absolute,
    )
    mended.write(output)
    return mended.to_dict() if as_json else f"{mended}\nWrote {output}.", 0
