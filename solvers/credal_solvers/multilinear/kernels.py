"""Two compiled passes over a chain: `descend` is local search, and `tighten` proves a lower bound.

They share their helpers, so numba's cache needs them in one file. `layout` has the arrays, and the
words for what they hold. `oracles` is None, or has each layer's `CredalTable.oracle`. Nothing here
allocates: results and working space are in a `Room`.

The bound is dynamic programming, backwards and rounded down. The textbook relaxation lets a row
choose anew in each context. Here a row keeps its cheapest point in all contexts, and its values are
lowered only so far that no other point does better under any masses that the earlier layers can
produce (`_chord`). Nothing is lost unless those layers can change which point is cheapest.

Most earlier points cost too much to be worth taking for that. They are marked `FIRM` and left out
of those masses. Instead each is *charged*, as in a Lagrangian relaxation, for the harm that it
could do. That loses nothing either, unless the charges make such a point its row's cheapest. It is
then `SOFT` for the next bound. What a point costs beyond its row's values is its *excess*, which
serves for reduced-cost fixing.
"""

from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.multilinear.layout import (
    ANY_FIRM,
    BUDGET,
    CHEAPEST,
    COLUMN,
    COST_START,
    COUNT,
    DEBT,
    EDGE,
    ENTRY,
    EXCESS,
    FIRM,
    FIRST_CHOICE,
    FORBIDDEN,
    GUIDE,
    GUIDING,
    HIGH,
    INTERVALS,
    KIND,
    LISTED,
    LOW,
    NEGLIGIBLE,
    ONE_ROW,
    ORACLE,
    OTHER,
    PART,
    POINT,
    PRICE,
    ROWS,
    SIZE,
    SLOT,
    SOFT,
    SOFTNESS,
    STATE,
    SWAY,
    TRIAL,
    WHOLE,
    WIDTH,
    Room,
)

NUMBA_OPTIONS = {"_nrt": False}

# Values are kept within these, so that no product underflows or overflows unseen.
TINY, HUGE = 1e-150, 1e150
# A relative margin for sums of many terms of one sign.
SUM_MARGIN = 1 + 1e-7
# The most secant steps towards a ratio.
SECANT_STEPS = 5
# The blame of earlier rows for a row's loss, beside its own. Fixing them helps other rows too.
UPSTREAM_BLAME = 2.5
# How far the guide is moved from a good policy towards the other soft points.
GUIDE_SHIFT = 0.3
# A point is soft if the harm that it could do is this many times its reduced cost.
OVERCHARGED = 2.0
# NumPy's truth values, since numba compiles a function again for each of Python's constants.
NO_CHARGES, CHARGES = np.False_, np.True_
# The directions in which a forward pass may round.
DOWN, NEAREST, UP = -1.0, 0.0, 1.0


# Finding layer `t`, and its row `r`, in the flat arrays


def _layer(chain: Any, t: int) -> tuple[Array, Array]:
    """Successors of shape `(rows, size, width)` and points of shape `(rows, count, size)`."""
    layout, successors, points = chain
    rows, size = layout[t, ROWS], layout[t, SIZE]
    return (
        successors[_part(layout, t, EDGE)].reshape(rows, size, layout[t, WIDTH]),
        points[_part(layout, t, POINT)].reshape(rows, layout[t, COUNT], size),
    )


def _states(layout: Array, t: int) -> slice:
    return slice(layout[t, STATE], layout[t, STATE] + layout[t, ROWS] * layout[t, WIDTH])


def _part(layout: Array, t: int, column: int) -> slice:
    return slice(layout[t, column], layout[t + 1, column])


def _state(layout: Array, t: int, r: int) -> int:
    return layout[t, STATE] + r * layout[t, WIDTH]


def _slot(layout: Array, t: int, r: int) -> int:
    return layout[t, SLOT] + r * layout[t, COUNT]


def _entry(layout: Array, t: int, r: int) -> int:
    return layout[t, ENTRY] + r * layout[t, SIZE]


def _row(layout: Array, room: Room, t: int, r: int) -> tuple[int, Array]:
    """Its first state, and the costs in each context: of each listed point, or else each entry."""
    count = layout[t, COUNT] if layout[t, KIND] == LISTED else layout[t, SIZE]
    costs = room.costs[_part(layout, t, COST_START)]
    return _state(layout, t, r), costs.reshape(layout[t, ROWS], count, layout[t, WIDTH])[r]


# One row's arithmetic. Loops stand for NumPy's calls, which may allocate.


