"""Records with missing values, against every way to fill them in."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import psi

from credal import CredalError, TooLargeError
from credal.idm import (
    IDM,
    common_log_odds_ratio,
    log_independence,
    log_odds,
    log_odds_ratio,
    log_relative_risk,
    mean,
    probability,
)
from tests.support import seeds

VALUES = {"a": [0, 1], "b": [0, 1], "k": [0, 1, 2]}


def records(rng, columns="abk", gaps=3):
    """A table of complete records and a few others, and every table that they could stand for."""
    table = rng.poisson(rng.choice([0.7, 3]), (2, 2, 3))
    rows = [cell for cell in np.ndindex(table.shape) for _ in range(table[cell])]
    choices = []
    for _ in range(gaps):
        absent = rng.choice(list(columns), rng.integers(1, 3), replace=False)
        row = [None if name in absent else rng.choice(own) for name, own in VALUES.items()]
        pairs = zip(row, VALUES.values(), strict=True)
        choices.append(list(product(*(own if x is None else [x] for x, own in pairs))))
        rows.append(row)
    tables = {}
    for cells in product(*choices):
        filled = table.copy()
        np.add.at(filled, tuple(np.transpose(cells)), 1)
        tables[filled.tobytes()] = filled
    return pd.DataFrame(rows, columns=list(VALUES)), list(tables.values())


def check(model, tables, ask, **options):
    ends = np.array([ask(IDM(table, model.s, space=model.space, **options)) for table in tables])
    np.testing.assert_allclose(ask(model), [ends[:, 0].min(0), ends[:, 1].max(0)], atol=1e-8)


@pytest.mark.parametrize("seed", seeds(4))
def test_expectations_against_every_completion(seed):
    rng = np.random.default_rng(seed)
    frame, tables = records(rng)
    model = IDM.from_data(frame, s=rng.choice([0.3, 1, 2]), space=VALUES)
    a, b, k = model.space["a"] == 1, model.space["b"] == 1, model.space["k"]
    for f in [
        None,
        a & ~b,
        rng.normal(size=(2, 2, 3)),
        rng.normal(size=(2, 12)),
        probability(a, given=b),
        mean(k, given=b),
        probability(a, given=b) - probability(a, given=~b),
        log_odds(a, ~a),
        log_odds_ratio(a, b),
        log_odds_ratio(a, b, given=k == 0),
        log_relative_risk(a, b),
        log_independence(a, b),
        common_log_odds_ratio(a, b, k, [1, 2, 3]),
    ]:
        check(model, tables, lambda m, f=f: m.bounds(f))
    check(model, tables, lambda m: m.moment(k, 2))
    check(model, tables, lambda m: m.marginal("k", "a").bounds())
    check(model, tables, lambda m: m.predictive().condition(b).bounds(a))
    check(model, tables, lambda m: m.posterior(np.full(12, 1 / 12)).bounds(log_odds_ratio(a, b)))


@pytest.mark.parametrize("seed", seeds(2))
def test_quantiles_against_every_completion(seed):
    rng = np.random.default_rng(seed)
    frame, tables = records(rng, "ab", gaps=2)
    model = IDM.from_data(frame, s=rng.choice([0.5, 2]), space=VALUES)
    a, b = model.space["a"] == 1, model.space["b"] == 1
    for f in [a, probability(a, given=b), log_odds_ratio(a, b), log_relative_risk(a, b)]:
        check(model, tables, lambda m, f=f: m.credible_interval(f))
    check(model, tables, lambda m: m.bounds(log_odds_ratio(a, b) > 0))
    check(model, tables, lambda m: m.sweep(a, [1, 3]).interval)


@pytest.mark.parametrize("seed", seeds(3))
def test_groups_against_every_completion(seed):
    rng = np.random.default_rng(seed)
    frame, tables = records(rng, "ab")
    model = IDM.from_data(frame, s=[0.5, 1, 2], by="k", space=VALUES)
    a, b, k = model.space["a"] == 1, model.space["b"] == 1, model.space["k"]
    difference = probability(a, given=k == 0) - probability(a, given=k == 2)
    for f in [None, difference, rng.normal(size=(3, 12)), common_log_odds_ratio(a, b, k)]:
        check(model, tables, lambda m, f=f: m.bounds(f), by="k")


@pytest.mark.parametrize("seed", seeds(4))
def test_arbitrary_events_against_every_completion(seed):
    """Events that ignore the table's axes give records any set of atoms to choose from."""
    rng = np.random.default_rng(seed)
    frame, tables = records(rng, "ab")
    model = IDM.from_data(frame, s=rng.choice([0.5, 1, 3]), space=VALUES)
    part = rng.permutation(np.arange(12) % 4).reshape(2, 2, 3)
    payoffs, (p, q, r, t) = rng.integers(3, size=part.shape), (part == at for at in range(4))
    for f in [
        mean(payoffs, given=p | q),
        mean(payoffs, given=p) - mean(payoffs, given=q | r),
        log_odds([p, q], [r, t]),
        log_odds([p], [q, r, r]),
        log_relative_risk(p | q, p | r),
    ]:
        check(model, tables, lambda m, f=f: m.bounds(f))
    check(model, tables, lambda m: m.quantile(mean(payoffs, given=p | q), 0.1))


