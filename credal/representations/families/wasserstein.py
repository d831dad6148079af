"""Wasserstein balls: the distributions that a centre can be moved to within a budget.

A lower expectation is the LP relaxation of a multiple-choice knapsack problem, in which each source
of mass chooses where to go. The greedy method solves it (Sinha and Zoltners 1979).
"""

from heapq import heapify, heappop, heapreplace
from typing import Any

import numpy as np

from credal.errors import TooLargeError
from credal.representations.base import Pair, Representation, Traits
from credal.representations.batches import as_rows
from credal.representations.closed_form import Allocation, ClosedForm, frozen, normalised
from credal.representations.greedy import DISTANCE_RANGE, TRANSPORT, Rule
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Array, floats, fraction, fractions
from credal_solvers.arithmetic.rounding import Precision
from credal_solvers.arithmetic.row_sorting import ascending
from credal_solvers.arithmetic.row_sums import SUM_RTOL, previous, running, total
from credal_solvers.arithmetic.tolerances import OVERFLOW, UNDERFLOW
from credal_solvers.lp.cone import Cone
from credal_solvers.runtime.jit import run
from credal_solvers.runtime.parallel import chunks

# The most moves that a cone may have, since each is a variable of its LPs.
CONE_MOVES = 40_000
# Hulls are bisected, for at most so many rounds, while one has more than so many edges in doubt.
BISECTIONS, FEW_EDGES = 20, 12
# Reordering the arithmetic would undo the compensated sum in `_paid`.
NUMBA_OPTIONS = {"fastmath": False}


