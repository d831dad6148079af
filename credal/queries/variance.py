"""The least and the greatest variance in a set, from its lower expectations and their members."""

from fractions import Fraction

import numpy as np

from credal.representations.base import Representation
from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.row_sums import pick, total
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import Workers

# A float search for a variance ends when no member can be better by this share.
SEARCH_RTOL = RTOL / 100
# Floats are too coarse between two payoffs that differ by less than this share.
CROWDED = 1e-6


def variances(sets: Representation, gambles: Array, workers: Workers) -> tuple[Array, Array]:
    """The least and the greatest variance of each row's gamble, by Walley (1991, appendix G).

    The payoffs are first centred on a probable one, and scaled so that no square overflows.
    Centring rounds away the differences between much smaller payoffs, on which the least variance
    may rest. So that one uses centred payoffs only if some payoff is very close to the centre.
    """
    centre = pick(gambles, sets.solve(gambles, True, workers)[1].argmax(-1)[:, None])
    centred, scale = gambles - centre, 1
    if gambles.dtype != object:
        crowded = ((centred != 0) & (abs(centred) < CROWDED * abs(centre))).any(-1, keepdims=True)
        scale = np.ldexp(1.0, (np.frexp(abs(centred).max(-1))[1] - 400).clip(0))
        gambles, centred = np.stack([np.where(crowded, centred, gambles), centred]) / scale[:, None]
    with np.errstate(over="ignore"):
        least = _least_variance(_Moments(sets, gambles, workers))
        greatest = _greatest_variance(_Moments(sets, centred, workers))
        return np.minimum(least, greatest) * scale * scale, greatest * scale * scale


class _Moments:
    """Finds the members at which a gamble lies closest to, or farthest from, a number."""

    def __init__(self, sets: Representation, gambles: Array, workers: Workers) -> None:
        self._sets, self._gambles, self._workers = sets, gambles, workers
        self.range = gambles.min(-1), gambles.max(-1)
        self.exact = gambles.dtype == object
        self.slack = 0 if self.exact else SEARCH_RTOL

    def at(self, rows: Array, t: Array, sign: int) -> Array:
        """The means and the variances, as two rows, where `sign * E[(f - t)**2]` is least."""
        gambles = self._gambles[rows]
        squares = sign * (gambles - t[:, None]) ** 2
        member = self._sets.take_rows(rows).solve(squares, True, self._workers)[1]
        # Moments are taken about the most probable payoff, so that they do not cancel.
        mode = pick(gambles, member.argmax(-1)[:, None])
        shift = total(member * (gambles - mode))[:, None]
        return np.stack([(mode + shift)[:, 0], total(member * (gambles - mode - shift) ** 2)])

    def least(self, rows: Array, t: Array) -> tuple[Array, Array]:
        """`lower((f - t)**2)`, and an upper bound on the least variance.

        That value is itself such a bound, and costs less than a member. But no float `t` need be
        close enough to the mean for a tiny variance, so that is taken from the member.
        """
        if self.exact:
            moments = self.at(rows, t, 1)
            return _second_moment(moments, t), moments[1]
        squares = (self._gambles[rows] - t[:, None]) ** 2
        values = self._sets.take_rows(rows).solve(squares, False, self._workers)[0]
        bounds, rounding = values.copy(), 64 * EPS * np.maximum(-self.range[0], self.range[1])[rows]
        if len(tiny := np.flatnonzero((values > 0) & (values * SEARCH_RTOL <= rounding**2))):
            mean, variance = self.at(rows[tiny], t[tiny], 1)
            # Only the value is certified, so the variance counts only if `t` is close to the mean.
            close = abs(mean - t[tiny]) <= np.maximum(np.sqrt(variance), rounding[tiny])
            bounds[tiny[close]] = variance[close]
        return values, bounds


def _second_moment(moments: Array, t: Array) -> Array:
    """`E[(f - t)**2]`."""
    return moments[1] + (moments[0] - t) ** 2


def _greatest_variance(moments: _Moments) -> Array:
    """A cutting-plane method for the minimum over `t` of the convex `upper((f - t)**2)`.

    It keeps two members, with means above and below the best `t`. Their mixture of greatest
    variance has a mean `t`. The member with the greatest `E[(f - t)**2]` then replaces the one on
    its side, until it is no better than those two.
    """
    rows = np.arange(len(moments.range[0]))
    above, below = (moments.at(rows, t, -1) for t in moments.range)
    best = above[1].copy()
    while len(rows):
        apart = above[0] - below[0]
        with np.errstate(over="ignore"):
            tilt = (above[1] - below[1]) / np.where(apart > 0, apart, 1)
        t = np.minimum(np.maximum((above[0] + below[0] + tilt) / 2, below[0]), above[0])
        t = np.where(apart > 0, t, np.where(above[1] > below[1], above[0], below[0]))
        share = (t - below[0]) / np.where(apart > 0, apart, 1)
        mixed = share * above[1] + (1 - share) * below[1] + share * (1 - share) * apart**2
        best[rows] = np.where(apart > 0, mixed, np.maximum(above[1], below[1]))
        new = moments.at(rows, t, -1)
        known = np.maximum(_second_moment(above, t), _second_moment(below, t))
        better = _second_moment(new, t) > known * (1 + moments.slack)
        above, below = np.where(new[0] >= t, new, above), np.where(new[0] <= t, new, below)
        rows, above, below = rows[better], above[:, better], below[:, better]
    return best


def _least_variance(moments: _Moments) -> Array:
    """Branch and bound on `t`. Since `lower((f - t)**2) - t**2` is concave, it is above its chords.

    Each interval of `t` is kept as its two ends, with `lower((f - t)**2)` at each. It is split
    where the chord's bound is least, or dropped if that bound cannot beat the best variance so far.
    """
    rows = np.arange(len(moments.range[0]))
    values, bounds = zip(*(moments.least(rows, t) for t in moments.range), strict=True)
    best, (one, two) = np.minimum(*bounds), np.stack([moments.range, values], axis=1)
    while True:
        near, far = np.where(one[1] <= two[1], [one, two], [two, one])
        width = far[0] - near[0]
        # The larger value has a relative error of RTOL, which may exceed the smaller value.
        rise = (far[1] - near[1]) * (1 if moments.exact else 1 - 2 * RTOL)
        step = (width - rise / np.where(width != 0, width, 1)) / 2
        t = near[0] + step
        if moments.exact:  # any point nearby serves as well, so keep the fractions short
            short = np.array([_shortened(*pair) for pair in zip(t, width, strict=True)], object)
            t = np.where(abs(short - t) < abs(step), short, t)
        floor = near[1] - step**2 * (1 if moments.exact else 1 + 4 * RTOL)
        live = (floor < best[rows] * (1 - moments.slack)) & (best[rows] > 0)
        live &= (np.minimum(near[0], far[0]) < t) & (t < np.maximum(near[0], far[0]))
        if not live.any():
            return best
        rows, t = rows[live], t[live]
        value, bound = moments.least(rows, t)
        np.minimum.at(best, rows, bound)
        middle = np.stack([t, value])
        rows, one, two = (
            np.tile(rows, 2),
            np.hstack([near[:, live], far[:, live]]),
            np.tile(middle, 2),
        )


def _shortened(t: Fraction, width: Fraction) -> Fraction:
    """A fraction of few digits that is much closer to `t` than `width`."""
    return Fraction(t).limit_denominator(int(1000 / abs(width)) + 1) if width else t
