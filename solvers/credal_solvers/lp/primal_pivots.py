"""The revised primal simplex method in NumPy, to finish from a basis that HiGHS takes for optimal.

HiGHS's tolerance is a share of the largest cost. If costs span many orders of magnitude and the
optimum avoids the large ones, it stops far too soon. Here each reduced cost is judged beside its
own terms. Every pivot inverts the basis afresh, which is quick only for a program with few rows.
"""

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# A sum this small, relative to its terms, may be noise.
NOISE = 1e-11
# With more rows, these pivots take as long as iterative refinement in exact arithmetic.
MAX_ROWS = 64
# HiGHS may have stopped too soon if the costs at its point are below this share of the largest.
SMALL_COST = 1e-4


def may_improve(cost: Array, x: Array) -> bool:
    """Whether a point avoids all the large costs, and is not plainly optimal."""
    sizes = abs(cost)
    terms = sizes @ x
    return bool(terms < SMALL_COST * sizes.max() * x.max() and (terms > 0 or cost.min() < 0))


def improved(matrix: Array, equal: Array, cost: Array, basis: Array) -> Array:
    """A basis of a `Program` that may be better than this feasible one. Nothing here is proved."""
    height, width = matrix.shape
    columns = np.hstack([matrix, -np.eye(height)])
    cost, fixed = np.append(cost, np.zeros(height)), np.append(np.zeros(width, bool), equal)
    sizes, basic = abs(columns), np.flatnonzero(basis)
    for _ in range(100 + 10 * height):
        try:
            inverse = np.linalg.inv(columns[:, basic])
        except np.linalg.LinAlgError:
            return basis
        y = cost[basic] @ inverse
        y[basic[basic >= width] - width] = 0
        reduced = cost - y @ columns + NOISE * (abs(y) @ sizes)
        reduced[basic] = reduced[fixed] = 0
        if not reduced[entering := reduced.argmin()] < 0:
            break
        falls = inverse @ columns[:, entering]
        falls = np.where(fixed[basic], abs(falls), falls)
        blocking = np.flatnonzero(falls > NOISE * abs(falls).max())
        if not len(blocking):
            break
        basic[blocking[(inverse[blocking, -1] / falls[blocking]).argmin()]] = entering
    return np.bincount(basic, minlength=len(basis)) > 0
