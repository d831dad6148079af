"""The Kullback-Leibler ball, against bisection in 150 digits, its dual, and a grid of members."""

import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, rel_entr

from credal import CredalError, CredalNetwork, CredalSet, Space, decide
from credal.representations.families import kullback_leibler
from credal_solvers.arithmetic.rationals import fractions
from tests.subjects import tier  # noqa: F401
from tests.support import load_cases, seeds

ball = CredalSet.kullback_leibler
CASES = [case for case in load_cases("balls")["cases"] if case["ball"] == "kl"]
P = [0.5, 0.3, 0.2]


def least(p, radius, f):
    """The lower expectation, by bisection on the logarithm of the rate."""
    with mpmath.workdps(150):
        p, f, (radius,) = (
            [mpmath.mpf(x.numerator) / x.denominator for x in fractions(a)]
            for a in (p, f, [radius])
        )
        pairs = [(mass / sum(p), payoff) for mass, payoff in zip(p, f, strict=True) if mass]
        bottom, low, high = min(x for _, x in pairs), mpmath.mpf(-300), mpmath.mpf(300)
        for _ in range(70):
            t = mpmath.exp(middle := (low + high) / 2)
            weights = [(mass * mpmath.exp(t * (bottom - x)), x) for mass, x in pairs]
            scale = sum(w for w, _ in weights)
            mean = sum(w * x for w, x in weights) / scale
            inside = t * (bottom - mean) - mpmath.log(scale) < radius
            low, high = (middle, high) if inside else (low, middle)
        return float(mean)


def posterior_least(p, radius, likelihood, f):
    """The root of the generalised Bayes equation, by bisection on the prior's bounds."""
    low, high, prior = min(f), max(f), ball(p, radius)
    for _ in range(55):
        t = (low + high) / 2
        low, high = (low, t) if prior.lower(likelihood * (f - t)) < 0 else (t, high)
    return low


def grid(p, radius, steps=600):
    """The members of a ball on three outcomes whose probabilities are multiples of a step."""
    a, b = np.triu_indices(steps + 1)
    points = np.stack([a, b - a, steps - b], -1) / steps
    return points[rel_entr(points, p).sum(-1) <= radius]


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_bounds(case):
    found = ball(case["p"], case["radius"]).bounds(case["gamble"])
    np.testing.assert_allclose([*found], [float(case["lower"]), float(case["upper"])], rtol=1e-9)


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("seed", seeds(40))
def test_nine_digits_at_any_radius_and_on_rare_events(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 6))
    p = rng.random(n) * rng.choice([1, 1, 1e-3, 1e-12, 1e-40, 0], n)
    p[0] = p[0] or 1
    p /= p.sum()
    radius = rng.random() * rng.choice([30, 1, 1, 0.1, 1e-3, 1e-9, 1e-20, 1e-45])
    m, scales = ball(p, radius), 10.0 ** rng.integers(-12, 12, n)
    gambles = [rng.normal(size=n), rng.normal(size=n) * scales, rng.integers(0, 2, n) * 1.0]
    for f in [*gambles, 1e6 + gambles[0]]:
        expected = [least(p, radius, f), -least(p, radius, -f)]
        np.testing.assert_allclose([*m.bounds(f)], expected, rtol=1e-9, atol=1e-300)
        member = m.argmin(f)
        assert member in m
        assert member @ f == pytest.approx(expected[0], rel=1e-9, abs=1e-14 * member @ abs(f))
    for own, general in zip(m.bounds(), m.bounds(np.eye(n)), strict=True):
        np.testing.assert_allclose(own, general, rtol=2e-9)


@pytest.mark.parametrize("p", [0.5, 0.999999, 1e-9])
@pytest.mark.parametrize("short", [1e-3, 1e-8, 1e-13, 3e-16, -3e-16, -1e-8])
def test_a_radius_that_nearly_empties_an_outcome(p, short):
    centre, radius = [p, float(1 - Fraction(str(p)))], -np.log(p) * (1 - short)
    expected = least(centre, radius, [0, 1])
    for found in ball(centre, radius).lower({1}), ball(centre, radius).lower()[1]:
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-300)


