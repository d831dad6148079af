"""Sifting, as in `sifting`, with the compiled simplex method on each working set of columns.

On moments over a fine grid, the dual simplex method moves along the grid a column at a time, so
its time is quadratic in the width. Here each round adds the best column from every stretch of the
grid, which homes in on all points of the optimum at once.
"""

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.lp import dense_simplex
from credal_solvers.lp.program import Program
from credal_solvers.runtime.jit import kernel_of

# A round adds a column from each of this many stretches.
STRETCHES = 64
MAX_ROUNDS = 40


def solve(program: Program, cost: Array, x: Array, y: Array) -> bool:
    """Write a point and multipliers over the zeros in `x` and `y`, or return False.

    An artificial column, which is the interior point at a raised cost, keeps every round feasible.
    """
    assert program.inside is not None
    (matrix, sizes), (height, width) = program.operators, program.shape
    artificial = np.where(program.equal, 0, matrix @ program.inside)
    artificial[-1], artificial_cost = 1, cost @ program.inside + abs(cost) @ program.inside
    # `reduced` is a flat view of `stretches`, whose padding stays infinite.
    length = -(-width // STRETCHES)
    stretches = np.full((-(-width // length), length), np.inf)
    starts, reduced = np.arange(0, width, length), stretches.reshape(-1)[:width]
    reduced[:] = cost
    columns = starts + stretches.argmin(axis=1)
    for _ in range(MAX_ROUNDS):
        work = dense_simplex.workspace(np.c_[matrix[:, columns], artificial], program.equal)
        costs = np.append(cost[columns], artificial_cost)[:, None]
        point, multipliers = np.zeros(costs.shape), np.zeros((height, 1))
        kernel_of(dense_simplex.solve_batch)(work, costs, point, multipliers)
        if not point.any():
            return False
        np.subtract(cost, multipliers[:, 0] @ matrix, out=reduced)
        reduced[columns] = 0
        best = starts + stretches.argmin(axis=1)
        rounding = 8 * EPS * (abs(cost[best]) + abs(multipliers[:, 0]) @ sizes[:, best])
        if not len(entering := best[reduced[best] < -rounding]):
            if solved := not point[-1, 0]:
                x[columns], y[:] = point[:-1, 0], multipliers[:, 0]
            return solved
        columns = np.append(columns, entering)
    return False
