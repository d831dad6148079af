"""From a sheet's cells to a space and statements, or to a list of every row that is wrong."""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from credal.assessments.references import experts_of
from credal.assessments.sheets import bounds, excalibur, files, quantiles, workbooks
from credal.assessments.sheets.bounds import is_blank, text_of
from credal.assessments.sheets.declarations import Named, declared_name, declared_values
from credal.assessments.sheets.errors import MAX_PROBLEMS, SheetError
from credal.assessments.sheets.headings import heading, heads_bounds, is_heading
from credal.assessments.sheets.layout import Layout, Line
from credal.assessments.sheets.levels import AS_QUANTILES, LIKE_A_MIDDLE
from credal.assessments.sheets.names import INFIXES, RESERVED, Names, Undeclared
from credal.assessments.sheets.notes import Notes, Stray, stray_declarations
from credal.assessments.sheets.parser import Parser
from credal.assessments.sheets.reading import Reading
from credal.assessments.sheets.tokens import excerpt, folded, tokens, trimmed, unquoted
from credal.assessments.statements import Statement
from credal.errors import TooLargeError
from credal.junction_tree.marginal_polytope import MarginalPolytope
from credal.spaces.expressions import Event, Junction, Variable
from credal.spaces.space import Space

# A row may hold many quantiles, and each is a statement.
MAX_QUANTILES = 500_000
# What the expert column says of a statement that holds for every expert.
EVERYONE = "(all)"
# What starts the row of a statement that a repair has dropped.
DROPPED = "# dropped: "
# The comment that is added to a sheet in which a repair has moved bounds.
REPAIRED = "# repaired: bounds were moved until the parties just met"
# What people type under `given` for no condition, or for the one above. None is a new variable.
NO_CONDITION = frozenset(
    {"none", "nothing", "always", "any", "all", "overall", "unconditional", "ditto", "same", '"'}
)


@dataclass(frozen=True)
class Sheet:
    """What a sheet says, and where.

    Attributes:
        space: The variables, under the rules.
        statements: In the order of their rows.
        reading: How it was read.
        names: What the names in a further cell, or in a question about the sheet, stand for.
        layouts: The cells, or nothing if the space was given, so that they do not stand alone.
        heading: The number of the first row of headings.
        notes: The headings that the user named as those of notes.
        unclear: The rows whose empty expert cell may mean "the same as above".
        remarkable: Whether something was left unread or read as the user may not have meant it.
    """

    space: Space
    statements: tuple[Statement, ...]
    reading: Reading
    names: Names
    layouts: Sequence[Layout]
    heading: int
    notes: Sequence[str]
    unclear: Sequence[int]
    remarkable: bool

    def check_attribution(self) -> None:
        """Refuse to tell the experts apart, unless the sheet says who said what."""
        if self.statements and not self.reading.experts:
            cause = "no expert is named: put their names in a column headed 'expert'"
            raise SheetError([(self.heading, cause)])
        if self.unclear:
            cause = (
                "it is not clear who said this: name the expert in every row, "
                f"or write {EVERYONE} for a statement that holds for each of them"
            )
            raise SheetError((row, cause) for row in self.unclear[:MAX_PROBLEMS])


def load(
    name: str | PathLike[str], worksheet: str | None, per_expert: bool, encoding: str | None
) -> tuple[list[Layout], list[str]]:
    """A file's tables, and the names of the worksheets that are not read."""
    path = Path(name)
    workbook, data = files.is_workbook(path), files.contents(path)
    if per_expert and worksheet is not None:
        raise ValueError("either name one worksheet, or read one for each expert")
    if workbook or data.startswith(b"PK\x03\x04"):
        # Beside a worksheet of bounds, one of quantiles is most likely what it was made from.
        tests = [is_heading] if per_expert else [heads_bounds, is_heading]
        found, unread = workbooks.grids(data, worksheet, per_expert, tests)
        return [Layout(grid, grid.name if per_expert else None) for grid in found], unread
    if worksheet is not None or per_expert:
        raise ValueError("a CSV file has no worksheets")
    text = files.decoded(data, encoding)
    if path.suffix.lower() == ".dtt" or excalibur.FIRST_LINE.match(text):
        return [Layout(excalibur.dtt_grid(text))], []
    return [Layout(files.csv_grid(text, is_heading))], []