def _fill(array: Array, value: float) -> None:
    for k in range(len(array)):
        array[k] = value


def _copy(source: Array, out: Array) -> None:
    for k in range(len(source)):
        out[k] = source[k]


def _dot(one: Array, other: Array) -> float:
    total = 0.0
    for k in range(len(one)):
        total += one[k] * other[k]
    return total


def _gather(successors: Array, values: Array, work: Array) -> bool:
    """Write the value of each entry of a row in each context. Returns whether any is nonzero."""
    found = False
    for x in range(successors.shape[0]):
        for c in range(successors.shape[1]):
            value = values[successors[x, c]]
            work[x, c] = value
            found |= value != 0
    return found


def _point_costs(point: Array, work: Array, out: Array) -> None:
    """Write a point's cost in each context. Most time is spent here, so entries go in pairs."""
    p = point[0]
    for c in range(len(out)):
        out[c] = p * work[0, c]
    for x in range(1, len(point), 2):
        y = min(x + 1, len(point) - 1)
        p, q = point[x], point[y] * (y > x)
        for c in range(len(out)):
            out[c] += p * work[x, c] + q * work[y, c]


def _knapsack(low: Array, high: Array, costs: Array, out: Array) -> float:
    """Write the cheapest distribution within intervals, and return the cost of the last to fill.

    This is the fractional knapsack problem. That cost is a weighted median, found by quickselect.
    """
    n, rest, below, above = len(low), 1.0, -np.inf, np.inf
    for x in range(n):
        rest -= low[x]
    for k in range(n):
        cost, held = costs[k * 2654435761 % n], 0.0  # a prime, to shuffle them
        if below < cost < above:
            for x in range(n):
                held += (high[x] - low[x]) * (costs[x] <= cost)
            below, above = (below, cost) if held >= rest - n * EPS else (cost, above)
    last = above if above < np.inf else below
    for x in range(n):
        out[x] = high[x] if costs[x] < last else low[x]
        rest -= out[x] - low[x]
    for x in range(n):
        if costs[x] == last and rest > 0:
            out[x], rest = min(low[x] + rest, high[x]), rest - (high[x] - low[x])
    return last


def _knapsack_dual(point: Array, costs: Array, last: float) -> float:
    """The cost of a point, if its sum is made one at the price `last`. Rounded down.

    For what `_knapsack` gives this is Lagrange's dual, so nothing within the intervals is cheaper.
    """
    total, size = last, abs(last)
    for x in range(len(point)):
        total += point[x] * (costs[x] - last)
        size += point[x] * abs(costs[x] - last)
    return total - (len(point) + 4) * EPS * size


def _centre_of_intervals(low: Array, high: Array, out: Array) -> None:
    """Write the distribution that takes the same share of every interval."""
    rest, spare = 1.0, TINY
    for x in range(len(out)):
        rest, spare = rest - low[x], spare + (high[x] - low[x])
    for x in range(len(out)):
        out[x] = low[x] + min(max(rest / spare, EPS), 1.0) * (high[x] - low[x])


def _cheapest_listed(points: Array, marks: Array, costs: Array) -> int:
    """The index of the cheapest point that is not forbidden."""
    least, best = np.inf, -1
    for v in range(len(points)):
        if marks[v]:
            cost = _dot(points[v], costs)
            if cost < least or best < 0:
                least, best = cost, v
    return best


def _unlisted_minimum(
    points: Array, t: int, r: int, costs: Array, out: Array, oracles: Any
) -> float:
    """The least cost of a row that has no list of points. One that attains it goes to `out`."""
    if oracles is not None:  # noqa: SIM102, since numba drops only a branch with this very test
        if oracles[t] is not None:
            out[:] = oracles[t](r, costs)
            return float(out @ costs)
    return _knapsack_dual(out, costs, _knapsack(points[r, 0], points[r, 1], costs, out))


# Forward passes


def _range_of_entries(chain: Any, room: Room) -> None:
    """Write each row's least, central and greatest entries. Firm points hardly move the centre."""
    layout = chain[0]
    low, centre, high = room.entries[LOW], room.entries[GUIDE], room.entries[HIGH]
    for t in range(len(layout) - 1):
        points = _layer(chain, t)[1]
        rows, count, size = points.shape
        for r in range(rows):
            at, seen = _entry(layout, t, r), 0.0
            for v in range(count):
                mark = room.marks[_slot(layout, t, r) + v]
                if mark:
                    weight = 1e-3 if mark == FIRM else 1.0
                    for x in range(size):
                        p = points[r, v, x]
                        low[at + x] = min(low[at + x], p) if seen else p
                        high[at + x] = max(high[at + x], p)
                        centre[at + x] += (p - centre[at + x]) * (weight / (seen + weight))
                    seen += weight
            if layout[t, KIND] != LISTED:
                _centre_of_intervals(low[at:], high[at:], centre[at : at + size])


