"""The rows of a table of quantiles, such as `A,rise,10,30,80` below `expert,question,5%,50%,95%`.

A value `q` at the level `p` says that `P(x <= q) = p`. One value at several levels is a mass
there: `P(x < q)` is at most the least of those levels, and `P(x <= q)` at least the greatest.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from credal.assessments.sheets import bounds
from credal.assessments.sheets.bounds import Figure, is_blank, text_of
from credal.assessments.sheets.excalibur import is_missing
from credal.assessments.sheets.headings import heading, letter
from credal.assessments.sheets.layout import Layout, Line, is_comment
from credal.assessments.sheets.likeness import declares
from credal.assessments.sheets.notes import NUMERALS
from credal.assessments.sheets.tokens import MAX_NUMBER, excerpt, folded, trimmed, unquoted
from credal.assessments.statements import P, Quantity
from credal.spaces.expressions import Event, Variable
from credal.spaces.expressions.variables import Threshold
from credal.spaces.ranges import Range

# What starts the cell of a quantile whose statement has become a row of a further table.
MOVED = "# see below: "
# Whether each scale is that of a positive quantity.
SCALES = {
    **dict.fromkeys(["uni", "uniform", "lin", "linear"], False),
    **dict.fromkeys(["log", "logarithmic"], True),
}
UNIT = "unit", "units"
POSITIVE, REAL = Range(0, math.inf), Range(-math.inf, math.inf)


class Answer(NamedTuple):
    """A row's quantiles, by column. A skipped one is left out."""

    line: Line
    question: str
    figures: dict[int, Figure]
    positive: bool | None

    @property
    def unit(self) -> str:
        """What a column of units says of its numbers, if anything."""
        cells, others = self.line.cells, self.line.columns.others
        found = (at for at, name in others.items() if heading(name).words in UNIT and cells[at:])
        text = next((text_of(cells[at]) for at in found), "")
        return "" if is_blank(text) or is_comment(text) or not self.figures else text

    @property
    def columns(self) -> dict[Fraction, list[int]]:
        """The columns that hold each value."""
        found: dict[Any, list[int]] = defaultdict(list)
        for at, figure in self.figures.items():
            found[figure.value].append(at)
        return found

    def claims(
        self, variable: Variable, given: Event | None
    ) -> Iterator[tuple[Quantity, Fraction | None, Fraction | None]]:
        """Each probability that the row bounds, with its lower and its upper bound."""
        for value, columns in self.columns.items():
            least, *others = sorted(self.line.columns.levels[at] for at in columns)
            up_to = P(Threshold(variable, "<=", value), given)
            if least and not others:
                yield up_to, least, least
                continue
            if value != variable.values.low:  # nothing lies below that in any case
                yield P(Threshold(variable, "<", value), given), None, least
            if others:
                yield up_to, others[-1], None


class Answers:
    """Reads the rows of tables of quantiles. Experts repeat round numbers, so each is read once."""

    def __init__(self) -> None:
        self._figures: dict[tuple[Layout, type, Any], Figure | None] = {}

    def of(self, line: Line) -> Answer:
        """What one row says. Any fault in it raises `ValueError`."""
        figures = {}
        for at, cell in line.quantiles.items():
            if (key := (line.layout, type(cell), cell)) not in self._figures:
                try:
                    self._figures[key] = _figure(cell, line.layout)
                except ValueError as error:
                    raise ValueError(f"{line.columns.typed[at]}: {error}") from None
            if (figure := self._figures[key]) is not None:
                figures[at] = figure
        if not (question := text_of(line.cell("event"))):
            raise ValueError(
                "the question is empty, but the row has quantiles: name it in each row"
            )
        first, *others = [figure.value for figure in figures.values()] or [0.0]
        if others and others.count(first) == len(others) and is_missing(float(first)):
            raise ValueError(
                f"{float(first):g} looks like a code for no answer: leave the cells empty instead"
            )
        _check_unheaded(line)
        return Answer(line, question, figures, _is_positive(line))


def _figure(cell: Any, layout: Layout) -> Figure | None:
    text = text_of(cell)
    if is_blank(text) or is_comment(text):
        return None
    if bounds.is_date(cell):
        raise ValueError(f"{excerpt(text.removesuffix(' 00:00:00'))} is a date: type a number")
    if (figure := bounds.figure(cell, layout)) is None:
        raise ValueError(
            f"{excerpt(text)} is not a number: type one without its unit, "
            "or leave the cell empty for no answer"
        )
    if not -MAX_NUMBER <= figure.value <= MAX_NUMBER:
        raise ValueError(f"{excerpt(text)} is past the limit of {MAX_NUMBER:.0e}")
    return figure


