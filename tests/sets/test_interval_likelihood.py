"""Updates on a likelihood within bounds, against Bayes' rule at every corner of those bounds."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest

from credal import (
    Assessments,
    CredalNetwork,
    CredalSet,
    ImpossibleEvidenceError,
    Interval,
    P,
    Range,
    Space,
)
from tests.oracle import queries
from tests.representations.examples import batch, exactly, intervals
from tests.representations.test_traits import projected
from tests.subjects import every_kind, subjects
from tests.support import seeds


def corners(low, high):
    return np.array(list(product(*zip(exactly(low), exactly(high), strict=True))))


def posteriors(points, likelihoods):
    joint = (points[:, None] * likelihoods).reshape(-1, points.shape[-1])
    joint = joint[joint.sum(1) > 0]
    return joint / joint.sum(1, keepdims=True)


def draw(rng, n):
    return np.sort(rng.choice([0, 0, 0.1, 0.25, 0.5, 0.9, 1, 1e-8], (2, n)), axis=0)


def assert_bounds(m, points, gambles, exact=True):
    means = points @ exactly(gambles).T
    expected = np.array([means.min(0), means.max(0)])
    if exact:
        assert np.asarray(m.bounds(gambles, exact=True)).tolist() == expected.tolist()
    errors = abs(np.asarray(m.bounds(gambles, exact=False)) - expected.astype(float))
    assert (errors <= 1e-9 * abs(expected) + 1e-13 * abs(gambles).max(1)).all()


def logs(values):
    return [math.log(value) if value else -math.inf for value in values]


@every_kind
def test_a_posterior_is_the_hull_over_vertices_and_corners(kind):
    for rng, m, exact, vertices in subjects(kind, 3):
        n = len(m.space)
        (low, high), gambles = draw(rng, n), np.vstack([queries(rng, n, 4), np.eye(n)])
        evidence = vertices @ corners(low, high).T
        if not evidence.any():
            with pytest.raises(ImpossibleEvidenceError):
                m.update(Interval(low, high))
            continue
        points = posteriors(vertices, corners(low, high))
        for prior in m, exact:
            posterior = prior.update(Interval(low, high))
            assert posterior.exact == prior.exact and len(posterior.space) == n
            assert_bounds(posterior, points, gambles)
            expected = logs([evidence.min(), evidence.max()])
            np.testing.assert_allclose(posterior.log_evidence, expected, 1e-9, 1e-9)
        natural = points if evidence.all() else exactly(np.eye(n))
        assert_bounds(m.update(Interval(low, high), "natural"), natural, gambles)
        uniform = np.full((1, n), Fraction(1, n))
        ruled = m.update(Interval(low, high), CredalSet.precise(uniform[0]))
        assert_bounds(ruled, points if evidence.all() else np.vstack([points, uniform]), gambles)
        in_logs = m.update(log_likelihood=Interval(logs(low), logs(high)))
        assert_bounds(in_logs, points, gambles, exact=False)


@every_kind
def test_later_updates_are_right(kind):
    for rng, m, _, vertices in subjects(kind, 2):
        n = len(m.space)
        first, last = (np.sort(rng.integers(1, 9, (2, n)), axis=0) / 8 for _ in range(2))
        middle = rng.integers(1, 5, n) / 4
        before = np.array(sorted({*map(tuple, posteriors(vertices, corners(*first)))}))
        m = m.update(Interval(*first)).update(middle)
        means = before @ exactly(middle)
        np.testing.assert_allclose(m.log_evidence, logs([means.min(), means.max()]), 0, 1e-9)
        points = posteriors(vertices, corners(*first * last) * exactly(middle))
        assert_bounds(m.update(Interval(*last)), points, queries(rng, n, 4))


def test_the_geometry_of_a_posterior():
    m = CredalSet.precise(["1/2", "1/4", "1/4"], exact=True).update(Interval([1, 2, 2], [3, 2, 4]))
    assert m == CredalSet.from_density_ratio([2, 2, 2], [6, 2, 4], exact=True)
    assert len(m.vertices()) == 4 and ["1/3"] * 3 in m and [0.8, 0.1, 0.1] not in m
    assert "posterior" in repr(m)


def test_a_batch_is_updated_set_by_set():
    rng = np.random.default_rng(0)
    examples, stacked = batch(intervals, rng, 3, (4,))
    low, high = np.sort(rng.integers(1, 9, (2, 4, 3)), axis=0)
    m = stacked.build().update(Interval(low, high))
    for at, example in enumerate(examples):
        points = posteriors(example.build(exact=True).vertices(), corners(low[at], high[at]))
        assert_bounds(m[at], points, np.eye(3))
        np.testing.assert_allclose(m.upper()[at], points.max(0).astype(float), 1e-9)
        np.testing.assert_allclose(m[at].log_evidence, np.asarray(m.log_evidence)[:, at])


def test_ends_are_matched_by_label_and_may_be_one_number():
    prior = CredalSet.precise({"ill": 0.5, "well": 0.5})
    test = Interval(pd.Series({"well": 0.1, "ill": 0.6}), {"ill": 0.9, "well": 0.2})
    np.testing.assert_allclose(prior.update(test).bounds({"ill"}), [0.75, 0.9])
    np.testing.assert_allclose(prior.update(Interval(0.1, [0.9, 0.3])).bounds({"ill"}), [0.25, 0.9])
    rounded = prior.update(Interval([1 - 0.7, 0.1], [0.3, 0.1]))
    np.testing.assert_allclose(rounded.bounds({"ill"}), 0.75)


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [
        ([0.5, 0.2], [0.4, 0.3], "above its upper"),
        ([-0.1, 0.2], [0.4, 0.3], "negative"),
        ([0.1, 0.2], [0.4, np.nan], "NaN"),
        ([0.1, 0.2, 0.1], [0.4, 0.3], "last axis"),
        (np.zeros((3, 2)), np.ones((2, 2)), "broadcast"),
    ],
)
def test_bad_bounds_are_refused(low, high, words):
    with pytest.raises(ValueError, match=words):
        CredalSet.vacuous(2).update(Interval(low, high))


def network_and_twin(rng):
    """A network, and the hull of the joint distributions at its vertices."""
    space = Space.product(a=2, b=3)
    first = np.array([[p, 4 - p] for p in rng.integers(0, 5, 2)]) / 4
    second = rng.multinomial(4, [1 / 3] * 3, (2, 2)) / 4
    sets = {"a": CredalSet.from_vertices(first), "b": CredalSet.from_vertices(second)}
    joints = [(p[:, None] * rows).ravel() for p in first for rows in product(*second)]
    return CredalNetwork(space, sets, {"b": ["a"]}), CredalSet.from_vertices(joints, space=space)


def large_model_and_twin(rng):
    """A model with too many outcomes to list, and the same statements on two variables."""
    tenths = rng.integers(0, 5, 3) / 10

    def model(space):
        a, b = space["a"] == 1, space["b"]
        said = [
            P(a).between(tenths[0], 0.7),
            P(b == 0, given=a) >= tenths[1],
            P(b == 2) >= tenths[2],
        ]
        return Assessments(space, said).credal_set()

    return model(Space.product(a=2, b=3, **{f"x{k}": 2 for k in range(40)})), model(
        Space.product(a=2, b=3)
    )


@pytest.mark.parametrize("build", [network_and_twin, large_model_and_twin])
@pytest.mark.parametrize("rule", ["regular", "natural"])
@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.slow
def test_an_unlisted_model_agrees_with_its_listed_twin(build, rule, seed):
    rng = np.random.default_rng(seed)
    m, twin = build(rng)
    a, b = m.space["a"], m.space["b"]
    on = [a == 0, a == 1] if seed % 2 else [b == 0, b == 1, b == 2]
    ends = np.sort(rng.choice([0, 0.1, 0.5, 1], (2, len(on))), axis=0)
    likelihood = Interval(*(sum(w * e for w, e in zip(end, on, strict=True)) for end in ends))
    gambles = [a == 1, b == 0, -1 * (b > 0), b, 3 * a - 2 * b, (a == 1) * b - 0.5, 0 * a + 1]
    steps = [
        lambda m: m.update(likelihood, rule),
        lambda m: m.condition((a == 1) | (b < 2), rule),
        lambda m: m.update(Interval(0.5, 1 + a), rule),
    ]
    for step in steps:
        try:
            twin = step(twin)
        except ImpossibleEvidenceError:
            with pytest.raises(ImpossibleEvidenceError):
                step(m)
            return
        m = step(m)
        np.testing.assert_allclose(m.bounds(gambles), twin.bounds(gambles), 1e-8, 1e-12)
        np.testing.assert_allclose(m.log_evidence, twin.log_evidence, 0, 1e-8)
    listed = [each.marginal("b") for each in (m, twin)]
    np.testing.assert_allclose(*(each.bounds() for each in listed), 1e-8, 1e-12)
    np.testing.assert_allclose(*(each.variance(b) for each in (m, twin)), 1e-7, 1e-10)
    member = m.argmin(b)
    chances = member.reshape(2, 3).sum(0) if type(member) is np.ndarray else member.marginal("b")
    np.testing.assert_allclose(chances @ [0, 1, 2], twin.lower(b), 1e-8, 1e-12)
    if build is large_model_and_twin:
        assert m.bounds(gambles, exact=True) == twin.bounds(gambles, exact=True)


@pytest.mark.slow
def test_a_marginal_without_a_cone_is_updated_too():
    m, twin = projected(np.random.default_rng(0), 3, False)
    likelihood = Interval([1, 2, 3], [2, 2, 5])
    np.testing.assert_allclose(*(each.update(likelihood).bounds([3, 0, 1]) for each in (m, twin)))


def test_a_kullback_leibler_ball_is_updated_as_at_its_corners():
    ball, likelihood = CredalSet.kullback_leibler([0.5, 0.3, 0.2], 0.1), ([1, 2, 0], [2, 3, 4])
    lower, upper = ball.update(corners(*likelihood).astype(float)).bounds([3, 0, 1])
    found = ball.update(Interval(*likelihood)).bounds([3, 0, 1])
    np.testing.assert_allclose(found, [lower.min(), upper.max()], 2e-9)


def test_a_network_takes_tables_and_has_no_exact_answers():
    net, twin = network_and_twin(np.random.default_rng(1))
    table = Interval(np.array([[1, 2, 3], [2, 0, 1]]), np.full((2, 3), 4))
    np.testing.assert_allclose(net.update(table).bounds(), twin.update(table).bounds(), 1e-8)
    with pytest.raises(ValueError, match="exact answers are not available"):
        net.update(table).lower(net.space["b"], exact=True)


def test_an_enclosure_holds_the_bounds_even_without_time():
    net, twin = network_and_twin(np.random.default_rng(2))
    a, b = net.space["a"], net.space["b"]
    likelihood, f = Interval(0.1 + 0.2 * a, 0.5 + 0.1 * b), 3 * a - 2 * b
    found, truth = net.update(likelihood).enclose(f, 0), twin.update(likelihood).bounds(f)
    assert Interval(truth.lower + 1e-9, truth.upper - 1e-9) in found.outer
    assert found.inner in Interval(truth.lower - 1e-9, truth.upper + 1e-9)


def test_a_continuous_variable_has_probabilities_and_quantiles_but_no_mean():
    space = Space.product(x=Range(0, 10))
    x = space["x"]
    prior = Assessments(space, [P(x <= 2) == 0.5, P(x <= 6) == 0.75]).credal_set()
    m = prior.update(Interval(1 + (x > 2), 2 + 2 * (x > 2)))
    assert m.bounds(x <= 2, exact=True) == Interval(Fraction(1, 5), Fraction(1, 2))
    assert m.quantile(x, 0.6) == Interval(2, 10)
    with pytest.raises(ValueError, match="not on a mean"):
        m.bounds(x)
    with pytest.raises(ValueError, match="above its upper end"):
        prior.update(Interval(2 * (x > 2), 1))


def test_a_network_takes_many_pieces_of_evidence():
    """Given the common cause the signs are independent, so Bayes' rule on odds is a product."""
    names = [f"sign{k}" for k in range(40)]
    space = Space.product(dict.fromkeys(["ill", *names], 2))
    sets = dict.fromkeys(names, CredalSet.precise([[0.6, 0.4], [0.5, 0.5]]))
    sets["ill"] = CredalSet.from_intervals([0.7, 0.2], 1)
    m = CredalNetwork(space, sets, {name: ["ill"] for name in names})
    for name in names[:10]:
        m = m.condition(space[name] == 1)
    for name in names[10:25]:
        m = m.update(1 + space[name])
    for name in names[25:]:
        m = m.update(Interval(1 + space[name], 1.1 + space[name]))
    odds = 1.25**10 * (1.5 / 1.4) ** 15 * np.array([1 / 4, 3 / 7 * (1.6 / 1.4) ** 15])
    np.testing.assert_allclose(m.bounds(space["ill"] == 1), odds / (1 + odds), 1e-9)


def test_gates_and_thresholds_under_independence_agree_with_the_corners():
    space = Space.product(a=["yes", "no"], b=["yes", "no"], top=["yes", "no"], x=Range(0, 10))
    a, b, top, x = map(space.__getitem__, space.variables)
    said = [P(a).between(0.1, 0.2), P(b) == 0.5, P(x > 4) == 0.25]
    net = Assessments(space.where(top == (a | b)), said).independent()
    m = net.update(Interval(1 + top, 2 + 2 * top)).update(Interval(1, 1 + (x > 4)))
    # Given a, the gate is open. Without a, it is open half of the time.
    odds = np.array([1 / 9 * 2 / (3 * 1.25), 1 / 4 * (4 * 1.25) / 1.5])
    np.testing.assert_allclose(m.bounds(a), odds / (1 + odds), 1e-9)
