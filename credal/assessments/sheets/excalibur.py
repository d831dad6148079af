"""Excalibur's `.dtt` files of structured expert judgement, as a table of quantiles.

The first line ends with the levels in percent, after `QU=`. Each further line has the expert's
number (columns 1-5) and name (6-14), the question's number (15-19) and name (20-34), then `UNI` or
`LOG`, the quantiles, and perhaps free text.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from credal.assessments.sheets.errors import MAX_PROBLEMS, SheetError
from credal.assessments.sheets.files import (
    MAX_SHEET_COLUMNS,
    MAX_SHEET_ROWS,
    Grid,
    Rows,
    check_size,
)
from credal.assessments.sheets.tokens import SPACES, excerpt, in_quotes

FIRST_LINE = re.compile(r"\W*CLASS ASCII OUTPUT FILE", re.IGNORECASE)
LEVELS = re.compile(
    r"(?:NQ\s*=\s*(\d{1,9})\s*)?QU\s*=((?:\s*\d{1,3}(?:[.,]\d{1,9})?\b)+)\s*$", re.I
)
# The first three fields in their fixed columns. The look-behinds pin each to where it ends.
IN_COLUMNS = re.compile(
    r"(?=[ \d]{5} )( *\d+) *?(?<=^.{5})(.{9})(?=[ \d]{5}\s)( *\d+) *?(?<=^.{19})"
)
# Other programs, and editors, keep the order of the fields but not their columns.
IN_ORDER = re.compile(r"\s*(\d+)\s+(\S.{0,40}?)\s+(\d+)(?=\s)")
VALUE = r"[-+]?(?:\d{1,30}(?:[.,]\d{0,30})?|\.\d{1,30})(?:e[-+]?0{0,2}\d{1,2})?(?![^-\s])|nan\b"


class Record(NamedTuple):
    """One line. An expert and a question are each a name and a number."""

    expert: tuple[str, int]
    question: tuple[str, int]
    scale: str
    values: list[float | None]
    text: str


def is_missing(value: Any) -> bool:
    """Whether a number is Excalibur's code for no answer."""
    return not (value < -1000 or value > -990)


def dtt_grid(text: str) -> Grid:
    """The file as a table of quantiles, with a row for each of its lines.

    Examples:
        >>> lines = "* NQ= 2 QU= 5 95", "    1      Ann    1       sea rise UNI  1.0E+0001 -999.5"
        >>> dtt_grid("\\n".join(lines)).rows
        [['expert', 'question', 'scale', '5%', '95%'], ['Ann', 'sea rise', 'UNI', 10.0, None]]
    """
    lines = [line.rstrip(SPACES + "\x1a\0") for line in re.split(r"\r\n?|\n", text)]
    check_size(len(lines), MAX_SHEET_ROWS, "rows")
    top = next((at for at, line in enumerate(lines) if "QU" in line.upper()), 0)
    levels = _levels(lines[top], top + 1)
    # The question, the scale, the quantiles and any text. The text must not be a further quantile.
    rest = re.compile(
        rf"(.{{0,80}}?)(uni|log)\s((?:\s*+(?:{VALUE})){{{len(levels)}}})(?!\s*\S+e[-+]\d{{4}}\b)(.*)",
        re.IGNORECASE,
    )
    records, problems = {}, []
    for at, line in enumerate(lines):
        start = IN_COLUMNS.match(line) or IN_ORDER.match(line)
        if start and (end := rest.match(line, start.end())):
            records[at] = _record(start, end)
        elif at > top and line and not line.startswith("*"):
            cause = (
                f"{excerpt(line.strip())} is not an expert's number and name, a question's number "
                f"and name, UNI or LOG, and {len(levels)} quantiles"
            )
            problems.append((at + 1, cause))
    if problems:
        raise SheetError(problems[:MAX_PROBLEMS])
    headings, table = _table(list(records.values()), levels)
    rows = dict(zip(records, table, strict=True)) | {top: headings}
    return Grid([rows.get(at, []) for at in range(max(rows) + 1)])


def _levels(line: str, row: int) -> list[str]:
    if not (found := LEVELS.search(line[-2000:])):
        cause = "an Excalibur file's first line ends with the levels, as in 'NQ= 3 QU= 5 50 95'"
        raise SheetError([(row, cause)])
    levels = [f"{level.replace(',', '.')}%" for level in found[2].split()]
    check_size(len(levels), MAX_SHEET_COLUMNS, "columns")
    if found[1] and int(found[1]) != len(levels):
        raise SheetError([(row, f"NQ is {found[1]}, but {len(levels)} levels follow QU")])
    return levels


def _record(start: re.Match[str], end: re.Match[str]) -> Record:
    numbers = (float(v.replace(",", ".")) for v in re.findall(VALUE, end[3], re.IGNORECASE))
    return Record(
        (start[2].strip(), int(start[1])),
        (end[1].strip(), int(start[3])),
        end[2].upper(),
        [None if is_missing(value) else value for value in numbers],
        end[4].strip(),
    )


def _table(records: Sequence[Record], levels: Sequence[str]) -> tuple[list[Any], Rows]:
    experts = _names([(None, record.expert) for record in records], "expert")
    questions = _names([(record.expert, record.question) for record in records], "question")
    # A column of notes is kept only if it says something. Numbers that just count do not.
    notes: dict[str, list[Any]] = {}
    if any(record.text for record in records):
        notes["description"] = [record.text or None for record in records]
    for kind in "expert", "question":
        numbers = [getattr(record, kind)[1] for record in records]
        if any(number != at for at, number in enumerate(dict.fromkeys(numbers), 1)):
            notes[f"# {kind} number"] = numbers
    rows = [
        [experts[r.expert], questions[r.question], r.scale, *r.values, *own]
        for r, *own in zip(records, *notes.values(), strict=True)
    ]
    return ["expert", "question", "scale", *levels, *notes], rows


def _names(found: Sequence[tuple[Any, tuple[str, int]]], kind: str) -> dict[tuple[str, int], str]:
    """A cell for each name and number. Each comes with its expert if it is a question, or None.

    Names are cut to fit their columns, so two may be alike. Their numbers then tell them apart.
    """

    def key(expert: Any, name: str) -> str:
        """A sheet takes experts' names in any case and spacing, but keeps one's questions apart."""
        return name if expert else "".join(name.casefold().split())

    alike = defaultdict(set)
    for expert, (name, number) in dict.fromkeys(found):
        alike[expert, key(expert, name)].add(number)
    shared = {name for (_, name), numbers in alike.items() if len(numbers) > 1}
    cells = {}
    for expert, (name, number) in dict.fromkeys(found):
        twin = key(expert, name) in shared
        text = f"{kind} {number}" if not name else f"{name} ({number})" if twin else name
        cells[name, number] = in_quotes(text) if text[0] in '#"' else text
    return cells
