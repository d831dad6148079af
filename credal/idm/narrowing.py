"""The best prior for a sum of logs of independent Gammas or Betas, such as a common odds ratio.

The best prior maximises `F(x)`, the sum's distribution function. An atom's *gain* is the derivative
of `F(x)` in its shape. For a term `-w log(Gamma(a))`, Gauss's integral for the digamma gives

    gain(a, w) = integral over u > 0 of (F(x) - F(x - w u)) exp(-a u) / (1 - exp(-u)).

For a fixed `F`, that is falling and log-convex in `a`. By the Karush-Kuhn-Tucker conditions, the
atoms that the best prior fills have equal gains, and no other atom has a higher one. This would be
water-filling, except that `F` is the law of the best prior itself, which is not known.

So keep a box that holds the best prior. That prior's law lies between the laws at the box's two
extreme corners, in the likelihood ratio order. A law that is lower in this order, or a higher `x`,
favours the atom with the larger weight `w` (the *heavier* one). So given what one atom takes, the
two corners' laws limit what every other takes. Values at which these cannot add up to the prior's
strength are cut off, which gives a smaller box without any branching.

For Betas, as in a sum of relative risks, only a weaker fact holds: each gain over the density at
`x` is monotone in that order. The box then closes if the filled atoms hold little of the variance.

docs/idm-proofs.md proves each step.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from credal.idm.family import Family
from credal.idm.gains import Gains, gains_at
from credal_solvers.arithmetic.rationals import Array

MAX_ROUNDS = 60
BISECTIONS = 16
# A round must shrink the box by this factor, or the search stops.
LEAST_PROGRESS = 0.95


class GainCurves(NamedTuple):
    """The logs of some atoms' gains at the `middle` of a box, and the slopes of the two chords.

    A log gain is convex in `t`. So it lies below the chord on its own side of the middle (`side`
    1), and above the other chord, extended (`side` -1).
    """

    middle: Array
    logs: Array
    left: Array
    right: Array

    def at(self, t: Array, side: int) -> Array:
        """An upper (`side` 1) or a lower (-1) limit on each atom's log gain at its own `t`."""
        way = t - self.middle
        return self.logs + way * np.where(side * way < 0, self.left, self.right)

    def inverse(self, levels: Array, side: int) -> Array:
        """At `[i, j]`, the `t` at which the limit on atom `j`'s log gain is `levels[i]`."""
        rise = levels[:, None] - self.logs
        return self.middle + rise / np.where(side * rise > 0, self.left, self.right)


