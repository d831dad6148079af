"""The revised dual simplex method in single precision, for many costs. It is written for numba.

Finding the optimal basis of an ordinary problem takes few digits, and short floats double the work
that each instruction does. Iterative refinement in double precision then gives that basis's
solution (Langou and others 2006). A wrong basis fails the certificate, and its cost goes to
`dense_simplex`, which is slower and copes with any scale.

A cost starts afresh at its cheapest column, and takes dual steepest-edge steps (Forrest and
Goldfarb 1992). Basic variables have a place for each row: a loose row holds its own slack, and a
tight row holds a column. Only the tight rows' columns of the basis's inverse are not trivial, so
only they are kept, and the work follows their number. Nonbasic variables are numbered as the
program's columns and then, from `w.columns`, the tight rows' slacks.

A mass that spans many orders of magnitude, as with a sharp likelihood, would leave the inverse no
digits. The least ratio of cost to mass is then found by the parametric simplex method (Gass and
Saaty 1955). It minimises `(cost - level * mass) @ x` where the columns with mass sum to one or
more. So the mass enters only the reduced costs, whose sizes may differ freely. Primal steps keep
the basis optimal as the level rises, until the minimum is zero. They start from the basis with the
least mass, which is optimal at a low level for any cost. But if columns tie for the least ratio, as
they do for an event, the minimum cancels as the level nears that ratio. Such a cost starts there,
with dual steps.

The minimum also cancels if one column holds nearly all the mass. So the last basis is checked in
double precision, at its own ratio, and further steps start from the corrected values and reduced
costs. That is iterative refinement for linear programs (Gleixner, Steffy and Wolter 2016).

Throughout, `w` is the workspace, `count` is the number of tight rows, and `level` is the parameter.
"""

from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.dense_simplex import aligned
from credal_solvers.lp.lanes import LANES, if_less, largest, load, register, store
from credal_solvers.lp.lockstep_simplex import BARRED, FEASIBILITY, LEAST_PIVOT, NOISE, TIE

# Refinement ends with a step of this relative size, as each step gains five digits or so.
LAST_STEP, REFINEMENTS = 1e-11, 8
# The parametric method scales its largest cost and mass up to about this, so that the smallest can
# use the whole range of the singles.
SCALE = 2.0**95
# From the least ratio, the level may rise very little. It is then counted in this smaller unit,
# which keeps it in that range too.
SMALL_LEVEL = 2.0**-50
# Until the first check, a smaller mass is raised to this, and its column's cost in proportion.
LEAST_MASS = 1e-60
# The tolerance for ties follows the minimum, down to nearly the least single.
LEAST_TIE = 1e-36
# The multipliers are found at a level lower by this share, so that no reduced cost rounds below 0.
MARGIN = 1e-10
# A reduced cost may be negative by this share of what that adds, so the certificate still holds.
MARGIN_SPENT = 0.01
# A difference below this share of its terms is rounding.
CANCELLED = 2e-15
# At most this many bases are checked in double precision for one cost.
MOST_CHECKS = 20
# Between checks, a reduced cost counts as negative below this share of the largest multiplier.
OPTIMALITY = 1e-5
# A slack above this is positive whatever its rounding errors, and needs no check.
NEARLY_TIGHT = 1e-2
# The rows of `Workspace.basis` that come before the inverse.
BASIS_ROWS = 5

NUMBA_OPTIONS = {"_nrt": False, "forceinline": True}


