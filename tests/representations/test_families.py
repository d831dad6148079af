"""Known answers, rounding and bad input, family by family."""

import math
import pickle
import tracemalloc
from fractions import Fraction
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from credal import CredalSet, Space, SureLossError, TooLargeError
from credal.representations import closed_form
from credal.representations.base import Representation
from credal.representations.derived.posterior import Posterior
from credal.spaces.inputs import Labels
from credal_solvers.arithmetic.rationals import fractions
from credal_solvers.lp import polytope
from tests.oracle import assert_close
from tests.representations import examples
from tests.support import seeds


def softmax(rng, shape, scale=3.0, dtype=float):
    """An ensemble of shape `(sets, members, classes)`."""
    logits = scale * rng.normal(size=(shape[0], 1, shape[2])) + rng.normal(size=shape)
    weights = np.exp((logits - logits.max(-1, keepdims=True)).astype(dtype))
    return weights / weights.sum(-1, keepdims=True)


def from_ensemble(points):
    p, low, high, cdfs = points[:, 0], points.min(1), points.max(1), points.cumsum(-1)
    return [
        CredalSet.from_vertices(points),
        CredalSet.from_intervals(low, high),
        CredalSet.from_intervals(p, p),
        CredalSet.from_density_ratio(low, high),
        CredalSet.from_pbox(cdfs.min(1), cdfs.max(1)),
        CredalSet.from_possibility(p / p.max(-1, keepdims=True)),
        CredalSet.contamination(p, 0.1),
        CredalSet.total_variation(p, 0.01),
        CredalSet.pari_mutuel(p, np.resize([0, 0.1, 3], len(p))),
    ]


def test_interval_bounds_become_reachable():
    m = CredalSet.from_intervals([0, 0], [0.6, 0.6])
    np.testing.assert_allclose([m.low, m.high], [[0.4, 0.4], [0.6, 0.6]])


def test_a_sure_loss_names_its_set_and_its_outcomes():
    with pytest.raises(SureLossError, match=r"sure loss: the lower bounds sum to 1\.2") as error:
        CredalSet.from_intervals([0.6, 0, 0.6], 1)
    assert error.value.conflict == (0, 2)
    with pytest.raises(SureLossError, match="in set 1: the lower"):
        CredalSet.from_intervals([[0, 0], [0.6, 0.6]], 1)
    with pytest.raises(SureLossError, match=r"in set \(0, 1\): the upper bounds sum to 0\.8"):
        CredalSet.from_intervals(0, [[[1, 1], [0.4, 0.4]]])
    with pytest.raises(SureLossError, match=r"in set 1: lower is above upper at outcome 0: 0\.5"):
        CredalSet.from_intervals([0.5, 0], [[1, 1], [0.4, 1]])
    with pytest.raises(SureLossError, match="above upper_cdf at outcome 0"):
        CredalSet.from_pbox([0.5, 1], [0.4, 1])
    with pytest.raises(SureLossError, match=r"upper_cdf ends at 0\.9"):
        CredalSet.from_pbox([0.1, 0.8], [0.4, 0.9])
    with pytest.raises(SureLossError, match="in set 1: upper is zero"):
        CredalSet.from_density_ratio(0, [[1, 1], [0, 0]])


@pytest.mark.parametrize("p", [[1.0], [0, 1, 0], [1 / 9] * 9, [0.1, 0.2, 0.7], [0.1] * 10])
def test_equal_bounds_are_one_distribution(p):
    for exact in False, True:
        m = CredalSet.from_intervals(p, p, exact=exact)
        assert m.lower(exact=True).tolist() == m.upper(exact=True).tolist() == list(fractions(p))
        np.testing.assert_allclose(m.intersection_probability().astype(float), p)


