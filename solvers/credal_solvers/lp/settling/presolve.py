"""Common patterns of rounding, found in bulk. The general method would need an LP for each row."""

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.settling.dependence import drop_dependent_rows
from credal_solvers.lp.settling.pinning import pin_at_once
from credal_solvers.lp.settling.rows import (
    MIN_BULK_ROWS,
    PREFERENCE,
    WorkingRows,
    count_signs,
    is_nearly_zero,
)

# A row's hash is summed to this accuracy, relative to its terms.
HASH_RTOL = 1e-13


def has_many_equalities(work: WorkingRows) -> bool:
    """Whether there are enough for some to be dependent, counting rows that are nearly opposite."""
    if work.stated.sum() < MIN_BULK_ROWS or not work.has_computed:
        return False
    return bool((work.equal & work.stated).sum() + _opposite_pairs(work).size >= MIN_BULK_ROWS)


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


def _opposite_pairs(work: WorkingRows) -> Array:
    """Pairs of inequalities whose hashes are opposite but for rounding, one pair a column."""
    free = np.flatnonzero(work.untried & ~work.cone.equal & (work.magnitudes > 0))
    if len(free) < 2 or not work.has_computed:
        return np.zeros((2, 0), np.intp)
    hashes, sizes = work.hashes
    # In this order, rows that are nearly opposite are neighbours.
    order = free[np.argsort(abs(hashes[free]))]
    pairs = np.array([order[:-1], order[1:]])
    error = (work.roundings[pairs].max(0) / 4 + HASH_RTOL) * sizes[pairs].sum(0)
    # A bound as small as the other's rounding is opposite to it whatever it says.
    least, most = np.sort(work.magnitudes[pairs], axis=0)
    return pairs[:, (abs(hashes[pairs].sum(0)) <= error) & (least > 4 * work.rounding * most)]


def _join_opposite_rows(work: WorkingRows) -> None:
    """Make one equality of bounds such as `P(A) >= a` and `P(not A) >= 1 - a`."""
    if not (pairs := _opposite_pairs(work)).size:
        return
    rows, roundings = work.cone.rows, work.roundings[pairs].max(0) / 4
    close = is_nearly_zero(rows.take(pairs[0]) + rows.take(pairs[1]), roundings)
    pairs = pairs[:, close & work.computed[pairs].any(0)]
    weights = work.magnitudes[pairs] * np.where(work.computed[pairs], PREFERENCE, 1)
    kept, dropped, paired = [], [], set[int]()
    for heavy, light in np.where(weights[0] >= weights[1], pairs, pairs[::-1]).T.tolist():
        if paired.isdisjoint((heavy, light)):
            dropped.append(heavy)
            kept.append(light)
            paired.update((heavy, light))
    work.equal[kept] = True
    work.drop(dropped)
