"""All that a report says: the verdict with its reasons, and each expert's part in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from credal.assessments.checking.agenda import Agenda, agenda_of
from credal.assessments.checking.checker import Checker
from credal.assessments.checking.clashes import clashes_among
from credal.assessments.checking.conflicts import dutch_book
from credal.assessments.checking.verdicts import DutchBook, Tightening, Verdict
from credal.assessments.references import by_expert, experts_of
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
    def _agenda(self) -> Agenda:
        if self.avoids_partial_loss:
            return Agenda({}, True)
        found = agenda_of(self._checker)
        return found if found.gravities else Agenda({self.conflict: 0.0}, False)

    @cached_property
    def conflicts(self) -> tuple[tuple[int, ...], ...]:
        """Disjoint irreducible conflicts, without which the rest is consistent. Found on first use.

        Those within one expert come first. Within each kind the gravest is first: the one whose
        bounds must all give way furthest, in proportion to their distances from 0 or 1.
        """
        return tuple(self.gravities)

    @property
    def gravities(self) -> Mapping[tuple[int, ...], float]:
        """For each of the `conflicts`, roughly the proportion by which its bounds must give way."""
        return self._agenda.gravities

    @property
    def complete(self) -> bool:
        """False if a search on a large model ran out of time, so that `conflicts` may lack some."""
        return self._agenda.complete

    @cached_property
    def contradicted(self) -> tuple[int, ...]:
        """The statements that another on the same quantity or distribution function contradicts."""
        return tuple(self._checker.chains.crossers())

    @cached_property
    def first_book(self) -> DutchBook | None:
        """The Dutch book on the first of the `conflicts`."""
        if self.conflicts[:1] in ((), (self.conflict,)):
            return self.dutch_book
        checker = self._checker
        return dutch_book(checker.space, self.statements, self.conflicts[0], checker.eps)

    @cached_property
    def experts(self) -> Mapping[str, Verdict]:
        """The verdict on each expert's statements alone. Found on first use."""
        found = {}
        loose = {bound.statement for bound in self.tightened}
        for expert in experts_of(self.statements):
            indices = self._indices[expert]
            if self.avoids_partial_loss and loose.isdisjoint(indices):
                found[expert] = Verdict(True, True, True, ())  # fewer statements tighten no more
                continue
            is_all = len(indices) == len(self.statements)
            alone = self if is_all else self._checker.take(indices).check()[0]
            conflict = tuple(indices[at] for at in alone.conflict)
            found[expert] = Verdict(
                alone.avoids_sure_loss, alone.avoids_partial_loss, alone.coherent, conflict
            )
        return found

    @cached_property
    def clashes(self) -> Mapping[tuple[str, ...], tuple[int, ...]]:
        """Experts who are each consistent but conflict together, each group with a conflict.

        Statements without an expert count for every group. The groups are each expert who conflicts
        with those, and each conflicting pair of the rest. If there are none, it is a larger group.
        """
        if self.avoids_partial_loss:
            return {}
        sound = [expert for expert, alone in self.experts.items() if alone.avoids_partial_loss]
        return clashes_among(self._checker, sound)

    @cached_property
    def _indices(self) -> dict[str | None, list[int]]:
        return by_expert(self.statements)
