"""The proved bound on its own. In a whole search, a good local optimum could hide a false proof."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from credal_solvers.multilinear import passes
from credal_solvers.multilinear.chain import Chain
from credal_solvers.multilinear.layout import FIRM, SOFT
from credal_solvers.multilinear.tables import CredalTable
from tests.support import seeds


def random_tables(rng):
    """A root with the payoffs, two loops below it, and weights. Nine rows have a choice."""
    scopes = {"a": "", "b": "", "c": "ab", "d": "ac", "e": "bd", "f": "ce"}
    free = set(rng.choice(18, 9, replace=False))
    spread, tables, row = rng.choice([0.05, 0.3, 1]), [], 0
    for name, parents in scopes.items():
        shape = (2 ** len(parents), 3 if name == "a" else 2, 1 if name == "f" else 2)
        points = (1 - spread) * rng.random((shape[0], 1, shape[2])) + spread * rng.random(shape)
        points *= rng.random(shape) > 0.1 * spread
        for own in points:
            own[1:], row = own[1:] if row in free else own[0], row + 1
        tables.append(CredalTable(name, shape[2], tuple(parents), points))
    return tables


def masses(chosen, dtype=float):
    """Of the two values of the root."""
    number = np.vectorize(Fraction if dtype is object else float, [dtype])
    operands = []
    for table, points in chosen.items():
        axes = [ord(name) - ord("a") for name in table.scope]
        operands += [number(points).reshape([2] * len(axes)), axes]
    return np.einsum(*operands, [0])


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("seed", seeds(4))
def test_no_policy_below_the_level_is_ever_ruled_out(seed, late):
    rng = np.random.default_rng(seed)
    chain = Chain.of(random_tables(rng), late)
    counts = [table.points.shape[1] for table in chain.tables for _ in table.points]
    starts = np.cumsum([0, *counts])
    points = [point for table in chain.tables for row in table.points for point in row]
    rows = [a + np.flatnonzero(chain.marks[a:b]) for a, b in itertools.pairwise(starts)]
    choices = np.array(list(itertools.product(*rows)))
    policies = [np.concatenate([points[slot] for slot in choice]) for choice in choices]
    mass = np.array([masses(chain.chosen(policy)) for policy in policies])
    means = np.divide(mass[:, 0], mass.sum(1), np.full(len(mass), np.inf), where=mass.any(1))
    best = means.argmin()
    some = chain.marks * rng.choice([FIRM, SOFT], len(chain.marks)).astype(np.int8)
    guides, markings = [best, rng.integers(len(means))], [chain.marks, some, 2 * chain.marks]
    for guide, marks, negligible in itertools.product(guides, markings, [0.0, 1e-3, np.inf]):
        for level in *np.sort(means)[[0, 1, 5]], means[best] + 1e-16, means[best] + 1e-6:
            payoffs = np.array([1, 0]) - min(level, 1.0)
            given = passes.Choices(marks, chain.points)
            bound = passes.tighten(chain, given, policies[guide], payoffs, negligible, np.inf)
            for k in np.flatnonzero(means <= level + 1e-14):
                if bound.total >= 0 or not bound.choices.marks[choices[k]].all():
                    exact = masses(chain.chosen(policies[k]), object)
                    assert exact @ list(map(Fraction, payoffs)) >= 0
