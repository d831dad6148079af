"""The short cuts for batches, single precision and listed vertices, against exact arithmetic."""

from math import comb

import numpy as np
import pytest

from credal import CredalSet
from credal.representations.families import polyhedron
from credal_solvers.lp.polytope import solve_counts
from credal_solvers.lp.solver_choice import SolverChoice
from credal_solvers.lp.vertices import most_vertices
from tests import oracle
from tests.support import seeds


@pytest.fixture(params=["single", "lockstep", "vertices"])
def short_cut(request, monkeypatch):
    monkeypatch.setattr(SolverChoice, "choose", lambda *_: "kernel")
    monkeypatch.setattr(polyhedron, "settled_intervals", lambda *_: None)  # which needs no LP
    if request.param != "vertices":
        monkeypatch.setattr(SolverChoice, "short_cut", lambda *_: request.param)
    listed = request.param == "vertices"
    monkeypatch.setattr("credal_solvers.lp.polytope.lists_vertices", lambda *_: listed)
    return request.param


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("seed", seeds(6))
def test_bounds_and_posteriors_have_nine_digits(short_cut, kind, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 8)
    (gambles, lower), queries = kind(rng, n, rng.integers(1, 10)), oracle.queries(rng, n, 24)
    if oracle.exact_lower(gambles, lower, queries[0]) is None:
        return
    model, before = CredalSet.from_previsions(gambles, lower), solve_counts[short_cut]
    for f, value in zip(queries, model.lower(queries), strict=True):
        oracle.assert_close(value, oracle.exact_lower(gambles, lower, f), abs(f).max())
    assert solve_counts[short_cut] > before
    weights = oracle.short(rng.random(n) * (rng.random(n) < 0.7))
    if model.lower(weights) > 0:
        for f, value in zip(queries, model.update(weights).lower(queries), strict=True):
            oracle.assert_close(value, oracle.exact_lower(gambles, lower, f, weights), abs(f).max())


@pytest.mark.parametrize("seed", seeds(4))
def test_minimisers_are_members_that_attain_the_bound(short_cut, seed):
    rng = np.random.default_rng(seed)
    (gambles, lower), queries = oracle.events(rng, 6, 7), oracle.queries(rng, 6, 40)
    model = CredalSet.from_previsions(gambles, lower)
    members, size = model.argmin(queries), abs(queries).max(axis=1) + 1e-300
    assert (members >= 0).all() and (members @ gambles.T >= lower - 1e-12).all()
    gaps = ((members * queries).sum(axis=1) - model.lower(queries)) / size
    np.testing.assert_allclose(gaps, 0, atol=1e-9)


def test_values_at_the_ends_of_the_floats(short_cut):
    model = CredalSet.from_previsions(np.eye(3), [1e-100, 0.25, 0])
    queries = [[1, 0, 0]] * 2 + [[1e-200, 0, 0], [0, 1e-300, 0], [1e308] * 3, [0, 3, -1], [0] * 3]
    found = model.lower(queries)
    np.testing.assert_allclose(found[:5], [1e-100, 1e-100, 1e-300, 2.5e-301, 1e308], rtol=1e-9)
    assert abs(found[5]) < 1e-99 and found[6] == 0


@pytest.mark.parametrize("short_cut", ["single", "lockstep"], indirect=True)
@pytest.mark.parametrize("kind", [oracle.dense, oracle.events])
@pytest.mark.parametrize("shape", [(15, 15), (16, 16), (17, 31), (70, 40), (8, 130), (200, 9)])
def test_single_precision_answers_nearly_all_in_any_order(short_cut, kind, shape, monkeypatch):
    rng = np.random.default_rng(0)
    gambles, lower = kind(rng, *shape)
    queries = rng.normal(size=(100, shape[0]))
    queries[::2] = queries[::2] > 0
    model = CredalSet.from_previsions(gambles, lower)
    before, found = solve_counts["kernel"], model.lower(queries)
    assert solve_counts["kernel"] - before <= 10
    np.testing.assert_allclose(model.lower(queries[::-1])[::-1], found, rtol=1e-9)
    monkeypatch.setattr(SolverChoice, "choose", lambda *_: "highs")
    monkeypatch.setattr(SolverChoice, "short_cut", lambda *_: None)
    np.testing.assert_allclose(model.lower(queries), found, rtol=1e-9)


