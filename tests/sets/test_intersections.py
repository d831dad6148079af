"""Intersections stay within their parts, and large ones are solved in floats."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

from credal import CredalSet, SureLossError
from credal_solvers.arithmetic.deferred_product import deferred_product
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Deferred, floats
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.program import Program
from tests.support import seeds


@pytest.fixture
def floats_only(monkeypatch):
    """Fails on any exact work, until `undo` is called."""
    monkeypatch.setattr(Program, "exactly", lambda *_: pytest.fail("an LP was solved exactly"))
    monkeypatch.setattr(Deferred, "exact", lambda *_: pytest.fail("a sum was found exactly"))
    return monkeypatch


def normalised(weights):
    return weights / weights.sum(-1, keepdims=True)


def with_rare_block(rng, count, n, blocks, rare):
    """Some distributions, and the events of a partition whose first is rare."""
    homes = np.arange(n) % blocks
    points = normalised(rng.random((count, n)) * np.where(homes == 0, rare, 1))
    return points, np.eye(blocks)[:, homes]


def test_a_small_lower_bound_stays_tight_in_an_intersection():
    a = 1 / np.pi
    m = CredalSet.from_previsions(np.eye(3), [1e-16, a, 1 - a])
    hull = CredalSet.from_vertices([[0, 1, 0], [0, 0, 1], [5e-16, 0.5, 0.5]])
    assert list((m & hull).bounds({0})) == pytest.approx([1e-16, 1e-16], rel=1e-9, abs=0)


def derived_from(m, p, rng):
    """Sets made from `m`, each with the likelihood that it was updated on."""
    n, likelihood = len(p), 0.1 + rng.random(len(p))
    mixture = CredalSet.mixture([m, m], [0.25, 0.75])
    yield from ((one, 1) for one in (m, m | m, mixture, m & CredalSet.vacuous(n)))
    yield from ((one.update(likelihood), likelihood) for one in (m, mixture))
    yield pickle.loads(pickle.dumps(m)), 1


def sets_around(points):
    p = points.mean(0)
    yield CredalSet.from_vertices(points)
    yield CredalSet.from_intervals(p / 2, np.minimum(2 * p, 1))
    yield CredalSet.total_variation(p, 0.1)
    yield CredalSet.contamination(p, 0.1)


@pytest.mark.parametrize("seed", seeds(6))
def test_an_intersection_keeps_the_rare_block_that_a_part_has_settled(seed):
    rng, blocks = np.random.default_rng(seed), 3 + seed % 2
    points, events = with_rare_block(rng, 5, 2 * blocks, blocks, 10.0 ** -rng.integers(15, 25))
    p, side = points.mean(0), ["lower", "upper"][seed % 3 == 2]
    m = CredalSet.from_previsions(events, **{side: events @ p})
    for part, likelihood in derived_from(m, p, rng):
        low, high = part.bounds(events[0])
        for other in sets_around(normalised(points * likelihood)):
            least, most = (part & other if seed % 2 else other & part).bounds(events[0])
            assert low * (1 - 1e-9) <= least <= most * (1 + 1e-9)
            assert most <= high * (1 + 1e-9)


@pytest.mark.parametrize("blocks", [3, 17])
@pytest.mark.parametrize("is_round", [False, True])
def test_an_intersection_revives_no_outcome_that_a_part_rules_out(blocks, is_round):
    p = np.append(0, normalised(np.random.default_rng(0).random(blocks - 1)))
    if is_round:
        p = np.append(0, np.diff(p.cumsum().round(2))).round(2)
    q = np.append(1e-18, p[1:])
    for m in CredalSet.from_previsions(np.eye(blocks)[1:], p[1:]), CredalSet.from_intervals(p, 1):
        assert m.upper({0}) == 0
        floor = CredalSet.from_previsions(np.eye(1, blocks), 1e-18)
        for other in floor, CredalSet.contamination(q, 0.1), CredalSet.precise(q):
            for first, second in (m, other), (other, m):
                with pytest.raises(SureLossError):
                    first & second


def test_a_small_bound_of_one_part_does_not_loosen_the_other():
    a = 1 / np.pi
    m = CredalSet.from_previsions(np.eye(2, 3), [a, 1 - a - 1e-13])
    cap = CredalSet.from_previsions(np.eye(3)[2:], upper=m.upper({2}) + 1e-16)
    assert (m & cap).upper({2}) == pytest.approx(m.upper({2}), rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", seeds(2))
def test_tight_lower_bounds_on_a_partition_are_equalities(seed, floats_only):
    points, events = with_rare_block(rng := np.random.default_rng(seed), 12, 300, 6, 1e-9)
    levels, f = events @ points.mean(0), rng.random(300)
    tight, equal = (CredalSet.from_previsions(events, levels, upper) for upper in (None, levels))
    for other in list(sets_around(points))[:2]:
        assert list((tight & other).bounds(f)) == pytest.approx(list((equal & other).bounds(f)))


@pytest.mark.parametrize("width", [0, 1e-3])
@pytest.mark.parametrize("seed", seeds(2))
def test_moments_meet_long_columns_without_exact_products(seed, width, floats_only):
    rng, x = np.random.default_rng(seed), np.linspace(-1, 1, 150)
    points, moments, f = rng.dirichlet(np.ones(150), 8), np.array([x, x * x]), rng.normal(size=150)
    levels = moments @ (p := points.mean(0))
    m = CredalSet.from_previsions(moments, levels - width, levels + width)
    others = CredalSet.from_vertices(points), CredalSet.contamination(p, 0.1)
    found = [list((m & other).bounds(f)) for other in others]
    floats_only.undo()
    exact = CredalSet.from_previsions(moments, levels - width, levels + width, exact=True)
    for other, bounds in zip(others, found, strict=True):
        # Matching the two cones multiplies nothing, so it is an independent check.
        cone = exact.representation.cone().matched(other.representation.cone())
        expected = [sign * Polytope(cone).minimise_exactly(sign * f)[0] for sign in (1, -1)]
        assert bounds == pytest.approx(expected, rel=1e-9)
        shared = pickle.loads(pickle.dumps(m & other))
        assert list(shared.bounds(f, exact=True)) == expected
        assert shared.argmin(f) in shared


@pytest.mark.parametrize("seed", seeds(3))
def test_a_deferred_product_is_the_exact_one(seed):
    rng = np.random.default_rng(seed)
    left = Matrix.of(rng.normal(size=(4, 100)) * [[1], [0], [1e-30], [1e9]])
    left -= Matrix.of(np.full((4, 100), 1 / 3) * [[1], [0], [0], [0]])
    right = Matrix.of(rng.random((100, 3)) ** 40 * [1, 0, 1e-100])
    found = deferred_product(left, right)
    assert (found.dense(exact=True) == (left @ right).dense(exact=True)).all()
    assert (abs(-found).exact_values == abs(found.exact_values)).all()
    np.testing.assert_allclose(found.rounded_values, floats(found.exact_values), rtol=4 * EPS)
    assert deferred_product(left * Fraction(1, 10**200), right) is None


@pytest.mark.parametrize("rare", [1e-9, 1e-12, 1e-15])
@pytest.mark.parametrize("seed", seeds(2))
def test_a_ball_with_rare_outcomes_is_solved_in_floats(seed, rare, floats_only):
    (p,), events = with_rare_block(rng := np.random.default_rng(seed), 1, 240, 3, rare)
    m = CredalSet.from_previsions(events, events @ p, events @ p) & CredalSet.total_variation(
        p, 0.1
    )
    found = m.lower(f := rng.random(240))
    floats_only.undo()
    assert found == pytest.approx(m.lower(f, exact=True), rel=1e-9)


@pytest.mark.parametrize("kind", ["f4", "f8"])
@pytest.mark.parametrize("seed", [24, *seeds(10)])
def test_the_rounding_of_a_float32_hull_leaves_no_room(seed, kind):
    """Only the first point meets the bound, and it rules out the last outcome."""
    rng = np.random.default_rng(seed)
    points, gamble = rng.random((2, 100), "f4"), rng.random(100, kind)
    points[0, -1], points[1] = 0, points[1] * (1.5 - gamble)
    points /= points.sum(axis=1, keepdims=True)
    stated = CredalSet.from_previsions([gamble], gamble @ points[0])
    assert (stated & CredalSet.from_vertices(points)).upper({99}) == 0


def test_a_bound_on_a_few_points_has_the_rounding_of_a_sum_over_all_outcomes():
    flat, rising = np.append(np.full(900, 1 / 900), 0), np.sqrt(np.arange(1.0, 902))
    event, hull = np.arange(901) < 800, CredalSet.from_vertices([flat, rising / rising.sum()])
    assert (CredalSet.from_previsions([event], np.cumsum(flat)[799]) & hull).upper({900}) == 0


def test_fractions_in_a_hull_are_not_forgiven_beside_a_typed_bound():
    tiny, rising = Fraction(1, 10**18), [Fraction(j, 10**7 + 19) for j in range(1, 100)]
    flat = [Fraction(1, 100) - tiny, *[Fraction(1, 100)] * 98, Fraction(1, 100) + tiny]
    hull = CredalSet.from_vertices([flat, [*rising, 1 - sum(rising)]], exact=True)
    with pytest.raises(SureLossError):
        CredalSet.from_previsions([np.arange(100) < 60], 0.6) & hull
