"""Small sets of every kind, lazy ones too, beside their exact extreme points."""

from itertools import permutations

import numpy as np
import pytest

from credal import CredalSet, Interval
from tests.representations import examples
from tests.support import seeds


def plain(kind):
    return kind.__name__, lambda rng, n, exact: kind(rng, n).build(exact)


def updated(kind):
    def build(rng, n, exact):
        m, likelihood = kind(rng, n).build(exact), rng.choice([0, 0.1, 0.5, 1, 1e-8], n)
        likelihood[m.upper().argmax()] = 0.3
        return m.update(likelihood)

    return f"updated_{kind.__name__}", build


def union(rng, n, exact):
    return examples.intervals(rng, n).build(exact) | examples.precise(rng, n).build(exact)


def intersection(rng, n, exact):
    p = examples.distribution(rng, n)
    ball = CredalSet.total_variation(p, 0.2, exact=exact)
    return ball & CredalSet.pari_mutuel(p, 0.5, exact=exact)


def vaguely_updated(rng, n, exact):
    high = rng.integers(1, 4, n)
    return (
        examples.precise(rng, n)
        .build(exact)
        .update(Interval(high * (rng.random(n) < 0.7), high + 1))
    )


def marginal(rng, n, exact):
    return examples.vertices(rng, n + 2).build(exact).marginal(lambda label: label % n)


BUILDERS = dict(
    [
        *map(plain, examples.KINDS),
        *map(updated, [examples.previsions, examples.intervals, examples.vertices]),
        *((build.__name__, build) for build in (union, intersection, marginal, vaguely_updated)),
    ]
)
every_kind = pytest.mark.parametrize("kind", BUILDERS)
batched = pytest.mark.parametrize("kind", examples.BATCHED)


def subjects(kind, count):
    """A generator of random numbers, a set in floats, the same set exactly, and its vertices."""
    for seed in seeds(count):
        n = [3, 4, 2, 1, 4, 3][seed % 6]
        m, exact = (BUILDERS[kind](np.random.default_rng(seed), n, e) for e in (False, True))
        yield np.random.default_rng(seed + 1), m, exact, extreme_points(kind, exact)


def extreme_points(kind, m):
    """From the cone. That of a belief function is slow to enumerate, so it is solved by order."""
    if kind != "belief":
        return m.vertices()
    orders, program = np.array(list(permutations(range(len(m.space))))), m.representation.polytope
    return np.array(sorted({tuple(program.minimise_exactly(f, True)[1]) for f in orders}))


def ensembles(rng, count, members, classes, noise=0.5):
    logits = 2 * rng.normal(size=(count, 1, classes))
    weights = np.exp(logits + noise * rng.normal(size=(count, members, classes)))
    return weights / weights.sum(-1, keepdims=True)


@pytest.fixture(params=["interpreted", "compiled"])
def tier(request, monkeypatch):
    steps = np.inf if request.param == "interpreted" else -1
    monkeypatch.setattr("credal_solvers.runtime.jit.INTERPRETED_STEPS", steps)
