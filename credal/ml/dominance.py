"""Credal dominance between the classes of a naive model (Zaffalon 2002).

Take a row of feature values. Let `n` count a class, `N[i]` those of its rows that count for feature
`i`, and `a[i]` those with the row's value. If the prior gives the class the weight `t`, then

    least(t) = (n + t) * prod(a / (N + t))    and    most(t) = (n + t) * prod((a + t) / (N + t))

bound its joint probability with the row, up to a common factor. A rival dominates a class if the
rival's `least(s - t)` exceeds the class's `most(t)` for every `t` in `[0, s]`. The logarithm of
their ratio, called the margin here, is convex in `t`.
"""

import math
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from credal_solvers.arithmetic.rationals import Array, fraction
from credal_solvers.runtime.parallel import chunks

# The codes of a value that is missing, and of one that is no category. Categories count from 0.
MISSING, UNSEEN = -2, -1
# A margin in floats is off by less than this for each feature.
MARGIN_ATOL = 1e-12
# A margin whose sign is open after this many bisections is left to exact arithmetic.
BISECTIONS = 45
# About how many numbers are held at once.
NUMBERS = 2**20


class Side(NamedTuple):
    """One class in each of several comparisons: `n` as a column, and `a` and `N` by feature."""

    size: Array
    matches: Array
    totals: Array

    def at(self, rows: Any) -> "Side":
        return Side(*(part[rows] for part in self))


