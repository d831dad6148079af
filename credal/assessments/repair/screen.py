"""Sure losses among many subsets of the same bets, each from one program in floats.

It is the elastic program: the least loosening of all the active bets that admits a measure. Its
multipliers are stakes, and they count only if they lose in every outcome by far more than rounding.
"""

import numpy as np

from credal.assessments.checking.bets import Bets
from credal.assessments.checking.clique_bets import CliqueBets
from credal_solvers.arithmetic.matrix import Entries, Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.highs import Highs

# With fewer bets a proof is quick enough, and with more payoffs the table would be too large.
MIN_BETS, MAX_PAYOFFS = 100, 4_000_000
# A loss must be this share of the stakes' size, and this many times the precision of the bounds.
PLAIN_LOSS, ROUNDINGS = 1e-9, 100


class LossScreen:
    """For bets on cliques whose outcomes are all finite."""

    def __init__(self, bets: CliqueBets, eps: float) -> None:
        self._marginals, cone = bets.marginals, bets.marginals.cone
        self._margin = max(PLAIN_LOSS, ROUNDINGS * eps)
        gains = bets.rows.dense()
        sizes = np.maximum(abs(gains), abs(bets.gambles.dense())).max(axis=1)
        self._gains = gains / np.where(sizes > 0, sizes, 1)[:, None]
        self._measures = Matrix.blocks([[cone.rows], [cone.total]]).dense()
        self._equal = np.append(cone.equal, True)

    @staticmethod
    def if_suited(bets: Bets, eps: float) -> "LossScreen | None":
        if not isinstance(bets, CliqueBets) or not bets.marginals.finite.all():
            return None
        height = len(bets) + len(bets.marginals.cone.equal)
        suited = len(bets) >= MIN_BETS and height * bets.marginals.width <= MAX_PAYOFFS
        return LossScreen(bets, eps) if suited else None

    def losing(self, active: Array) -> Array:
        """The indices of some active bets that incur a sure loss. If none, they still may."""
        chosen, gains = np.flatnonzero(active), self._gains[active]
        is_bet = np.arange(len(chosen) + len(self._equal)) < len(chosen)
        table = np.column_stack([np.vstack([gains, self._measures]), is_bet])
        (row, column), width = table.nonzero(), table.shape[1]
        entries = Entries(row, column, table[row, column], abs(table[row, column]))
        program = Highs(entries, np.append(np.zeros(len(chosen), bool), self._equal), width)
        if (solution := program.solve(np.append(np.zeros(width - 1), 1.0))) is None:
            return chosen[:0]
        multipliers = solution[1][is_bet]
        stakes = np.where(multipliers > PLAIN_LOSS, multipliers, 0)
        loses = self._marginals.max_sum(stakes @ gains) < -self._margin * stakes.sum()
        return chosen[(stakes > 0) & loses]