@pytest.mark.parametrize("short_cut", ["single"], indirect=True)
@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("seed", seeds(6))
def test_sharp_likelihoods_have_nine_digits(short_cut, kind, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(4, 9)
    (gambles, lower), queries = kind(rng, n, rng.integers(1, 10)), oracle.queries(rng, n, 24)
    weights = oracle.short(10 ** -rng.uniform(0, rng.choice([12, 30, 60]), n))
    if oracle.exact_lower(gambles, lower, queries[0]) is not None:
        posterior = CredalSet.from_previsions(gambles, lower).update(weights)
        for f, value in zip(queries, posterior.lower(queries), strict=True):
            oracle.assert_close(value, oracle.exact_lower(gambles, lower, f, weights), abs(f).max())


@pytest.mark.parametrize("short_cut", ["single"], indirect=True)
@pytest.mark.parametrize("kind", [oracle.dense, oracle.events])
@pytest.mark.parametrize("shape", [(33, 31), (70, 40), (48, 130)])
def test_single_precision_answers_most_sharp_posteriors(short_cut, kind, shape):
    rng = np.random.default_rng(0)
    prior, queries = CredalSet.from_previsions(*kind(rng, *shape)), rng.normal(size=(100, shape[0]))
    queries[::2] = queries[::2] > 0
    posterior = prior.update(oracle.short(10 ** -rng.uniform(0, 20, shape[0])))
    before, found = solve_counts["kernel"], posterior.lower(queries)
    assert solve_counts["kernel"] - before <= 20
    exact = posterior.lower(queries[:4], exact=True).astype(float)
    np.testing.assert_allclose(found[:4], exact, rtol=1e-9)


@pytest.mark.parametrize("short_cut", ["single"], indirect=True)
@pytest.mark.parametrize("seed", range(4))
def test_single_precision_copes_with_an_outcome_that_holds_nearly_all_evidence(short_cut, seed):
    rng = np.random.default_rng(seed)
    (gambles, lower), queries = oracle.dense(rng, 12, 20), rng.normal(size=(100, 12))
    prior = CredalSet.from_previsions(gambles, lower) & CredalSet.from_previsions(
        np.eye(12)[:1], [1e-3]
    )
    posterior = prior.update(oracle.short(np.append(1, 10 ** -rng.uniform(8, 30, 11))))
    before, found = solve_counts["kernel"], posterior.lower(queries)
    assert solve_counts["kernel"] - before <= 10
    exact = posterior.lower(queries[:20], exact=True).astype(float)
    np.testing.assert_allclose(found[:20], exact, rtol=1e-9)


@pytest.mark.parametrize("short_cut", ["single"], indirect=True)
@pytest.mark.parametrize("orders", [5, 10, 30, 60])
@pytest.mark.parametrize("shape", [(10, 20), (40, 30)])
@pytest.mark.parametrize("seed", range(3))
def test_single_precision_answers_nearly_all_at_any_sharpness(short_cut, orders, shape, seed):
    rng = np.random.default_rng(seed)
    prior = CredalSet.from_previsions(*oracle.dense(rng, *shape))
    queries = rng.normal(size=(200, shape[0]))
    queries[::2] = queries[::2] > 0
    likelihood = oracle.short(10 ** -rng.permutation(np.linspace(0, orders, shape[0])))
    posterior = prior.update(likelihood)
    posterior.lower(queries)  # which may ask the prior for the least evidence
    before, found = solve_counts["kernel"], posterior.lower(queries)
    assert solve_counts["kernel"] - before <= 4
    exact = posterior.lower(queries[:6], exact=True).astype(float)
    np.testing.assert_allclose(found[:6], exact, rtol=1e-9)


@pytest.mark.parametrize("short_cut", ["single"], indirect=True)
@pytest.mark.parametrize("seed", range(3))
def test_single_precision_copes_with_sharp_evidence_that_may_be_null(short_cut, seed):
    rng = np.random.default_rng(seed)
    prior, queries = CredalSet.from_previsions(*oracle.dense(rng, 30, 8)), rng.normal(size=(50, 30))
    queries[:2] = [[0], [3]]
    likelihood = oracle.short(10 ** -rng.uniform(0, 12, 30)) * (np.arange(30) < 12)
    assert prior.lower(likelihood) == 0
    posterior = prior.update(likelihood)
    before, found = solve_counts["kernel"], posterior.lower(queries)
    assert solve_counts["kernel"] - before <= 10
    exact = posterior.lower(queries[:10], exact=True).astype(float)
    np.testing.assert_allclose(found[:10], exact, rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_one_bound_on_a_sharp_posterior_takes_the_short_cut(seed, monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")
    rng = np.random.default_rng(seed)
    (gambles, lower), f = oracle.dense(rng, 8, 9), oracle.short(rng.normal(size=8))
    weights = oracle.short(10 ** -np.linspace(0, 100, 8))
    posterior = CredalSet.from_previsions(gambles, lower).update(weights)
    before, value = solve_counts["single"], posterior.lower(f)
    assert solve_counts["single"] > before
    oracle.assert_close(value, oracle.exact_lower(gambles, lower, f, weights), abs(f).max())


@pytest.mark.parametrize("short_cut", ["vertices"], indirect=True)
@pytest.mark.parametrize("size", [1, -1, 1e-140, 1e-280, -1e300])
def test_payoffs_of_one_sign_keep_their_digits_on_a_tiny_set(short_cut, size):
    rng = np.random.default_rng(0)
    prior = CredalSet.from_previsions([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0]], [0.3, 0.2, 0.1])
    posterior, queries = prior.update([1, 1e-9, 1e-18, 1e-5]), size * (rng.random((30, 4)) < 0.5)
    exact = posterior.lower(queries, exact=True).astype(float)
    np.testing.assert_allclose(posterior.lower(queries), exact, rtol=1e-9)
    np.testing.assert_allclose((posterior.argmin(queries) * queries).sum(1), exact, rtol=1e-9)


@pytest.mark.parametrize("facets", range(5, 12))
def test_the_upper_bound_theorem(facets):
    expected = [1, 2, facets, 2 * facets - 4, comb(facets, 2) - facets]
    assert [most_vertices(facets, dimension) for dimension in range(5)] == expected


@pytest.mark.parametrize("seed", seeds(6))
def test_a_tiny_set_needs_no_solver_for_values_that_nearly_cancel(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    gambles, queries = rng.normal(size=(6, 4)), rng.normal(size=(12, 4))
    m = CredalSet.from_previsions(gambles, gambles.mean(axis=1) - 0.2)
    queries += 10 ** -rng.uniform(7, 11, (12, 1)) - m.lower(queries)[:, None]
    expected = m.lower(queries, exact=True).astype(float)
    monkeypatch.setattr("credal_solvers.lp.polytope.lists_vertices", lambda *_: True)
    monkeypatch.delattr(SolverChoice, "propose")
    np.testing.assert_allclose(m.lower(queries), expected, rtol=1e-9)
    np.testing.assert_allclose((m.argmin(queries) * queries).sum(axis=1), expected, atol=1e-14)
