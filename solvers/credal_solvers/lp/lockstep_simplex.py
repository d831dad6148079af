"""The method of `single_simplex` in NumPy alone, with all costs taking each pivot together.

It is several times as slow as the compiled kernel, but has nothing to load or compile, and beats
HiGHS on a batch. Arrays have a row for each cost that is still going. Variables are numbered as the
program's columns, its rows' slacks, and last a dummy whose coefficients are all zero.
"""

import time

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import chunks

# `single_simplex` shares the next five, and numba's cache does not notice an edit here.
# A basic variable is infeasible if it is out by this much, in units of its edge's length.
FEASIBILITY = 2e-7
# The ratio test adds this to each reduced cost, so that near ties go to the larger pivot.
TIE = 1e-6
# A smaller entry may be noise, and is never a pivot.
LEAST_PIVOT = 1e-5
# The reduced cost of a variable that may not enter.
BARRED = np.inf
# What is left of a zero after refinement is at most this share of the largest entry.
NOISE = 1e-14

# The inverses of one group of costs have at most this many entries, and so stay in the cache.
GROUP_ENTRIES = 500_000


def solve_batch(
    matrix: Array, equal: Array, costs: Array, x: Array, y: Array, seconds: float
) -> None:
    """For each column of `costs`, write a point and multipliers over the zeros in `x` and `y`.

    The program is `min c x : x >= 0, matrix x >= 0 (= 0 where equal)`, whose last row must equal
    one. It gives up if it takes more than `seconds` for each cost, or fails on most of a group.
    Nothing here is proved: the caller certifies each answer.
    """
    height, width = matrix.shape
    scaled = (matrix / np.linalg.norm(matrix, axis=1)[:, None]).astype(np.float32)
    start = time.thread_time()
    for group in chunks(costs.shape[1], height * min(height, width), GROUP_ENTRIES):
        part = costs[:, group].T
        bases = _bases(scaled, equal, part, start + seconds * group.stop)
        if len(solved := np.flatnonzero(bases[:, 0] >= 0)):
            found = _solutions(matrix, part[solved], bases[solved])
            x[:, group.start + solved], y[:, group.start + solved] = found
        if 2 * len(solved) < len(part):
            return


