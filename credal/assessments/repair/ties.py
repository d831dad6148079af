"""Why a repair fell on one party rather than another, which those who gave way will ask."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from credal.assessments.checking.checker import Checker
from credal.assessments.references import joined, name_of
from credal.assessments.repair.sharing import TILT
from credal.common.wording import printable
from credal.errors import UnresolvedError
from credal_solvers.arithmetic.rationals import Array

# Each substitute takes a check, so they are sought only for so many drops among so many statements.
MAX_DROPPED, MAX_STATEMENTS = 15, 300


@dataclass(frozen=True, eq=False)
class Terms:
    """The statements that were repaired, a mask of the fixed ones, and what a change costs."""

    checker: Checker
    held: Array
    costs: Array
    relative: bool

    def on_moves(self, old: dict[int, Any]) -> Iterator[str]:
        """Words on the statements that moved, each of which comes with a bound that it had."""
        if self.relative and any(self._is_one_sided(*pair, old) for pair in self._crossings()):
            yield "An expert gave way alone to one whose bound is nearer 0 or 1, so dearer to move."
            yield "To weigh all moves alike, use --absolute, or in Python relative=False."

    def on_drops(self, dropped: Sequence[int]) -> Iterator[str]:
        """Words on the statements that could take the place of one that was dropped."""
        stated = self.checker.statements
        if len(dropped) > MAX_DROPPED or len(stated) > MAX_STATEMENTS:
            return
        lines = []
        with suppress(UnresolvedError):  # the repair stands without this remark
            for at in dropped:
                if others := [self._named(other) for other in self._substitutes(at, dropped)]:
                    lines.append(f"  {joined(others, 'or')} in place of {self._named(at)}")
        if lines:
            yield "Any one of these swaps would do as well; to choose, fix or weigh statements:"
            yield from lines

    def _crossings(self) -> Iterator[tuple[tuple[int, ...], float]]:
        """Bounds that cross, with the distance of the nearer one from 0 or 1."""
        for pair, lower, upper in self.checker.chains.crossings(range(len(self.costs))):
            yield pair, min(lower, upper, 1 - lower, 1 - upper)

    def _is_one_sided(self, pair: tuple[int, ...], nearest: float, old: dict[int, Any]) -> bool:
        first, second = (self.checker.statements[at] for at in pair)
        moved = [old[at] for at in pair if at in old]
        equals = not self.held[list(pair)].any() and self.costs[pair[0]] == self.costs[pair[1]]
        rivals = first.expert != second.expert and first.quantity.is_probability
        if not (equals and rivals and len(moved) == 1):
            return False
        return bool(min(moved[0], 1 - moved[0]) > (1 + TILT) * nearest)

    def _substitutes(self, dropped: int, all_dropped: Sequence[int]) -> Iterator[int]:
        """A substitute is in every conflict that comes back with the statement, so in any one."""
        kept = [at for at in range(len(self.costs)) if at == dropped or at not in all_dropped]
        free = ~self.held & np.isclose(self.costs, self.costs[dropped], atol=0)
        for other in (kept[at] for at in self.checker.take(kept).conflict().members):
            rest = (at for at in kept if at != other)
            if other != dropped and free[other] and self.checker.take(rest).avoids_partial_loss:
                yield other

    def _named(self, at: int) -> str:
        """A row can hold several quantiles, which only their words tell apart."""
        stated = self.checker.statements
        name, own = name_of(stated, at), stated[at]
        is_shared = sum(name_of(stated, other) == name for other in range(len(stated))) > 1
        detail = ": ".join(
            str(part) for part in (own.expert, own if is_shared else None) if part is not None
        )
        return printable(f"{name} ({detail})" if detail else name)
