"""Kullback-Leibler and Kolmogorov balls, upper CVaR and best mixtures, against cvxpy."""

from functools import partial

import cvxpy as cp
import numpy as np

from benchmarks.harness import compare, load_kernel
from credal import CredalSet, decide

ACTS, TAIL = 20, 0.1
failed = set()


def ball(kind, p, rng):
    """One of our sets, a cvxpy expression for its member, and that one's constraints."""
    n, q = len(p), cp.Variable(len(p), nonneg=True)
    if kind == "Wasserstein":
        points, plan = rng.random((n, 2)), cp.Variable((n, n), nonneg=True)
        cost = np.linalg.norm(points - points[:, None], axis=-1)
        rows = [cp.sum(plan, 1) == p, cp.sum(cp.multiply(plan, cost)) <= 0.05]
        return CredalSet.wasserstein(p, 0.05, cost), cp.sum(plan, 0), rows
    if kind == "polytope":
        gambles = rng.normal(size=(max(10, n // 4), n))
        lower = gambles @ p - 0.1
        return CredalSet.from_previsions(gambles, lower), q, [cp.sum(q) == 1, gambles @ q >= lower]
    if kind == "odds ratio":
        scale = cp.Variable()
        rows = [cp.sum(q) == 1, q <= scale * p, q >= 0.5 * scale * p]
        return CredalSet.odds_ratio(p, 0.5), q, rows
    if kind == "Kullback-Leibler":  # in ratios to the centre, or Clarabel fails on many outcomes
        rows = [p @ q == 1, p @ cp.entr(q) >= -0.1]
        return CredalSet.kullback_leibler(p, 0.1), cp.multiply(p, q), rows
    build, distance = {
        "Kolmogorov": (CredalSet.kolmogorov, cp.norm_inf(cp.cumsum(q - p))),
        "total variation": (CredalSet.total_variation, cp.norm1(q - p) / 2),
    }[kind]
    return build(p, 0.1), q, [cp.sum(q) == 1, distance <= 0.1]


def solved(problem):
    """Clarabel fails on some Kullback-Leibler balls. Such a problem then goes straight to SCS."""
    try:
        return problem.solve(cp.SCS if problem in failed else None)
    except cp.SolverError:
        failed.add(problem)
        return problem.solve(cp.SCS)


def resolved(problem, parameter, rows):
    """The problem is built once, and solved again for each row."""
    values = []
    for parameter.value in rows:
        values.append(solved(problem))
    return values


def bounds(kind, n, rng, target):
    m, q, rows = ball(kind, rng.dirichlet(np.full(n, 5)), rng)
    f, gambles = cp.Parameter(n), rng.normal(size=(200_000 // n, n))
    peer = partial(resolved, cp.Problem(cp.Minimize(f @ q), rows), f, gambles[:4])
    ours = partial(m.lower, gambles, workers=1)
    compare(f"{kind}, {n:,} outcomes", ours, {"cvxpy": peer}, at_least=target, tolerance=1e-3)


def cvar(kind, n, rng):
    """One call for each loss, on both sides."""
    m, q, rows = ball(kind, rng.dirichlet(np.full(n, 5)), rng)
    loss, losses, tail = cp.Parameter(n), rng.normal(size=(4, n)), cp.Variable(n, nonneg=True)
    problem = cp.Problem(cp.Maximize(loss @ tail), [*rows, TAIL * tail <= q, cp.sum(tail) == 1])
    m.lower(
        rng.normal(size=(10**6 // n ** (1 + (kind == "polytope")), n))
    )  # which loads the kernels
    compare(
        f"upper CVaR, {kind}, {n:,} outcomes",
        lambda: [m.upper_cvar(row, TAIL) for row in losses],
        {"cvxpy": partial(resolved, problem, loss, losses)},
        at_least=2,
        tolerance=1e-3,
    )


def mixture(kind, n, rng):
    """By the minimax theorem, the value is the least over the members of the best act's."""
    m, q, rows = ball(kind, rng.dirichlet(np.full(n, 5)), rng)
    tables = rng.normal(size=(4, ACTS, n))
    decide.best_mixture(CredalSet.contamination(rng.dirichlet(np.ones(9), 5000), 0.5))  # likewise
    decide.best_mixture(CredalSet.kolmogorov(rng.dirichlet(np.ones(12), 600), 0.1))

    def peer():
        return [solved(cp.Problem(cp.Minimize(cp.max(acts @ q)), rows)) for acts in tables]

    compare(
        f"best mixture of {ACTS}, {kind}, {n:,} outcomes",
        lambda: [decide.best_mixture(m, acts).value for acts in tables],
        {"cvxpy": peer},
        at_least=2,
        tolerance=1e-3,
    )


def run():
    rng = np.random.default_rng(5)
    load_kernel()
    for n in 10, 100, 1000:
        bounds("Kullback-Leibler", n, rng, 100)
        bounds("Kolmogorov", n, rng, 100)
    for kind in (
        "total variation",
        "odds ratio",
        "Wasserstein",
        "Kullback-Leibler",
        "Kolmogorov",
        "polytope",
    ):
        # At 1,000 outcomes cvxpy is too slow on these, or on the curved one is 2% off.
        for n in (
            (10, 100)
            if kind in ("Wasserstein", "Kullback-Leibler", "polytope")
            else (10, 100, 1000)
        ):
            cvar(kind, n, rng)
            mixture(kind, n, rng)
