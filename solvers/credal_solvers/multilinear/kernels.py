"""Passes over a chain: local search, and a proved lower bound on the total payoff.

A chain is `(layout, successors, points)`. `layout` has a line for each layer and one for the final
states, with the columns below. A policy holds one point a row. `oracles` is None, or has each
layer's `CredalTable.oracle`. Nothing here allocates: results and working space are in a `Room`.

The bound runs backwards with a value for each state. The textbook relaxation lets a row choose anew
in each context. Here a row keeps one favourite point in all contexts, and its values are lowered
only as far as they must be, for no other point to do better under any masses that the earlier
layers can produce. Nothing is lost unless those layers can change the row's mind.

Most earlier points are too dear to be worth taking for that. They are marked `FIRM` and left out
of those masses, and instead are charged for the harm that they could do. That loses nothing either,
unless the charges make such a point its row's favourite. It is then `SOFT` for the next bound.
What a point costs beyond its row's values serves for reduced-cost fixing. Every step rounds down.
"""

from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array

NUMBA_OPTIONS = {"_nrt": False}

# Where a layer starts among states, successors, points' entries, points, a policy and costs.
STATE, EDGE, POINT, SLOT, ENTRY, COST_START = range(6)
# Its rows, contexts a row, points a row, entries a point, and which kind of rows it has.
ROWS, WIDTH, COUNT, SIZE, KIND = range(6, 11)
LISTED, INTERVALS, ORACLE = range(3)
# The marks of points. Those of the policy that guides a bound are soft too. These and the next are
# NumPy's numbers, since numba compiles a function again for each of Python's constants.
FORBIDDEN, FIRM, SOFT, GUIDING = np.arange(4)
# Whether a pass charges.
FREE, LEVY = np.False_, np.True_
# Values are kept within these, so that no product underflows or overflows unseen.
TINY, HUGE = 1e-150, 1e150
# A relative margin for sums of many terms of one sign.
SUM_MARGIN = 1 + 1e-7
# The most secant steps towards a ratio.
ATTEMPTS = 5
# The blame of earlier rows for a row's loss, beside its own. Fixing them helps other rows too.
UPSTREAM = 2.5
# How far the masses that guide a bound lean from a good policy towards the other soft points.
CENTRED = 0.3
# A point is soft if the harm that it could do is this many times its reduced cost.
OVERCHARGED = 2.0
# The places in `Room.tally`: the first layer with a choice, the transitions left to spend, the loss
# that is not worth any work, what the charges have left unpaid, and whether any point is firm.
FIRST_CHOICE, BUDGET, NEGLIGIBLE, DEBT, CHARGING = range(5)


class Room(NamedTuple):
    """What the steps of a kernel share. All but the first three start at zero."""

    marks: Array  # of each point
    policy: Array
    tally: Array
    masses: Array  # of each state: under a good policy, and the least and the most under any
    gains: Array  # the scale of each layer
    values: Array  # of each state: for the whole payoff, and for one row's
    costs: Array  # of each point in each context: first its charges, and at last its excess
    prices: Array  # of each point: its cost, and a score that makes it soft if above the guide's
    entries: Array  # three arrays like the policy
    blame: Array  # at each row's first entry, or each interval: how much its freedom has cost
    work: Array  # for one row, a line for each entry and each point
    lines: Array  # six vectors, each as long as any row's contexts or entries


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


def _mix(point: Array, work: Array, out: Array) -> None:
    """Write a point's cost in each context. Most time is spent here, so entries go in pairs."""
    p = point[0]
    for c in range(len(out)):
        out[c] = p * work[0, c]
    for x in range(1, len(point), 2):
        y = min(x + 1, len(point) - 1)
        p, q = point[x], point[y] * (y > x)
        for c in range(len(out)):
            out[c] += p * work[x, c] + q * work[y, c]


