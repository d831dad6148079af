"""`credal bounds --independent`: two answers side by side, and what the narrower one assumes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from credal.assessments import AssessedNetwork, Group
from credal.cli.answers import Answer, few, shown
from credal.cli.queries import Question, bounds_in, conditioned
from credal.common.phrases import plural
from credal.common.wording import printable, word
from credal.errors import CredalError, ImpossibleEvidenceError, TooLargeError, UnresolvedError
from credal.interval import Interval
from credal.sets.base import RULES


@dataclass(frozen=True)
class BothAnswers:
    """The answer under independence, and the `free` one or the reason why there is none."""

    independent: Answer
    free: Answer | CredalError
    network: AssessedNetwork

    def to_dict(self) -> dict[str, Any]:
        if isinstance(self.free, Answer):
            free = self.free.to_dict()
            del free["quantity"]
        else:
            free = {"lower": None, "upper": None, "error": str(self.free)}
            if (enclosure := getattr(self.free, "enclosure", None)) is not None:
                free["enclosure"] = list(map(float, enclosure))
        return self.independent.to_dict() | {
            "groups": [
                {
                    "variables": list(group.variables),
                    "gates": list(group.gates),
                    "rows": list(group.rows),
                    "rules": list(map(str, group.rules)),
                }
                for group in self.network.groups
            ],
            "parents": {name: list(own) for name, own in self.network.children.items()},
            "free": free,
        }

    def __str__(self) -> str:
        lines = (f"  {heading + ':':<24}{cell}" for heading, cell in self.cells.items())
        return "\n".join([f"{printable(self.quantity)} is in", *lines, *self.remarks])

    @property
    def quantity(self) -> Question:
        return self.independent.quantity

    @property
    def bounds(self) -> Interval:
        return self.independent.bounds

    @property
    def cells(self) -> dict[str, str]:
        """Its line in a table, by heading."""
        free = shown(self.free.bounds) if isinstance(self.free, Answer) else "not known"
        return {"assuming independence": shown(self.independent.bounds), "assuming nothing": free}

    @property
    def remarks(self) -> list[str]:
        lines = []
        if not isinstance(self.free, Answer):
            lines.append(f"The answer that assumes nothing is too large to compute: {self._cause}")
        if self.independent.rule_mattered:
            lines.append(f"Under independence: {self.independent.remark}")
        if isinstance(self.free, Answer) and self.free.rule_mattered:
            lines.append(f"Assuming nothing: {self.free.remark}")
        return [*lines, "\n".join(_assumed(self.network))]

    @property
    def _cause(self) -> str:
        if (enclosure := getattr(self.free, "enclosure", None)) is None:
            return f"{self.free}."
        return f"in the time allowed, it was only found to lie within {shown(enclosure)}."


def both_answers(
    network: AssessedNetwork,
    quantity: Question,
    rule: str,
    seconds: float,
    free_answer: Callable[[], Answer],
) -> BothAnswers:
    """The answer under independence is found first, since it is the one that was asked for."""
    try:
        regular: Interval | None = bounds_in(conditioned(network, quantity), quantity, seconds)
    except ImpossibleEvidenceError:
        if rule == "regular":
            raise ImpossibleEvidenceError(
                f"under independence the statements give {printable(quantity.given)} probability "
                "zero, so only --rule natural can condition on it"
            ) from None
        regular = None
    free: Answer | CredalError
    try:
        free = free_answer()
    except (TooLargeError, UnresolvedError) as error:
        free = error
    natural = regular
    if quantity.given is not None and network.may_exclude(quantity.given):
        # Independence says nothing within an event of probability zero, but the statements may.
        if isinstance(free, Answer):
            natural = free.by_rule["natural"]
        else:
            natural = bounds_in(conditioned(network, quantity, "natural"), quantity, seconds)
    by_rule = dict(zip(RULES, (regular, natural), strict=True))
    return BothAnswers(Answer(quantity, rule, by_rule), free, network)


def _assumed(network: AssessedNetwork) -> Iterator[str]:
    apart = ", apart from these links:" if network.groups or network.children else "."
    which = "the variables other than gates" if network.gates else "the variables"
    yield f"Assumed: {which} are independent{apart}"
    for group in network.groups:
        yield f"  Nothing is assumed among {few(map(word, group.variables))}{_ties(group)}."
    for name, parents in network.children.items():
        yield f"  {word(name)} depends on {few(map(word, parents))}."


def _ties(group: Group) -> str:
    ties = [f"the rule always {printable(rule)}" for rule in group.rules]
    if group.rows:
        ties.insert(0, f"{plural('row', len(group.rows))} {few(map(str, group.rows))}")
    return f", tied by {few(ties, '; ')}" if ties else ""
