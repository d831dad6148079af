"""How far an optimal vertex is from being degenerate, which shows when its solutions are unique.

If no more constraints are tight at a vertex than there are variables, it has only one set of
optimal multipliers. If those of the tight inequalities are all positive too, no other point is
optimal.
"""

from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array, nearest, nearest_floats
from credal_solvers.lp.polytope import Proof
from credal_solvers.lp.program import operators

# A sum in floats is surely positive if it is this share of the size of its terms.
CLEAR_SHARE = 1e-9


class Margins(NamedTuple):
    """Roughly the least relative change that could bring a tie. Zero means that there may be one.

    Attributes:
        stakes: Between optimal multipliers.
        point: Between optimal points.
    """

    stakes: float
    point: float


NO_MARGINS = Margins(0.0, 0.0)


def margins_of(proof: Proof, objective: Array) -> Margins:
    """For an exact proof, whose point is a vertex."""
    cone, x, y = proof.cone, nearest_floats(proof.lifted), nearest_floats(proof.multipliers)
    if cone.rows.entries.clipped:
        return NO_MARGINS
    rows, sizes = operators(cone.rows.entries, cone.rows.shape)
    with np.errstate(all="ignore"):
        slacks = np.append(x, _shares(rows @ x, sizes @ x) * ~cone.equal)
        if (slacks > 0).sum() != len(cone.equal) + 1:
            return NO_MARGINS
        cost = nearest_floats(cone.image.T.dot(objective))
        level = nearest(proof.value) * cone.total.dense()[0]
        reduced = _shares(cost - level - y @ rows, abs(cost) + abs(level) + abs(y) @ sizes)
        gains = np.append(reduced, np.where(cone.equal, 1, y / (abs(y).max(initial=0) or 1)))
    stakes = float(slacks[slacks > 0].min())
    return Margins(stakes, min(stakes, float(gains[slacks == 0].min(initial=1))))


def _shares(sums: Array, sizes: Array) -> Array:
    """Each sum as a share of its size, or zero unless it is surely positive."""
    return np.where((sums > CLEAR_SHARE * sizes) & (sizes > 1e-290), sums / sizes, 0)