def _propagate_masses(
    chain: Any, policy: Array, mass: Array, scales: Array, rounding: float
) -> None:
    """Write the states' masses, scaled layer by layer against underflow.

    Rounding to `NEAREST`, it also writes the scales. Rounding `DOWN` or `UP`, it uses them.
    """
    layout = chain[0]
    _fill(mass, 0.0)
    mass[1] = 1.0
    for t in range(len(layout) - 1):
        successors, own = _layer(chain, t)[0], mass[_states(layout, t)]
        rows, size, width = successors.shape
        for r in range(rows):
            for x in range(size):
                p = policy[_entry(layout, t, r) + x]
                for c in range(width):
                    mass[successors[r, x, c]] += own[r * width + c] * p
        sent, total = mass[_states(layout, t + 1)], 0.0
        if rounding == NEAREST:
            for s in range(len(sent)):
                total += sent[s]
            scales[t + 1] = 1 / max(total, 1e-300) if total > 0 else 1.0
        factor = scales[t + 1] * (1 + rounding * (rows + size + 4) * EPS)
        for s in range(len(sent)):
            sent[s] *= factor
            if rounding != NEAREST and 0 < sent[s] < TINY:
                sent[s] = TINY if rounding == UP else 0.0


# Local search


def _best_responses(chain: Any, room: Room, policy: Array, oracles: Any) -> None:
    """Each table in turn, from the last, takes its best points under the masses."""
    layout, values = chain[0], room.values[WHOLE]
    for t in range(len(layout) - 2, -1, -1):
        successors, points = _layer(chain, t)
        rows, size, width = successors.shape
        costs = room.scratch[COLUMN][:size]
        work = room.work[: size * width].reshape(size, width)
        mass = room.masses[GUIDE][_states(layout, t)].reshape(rows, width)
        own = values[_states(layout, t)].reshape(rows, width)
        chosen = policy[_part(layout, t, ENTRY)].reshape(rows, size)
        for r in range(rows):
            _gather(successors[r], values, work)
            for x in range(size):
                costs[x] = _dot(mass[r], work[x])
            if layout[t, KIND] == LISTED:
                best = _cheapest_listed(points[r], room.marks[_slot(layout, t, r) :], costs)
                _copy(points[r, best], chosen[r])
            else:
                _unlisted_minimum(points, t, r, costs, chosen[r], oracles)
            _point_costs(chosen[r], work, own[r])
            for c in range(width):
                own[r, c] *= room.scales[t + 1]


def descend(
    chain: Any, room: Room, payoffs: Array, level: float, sweeps: int, oracles: Any
) -> tuple[float, float]:
    """Local search from the room's policy, by sweeps and Dinkelbach's iteration from `level`.

    An infinite level asks for a start: then the policy is ignored, and the result has mass if any
    policy has. Returns the new policy's mean payoff, infinite without mass, and their mean size.
    """
    layout, last, mass = chain[0], len(chain[0]) - 1, room.masses[GUIDE]
    _range_of_entries(chain, room)
    centre = room.entries[GUIDE]
    latest, guide = room.entries[LOW], room.entries[HIGH]  # the bounds are not needed here
    best, best_size = np.inf, 0.0
    for sweep in range(sweeps):
        share = 1.0 if level == np.inf else 1e-30  # so that rows without mass choose sensibly too
        for k in range(len(guide)):
            guide[k] = (1 - share) * room.policy[k] + share * centre[k]
        _propagate_masses(chain, guide, mass, room.scales, NEAREST)
        final_values = room.values[WHOLE][_states(layout, last)]
        for k in range(len(payoffs)):
            final_values[k] = -1.0 if level == np.inf else payoffs[k] - level
        _best_responses(chain, room, latest, oracles)
        _propagate_masses(chain, latest, mass, room.scales, NEAREST)
        final, total, size = mass[_states(layout, last)], 0.0, 0.0
        for k in range(len(payoffs)):
            total, size = total + final[k], size + final[k] * abs(payoffs[k])
        mean = _dot(final, payoffs) / total if total > 0 else np.inf
        if sweep and not mean < best:
            break
        _copy(latest, room.policy)
        if total > 0:
            best, best_size, level = mean, size / total, mean
    return best, best_size


