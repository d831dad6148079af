"""An xlsx workbook's worksheets as rows of cells, each of which means what it shows."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import date, time, timedelta
from functools import lru_cache
from typing import Any

from credal.assessments.sheets.files import (
    MAX_SHEET_COLUMNS,
    MAX_SHEET_ROWS,
    MAX_UNZIPPED,
    TOP,
    Grid,
    Percentage,
    Rows,
    Uncalculated,
    check_size,
)
from credal.errors import TooLargeError

MAX_XLSX_CHARACTERS = 32_767
# The name of the worksheet that `write` makes.
WORKSHEET = "Assessments"
# What zipfile and openpyxl raise on a damaged or encrypted workbook.
DAMAGE = (zipfile.BadZipFile, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError)
UNSAFE_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# Streaming offers no list of merged cells, and takes a missing result for an empty one.
MERGED = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')
NO_RESULT = re.compile(rb'<c r="([A-Z]+[0-9]+)"[^<>]*>\s*<f[^<>]*(?:/>|>[^<]*</f>)\s*</c>')
# A number format has quoted text, escapes, currencies, colours, padding and single characters.
FORMAT = re.compile(r'"([^"]*)"|\\(.)|\[(?:\$([^\]-]*))?[^\]]*\]|[_*].|(General|.)', re.IGNORECASE)
# Text in a format that, unlike a unit or a currency, changes what the number says.
TELLING = re.compile(r"[%\u2030<>\u2264\u2265]|per ?(cent|mil)|pct|\d ?(in|:|/) *$", re.IGNORECASE)


def grids(
    data: bytes, name: str | None, every: bool, tests: Iterable[Callable[..., bool]]
) -> tuple[list[Grid], list[str]]:
    """The worksheets that are read, and the names of the others that hold anything.

    They are the named one, or else those in which a row passes the first of the `tests` that any
    passes: one only, unless `every`.
    """
    from xml.etree.ElementTree import ParseError

    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_size(sum(e.file_size for e in archive.infolist()), MAX_UNZIPPED, "bytes unzipped")
            parts = [part for part in archive.namelist() if part.endswith("workbook.xml")]
            settings = b"".join(map(archive.read, parts))
        # A program that cannot calculate stores 0 for each formula, and asks for this.
        # A spreadsheet drops the request when it saves the file.
        pending = bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings))
        with (
            warnings.catch_warnings(action="ignore"),  # about features that hold no values
            closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as values,
            closing(load_workbook(io.BytesIO(data), read_only=True)) as formulas,
        ):
            for sheet in *values.worksheets, *formulas.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
            tops = {
                s.title: [*s.iter_rows(max_row=TOP, values_only=True)] for s in values.worksheets
            }
            names = list(tops)
            if name is None:
                headed = ([n for n in tops if any(map(test, tops[n]))] for test in tests)
                names = next(filter(None, headed), names[:1])
            chosen = names if name is None else [name] * (name in names)
            if len(chosen) == 1 or (chosen and every):
                others = [n for n in tops if n not in chosen and any(map(any, values[n].values))]
                found = [_grid(values[n], formulas[n], pending) for n in chosen]
                untouched = pending and _is_ours(values)
                return [grid._replace(untouched=untouched) for grid in found], others
    except (*DAMAGE, zlib.error, ParseError):
        raise ValueError("the file is not an xlsx workbook, or is damaged or encrypted") from None
    if b"purl.oclc.org/ooxml" in settings:
        raise ValueError(
            "the file is a 'Strict Open XML Spreadsheet': save it as an 'Excel Workbook' or as CSV"
        )
    raise ValueError(
        f"say which worksheet to read: {', '.join(map(repr, names))}; choose with --worksheet, "
        "or read one for each expert with --worksheet-per-expert"
    )


def _is_ours(book: Any) -> bool:
    """Whether a workbook has the marks of `write`: its one worksheet, with sized columns."""
    alike = book.sheetnames == [WORKSHEET] and book.properties.creator == "openpyxl"
    return alike and b'customWidth="1"' in _xml(book[WORKSHEET])


def _xml(sheet: Any) -> bytes:
    with sheet._get_source() as source:  # noqa: SLF001 (openpyxl has no public way to the XML)
        return bytes(source.read())


def _grid(values: Any, formulas: Any, pending: bool) -> Grid:
    xml = _xml(values)
    resultless = {reference.decode() for reference in NO_RESULT.findall(xml)}

    def value(cell: Any, typed: Any) -> Any:
        if typed.data_type == "f" and not cell.value:
            missing = cell.value is None and cell.data_type != "str"
            if pending or missing or typed.coordinate in resultless:
                return Uncalculated(getattr(typed.value, "text", typed.value))
        return _shown(cell)

    rows: Rows = []
    pairs = zip(values.iter_rows(), formulas.iter_rows(), strict=True)
    for count, pair in enumerate(pairs, 1):
        check_size(count, 2**20, "rows of a worksheet")
        row = [value(*cells) for cells in zip(*pair, strict=True)]
        while row and row[-1] is None:
            row.pop()
        if row:  # formatting alone may reach the worksheet's far corner
            check_size(count, MAX_SHEET_ROWS, "rows")
            check_size(len(row), MAX_SHEET_COLUMNS, "columns")
            rows += [*([] for _ in range(count - 1 - len(rows))), row]
    return Grid(rows, name=values.title, joined=_merge(rows, MERGED.findall(xml)))


def _merge(rows: Rows, ranges: Iterable[bytes]) -> frozenset[tuple[int, int]]:
    """Repeat a merged cell in each of its rows, and give the cells that it covers to its right."""
    from openpyxl.utils.cell import range_boundaries

    joined, filled = set(), 0
    for left, top, right, bottom in (range_boundaries(cells.decode()) for cells in ranges):
        if top <= len(rows) and (value := rows[top - 1][left - 1 : left]):
            for at, row in enumerate(rows[top - 1 : bottom], top - 1):
                row += [None] * (left - len(row))
                row[left - 1 : left] = value
                covered = range(left, min(right, MAX_SHEET_COLUMNS))
                joined |= {(at, column) for column in covered}
                check_size(filled := filled + 1 + len(covered), 10 * MAX_SHEET_ROWS, "merged cells")
    return frozenset(joined)


def _shown(cell: Any) -> Any:
    """A cell's value with all its digits, and with what its format adds to the meaning."""
    value = cell.value
    if isinstance(value, str):
        return re.sub("_x([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), value) or None
    if type(value) not in (int, float):
        return value
    if isinstance(value, float) and float(f"{value:.12g}") == float(f"{value:.15g}"):
        value = float(f"{value:.12g}")  # a spreadsheet shows 1 - 0.9 as 0.1, and means it
    before, percent, after = _decoration(cell.number_format)
    value = Percentage(value) if percent else value
    if TELLING.search(before) or TELLING.search(after):
        # The exponent keeps 1.125 from being taken for thousands.
        digits = re.sub(r"(\.\d{3})$", r"\1e0", str(value))
        return before + digits + after
    return value


@lru_cache(maxsize=256)
def _decoration(number_format: str) -> tuple[str, bool, str]:
    """The text before the digits, whether they are a percentage, and the text after them."""
    texts, percent, past = ["", ""], False, False
    for quoted, escaped, currency, code in FORMAT.findall(number_format):
        if code == ";" and past:  # the rest is for negative numbers, zero and text
            break
        if code == ";":  # a section without digits, as in [<0.01]"<1%";0%
            texts, percent = ["", ""], False
            continue
        percent |= code == "%"
        past |= code.casefold() in ("0", "#", "?", "general")
        texts[past] += (
            quoted + escaped + currency + (code if code in " <>\u2264\u2265\u2030" else "")
        )
    return texts[0], percent, texts[1]


def xlsx_bytes(worksheets: Iterable[tuple[str, Rows, int]]) -> bytes:
    """A workbook, from each worksheet's name, its rows, and the index of its headings."""
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook()
    book.remove(book.active)
    for name, rows, heading in worksheets:
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                if value is not None:
                    _fill(sheet.cell(number, column), value)
        for cell in sheet[heading + 1]:
            cell.font = Font(bold=True)
            at = cell.column - 1
            lengths = (len(str(row[at] or "")) for row in rows[heading:] if row[at:])
            sheet.column_dimensions[cell.column_letter].width = min(60, 4 + max([6, *lengths]))
    book.save(data := io.BytesIO())
    return data.getvalue()


def _fill(cell: Any, value: Any) -> None:
    exact = (
        isinstance(value, int | float) and abs(value) < 1e300 and float(f"{value:.15g}") == value
    )
    naive = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    if exact or naive:
        cell.value = value
        if isinstance(value, Percentage):
            decimals = len(f"{100 * value:.12f}".rstrip("0").partition(".")[2])
            cell.number_format = f"0.{'0' * decimals}%" if decimals else "0%"
        return
    text = UNSAFE_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    if len(text) > MAX_XLSX_CHARACTERS:
        raise TooLargeError(
            f"row {cell.row} has a cell of more than {MAX_XLSX_CHARACTERS:,} characters, "
            "which xlsx cannot hold: write a CSV file"
        )
    cell.value = text
    cell.data_type, cell.number_format = "s", "@"  # text, also when it is edited
