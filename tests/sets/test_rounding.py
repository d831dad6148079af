"""A model whose numbers were recomputed, as people do, answers as the exact model does."""

import io
import math
import operator
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from scipy.stats import binom, norm

from credal import Assessments, CredalSet, P, Range, Space, SureLossError, decide
from tests.support import seeds


def complements(p):
    return 1 - (1 - p)


def normalised(p):
    return (w := p * math.pi) / w.sum()


def differences(p):
    return np.diff(p.cumsum(), prepend=0)


def through_softmax(p):
    with np.errstate(divide="ignore"):
        return softmax(np.log(p) + 1)


def single(p):
    return normalised(p.astype(np.float32))


def half(p):
    return p.astype(np.float16)


WAYS = [complements, normalised, differences, through_softmax, single, half]


def distribution(rng, n, unit):
    """Multiples of `1 / unit`, some of them zero and none of the others small."""
    possible, counts = rng.permutation(n) < rng.integers(2, n), np.zeros(n, int)
    counts[possible] = rng.multinomial(unit, rng.dirichlet(np.full(possible.sum(), 5.0)))
    return np.array([Fraction(int(k), unit) for k in counts])


def stating(rows, lower, upper, **options):
    statements = [
        P(set(np.flatnonzero(row).tolist())).between(low, high)
        for row, low, high in zip(rows, lower, upper, strict=True)
    ]
    return Assessments(rows.shape[1], statements, **options).credal_set()


def as_sparse(rows, *bounds, **options):
    return CredalSet.from_previsions(sparse.csr_array(rows), *bounds, **options)


def bounds_on_events(p):
    """Ways to pin `p`, or some of it, by bounds on events."""
    n, none = len(p), [None] * len(p)
    unit, chain = np.eye(n), np.tri(n)
    yield unit, p, none
    yield unit, none, p
    yield unit, p, p
    yield unit[p > 0], p[p > 0], p[p > 0]
    yield chain, p.cumsum(), p.cumsum()
    yield (
        np.vstack([chain, 1 - chain])[:-1],
        [*p.cumsum(), *p[::-1].cumsum()[-2::-1]],
        none + none[1:],
    )
    yield np.array([chain[1], 1 - chain[1]]), [p[:2].sum(), p[2:].sum()], none[:2]
    yield np.array([unit[0], chain[2] - unit[0]]), none[:2], [p[0], p[1:3].sum()]


def models(p, **options):
    """Every constructor that can state something about `p`."""
    n, some, tails = len(p), p.argmax(), p[::-1].cumsum()[::-1]
    for rows, lower, upper in bounds_on_events(p):
        for build in CredalSet.from_previsions, as_sparse, stating:
            yield build(rows, lower, upper, **options)
    for low, high in (p, 1), (0, p), (p, p), (0, np.where(p > 0, p, 1)):
        yield CredalSet.from_intervals(low, high, **options)
    yield CredalSet.precise(p, **options)
    yield CredalSet.from_vertices([p, np.roll(p, 1)], **options)
    yield CredalSet.from_pbox(p.cumsum(), p.cumsum(), **options)
    yield CredalSet.from_pbox(
        p.cumsum(), np.append(tails[0] - tails[1:], 1).astype(p.dtype), **options
    )
    yield CredalSet.from_density_ratio(p, p, **options)
    yield CredalSet.total_variation(p, p[some], **options)
    yield CredalSet.from_masses({frozenset({i}): p[i] for i in range(n)}, **options)
    yield CredalSet.from_lower_probability({frozenset({i}): p[i] for i in range(n)}, **options)
    yield CredalSet.from_intervals(p, 1, **options) & CredalSet.from_intervals(0, p, **options)


def assert_agree(m, exact, gambles, eps):
    n = len(m.space)
    expected = np.array(list(exact.bounds(gambles)), float)
    np.testing.assert_allclose(list(m.bounds(gambles)), expected, rtol=1e-9, atol=40 * eps)
    assert ((m.upper() > 0) == (exact.upper() > 0)).all()
    for level in 0, 1:
        side = int(level)
        assert (
            list(m.quantile(range(n), level))[side] == list(exact.quantile(range(n), level))[side]
        )
    for outcome in np.flatnonzero(exact.upper() > 0)[-2:].tolist():
        null = m.condition({outcome}).log_evidence.lower == -math.inf
        assert null == (exact.lower({outcome}) == 0)
    assert m.contains(m.argmin(gambles)).all()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.slow