def _summary(chain: Any, room: Room) -> None:
    """Write each row's least, central and greatest entries. Firm points hardly move the centre."""
    layout, low, centre, high = chain[0], room.entries[0], room.entries[1], room.entries[2]
    for t in range(len(layout) - 1):
        points = _layer(chain, t)[1]
        rows, count, size = points.shape
        for r in range(rows):
            at, seen = layout[t, ENTRY] + r * size, 0.0
            for v in range(count):
                mark = room.marks[layout[t, SLOT] + r * count + v]
                if mark:
                    weight = 1e-3 if mark == FIRM else 1.0
                    for x in range(size):
                        p = points[r, v, x]
                        low[at + x] = min(low[at + x], p) if seen else p
                        high[at + x] = max(high[at + x], p)
                        centre[at + x] += (p - centre[at + x]) * (weight / (seen + weight))
                    seen += weight
            if layout[t, KIND] != LISTED:  # the middles of intervals need not sum to one
                rest, spare = 1.0, TINY
                for k in range(at, at + size):
                    rest, spare = rest - low[k], spare + (high[k] - low[k])
                for k in range(at, at + size):
                    centre[k] = low[k] + min(max(rest / spare, EPS), 1.0) * (high[k] - low[k])


def _forward(chain: Any, policy: Array, mass: Array, gains: Array, side: float) -> None:
    """Write the states' masses, and for `side` 0 the gains that make each layer's sum to one.

    For `side` -1 or 1, use those gains and round down or up.
    """
    layout = chain[0]
    _fill(mass, 0.0)
    mass[1] = 1.0
    for t in range(len(layout) - 1):
        successors, own = _layer(chain, t)[0], mass[_states(layout, t)]
        rows, size, width = successors.shape
        for r in range(rows):
            for x in range(size):
                p = policy[layout[t, ENTRY] + r * size + x]
                for c in range(width):
                    mass[successors[r, x, c]] += own[r * width + c] * p
        sent, total = mass[_states(layout, t + 1)], 0.0
        if not side:
            for s in range(len(sent)):
                total += sent[s]
            gains[t + 1] = 1 / max(total, 1e-300) if total > 0 else 1.0
        factor = gains[t + 1] * (1 + side * (rows + size + 4) * EPS)
        for s in range(len(sent)):
            sent[s] *= factor
            if side and 0 < sent[s] < TINY:
                sent[s] = TINY if side > 0 else 0.0


