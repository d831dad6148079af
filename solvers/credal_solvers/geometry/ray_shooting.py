"""Whether points lie in a polytope, by shooting a ray from its interior point through each.

The LP for where the ray leaves the polytope is always feasible, and has only the lifted variables
to find. If the ray reaches the point, its solution is a witness. If not, its multipliers are the
normal of a separating hyperplane. Both are checked, and a point near the boundary may get neither.
"""

import numpy as np

from credal_solvers.arithmetic.matrix import Entries
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.column_bounds import LARGEST_BOUND
from credal_solvers.lp.highs import Highs
from credal_solvers.optimise.section import STIFF, Section

# The ray goes on beyond the point by this share, so that the witness has slack in every inequality.
OVERSHOOT = 1e-3
# A column below this share of its value at the interior point is taken for zero.
NOISE = 1e-12


def verdict(section: Section, p: Array, near: Array, far: Array) -> bool | None:
    """True if some member is within `near` of `p`, False if none is within `far`, or else None.

    Both distances have an entry for each coordinate.
    """
    with np.errstate(all="ignore"):
        if not (found := _shot(section, p / p.sum())):
            return None
        x, multipliers, normal = found
        if section.lower_bound(normal, multipliers) > normal @ p + abs(normal) @ far:
            return False
        member = section.certified(section.projected(x, give=STIFF))
    return True if member is not None and (abs(member - p) <= near).all() else None


def _shot(section: Section, p: Array) -> tuple[Array, Array, Array] | None:
    """Columns whose image is `p` if the ray gets there, the multipliers, and the normal.

    The coordinates are `p + s (centre - p)`, so one column for `s` takes the place of theirs.
    """
    (row, column, value, _), equal, centre, support, columns, factor = section.separable
    height = len(section.equal)
    # The coordinates' terms become a right side and a column for `s`. The other columns stay free.
    x, free = np.zeros(len(centre)), np.ones(len(centre), bool)
    x[columns], free[columns] = p[support] / factor, False
    at_point, inwards = (np.bincount(row, value * v[column]) for v in (x, centre * ~free - x))
    if not (abs(at_point) < LARGEST_BOUND).all():
        return None
    kept, s_column = free[column], free.sum()
    rows = np.append(row[kept], np.arange(len(equal)))
    order = np.argsort(rows, kind="stable")
    places = np.append(free.cumsum()[column[kept]] - 1, np.full(len(equal), s_column))[order]
    values, cost = np.append(value[kept], inwards)[order], np.append(np.zeros(s_column), 1)
    entries = Entries(rows[order], places, values, values)
    bounds = -OVERSHOOT * cost, np.full(s_column + 1, np.inf)
    right = (np.arange(len(equal)) == height - 1) - at_point
    if not (found := Highs(entries, equal, s_column + 1, right, bounds).solve(cost)):
        return None
    (solution, y), normal = found, np.zeros(len(p))
    # If the ray overshot, a mixture with the centre comes back to `p`.
    s = min(solution[-1], 0)
    x[free] = (solution[:-1] - s * centre[free]) / (1 - s)
    normal[support] = np.bincount(column, value * y[row], len(x))[columns] / factor
    return np.where(x > NOISE * centre, x, 0), y[:height], normal
