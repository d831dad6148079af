"""Writing numbers, names and sums as text, for sheets and for messages."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from numbers import Real
from typing import Any

from credal_solvers.arithmetic.rationals import fraction

# These have a meaning in a sheet, so a name that is spelt like one needs quotes.
RESERVED_WORDS = frozenset({"and", "or", "not", "always", "true", "false", "inf"})


def number(value: Any) -> str:
    """A number's exact text: a decimal if a float prints as one, and else a fraction."""
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    value = fraction(value)
    if abs(value) < 1e300 and Fraction(text := repr(float(value))) == value:
        return text.removesuffix(".0").replace("e-0", "e-").replace("e+", "e")
    return str(value)


def rounded(value: Any, digits: int = 6) -> str:
    """A number's text, exact if short and else to `digits` digits. Near 1 it gets more digits.

    A float is always a decimal, even if it lies next to a simple fraction.

    Examples:
        >>> rounded(751 / 2400), rounded(Fraction(751, 2400))
        ('0.312917', '751/2400')
    """
    text = number(value)
    if len(text) <= digits + 2 and not (isinstance(value, float) and "/" in text):
        return text
    # A float's last digits are noise, so 1 - 1e-16 reads as 1.
    value = Fraction(f"{value:.15g}") if isinstance(value, float) else fraction(value)
    rough = Decimal(value.numerator) / value.denominator
    if 0 < 1 - rough < 1e-3:
        digits -= (1 - rough).adjusted() + 3
    return number(Fraction(f"{rough:.{digits}g}"))


def word(label: Any) -> str:
    """A name or value, in double quotes unless it is a number or one plain word."""
    if isinstance(label, Real) and not isinstance(label, bool):
        return number(label)
    text = str(label)
    if re.fullmatch(r"[^\W\d]\w*", text) and text.casefold() not in RESERVED_WORDS:
        return text
    return '"' + text.replace('"', '""') + '"'


def total(terms: Iterable[tuple[Fraction, str]]) -> str:
    """A sum of multiples, such as `3 * win - draw + 1`. The constant's text is empty."""
    text = ""
    for coefficient, name in terms:
        size = number(abs(coefficient))
        term = size if not name else name if size == "1" else f"{size} * {name}"
        signs = (" + ", " - ") if text else ("", "-")
        text += signs[coefficient < 0] + term
    return text or "0"


def printable(text: Any) -> str:
    """A user's text on one line, with nothing in it that a terminal would act on."""
    spaced = " ".join(str(text).split())
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in spaced)


def listing(items: Iterable[Any], most: int = 6) -> str:
    """The first `most` items, separated by commas, for a message."""
    shown = [repr(item) for item in islice(items, most + 1)]
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "..."])


def suggestion(label: Any, known: Iterable[Any]) -> str:
    """The end of a message about an unknown label: the nearest one, or else the choices."""
    choices = list(islice(known, 1000))
    names = [choice for choice in choices if isinstance(choice, str)]
    import difflib  # which only an error needs

    near = difflib.get_close_matches(label, names, 1) if isinstance(label, str) else []
    return f"did you mean {near[0]!r}?" if near else f"the choices are {listing(choices)}"
