"""Convex objectives, against optima that are known in closed form."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import rel_entr

from credal import CredalError, CredalSet
from credal_solvers.optimise import conic, convex, separable
from credal_solvers.optimise.section import Section
from tests.subjects import BUILDERS, every_kind, subjects


@every_kind
def test_the_gap_encloses_the_optimum(kind):
    for rng, m, _, points in subjects(kind, 2):
        f = rng.normal(size=len(m.space))
        value, member, gap = m.minimize(lambda p, f=f: cp.exp(f @ p))
        expected = np.exp((points.astype(float) @ f).min())
        assert value - gap - 1e-11 <= expected <= value + 1e-11 and gap < 1e-7
        assert np.exp(f @ member) == pytest.approx(value)
        value, _, gap = m.maximize(lambda p: cp.sum(cp.entr(p)))
        assert value - 1e-9 <= m.upper_entropy() <= value + min(gap, 1e-7) + 1e-11


@every_kind
def test_no_multipliers_give_a_bound_above_the_least_vertex(kind):
    for rng, m, _, points in subjects(kind, 2):
        section = Section(m.representation.polytope)
        with np.errstate(all="ignore"):
            candidates = list(separable.candidates(section))
        for _, multipliers, slope, _ in candidates:
            for noise in 0, 1e-12, 1e-3, 1:
                f, y = (x + noise * rng.normal(size=len(x)) for x in (slope, multipliers))
                assert section.lower_bound(f, y) <= (points.astype(float) @ f).min() + 1e-14


@pytest.mark.parametrize(("seed", "n"), [(17, 200), *((seed, 300) for seed in range(4))])
def test_a_projection_onto_a_large_posterior_with_many_near_ties(seed, n):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.full(n, 3))
    cdf, target = p.cumsum() / p.sum(), rng.dirichlet(np.ones(n))
    m = CredalSet.from_pbox(cdf**1.3, cdf**0.7).update(10 ** -rng.uniform(0, 3, n))
    value, member, gap = m.minimize(lambda q: cp.sum_squares(q - target))
    slope = 2 * (member - target)
    assert value == pytest.approx(((member - target) ** 2).sum())
    assert slope @ member - m.lower(slope) < 1e-7 and gap < 1e-7


@pytest.mark.parametrize(
    "objective",
    [
        lambda p: cp.Constant(2),
        cp.sum_squares,
        lambda p: cp.quad_form(p, np.eye(4) + np.outer([1, 0, 2, 1], [1, 0, 2, 1])) - p[0],
        lambda p: cp.square(cp.max(p)),
        lambda p: cp.square(cp.maximum(p[0], p[1] - 0.1)),  # convex only since p is nonnegative
        lambda p: cp.norm2(p - 0.3) + cp.sum_squares(p[:2] - 1) + cp.exp(p[3]),
        lambda p: cp.lambda_max(cp.diag(p) + 0.1),
        lambda p: cp.Parameter(nonneg=True, value=3) * cp.sum_squares(p - 0.5),
    ],
)
def test_every_kind_of_cone_agrees_with_plain_cvxpy(objective):
    """The coordinates are a sum of columns, a multiple of one, and zero."""
    points = np.array([[0.7, 0.3, 0, 0], [0.4, 0.1, 0, 0.5], [0.1, 0.9, 0, 0]])
    p, weights = cp.Variable(4, nonneg=True), cp.Variable(3, nonneg=True)
    plain = cp.Problem(cp.Minimize(objective(p)), [p == weights @ points, cp.sum(weights) == 1])
    value = CredalSet.from_vertices(points).minimize(objective).value
    assert value == pytest.approx(plain.solve(cp.CLARABEL), abs=1e-7)


def test_many_bounds_on_events_in_the_parts_of_a_mixture():
    rng, n = np.random.default_rng(0), 30
    events, (one, other, target) = 1.0 * (rng.random((15, n)) < 0.3), rng.dirichlet([1] * n, 3)
    parts = [CredalSet.from_previsions(events, 0.9 * events @ p, 1) for p in (one, other)]
    m = CredalSet.mixture([parts[0].update(rng.uniform(0.1, 1, n)), parts[1]], [0.4, 0.6])
    _, member, gap = m.minimize(lambda p: cp.sum_squares(p - target))
    slope = 2 * (member - target)
    assert m.contains(member) and slope @ member - m.lower(slope) < 1e-9 and gap < 1e-9


@pytest.mark.parametrize("width", [0.1, 1e-9])
@pytest.mark.parametrize("on_events", [False, True])
def test_both_ends_of_many_intervals_share_their_sums(on_events, width):
    rng, n, count = np.random.default_rng(0), 30, 12
    gambles = 1.0 * (rng.random((count, n)) < 0.3) if on_events else rng.normal(size=(count, n))
    p, other, target = rng.dirichlet([1] * n, 3)
    low, high = gambles @ p - width * abs(gambles @ p), gambles @ p + width * abs(gambles @ p)
    parts = [CredalSet.from_previsions(gambles, low, high), CredalSet.precise(other)]
    m = CredalSet.mixture(parts, [0.4, 0.6])
    section = Section(m.representation.polytope)
    assert len(section.paired.entries.row) < len(section.separable.entries.row)

    q = cp.Variable(n, nonneg=True)
    limits = [cp.sum(q) == 1, gambles @ q >= low, gambles @ q <= high]
    plain = cp.Problem(cp.Minimize(cp.sum_squares(0.4 * q + 0.6 * other - target)), limits)
    value, member, gap = m.minimize(lambda p: cp.sum_squares(p - target))
    assert value == pytest.approx(plain.solve(cp.CLARABEL), abs=1e-7)
    assert m.contains(member) and gap < 1e-9


def test_the_kl_projection_onto_a_bound_on_an_event_is_jeffreys_rule():
    q = np.array([0.1, 0.2, 0.3, 0.4])
    m = CredalSet.from_previsions([[1, 1, 0, 0]], 0.6)
    value, member, gap = m.minimize(lambda p: cp.sum(cp.rel_entr(p, q)))
    expected = q * [2, 2, 4 / 7, 4 / 7]
    assert member == pytest.approx(expected, abs=1e-7) and gap < 1e-8
    assert value == pytest.approx(rel_entr(expected, q).sum(), rel=1e-9)


def test_the_kl_projection_of_a_distribution_with_zeros():
    q = np.array([0.2, 0.8, 0])
    value, member, _ = CredalSet.from_intervals([0.5, 0, 0], 1).minimize(
        lambda p: cp.sum(cp.rel_entr(p, q))
    )
    assert member == pytest.approx([0.5, 0.5, 0], abs=1e-6) and member[2] == 0
    assert value == pytest.approx(np.log(1.25), rel=1e-7)
    with pytest.raises(CredalError, match="finite"):
        CredalSet.from_intervals([0, 0, 0.1], 1).minimize(lambda p: cp.sum(cp.rel_entr(p, q)))


def total(divergence, *args):
    return cp.sum(divergence(*args))


divergences = pytest.mark.parametrize("divergence", [cp.rel_entr, cp.kl_div])


@divergences
@pytest.mark.parametrize("rare", [1e-3, 1e-7, 1e-12, 1e-30])
def test_a_prior_that_can_only_just_empty_a_forbidden_outcome(divergence, rare):
    """That takes the whole radius, so the prior's second outcome has between 0.5 and 0.6."""
    m = CredalSet.total_variation([0.1, 0.5, 0.4], 0.1).update([1, rare, rare])
    q = np.array([0, 0.9, 0.1])
    value, member, gap = m.minimize(lambda p: total(divergence, p, q))
    assert member == pytest.approx([0, 0.6, 0.4], abs=1e-8) and member[0] == 0
    assert value == pytest.approx(rel_entr([0, 0.6, 0.4], q).sum(), rel=1e-8) and gap < 1e-8


