"""Answering the questions of `credal bounds`, in a pool and by both rules of conditioning."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from credal.assessments import AssessedNetwork, Assessments, E
from credal.assessments.natural import binding
from credal.assessments.references import holding_for, names_of, sole_author
from credal.assessments.topics import Topics
from credal.cli.answers import Answer, Hearing, same_ends
from credal.cli.independence import BothAnswers, both_answers
from credal.cli.queries import Quantile, Question, bounds_in, conditioned
from credal.cli.reasons import Explained
from credal.common.wording import printable
from credal.errors import CredalError, ImpossibleEvidenceError, SureLossError, UnresolvedError
from credal.interval import Interval
from credal.sets.base import RULES, CredalSet


@dataclass(frozen=True)
class Inquiry:
    """Some statements, and the options by which they are asked."""

    beliefs: Assessments
    rule: str
    pool: Any
    answered: bool
    independent: bool
    seconds: float
    passed_over: str = ""  # a conflict in statements that were left out, in words
    _sets: dict[tuple[str, ...] | None, CredalSet] = field(default_factory=dict)

    def suited_to(self, asked: Question) -> "Inquiry":
        """With `--answered`, without other questions if an expert contradicts themselves there."""
        if not self.answered:
            return self
        statements, quantity = self.beliefs.statements, E(asked.gamble, asked.given)
        try:
            with _in_the_commands_words(asked):
                self._pooled(asked)
            return self
        except SureLossError as error:
            among, author = (
                self._topics.bearing_on(quantity),
                sole_author(statements, error.conflict),
            )
            if author is None or not set(among).isdisjoint(error.conflict):
                raise
            words = f"{author} contradicts themselves in {names_of(statements, error.conflict)}"
        own = replace(self, beliefs=self.beliefs.about(quantity), passed_over=words, _sets={})
        try:
            with _in_the_commands_words(asked):
                own.beliefs.credal_set(self.pool, answered=asked.gamble)
        except SureLossError as error:
            raise SureLossError(str(error), [among[at] for at in error.conflict]) from None
        return own

    def answer(self, asked: Question) -> Answer | BothAnswers:
        with _in_the_commands_words(asked):
            if not self.independent:
                return self._free(asked)
            free = partial(self._free, asked)
            return both_answers(self._network, asked, self.rule, self.seconds, free)

    def explained(self, answer: Answer | BothAnswers) -> Explained:
        why = partial(
            self.beliefs.why,
            pool=self.pool,
            answered=self._topic(answer.quantity),
            rule=self.rule,
            independent=self.independent,
            seconds=self.seconds,
        )
        with _in_the_commands_words(answer.quantity):
            return Explained.of(answer, why)

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self.beliefs.space, self.beliefs.statements)

    @cached_property
    def _network(self) -> AssessedNetwork:
        return self.beliefs.independent()

    def _free(self, asked: Question) -> Answer:
        """The answer that assumes nothing but the statements."""
        by_rule = self.by_rule(asked)
        if (bounds := by_rule[self.rule]) is None:
            raise ImpossibleEvidenceError(
                f"the statements give {printable(asked.given)} probability zero, "
                "so only --rule natural can condition on it"
            )
        return Answer(asked, self.rule, by_rule, self._hearing(asked, bounds))

    def _hearing(self, asked: Question, bounds: Interval) -> Hearing:
        """Who was pooled, and what the pool would be without those who said nothing."""
        if self._is_plain:
            return Hearing()
        groups, spoke = self._groups(asked), self.beliefs.answered(asked.gamble)
        agreeing = groups if self.pool == "maximal" else None
        if self.answered:
            silent = _without(self.beliefs.panel or self.beliefs.experts, spoke)
            return Hearing(agreeing, spoke, silent, passed_over=self.passed_over)
        heard = list(dict.fromkeys(name for group in groups for name in group))
        if 0 < len(silent := _without(heard, spoke)) < len(heard):
            with suppress(CredalError):  # the answer stands without this remark
                narrower = replace(self, answered=True).by_rule(asked)[self.rule]
                if narrower is not None and _is_within(narrower, bounds):
                    return Hearing(agreeing, None, silent, narrower)
        return Hearing(agreeing)

    @property
    def _is_plain(self) -> bool:
        """Whether every statement is taken to hold, whoever made it."""
        return self.pool == "conjunction" and not self.answered

    def _topic(self, asked: Question) -> Any:
        return asked.gamble if self.answered else None

    def _groups(self, asked: Question) -> tuple[tuple[str, ...], ...]:
        return self.beliefs.groups(self.pool, answered=self._topic(asked))

    def _pooled(self, asked: Question) -> CredalSet:
        heard = self.beliefs.answered(asked.gamble) if self.answered else None
        if heard not in self._sets:
            self._sets[heard] = self.beliefs.credal_set(self.pool, answered=self._topic(asked))
        return self._sets[heard]

    def by_rule(self, asked: Question) -> dict[str, Interval | None]:
        """The bounds by each rule of conditioning, with no independence assumed."""
        beliefs, seconds = self.beliefs, self.seconds
        # `natural_extension` is the quickest way to a conjunction's bounds, except on continuous
        # variables, where a pooled set may need no program at all.
        direct = self._is_plain and not isinstance(asked, Quantile)
        if direct and asked.given is None and not beliefs.space.continuous:
            return dict.fromkeys(RULES, beliefs.natural_extension(asked, seconds=seconds))
        pooled = self._pooled(asked)
        if asked.given is None or (not direct and pooled.lower(asked.given, seconds=seconds) > 0):
            return dict.fromkeys(RULES, bounds_in(conditioned(pooled, asked), asked, seconds))
        natural = self._natural(asked)
        try:
            regular = bounds_in(conditioned(pooled, asked), asked, seconds)
        except ImpossibleEvidenceError:
            regular = None
        return {"regular": regular, "natural": natural}

    def _natural(self, asked: Question) -> Interval:
        """The envelope of the groups' Williams extensions.

        It is the natural extension of a pool that can give the condition probability zero.
        """
        found, beliefs = [], self.beliefs
        for group in self._groups(asked):
            own = beliefs.take(holding_for(beliefs.statements, group))
            if isinstance(asked, Quantile):
                model = own.replace(binding(own.space, own.statements, asked.given, own.exact))
                found.append(bounds_in(conditioned(model.credal_set(), asked), asked, self.seconds))
            else:
                found.append(own.natural_extension(asked, seconds=self.seconds))
        return Interval(min(each.lower for each in found), max(each.upper for each in found))


def _without(names: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in others)


def _is_within(inner: Interval, outer: Interval) -> bool:
    """Whether one interval lies in another, and is narrower by more than rounding."""
    same = same_ends(inner, outer)
    low, high = same[0] or inner.lower > outer.lower, same[1] or inner.upper < outer.upper
    return low and high and not all(same)


@contextmanager
def _in_the_commands_words(asked: Question) -> Iterator[None]:
    """Turn Python's advice on a search that ran out of time into the command's."""
    try:
        yield
    except UnresolvedError as error:
        cause, advised = re.subn(r": [^:]*seconds=.*", "", str(error))
        advice = ": allow more --seconds" if advised and not isinstance(asked, Quantile) else ""
        words = cause.removesuffix(", or use enclose")
        raise UnresolvedError(f"{printable(asked)}: {words}{advice}", error.enclosure) from None
