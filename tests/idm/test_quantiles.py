"""Quantiles and probabilities, against plain Monte Carlo, quadrature and published values."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from credal import CredalError
from credal.idm import (
    IDM,
    datasets,
    log_independence,
    log_odds,
    log_odds_ratio,
    log_probability_ratio,
    log_relative_risk,
    logarithmic,
)
from credal.idm.beta import beta_quantile
from credal.idm.laws import log_odds_law
from tests.idm.support import COLUMN, ROW, priors, random_problem, simulated
from tests.idm.test_cases import CASES, statistic
from tests.support import seeds

A, B, C, D = ROW & COLUMN, ROW & ~COLUMN, ~ROW & COLUMN, ~ROW & ~COLUMN
STATISTICS = {
    "odds ratio": log_odds_ratio(ROW, COLUMN),
    "relative risk": log_relative_risk(COLUMN, ROW),
    "independence": log_independence(ROW, COLUMN),
    "overlap": log_probability_ratio(ROW, COLUMN),
    "weights": log_odds([A, A, D], [B, B, C]),
    "product": log_odds([A, D], []),
}
NOISE = 5 * 0.5 / 20_000**0.5  # five standard errors of any simulated probability


def table(rng):
    return rng.poisson(10 ** rng.uniform(0, 2, (2, 2))) + rng.choice([0, 0.5]), rng.choice([1, 5])


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("seed", seeds(4))
def test_quantiles_are_attained_and_no_prior_falls_outside(seed, name):
    rng = np.random.default_rng(seed)
    (counts, s), level, f = table(rng), rng.choice([0.1, 0.5, 0.8]), STATISTICS[name]
    model = IDM(counts, s)
    result = model.quantile(f, level)
    for end, alpha in zip(result, (result.lower_prior, result.upper_prior), strict=True):
        if (counts + s * alpha).all():
            values = simulated(rng, counts + s * alpha, f, model.space)
            assert (values <= end).mean() == pytest.approx(level, abs=NOISE)
    # The laws have just been checked by simulation, so they can judge other priors closely.
    weights, masks = f.events(model.space)
    weights, masks = np.append(weights, -weights.sum()), np.vstack([masks, np.ones(4, bool)])
    for alpha in priors(rng, 4, 6):
        law = log_odds_law(weights, masks, counts.ravel() + s * alpha)
        assert (
            result.lower - 1e-8 <= law.quantile(np.log(level / (1 - level))) <= result.upper + 1e-8
        )


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("seed", seeds(2))
def test_coverage_is_at_least_nominal(seed, name):
    """Theorem 4.5.3 of Shum (2021)."""
    rng = np.random.default_rng(100 + seed)
    counts, s = table(rng)
    model = IDM(counts, s)
    interval = model.credible_interval(STATISTICS[name], 0.8)
    for alpha in priors(rng, 4, 3):
        values = simulated(rng, counts.ravel() + s * alpha, STATISTICS[name], model.space)
        assert ((interval.lower <= values) & (values <= interval.upper)).mean() >= 0.8 - NOISE


def test_splitting_and_permuting_cells_changes_no_quantile():
    finer = IDM([0, 1, 2, 1, 3, 0.5, 0.5, 0])
    row, column = {0, 1, 2, 5, 6}, {0, 1, 2, 3}
    for make in (log_odds_ratio, log_relative_risk, log_independence):
        expected = datasets.tea().quantile(make(ROW, COLUMN), 0.1)
        assert [*finer.quantile(make(row, column), 0.1)] == pytest.approx([*expected], abs=1e-8)


def test_events_with_equal_counts_cancel_only_in_expectation():
    model, f = IDM([2, 2, 3, 3], s=1e-9), log_odds([{0, 2}], [{0, 3}])
    assert [*model.bounds(f)] == pytest.approx([0, 0], abs=1e-8)
    values = simulated(np.random.default_rng(0), model.counts, f, model.space)
    assert (values <= model.quantile(f, 0.9).lower).mean() == pytest.approx(0.9, abs=NOISE)


@pytest.mark.parametrize(("s", "published"), [(1, 0.946), (2, 0.815)])
def test_ecmo(s, published):
    model = datasets.ecmo(s)
    survived, ecmo = model.space["outcome"] == "survived", model.space["arm"] == "ecmo"
    exact = integrate.quad(lambda p: stats.beta.pdf(p, 9, s) * stats.beta.cdf(p, 6 + s, 4), 0, 1)[0]
    assert round(exact, 3) == published
    for better in (log_odds_ratio(survived, ecmo) > 0, log_relative_risk(survived, ecmo) > 0):
        assert [*model.bounds(better)] == pytest.approx([exact, 1], abs=1e-10)
    difference = (survived & ecmo) - (survived & ~ecmo)
    assert [*model.cdf(difference, 0)] == pytest.approx([0, 1 - exact], abs=1e-9)
    assert [*model.bounds(difference)] == pytest.approx(
        [9 / (9 + s) - (6 + s) / (10 + s), 1 - 6 / (10 + s)]
    )


def test_tiny_shapes_at_the_edge_of_convergence():
    """By symmetry, each chance is the larger half of the time."""
    model = IDM([[0.02, 0.01], [0.02, 0.01]], s=1e-12, by=0)
    assert [*model.bounds(log_relative_risk(COLUMN, ROW) > 0)] == pytest.approx([0.5, 0.5])


def test_a_bounded_statistic_at_its_end():
    f = log_odds([{0}, {0}, {0}, {0, 1}, {0, 1}], [{0, 1, 2}] * 3)
    assert [*IDM([0.1, 3.6, 8.3, 0.1], s=0.1).cdf(f, 0)] == [1, 1]


def test_a_nearly_constant_part_during_the_search():
    result = IDM([[2, 1], [113, 0]], s=0.01).cdf(log_relative_risk(COLUMN, ROW), 0)
    # The second chance is 1 but for a Beta(t, 113), and the first is a Beta(2 + s - t, 1).
    assert result.upper == 1 and 1 - 1e-3 < result.lower < 1


@pytest.mark.parametrize(
    "counts", [[[500, 1], [2, 400]], [[1, 500], [400, 2]], [[1e6, 1e3], [1e3, 1]]]
)
def test_independence_when_one_part_dominates(counts):
    model, f = IDM(counts, s=1e-9), log_independence(ROW, COLUMN)
    values = simulated(np.random.default_rng(0), model.counts, f, model.space)
    for level in (0.1, 0.7):
        assert (values <= model.quantile(f, level).lower).mean() == pytest.approx(level, abs=NOISE)


@pytest.mark.parametrize("shapes", [(1000, 1e9), (1e12, 1000), (1e-3, 1e5), (2.5, 1e-2)])
@pytest.mark.parametrize("logit", [-20.0, -1.0, 3.0])
def test_beta_quantiles_agree_with_contour_inversion(shapes, logit):
    law = log_odds_law(np.array([1.0, -1.0]), np.eye(2, dtype=bool), np.array(shapes))
    assert beta_quantile(*shapes, logit) == pytest.approx(law.quantile(logit), rel=1e-8)


def test_the_mean_of_a_gamble():
    model, payoffs = datasets.arts_spending(), np.array([2, 1, 0, -1, -2])
    result = model.quantile(payoffs, 0.2)
    for end, cell in zip(result, (4, 0), strict=True):
        shapes = model.counts + 2 * (np.arange(5) == cell) + 1e-9
        values = np.random.default_rng(0).dirichlet(shapes, 20_000) @ payoffs
        assert (values <= end).mean() == pytest.approx(0.2, abs=NOISE)


def test_ends_of_the_range():
    model, f = IDM([0, 0, 5]), log_odds([{0}], [{0}])
    assert [*model.cdf({0}, 0)] == [0, 0] and [*model.cdf({2}, 1)] == [1, 1]
    assert [*model.cdf({2}, 0.999)] == pytest.approx([0, stats.beta.cdf(0.999, 5, 2)])
    assert [*model.bounds(f > 0)] == [0, 0] and [*model.bounds(f >= 0)] == [1, 1]
    assert [*model.quantile(f, 0.3)] == [0, 0] == [*model.bounds(f)]
    assert [*model.bounds(log_odds([{0}], [{0, 1}]) < 0)] == [1, 1]
    assert [*model.cdf(log_odds([{0}], [{1}]), -np.inf)] == [0, 0]


def test_levels_and_gambles_broadcast():
    model = datasets.arts_spending()
    result = model.quantile(np.eye(5), [[0.025], [0.975]])
    assert result.lower.shape == (2, 5) and result.lower_prior.shape == (2, 5, 5)
    assert result.upper[1, 2] == pytest.approx(stats.beta.ppf(0.975, 14, 11))


SIMULATED = [
    "q-overlap-ratio",
    "q-independence-interior",
    "q-independence-tail",
    "4.7.1/s=2/q=0.025",
]


@pytest.mark.parametrize("case", [c for c in CASES if c["id"] in SIMULATED], ids=lambda c: c["id"])
@pytest.mark.slow
def test_simulation_is_within_its_error(case, monkeypatch):
    monkeypatch.setattr(logarithmic, "log_odds_law", lambda *_: None)
    model, f = IDM(case["counts"], case["s"]), statistic(case)
    result = model.quantile(f, case["level"], draws=2**19 if case["level"] < 0.1 else 2**16)
    assert 0 < result.error < 0.02 and result.gap is None
    assert [*result] == pytest.approx(case["correct"], abs=result.error)
    below = model.cdf(f, case["correct"][0], draws=2**14)
    assert below.upper == pytest.approx(case["level"], abs=below.error) and below.error < 0.02


@pytest.mark.parametrize("seed", seeds(2))
def test_simulation_of_any_overlap(seed):
    rng, counts, s, _, _, f = random_problem(seed)
    model = IDM(counts + 1, s)
    result = model.quantile(f, 0.3, draws=2**14)
    for alpha in priors(rng, len(counts), 4):
        values = simulated(rng, model.counts + s * alpha, f, model.space)
        # The statistic may be constant, and its draws then differ by rounding.
        assert (values < result.lower - 1e-12).mean() <= 0.3 + NOISE
        assert (values <= result.upper + 1e-12).mean() >= 0.3 - NOISE


@pytest.mark.slow
def test_simulation_is_asked_for_and_seeded():
    model, f = IDM([2, 3, 1, 4]), log_odds([{0, 1}, {2, 3}], [{1, 2}, {3}])
    with pytest.raises(CredalError, match="draws="):
        model.quantile(f, 0.5)
    first, again, other = (model.quantile(f, 0.5, draws=1000, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    with pytest.raises(ValueError, match="draws must be at least"):
        model.quantile(f, 1e-5, draws=1000)
    assert model.quantile(log_odds([{0}], [{1}]), 0.5, draws=1000).error == 0


def test_point_hypothesis_and_sweep():
    """Example 4.7.2 of Shum (2021): the conclusion changes between s = 1 and 2."""
    space = datasets.promotion().space
    f = log_odds_ratio(space["race"] == "black", space["promoted"] == "yes")
    assert datasets.promotion(1).test(f).rejected
    undecided = datasets.promotion(2).test(f)
    assert not undecided.rejected and not undecided.retained
    assert datasets.tea(1).test(log_odds_ratio(ROW, COLUMN)).retained
    sweep = datasets.promotion().sweep(f, [2, 0.5, 1, 5])
    assert sweep.s.tolist() == [0.5, 1, 2, 5] and sweep.conclusion.tolist() == [-1, -1, 0, 0]
    (change,) = sweep.changes
    assert 1 < change < 2
    assert datasets.promotion(change).credible_interval(f).upper == pytest.approx(0, abs=1e-7)


def test_sweeps_of_a_hypothesis_and_of_an_expectation():
    (change,) = datasets.ecmo().sweep(log_odds_ratio(ROW, COLUMN) > 0).changes
    assert datasets.ecmo(change).lower(log_odds_ratio(ROW, COLUMN) > 0) == pytest.approx(0.95)
    births = datasets.placenta_previa()
    (change,) = births.sweep({"girl"}, null=0.485, level=None).changes
    assert change == pytest.approx((0.485 * 980 - 437) / 0.515)
    assert births.sweep({"girl"}).null is None


@pytest.mark.parametrize("width", [2, 3])
def test_a_contrast_of_three_groups(width):
    """With two outcomes it is a convolution of Betas, and with three it needs simulation."""
    counts = np.array([[3, 1, 2], [4, 4, 1], [1, 6, 2]])[:, :width]
    payoffs = np.outer([1, -0.5, -0.5], np.arange(width))
    result = IDM(counts, by=0).quantile(payoffs, 0.2, draws=2**15)
    assert (result.error > 0) == (width == 3)
    rng = np.random.default_rng(0)
    shapes = counts + 2 * np.eye(width)[payoffs.argmin(1)]
    values = sum(rng.dirichlet(a, 20_000) @ f for a, f in zip(shapes, payoffs, strict=True))
    assert (values <= result.lower).mean() == pytest.approx(0.2, abs=NOISE)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_relative_risk_is_proven(seed):
    """Against quadrature of two Betas, at the best split of the prior between the groups."""
    rng = np.random.default_rng(seed)
    (a, b), (c, d) = counts = rng.poisson(2, (2, 2)) + np.eye(2) + [[0, seed % 2], [1, 0]]
    s, f = rng.choice([2, 10]), STATISTICS["relative risk"]

    def below(t, x):
        first, second, top = stats.beta(a, b + t), stats.beta(c + s - t, d), min(np.exp(-x), 1)
        part = integrate.tanhsinh(
            lambda p: first.cdf(np.exp(x) * p) * np.exp(second.logpdf(p)), 0, top
        )
        return part.integral + second.sf(top)

    result = IDM(counts, s).quantile(f, 0.3)
    assert not b or 0 <= result.gap <= 2e-7 * max(1, *map(abs, result))
    best = optimize.minimize_scalar(lambda t: -below(t, result.lower), bounds=(0, s))
    most = max(-best.fun, below(1e-12, result.lower), below(s, result.lower))
    assert most == pytest.approx(0.3, abs=1e-7)
    chance = IDM(counts, s).cdf(f, result.lower)
    assert chance.upper == pytest.approx(0.3, abs=1e-8) and chance.gap < (1e-9 if b else 1e-4)


def test_a_relative_risk_beside_empty_cells_is_proven():
    assert IDM([[5, 0], [0, 4]]).credible_interval(STATISTICS["relative risk"]).gap < 2e-9


def test_a_strong_prior_whose_far_end_underflows():
    model, f = IDM([[1, 2], [3, 10]], s=50), STATISTICS["independence"]
    result = model.cdf(f, -1.19)
    values = simulated(np.random.default_rng(0), [6, 2, 3, 55], f, model.space)
    assert result.gap < 1e-9 and result.upper == pytest.approx((values < -1.19).mean(), abs=0.005)


def test_a_multiple_of_a_statistic_has_the_multiple_of_its_quantile():
    model, f = IDM([[5, 2], [3, 7]]), STATISTICS["relative risk"]
    tiny = model.quantile(f * 1e-9, 0.025).lower
    assert 1e9 * tiny == pytest.approx(model.quantile(f, 0.025).lower, abs=1e-8)


@pytest.mark.parametrize("counts", [[[0.05, 0], [0, 0.05]], [[0.1, 0.1], [0.1, 0.1]]])
def test_a_risk_difference_that_crowds_at_both_ends(counts):
    """So near zero the probability is that of the sign, which takes another route."""
    model, difference = IDM(counts, s=0.1, by=0), [[1, 0], [-1, 0]]
    sign = model.cdf(log_odds_ratio(ROW, COLUMN), 0)
    assert [*model.cdf(difference, 1e-200)] == pytest.approx([*sign], abs=1e-9)


def test_a_risk_difference_of_rare_and_of_nearly_sure_events():
    """In the limit, the failures' chances are Gammas over 1e12."""
    for counts, sign in [([[1, 1e12], [1, 1e12]], 1), ([[1e12, 1], [1e12, 1]], -1)]:
        model = IDM(counts, s=1e-9, by=0)
        laplace = model.quantile([[sign, 0], [-sign, 0]], 0.025).lower
        assert laplace == pytest.approx(1e-12 * np.log(0.05), rel=1e-6, abs=0)
    model = IDM([[90, 10], [10, 90]], by=0)
    tail = integrate.quad(
        lambda p: stats.beta.cdf(p, 92, 10) * stats.beta.pdf(p, 10, 92), 0, 1, epsabs=0
    )[0]
    assert model.cdf([[1, 0], [-1, 0]], 0).lower == pytest.approx(tail, rel=1e-7, abs=0)
