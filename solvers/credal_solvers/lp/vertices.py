"""Minima over a tiny polytope as a matrix product with its vertices, which are found exactly.

They are enumerated in integers, so none is missed, and the only error in a minimum is the rounding
of one short dot product.
"""

import math

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Array, Ratios
from credal_solvers.arithmetic.tolerances import CANCELLATION_RTOL, UNDERFLOW
from credal_solvers.lp.extreme_rays import extreme_rays

# A product of two numbers between this and its inverse can neither underflow nor overflow.
LEAST_FACTOR = UNDERFLOW**0.5


def most_vertices(inequalities: int, dimension: int) -> int:
    """The most vertices that a polytope can have, by McMullen's (1970) upper bound theorem."""
    halves = dimension // 2, (dimension + 1) // 2
    return sum(
        math.comb(inequalities - other - extra, half - extra)
        for half, other, extra in [(*halves, 0), (*halves[::-1], 1)]
        if half >= extra and inequalities - other - extra >= 0
    )


def vertices(rows: Matrix, equal: Array, image: Matrix, total: Matrix) -> Array | None:
    """The images of the vertices of `{x >= 0 : rows x >= 0 (= 0 where equal), total x = 1}`.

    Each is a row of the nearest floats. The result is None if the image is unbounded, or has
    coordinates too small or too large to multiply safely.
    """
    order = np.argsort(~equal, kind="stable")  # equalities first, since they leave the fewest rays
    cuts = _integers(rows)[order].tolist()
    rays = np.array(extreme_rays(cuts, equal[order], rows.shape[1]), object)
    images = rays @ _integers(Matrix.blocks([[image], [total]])).T
    images = images[images.any(axis=1)]
    points, mass = images[:, :-1], images[:, -1:]
    ratio = int(1 / LEAST_FACTOR)
    if ((points > ratio * mass) | ((points > 0) & (ratio * points < mass))).any():
        return None
    return (points / mass).astype(float)


def minima(
    points: Array, objectives: Array, rtol: float, where: bool
) -> tuple[Array, Array | None]:
    """Each objective's least value on the points, and if asked, a point that attains it.

    A value is NaN if rounding leaves it in doubt, and zero if its terms cancel.
    """
    # Each term carries the rounding of both factors and of the sum, at half an epsilon each.
    rounding = (points.shape[1] + 3) * EPS / 2
    products = points @ objectives.T
    values = products.min(axis=0)
    best = products.argmin(axis=0) if where else None
    # One error bound for the whole batch settles most values. The rest get a bound for each point.
    most_terms = max(objectives.max(), -objectives.min()) * points.sum(axis=1).max()
    sure = abs(values) * rtol > 2 * rounding * most_terms + UNDERFLOW
    if len(close := np.flatnonzero(~sure)):
        products, sizes = products.take(close, axis=1), abs(objectives.take(close, axis=0))
        terms = points @ sizes.T
        errors = rounding * terms
        highs = products + errors
        low, high, value = (products - errors).min(axis=0), highs.min(axis=0), values[close]
        doubtful = np.flatnonzero(~(high - low <= rtol * abs(value)) | np.isinf(value))
        least = highs[:, doubtful].argmin(axis=0)
        cancelled = np.maximum(-low, high)[doubtful] / CANCELLATION_RTOL < terms[least, doubtful]
        value[doubtful] = np.where(cancelled, 0, np.nan)
        if (tiny := (sizes > 0) & (sizes < LEAST_FACTOR)).any():
            value[tiny.any(axis=1)] = np.nan
        values[close] = value
    return values, None if best is None else points[best]


def _integers(matrix: Matrix) -> Array:
    """A positive multiple of the matrix, in integers."""
    array = np.zeros(matrix.shape, object)
    np.add.at(array, (matrix.row, matrix.column), Ratios.of(matrix.exact_values).top)
    return array
