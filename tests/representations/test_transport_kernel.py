"""The kernel for posteriors of Wasserstein balls, against exact arithmetic."""

import numpy as np
import pytest

from credal import CredalSet
from credal.representations.derived import posterior
from credal_solvers.arithmetic.rationals import floats
from tests.support import seeds


@pytest.fixture(autouse=True)
def always_by_kernel(monkeypatch):
    monkeypatch.setattr(posterior, "kernel_pays", lambda payoffs: True)


def hard_problem(rng):
    """Round numbers that spend the budget exactly, rare outcomes, and free or forbidden moves."""
    n = rng.integers(2, 9)
    centre = rng.multinomial(10, np.ones(n) / n) * 10.0 ** -rng.choice(
        [0, 0, rng.choice([0, 14])], n
    )
    costs = rng.choice([0, 0.1, 1, 1, 2, 3, 3, rng.random(), 1e-9, 1e9, np.inf], (n, n))
    costs = abs(np.arange(n) - np.arange(n)[:, None]) if rng.random() < 0.5 else costs
    np.fill_diagonal(costs, 0)
    radius = rng.choice([0, 1e-15, 0.1, 0.2, 0.3, rng.random(), 5])
    likelihood = 10.0 ** -rng.integers(0, rng.choice([1, 3, 30, 55]), n) * (rng.random(n) < 0.8)
    likelihood[centre.argmax()] += 1e-40
    gambles = np.vstack([rng.normal(size=(6, n)), rng.integers(-1, 2, (6, n)), np.eye(n)])
    return centre / centre.sum(), radius, costs, likelihood, gambles


@pytest.mark.parametrize("seed", seeds(40))
def test_bounds_and_members_match_exact_ones(seed):
    centre, radius, costs, likelihood, gambles = hard_problem(np.random.default_rng(seed))
    updated = CredalSet.wasserstein(centre, radius, costs).update(likelihood)
    expected = floats(updated.lower(gambles, exact=True))
    np.testing.assert_allclose(updated.lower(gambles), expected, rtol=1e-9)
    attained = (updated.argmin(gambles) * gambles).sum(1)
    np.testing.assert_allclose(attained, expected, rtol=1e-8, atol=1e-15)


@pytest.mark.parametrize("varied", ["centre", "radius", "costs", "likelihood"])
def test_a_plan_is_not_carried_over_to_another_ball(varied):
    rng, places = np.random.default_rng(0), np.arange(6)
    batches = {
        "centre": rng.dirichlet(np.ones(6), 12),
        "radius": np.linspace(1, 0.01, 12),
        "costs": abs(places - places[:, None]) * np.arange(1, 13)[:, None, None],
        "likelihood": 10 ** -rng.uniform(0, 8, (12, 6)),
    }
    *ball, likelihood = (each if name == varied else each[3] for name, each in batches.items())
    updated, gamble = CredalSet.wasserstein(*ball).update(likelihood), rng.normal(size=6)
    expected = floats(updated.lower(gamble, exact=True))
    np.testing.assert_allclose(updated.lower(gamble), expected, rtol=1e-9)


@pytest.mark.parametrize("orders", [2, 30])
def test_ordinary_bounds_need_no_other_method(orders, monkeypatch):
    rng, places = np.random.default_rng(orders), np.arange(40)
    prior = CredalSet.wasserstein(rng.dirichlet(np.ones(40)), 0.3, abs(places - places[:, None]))
    updated, gambles = prior.update(10 ** -rng.uniform(0, orders, 40)), rng.normal(size=(100, 40))
    monkeypatch.delattr(posterior.Posterior, "_roots")
    expected = floats(updated.lower(gambles[-3:], exact=True))
    np.testing.assert_allclose(updated.lower(gambles)[-3:], expected, rtol=1e-9)
