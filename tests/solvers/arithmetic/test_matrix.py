"""Entries whose terms nearly cancel are those of exact arithmetic."""

import numpy as np
import pytest

from credal_solvers.arithmetic.matrix import Matrix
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
