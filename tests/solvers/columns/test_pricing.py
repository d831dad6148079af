"""The exact minimum of a form, against all the worlds of small random circuits."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from credal_solvers.columns import factors, pricing
from credal_solvers.columns.circuit import Circuit, Leaf, combination, indicator
from credal_solvers.columns.relaxation import relaxed
from credal_solvers.runtime.deadline import Deadline
from tests.support import seeds


def random_circuit(rng):
    circuit = Circuit(rng.choice([2, 2, 2, 3, 4], 7).tolist())
    literals = [
        circuit.member(at, rng.random(n) < 0.5) for at, n in [*enumerate(circuit.sizes)] * 2
    ]
    for _ in range(rng.integers(3, 14)):
        inputs = rng.choice(literals, rng.choice([2, 2, 3, 9])).tolist()
        terms = [(int(rng.choice([1, 1, 1, -1, 3])), indicator(literal)) for literal in inputs]
        threshold = int(rng.integers(len(inputs) + 1))
        literals.append(circuit.nonnegative(combination([*terms, (-threshold, {0: 1})])))
    circuit.rules += [circuit.at_least(1, rng.choice(literals, 2).tolist()) for _ in range(3)]
    return circuit


def value(circuit, form, world):
    """By the definition of the nodes, or None if the world breaks a rule."""
    on = []
    for node in circuit.nodes:
        if isinstance(node, Leaf):
            on.append(node.mask[world[node.variable]])
        else:
            total = sum(w * on[at] for at, w in zip(node.inputs, node.weights, strict=True))
            on.append(int(total >= node.threshold))
    if all(on[rule] if rule >= 0 else not on[~rule] for rule in circuit.rules):
        return sum(coefficient * on[node] for node, coefficient in form.items())
    return None


@pytest.mark.parametrize("seed", seeds(30))
def test_the_bound_is_the_least_value_of_a_possible_world(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    if seed % 2:  # so that buckets are split, and partial sums get variables
        monkeypatch.setattr(
            pricing, "PROOF_ATTEMPTS", ((4, 10, 5 * (seed % 4 == 3)), (8, float("inf"), 0))
        )
        monkeypatch.setattr(factors, "SMALL_TABLE", 2)
    circuit, scale = random_circuit(rng), 3 if seed % 3 else 3**50
    nodes = rng.integers(len(circuit.nodes), size=rng.integers(1, 12)).tolist()
    form = {node: Fraction(int(rng.integers(-9, 9)) * scale + 1, scale) for node in nodes}
    values = {value(circuit, form, world) for world in product(*map(range, circuit.sizes))}
    least, pricer = min(values - {None}, default=Fraction(1000)), pricing.Pricer(circuit)

    bound, worlds = pricer.below(form, least, pricer.anywhere(3), Deadline())
    assert bound >= least and not len(worlds)
    if values != {None}:
        assert relaxed(circuit, [], form)[0] <= least
        assert bound == least
        for room in Fraction(1, 2 * scale), 5:
            bound, worlds = pricer.below(form, least + room, pricer.anywhere(3), Deadline())
            assert bound <= least and len(worlds)
            assert all(value(circuit, form, world) < least + room for world in worlds.tolist())
        assert pricer.below(form, least + 1, pricer.anywhere(3), Deadline(0))[0] <= least
