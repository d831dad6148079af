"""Common patterns of rounding, found in bulk. The general method would need an LP for each row."""

import numpy as np

from credal_solvers.arithmetic.matrix import row_hashes, row_maxima
from credal_solvers.arithmetic.rationals import Array, nearest
from credal_solvers.arithmetic.rounding import small_share
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.analytic_centre import Collapse
from credal_solvers.lp.facial_reduction import Face, upper_bounds
from credal_solvers.lp.settling.dependence import dependence
from credal_solvers.lp.settling.rows import PREFERENCE, WorkingRows, count_signs, is_nearly_zero

# A term of a combination is large if its coefficient is this share of the largest.
LARGE_SHARE = 0.01


def presolve(work: WorkingRows) -> bool:
    """Handle every pattern, and return whether anything was pinned, dropped or set aside."""
    before = work.present.sum() - work.dead.sum() - work.equal.sum()
    _settle_saturated_rows(work)
    _join_opposite_rows(work)
    _drop_dependent_rows(work)
    return bool(work.present.sum() - work.dead.sum() - work.equal.sum() < before)


def _settle_saturated_rows(work: WorkingRows) -> None:
    """Pin or set aside rows such as `P(A) >= 1 - 1e-16`, which no column meets beyond rounding."""
    counts = count_signs(work.cone.rows, work.roundings)
    for sign, usable in (1, True), (-1, work.cone.equal):
        met, excluded = counts[::sign]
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


def pin_collapse(work: WorkingRows, face: Face, collapse: Collapse) -> bool:
    """Pin all that a search for the centre found at zero, if that is so but for rounding.

    Its multipliers blend many proofs, whose rounding together could hide real room in one of them.
    So each dependence among the rows must be within rounding by itself. With those made exact, the
    multipliers must still weigh every row and column that is pinned. Returns whether they were.
    """
    y, tight, dead = np.zeros(len(work.equal)), np.zeros_like(work.equal), np.zeros_like(work.dead)
    y[face.rows], tight[face.rows] = collapse.multipliers, (collapse.strain > 0) & ~face.equal
    dead[face.columns], rows = collapse.dead, work.cone.rows
    if _pin_if_proved(work, y.copy(), tight, dead):
        return True
    # A small bound has little strain beside large rows, even with as great a multiplier.
    parts = y * row_maxima(rows.row, abs(rows.rounded_values), len(y))
    wider = (parts > LARGE_SHARE * abs(parts).max()) & ~work.equal
    return bool((wider & ~tight).any()) and _pin_if_proved(work, y, tight | wider, dead)


def _pin_if_proved(work: WorkingRows, y: Array, tight: Array, dead: Array) -> bool:
    """`pin_collapse` for these masks of rows and columns. It overwrites the multipliers `y`."""
    equal = work.equal | tight
    found = dependence(work, equal, work.dead | dead)
    if not found or not found.implied[equal[found.rest]].all():
        return False
    rest, rows = y[found.rest] * equal[found.rest], work.cone.rows
    y[:], y[found.rest], y[found.kept] = 0, rest, -rest @ found.weights
    terms = y[rows.row] * rows.rounded_values * ~work.dead[rows.column]
    parts = row_maxima(rows.row, abs(terms), len(y))
    sums = np.bincount(rows.column, terms, len(dead))
    least = small_share(work.rounding) * parts.max()
    if not (least and ((y > 0) & (parts > least))[tight].all() and (sums[dead] < -least).all()):
        return False
    work.pin(tight, dead)
    work.drop(found.rest[found.implied])
    return True


def pin_at_once(work: WorkingRows, multipliers: Array) -> bool:
    """Pin the rows of a combination that is nowhere positive beyond rounding, if this is one.

    Its terms are nonnegative and sum to at most rounding, so each is about zero. That says little
    of a term with a small coefficient, so only the large ones are pinned. Returns whether any was.
    """
    cone = work.relaxation()
    rows, height = work.cone.rows, len(work.equal)
    y = multipliers / abs(multipliers).max()
    y = np.array([*map(nearest, y)]) if y.dtype == object else y
    y[(y < 0) & ~work.equal | work.dropped] = 0
    reach = upper_bounds(cone.rows, cone.equal, np.ones(rows.shape[1])) * ~work.dead
    terms = y[rows.row] * rows.rounded_values
    sums, sizes = (np.bincount(rows.column, t, rows.shape[1]) for t in (terms, abs(terms)))
    largest = sizes.max(where=reach > 0, initial=0)
    dead = (sums < -LARGE_SHARE * largest) & ~work.dead
    spans = sizes * reach * ~dead
    rounding = work.rounding_of(y != 0) * spans.max()
    cancels = (abs(sums) * reach <= rounding) & (spans > LARGE_SHARE * spans.max())
    if (sums * reach > rounding).any() or not cancels.any():
        return False  # it is no such combination, or else it shows a real conflict
    coefficients = row_maxima(rows.row, abs(terms) * (reach > 0)[rows.column], height)
    tight = (coefficients > LARGE_SHARE * largest) & ~work.equal
    work.pin(tight, dead)
    return _drop_dependent_rows(work) or bool(tight.any() or dead.any())


def _drop_dependent_rows(work: WorkingRows) -> bool:
    """Drop the rows that the equalities hold at zero but for rounding. Returns whether any were."""
    if not (found := dependence(work, work.equal, work.dead)):
        return False
    implied = found.rest[found.implied]
    if (small := work.small[implied] & ~work.equal[implied]).any():
        # These are tight too, and as equalities they may be kept in place of larger rows.
        work.pin(implied[small], [])
        _drop_dependent_rows(work)
    else:
        work.drop(implied)
    return bool(len(implied))
