"""An answer of `credal bounds`, as text and as data."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from credal.cli.queries import Question
from credal.common.phrases import figure
from credal.common.wording import printable, word
from credal.interval import Interval
from credal.sets.base import RULES
from credal_solvers.arithmetic.tolerances import RTOL

# A line names this many variables, experts or ties. The JSON has them all.
MAX_SHOWN = 30


@dataclass(frozen=True)
class Hearing:
    """What there is to say about who was pooled.

    Attributes:
        groups: In the maximal pool, its groups.
        answered: With `--answered`, those who did.
        silent: Those who said nothing, if they were left out or if they widen the pool.
        narrower: If they widen it, the bounds without them.
        passed_over: An expert's own conflict that does not bear on the question, in words.
    """

    groups: tuple[tuple[str, ...], ...] | None = None
    answered: tuple[str, ...] | None = None
    silent: tuple[str, ...] = ()
    narrower: Interval | None = None
    passed_over: str = ""

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self.groups is not None:
            found["groups"] = list(map(list, self.groups))
        if self.answered is not None:
            found["answered"] = list(self.answered)
        if self.narrower is not None:
            lower, upper = map(float, self.narrower)
            found["silent"] = {"experts": list(self.silent), "lower": lower, "upper": upper}
        if self.passed_over:
            found["passed_over"] = self.passed_over
        return found

    def remarks(self, variables: Iterable[str]) -> Iterator[str]:
        if self.groups is not None and any(self.groups):
            groups = few((", ".join(map(printable, group)) for group in self.groups), "; ")
            yield f"The maximal groups who agree: {groups}."
        who, topic = few(map(printable, self.silent)), few(map(word, variables), " or ")
        if self.narrower is not None:
            yield (
                f"{who} said nothing about {topic}, which widens the pool: "
                f"--answered gives {shown(self.narrower)}."
            )
        elif self.silent and not self.answered:
            yield f"No expert said anything about {topic}."
        elif self.silent:
            yield f"Left out, having said nothing about {topic}: {who}."
        if self.passed_over:
            yield f"{printable(self.passed_over)}, so only the rows that bear on this were pooled."


@dataclass(frozen=True)
class Answer:
    """The bounds by each rule. There are no regular ones if the condition has probability zero."""

    quantity: Question
    rule: str
    by_rule: dict[str, Interval | None]
    hearing: Hearing = Hearing()

    @property
    def bounds(self) -> Interval:
        bounds = self.by_rule[self.rule]
        assert bounds is not None
        return bounds

    @property
    def rule_mattered(self) -> bool:
        regular, natural = (self.by_rule[rule] for rule in RULES)
        return regular is None or natural is None or not all(same_ends(regular, natural))

    def to_dict(self) -> dict[str, Any]:
        lower, upper = self.bounds
        exact = isinstance(lower, Fraction) or isinstance(upper, Fraction)
        return {
            "quantity": str(self.quantity),
            "lower": float(lower),
            "upper": float(upper),
            **({"exact_lower": str(lower), "exact_upper": str(upper)} if exact else {}),
            "rule": self.rule,
            "rule_mattered": self.rule_mattered,
            **self.hearing.to_dict(),
        }

    def __str__(self) -> str:
        return "\n".join([f"{printable(self.quantity)} is in {shown(self.bounds)}.", *self.remarks])

    @property
    def cells(self) -> dict[str, str]:
        """Its line in a table, by heading."""
        return dict(zip(("lower", "upper"), map(figure, self.bounds), strict=True))

    @property
    def remarks(self) -> list[str]:
        on_rule = [self.remark] if self.rule_mattered else []
        return [*on_rule, *self.hearing.remarks(self.quantity.gamble.variables)]

    @property
    def remark(self) -> str:
        """What the other rule gives."""
        other = "natural" if self.rule == "regular" else "regular"
        gives = "none" if (bounds := self.by_rule[other]) is None else shown(bounds)
        return (
            f"The {self.rule} rule mattered, since the condition can have probability "
            f"zero: --rule {other} gives {gives}."
        )


def same_ends(first: Interval, second: Interval) -> list[bool]:
    """For each end, whether two answers differ there by no more than their errors."""
    return [math.isclose(a, b, rel_tol=4 * RTOL) for a, b in zip(first, second, strict=True)]


def shown(bounds: Interval) -> str:
    return f"[{', '.join(map(figure, bounds))}]"


def few(words: Iterable[str], between: str = ", ") -> str:
    """The first few words, and how many more there are."""
    words = list(words)
    rest = f" and {len(words) - MAX_SHOWN:,} more" if len(words) > MAX_SHOWN else ""
    return between.join(words[:MAX_SHOWN]) + rest
