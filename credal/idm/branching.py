"""Branch and bound for the prior under which a statistic is most likely to be below a value.

By Hoelder's inequality, any event's probability times `prod(gamma(shapes))` is log-convex in the
Dirichlet shapes. So the probabilities at the corners of a set of priors give an upper limit for
those inside it. Where the probability is near one, or the corners are too many, a tangent gives a
lower limit on the probability of the complement instead.

The sets are boxes in stick-breaking coordinates: each atom of a block takes a share of what the
atoms before it have left. The prior is multilinear in the shares, so the priors of a box lie in the
convex hull of its corners' priors.

docs/idm-proofs.md proves each limit.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from credal.idm.family import Family
from credal.idm.laws import Law, by_quadrature
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.special import log_convex

# The search stops when no prior can beat the best one's logit by more than this.
LOGIT_GAP = 1e-10
# The logits beyond which a probability cannot be told from 0 or 1.
FLOAT_DEPTH, QUADRATURE_DEPTH = 700.0, 30.0
# A box with more corners than this is bounded by tangents and monotonicity alone.
MAX_CORNERS = 256
# Once the probability exceeds a half, tangents take over from this many corners on.
FEW_CORNERS = 4
MAX_KEPT_LAWS = 10_000


class Box(NamedTuple):
    """The least and the greatest share of each atom. A block's last atom takes all that is left."""

    low: Array
    high: Array


