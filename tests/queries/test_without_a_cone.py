"""Posteriors of sets that have bounds, but neither a closed form nor a cone."""

import numpy as np
import pytest

from credal import CredalSet
from tests.representations.test_traits import projected


@pytest.mark.parametrize("exact", [False, True])
def test_a_small_marginal_of_a_large_model_is_updated(exact):
    m = projected(np.random.default_rng(0), 3, False)[0]
    assert not m.representation.has_cone
    likelihood, f = np.array([3, 1, 7]), np.array([1, -2, 4])
    posterior = m.update(likelihood)
    bound = posterior.lower(f, exact=exact)
    # The generalised Bayes equation changes sign at the bound.
    gains = [m.lower(likelihood * (f - float(bound) + step)) for step in (-1e-7, 1e-7)]
    assert gains[0] < 0 < gains[1]


def test_a_mixture_of_a_ball_and_an_lp_is_updated():
    ball = CredalSet.kullback_leibler([0.2, 0.3, 0.5], 0.1)
    m = CredalSet.mixture([ball, CredalSet.from_previsions([[1, 2, 0]], 0.5, 1)], [0.5, 0.5])
    likelihood, f = np.array([3, 1, 7]), np.array([1, -2, 4])
    bound = m.update(likelihood).lower(f)
    assert m.lower(likelihood * (f - bound)) == pytest.approx(0, abs=1e-8)