def read(
    layouts: Sequence[Layout],
    unread: Sequence[str] = (),
    space: Any = None,
    notes: Iterable[str] = (),
) -> Sheet:
    """The space and the statements in some tables.

    Args:
        layouts: The tables.
        unread: The names of other worksheets, for the reading to mention.
        space: The variables, for a sheet that declares none.
        notes: The headings of columns that hold only notes.

    Returns:
        What they say, and how they were read.

    Raises:
        SheetError: With every row that is wrong.

    Examples:
        >>> rows = [["event", "min", "max"], ["rain: yes | no"], ["rain", "20%", "1 in 2"]]
        >>> read([Layout(files.Grid(rows))]).statements
        (0.2 <= P(rain) <= 0.5,)
    """
    marked = [heading(name).words for name in ([notes] if isinstance(notes, str) else notes)]
    return _Reader(layouts, marked).sheet(None if space is None else Space.of(space), unread)


class _Reader:
    def __init__(self, layouts: Sequence[Layout], marked: Sequence[str]) -> None:
        self._layouts, self._marked = layouts, marked
        self._lines = [line for layout in layouts for line in layout.lines]
        self._problems: list[tuple[int, str]] = []
        self._broken: set[str] = set()  # the words of declarations that failed
        self._percent: set[str] = set()
        self._experts: dict[tuple[str, ...], str] = {}
        self._conditions: dict[tuple[Layout, str], Event] = {}
        self._doubtful: list[str] = []
        # R writes NA in every empty cell. Elsewhere it may be someone's initials.
        self._fills_with_na = any("NA" in line.numbers for line in self._lines)

    def sheet(self, given: Space | None, unread: Sequence[str]) -> Sheet:
        for columns in dict.fromkeys(line.columns for line in self._lines):
            self._problems += [(columns.row, fault) for fault in columns.faults(self._marked)]
        if self._problems:
            raise SheetError(self._problems)
        kinds = self._sorted()
        answers = self._answers(kinds["answer"])
        space, asked = self._space(kinds["declaration"], answers, given)
        names = {layout: Names(space, layout.notation, self._percent) for layout in self._layouts}
        self._names = names
        self._notes = {layout: Notes(layout, names[layout], self._marked) for layout in names}
        for notes in self._notes.values():
            self._judge(notes.above())
        for line in *kinds["declaration"], *kinds["rule"], *kinds["notes"]:
            self._judge(self._notes[line.layout].beside(line, None))
        rules = [
            (line.row, rule) for line in kinds["rule"] if (rule := self._rule(line)) is not None
        ]
        for line in kinds["question"]:
            self._question(line)
        said = {line.place: [self._statement(line)] for line in kinds["claim"]}
        for answer in answers:
            said[answer.line.place] = [*self._quantiles(answer, asked.get(answer.question))]
        found = [
            (s, line) for line in self._lines for s in said.get(line.place, ()) if s is not None
        ]
        statements, lines = [s for s, _ in found], [line for _, line in found]
        with suppress(TooLargeError):  # the reasoning will say what ties the variables together
            self._check_conditions(self._constrained(space, rules), statements)
        if self._problems:
            raise SheetError(self._problems)
        reading = self._reading(space, statements, lines, kinds, unread)
        undropped = (trimmed(line.cell("event")) for line in kinds["comment"])
        return Sheet(
            _where(space, [rule for _, rule in rules]),
            tuple(statements),
            reading,
            names[self._layouts[0]],
            self._layouts if given is None else (),
            self._layouts[0].row(self._layouts[0].heading),
            self._marked,
            _unclear(statements, lines),
            bool(reading.doubtful or reading.ambiguous or kinds["question"])
            or not all(text.startswith(DROPPED) for text in undropped),
        )

    def _reading(
        self,
        space: Space,
        statements: Sequence[Statement],
        lines: Sequence[Line],
        kinds: dict[str, list[Line]],
        unread: Sequence[str],
    ) -> Reading:
        experts = experts_of(statements)
        notes = (name for line in self._lines if not line.comment for name in self._kept(line))
        tables = dict.fromkeys(line.columns for line in kinds["claim"])
        percent = (c.typed[c.known[role]] for c in tables for role in c.bounds if role in c.percent)
        skipped = (line for line in kinds["answer"] if not bounds.is_bounded(line))
        struck = filter(quantiles.has_comment, kinds["answer"])
        hints = map(bounds.lost_percent, lines, statements)
        return Reading(
            len(statements),
            len(experts),
            len(space.variables),
            experts,
            notes=tuple(dict.fromkeys(notes)),
            comments=self._rows(*kinds["comment"], *struck),
            unanswered=self._rows(*kinds["question"], *skipped),
            unattributed=tuple(_nameless(statements, lines)) if experts else (),
            doubtful=tuple(self._doubtful),
            percent=tuple(dict.fromkeys(percent)),
            unread=tuple(unread),
            repaired=any(map(marks_repair, self._lines)),
            ambiguous=tuple(filter(None, hints)),
        )

    def _rows(self, *lines: Line) -> tuple[int, ...]:
        """The numbers of some rows, in the sheet's order."""
        places = {line.place for line in lines}
        return tuple(line.row for line in self._lines if line.place in places)

    @contextmanager
    def _noting(self, row: int, column: str = "") -> Iterator[None]:
        """Note a fault and go on. An unknown name may be the fault of its declaration."""
        try:
            yield
        except ValueError as error:
            if isinstance(error, Undeclared):
                keys = set(folded(error.name) or [""])
                stray = next((s for words, s in self._astray if keys <= words), None)
                if stray and not keys <= self._broken:
                    self._refuse(stray.row, stray.cause)
                    self._broken.update(folded(stray.text))
                if keys <= self._broken:
                    return
            self._refuse(row, f"{column}: {error}" if column else str(error))

    def _refuse(self, row: int, cause: str) -> None:
        self._problems.append((row, cause))
        if len(self._problems) >= MAX_PROBLEMS:
            last = max(self._problems)[0], f"reading stopped after {MAX_PROBLEMS:,} faults"
            raise SheetError([*self._problems, last]) from None

    @cached_property
    def _astray(self) -> list[tuple[set[str], Stray]]:
        return [(set(folded(stray.text)), stray) for stray in stray_declarations(self._layouts)]

    def _judge(self, strays: Iterable[Stray]) -> None:
        for stray in strays:
            if stray.refused:
                self._refuse(stray.row, stray.cause)
            else:
                self._doubtful.append(stray.cell)

    def _sorted(self) -> dict[str, list[Line]]:
        """The rows by what they hold. Comments are left out, unless they have bounds."""
        kinds = "declaration", "rule", "claim", "question", "answer", "comment", "notes"
        found: dict[str, list[Line]] = {kind: [] for kind in kinds}
        for line in self._lines:
            bounded = bounds.is_bounded(line)
            if line.comment:
                found["comment"] += [line] * bounded
                continue
            with self._noting(line.row):
                _check_split(line)
                if line.columns.levels and (bounded or self._is_skipped(line)):
                    found["answer"].append(line)
                else:
                    found["claim" if bounded else _unbounded(line, self._words)].append(line)
        return found

    def _is_skipped(self, line: Line) -> bool:
        named = self._words(line.cell("expert")).casefold() not in ("", EVERYONE)
        text = self._words(line.cell("event"))
        return not _is_unsplit(line) and quantiles.is_question(text, named, line.layout)

    def _answers(self, lines: Sequence[Line]) -> list[quantiles.Answer]:
        files.check_size(sum(len(line.quantiles) for line in lines), MAX_QUANTILES, "quantiles")
        found, answers = [], quantiles.Answers()
        for line in lines:
            with self._noting(line.row):
                found.append(answers.of(line))
        return found

    def _space(
        self, declarations: Sequence[Line], answers: Sequence[quantiles.Answer], given: Space | None
    ) -> tuple[Space, dict[str, Variable]]:
        """The variables, and the one that each question of a table of quantiles stands for."""
        if given is not None:
            for line in declarations:
                self._refuse(line.row, "the variables were given as space")
        declared = self._declared(declarations) if given is None else given.variables
        names = quantiles.question_names(answers, declared)
        variables = {}
        for name, own in quantiles.by_question(answers, names).items():
            with self._noting(own[0].line.row):
                if given is not None and name not in declared:
                    raise Names(given).undeclared(name, compared=True)
                variables[name] = quantiles.range_of(name, own, declared.get(name))
            for row, cause in quantiles.other_units(name, own):
                self._refuse(row, cause)
            percent, plain = quantiles.percent_and_plain(own)
            if percent:
                self._percent.add(name)
            if plain and name in self._percent:
                where = f"row {percent.line.row}" if percent else "its declaration"
                cause = f"{excerpt(name)} is in percent in {where}, so each number needs a % sign"
                self._refuse(plain.line.row, cause)
        if not (variables or declared):
            raise self._undeclared()
        space = given or Space.product(variables | declared)
        return space, {text: space[name] for text, name in names.items() if name in variables}

    def _declared(self, declarations: Sequence[Line]) -> dict[str, Any]:
        variables: dict[str, Any] = {}
        seen: dict[Any, list[tuple[Named, Line]]] = {}
        for line in declarations:
            before, text = len(self._problems), trimmed(line.cell("event"))
            with self._noting(line.row):
                name = declared_name(text)
                assert name is not None
                earlier = [first for o, first in seen.setdefault(name.key, []) if name.repeats(o)]
                if not earlier:
                    seen[name.key].append((name, line))
                    variables[name.label] = declared_values(text, line.layout.notation)
                    if "%" in text.rpartition(":")[2]:
                        self._percent.add(name.label)
                elif not _restates(line, earlier[0]):
                    raise ValueError(
                        f"{excerpt(name.label)} is already declared in row {earlier[0].row}"
                    )
            if len(self._problems) > before:
                self._broken.update(folded(text))
        return variables

    def _undeclared(self) -> SheetError:
        """The error for a sheet without variables."""
        self._judge(stray for _, stray in self._astray)
        names = (trimmed(line.cell("event")) for line in self._lines if not line.comment)
        name = next(filter(_is_bare_name, names), None)
        example = f"{name}: yes | no" if name else "result: win | draw | loss"
        cause = f"no variable is declared: add a row such as {example!r}"
        first = self._layouts[0]
        # One with commas for bars, or = for the colon, was taken for a statement.
        events = ((line.row, trimmed(line.cell("event"))) for line in self._lines)
        tries = (row for row, text in events if re.match("[^(#]*[:|]", text))
        if (row := next(tries, None)) is not None:
            cause = "no variable is declared: write one as 'name: a | b | c', in one cell"
        headings = first.grid.rows[first.heading]
        if not heads_bounds(headings):
            cause = "no question follows the headings"
        elif any(LIKE_A_MIDDLE.search(trimmed(cell)) for cell in headings):
            cause += f"; {AS_QUANTILES}"
        return SheetError(self._problems or [(row or first.row(first.heading), cause)])

    def _rule(self, line: Line) -> Event | None:
        text = trimmed(line.cell("event"))
        with self._noting(line.row):
            return Parser(text[tokens(text)[0].end :].strip(), self._names[line.layout]).rule()
        return None

    def _question(self, line: Line) -> None:
        """A row without an answer must still make sense: it may be a declaration gone wrong."""
        text, names = trimmed(line.cell("event")), self._names[line.layout]
        given = None
        with self._noting(line.row, "given"):
            given = self._given(line)
        with self._noting(line.row):
            if folded(text)[0] == "never" and "never" not in names.words:
                raise ValueError("write a rule that something never happens as 'always not (...)'")
            if "implies" in folded(text) and not names.named("implies") and not line.cell("expert"):
                raise ValueError(
                    f"{excerpt(text)} has no bounds: for a rule, put 'always' before it"
                )
            try:
                quantity = Parser(text, names, given).quantity()
            except ValueError as error:
                message = (
                    f"{excerpt(text)} has no bounds, and is not 'name: a | b', 'always EVENT', "
                    f"'# a comment' or an unanswered event ({error})"
                )
                raise Undeclared(message, getattr(error, "name", "")) from None
            self._judge(self._notes[line.layout].beside(line, Statement(quantity)))

    def _given(self, line: Line) -> Event | None:
        text, names = text_of(line.cell("given")), self._names[line.layout]
        if not text or (is_blank(text) and not names.named(text)):
            return None
        if text == "NA" and self._fills_with_na:
            raise ValueError('NA is both a name and an empty cell: write "NA", or clear the cell')
        if (key := (line.layout, text)) not in self._conditions:  # many rows share one
            self._conditions[key] = _condition(text, names)
        return self._conditions[key]

    def _statement(self, line: Line) -> Statement | None:
        row, names, before = line.row, self._names[line.layout], len(self._problems)
        given, quantity = None, None
        with self._noting(row, "given"):
            given = self._given(line)
        with self._noting(row, "event"):
            if not (text := text_of(line.cell("event"))):
                raise ValueError("it is empty, but the row has bounds")
            if ("|" in text or ".." in text) and "(" not in text and ":" in folded(text):
                raise ValueError("a row that declares a variable has no bounds")
            quantity = Parser(text, names, given).quantity()
        sides: dict[str, Any] = {}
        for role in line.columns.bounds:
            with self._noting(row, role):
                found = bounds.read(line, role, quantity, given, names)
                if any(str(sides[side]) != str(found[side]) for side in found.keys() & sides):
                    raise ValueError("a range gives both bounds, so the other cell must be empty")
                sides |= found
        if quantity is None or len(self._problems) > before:
            return None
        with self._noting(row):
            statement = Statement(quantity, **sides, **self._source(line))
            self._judge(self._notes[line.layout].beside(line, statement))
            return statement
        return None

    def _quantiles(self, answer: quantiles.Answer, variable: Variable | None) -> list[Statement]:
        """The statements of one answer. There is no variable if the question was refused."""
        line = answer.line
        with self._noting(line.row):
            if variable is not None and answer.figures:
                source = self._source(line)
                return [Statement(*c, **source) for c in answer.claims(variable, self._given(line))]
        return []

    def _source(self, line: Line) -> dict[str, Any]:
        """What a statement takes from its row: who said it, where, and in which words."""
        label = self._words(line.cell("label")) or None
        return {
            "label": label,
            "expert": self._expert(line),
            "row": line.row,
            "columns": self._kept(line),
        }

    def _words(self, cell: Any) -> str:
        return "" if cell == "NA" and self._fills_with_na else text_of(cell)

    def _kept(self, line: Line) -> dict[str, Any]:
        """A row's notes, by heading."""
        cells, empty = line.cells, (None, "NA") if self._fills_with_na else (None,)
        others = line.columns.others.items()
        return {name: cells[at] for at, name in others if cells[at:] and cells[at] not in empty}

    def _expert(self, line: Line) -> str | None:
        """The first spelling of a name, unless it is in quotes."""
        text = self._words(line.cell("expert"))
        if not text or text.casefold() == EVERYONE:
            return None if text else line.layout.expert
        name = unquoted(text)
        return self._experts.setdefault(folded(text), text) if name == text else name

    def _constrained(self, space: Space, rules: Sequence[tuple[int, Event]]) -> Space:
        """The space under the rules, as far as they leave it an outcome."""
        events = [rule for _, rule in rules]

        def empty(count: int) -> bool:
            try:
                MarginalPolytope(_where(space, events[:count]), [])
            except ValueError:
                return True
            return False

        if events and empty(len(events)):
            last = bisect.bisect_left(range(len(events)), True, key=lambda at: empty(at + 1))
            self._problems.append((rules[last][0], "with this rule, no outcome is left"))
            del events[last:]
        return _where(space, events)

    def _check_conditions(self, space: Space, statements: list[Statement]) -> None:
        conditional = [statement for statement in statements if statement.given is not None]
        if conditional:
            marginals = MarginalPolytope(
                space, [(statement.given, None) for statement in conditional]
            )
            self._problems += [
                (s.row or 0, f"given: {excerpt(str(s.given))} is logically impossible")
                for s in conditional
                if not len(marginals.where(s.given))
            ]


