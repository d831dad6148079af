"""Balls with finitely many vertices: known answers, labels, hard numbers and bad input."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from credal import CredalSet, Space, TooLargeError
from credal.representations import closed_form
from tests.oracle import assert_close, queries
from tests.representations.examples import exactly, transported
from tests.subjects import tier  # noqa: F401
from tests.support import load_cases, seeds

CASES = [c for c in load_cases("balls")["cases"] if c["ball"] != "kl"]
LINE = [[0, 1, 2], [1, 0, 1], [2, 1, 0]]
inf = np.inf


def cases_with(key):
    chosen = [case for case in CASES if key in case]
    assert chosen
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["id"])


def build(case, exact):
    arguments = [case[key] for key in ("p", "radius", "cost") if key in case]
    return getattr(CredalSet, case["ball"])(*arguments, exact=exact)


def steps(n):
    return abs(np.arange(n) - np.arange(n)[:, None])


@cases_with("gamble")
def test_known_bounds(case):
    f, expected = case["gamble"], [Fraction(case["lower"]), Fraction(case["upper"])]
    assert [*build(case, True).bounds(f)] == [*build(case, False).bounds(f, exact=True)] == expected
    for found, value in zip(build(case, False).bounds(f), expected, strict=True):
        assert_close(found, value)


@cases_with("acts")
def test_the_known_best_act(case):
    assert build(case, True).lower(case["acts"]).max() == Fraction(case["best_act_value"])
    assert_close(build(case, False).lower(case["acts"]).max(), Fraction(case["best_act_value"]))


@cases_with("acts")
def test_the_known_best_mixture_of_acts(case):
    """By the minimax theorem, some member holds all acts to that value, and none to less."""
    m, value = build(case, True), Fraction(case["best_mixture_value"])
    held = m & CredalSet.from_previsions(case["acts"], upper=value, exact=True)
    assert value in held.lower(case["acts"])


@cases_with("loss")
def test_the_known_upper_cvar(case):
    """It is the least of these bounds over all thresholds, and the best is on this grid."""
    m, loss, tail = build(case, True), exactly(case["loss"]), Fraction(case["tail"])
    thresholds = [Fraction(k, 14) for k in range(141)]
    least = min(t + m.upper(np.maximum(loss - t, 0)) / tail for t in thresholds)
    assert least == Fraction(case["upper_cvar"])


def test_a_kolmogorov_ball_at_either_extreme_of_its_radius():
    m = CredalSet.kolmogorov(["0.5", "1e-15", "0.499999999999999"], 1e-20)
    for found, sign in zip(m.bounds([0, 1, 0]), (-1, 1), strict=True):
        assert_close(found, Fraction(10**5 + 2 * sign, 10**20))
    for radius in 1, 5, 1.7e308:
        m = CredalSet.kolmogorov([0.5, 0.3, 0.2], radius)
        assert [*m.bounds([2, 1, 7])] == [1, 7] and [0, 1, 0] in m
        assert m.lower().max() == 0 and m.upper().min() == 1 and len(m.vertices()) == 3


def test_the_lower_entropy_of_an_odds_ratio_set():
    m = CredalSet.odds_ratio([0.219, 0.315, 0.237, 0.229], 0.5)
    assert m.lower_entropy() == pytest.approx(1.2643, abs=5e-5)


def test_an_odds_ratio_is_not_rounded_and_survives_updates():
    p, radius = [0.123456789012, 0.876543210988], 0.999999999999
    a, b, kept = *exactly(p), 1 - exactly(radius)
    m = CredalSet.odds_ratio(p, radius)
    assert m.lower({0}, exact=True) == kept * a / (kept * a + b)
    assert_close(m.lower({0}), kept * a / (kept * a + b))
    posterior = m.update([0.3, 0.7])
    assert "odds ratio" in repr(posterior)
    assert posterior.lower({0}, exact=True) == 3 * kept * a / (3 * kept * a + 7 * b)


def test_an_odds_ratio_keeps_a_mass_at_the_edge_of_floats():
    m = CredalSet.odds_ratio([1e-305, 1e-305, 1], 0.999999999999).condition({0, 1})
    assert_close(m.lower({0}), Fraction(1, 10**12 + 1))


@pytest.mark.usefixtures("tier")
@pytest.mark.slow
def test_wasserstein_bounds_are_those_of_the_transport_lp():
    for seed in seeds(6):
        rng, n = np.random.default_rng(seed), 12
        p, radius = rng.multinomial(40, np.ones(n) / n) / 40, rng.choice([0.1, 0.5, 2])
        cost = [steps(n), steps(n) ** 2, rng.random((n, n)) * (steps(n) > 0)][seed % 3]
        gambles = np.vstack([queries(rng, n, 3), np.arange(n), -(np.arange(n) ** 2)])
        found = CredalSet.wasserstein(p, radius, cost).lower(gambles)
        leaving = np.kron(np.eye(n), np.ones(n))
        for f, value in zip(gambles, found, strict=True):
            plan = linprog(np.tile(f, n), cost.reshape(1, -1), [radius], leaving, p)
            assert value == pytest.approx(plan.fun, rel=1e-8, abs=1e-10)


@pytest.mark.usefixtures("tier")
@pytest.mark.slow
def test_wasserstein_keeps_nine_digits_at_any_scale():
    def scattered(rng, shape, decades):
        digits, powers = rng.choice([1, 1, 3, 1.00000000001], shape), rng.choice(decades, shape)
        return np.vectorize(lambda d, k: float(f"{d}e{k}"))(digits, powers)

    for seed in seeds(60):
        rng, n = np.random.default_rng(seed), 4
        decades = [[0, -1], [0, -15, 15], [0, -300, -150, 150, 300]][seed % 3]
        p = rng.permutation([0.5, 0.25, 0.249999999999, 1e-12])
        cost, radius = scattered(rng, (n, n), decades) * (steps(n) > 0), scattered(rng, (), decades)
        m = CredalSet.wasserstein(p, radius, cost)
        lower = transported(exactly(p), exactly(radius)[()], exactly(cost))
        for f in scattered(rng, (4, n), decades) * rng.integers(-1, 2, (4, n)):
            if abs(expected := lower(f)) > 1e-300 or not expected:
                assert_close(m.lower(f), expected, abs(f) @ m.argmin(f))
        for f, low, high in zip(np.eye(n), *m.bounds(), strict=True):
            for found, expected in (low, lower(f)), (high, -lower(-f)):
                if expected > 1e-300 or not expected:
                    assert_close(found, expected)


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("radius", [0, 0.3, 7, 60, 300, 1000])
def test_long_hulls_give_the_bound_of_the_dual(radius):
    """With squared steps every slope of a mean is `1 / odd`, so the dual peaks at one of those."""
    n = 30
    p = exactly(np.random.default_rng(0).multinomial(50, np.ones(n) / n) / 50)
    f, cost = np.arange(n), steps(n) ** 2
    prices = [Fraction(0), *(Fraction(1, odd) for odd in range(1, 2 * n, 2))]
    dual = max(p @ (f + t * cost).min(1) - t * exactly(radius) for t in prices)
    m = CredalSet.wasserstein(p, radius, cost)
    assert m.lower(f, exact=True) == dual
    assert_close(m.lower(f), dual)


def test_a_budget_that_falls_short_by_less_than_rounding_leaves_mass_behind():
    m = CredalSet.wasserstein([0.500000005, 0.499999995], 0.50000001, [[0, 1.00000001], [1, 0]])
    left = Fraction("5e-17") / Fraction("1.00000001")
    assert_close(m.lower([1, 0]), left)
    m = CredalSet.wasserstein([0.1, 0.2, 0.7], 0.3, 1 - np.eye(3))
    assert m.lower([1e200, 1e100, 0]) == 0


def test_ordinary_wasserstein_bounds_need_no_fractions(monkeypatch):
    monkeypatch.delattr(closed_form, "_exact_minima")
    m = CredalSet.wasserstein(np.full(50, 0.02), 2, steps(50))
    assert [*m.bounds(np.arange(50))] == pytest.approx([22.5, 26.5], rel=1e-9)
    assert [*m.bounds(set(range(25)))] == pytest.approx(
        [0.5 - 0.02 * (13 + 9 / 14), 0.5 + 0.02 * (13 + 9 / 14)]
    )


def test_costs_have_a_direction_and_infinity_forbids_a_move():
    for exact in False, True:
        m = CredalSet.wasserstein(
            [0.5, 0.5, 0], 100, [[0, 1, inf], [inf, 0, inf], [1, 1, 0]], exact=exact
        )
        assert m.lower().tolist() == [0, 0.5, 0] and m.upper().tolist() == [0.5, 1, 0]
        assert m.lower([1, 2, -9]) == 1.5 and not m.contains([0.6, 0.4, 0])


def test_labelled_costs_are_aligned_on_both_axes():
    p, f = {"a": 0.5, "b": 0.3, "c": 0.2}, {"a": 3, "b": 1, "c": 0}
    table = [[0, 1, inf], [4, 0, 2], [3, 5, 0]]
    frame = pd.DataFrame(table, index=[*"abc"], columns=[*"abc"])
    expected = CredalSet.wasserstein(p, 0.25, table).bounds(f, exact=True)
    shuffled = frame.loc[[*"bca"], [*"cba"]]
    for centre, cost in (p, shuffled), (p, shuffled.to_dict("index")), ([0.5, 0.3, 0.2], frame):
        assert [*CredalSet.wasserstein(centre, 0.25, cost, exact=True).bounds(f)] == [*expected]
    both = CredalSet.wasserstein(p, 0.25, [table, shuffled])
    assert both.lower(f, exact=True).tolist() == [expected.lower] * 2
    with pytest.raises(ValueError, match="same order on both axes"):
        CredalSet.wasserstein([0.5, 0.3, 0.2], 0.25, shuffled)
    for cost in frame.iloc[:2], frame.iloc[:, :2]:
        with pytest.raises(ValueError, match=r"cost is missing the labels 'c'"):
            CredalSet.wasserstein(p, 0.25, cost)


def test_costs_on_a_product_space_may_name_its_variables_in_any_order():
    space, table = Space.product(a=2, b=2), np.arange(16).reshape(4, 4) * (steps(4) > 0)
    index = pd.MultiIndex.from_product([[0, 1], [0, 1]], names=["a", "b"])
    frame = pd.DataFrame(table, index, index).swaplevel().sort_index()
    found, expected = (CredalSet.wasserstein([0.25] * 4, 1, c, space=space) for c in (frame, table))
    assert found.upper().tolist() == expected.upper().tolist()


def test_labelled_batches_share_one_table_of_costs():
    p = pd.DataFrame({"rain": [0.1, 0.5], "dry": [0.9, 0.5]}, index=["Mon", "Tue"])
    radius = pd.Series({"Tue": 0, "Mon": 0.5})
    m = CredalSet.wasserstein(p, radius, [[0, 1], [2, 0]])
    assert m.upper({"rain"}) == pytest.approx([0.35, 0.5]) and list(m.index) == ["Mon", "Tue"]
    assert CredalSet.odds_ratio(p, radius).upper({"rain"}) == pytest.approx([2 / 11, 0.5])


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("radius", "message"),
    [
        (1, "below 1"),
        ([0.5, 2], r"below 1: 2.* at index \[1\]"),
        (-0.1, "negative"),
        (np.nan, "NaN"),
    ],
)
def test_a_bad_odds_ratio_is_refused(radius, message, exact):
    with pytest.raises(ValueError, match=f"radius .*{message}"):
        CredalSet.odds_ratio([0.5, 0.5], radius, exact=exact)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ([[0, -1], [1, 0]], r"cost is negative: -1.* at index \[0, 1\]"),
        ([[0, -inf], [1, 0]], "cost is negative"),
        ([[0, 1], [np.nan, 0]], r"cost holds NaN at index \[1, 0\]"),
        ([[0, 1], [1, 1e-20]], r"diagonal of cost is not zero.* \[1, 1\]"),
        ([[inf, 1], [1, 0]], "diagonal of cost is not zero"),
        ([0, 1], "a row and a column for each of 2 outcomes"),
        (LINE, "cost has shape"),
        ([[0, 1], [1]], "rows of different lengths"),
        (np.zeros((3, 2, 2)), "do not broadcast"),
    ],
)
def test_bad_costs_are_refused(cost, message, exact):
    with pytest.raises(ValueError, match=message):
        CredalSet.wasserstein([0.5, 0.5], [0.1, 0.2], cost, exact=exact)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(TooLargeError, match="limit is 25,000,000"):
        CredalSet.wasserstein(np.full(5001, 1 / 5001), 1, np.broadcast_to(0.0, (5001, 5001)))
    m = CredalSet.wasserstein(np.full(201, 1 / 201), 1, steps(201))
    with pytest.raises(TooLargeError, match="40,401 moves"):
        m.certificate(np.arange(201))
    assert m.lower(np.arange(201)) == pytest.approx(99)
