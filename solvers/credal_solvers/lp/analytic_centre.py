"""A point well inside a cone, by Newton's method for its analytic centre.

This is the primal-dual method from an infeasible start (Boyd and Vandenberghe 2004, 8.5.3 and
10.3). It takes up to about ten factorisations, where the simplex method takes a pivot for each row.
The point is only a candidate. In a cone without an interior the multipliers grow without bound,
along a proof that takes in all the rows and columns that must be zero (Güler and Ye 1993).
"""

from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Entries, row_maxima
from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.lp.normal_equations import NormalEquations

MAX_NEWTON_STEPS = 40
# Equalities are then met to the last digit by at most this many steps of iterative refinement.
MAX_REFINEMENTS = 8
# A step goes at most this share of the way to the boundary.
TO_BOUNDARY = 0.9
# Near a thin cone, a Newton step only doubles the multipliers. After a full one they are multiplied
# by this too, which is like lowering the barrier parameter.
EXTRAPOLATION = 3
# Slacks this small relative to their starting size mean that the cone has next to no interior.
VANISHING_SLACK = 1e-6
# Then a row or column is suspect if its multiplier is this share of the largest.
SUSPECT_SHARE = 1e-3
# A combination of the rows is clearly negative if it is so by this share of the largest multiplier.
CLEAR_SHARE = 1e-9


class Collapse(NamedTuple):
    """What seems to leave a cone without an interior. None of it is proved.

    Attributes:
        multipliers: They combine the suspect rows into about zero, or less at the dead columns.
        strain: The size of each row's part in that, which is zero unless it is suspect.
        dead: A mask of the columns that seem to be zero.
        seems_empty: Whether that combination is clearly negative at every column.
    """

    multipliers: Array
    strain: Array
    dead: Array
    seems_empty: bool


class Centre(NamedTuple):
    """The result of the search. Both fields are None if the method does not suit the matrix.

    Attributes:
        point: The last iterate, which is inside the cone unless there is a `collapse`.
        collapse: Why no point inside was found.
    """

    point: Array | None = None
    collapse: Collapse | None = None


def centre(entries: Entries, equal: Array, scale: Array) -> Centre:
    """Approach the minimum of `sum(x - log x) - sum(log slack)`, up to the first feasible point.

    Args:
        entries: The rows of the cone `x >= 0, rows x >= 0`.
        equal: A mask of the rows that are equalities.
        scale: The expected size of each column's value, which is taken as its unit.
    """
    height, width, free = len(equal), len(scale), np.flatnonzero(~equal)
    has_equalities = len(free) < height
    scale = _balanced(entries, equal, scale) if has_equalities else scale
    unit, norms = unit_rows(entries, scale, height)
    normal = NormalEquations(unit, (height, width))
    if not normal.cheap:
        return Centre()

    # In standard form the constraints are `A x = 0, x >= 0`, where `x` holds the columns and then
    # the slacks. `y` and `z` are their multipliers. `forward` applies A, `backward` its transpose.
    def forward(x: Array) -> Array:
        residual = normal.matrix @ x[:width]
        residual[free] -= x[width:]
        return residual

    def backward(y: Array) -> Array:
        return np.concatenate([normal.transposed @ y, -y[free]])

    x, z = np.ones((2, width + len(free)))
    y, diagonal = np.zeros((2, height))
    # At the centre `x z = 1`, and `z` equals the reduced cost `c - A' y`. Slacks have no cost `c`.
    reduced = cost = np.append(np.ones(width), np.zeros(len(free)))
    seems_empty = False
    for _ in range(MAX_NEWTON_STEPS):
        weight = x / z
        diagonal[free] = weight[width:]
        solve = normal.iterated(weight[:width], diagonal)
        drift = 1 / z - weight * reduced
        dy = solve(-forward(x + drift))
        change = backward(dy)
        dx, dz = drift + weight * change, reduced - change - z
        primal, dual = step_length(x, dx), step_length(z, dz)
        if not primal * dual > 0:  # the equations were singular, and gave NaN
            break
        x += primal * dx
        if primal == 1:  # a full step meets the constraints
            error = np.inf
            for _ in range(MAX_REFINEMENTS if has_equalities else 0):
                before, error = error, abs(residual := forward(x)).max()
                if not EPS * x.max() < error < before:
                    break
                x -= weight * backward(solve(residual))
            return Centre(x[:width] * scale)
        z, y, reduced = z + dual * dz, y + dual * dy, reduced - dual * change
        seems_empty = bool((reduced - cost).min() > CLEAR_SHARE * abs(y).max())
        if seems_empty or x.min() < VANISHING_SLACK:
            break
        if dual == 1:
            z, y = EXTRAPOLATION * z, EXTRAPOLATION * y
            reduced = cost + EXTRAPOLATION * (reduced - cost)
    least = SUSPECT_SHARE * max(abs(y).max(), z.max())
    strain = abs(y) * (abs(y) > least)
    return Centre(x[:width] * scale, Collapse(y / norms, strain, z[:width] > least, seems_empty))


def unit_rows(entries: Entries, scale: Array, height: int) -> tuple[Entries, Array]:
    """The entries with each column times its scale and each row of length one, and the lengths."""
    row, column, value, _ = entries
    value = value * scale[column]
    largest = row_maxima(row, abs(value), height)
    norms = largest * np.sqrt(np.bincount(row, (value / largest[row]) ** 2, height))
    value /= norms[row]
    return Entries(row, column, value, value), norms


def _balanced(entries: Entries, equal: Array, scale: Array) -> Array:
    """The scale, raised for each column that an equality defines as a sum of other columns."""
    row, column, value, _ = entries
    lone = (value < 0) & (equal & (np.bincount(row, value < 0, len(equal)) == 1))[row]
    sums = np.bincount(row, np.maximum(value, 0) * scale[column], len(equal))
    scale = scale.copy()
    np.maximum.at(scale, column[lone], sums[row[lone]] / -value[lone])
    return scale


def step_length(values: Array, change: Array, share: float = TO_BOUNDARY) -> float:
    """The length, at most one, of a step along `change` that keeps the values positive, or NaN."""
    return share / max(-(change / values).min(), share)
