"""The upper CVaR, against the exact LP over mixtures of each set's vertices."""

from fractions import Fraction
from math import comb, inf

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from credal import Assessments, CredalNetwork, CredalSet, E, P, Range, Space, UnresolvedError
from credal.networks.model import NetworkModel
from credal_solvers.arithmetic.rationals import floats, fractions
from tests.oracle import assert_close, exact_lower
from tests.representations import examples
from tests.subjects import batched, every_kind, subjects
from tests.support import load_cases

CASES = [case for case in load_cases("balls")["cases"] if "loss" in case]


def by_vertices(vertices, loss, tail):
    """A member is split into its tail and the rest, and the LP chooses both."""
    k, n = vertices.shape
    # The variables are half the vertices' weights, half the tail's masses, and what is left over.
    rows = np.hstack([vertices.T, -np.eye(n, dtype=int), np.zeros((n, 1), int)])
    sums = np.array([[1] * k + [0] * (n + 1), [0] * k + [1] * n + [0]])
    half = Fraction(1, 2)
    bounds = [0] * n + [half, tail * half, -half, -tail * half]
    costs = np.array([0] * k + [*-fractions(loss)] + [0], object)
    return -2 * exact_lower(np.vstack([rows, sums, -sums]), bounds, costs) / tail


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_values(case):
    build, expected = getattr(CredalSet, case["ball"]), Fraction(case["upper_cvar"])
    m, exact = (build(case["p"], case["radius"], exact=e) for e in (False, True))
    assert exact.upper_cvar(case["loss"], case["tail"]) == expected
    assert_close(m.upper_cvar(case["loss"], case["tail"]), expected)


@every_kind
def test_every_kind_of_set(kind):
    for rng, m, exact, vertices in subjects(kind, 4):
        n = len(m.space)
        for tail in map(Fraction, rng.choice(["1", "1/2", "3/10", "1/20", "1e-12"], 2, False)):
            loss = rng.integers(-5, 9, n) * 10.0 ** rng.choice([0, 0, 0, 9], n)
            expected = by_vertices(vertices, loss, tail)
            assert exact.upper_cvar(loss, tail) == expected
            assert_close(m.upper_cvar(loss, float(tail)), expected)


@batched
def test_a_batch_is_its_sets(kind):
    rng = np.random.default_rng(1)
    each, stacked = examples.batch(kind, rng, 4, (3,))
    losses, tails = rng.normal(size=(2, 1, 4)), np.array([0.1, 0.6, 1])
    for change in (lambda m: m), (lambda m: m.update([0.2, 1, 0.5, 0.9])):
        found = change(stacked.build(False)).upper_cvar(losses, tails)
        for i, j in np.ndindex(2, 3):
            alone = change(each[j].build(True)).upper_cvar(losses[i, 0], tails[j])
            assert_close(found[i, j], alone)


@pytest.mark.parametrize("build", [CredalSet.total_variation, CredalSet.odds_ratio])
def test_a_value_that_nearly_cancels_and_losses_that_overflow(build):
    m, loss = build([0.1, 0.2, 0.3, 0.4], 0.125), np.array([10, 4, 1, 0])
    value = m.upper_cvar(loss, 0.8, exact=True)
    shifted = floats(loss - Fraction(f"{float(value):.10g}") + Fraction(1, 10**9))
    assert_close(
        m.upper_cvar(shifted, 0.8), by_vertices(m.vertices(exact=True), shifted, Fraction(4, 5))
    )
    assert_close(m.upper_cvar((loss - 5) * 3e307, 0.8), (value - 5) * 3 * 10**307)


@pytest.mark.parametrize("tail", [0.9, 0.5, 0.2, 0.01])
@pytest.mark.parametrize("radius", [1e-8, 0.02, 0.5])
def test_a_kullback_leibler_ball(radius, tail):
    m, loss = CredalSet.kullback_leibler([0.001, 0.199, 0.3, 0.5], radius), np.array([50, 4, 1, -1])

    def ceiling(t):
        return t + m.upper(np.maximum(loss - t, 0)) / tail

    smooth = minimize_scalar(ceiling, bounds=(-1, 50), options={"xatol": 1e-9}).fun
    expected = min(smooth, *map(ceiling, loss))
    assert m.upper_cvar(loss, tail) == pytest.approx(expected, rel=1e-9)
    assert m.upper_cvar(loss - expected + 1e-4, tail) == pytest.approx(1e-4, abs=1e-9 * expected)


