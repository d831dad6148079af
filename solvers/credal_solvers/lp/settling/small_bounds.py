"""Keeping a small bound from being cut short by the rounding of large ones.

Beside `P(a) >= 1 - 2e-15`, the bound `P(b) <= 2e-15` should be attained. But the first number is
known only to about 1e-16, so as it stands it may leave `b` a twentieth less.
"""

from dataclasses import replace

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.rounding import small_share
from credal_solvers.lp.facial_reduction import Face
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.settling.rows import WorkingRows, row_sizes
from credal_solvers.runtime.parallel import chunks

# Fewer rows than this are minimised one by one.
FEW_ROWS = 3


def spare_small_bounds(work: WorkingRows, face: Face) -> Face:
    """Loosen large computed rows by their rounding, if that is all that keeps a small one slack.

    Those rows have slack on the face. So they take no part in any proof that a column is zero or
    a row tight, and loosening them creates no possibility.
    """
    magnitudes, share = work.magnitudes[face.rows] * ~face.equal, small_share(work.rounding)
    small = (magnitudes > 0) & (magnitudes < share * magnitudes.max(initial=0))
    if not small.any() or not work.has_computed:
        return face
    assert face.point is not None and face.room is not None
    # A large row bears on small probabilities if its terms nearly cancel, at a point or an entry.
    row, _, value, _ = face.matrix.entries
    cancels = face.room < share * row_sizes(face.matrix, face.point)
    cancels[row[abs(value) < share * magnitudes[row]]] = True
    large = cancels & (magnitudes > 0) & ~small & work.computed[face.rows]
    if not large.any():
        return face
    error = 2 * (work.roundings[face.rows] * magnitudes)[large].max()
    slack = _least_slacks(work, face, face.rows[small])
    if not ((slack > work.rounding * magnitudes[small]) & (slack <= error)).any():
        return face
    work.loosen(face.rows[large])
    return replace(face, matrix=work.cone.rows.take(face.rows, face.columns))


def _least_slacks(work: WorkingRows, face: Face, rows: Array) -> Array:
    """Roughly the least value on the face of each of these rows, at mass one."""
    cone, slack = work.cone, np.zeros(len(rows))
    width, mass = cone.rows.shape[1], cone.total.dense()[0]
    lifted = Polytope(replace(cone, image=Matrix.identity(width), mass=mass), face)
    # One point often attains many bounds, such as all those in the tails of a histogram. So the
    # rows' sum is minimised for as long as that settles several, and then each row by itself.
    left, met = np.arange(len(rows)), FEW_ROWS
    while min(len(left), met) >= FEW_ROWS:
        part, sizes = cone.rows.take(rows[left]), work.magnitudes[rows[left]]
        row, column, value, _ = part.entries
        total = np.bincount(column, value * (sizes.min() / sizes)[row], width)
        point = lifted.minimise(total[None], points=True, rtol=0.1, workers=1)[1][0]
        unmet = np.bincount(row, value * point[column], len(left)) > work.rounding * sizes
        left, met = left[unmet], int((~unmet).sum())
    for chunk in chunks(len(left), width):
        some = left[chunk]
        slack[some] = lifted.minimise(cone.rows.take(rows[some]).dense(), rtol=0.1, workers=1)[0]
    return slack