def _pour(low: Array, high: Array, costs: Array, out: Array) -> float:
    """Write the cheapest distribution within intervals, and return the cost of the last to fill.

    That is a weighted median, found by quickselect.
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


def _dual(point: Array, costs: Array, last: float) -> float:
    """The cost of a point, if its sum is made one at the price `last`. Rounded down.

    For what `_pour` gives this is Lagrange's dual, so nothing within the intervals is cheaper.
    """
    total, size = last, abs(last)
    for x in range(len(point)):
        total += point[x] * (costs[x] - last)
        size += point[x] * abs(costs[x] - last)
    return total - (len(point) + 4) * EPS * size


def _unlisted(points: Array, t: int, r: int, costs: Array, out: Array, oracles: Any) -> float:
    """The least cost of a row that has no list of points. One that attains it goes to `out`."""
    if oracles is not None:  # noqa: SIM102, since numba drops only a branch with this very test
        if oracles[t] is not None:
            out[:] = oracles[t](r, costs)
            return float(out @ costs)
    return _dual(out, costs, _pour(points[r, 0], points[r, 1], costs, out))


def _sweep(chain: Any, room: Room, policy: Array, oracles: Any) -> None:
    """Each table in turn, from the last, takes its best points under the masses."""
    layout, values = chain[0], room.values[0]
    for t in range(len(layout) - 2, -1, -1):
        successors, points = _layer(chain, t)
        rows, size, width = successors.shape
        count, costs = layout[t, COUNT], room.lines[0][:size]
        work = room.work[: size * width].reshape(size, width)
        mass = room.masses[0][_states(layout, t)].reshape(rows, width)
        own = values[_states(layout, t)].reshape(rows, width)
        chosen = policy[_part(layout, t, ENTRY)].reshape(rows, size)
        for r in range(rows):
            _gather(successors[r], values, work)
            for x in range(size):
                costs[x] = _dot(mass[r], work[x])
            if layout[t, KIND] == LISTED:
                least, best = np.inf, -1
                for v in range(count):
                    if room.marks[layout[t, SLOT] + r * count + v]:
                        cost = _dot(points[r, v], costs)
                        if cost < least or best < 0:
                            least, best = cost, v
                _copy(points[r, best], chosen[r])
            else:
                _unlisted(points, t, r, costs, chosen[r], oracles)
            _mix(chosen[r], work, own[r])
            for c in range(width):
                own[r, c] *= room.gains[t + 1]


def descend(
    chain: Any, room: Room, payoffs: Array, level: float, sweeps: int, oracles: Any
) -> tuple[float, float]:
    """Local search from the room's policy, by sweeps and Dinkelbach's iteration from `level`.

    An infinite level asks for a start: then the policy is ignored, and the result has mass if any
    policy has. Returns the new policy's mean payoff, infinite without mass, and their mean size.
    """
    layout, last, mass = chain[0], len(chain[0]) - 1, room.masses[0]
    _summary(chain, room)
    latest, centre, guide = room.entries[0], room.entries[1], room.entries[2]
    best, best_size = np.inf, 0.0
    for sweep in range(sweeps):
        share = 1.0 if level == np.inf else 1e-30  # so that rows without mass choose sensibly too
        for k in range(len(guide)):
            guide[k] = (1 - share) * room.policy[k] + share * centre[k]
        _forward(chain, guide, mass, room.gains, 0.0)
        for k in range(len(payoffs)):
            room.values[0, layout[last, STATE] + k] = (
                -1.0 if level == np.inf else payoffs[k] - level
            )
        _sweep(chain, room, latest, oracles)
        _forward(chain, latest, mass, room.gains, 0.0)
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


def _round_down(layout: Array, t: int, values: Array, gain: float) -> bool:
    """Scale a layer's values, and lower them by more than the sums that use them can err.

    Returns whether they are all within range.
    """
    error, own, safe = (layout[t - 1, SIZE] + 8) * EPS, values[_states(layout, t)], True
    for s in range(len(own)):
        value = own[s]
        lower = min(value * gain - abs(value * gain) * error, HUGE)
        safe &= lower > -HUGE
        own[s] = min(lower, -TINY) if value < 0 else lower * (lower > TINY)
    return safe


def _boxed(masses: Array, state: int, values: Array) -> float:
    """A lower bound on the total of some adjacent states' values, from bounds on their masses."""
    gain, loss = 0.0, 0.0
    for c in range(len(values)):
        if values[c] > TINY:
            gain += masses[1, state + c] * values[c]
        elif values[c] < 0:
            loss += masses[2, state + c] * min(values[c], -TINY)
    error = (len(values) + 4) * EPS
    return gain * (1 - error) + loss * (1 + error)


def _levy(layout: Array, room: Room, t: int, r: int, costs: Array, own: Array) -> None:
    """Charge a row's firm points where they cost less than its values, and note each one's sway."""
    count, width = costs.shape
    slot, state = layout[t, SLOT] + r * count, layout[t, STATE] + r * width
    marks, mass = room.marks[slot : slot + count], room.masses[0][state : state + width]
    at = layout[t, COST_START] + r * count * width
    guide = 0
    while marks[guide] != GUIDING:
        guide += 1
    for v in range(count):
        if marks[v] and v != guide:
            harm, sway = 0.0, 0.0
            for c in range(width):
                harm += mass[c] * max(costs[guide, c] - costs[v, c], 0.0)
                sway += mass[c] * abs(costs[guide, c] - costs[v, c])
            room.prices[1, slot + v] += harm
            if marks[v] == SOFT:
                entry = layout[t, ENTRY] + r * layout[t, SIZE]
                room.entries[0, entry] = max(room.entries[0, entry], sway)
            else:
                charges = room.costs[at + v * width :]
                for c in range(width):
                    charges[c] += SUM_MARGIN * min(costs[v, c] - own[c], 0.0)


