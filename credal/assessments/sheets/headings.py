"""Which column is which."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from credal.assessments.sheets.files import MAX_SHEET_COLUMNS
from credal.assessments.sheets.levels import LIKE_A_LEVEL, levels
from credal.assessments.sheets.tokens import excerpt, trimmed

# The columns as they are written.
HEADINGS = ("expert", "event", "given", "lower", "upper", "label")
CHANCE = "(p|prob|probability|chance)"
BOUND = rf"({CHANCE} ?)?(%s)( ?(bound|limit|estimate|value|{CHANCE}))*"
EVENT = "events?|quantity|question|statement|outcome"
# Other spellings count only in a table that has no column with the proper heading.
SPELLINGS = {
    "expert": "experts?( name)?",
    "event": EVENT,
    "given": "given( that)?|condition(ed|al) (on|upon)",
    "lower": BOUND % "lower|low|lo|lowest|min|minimum|lb|at least",
    "upper": BOUND % "upper|high|hi|highest|max|maximum|ub|at most",
    "probability": f"{CHANCE}|probabilities",
    "label": "label",
    # These two count only in a table of quantiles.
    "item": "(question|item|variable|parameter)s?( (name|id))?",
    "scale": "scale",
}
PERCENT = re.compile(r"[(\[]? ?(\bin )?(%|\bper ?cent(age)?\b|\bpct\b) ?[)\]]?")
MENTIONS_EVENT = re.compile(f"{EVENT}|[\uff21-\uff5a]", re.IGNORECASE)  # or has full-width letters
MENTIONS_ITEM = re.compile(f"item|variable|parameter|{MENTIONS_EVENT.pattern}", re.IGNORECASE)
# First words that suggest a column which the table lacks, whatever its cells hold.
LOOKALIKES = {
    "given": ("given", "condition", "conditional", "conditions", "if", "assuming"),
    "expert": ("expert", "assessor"),
}


class Heading(NamedTuple):
    """`role` is the known column that it spells, if any, and `words` is its plain text."""

    role: str
    words: str
    percent: bool


@lru_cache(maxsize=4096)
def heading(text: str) -> Heading:
    """What a heading says, whatever its letter case and punctuation."""
    plain = unicodedata.normalize("NFKC", trimmed(text)[:200]).casefold().rstrip(":")
    words = " ".join(plain.replace("_", " ").split())
    words = re.sub(r"^(lower|upper)[ -]?bound$", r"\1", words)
    bare, percent = PERCENT.subn(" ", words)
    bare = " ".join(re.sub(r"[-.,*]", " ", bare).split())
    role = next((role for role, spelt in SPELLINGS.items() if re.fullmatch(spelt, bare)), "")
    return Heading(role, words, bool(percent))


def roles(row: Sequence[Any]) -> set[str]:
    """The known columns that a row's cells spell."""
    return {heading(cell).role for cell in row[:MAX_SHEET_COLUMNS] if isinstance(cell, str)} - {""}


def is_heading(row: Sequence[Any]) -> bool:
    """Whether a row heads a table of either kind."""
    return heads_bounds(row) or heads_quantiles(row)


def heads_quantiles(row: Sequence[Any]) -> bool:
    """Whether a row names the questions' column, and several levels."""
    if not any(isinstance(cell, str) and MENTIONS_ITEM.search(cell) for cell in row):
        return False
    return bool({"event", "item"} & roles(row) and levels(row[:MAX_SHEET_COLUMNS]))


def heads_bounds(row: Sequence[Any]) -> bool:
    """Whether a row names the events' column, and those of the bounds."""
    if not any(isinstance(cell, str) and MENTIONS_EVENT.search(cell) for cell in row):
        return False
    found = roles(row)
    return "event" in found and ({"lower", "upper"} <= found or "probability" in found)


