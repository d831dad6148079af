"""Zero-sum games in which one player mixes a few rows, and the other picks a point of a box.

Such a game is an LP with few rows, whose variables all have two bounds. The dual simplex method
with the bound-flipping ratio test (Fourer 1994) moves many variables in each step, so its number of
steps depends little on the box's dimension. These are kernels for `jit.run`.
"""

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# The data are of order one. A bound may be passed by this much, and no smaller pivot is taken.
FEASIBLE, LEAST_PIVOT = 1e-14, 1e-9
STEPS_PER_ROW = 20
# Up to this many breakpoints are sorted as they are.
SORTED = 32


def box_games(
    payoffs: Array, offsets: Array, caps: Array, groups: Array, amounts: Array
) -> tuple[Array, Array]:
    """For each game, `min max(offset + payoffs @ x)` over `0 <= x <= cap`, `groups @ x == amount`.

    The games share `payoffs` and `groups`, and no `offset + payoffs @ x` is above 1 in magnitude.

    Returns:
        The weights on the rows, and the points. They are not certified.
    """
    (k, n), m = payoffs.shape, len(payoffs) + len(groups)
    # The columns are x, then the value plus 2, then a slack for each row. A group's slack is 0.
    # The value plus 2 and the other slacks never reach 4, which gives every variable two bounds.
    matrix, upper = np.zeros((m, n + 1 + m)), np.zeros(n + 1 + m)
    targets, weights, points = np.zeros(m), np.zeros((len(caps), k)), np.zeros((len(caps), n))
    for i in range(m):
        for j in range(n):
            matrix[i, j] = payoffs[i, j] if i < k else groups[i - k, j]
        matrix[i, n], matrix[i, n + 1 + i] = -1.0 * (i < k), 1.0
        upper[n + 1 + i] = 4.0 * (i < k)
    upper[n] = 4.0
    for game in range(len(caps)):
        for i in range(m):
            targets[i] = -2 - offsets[game, i] if i < k else amounts[game, i - k]
        for j in range(n):
            upper[j] = caps[game, j]
        x, reduced = _dual_simplex(matrix, targets, upper, n)
        for j in range(n):
            points[game, j] = min(max(x[j], 0.0), upper[j])
        for i in range(k):
            weights[game, i] = max(reduced[n + 1 + i], 0.0)
    return weights, points


def _dual_simplex(matrix: Array, targets: Array, upper: Array, goal: int) -> tuple[Array, Array]:
    """Minimise `x[goal]`, from the basis of the last columns. Returns `x` and the reduced costs."""
    m, n = matrix.shape
    inverse, basis, x, reduced = np.eye(m), np.arange(n - m, n), np.zeros(n), np.zeros(n)
    # The way in which each variable can leave its bound, or 0 if it is basic or fixed.
    ways, reduced[goal] = np.sign(upper), 1.0
    ways[n - m :] = 0
    for _ in range(STEPS_PER_ROW * m):
        values = inverse @ (targets - matrix @ x)
        excess = values - np.minimum(np.maximum(values, 0), upper[basis])
        row = np.argmax(excess**2 / (inverse**2).sum(1))  # the dual steepest edge
        if abs(excess[row]) <= FEASIBLE:
            break
        sign = np.sign(excess[row])
        line = sign * (inverse[row] @ matrix)
        order = _breakpoints(line, ways, reduced, upper, abs(excess[row]))
        if not len(order):
            break
        for j in order[:-1]:
            x[j], ways[j] = upper[j] - x[j], -ways[j]
        entering, leaving = order[-1], basis[row]
        reduced -= reduced[entering] / line[entering] * line
        x[leaving], ways[leaving] = upper[leaving] * (sign > 0), -sign * (upper[leaving] > 0)
        x[entering], ways[entering], basis[row] = 0.0, 0.0, entering
        column = inverse @ matrix[:, entering].copy()
        pivot = inverse[row] / column[row]
        column[row] -= 1
        inverse -= np.outer(column, pivot)
    for _ in range(2):  # the second pass refines the first
        x[basis] += inverse @ (targets - matrix @ x)
    for j in basis:
        reduced[j] = 0.0
    return x, reduced


def _breakpoints(line: Array, ways: Array, reduced: Array, upper: Array, excess: float) -> Array:
    """The variables whose reduced costs change sign first, until they can remove the excess."""
    movable = np.flatnonzero(line * ways > LEAST_PIVOT)
    slopes = line[movable]
    ratios, gains = reduced[movable] / slopes, np.abs(slopes) * upper[movable]
    while len(movable) > SORTED:  # most are far off, and need no sorting
        near = np.flatnonzero(ratios < ratios.mean() / 2)
        if len(near) == len(movable) or gains[near].sum() < excess:
            break
        movable, ratios, gains = movable[near], ratios[near], gains[near]
    order = np.argsort(ratios)
    return movable[order[: np.searchsorted(np.cumsum(gains[order]), excess) + 1]]