def _relax(
    chain: Any, room: Room, t: int, values: Array, mark: Any, levy: Any, oracles: Any
) -> float:
    """A layer's values from the next one's, if each row may choose anew in each context.

    The choice is among the points with at least this mark. The masses are known in the first layer
    that has a choice, so there a row chooses just once, and the total is returned.
    """
    layout, first = chain[0], t == room.tally[FIRST_CHOICE]
    successors, points = _layer(chain, t)
    rows, size, width = successors.shape
    count, column, point = layout[t, COUNT], room.lines[0][:size], room.lines[1][:size]
    work = room.work[: (size + count) * width].reshape(size + count, width)
    costs = work[size:]
    owns, total, magnitude = values[_states(layout, t)].reshape(rows, width), 0.0, 0.0
    for r in range(rows):
        own, state, least = owns[r], layout[t, STATE] + r * width, np.inf
        if not _gather(successors[r], values, work):
            _fill(own, 0.0)
            continue
        if layout[t, KIND] == LISTED:
            _fill(own, np.inf)
            for v in range(count):
                held, cost = room.marks[layout[t, SLOT] + r * count + v], costs[v]
                if held >= mark or (held and levy):
                    _mix(points[r, v], work, cost)
                if held >= mark and not first:
                    for c in range(width):
                        own[c] = min(own[c], cost[c])
                elif held >= mark and _boxed(room.masses, state, cost) < least:
                    least = _boxed(room.masses, state, cost)
                    _copy(cost, own)
            if levy:
                _levy(layout, room, t, r, costs, own)
        else:
            for c in range(1 if first else width):
                for x in range(size):
                    column[x] = _boxed(room.masses, state, work[x]) if first else work[x, c]
                own[c] = least = _unlisted(points, t, r, column, point, oracles)
                for x in range(size if levy else 0):
                    spare = (points[r, 1, x] - points[r, 0, x]) * room.masses[0, state + c]
                    room.entries[0, layout[t, ENTRY] + r * size + x] += spare * abs(
                        column[x] - least
                    )
        total, magnitude = total + least, magnitude + abs(least)
    return total - rows * EPS * magnitude


def _least(
    chain: Any, room: Room, t: int, state: int, own: Array, mark: Any, levy: Any, oracles: Any
) -> float:
    """A lower bound on the total of one row's values, whatever the earlier layers choose."""
    layout, values, first = chain[0], room.values[1], int(room.tally[FIRST_CHOICE])
    room.tally[BUDGET] -= layout[t, EDGE] - layout[first, EDGE]
    _fill(values[_states(layout, t)], 0.0)
    _copy(own, values[state:])
    least = -np.inf
    for s in range(t, first, -1):
        if not _round_down(layout, s, values, room.gains[s]):
            return -np.inf
        least = _relax(chain, room, s - 1, values, mark, levy, oracles)
    return least


def _weighed(excess: Array, up: float, down: float, out: Array) -> None:
    for c in range(len(out)):
        out[c] = excess[c] * (down if excess[c] < 0 else up)


def _ratio(
    chain: Any, room: Room, t: int, state: int, excess: Array, mark: Any, ratio: float, oracles: Any
) -> float:
    """A bound, of at most `ratio`, below the total gain in `excess` over its total loss.

    The least of `gain - ratio * loss` is concave in the ratio, so a chord between two proved totals
    is proved too.
    """
    own, above, deficit = room.lines[2][: len(excess)], 0.0, 0.0
    _weighed(excess, 0.0, -1.0, own)
    slope = _dot(own, room.masses[0][state:])
    for attempt in range(ATTEMPTS):
        _weighed(excess, 1.0, ratio, own)
        least = _boxed(room.masses, state, own)
        if least < 0 < room.tally[BUDGET]:
            least = max(least, _least(chain, room, t, state, own, mark, FREE, oracles))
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