def test_recomputed_round_numbers_give_the_typed_answers_and_ties(way, seed):
    rng = np.random.default_rng(seed)
    p = distribution(rng, n := 4 + seed % 3, 10 if way is half else [100, 10, 12, 1000][seed % 4])
    computed, gambles = way(p.astype(float)), rng.integers(-2, 3, (4, n))
    levels = p.cumsum()[:-1].astype(float)
    acts = np.array([0 * p, (np.eye(n, dtype=int)[0] - p[0]) * p[0].denominator], float)
    for m, exact in zip(models(computed), models(p, exact=True), strict=True):
        assert_agree(m, exact, gambles, np.finfo(computed.dtype).eps)
        assert m.quantile(range(n), levels) == exact.quantile(range(n), levels)
        assert decide.gamma_maximin(m, acts).tolist() == decide.gamma_maximin(exact, acts).tolist()
        assert computed in m


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.slow
def test_other_computed_numbers_make_and_destroy_no_possibility(way, seed):
    rng = np.random.default_rng(seed)
    p = distribution(rng, n := 4 + seed % 3, 10**15 + 37)
    computed, gambles = way(p.astype(float)), rng.integers(-2, 3, (4, n))
    for m, exact in zip(models(computed), models(p, exact=True), strict=True):
        assert_agree(m, exact, gambles, np.finfo(computed.dtype).eps)
        assert computed in m


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("seed", seeds(6))
def test_computed_conditional_probabilities_leave_their_condition_possible(dtype, seed):
    p = normalised(np.random.default_rng(seed).random(3).astype(dtype))
    given = set(range(4))
    for said in (
        [P({i}, given) >= p[i] for i in range(3)],
        [P({i}, given) == p[i] for i in range(3)],
    ):
        beliefs = Assessments(5, said)
        assert beliefs.check().coherent
        assert beliefs.credal_set().upper().tolist() == pytest.approx([*p, 0, 1], rel=1e-5, abs=0)
        assert beliefs.natural_extension({3}, given).upper == 0


@pytest.mark.parametrize("seed", seeds(10))
def test_a_histogram_has_nothing_beyond_its_bins(seed):
    space = Space.product(x=Range(0, math.inf))
    x, p = space["x"], normalised(np.random.default_rng(seed).random(4))
    bins = Assessments(space, [P((x >= 5 * j) & (x < 5 * j + 5)) == p[j] for j in range(4)])
    assert bins.natural_extension(x).upper == pytest.approx(p @ [5, 10, 15, 20])
    assert bins.credal_set().quantile(x, 1).upper == 20
    halves = [P(x <= 5) >= p[0], P((x > 5) & (x <= 10)) >= 1 - p[0]]
    assert bins.replace(halves).natural_extension(x).upper == pytest.approx(10 - 5 * p[0])


@pytest.mark.parametrize("trials", [10, 30, 200])
@pytest.mark.slow
def test_a_cumulative_sum_is_a_cdf(trials):
    pmf = binom.pmf(np.arange(trials + 1), trials, 0.1)
    cdf, chain = pmf.cumsum(), np.tri(trials + 1)
    for m in CredalSet.from_previsions(chain, cdf, cdf), CredalSet.from_pbox(cdf, cdf):
        np.testing.assert_allclose(list(m.bounds()), [pmf, pmf], rtol=1e-9, atol=1e-13)
        assert pmf in m


def test_a_cdf_on_a_grid_may_end_as_short_of_one_as_a_distribution():
    x = np.linspace(-4, 5, 200)
    mean = CredalSet.from_pbox(norm.cdf(x, 1), norm.cdf(x, 0)).bounds(x)
    assert list(mean) == pytest.approx([0, 1], abs=0.03)
    with pytest.raises(SureLossError):
        CredalSet.from_pbox([0.5, 0.999], [0.5, 0.999])


