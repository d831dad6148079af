"""Dinkelbach's iteration as a compiled kernel, for priors whose minimiser has a greedy rule.

In NumPy each step is a whole query on the prior, with a sort. Here a step takes one pass over the
prior's data, or a few for a Wasserstein ball. The kernel bounds its own errors, and leaves any row
that it cannot certify to the general method.
"""

from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.row_sums import SUM_RTOL
from credal_solvers.arithmetic.tolerances import UNDERFLOW
from credal_solvers.runtime.jit import kernel_of

FILL, NESTED, BAND, FOCAL, TRANSPORT = range(5)
# Nonzero payoffs, weights and data must be at least this, so that no product of them underflows.
SMALLEST = 1e-60
# For the same reason, distances and radii that are positive and finite are within this factor of 1.
DISTANCE_RANGE = 1e20
# A row that needs more steps than this is better off with bisection.
MAX_ROW_STEPS = 100
# The fixed cost of the iteration in NumPy, in the steps of `jit`.
GREEDY_CALL_STEPS = 2000
# On short rows, calls and the counting of references to views would take as long as the work.
NUMBA_OPTIONS = {"forceinline": True, "_nrt": False}


class Rule(NamedTuple):
    """How each set of a flat batch finds its cheapest member. A table may have one row for all.

    - `FILL`: each outcome has `first`. The cheapest share `amounts[0]`, each taking at most
      `second`, and the very cheapest also gets `amounts[1]`. A negative amount is none.
    - `NESTED`: the mass `first[k]`, with error `second[k]`, goes to the cheapest of `places[:k+1]`.
    - `BAND`: the cdf lies between `first` and `second`.
    - `FOCAL`: each mass in `first` goes to the cheapest of the next `second[k]` `places`.
    - `TRANSPORT`: the masses in `first` move, by `amounts[0]` at most on average. The distance from
      `i` to `j` is `second[j * n + i]`.
    """

    kind: int
    first: Array
    second: Array
    amounts: Array = np.zeros((1, 2))
    places: Array = np.zeros((1, 1), np.intp)


def posterior_minima(
    rule: Rule,
    weights: Array,
    gambles: Array,
    count: int,
    members: bool,
    rtol: float,
    doubled: bool = False,
) -> tuple[Array, Any]:
    """Each row's least posterior mean, or NaN if it is not certain, and its posterior or None.

    If `doubled`, the rule is for the first half of the outcomes, and the mass of each may go to
    its twin in the second half instead.
    """
    (kind, *tables), n = rule, gambles.shape[1]
    values, found = np.full(count, np.nan), np.empty((count * members, n))
    tables = [np.ascontiguousarray(table).view() for table in (*tables, weights, gambles)]
    for table in tables:  # numba would compile again for each other mix of flags
        table.flags.writeable = False
    scratch = np.empty((6, n)), np.empty(n + 1, np.intp), np.empty((2, n + 1))
    kernel_of(_iterate)(kind, *tables, float(rtol), doubled, values, found, *scratch)
    return values, found if members else None


def kernel_pays(payoffs: int) -> bool:
    """Whether a job of this size is worth loading the kernel for. If not, its work is counted."""
    kernel, steps = kernel_of(_iterate), GREEDY_CALL_STEPS + payoffs
    if not (pays := kernel.pays(steps)):
        kernel.steps += steps
    return pays


def _iterate(
    kind: int,
    first: Array,
    second: Array,
    amounts: Array,
    places: Array,
    weights: Array,
    gambles: Array,
    rtol: float,
    doubled: bool,
    values: Array,
    found: Array,
    scratch: Array,
    indices: Array,
    plans: Array,
) -> None:
    """Write the values that are certain, and their posteriors if `found` has rows."""
    count, n, members = len(values), gambles.shape[1], len(found) > 0
    costs, p, errors, keys, rooms = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    rounding, half = (n + 8) * EPS, n // 2 * doubled
    merged = scratch[5, :half] if doubled else costs
    for row in range(count):
        f, w = gambles[min(row, len(gambles) - 1)], weights[min(row, len(weights) - 1)]
        a, b = first[min(row, len(first) - 1)], second[min(row, len(second) - 1)]
        own, at = amounts[min(row, len(amounts) - 1)], places[min(row, len(places) - 1)]
        least, target, in_range = _survey(f, w)
        best, sure, marginal, settled = np.inf, False, 0, True
        if kind == TRANSPORT and (row == 0 or len(first) > 1 or len(amounts) > 1):
            _stay(a, own[0], plans)
        for step in range(MAX_ROW_STEPS if in_range else 0):
            for i in range(n):
                costs[i] = w[i] * (f[i] - target) if target < np.inf else -w[i]
            for i in range(half):
                merged[i] = min(costs[i], costs[half + i])
            if kind == FILL:
                marginal = _fill(merged, a, b, own[0], own[1], marginal, p, errors, keys, rooms)
            elif kind == NESTED:
                _nested(merged, a, b, at, p, errors)
            elif kind == BAND:
                _band(merged, a, b, p, errors, indices)
            elif kind == FOCAL:
                _focal(merged, a, b, at, p, errors)
            else:
                settled = _transport(merged, a, b, own[0], plans, p, errors, keys, indices)
            for i in range(half):
                moves = costs[half + i] < costs[i]
                p[i], p[half + i] = p[i] * (not moves), p[i] * moves
                errors[i], errors[half + i] = errors[i] * (not moves), errors[i] * moves
            evidence = mean = size = gain = doubt = unknown = 0.0
            for i in range(n):
                joint = w[i] * p[i]
                evidence += joint
                mean += joint * f[i]
                size += joint * abs(f[i])
                gain += p[i] * costs[i]
                doubt += (errors[i] + rounding * p[i]) * abs(costs[i])
                unknown += errors[i] * w[i]
            if kind != TRANSPORT:
                settled = gain >= doubt
            if best < np.inf and settled:  # no member's mean is below the target
                values[row] = best if sure else np.nan
                break
            if not step and not evidence:  # start again, from the member with the most evidence
                target = np.inf
                continue
            ratio = mean / evidence
            if not ratio < best:
                break
            best, error = ratio, 2 * rounding * size
            for i in range(n):
                error += errors[i] * w[i] * abs(f[i] - ratio)
            sure = error <= rtol / 4 * abs(ratio) * evidence and unknown <= evidence / 4
            if members:
                for i in range(n):
                    found[row, i] = w[i] * p[i] / evidence
                    sure &= errors[i] * w[i] <= rtol / 8 * p[i] * w[i]
            target = ratio - rtol / 2 * abs(ratio)
            if target <= least:
                values[row] = best if sure else np.nan
                break


