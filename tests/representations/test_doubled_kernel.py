"""The kernel on twice the outcomes gives the posterior for a likelihood within bounds."""

from itertools import product

import numpy as np
import pytest

from credal import CredalSet, Interval
from credal.representations.derived import posterior
from credal.representations.greedy import posterior_minima

PRIORS = {
    "contamination": lambda p: CredalSet.contamination(p, 0.1),
    "total variation": lambda p: CredalSet.total_variation(p, 0.2),
    "intervals": lambda p: CredalSet.from_intervals(p / 2, (p + 0.25).clip(0, 1)),
    "possibility": lambda p: CredalSet.from_possibility(p / p.max()),
    "p-box": lambda p: CredalSet.from_pbox(p.cumsum() ** 2, p.cumsum()),
    "masses": lambda p: CredalSet.from_masses(
        {frozenset({k, (k + 1) % 4}): p[k] for k in range(4)}
    ),
    "Wasserstein": lambda p: CredalSet.wasserstein(p, 0.3, abs(np.arange(4) - np.c_[:4])),
}


@pytest.mark.parametrize("build", PRIORS.values(), ids=PRIORS)
@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_best_vertex_and_corner(build, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    prior = build(rng.multinomial(16, np.ones(4) / 4) / 16)
    low, high = np.sort(rng.integers(0, 6, (2, 4)) * 10.0 ** -rng.choice([0, 0, 9], 4), axis=0)
    high, gambles = high + (seed % 2 or not low.all()) / 8, rng.normal(size=(20, 4))
    corners = np.array(list(product(*zip(low, high, strict=True))))
    joints = (prior.vertices()[:, None] * corners).reshape(-1, 4)
    joints = joints[joints.any(1)]
    expected = (joints / joints.sum(1, keepdims=True) @ gambles.T).min(0)

    rule, weights = prior.representation.greedy_rule(), np.append(low, high)[None]
    found = posterior_minima(rule, weights, np.tile(gambles, 2), 20, False, 1e-9, True)[0]
    certain = ~np.isnan(found)
    assert certain.any()
    np.testing.assert_allclose(found[certain], expected[certain], 1e-9)

    monkeypatch.setattr(posterior, "kernel_pays", lambda payoffs: True)
    updated = prior.update(Interval(low, high))
    np.testing.assert_allclose(updated.lower(gambles), expected, 1e-9)
    np.testing.assert_allclose((updated.argmin(gambles) * gambles).sum(1), expected, 1e-8)