@pytest.mark.parametrize("e", [1e-12 / 3, 1e-18, 1e-30 / 7, np.float32(1e-7), np.float32(1e-12)])
def test_a_small_probability_keeps_its_digits_beside_its_complement(e):
    p = np.array([e, 1 - e, 0 * e])
    for m in (
        CredalSet.from_intervals(p, 1),
        CredalSet.from_previsions(np.eye(3), p),
        CredalSet.from_previsions(np.eye(3), p, p),
        stating(np.eye(3), p, [None] * 3),
    ):
        assert list(m.bounds({0})) == pytest.approx([e, e], rel=1e-6, abs=0)
        assert m.upper({2}) == 0
    given = {0, 1, 2}
    beliefs = Assessments(4, [P({0}, given) >= p[0], P({1}, given) >= p[1]])
    assert beliefs.credal_set().upper().tolist() == pytest.approx([e, 1, 0, 1], rel=1e-6, abs=0)


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("seed", sorted({*seeds(8), 34, 61, 73, 228}))
def test_the_bounds_of_a_confident_ensemble_are_all_attained(dtype, seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(3, 4)) * [0, 1, 1, 1] - [0, *rng.uniform(5, 45, 1) + rng.random(3)]
    p = softmax(logits.astype(dtype), -1)
    low, high = p.min(0), p.max(0)
    for m in (
        CredalSet.from_intervals(low, high),
        CredalSet.from_previsions(np.eye(4), low, high),
        stating(np.eye(4), low, high),
    ):
        np.testing.assert_allclose(
            list(m.bounds()), [low, high], rtol=1e-2 if dtype is not float else 1e-6
        )
        assert m.contains(p).all()
        assert m.condition({1, 2}, "natural").upper({1}) < 1


@pytest.mark.parametrize("rare", [1e-20 / 3, 1e-15 / 7, 1e-11 / 3])
@pytest.mark.parametrize("error", [-2e-16, 2e-16])
def test_the_rounding_of_a_large_bound_does_not_cut_a_small_one_short(rare, error):
    near_one = min(1 - rare + error, 1)
    for low, high in ([0.5, rare], [near_one, 0.5]), ([near_one, rare / 10], [1, rare]):
        for m in (
            CredalSet.from_intervals(low, high),
            CredalSet.from_previsions(np.eye(2), low, high),
            stating(np.eye(2), low, high),
        ):
            assert list(m.bounds({1})) == pytest.approx([low[1], high[1]], rel=1e-9, abs=0)


def through_csv(p):
    return pd.read_csv(io.StringIO(pd.DataFrame(p).to_csv(index=False))).to_numpy()


@pytest.mark.parametrize("passed", [np.ndarray.tolist, through_csv])
def test_float32_is_recognised_after_a_list_or_a_file(passed):
    p = np.array(passed(softmax(np.float32([[20, 0, 1], [21, 1, 0]]), -1)))
    m = CredalSet.from_intervals(p.min(0), p.max(0))
    np.testing.assert_allclose(list(m.bounds()), [p.min(0), p.max(0)], rtol=1e-6)


def test_typed_numbers_are_not_taken_for_float32():
    for top in 0.99999994, 1 - 2.0**-24, 0.9999999:
        assert CredalSet.from_intervals([top, 0], 1).upper({1}) == pytest.approx(1 - top, rel=1e-8)


def test_binary_fractions_are_not_taken_for_float32():
    m = CredalSet.from_intervals([0.5 + 2**-20, 0.499999, 0], 1)
    assert m.upper({2}) == pytest.approx(1e-6 - 2**-20, rel=1e-8)


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("seed", seeds(3))
def test_many_computed_bounds_that_are_all_tight_give_their_point(dtype, seed):
    rng = np.random.default_rng(seed)
    p = normalised(np.append(1 + rng.random(14), 0).astype(dtype))
    events = (rng.random((60, 15)) < 0.5).astype(dtype)
    m = CredalSet.from_previsions(events, events @ p)
    np.testing.assert_allclose(list(m.bounds()), [p, p], rtol=1e4 * np.finfo(dtype).eps)
    assert p in m


@pytest.mark.parametrize("narrow", [np.float32(0.25), np.float32(0.1), np.float16(0.1)])
def test_a_narrow_float_takes_no_room_from_typed_numbers(narrow):
    lower, rows = [0.9999995, narrow], [[1, 1, 0], [1, 0, 0]]
    for m in (
        stating(np.array(rows), lower, [None] * 2),
        CredalSet.from_previsions(rows, lower),
        CredalSet.from_intervals([0.5, 0.4999995, 0], np.array([1, 1, narrow], type(narrow))),
    ):
        assert m.upper({2}) == pytest.approx(5e-7, rel=1e-8)
    said = [P({0, 1}) >= 0.9999999, P({2}) >= 2e-7, P({0}) >= narrow]
    assert Assessments(3, said).check().conflict == (0, 1)