def _bases(matrix: Array, equal: Array, costs: Array, deadline: float) -> Array:
    """The basic variables at which each cost ends, or -1 where it failed."""
    (height, width), count = matrix.shape, len(costs)
    dummy, single = width + height, np.float32
    negated, by_column = -matrix, np.vstack([matrix.T, np.zeros(height, single)])
    fixed = np.concatenate([np.zeros(width), equal]).astype(single)
    barred, has_equalities = np.where(fixed, single(BARRED), 0), equal[:-1].any()
    costs = costs / abs(costs).max(axis=1, keepdims=True, initial=1e-300)
    shift = (costs / np.where(matrix[-1] > 0, matrix[-1], np.inf)).min(axis=1, keepdims=True)
    reduced = np.full((count, dummy + 1), BARRED, single)
    reduced[:, :width] = np.maximum(costs - shift * matrix[-1], 0)
    basic, values = np.tile(np.arange(width, dummy), (count, 1)), np.zeros((count, height), single)
    values[:, -1] = -1
    # Each slot holds a tight row's slack and its column of the inverse, or the dummy and zeros.
    slots, inverse = np.full((count, 2), dummy), np.zeros((count, 2, height), single)
    place, going, bases = np.full(count, height - 1), np.arange(count), np.full(basic.shape, -1)
    for _ in range(50 + 6 * min(height, width)):
        each = np.arange(len(going))
        start = (dummy + 1) * each[:, None]  # where each cost begins in a flat array of variables
        leaving, value = basic[each, place], values[each, place]
        # A leaving slack makes its row tight, and so needs a free slot.
        (new,) = (leaving >= width).nonzero()
        free = slots.argmax(axis=1)[new]
        if np.count_nonzero(taken := slots[new, free] < dummy):
            free[taken] = slots.shape[1]
            slots = np.hstack([slots, np.full((len(each), 2), dummy)])
            inverse = np.hstack([inverse, np.zeros((len(each), 2, height), single)])
        slots[new, free], inverse[new, free, place[new]] = leaving[new], -1

        # The pivot row, the ratio test, and the new reduced costs.
        weights, line = inverse[each, :, place], np.zeros(reduced.shape, single)
        line.put(start + slots, weights)
        line[:, :width] = line[:, width:dummy] @ negated
        scores = (line * -np.sign(value)[:, None] - LEAST_PIVOT) / (reduced + TIE)
        entering = scores.argmax(axis=1)
        pivot, pivoted = line[each, entering], scores[each, entering] > 0
        step = reduced[each, entering] / pivot
        reduced = np.maximum(reduced - step[:, None] * line, 0)
        reduced[each, leaving], reduced[each, entering] = step + barred[leaving], BARRED

        # The pivot column, and the new inverse and basic values.
        column = np.zeros(reduced.shape, single)
        column[:, width:dummy] = by_column.take(entering, 0, mode="clip")  # zeros for a slack
        released, basic[each, place] = slots == entering[:, None], entering
        mix = released - column.take(start + slots)
        edge = column.take(start + basic) + (mix[:, None] @ inverse)[:, 0]
        edge /= pivot[:, None]
        edge[each, place] = 1 + 1 / pivot
        inverse -= np.einsum("kb,ki->kbi", weights, edge)
        inverse[released], slots[released] = 0, dummy
        values -= edge * value[:, None]

        # Dual steepest edge chooses the next variable to leave.
        norms = np.einsum("kbi,kbi->ki", inverse, inverse) + (basic >= width)
        scores = values * np.minimum(values, 0)
        if has_equalities:
            scores += values * np.maximum(values, 0) * fixed.take(basic)
        scores /= norms
        place = scores.argmax(axis=1)
        (left,) = (pivoted & (scores[each, place] > FEASIBILITY**2)).nonzero()
        if len(left) < len(going):
            done = pivoted & (scores[each, place] <= FEASIBILITY**2)
            bases[going[done]] = basic[done]
            going, place, basic, values, reduced, slots, inverse = (
                array.take(left, 0)
                for array in (going, place, basic, values, reduced, slots, inverse)
            )
        if not len(going) or time.thread_time() > deadline:
            break
    return bases


def _solutions(matrix: Array, costs: Array, bases: Array) -> tuple[Array, Array]:
    """The points and multipliers of the bases, as columns, with a step of iterative refinement."""
    (height, width), each = matrix.shape, np.arange(len(bases))[:, None]
    is_basic = np.zeros((len(bases), width + height), bool)
    is_basic[each, bases] = True
    # Each system is the tight rows by the basic columns. Loose rows and their slacks pad it out.
    size = is_basic[:, :width].sum(axis=1).max()
    rows = np.argsort(is_basic[:, width:], axis=1, kind="stable")[:, :size]
    variables = np.sort(bases, axis=1)[:, :size]
    is_column, columns = variables < width, np.minimum(variables, width - 1)
    square = np.where(
        is_column[:, None], matrix.take(width * rows[:, :, None] + columns[:, None]), np.eye(size)
    )
    x, y = np.zeros((len(bases), width + height)), np.zeros((len(bases), height))
    try:
        inverse = np.linalg.inv(square)
    except np.linalg.LinAlgError:
        return x[:, :width].T, y.T
    x[each, variables] = _refined(square, inverse, 1.0 * (rows == height - 1))
    y[each, rows] = is_column * _refined(square.mT, inverse.mT, costs[each, columns] * is_column)
    return x[:, :width].T, y.T


def _refined(square: Array, inverse: Array, right: Array) -> Array:
    """Solve each system, and set the noise in its solution to zero."""
    solution = inverse @ right[..., None]
    solution += inverse @ (right[..., None] - square @ solution)
    size = abs(solution)
    return (solution * (size > NOISE * size.max(axis=1, keepdims=True)))[..., 0]
