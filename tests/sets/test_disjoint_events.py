"""Bounds on disjoint events are answered by a formula, which must describe the set of their LP."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import poisson

from credal import CredalSet, SureLossError
from credal_solvers.lp.polytope import solve_counts
from tests import oracle
from tests.support import seeds


def statements(rng, n):
    """Gambles and bounds that one distribution meets, some of them only just."""
    weights = np.exp(rng.normal(size=n) * rng.choice([1, 8])) * (rng.random(n) < 0.8)
    weights[0] += 1
    p, unit, counts = weights / weights.sum(), np.eye(n), rng.multinomial(1237, np.ones(n) / n)
    yield unit, p, None
    yield unit, None, p
    yield unit, p, p
    yield -unit, None, -p
    yield unit[p > 0], 0.9 * p[p > 0], None
    yield unit, p / 2 - 0.01, np.minimum(3 * p, 1)
    yield unit[1:], p[1:], p[1:]
    yield np.vstack([unit, unit, unit]), np.concatenate([-p, p, p / 2]), None
    yield unit, counts / 1237, None
    yield unit, p.astype(np.float32), None


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("more", [0, 7])
@pytest.mark.parametrize("seed", seeds(6))
def test_the_formula_and_the_program_describe_one_set(form, more, seed):
    rng = np.random.default_rng(seed)
    for rows, lower, upper in statements(rng, n := [2, 5, 20][seed % 3]):
        rows = rows[:, rng.permutation(np.append(np.arange(n), rng.integers(n, size=more)))]
        m, f = CredalSet.from_previsions(form(rows), lower, upper), rng.integers(-9, 9, n + more)
        m = pickle.loads(pickle.dumps(m))
        assert m.lower(f, exact=True) == m.certificate(f, exact=True).lower
        assert m.lower(f) == pytest.approx(float(m.lower(f, exact=True)), rel=1e-9)
        assert m.argmin(f) in m and m.argmin(f) @ f == pytest.approx(m.lower(f), abs=1e-5)
        # Doubling rounds nothing, and leaves the bounds to the general method.
        doubled = [None if bounds is None else 2 * bounds for bounds in (lower, upper)]
        general = CredalSet.from_previsions(form(2 * rows), *doubled)
        error = 100 * m.representation.precision.eps
        np.testing.assert_allclose(list(m.bounds()), list(general.bounds()), 1e-9, error)
        assert ((m.upper() > 0) == (general.upper() > 0)).all()
        updated = m.update(weights := rng.integers(1, 99, n + more))
        least = updated.lower(f, exact=True)
        assert m.certificate(weights * (f - least), exact=True).lower == 0
        assert updated.lower(f) == pytest.approx(float(least), rel=1e-9)


@pytest.mark.parametrize("share", [1, 0.9])
@pytest.mark.parametrize("seed", seeds(3))
def test_a_large_histogram_needs_no_program_and_keeps_its_tails(share, seed):
    rng, before = np.random.default_rng(seed), solve_counts.copy()
    weights = np.exp(-(np.linspace(-9, 9, 4000) ** 2) / 2) * (1 + rng.random(4000))
    p, f = share * (weights / weights.sum()), rng.normal(size=4001)
    m = CredalSet.from_previsions(sparse.eye_array(4000, 4001), p)
    assert m.lower(f) == pytest.approx(p @ f[:-1] + (1 - share) * f.min(), rel=1e-9)
    assert m.lower({0}) == p[0] and m.upper({4000}) == pytest.approx(1 - share, 1e-9, 0)
    assert m.argmin(f) in m and solve_counts == before


@pytest.mark.parametrize("seed", seeds(40))
def test_events_that_overlap_or_repeat_a_term_are_not_taken_for_bins(seed):
    rng = np.random.default_rng(seed)
    row, column = np.repeat([0, 1], rng.integers(1, 4, 2)), rng.integers(3, size=6)
    signs = rng.choice([1.0, -1.0], len(row), p=[0.8, 0.2])
    gambles = sparse.coo_array((signs, (row, column[: len(row)])), (2, 4))
    lower, f = (gambles.toarray().mean(1) - 0.125), rng.integers(-9, 9, 4)
    truth = oracle.exact_lower(gambles.toarray(), lower, f)
    assert CredalSet.from_previsions(gambles, lower).lower(f, exact=True) == truth


def test_a_band_whose_tail_underflows_needs_no_program():
    p, before = poisson.pmf(np.arange(1000), 100), solve_counts.copy()
    m = CredalSet.from_previsions(np.eye(1000), p / 2, 2 * p)
    assert 0 < p[660] < 1e-295 and tuple(m.bounds({660})) == (p[660] / 2, 2 * p[660])
    assert m.condition({659, 660}).upper({660}) == pytest.approx(400 / (660 + 400), rel=1e-9)
    assert solve_counts == before


def test_a_conflict_names_its_rows():
    with pytest.raises(SureLossError, match="rows 0, 2 together"):
        CredalSet.from_previsions(np.eye(3)[[1, 0, 1]], [0.5, 0.1, None], [None, None, 0.4])