class Narrowing:
    """A box from `low` to `high` that holds the best `t`, for a family that has `factors`."""

    def __init__(self, family: Family) -> None:
        assert family.factors
        self.family, (weights, inner, rest) = family, family.factors
        self.has_betas, self.rates = (rest >= 0).any(), np.zeros(len(family.counts))
        self.rates[inner], self.rates[rest[rest >= 0]] = weights, weights[rest >= 0]
        self.low, self.high = family.start.copy(), family.start.copy()
        for atoms, total in family.blocks:
            self.low[atoms], self.high[atoms] = 0, total
            # An atom without counts needs a positive `low` before its gain can be computed, and
            # each pass brings that a few digits nearer to its true value.
            for _ in range(0 if self.has_betas else 3):
                own = self.high[atoms] > self.low[atoms]
                others = partial(self._under_any_law, atoms[own])
                self._tighten(atoms[own], total, others, fixed=atoms[~own])

    @property
    def inside(self) -> Array:
        """A prior of the family that lies in the box."""
        t = self.low.copy()
        for atoms, total in self.family.blocks:
            if (room := (self.high - self.low)[atoms]).any():
                t[atoms] += max(total - t[atoms].sum(), 0) * room / room.sum()
            t[atoms] *= total / t[atoms].sum()
        return t

    def rounds(self) -> Iterator[None]:
        """Yield before each call of `narrow`, for as long as the last one made progress."""
        last = math.inf
        for _ in range(MAX_ROUNDS):
            if not (size := (self.high - self.low).sum()) < LEAST_PROGRESS * last:
                return
            last = size
            yield

    def narrow(self, least: float, most: float) -> None:
        """Shrink the box, given that the best prior is best for some `x` between these."""
        with suppress(ArithmeticError):  # the box then stays, and still holds the best prior
            laws = [
                gains_at(self.family, t, x, self.low)
                for t, x in ((self.low, least), (self.high, most))
            ]
            for atoms, total in self.family.blocks:
                # In a narrower range than this, rounding would hide the slope of a gain.
                low, high = self.low[atoms], self.high[atoms]
                if (wide := high - low > 1e-12 * (self.family.counts[atoms] + high)).any():
                    light, heavy = (self._curves(gains, atoms[wide]) for gains in laws)
                    others = partial(self._between_laws, atoms[wide], light, heavy)
                    self._tighten(atoms[wide], total, others, fixed=atoms[~wide])

    def _under_any_law(self, atoms: Array, t: Array, side: int) -> Array:
        """The limits for `_tighten` that hold whatever the law, and so need no integral.

        Two gains can be equal only if their integrands cross. If atom `j` has `r` times the weight
        of atom `i`, whose shape is `a`, that puts the shape of `j` between `r a` and
        `a + (r - 1) max(a - 1/2, 0)`.
        """
        counts, ratios = self.family.counts[atoms], self.rates[atoms] / self.rates[atoms, None]
        shapes, pick = (counts + t)[:, None], np.minimum if side > 0 else np.maximum
        excess = pick(shapes * (ratios - 1), np.maximum(shapes - 0.5, 0) * (ratios - 1))
        return shapes - counts + excess

    def _between_laws(
        self, atoms: Array, light: GainCurves, heavy: GainCurves, t: Array, side: int
    ) -> Array:
        """The limits for `_tighten`, from the gains under the laws at the box's extreme corners.

        The law at `low` favours `light` atoms, and that at `high` favours `heavy` ones. The least
        that an atom takes comes from the law that is against it, and the most from the other.
        """
        if self.has_betas:
            # Over the density, a denominator's gain is greatest under the law at `high`, and the
            # gain of a Beta's rest under the law at `low`.
            is_rest = (self.rates[atoms] > 0) == (side > 0)
            own, other = (
                GainCurves(*np.where(is_rest, *pair)) for pair in ((light, heavy), (heavy, light))
            )
            return other.inverse(own.at(t, side), -side)
        heavier = self.rates[atoms] < self.rates[atoms, None]
        first, second = (law.inverse(law.at(t, side), -side) for law in (light, heavy))
        return np.where(heavier == (side > 0), first, second)

    def _tighten(
        self, atoms: Array, total: float, others: Callable[[Array, int], Array], fixed: Array
    ) -> None:
        """Cut off each atom's values that would leave the others too much or too little.

        At `[i, j]`, `others(t, side)` is the least (`side` 1) or the most (-1) that atom `j` takes
        if atom `i` takes `t[i]`. The block's `fixed` atoms may lie anywhere in their ranges.
        """
        low, high = self.low[atoms], self.high[atoms]
        for side, end, far, near in ((1, self.high, low, high), (-1, self.low, high, low)):
            rest = total - (self.low if side > 0 else self.high)[fixed].sum()
            for step in range(BISECTIONS):
                t = (far + near) / 2 if step else far
                taken = np.clip(others(t, side), low, high)
                np.fill_diagonal(taken, t)
                beyond = side * (taken.sum(1) - rest) >= 0
                far, near = np.where(beyond, far, t), np.where(beyond, t, near)
            end[atoms] = near
        self.low, self.high = np.minimum(self.low, self.high), np.maximum(self.low, self.high)

    def _curves(self, gains: Gains, atoms: Array) -> GainCurves:
        """The limits on the atoms' log gains, from their values at three points."""
        t = np.linspace(self.low[atoms], self.high[atoms], 3)
        logs = np.log(gains(np.tile(atoms, 3), t.ravel())).reshape(t.shape)
        if not ((slopes := np.diff(logs, axis=0) / np.diff(t, axis=0)) < 0).all():
            raise ArithmeticError("rounding hides the slope of a gain")
        return GainCurves(t[1], logs[1], *slopes)
