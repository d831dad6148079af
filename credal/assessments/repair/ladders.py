"""The bounds on one side of one quantity, from the tightest to the loosest.

A distribution that breaks a bound breaks all the tighter ones, and one that meets the tightest
meets them all. So a panel of any size needs programs with two rows for each quantity.
"""

from collections.abc import Iterator

import numpy as np

from credal.assessments.checking.bets import Bets
from credal.assessments.checking.chains import Chains
from credal_solvers.arithmetic.rationals import Array


class Ladders:
    """The ladders of some bets. Equal bounds share a *rung*, and rungs are numbered in order.

    A distribution may break both bounds of a comparison, or of a statement whose bounds cross. Such
    a statement is a ladder of one rung.

    Attributes:
        rung: For each bet, its rung. Within a ladder, a lower number is a tighter bound.
        first, end: For each rung, the first of its ladder, and that of the next ladder.
    """

    def __init__(self, bets: Bets, eps: float) -> None:
        self._bets, self._chains = bets, Chains(bets.space, bets.statements, eps)
        ladder, slack = self._chains.ladders(bets.owner, bets.sign)
        self._alone = ladder < 0
        rungs, self.rung = np.unique([ladder, slack], axis=1, return_inverse=True)
        self.first, self.end = (rungs[0].searchsorted(rungs[0], side) for side in ("left", "right"))

    def tightest(self, active: Array) -> Array:
        """A mask of few of the active bets, which imply the others."""
        kept, chosen = active & self._alone, np.flatnonzero(active)
        chosen = chosen[np.argsort(self.rung[chosen], kind="stable")]
        kept[chosen[np.unique(self.first[self.rung[chosen]], return_index=True)[1]]] = True
        return kept

    def crossings(self) -> Iterator[tuple[int, int]]:
        """Pairs of rungs that plainly conflict: for each rung, the loosest of each other ladder."""
        bets = self._bets
        _, standing = np.unique(self.rung, return_index=True)
        standing = standing[~self._alone[standing]]
        for lower, uppers in self._chains.crossed(bets.owner[standing], bets.sign[standing]):
            rungs = self.rung[standing[uppers]]
            for rung in rungs[np.diff(self.first[rungs], append=-1) != 0].tolist():
                yield int(self.rung[standing[lower]]), rung
