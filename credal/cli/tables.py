"""The answers to several quantities, as one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from credal.cli.answers import Answer
from credal.cli.independence import BothAnswers
from credal.cli.reasons import Explained
from credal.common.phrases import aligned
from credal.common.wording import printable


@dataclass(frozen=True)
class Table:
    """A line for each answer, and below them the remarks and any reasons."""

    answers: Sequence[Answer | BothAnswers]
    explained: Sequence[Explained]

    def to_dict(self) -> dict[str, Any]:
        return {"quantities": [each.to_dict() for each in self.explained or self.answers]}

    def __str__(self) -> str:
        rows = [("quantity", *self.answers[0].cells)]
        rows += [(printable(each.quantity), *each.cells.values()) for each in self.answers]
        lines = aligned(rows)
        remarks = [each.remarks for each in self.answers]
        common = [remark for remark in remarks[0] if all(remark in own for own in remarks)]
        for each, own in zip(self.answers, remarks, strict=True):
            lines += [f"{printable(each.quantity)}: {r}" for r in own if r not in common]
        lines += common
        for one in self.explained:
            lines += ["", f"{printable(one.answer.quantity)}:", *one.lines()]
        return "\n".join(lines)
