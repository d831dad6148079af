"""The fewest statements to drop: a hitting set of the conflicts, which are found as needed.

This is the implicit hitting set method (Reiter 1987; Moreno-Centeno and Karp 2013). The cheapest
set that meets the known conflicts is a lower bound. Dropping further statements until no conflict
is left gives an upper bound, and more conflicts. The search ends when the two meet.

What is chosen is how far down each of the `Ladders` to cut. So one conflict stands for all those
that have tighter bounds on the same quantities, of which a large panel has very many.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from credal.assessments.checking.bets import Bets
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.assessments.repair.ladders import Ladders
from credal.assessments.repair.moves import least_moved
from credal.assessments.repair.screen import LossScreen
from credal.common.progress import Progress
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.optimise.hitting_set import hitting_set

# The problem is NP-hard. Once the conflicts that took a program have this many members in all, or
# the hitting set needs more than this many nodes, the best answer so far is given.
MAX_MEMBERS, MAX_HITTING_NODES = 3000, 200
# A conflict is *plain* if it remains when each bound is loosened by this share. The search looks
# for plain conflicts first: what is left after a repair is often only just consistent, which takes
# exact arithmetic to prove, whereas floats suffice once the bounds are loosened.
LOOSENING = 1e-5


def fewest_dropped(bets: Bets, eps: float, fixed: Array, costs: Array) -> tuple[Array, bool]:
    """A mask of the statements to drop, and whether their cost is proven least."""
    search = _Search(bets, eps, fixed, costs)
    best = ~fixed
    with Progress("Searching for conflicts", MAX_MEMBERS) as progress:
        while True:
            cut, lowest, proven = search.cheapest_cut()
            if search.price(best) > lowest:
                is_plain = search.complete(cut, progress, plain=True)
                if is_plain and proven and search.counts.sum() < MAX_MEMBERS:
                    continue  # the cut was not the answer, so it need not be verified
                search.complete(cut, progress, plain=False)
                best = min(best, search.owners(cut), key=search.price)
            if proven and search.price(best) <= lowest:
                return best, True
            if not proven or search.counts.sum() >= MAX_MEMBERS:
                break
    # The least total move tends to touch few statements, and to drop those is enough too.
    moved = least_moved(bets, eps, fixed, costs, relative=False, shared=False)[0]
    touched = np.array([new is not old for new, old in zip(moved, bets.statements, strict=True)])
    best = search.needed(min(best, touched, key=search.price))
    return best, bool(proven and search.price(best) <= lowest)


class _Search:
    """The known conflicts. A *cut* is a mask of rungs that has all those above any that it has.

    Attributes:
        rung: For each bet, its rung.
        counts: For each rung, in how many conflicts a program has found it.
    """

    def __init__(self, bets: Bets, eps: float, fixed: Array, costs: Array) -> None:
        self._bets, self._eps, self._costs = bets, eps, costs
        stated = floats(bets.bounds)
        looser = [Fraction(f"{b:.9g}") for b in stated - LOOSENING * bets.sign * abs(stated)]
        self._loosened = bets.with_bounds(np.array(looser, object))
        self._ladders = ladders = Ladders(bets, eps)
        self.rung, self.counts = ladders.rung, np.zeros(len(ladders.first))
        rungs, owners = np.unique([self.rung, bets.owner], axis=1)
        self._own = np.bincount(rungs, np.where(fixed, np.inf, costs)[owners])
        # What it costs to cut down to each rung, which is infinite from a fixed statement on.
        starts = np.unique(ladders.first)[1:]
        self._depths = np.concatenate([part.cumsum() for part in np.split(self._own, starts)])
        self._conflicts: list[Sequence[int]] = list(ladders.crossings())
        self._screen = LossScreen.if_suited(self._loosened, eps)

    def price(self, dropped: Array) -> float:
        return self._costs[dropped].sum()

    def owners(self, cut: Array) -> Array:
        """A mask of the statements that a cut drops."""
        return np.bincount(self._bets.owner, cut[self.rung], len(self._costs)) > 0

    def conflict(self, active: Array, plain: bool) -> list[int]:
        """The rungs of a conflict among a mask of bets. Empty if there is none."""
        bets = self._loosened if plain else self._bets
        tightest = self._ladders.tightest(active)
        if plain and self._screen and len(losing := self._screen.losing(tightest)):
            return np.unique(self.rung[losing]).tolist()
        loss = ZeroLayers.of(bets, self._eps, tightest).loss
        return np.unique(self.rung[loss.culprits]).tolist() if loss else []

    def cheapest_cut(self) -> tuple[Array, float, bool]:
        """One that ends the known conflicts, its cost, and whether that is proven least."""
        endings = list(map(self._ending, self._conflicts))
        chosen, proven = hitting_set(endings, self._depths, MAX_HITTING_NODES)
        cut = np.zeros(len(chosen), bool)
        for rung in np.flatnonzero(chosen):
            cut[self._ladders.first[rung] : rung + 1] = True
        # The factor lets an equal cost that is summed in another order count as equal.
        return cut, self._own[cut].sum() * (1 + 1e-12), proven

    def complete(self, cut: Array, progress: Progress, plain: bool) -> bool:
        """Deepen a cut until it leaves no conflict, and note each. Returns whether it left any."""
        known = len(self._conflicts)
        while conflict := self.conflict(~cut[self.rung], plain):
            self._conflicts.append(conflict)
            self.counts[conflict] += 1
            cut[max(conflict, key=lambda rung: self.counts[rung] / self._own[rung])] = True
            progress.advance(len(conflict))
        return len(self._conflicts) > known

    def needed(self, dropped: Array) -> Array:
        """Without each dropped statement that causes no conflict, restoring the dearest first."""
        few = self._restored(dropped, plain=True)
        if self.conflict(~few[self._bets.owner], plain=False):
            return self._restored(dropped, plain=False)
        return few

    def _restored(self, dropped: Array, plain: bool) -> Array:
        """One pass of `needed`. A statement that revives a known conflict takes no program."""
        dropped, first = dropped.copy(), self._ladders.first
        for at in sorted(np.flatnonzero(dropped), key=lambda at: -self._costs[at]):
            dropped[at] = False
            active = ~dropped[self._bets.owner]
            top = np.full(len(first), len(first))
            np.minimum.at(top, first[self.rung[active]], self.rung[active])
            binding = set(np.flatnonzero(top[first] <= np.arange(len(first))).tolist())
            is_known = any(map(binding.issuperset, self._conflicts))
            dropped[at] = is_known or bool(self.conflict(active, plain))
        return dropped

    def _ending(self, conflict: Sequence[int]) -> list[int]:
        """The rungs down to which a cut ends a conflict."""
        deeper = (at for rung in conflict for at in range(rung, self._ladders.end[rung]))
        return [at for at in deeper if self._depths[at] < np.inf]
