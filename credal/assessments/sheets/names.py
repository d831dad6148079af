"""What the names in a cell stand for. Nothing is guessed."""

import difflib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

from credal.assessments.sheets.tokens import PLAIN, Notation, Token, excerpt, folded, in_quotes
from credal.common.phrases import plural
from credal.common.wording import listing, number, word
from credal.spaces.expressions import Variable
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import fraction

LOGICAL_WORDS = frozenset({"and", "or", "not"})
OPERATORS = frozenset({"+", "-", "*", "/", "(", ")", "<", "<=", "=", "!=", ">=", ">", "|"})
RESERVED = LOGICAL_WORDS | OPERATORS | {"true", "false"}
# These are operators only where no name is meant, so a variable may still be called `between`.
INFIXES = frozenset({"xor", "implies", "between", "given"})
# A name of more tokens than this must be quoted.
MAX_NAME_TOKENS = 40
# The nearest name is sought among this many.
SUGGESTED = 2000


class Undeclared(ValueError):
    """A name that no variable or value has."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class Meaning(NamedTuple):
    """A variable, or with `code` one of its values."""

    text: str
    variable: Variable
    code: int | None = None

    def __str__(self) -> str:
        if self.code is None:
            quoted = f" (write {in_quotes(self.text)})" * self.variable.numeric
            return f"the variable {self.variable}{quoted}"
        return f"{self.variable} = {word(self.variable.values[self.code])}"


def is_number(label: Any) -> bool:
    return isinstance(label, Real) and not isinstance(label, bool) and math.isfinite(label)


class Names:
    """A space's variables and values, found in any letter case, and with or without quotes.

    Attributes:
        notation: How the sheet spells numbers.
        percent: The variables whose values were declared as percentages.
        words: Every token of every name.
        tops: The top events, if the names are a fault tree's, to which no row can be added.
    """

    def __init__(
        self,
        space: Space,
        notation: Notation = PLAIN,
        percent: Iterable[str] = (),
        tops: Sequence[str] | None = None,
    ) -> None:
        self.notation, self.percent, self.tops = notation, frozenset(percent), tops
        self._named: dict[tuple[str, ...], list[Meaning]] = defaultdict(list)
        self._numbered: dict[Fraction, list[Meaning]] = defaultdict(list)
        for name in space.variables:
            variable = space[name]
            self._named[folded(name)].append(Meaning(name, variable))
            for code, label in enumerate(() if variable.continuous else variable.values):
                meaning = Meaning(str(label), variable, code)
                if is_number(label):
                    self._numbered[fraction(label)].append(meaning)
                else:
                    self._named[folded(meaning.text)].append(meaning)
        self._lengths = sorted(
            {len(k) for k in self._named if 0 < len(k) <= MAX_NAME_TOKENS}, reverse=True
        )
        self.words = frozenset(key for keys in self._named for key in keys)
        self._tangled = any(len(k) > 1 and RESERVED.intersection(k) for k in self._named)

    def word(self, label: Any) -> str:
        """As it must be written, so as not to merge with its neighbours into another name."""
        return in_quotes(label) if self._tangled and isinstance(label, str) else word(label)

    def numbered(self, value: Fraction) -> list[Meaning]:
        return self._numbered.get(value, [])

    def named(self, text: str, of: Variable | None = None) -> list[Meaning]:
        """The meanings of a name, or only the values `of` a variable. Its exact spelling wins."""
        found = self._named.get(folded(text), [])
        found = [m for m in found if of is None or (m.variable is of and m.code is not None)]
        return [meaning for meaning in found if meaning.text == text] or found

    def at(
        self, text: str, found: Sequence[Token], start: int, of: Variable | None = None
    ) -> tuple[list[Meaning], int]:
        """The meanings of the longest name that begins at a token, and how many tokens it has."""
        if start < len(found) and found[start].kind == "quoted":
            return self.named(found[start].key[1:], of), 1
        for length in self._lengths:
            run = found[start : start + length]
            keys = tuple(token.key for token in run)
            if len(run) < length or keys not in self._named:
                continue
            if length == 1 and (run[0].kind == "number" or (of is None and keys[0] in RESERVED)):
                continue
            typed = text[run[0].start : run[-1].end]
            if meanings := self.named(typed, of):
                if self._reads_apart(
                    run, LOGICAL_WORDS | OPERATORS if of is None else LOGICAL_WORDS
                ):
                    raise ValueError(
                        f"{excerpt(typed)} is both one name and an expression: put the name in "
                        "double quotes, or the expression's parts in parentheses"
                    )
                return meanings, length
        return [], 0

    def _reads_apart(self, run: Sequence[Token], joints: frozenset[str]) -> bool:
        """Whether the tokens are also other names and numbers, with operators between them."""
        pieces: list[list[Token]] = [[]]
        for token in run:
            if token.key in joints:
                pieces.append([])
            else:
                pieces[-1].append(token)
        if len(pieces) == 1 or not pieces[-1] or run[0].key in joints - {"not", "(", "-", "+"}:
            return False
        return all(
            tuple(token.key for token in piece) in self._named
            or [token.kind for token in piece] in ([], ["number"])
            for piece in pieces
        )

    def check_percent(self, variable: Variable, value: Fraction, percent: bool) -> None:
        """Refuse a number that may be meant in the other scale: 5% for 5, or 5 for 5%."""
        if not variable.numeric or percent == (variable.name in self.percent):
            return
        values = variable.values
        low, high = (values.low, values.high) if variable.continuous else (min(values), max(values))
        if not percent and not low <= value <= high and low <= value / 100 <= high:
            raise ValueError(
                f"{variable} is declared in percent, and {number(value)} is outside its range: "
                f"did you mean {number(value)}%?"
            )
        if percent and max(-low, high) > 1 and (variable.continuous or low <= 100 * value <= high):
            raise ValueError(
                f"{number(100 * value)}% is ambiguous, since {variable} is not declared in "
                f"percent: write {number(100 * value)} if it counts percentage points, "
                f"or else {number(value)}"
            )

    def undeclared(
        self, name: str, of: Variable | None = None, compared: bool = False
    ) -> Undeclared:
        """The error that offers the nearest name, and the row to add or a tree's top event."""
        known = {
            meaning.text.casefold(): meaning.text
            for meanings in islice(self._named.values(), SUGGESTED)
            for meaning in meanings
            if of is None or (meaning.variable is of and meaning.code is not None)
        }
        # 'no rain' is no misspelling of 'rain'.
        keys = folded(name)
        choices = (
            [text for text in known if not set(folded(text)) < set(keys)] if keys[1:] else known
        )
        near = difflib.get_close_matches(name.casefold()[:100], choices, 1)
        guess = f"did you mean {known[near[0]]!r}?" if near else ""
        if of is not None:
            advice = guess or f"its values are {listing(of.values)}"
            return Undeclared(f"{excerpt(name)} is not a value of {of}; {advice}", name)
        if self.tops is not None:
            tops = f"it has the {plural('top event', len(self.tops))} {listing(self.tops)}"
            parts = [f"{excerpt(name)} is not in the fault tree", tops * bool(self.tops), guess]
            return Undeclared("; ".join(filter(None, parts)), name)
        if len(keys) > 1 and (parts := [key for key in keys if (key,) in self._named]):
            part = max(parts, key=len)  # in 'no rain', not the value 'no'
            # As a variable of its own, it would lose its tie to the name that it holds.
            advice = guess or (
                f"if it is about {part!r}, write it with not, and, or, xor, implies or between, "
                "and put a condition in a column headed 'given'"
            )
            if keys[0] == "if" and "then" in keys:
                advice = (
                    "in a rule write 'a implies b'; with bounds, put the condition under 'given'"
                )
            return Undeclared(f"{excerpt(name)} is not understood; {advice}", name)
        spelt = name if re.fullmatch(r"\w[\w ]*", name) and keys[0] not in RESERVED else word(name)
        advice = f"add it to a variable, or add the row {excerpt(spelt + ': yes | no')}"
        if compared:
            advice = (
                f"add a row with its values, or for a number {excerpt(spelt + ': -inf .. inf')}"
            )
        advice = f"{guess} If not, {advice}" if guess else advice
        return Undeclared(f"{excerpt(name)} is not declared; {advice}", name)
