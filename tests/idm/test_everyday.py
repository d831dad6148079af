"""Everyday records and lists, against closed forms and brute force."""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from credal import Interval, im
from credal.idm import IDM, log_odds_ratio, mean, probability
from tests.support import seeds


@pytest.mark.parametrize("column", [[0] * 30, ["no"] * 30, pd.Categorical(["no"] * 30)])
def test_an_event_that_was_never_seen_is_not_impossible(column):
    with pytest.raises(ValueError, match="shows one value"):
        IDM.from_data({"died": column})
    model = IDM.from_data({"died": column}, space={"died": [column[0], "other"]})
    assert tuple(model.bounds({column[0]})) == pytest.approx((30 / 32, 1))


def test_proportions_are_not_counts():
    with pytest.raises(ValueError, match="holds proportions"):
        IDM(pd.Series(list("aab")).value_counts(normalize=True))


@pytest.mark.parametrize("normalize", [True, "index", "columns"])
def test_a_normalised_crosstab_is_not_counts(normalize):
    a, b = pd.Series(list("xxxyyyy"), name="a"), pd.Series(list("uvvuuvw"), name="b")
    shares = pd.crosstab(a, b, normalize=normalize)
    for table in (shares, shares.round(2)):
        with pytest.raises(ValueError, match="holds proportions"):
            IDM(table)
    assert IDM(shares.stack().rename("count")).counts.tolist() == shares.to_numpy().tolist()
    assert IDM(pd.crosstab(a, b) / 2).counts.sum() == 3.5


def test_an_interval_is_not_an_observation():
    pairs = im.InferentialModel([[0.7, 0.3], [0.2, 0.8]])
    normal = im.SimulatedModel(
        lambda data, mean: -((data - mean) ** 2).sum(1) / 2,
        lambda mean, size, rng: rng.normal(mean, size=(size, 2)),
        grid=range(-5, 6),
        draws=10,
    )
    for model in (pairs, normal):
        with pytest.raises(TypeError, match="not an Interval"):
            model.observe(Interval(0, 1))
    with pytest.raises(TypeError, match="not an Interval"):
        im.InferentialModel([Interval(0.3, 0.7), Interval(0.2, 0.8)])


@pytest.mark.parametrize("seed", seeds(4))
def test_a_conditional_mean_with_many_gaps(seed):
    rng, scores = np.random.default_rng(seed), [-2, 0, 1, 5]
    table, unsure = rng.poisson([0.3, 9][seed % 2], (2, 4)), rng.integers(1, 3, 4)
    rows = [(g, scores[y]) for g, y in np.ndindex(2, 4) for _ in range(table[g, y])]
    rows += [(None, y) for y in np.repeat(scores, unsure)] + [(None, None)]
    axes = {"group": [0, 1], "score": scores}
    model = IDM.from_data(pd.DataFrame(rows, columns=list(axes)), space=axes)
    f = mean(model.space["score"], given=model.space["group"] == 1)
    tables = [
        IDM(table + np.array([unsure - inside, inside]) + blank.reshape(2, 4), space=axes)
        for inside in product(*map(range, unsure + 1))
        for blank in np.eye(8)[[0, 4, 7]]  # outside, or inside with an extreme score
    ]
    for ask in (lambda m: m.bounds(f)), (lambda m: m.cdf(f, 0.6)), (lambda m: m.quantile(f, 0.1)):
        ends = np.array([ask(each) for each in tables])
        assert tuple(ask(model)) == pytest.approx((ends[:, 0].min(), ends[:, 1].max()), abs=1e-7)


def test_a_conditional_mean_with_thousands_of_gaps():
    rows = [(1, 2)] * 98 + [(0, 2)] + [(None, 1), (None, 2), (None, 3), (None, 9)] * 1000
    model = IDM.from_data(pd.DataFrame(rows, columns=["group", "score"]))
    result = model.bounds(mean(model.space["score"], given=model.space["group"] == 1))
    assert tuple(result) == pytest.approx(((196 + 1002) / 1100, (196 + 9 * 1002) / 1100))


@pytest.mark.parametrize("by", [None, 0])
def test_a_list_does_not_hold_a_table_for_each_statistic(by):
    counts = np.random.default_rng(0).poisson(9, (5000, 2, 2)) + 1
    model = IDM(counts, by=by)
    k, a, b = (model.space[name] for name in model.space.variables)
    chances = [probability(b == 1, given=(k == at) & (a == 1)) for at in range(100)]
    odds = [log_odds_ratio(a == 1, b == 1, given=k == at) for at in range(50)]
    model.bounds(odds[0])
    tracemalloc.start()
    result = model.credible_interval(chances)
    model.bounds(odds)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * counts.nbytes
    no, yes = counts[:100, 1].T
    assert result.lower == pytest.approx(stats.beta.ppf(0.025, yes, no + 2))
    assert result.upper == pytest.approx(stats.beta.ppf(0.975, yes + 2, no))
    assert result.lower_prior[7, 7].tolist() == [[0, 0], [1, 0]]
    assert result.upper_prior[7, 7].tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: IDM([x, x]),
        lambda x: IDM([[1, 2], [3, 4]], s=x, by=0),
        lambda x: IDM([1, 2]).bounds(x),
        im.normal_mean,
        im.poisson,
        lambda x: im.poisson([3, 4], exposure=x),
    ],
)
def test_an_interval_is_not_two_numbers(call):
    with pytest.raises(TypeError, match="not an Interval"):
        call(Interval(1, 2))