def test_rounding_is_forgiven_and_nothing_else():
    above = [0.5, 0.5000000000000002, 0]
    for lower in above, np.float32([0.1, 0.3, 0.6, 0]), [1 - 1e-10, 1e-10 + 1e-16, 0]:
        m = CredalSet.from_intervals(lower, 1)
        assert m.upper()[-1] == m.upper(exact=True)[-1] == 0
        assert m.representation.polytope.support.tolist() == (np.array(lower) > 0).tolist()
    for lower, exact in (above, True), ([0.5, 0.500000000001], False):
        with pytest.raises(SureLossError):
            CredalSet.from_intervals(lower, 1, exact=exact)
    assert CredalSet.from_intervals(np.float32([0.1, 0.3, 0.6]).astype(float), 1).upper({2}) == 0.6
    assert CredalSet.from_intervals([0.1 + 0.2, 0], [0.3, 1]).lower({0}) == pytest.approx(0.3)


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_an_ensemble_whose_top_class_rounds_to_one_keeps_its_rare_classes(dtype):
    low, high = np.array([[1, 1e-20, 1e-25], [1, 1e-18, 1e-22]], dtype)
    m = CredalSet.from_intervals(low, high)
    np.testing.assert_allclose([m.low, m.high], [low, high], rtol=1e-6)


@pytest.mark.parametrize("a", [0.1, 0.3, 0.12345678901234568, 2 / math.pi, 1e-10])
def test_computed_complements_leave_nothing(a):
    assert CredalSet.from_intervals([a, 1 - a, 0], 1).upper()[2] == 0
    assert CredalSet.from_intervals(0, [a, 1 - a, 1]).lower({2}) == 0


def test_rare_events_keep_their_digits():
    assert_close(CredalSet.from_intervals([0.5, 0.499999999999, 0], 1).upper({2}), 1e-12)
    assert CredalSet.from_possibility([1, 1e-30]).upper({1}) == 1e-30
    assert_close(CredalSet.contamination([0.5, 0.5], 0.999999999999).lower({0}), 5e-13)
    assert_close(CredalSet.total_variation([0.3, 0.7], 0.299999999999).lower({0}), 1e-12)
    assert_close(CredalSet.from_intervals([0.1, 0.2, 0.7, 0], 1).upper([1, 2, 3, 1e15]), 2.6)
    assert CredalSet.precise([0.1, 0.2, 0.7]).lower([7, 7, -3]) == 0


def test_products_that_underflow_or_overflow_choose_the_right_member():
    hull = CredalSet.from_vertices([[1, 2e-200], [1, 1e-200]])
    assert hull.argmin([0, 1e-200])[1] == 1e-200
    ratio = CredalSet.from_density_ratio([1, 1e-200], [1, 2e-200])
    assert_close(ratio.argmax([0, 1e-200])[1], 2e-200)
    assert_close(ratio.argmin([0, 1e-200])[1], 1e-200)
    wide = CredalSet.from_density_ratio([1e100, 1e-300], [1e100, 1e-300])
    assert_close(wide.lower([0, 1e200]), 1e-200)
    huge = CredalSet.from_density_ratio([1e308] * 3, [1.5e308] * 3)
    np.testing.assert_allclose([huge.lower()[0], huge.lower([1e308, 0, 0]) / 1e308], 0.25)


@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize(("n", "scale"), [(2, 10), (6, 15), (40, 8)])
@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.slow
def test_confident_classifiers_against_exact_arithmetic(seed, n, scale, dtype):
    rng = np.random.default_rng(seed)
    count = 400 // n
    gambles = np.where(rng.random((count, 1)) < 0.5, 1, -1) * (rng.random((count, n)) < 0.5)
    for m in from_ensemble(softmax(rng, (count, 3, n), scale, dtype)):
        member = partial(m.argmin, gambles + np.arange(n) / n)
        for query in (
            m.lower,
            m.upper,
            *[member] * m.representation.traits.two_monotone,
        ):  # others' minimisers may nearly tie
            np.testing.assert_allclose(query(), query(exact=True).astype(float), rtol=1e-9)
        exact = m.lower(gambles, exact=True).astype(float)
        np.testing.assert_allclose(m.lower(gambles), exact, rtol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, float])
@pytest.mark.parametrize("scale", [3, 15])
def test_ensembles_seldom_need_fractions_and_never_an_lp(scale, dtype, monkeypatch):
    rng, rows, steps = np.random.default_rng(0), [], polytope.solve_counts.copy()
    mended = closed_form.ClosedForm.typed.func
    counted = property(lambda sets: rows.append(sets.shape[0]) or mended(sets))
    monkeypatch.setattr(closed_form.ClosedForm, "typed", counted)
    for m in from_ensemble(softmax(rng, (2000, 5, 10), scale, dtype)):
        m.bounds(), m.lower(rng.normal(size=10)), m.upper({0, 1, 2})
    assert sum(rows) < 100 and polytope.solve_counts == steps


