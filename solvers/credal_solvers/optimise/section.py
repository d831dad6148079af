"""Checks on what an interior-point method proposes for a polytope: its point, and its multipliers.

Both are in the terms of the polytope's scaled `Program`.
"""

from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.tolerances import UNDERFLOW
from credal_solvers.lp.certificate import RESIDUAL_RTOL
from credal_solvers.lp.polytope import Polytope

# An interior-point method never reaches zero, so a coordinate this small may stand for it.
NEGLIGIBLE_COORDINATE = 1e-9
# How often a point is projected onto the rows that it violates.
PROJECTIONS = 3


class Candidate(NamedTuple):
    """A point that is feasible to within rounding, and what goes with it.

    Attributes:
        point: In the polytope's coordinates.
        multipliers: One for each row of the program.
        slope: The linear objective for which both are nearly optimal.
        gain: To first order, the most that this objective can have gained by that rounding.
    """

    point: Array
    multipliers: Array
    slope: Array
    gain: float


class Section:
    """The points `x >= 0` at which `rows @ x >= right_side`, with equality where marked `equal`."""

    def __init__(self, polytope: Polytope) -> None:
        self.polytope, self._solver = polytope, polytope.solver
        self.rows, self._sizes = self._solver.program.operators
        self.equal = self._solver.program.equal
        self.right_side = np.append(np.zeros(len(self.equal) - 1), 1)

    def start(self) -> Array:
        """An interior point, or a vertex if the interior point fails the check in floats."""
        if (point := self._verified(self._solver.inside)) is not None:
            return point
        nothing = np.zeros((1, len(self.polytope.support)))
        return self.polytope.minimise(nothing, points=True)[1][0]

    def candidate(self, x: Array, multipliers: Array, slope: Array) -> Candidate | None:
        """A solver's answer once `x` is made feasible, or None if that fails.

        `x` is projected onto the rows that it violates, and then moved towards the interior point.
        """
        x, rows, inside = np.maximum(x, 0), self.rows, self._solver.inside
        tight = self.equal.copy()
        for _ in range(PROJECTIONS):
            if (self._violations(x) <= RESIDUAL_RTOL * (self._sizes @ x)).all():
                break
            from scipy.sparse.linalg import lsmr

            miss = self.right_side - rows @ x
            tight |= miss > 0
            mobility, most = np.minimum(x / NEGLIGIBLE_COORDINATE, 1), 20 + 2 * tight.sum()
            step = lsmr(rows[tight] * mobility, miss[tight], atol=1e-9, btol=1e-9, maxiter=most)
            x = np.maximum(x + mobility * step[0], 0)
        short = (-(rows @ x) - RESIDUAL_RTOL * (self._sizes @ x))[~self.equal]
        room, failing = (rows @ inside)[~self.equal].clip(0), short > 0
        x += (short[failing] / (short + room)[failing]).max(initial=0) * (inside - x)
        if (point := self._verified(x)) is None or not np.isfinite(multipliers).all():
            return None
        gain = abs(multipliers) @ (self._violations(x) + EPS * (self._sizes @ x))
        return Candidate(point, multipliers, slope, gain)

    def lower_bound(self, slope: Array, multipliers: Array) -> float:
        """A value that `slope @ point` is nowhere below, by weak duality, for any multipliers.

        A reduced cost that may be negative is charged at its column's upper bound (Neumaier and
        Shcherbina 2004). So the bound is close only if the multipliers are nearly optimal.
        """
        solver, program = self._solver, self._solver.program
        if program.clipped or solver.image.entries.clipped:
            return -np.inf
        y, cost, size = np.where(self.equal, multipliers, multipliers.clip(0)), slope, abs(slope)
        with np.errstate(all="ignore"):
            if image := solver.scaled_image:
                cost, size = slope @ image[0], size @ image[1]
            rounding = (len(y) + len(slope) + 4) * EPS
            shortfall = y @ self.rows - cost + rounding * (size + abs(y) @ self._sizes) + UNDERFLOW
            charged = ~(shortfall <= 0)
            most = (solver.column_bounds / program.column_scale)[charged]
            bound = y[-1] - 2 * shortfall[charged] @ most  # twice, for the bounds' own rounding
        return float(bound) if np.isfinite(bound) else -np.inf

    def _violations(self, x: Array) -> Array:
        miss = self.right_side - self.rows @ x
        return np.where(self.equal, abs(miss), miss.clip(0))

    def _verified(self, x: Array) -> Array | None:
        """The image of `x` if it meets every row to within rounding, and otherwise None."""
        size = self._sizes @ (x + np.minimum(self._solver.inside, 1))
        holds = (self._violations(x) <= 1e-12 * size).all()
        return self._solver.points(x[:, None])[0] if holds else None
