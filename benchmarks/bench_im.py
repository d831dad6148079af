"""Inferential models: against the Monte Carlo of Martin (2022), and as the table grows."""

from functools import partial

import numpy as np
from scipy import stats

from benchmarks import harness
from credal import CredalSet, im

DRAWS = 10_000  # a standard error of 0.005 at worst


def trapezoid(points):
    """A grid of probabilities, and a possibility contour on it whose core is [0.4, 0.6]."""
    grid = (np.arange(points) + 0.5) / points
    return grid, np.minimum(1, np.minimum(grid, 1 - grid) / 0.4)


def exact(y, n, grid, q):
    return im.binomial(y, n, grid, CredalSet.from_possibility(q), workers=1).contour


def monte_carlo(y, n, grid, q):
    """The lecture's estimate, tuned: eta is tabulated, and draws are counted, not sorted."""
    rng = np.random.default_rng(0)
    counts = np.arange(n + 1)
    log_eta = np.outer(np.log(grid), counts) + np.outer(np.log1p(-grid), n - counts)
    log_eta += np.log(q)[:, None]
    log_eta -= log_eta.max(0)
    tails = np.empty((len(grid), len(grid)))
    for t, p in enumerate(grid):
        seen = np.bincount(rng.binomial(n, p, DRAWS), minlength=n + 1)
        tails[t] = (log_eta[t] <= log_eta[:, y, None] + 1e-9) @ seen / DRAWS
    order = np.argsort(-q)
    return -np.diff(q[order], append=0) @ np.maximum.accumulate(tails[order])


def samples():
    """Against SciPy's own t interval, and as the sample grows tenfold."""
    rng = np.random.default_rng(0)
    for n in (15, 150):
        y = rng.normal(size=n)
        harness.compare(
            f"normal mean, n = {n}",
            lambda y=y: im.normal_mean(y).region(0.95),
            {"SciPy": lambda y=y: stats.ttest_1samp(y, 0).confidence_interval(0.95)},
            at_least=0.5,
        )
    rates = np.arange(1, 201) / 10
    prior = CredalSet.from_possibility(np.minimum(1, 4 / rates))
    family = im.InferentialModel.from_family(stats.poisson, rates, prior)
    for name, job in [
        ("normal mean, with a prior", lambda y: im.normal_mean(y, rates, prior)),
        ("Poisson region", lambda y: im.poisson(y).region(0.95)),
        ("Poisson, with a prior", lambda y: im.poisson(y, rates, prior)),
        ("draws from a family, with a prior", family.observe),
    ]:
        small, large = (harness.seconds(partial(job, rng.poisson(5, n))) for n in (100, 1_000))
        harness.report(
            f"{name}: 1,000 values over 100",
            large / small,
            at_most=15,
            note=f"{harness.duration(large)}, {harness.duration(small)}",
        )


def fine_grids():
    """A contour on n points is n upper expectations of n payoffs: 100 times the work at best."""
    y = np.random.default_rng(0).normal(0.3, 0.4, 15)

    def job(points, prior_on):
        grid, q = trapezoid(points)
        return lambda: im.normal_mean(y, grid, prior_on(grid, q), workers=1)

    def tight(x):
        return CredalSet.from_previsions([x, x**2], [-0.025, 0], [0.025, 0.0025])

    for name, prior_on in [
        ("possibility prior", lambda _, q: CredalSet.from_possibility(q)),
        ("moment bounds", lambda x, _: CredalSet.from_previsions([x, x**2], [0.4, 0], [0.6, 0.3])),
        ("tight moment bounds", lambda x, _: tight(x - 0.5)),
    ]:
        small, large = (harness.seconds(job(points, prior_on)) for points in (200, 2_000))
        harness.report(
            f"normal mean, {name}: 2,000 points over 200",
            large / small,
            at_most=150,
            note=f"{harness.duration(large)}, {harness.duration(small)}",
        )


def run():
    samples()
    fine_grids()
    grid, q = trapezoid(200)
    harness.compare(
        "binomial, n = 100, 200 points, possibility prior",
        lambda: exact(30, 100, grid, q),
        {"Monte Carlo": lambda: monte_carlo(30, 100, grid, q)},
        at_least=100,
        tolerance=0.02,
    )

    def seconds(n):
        return harness.seconds(lambda: exact(3 * n // 10, n, grid, q), budget=2)

    times = {n: seconds(n) for n in (100, 1_000, 10_000, 100_000)}
    for n in (100, 1_000, 10_000):
        harness.report(
            f"cost of {10 * n:,} outcomes over {n:,}",
            times[10 * n] / times[n],
            at_most=15,
            note=f"{harness.duration(times[10 * n])}, {harness.duration(times[n])}",
        )

    grid, q = trapezoid(2_000)
    prior = CredalSet.from_possibility(q)

    def from_table():  # the caller's own table counts too
        table = np.array([stats.binom.pmf(np.arange(10_000), 9_999, p) for p in grid])
        return im.InferentialModel(table, prior).observe(3_000)

    for name, job in [("binomial", lambda: exact(3_000, 9_999, grid, q)), ("table", from_table)]:
        peak = harness.peak_bytes(job) / 1e6
        harness.report(f"2,000 points, 10,000 outcomes: {name}", peak, at_most=1_000, unit=" MB")
