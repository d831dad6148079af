"""Searched bounds, against dense samples of priors and an independent optimiser."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, gammaln, logit, softmax

from credal import UnresolvedError
from credal.idm import (
    IDM,
    BetaPriors,
    beta_edge,
    common_log_odds_ratio,
    datasets,
    log_independence,
    log_odds,
    log_odds_ratio,
    log_relative_risk,
    search,
)
from credal.idm.gains import gains_at
from credal.idm.laws import log_odds_law
from credal.idm.narrowing import Narrowing
from credal.idm.quantities import Effort
from credal_solvers.special import log_convex
from credal_solvers.special.digamma_sums.terms import disjoint, within
from tests.idm.support import priors
from tests.support import seeds


def law(model, f, alpha):
    """The law under one prior, on all of the cells, with no reduction."""
    weights, masks = f.events(model.space)
    weights, masks = np.append(weights, -weights.sum()), np.vstack([masks, masks[0] | True])
    return log_odds_law(weights, masks, model.counts.ravel() + model.s * np.ravel(alpha))


def most_below(model, f, x, rng):
    """The best of many random priors, improved by Powell's method."""
    start = max(priors(rng, model.counts.size, 60), key=lambda a: law(model, f, a).logit(x))
    found = optimize.minimize(
        lambda y: -law(model, f, softmax(np.clip(y, -20, 20))).logit(x),
        np.log(start),
        method="Powell",
        options={"maxfev": 400},
    )
    return expit(-found.fun)


def nested_problem(rng):
    """Single cells with any weights, and some unions of them that do not cross."""
    size = rng.integers(3, 6)
    counts, weights = rng.poisson(2, size), rng.choice([-3, -2, -1, -0.5, 1, 2], size)
    counts[weights > 0] += 1
    f = sum(w * log_odds([{at}], []) for at, w in enumerate(weights))
    union = log_odds([set(range(rng.integers(2, size + 1)))], [])
    counts[0] += 1
    return IDM(counts, rng.choice([1, 2, 5])), f - rng.choice([weights.sum(), 1, -1]) * union


def lower_end(model, f, level):
    q = model._cells.quantity(f)
    return q.least_quantile(logit(level), Effort())


@pytest.mark.parametrize("seed", seeds(4))
def test_no_prior_goes_past_a_proved_quantile(seed):
    rng = np.random.default_rng(seed)
    (model, f), level = nested_problem(rng), rng.choice([0.025, 0.4, 0.9])
    end = lower_end(model, f, level)
    assert end.value - end.proven < 0.05
    assert law(model, f, end.prior.flat()).quantile(logit(level)) == pytest.approx(
        end.value, abs=1e-8
    )
    assert most_below(model, f, end.proven, rng) <= level + 1e-10


@pytest.mark.parametrize("seed", seeds(4))
def test_a_search_that_is_cut_short_still_encloses_the_bound(seed, monkeypatch):
    rng = np.random.default_rng(100 + seed)
    (model, f), level = nested_problem(rng), rng.choice([0.025, 0.4, 0.9])
    best = lower_end(model, f, level).value
    monkeypatch.setattr(search, "MAX_POLISHED", 0)
    for work in (0, 10, 60):
        monkeypatch.setattr(search, "MAX_WORK", work)
        assert lower_end(model, f, level).proven <= best + 1e-10


@pytest.mark.parametrize("seed", seeds(4))
def test_narrowing_finds_what_branching_does(seed):
    rng = np.random.default_rng(seed)
    counts, weights = np.append(rng.poisson(1, 3), 4), 10 ** rng.uniform(-1, 0.5, 3)
    f = sum(w * log_odds([{3}], [{at}]) for at, w in enumerate(weights))
    model, level = IDM(counts, rng.choice([0.5, 2, 10])), rng.choice([0.001, 0.3, 0.975])
    family = model._cells.quantity(f)._family[0]
    narrowed = search.least_quantile(family, logit(level), None)
    branched = search.least_quantile(family._replace(factors=None), logit(level), None)
    assert narrowed.value - narrowed.proven <= 2e-9 * max(abs(narrowed.value), weights.sum())
    assert branched.proven - 1e-10 <= narrowed.value and narrowed.proven <= branched.value + 1e-10
    assert expit(search.most_below(family, narrowed.value, None).proven) == pytest.approx(level)


