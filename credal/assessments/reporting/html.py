"""A report or a summary as HTML: the agenda of conflicts, and a chart for each question."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from credal.assessments.checking.checker import Checker
from credal.assessments.references import experts_of, name_of, quoted, sole_author
from credal.assessments.reporting import text
from credal.assessments.reporting.agenda_text import MAX_QUOTED, conflict_title
from credal.assessments.reporting.charts import Chart, Lane, Pair, chart, stated_lanes
from credal.assessments.reporting.figures import figure, level_name, percent
from credal.assessments.reporting.pooled import Pooled, pooled_answers, remark_on
from credal.assessments.reporting.questions import Question, questions_of
from credal.assessments.sheets.errors import SheetError
from credal.assessments.sheets.quantiles import describes_question
from credal.common.wording import printable
from credal.errors import CredalError

# Each member of a conflict is set against what the others imply, unless there are too many.
MAX_CONFLICT = 12
# Of a long agenda, this many conflicts are drawn, and the rest are listed.
FIRST_DRAWN = 6
# More questions than this get an index.
MAX_UNINDEXED = 12


class Item(NamedTuple):
    """A conflict on the agenda. It is `own` if an expert contradicts themselves."""

    number: int
    title: str
    own: bool
    members: Sequence[int]


def rendered(report: Any, checker: Checker, title: str | None) -> str:
    """A `Report` as a whole page, or without a title as a fragment for a notebook."""
    beliefs = report.assessments
    questions = [q for q in questions_of(beliefs) if q.claims]
    page = Page(report, checker, questions, "the equal pool")
    shared = [question for question in questions if len(page.speakers(question)) > 1]
    try:
        page.pooled |= zip(shared, pooled_answers(beliefs, shared, "equal"), strict=True)
    except SheetError:  # it is not clear who said what
        page.pooled.clear()
    return page.html(title, summary=False)


def summary_page(
    report: Any,
    questions: Sequence[Question],
    lines: Sequence[Pooled],
    pool: str,
    title: str | None,
) -> str:
    """The same with the questions first, each with its line of a `Summary`."""
    page = Page(report, None, questions, pool)
    page.pooled |= zip(questions, lines, strict=True)
    return page.html(title, summary=True)


class Page:
    """What the templates draw. With a `checker`, it shows what the statements imply together."""

    def __init__(
        self, report: Any, checker: Checker | None, questions: Sequence[Question], pool: str
    ) -> None:
        self.report, self.questions, self.pool = report, questions, pool
        self.pooled: dict[Question, Pooled] = {}
        self._checker, self._statements = checker, report.statements

    def html(self, title: str | None, summary: bool) -> str:
        template = _templates().get_template("report.html" if title is None else "page.html")
        return template.render(page=self, report=self.report, title=title, summary=summary)

    def speakers(self, question: Question) -> tuple[str, ...]:
        return experts_of([self._statements[claim.statement] for claim in question.claims])

    @cached_property
    def agenda(self) -> list[Item]:
        items = []
        for number, members in enumerate(self.report.conflicts, 1):
            own = sole_author(self._statements, members) is not None
            items.append(Item(number, conflict_title(self._statements, members), own, members))
        return items

    @cached_property
    def drawn(self) -> int:
        """How many conflicts get a picture."""
        own = sum(item.own for item in self.agenda)
        count = len(self.agenda)
        return count if count <= MAX_QUOTED else min(max(own, FIRST_DRAWN), MAX_QUOTED)

    @cached_property
    def marks(self) -> dict[int, int]:
        """For each statement that is known to be in a conflict, its number if it is drawn, or 0."""
        report = self.report
        if not report.conflict:
            return {}
        others = set(report.conflict).union(*report.conflicts, report.contradicted)
        few = len(experts_of(self._statements)) <= text.MAX_EXPERTS
        if few and self.drawn == len(self.agenda) and report.complete:  # the page names these too
            others.update(*report.clashes.values(), *(v.conflict for v in report.experts.values()))
        numbers = {at: item.number for item in self.agenda[: self.drawn] for at in item.members}
        return dict.fromkeys(others, 0) | numbers

    @cached_property
    def levels(self) -> list[Pair]:
        """The commonest levels of an answer, which the key names so that a lane need not."""
        answers = Counter(
            tuple(dot.chance for dot in lane.dots)
            for lanes in self._stated.values()
            for lane in lanes
            if lane.dots and all(low == high for _, (low, high), *_ in lane.dots)
        )
        return list(max(answers, key=answers.__getitem__, default=()))

    @cached_property
    def _stated(self) -> dict[Question, list[Lane]]:
        return {q: stated_lanes(self._statements, q.claims, self.marks) for q in self.questions}

    def numbers(self, lane: Lane, digits: int) -> list[tuple[str, bool]]:
        """The texts beside a lane, and whether each is a median's."""
        if not lane.dots:
            return [(_span(lane.ends, digits), False)]
        usual = [dot.chance for dot in lane.dots] == self.levels
        return [
            (_short(dot.value, digits) + ("" if usual else f" ({_chance(dot.chance)})"), dot.median)
            for dot in lane.dots
        ]

    def width(self, drawn: Chart) -> int:
        """How many characters the texts beside a chart's lanes need."""
        texts = (self.numbers(lane, drawn.digits) for lane in drawn.lanes)
        return max(sum(len(words) + 2 for words, _ in own) for own in texts)

    @property
    def dotted(self) -> bool:
        """Whether any answer is drawn as quantiles."""
        return any(lane.dots for lanes in self._stated.values() for lane in lanes)

    @property
    def unnumbered(self) -> bool:
        """Whether an interval is in a conflict that has no number."""
        lanes = (lane for lanes in self._stated.values() for lane in lanes)
        return any(0 in lane.conflicts and not lane.dots for lane in lanes)

    @property
    def indexed(self) -> bool:
        """Whether there are too many questions to find one by scrolling."""
        return len(self.questions) > MAX_UNINDEXED

    def notes(self, question: Question) -> list[str]:
        """The wording and the unit of a question in a table of quantiles, if its rows give them."""
        rows = (self._statements[claim.statement] for claim in question.claims if claim.cut)
        found = {name: cell for row in rows for name, cell in row.columns.items() if cell}
        return [str(cell) for name, cell in found.items() if describes_question(name)]

    def charts(self) -> Iterator[Chart]:
        """One for each question."""
        for question in self.questions:
            lanes = [*self._stated[question]]
            if not self.report.conflict and (implied := self._implied(question)):
                lanes.append(Lane("implied", "implied", implied))
            band, remark = None, ""
            if line := self.pooled.get(question):
                name = "pooled" if line.experts else "implied"
                found = {name: line.bounds} | {
                    f"{name} {level_name(level)}": bounds
                    for level, bounds in line.quantiles.items()
                }
                lanes += [Lane("pooled", k, _pair(v)) for k, v in found.items() if v is not None]
                middle = line.median if line.continuous else line.bounds
                band = None if middle is None else _pair(middle)
                remark = remark_on(line, self._statements)
            yield chart(question, lanes, band, remark)

    def conflict_charts(self, item: Item) -> Iterator[Chart]:
        """One for each question in a conflict, set against what the rest of that implies."""
        asked: dict[Question, list[int]] = defaultdict(list)
        for at in item.members:
            for question in self._questions_by_statement[at]:
                asked[question].append(at)
        marks = dict.fromkeys(item.members, item.number)
        for question, own in asked.items():
            # An expert's other quantiles show where the one in conflict belongs.
            experts = {self._statements[at].expert for at in own} if question.claims[0].cut else ()
            claims = (
                claim
                for claim in question.claims
                if claim.statement in own or self._statements[claim.statement].expert in experts
            )
            lanes = stated_lanes(self._statements, claims, marks)
            rest = [at for at in item.members if at not in own]
            if self._checker and 0 < len(rest) < MAX_CONFLICT and question.variable is None:
                implied = _extension(self._checker.take(rest), question)
                lanes += [Lane("implied", "the rest imply", implied)] if implied else []
            yield chart(question, lanes)

    @cached_property
    def _questions_by_statement(self) -> dict[int, list[Question]]:
        found = defaultdict(list)
        for question in self.questions:
            for claim in question.claims:
                found[claim.statement].append(question)
        return found

    @cached_property
    def _tightened(self) -> dict[tuple[int, str], float]:
        return {(b.statement, b.side): float(b.value) for b in self.report.tightened}

    def _implied(self, question: Question) -> Pair | None:
        """What consistent statements imply together. The check has found the ends of intervals."""
        if self._checker is None or question.variable is not None:
            return None
        for at, lower, upper, _ in question.claims:
            statement = self._statements[at]
            if [own is statement.quantity for _, own, _ in statement.sides()] == [True, True]:
                ends = self._tightened
                return ends.get((at, "lower"), lower), ends.get((at, "upper"), upper)
        return _extension(self._checker, question)


