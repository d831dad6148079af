"""The rule for every cell that is not read: it is a note, unless it reads as something more.

A cell that reads as a declaration, a rule, a condition or a bound is refused. Where the user has
marked its column as notes, or the likeness is slight, it stays a note, and the reading names it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from credal.assessments.sheets import bounds
from credal.assessments.sheets.files import Uncalculated
from credal.assessments.sheets.headings import HEADINGS, HeadingRow, heading, letter
from credal.assessments.sheets.layout import Layout, Line, is_comment
from credal.assessments.sheets.likeness import Likeness, Likenesses, declares
from credal.assessments.sheets.names import Names
from credal.assessments.sheets.tokens import excerpt, trimmed
from credal.assessments.statements import Quantity, Statement
from credal.spaces.expressions.variables import Bare

# Where each kind of cell belongs.
HOMES = {
    "declaration": "move it to the event column, below the headings",
    "rule": "move it to the event column, below the headings",
    "condition": "put the event in a column headed 'given'",
    "event": "put a condition in a column headed 'given', and a rule under 'event' after 'always'",
    "statement": "give it a row below the headings, with its event and bounds in their columns",
    "relation": "type it in the cell with the number, as in 'at most 5%' or '>= 0.2'",
    "scale": "put % in the headings of the bounds, or after each number",
    "bound": "put it under lower or upper (both, if it is exact), in a new row if those are taken",
}
# A heading with one of these words marks its column as notes.
NOTE = re.compile(
    r"\b(note|comment|remark|memo|source|ref|reference|citation|basis|rationale|reason|reasoning"
    r"|justification|description|topic|id|date|year|page|round|unit|weight|confidence)s?\b"
)
# One with these marks them even if it names a bound, as `old lower` does.
SUPERSEDED = re.compile(r"\b(old|previous|original|former|earlier)\b")
# A heading with one of these suggests that its column is more than notes.
MORE = re.compile(
    r"lower|upper|condition|(?<![a-z])(low?|hi(gh)?|min(imum)?|max(imum)?|[lu]b|bounds?|prob"
    r"|probability|given|if|when|assuming|provided|unless|event|rules?)(?![a-z])"
)
# Just digits and their signs, unlike a label's "1 in 100".
NUMERALS = re.compile(r"[-+\d\s.,%/eE]+")
# A bound with a digit other than 0, and no sign or word to tell its scale.
BARE_NUMBER = re.compile(r"(?=.*[1-9])[^%/a-z]+", re.IGNORECASE)


class Stray(NamedTuple):
    """A cell outside its place that reads as more than a note."""

    row: int
    column: int
    text: str
    kind: str
    refused: bool
    headed: bool = False  # whether its column's heading could be marked instead

    @property
    def cause(self) -> str:
        kind = f"{'an' if self.kind == 'event' else 'a'} {self.kind}"
        mark = "it or its heading" if self.headed else "it"
        return (
            f"column {letter(self.column)}: {excerpt(self.text)} reads as {kind}, but would be "
            f"ignored there: {HOMES[self.kind]}; if it is a note, put '# ' before {mark}"
        )

    @property
    def cell(self) -> str:
        """Such as `F7`, after the worksheet's name if there are several."""
        worksheet, mark, row = str(self.row).rpartition("!")
        return f"{worksheet}{mark}{letter(self.column)}{row}"


def stray_declarations(layouts: Iterable[Layout]) -> Iterator[Stray]:
    """Those outside the event column, which may be why a name is unknown."""
    for layout in layouts:
        rows = [(layout.row(at), layout.grid.rows[at], -1) for at in range(layout.heading)]
        lines = (line for line in layout.lines if not line.comment)
        rows += [(line.row, line.cells, line.columns.known["event"]) for line in lines]
        for row, cells, home in rows:
            for at, cell in enumerate(cells):
                if at != home and isinstance(cell, str) and declares(trimmed(cell), layout):
                    yield Stray(row, at, trimmed(cell), "declaration", True)


