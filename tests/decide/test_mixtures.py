"""The best mixture of acts, against the exact game on each set's vertices."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize
from scipy.special import logsumexp

from credal import Assessments, CredalNetwork, CredalSet, P, Space, decide
from credal.decide import games, mixtures
from credal_solvers.arithmetic.rationals import floats, fractions
from tests.oracle import assert_close, exact_lower
from tests.representations import examples
from tests.subjects import batched, every_kind, subjects, tier  # noqa: F401
from tests.support import load_cases, seeds

(CASE,) = [case for case in load_cases("balls")["cases"] if "acts" in case]


def game_value(vertices, acts):
    """From the other side: the least `z` that some mixture of vertices holds every act below."""
    table = fractions(acts) @ vertices.T
    shift = 1 - table.min()
    rows = np.hstack([-(table + shift), np.ones((len(table), 1), int)])
    share = exact_lower(rows, [0] * len(rows), np.eye(rows.shape[1], dtype=int)[-1])
    return share / (1 - share) - shift


def test_the_known_value():
    arguments, value = (
        (CASE["p"], CASE["radius"], CASE["cost"]),
        Fraction(CASE["best_mixture_value"]),
    )
    m = CredalSet.wasserstein(*arguments)
    assert_close(decide.best_mixture(m, CASE["acts"]).value, value)
    assert decide.best_mixture(m, CASE["acts"], exact=True).value == value


def test_ellsbergs_urn():
    urn = CredalSet.from_intervals({"red": 1 / 3, "black": 0, "yellow": 0}, [1 / 3, 1, 1])
    for bets in (
        [{"black"}, {"yellow"}],
        pd.DataFrame({"yellow": [0, 1], "black": [1, 0], "red": 0}),
    ):
        weights, value = decide.best_mixture(urn, bets)
        assert weights.tolist() == pytest.approx([0.5, 0.5], abs=1e-14)
        assert_close(value, Fraction(1, 3))
    assert decide.best_mixture(urn, exact=True).value == Fraction(1, 3)


@every_kind
def test_every_kind_of_set(kind):
    for rng, m, exact, vertices in subjects(kind, 4):
        shape = int(rng.integers(1, 6)), len(m.space)
        acts = rng.integers(-4, 6, shape) * 10.0 ** rng.choice([0, 0, 0, 0, 0, 8], shape)
        expected = game_value(vertices, acts)
        weights, value = decide.best_mixture(exact, acts)
        assert value == expected == (vertices @ (weights @ fractions(acts))).min()
        assert weights.sum() == 1 and weights.min() >= 0
        weights, value = decide.best_mixture(m, acts)
        rounding = 1e-14 * (weights @ abs(acts) @ floats(vertices).T).max()
        assert value == pytest.approx(float(expected), rel=1e-9, abs=rounding * (value == 0))
        assert m.lower(weights @ acts) == pytest.approx(value, rel=1e-9, abs=rounding)
        assert weights.sum() == pytest.approx(1, 1e-12) and weights.min() >= 0


@batched
def test_a_batch_is_its_sets(kind):
    rng = np.random.default_rng(2)
    each, stacked = examples.batch(kind, rng, 4, (2, 2))
    acts = rng.integers(-9, 9, (5, 4))
    for change in (lambda m: m), (lambda m: m.update([0.2, 1, 0.5, 0.9])):
        weights, values = decide.best_mixture(m := change(stacked.build(False)), acts)
        np.testing.assert_allclose(m.lower(weights @ acts), values, 1e-9, 1e-13)
        for at in np.ndindex(2, 2):
            assert_close(values[at], decide.best_mixture(change(each[at].build(True)), acts).value)
    assert decide.best_mixture(m[:0], acts).weights.shape == (0, 2, 5)


@pytest.mark.slow
@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("seed", seeds(2))
def test_many_acts_against_one_lp(seed):
    rng = np.random.default_rng(seed)
    p, acts = rng.dirichlet(np.ones(60)), rng.normal(size=(15, 60))
    expected = linprog(
        np.eye(61)[-1],
        np.hstack([acts, -np.ones((15, 1))]),
        np.zeros(15),
        [[1] * 60 + [0]],
        [1],
        [*zip(p / 2, 2 * p, strict=True), (None, None)],
    ).fun
    assert_close(decide.best_mixture(CredalSet.from_intervals(p / 2, 2 * p), acts).value, expected)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_kullback_leibler_ball_against_its_smooth_dual(seed):
    rng = np.random.default_rng(seed)
    p, acts = rng.dirichlet(np.full(12, 5)), 1 + rng.normal(size=(4, 12))

    def loss(x):  # of the weights times the rate
        return (0.1 + logsumexp(-x @ acts, b=p)) / x.sum()

    dual = minimize(loss, np.full(4, 0.2), method="SLSQP", bounds=[(0, 99)] * 4, tol=1e-15)
    m = CredalSet.kullback_leibler(p, 0.1)
    weights, value = decide.best_mixture(m, acts)
    assert value == pytest.approx(-dual.fun, 1e-9) == m.lower(weights @ acts)
    assert decide.best_mixture(m, acts - value + 1e-7).value == pytest.approx(1e-7, abs=1e-9)


@pytest.mark.parametrize(
    "build", ["total_variation", "odds_ratio", "pari_mutuel", "kullback_leibler"]
)
def test_a_familys_own_guess_ends_the_search_at_once_and_a_bad_one_does_no_harm(build, monkeypatch):
    rng = np.random.default_rng(0)
    m, acts = getattr(CredalSet, build)(rng.dirichlet(np.full(12, 5), 3), 0.1), rng.random((5, 12))
    with monkeypatch.context() as patch:
        patch.setattr(mixtures, "ROUNDS", 1)
        guessed = decide.best_mixture(m, acts).value
    for guess in None, (np.eye(5)[:3], np.tile(acts.max(-1), (3, 1))):
        monkeypatch.setattr(mixtures, "proposal", lambda *_, guess=guess: guess)
        np.testing.assert_allclose(decide.best_mixture(m, acts).value, guessed, rtol=1e-9)


@pytest.mark.parametrize("broken", [["_by_tableau"], ["_by_tableau", "_by_revised_simplex"]])
def test_a_game_that_one_solver_gets_wrong_goes_to_the_next(broken, monkeypatch):
    for name in broken:
        monkeypatch.setattr(games, name, lambda cuts: (1 + 0 * cuts[:, 0], 1 + 0 * cuts[..., 0]))
    m = CredalSet.wasserstein(CASE["p"], CASE["radius"], CASE["cost"])
    assert_close(decide.best_mixture(m, CASE["acts"]).value, Fraction(CASE["best_mixture_value"]))


@pytest.mark.parametrize("seed", seeds(6))
def test_many_acts_on_a_polytope_with_rare_events(seed):
    rng = np.random.default_rng(seed)
    gambles = rng.integers(-3, 4, (3, 4))
    usual = CredalSet.from_previsions(gambles, gambles @ [0.25, 0.25, 0.5, 0] - 0.125)
    rare = CredalSet.from_previsions([[1, 1, 0, 0]], 1e-12, 3e-12)
    for m, paying in (usual, [1, 1, 1, 1]), (rare, [1, 1, 0, 0]):
        acts = rng.integers(-9, 10, (7, 4)) * paying
        assert_close(decide.best_mixture(m, acts).value, game_value(m.vertices(exact=True), acts))


def test_a_ball_so_large_that_it_is_vacuous():
    acts = np.random.default_rng(0).integers(-9, 10, (12, 6))
    found = decide.best_mixture(CredalSet.kullback_leibler(np.full(6, 1 / 6), 2), acts)
    assert_close(found.value, game_value(np.eye(6, dtype=int), acts))


def test_rare_events_and_values_that_cancel():
    rare = CredalSet.from_intervals([0, 0, "0.999999999999"], [1, 1, "0.999999999999"])
    assert_close(decide.best_mixture(rare, [[3, 0, 0], [0, 1, 0], [-1, -1, -1]]).value, 0.75e-12)
    pennies = np.array([[1, -1], [-1, 1]])
    assert decide.best_mixture(CredalSet.vacuous(2), pennies).value == 0
    assert_close(decide.best_mixture(CredalSet.vacuous(2), pennies + 1e-11).value, 1e-11)
    assert_close(decide.best_mixture(CredalSet.vacuous(2), (pennies + 0.5) * 1e308).value, 5e307)


@pytest.mark.slow
def test_a_large_model_and_a_network():
    space = Space.product({f"x{i}": 2 for i in range(30)})
    xs = [space[name] for name in space.variables]
    m = Assessments(space, [P(xs[0] == 1) >= 0.5, P(sum(xs[1:]) >= 6) == 1]).credal_set()
    halves = [sum(xs[1:15]), 2 * sum(xs[15:]), xs[0]]
    weights, value = decide.best_mixture(m, halves, exact=True)
    assert (3 * weights).tolist() == [2, 1, 0] and value == 4
    assert_close(decide.best_mixture(m, halves).value, 4)
    coin = CredalSet.from_intervals([0.3, 0.2], 1)
    net = CredalNetwork(space, dict.fromkeys(space.variables, coin))
    assert_close(decide.best_mixture(net, [sum(xs), 30 - sum(xs)]).value, 15)
    given, bets = net.condition(xs[0] + xs[1] >= 1), [xs[0] == 0, xs[1] == 0, xs[0] == xs[1]]
    corners = [(a, b) for a in (0.2, 0.7) for b in (0.2, 0.7)]
    joint = fractions(np.round([[(1 - a) * b, a * (1 - b), a * b] for a, b in corners], 9))
    expected = game_value(joint / joint.sum(1, keepdims=True), np.eye(3))
    assert_close(decide.best_mixture(given, bets).value, expected)
    assert_close(decide.best_mixture(net.marginal("x0"), [[1, 0], [0, 3]]).value, 0.75)
    with pytest.raises(ValueError, match="exact answers"):
        decide.best_mixture(net, bets, exact=True)


def test_bad_input():
    with pytest.raises(TypeError, match="must be a CredalSet"):
        decide.best_mixture([0.5, 0.5], [[1, 0]])
    with pytest.raises(ValueError, match="one act a row"):
        decide.best_mixture(CredalSet.vacuous(2), [1, 0])
    with pytest.raises(ValueError, match="exact answers"):
        decide.best_mixture(CredalSet.kullback_leibler([0.5, 0.5], 0.1), exact=True)
