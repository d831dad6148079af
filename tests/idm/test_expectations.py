"""Expected log odds, against the definition, local searches and the model's invariances."""

import pickle

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import psi, softmax

from credal.idm import IDM, UnresolvedError, datasets, log_independence, log_odds, log_odds_ratio
from credal_solvers.special.digamma_sums import branch
from tests.idm.support import COLUMN, ROW, expectation, priors, random_problem
from tests.support import seeds


def enclosed(ask, statistic):
    """A bound as the interval that is known to hold it."""
    try:
        value = ask(statistic)
    except UnresolvedError as error:
        return tuple(error.enclosure)
    return value, value


@pytest.mark.parametrize("mean", [0.5, 3])
@pytest.mark.parametrize("seed", seeds(60))
def test_no_prior_falls_outside(seed, mean):
    rng, counts, s, above, under, statistic = random_problem(seed, mean)
    model = IDM(counts, s)
    values = expectation(counts + s * priors(rng, len(counts), 3000), above, under)
    assert values.min() >= enclosed(model.lower, statistic)[0] - 1e-8
    assert values.max() <= enclosed(model.upper, statistic)[1] + 1e-8


@pytest.mark.parametrize("seed", sorted({*seeds(25), 396, 503, 1106}))
def test_bounds_are_attained_and_no_local_search_beats_them(seed):
    rng, counts, s, above, under, statistic = random_problem(seed)
    counts = counts + 0.25
    result = IDM(counts, s).bounds(statistic)
    extremes = np.array([result.lower_prior, result.upper_prior])
    assert (extremes >= 0).all() and np.allclose(extremes.sum(1), 1)
    assert expectation(counts + s * extremes, above, under) == pytest.approx([*result], abs=1e-11)
    assert 0 <= result.gap <= 2e-10 * max(1, *map(abs, result))
    for start in rng.normal(0, 2, (3, len(counts))):
        found = minimize(lambda v: expectation(counts + s * softmax(v), above, under), start)
        assert found.fun >= result.lower - result.gap - 1e-12


@pytest.mark.parametrize("seed", seeds(60))
def test_an_infinite_bound_is_approached_as_the_named_cells_vanish(seed):
    _, counts, s, above, under, statistic = random_problem(seed, mean=0.4)
    if enclosed(IDM(counts, s).lower, statistic)[1] > -np.inf:
        return
    end = IDM(counts, s)._cells.quantity(statistic).least_mean()
    assert not counts[end.empty].any()
    # Without any data, the empty numerators may cover every cell that the prior could go to.
    alpha = end.prior.flat()
    assert not (alpha[end.empty].any() if counts.any() else alpha[end.empty].all())
    # Some of the empty cells may have to vanish faster than others.
    rng = np.random.default_rng(seed)
    near = alpha + 1e-7 * 1e-3 ** rng.integers(0, 3, (500, len(counts)))
    assert expectation(counts + s * near, above, under).min() < -1e4


@pytest.mark.parametrize("seed", seeds(30))
def test_splitting_and_permuting_cells_changes_nothing(seed):
    rng, counts, s, above, under, statistic = random_problem(seed)
    parent = rng.permutation(np.repeat(np.arange(len(counts)), 3))
    shares = rng.integers(0, 3, len(parent)) + 0.5 * (rng.random(len(parent)) < 0.5)
    shares[np.unique(parent, return_index=True)[1]] += 1
    finer = IDM(counts[parent] * shares / np.bincount(parent, shares)[parent], s)
    same = log_odds(list(above[:, parent]), list(under[:, parent]))
    for ours, theirs in ((IDM(counts, s).lower, finer.lower), (IDM(counts, s).upper, finer.upper)):
        assert enclosed(ours, statistic)[0] <= enclosed(theirs, same)[1] + 1e-8
        assert enclosed(theirs, same)[0] <= enclosed(ours, statistic)[1] + 1e-8


@pytest.mark.parametrize("seed", seeds(20))
def test_imprecision_shrinks_with_data(seed):
    """Proposition 3.4.1 of Shum (2021)."""
    rng, counts, s, above, _, _ = random_problem(seed)
    model, statistic = IDM(counts + above[0], s), log_odds([above[0]], [])
    later = model.update(rng.poisson(2, len(counts)) + above[0])
    before, after = (each.bounds(statistic).imprecision for each in (model, later))
    assert after < before or above[0].all()


@pytest.mark.parametrize("seed", seeds(12))
def test_the_independence_table_matches_the_general_solver(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.choice([0.3, 4]), rng.integers(1, 5, 2)) * rng.choice([1, 0.01, 1e4])
    model = IDM(counts, rng.choice([0.1, 2, 50, 1e5]))
    table = model.independence()
    for i, j in np.ndindex(counts.shape):
        cell = model.bounds(log_independence(model.space["row"] == i, model.space["column"] == j))
        assert [end[i, j] for end in table] == pytest.approx([*cell], rel=1e-9, abs=1e-9)