def test_a_vote():
    """Of 435 members, 269 voted for, 62 against, and 104 did not say."""
    votes = pd.Series(["y"] * 269 + ["n"] * 62 + [np.nan] * 104, name="vote")
    assert f"{IDM.from_data(votes.dropna()).bounds({'y'}):.3f}" == "[0.808, 0.814]"
    model = IDM.from_data(votes)
    assert f"{model.bounds({'y'}):.3f}" == "[0.616, 0.858]"
    assert model.incomplete == 104 and "435 observations (104 incomplete)" in repr(model)
    assert pickle.loads(pickle.dumps(model)).bounds({"y"}) == model.bounds({"y"})
    halves = [IDM.from_data(votes[at::2], space=model.space) for at in (0, 1)]
    assert halves[0].update(halves[1]).bounds() == model.bounds()
    assert model.update({"y": 3}).upper({"y"}) == pytest.approx(378 / 440)


@pytest.mark.parametrize("s", [0.2, 2])
def test_many_records_that_lack_both_values(s):
    rows = [(0, 0)] * 50 + [(0, 1)] * 20 + [(1, 0)] * 31 + [(1, 1)] * 70 + [(None, None)] * 5000
    model = IDM.from_data(pd.DataFrame(rows, columns=["a", "b"]), s)
    a, b = model.space["a"] == 1, model.space["b"] == 1
    first = 20 + np.arange(5001)[:, None] + np.linspace(0, s, 41)
    second = 5051 + s - first
    expected = (psi(50) + psi(70) - psi(first) - psi(second)).min()
    assert model.lower(log_odds_ratio(a, b)) == pytest.approx(expected, abs=1e-9)
    if s < 1:
        with pytest.raises(CredalError, match="missing values could each lower it"):
            model.bounds(log_relative_risk(a, b))
        return
    risks = psi(70) - psi(70 + first) - psi(second) + psi(50 + second)
    result = model.bounds(log_relative_risk(a, b))
    assert result.lower == pytest.approx(risks.min(), abs=1e-9)
    assert result.lower_prior.sum() == pytest.approx(1) and result.lower_prior.min() >= 0


def test_a_wide_table():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((300, 12)) < 0.1, np.nan, rng.integers(2, size=(300, 12)))
    model = IDM.from_data(pd.DataFrame(values, columns=list("abcdefghijkl")))
    both = (model.space["b"] == 1) & (model.space["k"] == 1)
    sure, possible = (values[:, [1, 10]] == 1).all(1).sum(), (values[:, [1, 10]] != 0).all(1).sum()
    assert [*model.bounds(both)] == pytest.approx([sure / 302, (possible + 2) / 302])
    cells = rng.integers(2, size=(50, 12))
    possible = ((values == cells[:, None]) | np.isnan(values)).all(2).sum(1)
    assert model.bounds().upper[*cells.T] == pytest.approx((possible + 2) / 302)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.array([2, 1, pd.NA], "Int64"), [1, 2]),
        ([2, 1, np.nan], [1, 2]),
        (pd.array([True, True, pd.NA], "boolean"), [False, True]),
        ([True, True, None], [False, True]),
        (pd.array(["b", "a", pd.NA], "string"), ["a", "b"]),
        (pd.Categorical(["z", "z", None], ["z", "y", "x"]), ["z", "y", "x"]),
        (pd.to_datetime(["2020-01-02", "2020-01-01", None]), pd.date_range("2020", periods=2)),
    ],
)
def test_kinds_of_column(column, values):
    model = IDM.from_data({"x": column})
    assert list(map(repr, model.space.labels)) == list(map(repr, values))
    assert model.incomplete == 1 and model.counts.sum() == 2


def test_what_is_refused():
    frame = pd.DataFrame({"a": [0, 1, 1, None], "b": ["x", "y", None, "x"]})
    model = IDM.from_data(frame)
    one = model.posterior(np.full(4, 0.25))
    for ask in (
        model.independence,
        lambda: model.variance(model.space["a"] == 1),
        lambda: one.density(np.full(4, 0.25)),
    ):
        with pytest.raises(CredalError, match="missing values"):
            ask()
    with pytest.raises(CredalError, match="one sign"):
        one.moment([-1, 0, 0, 1], 2)
    for options, message in [
        ({"by": "a"}, "no group"),
        ({"space": {"b": ["x", "z"]}}, "holds 'y'"),
        ({"space": {"c": 2}}, "names 'c'"),
    ]:
        with pytest.raises(ValueError, match=message):
            IDM.from_data(frame, **options)
    with pytest.raises(ValueError, match="from_data"):
        IDM(frame.value_counts(dropna=False))
    with pytest.raises(ValueError, match="shows one value"):
        IDM.from_data({"x": ["yes", None]})
    with pytest.raises(ValueError, match="different names"):
        IDM.from_data(frame[["a", "a"]])
    with pytest.raises(TypeError, match="no order"):
        IDM.from_data({"x": ["yes", 1]})
    with pytest.raises(TypeError, match="DataFrame"):
        IDM.from_data(np.ones((3, 2)))
    with pytest.raises(TooLargeError, match="only the columns"):
        IDM.from_data({"id": range(10_000), "time": range(10_000)})


def test_complete_records_are_counted():
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=(200, 2)), columns=["a", "b"])
    model = IDM.from_data(frame)
    assert model.counts.tolist() == pd.crosstab(frame.a, frame.b).to_numpy().tolist()
    assert model.independence() == IDM(model.counts).independence()
    assert not IDM.from_data(frame[:0], space=model.space).counts.any()
