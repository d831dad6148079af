"""`credal template`."""

from pathlib import Path

import click

from credal.assessments.sheets.template import template as cells
from credal.assessments.sheets.writer import write_table
from credal.cli.running import FILE, reporting_errors
from credal.cli.terminal import say


@click.command()
@click.argument("out", type=FILE)
@click.option("--quantiles", is_flag=True, help="A table of quantiles, instead of bounds.")
def template(out: Path, quantiles: bool) -> None:
    """Write a sheet to start from, in xlsx or CSV."""
    with reporting_errors(as_json=False):
        if out.is_file() and out.stat().st_size:
            raise ValueError(f"{out} exists already: choose another name, to keep what it holds")
        write_table(cells(quantiles), out, "Sheet")
    say(f"Wrote {out}. Fill it in, then run: credal {'summary' if quantiles else 'check'} {out}")
