"""Round vertices are recognised exactly, and no near miss passes for one."""

import numpy as np
import pytest

from credal import CredalSet
from credal_solvers.lp.solve import solve_counts
from credal_solvers.lp.whole_points import are_exact
from tests import oracle
from tests.support import seeds


@pytest.mark.parametrize("seed", seeds(10))
def test_a_point_passes_only_if_its_multiple_meets_the_rows(seed):
    rng = np.random.default_rng(seed)
    whole = rng.integers(0, 10 ** rng.integers(1, 6), (8, 200)) * (rng.random((8, 200)) < 0.7)
    whole[0] += 1
    rows = 1.0 * rng.integers(-1, 3, (3, 8))
    slack, tight = rows @ whole, rng.random((3, 200)) < 0.1
    points = whole * 10 ** rng.uniform(-20, 20, 200) * (1 + 1e-15 * rng.normal(size=whole.shape))
    expected = np.where(tight, slack == 0, slack >= 0).all(axis=0)
    assert are_exact(rows, abs(rows), points, tight).tolist() == expected.tolist()


@pytest.mark.parametrize("point", [[1, 1, 1e-20], [1, 1 + 1e-9, 0], [1, np.nan, 0], [0, 0, 0]])
def test_a_point_that_only_rounds_to_a_good_one_fails(point):
    rows = np.array([[1.0, -1, 0]])
    with np.errstate(all="ignore"):
        found = are_exact(rows, abs(rows), np.c_[[1, 1, 0], point], np.ones((1, 2), bool))
    assert found.tolist() == [True, False]


@pytest.mark.parametrize("seed", seeds(20))
def test_sharp_posteriors_of_round_events_are_exact(seed, monkeypatch):
    """Some bounds are moved by a millionth, which parts the rows that met in a vertex."""
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")
    rng = np.random.default_rng(seed)
    events = rng.integers(0, 2, (14, 7)) * rng.choice([-1.0, 1.0], (14, 1))
    lower = np.floor(10 * events @ rng.dirichlet(np.ones(7))) / 10
    lower = (lower - 1e-6 * (rng.random(14) < 0.2)).round(6)
    weights, queries = oracle.short(10 ** -rng.uniform(0, 30, 7)), rng.normal(size=(40, 7)).round(3)
    found = CredalSet.from_previsions(events, lower).update(weights).lower(queries)
    for f, value in zip(queries[:8], found, strict=False):
        oracle.assert_close(value, oracle.exact_lower(events, lower, f, weights), abs(f).max())


def test_degenerate_vertices_with_little_evidence_need_no_second_solve(monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")
    rng = np.random.default_rng(1)
    events = rng.integers(0, 2, (20, 10)) * rng.choice([-1.0, 1.0], (20, 1))
    lower = np.floor(20 * events @ rng.dirichlet(np.ones(10)) - 0.5) / 20
    queries, weights = rng.normal(size=(8000, 10))[:500], 10 ** -rng.uniform(0, 30, 10)
    posterior = CredalSet.from_previsions(events, lower).update(weights)
    before, found = solve_counts.copy(), posterior.lower(queries)
    assert (solve_counts - before)["kernel"] < 25
    exact = posterior.lower(queries[:20], exact=True).astype(float)
    np.testing.assert_allclose(found[:20], exact, rtol=1e-9)
