"""Best mixtures on bands and small polytopes, where one LP is meant to end the search."""

import numpy as np
import pytest
from scipy.optimize import linprog

from credal import CredalSet, decide
from credal.decide import games, proposals
from tests.support import seeds


def by_linprog(acts, rows, limits):
    """The least, over the distributions with `rows @ q <= limits`, of the best act's value."""
    k, n = acts.shape
    table = np.block([[acts, -np.ones((k, 1))], [rows, np.zeros((len(rows), 1))]])
    goal, bounds = np.eye(n + 1)[n], [(0, None)] * n + [(None, None)]
    return linprog(goal, table, np.append(np.zeros(k), limits), [1 - goal], [1], bounds).fun


def band(kind, p, radius):
    """A set, and its inequalities."""
    sums, cdf = np.tri(len(p)), np.minimum(p.cumsum(), 1)
    if kind == "possibility":
        contour = (p / p.max()).round(2)
        return CredalSet.from_possibility(contour), floats(contour <= contour[:, None]), contour
    if kind == "p-box":  # which is pinched wherever the two round alike
        low, high = (cdf**2).round(1), cdf.round(1)
        return CredalSet.from_pbox(low, high), np.vstack([sums, -sums]), np.append(high, -low)
    limits = np.append(radius + cdf, radius - cdf)
    return CredalSet.kolmogorov(p, radius), np.vstack([sums, -sums]), limits


def floats(mask):
    return mask.astype(float)


@pytest.fixture
def tables(monkeypatch):
    """The games that the cutting planes had to solve."""
    solved, solve = [], games._by_tableau
    monkeypatch.setattr(games, "_by_tableau", lambda cuts: solved.append(cuts) or solve(cuts))
    return solved


@pytest.mark.parametrize("kind", ["Kolmogorov", "p-box", "possibility"])
@pytest.mark.parametrize("seed", seeds(12))
def test_bands_against_linprog(kind, seed):
    rng = np.random.default_rng(seed)
    n, k = rng.choice([2, 3, 9, 40]), rng.choice([4, 7, 25])
    m, *rows = band(kind, rng.dirichlet(np.full(n, 0.5)), rng.choice([0, 1e-4, 0.05, 2]))
    acts = rng.integers(-1, 2, (k, n)) if seed % 2 else rng.normal(size=(k, n))
    weights, value = decide.best_mixture(m, acts)
    assert value == pytest.approx(by_linprog(acts, *rows), abs=1e-8)
    assert value == pytest.approx(m.lower(weights @ acts), abs=1e-12)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1, 1e-14)


@pytest.mark.parametrize("kind", ["Kolmogorov", "p-box", "possibility"])
def test_a_long_band_needs_no_cutting_planes(kind, tables):
    rng = np.random.default_rng(0)
    m, *rows = band(kind, rng.dirichlet(np.ones(150)), 0.02)
    acts = rng.normal(size=(30, 150))
    weights, value = decide.best_mixture(m, acts)
    assert value == pytest.approx(by_linprog(acts, *rows), 1e-8) and not tables
    assert ((weights == 0) | (weights > 1e-6)).all()


@pytest.mark.parametrize("family", ["kolmogorov", "from_possibility"])
def test_a_batch_of_bands_agrees_with_exact_arithmetic(family):
    rng, build = np.random.default_rng(1), getattr(CredalSet, family)
    p, acts = rng.multinomial(16, np.full(5, 0.2), 4) / 16, rng.integers(-9, 9, (12, 5))
    sets = build(p, 0.125) if family == "kolmogorov" else build(p / p.max(1, keepdims=True))
    exact = decide.best_mixture(sets, acts, exact=True).value.astype(float)
    assert decide.best_mixture(sets, acts).value == pytest.approx(exact, 1e-9)


@pytest.mark.parametrize("seed", seeds(6))
def test_small_polytopes_against_linprog(seed, monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")
    found, solve = [], proposals.small_game
    monkeypatch.setattr(proposals, "small_game", lambda *a: found.append(solve(*a)) or found[-1])
    rng = np.random.default_rng(seed)
    gambles, acts, likelihood = rng.normal(size=(6, 8)), rng.normal(size=(9, 8)), rng.random(8)
    lower = gambles @ rng.dirichlet(np.ones(8)) - 0.1
    m = CredalSet.from_previsions(gambles, lower)
    m.lower(acts[0])  # which loads the kernel
    posterior = (lower[:, None] - gambles) / likelihood, np.zeros(6)
    for own, rows in (m, (-gambles, -lower)), (m.update(likelihood), posterior):
        value = decide.best_mixture(own, acts).value
        assert value == pytest.approx(by_linprog(acts, *rows), abs=1e-8)
    assert found[0] is not None