class Notes:
    """Judges the cells of one layout that are not read.

    Args:
        layout: The cells.
        names: The variables and values.
        marked: The plain words of headings that the user named as those of notes.
    """

    def __init__(self, layout: Layout, names: Names, marked: Sequence[str]) -> None:
        self._layout, self._names, self._marked = layout, names, marked
        self._likeness = lru_cache(maxsize=None, typed=True)(Likenesses(layout, names).of)
        self._standing = lru_cache(maxsize=None)(self._stand)
        self._tables: dict[HeadingRow, list[Line]] = defaultdict(list)
        for line in layout.lines:
            self._tables[line.columns].append(line)

    @cached_property
    def _bare(self) -> list[int]:
        """The bounds' columns of the first row that has a bare number, if any has."""
        return next(map(_bound_columns, filter(_has_bare_number, self._layout.lines)), [])

    def above(self) -> Iterator[Stray]:
        """Those above the headings, where a title may well name an event, or give a year."""
        for index, cells in enumerate(self._layout.grid.rows[: self._layout.heading]):
            filled = [at for at, cell in enumerate(cells) if trimmed(cell)]
            if not filled or is_comment(trimmed(cells[filled[0]])):
                continue
            likes = {
                at: like for at in filled if (like := self._likeness(trimmed(cells[at]), True))
            }
            subjects = [like.meaning for like in likes.values() if like.kind == "event"]
            mean = any(isinstance(s, Quantity) and not s.is_probability for s in subjects)
            for at, like in likes.items():
                kind, refused = like.kind, like.kind in ("rule", "condition", "statement")
                if kind == "bound":
                    matters = _could_bound(like, mean) and bool(subjects or not like.slight)
                    kind, refused = ("statement", True) if subjects else (kind, False)
                elif kind == "scale":
                    matters, refused = bool(self._bare), not like.slight and at in self._bare
                else:
                    matters, refused = kind != "relation", refused and not like.slight
                if matters:
                    yield self._stray(self._layout.row(index), at, cells[at], kind, refused)

    def beside(self, line: Line, said: Statement | None) -> Iterator[Stray]:
        """Those in a row. `said` is its statement, which has no bounds if it is unanswered."""
        columns = line.columns
        for at, cell in enumerate(line.cells):
            standing = None if cell is None else self._standing(columns, at)
            if standing is None or isinstance(cell, date | time | timedelta):
                continue
            text = trimmed(cell)
            like = self._likeness(cell if isinstance(cell, Uncalculated) else text, said is None)
            if standing == "variable":  # `yes` under the heading `rain`
                whole = f"{columns.typed[at]} = {text}"
                if event := self._likeness(whole, False):
                    text, like = whole, Likeness("condition", event.meaning)
            if like and like.kind == "event" and isinstance(like.meaning, Quantity):
                like = Likeness("bound", ())
            if self._is_split(line, at):
                text, like = f"0,{text}", Likeness("bound", ())
            if like and like.kind == "bound" and "%" not in text and _is_in_percent(columns, at):
                like = like._replace(meaning=tuple(value / 100 for value in like.meaning))
            if like and (refused := _verdict(like, text, standing, line, said)) is not None:
                yield self._stray(line.row, at, text, like.kind, refused, at in columns.others)

    def _stray(
        self, row: int, at: int, cell: Any, kind: str, refused: bool, headed: bool = False
    ) -> Stray:
        """What `write` stored was a note when it was written, so it is named but not refused."""
        refused = refused and not self._layout.grid.untouched
        return Stray(row, at, trimmed(cell), kind, refused, headed)

    def _is_split(self, line: Line, at: int) -> bool:
        """Whether a cell may be the decimals of a bound such as 0,5, in a file of commas."""
        follows = at - 1 in _bound_columns(line)
        commas = self._layout.grid.delimiter == "," and "." not in self._layout.marks
        return follows and commas and line.cells[at - 1] == "0" and line.cells[at].isdecimal()

    def _stand(self, columns: HeadingRow, at: int) -> str | None:
        """What a column's heading says of its cells, or None if they need no look.

        It is "expert" or "label"; "marked" as notes; "suspect", if it is missing or suggests more
        than notes; "central", for `probability` beside `lower` and `upper`; "variable", if it
        names one; or else the user's "own".
        """
        role = next((role for role, known in columns.known.items() if known == at), "")
        typed = columns.typed[at] if at < len(columns.typed) else ""
        words = heading(typed).words
        if role not in ("", "expert", "label") or self._counts_rows(columns, at):
            return None
        if typed.startswith("#") or (words or letter(at).lower()) in self._marked:
            return "marked"
        if role:
            return role
        if any(meaning.code is None for meaning in self._names.named(typed)):
            return "variable"
        if heading(typed).role == "probability":
            return "central"
        if SUPERSEDED.search(words):
            return "marked"
        more, note = bool(MORE.search(words) or (at and not typed)), bool(NOTE.search(words))
        return "own" if more == note else "suspect" if more else "marked"

    def _counts_rows(self, columns: HeadingRow, at: int) -> bool:
        """Whether it is a first column of distinct whole numbers, as R and pandas write."""
        texts = [trimmed(line.cells[0]) for line in self._tables[columns]] if at == 0 else []
        texts = [text for text in texts if text]
        return len(set(texts)) == len(texts) > 1 and all(text.isdecimal() for text in texts)