def test_labels_and_bad_tails():
    frame = pd.DataFrame({"dry": [0.9, 0.5], "flood": [0.1, 0.5]}, index=["a", "b"])
    m, loss = CredalSet.contamination(frame, 0), {"flood": 10, "dry": 0}
    assert m.upper_cvar(loss, pd.Series({"b": 1, "a": 0.5})).tolist() == pytest.approx([2, 5])
    assert m[:0].upper_cvar(loss, 0.5).shape == (0,)
    for tail, why in (0, "above 0"), (5, "between 0 and 1"), ([0.1] * 3, "tail has shape"):
        with pytest.raises(ValueError, match=why):
            m.upper_cvar(loss, tail)


def switches(count):
    space = Space.product({f"x{i}": 2 for i in range(count)})
    return space, [space[name] for name in space.variables]


@pytest.mark.slow
def test_a_large_model():
    """With no dependence assumed, the worst case has all fail together."""
    space, xs = switches(30)
    m = Assessments(space, [P(x == 1) <= 0.1 for x in xs]).credal_set()
    assert m.upper_cvar(sum(xs), [0.05, 0.25, 1]).tolist() == pytest.approx([30, 12, 3], 1e-9)
    assert m.upper_cvar(xs[0] + 2 * xs[1] - 1, 0.3, exact=True) == 0
    assert m.upper_cvar(xs[0] + 2 * xs[1] - 1, 0.3) == 0
    said = [P(xs[0] == 1) == 0.5, P(xs[1] == 1) <= 0.1, P(xs[2] == 1) <= 0.3]
    given = Assessments(space, said).credal_set().condition(xs[0] == 1)
    assert given.upper_cvar(5 * xs[1] + xs[2], 0.8, exact=True) == 2


@pytest.mark.slow
def test_a_network(monkeypatch):
    """The count of failures is binomial, and is worst at the upper probability."""
    space, xs = switches(12)
    net = CredalNetwork(
        space, dict.fromkeys(space.variables, CredalSet.from_intervals([0.9, 0], 1))
    )
    binomial = [comb(12, k) * Fraction(9 ** (12 - k), 10**12) for k in range(13)]
    expected = CredalSet.precise(binomial, exact=True).upper_cvar(range(13), 0.05)
    assert_close(net.upper_cvar(sum(xs), 0.05), expected)
    assert_close(net.condition(xs[0] == 1).upper_cvar(xs[0] + xs[1], 0.5), Fraction(6, 5))
    assert_close(net.marginal("x0").upper_cvar([0, 7], 0.2), Fraction(7, 2))
    with pytest.raises(ValueError, match="exact answers"):
        net.upper_cvar(xs[0], 0.5, exact=True)

    def too_slow(*_):
        raise UnresolvedError("no time", None)

    monkeypatch.setattr(NetworkModel, "argmin", too_slow)
    with pytest.raises(UnresolvedError, match="upper CVaR is only known") as caught:
        net.upper_cvar(sum(xs), 0.05)
    assert caught.value.enclosure.lower <= expected <= caught.value.enclosure.upper


def test_a_continuous_loss():
    space = Space.product(x=Range(0, inf))
    x = space["x"]

    def model(*said):
        return Assessments(space, said).credal_set()

    assert model(E(x) <= 5).upper_cvar(x, 0.1) == 50  # Markov's inequality
    assert model(P(x <= 10) >= 0.9).upper_cvar(x, 0.1) == inf
    quantiles = model(P(x <= 10) >= 0.9, P(x <= 100) == 1)
    assert quantiles.upper_cvar(2 * x + 1, 0.3, exact=True) == 81
