"""The values of options: experts, rows and weights."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from credal.assessments import Assessments
from credal.assessments.pools import POOLS
from credal.assessments.references import said_by
from credal.assessments.sheets.tokens import folded, lone_number, tokens
from credal.common.wording import suggestion
from credal.sets.base import CredalSet


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """One decorator that applies several."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


@contextmanager
def blaming(option: str) -> Iterator[None]:
    """Put the name of an option before the message of any `ValueError`."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from None


def expert(beliefs: Assessments, text: str) -> str:
    """An expert's name, in any letter case."""
    alike = [name for name in beliefs.experts if folded(name) == folded(text)]
    if text in alike:
        return text
    if len(alike) == 1:
        return alike[0]
    known = suggestion(text, beliefs.experts) if beliefs.experts else "the sheet names none"
    raise ValueError(f"unknown expert {text!r}; {known}")


def statements_of(beliefs: Assessments, who: str, option: str) -> list[int]:
    """The indices for `7` or `row 7`, and for `A` or `expert A`."""
    with blaming(option):
        if who in beliefs.experts and who.isdecimal():
            raise ValueError(f"write 'row {who}' or 'expert {who}'")
        if row := re.fullmatch(r"(?:row *)?((?:.+!)?)0*([0-9]{1,9})", who.strip(), re.IGNORECASE):
            place = "".join(row.groups())
            if found := [at for at, s in enumerate(beliefs) if str(s.row) == place]:
                return found
            several = len(beliefs) and "!" in str(beliefs[0].row)
            hint = f"; write a row with its worksheet, as {beliefs[0].row}" if several else ""
            raise ValueError(f"row {place} holds no statement{hint}")
        whole = folded(who) in map(folded, beliefs.experts)
        name = expert(beliefs, who if whole else who.removeprefix("expert "))
        return said_by(beliefs.statements, name)


def weights(beliefs: Assessments, settings: Iterable[str]) -> list[Fraction]:
    """One for each statement, from such as `A=2`."""
    found = [Fraction(1)] * len(beliefs)
    for setting in settings:
        with blaming("--weight"):
            who, text = _setting(setting)
            weight = fraction(text)
        for at in statements_of(beliefs, who, "--weight"):
            found[at] *= weight
    return found


def pool(beliefs: Assessments, text: str) -> Any:
    """A pool's name, or the weights for such as `A=2,B=1` or `A=0.4..0.6,B=0..1`."""
    if text.casefold() in POOLS:
        return text.casefold()
    with blaming("--pool"):
        if "=" not in text:
            raise ValueError(f"{text!r} is not {', '.join(POOLS)}, or weights such as A=2,B=1")
        ranges = {}
        # A comma before nothing but digits is a decimal mark, as in A=0,75;B=0,25.
        for who, ends in map(_setting, re.split(r"[,;](?![0-9]+%?(?:[,;]|\.\.|$))", text)):
            if (name := expert(beliefs, who.strip())) in ranges:
                raise ValueError(f"{name!r} has two weights")
            low, _, high = ends.partition("..")
            ranges[name] = fraction(low), fraction(high or low)
        if missing := [name for name in beliefs.experts if name not in ranges]:
            raise ValueError(f"{missing[0]!r} has no weight; give 0 to leave an expert out")
        lower, upper = zip(*ranges.values(), strict=True)
        if not any(upper) or any(not 0 <= low <= high for low, high in ranges.values()):
            raise ValueError("the weights must be nonnegative, low before high, and not all zero")
        if lower == upper:
            return dict(zip(ranges, lower, strict=True))
        shares = sum(lower) <= 1 <= sum(upper) and max(upper) <= 1
        kind = CredalSet.from_intervals if shares else CredalSet.from_density_ratio
        return kind(lower, upper, space=list(ranges), exact=True)


def _setting(text: str) -> tuple[str, str]:
    who, equals, value = text.rpartition("=")
    if not equals:
        raise ValueError(f"expected such as A=0.5, not {text!r}")
    return who, value


def fraction(text: str) -> Fraction:
    """A number, written as in a sheet."""
    value = lone_number(tokens(text))
    if not isinstance(value, Fraction):
        raise ValueError(f"{text!r} is not a number")
    return value