@pytest.mark.parametrize("trials", range(19, 27))
def test_binomial_probabilities_are_not_taken_for_float32(trials):
    cdf = np.cumsum([math.comb(trials, k) for k in range(trials + 1)]) / 2**trials
    assert CredalSet.from_pbox(cdf, cdf).upper({trials}) == pytest.approx(2.0**-trials, rel=1e-8)


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_a_remainder_is_zero_but_a_floor_is_not(dtype):
    for a, b in np.array([[0.7, 0.3], [0.58, 0.42], [0.9, 0.1], [0.18, 0.82]], dtype):
        p = np.array([a, b, 1 - a - b])
        for m in (
            CredalSet.precise(p),
            CredalSet.from_previsions(np.eye(3), p, p),
            stating(np.eye(3), p, p),
        ):
            assert m.upper({2}) == 0
    floored = np.array([0.5, 0.5, 0], dtype).clip(np.finfo(dtype).eps)
    assert CredalSet.precise(floored).upper({2}) > 0


def test_computed_numbers_in_a_question_tie_as_typed_ones_do():
    tenths, fair = CredalSet.precise([0.1] * 10), CredalSet.precise([0.5, 0.5])
    assert tenths.quantile(range(10), np.linspace(0.1, 1, 10)).upper.tolist() == list(range(10))
    assert tenths.cdf(np.arange(10) * 0.1, 0.3).lower == pytest.approx(0.4)
    assert decide.maximal(fair, np.float32([[0.1, 0.7], [0.8, 0]])).tolist() == [0, 1]
    assert decide.gamma_maximin(fair, 1.1 * np.array([[1, 5], [3, 3]])).tolist() == [0, 1]
    space = Space.product(x=Range(0, 1))
    assert Assessments(
        space, [P(space["x"] <= 0.1 * 3) >= 0.6, P(space["x"] <= 0.3) <= 0.4]
    ).conflict()


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("scale", [1, 10, 300])
def test_sets_around_an_ensemble_contain_it(dtype, scale):
    p = softmax((scale * np.random.default_rng(scale).normal(size=(4, 200, 3))).astype(dtype), -1)
    mean, cdfs = p.mean(0), p.cumsum(-1)
    for m in (
        CredalSet.from_vertices(p, axis=0),
        CredalSet.from_intervals(p.min(0), p.max(0)),
        CredalSet.total_variation(mean, abs(p - mean).sum(-1).max(0) / 2),
        CredalSet.from_pbox(cdfs.min(0), cdfs.max(0)),
    ):
        assert m.contains(p).all()


def test_equal_bounds_may_miss_one_as_a_distribution_may():
    p = [1.0, 7.77853413487679e-15]
    assert CredalSet.from_intervals(p, p).upper({1}) == pytest.approx(p[1], rel=1e-9)


def test_the_mean_of_an_ensemble_is_in_its_hull_when_a_class_underflows():
    p = softmax(np.float32([[0, -1, -100], [0, -2, -101]]), -1)
    assert p.mean(0) in CredalSet.from_vertices(p)
    assert p.mean(0) in CredalSet.from_intervals(p.min(0), p.max(0))
    assert p.mean(0) + np.float32([0, 0, 1e-30]) not in CredalSet.from_vertices(p)


def test_a_difference_that_is_negative_by_rounding_is_zero():
    p = np.array([0.1 + 0.2, 0.7, 0.3 - (0.1 + 0.2)])
    for m in models(p):
        assert m.lower({2}) == 0


@pytest.mark.parametrize("seed", seeds(10))
def test_the_posterior_of_a_thin_set_contains_its_minimisers(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 4, (2, 5))
    means = rows @ rng.dirichlet(np.ones(5))
    m = CredalSet.from_previsions(rows, means, means + 1e-9).condition({0, 1, 2, 3})
    assert m.contains(m.argmin(rng.normal(size=(20, 5)))).all()


