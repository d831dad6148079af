"""Pinning many rows and columns at once, where float multipliers show them to be about zero."""

import numpy as np

from credal_solvers.arithmetic.matrix import row_maxima
from credal_solvers.arithmetic.rationals import Array, nearest_floats
from credal_solvers.arithmetic.rounding import small_share
from credal_solvers.lp.analytic_centre import Collapse
from credal_solvers.lp.facial_reduction import Face, upper_bounds
from credal_solvers.lp.settling.dependence import dependence, drop_dependent_rows
from credal_solvers.lp.settling.rows import WorkingRows

# A term of a combination is large if its coefficient is this share of the largest.
LARGE_SHARE = 0.01


def pin_collapse(work: WorkingRows, face: Face, collapse: Collapse) -> bool:
    """Pin all that a search for the centre found at zero, if that is so but for rounding.

    Its multipliers blend many proofs, whose rounding together could hide real room in one of them.
    So each dependence among the rows must be within rounding by itself. With those made exact, the
    multipliers must still weigh every row and column that is pinned. Returns whether they were.
    """
    y, tight, dead = np.zeros(len(work.equal)), np.zeros_like(work.equal), np.zeros_like(work.dead)
    y[face.rows], tight[face.rows] = collapse.multipliers, (collapse.strain > 0) & ~face.equal
    dead[face.columns], rows = collapse.dead, work.cone.rows
    if _pin_if_proved(work, y, tight, dead):
        return True
    # A rare outcome looks like an impossible one until the search has gone much further.
    if dead.any() and _pin_if_proved(work, y, tight, np.zeros_like(dead)):
        return True
    # A small bound has little strain beside large rows, even with as great a multiplier.
    parts = y * row_maxima(rows.row, abs(rows.rounded_values), len(y))
    wider = (parts > LARGE_SHARE * abs(parts).max()) & ~work.equal
    return bool((wider & ~tight).any()) and _pin_if_proved(work, y, tight | wider, dead)


def _pin_if_proved(work: WorkingRows, y: Array, tight: Array, dead: Array) -> bool:
    """`pin_collapse` for these masks of rows and columns."""
    equal = work.equal | tight
    found = dependence(work, equal, work.dead | dead)
    if not found or not found.implied[equal[found.rest]].all():
        return False
    rest, rows = y[found.rest] * equal[found.rest], work.cone.rows
    y = np.zeros_like(y)
    y[found.rest], y[found.kept] = rest, -rest @ found.weights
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
    y = nearest_floats(y) if y.dtype == object else y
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
    return drop_dependent_rows(work) or bool(tight.any() or dead.any())
