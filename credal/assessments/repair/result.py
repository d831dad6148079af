"""Repaired assessments, which can list what changed."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from credal.assessments.container import Assessments
from credal.assessments.references import quoted
from credal.assessments.repair.changes import Change, repaired
from credal.assessments.repair.pinning import Pinned, pinned_by
from credal.assessments.repair.request import Request
from credal.assessments.repair.ties import on_drops, on_moves
from credal.assessments.statements import Quantity, bound_text
from credal.common.phrases import counted, figure
from credal.common.wording import printable


class Repair(Assessments):
    """Consistent assessments that know how they were made. Print them to see what changed.

    Attributes:
        original: The assessments that were repaired.
        changes: Each `Change`, with indices into `original`.
        least: Whether no smaller repair exists, apart from rounding the new bounds outward.
        method: `"move"`, `"drop"` or `"widen"`.

    Examples:
        >>> from credal import Assessments, P
        >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
        >>> print(beliefs.repair(fixed=[0]))
        Moved 1 bound: the least change that ends all conflict.
          statement 1: P(b) >= 0.4
            lower: 0.4 -> 0.3
        Pinned where the parties just meet, so these values are not findings:
          P(a) = 0.7
          P(b) = 0.3
        To keep the disagreement in view, use --widen, or in Python repair("widen").
    """

    def __init__(self, original: Assessments, request: Request) -> None:
        statements, changes, self.least = repaired(request)
        super().__init__(original.space, statements, exact=original.exact)
        self.original, self.changes, self.method = original, tuple(changes), request.method
        self._sheet, self._request = original.sheet, request
        if (sheet := self._sheet) and changes and self.method == "move":
            self._sheet = replace(sheet, reading=replace(sheet.reading, repaired=True))

    @cached_property
    def _pinning(self) -> tuple[tuple[Pinned, ...], int]:
        # The changes index the original statements, so each shifts by the drops before it.
        dropped = [change.statement for change in self.changes if not change.side]
        moved = [
            Change(at - bisect(dropped, at), side, *ends)
            for at, side, *ends in self.changes
            if side
        ]
        return pinned_by(self._checker(None), moved) if moved else ((), 0)

    @property
    def pinned(self) -> tuple[Pinned, ...]:
        """The stated quantities that moving bounds left with a single value. Found on first use."""
        return self._pinning[0]

    @property
    def unexamined(self) -> int:
        """How many quantities of a large model there was no time to examine for `pinned`."""
        return self._pinning[1]

    def to_dict(self) -> dict[str, Any]:
        """The changes as plain data. A bound that is a comparison is text.

        Returns:
            `least`, `unexamined`, and a dictionary for each of the `changes` and the `pinned`.

        Examples:
            >>> from credal import Assessments, P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.repair("drop", fixed=[0]).to_dict()["changes"]
            [{'index': 1, 'row': None, 'statement': 'P(b) >= 0.4', 'dropped': True}]
        """
        changes = [
            {"index": at, "row": self.original[at].row, "statement": str(self.original[at])}
            | (
                {"side": side, "old": _plain(old), "new": _plain(new)}
                if side
                else {"dropped": True}
            )
            for at, side, old, new in self.changes
        ]
        pinned = [dict(zip(pin._fields, map(_plain, pin), strict=True)) for pin in self.pinned]
        return {
            "least": self.least,
            "changes": changes,
            "pinned": pinned,
            "unexamined": self.unexamined,
        }

    def __str__(self) -> str:
        if not self.changes:
            return "The statements are consistent, so nothing was changed."
        details = *self._change_lines(), *self._remarks, *self._pinned_lines()
        return "\n".join([self._headline(), *details])

    @cached_property
    def _remarks(self) -> list[str]:
        old = {change.statement: change.old for change in self.changes}
        if self.method == "drop":
            return list(on_drops(self._request, list(old)))
        return list(on_moves(self._request, old)) if self.method == "move" else []

    def _headline(self) -> str:
        if self.method == "widen":
            count = len({change.statement for change in self.changes})
            return f"Widened {counted(count, 'statement')}, so that the parties cover each other."
        verb, noun = ("Dropped", "statement") if self.method == "drop" else ("Moved", "bound")
        verdict = "the least change" if self.least else "a small change, but not proven the least,"
        return f"{verb} {counted(len(self.changes), noun)}: {verdict} that ends all conflict."

    def _change_lines(self) -> Iterator[str]:
        for at, (statement, side, old, new) in enumerate(self.changes):
            if not at or statement != self.changes[at - 1].statement:
                yield "  " + quoted(self.original.statements, statement)
            if side:
                yield f"    {side}: " + printable(
                    f"{bound_text(old)} -> {bound_text(new) or 'none'}"
                )
            elif self.method == "widen":
                yield "    dropped, since no bound is left"

    def _pinned_lines(self) -> Iterator[str]:
        if self.pinned:
            yield "Pinned where the parties just meet, so these values are not findings:"
        for quantity, lower, upper in self.pinned:
            low, high = figure(lower, 6), figure(upper, 6)
            value = f"= {low}" if low == high else f"is in [{low}, {high}]"
            yield "  " + printable(f"{quantity} {value}")
        if self.pinned and self.method == "move":
            yield 'To keep the disagreement in view, use --widen, or in Python repair("widen").'
        if self.unexamined:
            yield f"More may be pinned: time ran out with {self.unexamined} left to examine."


def _plain(value: Any) -> Any:
    """For JSON: a quantity as text, and a number as a float."""
    if value is None:
        return None
    return str(value) if isinstance(value, Quantity) else float(value)
