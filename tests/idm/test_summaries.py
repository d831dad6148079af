"""Conditions, strata, lists, moments and one prior, against closed forms and grids of priors."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import poch, polygamma, psi

from credal import CredalError
from credal.idm import (
    IDM,
    common_log_odds_ratio,
    datasets,
    log_independence,
    log_odds,
    log_odds_ratio,
    log_relative_risk,
    mean,
    probability,
)
from tests.idm.support import COLUMN, ROW, priors, simulated
from tests.support import seeds

COUNTS = np.array([[[8, 2], [4, 6]], [[5, 5], [3, 9]], [[1, 2], [7, 3]]])
AXES = {"site": ["x", "y", "z"], "drug": [0, 1], "cured": [0, 1]}


def trial(**options):
    model = IDM(COUNTS, space=AXES, **options)
    return model, model.space["site"], model.space["drug"] == 1, model.space["cured"] == 1


def grid(cells, steps):
    """Priors on a lattice of the simplex, moved just inside it."""
    points = np.indices([steps + 1] * (cells - 1)).reshape(cells - 1, -1).T
    points = np.column_stack([points, steps - points.sum(1)])
    return (points[points[:, -1] >= 0] + 1e-11) / (steps + cells * 1e-11)


def spans(result, values, slack):
    assert result.lower - 1e-9 <= values.min() and values.max() <= result.upper + 1e-9
    assert [*result] == pytest.approx([values.min(), values.max()], abs=slack)


def test_a_conditional_probability_is_a_beta():
    model, site, drug, cured = trial()
    f = probability(cured, given=drug & (site == "y"))
    assert [*model.bounds(f)] == pytest.approx([9 / 14, 11 / 14])
    assert [*model.quantile(f, 0.1)] == pytest.approx(stats.beta.ppf(0.1, [9, 11], [5, 3]))
    assert [*model.bounds(f > 0.5)] == pytest.approx(stats.beta.sf(0.5, [9, 11], [5, 3]))
    assert model.sweep(f, [1]).null is None
    assert [*IDM([0, 0, 4]).bounds(probability({0}, given={0, 1}))] == [0, 1]


@pytest.mark.parametrize("seed", seeds(6))
def test_a_difference_of_conditional_means(seed):
    rng = np.random.default_rng(seed)
    counts, payoffs = rng.poisson(rng.choice([0.5, 4]), 4), rng.normal(size=4)
    f = mean(payoffs, given={0, 1}) - 2 * mean(payoffs, given={2, 3})
    a = counts + 5 * grid(4, 60)
    values = a[:, :2] @ payoffs[:2] / a[:, :2].sum(1) - 2 * a[:, 2:] @ payoffs[2:] / a[:, 2:].sum(1)
    spans(IDM(counts, 5).bounds(f), values, 2e-3 if counts[:2].any() and counts[2:].any() else 0.1)


def test_the_quantile_of_a_risk_difference_in_one_table():
    f = probability(COLUMN, given=ROW) - probability(COLUMN, given=~ROW)
    result = IDM([[4, 2], [3, 4]]).quantile(f, 0.05)

    def below(t):
        first, second = stats.beta(4, 2 + t), stats.beta(5 - t, 4)
        return integrate.tanhsinh(
            lambda p: first.cdf(result.lower + p) * second.pdf(p), -result.lower, 1
        ).integral

    assert result.gap < 1e-8 and max(map(below, np.linspace(0, 2, 21))) <= 0.05 + 1e-9
    assert below(2 * result.lower_prior[0, 1]) == pytest.approx(0.05)


def test_conditions_that_are_refused():
    model, _, drug, cured = trial()
    with pytest.raises(ValueError, match="equal or disjoint"):
        model.bounds(probability(cured, given=drug) - probability(cured))
    with pytest.raises(ValueError, match="given is an empty event"):
        model.bounds(probability(cured, given=drug & ~drug))
    with pytest.raises(ValueError, match="spans several groups"):
        trial(by="site")[0].bounds(probability(cured, given=drug))


def test_conditional_log_odds():
    model, site, drug, cured = trial()
    here = site == "y"
    assert [*model.bounds(log_odds(cured, [], given=here))] == pytest.approx(
        [psi(14) - psi(24), psi(16) - psi(24)]
    )
    for make in (log_odds_ratio, log_relative_risk, log_independence):
        alone = IDM(COUNTS[1]).bounds(make(~COLUMN, ~ROW))
        assert [*trial(by="site")[0].bounds(make(cured, drug, given=here))] == pytest.approx(
            [*alone]
        )
    written_out = log_odds([cured & here, drug & here], [cured & drug & here, here])
    assert model.bounds(log_independence(cured, drug, given=here)) == model.bounds(written_out)


def test_groups_on_several_axes():
    s = np.array([[1, 2], [3, 4], [5, 6]])
    model = trial(by=["site", "drug"], s=s)[0]
    assert model.by == ("site", "drug") and pickle.loads(pickle.dumps(model)).s == model.s
    totals = (COUNTS.sum(2) + s)[..., None]
    np.testing.assert_allclose(model.bounds(), [COUNTS / totals, (COUNTS + s[..., None]) / totals])
    assert model.bounds().to_frame().loc[("y", 1, 1), "upper"] == pytest.approx(13 / 16)
    assert model.predictive().upper({1}) == pytest.approx(model.upper()[..., 1].ravel())
    labelled = pd.DataFrame(s, AXES["site"]).rename_axis(index="site", columns="drug")[::-1]
    assert trial(by=[0, 1], s=labelled.stack())[0].s == model.s
    assert trial(by=["drug", "site"], s=s.T)[0].bounds() == model.bounds()
    wide = IDM(np.stack([COUNTS, COUNTS + 1], axis=2), by=[0, 2]).independence()
    assert wide.lower[1, :, 1] == pytest.approx(IDM(COUNTS[1] + 1).independence().lower)
    with pytest.raises(ValueError, match="must include 'drug'"):
        model.marginal("site", "cured")
    with pytest.raises(ValueError, match="twice"):
        trial(by=["site", 0])


def test_a_common_odds_ratio():
    model, site, drug, cured = trial(by="site")
    f, weights = common_log_odds_ratio(drug, cured, site, {"z": 1, "x": 2, "y": 5}), [2, 5, 1]
    each = model.bounds([log_odds_ratio(drug, cured, given=site == at) for at in "xyz"])
    assert [*model.bounds(f)] == pytest.approx(np.average(each, 1, weights))
    # In one table, the strata compete for the prior.
    shapes = COUNTS + 2 * priors(np.random.default_rng(0), 12, 5000).reshape(-1, 3, 2, 2)
    values = np.average((psi(shapes) * [[1, -1], [-1, 1]]).sum((2, 3)), 1, weights)
    spans(trial()[0].bounds(f), values, 0.01)
    listed = common_log_odds_ratio(drug, cured, [site == at for at in "xyz"], weights)
    assert model.bounds(listed) == model.bounds(f)
    with pytest.raises(ValueError, match="none negative"):
        common_log_odds_ratio(drug, cured, site, [1, -1, 1])


def test_lists_of_statistics():
    model, _, drug, cured = trial()
    named = {"odds": log_odds_ratio(drug, cured), "risk": probability(cured, given=drug), "p": drug}
    for ask in (model.bounds, model.credible_interval, model.variance, lambda f: model.cdf(f, 0.5)):
        table = ask(named).to_frame()
        assert ask([*named.values()]) == ask(named)
        assert all(table.loc[name].tolist() == [*ask(f)] for name, f in named.items())
    table = model.quantile(named, [[0.1], [0.9]]).to_frame()
    assert table.loc[(1, "risk")].tolist() == [*model.quantile(named["risk"], 0.9)]
    assert np.exp(model.bounds(named)).to_frame().index.tolist() == [*named]
    hypotheses = [named["odds"] > 0, drug < 0.5]
    assert model.upper(hypotheses).tolist() == [model.upper(each) for each in hypotheses]
    acts = pd.DataFrame([[1, 0], [2, 5]], ["stay", "go"], ["a", "b"])
    assert IDM({"a": 1, "b": 2}).bounds(acts).to_frame().index.tolist() == ["stay", "go"]


@pytest.mark.parametrize("order", [1, 2, 5, 100])
def test_moments_of_a_probability(order):
    """Without data they are vacuous: Example 2.3.3 of Shum (2021)."""
    assert [*IDM([0, 0]).moment({0}, order)] == pytest.approx([0, 1])
    expected = poch([3, 5], order) / poch(12, order)
    assert [*IDM([3, 7]).moment({0}, order)] == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("seed", seeds(6))
def test_variances_and_moments_of_a_mean(seed):
    rng = np.random.default_rng(seed)
    counts, f, s = rng.poisson(rng.choice([0.4, 3]), 4), rng.uniform(0, 1, 4), rng.choice([1, 6])
    model = IDM(counts, s)
    for given in ([0, 1, 2, 3], [0, 1, 2], [1, 3]):
        a, own = (counts + s * grid(4, 60))[:, given], f[given]
        size, statistic = a.sum(1), mean(f, given=set(given))
        first, second, third = (a @ own**k for k in (1, 2, 3))
        spans(model.variance(statistic), (second / size - (first / size) ** 2) / (size + 1), 0.01)
        cubes = (first**3 + 3 * first * second + 2 * third) / poch(size, 3)
        spans(model.moment(statistic, 3), cubes, 1e-8)
        spans(model.moment(-statistic, 2), (first**2 + second) / poch(size, 2), 1e-8)


def test_variances_in_closed_form():
    assert [*IDM([3, 7]).variance({0})] == pytest.approx([27 / 144 / 13, 35 / 144 / 13])
    assert IDM([4, 5]).variance({0}).upper == pytest.approx(1 / 4 / 12)
    # With no successes, t / (1 + t)**2 / (2 + t) is greatest where t * t + t = 1.
    peak = (5**0.5 - 1) / 2
    result = IDM([0, 1, 9]).variance(probability({0}, given={0, 1}))
    assert [*result] == pytest.approx([0, stats.beta.var(peak, 1)], rel=1e-12)
    groups = IDM([[3, 7], [4, 5]], by=0)
    assert groups.variance([[1, 0], [-1, 0]]).upper == pytest.approx(35 / 144 / 13 + 1 / 48)
    cube = stats.beta.moment(3, 3, 9) + 3 * stats.beta.moment(2, 3, 9) * 2 * 4 / 11
    cube += 3 * 0.25 * 4 * stats.beta.moment(2, 4, 7) + 8 * stats.beta.moment(3, 4, 7)
    assert groups.moment([[1, 0], [2, 0]], 3).lower == pytest.approx(cube)


@pytest.mark.parametrize("seed", seeds(4))
def test_the_variance_of_a_log_odds(seed):
    rng = np.random.default_rng(seed)
    counts, size = 1 + rng.poisson(2, 4), 3 + seed % 2
    weights = rng.normal(size=size)
    f = sum(w * log_odds([{at}], []) for at, w in enumerate(weights))
    values = polygamma(1, counts + 2 * grid(4, 40))[:, :size] @ weights**2
    values -= weights.sum() ** 2 * polygamma(1, counts.sum() + 2)
    spans(IDM(counts).variance(f), values, 1e-3)


def test_moments_that_are_refused_or_infinite():
    model = IDM([[3, 0], [1, 2]])
    assert model.variance(log_odds_ratio(ROW, COLUMN)).upper == np.inf
    difference = probability(COLUMN, given=ROW) - probability(COLUMN, given=~ROW)
    for ask, message in [
        (lambda: model.variance(log_relative_risk(COLUMN, ROW)), "disjoint"),
        (lambda: model.variance(difference), "share one prior"),
        (lambda: model.moment([[1, -1], [0, 0]], 2), "one sign"),
        (lambda: model.moment(log_odds_ratio(ROW, COLUMN), 2), "no other moment"),
    ]:
        with pytest.raises(CredalError, match=message):
            ask()
    with pytest.raises(ValueError, match="order"):
        model.moment(ROW, 0)


@pytest.mark.parametrize(
    ("s", "printed"),
    [(2, [0.415, 0.477]), (10, [0.415, 0.477]), (20, [0.416, 0.478]), (100, [0.420, 0.479])],
)
def test_figure_4_3(s, printed):
    posterior = datasets.placenta_previa(s).posterior({"girl": 0.485, "boy": 0.515})
    result = posterior.credible_interval({"girl"})
    assert [*result] == pytest.approx(stats.beta.interval(0.95, 437 + 0.485 * s, 543 + 0.515 * s))
    assert [*result] == pytest.approx(printed, abs=6e-4)
    swept = datasets.placenta_previa().posterior([0.485, 0.515]).sweep({"girl"}, [s])
    assert swept.interval.to_frame().loc[s].tolist() == pytest.approx([*result])


@pytest.mark.parametrize("counts", [[10, 0, 10], [10, 1, 10]])
def test_figures_3_1_and_3_2(counts):
    alpha, theta = np.array([0.001, 0.998, 0.001]), grid(3, 10)
    posterior = IDM(counts).posterior(alpha)
    expected = stats.dirichlet.logpdf(theta.T, counts + 2 * alpha)
    assert posterior.density(theta, log=True) == pytest.approx(expected)


def test_one_prior_attains_the_bounds():
    model, site, drug, cured = trial()
    difference = probability(cured, given=drug) - probability(cured, given=~drug)
    for f in (difference, log_relative_risk(cured, drug), common_log_odds_ratio(drug, cured, site)):
        for ask in (IDM.bounds, lambda m, f: m.quantile(f, 0.1), lambda m, f: m.bounds(f > 0.2)):
            result = ask(model, f)
            for end, alpha in zip(result, (result.lower_prior, result.upper_prior), strict=True):
                assert [*ask(model.posterior(alpha), f)] == pytest.approx([end, end], abs=1e-8)


def test_one_prior_answers_like_a_dirichlet():
    shapes, rng = np.array([[3.5, 0.5], [1.5, 2.5]]), np.random.default_rng(0)
    one = IDM([[3, 0], [1, 1]]).posterior(np.full((2, 2), 0.25)).update([[0, 0], [0, 1]])
    np.testing.assert_allclose(one.bounds(), [shapes / 8] * 2)
    np.testing.assert_allclose(one.predictive().bounds(), [shapes.ravel() / 8] * 2)
    assert [*one.marginal("column").variance({0})] == pytest.approx([stats.beta.var(5, 3)] * 2)
    assert np.array(one.independence())[:, 0, 0] == pytest.approx(
        psi(4) + psi(5) - psi(3.5) - psi(8)
    )
    f = log_relative_risk(COLUMN, ROW)
    assert one.variance(f).lower == pytest.approx(simulated(rng, shapes, f, one.space).var(), 0.1)
    assert one.moment([[1, -1], [0, 0]], 2).upper == pytest.approx((3**2 + 4) / (8 * 9))
    assert pickle.loads(pickle.dumps(one)).alpha.tolist() == one.alpha.tolist()


def test_a_prior_on_the_boundary():
    one = IDM([0, 0, 5]).posterior([0, 0, 1])
    assert [*one.cdf({0}, 0)] == [1, 1] == [*one.cdf(log_odds({2}, {1, 2}), 0)]
    assert [*one.quantile(log_odds({0}, {2}), 0.5)] == [-np.inf] * 2
    with pytest.raises(ValueError, match="undefined"):
        one.bounds(log_odds({0}, {1}))
    with pytest.raises(ValueError, match="probability zero"):
        one.bounds(probability({0}, given={0, 1}))
    for alpha in ([1, 1, 1], [-1, 1, 1]):
        with pytest.raises(ValueError, match="add up to 1"):
            one.posterior(alpha)
