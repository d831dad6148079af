"""One bound on a new set with computed numbers, construction included, against `linprog`."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.stats import norm

from benchmarks.harness import agree, duration, report, seconds
from credal import CredalSet, SureLossError


def stated_models(rng):
    """Gambles, their lower bounds, and whether those are equalities."""
    margins = np.vstack([np.kron(np.eye(40), np.ones(40)), np.kron(np.ones(40), np.eye(40))])
    yield "a 40 x 40 table's marginals", margins, rng.dirichlet(np.ones(40), 2).ravel(), True
    events = 1.0 * (rng.random((100, 200)) < 0.5)
    a = events @ rng.dirichlet(np.ones(200))
    yield "100 pairs of a and 1 - a", np.vstack([events, 1 - events]), np.append(a, 1 - a), False
    yield "100 equalities", events, a, True
    bins = (counts := rng.random(300)) / counts.sum()
    yield "a histogram of 300 bins", np.eye(300, 301), bins, False
    yield "the same with a tenth left over", np.eye(300, 301), 0.9 * bins, False
    yield "a cdf at 300 points", np.tri(300), bins.cumsum(), True
    events = 1.0 * (rng.random((180, 60)) < 0.5)
    yield "180 bounds that leave one point", events, events @ rng.dirichlet(np.ones(60)), False
    rounded = events @ rng.multinomial(10_000, np.full(60, 1 / 60)) / 10_000
    yield "the same with typed numbers", events, rounded, False
    bell = np.exp(-(np.linspace(-6, 5, 40) ** 2) / 2)
    rare = np.append(bell / bell.sum(), bell[::-1] ** 0.7 / (bell**0.7).sum())
    yield "a table's marginals with tails of 1e-9", margins, rare, True
    x = np.linspace(-9, 9, 300)
    yield "a normal cdf out to 9 standard deviations", np.tri(300), norm.cdf(x), True
    tails, low, high = 1 - np.tri(299, 300), norm.sf(x[:-1] + 0.2), norm.sf(x[:-1] - 0.2)
    band = np.vstack([tails, -tails]), np.append(low, -high)
    yield "a band around its survival function", *band, False
    gap = np.vstack([band[0], -np.eye(300)[150]]), np.append(band[1], 0)
    yield "the same with an outcome ruled out", *gap, False
    pairs = np.kron(np.eye(150), np.ones(2))
    yield "bins of two outcomes", pairs, pairs @ bins, False
    yield "a convex density on 1,000 points", np.diff(np.eye(1000), 2, 0), np.zeros(998), False


def against_linprog(name, ours, theirs):
    agree(ours(), theirs())
    own, peer = seconds(ours), seconds(theirs)
    report(name, own / peer, at_most=2, note=f"credal {duration(own)}, linprog {duration(peer)}")


def statements(name, gambles, lower, equal, f):
    one = np.ones((1, len(f)))
    rows = {"A_ub": -gambles, "b_ub": -lower, "A_eq": one, "b_eq": [1]}
    if equal:
        rows = {"A_eq": np.vstack([gambles, one]), "b_eq": np.append(lower, 1)}
    against_linprog(
        name,
        lambda: CredalSet.from_previsions(gambles, lower, lower if equal else None).lower(f),
        lambda: linprog(f, **rows).fun,
    )


def small_events(rng, n, count, size):
    """Round bounds on events of a few random outcomes, whose normal equations fill in."""
    events = sparse.csr_array(1.0 * (rng.random((count, n)) < size / n))
    chances, f = events @ rng.dirichlet(np.ones(n)), rng.normal(size=n)
    low, high = np.floor(200 * chances - 0.5) / 200, np.ceil(200 * chances + 0.5) / 200
    rows = sparse.vstack([events, -events]), np.append(high, -low), np.ones((1, n)), [1]
    against_linprog(
        f"{count:,} events of about {size} in {n:,} outcomes",
        lambda: CredalSet.from_previsions(events, low, high).lower(f),
        lambda: linprog(f, *rows).fun,
    )


def sure_loss(rng, n, count):
    """Narrow bounds around noisy estimates. credal proves the conflict exactly, and names it."""
    events = 1.0 * (rng.random((count, n)) < 0.3)
    estimates = events @ rng.dirichlet(np.ones(n)) * rng.uniform(0.5, 2, count)
    low, high = (0.95 * estimates).round(3), (1.05 * estimates).round(3)
    rows = np.vstack([events, -events]), np.append(high, -low), np.ones((1, n)), [1]

    def is_empty():
        try:
            CredalSet.from_previsions(events, low, high)
        except SureLossError:
            return True
        return False

    name = f"a sure loss among {count} events in {n} outcomes"
    against_linprog(name, is_empty, lambda: linprog(np.zeros(n), *rows).status == 2)


def quartiles_in_a_band(n=6000):
    """The peer's variables are multiples of the density, or its tolerance would lose the tails."""
    x, levels = np.linspace(-5, 5, n), np.array([0.25, 0.5, 0.75])
    density, below, f = norm.pdf(x) / norm.pdf(x).sum(), x <= [[-0.6], [0], [0.7]], x + np.sin(x)
    cost, identity, one = n * f * density, sparse.eye_array(n), np.ones((n, 1))
    sums, totals = n * np.vstack([below * density, density]), n * np.append(levels, 1)
    ratios = sparse.block_array([[-identity, one], [identity, -2 * one]]), np.zeros(2 * n)
    against_linprog(
        f"quartiles within a density band on {n:,} points",
        lambda: (
            CredalSet.from_previsions(below, levels, levels)
            & CredalSet.from_intervals(density / 2, 2 * density)
        ).lower(f),
        lambda: linprog(cost, A_eq=sums, b_eq=totals, bounds=(0.5, 2)).fun / n,
    )
    against_linprog(
        "the same within a density ratio class",
        lambda: (
            CredalSet.from_previsions(below, levels, levels)
            & CredalSet.from_density_ratio(density, 2 * density)
        ).lower(f),
        lambda: linprog(np.append(cost, 0), *ratios, np.c_[sums, np.zeros(4)], totals).fun / n,
    )


def run():
    rng = np.random.default_rng(0)
    print(" time over linprog")
    for name, gambles, lower, equal in stated_models(rng):
        statements(name, gambles, lower, equal, rng.normal(size=gambles.shape[1]))
    quartiles_in_a_band()
    for shape in (200, 1500, 8), (500, 3000, 3), (1000, 500, 10), (8000, 3000, 6):
        small_events(rng, *shape)
    for shape in (60, 180), (200, 100):
        sure_loss(rng, *shape)