def test_independence_within_groups():
    counts = np.random.default_rng(0).poisson(3, (3, 2, 4))
    table = IDM(counts, s=[1, 3], by=1).independence()
    for group, s in enumerate([1, 3]):
        alone = IDM(counts[:, group], s).independence()
        assert np.array_equal(table.lower[:, group], alone.lower)
        assert np.array_equal(table.upper[:, group], alone.upper)


def test_huge_counts_keep_their_digits():
    table = IDM([[1e9, 2e9], [3e9, 6e9]]).independence()
    assert table.lower[0, 0] == pytest.approx(-7.49999999097e-10, rel=1e-6, abs=0)
    assert table.upper[0, 0] == pytest.approx(7.49999999965e-10, rel=1e-6, abs=0)


def test_empty_cells_are_named():
    model = datasets.promotion().marginal("race", "promoted")
    result = model.bounds(log_odds_ratio(ROW, COLUMN))
    assert result.upper == np.inf and result.empty_cells == (("black", "yes"),)
    assert model.quantile(log_odds_ratio(ROW, COLUMN), 0.5).empty_cells == (("black", "yes"),)
    assert datasets.tea().bounds(log_odds_ratio(ROW, COLUMN)).empty_cells == ()


def test_groups_add_their_bounds():
    result = IDM([[3, 1], [2, 5]], s=[1, 2], by=0).bounds(log_odds_ratio(ROW, COLUMN))
    assert result.lower == pytest.approx(psi(3) - psi(2) + psi(5) - psi(4))
    assert result.upper == pytest.approx(psi(4) - psi(1) + psi(7) - psi(2))
    assert result.lower_prior.tolist() == [[0, 1], [1, 0]]


def test_a_capped_search_encloses_the_bound(monkeypatch):
    model = IDM([2, 3, 3, 1, 3, 3, 0, 1], s=20)
    statistic = log_odds(
        [{1, 2, 5, 6}, {0, 1, 2, 3, 4, 5}, {1, 2, 3, 6, 7}], [{0, 4, 5}, {3, 5}, {3, 4}]
    )
    monkeypatch.setattr(branch, "MAX_ROUNDS", 2)
    with pytest.raises(UnresolvedError) as caught:
        model.bounds(statistic)
    assert -0.217907913711 in pickle.loads(pickle.dumps(caught.value)).enclosure


@pytest.mark.parametrize(
    ("counts", "s", "above", "under", "lower"),
    [
        # The limit as both empty cells vanish in step: 4 psi(1) - 2 psi(1) - 2 psi(7).
        ([0, 0, 5], 2, [{0, 1}] * 4, [{0}, {1}], -4.9),
        # Each numerator is at least its denominator once the first cell gets no prior.
        ([0, 1, 0], 1, [{0, 2}, {1, 2}], [{2}, {0, 1}], 0),
        # No data, and a numerator that every useful prior fills.
        ([0, 0, 0], 2, [{0, 1}, {0, 1}], [{0}, {1}], 2),
    ],
)
def test_empty_numerators_around_empty_denominators(counts, s, above, under, lower):
    assert IDM(counts, s).lower(log_odds(above, under)) == pytest.approx(lower, abs=1e-9)


def test_a_large_s_does_not_stall_the_search():
    model = IDM([[0, 1], [1, 30]], s=1e6)
    ours = model.lower(log_independence(ROW, COLUMN))
    assert ours == pytest.approx(model.independence().lower[0, 0], rel=1e-10)


def test_all_margins_of_a_large_table():
    """The prior sits in one row, to keep the numerator least, and levels the columns."""
    model = IDM(np.ones((40, 40)), s=40)
    rows, columns = ([model.space[axis] == i for i in range(40)] for axis in ("row", "column"))
    expected = psi(80) + 39 * psi(40) - 40 * psi(41)
    assert model.lower(log_odds(rows, columns)) == pytest.approx(expected)


def test_a_ridge_of_minima_needs_few_boxes(monkeypatch):
    """However atoms 1 and 3 share the prior, the third term cancels the fourth."""
    monkeypatch.setattr(branch, "MAX_OPEN", 1000)
    support = np.array([[1, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 1, 1], [0, 1, 1, 1]], bool)
    weights = np.array([1.0, 1, 1, -1, -1])
    found = branch.branch_and_bound(weights, np.full(5, 7.0), support, 100)
    assert found.settled and found.gap < 2e-10
    assert weights @ psi(7 + support @ found.point) == pytest.approx(2 * psi(7) - psi(107))


def test_statistics_add_up_with_sum():
    parts = [log_odds([{0}], [{1}]), log_odds([{2}], [{3}])]
    model = IDM([1, 2, 3, 4])
    assert model.bounds(sum(parts)) == model.bounds(log_odds([{0}, {2}], [{1}, {3}]))