def _survey(f: Array, w: Array) -> tuple[float, float, bool]:
    """The least payoff that has weight, a first guess at the bound, and whether floats will do."""
    least, mean, mass, in_range = np.inf, 0.0, 0.0, True
    for i in range(len(f)):
        least = min(least, f[i] if w[i] else np.inf)
        mean, mass = mean + w[i] * f[i], mass + w[i]
        in_range &= (f[i] == 0) | ((abs(f[i]) >= SMALLEST) & (abs(f[i]) <= 1 / SMALLEST))
    return least, (least + mean / mass) / 2, in_range


def _fill(
    costs: Array,
    low: Array,
    room: Array,
    spare: float,
    free: float,
    marginal: int,
    p: Array,
    errors: Array,
    keys: Array,
    rooms: Array,
) -> int:
    """The fractional knapsack. The amount at the margin is a difference, and so has an error.

    Returns an outcome at the margin. That seldom moves in a step, so `marginal` is tried first.
    """
    n = len(costs)
    if spare < 0:
        for i in range(n):
            p[i], errors[i] = low[i], 0.0
    else:
        level, rest, tied = _margin(costs, room, spare, costs[marginal], keys, rooms)
        error = SUM_RTOL + n * EPS
        # If the margin is within rounding of an end of its room, the true one may lie beyond it.
        lowest = -np.inf if rest <= error else level
        highest = np.inf if rest >= tied - error else level
        share = min(max(rest / tied, 0.0), 1.0) if tied else 0.0
        for i in range(n):
            p[i] = low[i] + room[i] * (share if costs[i] == level else costs[i] < level)
            errors[i] = min(error, room[i]) * ((lowest <= costs[i]) & (costs[i] <= highest))
            marginal = i if costs[i] == level else marginal
    if free:
        cheapest, cost = 0, costs[0]
        for i in range(1, n):
            cheapest, cost = (i if costs[i] < cost else cheapest), min(cost, costs[i])
        p[cheapest] += free
    return marginal


