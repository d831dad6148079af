"""The simplex method on a dense condensed tableau, for many costs. It is written for numba.

Each cost starts at its cheapest column and takes dual steepest-edge steps (Forrest and Goldfarb
1992). A row joins the tableau only once it is violated (row generation), so the work follows the
number of tight rows and not of all rows. A cost close to the one before starts from that one's
optimum instead.

Variables are numbered as the program's columns and then its rows' slacks. Row `i` of the tableau
says `basic[i] = table[i, -1] - table[i, :width] @ nonbasic`, and its first row holds the reduced
costs. Those are perturbed at random, because the ties in a cost of zeros and ones would stall the
method. Primal steps on the true cost then remove the perturbation.

There is no absolute tolerance. An entry that cancels is set to zero, so every other entry counts
however small it is, and rare events need no special care.

Throughout, `w` is the workspace and `rows` is the number of rows of the tableau that are in use.
"""

from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# The tableau's row of reduced costs, and its first row of constraints.
COST, FIRST = 0, 1
# A sum this small, relative to its terms, has cancelled and is set to zero.
DROP_RTOL = 1e-9
# A point that misses a row by more than this share of its terms violates it.
VIOLATION_RTOL = 1e-13
# An entry below this share of its row's length may be noise, so a dual step pivots on it only if
# there is no other. If it was real, primal steps make up for that.
SMALL_PIVOT = 1e-7
# The relative size of the perturbation of the costs.
PERTURBATION = 1e-6
# A cost is close to the one before if at most this share of the columns would improve on it.
WARM_START_SHARE = 0.1
# How many violated rows join at once: this many, and an eighth of those already there.
ROWS_ADDED = 6
# Entries of the normalising row are raised to at least this share of its largest. A far smaller one
# would put the first vertices so far out that every digit is lost on the way back. Some steps of
# Dinkelbach's iteration (explained in `optimise.dinkelbach`) then correct for the change.
LEAST_MASS, DINKELBACH_STEPS = 1e-5, 30
LARGEST_FLOAT = 1e308

# Nothing is allocated, and counting references or calling a helper costs more than a small pivot.
NUMBA_OPTIONS = {"_nrt": False, "forceinline": True}


class Workspace(NamedTuple):
    """A program, and the arrays in which one thread solves it."""

    matrix: Array  # its last row is `mass`, with the smallest entries raised
    mass: Array  # the normalising row as given
    raised: bool  # whether any entry of it was raised
    transposed: Array  # with each row of the matrix scaled to length one
    fixed: Array  # by variable: whether it is the slack of an equality
    perturbations: Array
    table: Array
    basic: Array
    nonbasic: Array
    free: Array  # by column of the tableau: one if it may enter, else zero
    joined: Array  # by row of the matrix: whether it is in the tableau
    norms: Array  # by row of the tableau: its squared length, for steepest-edge pricing
    cost: Array  # by variable
    lines: Array  # scratch rows of floats
    places: Array  # scratch rows of indices


def workspace(matrix: Array, equal: Array) -> Workspace:
    """Set up `min c x : x >= 0, matrix x >= 0 (= 0 where equal)`, whose last row must equal one."""
    height, width = matrix.shape
    padded, longest = (width + 8) // 8 * 8, (max(height, width) + 16) // 8 * 8
    mass, matrix = matrix[-1], matrix.copy()
    matrix[-1] = np.maximum(mass, LEAST_MASS * mass.max() * (mass > 0))
    return Workspace(
        matrix,
        mass,
        bool((matrix[-1] != mass).any()),
        np.ascontiguousarray(matrix.T / np.linalg.norm(matrix, axis=1)),
        np.append(np.zeros(width, bool), equal),
        perturbations=PERTURBATION * (1 + np.random.default_rng(0).random((width,))),
        table=aligned(FIRST + height, padded),
        basic=np.zeros(FIRST + height, np.uint32),
        nonbasic=np.zeros(width, np.uint32),
        free=np.zeros(padded),
        joined=np.zeros(height, bool),
        norms=np.zeros(FIRST + height),
        cost=np.zeros(width),
        lines=aligned(4, longest),
        places=np.zeros((4, longest), np.uint32),
    )


def aligned(height: int, width: int, dtype: type = float) -> Array:
    """Zeros that start on a cache line, since a vector that straddles two costs double."""
    memory: Array = np.zeros(height * width + 15, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + height * width].reshape(height, width)


