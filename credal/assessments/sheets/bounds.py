"""The ways to type a bound: `0.25`, `25%`, `1/4`, `1 in 4`, `<5%`, `20-30%`, `2 * P(loss)`."""

import math
import re
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple

from credal.assessments.sheets.files import Percentage, Uncalculated
from credal.assessments.sheets.layout import Layout, Line
from credal.assessments.sheets.names import Names
from credal.assessments.sheets.parser import Parser
from credal.assessments.sheets.tokens import (
    MAX_NUMBER,
    Notation,
    excerpt,
    lone_number,
    numeral,
    tokens,
    trimmed,
)
from credal.assessments.statements import Quantity, Statement
from credal.common.wording import number
from credal.spaces.expressions import Variable
from credal_solvers.arithmetic.rationals import fraction

SIDES = ("lower", "upper")
NO_ANSWER = frozenset({"", "na", "n/a", "n.a.", "nan", "-", "--", "\u2013", "\u2014", "?"})
MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
DATE = re.compile(
    rf"\d+([-/])\d+\1\d+([ T].*)?|\d\d?\.\d\d?\.(\d\d)*|0\d/\d+"
    rf"|\d+[-./ ]+{MONTH}.*|{MONTH}[-./ ]+\d.*",
    re.IGNORECASE,
)
CALL = re.compile(r"[PE]\s*[(\uff08]", re.IGNORECASE)
# A longer text is no number or range, and is not searched for one.
MAX_BOUND_LENGTH = 1000
ONE_SIDED = re.compile(
    r"(?:(?P<lower>>=?|\u2265|at least|more than|over|above)"
    r"|(?P<upper><=?|\u2264|at most|less than|under|below|up to))(?P<end>.+)"
)
RANGES = [
    re.compile(pattern)
    for pattern in (
        r"[\[(]([^;]+);([^;]+)[\])]",
        r"[\[(](.+), (.+)[\])]",
        r"\[([^,]+),([^,]+)\]",
        r"\(([^,]*[.%][^,]*),([^,]+)\)",  # (0,5) may be one number
        r"between (.+) and (.+)",
        r"(?:from )?(.*?[\d%f]) ?(?:[-\u2212\u2013\u2014]|\.{2,3}|\u2026|to)(.+)",
    )
]
# How any of these, or a number, starts. It spares a closer look at prose.
OPENING = re.compile(r"[\W\d]|(at|more|less|over|above|under|below|up|between|from)\b", re.I)
# In 1 in 1,000, the mark is not a decimal one.
ODDS = re.compile(r"(.+?) (?:in|out of) (.+)")
ODDS_NOTATION = Notation(thousands="(,[0-9]{3}|[.]000)")


class Figure(NamedTuple):
    """A number, and its `unit`: "%" for a percentage, "/" for a ratio, or else nothing."""

    value: Fraction | float
    unit: str = ""


def text_of(cell: Any) -> str:
    """The text of a cell that is to be read."""
    if isinstance(cell, Uncalculated):
        raise ValueError(
            f"the formula {excerpt(cell)} has no value: recalculate the workbook in a "
            "spreadsheet and save it, or type the number"
        )
    return trimmed(cell)


def is_blank(cell: Any) -> bool:
    """Whether a cell is empty, or says that there is no answer."""
    return trimmed(cell).casefold() in NO_ANSWER


def is_date(cell: Any) -> bool:
    """Whether a cell holds a date or a time, as a value or as text."""
    return isinstance(cell, date | time | timedelta) or bool(DATE.fullmatch(trimmed(cell)[:40]))


def is_bounded(line: Line) -> bool:
    """Whether a row has anything in the place of a bound or a quantile."""
    return not all(map(is_blank, line.numbers))


def figure(cell: Any, layout: Layout) -> Figure | None:
    """The one number in a cell, if that is all it holds."""
    if isinstance(cell, Real | Decimal) and not isinstance(cell, bool):
        value = float(cell) if cell in (math.inf, -math.inf) else fraction(cell)
        return Figure(value, "%" * isinstance(cell, Percentage))
    found = tokens(text := trimmed(cell))
    shape = [token.kind if token.key != "-" else "-" for token in found]
    if shape in (["number"], ["-", "number"]):
        value = numeral(key := found[-1].key, layout.mark(text)) * (-1) ** (len(found) - 1)
        return Figure(value, "%" * key.endswith("%"))
    if (lone := lone_number(found, layout.notation)) is not None:
        return Figure(lone, "/" if "/" in text else "%" * ("%" in text))
    if odds := ODDS.fullmatch(text[:MAX_BOUND_LENGTH]):
        part, whole = (lone_number(tokens(side), ODDS_NOTATION) for side in odds.groups())
        if isinstance(part, Fraction) and isinstance(whole, Fraction) and whole > 0:
            return Figure(part / whole, "/")
    return None