def _extension(checker: Checker, question: Question) -> Pair | None:
    try:
        return _pair(checker.natural_extension(question.quantity.gamble, question.quantity.given))
    except CredalError:  # a search on a large model ran out of time
        return None


def _pair(bounds: Any) -> Pair:
    lower, upper = bounds
    return float(lower), float(upper)


@cache
def _templates() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("credal.assessments.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "printable": lru_cache(4096)(printable),
        "short": _short,
        "tick": _tick,
        "chance": _chance,
    }
    templates.globals |= {"name_of": name_of, "quoted": quoted, "text": text}
    return templates


def _short(value: float, digits: int) -> str:
    """The page's one format: a decimal, with a proper minus sign, and long ones in thousands."""
    size = figure(abs(value), digits) if math.isfinite(value) else "\u221e"
    size = re.sub(r"^\d{5,}", lambda whole: f"{int(whole[0]):_}".replace("_", "\u202f"), size)
    return "\u2212" * (value < 0) + size


def _tick(value: float, drawn: Chart) -> str:
    if drawn.axis.log and value >= 1e6:
        return f"{value:.0e}".replace("e+0", "e").replace("e+", "e")
    return _short(value, drawn.digits)


def _span(ends: Pair, digits: int) -> str:
    return " to ".join(dict.fromkeys(_short(end, digits) for end in ends))


def _chance(levels: Pair) -> str:
    return " to ".join(dict.fromkeys(map(percent, levels)))
