"""A mixture's posterior, against Bayes' rule on every mixture of the parts' points."""

from itertools import product

import numpy as np
import pytest

from credal import CredalSet
from credal.representations.derived.combined import Mixture


def brute_force(weights, parts, likelihood, f):
    joints = [w @ np.array(points) * likelihood for w in weights for points in product(*parts)]
    return min(joint @ f / joint.sum() for joint in joints if joint.any())


@pytest.mark.parametrize("seed", range(8))
def test_evidence_within_one_block_leaves_only_its_conditional(seed):
    rng, blocks = np.random.default_rng(seed), np.arange(9) // 3 == np.arange(3)[:, None]
    parts = rng.random((3, 2, 9)) * blocks[:, None]
    parts /= parts.sum(-1, keepdims=True)
    weights, f = np.array([[0, 0.5, 0.5], [0.2, 0.7, 0.1]]), rng.normal(size=9)
    joint = CredalSet.mixture(
        list(map(CredalSet.from_vertices, parts)), CredalSet.from_vertices(weights)
    )
    for likelihood in blocks[0], blocks[1] * rng.random(9), np.arange(9) < 2, np.arange(9) < 4:
        posterior = joint.update(1.0 * likelihood)
        assert posterior.lower(f) == pytest.approx(brute_force(weights, parts, likelihood, f))
        least = (weights @ (parts @ likelihood).min(-1)).min()
        assert np.exp(posterior.log_evidence.lower) == pytest.approx(least)


def test_an_exact_part_does_not_make_the_posterior_exact():
    parts = [CredalSet.precise(p, exact=True) for p in ([1, 0, 0], [0, "1/4", "3/4"])]
    joint = CredalSet.mixture(parts, CredalSet.contamination([0.5, 0.5], 0.1))
    assert joint.condition({1, 2}).exact == joint.exact


def test_a_batch_of_mixtures_is_conditioned_in_floats(monkeypatch):
    rng = np.random.default_rng(0)
    parts, f = rng.dirichlet(np.ones(5), (2, 20, 3)), rng.normal(size=5)
    event, weights = np.arange(5) < 3, np.array([[0.3, 0.7]])
    joint = CredalSet.mixture(list(map(CredalSet.from_vertices, parts)), weights[0])
    expected = [brute_force(weights, parts[:, k], event, f) for k in range(20)]
    monkeypatch.setattr(Mixture, "minimise_exactly", None)
    np.testing.assert_allclose(joint.condition(event).lower(f), expected, rtol=1e-9)