def test_points_are_renormalised_only_if_they_nearly_sum_to_one():
    rows = softmax(np.random.default_rng(0), (50, 4, 1000), dtype=np.float32)
    for points in rows, rows.astype(float), rows.astype(np.float16):
        np.testing.assert_allclose(CredalSet.from_vertices(points).points.sum(-1), 1, rtol=1e-14)
    assert CredalSet.precise([0.333333] * 3).lower({0}, exact=True) == Fraction(1, 3)
    with pytest.raises(ValueError, match="p does not sum to 1"):
        CredalSet.precise([0.333333] * 3, exact=True)


def test_points_on_another_axis():
    points = softmax(np.random.default_rng(0), (5, 3, 4))
    m = CredalSet.from_vertices(points, axis=0)
    assert m.shape == (3,) and m.points.shape == (3, 5, 4)
    np.testing.assert_allclose(m.lower([1, 2, 3, 4]), (points @ [1, 2, 3, 4]).min(0))


def test_a_size_for_each_set_or_each_size_for_one_distribution():
    m = CredalSet.total_variation([0.5, 0.5], [0, 0.2, 7])
    np.testing.assert_allclose([m.lower({0}), m.radius], [[0.5, 0.3, 0], [0, 0.2, 1]])
    assert m.centre.tolist() == [[0.5, 0.5]] * 3 and m[1].radius.shape == ()


def test_labels_come_from_mappings_and_pandas_and_are_aligned():
    lower, upper = pd.Series({"a": 0.1, "b": 0.5}), {"b": 0.7, "a": 1}
    m = CredalSet.from_intervals(lower, upper)
    assert list(m.space) == ["a", "b"] and m.lower({"a"}) == pytest.approx(0.3)
    hull = CredalSet.from_vertices(pd.DataFrame({"b": [1, 0.5], "a": [0, 0.5]}), space=["a", "b"])
    assert hull.upper().tolist() == [0.5, 1]
    assert list(CredalSet.vacuous(["x", "y"]).space) == ["x", "y"]
    assert CredalSet.from_intervals(0.25, 1, space=["x", "y"]).upper({"x"}) == 0.75


def test_the_data_cannot_be_changed():
    p = [[0.5, 0.5]]
    for m, name in [
        (CredalSet.from_intervals(p, p), "low"),
        (CredalSet.contamination(p, 0.1), "high"),
        (CredalSet.from_vertices([p]), "points"),
        (CredalSet.total_variation(p, 0.1), "centre"),
        (CredalSet.total_variation(p, 0.1), "radius"),
    ]:
        for other in m, m[[0]], pickle.loads(pickle.dumps(m)):
            assert not getattr(other, name).flags.writeable


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    logits = torch.randn(20, 5, 10, requires_grad=True, generator=torch.manual_seed(0))
    for dtype in torch.float64, torch.float32, torch.bfloat16:
        points = logits.to(dtype).softmax(-1)
        expected = points.detach().double().numpy().max(1)
        for m in (
            CredalSet.from_vertices(points),
            CredalSet.from_vertices(list(points.unbind(1)), axis=0),
            CredalSet.from_intervals(points.amin(1), points.amax(1)),
        ):
            np.testing.assert_allclose(m.upper(), expected, rtol=8 * torch.finfo(dtype).eps)
        assert CredalSet.from_intervals(points, points).lower(logits).shape == (20, 5)
        assert CredalSet.contamination(points, logits[..., 0].sigmoid()).shape == (20, 5)


def test_a_large_vacuous_set_takes_linear_memory():
    n = 100_000
    tracemalloc.start()
    m = CredalSet.vacuous(n)
    assert list(m.bounds(np.arange(n))) == [0, n - 1] and m.argmax(np.arange(n))[-1] == 1
    assert not m.lower().any() and m.upper().all() and m.representation.cone().image.shape == (n, n)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * n


