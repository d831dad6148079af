"""What every command does: read its sheet, print its answer, and report errors."""

import json
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from credal.assessments import Assessments
from credal.assessments.sheets.errors import SheetWarning, WorksheetRow
from credal.cli import options
from credal.cli.exits import BAD_INPUT, LOSS
from credal.cli.terminal import say, working
from credal.errors import CredalError, SureLossError

READ_OPTIONS = "worksheet", "worksheet_per_expert", "encoding", "notes", "exact", "error_factor"
FILE = click.Path(dir_okay=False, path_type=Path)


@contextmanager
def reporting_errors(as_json: bool, source: Path | None = None) -> Iterator[None]:
    """Turn what can go wrong into a message and an exit status."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (ValueError, CredalError, ArithmeticError, RuntimeError, OSError, MemoryError) as error:
        message = str(error) or "there is not enough memory"
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        elif source:
            message = "\n".join(f"{source}: {line}" for line in message.split("\n"))
        if as_json:
            problems = [
                {"row": row, "cause": cause} for row, cause in getattr(error, "problems", ())
            ]
            _print_json({"error": message, "problems": problems})
        say(message, error=True)
        sys.exit(BAD_INPUT)


def _print_json(data: Any) -> None:
    """Print JSON, with infinity as 1e999: JSON has no word for it, but readers overflow to it."""
    text = json.dumps(_with_worksheets(data), indent=2)
    click.echo(re.sub(r"Infinity(?=,?$)", "1e999", text, flags=re.MULTILINE))


def _with_worksheets(data: Any) -> Any:
    """With rows as `A!3` where several worksheets were read, since their numbers repeat."""
    if isinstance(data, dict):
        return {key: _with_worksheets(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_with_worksheets, data))
    return str(data) if isinstance(data, WorksheetRow) else data


def on_sheet(command: Callable[..., tuple[Any, int]]) -> Callable[..., None]:
    """Give a command its sheet. It returns its answer, as data or as text, and the exit status."""

    @click.argument("file", type=FILE)
    @wraps(command)
    def run(file: Path, **rest: Any) -> None:
        as_json, how = rest["as_json"], {option: rest.pop(option) for option in READ_OPTIONS}
        quiet = warnings.catch_warnings(action="ignore", category=SheetWarning)  # printed below
        with reporting_errors(as_json, file), working("Reading"), quiet:
            beliefs = Assessments.read(file, **how)
        assert beliefs.reading is not None
        with reporting_errors(as_json), working("Working"):
            try:
                answer, status = command(beliefs, file, **rest)
            except SureLossError as error:
                conflict = list(dict.fromkeys(beliefs[at].row for at in error.conflict))
                loss = {"error": str(error), "conflict": conflict}
                answer, status = loss if as_json else f"No answer: {error}", LOSS
        if as_json:
            _print_json(answer | {"reading": beliefs.reading.to_dict()})
        else:
            say(f"{answer}\n{beliefs.reading}")
        sys.exit(status)

    return run


shared = options.together(
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    click.option("--exact", is_flag=True, help="Use exact arithmetic, and forgive no rounding."),
    click.option("--worksheet", metavar="NAME", help="The worksheet of an xlsx file."),
    click.option(
        "--worksheet-per-expert", is_flag=True, help="Read one worksheet for each expert."
    ),
    click.option("--encoding", metavar="NAME", help="A CSV file's, if not one of Excel's usual."),
    click.option("--notes", metavar="HEADING", multiple=True, help="A column with only notes."),
    click.option(
        "--error-factor",
        metavar="K",
        type=float,
        default=1,
        help="For an Open-PSA file: widen each probability p to [p / K, p * K].",
    ),
)


def refuse_overwriting(file: Path, output: Path | None) -> None:
    if output and output.exists() and output.samefile(file):
        raise ValueError(
            f"{output} is the sheet itself: write to another file, to keep the original"
        )
