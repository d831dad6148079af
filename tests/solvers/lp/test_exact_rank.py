"""Ranks and kernels of integer matrices, against elimination in fractions."""

import numpy as np
import pytest

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import fractions
from credal_solvers.lp import exact_rank
from credal_solvers.lp.exact_lu import echelon


def rank(matrix):
    return len(echelon(fractions(matrix))) if matrix.size else 0


@pytest.mark.parametrize("unlucky", [False, True])
def test_rows_span_and_points_reach_the_kernel(unlucky):
    rng = np.random.default_rng(0)
    first_prime = exact_rank.PRIME_LIMIT - 39
    for _ in range(60):
        height, inner, width = rng.integers(1, 8, 3)
        left, right = rng.integers(-3, 4, (height, inner)), rng.integers(-3, 4, (inner, width))
        matrix = (left @ right).astype(object)
        if unlucky:  # the rank is greater than it seems modulo that prime
            matrix += (rng.random(matrix.shape) < 0.2).astype(object) * first_prime
        rows = (basis := exact_rank.RowBasis(matrix)).rows
        multipliers = basis.cancelled(given := rng.integers(1, 10**6, height)).fractions()
        assert not (multipliers @ matrix).any() and not np.delete(multipliers - given, rows).any()
        assert len(rows) == rank(matrix[rows]) == rank(matrix)
        start = rng.integers(1, 10**6, width).astype(object)
        point = exact_rank.kernel_point(matrix, start).fractions()
        assert not (matrix @ point).any()
        assert (point != start).sum() <= rank(matrix)


def test_a_full_product_is_exact():
    rng = np.random.default_rng(0)
    array, vector = rng.integers(-9, 9, (20, 30)) / 7, fractions(rng.random(30))
    matrix = Matrix.of(array) + Matrix.of(np.full((20, 30), 0.1))
    assert (matrix.dot(vector) == (fractions(array) + fractions(0.1)) @ vector).all()
