"""Minima under bounds on single variables, against the exact program on all the worlds."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from credal import CredalSet
from credal_solvers.columns.brackets import Goal
from credal_solvers.columns.circuit import TRUE, Circuit, combination, indicator, lagrangian
from credal_solvers.columns.generation import Generator
from credal_solvers.columns.presolve import Presolve
from credal_solvers.runtime.deadline import Deadline
from tests.solvers.columns.test_pricing import value
from tests.support import seeds


def fault_tree(rng):
    """Gates with a few negations, perhaps a rule, and bets around a distribution of rare faults."""
    circuit = Circuit([2, 2, 2, 2, 3, 3])
    literals = [circuit.member(at, np.arange(n) > 0) for at, n in enumerate(circuit.sizes)]
    literals.append(circuit.member(5, np.arange(3) > 1))
    for _ in range(5):
        inputs = [~at if rng.random() < 0.2 else at for at in rng.choice(literals, 3).tolist()]
        literals.append(circuit.at_least(int(rng.integers(1, 4)), inputs))
    if rng.random() < 0.3:
        circuit.rules.append(circuit.at_least(1, [~literals[0], literals[1]]))
    worlds = [w for w in product(*map(range, circuit.sizes)) if value(circuit, {}, w) is not None]
    hidden = [0] * int(rng.choice([1, 40])) + rng.integers(len(worlds), size=5).tolist()
    bets = []
    for literal in literals[: rng.integers(6, 9)]:
        form = indicator(literal)
        mean = Fraction(sum(value(circuit, form, worlds[at]) for at in hidden), len(hidden))
        for sign in 1, -1:
            room = Fraction(int(rng.choice([0, 0, 1])), 100)
            bets.append(combination([(sign, form), (room - sign * mean, {TRUE: 1})]))
    return circuit, worlds, bets, literals[7:]


@pytest.mark.parametrize("seed", seeds(30))
def test_both_sides_are_proved_on_all_the_bets(seed):
    circuit, worlds, bets, gates = fault_tree(np.random.default_rng(seed))

    def payoffs(form, worlds=worlds):
        return np.array([Fraction(value(circuit, form, world)) for world in worlds], object)

    listed = CredalSet.from_previsions(list(map(payoffs, bets)), [0] * len(bets), exact=True)
    generator = Generator(circuit, bets)
    assert generator.feasible(Deadline()).high == 0
    for gate, sign in product(gates[-3:], (1, -1)):
        form = combination([(sign, indicator(gate))])
        found = generator.minimise(circuit, form, Goal(), Deadline())
        assert found.low == found.high == listed.lower(payoffs(form), exact=True)
        used, masses = found.member.worlds.tolist(), found.member.masses.fractions()
        assert masses.min() >= 0 and masses.sum() == 1
        assert payoffs(form, used) @ masses == found.high
        assert all(payoffs(bet, used) @ masses >= 0 for bet in bets)
        assert found.stakes.min() >= 0
        assert payoffs(lagrangian(form, found.stakes, bets)).min() == found.low


def test_a_monotone_gate_needs_one_side_of_each_equality():
    circuit = Circuit([2] * 3)
    leaves = [circuit.member(at, np.array([False, True])) for at in range(3)]
    top = circuit.at_least(2, leaves)
    bets = [{leaf: sign, TRUE: Fraction(-sign, 3)} for leaf in leaves for sign in (1, -1)]
    for sign in 1, -1:
        kept = Presolve(circuit, bets, combination([(sign, indicator(top))])).kept
        assert kept.tolist() == [sign > 0, sign < 0] * 3