def _charge(
    chain: Any, room: Room, t: int, state: int, own: Array, loss: float, oracles: Any
) -> None:
    """Charge the firm points for taking the total of `own` below zero, and blame the soft ones."""
    if _boxed(room.masses, state, own) >= 0 and loss <= 0:
        return
    sway, total = room.entries[0][: chain[0][t, ENTRY]], TINY
    _fill(sway, 0.0)
    least = _least(chain, room, t, state, own, SOFT, LEVY, oracles)
    if room.tally[CHARGING]:
        room.tally[DEBT] += SUM_MARGIN * min(least, 0.0)
    for k in range(len(sway)):
        total += sway[k]
    for k in range(len(sway)):
        room.blame[k] += UPSTREAM * max(loss, 0.0) * sway[k] / total


def _merge(
    chain: Any, room: Room, t: int, state: int, own: Array, costs: Array, oracles: Any
) -> None:
    """Change a row's values `own`, to total no more than they did, and no more than `costs` do.

    The difference is a gain less a loss. The lesser total is concave in those two, and the earlier
    soft points confine their ratio to an interval, so its chord over that interval lies below it.
    The firm points are charged for what they could add to the interval.
    """
    excess, other = room.lines[3][: len(own)], room.lines[4][: len(own)]
    gain, loss, negligible = 0.0, 0.0, room.tally[NEGLIGIBLE]
    for c in range(len(own)):
        excess[c] = costs[c] - own[c]
        gain += room.masses[0, state + c] * max(excess[c], 0.0)
        loss += room.masses[0, state + c] * max(-excess[c], 0.0)
    first = t == room.tally[FIRST_CHOICE]
    if loss <= (0.0 if first else negligible):
        for c in range(len(own)):
            own[c] = min(own[c], costs[c])
        return
    ours = wide = _ratio(chain, room, t, state, excess, FIRM, 1.0, oracles)
    if wide == 1:
        return
    closer = not first and room.tally[BUDGET] > 0 and (1 - wide) * loss > negligible
    mark, theirs = SOFT if closer else FIRM, 0.0
    if closer and room.tally[CHARGING]:
        ours = max(wide, _ratio(chain, room, t, state, excess, mark, gain / loss, oracles))
    if ours >= 1:  # the excess is this share of a sum that only firm points can make negative
        share = SUM_MARGIN * (1 - wide) / (ours - wide)
        _weighed(excess, share, share * ours, other)
        _charge(chain, room, t, state, other, 0.0, oracles)
        return
    if gain > 0.1 * loss and (closer or first):
        _weighed(excess, -1.0, -1.0, other)
        theirs = _ratio(chain, room, t, state, other, mark, 1.0, oracles)
    falls = (1 - ours) / (1 - ours * theirs)
    rises = falls * theirs
    for c in range(len(own)):
        before = own[c]
        if falls == 1 and excess[c] < 0:
            own[c] = costs[c]
        elif excess[c] < 0 or (excess[c] > 0 and rises > 0):
            error = 8 * EPS * (abs(own[c]) + abs(excess[c]))
            own[c] += excess[c] * (falls if excess[c] < 0 else rises) - error
        excess[c], other[c] = costs[c] - own[c], before - own[c]
    if closer:
        _charge(chain, room, t, state, excess, falls * loss - rises * gain, oracles)
    if closer and room.tally[CHARGING]:
        _charge(chain, room, t, state, other, 0.0, oracles)