class Workspace(NamedTuple):
    """A program, and the arrays in which one thread solves it. All are padded to whole vectors."""

    columns: int  # the padded width
    rows: int  # the padded height
    parametric: bool  # whether to use the parametric method
    mass: Array  # the normalising row as given
    boost: Array  # by column: the factor that raises its mass to `LEAST_MASS`, or else one
    given: Array  # the matrix in double precision, whose last row is `mass > 0` if `parametric`
    row_scale: Array  # what makes each row's length one
    matrix: Array  # scaled
    transposed: Array
    per_mass: Array  # by column: its value when it has all the mass, or zero if it has no mass
    equal: Array  # by row: one for an equality
    numbers: Array  # each lane's number: 0, 1, 2 and so on
    basis: Array  # holds the next six arrays, so that they can be copied at once
    inverse: Array  # by tight row: how the basic variables change with its slack
    tight: Array  # the tight rows
    held: Array  # by tight row of the matrix: the column in its place
    loose: Array  # by row: one if its slack is basic
    fixed: Array  # by row: one if it holds the slack of an equality
    values: Array  # of the basic variables
    edge: Array  # the pivot column: how they change with the entering variable
    reduced: Array  # the reduced costs of the nonbasic variables
    slopes: Array  # the mass's reduced costs: how fast those fall as the level rises
    lightest: Array  # the `basis` with the least mass
    lightest_slopes: Array
    lightest_count: Array  # its number of tight rows: 0 if it is unusable, and -1 until it is found
    line: Array  # the pivot row: how the leaving variable changes with each of them
    weights: Array  # the leaving variable's row of the inverse, by tight row
    entries: Array  # the entering column of the matrix, by tight row
    order: Array  # 0, 1, 2 and so on, as indices
    ranks: Array  # the same numbers in double precision
    squares: Array  # the basis, its transpose, and their inverses, in double precision
    scratch: Array  # rows in double precision
    solution: Array  # by tight row, in double precision: the point and the multipliers
    level: Array  # that at which the multipliers hold
    given_cost: Array  # by column: the current cost
    cost: Array  # the same, less a multiple of the mass


