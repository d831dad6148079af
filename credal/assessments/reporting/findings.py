"""All that a report says: the verdict with its reasons, and each expert's part in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

from credal.assessments.checking.checker import Checker
from credal.assessments.checking.shrinking import deletion_filter
from credal.assessments.checking.verdicts import DutchBook, Tightening, Verdict
from credal.assessments.references import experts_of
from credal.assessments.statements import Statement


@dataclass(frozen=True, repr=False)
class Findings(Verdict):
    """The content of a `Report`, which the text and the web page are written from."""

    dutch_book: DutchBook | None
    tightened: tuple[Tightening, ...]
    _checker: Checker = field(compare=False)

    @property
    def statements(self) -> Sequence[Statement]:
        """What the indices refer to."""
        return self._checker.statements

    @cached_property
    def conflicts(self) -> tuple[tuple[int, ...], ...]:
        """Disjoint irreducible conflicts, without which the rest is consistent."""
        found, rest = [], list(range(len(self.statements)))
        while members := self._checker.take(rest).conflict().members:
            found.append(tuple(rest[at] for at in members))
            rest = [at for at in rest if at not in found[-1]]
        return tuple(found)

    @cached_property
    def experts(self) -> Mapping[str, Verdict]:
        """The verdict on each expert's statements alone. Found on first use."""
        found = {}
        loose = {bound.statement for bound in self.tightened}
        for expert in experts_of(self.statements):
            part, indices = self._part([expert])
            if self.avoids_partial_loss and loose.isdisjoint(indices):
                found[expert] = Verdict(True, True, True, ())  # fewer statements tighten no more
                continue
            alone = self if len(indices) == len(self.statements) else part.check()[0]
            conflict = tuple(indices[at] for at in alone.conflict)
            found[expert] = Verdict(
                alone.avoids_sure_loss, alone.avoids_partial_loss, alone.coherent, conflict
            )
        return found

    @cached_property
    def clashes(self) -> Mapping[tuple[str, ...], tuple[int, ...]]:
        """Experts who are each consistent but conflict together, each group with a conflict.

        It has every such pair, and a larger group if no pair explains the loss.
        """
        if self.avoids_partial_loss:
            return {}

        def conflict(experts: Iterable[str]) -> tuple[int, ...]:
            part, indices = self._part(experts)
            return tuple(indices[at] for at in part.conflict().members)

        def losing(experts: Sequence[str]) -> Sequence[str]:
            return () if self._part(experts)[0].avoids_partial_loss else experts

        sound = [expert for expert, alone in self.experts.items() if alone.avoids_partial_loss]
        found: dict[tuple[str, ...], tuple[int, ...]]
        found = {pair: clash for pair in combinations(sound, 2) if (clash := conflict(pair))}
        if found or len(sound) < 3 or not losing(sound):
            return found
        group = deletion_filter(sound, losing)
        return {group: conflict(group)}

    def _part(self, experts: Iterable[str]) -> tuple[Checker, list[int]]:
        """Some experts' statements, and their indices among all."""
        chosen = set(experts)
        indices = [at for at, statement in enumerate(self.statements) if statement.expert in chosen]
        return self._checker.take(indices), indices