def _margin(
    costs: Array, room: Array, spare: float, level: float, keys: Array, rooms: Array
) -> tuple[float, float, float]:
    """The cost at which `spare` runs out, what is left for it, and its room, by quickselect.

    See Balas and Zemel (1980). The first pivot is the given `level`. The loops have no branches,
    which would be mispredicted.
    """
    size = len(costs)
    while True:
        below = tied = 0.0
        for i in range(size):
            below += room[i] * (costs[i] < level)
            tied += room[i] * (costs[i] == level)
        if below <= spare <= below + tied:
            return level, spare - below, tied
        side, kept = 1.0 if spare > below else -1.0, 0
        for i in range(size):
            key = costs[i]
            keys[kept], rooms[kept] = key, room[i]
            kept += side * key > side * level
        if not kept:
            return level, spare - below, tied
        costs, room, size, spare = keys, rooms, kept, spare - (below + tied) * (side > 0)
        x, y, z = keys[0], keys[size // 2], keys[size - 1]
        level = max(min(x, y), min(max(x, y), z))


def _nested(
    costs: Array, masses: Array, doubts: Array, order: Array, p: Array, errors: Array
) -> None:
    for i in range(len(costs)):
        p[i] = errors[i] = 0.0
    cheapest, cost, mass, error = order[0], np.inf, 0.0, 0.0
    for k in range(len(costs)):
        i = order[k]
        stays = costs[i] >= cost
        cheapest, cost = (cheapest if stays else i), min(cost, costs[i])
        mass, error = mass * stays + masses[k], error * stays + doubts[k]
        p[cheapest], errors[cheapest] = mass, error


def _band(costs: Array, low: Array, high: Array, p: Array, errors: Array, earlier: Array) -> None:
    """An outcome gets the slices of the p-box that hold it and no cheaper outcome.

    Those whose slices are not yet known form a stack, linked from `last` through `earlier`.
    """
    n, last = len(costs), -1
    for after in range(n + 1):
        cost = costs[after] if after < n else -np.inf
        while last >= 0 and costs[last] > cost:
            i, last = last, earlier[last]
            top = min(high[i], low[after - 1])
            bottom = max(low[i - 1] if i else 0.0, high[last] if last >= 0 else 0.0)
            p[i] = max(top - bottom, 0.0)
            errors[i] = min(EPS * top, 2 * p[i])
        earlier[after], last = last, after


def _focal(
    costs: Array, masses: Array, sizes: Array, outcomes: Array, p: Array, errors: Array
) -> None:
    for i in range(len(costs)):
        p[i] = 0.0
    start = 0
    for k in range(len(masses)):
        cheapest, cost, end = 0, np.inf, start + int(sizes[k])
        for j in range(start, end):
            i = outcomes[j]
            cheapest, cost = (i if costs[i] < cost else cheapest), min(cost, costs[i])
        p[cheapest], start = p[cheapest] + masses[k], end
    for i in range(len(costs)):
        errors[i] = len(masses) * EPS * p[i]


def _stay(centre: Array, radius: float, plans: Array) -> None:
    """Start `_transport` with no plan but to leave each mass where it is."""
    for i in range(len(centre)):
        plans[0, i] = plans[1, i] = centre[i]
    # Both plans are the centre, so any positive excess will do for the second.
    plans[0, -1], plans[1, -1] = -radius * (1 - (len(centre) + 8) * EPS), 1.0


def _transport(
    costs: Array,
    centre: Array,
    distances: Array,
    radius: float,
    plans: Array,
    p: Array,
    errors: Array,
    lowest: Array,
    ends: Array,
) -> bool:
    """Find a member with a negative mean cost, or return True if there is surely none.

    This is column generation (Dantzig and Wolfe 1960). The member mixes two `plans`, one within the
    budget and one beyond it. Each holds its masses and then what it overspends, and is kept for the
    next costs. Together they set a price on distance. At that price each source goes wherever is
    cheapest, which gives a new plan and a Lagrangian bound.

    The plans get a little less than the radius and the bound a little more, to cover rounding.
    """
    n = len(costs)
    rounding, settled = (n + 8) * EPS, False
    for step in range(MAX_ROW_STEPS + 1):
        within = beyond = 0.0
        for i in range(n):
            within, beyond = within + plans[0, i] * costs[i], beyond + plans[1, i] * costs[i]
        spare, excess = -plans[0, -1] * (beyond < within), plans[1, -1]
        if step == MAX_ROW_STEPS or (step > 0 and within * excess + beyond * spare < 0):
            break
        price = max(within - beyond, 0.0) / (excess + spare)
        _cheapest_moves(costs, distances, price, lowest, ends)
        bound = size = spent = 0.0
        for i in range(n):
            bound += centre[i] * (lowest[i] - rounding * abs(lowest[i]))
            size, spent = size + abs(lowest[i]), spent + centre[i] * distances[ends[i] * n + i]
        settled = bound >= price * radius * (1 + rounding) + UNDERFLOW * (size + price > 0)
        if settled:
            break
        over = spent - radius * (1 - rounding)
        plan = plans[int(over > 0)]
        for i in range(n):
            plan[i] = 0.0
        for i in range(n):
            plan[ends[i]] += centre[i]
        plan[-1] = over
    for i in range(n):
        p[i] = (plans[0, i] * excess + plans[1, i] * spare) / (excess + spare)
        errors[i] = rounding * p[i]
    return settled


def _cheapest_moves(
    costs: Array, distances: Array, price: float, lowest: Array, ends: Array
) -> None:
    """Where each source ends if distance has this price, and its total cost, rounded down."""
    n = len(costs)
    for i in range(n):
        lowest[i], ends[i] = costs[i] - 4 * EPS * abs(costs[i]), i
    for j in range(0, n, 2):  # two targets at a time, which halves the stores
        k = min(j + 1, n - 1)
        cost_j, to_j = costs[j] - 4 * EPS * abs(costs[j]), distances[j * n : j * n + n]
        cost_k, to_k = costs[k] - 4 * EPS * abs(costs[k]), distances[k * n : k * n + n]
        for i in range(n):
            least, end, total = lowest[i], ends[i], cost_j + price * to_j[i]
            least, end = (total if total < least else least), (j if total < least else end)
            total = cost_k + price * to_k[i]
            lowest[i], ends[i] = (total if total < least else least), (k if total < least else end)
