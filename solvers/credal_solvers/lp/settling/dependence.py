"""Which rows are combinations of the equalities, but for rounding."""

from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Entries, generic_vector, row_maxima, unravelled
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.rounding import small_share
from credal_solvers.arithmetic.tolerances import RTOL, UNDERFLOW
from credal_solvers.lp.facial_reduction import upper_bounds
from credal_solvers.lp.program import operators
from credal_solvers.lp.settling.row_basis import MAX_DENSE_ENTRIES, as_array, independent
from credal_solvers.lp.settling.rows import PREFERENCE, WorkingRows


class Dependence(NamedTuple):
    """The other rows as combinations of independent equalities.

    Attributes:
        kept: The indices of those equalities.
        rest: The indices of the other equalities, and of the inequalities that are nearly spanned.
        weights: For each of the rest, the nearest combination.
        implied: A mask of the rest that may be dropped, being within rounding of that.
    """

    kept: Array
    rest: Array
    weights: Array
    implied: Array


def drop_dependent_rows(work: WorkingRows) -> bool:
    """Drop the rows that the equalities hold at zero but for rounding. Returns whether any were."""
    if not (found := dependence(work, work.equal, work.dead)):
        return False
    implied = found.rest[found.implied]
    if (small := work.small[implied] & ~work.equal[implied]).any():
        # These are tight too, and as equalities they may be kept in place of larger rows.
        work.pin(implied[small], [])
        drop_dependent_rows(work)
    else:
        work.drop(implied)
    return bool(len(implied))


def drop_large_dependent_rows(work: WorkingRows) -> None:
    """Drop only the implied equalities that have large bounds, which is quicker to decide."""
    if found := _among_large_rows(work, np.flatnonzero(work.equal), work.dead):
        work.drop(found.rest[found.implied])


def dependence(work: WorkingRows, equal: Array, dead: Array) -> Dependence | None:
    """How the rows depend on these equalities, apart from the dead columns. None if not sought."""
    equal, chosen = work.present & equal, np.flatnonzero(work.present & (equal | work.untried))
    if not (equal.any() and len(chosen) > 1 and work.untried[chosen].any() and work.has_computed):
        return None
    if work.allows_bulk:
        return _combinations(work, chosen, equal, 1.0 * ~dead)
    # If events may be rare, each column is scaled to its range and held to its own rounding, so
    # that the row of a rare event is not taken for rounding.
    cone = work.relaxation()
    scale = upper_bounds(cone.rows, cone.equal, np.ones(len(dead))) * ~dead
    found = _combinations(work, chosen, equal, scale)
    if found and equal[found.rest].any() and not found.implied.any():
        return _among_large_rows(work, np.flatnonzero(equal), dead) or found
    return found


def _among_large_rows(work: WorkingRows, rows: Array, dead: Array) -> Dependence | None:
    """Dependence among equalities that passes through rare events, as in a table's margins.

    Once columns are scaled, least squares puts the rounding of large rows into the rare columns.
    Unscaled it does not, but then only a large row may go, or a small one would lose its digits.
    """
    if not (found := _combinations(work, rows, work.present, 1.0 * ~dead)):
        return None
    own, others = work.magnitudes[found.rest], abs(found.weights) @ work.magnitudes[found.kept]
    large = (work.computed & ~work.small)[found.rest] & (own > small_share(work.rounding) * others)
    return found._replace(implied=found.implied & large)


def _combinations(
    work: WorkingRows, chosen: Array, equal: Array, scale: Array
) -> Dependence | None:
    """How the chosen rows depend on the equalities among them, with the columns at this scale."""
    rows, sizes, unit = _scaled(work, chosen, scale)
    # Rows of high priority stay in the basis: first the structural ones, then the typed ones and
    # those of small bounds, which would lose digits as differences of large ones. The row with the
    # largest computed bound comes last, since it can best absorb the others' rounding.
    large, magnitudes = (work.computed & ~work.small)[chosen], work.magnitudes[chosen]
    shares = magnitudes * large / magnitudes.max(where=large, initial=UNDERFLOW)
    priority = np.where(large, 2 - shares, PREFERENCE)
    priority[~work.untried[chosen]] = PREFERENCE**2
    candidates = np.flatnonzero(equal[chosen])
    if not (basis := independent(rows[candidates], priority[candidates], work.eps**0.5)):
        return None
    kept, solve = candidates[basis[0]], basis[1]
    spanning, tested = rows[kept], equal[chosen]
    if not tested.all():
        # An inequality that is far from their span shows it on any one vector orthogonal to them.
        probe = generic_vector(len(scale))
        for _ in range(2 if len(kept) else 0):  # the second projection corrects the first
            probe = probe - spanning.T @ solve((spanning @ probe)[:, None])[:, 0]
        near = ~tested & (abs(rows @ probe) <= work.eps**0.25 * sizes.sum(axis=1))
        tested |= near & (near.sum() * len(scale) <= MAX_DENSE_ENTRIES)
    tested[kept] = False
    rest = np.flatnonzero(tested)
    if len(rest) * len(scale) > 2 * MAX_DENSE_ENTRIES:
        return None
    # Least squares by the seminormal equations, which are accurate once corrected (Björck 1987).
    residual, weights = as_array(rows[rest]), np.zeros((len(rest), len(kept)))
    transposed = spanning.T
    for _ in range(3 if weights.size else 0):
        step = solve(spanning @ residual.T)
        weights, residual = weights + step.T, residual - (transposed @ step).T
    own = work.roundings[chosen]
    coarsest = np.maximum(own[rest], (own[kept] * (abs(weights) > RTOL)).max(axis=1, initial=0))
    rounding = coarsest[:, None] * (as_array(sizes[rest]) + abs(weights) @ sizes[kept])
    if work.allows_bulk:
        rounding = rounding.max(axis=1, keepdims=True)
    implied = (abs(residual) <= rounding).all(axis=1) & work.untried[chosen[rest]]
    return Dependence(chosen[kept], chosen[rest], weights * unit[rest, None] / unit[kept], implied)


def _scaled(work: WorkingRows, chosen: Array, scale: Array) -> tuple[Any, Any, Array]:
    """The rows and the sizes of their terms, in units of each row's largest, and those units."""
    part = work.cone.rows.take(chosen)
    places, entry = part.positions
    row, column = unravelled(places, len(scale))
    size = np.bincount(entry, abs(part.rounded_values), len(places)) * scale[column]
    unit, value = row_maxima(row, size, len(chosen)).clip(1e-300), np.zeros(len(places))
    summed = part.entries
    value[places.searchsorted(summed.row * len(scale) + summed.column)] = summed.value
    entries = Entries(row, column, value * scale[column] / unit[row], size / unit[row])
    return *operators(entries, part.shape), unit