class BoxSearch:
    """A partition of a family's priors into boxes, each with a logit that none of them exceeds.

    The value `x` may fall between calls, since every limit found so far then still holds.

    Attributes:
        best: The `t` with most probability below the last `x`, of those tried.
        work: The number of probabilities computed so far.
    """

    def __init__(self, family: Family, start: Array) -> None:
        self.family, self.best, self.work = family, start, 0
        # With the heavy atoms first, a box around `start` is thin in few directions.
        orders = [atoms[np.argsort(-start[atoms], kind="stable")] for atoms, _ in family.blocks]
        self.atoms, ends = np.concatenate(orders), np.cumsum([len(order) for order in orders])
        self.spans = [
            (slice(end - len(atoms), end), total)
            for end, (atoms, total) in zip(ends, family.blocks, strict=True)
        ]
        self.counts, self.falling = family.counts[self.atoms], family.falling[self.atoms]
        quadrature = by_quadrature(family.exact(family.centre()))
        self.depth = QUADRATURE_DEPTH if quadrature else FLOAT_DEPTH
        whole = Box(np.zeros(len(self.atoms)), np.ones(len(self.atoms)))
        whole.low[ends - 1] = 1
        self._order = count()
        # Minus the limit, a tie-breaker, the `x` for which the limit was found, and the box.
        self._heap = [(-math.inf, 0, math.nan, whole)]
        self._laws: dict[bytes, Law | None] = {}
        self._logits: dict[bytes, float] = {}
        self._x, self._most = math.nan, -math.inf

    def ceiling(self, x: float, enough: float, may_split: Callable[[], bool]) -> float:
        """A logit of being below `x` that no prior exceeds.

        It splits the box with the highest limit until that is at most `enough`, or is within
        `LOGIT_GAP` of what `best` attains, or until `may_split` says no.
        """
        self._x, self._most, self._logits = x, -math.inf, {}
        self._try(self.best[self.atoms])
        while self._most < self.depth:
            minus_limit, _, found_at, box = self._heap[0]
            limit, to_beat = -minus_limit, max(self._most + LOGIT_GAP, enough, 1 - self.depth)
            if limit <= to_beat or (found_at == x and not may_split()):
                return max(limit, self._most)
            heapq.heappop(self._heap)
            if found_at == x:
                for half in self._halves(box):
                    heapq.heappush(self._heap, (-limit, -next(self._order) - 1, math.nan, half))
            else:  # a new half, or a box whose limit is for an earlier `x`
                limit = min(limit, self._limit(box, to_beat))
                heapq.heappush(self._heap, (-limit, next(self._order) + 1, x, box))
        return math.inf

    def _whole(self, t: Array) -> Array:
        """Every atom's `t`, from that of the searched ones."""
        whole = self.family.start.copy()
        whole[self.atoms] = t
        return whole

    def _logit(self, t: Array, lowered: Array | None = None) -> float:
        """The logit at `t`, or NaN. With a mask of `lowered` atoms, it is that of the minorant."""
        minorant = lowered is not None and lowered.any()
        key = t.tobytes() + (np.asarray(lowered).tobytes() if minorant else b"")
        if key not in self._logits:
            if key not in self._laws:
                if len(self._laws) > MAX_KEPT_LAWS:
                    self._laws.clear()
                shapes, mask = self.family.counts + self._whole(t), np.zeros(len(self.best), bool)
                mask[self.atoms] = lowered
                self._laws[key] = (
                    self.family.minorant(shapes, mask) if minorant else self.family.law(shapes)
                )
            law, self.work = self._laws[key], self.work + 1
            try:
                self._logits[key] = law.logit(self._x) if law else math.nan
            except ArithmeticError:  # this point proves nothing, but others may
                self._logits[key] = math.nan
        return self._logits[key]

    def _try(self, t: Array) -> float:
        """The logit of a prior of the family, which is kept if it is the best so far."""
        if (logit := self._logit(t)) > self._most:
            self._most, self.best = logit, self._whole(t)
        return logit

    def _masses(self, own: Array, earlier: Array) -> Array:
        """Each atom's `t`, if it takes its share in `own` and those before it took `earlier`."""
        t = own.copy()
        for span, total in self.spans:
            t[span] *= total * np.append(1, np.cumprod(1 - earlier[span][:-1]))
        return t

    def _corners(self, box: Box, most: int) -> Array | None:
        """The distinct priors at the corners, or None if they are more than `most`."""
        corners: list[tuple[float, ...]] = [()]
        for span, total in self.spans:
            sticks = [(corner, total) for corner in corners]
            for ends in zip(box.low[span].tolist(), box.high[span].tolist(), strict=True):
                sticks = list(
                    dict.fromkeys(
                        ((*t, left * share), left * (1 - share))
                        for t, left in sticks
                        for share in ends
                    )
                )
                if len(sticks) > most:
                    return None
            corners = [t for t, _ in sticks]
        return np.array(corners)

    def _losses(self, middle: Array, width: Array) -> tuple[Array, Array]:
        """Roughly what each atom's range adds to a limit: by convexity, and if it is frozen.

        This only guides the choice of a bound and of a cut. No proof rests on it.
        """
        shapes = np.maximum(self.counts + middle, 1e-100)
        moved = np.where(self.falling, width, shapes + width / 2)
        return width**2 * log_convex.curvature(shapes) / 8, moved / (shapes + 0.3)

    def _limit(self, box: Box, to_beat: float) -> float:
        """A logit that no prior in the box exceeds.

        The bound from convexity is infinite if a shape can vanish, and weak near that. Such an
        atom is *frozen* at the most that it has anywhere in the box. If the atom is falling, that
        can only raise the probability. If not, the statistic is replaced by its minorant, which is
        never larger and for which the atom is falling.
        """
        low, high = self._masses(box.low, box.high), self._masses(box.high, box.low)
        middle = self._masses(shares := (box.low + box.high) / 2, shares)
        vanishing = self.counts + low == 0
        convex, monotone = self._losses((low + high) / 2, high - low)
        corners = self._corners(box, MAX_CORNERS if self._most < 0 else FEW_CORNERS)
        # The masks of frozen atoms to try: none, if that is allowed, and those that gain by it.
        choices = [] if vanishing.any() else [np.zeros_like(vanishing)]
        if (frozen := vanishing | (monotone < 4 * convex)).any():
            choices.append(frozen)
        for corner in [middle] if corners is None else corners:
            self._try(corner)

        def limits() -> Iterator[float]:
            for frozen in choices:
                if corners is not None:
                    yield self._by_corners(np.where(frozen, high, corners), frozen, to_beat)
                    continue
                for point in (self.best[self.atoms], middle):
                    yield self._by_tangent(low, high, point, frozen)
            if corners is None:
                yield self._logit(high, ~self.falling)

        least = math.inf
        for limit in limits():
            if (least := limit if limit < least else least) <= to_beat:  # NaN is no limit
                break
        return least

    def _by_corners(self, corners: Array, frozen: Array, to_beat: float) -> float:
        """A limit on the logit in the hull of the corners."""
        lowered = frozen & ~self.falling
        logits = np.array([self._logit(corner, lowered) for corner in corners])
        if np.isnan(logits).any():
            return math.nan
        shapes = (self.counts + corners)[:, np.ptp(corners, axis=0) > 0]
        below = log_expit(np.maximum(logits, -self.depth))
        limit = _logit_of(log_convex.ceiling(shapes, below, float(log_expit(to_beat))))
        if limit <= to_beat or not 0 < logits.max() < self.depth:
            return limit
        # Above a half, a lower limit on the complement's probability may be tighter.
        if not (centre := self._logit(corners.mean(0), lowered)) < self.depth:
            return limit
        rest = log_convex.floor(shapes, log_expit(-logits), float(log_expit(-centre)))
        return min(limit, -_logit_of(rest))

    def _by_tangent(self, low: Array, high: Array, point: Array, frozen: Array) -> float:
        """A limit on the logit of the priors between `low` and `high`, from a tangent at `point`.

        The tangent gives a lower limit on the log-probability of the complement, as a sum of one
        concave term for each atom. Each term lies above its chord, and the least sum of the chords
        over the block's simplex is a fractional knapsack problem.
        """
        moving, lowered = ~frozen & (high > low), frozen & ~self.falling
        point = np.where(moving, point, high)
        shapes = self.counts + point
        if not (shapes[moving].all() and (logit := self._logit(point, lowered)) < self.depth):
            return math.nan
        steps = log_convex.STEP * np.diag(shapes)[moving]
        near = [[self._logit(point + side * step, lowered) for step in steps] for side in (-1, 1)]
        if not (np.array(near) < math.inf).all():
            return math.nan
        rest, ends = log_expit(-logit), np.zeros((2, len(low)))
        ends[:, moving] = log_convex.changes(
            (self.counts + np.array([low, high]))[:, moving],
            shapes[moving],
            *(log_expit(-np.array(near)) - rest),
        )
        slopes, t = (ends[1] - ends[0]) / np.where(moving, high - low, 1), low.copy()
        for span, total in self.spans:
            order = span.start + slopes[span].argsort()
            filled = np.minimum((high - low)[order].cumsum(), max(total - low[span].sum(), 0))
            t[order] += np.diff(filled, prepend=0)
        self._try(t)
        return -_logit_of(min(rest + ends[0].sum() + slopes @ (t - low), 0))

    def _halves(self, box: Box) -> tuple[Box, Box]:
        """The box, cut across the share whose range costs most."""
        middle = (box.low + box.high) / 2
        centre, costs = self._masses(middle, middle), np.zeros(len(middle))
        for at in np.flatnonzero(box.high > box.low):
            moved = middle.copy()
            moved[at] = box.high[at]
            width = 2 * abs(self._masses(moved, moved) - centre)
            costs[at] = np.minimum(*self._losses(centre, width)).sum()
        at, low, high = costs.argmax(), box.low.copy(), box.high.copy()
        low[at] = high[at] = middle[at]
        return Box(box.low, high), Box(low, box.high)


def _logit_of(log: float) -> float:
    """The logit of a probability, from its log."""
    return float(log - math.log(-math.expm1(log))) if log < 0 else math.inf
