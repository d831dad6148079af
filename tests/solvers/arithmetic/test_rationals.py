"""Floats are read as they were typed, alone or in an array."""

from fractions import Fraction

import numpy as np
import pytest

from credal_solvers.arithmetic.rationals import fraction, fractions
from tests.support import seeds


@pytest.mark.parametrize("seed", seeds(3))
def test_a_long_array_is_read_as_its_numbers_are_one_by_one(seed):
    rng = np.random.default_rng(seed)
    tops, bottoms = (10 ** rng.uniform(0, [[7], [6.2]], (2, 2000))).astype(int)
    computed = rng.normal(size=2000) * 10 ** rng.uniform(-20, 3, 2000)
    edges = [0, 5e-324, 1e-308, 1e308, 1e-6, 1 / 999_999, 9.999999999999998]
    values = np.concatenate([tops / bottoms, -tops / bottoms, computed, computed.round(9), edges])
    assert fractions(values).tolist() == [fraction(value) for value in values.tolist()]


def test_a_long_array_keeps_tenths_thirds_and_infinities():
    found = fractions(np.append([0.1, 1 / 3, -np.inf], np.sin(np.arange(500))))
    assert found[:3].tolist() == [Fraction(1, 10), Fraction(1, 3), -np.inf]