@pytest.mark.parametrize("seed", range(12))
def test_a_prior_that_empties_forbidden_outcomes_only_to_within_rounding(seed):
    """The other outcomes must then all be at their upper bounds."""
    rng = np.random.default_rng(seed)
    p, q = np.pad(rng.dirichlet(np.ones(3), 2), [(0, 0), (2, 0)])
    likelihood = 10 ** -rng.uniform(0, 12, 5)
    m = CredalSet.from_intervals(0, (p + (q == 0)) * (1 - 2e-16)).update(likelihood)
    best = p * likelihood / (p @ likelihood)
    value, member, _ = m.minimize(lambda p: total(cp.rel_entr, p, q))
    assert member == pytest.approx(best, rel=1e-9, abs=0)
    assert value == pytest.approx(rel_entr(best, q).sum(), rel=1e-9)


def test_a_cross_entropy_with_no_weight_on_an_impossible_outcome():
    m, q = CredalSet.from_intervals(0, [0, 1, 1]), np.array([0, 0.4, 0.6])
    assert m.maximize(lambda p: q @ cp.log(p)).member == pytest.approx(q, abs=1e-7)
    with pytest.raises(CredalError, match="finite"):
        CredalSet.precise([0, 0, 1]).maximize(lambda p: q @ cp.log(p))