def _favour(chain: Any, room: Room, t: int, r: int, work: Array, costs: Array, own: Array) -> None:
    """Add a listed row's costs to its charges, write the cheapest to `own`, and renew its marks."""
    layout, points = chain[0], _layer(chain, t)[1][r]
    count, width = costs.shape
    slot, mass = layout[t, SLOT] + r * count, room.masses[0][layout[t, STATE] + r * width :]
    marks, prices, best, guide = room.marks[slot:], room.prices[0][slot:], -1, 0
    for v in range(count):
        if marks[v]:
            _mix(points[v], work, own)
            room.prices[1, slot + v] = room.prices[1, slot + v] / OVERCHARGED - _dot(own, mass)
            for c in range(width):
                charge = costs[v, c]
                costs[v, c] = own[c] + (charge - 2 * EPS * abs(own[c]) if charge else 0.0)
            prices[v] = _dot(costs[v], mass)
            best = v if best < 0 or prices[v] < prices[best] else best
            guide = v if marks[v] == GUIDING else guide
    _copy(costs[best], own)
    room.blame[layout[t, ENTRY] + r * layout[t, SIZE]] += prices[guide] - prices[best]
    for v in range(count):
        if marks[v]:
            soft = v == best or room.prices[1, slot + v] > room.prices[1, slot + guide]
            marks[v] = SOFT if soft else FIRM


def _exchange(
    chain: Any, room: Room, t: int, r: int, work: Array, costs: Array, own: Array
) -> None:
    """Write the cost of a row's cheapest point within intervals, and of moving each entry across.

    With one entry taking up the difference, the others are free of each other (Lagrangian
    relaxation). The room's policy records at which end of its interval each one is.
    """
    layout, points = chain[0], _layer(chain, t)[1][r]
    size, width = work.shape
    mass, at = room.masses[0][layout[t, STATE] + r * width :], layout[t, ENTRY] + r * size
    column, point, pivot = room.lines[0][:size], room.policy[at : at + size], 0
    for x in range(size):
        column[x] = _dot(work[x], mass)
    last = _pour(points[0], points[1], column, point)
    for x in range(size):
        if column[x] == last:
            point[x], pivot = points[0, x], x
    for c in range(width):
        for x in range(size):
            column[x] = work[x, c]
            across = (points[1, x] - points[0, x]) * (1 if point[x] == points[0, x] else -1)
            cost = across * (work[x, c] - work[pivot, c])
            costs[x, c] = cost - 4 * EPS * abs(cost)
        own[c] = _dual(point, column, work[pivot, c])


def _settle(chain: Any, room: Room, t: int, oracles: Any) -> None:
    """A layer's values from the next one's. Its costs become the excess over those values."""
    layout, successors, values = chain[0], _layer(chain, t)[0], room.values[0]
    rows, size, width = successors.shape
    listed, work = layout[t, KIND] == LISTED, room.work[: size * width].reshape(size, width)
    count, part = layout[t, COUNT] if listed else size, room.lines[5][:width]
    for r in range(rows):
        state, at = layout[t, STATE] + r * width, layout[t, ENTRY] + r * size
        own, mass = values[state : state + width], room.masses[0][state:]
        costs = room.costs[_part(layout, t, COST_START)].reshape(rows, count, width)[r]
        _gather(successors[r], values, work)
        if listed:
            _favour(chain, room, t, r, work, costs, own)
        else:
            _exchange(chain, room, t, r, work, costs, own)
        for v in range(count):
            if listed and not room.marks[layout[t, SLOT] + r * count + v]:
                continue
            before = _dot(own, mass)
            _fill(part, 0.0)
            _merge(chain, room, t, state, own if listed else part, costs[v], oracles)
            for c in range(0 if listed else width):
                own[c] += part[c] - (2 * EPS * (abs(own[c]) + abs(part[c])) if part[c] else 0.0)
            room.blame[at if listed else at + v] += max(before - _dot(own, mass), 0.0)
        for v in range(count if listed else 0):
            for c in range(width):
                costs[v, c] -= own[c]


