"""The bounds on each question in a pool of those who answered it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from statistics import mean
from typing import Any

from credal.assessments.references import by_expert, experts_of, names_of
from credal.assessments.reporting.questions import Question
from credal.assessments.statements import Statement
from credal.assessments.topics import Topics
from credal.common.phrases import joined
from credal.common.progress import Progress
from credal.errors import ImpossibleEvidenceError, SureLossError, TooLargeError, UnresolvedError
from credal.interval import Interval
from credal.sets.base import CredalSet
from credal.spaces.parts import Key

# The levels at which a continuous question is summarised, unless a table has its own.
LEVELS = 0.05, 0.5, 0.95
MAX_LEVELS = 7
NO_ANSWER, CONFLICT = "no answer", "the statements conflict"


@dataclass(frozen=True)
class Pooled:
    """One line of a `Summary`.

    Attributes:
        question: A continuous variable's name, an event, or a quantity such as `E(cost)`.
        experts: Those who answered it.
        continuous: Whether it has `quantiles` rather than `bounds`.
        bounds: Those on its probability or its mean.
        quantiles: The bounds on the quantile at each of the summary's `levels`.
        left_out: The experts who are not pooled, since they contradict themselves.
        conflict: The indices of the statements that left them out, or that leave no bounds.
        remark: Why there are no bounds, if there are none.

    Examples:
        >>> Pooled("rise", ("A", "B"), True, quantiles={0.5: Interval(10, 50)}).median
        Interval(10, 50)
    """

    question: str
    experts: tuple[str, ...]
    continuous: bool
    bounds: Interval | None = None
    quantiles: dict[float, Interval] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    conflict: tuple[int, ...] = ()
    remark: str = ""

    @property
    def median(self) -> Interval | None:
        """The bounds on the median of a continuous question."""
        return self.quantiles.get(0.5)

    @property
    def answered(self) -> int:
        """How many answered it. Statements without an expert count as one, if they are all."""
        return len(self.experts) or int(self.remark != NO_ANSWER)


def remark_on(line: Pooled, statements: Sequence[Statement]) -> str:
    """Who was left out, and why there are no bounds, or else nothing."""
    where = names_of(statements, line.conflict)
    if not line.left_out:
        return f"{line.remark} in {where}" if where else line.remark
    left_out = f"{joined(line.left_out)} left out: own conflict in {where}"
    return f"{left_out}; {line.remark}" if line.remark else left_out


def levels_of(beliefs: Any) -> tuple[float, ...]:
    """The levels at which the experts were asked, with the median. Of many, just the outer ones."""
    layouts = beliefs.sheet.layouts if beliefs.sheet else ()
    tables = {line.columns for layout in layouts for line in layout.lines}
    asked = {float(p) for table in tables for p in table.levels.values() if 0 < p < 1}
    if len(asked | {0.5}) > MAX_LEVELS:
        asked = {min(asked), max(asked)}
    return tuple(sorted(asked | {0.5})) if asked - {0.5} else LEVELS


def pooled_answers(beliefs: Any, questions: Sequence[Question], pool: Any) -> Iterator[Pooled]:
    """A line for each question about some `Assessments`."""
    if beliefs.sheet and beliefs.experts:
        beliefs.sheet.check_attribution()
    panels = _Panels(beliefs, pool)
    with Progress("Pooling questions", len(questions)) as progress:
        for question in questions:
            yield panels.answer(question)
            progress.advance()


class _Panels:
    """Pools some experts on some statements. Many questions share such a set."""

    def __init__(self, beliefs: Any, pool: Any) -> None:
        self._beliefs, self._pool, self._statements = beliefs, pool, beliefs.statements
        self._topics = Topics(beliefs.space, beliefs.statements)
        self._levels = levels_of(beliefs)
        self._sets: dict[tuple[Key, tuple[int, ...]], CredalSet | tuple[int, ...] | None] = {}

    def answer(self, question: Question) -> Pooled:
        """Pool those who answered, leaving out each in turn who contradicts themselves."""
        part = self._topics.around(question.quantity)
        experts, among = self._answered(question), self._topics.parts.scopes(part)
        heard, remark = {None, *experts}, ""
        conflict: list[int] = []
        found: dict[str, Any] = {}
        try:
            while not found and not remark:
                own = tuple(at for at in among if self._statements[at].expert in heard)
                if len(heard) == 1 and (experts or not own):
                    remark = "no pool" if experts else NO_ANSWER
                    break
                sets = [self._set(part, each, question) for each in self._terms(own, question)]
                members = next((each for each in sets if isinstance(each, tuple)), None)
                if any(each is None for each in sets):
                    remark = "no pool, since those who answered have no weight"
                elif members is None:
                    found = _bounds(sets, question, self._levels)
                else:
                    conflict += members
                    authors = experts_of([self._statements[at] for at in members])
                    if len(authors) == 1 and not _is_named(self._pool, "conjunction"):
                        heard.remove(authors[0])
                    else:
                        remark = CONFLICT
        except ImpossibleEvidenceError:
            remark = "the condition has probability zero"
        except (TooLargeError, UnresolvedError):
            remark = "too large to compute"
        return Pooled(
            question.name,
            experts,
            question.variable is not None,
            **found,
            left_out=tuple(expert for expert in experts if expert not in heard),
            conflict=tuple(conflict),
            remark=remark,
        )

    def _answered(self, question: Question) -> tuple[str, ...]:
        """Those with a row on it. Any row about a continuous variable bears on its quantiles."""
        if question.variable is not None and question.quantity.given is None:
            found = self._topics.answered(question.variable.name)
            return tuple(expert for expert in self._beliefs.experts if expert in found)
        return experts_of([self._statements[claim.statement] for claim in question.claims])

    def _terms(self, indices: tuple[int, ...], question: Question) -> list[tuple[int, ...]]:
        """The statements of the sets whose bounds are averaged.

        A mean is linear, so its bounds in an equal pool are the means of the experts' own. Their
        sets serve every question, whereas each question may have another pool.
        """
        linear = question.variable is None and question.quantity.given is None
        groups = by_expert([self._statements[at] for at in indices])
        common = groups.pop(None, [])
        if not (linear and groups and _is_named(self._pool, "equal")):
            return [indices]
        return [tuple(indices[at] for at in sorted(common + own)) for own in groups.values()]

    def _set(
        self, part: Key, indices: tuple[int, ...], question: Question
    ) -> CredalSet | tuple[int, ...] | None:
        """The pool of these statements' authors, or a conflict, or None if none has weight.

        It is built on the `part` alone, so that its cost does not grow with the other questions.
        """
        if (key := (part, indices)) not in self._sets:
            beliefs, pool, asked = self._beliefs, self._pool, question.quantity
            statements = [self._statements[at] for at in indices]
            own = type(beliefs)(self._topics.parts.space(part), statements, exact=beliefs.exact)
            own.panel = beliefs.experts  # whom weights may name
            try:
                heard = (
                    isinstance(pool, str)
                    or not own.experts
                    or any(own.groups(pool, answered=asked))
                )
                self._sets[key] = own.credal_set(pool, answered=asked) if heard else None
            except SureLossError as error:
                self._sets[key] = tuple(indices[at] for at in error.conflict)
        return self._sets[key]


def _is_named(pool: Any, name: str) -> bool:
    return isinstance(pool, str) and pool == name


def _bounds(sets: Sequence[Any], question: Question, levels: Sequence[float]) -> dict[str, Any]:
    members, *others = sets
    if others:
        lower, upper = zip(*(each.bounds(question.quantity.gamble) for each in sets), strict=True)
        return {"bounds": Interval(mean(lower), mean(upper))}
    if question.quantity.given is not None:
        members = members.condition(question.quantity.given)
    if question.variable is None:
        return {"bounds": members.bounds(question.quantity.gamble)}
    lower, upper = members.quantile(question.variable, [Fraction(str(p)) for p in levels])
    return {
        "quantiles": dict(zip(levels, map(Interval, lower.tolist(), upper.tolist()), strict=True))
    }
