"""Counts, lists, results and tables, as reports and the command print them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from credal.common.wording import number, rounded


def plural(noun: str, count: int) -> str:
    """Such as "row" or "rows"."""
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Such as "1 bound" or "2,000 bounds"."""
    return f"{count:,} {plural(noun, count)}"


def joined(words: Sequence[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def figure(value: Any, digits: int = 9) -> str:
    """A computed number: in full if it is exact, and else rounded."""
    return number(value) if isinstance(value, Fraction) else rounded(value, digits)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, with its columns flush left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