def test_the_intersection_probability_takes_one_share_of_the_reachable_widths():
    m = CredalSet.from_intervals([0.2, 0.4, 0.3], [0.8, 1, 0.3], exact=True)
    assert m.intersection_probability().tolist() == list(fractions([0.25, 0.45, 0.3]))
    batch = CredalSet.contamination([[1, 0], [0.5, 0.5]], 0.2)
    np.testing.assert_allclose(batch.intersection_probability(), [[0.9, 0.1], [0.5, 0.5]])


def general_posterior(prior, posterior):
    """The same update, without the family's own method."""
    general = Posterior(prior.representation, posterior.evidence.likelihood)
    return CredalSet(Labels(prior.space), general)


def test_hulls_and_density_ratios_stay_in_their_families():
    points = softmax(np.random.default_rng(0), (4, 3, 5))
    points[0, 0] = [0, 0, 0, 0, 1]
    likelihoods = np.array([[[0.1, 0.2, 0.3, 0, 0]], [[1e-200, 0, 1e-100, 1e-120, 0]]])
    hull, _, _, ratio, *_ = from_ensemble(points)
    for m in hull, ratio, CredalSet.precise(points[:, 1]), CredalSet.vacuous(5):
        posterior = m.update(likelihoods)
        assert type(posterior.representation) is type(m.representation) and posterior.shape == (
            2,
            *(m.shape or [1]),
        )
        expected = general_posterior(m, posterior).upper(exact=True)
        assert (posterior.upper(exact=True) == expected).all()
        np.testing.assert_allclose(posterior[1].upper(), expected[1].astype(float), rtol=1e-9)
        assert not posterior.upper()[..., -1].any()


def test_a_posterior_that_cancels_keeps_its_digits():
    posterior = CredalSet.precise([0.1, 0.2, 0.7]).update([0.3, 0.3, 0])
    assert_close(posterior.lower([2.00000000003, -1, 5]), 1e-11)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("gap", [5, 680, 740, 5000])
def test_outcomes_that_underflow_can_be_revived(gap, exact):
    for m in (
        CredalSet.from_density_ratio([1, 1], [2, 2], exact=exact),
        CredalSet.from_vertices([[1 / 3, 2 / 3], [2 / 3, 1 / 3]], exact=exact),
    ):
        halfway = m.update(log_likelihood=[0, -gap])
        assert halfway.condition({1}).lower({1}) == 1
        np.testing.assert_allclose(
            list(halfway.update(log_likelihood=[-gap, 0]).bounds({0})), [1 / 3, 2 / 3]
        )
        with pytest.raises(ValueError, match=r"not available .* after a log-likelihood"):
            halfway.lower(exact=True)


@pytest.mark.parametrize("seed", seeds(20))
def test_posteriors_under_likelihoods_of_any_size(seed):
    rng = np.random.default_rng(seed)
    m = (examples.vertices if seed % 2 else examples.density_ratio)(rng, 4).build()
    likelihood = [float(f"1e{k}") for k in rng.choice([-300, -150, -10, 0, 100, 300], 4)]
    posterior = m.update(likelihood)
    exact = general_posterior(m, posterior)
    np.testing.assert_allclose(
        list(posterior.bounds()), np.array(list(exact.bounds(exact=True)), float), 1e-9, 1e-315
    )
    for f in np.vstack([np.eye(4), -1e20 * np.eye(4), -1e100 * np.eye(4), rng.random(4)]):
        assert posterior.lower(f, exact=True) == exact.lower(f, exact=True)
        expected = float(exact.lower(f, exact=True))
        np.testing.assert_allclose(posterior.lower(f), expected, 1e-9, 1e-315 * abs(f).max())


@pytest.mark.parametrize("observations", [10, 100_000])
def test_a_density_ratio_on_a_fine_grid_needs_no_lp(observations):
    grid, steps = np.linspace(-5, 5, 2000), polytope.solve_counts.copy()
    prior, log = np.exp(-(grid**2) / 2), -observations * (grid - 1) ** 2 / 2
    posterior = CredalSet.from_density_ratio(prior, 3 * prior).update(log_likelihood=log)
    weights = prior * np.exp(log)
    odds = weights[grid > 1].sum() / weights[grid <= 1].sum()
    np.testing.assert_allclose(
        list(posterior.bounds(grid > 1)), [odds / (odds + 3), 3 * odds / (3 * odds + 1)], rtol=1e-9
    )
    gains = weights * (grid - posterior.lower(grid))
    assert abs(np.minimum(gains, 3 * gains).sum()) < 1e-9 * weights.sum()
    assert polytope.solve_counts == steps


