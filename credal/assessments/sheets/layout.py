"""Where the tables lie in a sheet. Each row of headings starts one."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from credal.assessments.sheets.errors import SheetError, WorksheetRow
from credal.assessments.sheets.files import MAX_SHEET_COLUMNS, TOP, Grid, check_size
from credal.assessments.sheets.headings import HeadingRow, heads_bounds, is_heading, roles
from credal.assessments.sheets.levels import AS_QUANTILES, LIKE_A_LEVEL, levels
from credal.assessments.sheets.tokens import TWO_FACED, Notation, excerpt, trimmed

DECIMAL = re.compile(r"[0-9]*([.,])[0-9]+([eE]\S+)?\s?%?")


def is_comment(text: str) -> bool:
    """Whether a cell's text is marked as a note."""
    return text[:2] in ("#", "# ")


def _heads_again(row: list[Any], first: list[Any]) -> bool:
    """Whether a row starts a table. `A,outcome,,5%,10%` only looks like the head of quantiles."""
    return row == first or heads_bounds(row) or "expert" in roles(row)


class Line(NamedTuple):
    """A row with something in it, below a row of headings."""

    row: int
    cells: list[Any]
    columns: HeadingRow
    layout: "Layout"

    def cell(self, role: str) -> Any:
        """The cell in a known column, or None."""
        at = self.columns.known.get(role, MAX_SHEET_COLUMNS)
        return self.cells[at] if at < len(self.cells) else None

    @property
    def place(self) -> str:
        """Its number, after its worksheet's name if there are several."""
        return str(self.row)

    @property
    def quantiles(self) -> dict[int, Any]:
        """The cells below levels, by column."""
        return {at: self.cells[at] for at in self.columns.levels if at < len(self.cells)}

    @property
    def numbers(self) -> list[Any]:
        """The cells that are meant for bounds or for quantiles."""
        return [*map(self.cell, self.columns.bounds), *self.quantiles.values()]

    @property
    def comment(self) -> bool:
        """Whether the whole row is marked as a note. `# of deaths` is a question, though."""
        text = trimmed(self.cell("event")) or trimmed(self.cells[0])
        return is_comment(text) and not (self.columns.levels and text.startswith("# of "))


class Layout:
    """The tables of one grid of cells.

    Attributes:
        grid: The cells.
        expert: Whose worksheet it is, if each expert has one.
        heading: The index of the first row of headings.
        lines: The rows of the tables.
    """

    def __init__(self, grid: Grid, expert: str | None = None) -> None:
        self.grid, self.expert = grid, expert
        starts = [at for at, row in enumerate(grid.rows) if is_heading(row)]
        if not starts or starts[0] >= TOP:
            raise self._headless()
        self.heading = starts[0]
        starts = [at for at in starts if _heads_again(grid.rows[at], grid.rows[self.heading])]
        spans = pairwise([*starts, len(grid.rows)])
        self.lines = [line for start, end in spans for line in self._table(start, end)]

    def row(self, index: int) -> int:
        """The number by which a spreadsheet shows a row."""
        return index + 1 if self.expert is None else WorksheetRow(index + 1, self.expert)

    def _table(self, start: int, end: int) -> Iterator[Line]:
        rows = self.grid.rows[start:end]
        width = 1 + max(at for row in rows for at, cell in enumerate(row) if cell is not None)
        check_size(width, MAX_SHEET_COLUMNS, "columns")
        columns = HeadingRow(self.row(start), rows[0], width)
        ends = sorted(columns.known[role] for role in columns.bounds)
        for at, cells in enumerate(rows[1:], start + 1):
            if len(ends) == 2 and self._spans(at, *ends):
                cells = [*cells, *[None] * (width - len(cells))]
                cells[ends[1]] = cells[ends[0]]
            if any(map(trimmed, cells)):
                yield Line(self.row(at), cells, columns, self)

    def _spans(self, row: int, left: int, right: int) -> bool:
        """Whether one merged cell starts in one column and covers another."""
        joined = self.grid.joined
        return (row, right) in joined and all(
            ((row, at) in joined) == (at > left) for at in range(left, right)
        )

    def _headless(self) -> ValueError:
        top = self.grid.rows[:TOP]
        found = [roles(row) - {"scale"} for row in top]
        at = max(range(len(top)), key=lambda at: len(found[at]), default=0)
        if not top or not found[at]:
            return ValueError(
                f"none of the first {TOP} rows has the headings event, lower and upper, "
                "or question and levels such as 5%"
            )
        needed = ("event",) if "probability" in found[at] else ("event", "lower", "upper")
        quantiles = levels(top[at][:MAX_SHEET_COLUMNS])
        needed = ("question",) if quantiles else needed
        missing = " or ".join(repr(name) for name in needed if name not in found[at])
        typed = ", ".join(trimmed(cell) for cell in top[at] if cell is not None)
        cause = f"no column is headed {missing} among {excerpt(typed)}"
        if not quantiles and any(LIKE_A_LEVEL.search(trimmed(cell)) for cell in top[at]):
            cause += f"; {AS_QUANTILES}"
        return SheetError([(self.row(at), cause)])

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the bounds plainly use."""
        lines = (line for line in self.lines if not line.comment)
        bounds = (cell for line in lines for cell in line.numbers)
        texts = {trimmed(bound).lstrip("+-") for bound in bounds if isinstance(bound, str)}
        plain = (text for text in texts if not TWO_FACED.fullmatch(text))
        return {decimal[1] for decimal in map(DECIMAL.fullmatch, plain) if decimal}

    @cached_property
    def notation(self) -> Notation:
        """Semicolons suggest decimal commas, and the bounds may show the decimal mark."""
        points = self.grid.delimiter != ";"
        if self.marks == {"."}:
            return Notation(points, ",[0-9]{3}")
        if self.marks == {","}:
            return Notation(points, r"\.000")
        return Notation(points, ",000" if points and not self.marks else "")

    def mark(self, text: str) -> str:
        """The decimal mark by which a bound is read, or nothing if the sheet leaves it in doubt."""
        if self.grid.delimiter and self.marks:
            return next(iter(self.marks)) if len(self.marks) == 1 else ""
        usual = "." if self.notation.points else ","
        return usual if usual in text and "," not in self.marks else ""