def _fix(chain: Any, room: Room, t: int, gap: float, oracles: Any) -> bool:
    """Forbid the points, or the parts of intervals, whose excess is at least `gap`.

    Returns whether every row has a point left.
    """
    layout, points = chain[0], _layer(chain, t)[1]
    listed, rows, width = layout[t, KIND] == LISTED, layout[t, ROWS], layout[t, WIDTH]
    count = layout[t, COUNT] if listed else layout[t, SIZE]
    for r in range(rows):
        state, slot, left = layout[t, STATE] + r * width, layout[t, SLOT] + r * count, not listed
        costs = room.costs[_part(layout, t, COST_START)].reshape(rows, count, width)[r]
        for v in range(count):
            if listed and not room.marks[slot + v]:
                continue
            least = -np.inf
            if _dot(costs[v], room.masses[0][state:]) >= gap:
                least = _boxed(room.masses, state, costs[v])
                if (least < gap or not listed) and room.tally[BUDGET] > 0:
                    found = _least(chain, room, t, state, costs[v], FIRM, FREE, oracles)
                    least = max(least, found)
            if least < gap:
                left = True
            elif listed:
                room.marks[slot + v] = FORBIDDEN
            else:
                low, high = points[r, 0, v], points[r, 1, v]
                spare = SUM_MARGIN * (high - low) * gap / least + 2 * EPS * high
                if room.policy[layout[t, ENTRY] + r * count + v] == low:
                    points[r, 1, v] = min(high, low + spare)
                else:
                    points[r, 0, v] = max(low, high - spare)
        if not left:
            return False
    return True


def _begin(chain: Any, room: Room) -> None:
    """Mark the points nearest to the policy, and find the masses and the first choice."""
    layout, low, guide, high = chain[0], room.entries[0], room.entries[1], room.entries[2]
    for t in range(len(layout) - 1):
        points = _layer(chain, t)[1]
        rows, count, size = points.shape
        for r in range(rows):
            marks, least, nearest = room.marks[layout[t, SLOT] + r * count :], np.inf, 0
            for v in range(count):
                distance = 0.0 if marks[v] else np.inf
                for x in range(size):
                    distance += abs(points[r, v, x] - room.policy[layout[t, ENTRY] + r * size + x])
                if distance < least:
                    least, nearest = distance, v
                if marks[v] == FIRM and layout[t, KIND] != LISTED:
                    marks[v] = SOFT
            marks[nearest] = GUIDING
    _summary(chain, room)
    for k in range(len(guide)):
        guide[k] = room.policy[k] + CENTRED * (guide[k] - room.policy[k])
    for k in range(len(room.marks)):
        if room.marks[k] == FIRM:
            room.tally[CHARGING] = 1
    for k in range(len(low)):
        while layout[int(room.tally[FIRST_CHOICE]) + 1, ENTRY] <= k:
            room.tally[FIRST_CHOICE] += 1
        if low[k] < high[k]:
            break
    _forward(chain, guide, room.masses[0], room.gains, 0.0)
    _forward(chain, low, room.masses[1], room.gains, -1.0)
    _forward(chain, high, room.masses[2], room.gains, 1.0)


def tighten(chain: Any, room: Room, payoffs: Array, oracles: Any) -> float:
    """A lower bound on every allowed policy's total payoff, as far as that is negative.

    Totals are in units of the mass of a guide near the room's policy, a good one. Rows whose loss
    is negligible choose anew in each context, as do most once the budget is spent. The room's marks
    and the chain's intervals are narrowed to what a negative total may still use.
    """
    _begin(chain, room)
    layout, values = chain[0], room.values[0]
    first, last, total = int(room.tally[FIRST_CHOICE]), len(layout) - 1, 0.0
    _copy(payoffs, values[_states(layout, last)])
    for t in range(last - 1, first - 1, -1):
        if not _round_down(layout, t + 1, values, room.gains[t + 1]):
            return -np.inf
        if layout[t, KIND] == ORACLE:
            total = _relax(chain, room, t, values, FIRM, FREE, oracles)
        else:
            _settle(chain, room, t, oracles)
    if layout[first, KIND] != ORACLE:
        total = _boxed(room.masses, layout[first, STATE], values[_states(layout, first)])
    bound = total + room.tally[DEBT]
    for t in range(first, last if -np.inf < bound < 0 else first):
        if layout[t, KIND] != ORACLE and not _fix(chain, room, t, -SUM_MARGIN * bound, oracles):
            return 0.0
    return bound