def _padded(table: Array) -> int:
    """The tableau's width, in a form that tells the compiler that it fills whole vectors."""
    return table.shape[1] >> 3 << 3


def _pivot(w: Workspace, rows: int, row: int, column: int) -> None:
    """Swap a basic and a nonbasic variable, and keep each row's squared length."""
    table, line, inverse = w.table, w.lines[0], 1 / w.table[row, column]
    for j in range(_padded(table)):
        line[j], table[row, j] = table[row, j] * inverse, 0.0
    line[column], table[row, column] = 1.0, -1.0  # so the loop copies the line back to this row
    for i in range(rows):
        factor = table[i, column]
        if factor == 0:
            continue
        swapped = -factor * inverse
        norm = 1 + swapped * swapped
        for j in range(_padded(table)):
            old = table[i, j]
            new = old - factor * line[j]
            new = new if abs(new) > DROP_RTOL * abs(old) else 0.0
            table[i, j] = new
            norm += new * new
        table[i, column], w.norms[i] = swapped, norm
    w.basic[row], w.nonbasic[column] = w.nonbasic[column], w.basic[row]
    w.free[column] = not w.fixed[w.nonbasic[column]]


def _express(
    w: Workspace, rows: int, row: int, weights: Array, sign: float, constant: float
) -> None:
    """Write `sign * weights @ x + constant`, in the nonbasic variables, as a row of the tableau."""
    table, sums, sizes, width = w.table, w.lines[0], w.lines[1], len(w.nonbasic)
    for j in range(_padded(table)):
        sums[j] = 0.0
    for j in range(width):
        sums[j] = -weights[w.nonbasic[j]] if w.nonbasic[j] < width else 0.0
    sums[table.shape[1] - 1] = constant
    for j in range(_padded(table)):
        sizes[j] = abs(sums[j])
    for i in range(FIRST, rows):
        weight = weights[w.basic[i]] if w.basic[i] < width else 0.0
        if weight != 0:
            for j in range(_padded(table)):
                term = weight * table[i, j]
                sums[j] += term
                sizes[j] += abs(term)
    norm = 1.0
    for j in range(_padded(table)):
        entry = sign * sums[j] if abs(sums[j]) > DROP_RTOL * sizes[j] else 0.0
        table[row, j] = entry
        norm += entry * entry
    w.norms[row] = norm


def _join(w: Workspace, rows: int, row: int) -> int:
    """Add a row of the matrix to the tableau, with its slack basic."""
    _express(w, rows, rows, w.matrix[row], 1.0, -1.0 * (row == len(w.matrix) - 1))
    w.basic[rows], w.joined[row] = len(w.nonbasic) + row, True
    return rows + 1


