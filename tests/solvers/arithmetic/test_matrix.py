"""Entries whose terms nearly cancel are those of exact arithmetic."""

import numpy as np
import pytest

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rounding import are_typed, is_typed
from tests.support import seeds


@pytest.mark.parametrize("width", [5, 400])
@pytest.mark.parametrize("seed", seeds(3))
def test_terms_that_cancel_are_added_exactly(width, seed):
    rng, matrix = np.random.default_rng(seed), Matrix.zeros(4, width)
    for a in 0.3, 1 / 3, *rng.random(2):
        places = Matrix.of(rng.random((4, width)) < 0.4)
        matrix += places * a + places * (1 - a) - places
    assert (matrix.dense() == matrix.dense(exact=True).astype(float)).all()
    assert matrix.values.dtype == float and matrix.entries.value.all()


@pytest.mark.parametrize("unit", [1, 1000, 10**6, 7])
@pytest.mark.parametrize("seed", seeds(3))
def test_rows_scaled_to_integers_are_the_typed_ones(unit, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(-30, 30, (2, 6, 4)) * (rng.random((2, 6, 4)) < 0.4) / unit
    matrix, found = Matrix.of(first) + Matrix.of(second), np.zeros((6, 4), object)
    row, column, values, scales = matrix.integers
    found[row, column] = values
    assert (found == matrix.dense(exact=True) * scales[:, None]).all() and values.all()


@pytest.mark.parametrize("seed", seeds(3))
def test_typed_numbers_are_recognised_in_an_array_as_one_by_one(seed):
    rng = np.random.default_rng(seed)
    plain, q = 10 ** rng.uniform(-40, 3, 500), rng.integers(1, 2 * 10**6, 500)
    decimals = [float(f"{value:.{rng.integers(1, 15)}g}") for value in plain]
    values = np.concatenate([plain, decimals, rng.integers(-3 * q, 12 * q) / q, [0, 1e-310, 1e300]])
    assert are_typed(values).tolist() == [*map(is_typed, values.tolist())]
