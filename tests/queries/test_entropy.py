"""Entropy: the least against every vertex, and the greatest against its optimality condition."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product

import numpy as np
import pytest
from scipy.special import entr

from credal import CredalSet, TooLargeError
from tests.representations.examples import batch
from tests.subjects import batched, ensembles, every_kind, subjects, tier  # noqa: F401
from tests.support import seeds, use_small_chunks


def entropy(p):
    return entr(np.asarray(p, float)).sum(-1)


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def assert_member(m, p, vertices=None):
    """As far as 100 random gambles and each outcome's bounds can tell.

    Bounds in floats are promised only to 1e-9, so they come from the exact `vertices` if given.
    """
    n = p.shape[-1]
    gambles = np.random.default_rng(0).normal(size=(100, *[1] * len(m.shape), n))
    assert ((gambles * p).sum(-1) >= m.lower(gambles) - 1e-9).all()
    low, high = m.bounds() if vertices is None else (vertices.min(0), vertices.max(0))
    assert (p >= low - 1e-12).all() and (p <= high + 1e-12).all()
    assert p.sum(-1) == close(1)


def assert_greatest(m, gap=1e-8, vertices=None):
    """No member's entropy is above its cross entropy with any distribution."""
    value, p = m.upper_entropy(return_member=True)
    assert value == close(entropy(p))
    assert np.all(m.upper(-np.log(p + 1e-19)) <= value + gap)
    assert_member(m, p, vertices)


@every_kind
def test_both_entropies_of_every_kind(kind):
    for _, m, exact, points in subjects(kind, 4):
        value, p = m.lower_entropy(return_member=True)
        assert value == close(entropy(points).min()) and value == close(entropy(p))
        assert_member(m, p, points)
        assert_greatest(m, vertices=points)
        assert exact.lower_entropy() == close(value)
        assert exact.upper_entropy() == close(m.upper_entropy())


@every_kind
def test_the_interior_point_method_agrees(kind):
    from credal.queries.entropy.upper import _by_interior_point, _frank_wolfe

    for _, m, _, _ in subjects(kind, 2):
        one, expected = m.representation, close(m.upper_entropy())
        assert entropy(_by_interior_point(one)) == expected
        assert entropy(_frank_wolfe(one, m.argmin(np.zeros((1, one.n))))) == expected


def interval_vertices(low, high):
    """All but one outcome are at a bound."""
    n = len(low)
    corners = np.where(list(product([False, True], repeat=n)), low, high)
    points = corners[:, None] + np.eye(n) * (1 - corners.sum(-1))[:, None, None]
    return points[((points >= low - 1e-14) & (points <= high + 1e-14)).all(-1)].clip(0)


@pytest.mark.usefixtures("tier")
def test_the_lower_entropy_of_intervals_is_global():
    for seed in seeds(12):
        rng, n = np.random.default_rng(seed), 4 + seed % 6
        points = rng.dirichlet(np.full(n, rng.choice([0.3, 3, 100])), (6, 3))
        low, high = points.min(1), points.max(1)
        low[:2], high[:2] = np.floor(low[:2] * 10) / 10, np.ceil(high[:2] * 10) / 10
        width = rng.uniform(0.2, 1, n) / n
        low[2], high[2] = 1 / n - width, 1 / n + width
        expected = [entropy(interval_vertices(*pair)).min() for pair in zip(low, high, strict=True)]
        assert CredalSet.from_intervals(low, high).lower_entropy() == close(expected)


def test_equal_intervals_need_no_search():
    m = CredalSet.from_intervals(np.zeros(1000), 0.003)
    assert m.lower_entropy() == close(entropy([0.003] * 333 + [0.001]))


def test_a_hopeless_search_is_refused(monkeypatch):
    monkeypatch.setattr("credal.representations.boxes.SEARCH_LIMIT", 10**5)
    width = np.random.default_rng(0).uniform(0.004, 0.005, 100)
    with pytest.raises(TooLargeError, match="passed its limit"):
        CredalSet.from_intervals(0.01 - width, 0.01 + width).lower_entropy()


def test_a_polytope_too_large_to_enumerate_is_refused():
    n = 3000
    m = CredalSet.from_density_ratio(np.ones(n), np.full(n, 2.0))
    with pytest.raises(TooLargeError, match="needs its vertices"):
        m.lower_entropy()


