"""The questions that `credal bounds` asks."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from credal.assessments import E, Quantity
from credal.assessments.sheets.names import Names
from credal.assessments.sheets.parser import Parser
from credal.cli import options
from credal.common.wording import number
from credal.interval import Interval
from credal.sets.base import CredalSet
from credal.spaces.expressions import Event, Expression

QUANTILE = re.compile(r"\s*(quantile|median)\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, eq=False)
class Quantile:
    """The least `x` with `P(gamble <= x | given) >= level`."""

    gamble: Expression
    level: Fraction
    given: Event | None

    def __str__(self) -> str:
        subject = f"{self.gamble}" + ("" if self.given is None else f" | {self.given}")
        if self.level == Fraction(1, 2):
            return f"median({subject})"
        return f"quantile({subject}, {number(self.level)})"


Question = Quantity | Quantile


def question(names: Names, text: str, given: str | None) -> Question:
    """What a QUANTITY and `--given` ask."""
    with options.blaming("--given"):
        condition = None if given is None else Parser(given, names).event()
    with options.blaming("QUANTITY"):
        if call := QUANTILE.fullmatch(text):
            return _quantile(names, call[1].casefold(), call[2], condition)
        try:
            return Parser(text, names, condition).quantity()
        except ValueError:
            # Unlike a row with its bounds, a question about `crowd` can only be about its mean.
            if isinstance(gamble := Parser(text, names, condition).value(), Fraction):
                raise
            return E(gamble, condition)


def _quantile(names: Names, name: str, arguments: str, condition: Event | None) -> Quantile:
    subject, level = arguments, Fraction(1, 2)
    if name == "quantile":
        # Where the comma is a decimal mark, a semicolon parts arguments.
        subject, _, last = arguments.rpartition(";" if ";" in arguments else ",")
        if not subject:
            raise ValueError("a quantile needs its level, as in quantile(x, 0.9)")
        if not 0 <= (level := options.fraction(last.strip())) <= 1:
            raise ValueError(
                f"a quantile's level is from 0 to 1, or has a %, unlike {last.strip()}"
            )
    mean = Parser(f"E({subject})", names, condition).quantity()
    return Quantile(mean.gamble, level, mean.given)


def bounds_in(model: CredalSet, asked: Question, seconds: float) -> Interval:
    """The bounds in a set that is already conditioned on anything that is given."""
    if isinstance(asked, Quantile):
        return model.quantile(asked.gamble, asked.level)
    return model.bounds(asked.gamble, seconds=seconds)


def conditioned(model: Any, asked: Question, rule: str = "regular") -> CredalSet:
    return model if asked.given is None else model.condition(asked.given, rule)
