"""The point of greatest entropy in a polytope, by a primal-dual interior-point method.

This is Mehrotra's (1992) predictor-corrector method. The objective is separable, so its Hessian
only adds to the diagonal of the normal equations (Saunders and Tomlin 1996). The points are only
candidates, which the caller checks.
"""

from collections.abc import Callable, Iterator

import numpy as np

from credal_solvers.arithmetic.matrix import Entries
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.analytic_centre import unit_rows
from credal_solvers.lp.normal_equations import NormalEquations
from credal_solvers.optimise.section import Candidate, Section

MAX_STEPS = 80
# A step goes at most this share of the way to the boundary.
TO_BOUNDARY = 0.99
# Iterates are offered once the duality gap is below the first share of the entropy, and the search
# ends when it is below the second.
OFFERED_GAP, LAST_GAP = 1e-12, 1e-15
# Proximal terms keep the equations solvable as the gap closes (Friedlander and Orban 2012).
PRIMAL_RIDGE, DUAL_RIDGE = 1e-12, 1e-7
# The primal one slows progress, so it starts small. It grows by this factor, up to the limit, when
# a solution of the equations is off by more than this share.
RIDGE_GROWTH, MAX_RIDGE, SOLVE_RTOL = 100, 1e-5, 1e-2
# A matrix is tall if it has this many rows for each column.
TALL = 1.5
# The gap is measured against an entropy of at least this.
LEAST_ENTROPY = 1e-4
# The least slack at the start, in a row of length one.
LEAST_SLACK = 1e-3


class _Constraints:
    """`A x = right`, where `x` holds the columns and then the inequalities' slacks."""

    def __init__(self, entries: Entries, equal: Array, right: Array, width: int) -> None:
        self._free, self._right, self._width = np.flatnonzero(~equal), right, width
        self.is_accurate = True  # whether the last solution of Newton's equations was accurate
        # The normal equations are formed on the shorter side of the matrix.
        self._tall = len(equal) > TALL * width
        if self._tall:
            order = np.argsort(entries.column, kind="stable")
            row, column, value, size = (part[order] for part in entries)
            self._normal = NormalEquations(Entries(column, row, value, size), (width, len(equal)))
            self._matrix, self._transposed = self._normal.transposed, self._normal.matrix
        else:
            self._normal = NormalEquations(entries, (len(equal), width))
            self._matrix, self._transposed = self._normal.matrix, self._normal.transposed

    def start(self) -> Array:
        """The point at which each column is one."""
        ones = np.ones(self._width)
        return np.append(ones, (self._matrix @ ones)[self._free].clip(LEAST_SLACK))

    def combined(self, y: Array) -> Array:
        """`A' y`."""
        return np.concatenate([self._transposed @ y, -y[self._free]])

    def newton(self, x: Array, weight: Array) -> Callable[[Array], tuple[Array, Array]]:
        """For each `force`, the `dx = weight * (force + A' dy)` that meets the rows, and `dy`."""
        width, free = self._width, self._free
        residual = self._right - self._matrix @ x[:width]
        own, diagonal = weight[:width], np.full(len(residual), DUAL_RIDGE)
        diagonal[free] += weight[width:]
        sides = (1 / diagonal, 1 / own) if self._tall else (own, diagonal)
        normal, roughly = self._normal, self._normal.factorised(*sides)

        def solve(right: Array) -> Array:
            found = roughly(right)
            product = normal.matrix @ (sides[0] * (normal.transposed @ found))
            change = roughly(right - product - sides[1] * found)  # iterative refinement
            self.is_accurate = bool(abs(change).max() <= SOLVE_RTOL * abs(found).max())
            return found + change

        def direction(force: Array) -> tuple[Array, Array]:
            drift, missing = weight * force, residual.copy()
            missing[free] += x[width:] + drift[width:]
            if self._tall:
                dx = solve(force[:width] + self._transposed @ (missing / diagonal))
                dy = (missing - self._matrix @ dx) / diagonal
            else:
                dy = solve(missing - self._matrix @ drift[:width])
                dx = drift[:width] + own * (self._transposed @ dy)
            return np.concatenate([dx, drift[width:] - weight[width:] * dy[free]]), dy

        return direction


def candidates(section: Section) -> Iterator[Candidate]:
    """Ever closer approaches to the least `sum(p log p)`. Call it with float errors ignored."""
    polytope = section.polytope
    entries, equal, scale, support, columns, factor = section.separable
    height, width = polytope.solver.program.shape
    unit, norms = unit_rows(entries, scale, len(equal))
    rows = _Constraints(unit, equal, (np.arange(len(equal)) == height - 1) / norms, len(scale))
    x, y, factor = rows.start(), np.zeros(len(equal)), factor * scale[columns]
    z = 1 / (len(x) * x)  # the multipliers of `x >= 0`
    ridge, (gradient, curvature) = PRIMAL_RIDGE, np.zeros((2, len(x)))
    for _ in range(MAX_STEPS):
        p = factor * x[columns]
        logs, gap = np.log(p), x @ z
        gradient[columns], curvature[columns] = factor * logs, factor / x[columns]
        weight = 1 / (curvature + z / x + ridge / np.maximum(x, 1) ** 2)
        size = LEAST_ENTROPY - p @ logs
        direction, reduced = rows.newton(x, weight), gradient - rows.combined(y)
        if gap <= OFFERED_GAP * size:
            met, slope = x + direction(0 * x)[0], np.zeros(len(polytope.support))
            slope[support] = logs + (z - reduced)[columns] / factor
            if found := section.candidate(met[:width] * scale[:width], (y / norms)[:height], slope):
                yield found
        if not gap > LAST_GAP * size:
            return
        # The predictor aims at `x z = 0`. How far it gets sets the corrector's aim.
        aim = np.zeros(len(x))
        for _ in range(2):
            dx, dy = direction(aim / x - reduced)
            dz = (aim - z * dx) / x - z
            step = TO_BOUNDARY / max(-(dx / x).min(), -(dz / z).min(), TO_BOUNDARY)
            share = (x + step * dx) @ (z + step * dz) / gap
            aim = max(share**3, 1e-3) * gap / len(x) - dx * dz
        if rows.is_accurate or ridge * RIDGE_GROWTH > MAX_RIDGE:
            x, y, z = x + step * dx, y + step * dy, z + step * dz
        else:
            ridge *= RIDGE_GROWTH
