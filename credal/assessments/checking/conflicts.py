"""A small conflict (an irreducible infeasible subsystem), and the Dutch book that it allows."""

from collections import deque
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from credal.assessments.checking.bets import Bets, Loss
from credal.assessments.checking.clique_bets import CliqueBets
from credal.assessments.checking.methods import bets_for
from credal.assessments.checking.pairs import suspects
from credal.assessments.checking.shrinking import deletion_filter
from credal.assessments.checking.verdicts import DutchBook, Stake
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.assessments.statements import Statement
from credal.column_generation.patience import Patience
from credal.errors import UnresolvedError
from credal.spaces.space import Space

# The search for a smaller conflict solves at most this many programs, and fewer if they are large.
SEARCHES, SEARCHED_PAYOFFS = 40, 500_000


class Conflict(NamedTuple):
    """Indices of statements.

    Attributes:
        members: They incur a loss together, but not without any one of them.
        staked: Those of the Dutch book. If the members only rule out their own conditions, but the
            loss is sure, it takes further statements to say that one of those can occur.
    """

    members: tuple[int, ...] = ()
    staked: tuple[int, ...] = ()


def conflict_in(bets: Bets, loss: Loss, eps: float) -> Conflict:
    """A small conflict that accounts for a loss."""
    members = small_conflict(bets, loss, eps)
    if not loss.sure or _is_sure(bets, members, eps):
        return Conflict(members, members)
    # The members lose only where their conditions hold: add statements that make those possible.
    own = np.isin(bets.owner, members)
    rest = ZeroLayers.of(bets, eps, ~own, excluded=bets.events_on(own)).loss
    others = _owners(bets, rest) if rest else ()
    if not _is_sure(bets, (*others, *members), eps):
        others = tuple(at for at in _owners(bets, loss) if at not in members)
    staked = tuple(sorted(_irreducible(bets, (*others, *members), eps, sure=True)))
    return Conflict(members if {*members} <= {*staked} else _irreducible(bets, staked, eps), staked)


def _is_sure(bets: Bets, statements: Sequence[int], eps: float) -> bool:
    return ZeroLayers.of(_alone(bets, statements), eps).measures is None


def small_conflict(bets: Bets, loss: Loss, eps: float, searches: int = SEARCHES) -> tuple[int, ...]:
    """The smallest irreducible conflict that a limited search finds."""
    found = [_owners(bets, loss)]
    pairs = (
        suspects(bets, loss.culprits) if len(found[0]) > 1 and isinstance(bets, CliqueBets) else []
    )
    for few in pairs[:SEARCHES]:
        if ZeroLayers.of(_alone(bets, few), eps).loss:
            return _irreducible(bets, few, eps)
    # Any other conflict lacks a member of this one, so search again without each member in turn.
    queue = deque([frozenset(found[0]), *(frozenset([s]) for s in found[0])])
    seen: set[frozenset[int]] = set()
    budget = min(searches, max(2, SEARCHED_PAYOFFS // bets.size))
    while queue and len(seen) < budget and min(map(len, found)) > 3:
        if (dropped := queue.popleft()) in seen:
            continue
        seen.add(dropped)
        try:
            other = _losing(bets, sorted(set(bets.owner.tolist()) - dropped), eps)
        except UnresolvedError:
            break  # the conflicts so far will do
        if other:
            if not any(dropped.isdisjoint(known) for known in found):
                queue.appendleft(dropped.union(other))
            found.append(other)
            queue.extend(dropped | {statement} for statement in other)
    smallest = sorted(set(found), key=lambda conflict: (len(conflict), conflict))
    tried = [smallest[0], *(conflict for conflict in smallest[1:3] if len(conflict) <= 12)]
    return min((_irreducible(bets, conflict, eps) for conflict in tried), key=len)


def _owners(bets: Bets, loss: Loss) -> tuple[int, ...]:
    """The statements behind the bets of a loss."""
    return tuple(np.unique(bets.owner[loss.culprits]).tolist())


def _losing(
    bets: Bets, statements: Sequence[int], eps: float, sure: bool = False
) -> tuple[int, ...]:
    """Some of the statements that incur a loss, or with `sure` a sure one. Else none."""
    loss = ZeroLayers.of(bets, eps, np.isin(bets.owner, statements)).loss
    return _owners(bets, loss) if loss and (loss.sure or not sure) else ()


def _alone(bets: Bets, statements: Sequence[int]) -> Bets:
    """A few statements on columns of their own, which may be far fewer."""
    return bets_for(bets.space, [bets.statements[at] for at in statements])


def _irreducible(
    bets: Bets, conflict: Sequence[int], eps: float, sure: bool = False
) -> tuple[int, ...]:
    """Without each statement, in turn, that the loss does not need."""
    losing = partial(_losing, _alone(bets, conflict), eps=eps, sure=sure)
    kept = deletion_filter(range(len(conflict)), losing)
    return tuple(conflict[at] for at in kept)


def dutch_book(
    space: Space, statements: Sequence[Statement], conflict: Sequence[int], eps: float
) -> DutchBook:
    """Stakes on a conflict, rounded to simple fractions, with a loss that is verified exactly."""
    few = bets_for(space, [statements[at] for at in conflict])
    loss = ZeroLayers.of(few, eps).loss
    assert loss is not None
    best = loss.stakes / loss.stakes.max()
    patience = Patience()
    if (most := few.least_loss(best, loss)) <= 0:
        raise patience.unsettled("how much the Dutch book gains")
    for denominator in 10, 100, 10**4, 10**6:
        stakes = np.array([Fraction(stake).limit_denominator(denominator) for stake in best])
        if ((stakes != 0) == (best != 0)).all():
            amount = most if (stakes == best).all() else few.least_loss(stakes, loss)
            if amount >= most / 2:
                best, most = stakes, amount
                break
    staked = np.flatnonzero(best).tolist()
    placed = (Stake(conflict[few.owner[bet]], few.side(bet), best[bet]) for bet in staked)
    return DutchBook(tuple(placed), most, loss.sure, bool(loss.massless_tails.any()))