class Wasserstein(ClosedForm):
    """`{plan.sum(0) : plan >= 0, plan.sum(1) = p, sum(plan * cost) <= radius}`.

    The data are centres `(..., n)`, radii `(..., 1)`, and the position of each set's table in
    `costs`, so that a batch with one table holds it once.
    """

    kind = "Wasserstein ball"
    traits = Traits(closed_form=True, two_monotone=False, sums_of_data=False)
    quick_outcome_bounds = True
    shared = ("costs",)

    def __init__(self, centre: Array, radius: Array, costs: Array, precision: Precision) -> None:
        """The shapes are `(..., n)`, `(..., 1)` and `(..., n, n)`, and they broadcast."""
        n, shape = centre.shape[-1], np.broadcast_shapes(centre.shape[:-1], costs.shape[:-2])
        self.costs = frozen(costs.reshape(-1, n, n))
        tables = np.arange(len(self.costs)).reshape(*costs.shape[:-2], 1)
        data = tuple(np.broadcast_to(a, (*shape, a.shape[-1])) for a in (centre, radius, tables))
        super().__init__(n, shape, data, precision)

    @property
    def width(self) -> int:
        """Each cost is looked at, but that is far quicker than a number's share of a formula."""
        return self.n * (1 + self.n // 64)

    def mended(self, *data: Array) -> tuple[Array, ...]:
        centre, radius, tables = data
        return normalised(centre), radius, tables.astype(np.intp)

    def cone(self) -> Cone:
        """A variable for each move that is allowed, and one for the total mass."""
        centre, radius, (table,) = self.typed.data
        costs, n = self.costs[table], self.n
        sources, targets = np.nonzero((costs < np.inf) & (centre > 0)[:, None])
        if (count := len(sources)) > CONE_MOVES:
            raise TooLargeError(
                f"this needs an LP with a variable for each of the Wasserstein ball's {count:,} "
                f"moves, and the limit is {CONE_MOVES:,}. Bounds have no such limit"
            )
        moves, ones = np.arange(count), np.ones(count)
        rows = Matrix.blocks(
            [
                [Matrix(sources, moves, ones, (n, count)), -Matrix.of(centre[:, None])],
                [-Matrix.of(costs[sources, targets][None]), Matrix.of(radius[None])],
            ]
        )
        return Cone(Matrix(targets, moves, ones, (n, count + 1)), rows, np.arange(n + 1) < n)

    def includes_if(self, inner: Representation) -> list[Pair] | None:
        """A ball holds one with the same centre, no larger radius and no smaller costs."""
        if not isinstance(inner, Wasserstein):
            return None
        (centre, radius, (table,)), (other, smaller, (its,)) = self.typed.data, inner.typed.data
        costs, dearer = self.costs[table], inner.costs[its]
        if costs.dtype != dearer.dtype:
            costs, dearer = fractions(costs), fractions(dearer)
        nested = (centre == other).all() and (smaller <= radius).all() and (costs <= dearer).all()
        return [] if nested else None

    def allocate(self, gambles: Array) -> Allocation:
        """Each source's mass lies on one outcome, but for a part of one source's, which is last."""
        centre, radius, tables = self.data
        arguments = gambles, ascending(gambles), centre, radius, tables, self.costs
        if gambles.dtype == object:
            return Allocation(*_transport(*arguments, _AsTyped(self.costs), 0)[:2])
        steps = max(len(gambles), len(centre)) * self.n * (self.n + 20)
        return Allocation(*run(_transport, steps, *arguments, self.costs, SUM_RTOL))

    def greedy_rule(self) -> Rule | None:
        """Only for sets that share one table of costs."""
        centre, radius, tables = self.data
        if not tables.size or tables.min() < tables.max():
            return None
        inward, radius = floats(self.costs[tables.flat[0]]).T.reshape(1, -1), as_rows(radius)
        for sizes in (inward[inward < np.inf], radius):
            if ((sizes > DISTANCE_RANGE) | ((sizes > 0) & (sizes < 1 / DISTANCE_RANGE))).any():
                return None
        return Rule(TRANSPORT, as_rows(centre), inward, radius)

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        centre, radius, tables = self.data
        which = tables[:, 0] if len(self.costs) > 1 else slice(None)
        parts = chunks(self.n, centre.size)
        if sign > 0:
            others = ~np.eye(self.n, dtype=bool)
            exits = [
                self.costs[which, at].min(-1, where=others[at], initial=np.inf) for at in parts
            ]
            bounds, errors = _least_kept(centre, radius, np.hstack(exits))
        else:
            inward = (self.costs[which, :, at].swapaxes(1, 2) for at in parts)
            bounds, errors = np.hstack([_most_gathered(centre, radius, c) for c in inward]), 0.0
        if centre.dtype == object:
            return bounds, None
        return bounds, np.where((radius > 0) & (radius < UNDERFLOW), np.inf, errors)


def _least_kept(p: Array, radius: Array, exits: Array) -> tuple[Array, Array | float]:
    """Each outcome's mass once the budget is spent on its cheapest move out, and its error."""
    free, priced = exits == 0, (exits > 0) & (exits < np.inf)
    prices = np.where(priced, exits, 1)
    rest = p * ~free - priced * radius / (fractions(prices) if p.dtype == object else prices)
    errors = 0.0 if p.dtype == object else SUM_RTOL * p * (priced & (rest > -SUM_RTOL * p))
    return np.maximum(rest, 0), errors


def _most_gathered(p: Array, radius: Array, inward: Array) -> Array:
    """Each target's mass once the nearest sources have sent theirs: a fractional knapsack.

    `inward` has a row of costs for each target. The sum is at least the radius over the last cost
    that was paid, so the subtraction here takes none of its digits.
    """
    order = inward.argsort(-1)
    costs = np.take_along_axis(inward, order, -1)
    masses = np.take_along_axis(p[:, None], order, -1) * (costs < np.inf)
    priced = (costs > 0) & (costs < np.inf)
    prices = np.where(priced, costs, 1)
    prices = fractions(prices) if p.dtype == object else prices
    left = radius[..., None] - previous(running(masses * prices * priced))
    sent = np.where(priced, np.minimum(np.maximum(left, 0) / prices, masses), masses)
    return np.minimum(total(sent), 1)


class _AsTyped:
    """An array whose entries become `Fraction`s as they are read. Most costs never are."""

    def __init__(self, values: Array) -> None:
        self._values = values

    def __getitem__(self, index: Any) -> Any:
        part = self._values[index]
        return _AsTyped(part) if isinstance(part, np.ndarray) else fraction(part)


def _transport(
    gambles: Array,
    orders: Array,
    centres: Array,
    radii: Array,
    tables: Array,
    costs: Array,
    typed: Any,
    rounding: float,
) -> tuple[Array, Array, Array, Array]:
    """The fields of an `Allocation`, in floats or, if `rounding` is zero, in `Fraction`s.

    Floats lie in the same order as the numbers that they stand for. So `costs` serves to compare,
    and `typed`, which has the same entries in the gambles' type, to calculate.

    By duality, an error in the budget changes a bound by at most its product with the slope at
    which the budget ran out. A relative error in the slopes does the same to the whole budget.
    """
    count, n = max(len(gambles), len(centres)), gambles.shape[1]
    masses, outcomes = np.zeros((count, n + 1), gambles.dtype), np.zeros((count, n + 1), np.intp)
    errors, regret = np.zeros((count, n + 1)), np.zeros(count)
    hulls, ends = np.empty(n * (n + 1) // 2, np.int32), np.zeros(n + 1, np.intp)
    for row in range(count):
        g, s = row % len(gambles), row % len(centres)
        f, p, radius, table = gambles[g], centres[s], radii[s, 0], tables[s, 0]
        cost, at = typed[table], outcomes[row]
        points = _lower_hulls(f, orders[g], p, costs[table], cost, hulls, ends)
        source, left, slope = _spend(f, p, radius, cost, hulls, ends, at, rounding)
        masses[row, :n] = p
        if source >= 0:
            step = cost[source, at[n]] - cost[source, at[source]]
            masses[row, n] = min(left / step, p[source])
            masses[row, source] -= masses[row, n]
            if rounding:
                errors[row, n] = errors[row, source] = min(rounding * radius / step, p[source])
        if rounding and radius:
            lost = radius < UNDERFLOW or (source >= 0 and masses[row, n] < UNDERFLOW)
            lost |= f[orders[g, -1]] - f[orders[g, 0]] == np.inf
            regret[row] = np.inf if lost else (rounding + 4 * EPS * points) * (slope * radius)
    return masses, outcomes, errors, regret


def _lower_hulls(
    f: Array, order: Array, p: Array, costs: Array, typed: Any, hulls: Array, ends: Array
) -> int:
    """Write the falling part of each source's lower convex hull of the points `(cost, payoff)`.

    That of source `i` is `hulls[ends[i] : ends[i + 1]]`, from the least payoff to the best outcome
    that costs nothing. This is the monotone chain (Andrew 1979). Returns the most points that
    entered one chain, each of which may add a rounding to its slopes.
    """
    slopes, most = np.zeros(len(f), f.dtype), 0
    for i in range(len(f)):
        hull, size, points, cheapest = hulls[ends[i] :], 0, 0, np.inf
        row = costs[i]
        for j in order[: len(f) if p[i] else 0]:
            if row[j] < cheapest:
                cheapest, cost = row[j], typed[i, j]
                while size:
                    last = hull[size - 1]
                    slopes[size] = (f[j] - f[last]) / (typed[i, last] - cost)
                    if f[j] > f[last] and (size == 1 or slopes[size] > slopes[size - 1]):
                        break
                    size -= 1
                hull[size] = j
                size, points = size + 1, points + 1
                if not cheapest:
                    break
        ends[i + 1], most = ends[i] + size, max(most, points)
    return most


def _spend(
    f: Array, p: Array, radius: Any, cost: Any, hulls: Array, ends: Array, at: Array, rounding: Any
) -> tuple[int, Any, Any]:
    """Move the sources along the steepest edges of their hulls, and write where they end in `at`.

    Returns the source whose next edge is too dear, or -1, and what is left of the budget. That
    edge leads to `at[-1]`. The third result is the slope where the budget comes within `rounding`
    of its end, which is infinite if some slope was out of the range of floats.
    """
    n = len(f)
    left, lost, marginal, margin = radius, 0 * radius, 0 * radius, rounding * radius
    places = _head_start(f, p, radius - radius / 1000, cost, hulls, ends)
    for i in range(n):
        at[i] = hulls[places[i]] if p[i] else i
        left, lost = _paid(left, lost, p[i] * cost[i, at[i]])
    edges = [_edge(f, cost, hulls, i, places[i]) for i in range(n) if places[i] > ends[i]]
    heapify(edges)
    while edges:
        rate, i, place = edges[0]
        price = p[i] * (cost[i, hulls[place]] - cost[i, at[i]])
        if not UNDERFLOW < -rate < OVERFLOW:
            marginal = np.inf
        if price + margin >= left + lost:
            marginal = max(marginal, -rate)
        if price >= left + lost:
            at[n] = hulls[place]
            return i, left + lost, marginal
        left, lost = _paid(left, lost, price)
        at[i] = hulls[place]
        if place > ends[i]:
            heapreplace(edges, _edge(f, cost, hulls, i, place))
        else:
            heappop(edges)
    return -1, left + lost, marginal


def _head_start(f: Array, p: Array, budget: Any, cost: Any, hulls: Array, ends: Array) -> Array:
    """Places on the hulls that the greedy method passes within the budget, by bisection on slopes.

    A convex cost can put half of all moves on the hulls, which is too many to take one by one.
    """
    near, far = ends[1:] - 1, ends[:-1].copy()
    for _ in range(BISECTIONS):
        longest = 0
        for i in range(len(f)):
            longest = i if near[i] - far[i] > near[longest] - far[longest] else longest
        if near[longest] - far[longest] <= FEW_EDGES:
            break
        rate = _edge(f, cost, hulls, longest, (near[longest] + far[longest] + 1) // 2)[0]
        places, spent = near.copy(), 0 * budget
        for i in range(len(f)):
            low = far[i]
            while low < places[i]:
                middle = (low + places[i] + 1) // 2
                if _edge(f, cost, hulls, i, middle)[0] <= rate:
                    places[i] = middle - 1
                else:
                    low = middle
            if p[i]:
                spent += p[i] * cost[i, hulls[places[i]]]
        near, far = (places, far) if spent < budget else (near, places)
    return near


def _paid(left: Any, lost: Any, price: Any) -> tuple[Any, Any]:
    """What is left after a payment, and the total that rounding has taken from it (Kahan 1965)."""
    rest = left - price
    return rest, lost + (left - rest - price)


def _edge(f: Array, cost: Any, hulls: Array, i: int, place: int) -> tuple[Any, int, int]:
    """The change in payoff per unit of cost on leaving `place`, the source, and the next place."""
    here, there = hulls[place], hulls[place - 1]
    return (f[there] - f[here]) / (cost[i, there] - cost[i, here]), i, place - 1