def test_membership_in_a_batch_needs_no_lp():
    points, steps = (
        softmax(np.random.default_rng(0), (500, 3, 6), 8, np.float32),
        polytope.solve_counts.copy(),
    )
    for m in from_ensemble(points)[1:]:
        members = m.argmin(np.arange(6)).astype(np.float32)
        assert m.contains(members).all() and m.contains(members[::-1]).mean() < 0.5
        assert m.representation.kind in ("p-box", "possibility") or m.contains(points[:, 0]).all()
    assert polytope.solve_counts == steps


def test_a_belief_function_on_labels_and_on_a_product():
    m = CredalSet.from_masses({frozenset("b"): 0.3, frozenset("ab"): "1/2", frozenset("c"): 0.2})
    assert list(m.space) == ["a", "b", "c"] and list(m.bounds({"b"})) == [0.3, 0.8]
    assert len(CredalSet.from_masses({frozenset({2}): 1}).space) == 3
    space = Space.product(x=2, y=2)
    m = CredalSet.from_masses({frozenset({(0, 0), (0, 1)}): 1}, space)
    assert m.lower(space["x"] == 0) == 1 and m.lower(space["y"] == 0) == 0


def subsets(n):
    return [frozenset(c) for size in range(n + 1) for c in combinations(range(n), size)]


@pytest.mark.parametrize("seed", seeds(20))
def test_moebius_and_two_monotonicity_by_their_definitions(seed):
    rng = np.random.default_rng(seed)
    kind = examples.lower_probability if seed % 3 else examples.two_monotone
    example = kind(rng, n := 3 + seed % 2)
    table = {a: example.lower([i in a for i in range(n)]) for a in subsets(n)} | example.arguments[
        0
    ]
    masses = {a: sum((-1) ** len(a - b) * table[b] for b in table if b <= a) for a in table}
    monotone = all(table[a | b] + table[a & b] >= table[a] + table[b] for a in table for b in table)
    for exact in False, True:
        m = example.build(exact)
        assert m.is_two_monotone() == monotone
        assert m.moebius() == {
            a: mass if exact else float(mass) for a, mass in masses.items() if mass
        }
        assert (
            CredalSet.from_lower_probability(table, exact=exact).representation.traits.closed_form
            == monotone
        )


def test_the_choquet_integral_is_not_used_without_two_monotonicity():
    points = np.array([[0.5, 0.5, 0, 0], [0.25] * 4])
    m = CredalSet.from_lower_probability({a: points[:, list(a)].sum(1).min() for a in subsets(4)})
    assert not m.is_two_monotone()
    assert m.lower([2, 0, 1, 1]) == pytest.approx(1)  # the integral is 0.25 + 0.5


def test_a_computed_table_has_no_masses_that_are_only_rounding():
    p = np.random.default_rng(0).dirichlet(np.ones(5))
    m = CredalSet.from_lower_probability({a: p[list(a)].sum() for a in subsets(5)})
    assert m.is_two_monotone()
    assert m.moebius() == pytest.approx({frozenset({i}): p[i] for i in range(5)})


def test_a_few_events_on_many_outcomes():
    m = CredalSet.from_lower_probability({frozenset({0, 1}): 0.25}, 1000)
    assert m.upper({5}) == 0.75
    with pytest.raises(TooLargeError, match="limit"):
        m.moebius()
    with pytest.raises(SureLossError) as error:
        CredalSet.from_lower_probability({frozenset(a): 0.6 for a in ["ab", "c"]})
    assert error.value.conflict == (0, 1)


A, B = frozenset("a"), frozenset("b")


