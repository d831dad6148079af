"""How a sheet was read, and what in it was not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from credal.common.phrases import counted, joined, plural
from credal.common.wording import printable

# A line names this many of each kind. `to_dict` has them all.
MAX_NAMED = 8


@dataclass(frozen=True)
class Reading:
    """How a sheet was read. It prints as one line.

    Attributes:
        statements: How many there are.
        experts: How many there are.
        variables: How many there are.
        names: The experts' names.
        notes: The headings of the columns that were kept as notes.
        comments: The rows that have bounds, but are comments.
        unanswered: The rows that have an event, but no bounds.
        unattributed: The statements' rows that name no expert, where others do.
        doubtful: The cells that were kept as notes, but read as something more.
        percent: The headings under which numbers were read as percentages.
        unread: The other worksheets that hold anything.
        tops: In a fault tree, the gates that no other gate uses.
        repaired: Whether a repair has moved bounds in it, which can make any answer too narrow.
        ambiguous: A hint for each row whose bounds cross, but would not with one more percent sign.

    Examples:
        >>> print(Reading(3, 2, 1, names=("A", "B"), unanswered=(6,)))
        Read 3 statements by 2 experts (A, B) on 1 variable; no answer in row 6.
    """

    statements: int
    experts: int
    variables: int
    names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    comments: tuple[int, ...] = ()
    unanswered: tuple[int, ...] = ()
    unattributed: tuple[int, ...] = ()
    doubtful: tuple[str, ...] = ()
    percent: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    tops: tuple[str, ...] = ()
    repaired: bool = False
    ambiguous: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The attributes as plain data.

        Returns:
            A number or a list for each.

        Examples:
            >>> Reading(3, 0, 1, comments=(5, 6)).to_dict()["comments"]
            [5, 6]
        """
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for rare in "tops", "repaired", "ambiguous":
            if not values[rare]:
                del values[rare]
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}

    def __str__(self) -> str:
        who = f"{counted(self.experts, 'expert')} ({', '.join(_shortened(self.names))})"
        text = (
            f"Read {counted(self.statements, 'statement')} by "
            f"{who if self.experts else 'no named expert'} on {counted(self.variables, 'variable')}"
        )
        return printable("; ".join([text, *self._remarks()]) + ".")

    def _remarks(self) -> Iterator[str]:
        if self.percent:
            yield f"in percent: {_listed([repr(name) for name in self.percent])}"
        if self.notes:
            yield f"kept as notes: {_listed([repr(name) for name in self.notes])}"
        if self.doubtful:
            yield f"taken for a note, but reads as more: {_listed(self.doubtful)}"
        if self.comments:
            yield f"comments with bounds in {_rows(self.comments)}"
        if self.unanswered:
            yield f"no answer in {_rows(self.unanswered)}"
        if self.unattributed:
            yield f"no expert in {_rows(self.unattributed)}"
        if self.unread:
            yield f"worksheets not read: {_listed([repr(name) for name in self.unread])}"
        if self.tops:
            yield f"{plural('top event', len(self.tops))}: {_listed(self.tops)}"
        if self.repaired:
            yield "a repair moved its bounds, so answers may be pinned or too narrow"
        yield from _shortened(self.ambiguous)


def _rows(rows: Sequence[int]) -> str:
    return f"{plural('row', len(rows))} {_listed([str(row) for row in rows])}"


def _listed(words: Sequence[str]) -> str:
    return joined(_shortened(words))


def _shortened(words: Sequence[str]) -> Sequence[str]:
    if len(words) <= MAX_NAMED:
        return words
    return [*words[: MAX_NAMED - 1], f"{len(words) - MAX_NAMED + 1:,} more"]
