"""Posteriors from likelihoods over hundreds or thousands of orders, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from credal import CredalSet
from credal_solvers.arithmetic.rationals import floats
from credal_solvers.lp.polytope import solve_counts
from tests import oracle
from tests.support import seeds

PRIORS = {
    "dense rows": lambda rng, p: CredalSet.from_previsions(*oracle.dense(rng, len(p), 6)),
    "event rows": lambda rng, p: CredalSet.from_previsions(*oracle.events(rng, len(p), 6)),
    "total variation": lambda rng, p: CredalSet.total_variation(p, 0.3),
    "p-box": lambda rng, p: CredalSet.from_pbox(p.cumsum() ** 2, p.cumsum()),
    "possibility": lambda rng, p: CredalSet.from_possibility(p / p.max()),
    "Wasserstein": lambda rng, p: CredalSet.wasserstein(p, 0.3, abs(np.arange(7) - np.c_[:7])),
}


@pytest.mark.parametrize("solver", ["highs", "kernel"])
@pytest.mark.parametrize("build", PRIORS.values(), ids=PRIORS)
@pytest.mark.parametrize("seed", seeds(3))
def test_bounds_have_nine_digits(solver, build, seed, monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", solver)
    rng = np.random.default_rng(seed)
    p = rng.multinomial(10, np.ones(7) / 7) * rng.choice([1, 1, 1, 1e-15, 1e-200], 7)
    prior, gap = build(rng, p / p.sum()), rng.choice([10, 60, 170, 400])
    orders = (gap * rng.integers(0, 6, 7) + rng.integers(0, 3, 7)).tolist()
    likelihood = [Fraction(int(rng.random() < 0.9), 10**order) for order in orders]
    likelihood[prior.upper().argmax()] += Fraction(1, 10 ** max(orders))
    gambles = np.vstack([rng.normal(size=(4, 7)), rng.integers(-1, 2, (4, 7)), np.eye(7)[:3]])
    updated = prior.update(likelihood)
    expected = floats(updated.lower(gambles, exact=True))
    np.testing.assert_allclose(updated.lower(gambles), expected, rtol=1e-9, atol=1e-290)


@pytest.mark.parametrize("observations", [100, 300, 1000])
def test_bounds_on_moments_need_no_exact_arithmetic(observations, monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "highs")
    x = (np.arange(100) + 0.5) / 100
    prior = CredalSet.from_previsions([x, -x, x * x, -x * x], [0.4, -0.6, 0.2, -0.4])
    updated = prior.update(np.exp(observations * (0.6 * np.log(x) + 0.4 * np.log1p(-x) + 0.67)))
    gambles, before = np.array([x, -x, x > 0.55]), solve_counts["exact"]
    found = updated.lower(gambles)
    assert solve_counts["exact"] == before
    np.testing.assert_allclose(found, floats(updated.lower(gambles, exact=True)), rtol=1e-9)


@pytest.mark.parametrize("payoff", [1e70, 1e100, 1e250])
def test_a_huge_payoff_counts_on_an_outcome_whose_probability_underflows(payoff):
    m = CredalSet.contamination([0.25] * 4, 0.1).update([1e-200, 1, 1, 1]).update([1e-150, 1, 1, 1])
    expected = payoff * 1e-200 * 1e-150 * np.array([0.225 / 0.775, 0.325 / 0.675])
    np.testing.assert_allclose(list(m.bounds([payoff, 0, 0, 0])), expected, rtol=1e-9)


@pytest.mark.parametrize("seed", seeds(2))
def test_tiny_bounds_of_whole_payoffs_need_no_exact_program(seed):
    cdf, before = np.arange(1, 13) / 12, solve_counts["exact"]
    prior = CredalSet.from_pbox(np.append((cdf[:-1] - 0.1).clip(0), 1), (cdf + 0.1).clip(max=1))
    m = prior.update(10.0 ** -(25.0 * abs(np.arange(12) - 3))).update(10.0 ** -np.arange(12.0))
    for _ in range(3):
        m = m.update(10.0 ** -(25.0 * abs(np.arange(12) - 3)))
    f = np.random.default_rng(seed).integers(-1, 2, (30, 12)) * (abs(np.arange(12) - 3) > 1)
    found = m.lower(f)
    assert solve_counts["exact"] == before
    np.testing.assert_allclose(found, floats(m.lower(f, exact=True)), rtol=1e-9, atol=1e-290)


def test_a_minimiser_with_very_rare_outcomes_sums_to_one():
    one = CredalSet.total_variation([0.45, 0.15, 0.2, 0.05, 0.15], 0.5)
    both = one & CredalSet.total_variation([0.1, 0, 0, 0.1, 0.8], 0.3)
    m, f = both.update([0, 0.06, 1e-12, 2e-13, 0.5]), [0, 1, 0, 0, 0]
    assert m.argmin(f) in m and m.certificate(f).member in m
