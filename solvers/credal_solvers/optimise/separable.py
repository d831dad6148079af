"""The minimum of a smooth separable function, such as negative entropy, over a polytope.

This is Mehrotra's (1992) predictor-corrector interior-point method. The objective's Hessian only
adds to the diagonal of the normal equations (Saunders and Tomlin 1996). The points are only
candidates, which the caller checks.
"""

from collections.abc import Callable, Iterator

import numpy as np

from credal_solvers.arithmetic.matrix import Entries
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.analytic_centre import step_length, unit_rows
from credal_solvers.lp.normal_equations import NormalEquations
from credal_solvers.lp.superlu import regularised_lu
from credal_solvers.optimise.section import Candidate, Section

# Most sets take about 15 steps. A posterior may take three more for each order of its likelihood.
MAX_STEPS = 300
# A step goes at most this share of the way to the boundary.
TO_BOUNDARY = 0.99
# Iterates are offered once the duality gap is below the first share of the objective's size, and
# the search ends when it is below the second.
OFFERED_GAP, LAST_GAP = 1e-12, 1e-15
# Proximal terms keep the equations solvable as the gap closes (Friedlander and Orban 2012).
PRIMAL_RIDGE, DUAL_RIDGE = 1e-12, 1e-7
# The normal equations serve until a solution is off by this share. The augmented system then takes
# over, which is slower but far better conditioned, and so needs only this dual ridge.
SOLVE_RTOL, AUGMENTED_RIDGE = 1e-2, 1e-12
# A matrix is tall if it has this many rows for each column.
TALL = 1.5
# The gap is measured against an entropy of at least this.
LEAST_ENTROPY = 1e-4
# The least slack at the start, in a row of length one.
LEAST_SLACK = 1e-3

# Given `force` and `missing`, the `dx` and `dy` for which `dx = weight * (force + A' dy)` and
# `A dx + diagonal * dy = missing`. Here `A` has no slacks.
Solver = Callable[[Array, Array], tuple[Array, Array]]

# At a point, the objective's slope, the diagonal of its Hessian, and its size. The ridges suit
# a size of about one.
Derivatives = Callable[[Array], tuple[Array, Array, float]]


class _Constraints:
    """`A x = right`, where `x` holds the columns and then the inequalities' slacks."""

    def __init__(self, entries: Entries, equal: Array, right: Array, width: int) -> None:
        self._free, self._right, self._width = np.flatnonzero(~equal), right, width
        self._entries = entries
        self.is_accurate = True  # whether the last solution of the normal equations was accurate
        self.is_augmented = False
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
        diagonal = np.zeros(len(residual))
        diagonal[free] = weight[width:]
        if self.is_augmented:
            solve = self._by_augmented_system(weight[:width], diagonal, x[:width])
        else:
            solve = self._by_normal_equations(weight[:width], diagonal + DUAL_RIDGE)

        def direction(force: Array) -> tuple[Array, Array]:
            drift, missing = weight[width:] * force[width:], residual.copy()
            missing[free] += x[width:] + drift
            dx, dy = solve(force[:width], missing)
            return np.concatenate([dx, drift - weight[width:] * dy[free]]), dy

        return direction

    def _by_normal_equations(self, weight: Array, diagonal: Array) -> Solver:
        sides = (1 / diagonal, 1 / weight) if self._tall else (weight, diagonal)
        normal, roughly = self._normal, self._normal.factorised(*sides)

        def refined(right: Array) -> Array:
            found = roughly(right)
            product = normal.matrix @ (sides[0] * (normal.transposed @ found))
            change = roughly(right - product - sides[1] * found)
            self.is_accurate = bool(abs(change).max() <= SOLVE_RTOL * abs(found).max())
            return found + change

        def solve(force: Array, missing: Array) -> tuple[Array, Array]:
            if self._tall:
                dx = refined(force + self._transposed @ (missing / diagonal))
                return dx, (missing - self._matrix @ dx) / diagonal
            dy = refined(missing - self._matrix @ (weight * force))
            return weight * (force + self._transposed @ dy), dy

        return solve

    def _by_augmented_system(self, weight: Array, diagonal: Array, units: Array) -> Solver:
        """The columns are taken in `units`, since in a posterior they can grow by many orders."""
        from scipy.sparse import csc_array

        (row, column, value, _), norms = unit_rows(self._entries, units, len(diagonal))
        row, own = len(units) + row, np.arange(len(units) + len(diagonal))
        values = [value, value, -(units**2) / weight, diagonal / norms**2 + AUGMENTED_RIDGE]
        places = np.concatenate([row, column, own]), np.concatenate([column, row, own])
        square = csc_array((np.concatenate(values), places))
        factors = regularised_lu(square, "symmetric")

        def solve(force: Array, missing: Array) -> tuple[Array, Array]:
            right = np.append(-force * units, missing / norms)
            found = np.nan * right
            if factors:
                found = factors.solve(right)
                found += factors.solve(right - square @ found)
            return found[: len(units)] * units, found[len(units) :] / norms

        return solve


def _of_entropy(p: Array) -> tuple[Array, Array, float]:
    """The `Derivatives` of `sum(p log p)`, but for a constant in the slope."""
    logs = np.log(p, where=p > 0, out=np.zeros(len(p)))
    return logs, 1 / p, LEAST_ENTROPY - p @ logs


def candidates(
    section: Section, derivatives: Derivatives = _of_entropy, last_gap: float = LAST_GAP
) -> Iterator[Candidate]:
    """Ever closer approaches to the minimum. Call it with float errors ignored."""
    polytope = section.polytope
    entries, equal, scale, support, columns, factor = section.separable
    height, width = polytope.solver.program.shape
    unit, norms = unit_rows(entries, scale, len(equal))
    rows = _Constraints(unit, equal, (np.arange(len(equal)) == height - 1) / norms, len(scale))
    x, y, factor = rows.start(), np.zeros(len(equal)), factor * scale[columns]
    z = 1 / (len(x) * x)  # the multipliers of `x >= 0`
    gradient, curvature = np.zeros((2, len(x)))
    p = np.zeros(len(polytope.support))
    for _ in range(MAX_STEPS):
        p[support], gap = factor * x[columns], x @ z
        slope, bend, size = derivatives(p)
        gradient[columns] = factor * slope[support]
        curvature[columns] = factor * bend[support] * factor
        weight = 1 / (curvature + z / x + PRIMAL_RIDGE / np.maximum(x, 1) ** 2)
        direction, reduced = rows.newton(x, weight), gradient - rows.combined(y)
        if gap <= OFFERED_GAP * size:
            met = x + direction(0 * x)[0]
            slope[support] += (z - reduced)[columns] / factor
            if found := section.candidate(met[:width] * scale[:width], (y / norms)[:height], slope):
                yield found
        if not gap > last_gap * size:
            return
        # The predictor aims at `x z = 0`. How far it gets sets the corrector's aim.
        aim = np.zeros(len(x))
        for _ in range(2):
            dx, dy = direction(aim / x - reduced)
            dz = (aim - z * dx) / x - z
            primal, dual = step_length(x, dx, TO_BOUNDARY), step_length(z, dz, TO_BOUNDARY)
            share = (x + primal * dx) @ (z + dual * dz) / gap
            aim = max(share**3, 1e-3) * gap / len(x) - dx * dz
        if rows.is_accurate or rows.is_augmented:
            x, y, z = x + primal * dx, y + dual * dy, z + dual * dz
        else:
            rows.is_augmented = True
