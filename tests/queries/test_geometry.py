"""Vertices, halfspaces, membership, inclusion and the algebra of sets."""

import importlib.util
import itertools
from fractions import Fraction as F

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from credal import CredalSet, Space, SureLossError, TooLargeError
from credal_solvers.arithmetic.rationals import fractions
from tests import oracle
from tests.support import seeds


def representations(rng, n, exact=False):
    """Sets that all hold the uniform distribution."""
    uniform = np.full(n, F(1, n))
    gambles = rng.integers(-3, 4, (3, n))
    lower = gambles @ uniform - fractions(rng.integers(0, 3, 3) / 4)
    points = np.vstack([uniform, fractions(rng.multinomial(8, np.ones(n) / n, n + 1) / 8)])
    hull = CredalSet.from_vertices(points, exact=exact)
    stated = CredalSet.from_previsions(gambles, lower, exact=exact)
    near = CredalSet.contamination(uniform, rng.integers(1, 9) / 10, exact=exact)
    return [
        stated,
        CredalSet.from_previsions(sparse.csr_array(gambles), lower, exact=exact),
        hull,
        CredalSet.from_vertices(points[:2], exact=exact),
        near,
        CredalSet.total_variation(uniform, 0.1, exact=exact),
        stated.update(np.ones(n)) & hull,
        near | stated,
        CredalSet.mixture([near, hull], [0.25, 0.75]),
    ]


@pytest.mark.parametrize("seed", seeds(4))
def test_vertices_and_halfspaces_round_trip_exactly(seed):
    rng = np.random.default_rng(seed)
    n = 3 + seed % 2
    queries = rng.integers(-9, 10, (6, n))
    for model in representations(rng, n, exact=True):
        points, (gambles, lower) = model.vertices(), model.halfspaces()
        assert (queries @ points.T).min(1).tolist() == model.lower(queries).tolist()
        rebuilt = CredalSet.from_previsions(gambles, lower, space=model.space, exact=True)
        assert rebuilt.vertices().tolist() == points.tolist()
        for k in range(len(lower)):
            others = np.delete(gambles, k, 0), np.delete(lower, k)
            assert oracle.exact_lower(*others, gambles[k]) < lower[k]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.slow
def test_any_pair_of_representations(seed, exact):
    rng = np.random.default_rng(seed)
    queries = rng.integers(-9, 10, (3, 3))
    described = [
        (m, m.vertices(exact=True), m.halfspaces(exact=True))
        for m in representations(rng, 3, exact)
    ]
    for (one, points, own), (other, _, (gambles, lower)) in itertools.product(described, repeat=2):
        inside = (points @ gambles.T >= lower).all(1)
        assert other.contains(points).tolist() == inside.tolist()
        assert (one <= other) == (other >= one) == inside.all()
        both = np.vstack([own[0], gambles]), np.append(own[1], lower)
        meet, join = (one & other).lower(queries), (one | other).lower(queries)
        for f, met, joined in zip(queries, meet, join, strict=True):
            oracle.assert_close(met, oracle.exact_lower(*both, f), 9)
            oracle.assert_close(joined, min(one.lower(f), other.lower(f)))


@pytest.mark.parametrize("seed", seeds(3))
def test_a_computed_minimiser_is_a_member(seed):
    rng = np.random.default_rng(seed)
    dense = CredalSet.from_previsions(*oracle.dense(rng, 8, 12))
    for model in [dense, dense.update(rng.random(8)), *representations(rng, 6)]:
        assert model.contains(model.argmin(rng.normal(size=(4, len(model.space))))).all()


def test_membership_is_that_of_the_typed_numbers():
    for model in [
        CredalSet.from_previsions([[1, 1, 0], [0, 1, 0]], [0.8, 1e-30]),
        CredalSet.from_vertices([[1, 1e-30, 0], [0, 1, 0], [0, 0.8, 0.2], [0.8, 1e-30, 0.2]]),
    ]:
        assert [0.1, 0.7, 0.2] in model
        assert [0.1, 0.699999999999, 0.200000000001] not in model
        assert [0.9, 0, 0.1] not in model
        assert [0.2, 0.7, 0.2] not in model


