"""`credal bounds --why`: an answer with the statements that hold its ends."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from credal.assessments import P, Quantity, Reasons
from credal.assessments.reasons.result import asking
from credal.assessments.statements import Side
from credal.assessments.steps import tail_in
from credal.cli.answers import Answer, few
from credal.cli.independence import BothAnswers
from credal.cli.queries import Quantile
from credal.common.phrases import figure
from credal.common.wording import printable

OTHER: dict[Side, Side] = {"lower": "upper", "upper": "lower"}


@dataclass(frozen=True)
class Explained:
    """An answer, and for each finite end the reasons.

    A quantile moves in jumps, so its reasons are those of the probability that keeps it in place:
    the upper `P(x < q)` for a lower end `q`, and the lower `P(x <= q)` for an upper end.
    """

    answer: Answer | BothAnswers
    reasons: dict[Side, Reasons]

    @staticmethod
    def of(answer: Answer | BothAnswers, why: Callable[[Quantity], Reasons]) -> "Explained":
        asked, (low, high) = answer.quantity, answer.bounds
        if not isinstance(asked, Quantile):
            return Explained(answer, dict.fromkeys(OTHER, why(asked)))
        found: dict[Side, Reasons] = {}
        if abs(low) != math.inf:
            found["lower"] = why(P(asked.gamble < low, asked.given))
        if abs(high) != math.inf:
            found["upper"] = why(P(asked.gamble <= high, asked.given))
        return Explained(answer, found)

    def to_dict(self) -> dict[str, Any]:
        return self.answer.to_dict() | {"why": {end: list(self._entries(end)) for end in OTHER}}

    def __str__(self) -> str:
        return "\n".join([str(self.answer), *self.lines()])

    def lines(self) -> Iterator[str]:
        for (end, other), value in zip(OTHER.items(), self.answer.bounds, strict=True):
            reasons, start = self.reasons.get(end), f"The {end} end, {figure(value)},"
            advice = self._on_silence(end)
            if reasons is None or not getattr(reasons, other if self._is_quantile else end):
                yield f"{start} is held by no statement."
                if advice:
                    yield f"  {advice}"
            elif self._is_quantile:
                yield f"{start} follows from the {other} end of {printable(reasons.quantity)}."
                yield from reasons.lines(other, "That", advice or self._on_value(end, reasons))
            else:
                yield from reasons.lines(end, advice=advice)

    def _on_silence(self, end: Side) -> str:
        """The advice to ask those who said nothing, if the end would be tighter without them."""
        if not isinstance(self.answer, Answer) or self.answer.hearing.narrower is None:
            return ""
        hearing = self.answer.hearing
        own, without = (figure(getattr(b, end)) for b in (self.answer.bounds, hearing.narrower))
        who = few(map(printable, hearing.silent))
        if own == without:
            return ""
        return f"First ask {who} for an answer: without them it is {without}."

    def _on_value(self, end: Side, reasons: Reasons) -> str:
        """The advice to ask about the statements whose own value a quantile's end is, if any.

        A small change in their probabilities would leave the end where it is.
        """
        asked, value = self.answer.quantity, float(getattr(self.answer.bounds, end))

        def sets_it(quantity: Quantity) -> bool:
            if (tail := tail_in(quantity)) is None:
                return False
            return tail.name in asked.gamble.variables and float(tail.cut.at) == value

        statements = reasons.statements
        holders = (reason.statement for reason in getattr(reasons, OTHER[end]))
        if setters := [at for at in holders if sets_it(statements[at].quantity)]:
            return f"The {end} end sits at a stated value: {asking(statements, setters)}."
        return ""

    @property
    def _is_quantile(self) -> bool:
        return isinstance(self.answer.quantity, Quantile)

    def _entries(self, end: Side) -> Iterator[dict[str, Any]]:
        if (reasons := self.reasons.get(end)) is None:
            return
        if not self._is_quantile:
            yield from reasons.to_dict()[end]
            return
        for entry in reasons.to_dict()[OTHER[end]]:
            slopes = {key: entry[key] for key in ("slope", "falling_slope")}
            through = {"quantity": str(reasons.quantity), **slopes}
            yield entry | dict.fromkeys(slopes) | {"through": through}