@pytest.mark.parametrize("edge", [0.3, 0.1, 0.27, 0.45, 0.8])
def test_an_optimum_at_the_edge_of_the_domain(edge):
    value = CredalSet.vacuous(3).minimize(lambda p: cp.power(p[0] - edge, 3) + p[0]).value
    assert value == pytest.approx(edge)


@divergences
def test_a_tiny_probability_of_a_forbidden_outcome_is_not_zero(divergence):
    m = CredalSet.contamination([0.2, 0.3, 0.5], 0.1).update([1e-20, 1, 1])
    with pytest.raises(CredalError, match="no member"):
        m.minimize(lambda p: total(divergence, p, np.array([0, 0.5, 0.5])))


@divergences
def test_a_zero_in_the_first_argument_of_a_divergence(divergence):
    """The best prior gives its spare mass to the rare outcome."""
    likelihood, q = np.array([1, 1, 1e-25]), np.array([0, 0.4, 0.6])
    m = CredalSet.contamination([0.2, 0.3, 0.5], 0.1).update(likelihood)
    best = np.array([0.18, 0.27, 0.55]) * likelihood / 0.45
    value, _, gap = m.minimize(lambda p: total(divergence, q, p))
    assert value == pytest.approx(rel_entr(q, best).sum(), rel=1e-8) and gap < 1e-6


@divergences
def test_a_divergence_of_a_table_with_a_zero_in_a_margin(divergence):
    """The second row is emptied, and then the first column needs 0.7."""
    m, q = CredalSet.from_previsions([[1, 0, 0, 1, 0, 0]], 0.7), np.array([[1 / 3], [0]])
    value, member, gap = m.minimize(lambda p: total(divergence, cp.reshape(p, (2, 3), "C"), q))
    assert member == pytest.approx([0.7, 0.15, 0.15, 0, 0, 0], abs=1e-7)
    assert value == pytest.approx(rel_entr([0.7, 0.15, 0.15], 1 / 3).sum()) and gap < 1e-8


def test_members_outside_the_domain_of_the_objective_do_not_count():
    """cvxpy evaluates `inv_pos` of a negative number as its reciprocal."""
    value, member, _ = CredalSet.vacuous(2).minimize(
        lambda p: cp.inv_pos(p[0] - 0.3) + cp.inv_pos(p[1] - 0.2) + cp.abs(p[0] - 0.55)
    )
    assert value == pytest.approx(8) and member == pytest.approx([0.55, 0.45])


def test_a_member_is_its_own_projection_at_the_first_attempt(monkeypatch):
    monkeypatch.setattr(conic, "ATTEMPTS", [conic.ATTEMPTS[0], None])  # a second would raise
    m, q = CredalSet.from_previsions([[1, 1, 0, 0]], 0.2), np.array([0.1, 0.2, 0.3, 0.4])
    value, member, gap = m.minimize(lambda p: cp.sum_squares(p - q))
    assert member == pytest.approx(q, abs=1e-10) and value < 1e-20 and gap < 1e-10


def test_a_distance_with_a_kink():
    m = CredalSet.total_variation([0.5, 0.3, 0.2], 0.1)
    value, member, gap = m.minimize(lambda p: cp.norm1(p - np.array([0.1, 0.3, 0.6])))
    assert value == pytest.approx(0.6, abs=1e-9) and value - gap <= 0.6 + 1e-12
    assert member == pytest.approx([0.4, 0.3, 0.3], abs=0.11) and member.min() >= 0


def test_an_ill_conditioned_posterior():
    """With likelihoods 1e8 apart, the conic solver alone stops far from the optimum."""
    for seed in 53, 92:
        m = BUILDERS["updated_previsions"](np.random.default_rng(seed), 5, False)
        f = np.random.default_rng(seed + 1).normal(size=5)
        value, _, gap = m.minimize(lambda p, f=f: cp.exp(f @ p))
        assert value == pytest.approx(np.exp(m.lower(f)), rel=1e-8) and gap < 1e-7


# Each prior can take all mass from the outcome that fits best.
SHARP = [
    ([0.05, 0.1, 0.85], [1e-4, 1e-18, 1e-28]),
    ([0.05, 0.55, 0, 0.4], [1e-13, 1e-13, 1, 1e-12]),
    ([0, 0.2, 0.8], [1e-7, 1e-21, 1e-17]),
    ([0.256, 0.651, 0, 0.093], [1e-19, 1e-12, 0.1, 1e-15]),
    ([0, 0.5, 0.1, 0.4, 0, 0], [1e-19, 1e-14, 1e-12, 1e-12, 1, 1]),
]