# The relaxation, in which a row chooses anew in each context


def _round_down(layout: Array, t: int, values: Array, scale: float) -> bool:
    """Scale a layer's values, and lower them by more than the sums that use them can err.

    Returns whether they are all within range.
    """
    error, own, safe = (layout[t - 1, SIZE] + 8) * EPS, values[_states(layout, t)], True
    for s in range(len(own)):
        value = own[s]
        lower = min(value * scale - abs(value * scale) * error, HUGE)
        safe &= lower > -HUGE
        own[s] = min(lower, -TINY) if value < 0 else lower * (lower > TINY)
    return safe


def _interval_total(masses: Array, state: int, values: Array) -> float:
    """A lower bound on the total of some adjacent states' values, from bounds on their masses."""
    gain, loss = 0.0, 0.0
    for c in range(len(values)):
        if values[c] > TINY:
            gain += masses[LOW, state + c] * values[c]
        elif values[c] < 0:
            loss += masses[HIGH, state + c] * min(values[c], -TINY)
    error = (len(values) + 4) * EPS
    return gain * (1 - error) + loss * (1 + error)


def _charge_row(layout: Array, room: Room, t: int, r: int, costs: Array, own: Array) -> None:
    """Charge a row's firm points where they cost less than its values, and note each one's sway."""
    count, width = costs.shape
    slot, (state, charges) = _slot(layout, t, r), _row(layout, room, t, r)
    marks, mass = room.marks[slot : slot + count], room.masses[GUIDE][state : state + width]
    guide = 0
    while marks[guide] != GUIDING:
        guide += 1
    for v in range(count):
        if marks[v] and v != guide:
            harm, sway = 0.0, 0.0
            for c in range(width):
                harm += mass[c] * max(costs[guide, c] - costs[v, c], 0.0)
                sway += mass[c] * abs(costs[guide, c] - costs[v, c])
            room.prices[SOFTNESS, slot + v] += harm
            if marks[v] == SOFT:
                entry = _entry(layout, t, r)
                room.entries[SWAY, entry] = max(room.entries[SWAY, entry], sway)
            else:
                for c in range(width):
                    charges[v, c] += SUM_MARGIN * min(costs[v, c] - own[c], 0.0)


def _relax_listed(chain: Any, room: Room, t: int, values: Array, mark: Any, charging: Any) -> float:
    """A layer's values from the next one's, if each row may choose anew in each context.

    The choice is among the points with at least this mark. The masses are known in the first layer
    that has a choice, so there a row chooses just once, and the total is returned.
    """
    layout, (successors, points) = chain[0], _layer(chain, t)
    (rows, size, width), count = successors.shape, layout[t, COUNT]
    work = room.work[: (size + count) * width].reshape(size + count, width)
    owns, costs = values[_states(layout, t)].reshape(rows, width), work[size:]
    first, total, magnitude = t == room.tally[FIRST_CHOICE], 0.0, 0.0
    for r in range(rows):
        own, state, slot, least = owns[r], _state(layout, t, r), _slot(layout, t, r), np.inf
        if not _gather(successors[r], values, work):
            _fill(own, 0.0)
            continue
        _fill(own, np.inf)
        for v in range(count):
            held, cost = room.marks[slot + v], costs[v]
            if held >= mark or (held and charging):
                _point_costs(points[r, v], work, cost)
            if held < mark:
                continue
            if not first:
                for c in range(width):
                    own[c] = min(own[c], cost[c])
            elif _interval_total(room.masses, state, cost) < least:
                least = _interval_total(room.masses, state, cost)
                _copy(cost, own)
        if charging:
            _charge_row(layout, room, t, r, costs, own)
        total, magnitude = total + least, magnitude + abs(least)
    return total - rows * EPS * magnitude


