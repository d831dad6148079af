"""Remarks on why a repair fell on one party rather than another."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from credal.assessments.checking.chains import Crossing
from credal.assessments.references import name_of, names_of
from credal.assessments.repair.request import Request
from credal.assessments.repair.sharing import TILT
from credal.assessments.statements import Statement
from credal.common.phrases import joined
from credal.common.wording import printable
from credal.errors import UnresolvedError

# Each substitute takes a check, so they are sought only for so many drops among so many statements.
MAX_DROPPED, MAX_STATEMENTS = 15, 300


def on_moves(request: Request, old: Mapping[int, Any]) -> Iterator[str]:
    """Remarks on what decided who moved. `old` has each moved statement's bound."""
    crossed = request.crossed
    if crossed.any():
        where = names_of(request.checker.statements, np.flatnonzero(crossed).tolist())
        yield f"The lower bound is above the upper in {where}, so nobody else gave way to that."
    if not request.relative:
        return
    crossings = request.checker.chains.crossings(np.flatnonzero(~crossed).tolist())
    if any(_is_one_sided(request, crossing, old) for crossing in crossings):
        yield "An expert gave way alone to one whose bound is nearer 0 or 1, so dearer to move."
        yield "To weigh all moves alike, use --absolute, or in Python relative=False."


def on_drops(request: Request, dropped: Sequence[int]) -> Iterator[str]:
    """The statements that could have been dropped instead, at the same cost."""
    stated = request.checker.statements
    if len(dropped) > MAX_DROPPED or len(stated) > MAX_STATEMENTS:
        return
    lines = []
    with suppress(UnresolvedError):  # the repair stands without this remark
        for at in dropped:
            if others := [_named(stated, other) for other in _substitutes(request, at, dropped)]:
                lines.append(f"  {joined(others, 'or')} in place of {_named(stated, at)}")
    if lines:
        yield "Any one of these swaps would do as well; to choose, fix or weigh statements:"
        yield from lines


def _is_one_sided(request: Request, crossing: Crossing, old: Mapping[int, Any]) -> bool:
    """Whether, of two experts of equal weight, only the one further from 0 or 1 moved."""
    pair, lower, upper = crossing
    first, second = (request.checker.statements[at] for at in pair)
    moved = [old[at] for at in pair if at in old]
    equals = not request.held[list(pair)].any() and request.costs[pair[0]] == request.costs[pair[1]]
    rivals = first.expert != second.expert and first.quantity.is_probability
    if not (equals and rivals and len(moved) == 1):
        return False
    nearest = min(lower, upper, 1 - lower, 1 - upper)
    return bool(min(moved[0], 1 - moved[0]) > (1 + TILT) * nearest)


def _substitutes(request: Request, restored: int, dropped: Sequence[int]) -> Iterator[int]:
    """The statements that could be dropped in place of one that is restored.

    Such a statement is in every conflict that comes back, so only one conflict is searched.
    """
    checker, costs = request.checker, request.costs
    kept = [at for at in range(len(costs)) if at == restored or at not in dropped]
    free = ~request.held & np.isclose(costs, costs[restored], atol=0)
    for other in (kept[at] for at in checker.take(kept).conflict().members):
        rest = (at for at in kept if at != other)
        if other != restored and free[other] and checker.take(rest).avoids_partial_loss:
            yield other


def _named(statements: Sequence[Statement], at: int) -> str:
    """With its expert, and with its words if its row holds several quantiles."""
    name, own = name_of(statements, at), statements[at]
    is_shared = sum(name_of(statements, other) == name for other in range(len(statements))) > 1
    parts = own.expert, own if is_shared else None
    detail = ": ".join(str(part) for part in parts if part is not None)
    return printable(f"{name} ({detail})" if detail else name)
