"""Proving that a float vertex is a true one, by finding a multiple of it in small integers.

Round bounds on events meet in degenerate vertices, at which floats cannot tell a tight row from one
that is just violated. But their coordinates are simple fractions, which rational reconstruction
recovers. The rows can then be checked without rounding. The proof is that check alone, so a wrong
guess at the fractions can only fail it.
"""

from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# A coordinate is taken for a fraction that it matches to this share of the largest coordinate.
MATCH = 1e-13
# The search ends beyond this common denominator, where any number has a match.
MOST_DENOMINATOR = 1e6
# A point is near its reconstruction if each coordinate agrees to this share of itself.
NEAR = 1e-10


def are_exact(rows: Any, sizes: Any, points: Array, tight: Array) -> Array:
    """Whether each point is near one at which `rows @ x >= 0` exactly, with zero where `tight`.

    The two points have the same zeros and the same tight rows, so multipliers on those rows give
    them the same value.

    Args:
        rows: A dense or sparse matrix of integers, held as floats.
        sizes: Their magnitudes.
        points: Nonnegative points, one a column.
        tight: A mask with an entry for each row and point.
    """
    points = points / points.max(axis=0)
    points *= _common_denominators(points)
    whole = np.rint(points)
    slack, is_near = rows @ whole, (abs(points - whole) <= NEAR * whole).all(axis=0)
    is_unrounded = sizes @ whole < 2**53
    holds = is_unrounded & np.where(tight, slack == 0, slack >= 0)
    return np.asarray(is_near & holds.all(axis=0))


def _common_denominators(points: Array) -> Array:
    """For each column, a multiple that makes it whole, or else one beyond `MOST_DENOMINATOR`."""
    common, going = np.ones(points.shape[1]), np.arange(points.shape[1])
    while len(going):
        multiples = points[:, going] * common[going]
        rest = abs(multiples - np.rint(multiples)).max(axis=0)
        factors = _denominators(rest, MATCH * common[going])
        common[going] *= factors
        going = going[(factors > 1) & (common[going] <= MOST_DENOMINATOR)]
    return common


def _denominators(values: Array, tolerance: Array) -> Array:
    """That of the first convergent within `tolerance` of each value, by Euclid's algorithm."""
    q, q_before = np.ones(len(values)), np.zeros(len(values))
    rest, rest_before = values, np.ones(len(values))  # how far `q * value` is from whole
    while (going := rest > tolerance * q).any():
        term, after = np.divmod(rest_before, np.where(going, rest, np.inf))
        q, q_before = np.where(going, term * q + q_before, q), q
        rest, rest_before = after * going, rest
    return q