def _relax_unlisted(
    chain: Any, room: Room, t: int, values: Array, charging: Any, oracles: Any
) -> float:
    """Likewise, for a layer of intervals or of an oracle."""
    layout, (successors, points) = chain[0], _layer(chain, t)
    rows, size, width = successors.shape
    work = room.work[: size * width].reshape(size, width)
    owns = values[_states(layout, t)].reshape(rows, width)
    column, point = room.scratch[COLUMN][:size], room.scratch[CHEAPEST][:size]
    first, total, magnitude = t == room.tally[FIRST_CHOICE], 0.0, 0.0
    for r in range(rows):
        own, state, at, least = owns[r], _state(layout, t, r), _entry(layout, t, r), np.inf
        if not _gather(successors[r], values, work):
            _fill(own, 0.0)
            continue
        for c in range(1 if first else width):
            for x in range(size):
                column[x] = _interval_total(room.masses, state, work[x]) if first else work[x, c]
            own[c] = least = _unlisted_minimum(points, t, r, column, point, oracles)
            if charging:
                for x in range(size):
                    spare = (points[r, 1, x] - points[r, 0, x]) * room.masses[GUIDE, state + c]
                    room.entries[SWAY, at + x] += spare * abs(column[x] - least)
        total, magnitude = total + least, magnitude + abs(least)
    return total - rows * EPS * magnitude


def _relaxed_total(
    chain: Any, room: Room, t: int, state: int, own: Array, mark: Any, charging: Any, oracles: Any
) -> float:
    """A lower bound on the total of one row's values, whatever the earlier layers choose."""
    layout, values, first = chain[0], room.values[ONE_ROW], int(room.tally[FIRST_CHOICE])
    room.tally[BUDGET] -= layout[t, EDGE] - layout[first, EDGE]
    _fill(values[_states(layout, t)], 0.0)
    _copy(own, values[state:])
    least = -np.inf
    for s in range(t, first, -1):
        if not _round_down(layout, s, values, room.scales[s]):
            return -np.inf
        if layout[s - 1, KIND] == LISTED:
            least = _relax_listed(chain, room, s - 1, values, mark, charging)
        else:
            least = _relax_unlisted(chain, room, s - 1, values, charging, oracles)
    return least


# The chord bound, for a row that must choose once for all its contexts


def _scale_by_sign(excess: Array, up: float, down: float, out: Array) -> None:
    """Write the excess with its positive part times `up`, and its negative part times `down`."""
    for c in range(len(out)):
        out[c] = excess[c] * (down if excess[c] < 0 else up)


def _least_ratio(
    chain: Any, room: Room, t: int, state: int, excess: Array, mark: Any, ratio: float, oracles: Any
) -> float:
    """A bound, of at most `ratio`, below the total gain in `excess` over its total loss.

    The least of `gain - ratio * loss` is concave in the ratio, so a chord between two proved totals
    is proved too.
    """
    own, above, deficit = room.scratch[TRIAL][: len(excess)], 0.0, 0.0
    _scale_by_sign(excess, 0.0, -1.0, own)
    slope = _dot(own, room.masses[GUIDE][state:])
    for attempt in range(SECANT_STEPS):
        _scale_by_sign(excess, 1.0, ratio, own)
        least = _interval_total(room.masses, state, own)
        if least < 0 < room.tally[BUDGET]:
            relaxed = _relaxed_total(chain, room, t, state, own, mark, NO_CHARGES, oracles)
            least = max(least, relaxed)
        if least >= 0:
            return ratio + (above - ratio) * least / (deficit + least) if attempt else ratio
        if attempt:
            slope = (least + deficit) / (above - ratio)
        if not slope > 0:
            break
        above, deficit = ratio, -least
        ratio -= 1.05 * deficit / slope + 4 * EPS * ratio
        if not ratio > 0:
            break
    return 0.0


def _charge_earlier(
    chain: Any, room: Room, t: int, state: int, own: Array, loss: float, oracles: Any
) -> None:
    """Charge the firm points for taking the total of `own` below zero, and blame the soft ones."""
    if _interval_total(room.masses, state, own) >= 0 and loss <= 0:
        return
    sway, total = room.entries[SWAY][: chain[0][t, ENTRY]], TINY
    _fill(sway, 0.0)
    least = _relaxed_total(chain, room, t, state, own, SOFT, CHARGES, oracles)
    if room.tally[ANY_FIRM]:
        room.tally[DEBT] += SUM_MARGIN * min(least, 0.0)
    for k in range(len(sway)):
        total += sway[k]
    for k in range(len(sway)):
        room.blame[k] += UPSTREAM_BLAME * max(loss, 0.0) * sway[k] / total


def _follow_chord(
    own: Array, costs: Array, falls: float, rises: float, excess: Array, lost: Array
) -> None:
    """Move `own` towards `costs`, by the share `falls` where that is down and `rises` where up.

    It is rounded down. `excess` is updated to what is left, and `lost` gets the fall in `own`.
    """
    for c in range(len(own)):
        before = own[c]
        if falls == 1 and excess[c] < 0:
            own[c] = costs[c]
        elif excess[c] < 0 or (excess[c] > 0 and rises > 0):
            error = 8 * EPS * (abs(own[c]) + abs(excess[c]))
            own[c] += excess[c] * (falls if excess[c] < 0 else rises) - error
        excess[c], lost[c] = costs[c] - own[c], before - own[c]