@pytest.mark.parametrize("dtype, miss", [(float, 1e-13), (np.float32, 1e-5), (np.float16, 0.04)])
def test_a_real_conflict_or_a_real_room_is_not_rounding(dtype, miss):
    a = dtype(1 / math.pi)
    for build in CredalSet.from_previsions, stating:
        with pytest.raises(SureLossError):
            build(np.eye(2, 3), np.array([a, 1 - a + miss], dtype), [None] * 2)
        m = build(np.eye(2, 3), np.array([a, 1 - a - miss], dtype), [None] * 2)
        assert m.upper({2}) == pytest.approx(miss, rel=0.05)


def tight_statements(rng, p, computed, conditional):
    """Random statements that an exact distribution just meets, each also with computed numbers."""
    n, forms = len(p), [operator.ge, operator.le, operator.eq, lambda q, x: q.between(x / 2, x)]
    for _ in range(rng.integers(2, 12)):
        a, b = rng.random(n) < 0.5, (rng.random(n) < 0.7) | (rng.random() >= 0.4 * conditional)
        if p[b].sum() and a.any():
            quantity = P(a, None if b.all() else b)
            value, rough = p[a & b].sum() / p[b].sum(), computed[a & b].sum() / computed[b].sum()
            if 0 < value < 1 and rng.random() < 0.3:
                rough = 1 - computed[~a & b].sum() / computed[b].sum()
            form = forms[rng.integers(4)]
            yield form(quantity, Fraction(value)), form(quantity, rough)


@pytest.mark.parametrize("seed", seeds(60))
def test_overlapping_computed_statements_give_the_exact_models_answers(seed):
    rng, dtype = np.random.default_rng(seed), [float, float, np.float32][seed % 3]
    p = distribution(rng, n := int(rng.integers(3, 8)), 10**15 + 37)
    computed = normalised(p.astype(float).astype(dtype))
    pairs = list(tight_statements(rng, p, computed, conditional=seed % 2))
    exact = Assessments(n, [pair[0] for pair in pairs], exact=True)
    beliefs = Assessments(n, [pair[1] for pair in pairs])
    m, eps = beliefs.credal_set(), 50 * float(np.finfo(dtype).eps)
    assert_agree(m, exact.credal_set(), rng.integers(-2, 3, (3, n)), eps)
    assert computed in m and beliefs.check().coherent == exact.check().coherent
    for given in {0, 1}, {1, 2}:
        expected = [float(end) for end in exact.natural_extension({1}, given)]
        assert list(beliefs.natural_extension({1}, given)) == pytest.approx(expected, abs=400 * eps)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", seeds(12))
def test_a_settled_set_contains_its_exact_minimisers(form, seed):
    """The rows that were dropped collect the rounding of those that were kept."""
    rng, n = np.random.default_rng(seed), 14
    p, events = normalised(np.exp(4 * rng.normal(size=n))), 1.0 * (rng.random((3 * n, n)) < 0.5)
    lower = events @ p * (1 + np.finfo(float).eps * rng.integers(-3, 4, 3 * n))
    m, f = CredalSet.from_previsions(form(events), lower), rng.normal(size=n)
    assert m.argmin(f) in m and m.certificate(f).member in m
    assert m.argmin(f, exact=True).astype(float) in m
    assert normalised(p * (1 + 1e-10 * rng.normal(size=n))) not in m


