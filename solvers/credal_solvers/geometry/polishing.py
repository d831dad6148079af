"""Holding minimisers to the rows that the solver was not given, because the others imply them.

A solver meets its own rows to within their rounding. A row that they imply collects all of those
errors, which may be far more than the rounding that a test of membership allows it.
"""

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array, floats
from credal_solvers.arithmetic.rounding import nearness
from credal_solvers.geometry.projection import Explicit, explicit
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope

# A point is polished in at most this many rounds, each of at most so many steps of LSQR.
MAX_ROUNDS, MAX_STEPS = 6, 200
# It moves by at most this much mass, and not in directions to which the rows are this insensitive.
MAX_MOVE, DAMPING = 1e-10, 1e-6


class Polisher:
    """Polishes the minimisers of a polytope, which was settled from the `stated` cone."""

    def __init__(self, stated: Cone, polytope: Polytope, eps: float) -> None:
        height, kept = len(stated.equal), polytope.solver.face.rows
        self._rows = explicit(stated, 0) if (kept < height).sum() < height else None
        self._as_stated = polytope.cone is stated
        self._polytope, self._tolerance = polytope, nearness(eps or EPS, stated.image.shape[0])

    def __call__(self, objectives: Array, points: Array) -> Array:
        """The points, with each that misses a row moved onto it, or else found again exactly."""
        if (rows := self._rows) is None or rows.rows.entries.clipped:
            return points
        flat, objectives = (a.reshape(-1, points.shape[-1]) for a in (points.copy(), objectives))
        for k in np.flatnonzero(~rows.hold(flat, self._tolerance)):
            if (point := _moved(rows, flat[k], self._tolerance)) is not None:
                flat[k] = point
            elif self._as_stated:  # if rounding was settled, an exact point may miss a row too
                flat[k] = floats(self._polytope.minimise_exactly(objectives[k], point=True)[1])
        return flat.reshape(points.shape)


def _moved(rows: Explicit, point: Array, tolerance: float) -> Array | None:
    """A point nearby that meets the rows, or None.

    It is found by least squares on the tight rows, with each row and step relative to its size.
    """
    from scipy.sparse import csr_array, vstack
    from scipy.sparse.linalg import lsqr

    (values, sizes), used = rows.operators, np.flatnonzero(point)
    moved, tight = point.copy(), np.zeros(rows.count, bool)
    for _ in range(MAX_ROUNDS):
        lifted = np.append(moved, moved.sum())
        slack, size = values @ lifted, sizes @ lifted
        if (slack >= -tolerance * size).all():
            return moved if abs(moved - point).sum() <= MAX_MOVE else None
        tight |= slack < tolerance * size
        terms = csr_array(values[tight][:, used]) / size[tight, None]
        total = np.full((1, len(used)), 10 * tight.sum() ** 0.5)  # outweighs them, and so is kept
        terms, right = (
            vstack([terms, csr_array(total)]) * moved[used],
            np.append(-slack[tight] / size[tight], 0),
        )
        step = lsqr(terms, right / tolerance, DAMPING, 0, 0, 0, MAX_STEPS)[0] * tolerance
        moved[used] *= 1 + step.clip(-0.5, 0.5)
    return None