def _chord(
    chain: Any, room: Room, t: int, state: int, own: Array, costs: Array, oracles: Any
) -> None:
    """Change a row's values `own`, to total no more than they did, and no more than `costs` do.

    The difference is a gain less a loss. The lesser total is concave in those two, and the earlier
    soft points confine their ratio to an interval, so its chord over that interval lies below it.
    The firm points are charged for what they could add to the interval.
    """
    excess, other = room.scratch[EXCESS][: len(own)], room.scratch[OTHER][: len(own)]
    gain, loss, negligible = 0.0, 0.0, room.tally[NEGLIGIBLE]
    for c in range(len(own)):
        excess[c] = costs[c] - own[c]
        gain += room.masses[GUIDE, state + c] * max(excess[c], 0.0)
        loss += room.masses[GUIDE, state + c] * max(-excess[c], 0.0)
    first = t == room.tally[FIRST_CHOICE]
    if loss <= (0.0 if first else negligible):
        for c in range(len(own)):
            own[c] = min(own[c], costs[c])
        return
    ratio = for_all = _least_ratio(chain, room, t, state, excess, FIRM, 1.0, oracles)
    if for_all == 1:  # under no masses is the loss above the gain, so the values stand
        return
    # If the loss is worth the work, bound the ratio again for the soft points alone.
    refine = not first and room.tally[BUDGET] > 0 and (1 - for_all) * loss > negligible
    mark, inverse_ratio = SOFT if refine else FIRM, 0.0
    if refine and room.tally[ANY_FIRM]:
        for_soft = _least_ratio(chain, room, t, state, excess, mark, gain / loss, oracles)
        ratio = max(for_all, for_soft)
    if ratio >= 1:
        # The excess is this share of a sum that only firm points can make negative.
        share = SUM_MARGIN * (1 - for_all) / (ratio - for_all)
        _scale_by_sign(excess, share, share * ratio, other)
        _charge_earlier(chain, room, t, state, other, 0.0, oracles)
        return
    # The other end of the interval, as a bound below the loss over the gain.
    if gain > 0.1 * loss and (refine or first):
        _scale_by_sign(excess, -1.0, -1.0, other)
        inverse_ratio = _least_ratio(chain, room, t, state, other, mark, 1.0, oracles)
    falls = (1 - ratio) / (1 - ratio * inverse_ratio)
    rises = falls * inverse_ratio
    _follow_chord(own, costs, falls, rises, excess, other)
    if refine:
        _charge_earlier(chain, room, t, state, excess, falls * loss - rises * gain, oracles)
    if refine and room.tally[ANY_FIRM]:
        _charge_earlier(chain, room, t, state, other, 0.0, oracles)


# The backward pass


def _pick_listed(
    chain: Any, room: Room, t: int, r: int, work: Array, costs: Array, own: Array
) -> None:
    """Add a listed row's costs to its charges, write the cheapest to `own`, and renew its marks."""
    layout, points = chain[0], _layer(chain, t)[1][r]
    count, width = costs.shape
    slot, mass = _slot(layout, t, r), room.masses[GUIDE][_state(layout, t, r) :]
    marks, best, guide = room.marks[slot:], -1, 0
    prices, softness = room.prices[PRICE][slot:], room.prices[SOFTNESS][slot:]
    for v in range(count):
        if marks[v]:
            _point_costs(points[v], work, own)
            softness[v] = softness[v] / OVERCHARGED - _dot(own, mass)
            for c in range(width):
                charge = costs[v, c]
                costs[v, c] = own[c] + (charge - 2 * EPS * abs(own[c]) if charge else 0.0)
            prices[v] = _dot(costs[v], mass)
            best = v if best < 0 or prices[v] < prices[best] else best
            guide = v if marks[v] == GUIDING else guide
    _copy(costs[best], own)
    room.blame[_entry(layout, t, r)] += prices[guide] - prices[best]
    for v in range(count):
        if marks[v]:
            marks[v] = SOFT if v == best or softness[v] > softness[guide] else FIRM


