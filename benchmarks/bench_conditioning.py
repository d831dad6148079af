"""Posteriors, exact arithmetic and enumeration."""

from fractions import Fraction
from itertools import product

import cdd.gmp
import numpy as np

from benchmarks import peers
from benchmarks.harness import agree, compare, duration, load_kernel, report, seconds
from credal import CredalSet

# Outcomes, assessments, and gambles in the batch.
SHAPES = [(10, 20, 50_000), (30, 60, 10_000), (100, 100, 2000), (5, 8, 100_000), (1000, 50, 500)]


def posterior(rng, problem, outcomes, assessments, count, orders):
    gambles, lower = problem(rng, outcomes, assessments)
    prior, queries = CredalSet.from_previsions(gambles, lower), rng.normal(size=(count, outcomes))
    likelihood = 10.0 ** -rng.uniform(0, orders, outcomes)
    loop, name = (
        peers.linprog_loop(gambles, lower, likelihood),
        f"{outcomes} x {assessments}, likelihood over {orders} orders",
    )

    def ours():
        return prior.update(likelihood).lower(queries, workers=1)

    if orders < 6:  # beyond that the loop is wrong
        compare(f"{name}: linprog", ours, {"linprog": lambda: loop(queries[:10])}, at_least=10)
    ratio = seconds(ours) / seconds(lambda: prior.lower(queries, workers=1))
    report(f"{name}: over prior", ratio, at_most=1.5 if orders < 6 else 2)


def closed_forms(rng, n):
    p, places = rng.dirichlet(np.full(n, 3)), np.arange(n)
    cdf, focal = p.cumsum(), {frozenset(rng.choice(n, 3).tolist()) for _ in range(2 * n)}
    return {
        "intervals": CredalSet.from_intervals(p / 2, np.minimum(2 * p, 1)),
        "contamination": CredalSet.contamination(p, 0.1),
        "pari-mutuel": CredalSet.pari_mutuel(p, 0.2),
        "total variation": CredalSet.total_variation(p, 0.1),
        "possibility": CredalSet.from_possibility(p / p.max()),
        "p-box": CredalSet.from_pbox(cdf**1.3, cdf**0.7),
        "belief": CredalSet.from_masses(dict.fromkeys(focal, 1 / len(focal)), space=n),
        "odds ratio": CredalSet.odds_ratio(p, 0.2),
        "Wasserstein": CredalSet.wasserstein(p, 0.3, abs(places - places[:, None])),
    }


def closed_posterior(rng, name, prior, count, orders):
    n = len(prior.space)
    queries, likelihood = rng.normal(size=(count, n)), 10.0 ** -rng.uniform(0, orders, n)

    def ours():
        return prior.update(likelihood).lower(queries, workers=1)

    agree(ours(), prior.update(likelihood).lower(queries[:2], exact=True), 1e-9)
    ratio = seconds(ours) / seconds(lambda: prior.lower(queries, workers=1))
    report(f"{name}, {n} outcomes, {orders} orders: over prior", ratio, at_most=3)


def exact(rng):
    gambles, lower = (part.round(6) for part in peers.dense_problem(rng, 100, 100))
    queries, loop = rng.normal(size=(1, 100)).round(6), peers.cdd_loop(gambles, lower, exact=True)
    compare(
        "exact 100 x 100, construction included",
        lambda: CredalSet.from_previsions(gambles, lower, exact=True).lower(queries),
        {"cdd.gmp": lambda: loop(queries)},
        at_least=20,
        tolerance=1e-15,
    )


def enumeration(rng):
    gambles, lower = (part.round(3) for part in peers.dense_problem(rng, 11, 22))
    rows = [[Fraction(repr(x)) for x in row] for row in peers.cdd_rows(gambles, lower).tolist()]
    counts = set()

    def bare():
        matrix = cdd.gmp.matrix_from_array(
            rows[:-1], lin_set=[len(rows) - 2], rep_type=cdd.RepType.INEQUALITY
        )
        counts.add(len(cdd.gmp.copy_generators(cdd.gmp.polyhedron_from_matrix(matrix)).array))

    own = seconds(
        lambda: counts.add(len(CredalSet.from_previsions(gambles, lower).vertices(seconds=600)))
    )
    theirs = seconds(bare)
    (count,) = counts
    note = f"credal {duration(own)}, cddlib {duration(theirs)}"
    report(f"{count:,} vertices, time over bare cddlib", own / theirs, at_most=1.2, note=note)


def run():
    rng = np.random.default_rng(3)
    load_kernel()

    print(" dense random rows")
    for shape, orders in product(SHAPES, (2, 30)):
        posterior(rng, peers.dense_problem, *shape, orders)
    print(" degenerate event rows")
    for shape in SHAPES:
        posterior(rng, peers.event_problem, *shape, 30)
    for n, count in [(10, 100_000), (100, 10_000)]:
        for name, prior in closed_forms(rng, n).items():
            for orders in (2, 30):
                closed_posterior(rng, name, prior, count // 10 ** (name == "Wasserstein"), orders)
    exact(rng)
    enumeration(rng)