def marks_repair(line: Line) -> bool:
    """Whether a row is the comment that a repair leaves."""
    return trimmed(line.cell("event")).casefold() == REPAIRED


def _where(space: Space, events: Sequence[Event]) -> Space:
    return space.where(Junction.of("and", events)) if events else space


def _condition(text: str, names: Names) -> Event:
    """The event in a `given` cell, which may repeat its heading, as in `if rain`."""
    first, *rest = tokens(text)
    if first.key not in names.words:
        if first.key in ("if", "given", "when") and rest:
            text = text[first.end :].strip()
        elif first.key in NO_CONDITION and not rest:
            raise ValueError(
                f"{excerpt(text)} is not an event: leave the cell empty if there is no condition, "
                "or else type the condition in each row"
            )
    return Parser(text, names).event()


def _check_split(line: Line) -> None:
    """Refuse a row of a CSV file that was not split into the cells that were meant."""
    cells, delimiter = line.cells, line.layout.grid.delimiter
    advice = f"a cell that holds {delimiter!r} needs double quotes around it"
    if delimiter and any(map(trimmed, cells[line.columns.count :])):
        raise ValueError(f"there are more cells than headings; {advice}")
    if delimiter == ",":
        read = {line.columns.known.get(role) for role in ("event", "given", *line.columns.bounds)}
        read.update(line.columns.levels)
        for at, (left, right) in enumerate(pairwise(cells)):
            split = left and right and left[-1].isdigit() and re.match(r"0\d\d(?!\d)", right)
            if split and {at, at + 1} <= read:
                raise ValueError(f"{excerpt(f'{left},{right}')} is split at its comma; {advice}")


