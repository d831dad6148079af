"""From statements to a sheet. What was read from one keeps its rows and its words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from credal.assessments.sheets import files, quantiles, reader, workbooks
from credal.assessments.sheets.bounds import SIDES, figure, is_blank
from credal.assessments.sheets.declarations import declaration
from credal.assessments.sheets.errors import SheetError
from credal.assessments.sheets.headings import HEADINGS, heading, is_heading
from credal.assessments.sheets.layout import Layout, Line
from credal.assessments.sheets.names import Names
from credal.assessments.sheets.notes import NUMERALS
from credal.assessments.sheets.parser import TOO_DEEP
from credal.assessments.sheets.reader import DROPPED, EVERYONE, REPAIRED, Sheet
from credal.assessments.sheets.spelling import quantity_text, spelt
from credal.assessments.sheets.tokens import TWO_FACED, folded, in_quotes, tokens, trimmed
from credal.assessments.statements import Quantity, Statement
from credal.common.files import replacing
from credal.common.wording import number
from credal.errors import TooLargeError
from credal.spaces.space import Space


def write(
    space: Space,
    statements: Sequence[Statement],
    name: str | PathLike[str],
    source: Sheet | None = None,
) -> None:
    """Write a sheet, unless it could not be read back.

    Args:
        space: The variables and the rules.
        statements: What is said about them.
        name: The file, which is xlsx if the name ends so, and else CSV.
        source: The sheet that the statements came from, whose rows and words are kept.

    Examples:
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     write(Space.product(rain=["yes", "no"]), [], path := Path(folder, "sheet.csv"))
        ...     print(path.read_text(), end="")
        expert,event,given,lower,upper
        ,rain: yes | no,,,
    """
    path, names = Path(name), Names(space)
    delimiter, repaired = _delimiter(path), bool(source and source.reading.repaired)
    # A CSV file has no worksheets to tell the experts apart by.
    if source and source.layouts and (not delimiter or source.layouts[0].expert is None):
        if delimiter == ",":
            delimiter = source.layouts[0].grid.delimiter or ","
        encoded = partial(_again, source, statements, names, delimiter)
    else:
        encoded = partial(_anew, space, statements, names, delimiter, repaired)
    try:
        try:
            data = encoded(explicit=False)
        except SheetError:  # the user's words are changed only if they no longer read clearly
            data = encoded(explicit=True)
    except ValueError as error:
        refusal = TooLargeError if TOO_DEEP in str(error) else ValueError
        raise refusal(f"the sheet was not written, since it could not be read:\n{error}") from None
    with replacing(path) as draft:
        draft.write_bytes(data)


def write_table(rows: files.Rows, path: Path, worksheet: str) -> None:
    """Write plain cells, the first row of which are headings, as xlsx or CSV."""
    delimiter = _delimiter(path)
    data = (
        files.csv_bytes(rows, delimiter)
        if delimiter
        else workbooks.xlsx_bytes([(worksheet, rows, 0)])
    )
    with replacing(path) as draft:
        draft.write_bytes(data)


def _delimiter(path: Path) -> str:
    """That of the file to write, which has none if it is a workbook."""
    suffix = path.suffix.lower()
    if suffix == ".xml":
        raise ValueError("a .xml file would be read as a fault tree: write .xlsx or .csv")
    if suffix in (".html", ".htm"):  # a browser would take the cells for markup
        raise ValueError(f"a {suffix} file is for a page, not a table: write .xlsx or .csv")
    if suffix == ".dtt":
        raise ValueError("a .dtt file can hold no bounds on a probability: write .xlsx or .csv")
    return "" if files.is_workbook(path) else "\t" if suffix == ".tsv" else ","


def _again(
    source: Sheet, statements: Sequence[Statement], names: Names, delimiter: str, explicit: bool
) -> bytes:
    """The sheet that was read. If `explicit`, it is made to read the same in any kind of file."""
    layouts = {layout: _clarified(layout) if explicit else layout for layout in source.layouts}
    lines = {line.place: line for layout in layouts.values() for line in layout.lines}

    def key(statement: Statement) -> tuple[str, str]:
        """A row of quantiles has several statements."""
        line = lines[str(statement.row)]
        return line.place, str(statement.quantity) if line.columns.levels else ""

    now = {key(statement): statement for statement in statements}
    changes = [(lines[str(s.row)], s, now.get(key(s))) for s in source.statements]
    repaired = source.reading.repaired
    return _encoded(list(layouts.values()), changes, names, delimiter, repaired, source.notes)


def _clarified(layout: Layout) -> Layout:
    """With 1,250 as 1250, as its bounds had shown, and with notes marked that were only trusted."""
    rows, thousands = [list(row) for row in layout.grid.rows], layout.notation.thousands
    grouped = re.compile(rf"(?<![\w.,])[1-9][0-9]{{0,2}}{thousands}(?![.,]?\w)")
    for line in layout.lines if thousands else ():
        for role in ("given",) if line.columns.levels else ("event", "given"):
            if isinstance(text := line.cell(role), str):
                plain = grouped.sub(lambda found: re.sub("[.,]", "", found[0]), text)
                rows[line.row - 1][line.columns.known[role]] = plain
    for columns in {line.columns for line in layout.lines} if layout.grid.untouched else ():
        headings = rows[columns.row - 1]
        headings += [None] * (len(columns.typed) - len(headings))
        for at in columns.others:
            headings[at] = f"# {columns.typed[at].removeprefix('# ')}"
    return Layout(layout.grid._replace(rows=rows), layout.expert)


def _encoded(
    layouts: Sequence[Layout],
    changes: Sequence[tuple[Line, Statement, Statement | None]],
    names: Names,
    delimiter: str,
    repaired: bool,
    notes: Sequence[str] = (),
) -> bytes:
    """The file's bytes. `changes` has each statement's row, what it said, and what it says now."""
    grids = {}
    for layout in layouts:
        width = max((len(line.columns.typed) for line in layout.lines), default=0)
        grids[layout] = [row + [None] * (width - len(row)) for row in layout.grid.rows]
    if repaired:
        _mark_repaired(grids)
    answers = quantiles.Answers()
    below: dict[Layout, files.Rows] = defaultdict(list)
    for _, group in groupby(changes, lambda change: change[0].place):
        own = [*group]
        line, before, after = own[0]
        cells = grids[line.layout][line.row - 1]
        if line.columns.levels:
            moved = _update_quantiles(cells, answers.of(line), own, delimiter)
            below[line.layout] += [_as_row(line, s, names, delimiter) for s in moved]
        else:
            _update(cells, line, before, after, names, delimiter)
    for layout, rows in below.items():
        count = len(HEADINGS) - (not any(row[-1] for row in rows))
        grids[layout] += [[*row[:count]] for row in ((), HEADINGS, *rows) if rows]
    if delimiter:
        data = files.csv_bytes(grids[layouts[0]], delimiter)
        written = [Layout(files.csv_grid(data.decode(), is_heading))]
    else:
        data = workbooks.xlsx_bytes(
            (layout.expert or workbooks.WORKSHEET, rows, layout.heading)
            for layout, rows in grids.items()
        )
        written = [Layout(files.Grid(rows), layout.expert) for layout, rows in grids.items()]
    files.check_size(len(data), files.MAX_SHEET_BYTES, "bytes")
    kept = sum(after is not None for *_, after in changes)
    if lost := kept - len(reader.read(written, notes=notes).statements):
        raise ValueError(f"{lost} statements would be taken for comments")
    return data


def _mark_repaired(grids: Mapping[Layout, files.Rows]) -> None:
    """Add a comment that says so, unless there is one. It goes last, so that no row moves."""
    if any(reader.marks_repair(line) for layout in grids for line in layout.lines):
        return
    for layout, rows in grids.items():
        # Below further headings that have no rows, the events' column may be another.
        if layout.lines and not any(
            trimmed(c) for row in rows[layout.lines[-1].row :] for c in row
        ):
            columns = layout.lines[-1].columns
            rows.append([None] * len(columns.typed))
            rows[-1][columns.known["event"]] = REPAIRED
            return


def _anew(
    space: Space,
    statements: Sequence[Statement],
    names: Names,
    delimiter: str,
    repaired: bool,
    explicit: bool,
) -> bytes:
    """A new sheet: the headings, the variables, the rules and the statements.

    If `explicit`, the columns of notes are marked as such, since some of them read as more.
    """
    others = list(dict.fromkeys(name for statement in statements for name in statement.columns))
    for name in others:
        if heading(str(name)).words in HEADINGS:
            raise ValueError(f"a statement's column {name!r} would be taken for the sheet's own")
    headings = [h for h in HEADINGS if h != "label" or any(s.label for s in statements)]
    variables = space.variables
    alike = Counter(map(folded, variables))
    events = [declaration(n, values, alike[folded(n)] > 1) for n, values in variables.items()]
    events += [f"always {spelt(event, names)}" for event in space.constraints]
    records: list[dict[str, Any]] = [{"event": event} for event in events]
    experts = Counter(map(folded, {s.expert for s in statements if s.expert is not None}))
    records += [_record(statement, names, experts) for statement in statements]
    rows: files.Rows = [[record.get(name) for name in headings + others] for record in records]
    headings += [f"# {name}" if explicit else name for name in others]
    layout = Layout(files.Grid([headings, *rows]))
    changes = list(zip(layout.lines[len(events) :], statements, statements, strict=True))
    return _encoded([layout], changes, names, delimiter, repaired)


def _record(statement: Statement, names: Names, experts: Counter[Any]) -> dict[str, Any]:
    quantity, bounds = statement.quantity, [statement.lower, statement.upper]
    event = quantity_text(quantity, names)
    if quantity.is_probability:
        beyond = any(isinstance(bound, Fraction) and not 0 <= bound <= 1 for bound in bounds)
        event = f"E{event[1:]}" if beyond else event[2:-1]  # a sheet takes P <= 90 for a slip
    if (expert := statement.expert) is not None:
        plain = expert == trimmed(expert) and expert[:1] not in '"\u201c\u201e'
        plain = plain and experts[folded(expert)] == 1 and expert.casefold() != EVERYONE
        expert = expert if plain else in_quotes(expert)
    elif experts:
        expert = EVERYONE
    lower, upper = (_text(bound, names) for bound in bounds)
    if statement.label and NUMERALS.fullmatch(statement.label):
        lower, upper = lower or "-inf", upper or "inf"  # or the label looks like a slipped bound
    return {
        **statement.columns,
        "expert": expert,
        "event": event,
        "given": None if statement.given is None else spelt(statement.given, names),
        "lower": lower if lower or upper else "-inf",
        "upper": upper,
        "label": statement.label,
    }


def _text(bound: Any, names: Names) -> str | None:
    if isinstance(bound, Quantity):
        return quantity_text(bound, names)
    return None if bound is None else number(bound)


def _update(
    cells: list[Any],
    line: Line,
    before: Statement,
    after: Statement | None,
    names: Names,
    delimiter: str,
) -> None:
    """Put the bounds as they are now in a row. A dropped statement becomes a comment."""
    known, layout = line.columns.known, line.layout
    if after is None:
        cells[known["event"]], after = DROPPED + trimmed(line.cell("event")), before
    mark = _mark(layout, delimiter)
    typed = {role: line.cell(role) for role in line.columns.bounds}
    same = {side: str(getattr(before, side)) == str(getattr(after, side)) for side in SIDES}
    percent = any(trimmed(cell).endswith("%") for cell in typed.values())

    def cell(side: str, role: str, delimiter: str) -> Any:
        bound = getattr(after, side)
        if not isinstance(bound, Fraction):
            return _padded(_text(bound, names) or "", delimiter) or None
        own = typed[role] if figure(typed[role], layout) else "%" * percent
        own = "%" if role in line.columns.percent else own
        return _cell(bound, own, same[side], mark, delimiter)

    for role, old in typed.items():
        cells[known[role]] = old  # a merged cell is repeated
    plain = all(figure(old, layout) or is_blank(old) for old in typed.values())
    doubtful = any(TWO_FACED.search(trimmed(old)) for old in typed.values())
    if all(same.values()) and not plain and not doubtful:
        return  # the user's own words, which read the same in any file
    if "probability" not in known:
        for side in SIDES:
            changed = not same[side] or getattr(after, side) is not None
            if changed or not (is_blank(typed[side]) or plain):
                cells[known[side]] = cell(side, side, delimiter)
    elif str(after.lower) == str(after.upper):
        cells[known["probability"]] = cell("lower", "probability", delimiter)
    else:
        lower, upper = (cell(side, "probability", ";") for side in SIDES)
        cells[known["probability"]] = f"{lower or '-inf'} to {upper or 'inf'}"


def _update_quantiles(
    cells: list[Any],
    answer: quantiles.Answer,
    changes: Sequence[tuple[Line, Statement, Statement | None]],
    delimiter: str,
) -> Iterator[Statement]:
    """Make a note of each quantile that is no longer as it was, and yield what is left of it."""
    by_value = defaultdict(list)
    for _, before, after in changes:
        by_value[before.quantity.means[0].subject.at].append((before, after))
    mark = _mark(answer.line.layout, delimiter)
    for value, columns in answer.columns.items():
        left = [after for _, after in by_value[value] if after is not None]
        same = all(
            new is not None and (old.lower, old.upper) == (new.lower, new.upper)
            for old, new in by_value[value]
        )
        for at in columns:
            cell = _cell(value, cells[at], True, mark, delimiter)
            cells[at] = (
                cell if same else (quantiles.MOVED if left else DROPPED) + trimmed(cells[at])
            )
        yield from () if same else left


def _as_row(line: Line, statement: Statement, names: Names, delimiter: str) -> list[Any]:
    """A statement from a row of quantiles, as a row below `HEADINGS`."""
    event = _padded(spelt(statement.quantity.means[0].subject, names), delimiter)
    mark = _mark(line.layout, delimiter)
    lower, upper = (
        None if bound is None else _cell(bound, "%", False, mark, delimiter)
        for bound in (statement.lower, statement.upper)
    )
    return [line.cell("expert"), event, line.cell("given"), lower, upper, line.cell("label")]


def _mark(layout: Layout, delimiter: str) -> str:
    """The decimal mark for a file with this delimiter, which a workbook lacks."""
    return "," if delimiter and layout.marks == {","} else "."


def _cell(bound: Fraction, typed: Any, same: bool, mark: str, delimiter: str) -> Any:
    """A number in the style of the cell that it replaces, and in the form of the new file."""
    text, percent = number(bound), trimmed(typed).endswith("%")
    if same and re.search("/| in ", str(typed)):
        return typed
    if "/" in text:
        return f"{bound.numerator} in {bound.denominator}" if typed == "%" else text
    if not delimiter and Fraction(f"{float(bound):.12g}") == bound:
        return files.Percentage(bound) if percent else float(bound)
    if percent:
        text = f"{Decimal(text).scaleb(2):f}%"
    return _padded(text, ";" if mark == "," else delimiter).replace(".", mark)


def _padded(text: str, delimiter: str) -> str:
    """Among semicolons, with 1.125 as 1.1250, which cannot be taken for thousands."""
    for token in reversed(tokens(text)) if delimiter == ";" else ():
        if TWO_FACED.fullmatch(token.key):
            text = f"{text[: token.end]}0{text[token.end :]}"
    return text
