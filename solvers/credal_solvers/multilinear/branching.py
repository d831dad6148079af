"""Splitting a set of policies in two, at the row that is most to blame for a weak bound."""

from collections.abc import Iterator

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.multilinear.chain import Chain
from credal_solvers.multilinear.layout import ENTRY, FORBIDDEN, INTERVALS, LISTED
from credal_solvers.multilinear.passes import Bound, Choices

# A row with more points than this is split into two clusters, and not into one and the rest.
MAX_UNCLUSTERED = 4


def splits(chain: Chain, bound: Bound) -> Iterator[list[Choices]]:
    """Pairs of parts that cover a bound's choices: one for each layer, the most blamed first."""
    layout, choices, seen = chain.layout, bound.choices, set()
    entries = np.argsort(-np.nan_to_num(bound.blame), kind="stable")
    layers = layout[:, ENTRY].searchsorted(entries, "right") - 1
    for entry, t in zip(entries.tolist(), layers.tolist(), strict=True):
        if t in seen:
            continue
        _, _, point, slot, start, _, _, _, count, size, kind = layout[t].tolist()
        (row, x), parts = divmod(entry - start, size), []
        if kind == INTERVALS:
            parts = _split_interval(choices, point + row * count * size, size, x)
        elif kind == LISTED and not x:
            parts = _split_points(bound, chain.tables[t].points[row], slot + row * count)
        if parts:
            seen.add(t)
            yield parts


def _split_points(bound: Bound, points: Array, slot: int) -> list[Choices]:
    """Divide the points that are left to the row whose marks start at `slot`."""
    marks = bound.choices.marks
    own = np.flatnonzero(marks[slot : slot + len(points)])
    if len(own) < 2:
        return []
    near, one, other = _near(points[own], bound.prices[slot + own]), marks.copy(), marks.copy()
    one[slot + own[~near]] = other[slot + own[near]] = FORBIDDEN
    return [bound.choices._replace(marks=one), bound.choices._replace(marks=other)]


def _near(points: Array, prices: Array) -> Array:
    """A mask of the cheapest point and, among many, of those nearer to it than to the farthest."""
    best = prices.argmin()
    if len(points) > MAX_UNCLUSTERED:
        points = np.sqrt(points)  # Hellinger's distance, in which rare entries count
        near = ((points - points[best]) ** 2).sum(1)
        mask = near < ((points - points[near.argmax()]) ** 2).sum(1)
        if mask.any():
            return mask
    return np.arange(len(points)) == best


def _split_interval(choices: Choices, at: int, size: int, x: int) -> list[Choices]:
    """Halve what entry `x` can reach, in the row whose intervals start at `at`."""
    low, high = choices.points[at : at + 2 * size].reshape(2, size)
    least, most = max(low[x], 1 - high.sum() + high[x]), min(high[x], 1 - low.sum() + low[x])
    if most - least <= 4 * size * EPS * most:
        return []
    below, above = choices.points.copy(), choices.points.copy()
    below[at + size + x] = above[at + x] = (least + most) / 2
    return [choices._replace(points=below), choices._replace(points=above)]