@pytest.mark.parametrize("seed", seeds(4))
def test_narrowing_holds_the_best_prior_of_a_sum_of_relative_risks(seed):
    rng = np.random.default_rng(seed)
    counts = 1 + rng.poisson(rng.choice([1, 4, 15]), (2, 2, 2))
    model = IDM(counts, rng.choice([1, 2, 8]), space={"k": 2, "a": 2, "b": 2})
    k, a, b = (model.space[name] for name in "kab")
    f = sum(rng.uniform(0.5, 1) * log_relative_risk(a == 1, b == 1, given=k == at) for at in (0, 1))
    family, level = model._cells.quantity(f)._family[0], logit(rng.choice([0.025, 0.4, 0.9]))
    best = search.least_quantile(family._replace(factors=None), level, None)
    box = Narrowing(family)
    for _ in box.rounds():
        box.narrow(best.proven, best.value)
        assert (box.low - 1e-3 <= best.t).all() and (best.t <= box.high + 1e-3).all()
        assert family.exact(box.high).quantile(level) <= best.value + 1e-10


@pytest.mark.parametrize("risks", [False, True])
def test_gains_are_the_slopes_of_the_distribution_function(risks):
    model = IDM([[[3, 1], [2, 4]], [[5, 2], [1, 3]]], space={"k": 2, "a": 2, "b": 2})
    k, a, b = (model.space[name] for name in "kab")
    statistic = log_relative_risk if risks else log_odds_ratio
    f = sum((1 + at) * statistic(a == 1, b == 1, given=k == at) for at in (0, 1))
    family, x, step = model._cells.quantity(f)._family[0], 0.7, 1e-4
    t, atoms = family.centre(), family.blocks[0].atoms

    def cdf(t, x):
        return expit(family.exact(t).logit(x))

    moves = step * np.eye(len(t))[atoms]
    slopes = np.array([cdf(t + move, x) - cdf(t - move, x) for move in moves])
    expected = slopes / (cdf(t, x + step) - cdf(t, x - step))
    assert gains_at(family, t, x, t)(atoms, t[atoms]) == pytest.approx(expected, rel=1e-5)


def test_a_sum_of_relative_risks_over_many_strata_is_proved():
    model = IDM(np.random.default_rng(0).poisson(20, (12, 2, 2)), space={"k": 12, "a": 2, "b": 2})
    k, a, b = (model.space[name] for name in "kab")
    f = sum(log_relative_risk(a == 1, b == 1, given=k == at) for at in range(12))
    assert model.quantile(f, 0.025).gap < 1e-7


def test_sparse_masks_are_compared_like_dense_ones():
    masks = np.random.default_rng(0).random((300, 100)) < 0.01
    assert (within(masks, masks) == (masks[:, None] <= masks).all(2)).all()
    assert (disjoint(masks) == ~(masks[:, None] & masks).any(2)).all()


def test_huge_counts_that_tie_for_the_prior():
    """To first order, the shift of the mean is the same for every prior that avoids cell 0."""
    model = IDM([6e8, 1e8, 2e8, 3e8])
    f = sum(at * log_odds([{0}], [{at}]) for at in (1, 2, 3))
    lowest = model.posterior([0, 1, 0, 0]).quantile(f, 0.1).lower
    assert [*model.quantile(f, 0.1)] == pytest.approx([lowest, lowest + 4e-8], abs=1e-10)


def test_a_common_odds_ratio_over_many_sparse_strata_is_proved():
    rng = np.random.default_rng(0)
    model = IDM(rng.poisson(1, (20, 2, 2)) + np.eye(2), space={"k": 20, "a": 2, "b": 2})
    k, a, b = (model.space[name] for name in "kab")
    f = common_log_odds_ratio(a == 1, b == 1, k, rng.uniform(1, 5, 20))
    result = model.quantile(f, 0.025)
    assert result.gap < 1e-8
    # No exchange of prior between two cells helps.
    for source, target in rng.choice(np.flatnonzero(result.lower_prior), (30, 2)):
        alpha = result.lower_prior.ravel().copy()
        moved = alpha[source] / 100
        alpha[source] -= moved
        alpha[target] += moved
        assert expit(law(model, f, alpha).logit(result.lower)) <= 0.025 + 1e-10


@pytest.mark.parametrize("cell", [(0, 3), (3, 2), (8, 6)])
def test_the_independence_of_an_empty_cell_is_proved(cell):
    model = datasets.hockey()
    f = log_independence(model.space["conceded"] == cell[0], model.space["scored"] == cell[1])
    result = model.quantile(f, 0.025)
    assert result.gap < 1e-8 and result.attained == result
    for share in (1e-6, 0.1, 0.5, 0.9, 1):
        alpha = np.zeros(model.counts.shape)
        alpha[cell], alpha[1, 0] = share, 1 - share
        assert expit(law(model, f, alpha).logit(result.lower)) <= 0.025 + 1e-9