@pytest.mark.parametrize("seed", seeds(2))
def test_bounds_on_events_within_a_wasserstein_ball(seed):
    """The events would fill the rows if they were stated in the ball's moves."""
    rng, n = np.random.default_rng(seed), 12
    p, f, events = rng.dirichlet(np.ones(n)), rng.normal(size=n), 1.0 * (rng.random((8, n)) < 0.4)
    costs, low = abs(np.arange(n) - np.arange(n)[:, None]) * 1.0, 0.9 * events @ p
    m = CredalSet.wasserstein(p, 0.5, costs) & CredalSet.from_previsions(events, low)
    rows, sources = np.vstack([costs.ravel(), -np.tile(events, n)]), np.eye(n).repeat(n, axis=1)
    expected = linprog(np.tile(f, n), rows, np.append(0.5, -low), sources, p).fun
    assert m.lower(f) == pytest.approx(expected, abs=1e-8)


def test_disjoint_sets_have_no_intersection():
    with pytest.raises(SureLossError, match="share no distribution"):
        CredalSet.from_intervals([0.6, 0], 1) & CredalSet.precise([0.5, 0.5])


def test_sets_on_different_spaces_do_not_combine():
    with pytest.raises(ValueError, match="must be on"):
        CredalSet.precise([1, 0], space=["a", "b"]) | CredalSet.precise([1, 0], space=["b", "c"])


def test_marginals():
    space = Space.product(weather=["rain", "sun"], late=["yes", "no"])
    model = CredalSet.from_intervals(
        [0.1, 0.2, 0.1, 0.3], [0.3, 0.4, 0.2, 0.5], space=space, exact=True
    )
    assert model.marginal("weather").vertices().tolist() == [
        [F(3, 5), F(2, 5)],
        [F(3, 10), F(7, 10)],
    ]
    coarse = model.marginal(lambda label: "bad" if label == ("rain", "yes") else "fine")
    assert coarse.argmax({"bad"}).tolist() == [F(3, 10), F(7, 10)]


def test_a_mixture_that_cancels_keeps_its_digits():
    parts = [CredalSet.precise([1, 0]), CredalSet.precise([0, 1])]
    assert CredalSet.mixture(parts, [0.3, 0.7]).lower([0.7, -0.299999999999]) == pytest.approx(
        7e-13, rel=1e-9, abs=0
    )


@pytest.mark.slow
def test_a_larger_enumeration_runs_apart_and_is_right():
    points = CredalSet.from_intervals(np.zeros(14), 0.5).vertices()
    assert len(points) == 14 * 13 // 2 and set(points.flat) == {0, 0.5}


def test_a_hopeless_enumeration_stops():
    model = CredalSet.from_previsions(*oracle.dense(np.random.default_rng(0), 30, 60))
    with pytest.raises(TooLargeError, match="seconds="):
        model.vertices(seconds=0.3)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    model = CredalSet.from_previsions([[1, 0, 0]], 0.5)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="pip install pycddlib"):
        model.vertices()


def test_halfspaces_in_floats_and_files_keep_rare_bounds(tmp_path):
    model = CredalSet.from_previsions(np.eye(2, 3), [1e-25, 0], [1e-20, 1e-12])
    model.write_cdd(tmp_path / "rare.ine")
    for rebuilt in [
        CredalSet.from_previsions(*model.halfspaces()),
        CredalSet.read_cdd(tmp_path / "rare.ine"),
    ]:
        np.testing.assert_allclose(list(rebuilt.bounds()), list(model.bounds()), rtol=1e-9)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("seed", seeds(20))
def test_a_set_lies_in_an_equal_one(form, seed):
    gambles = (10 + np.random.default_rng(seed).random((2, 3))).round(2)
    one, other = (
        CredalSet.from_previsions(form(gambles), gambles.mean(1).round(2) - 0.01) for _ in "ab"
    )
    assert one <= other and CredalSet.from_vertices(one.vertices()) <= other


def test_a_mixture_keeps_its_digits_when_its_parts_nearly_cancel():
    near = CredalSet.contamination([0.2, 0.3, 0.5], 1e-10).update([1, 2, 3])
    mixed, f = (
        CredalSet.mixture([near, CredalSet.precise([1, 0, 0])], [0.5, 0.5]),
        [[-1, 1, 1.2666], [-1, 1, 1.3]],
    )
    np.testing.assert_allclose(mixed.lower(f), mixed.lower(f, exact=True).astype(float), rtol=1e-9)
