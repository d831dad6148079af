"""Rounding in models that are large enough to be settled in bulk, or solved as sparse ones."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from credal import CredalSet, SureLossError
from credal_solvers.lp import settling
from credal_solvers.lp.program import Program
from tests.support import seeds

FORMS = [np.asarray, sparse.csr_array]


@pytest.fixture
def floats_only(monkeypatch):
    monkeypatch.setattr(Program, "exactly", lambda *_: pytest.fail("an LP was solved exactly"))


def weights(rng, n):
    return (w := 1 + rng.random(n)) / w.sum()


def complementary(rng, count=30, n=60):
    events, p = 1.0 * (rng.random((count, n)) < 0.5), weights(rng, n)
    return np.vstack([events, 1 - events]), np.append(events @ p, 1 - events @ p)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", seeds(3))
def test_a_histogram_and_its_cdf_are_one_point(form, seed, floats_only):
    p = weights(rng := np.random.default_rng(seed), 120)
    f, bins, chain = rng.normal(size=121), np.eye(120, 121), np.tri(120, 121)
    for rows, *bounds in (bins, p, None), (bins, p, p), (chain, p.cumsum(), p.cumsum()):
        m = CredalSet.from_previsions(form(rows), *bounds)
        assert list(m.bounds(f)) == pytest.approx([f[:-1] @ p] * 2, rel=1e-9)
        assert m.upper({120}) == 0 and np.append(p, 0) in m


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", seeds(3))
def test_complementary_bounds_are_equalities(form, seed, floats_only):
    rows, lower = complementary(rng := np.random.default_rng(seed))
    f, equalities = rng.normal(size=60), np.vstack([rows[:30], np.ones(60)])
    expected = linprog(f, A_eq=equalities, b_eq=[*lower[:30], 1]).fun
    assert CredalSet.from_previsions(form(rows), lower).lower(f) == pytest.approx(expected)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype, miss", [(float, 1e-13), (np.float32, 2e-5)])
def test_the_rounding_of_many_pairs_hides_no_real_room_or_conflict_in_one(form, dtype, miss):
    rows, lower = complementary(np.random.default_rng(0), 12, 30)
    step, rows = miss * np.eye(24)[12], rows.astype(dtype)
    m = CredalSet.from_previsions(form(rows), (lower - step).astype(dtype))
    assert m.upper(rows[0] - lower[0]) == pytest.approx(miss, rel=0.05)
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(form(rows), (lower + step).astype(dtype))


@pytest.mark.parametrize("spare", [1e-13, 1e-9])
def test_a_histogram_keeps_what_it_really_leaves_over(spare):
    p = weights(np.random.default_rng(0), 120) * (1 - spare)
    m = CredalSet.from_previsions(np.eye(120, 121), p)
    assert m.upper({120}) == pytest.approx(spare, rel=0.01)


@pytest.mark.parametrize("seed", seeds(2))
def test_quantiles_within_a_band_are_a_knapsack_in_each_cell(seed, floats_only):
    p, cells = weights(rng := np.random.default_rng(seed), 600), np.arange(600) // 200
    rows, f = 1.0 * (cells <= [[0], [1]]), rng.normal(size=600)
    m = CredalSet.from_previsions(rows, rows @ p, rows @ p) & CredalSet.from_intervals(p / 2, 2 * p)
    expected = 0
    for own, payoffs in zip(np.split(p, 3), np.split(f, 3), strict=True):
        order = payoffs.argsort()
        extra = np.diff(np.minimum(1.5 * own[order].cumsum(), own.sum() / 2), prepend=0)
        expected += (own[order] / 2 + extra) @ payoffs[order]
    assert m.lower(f) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("k", [12, 160])
def test_computed_marginals_give_the_frechet_bound(k, floats_only):
    rng, one, identity = np.random.default_rng(k), np.ones((1, k)), sparse.eye_array(k)
    rows = sparse.vstack([sparse.kron(identity, one), sparse.kron(one, identity)])
    first, second = weights(rng, k), weights(rng, k)
    m = CredalSet.from_previsions(rows, *[np.append(first, second)] * 2)
    assert m.upper(np.eye(k).ravel()) == pytest.approx(np.minimum(first, second).sum(), rel=1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("equal", [False, True])
@pytest.mark.parametrize("seed", seeds(5))
def test_a_small_bound_that_large_ones_imply_keeps_all_its_digits(form, equal, seed):
    rng = np.random.default_rng(seed)
    p = (w := rng.uniform(1, 2, 8) * [1e-5, *[1] * 7]) / w.sum()
    rows = np.vstack([rng.random((20, 8)) < 0.5, np.eye(1, 8)])
    upper = np.append(rows[:-1] @ p, p[0] if equal else np.inf)
    m = CredalSet.from_previsions(form(rows), rows @ p, upper)
    assert m.lower({0}, exact=True) == pytest.approx(p[0], rel=1e-14, abs=0)
    assert m.contains(m.argmin(rng.normal(size=(3, 8)))).all()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("count", [10_000, 1237])
@pytest.mark.parametrize("seed", seeds(3))
def test_typed_bounds_that_are_all_tight_give_their_point(form, count, seed, floats_only):
    rng = np.random.default_rng(seed)
    counts = np.append(rng.multinomial(count, np.full(20, 0.05)), 0)
    events = rng.random((120, 21)) < 0.5
    m = CredalSet.from_previsions(form(1.0 * events), events @ counts / count)
    np.testing.assert_allclose(list(m.bounds()), [counts / count] * 2, rtol=1e-9)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_rare_outcome_among_tight_bounds_is_settled_with_the_rest(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    p, events = np.append(2e-6, (1 - 2e-6) * weights(rng, 39)), rng.random((200, 41)) < 0.5
    beside_zero = CredalSet.from_previsions(events, events[:, :40] @ p)
    monkeypatch.setattr(settling, "margin", lambda *_, **__: pytest.fail("an LP was needed"))
    for m in CredalSet.from_previsions(events[:, :40], events[:, :40] @ p), beside_zero:
        assert list(m.bounds({0})) == pytest.approx([2e-6] * 2, rel=1e-6)
    assert beside_zero.upper({40}) == 0


@pytest.mark.parametrize("seed", seeds(3))
def test_a_few_wide_equalities_meet_a_hull_at_one_of_its_points(seed, floats_only):
    rng = np.random.default_rng(seed)
    points, events = np.array([weights(rng, 200) for _ in range(4)]), rng.random((5, 200)) < 0.3
    chances = events @ points[0]
    shared = CredalSet.from_previsions(events, chances, chances) & CredalSet.from_vertices(points)
    np.testing.assert_allclose(list(shared.bounds()), [points[0]] * 2, rtol=1e-9)