def _is_bare_name(text: str) -> bool:
    """Whether an event is a few words, none of which makes it an expression or a rule."""
    if is_blank(text) or not re.fullmatch(r"[^\W\d][\w ]{0,59}", text):
        return False
    return (RESERVED | INFIXES | {"always", "never", "if", "no"}).isdisjoint(folded(text))


def _is_unsplit(line: Line) -> bool:
    return len(line.cells) == 1 and bool(re.search(r"[,;\t].*[,;\t]", str(line.cells[0])))


def _unbounded(line: Line, words: Callable[[Any], str]) -> str:
    """The kind of a row without bounds."""
    keys, given = folded(words(line.cell("event"))), words(line.cell("given"))
    if keys and ":" not in keys and keys[0] != "always":
        return "question"
    if not is_blank(given):
        raise ValueError(
            f"given: {excerpt(given)} has no bounds beside it; a declaration or a rule goes in "
            "the event column, and takes no condition: write 'always a implies b'"
        )
    if keys:
        return "declaration" if ":" in keys else "rule"
    if _is_unsplit(line):
        raise ValueError("the whole row is in one cell, or has another delimiter")
    return "notes"


def _restates(line: Line, first: Line) -> bool:
    """Whether a declaration only repeats that of another table."""
    same = folded(trimmed(line.cell("event"))) == folded(trimmed(first.cell("event")))
    return same and line.columns is not first.columns


def _nameless(statements: Sequence[Statement], lines: Sequence[Line]) -> Iterator[int]:
    """The rows that name no expert. `lines` has each statement's row."""
    pairs = zip(statements, lines, strict=True)
    for line in {line.place: line for s, line in pairs if s.expert is None}.values():
        if trimmed(line.cell("expert")).casefold() != EVERYONE:
            yield line.row


def _unclear(statements: Sequence[Statement], lines: Sequence[Line]) -> list[int]:
    """The rows without an expert that come below one with an expert."""
    first = next((at for at, s in enumerate(statements) if s.expert is not None), len(lines))
    return list(_nameless(statements[first:], lines[first:]))