def test_the_ends_of_the_range_of_floats():
    assert ball([1, 1e-300], 1e-310).upper({1}) == pytest.approx(1e-300 * (1 + 2e-10**0.5), 1e-9, 0)
    unit = ball(P, 0.1).lower([1, -1, 0])
    for scale in 1.5e308, 1e-300:
        assert ball(P, 0.1).lower([scale, -scale, 0]) / scale == pytest.approx(unit, 1e-9)
    assert [*ball([0.5, 0.5, 0], 1e300).bounds([1, 2, -5])] == [1, 2]
    assert [*ball([0.5, 0.25, 0.25], 0).bounds([1, -3, 1])] == [0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("radius", [1e-12, 1e-3, 0.1, 2])
def test_floats_settle_ordinary_bounds_on_many_outcomes(radius, monkeypatch):
    """The dual's value at the member's own rate is a lower bound, so equality proves both."""
    monkeypatch.delattr(kullback_leibler, "precise_tilt")
    rng = np.random.default_rng(0)
    p, f = rng.dirichlet(np.ones(500)), rng.random((4, 500))
    q, values = ball(p, radius).argmin(f), ball(p, radius).lower(f)
    rates = np.log(q[:, 0] / p[0] * p[1] / q[:, 1]) / (f[:, 1] - f[:, 0])
    dual = -(radius + np.log1p(np.expm1(-rates[:, None] * f) @ p)) / rates
    np.testing.assert_allclose(values, dual, rtol=1e-9)
    np.testing.assert_allclose(rel_entr(q, p).sum(-1), radius, atol=1e-13)


def test_batches_labels_and_pickles():
    frame = pd.DataFrame([P, [0.1, 0, 0.9]], index=["x", "y"], columns=list("abc"))
    m = pickle.loads(pickle.dumps(ball(frame, pd.Series({"y": 0.3, "x": 0.01}))))
    expected = [least(P, 0.01, [1, 5, 2]), least([0.1, 0, 0.9], 0.3, [1, 5, 2])]
    np.testing.assert_allclose(m.lower({"c": 2, "a": 1, "b": 5}), expected, rtol=1e-9)
    assert m.upper()[1, 1] == 0
    assert ball(P, [[0.1], [0.2]]).lower(np.eye(3)).shape == (2, 3)
    assert m[:0].lower().shape == (0, 3)


@pytest.mark.parametrize("radius", [1e-12, 0.05, 0.69, 0.7, 1.5, 3])
@pytest.mark.parametrize("likelihood", [[0.2, 0.9, 0.5], [0, 1, 1], [1e-30, 1, 1e-15]])
def test_updates(radius, likelihood):
    f, likelihood = np.array([[3.0, 1, 2], [0.5, 4, 7]]), np.array(likelihood)
    expected = [posterior_least(P, radius, likelihood, row) for row in f]
    np.testing.assert_allclose(ball(P, radius).update(likelihood).lower(f), expected, rtol=2e-9)


def test_evidence_that_may_be_null():
    near, far = ball(P, 0.69), ball(P, 0.7)
    assert near.condition({1, 2}).log_evidence.lower == pytest.approx(
        np.log(least(P, 0.69, [0, 1, 1]))
    )
    assert far.condition({1, 2}).log_evidence.lower == -np.inf
    assert [*far.condition({1, 2}).bounds({1})] == [0, 1]
    m = ball(P, 0.3)
    assert m.condition({1, 2}, "natural").lower({1}) == m.condition({1, 2}).lower({1}) > 0


def test_a_likelihood_beyond_the_range_of_floats():
    """An outcome of likelihood `exp(-3000)` counts for nothing while the others keep some mass."""
    m = ball(P, 0.1).update(log_likelihood=[-3000, 0, -1])
    expected = posterior_least(P, 0.1, np.array([0, 1, np.exp(-1)]), np.array([9.0, 1, 2]))
    assert m.lower([9, 1, 2]) == pytest.approx(expected, rel=1e-9)


def test_a_posterior_bound_that_cancels():
    m = ball([0.25, 0.25, 0.5], 1e-20).condition({0, 1})
    assert m.lower([1, -1, 0]) == pytest.approx(-2e-10, rel=1e-9, abs=0)


@pytest.mark.parametrize("p", [P, [0.4, 0.4, 0.2], [1 / 3] * 3, [0.7, 0.3, 0]])
@pytest.mark.parametrize("radius", [0.01, 0.2, 0.5, 1.2])
def test_summaries_against_a_grid(p, radius):
    m, points, f = ball(p, radius), grid(p, radius), np.array([0.0, 1, 3])
    entropies, variances = entr(points).sum(-1), points @ f**2 - (points @ f) ** 2
    for method, sign in (m.lower_entropy, 1), (m.upper_entropy, -1):
        value, member = method(return_member=True)
        assert -1e-12 <= (sign * entropies).min() - sign * value < 5e-3
        assert rel_entr(member, p).sum() <= radius + 1e-12
    low, high = m.variance(f)
    assert -1e-9 <= variances.min() - low < 1e-2 and -1e-9 <= high - variances.max() < 1e-2
    medians = f[(points.cumsum(-1) >= 0.55).argmax(-1)]
    assert [*m.quantile(f, 0.55)] == [medians.min(), medians.max()]


@pytest.mark.parametrize("seed", seeds(6))
def test_decisions_against_a_grid(seed):
    rng = np.random.default_rng(seed)
    p, radius = rng.dirichlet([2, 2, 2]), rng.choice([0.02, 0.1, 0.3])
    for acts in None, rng.normal(size=(6, 3)):
        m, means = ball(p, radius), grid(p, radius) @ (np.eye(3) if acts is None else acts).T
        beaten = (means[:, :, None] > means[:, None]).all(0).any(0)
        assert decide.maximal(m, acts).tolist() == np.flatnonzero(~beaten).tolist()
        leads = (means - means.max(-1, keepdims=True)).max(0)
        kept = decide.e_admissible(m, acts, mask=True)
        assert kept[leads == 0].all() and not kept[leads < -0.01].any()
        assert decide.gamma_maximin(m, acts).tolist() == [means.min(0).argmax()]
        regrets = (means.max(-1, keepdims=True) - means).max(0)
        assert decide.minimax_regret(m, acts).tolist() == [regrets.argmin()]


def test_acts_that_tie_by_symmetry():
    m = ball([0.2, 0.3, 0.5], 0.1)
    assert decide.gamma_maximin(m, [[1, 1, 0], [0, 0, 1], [0, 1, 0]]).tolist() == [0, 1]
    assert decide.hurwicz(m, [[1, 1, 0], [0.5, 0.5, 0.5]]).tolist() == [0, 1]
    assert decide.e_admissible(ball([0.4, 0.4, 0.2], 1e-30)).tolist() == [0, 1]


def test_sets_made_from_a_ball():
    m, other, f = ball(P, 0.1), CredalSet.precise([0.1, 0.1, 0.8]), [3, 1, 2]
    own = least(P, 0.1, f)
    assert (m | other).lower(f) == pytest.approx(min(own, 2), 1e-9)
    assert CredalSet.mixture([m, other], [0.5, 0.5]).lower(f) == pytest.approx(own / 2 + 1, 1e-9)
    merged = m.marginal(lambda label: label > 0)
    assert merged.lower({True}) == pytest.approx(least(P, 0.1, [0, 1, 1]), 1e-9)
    space = Space.product(a=3, b=3)
    both = CredalNetwork(space, {"a": m, "b": m}).lower((space["a"] == 0) & (space["b"] == 0))
    assert both == pytest.approx(least(P, 0.1, [1, 0, 0]) ** 2, 1e-9)


def test_membership_and_inclusion():
    m, points = ball(P, 0.1), grid(P, np.inf, 40)
    assert (m.contains(points) == (rel_entr(points, P).sum(-1) <= 0.1)).all()
    assert [0.5, 0.499, 0.001] not in ball([0.5, 0.5, 0], 9)
    assert ball(P, 1e-20).argmin([1, 2, 3]) not in ball(P, 0.99e-20)
    assert m <= ball(P, 0.2)
    assert m <= CredalSet.total_variation(P, 0.05**0.5)  # Pinsker's inequality
    assert not m <= CredalSet.total_variation(P, 0.2)


@pytest.mark.parametrize(
    "question",
    [
        lambda m: m.vertices(),
        lambda m: m.halfspaces(),
        lambda m: CredalSet.vacuous(3) <= m,
        lambda m: m & CredalSet.from_intervals([0.5, 0, 0], 1),
        lambda m: m.certificate([1, 2, 3]),
        lambda m: m.minimize(lambda p: p[0]),
        lambda m: m.condition({0, 1}).vertices(),
    ],
)
def test_geometric_questions_are_refused(question):
    with pytest.raises(CredalError, match="finitely many vertices, not a Kullback-Leibler ball"):
        question(ball(P, 0.1))


def test_exact_answers_and_bad_radii_are_refused():
    m = ball(P, 0.1)
    for question in (
        lambda: ball(P, 0.1, exact=True),
        lambda: m.lower({0}, exact=True),
        lambda: m.condition({0, 1}).bounds(exact=True),
    ):
        with pytest.raises(ValueError, match="exact answers"):
            question()
    with pytest.raises(ValueError, match="radius is negative"):
        ball(P, -0.1)