@pytest.mark.parametrize(("prior", "likelihood"), SHARP)
def test_the_greatest_entropy_of_a_sharp_posterior(prior, likelihood):
    m = CredalSet.total_variation(prior, 0.1).update(likelihood)
    value, _, gap = m.maximize(lambda p: cp.sum(cp.entr(p)))
    assert value == pytest.approx(m.upper_entropy(), abs=1e-8) and gap < 1e-6


@pytest.mark.parametrize(("prior", "likelihood"), SHARP)
def test_both_kl_projections_onto_a_sharp_posterior(prior, likelihood):
    m = CredalSet.total_variation(prior, 0.1).update(likelihood)
    q = np.random.default_rng(0).dirichlet(np.ones(len(prior)))
    _, member, gap = m.minimize(lambda p: cp.sum(cp.rel_entr(p, q)))
    slope = np.log(member / q)
    assert slope @ member - m.lower(slope) < 1e-6 and gap < 1e-6
    _, member, gap = m.maximize(lambda p: q @ cp.log(p))
    assert m.upper(q / member) < 1 + 1e-6 and gap < 1e-6


@pytest.mark.parametrize("distance", [cp.norm1, cp.norm2, cp.norm_inf])
@pytest.mark.parametrize(("prior", "likelihood"), SHARP)
def test_a_sharp_posterior_is_at_no_distance_from_its_member(prior, likelihood, distance):
    m = CredalSet.total_variation(prior, 0.1).update(likelihood)
    member = m.argmin(np.random.default_rng(0).normal(size=(20, len(prior)))).mean(axis=0)
    assert m.minimize(lambda p: distance(p - member)).value < 1e-7


def reciprocals(p):
    return cp.sum(cp.inv_pos(p))


@pytest.mark.parametrize("orders", [6, 20])
def test_reciprocals_on_a_large_sharp_posterior_need_no_hull(orders, monkeypatch):
    """For a prior `x` the sum is `(w @ x) * sum(1 / (w * x))`, least at `x = clip(t / w)`."""
    monkeypatch.setattr(convex, "MAX_HULL_ROUNDS", 0)
    monkeypatch.setattr(convex, "MAX_DESCENTS", 0)
    rng = np.random.default_rng(orders)
    low, w = rng.uniform(1, 2, 100), 10 ** -rng.uniform(0, orders, 100)

    def at(log_t):
        weights = (np.exp(log_t) / w).clip(low, 3 * low) * w
        return weights.sum() * (1 / weights).sum()

    least = minimize_scalar(at, bounds=(np.log(w.min()), 2), options={"xatol": 1e-10}).fun
    value, _, gap = CredalSet.from_density_ratio(low, 3 * low).update(w).minimize(reciprocals)
    assert value == pytest.approx(least, rel=1e-8) and gap < 1e-7 * value


def test_a_steep_slope_at_a_poor_point_does_not_excuse_a_gap():
    """The last prior probability is free to be tiny, so only the first two are tied, by 3 to 7."""
    m = CredalSet.from_intervals([0, 0.6, 0], [0.3, 0.9, 0.1]).update([1e-20, 1e-20, 1e-3])
    value, _, gap = m.minimize(reciprocals)
    assert value == pytest.approx((1 + np.sqrt(1 / 0.3 + 1 / 0.7)) ** 2, rel=1e-8) and gap < 1e-6


@pytest.mark.parametrize(("prior", "likelihood"), SHARP)
def test_a_tiny_unit_does_not_excuse_a_gap(prior, likelihood):
    """The objective is infinite at vertices, which says nothing of its scale."""
    m = CredalSet.total_variation(prior, 0.1).update(likelihood)
    member = m.maximize(lambda p: 1e-15 * cp.sum(cp.log(p))).member
    assert m.upper(1 / member) < len(prior) * (1 + 1e-5)


def test_rounds_end_once_the_bounds_come_no_closer(monkeypatch):
    """With no solver's answer to go by, each round finds a new vertex but no better bound."""
    rng, rounds = np.random.default_rng(0), []

    def fruitless(search, _):
        rounds.append(search._lowest(0, rng.normal(size=30), np.zeros(30)))
        return False

    monkeypatch.setattr(convex._Search, "solve", fruitless)
    monkeypatch.setattr(convex, "MAX_DESCENTS", 0)
    with pytest.raises(CredalError, match="did not converge"):
        CredalSet.pari_mutuel(np.full(30, 1 / 30), 1).minimize(cp.norm_inf)
    assert len(rounds) == convex.PATIENCE + 2


