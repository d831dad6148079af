"""Distribution functions, quantiles and variances, against brute force over exact vertices."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from credal import CredalSet, Interval
from tests.representations.examples import batch, exactly
from tests.subjects import batched, every_kind, subjects
from tests.support import use_small_chunks

LEVELS = [0, 1e-30, 1e-12, 0.1, 0.2, 0.25, 0.3, 0.5, 0.7, 0.75, 0.8, 0.9, 0.999999999999, 1]


def gambles(rng, n):
    yield rng.integers(-2, 3, n) / 10
    yield rng.normal(size=n).round(3)
    yield 10**9 + rng.integers(0, 9, n)
    yield rng.choice([0, 1, -3, 1e-6, 1e6], n)


def quantile(p, f, level):
    return min(x for x in f if p[f <= x].sum() >= level and p[f <= x].sum() > 0)


def variances(points, f):
    """The least is at a vertex, and the greatest on a segment between two."""
    moments = [(p @ f, p @ f**2) for p in points]
    found = [y - x**2 for x, y in moments]
    least = min(found)
    for (x, y), (u, v) in combinations(moments, 2):
        if x != u and min(x, u) < (mean := (v - y) / (u - x) / 2) < max(x, u):
            found.append(y + 2 * mean * (mean - x) - mean**2)
    return Interval(least, max(found))


@every_kind
def test_cdf_and_quantiles_are_those_of_the_typed_numbers(kind):
    for rng, m, exact, points in subjects(kind, 4):
        f = rng.integers(-2, 3, len(m.space)) / 10
        table = np.array([[quantile(p, exactly(f), a) for a in exactly(LEVELS)] for p in points])
        assert exact.quantile(f, LEVELS) == Interval(table.min(0), table.max(0))
        assert [*map(list, m.quantile(f, LEVELS))] == [
            end.astype(float).tolist() for end in (table.min(0), table.max(0))
        ]
        xs = [-np.inf, -0.1, 0, 0.15, np.inf]
        table = points @ np.array([f <= x for x in xs]).T
        assert exact.cdf(f, xs) == Interval(table.min(0), table.max(0))
        np.testing.assert_allclose([*m.cdf(f, xs)], np.array([*exact.cdf(f, xs)], float), 1e-9)


@every_kind
def test_variance_is_global_and_keeps_its_digits(kind):
    for rng, m, exact, points in subjects(kind, 4):
        fs = np.array(list(gambles(rng, len(m.space))))
        expected = np.array([[*variances(points, exactly(f))] for f in fs]).T
        found = exact.variance(fs)
        assert found == Interval(*expected)
        assert {type(value) for end in found for value in end} == {Fraction}
        np.testing.assert_allclose([*m.variance(fs)], expected.astype(float), rtol=1e-9)


@every_kind
def test_a_credible_interval_covers_under_every_member(kind):
    for rng, m, exact, points in subjects(kind, 3):
        f = rng.permutation(len(m.space))
        low, high = m.credible_interval(f, 0.6)
        assert (low, high) == (exact.quantile(f, 0.2).lower, exact.quantile(f, 0.8).upper)
        assert (points @ ((low <= f) & (f <= high)) >= Fraction(3, 5)).all()


def test_a_sum_that_floats_miss_reaches_its_level():
    assert 0.1 + 0.7 < 0.8
    m = CredalSet.precise([0.1, 0.7, 0.2])
    assert m.quantile([1, 2, 3], 0.8) == Interval(2, 2)
    assert m.quantile([1, 2, 3], 0.800000000001) == Interval(3, 3)
    assert m.credible_interval([3, 2, 1], 0.6) == Interval(1, 2)


@pytest.mark.parametrize("voters", [10, 7, 97])
def test_quantiles_of_votes_tie_as_typed(voters):
    votes = np.random.default_rng(0).multinomial(voters, np.full(4, 0.25), (50, 3))
    m, below = CredalSet.from_vertices(votes / voters), votes.cumsum(-1)
    for count in range(1, voters, 1 + voters // 10):
        for nudge in 0, 1e-12:
            each = (below >= count + bool(nudge)).argmax(-1)
            found = m.quantile(range(4), count / voters + nudge)
            assert found == Interval(each.min(-1), each.max(-1))


def test_the_greatest_variance_need_not_be_at_a_vertex():
    m = CredalSet.vacuous(3)
    assert m.variance([0, 1, 4]) == Interval(0, 4)
    assert m.variance({0}, exact=True) == Interval(0, Fraction(1, 4))
    assert type(m.variance({0}).upper) is float
    assert m.variance([0, 1e-150, 2e-150]).upper == pytest.approx(1e-300, abs=0)
    rare = CredalSet.precise([1, 1e-200]).variance([0, 1e200])
    assert [*rare] == pytest.approx([1e200, 1e200])


def test_a_tiny_least_variance_on_a_polytope():
    p = [1e-12, 0.799999999999, 0.2, 0]
    m = CredalSet.total_variation(p, 0.2) & CredalSet.pari_mutuel(p, 0.5)
    assert m.variance([8, 5, 6, 1]).lower == pytest.approx(1e-12, rel=1e-9, abs=0)


@batched
@pytest.mark.parametrize("leading", [(), (3,), (4, 1, 1)])
def test_a_batch_answers_as_its_sets_do(kind, leading, monkeypatch):
    use_small_chunks(monkeypatch, 40)
    rng = np.random.default_rng(0)
    m = batch(kind, rng, 4, (2, 1))[1].build()
    f, level = rng.integers(0, 5, (*leading, 4)), rng.integers(0, 11, 3) / 10
    shape = np.broadcast_shapes(leading, (2, 3))
    with ThreadPoolExecutor(2) as pool:
        answers = m.quantile(f, level, workers=pool), m.cdf(f, 4 * level), m.variance(f)
    found = np.array([[np.broadcast_to(end, shape) for end in answer] for answer in answers])
    for index in np.ndindex(shape):
        one, g, a = m[index[-2], 0], np.broadcast_to(f, (*shape, 4))[index], level[index[-1]]
        expected = [[*one.quantile(g, a)], [*one.cdf(g, 4 * a)], [*one.variance(g)]]
        np.testing.assert_allclose(found[:, :, *index], expected, rtol=1e-9)
    assert (
        m[:0].variance(np.ones(4)).lower.shape == m[:0].quantile([1] * 4, 1).upper.shape == (0, 1)
    )


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.quantile([1, 2], 1.5), "level must lie between 0 and 1, not 1.5"),
        (lambda m: m.credible_interval([1, 2], 95), "level must lie between 0 and 1, not 95"),
        (lambda m: m.quantile([1, 2], np.nan), "level holds NaN"),
        (lambda m: m.cdf([1, 2], np.nan), "x holds NaN"),
        (lambda m: m.cdf(np.ones((3, 2)), [1, 2]), r"x has shape \(2,\)"),
        (lambda m: m.variance([1, 2, 3]), "last axis"),
        (lambda m: m.variance([1, 2], workers=0), "workers"),
    ],
)
def test_bad_input_is_named(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(CredalSet.vacuous(2))


@pytest.mark.parametrize("f", [[-1e9, 1e-9, 3e-9], [1e15, 1e15 + 1, 0.1], [-2e5, -0.05, 1e-5]])
def test_the_least_variance_keeps_the_differences_between_close_payoffs(f):
    m = CredalSet.from_vertices([[0.9, 0.1, 0], [0.7, 0.3, 0], [0, 0.2, 0.8], [0.1, 0, 0.9]])
    expected = float(m.variance(f, exact=True).lower)
    assert m.variance(f).lower == pytest.approx(expected, rel=1e-10, abs=0)


def test_a_distant_payoff_does_not_hide_the_least_variance(monkeypatch):
    """From the distant payoff both members are optimal to nine digits, so give the wrong one."""
    m, f = CredalSet.from_vertices([[0.83, 0.17, 0], [0.14, 0.86, 0]]), [0, 1e-6, 1e6]
    minimise = type(m.representation).minimise

    def barely_optimal(self, gambles, *options):
        values, members = minimise(self, gambles, *options)
        if members is not None:
            tied = abs(gambles @ [0.83, 0.17, 0] - values) <= 1e-10 * abs(values)
            members[tied] = [0.83, 0.17, 0]
        return values, members

    monkeypatch.setattr(type(m.representation), "minimise", barely_optimal)
    assert m.variance(f).lower == pytest.approx(0.14 * 0.86e-12, rel=1e-9, abs=0)