@pytest.mark.parametrize(
    ("constructor", "arguments", "message"),
    [
        ("from_masses", [{A: 0.7, B: 0.7}], r"masses does not sum to 1: 1\.4"),
        ("from_masses", [{A: 1.5, B: -0.5}], r"negative at \{'b'\}"),
        ("from_masses", [{A: 0.5, frozenset(): 0.5}], "empty event"),
        ("from_masses", [{"a": 1}], "frozenset"),
        ("from_masses", [{A: 1}, ["x", "y"]], "unknown label 'a'"),
        ("from_masses", [{}], "masses is empty"),
        ("from_masses", [[0.5, 0.5]], "must map"),
        ("from_masses", [{A: [1, 1], B: [0, 0, 0]}], "broadcast"),
        ("from_lower_probability", [{A: [0.1, 0.2]}], "not a batch"),
        ("precise", [[0.7, 0.7]], r"p does not sum to 1: 1\.4"),
        ("precise", [1], "last axis"),
        ("precise", [[]], "last axis"),
        ("precise", [[0.5, np.nan]], "p holds NaN"),
        ("from_vertices", [[[1, 0], [2, -1]]], r"points is negative: -1\.0 at index \[1, 1\]"),
        ("from_vertices", [[[1, 0], [1]]], "different lengths"),
        ("from_vertices", [[1, 0]], "one distribution a row"),
        ("from_vertices", [np.zeros((0, 2))], "at least one"),
        ("from_vertices", [np.eye(2), -1], "holds the outcomes"),
        ("from_vertices", [np.eye(2), 2], "axis 2"),
        ("from_intervals", [0, [20, 80]], "upper is above 1"),
        ("from_intervals", [[0, 0], [1, 1, 1]], r"lower has shape \(2,\) and upper"),
        ("from_intervals", [np.zeros((2, 2)), np.ones((3, 2))], "do not broadcast"),
        ("contamination", [[1, 0], 1.5], "epsilon is above 1"),
        ("total_variation", [[1, 0], -0.1], "radius is negative"),
        ("pari_mutuel", [np.eye(2), [1, 2, 3]], r"delta has shape \(3,\)"),
        ("from_possibility", [[0.5, 0.2]], r"contour does not peak at 1: 0\.5"),
        ("from_pbox", [[0.5, 0.2, 1], [1, 1, 1]], "lower_cdf decreases"),
        ("from_density_ratio", [[0, 1], [1, np.inf]], "upper holds an infinite"),
        ("vacuous", [0], "at least one outcome"),
    ],
)
def test_bad_input_is_named(constructor, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(CredalSet, constructor)(*arguments)


def test_membership_in_hulls_is_that_of_the_linear_programme():
    for seed in seeds(3):
        rng, k = np.random.default_rng(seed), [2, 3, 8][seed % 3]
        points = rng.dirichlet(np.full(4, rng.choice([0.1, 2])), (4, k))
        points[0, 0], points[1, :, 0] = [0, 0, 0.5, 0.5], 0
        points /= points.sum(-1, keepdims=True)
        hulls, mean = CredalSet.from_vertices(points), points.mean(1)
        steepest = hulls.argmax([3, 2, 1, 0])
        beyond = steepest * (1 + 1e-11 * np.array([3, 2, 1, 0]))
        asked = [mean, points[:, 0], beyond / beyond.sum(-1, keepdims=True), mean[::-1]]
        found, own = hulls.contains(asked), hulls.representation
        assert found[:2].all()
        assert (found == Representation.contains(own, np.array(asked), own.precision.eps)).all()


@pytest.mark.parametrize("family", ["intervals", "pari_mutuel", "contamination"])
def test_the_probabilities_of_updated_intervals_are_their_events_bounds(family):
    for seed in seeds(4):
        rng, n = np.random.default_rng(seed), [2, 5, 9, 40][seed % 4]
        points = rng.dirichlet(np.full(n, rng.choice([0.1, 2])), (3, 2))
        points[0] = rng.multinomial(10, np.ones(n) / n, 2) / 10
        if family == "intervals":
            prior = CredalSet.from_intervals(points.min(1), points.max(1))
        else:
            prior = getattr(CredalSet, family)(points[:, 0], 0.25)
        likelihood = rng.choice([0, 1e-9, 0.3, 1, 2], (3, n))
        likelihood[np.arange(3), points[:, 0].argmax(-1)] = rng.choice([1e-6, 1])
        m = prior.update(likelihood)
        for bound in m.lower, m.upper:
            np.testing.assert_allclose(bound(), bound(np.eye(n)[:, None]).T, rtol=2e-9)