def _pick_in_intervals(
    chain: Any, room: Room, t: int, r: int, work: Array, costs: Array, own: Array
) -> None:
    """Write the cost of a row's cheapest point within intervals, and of moving each entry across.

    With one entry taking up the difference, the others are free of each other (Lagrangian
    relaxation). The room's policy records at which end of its interval each one is.
    """
    layout, points = chain[0], _layer(chain, t)[1][r]
    size, width = work.shape
    mass, at = room.masses[GUIDE][_state(layout, t, r) :], _entry(layout, t, r)
    column, point, pivot = room.scratch[COLUMN][:size], room.policy[at : at + size], 0
    for x in range(size):
        column[x] = _dot(work[x], mass)
    last = _knapsack(points[0], points[1], column, point)
    for x in range(size):
        if column[x] == last:
            point[x], pivot = points[0, x], x
    for c in range(width):
        for x in range(size):
            column[x] = work[x, c]
            across = (points[1, x] - points[0, x]) * (1 if point[x] == points[0, x] else -1)
            cost = across * (work[x, c] - work[pivot, c])
            costs[x, c] = cost - 4 * EPS * abs(cost)
        own[c] = _knapsack_dual(point, column, work[pivot, c])


def _bound_listed(chain: Any, room: Room, t: int, r: int, work: Array, oracles: Any) -> None:
    """A row's values are its cheapest point's, lowered by a chord for each point."""
    layout = chain[0]
    state, costs = _row(layout, room, t, r)
    own, mass = room.values[WHOLE][state : state + layout[t, WIDTH]], room.masses[GUIDE][state:]
    _pick_listed(chain, room, t, r, work, costs, own)
    for v in range(len(costs)):
        if room.marks[_slot(layout, t, r) + v]:
            before = _dot(own, mass)
            _chord(chain, room, t, state, own, costs[v], oracles)
            room.blame[_entry(layout, t, r)] += max(before - _dot(own, mass), 0.0)
    for v in range(len(costs)):
        for c in range(len(own)):
            costs[v, c] -= own[c]


def _bound_intervals(chain: Any, room: Room, t: int, r: int, work: Array, oracles: Any) -> None:
    """Likewise, with a chord for each entry, between leaving it and moving it across."""
    layout = chain[0]
    state, costs = _row(layout, room, t, r)
    own, mass = room.values[WHOLE][state : state + layout[t, WIDTH]], room.masses[GUIDE][state:]
    part = room.scratch[PART][: len(own)]
    _pick_in_intervals(chain, room, t, r, work, costs, own)
    for x in range(len(costs)):
        before = _dot(own, mass)
        _fill(part, 0.0)
        _chord(chain, room, t, state, part, costs[x], oracles)
        for c in range(len(own)):
            own[c] += part[c] - (2 * EPS * (abs(own[c]) + abs(part[c])) if part[c] else 0.0)
        room.blame[_entry(layout, t, r) + x] += max(before - _dot(own, mass), 0.0)


def _bound_layer(chain: Any, room: Room, t: int, oracles: Any) -> None:
    """A layer's values from the next one's. Its costs become the excess over those values."""
    successors = _layer(chain, t)[0]
    rows, size, width = successors.shape
    work = room.work[: size * width].reshape(size, width)
    for r in range(rows):
        _gather(successors[r], room.values[WHOLE], work)
        if chain[0][t, KIND] == LISTED:
            _bound_listed(chain, room, t, r, work, oracles)
        else:
            _bound_intervals(chain, room, t, r, work, oracles)


# Reduced-cost fixing. `gap` is how far the bound is below zero.


def _least_excess(
    chain: Any, room: Room, t: int, state: int, excess: Array, gap: float, oracles: Any
) -> float:
    """A lower bound on the total of an excess, or minus infinity if that cannot reach `gap`."""
    if not _dot(excess, room.masses[GUIDE][state:]) >= gap:
        return -np.inf
    least = _interval_total(room.masses, state, excess)
    # Any bound beyond the gap forbids a point, but a higher one narrows an interval further.
    if (least < gap or chain[0][t, KIND] != LISTED) and room.tally[BUDGET] > 0:
        return max(least, _relaxed_total(chain, room, t, state, excess, FIRM, NO_CHARGES, oracles))
    return least


def _forbid_points(chain: Any, room: Room, t: int, gap: float, oracles: Any) -> bool:
    """Forbid the points whose excess is at least `gap`. Returns whether every row has one left."""
    layout = chain[0]
    for r in range(layout[t, ROWS]):
        state, excess = _row(layout, room, t, r)
        marks, left = room.marks[_slot(layout, t, r) :], False
        for v in range(len(excess)):
            if not marks[v]:
                continue
            if _least_excess(chain, room, t, state, excess[v], gap, oracles) < gap:
                left = True
            else:
                marks[v] = FORBIDDEN
        if not left:
            return False
    return True


