"""Minima over a tiny polytope as a matrix product with its vertices, which are found exactly.

They are enumerated in integers, so none is missed, and the only error in a minimum is the rounding
of one short dot product.
"""

import math
from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Array, Ratios, fractions
from credal_solvers.arithmetic.tolerances import CANCELLATION_RTOL, UNDERFLOW
from credal_solvers.lp.extreme_rays import extreme_rays
from credal_solvers.runtime.parallel import chunks

# A product of two numbers between this and its inverse can neither underflow nor overflow.
LEAST_FACTOR = UNDERFLOW**0.5
# This many products at a time stay in the processor's cache.
BLOCK_ENTRIES = 2**16


class Vertices(NamedTuple):
    """A polytope's vertices, one a row.

    Attributes:
        integers: Their numerators, and last their denominator.
        points: The nearest floats.
    """

    integers: Array
    points: Array


def most_vertices(inequalities: int, dimension: int) -> int:
    """The most vertices that a polytope can have, by McMullen's (1970) upper bound theorem."""
    halves = dimension // 2, (dimension + 1) // 2
    return sum(
        math.comb(inequalities - other - extra, half - extra)
        for half, other, extra in [(*halves, 0), (*halves[::-1], 1)]
        if half >= extra and inequalities - other - extra >= 0
    )


def vertices(rows: Matrix, equal: Array, image: Matrix, total: Matrix) -> Vertices | None:
    """The images of the vertices of `{x >= 0 : rows x >= 0 (= 0 where equal), total x = 1}`.

    None if the image is unbounded, or has coordinates too small or too large to multiply safely.
    """
    order = np.argsort(~equal, kind="stable")  # equalities first, since they leave the fewest rays
    cuts = _integers(rows)[order].tolist()
    rays = np.array(extreme_rays(cuts, equal[order], rows.shape[1]), object)
    images = rays @ _integers(Matrix.blocks([[image], [total]])).T
    images = images[images.any(axis=1)]
    try:
        points = (images[:, :-1] / images[:, -1:]).astype(float)
    except (ZeroDivisionError, OverflowError):
        return None
    underflows = np.count_nonzero(points) < np.count_nonzero(images[:, :-1])
    return Vertices(images, points) if _are_safe(points) and not underflows else None


def minima(
    listed: Vertices, objectives: Array, rtol: float, where: bool
) -> tuple[Array, Array | None]:
    """Each objective's least value on the `listed` vertices, and if asked, one that attains it.

    A value is zero if its terms cancel, and NaN if it is in doubt at the edge of the floats' range.
    """
    integers, points = listed
    values, best = np.empty(len(objectives)), np.empty(len(objectives) * where, np.intp)
    blocks = chunks(len(objectives), len(points), BLOCK_ENTRIES)
    # One buffer serves all blocks, since fresh memory costs more than the product does.
    buffer = np.empty((len(points), blocks[0].stop))
    # `argmin` is slow across rows, so the last vertex that attains the minimum is found by number.
    numbers = np.arange(len(points), dtype=np.int16)[:, None]
    for block in blocks:
        products = np.matmul(points, objectives[block].T, out=buffer[:, : block.stop - block.start])
        products.min(axis=0, out=values[block])
        if where:
            best[block] = ((products == values[block]) * numbers).max(axis=0)
    # Each term carries the rounding of both factors and of the sum, at half an epsilon each.
    rounding = (points.shape[1] + 3) * EPS / 2
    # One error bound for the whole batch settles most values. The rest get a bound for each point.
    low, high = objectives.min(), objectives.max()
    most_terms = max(high, -low) * points.sum(axis=1).max()
    close = np.flatnonzero(~(abs(values) > (2 * rounding * most_terms + UNDERFLOW) / rtol))
    if len(close) and not low < 0 < high and 2 * rounding <= rtol and _are_safe(objectives):
        close = close[:0]  # terms of one sign, as for events, cannot cancel
    for block in chunks(len(close), len(points), BLOCK_ENTRIES):
        values[close[block]] = _checked_minima(points, objectives[close[block]], rounding, rtol)
    # The few values that are still in doubt are found in integers.
    for at in close[np.isnan(values[close])]:
        if abs(objectives[at]).max() < 1 / LEAST_FACTOR:
            top, bottom = Ratios.of(fractions(objectives[at]))
            means = integers[:, :-1] @ top / (integers[:, -1] * bottom)
            if abs(means[least := means.argmin()]) > UNDERFLOW:
                values[at], best[at : at + 1] = means[least], least
    return values, points[best] if where else None


def _checked_minima(points: Array, objectives: Array, rounding: float, rtol: float) -> Array:
    """The least values, or NaN where a bound on each product's error leaves one in doubt."""
    products, sizes = points @ objectives.T, abs(objectives)
    terms = points @ sizes.T
    errors = rounding * terms
    highs = products + errors
    low, high, values = (products - errors).min(axis=0), highs.min(axis=0), products.min(axis=0)
    doubtful = np.flatnonzero(~(high - low <= rtol * abs(values)) | np.isinf(values))
    least = highs[:, doubtful].argmin(axis=0)
    cancelled = np.maximum(-low, high)[doubtful] / CANCELLATION_RTOL < terms[least, doubtful]
    values[doubtful] = np.where(cancelled, 0, np.nan)
    if (tiny := (sizes > 0) & (sizes < LEAST_FACTOR)).any():
        values[tiny.any(axis=1)] = np.nan
    return values


def _are_safe(factors: Array) -> bool:
    """Whether all are zero, or of a size from `LEAST_FACTOR` to its inverse."""
    sizes = abs(factors)
    return bool(sizes.max() <= 1 / LEAST_FACTOR and ((sizes >= LEAST_FACTOR) | (sizes == 0)).all())


def _integers(matrix: Matrix) -> Array:
    """A positive multiple of the matrix, in integers."""
    array = np.zeros(matrix.shape, object)
    np.add.at(array, (matrix.row, matrix.column), Ratios.of(matrix.exact_values).top)
    return array