def figures(cell: Any, layout: Layout) -> dict[str, Figure]:
    """The numbers in a cell by the side that it gives them, or by "" if it gives none."""
    if (lone := figure(cell, layout)) is not None:
        return {"": lone}
    text = re.sub(r" ?(per ?cent|pct)\b", "%", " ".join(trimmed(cell).casefold().split()))
    if len(text) > MAX_BOUND_LENGTH:
        return {}
    if (lone := figure(text, layout)) is not None:
        return {"": lone}
    if (sided := ONE_SIDED.fullmatch(text)) and (end := figure(sided["end"], layout)):
        return {"lower" if sided["lower"] else "upper": end}
    for match in filter(None, (pattern.fullmatch(text) for pattern in RANGES)):
        low, high = (figure(end, layout) for end in match.groups())
        if low and high:
            if (low.unit, high.unit) == ("", "%"):  # 20-30%
                low = Figure(low.value / 100, "%")
            elif (low.unit, high.unit) == ("%", ""):
                raise ValueError(f"{excerpt(text)} needs a percent sign after its upper end")
            return {"lower": low, "upper": high}
    return {}


def read(line: Line, role: str, of: Quantity | None, given: Any, names: Names) -> dict[str, Any]:
    """The bounds that one cell sets, by side. `of` is what they bound, if that could be read."""
    cell = line.cell(role)
    text = text_of(cell)
    if is_blank(text):
        return {}
    if is_date(cell):
        raise ValueError(
            f"{excerpt(text.removesuffix(' 00:00:00'))} is a date, which a spreadsheet makes "
            "of 1/4 or 10-20: type 0.25, 25% or 10% to 20%"
        )
    sides = (role,) if role in SIDES else SIDES
    percent = role in line.columns.percent
    if not (found := figures(cell, line.layout)):
        return dict.fromkeys(sides, _comparison(text, percent, given, names))
    if "" in found:
        found = dict.fromkeys(sides, found[""])
    elif role in SIDES and role not in found and line.cell("lower") != line.cell("upper"):
        raise ValueError(
            f"{excerpt(text)} gives the {next(iter(found))} bound: move it to that column, "
            f"or type the {role} bound as a number"
        )
    elif len(found) == 2 and found["lower"].value > found["upper"].value:
        raise ValueError(f"the range {excerpt(text)} must start with its lower end")
    return {side: _value(end, side, text, percent, of, names) for side, end in found.items()}


def lost_percent(line: Line, statement: Statement) -> str | None:
    """A hint if a bare lower bound is above a percentage, but would not be as a percentage."""
    if not (statement.is_crossed and statement.quantity.is_probability):
        return None
    low, high = (figures(line.cell(side), line.layout).values() for side in SIDES)
    units = [end.unit for end in (*low, *high)]
    is_bare = units == ["", "%"] and "lower" not in line.columns.percent
    if not is_bare or statement.lower / 100 > statement.upper:
        return None
    typed, upper = number(statement.lower), number(100 * statement.upper)
    return (
        f"row {line.row}: the lower bound {typed} has no % sign, so it is "
        f"{number(100 * statement.lower)}%, which is above {upper}% (did you mean {typed}%?)"
    )


def _comparison(text: str, percent: bool, given: Any, names: Names) -> Quantity:
    bound = Parser(text, names, given).value() if CALL.search(text) else None
    if not isinstance(bound, Quantity):
        raise ValueError(
            f"{excerpt(text)} is not a number: type such as 0.25, 25%, 1 in 4, 20-30% or "
            "2 * P(...), or leave the cell empty"
        )
    if percent and bound.constant and "%" not in text:
        raise ValueError(f"under a heading in percent, the number in {excerpt(text)} needs a % too")
    return bound


def _value(
    end: Figure, side: str, text: str, percent: bool, of: Quantity | None, names: Names
) -> Fraction | None:
    value, unit = end
    if isinstance(value, float):
        if (value > 0) == (side == "lower"):
            raise ValueError(f"it cannot be {value}")
        return None
    if abs(value) > MAX_NUMBER:
        raise ValueError(f"{excerpt(text)} is past the limit of {MAX_NUMBER:.0e}")
    if of is None:
        return value
    if percent and unit != "%":
        if "/" in text or any(mean.kind == "E" for mean in of.means):
            raise ValueError(
                f"under a heading in percent, {excerpt(text)} is ambiguous here: type it with a "
                "%, or put the row below a second row of headings without one"
            )
        value = value if unit else value / 100
    if of.is_probability and not 0 <= value <= 1:
        hint = ""
        if 1 < value <= 100 and not (unit or percent):
            hint = f"; did you mean {text}%?" if text[-1].isdigit() else "; is a % missing?"
        hint += "; was a fraction turned into a date?" * (30_000 < value < 60_000)
        raise ValueError(f"a probability lies between 0 and 1, but this is {text}{hint}")
    if unit == "%" and len(of.means) == 1 and isinstance(of.means[0].subject, Variable):
        names.check_percent(of.means[0].subject, value, True)
    return value