def workspace(matrix: Array, equal: Array, parametric: bool = False) -> Workspace:
    """Set up `min c x : x >= 0, matrix x >= 0 (= 0 where equal)`, whose last row must equal one."""
    register()
    (height, width), mass = matrix.shape, matrix[-1]
    if parametric:
        matrix, equal = np.vstack([matrix[:-1], mass > 0]), np.append(equal[:-1], False)
    rows, columns, most = (-(-n // LANES) * LANES for n in (height, width, min(height, width) + 1))

    def single(values: Any, *shape: int) -> Array:
        # An odd number of vectors in each row spreads a column over the whole cache.
        array = aligned(shape[0] if shape[1:] else 1, shape[-1] | LANES, np.float32)
        values = np.atleast_2d(values)
        array[: len(values), : values.shape[1]] = values
        return array if shape[1:] else array[0]

    row_scale = 1 / np.maximum(np.linalg.norm(matrix, axis=1), 1e-300)
    scaled, basis = matrix * row_scale[:, None], single(0, BASIS_ROWS + most, rows)
    return Workspace(
        columns,
        rows,
        parametric,
        np.ascontiguousarray(mass),
        np.maximum(LEAST_MASS / np.where(mass > 0, mass, np.inf), 1),
        np.ascontiguousarray(matrix),
        row_scale,
        matrix=single(scaled, height, columns),
        transposed=single(scaled.T, width, rows),
        per_mass=single(1 / np.where(scaled[-1] > 0, scaled[-1], np.inf), columns),
        equal=single(equal, rows),
        numbers=single(np.arange(LANES), LANES),
        basis=basis,
        inverse=basis[BASIS_ROWS:],
        tight=basis[0].view(np.uint32),
        held=basis[1].view(np.uint32),
        loose=basis[2],
        fixed=basis[3],
        values=basis[4],
        edge=single(0, rows),
        reduced=single(0, columns + most),
        slopes=single(0, columns + most),
        lightest=single(0, BASIS_ROWS + most, rows),
        lightest_slopes=single(0, columns + most),
        lightest_count=np.full(1, -1 if parametric else 0),
        line=single(0, columns + most),
        weights=single(0, most),
        entries=single(0, most),
        order=np.arange(most, dtype=np.uint32),
        ranks=np.arange(most, dtype=float),
        squares=aligned(4 * most, most).reshape(4, most, most),
        scratch=aligned(3, most),
        solution=aligned(2, most),
        level=np.zeros(1),
        given_cost=np.zeros(width),
        cost=np.zeros(width),
    )


def _combine(
    out: Array, length: int, matrix: Array, which: Array, weights: Array, count: int
) -> None:
    """`out[:length] = weights[:count] @ matrix[which[:count], :length]`."""
    last = (length - 1) // LANES * LANES
    for i in range(0, length, 4 * LANES):
        # Four sums at once hide the latency of each. Those past the end repeat the last one.
        j, k, m = min(i + LANES, last), min(i + 2 * LANES, last), min(i + 3 * LANES, last)
        a = b = c = d = if_less(load(out, 0), 0, 0, 0)  # zeros, even if `out` holds a NaN
        for n in range(count):
            start, weight = which[n] * matrix.shape[1], weights[n]
            a = a + load(matrix, start + i) * weight
            b = b + load(matrix, start + j) * weight
            c = c + load(matrix, start + k) * weight
            d = d + load(matrix, start + m) * weight
        store(out, i, a)
        store(out, j, b)
        store(out, k, c)
        store(out, m, d)


def _argmax(w: Workspace, best: Any, starts: Any, least: float) -> int:
    """The index of the highest score, or -1 if that is not above `least`.

    Each lane has its `best` score, and in `starts` the index at which that score's vector began.
    """
    top = largest(best)
    index = largest(if_less(best, top, 0, starts + load(w.numbers, 0)))
    return int(index) if top > least else -1


def _ratio_test(
    w: Workspace, values: Array, changes: Array, length: int, sign: float, least: float, tie: float
) -> int:
    """Which value first reaches zero as `sign * changes` is taken from them all, or -1."""
    best = starts = load(w.numbers, 0) * 0
    for j in range(0, length, LANES):
        value = load(values, j)
        score = (load(changes, j) * sign - least) / (if_less(value, 0, 0, value) + tie)
        starts, best = if_less(best, score, j, starts), if_less(best, score, score, best)
    return _argmax(w, best, starts, 0.0)


def _update(w: Workspace, count: int, value: float, scale: Any) -> int:
    """Eliminate along the scaled edge. Returns the place then furthest from feasible, or -1."""
    zero = load(w.numbers, 0) * 0
    best = starts = zero
    for i in range(0, w.rows, LANES):
        edge, norm, other = load(w.edge, i) * scale, load(w.loose, i), zero
        for b in range(count):
            at = b * w.inverse.shape[1] + i
            entry = load(w.inverse, at) - edge * w.weights[b]
            store(w.inverse, at, entry)
            norm, other = other + entry * entry, norm  # two sums hide the latency of each
        new = load(w.values, i) - edge * value
        store(w.values, i, new)
        score = new * if_less(new, 0, new, new * load(w.fixed, i)) / (norm + other)
        starts, best = if_less(best, score, i, starts), if_less(best, score, score, best)
    return _argmax(w, best, starts, FEASIBILITY**2)


def _reprice(
    w: Workspace, costs: Array, count: int, place: int, entering: int, least: float, basic: float
) -> None:
    """Eliminate the entering variable from reduced costs, and keep each at least `least`.

    `basic` is the value that marks a basic variable in `costs`.
    """
    step, last = costs[entering] / w.line[entering], w.columns + count - 1
    for j in range(0, w.columns + count, LANES):
        cost = load(costs, j) - load(w.line, j) * step
        store(costs, j, if_less(cost, least, least, cost))
    if not w.loose[place]:
        costs[w.held[place]] = step
    costs[entering] = costs[last]
    costs[entering if entering < w.columns else last] = basic


def _pivot_column(w: Workspace, count: int, entering: int) -> None:
    """Fill `w.edge`."""
    stride = w.inverse.shape[1]
    if entering >= w.columns:
        for i in range(0, w.rows, LANES):
            store(w.edge, i, load(w.inverse, (entering - w.columns) * stride + i))
        return
    for b in range(count):
        w.entries[b] = w.transposed[entering, w.tight[b]]
    _combine(w.edge, w.rows, w.inverse, w.order, w.entries, count)
    for i in range(0, w.rows, LANES):
        own = load(w.transposed, entering * stride + i) * load(w.loose, i)
        store(w.edge, i, own - load(w.edge, i))


def _pivot(w: Workspace, count: int, place: int, entering: int, least: float) -> tuple[int, int]:
    """Swap two variables. Returns the new number of tight rows, and the next place to leave.

    The pivot row and column must be ready. Reduced costs are kept at least `least`.
    """
    pivot, value, stride = w.line[entering], w.values[place], w.inverse.shape[1]
    _reprice(w, w.reduced, count, place, entering, least, BARRED)
    if w.parametric:
        _reprice(w, w.slopes, count, place, entering, -BARRED, 0.0)
    w.loose[place] = w.fixed[place] = 0
    w.edge[place], slack = pivot + 1, entering - w.columns
    if slack < 0:  # a column enters
        w.held[place] = entering
    else:  # a slack enters, so its row is no longer tight
        count, row = count - 1, w.tight[slack]
        for i in range(0, w.rows, LANES):
            store(w.inverse, slack * stride + i, load(w.inverse, count * stride + i))
        w.tight[slack], w.weights[slack] = w.tight[count], w.weights[count]
        # The slack returns to its own place, and the column from there takes this one.
        for b in range(count):
            w.inverse[b, place], w.inverse[b, row] = w.inverse[b, row], w.inverse[b, place]
        w.edge[place], w.edge[row] = w.edge[row], w.edge[place]
        w.values[place], w.values[row] = w.values[row], value
        w.held[place], w.loose[row] = w.held[row], 1
    return count, _update(w, count, value, np.float32(1) / pivot)


def _pivot_row(w: Workspace, count: int, place: int) -> int:
    """Fill `w.line`. Returns the number of tight rows, which grows if a slack is leaving."""
    for b in range(count):
        w.weights[b] = w.inverse[b, place]
    if w.loose[place]:
        for i in range(0, w.rows, LANES):
            unit = load(w.numbers, 0) + (i - place)
            store(w.inverse, count * w.inverse.shape[1] + i, if_less(unit * unit, 1, -1, 0))
        w.tight[count], w.weights[count] = place, -1
        w.reduced[w.columns + count] = BARRED if w.fixed[place] else 0
        w.slopes[w.columns + count] = 0
        count += 1
    _combine(w.line, w.columns, w.matrix, w.tight, w.weights, count)
    for j in range(0, w.columns, LANES):
        store(w.line, j, load(w.line, j) * -1)
    for b in range(0, count, LANES):
        store(w.line, w.columns + b, load(w.weights, b))
    return count


def _excess(cost: float, share: float) -> float:
    """The difference, or zero if it is only rounding, which would hide a tie."""
    return cost - share if abs(cost - share) > CANCELLED * abs(cost) else 0.0


def _set_cost(w: Workspace, cost: Array) -> bool:
    """Scale a cost into `w.cost`. Returns whether the parametric method meets a tie at its start.

    For that method the level is first raised to the least ratio of any column.
    """
    top, free = SCALE if w.parametric else 1.0, 0
    for j in range(len(cost)):
        w.given_cost[j] = w.cost[j] = cost[j]
    if w.parametric:
        level = 1e300
        for j in range(len(cost)):
            level = min(level, w.cost[j] / w.mass[j]) if w.mass[j] else level
        for j in range(len(cost)):
            w.cost[j] = _excess(w.cost[j], level * w.mass[j]) * w.boost[j]
            free += (w.mass[j] > 0) * (w.cost[j] == 0)
    size = 1e-300 * top
    for j in range(len(cost)):
        size = max(size, abs(w.cost[j]))
    scale = top / size
    for j in range(len(cost)):
        w.cost[j] *= scale
    return free > 1


def _start(w: Workspace, of_mass: bool) -> None:
    """Make every slack basic, and add a multiple of the last row so that no cost is negative.

    The cost is the mass if `of_mass`, and otherwise `w.cost`.
    """
    height, width = w.given.shape
    zero = load(w.numbers, 0) * 0
    for j in range(0, len(w.reduced), LANES):
        store(w.reduced, j, zero + BARRED)
    for j in range(width):
        w.reduced[j] = w.mass[j] * w.boost[j] * SCALE if of_mass else w.cost[j]
    if w.parametric:
        unit = SCALE if of_mass else SCALE * SMALL_LEVEL
        for j in range(len(w.slopes)):
            w.slopes[j] = w.mass[j] * w.boost[j] * unit if j < width else 0
    best = zero
    for j in range(0, w.columns, LANES):
        gain = load(w.reduced, j) * load(w.per_mass, j) * -1
        best = if_less(best, gain, gain, best)
    shift = largest(best)
    for j in range(0, w.columns, LANES):
        shifted = load(w.reduced, j) + load(w.matrix, (height - 1) * w.matrix.shape[1] + j) * shift
        store(w.reduced, j, if_less(shifted, 0, 0, shifted))
    for i in range(0, w.rows, LANES):
        store(w.values, i, zero)
        store(w.loose, i, zero + 1)
        store(w.fixed, i, load(w.equal, i))
    w.values[height - 1] = -1


def _copy(source: Array, target: Array, length: int) -> None:
    for i in range(0, length, LANES):
        store(target, i, load(source, i))


def _keep_lightest(w: Workspace, count: int) -> None:
    """Keep the basis with the least mass. It is of no use if that mass is zero."""
    _copy(w.basis, w.lightest, w.basis.size)
    _copy(w.slopes, w.lightest_slopes, len(w.slopes))
    w.lightest_count[0] = count if w.slopes[w.columns] > 0 else 0


def _price(w: Workspace, count: int) -> None:
    """Find the reduced costs of `w.cost` afresh."""
    for i in range(w.rows):
        w.edge[i] = 0 if w.loose[i] else w.cost[w.held[i]]
    for b in range(count):
        multiplier = np.float32(0)
        for i in range(w.rows):
            multiplier += w.inverse[b, i] * w.edge[i]
        w.weights[b] = multiplier
    _combine(w.line, w.columns, w.matrix, w.tight, w.weights, count)
    for j in range(len(w.reduced)):
        w.reduced[j] = w.cost[j] - w.line[j] if j < len(w.cost) else BARRED
    for b in range(count):
        w.reduced[w.held[w.tight[b]]] = BARRED
        w.reduced[w.columns + b] = BARRED if w.equal[w.tight[b]] else w.weights[b]


def _start_lightest(w: Workspace, count: int) -> None:
    """Price the basis with the least mass, and lower the level until it is optimal."""
    _copy(w.lightest, w.basis, (BASIS_ROWS + count) * w.basis.shape[1])
    _copy(w.lightest_slopes, w.slopes, len(w.slopes))
    _price(w, count)
    drop = load(w.numbers, 0) * 0
    for j in range(0, w.columns + count, LANES):
        slopes, least = load(w.slopes, j), TIE * w.slopes[w.columns]
        own = load(w.reduced, j) * -1 / if_less(slopes, least, least, slopes)
        drop = if_less(drop, own, own, drop)
    _move_level(w, count, -largest(drop))


def _move_level(w: Workspace, count: int, rise: float) -> None:
    for j in range(0, w.columns + count, LANES):
        cost = load(w.reduced, j) - load(w.slopes, j) * rise
        store(w.reduced, j, if_less(cost, 0, 0, cost))


def _raise_level(w: Workspace, count: int, tie: float) -> int:
    """Raise the level until a reduced cost is zero. Returns that variable, or -1."""
    if w.reduced[w.columns] <= 0 and w.slopes[w.columns] > 0:
        return -1  # the level is this basis's ratio, and other ties would only stall
    least = TIE * w.slopes[w.columns]
    entering = _ratio_test(w, w.reduced, w.slopes, w.columns + count, 1.0, least, tie)
    if entering >= 0:
        _move_level(w, count, w.reduced[entering] / w.slopes[entering])
        w.reduced[entering] = 0
    return entering


def _refine(w: Workspace, count: int, basis: Array, inverse: Array, solution: Array) -> None:
    """Solve `solution @ basis = w.scratch[0]` with a rough inverse, and zero its noise."""
    right, miss, step = w.scratch[0], w.scratch[1], w.scratch[2]
    zero = if_less(load(right, 0), 0, 0, 0)
    for i in range(0, count, LANES):
        store(solution, i, zero)
        store(miss, i, load(right, i))
    noise = 0.0
    for _ in range(REFINEMENTS):
        _combine(step, count, inverse, w.order, miss, count)
        moved = size = zero
        for i in range(0, count, LANES):
            change = if_less(load(w.ranks, i), count, load(step, i), 0)
            new = load(solution, i) + change
            store(solution, i, new)
            moved, size = moved + change * change, size + new * new
        noise = NOISE**2 * largest(size)
        if largest(moved) <= (LAST_STEP / NOISE) ** 2 * noise:
            break
        _combine(miss, count, basis, w.order, solution, count)
        for i in range(0, count, LANES):
            store(miss, i, load(right, i) - load(miss, i))
    for i in range(0, count, LANES):
        new = load(solution, i)
        store(solution, i, if_less(new * new, noise, 0, new))


def _subtract_ratio(w: Workspace, count: int) -> None:
    """Set the level to the point's ratio, less the `MARGIN`, and `w.cost` to the cost there."""
    point, level = w.solution[0], 0.0
    for j in range(len(w.cost)):
        w.cost[j] = w.given_cost[j]
    # A heavy column's cost may cancel to far below its rounding, so the level takes several steps.
    for _ in range(REFINEMENTS):
        value = size = mass = 0.0
        for b in range(count):
            j = w.held[w.tight[b]]
            term = w.cost[j] * point[b]
            value, size, mass = value + term, size + abs(term), mass + w.mass[j] * point[b]
        # Once the terms cancel, the level is as near the ratio as floats allow.
        rise, is_last = value / mass, abs(value) <= size / 2
        rise -= is_last * MARGIN * min(size / mass, abs(level + rise))
        for j in range(len(w.cost)):
            w.cost[j] = _excess(w.cost[j], rise * w.mass[j])
        level += rise
        if is_last:
            break
    w.level[0] = level


def _solve_basis(w: Workspace, count: int) -> None:
    """Find the basis's point and multipliers, in double precision."""
    for b in range(count):
        row = w.tight[b]
        for a in range(count):
            place = w.tight[a]
            w.squares[0, a, b] = w.squares[1, b, a] = w.given[row, w.held[place]]
            w.squares[2, b, a] = w.squares[3, a, b] = w.inverse[b, place] * w.row_scale[row]
    cost = w.cost if w.parametric else w.given_cost
    # Side 0 solves for the point, and side 1 with the transpose for the multipliers.
    for side in range(2):
        if side and w.parametric:
            _subtract_ratio(w, count)
        for b in range(count):
            row = w.tight[b]
            w.scratch[0, b] = cost[w.held[row]] if side else 1.0 * (row == len(w.given) - 1)
        _refine(w, count, w.squares[side], w.squares[2 + side], w.solution[side])


def _correct_values(w: Workspace, count: int) -> int:
    """Correct the basic values from the solution. Returns the furthest from feasible, or -1."""
    point, unit = w.solution[0], 1 / w.row_scale[-1]
    for b in range(count):
        w.values[w.tight[b]] = point[b] * unit
    place, worst = -1, 0.0
    for i in range(len(w.given)):
        if w.loose[i] and w.values[i] < NEARLY_TIGHT:
            slack = size = 0.0
            for b in range(count):
                term = w.given[i, w.held[w.tight[b]]] * point[b]
                slack, size = slack + term, size + abs(term)
            w.values[i] = slack * w.row_scale[i] * unit if abs(slack) > NOISE * size else 0.0
        miss = abs(w.values[i]) if w.fixed[i] else -w.values[i]
        if miss > worst:
            place, worst = i, miss
    return place


def _correct_costs(w: Workspace, count: int) -> float:
    """Correct the reduced costs from the solution. Returns how far below zero they may be."""
    multipliers, size = w.solution[1], 1e-300
    for b in range(count):
        row, multiplier = w.given[w.tight[b]], multipliers[b]
        for j in range(len(w.cost)):
            w.cost[j] -= multiplier * row[j]
        size = max(size, abs(multiplier))
    scale = 1 / size
    for j in range(len(w.cost)):
        w.reduced[j] = w.cost[j] * scale
    for b in range(count):
        row = w.tight[b]
        w.reduced[w.held[row]] = w.reduced[w.columns + b] = BARRED
        if b and not w.equal[row]:  # the first tight row is the mass, whose slack never enters
            w.reduced[w.columns + b] = multipliers[b] / w.row_scale[row] * scale
    # The first multiplier is what the `MARGIN` adds to each reduced cost in the certificate.
    return NOISE + MARGIN_SPENT * max(multipliers[0], 0.0) * scale


def _improving(w: Workspace, count: int, tolerance: float) -> int:
    """The variable with the most negative reduced cost, or -1 if that is within the tolerance."""
    best = starts = load(w.numbers, 0) * 0
    for j in range(0, w.columns + count, LANES):
        score = load(w.reduced, j) * -1
        starts, best = if_less(best, score, j, starts), if_less(best, score, score, best)
    return _argmax(w, best, starts, tolerance)


def _optimise(w: Workspace, count: int, rising: bool) -> int:
    """Pivot to an optimal basis, and solve it. Returns the number of tight rows, or 0 on failure.

    The last row is the first to be tight, so variable `w.columns` is its slack. In the parametric
    method that slack's reduced cost is the minimum at this level, and its slope is the mass.
    The level stays as it is unless `rising`.
    """
    place, checks = -1 if count else len(w.given) - 1, 0
    for _ in range(50 + 12 * len(w.order)):
        tie, entering = TIE, -1
        if w.parametric and not checks:
            tie = LEAST_TIE + TIE * (w.reduced[w.columns] if count else 0)
        if place < 0 and rising:
            entering = _improving(w, count, OPTIMALITY) if checks else _raise_level(w, count, tie)
        if place < 0 and entering in (-1, w.columns):  # optimal, as far as singles can tell
            _solve_basis(w, count)
            if not rising or checks == MOST_CHECKS:
                return count
            tolerance, place = _correct_costs(w, count), _correct_values(w, count)
            entering, checks, tie = _improving(w, count, tolerance), checks + 1, TIE
            if place < 0 and entering < 0:
                return count
        is_dual = place >= 0
        if is_dual:
            count, sign = _pivot_row(w, count, place), 1.0 if w.values[place] < 0 else -1.0
            entering = _ratio_test(w, w.reduced, w.line, w.columns + count, sign, LEAST_PIVOT, tie)
        if not 0 <= entering < w.columns + count:
            break
        _pivot_column(w, count, entering)
        if not is_dual:
            place = _ratio_test(w, w.values, w.edge, w.rows, -1.0, LEAST_PIVOT, TIE)
            if place < 0:
                break
            count = _pivot_row(w, count, place)
        count, place = _pivot(w, count, place, entering, -BARRED if checks else 0.0)
        if count == len(w.order):  # only noise can lead here
            break
    return 0


def _write_solution(w: Workspace, count: int, x: Array, y: Array) -> None:
    """Write the point and multipliers, as those of the program that was given."""
    mass = 0.0
    for b in range(count):
        mass += w.mass[w.held[w.tight[b]]] * w.solution[0, b]
    scale = 1 / mass if w.parametric else 1.0
    for b in range(count):
        x[w.held[w.tight[b]]], y[w.tight[b]] = w.solution[0, b] * scale, w.solution[1, b]
    if w.parametric:
        y[-1] = w.level[0]


def solve_batch(w: Workspace, costs: Array, x: Array, y: Array) -> None:
    """For each column of `costs`, write a point and multipliers over the zeros in `x` and `y`."""
    # The parametric method first minimises the mass, where `k` is -1. A second call of `_optimise`
    # would double the time to compile.
    for k in range(min(w.lightest_count[0], 0), costs.shape[1]):
        ties = k >= 0 and _set_cost(w, costs[:, k])
        count = 0 if k < 0 or ties else w.lightest_count[0]
        if count:
            _start_lightest(w, count)
        else:
            _start(w, k < 0)
        count = _optimise(w, count, w.parametric and k >= 0)
        if k < 0:
            _keep_lightest(w, count)
        elif count:
            _write_solution(w, count, x[:, k], y[:, k])