def _join_violated(w: Workspace, rows: int) -> int:
    """Add the most violated rows that are not yet in the tableau. Returns its new height."""
    height, width = w.matrix.shape
    slacks, sizes, violated = w.lines[2], w.lines[3], w.places[0]
    for i in range(height):
        slacks[i] = sizes[i] = 0.0
    for b in range(FIRST, rows):
        if w.basic[b] < width:
            value, column = w.table[b, -1], w.transposed[w.basic[b]]
            for i in range(height):
                slacks[i] += value * column[i]
                sizes[i] += abs(value * column[i])
    count = 0
    for i in range(height):
        violated[count], slacks[count], slack = i, slacks[i], slacks[i]
        count += (slack < -VIOLATION_RTOL * sizes[i]) & ~w.joined[i]
    for _ in range(min(count, ROWS_ADDED + rows // 8)):
        worst, lowest = 0, 0.0
        for k in range(count):
            if slacks[k] < lowest:
                worst, lowest = k, slacks[k]
        slacks[worst] = 0.0
        rows = _join(w, rows, np.intp(violated[worst]))  # type: ignore[arg-type]
    return rows


def _ratio_test(values: Array, falls: Array, ratios: Array, count: int) -> int:
    """Where `value / fall` is least among positive falls, or -1. A tie goes to the largest fall."""
    for j in range(count):
        ratios[j] = values[j] / falls[j] if falls[j] > 0 else np.inf
    first, least, steepest = -1, LARGEST_FLOAT, 0.0
    for j in range(count):
        if ratios[j] <= least and (ratios[j] < least or falls[j] > steepest):
            first, least, steepest = j, ratios[j], falls[j]
    return first


def _dual_step(w: Workspace, rows: int, row: int) -> bool:
    """Make a violated row tight, at the least rise in cost. False if no column can enter."""
    table, falls = w.table, w.lines[0]
    sign = 1.0 if table[row, -1] > 0 else -1.0
    for least in (SMALL_PIVOT * np.sqrt(w.norms[row]), 0.0):
        for j in range(_padded(table)):
            fall = sign * w.free[j] * table[row, j]
            falls[j] = fall if fall > least else 0.0
        column = _ratio_test(table[COST], falls, w.lines[2], _padded(table))
        if column >= 0:
            _pivot(w, rows, row, column)
            return True
    return False


def _primal_step(w: Workspace, rows: int) -> bool:
    """Follow the edge with the lowest reduced cost (Dantzig's rule). False if it has no end."""
    column, lowest = 0, 0.0
    for j in range(len(w.nonbasic)):
        if w.free[j] * w.table[COST, j] < lowest:
            column, lowest = j, w.table[COST, j]
    table, values, falls = w.table, w.lines[0], w.lines[1]
    for i in range(rows):
        fall = abs(table[i, column]) if w.fixed[w.basic[i]] else table[i, column]
        values[i], falls[i] = table[i, -1], fall * (i >= FIRST)
    row = _ratio_test(values, falls, w.lines[2], rows)
    if row >= 0:
        _pivot(w, rows, row, column)
    return row >= 0


def _most_violated(w: Workspace, rows: int) -> int:
    """The row that is furthest from holding, by distance, or -1."""
    row, steepest = -1, -1.0
    for i in range(FIRST, rows):
        value = w.table[i, -1]
        violated = (value < 0) | (w.fixed[w.basic[i]] & (value > 0))
        if violated & (value * value > steepest * w.norms[i]):
            row, steepest = i, value * value / w.norms[i]
    return row


def _count_improving(w: Workspace) -> int:
    """How many columns would lower the cost."""
    count = 0
    for j in range(_padded(w.table)):
        count += w.free[j] * w.table[COST, j] < 0
    return count


def _optimise(w: Workspace, rows: int, steps: int) -> int:
    """Pivot until the tableau is optimal. Returns the rows in use, or 0 on failure."""
    priced = True  # whether the first row holds the true reduced costs
    for _ in range(steps):
        row = _most_violated(w, rows)
        if row >= 0:
            priced = False
            if not _dual_step(w, rows, row):
                break
            continue
        if not (priced and _count_improving(w)):
            before, rows = rows, _join_violated(w, rows)
            if rows > before:
                continue
            _express(w, rows, COST, w.cost, -1.0, 0.0)
            priced = True
            if not _count_improving(w):
                return rows
        if not _primal_step(w, rows):
            break
    return 0


def _restart(w: Workspace) -> int:
    """Start at the cheapest column, with only the equalities in the tableau."""
    height, width = w.matrix.shape
    least = LARGEST_FLOAT
    for j in range(width):
        least = min(least, abs(w.cost[j])) if w.cost[j] else least
    for j in range(width):
        w.nonbasic[j], w.free[j] = j, 1.0
        w.table[COST, j] = w.cost[j] + w.perturbations[j] * max(abs(w.cost[j]), min(least, 1.0))
    w.table[COST, -1] = 0.0
    rows = FIRST
    for i in range(height):
        w.joined[i] = False
        if w.fixed[width + i]:
            rows = _join(w, rows, i)
    return rows if _dual_step(w, rows, rows - 1) else 0


def _rebuild(w: Workspace, rows: int) -> int:
    """Form the tableau of the same basis afresh, by Gauss-Jordan elimination. 0 if it is singular.

    That takes a pivot for each tight row. A restart may take one for each column, as on moments
    over a fine grid, and so drift again.
    """
    (height, width), columns, count = w.matrix.shape, w.places[1], 0
    for i in range(FIRST, rows):
        columns[count] = w.basic[i]
        count += w.basic[i] < width
    for i in range(height):
        w.joined[i] = False
    for j in range(width):
        if w.nonbasic[j] >= width:
            w.joined[w.nonbasic[j] - width] = True
        w.nonbasic[j], w.free[j] = j, 1.0
    rows = FIRST
    for i in range(height):
        if w.joined[i]:
            rows = _join(w, rows, i)
    for a in range(count):
        row, column, largest = 0, int(columns[a]), 0.0
        for i in range(FIRST, rows):
            if w.basic[i] >= width and abs(w.table[i, column]) > largest:
                row, largest = i, abs(w.table[i, column])
        if not largest:
            return 0
        _pivot(w, rows, row, column)
    for i in range(height):
        if w.fixed[width + i] and not w.joined[i]:
            rows = _join(w, rows, i)
    return rows


def _read_solution(w: Workspace, rows: int, x: Array, y: Array) -> bool:
    """Read off `x` and `y`, each refined once against the matrix. False if the tableau drifted."""
    table, at, (height, width) = w.table, w.places, w.matrix.shape
    count = 0
    for i in range(FIRST, rows):  # where the basic columns are in the tableau and in the matrix
        at[0, count], at[1, count] = i, w.basic[i]
        count += w.basic[i] < width
    count = 0
    for j in range(width):  # and the tight rows, which are as many
        at[2, count], at[3, count] = j, w.nonbasic[j] - width
        count += w.nonbasic[j] >= width
    point, dual_misses, misses, steps = w.lines[0], w.lines[1], w.lines[2], w.lines[3]
    terms = 0.0
    for a in range(count):
        point[a], dual_misses[a] = table[at[0, a], -1], w.cost[at[1, a]]
        terms += abs(point[a] * dual_misses[a])
    sound = True
    for b in range(count):
        miss, size, multiplier = -1.0 * (at[3, b] == height - 1), 0.0, table[COST, at[2, b]]
        for a in range(count):
            entry = w.matrix[at[3, b], at[1, a]]
            miss += entry * point[a]
            size += abs(entry * point[a])
            dual_misses[a] -= entry * multiplier
        misses[b], steps[b] = miss, 0.0
        sound &= abs(miss) <= VIOLATION_RTOL * size
    for a in range(count):
        step = 0.0
        for b in range(count):
            entry = table[at[0, a], at[2, b]]
            step += entry * misses[b]
            steps[b] -= entry * dual_misses[a]
        x[at[1, a]] = point[a] + step if point[a] else 0.0
    for b in range(count):
        multiplier = table[COST, at[2, b]]
        # The normalisation's multiplier is the value, which may be real however much it cancels.
        real = multiplier != 0 or (
            at[3, b] == height - 1 and abs(steps[b]) > VIOLATION_RTOL * terms
        )
        y[at[3, b]] = multiplier + steps[b] if real else 0.0
    return sound


def _dinkelbach_step(w: Workspace, rows: int, cost: Array) -> tuple[float, float]:
    """Set the cost to `cost - ratio * mass`, and return this vertex's ratio and mass."""
    value = mass = 0.0
    for i in range(FIRST, rows):
        if w.basic[i] < len(cost):
            value += cost[w.basic[i]] * w.table[i, -1]
            mass += w.mass[w.basic[i]] * w.table[i, -1]
    for j in range(len(cost)):
        gain = cost[j] - value / mass * w.mass[j]
        w.cost[j] = gain if abs(gain) > 1e-15 * abs(cost[j]) else 0.0
    return value / mass, mass


def solve_batch(w: Workspace, costs: Array, x: Array, y: Array) -> None:
    """For each column of `costs`, write a point and multipliers over the zeros in `x` and `y`."""
    rows, width, ratio, mass = 0, len(w.nonbasic), 0.0, 1.0
    for k in range(costs.shape[1]):
        for j in range(width):
            w.cost[j] = costs[j, k] * (w.matrix[-1, j] / w.mass[j] if w.raised and w.mass[j] else 1)
        for round in range(DINKELBACH_STEPS):
            improving = width
            if rows:
                _express(w, rows, COST, w.cost, -1.0, 0.0)
                improving = _count_improving(w)
                if round and not improving:
                    break
            # A restart would find the same vertices again, so Dinkelbach's steps go on from here.
            resumed = round > 0 and rows > 0
            close = resumed or improving <= WARM_START_SHARE * width
            steps = 6 + 3 * improving if close and not resumed else 5 * len(w.fixed)
            rows = rows if close else _restart(w)
            rows = _optimise(w, rows, steps) if rows else 0
            if rows and w.raised:
                ratio, mass = _dinkelbach_step(w, rows, costs[:, k])
            elif rows or not close:
                break
        if rows:
            if not _read_solution(w, rows, x[:, k], y[:, k]):
                rows = _rebuild(w, rows) if rows * rows <= width else 0
            if w.raised:
                y[-1, k] = ratio
                for j in range(width):
                    x[j, k] /= mass