def test_a_value_far_from_every_bound_is_refused(monkeypatch):
    monkeypatch.setattr(separable, "MAX_STEPS", 0)
    monkeypatch.setattr(convex, "MAX_HULL_ROUNDS", 0)
    monkeypatch.setattr(convex, "MAX_DESCENTS", 0)
    m = CredalSet.total_variation(SHARP[0][0], 0.1).update(SHARP[0][1])
    with pytest.raises(CredalError, match="did not converge"):
        m.maximize(lambda p: cp.sum(cp.entr(p)))


def test_an_objective_that_vanishes_on_the_whole_set():
    m = CredalSet.from_intervals([0, 0.2, 0.1], [0, 0.9, 0.8])
    value, _, gap = m.maximize(cp.geo_mean)
    assert value == 0 and gap < 1e-9


def test_weights_at_the_edge_of_floats():
    m = CredalSet.from_density_ratio([2e-201, 1e-200, 0], [1e-200, 1e-200, 1e-230])
    assert m.maximize(lambda p: cp.sum(cp.entr(p))).member == pytest.approx([0.5, 0.5, 0], abs=1e-6)


def test_rare_evidence_does_not_mislead_the_solver():
    prior = CredalSet.from_intervals([0, 1e-20, 1e-20], [1, 3e-20, 2e-20])
    value, member, gap = prior.condition({1, 2}).minimize(lambda p: cp.square(p[1] - 1))
    assert member == pytest.approx([0, 0.75, 0.25], abs=1e-8)
    assert value == pytest.approx(1 / 16) and gap < 1e-8


@pytest.mark.parametrize(
    ("objective", "error", "message"),
    [
        (3, TypeError, "function of p"),
        (cp.sum(cp.Variable(2)), TypeError, "function of p"),
        (lambda p: 3, TypeError, "cvxpy expression"),
        (cp.square, ValueError, "one number"),
        (lambda p: cp.sum(cp.entr(p)), ValueError, "must be convex"),
        (lambda p: p[0] + cp.Variable(), ValueError, "other than p"),
    ],
)
def test_bad_objectives_are_refused(objective, error, message):
    with pytest.raises(error, match=message):
        CredalSet.vacuous(2).minimize(objective)


def test_a_batch_is_refused():
    with pytest.raises(ValueError, match="one set"):
        CredalSet.precise(np.eye(2)).minimize(cp.sum_squares)


@pytest.mark.parametrize("unit", [1e-20, 1e-15, 1e-9, 1e12])
@pytest.mark.parametrize("distance, least", [(cp.norm_inf, 0.1), (cp.sum_squares, 0.025)])
def test_the_unit_of_an_objective_does_not_matter(unit, distance, least):
    m = CredalSet.from_previsions([[1, 0, 0, 0], [0, 0, 0, 1]], [0.1, 0], [0.6, 0])
    found = m.minimize(lambda p: unit * distance(p - np.array([0.7, 0.15, 0.15, 0.1])))
    assert found.value == pytest.approx(unit * least, rel=1e-7, abs=0)


def test_a_divergence_forbids_nothing_by_a_term_that_is_left_out():
    q = np.array([0.2, 0.2, 0, 0])
    model = CredalSet.from_intervals([0, 0, 0.5, 0], 1)
    found = model.minimize(lambda p: cp.sum(cp.kl_div(p, q)[[0, 1, 3]]))
    assert found.value == pytest.approx(0, abs=1e-8)
    np.testing.assert_allclose(found.member, [0.2, 0.2, 0.6, 0], atol=1e-4)


@pytest.mark.parametrize(
    "outer",
    [
        lambda p, total: total - 0.01 * cp.log(p[1] - 0.4) - 5 * p[0],
        lambda p, total: cp.quad_over_lin(total, p[1] + 1) - 5 * p[0],
        lambda p, total: cp.inv_pos(2 * p[0] + p[1] - total) + total,
    ],
)
def test_the_terms_of_a_divergence_count_alike_under_any_function(outer):
    q, model = np.array([0, 0.5, 0.5]), CredalSet.vacuous(3)

    def least(terms):
        return model.minimize(lambda p: outer(p, cp.sum(terms(p))))

    found, expected = least(lambda p: cp.kl_div(p, q)[1:]), least(lambda p: cp.kl_div(p[1:], q[1:]))
    assert found.value == pytest.approx(expected.value, rel=1e-7) and found.member[0] > 0.1
    assert least(lambda p: cp.kl_div(p, q)).member[0] == 0
