"""Common patterns of rounding, found in bulk. The general method would need an LP for each row."""

import numpy as np

from credal_solvers.arithmetic.matrix import row_hashes
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.settling.dependence import drop_dependent_rows
from credal_solvers.lp.settling.pinning import pin_at_once
from credal_solvers.lp.settling.rows import PREFERENCE, WorkingRows, count_signs, is_nearly_zero


def presolve(work: WorkingRows) -> bool:
    """Handle every pattern, and return whether anything was pinned, dropped or set aside."""
    before = work.present, work.dead.copy(), work.equal.copy()
    _settle_saturated_rows(work)
    _join_opposite_rows(work)
    drop_dependent_rows(work)
    return not all(map(np.array_equal, before, (work.present, work.dead, work.equal)))


def _settle_saturated_rows(work: WorkingRows) -> None:
    """Pin or set aside rows such as `P(A) >= 1 - 1e-16`, which no column meets beyond rounding."""
    positive, negative = count_signs(work.cone.rows, work.roundings)
    # An equality is tested with both signs. `met` counts the columns that a row gains from.
    for sign, met, excluded in (1, positive, negative), (-1, negative, positive):
        usable = work.cone.equal | (sign > 0)
        saturated = np.flatnonzero((met == 0) & (work.magnitudes > 0) & usable & work.untried)
        rows = [row for row in saturated.tolist() if work.has_tiny or work.computed[row]]
        multipliers = sign * np.bincount(rows, minlength=len(met)).astype(float)
        if rows and work.allows_bulk and pin_at_once(work, multipliers):
            rows = [row for row in rows if not work.dropped[row]]
        # The row that excludes most columns is put back first. The others may then be nearly zero.
        work.set_aside(sorted(rows, key=excluded.__getitem__), sign)


def _join_opposite_rows(work: WorkingRows) -> None:
    """Make one equality of bounds such as `P(A) >= a` and `P(not A) >= 1 - a`."""
    free = np.flatnonzero(work.untried & ~work.cone.equal & (work.magnitudes > 0))
    if len(free) < 2 or not work.has_computed:
        return
    rows, roundings = work.cone.rows, work.roundings / 4
    hashes = row_hashes(rows.row, rows.column, rows.rounded_values, len(roundings))
    sizes = np.bincount(rows.row, abs(rows.rounded_values), len(roundings))
    # In this order, rows that are nearly opposite are neighbours.
    order = free[np.argsort(abs(hashes[free]))]
    pairs = np.array([order[:-1], order[1:]])
    error = (roundings[pairs].max(0) + RTOL) * sizes[pairs].sum(0)
    # A bound as small as the other's rounding is opposite to it whatever it says.
    least, most = np.sort(work.magnitudes[pairs], axis=0)
    pairs = pairs[:, (abs(hashes[pairs].sum(0)) <= error) & (least > 4 * work.rounding * most)]
    close = is_nearly_zero(rows.take(pairs[0]) + rows.take(pairs[1]), roundings[pairs].max(0))
    kept, dropped, paired = [], [], set[int]()
    for pair in pairs.T[close].tolist():
        computed = work.computed[pair]
        if computed.any() and paired.isdisjoint(pair):
            at = np.argmax(work.magnitudes[pair] * np.where(computed, PREFERENCE, 1))
            dropped.append(pair[at])
            kept.append(pair[1 - at])
            paired.update(pair)
    work.equal[kept] = True
    work.drop(dropped)