def _narrow_intervals(chain: Any, room: Room, t: int, gap: float, oracles: Any) -> None:
    """Keep of each interval the part, from the policy's end, whose excess may be below `gap`."""
    layout, points = chain[0], _layer(chain, t)[1]
    for r in range(layout[t, ROWS]):
        state, excess = _row(layout, room, t, r)
        for x in range(len(excess)):
            least = _least_excess(chain, room, t, state, excess[x], gap, oracles)
            if least < gap:
                continue
            low, high = points[r, 0, x], points[r, 1, x]
            spare = SUM_MARGIN * (high - low) * gap / least + 2 * EPS * high
            if room.policy[_entry(layout, t, r) + x] == low:
                points[r, 1, x] = min(high, low + spare)
            else:
                points[r, 0, x] = max(low, high - spare)


# The whole bound


def _mark_guiding(chain: Any, room: Room) -> None:
    """Mark each row's point that is nearest to the policy. Only a listed point can stay firm."""
    layout = chain[0]
    for t in range(len(layout) - 1):
        points = _layer(chain, t)[1]
        rows, count, size = points.shape
        for r in range(rows):
            marks, least, nearest = room.marks[_slot(layout, t, r) :], np.inf, 0
            for v in range(count):
                distance = 0.0 if marks[v] else np.inf
                for x in range(size):
                    distance += abs(points[r, v, x] - room.policy[_entry(layout, t, r) + x])
                if distance < least:
                    least, nearest = distance, v
                if marks[v] == FIRM and layout[t, KIND] != LISTED:
                    marks[v] = SOFT
            marks[nearest] = GUIDING
    for k in range(len(room.marks)):
        if room.marks[k] == FIRM:
            room.tally[ANY_FIRM] = 1


def _first_choice(layout: Array, low: Array, high: Array) -> int:
    """The first layer that has an entry which is not fixed, or else the last layer."""
    for t in range(len(layout) - 1):
        for k in range(layout[t, ENTRY], layout[t + 1, ENTRY]):
            if low[k] < high[k]:
                return t
    return len(layout) - 2


def _prepare(chain: Any, room: Room) -> None:
    """Find the guide, its masses, and the least and the greatest masses."""
    low, guide, high = room.entries[LOW], room.entries[GUIDE], room.entries[HIGH]
    _mark_guiding(chain, room)
    _range_of_entries(chain, room)
    for k in range(len(guide)):
        guide[k] = room.policy[k] + GUIDE_SHIFT * (guide[k] - room.policy[k])
    room.tally[FIRST_CHOICE] = _first_choice(chain[0], low, high)
    _propagate_masses(chain, guide, room.masses[GUIDE], room.scales, NEAREST)
    _propagate_masses(chain, low, room.masses[LOW], room.scales, DOWN)
    _propagate_masses(chain, high, room.masses[HIGH], room.scales, UP)


def tighten(chain: Any, room: Room, payoffs: Array, oracles: Any) -> float:
    """A lower bound on every allowed policy's total payoff, as far as that is negative.

    Totals are in units of the mass of a guide near the room's policy, a good one. Rows whose loss
    is negligible choose anew in each context, as do most once the budget is spent. The room's marks
    and the chain's intervals are narrowed to what a negative total may still use.
    """
    _prepare(chain, room)
    layout, values = chain[0], room.values[WHOLE]
    first, last, total = int(room.tally[FIRST_CHOICE]), len(layout) - 1, 0.0
    _copy(payoffs, values[_states(layout, last)])
    for t in range(last - 1, first - 1, -1):
        if not _round_down(layout, t + 1, values, room.scales[t + 1]):
            return -np.inf
        if layout[t, KIND] == ORACLE:
            total = _relax_unlisted(chain, room, t, values, NO_CHARGES, oracles)
        else:
            _bound_layer(chain, room, t, oracles)
    if layout[first, KIND] != ORACLE:
        total = _interval_total(room.masses, layout[first, STATE], values[_states(layout, first)])
    bound = total + room.tally[DEBT]
    if not -np.inf < bound < 0:
        return bound
    gap = -SUM_MARGIN * bound
    for t in range(first, last):
        if layout[t, KIND] == INTERVALS:
            _narrow_intervals(chain, room, t, gap, oracles)
        elif layout[t, KIND] == LISTED and not _forbid_points(chain, room, t, gap, oracles):
            return 0.0
    return bound