def _verdict(
    like: Likeness, text: str, standing: str, line: Line, said: Statement | None
) -> bool | None:
    """True to refuse a cell, False to name it, and None if it is a plain note.

    `standing` is what its column's heading says of it, and `said` is its row's statement.
    """
    mean = said is not None and not said.quantity.is_probability
    if like.kind == "bound" and not _could_bound(like, mean):
        return None
    if like.kind == "relation":  # beside `lower` and `upper` it has nothing to tell
        matters = said is not None and "probability" in line.columns.known
        return standing != "marked" if matters else None
    if like.kind == "scale":  # it may be the unit of the event's variable
        return False if said is not None and not mean and _has_bare_number(line) else None
    name = like.kind == "event" and isinstance(like.meaning, Bare)
    if standing == "expert" and (name or like.slight) and line.cell("event"):
        return None  # the reading names the experts
    own = _events(said)
    if like.kind == "event" and str(like.meaning) in map(str, own):
        return None
    if standing in ("marked", "label") and not _is_lacking(like, line, said):
        return None
    if standing == "marked" or (name and (said is None or like.slight)):  # or a section's title
        return False
    if standing in ("own", "central") and _is_within(like, said):
        return False  # a best estimate
    if standing in ("suspect", "central", "variable"):
        return True
    if standing == "label" and like.kind == "bound":  # the row may have slipped to the right
        return not like.slight and bool(NUMERALS.fullmatch(text))
    about = {variable for event in own for variable in event.variables}
    if like.slight or (like.kind == "event" and about.issuperset(like.meaning.variables)):
        return False  # it may be a count, or the event in other words
    # A sheet as `write` lays it out has a place for everything, and then its statements' notes.
    written = tuple(line.columns.typed[:5]) == HEADINGS[:5]
    return not (written and bounds.is_bounded(line))


def _could_bound(like: Likeness, mean: bool) -> bool:
    return mean or all(0 <= value <= 1 for value in like.meaning)


def _is_within(like: Likeness, said: Statement | None) -> bool:
    """Whether it is one number, between the two that bound the statement."""
    if like.kind != "bound" or len(like.meaning) != 1 or said is None:
        return False
    lower, upper = said.lower, said.upper
    numeric = isinstance(lower, Fraction) and isinstance(upper, Fraction)
    return numeric and bool(lower <= like.meaning[0] <= upper)


def _is_in_percent(columns: HeadingRow, at: int) -> bool:
    """Whether a bare number in a column would be a percentage, as a second expert's `60` is."""
    return bool(columns.percent) or (at < len(columns.typed) and heading(columns.typed[at]).percent)


def _bound_columns(line: Line) -> list[int]:
    return [line.columns.known[role] for role in line.columns.bounds]


def _has_bare_number(line: Line) -> bool:
    """Whether a row has a bound that would mean something else in percent."""
    texts = (trimmed(line.cell(role)) for role in {*line.columns.bounds} - line.columns.percent)
    return not line.comment and any(BARE_NUMBER.fullmatch(text) for text in texts)


def _events(said: Statement | None) -> list[Any]:
    """What a statement is about, and its condition."""
    own = () if said is None else (said.given, *(mean.subject for mean in said.quantity.means))
    return [event for event in own if event is not None]


def _numbers(said: Statement) -> set[Any]:
    return {bound for bound in (said.lower, said.upper) if not isinstance(bound, Quantity)}


def _is_lacking(like: Likeness, line: Line, said: Statement | None) -> bool:
    """Whether the row has an empty place for such a cell, and does not say the same already."""
    if like.kind == "bound":
        empty = not all(trimmed(line.cell(role)) for role in line.columns.bounds)
        stated = said is not None and like.meaning and {*like.meaning} <= _numbers(said)
        return said is not None and empty and not stated
    if like.kind in ("event", "condition"):
        return said is not None and said.given is None
    return like.kind != "statement" or said is None
