"""Zero-sum games in which one player mixes a few rows, and the other picks a cdf within a band.

Such a game is an LP whose constraints, but for those rows, each tie two neighbours. So Newton's
equations are tridiagonal with a border, and a step of the interior point method (Mehrotra 1992)
takes time linear in the cdf's length. These are kernels for `jit.run`.

The LP is `min z` over the cdf `x`, without its final 1. Its slacks are stacked in one vector:
`x - low`, `high - x`, `diff(x)`, and `z` less each row's expectation. So are their multipliers.
"""

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# The data are of order one. The method ends at this duality gap, or after this many steps.
GAP, STEPS = 1e-13, 60
# A step goes this share of the way to the boundary, or further as the gap closes.
DAMPING = 0.99
# The border's diagonal grows by this share, so that equal rows leave it regular.
RIDGE = 1e-14


def band_games(payoffs: Array, lows: Array, highs: Array) -> tuple[Array, Array]:
    """For each band, `min max(payoffs @ p)` over the distributions with `low <= cumsum(p) <= high`.

    No payoff is above 1 in magnitude, and there are two outcomes or more.

    Returns:
        The weights on the rows, and the cdfs. They are not certified, nor quite in their bands.
    """
    k, n = payoffs.shape
    slopes = np.ascontiguousarray((payoffs[:, :-1] - payoffs[:, 1:]).T)
    weights, cdfs, last = np.zeros((len(lows), k)), np.ones((len(lows), n)), payoffs[:, -1].copy()
    for game in range(len(lows)):
        constants = np.concatenate((-lows[game, :-1], highs[game, :-1], np.zeros(n - 2), -last))
        x = (lows[game, :-1] + highs[game, :-1]) / 2
        _solve(slopes, constants, x, weights[game])
        for i in range(n - 1):
            cdfs[game, i] = x[i]
    return weights, cdfs


def _solve(slopes: Array, constants: Array, x: Array, weights: Array) -> None:
    """Move `x` to the optimum, and fill in the `weights`."""
    (m, k), z = slopes.shape, 2.0
    slacks = np.maximum(_slacks(slopes, x, z) + constants, 0.1 / m)
    duals = np.full(len(slacks), 1 / k)
    for _ in range(STEPS):
        gap, missed = slacks @ duals, _slacks(slopes, x, z) + constants - slacks
        if not GAP < gap < np.inf:
            break
        ratios = duals / slacks
        system = _factorised(slopes, ratios)
        if not np.isfinite(system[3].sum()):
            break
        # The predictor aims at a gap of zero, and shows how far the corrector should aim.
        _, _, ds, du = _direction(slopes, system, ratios, duals, missed, -duals)
        left = (slacks + _reach(slacks, ds) * ds) @ (duals + _reach(duals, du) * du) / gap
        pull = (left**3 * gap / len(slacks) - ds * du) / slacks - duals
        dx, dz, ds, du = _direction(slopes, system, ratios, duals, missed, pull)
        damping = max(DAMPING, 1 - max(gap, 1e-4))
        primal, dual = damping * _reach(slacks, ds), damping * _reach(duals, du)
        x += primal * dx
        z, slacks, duals = z + primal * dz, slacks + primal * ds, duals + dual * du
    for j in range(k):  # a row that is slack has no weight
        weights[j] = duals[j - k] * (duals[j - k] > slacks[j - k])


def _slacks(slopes: Array, x: Array, z: float) -> Array:
    """The slacks, without their constant terms."""
    return np.concatenate((x, -x, x[1:] - x[:-1], z - x @ slopes))


def _factorised(slopes: Array, ratios: Array) -> tuple[Array, Array, Array, Array]:
    """The tridiagonal part's pivots and multipliers, the swept slopes, and the Schur complement.

    A pivot is built from positive terms alone, since the ratios come to span thirty digits.
    """
    m, k = slopes.shape
    pivots, carries, swept, own = np.empty(m), np.zeros(m), slopes.copy(), 0.0
    for i in range(m):
        link = ratios[2 * m + i] if i < m - 1 else 0.0
        own += ratios[i] + ratios[m + i]
        pivots[i] = own + link
        carries[i] = link / pivots[i]
        own *= carries[i]
        if i:
            swept[i] += carries[i - 1] * swept[i - 1]
    inner, border = swept.T @ (swept / pivots.reshape(m, 1)), np.ones((k + 1, k + 1))
    for i in range(k):
        for j in range(k):
            border[i, j] = inner[i, j]
        border[i, i] += RIDGE * inner[i, i] + 1 / ratios[i - k]
    border[k, k] = 0.0
    return pivots, carries, swept, border


def _direction(
    slopes: Array,
    system: tuple[Array, Array, Array, Array],
    ratios: Array,
    duals: Array,
    missed: Array,
    pull: Array,
) -> tuple[Array, float, Array, Array]:
    """Newton's step in `x`, `z`, the slacks and the duals, such that `du + ratios * ds == pull`."""
    (m, k), (pivots, carries, swept, border) = slopes.shape, system
    aims = duals + pull - ratios * missed
    dx = aims[:m] - aims[m : 2 * m] - slopes @ duals[-k:]
    for i in range(m - 1):
        dx[i] -= aims[2 * m + i]
        dx[i + 1] += aims[2 * m + i] + carries[i] * dx[i]
    right = np.full(k + 1, 1 - duals[-k:].sum())
    pushes = (dx / pivots) @ swept
    for j in range(k):
        right[j] = pushes[j] + pull[j - k] / ratios[j - k] - missed[j - k]
    solved = np.linalg.solve(border, right)
    dx = (dx - swept @ solved[:k]) / pivots
    for i in range(m - 2, -1, -1):
        dx[i] += carries[i] * dx[i + 1]
    dz = float(solved[k])
    ds = _slacks(slopes, dx, dz) + missed
    du = pull - ratios * ds
    for j in range(k):
        du[j - k] = solved[j]
    return dx, dz, ds, du


def _reach(values: Array, steps: Array) -> float:
    """The greatest share of the steps, up to 1, that leaves the values nonnegative."""
    return 1 / max(1.0, -(steps / values).min())