class Counts:
    """How often each class came with each value.

    The tables have a column for each class. Each feature has a row for `MISSING`, one for `UNSEEN`,
    and then one for each category.

    Args:
        codes: The training rows.
        labels: Their classes, as indices.
        sizes: Each feature's number of categories.
        s: The strength of the priors.
        cautious: Whether a missing value may be any category, or else is left out.
    """

    def __init__(
        self, codes: Array, labels: Array, sizes: list[int], s: Any, cautious: bool
    ) -> None:
        self._s, self._typed_s, self._cautious = float(s), fraction(s), cautious
        self._sizes, self._classes = np.array(sizes), np.bincount(labels)
        self._starts = np.cumsum(self._sizes + 2) - self._sizes
        self._features = np.arange(len(sizes)).repeat(self._sizes + 2)
        shape = len(self._features), len(self._classes)
        cells = (codes + self._starts) * shape[1] + labels[:, None]
        self._low = np.bincount(cells.ravel("K"), minlength=math.prod(shape)).reshape(shape)
        missing = self._low[self._starts + MISSING]
        self._observed = self._classes - missing
        self._low[self._starts + MISSING] = 0
        # `_low` counts the sure matches, and `_high` those that a missing value may hide too.
        self._high = self._low + cautious * missing[self._features]
        self._totals = self._observed + cautious * missing

    def log_joint(self, codes: Array) -> Array:
        """Under the prior that spreads `s` evenly, with missing and unseen values left out."""
        weight, sizes = self._s / len(self._classes), self._sizes.clip(1)[self._features, None]
        logs = np.log((self._low + weight / sizes) / (self._observed[self._features] + weight))
        logs[self._starts + MISSING] = logs[self._starts + UNSEEN] = 0
        return np.log(self._classes + weight) + self._indicators(codes) @ logs

    def undominated(self, codes: Array) -> Array:
        """The mask of the classes that each row keeps.

        `least` falls with `t` and `most` rises. So their values at the ends of `[0, s]` settle most
        comparisons, at the cost of naive Bayes itself.
        """
        s, (count, k), n = self._s, codes.shape, len(self._classes)
        # The logs of `least(s)` and `least(0)`, and of `most(s)` at its highest and at its lowest
        # over the ways to fill in the missing values.
        ends = [
            (np.log(self._classes + t), self._logs(matches, t, extreme))
            for matches, t, extreme in (
                (self._low, s, np.min),
                (self._low, 0, np.min),
                (self._high + s, s, np.max),
                (self._high + s, s, np.min),
            )
        ]
        kept, error = np.empty((count, n), bool), MARGIN_ATOL * (k + 1)
        completions = cache(self._worst_completions)
        for part in chunks(count, k + n * n, NUMBERS):
            indicators = self._indicators(codes[part])
            floor, top_floor, ceiling, low_ceiling = (prior + indicators @ t for prior, t in ends)
            if not self._cautious:  # with no feature left, `least` rises
                floor = np.minimum(floor, top_floor)
            alive = ceiling >= floor.max(-1, keepdims=True) - error
            # At `t = s` a rival can win only if its `least(0)` is above the class's `most(s)`.
            at, classes = np.nonzero(
                alive & (low_ceiling < top_floor.max(-1, keepdims=True) + error)
            )
            # Dominance is transitive, so a class that is out need not be tried as a rival.
            may_win = alive[at] & (top_floor[at] > low_ceiling[at, classes, None] - error)
            pairs, rivals = np.nonzero(may_win & (np.arange(n) != classes[:, None]))
            for few in chunks(len(pairs), k, NUMBERS // 8):
                contests = np.stack([at[pairs[few]], rivals[few], classes[pairs[few]]])
                row, rival, own = contests[:, alive[contests[0], contests[2]]]
                beaten = self._dominates(codes[part][row], rival, own, completions)
                alive[row[beaten], own[beaten]] = False
            kept[part] = alive
        return kept

    def _indicators(self, codes: Array) -> Any:
        """A sparse matrix that sums each row's entries of a table."""
        places, k = (codes + self._starts).ravel(), codes.shape[1]
        entries = np.ones(len(places)), places, np.arange(0, len(places) + 1, k)
        return sparse.csr_array(entries, (len(codes), len(self._features)))

    def _logs(self, matches: Array, t: float, extreme: Any) -> Array:
        """`log(matches / (N + t))`. A missing value takes the extreme category, or is left out."""
        totals = self._totals[self._features] + t
        with np.errstate(divide="ignore"):  # a class with no observed value has no matches either
            logs = np.log(matches / np.where(totals > 0, totals, 1))
        for start, size in zip(self._starts, self._sizes, strict=True):
            categories = logs[start : start + size] if size else logs[start + UNSEEN, None]
            logs[start + MISSING] = extreme(categories, 0) if self._cautious else 0
        return logs

    def _dominates(self, codes: Array, rivals: Array, classes: Array, completions: Any) -> Array:
        """Whether each rival dominates its class, however the row is completed."""
        owners, wins = np.arange(len(codes)), np.ones(len(codes), bool)
        if self._cautious and (codes == MISSING).any():
            owners, codes = self._completed(codes, rivals, classes, completions)
        used = codes != MISSING
        rival, own = (
            Side(
                self._classes[c, None],
                table[codes + self._starts, c[:, None]],
                self._totals.T[c],
            )
            for table, c in ((self._low, rivals[owners]), (self._high, classes[owners]))
        )
        wins[owners[~self._has_margin(rival, own, used)]] = False
        return wins

    def _completed(
        self, codes: Array, rivals: Array, classes: Array, completions: Any
    ) -> tuple[Array, Array]:
        """Each row's index and a copy of it, for each of the worst ways to fill in its gaps."""
        n = len(self._classes)
        pairs, which = np.unique(rivals * n + classes, return_inverse=True)
        lists = [completions(*divmod(pair, n)) for pair in pairs.tolist()]
        lengths = np.array(list(map(len, lists)))
        tries = np.where((codes == MISSING).any(-1), lengths[which], 1)
        owners, nth = np.nonzero(np.arange(tries.max()) < tries[:, None])
        fills = np.vstack(lists)[(lengths.cumsum() - lengths)[which[owners]] + nth]
        return owners, np.where(codes[owners] == MISSING, fills, codes[owners])

    def _worst_completions(self, rival: int, own: int) -> Array:
        """Rows of categories, one of which is the worst for the rival at each `t` in `[0, s]`."""
        # A rival that lacks a category is never tried on a row in which that feature is missing.
        offsets, scales = self._high[:, own], self._low[:, rival].clip(1)
        features = map(slice, self._starts, self._starts + self._sizes)
        walks = [_upper_envelope(offsets[at], scales[at], self._s) for at in features]
        turns = np.unique(np.concatenate([starts for starts, _ in walks]))
        return np.stack(
            [best[starts.searchsorted(turns, "right") - 1] for starts, best in walks], 1
        )

    def _has_margin(self, rival: Side, own: Side, used: Array) -> Array:
        """Whether the margin is positive on all of `[0, s]`, by bisection on its slope.

        The margin is convex, so its tangent bounds it on the bracket of its minimum.
        """
        s, (count, k) = self._s, used.shape
        wins, rows, error = np.zeros(count, bool), np.arange(count), MARGIN_ATOL * (k + 1)
        low, high, t = np.zeros(count), np.full(count, s), np.full(count, s)
        for _ in range(BISECTIONS):
            margin, slope = _margin(rival.at(rows), own.at(rows), used[rows], t[:, None], s)
            low, high = np.where(slope > 0, (low, t), (t, high))
            wins[rows] = margin - abs(slope) * (high - low) > error
            open_ = ~wins[rows] & (margin >= -error)
            rows, low, high = rows[open_], low[open_], high[open_]
            if (low == high).all():
                break
            t = (low + high) / 2
        exactly = cache(_has_margin_exactly)
        for row in rows.tolist():
            sides = (
                (side.size[row].item(), *(tuple(a[row, used[row]].tolist()) for a in side[1:]))
                for side in (rival, own)
            )
            wins[row] = exactly(*sides, self._typed_s)
        return wins


def _upper_envelope(offsets: Array, scales: Array, s: float) -> tuple[Array, Array]:
    """Which line `(offset + t) / scale` is highest from each `t` on, within `[0, s]`."""
    starts, best = [0.0], [np.lexsort((scales, -offsets / scales))[0]]
    while len(steeper := np.flatnonzero(scales < scales[top := best[-1]])):
        gains = offsets[top] * scales[steeper] - offsets[steeper] * scales[top]
        crossings = gains / (scales[top] - scales[steeper])
        if crossings[first := np.lexsort((scales[steeper], crossings))[0]] > s:
            break
        starts.append(crossings[first])
        best.append(steeper[first])
    return np.array(starts), np.array(best)


def _margin(rival: Side, own: Side, used: Array, t: Array, s: float) -> tuple[Array, Array]:
    """The margin at `t`, and its derivative."""
    rest = s - t
    spread, matches, totals = (
        np.where(used, a, 1) for a in (rival.totals + rest, own.matches + t, own.totals + t)
    )
    factors = np.where(used, rival.matches, 1) / spread * totals / matches
    margin = np.log((rival.size + rest) / (own.size + t))[:, 0] + np.log(factors).sum(-1)
    slopes = (used * (1 / spread + 1 / totals - 1 / matches)).sum(-1)
    return margin, slopes - (1 / (rival.size + rest) + 1 / (own.size + t))[:, 0]


def _has_margin_exactly(rival: tuple[Any, ...], own: tuple[Any, ...], s: Fraction) -> bool:
    """Without its denominators the margin is a polynomial, which must be positive on `[0, s]`.

    Sturm's theorem counts its roots there.
    """
    from flint import fmpq, fmpq_poly

    t, end = fmpq_poly([0, 1]), fmpq(s.numerator, s.denominator)
    least, most = rival[0] + end - t, own[0] + t
    for matches, total, own_matches, own_total in zip(*rival[1:], *own[1:], strict=True):
        least, most = least * matches, most * (total + end - t)
        if own_matches != own_total:  # which would cancel, and may both vanish at 0
            least, most = least * (own_total + t), most * (own_matches + t)
    chain = [least - most, (least - most).derivative()]
    if chain[0](0) <= 0 or chain[0](end) <= 0:
        return False
    while chain[-1].degree() > 0:
        chain.append(-(chain[-2] % chain[-1]))

    def changes(x: Any) -> int:
        signs = [value > 0 for link in chain if (value := link(x)) != 0]
        return sum(a != b for a, b in pairwise(signs))

    return changes(0) == changes(end)
