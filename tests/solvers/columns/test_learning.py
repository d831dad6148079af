"""Clause learning, against all the worlds of random circuits."""

from itertools import combinations, product

import numpy as np
import pytest

from credal_solvers.columns import learning
from credal_solvers.columns.circuit import TRUE, Circuit, Wiring, combination, evaluated, indicator
from credal_solvers.runtime.deadline import Deadline
from tests.solvers.columns.test_pricing import random_circuit, value
from tests.subjects import tier  # noqa: F401
from tests.support import seeds


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    """So that clauses are handed from run to run, and some are dropped."""
    monkeypatch.setattr(learning, "RUN_CONFLICTS", 20)
    monkeypatch.setattr(learning, "KEPT_CLAUSES", 30)
    monkeypatch.setattr(learning, "FEW_TERMS", 10**6)


def assert_least(circuit, form):
    circuit.rules = []
    worlds = np.array(list(product(*map(range, circuit.sizes))))
    least = evaluated(form, Wiring(circuit).on(worlds)).top.min()
    assert learning.values_below(circuit, form, least, 10**6, Deadline()) == {}
    found = learning.values_below(circuit, form, least + 1, 10**6, Deadline())
    assert value(circuit, form, [found.get(at, 0) for at in range(len(circuit.sizes))]) == least


@pytest.mark.parametrize("seed", seeds(30))
def test_weighted_gates_on_variables_with_several_values(seed):
    circuit = random_circuit(rng := np.random.default_rng(seed))
    nodes = [*rng.integers(len(circuit.nodes), size=10).tolist(), len(circuit.nodes) - 1]
    assert_least(circuit, {node: int(rng.choice([-7, -2, -1, 1, 3, 5])) for node in nodes})


@pytest.mark.parametrize("seed", seeds(20))
def test_the_fewest_broken_clauses(seed):
    rng, circuit = np.random.default_rng(seed), Circuit([2] * 11)
    x = [circuit.member(at, np.array([False, True])) for at in range(11)]
    clauses = [[x[at] ^ -int(rng.integers(2)) for at in rng.choice(11, 3)] for _ in range(70)]
    broken = [(int(rng.integers(1, 4)), indicator(~circuit.at_least(1, c))) for c in clauses]
    assert_least(circuit, combination(broken))


def test_five_pigeons_do_not_fit_four_holes(tier):  # noqa: F811
    circuit = Circuit([4] * 5)
    sits = [[circuit.member(at, np.arange(4) == hole) for at in range(5)] for hole in range(4)]
    shared = [circuit.at_least(2, pair) for hole in sits for pair in combinations(hole, 2)]
    assert_least(circuit, combination([(3, {TRUE: 1}), *((1, indicator(s)) for s in shared)]))