def test_what_is_not_proved_never_passes_as_a_bound(monkeypatch):
    model = IDM([[2, 1], [3, 7]], s=5)
    f = log_relative_risk(model.space["column"] == 0, model.space["row"] == 0)
    true, interval = model.quantile(f, 0.975), model.credible_interval(f)
    assert model.enclose(f, level=0.975).closed and "outer" not in repr(interval)

    hurried = model.enclose(f, 1e-9, level=0.975)
    assert not hurried.closed and true in hurried.outer and np.isfinite(hurried.outer.imprecision)
    assert hurried.inner in hurried.outer
    assert model.bounds(f > 2.5) in model.enclose(f > 2.5, 1e-9).outer

    monkeypatch.setattr(search, "MAX_WORK", 0)
    with pytest.raises(UnresolvedError, match="enclose") as caught:
        model.quantile(f, 0.975)
    assert true in caught.value.enclosure
    outer = model.credible_interval(f)
    assert interval in outer and outer.attained in outer and outer.attained != outer
    assert "priors attain" in repr(outer)
    assert all("outer limits" in repr(each) for each in (model.test(f), model.sweep(f, [5])))
    with pytest.raises(UnresolvedError, match="undecided"):
        model.test(f, null=outer.lower if outer.lower < outer.attained.lower else outer.upper)


@pytest.mark.parametrize("seed", seeds(10))
def test_the_bounds_on_a_log_convex_function(seed):
    """Any sum of exponentials, over the gamma functions, is of the kind that they hold for."""
    rng = np.random.default_rng(seed)
    rates, base = rng.normal(size=(3, 2)), 10 ** rng.uniform(-2, 1, 2)
    corners = base * rng.uniform(1, rng.choice([1.1, 5]), (4, 2))

    def logs(a):
        return np.logaddexp.reduce(a @ rates.T, axis=-1) - gammaln(a).sum(-1)

    points, centre = rng.dirichlet(np.full(4, 0.3), 500) @ corners, corners.mean(0)
    assert logs(points).max() <= log_convex.ceiling(corners, logs(corners)) + 1e-12
    assert logs(points).min() >= log_convex.floor(corners, logs(corners), logs(centre)) - 1e-12
    near = (logs(centre + by * log_convex.STEP * np.diag(centre)) - logs(centre) for by in (-1, 1))
    assert (log_convex.changes(points, centre, *near).sum(1) <= logs(points) - logs(centre)).all()


def edge(stated, strengths, side):
    """The Betas of these strengths that have the highest or lowest mean, by plain bisection."""
    low, high = np.zeros(len(strengths)), np.ones(len(strengths))
    for _ in range(55):
        mean = (low + high) / 2
        law = stats.beta(strengths * mean, strengths * (1 - mean))
        room = np.array([law.cdf(ends[side]) > p for p, ends in stated.items()])
        room = room.all(0) if side else room.any(0)
        low, high = np.where(room, mean, low), np.where(room, high, mean)
    return strengths * mean, strengths * (1 - mean)


@pytest.mark.parametrize("seed", seeds(4))
def test_beta_priors_against_a_dense_scan_of_the_edge(seed):
    rng = np.random.default_rng(seed)
    levels = np.sort(rng.uniform(0.05, 0.95, 2))
    centres = stats.beta.ppf(levels, *10 ** rng.uniform(0, 1, 2))
    width = 0.45 * min(np.ptp(centres), centres[0], 1 - centres[1])
    stated = {p: (x - width, x + width) for p, x in zip(levels, centres, strict=True)}
    successes, failures = rng.poisson(rng.choice([0, 3, 40]), 2)
    posterior = BetaPriors(stated).update(successes, successes + failures)
    strengths = np.exp(np.linspace(*posterior._strengths, 3000))
    a, b = np.hstack([edge(stated, strengths, side) for side in (0, 1)])
    laws = stats.beta(a + successes, b + failures)
    for result, values in [
        (posterior.bounds(), laws.mean()),
        (posterior.quantile(0.05), laws.ppf(0.05)),
        (posterior.cdf(centres[0]), laws.cdf(centres[0])),
    ]:
        assert result.lower - 1e-9 <= values.min() and values.max() <= result.upper + 1e-9
        assert [*result] == pytest.approx([values.min(), values.max()], abs=1e-3)


def test_beta_priors_at_the_limits_of_strength():
    one = BetaPriors({0.5: (0.2, 0.3)})
    assert [*one.quantile(0.5)] == pytest.approx([0.2, 0.3], abs=1e-12)
    # Ever stronger priors with their median at 0.3 overrule any data.
    assert one.update(0, 20).cdf(0.3).lower == pytest.approx(0.5, abs=1e-12)
    assert [*one.cdf(0)] == [0, 0] and [*one.cdf(1)] == [1, 1]


def test_beta_priors_raise_rather_than_guess(monkeypatch):
    posterior = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)}).update(3, 10)
    true = posterior.bounds()
    monkeypatch.setattr(beta_edge, "MAX_PIECES", 0)
    with pytest.raises(UnresolvedError) as caught:
        posterior.bounds()
    assert true.lower in caught.value.enclosure