def test_updated_and_merged_intervals_need_no_enumeration_or_solver(monkeypatch):
    monkeypatch.delattr("credal.queries.entropy.lower.vertices")
    monkeypatch.delattr("credal.queries.entropy.upper._frank_wolfe")
    for seed in seeds(3):
        rng = np.random.default_rng(seed)
        points, likelihood = ensembles(rng, 4, 3, 8), rng.choice([0, 0.2, 1, 3], 8)
        low, high, likelihood[0] = points.min(1), points.max(1), 1
        box, merging = CredalSet.from_intervals(low, high), np.eye(3)[np.arange(8) % 3]
        for m, image in [
            (box.update(likelihood), np.diag(likelihood)),
            (box.marginal(lambda label: label % 3), merging),
        ]:
            ends = [interval_vertices(*pair) @ image for pair in zip(low, high, strict=True)]
            expected = [entropy(p / p.sum(-1, keepdims=True)).min() for p in ends]
            assert m.lower_entropy() == close(expected)
            assert_greatest(m)


def test_the_upper_entropy_of_many_updated_classes():
    for seed in seeds(1):
        rng = np.random.default_rng(seed)
        points = ensembles(rng, 5, 4, 60)
        box = CredalSet.from_intervals(points.min(1), points.max(1))
        assert_greatest(box.update(log_likelihood=rng.normal(size=60) * np.c_[[0, 0.1, 1, 3, 8]]))


def test_the_lower_entropy_of_density_ratios_is_at_a_corner(monkeypatch):
    monkeypatch.delattr("credal.queries.entropy.lower.vertices")
    for seed in seeds(3):
        low, high = np.sort(np.random.default_rng(seed).integers(0, 5, (2, 3, 7)), axis=0)
        high[:, 0], low[:, 0] = 6, 1
        corners = np.where(np.array(list(product([0, 1], repeat=7)))[:, None], low, high)
        expected = entropy(corners / corners.sum(-1, keepdims=True)).min(0)
        assert CredalSet.from_density_ratio(low, high).lower_entropy() == close(expected)


def test_the_lower_entropy_of_a_pbox_is_global():
    for seed in seeds(4):
        cdfs = np.random.default_rng(seed).dirichlet(np.ones(7), 2).cumsum(-1).round(2)
        m = CredalSet.from_pbox(cdfs.min(0), cdfs.max(0))
        value, p = m.lower_entropy(return_member=True)
        assert value == close(entropy(m.vertices()).min())
        assert_member(m, p)


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize(
    ("members", "classes", "noise"), [(5, 30, 0.5), (40, 3, 1), (6, 6, 30), (4, 8, 1e-7)]
)
def test_the_upper_entropy_of_ensembles(members, classes, noise):
    for seed in seeds(2):
        points = ensembles(np.random.default_rng(seed), 4, members, classes, noise)
        points[0, 1] = points[0, 0]
        cdfs = points.cumsum(-1)
        assert_greatest(CredalSet.from_vertices(points))
        assert_greatest(CredalSet.from_intervals(points.min(1), points.max(1)))
        assert_greatest(CredalSet.from_density_ratio(points.min(1), points.max(1)))
        assert_greatest(CredalSet.from_pbox(cdfs.min(1), cdfs.max(1)), gap=1e-6)
        assert_greatest(CredalSet.total_variation(points, 0.1))


def test_a_large_polytope_has_the_entropy_of_its_closed_form():
    points = ensembles(np.random.default_rng(0), 1, 5, 200)[0]
    low, high = points.min(0), points.max(0)
    m = CredalSet.from_previsions(np.eye(200), low, high)
    assert m.upper_entropy() == close(CredalSet.from_intervals(low, high).upper_entropy())


def test_a_loaded_die():
    """Jaynes's die with mean 4.5: the probabilities are a geometric sequence."""
    m = CredalSet.from_previsions([np.arange(1, 7)], 4.5, 4.5)
    value, p = m.upper_entropy(return_member=True)
    assert value == pytest.approx(1.61358, abs=1e-5)
    assert p[1:] / p[:-1] == pytest.approx(1.44925, abs=1e-4)


@pytest.mark.parametrize("upper", set(permutations([0.2, 0.5, 0.5])))
def test_the_order_of_the_classes_does_not_matter(upper):
    assert CredalSet.from_intervals([0, 0, 0], upper).lower_entropy() == close(math.log(2))


def test_an_impossible_class_harms_neither_its_set_nor_the_neighbours():
    points = ensembles(np.random.default_rng(0), 3, 2, 3)
    before = CredalSet.from_vertices(points).upper_entropy()
    points[1], before[1] = [[1, 0, 0], [0.5, 0.5, 0]], math.log(2)
    assert CredalSet.from_vertices(points).upper_entropy() == close(before)


def test_total_variation_shares_its_radius_among_the_classes():
    m = CredalSet.total_variation([0.5, 0.5, 0, 0], 0.2)
    value, p = m.upper_entropy(return_member=True)
    assert value == close(entropy([0.4, 0.4, 0.1, 0.1])) and p == close([0.4, 0.4, 0.1, 0.1])
    assert m.lower_entropy() == close(entropy([0.7, 0.3]))


