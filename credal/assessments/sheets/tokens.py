"""A cell's text as numbers, words, quoted names and symbols."""

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

# The csv module's own limit, and four times what Excel allows.
MAX_CHARACTERS = 131_072
MAX_DIGITS, MAX_POWER_OF_TEN = 400, 300
# Payoffs get multiplied and squared in floats.
MAX_NUMBER = 10**100

BLANK = r"\s\u200b-\u200f\u2060\ufeff"
GROUP = r"[ \u00a0\u2009\u202f'\u2019]"
NUMBER = rf"""
    (?: [1-9][0-9]{{0,2}} (?:{GROUP}[0-9]{{3}}(?![0-9]))+ (?:[.,][0-9]+)?
      | [0-9]+ (?:[.,][0-9]+)* | (?<!\.)\.[0-9]+ )
    (?:[eE][-+]?[0-9]+)? (?:\s?%)?
"""
TOKEN = re.compile(
    rf"""(?P<quoted> "(?:[^"]|"")*+" | [\u201c\u201e][^\u201c\u201d]{{0,500}}[\u201c\u201d] )
    | (?P<number> {NUMBER} )
    | (?P<word> [^\W0-9][\w\u0300-\u036f\u3099\u309a]* )
    | (?P<symbol> [<>=!]= | <> | \.{{2,3}} | [^{BLANK}] )""",
    re.VERBOSE,
)
# Other spellings, most of them made by a spreadsheet's autocorrection.
SYNONYMS = {
    **{"==": "=", "<>": "!=", "\u2260": "!=", "\u2264": "<=", "\u2265": ">=", "...": ".."},
    **{"\u2212": "-", "\u2013": "-", "\u2014": "-", "\u00d7": "*", "\u2019": "'", "\u221e": "inf"},
}
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("#"), ord("~"))}
# One mark before three digits is a decimal mark in some countries, and groups thousands in others.
TWO_FACED = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
# What `BLANK` matches.
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
SPACES += "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"


class Token(NamedTuple):
    """`key` is the same however it was spelt, and `start:end` is its place in the cell."""

    kind: str
    key: str
    start: int
    end: int


def tokens(text: str) -> list[Token]:
    """Any text has tokens. A quoted name's key is its opening quote and its exact content."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the text is longer than the limit of {MAX_CHARACTERS:,} characters")
    found = []
    for match in TOKEN.finditer(text.translate(FULL_WIDTH)):
        kind, typed = str(match.lastgroup), match[0]
        if kind == "quoted":
            key = '"' + text[match.start() + 1 : match.end() - 1].replace('""', '"')
        else:
            key = unicodedata.normalize("NFKC", typed).casefold()
        found.append(Token(kind, SYNONYMS.get(key, key), *match.span()))
    return found


def trimmed(cell: object) -> str:
    """A cell as text, without the spaces around it, visible or not."""
    return "" if cell is None else str(cell).strip(SPACES)


@lru_cache(maxsize=1024)
def folded(text: str) -> tuple[str, ...]:
    """What a name is known by, whatever its letter case and spacing."""
    return tuple(token.key for token in tokens(text))


def excerpt(text: str) -> str:
    """Quoted for a message, and cut short."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def in_quotes(label: object) -> str:
    """A name that is to be taken exactly as it stands."""
    return '"' + str(label).replace('"', '""') + '"'


def unquoted(text: str) -> str:
    """The name in a cell: what is within its quotes, or else all of it."""
    first, *rest = folded(text) or [""]
    return first[1:] if first.startswith('"') and not rest and len(text) > 1 else text


@lru_cache(maxsize=1024)
def numeral(text: str, mark: str = "") -> Fraction:
    """The value of a number token. `mark` is the decimal mark, if that is known."""
    digits, _, exponent = re.sub(rf"{GROUP}|\s|%", "", text.lower()).partition("e")
    if len(text) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_POWER_OF_TEN:
        raise ValueError(
            f"the number {excerpt(text)} is past the limit of {MAX_DIGITS} digits "
            f"and an exponent of {MAX_POWER_OF_TEN}"
        )
    marks = re.findall("[.,]", digits)
    point = marks[-1] if marks and marks.count(marks[-1]) == 1 else ""
    if TWO_FACED.fullmatch(text):
        if not mark:
            raise ValueError(
                f"{text} is ambiguous: write {text.replace(point, '')} for thousands, "
                f"or {text}0 for a decimal"
            )
        point = mark
    whole, _, decimals = digits.partition(point) if point else (digits, "", "")
    if not re.fullmatch(r"[0-9]*|[1-9][0-9]{0,2}([.,])[0-9]{3}(\1[0-9]{3})*", whole):
        raise ValueError(f"{excerpt(text)} is not a number")
    value = Fraction(f"{re.sub('[.,]', '', whole) or 0}.{decimals or 0}e{exponent or 0}")
    return value / 100 if text.endswith("%") else value


class Notation(NamedTuple):
    """How a sheet spells numbers within text, which no spreadsheet has put in its country's form.

    Attributes:
        points: Whether 1.125 is a decimal. 1.000 and 1.500 still look too much like thousands.
        thousands: A pattern for the ends of numbers, such as 20,000, that surely are thousands.
    """

    points: bool = True
    thousands: str = ""

    def numeral(self, text: str) -> Fraction:
        if self.thousands and re.search(f"{self.thousands}$", text):
            return numeral(text, "." if "," in text else ",")
        return numeral(text, "." if self.points and "." in text and text[-1] != "0" else "")


PLAIN = Notation()


def lone_number(found: list[Token], notation: Notation = PLAIN) -> Fraction | float | None:
    """The value if the tokens are just a signed number, fraction or `inf`, else None."""
    sign = -1 if found and found[0].key == "-" else 1
    rest = found[1:] if found and found[0].key in ("+", "-") else found
    if [token.key for token in rest] in (["inf"], ["infinity"]):
        return sign * float("inf")
    shape = ["0" if token.kind == "number" else token.key for token in rest]
    if shape not in (["0"], ["0", "/", "0"]):
        return None
    top, bottom, *_ = *(notation.numeral(token.key) for token in rest[::2]), 1
    if not bottom:
        raise ValueError("cannot divide by zero")
    return sign * top / bottom