def _is_positive(line: Line) -> bool | None:
    if is_blank(text := text_of(line.cell("scale"))):
        return None
    if text.casefold() not in SCALES:
        raise ValueError(
            f"scale: {excerpt(text)} is not 'uni', or 'log' for a positive quantity; "
            "if the column holds notes, put '# ' before its heading"
        )
    return SCALES[text.casefold()]


def _check_unheaded(line: Line) -> None:
    """Refuse a number without a heading, unless it comes first, as the row names of R do."""
    for at in line.columns.others:
        if at and not line.columns.typed[at] and line.cells[at:]:
            text = trimmed(line.cells[at])
            if NUMERALS.fullmatch(text) and any(map(str.isdigit, text)):
                raise ValueError(
                    f"column {letter(at)}: {excerpt(text)} has no heading: head the column with "
                    "its level, such as 95%, or with '# ' if it holds notes"
                )


def is_question(text: str, named: bool, layout: Layout) -> bool:
    """Whether a row without quantiles is a skipped answer, rather than a declaration or a rule.

    A question's name may be any text, so a row that has `named` an expert is most likely one.
    """
    keys = folded(text)
    if not keys or (":" in keys and ".." in keys):
        return False
    return named or not (declares(text, layout) or keys[0] == "always")


def has_comment(line: Line) -> bool:
    """Whether one of a row's quantiles is marked as a note, and has not just moved."""
    texts = (trimmed(cell) for cell in line.quantiles.values() if isinstance(cell, str))
    return any(is_comment(text) and not text.startswith(MOVED) for text in texts)


def question_names(answers: Sequence[Answer], declared: Mapping[str, Any]) -> dict[str, str]:
    """The name of the variable for each way in which a question was typed.

    Letter case and spacing make no difference, unless one expert answers under two spellings, or
    the name is in quotes.
    """
    own: dict[Any, str] = {}
    distinct = set()
    for answer in answers:
        key, line = folded(answer.question), answer.line
        who = line.layout, trimmed(line.cell("expert")), trimmed(line.cell("given"))
        if own.setdefault((who, key), answer.question) != answer.question:
            distinct.add(key)
    names, first = {}, {folded(name): name for name in declared}
    for text in dict.fromkeys(answer.question for answer in answers):
        exact = folded(text) in distinct or text in declared
        names[text] = unquoted(text) if exact else first.setdefault(folded(text), unquoted(text))
    return names


def by_question(answers: Sequence[Answer], names: Mapping[str, str]) -> dict[str, list[Answer]]:
    """The answers to each question, in the order of the rows."""
    found = defaultdict(list)
    for answer in answers:
        found[names[answer.question]].append(answer)
    return found


def range_of(name: str, answers: Sequence[Answer], declared: Any) -> Range:
    """A question's values: those that were declared, if any, or else all that its scale allows."""
    if isinstance(declared, Range):
        return declared
    if declared is not None:
        raise ValueError(f"{excerpt(name)} has quantiles, so declare it as a range, as in 0 .. 10")
    return POSITIVE if {answer.positive for answer in answers} - {None} == {True} else REAL


def describes_question(note: str) -> bool:
    """Whether the column of notes with this heading is about the question, and not the answer."""
    return heading(note).words in ("description", *UNIT)


def other_units(name: str, answers: Sequence[Answer]) -> Iterator[tuple[int, str]]:
    """The row and the fault of each answer whose unit is not that of the first with one."""
    units = [(answer.line, unit) for answer in answers if (unit := answer.unit)]
    for line, unit in units:
        first, usual = units[0]
        if unit.casefold().split() != usual.casefold().split():
            cause = (
                f"{excerpt(name)} is in {excerpt(unit)} here, but in {excerpt(usual)} in row "
                f"{first.place}: use one unit, or put '# ' before the heading if they mean the same"
            )
            yield line.row, cause


def percent_and_plain(answers: Sequence[Answer]) -> tuple[Answer | None, Answer | None]:
    """The first answer with a percent sign, and the first with a number other than 0 without."""
    found: dict[bool, Answer] = {}
    for answer in answers:
        for value, unit in answer.figures.values():
            if value:
                found.setdefault(unit == "%", answer)
    return found.get(True), found.get(False)
