"""The calls on a set, each as ours and as the obvious loop over a plain set."""

from bisect import bisect_left

import cvxpy
import numpy as np
from scipy.optimize import minimize_scalar

from credal import CredalSet, decide

ACTS = 6


def calls(rng, p):
    """Each takes a set and returns numbers. A loop may return the first few, and is scaled."""
    n = len(p)
    f, many, ties = rng.normal(size=n), rng.normal(size=(50, n)), rng.integers(3, size=n) * 1.0
    acts, event, likelihood = many[:ACTS], np.arange(n) % 3 > 0, 10 ** -rng.uniform(0, 3, n)
    points, blocks = np.vstack([p, rng.dirichlet(np.ones(n), 3)]), np.arange(n) % 4
    target = rng.dirichlet(np.ones(n))

    def bounds(m, g):
        return [m.lower(g), m.upper(g)]

    def quantile(chance, level):
        values = np.sort(f)
        return values[bisect_left(values, level, key=lambda x: chance(1.0 * (f <= x)))]

    def variance(m):
        """The upper end is convex in the centre. The lower one gets only a local search."""
        search = {"bounds": (f.min(), f.max()), "options": {"xatol": 1e-7}}
        minimize_scalar(lambda t: m.lower((f - t) ** 2), **search)
        return [minimize_scalar(lambda t: m.upper((f - t) ** 2), **search).fun]

    def distance(q):
        return cvxpy.sum_squares(q - target)

    def kept(criterion, loop):
        return lambda m: criterion(m, acts, mask=True), loop

    def best(scores):
        return np.isclose(scores, max(scores), rtol=0, atol=1e-9)

    return {
        "lower": (lambda m: m.lower(f),) * 2,
        "bounds with ties": (lambda m: list(m.bounds(ties)), lambda m: bounds(m, ties)),
        "a loop of 50": (
            lambda m: [m.lower(g) for g in many],
            lambda m: [m.lower(g) for g in many[:5]],
        ),
        "each outcome": (lambda m: m.upper(), lambda m: [m.upper(g) for g in np.eye(n)[:5]]),
        "argmin": (lambda m: m.argmin(f) @ f,) * 2,
        "certificate": (lambda m: m.certificate(f).lower, lambda m: m.lower(f)),
        "condition": (lambda m: m.condition(event).lower(f), lambda m: m.update(event).lower(f)),
        "update": (lambda m: m.update(likelihood).lower(f),) * 2,
        "log_evidence": (
            lambda m: list(m.update(likelihood).log_evidence),
            lambda m: np.log(bounds(m, likelihood)),
        ),
        "marginal": (
            lambda m: m.marginal(lambda outcome: outcome % 4).lower(f[:4]),
            lambda m: m.lower(f[blocks]),
        ),
        "contains": (lambda m: m.contains(points), lambda m: [m.contains(q) for q in points]),
        "inclusion": (
            lambda m: m <= CredalSet.from_previsions([f, ties], [f.min() + 1e-3, 1e-3]),
            lambda m: (m.lower(f) >= f.min() + 1e-3) & (m.lower(ties) >= 1e-3),
        ),
        "cdf": (lambda m: list(m.cdf(f, 0.1)), lambda m: bounds(m, 1.0 * (f <= 0.1))),
        "quantile": (
            lambda m: list(m.quantile(f, 0.7321)),
            lambda m: [quantile(m.upper, 0.7321), quantile(m.lower, 0.7321)],
        ),
        "variance": (lambda m: m.variance(f).upper, variance),
        "upper_entropy": (
            lambda m: m.upper_entropy(),
            lambda m: -m.optimum(lambda q: -cvxpy.sum(cvxpy.entr(q))),
        ),
        "minimize": (lambda m: m.minimize(distance).value, lambda m: m.optimum(distance)),
        "gamma_maximin": kept(decide.gamma_maximin, lambda m: best([m.lower(a) for a in acts])),
        "maximal": kept(
            decide.maximal,
            lambda m: [not any(m.lower(b - a) > 0 for b in acts if (b != a).any()) for a in acts],
        ),
        "e_admissible": kept(
            decide.e_admissible,
            lambda m: [m.where(a - acts).solve(0 * a).status == 0 for a in acts],
        ),
        "minimax_regret": kept(
            decide.minimax_regret,
            lambda m: best([-max(m.upper(b - a) for b in acts) for a in acts]),
        ),
    }