@pytest.mark.parametrize("solver", ["highs", "kernel"])
def test_an_intersection_contains_its_minimisers(solver, monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", solver)
    p = np.diff([0, 0.057, 0.1422, 0.2471, 0.251, 0.5876, 1])
    powers = np.linspace(0, 1, 6) ** np.arange(1, 5)[:, None]
    m = CredalSet.from_previsions(powers, powers @ p, powers @ p) & CredalSet.from_intervals(p, 1)
    assert m.contains(m.argmin(np.random.default_rng(0).normal(size=(8, 6)))).all()
    assert p * (1 + 1e-11 * (np.arange(6) == 4)) not in m
    for rng in map(np.random.default_rng, range(4)):
        p = rng.multinomial(10_000, rng.dirichlet(np.ones(30))) / 10_000
        m = CredalSet.from_previsions(np.eye(15, 30), p[:15], p[:15])
        m &= CredalSet.from_pbox(p.cumsum(), p.cumsum())
        assert m.contains(m.argmin(rng.normal(size=(8, 30)))).all()


def test_an_intersection_contains_what_both_parts_contain():
    p = np.array([9.9998623750912552e-01, 6.1721292644743667e-15, 1.3762490868274435e-05])
    bounds = CredalSet.from_previsions(np.eye(3), p * [1, 0.5, 1], p * [1, 1.5, 1])
    m = bounds & CredalSet.from_pbox(p.cumsum(), p.cumsum())
    assert p in m and m.contains(m.argmin(np.vstack([np.eye(3), -np.eye(3)]))).all()
    assert p * [1, 2, 1] not in m


def test_rare_outcomes_meet_their_own_cdf():
    p = np.array([6e-10, 9e-10, 1e-11, 5, 4e-12])
    p /= p.sum()
    cdf = CredalSet.from_pbox(p.cumsum(), p.cumsum())
    low, high = p * [0.5, 1, 1, 0.5, 1], np.minimum(1, p * [1.5, 1.5, 1, 1, 1])
    m = CredalSet.from_intervals(low, high) & cdf
    for bound in m.lower, m.upper:
        assert bound(np.eye(5)) == pytest.approx(p, rel=1e-9, abs=0)
    with pytest.raises(SureLossError):
        CredalSet.from_intervals(low * [1, 1 + 1e-9, 1, 1, 1], high) & cdf


def sets_around(p, rng):
    """Sets that hold `p`, each of which settles its own rounding in another way."""
    n = len(p)
    gambles, first = rng.normal(size=(2, n)).astype(p.dtype), np.eye(1, n, dtype=p.dtype)
    yield CredalSet.precise(p)
    yield CredalSet.from_vertices([p, normalised(p * (1 + first[0]))])
    yield CredalSet.from_intervals(p, 1)
    yield CredalSet.from_pbox(p.cumsum(), p.cumsum())
    yield CredalSet.from_previsions(np.eye(n), None, p)
    yield CredalSet.from_previsions(gambles, gambles @ p, gambles @ p)
    yield CredalSet.from_previsions(first, p[0], p[0])


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("seed", seeds(3))
def test_sets_that_share_a_computed_distribution_intersect(dtype, seed):
    rng = np.random.default_rng(seed)
    p = normalised(rng.random(5).astype(dtype))
    if dtype is float:  # alone, the first number is read as 1e-4
        p = np.append(1 - 0.9999, 0.9999 * p)
    for one, other in combinations(sets_around(p, rng), 2):
        assert (one & other).upper({0}) == pytest.approx(p[0], rel=1e-4)


@pytest.mark.parametrize("dtype, miss", [(float, 1e-13), (np.float32, 1e-5)])
def test_an_intersection_forgives_no_real_conflict(dtype, miss):
    p = normalised(np.array([1, 2, math.pi], dtype))
    with pytest.raises(SureLossError):
        CredalSet.precise(p) & CredalSet.from_previsions(np.eye(1, 3), p[:1] + dtype(miss))
    typed = CredalSet.from_previsions(np.eye(2, 3), [0.3000001, p[1]])
    with pytest.raises(SureLossError):
        typed & CredalSet.from_previsions(np.eye(1, 3), None, 0.3)


@pytest.mark.parametrize("seed", seeds(20))
def test_a_sharp_posterior_can_empty_an_outcome_that_its_prior_just_can(seed):
    rng = np.random.default_rng(seed)
    p, weights = rng.dirichlet(np.ones(8)), np.append(1, 10 ** -rng.uniform(6, 12, 7))
    empty = CredalSet.from_previsions(np.eye(8)[:1], 0, 0)
    shared = CredalSet.pari_mutuel(p, 1 / (1 - p[0]) - 1).update(weights) & empty
    joint = np.append(0, (p * weights)[1:])
    np.testing.assert_allclose(shared.upper(), joint / joint.sum(), rtol=1e-9)
    with pytest.raises(SureLossError):
        CredalSet.pari_mutuel(p, 1 / (1 - p[0]) - 1 - 1e-11).update(weights) & empty


@pytest.mark.parametrize("bound", [0.1, 1 / math.pi])
def test_a_computed_bound_does_not_loosen_typed_rows_elsewhere(bound):
    """The first two rows give `p0 <= (1 - 1e-16) * p0`."""
    gambles = [[1.00000001, -1, 0, 0], [-1, 0.99999999, 0, 0], [0, 0, 1, 0]]
    assert CredalSet.from_previsions(gambles, [0, 0, bound]).upper({0}) == 0
