"""What is drawn for one question: a lane for each answer, and for the pool, on one axis."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from credal.assessments.references import names_of
from credal.assessments.reporting.axes import Axis, probability_axis, value_axis
from credal.assessments.reporting.figures import digits_for
from credal.assessments.reporting.questions import Claim, Question
from credal.assessments.statements import Statement

Pair = tuple[float, float]
# A number gets at least this many.
DIGITS = 4


class Dot(NamedTuple):
    """A value, the bounds on the chance up to it, and whether it is in a numbered conflict."""

    value: float
    chance: Pair
    median: bool
    conflict: bool


class Lane(NamedTuple):
    """One line of a chart.

    Attributes:
        kind: "stated", "pooled" or "implied".
        who: The expert, or what else it shows.
        ends: Those of its bar.
        place: Its rows.
        dots: Its quantiles, in the order of their levels.
        conflicts: The places on the agenda of those that it is in, and 0 for any other conflict.
        words: The expert's own.
    """

    kind: str
    who: str
    ends: Pair
    place: str = ""
    dots: Sequence[Dot] = ()
    conflicts: Sequence[int] = ()
    words: Sequence[str] = ()


class Chart(NamedTuple):
    """A question's lanes. The `band` is shaded behind them all, and numbers get `digits`."""

    title: str
    axis: Axis
    lanes: Sequence[Lane]
    band: Pair | None
    remark: str
    digits: int


def chart(
    question: Question, lanes: Sequence[Lane], band: Pair | None = None, remark: str = ""
) -> Chart:
    """The lanes on an axis that suits them. Pooled quantiles may run past its ends."""
    ends = [dot.value for lane in lanes for dot in lane.dots]
    ends = ends or [end for lane in lanes for end in lane.ends]
    axis = probability_axis(ends) if question.quantity.is_probability else value_axis(ends)
    title = str(question.quantity) if question.variable is None else question.name
    stated = [end for lane in lanes if lane.kind == "stated" for end in lane.ends]
    groups = [[*stated, *(dot.value for lane in lanes for dot in lane.dots)], axis.ticks]
    groups += [list(lane.ends) for lane in lanes if lane.kind != "stated"]
    return Chart(title, axis, lanes, band, remark, max(digits_for(own, DIGITS) for own in groups))


def stated_lanes(
    statements: Sequence[Statement], claims: Iterable[Claim], marks: Mapping[int, int]
) -> list[Lane]:
    """A lane for each interval, and for all of an expert's quantiles.

    `marks` has the number of the conflict, for each statement that is in one.
    """
    groups: dict[int | str | None, list[Claim]] = defaultdict(list)
    for claim in claims:
        groups[statements[claim.statement].expert if claim.cut else claim.statement].append(claim)
    return [_lane(statements, own, marks) for own in groups.values()]


def _lane(statements: Sequence[Statement], claims: list[Claim], marks: Mapping[int, int]) -> Lane:
    indices, dots = [claim.statement for claim in claims], _dots(claims, marks)
    values = [dot.value for dot in dots]
    numbers = sorted({marks[at] for at in indices if at in marks})
    return Lane(
        "stated",
        statements[indices[0]].expert or "",
        (min(values), max(values)) if dots else (claims[0].lower, claims[0].upper),
        names_of(statements, indices),
        dots,
        [number for number in numbers if number] or numbers,
        list(dict.fromkeys(filter(None, (statements[at].label for at in indices)))),
    )


def _dots(claims: Sequence[Claim], marks: Mapping[int, int]) -> list[Dot]:
    """The two statements of a mass at one value make one dot."""
    by_value = defaultdict(list)
    for claim in claims:
        if claim.cut:
            by_value[float(claim.cut.at)].append(claim)
    dots = []
    for value, own in by_value.items():
        lower, upper = max(c.lower for c in own), min(c.upper for c in own)
        conflict = any(marks.get(claim.statement) for claim in own)
        dots.append(
            Dot(value, (min(lower, upper), max(lower, upper)), upper <= 0.5 <= lower, conflict)
        )
    return sorted(dots, key=lambda dot: (dot.chance, dot.value))