def test_sets_of_one_distribution():
    softmax = ensembles(np.random.default_rng(0), 50, 1, 20)[:, 0].astype(np.float32)
    for p in [0, 1, 0], np.full(9, 1 / 9), softmax:
        for m in CredalSet.from_intervals(p, p), CredalSet.precise(p):
            for value in m.lower_entropy(), m.upper_entropy():
                assert value == pytest.approx(entropy(p), rel=1e-5, abs=1e-15)


@batched
def test_a_batch_answers_as_its_sets_do(kind, monkeypatch):
    use_small_chunks(monkeypatch, 20)
    m = batch(kind, np.random.default_rng(0), 3, (2, 3))[1].build()
    joined = m.update([[[0.2, 0.5, 1]], [[1, 0.1, 0.1]]]) | CredalSet.precise([0.2, 0.3, 0.5])
    for sets, ask in product([m, joined], [CredalSet.lower_entropy, CredalSet.upper_entropy]):
        with ThreadPoolExecutor(2) as pool:
            values, members = ask(sets, 2, return_member=True, workers=pool)
        expected = np.array([[ask(one) for one in row] for row in sets])
        assert values * math.log(2) == close(expected) and entropy(members) == close(expected)
        assert ask(sets[:0]).shape == (0, 3)


def test_bad_bases_are_refused():
    for base, error in (1, ValueError), (0.5, ValueError), (np.nan, ValueError), ("2", TypeError):
        with pytest.raises(error, match="base"):
            CredalSet.vacuous(2).upper_entropy(base)


def test_a_small_job_loads_no_compiler():
    code = """
import sys
from credal import CredalSet, decide
hull = CredalSet.from_vertices([[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]])
for m in hull, CredalSet.from_intervals(0, [0.5] * 3):
    m.lower_entropy(), m.upper_entropy(), decide.e_admissible(m)
CredalSet.from_intervals(0, [[0.2] * 100] * 5000).upper_entropy()
CredalSet.from_previsions([range(40)], upper=10).upper_entropy()
assert not {"numba", "cvxpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("seed", seeds(4))
def test_the_interior_point_method_needs_no_help_on_ordinary_sets(seed, monkeypatch):
    from credal.queries.entropy.upper import _frank_wolfe

    monkeypatch.delattr("credal.queries.entropy.upper._frank_wolfe")
    monkeypatch.delattr("credal.queries.entropy.upper.ConicProgram")
    rng, n = np.random.default_rng(seed), 30
    p, gambles = rng.dirichlet(np.ones(n)), rng.normal(size=(rng.choice([3, 20, 90]), n))
    m = CredalSet.from_previsions(gambles, gambles @ p - 0.02)
    ball = CredalSet.total_variation(p, 0.2)
    for each in (
        m,
        m.update(rng.uniform(0.01, 1, n)),
        m & ball,
        CredalSet.mixture([m, ball], [0.5] * 2),
    ):
        value, member = each.upper_entropy(return_member=True)
        mixed = _frank_wolfe(each.representation, each.argmin(np.zeros((1, n))))
        assert value == close(entropy(mixed[0]))
        assert_member(each, member)


@pytest.mark.parametrize(("seed", "orders"), [(1, 8), (2, 15), (3, 30)])
def test_a_sharply_updated_pbox_needs_no_other_method(seed, orders, monkeypatch):
    """The prior can avoid the likely outcomes, so the columns grow by many orders."""
    monkeypatch.delattr("credal.queries.entropy.upper._frank_wolfe")
    monkeypatch.delattr("credal.queries.entropy.upper.ConicProgram")
    rng, n = np.random.default_rng(seed), 300
    cdf = rng.dirichlet(np.full(n, 3)).cumsum()
    m = CredalSet.from_pbox(cdf**1.3, cdf**0.7).update(10 ** -rng.uniform(0, orders, n))
    value, p = m.upper_entropy(return_member=True)
    assert value == close(m.upper(-np.log((p + 1e-13) / (p + 1e-13).sum())))  # Gibbs' inequality
    assert_member(m, p)


def test_cvxpy_takes_over_if_the_interior_point_method_stalls(monkeypatch):
    m = CredalSet.from_previsions([np.arange(30)], upper=5)
    expected = m.upper_entropy()
    monkeypatch.delattr("credal.queries.entropy.upper._frank_wolfe")
    monkeypatch.setattr("credal_solvers.optimise.separable.MAX_STEPS", 1)
    assert m.upper_entropy() == close(expected)