def letter(column: int) -> str:
    """A column's name in a spreadsheet: 0 is A, and 26 is AA."""
    return (letter(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


class HeadingRow:
    """What one row of headings says of the rows below it.

    Attributes:
        row: The number of that row.
        typed: Each heading as it was typed, and empty ones up to the table's width.
        known: The index of each known column that is there.
        bounds: Those that hold the bounds: `lower` and `upper`, or `probability`.
        levels: In a table of quantiles, which has no `bounds`, the level of each such column.
        percent: Those of them whose heading has a percent sign.
        others: A distinct name for each other column, by index.
    """

    def __init__(self, row: int, cells: Sequence[Any], width: int) -> None:
        self.row, self.count = row, len(cells)
        self.typed = [*map(trimmed, cells), *[""] * width][:width]
        self._headings = [heading(text) for text in self.typed]
        paired = {"lower", "upper"} <= roles(cells)
        self.levels = {} if heads_bounds(cells) else levels(cells)
        self.bounds = () if self.levels else ("lower", "upper") if paired else ("probability",)
        wanted = ("expert", "event", "given", *(self.bounds or ["scale"]), "label")
        self._found = {role: found for role in wanted if (found := self._spelling(role))}
        self._found.setdefault("event", self._spelling("item"))
        self.known = {role: found[0] for role, found in self._found.items()}
        self.percent = {role for role in self.bounds if self._headings[self.known[role]].percent}
        self.others: dict[int, str] = {}
        for at in sorted(set(range(width)) - set(self.known.values()) - set(self.levels)):
            name = self.typed[at]
            unique = name and name not in self.others.values()
            self.others[at] = name if unique else f"{name} (column {letter(at)})".lstrip()

    def _spelling(self, role: str) -> list[int]:
        found = [at for at, heading in enumerate(self._headings) if heading.role == role]
        return [at for at in found if self._headings[at].words == role] or found

    def faults(self, notes: Sequence[str]) -> Iterator[str]:
        """What makes the headings unclear. Columns named in `notes` are beyond suspicion."""
        for role, found in self._found.items():
            if len(found) > 1:
                both = " and ".join(
                    f"{excerpt(self.typed[at])} in {letter(at)}" for at in found[:2]
                )
                yield (
                    f"two columns stand for {role!r} ({both}): put '# ' before a note's heading, "
                    "or give each statement a row of its own"
                )
        if 0 < len(self.percent) < len(self.bounds):
            yield "only one of the bounds' headings has a percent sign: give it to both, or neither"
        for at in self.others if "probability" in self.known else ():
            if (
                self._headings[at].role in ("lower", "upper")
                and self._headings[at].words not in notes
            ):
                yield (
                    f"the column {excerpt(self.typed[at])} has no partner: head two columns "
                    "'lower' and 'upper', or put '# ' before its heading if it is only a note"
                )
        if self.levels:
            yield from self._level_faults(notes)
        for role, alike in LOOKALIKES.items():
            for at in () if role in self.known else self.others:
                words = self._headings[at].words
                first = re.split(r"\W", words)[0]
                near = first in alike or difflib.get_close_matches(first[:20], alike[:1], 1, 0.75)
                if near and words not in notes:
                    yield (
                        f"the column {excerpt(self.typed[at])} would be ignored: head it {role!r}, "
                        "or put '# ' before its heading if it is only a note"
                    )

    def _level_faults(self, notes: Sequence[str]) -> Iterator[str]:
        first: dict[Fraction, int] = {}
        for at, level in self.levels.items():
            if (twin := first.setdefault(level, at)) != at:
                yield (
                    f"two columns have the same level ({excerpt(self.typed[twin])} in "
                    f"{letter(twin)} and {excerpt(self.typed[at])} in {letter(at)}): head each "
                    "with the chance of a smaller value, and give each expert rows of their own"
                )
        for at in self.others:
            role, words, _ = self._headings[at]
            alike = role in ("lower", "upper") or LIKE_A_LEVEL.search(words)
            if alike and words not in notes and not words.startswith("#"):
                yield (
                    f"the column {excerpt(self.typed[at])} would be ignored: head it with its "
                    "level, such as 0% or 95%, or put '# ' before its heading if it is only a note"
                )
