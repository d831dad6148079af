"""The Kullback-Leibler ball, whose extreme points are exponential tilts of its centre."""

from functools import cached_property
from typing import Any

import numpy as np

from credal.representations.base import Pair, Representation, Traits
from credal.representations.batches import as_rows
from credal.representations.closed_form import Allocation, normalised
from credal.representations.families.neighbourhoods import Neighbourhood
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.arithmetic.row_sums import SUM_RTOL, others_total, running, total
from credal_solvers.entropy.shannon import entropy
from credal_solvers.entropy.tilting import precise_tilt, tilts
from credal_solvers.runtime.jit import run

# The interpreted steps that a tilt takes for each outcome.
STEPS_PER_OUTCOME = 60
# This many bisections take an interval within `[0, 1]` to the precision of floats.
BISECTIONS = 60


class KullbackLeibler(Neighbourhood):
    """`{q : sum(q log(q / p)) <= radius}`.

    It has no cone, and its bounds are irrational. The `Fraction`s that settle what floats leave in
    doubt are right to 40 digits, and are never shown to the caller.
    """

    kind = "Kullback-Leibler ball"
    traits = Traits(closed_form=True, two_monotone=False, sums_of_data=False)
    rational = False
    quick_outcome_bounds = True

    @cached_property
    def support(self) -> Array:
        return self.centre > 0

    def allocate(self, gambles: Array) -> Allocation:
        return _tilted(gambles, *self.data)

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        """An outcome's bound is that of the ball on two outcomes: itself, and all the others."""
        centre, radius = self.data
        pairs = np.stack([centre, others_total(centre)], -1).reshape(-1, 2)
        gamble = np.array([[sign, 0]], centre.dtype)
        masses, _, errors, regret = _tilted(gamble, pairs, radius.repeat(self.n, 0))
        errors = None if errors is None else (errors[:, 0] + regret).reshape(centre.shape)
        return masses[:, 0].reshape(centre.shape), errors

    def admits(self, least: Array, most: Array) -> Any:
        """Measure the point between the two that is nearest to the centre."""
        centre, radius = self.data
        nearest = centre.clip(floats(least), floats(most))
        return _divergence(nearest, centre) <= radius[..., 0] * (1 + 4 * SUM_RTOL)

    def includes_if(self, inner: Representation) -> list[Pair] | None:
        """A ball holds one with the same centre and no larger radius."""
        if not isinstance(inner, KullbackLeibler):
            return None
        (centre, radius), (other, smaller) = self.data, inner.data
        return [] if (centre == other).all() and (smaller <= radius).all() else None

    def max_entropy(self) -> Array:
        """The flattest member is `p**b` for some `b` in `[0, 1]`: a tilt by `log p`, or uniform."""
        centre, radius = map(as_rows, self.data)
        uniform = normalised(floats(centre > 0))
        tilt = self.minimise(_logs(centre), True, 0.5, 1)[1]
        return np.where(_divergence(uniform, centre)[:, None] <= radius, uniform, tilt)

    def min_entropy(self) -> Array:
        """The entropy is `E[-log p]` less the divergence, and a tilt by `-log p` is best for both.

        That tilt may reach the most probable outcomes with some of the radius to spare. If several
        tie, the rest is spent on a move towards one of them.
        """
        centre, radius = map(as_rows, self.data)
        logs = _logs(centre)
        found = self.minimise(-logs, True, 0.5, 1)[1]
        peak = floats(np.arange(self.n) == centre.argmax(-1)[:, None])
        modes = (logs == total(peak * logs)[:, None]) & (centre > 0)
        rows = np.flatnonzero(((found > 0) == modes).all(-1) & (radius[:, 0] > 0))
        goal = -total(peak * logs)[rows] - radius[rows, 0]
        near, far = found[rows], peak[rows]
        for _ in range(BISECTIONS if (goal > 0).any() else 0):
            middle = (near + far) / 2
            inside = (entropy(middle) >= goal)[:, None]
            near, far = np.where(inside, middle, near), np.where(inside, far, middle)
        found[rows] = np.where(goal[:, None] > 0, near, peak[rows])
        return found

    def greatest_leads(self) -> Array:
        """1 if some member makes the outcome the most probable, -1 if none does, and 0 if in doubt.

        The nearest such distribution levels it with the `k` most probable, at their geometric
        mean, for the first `k` at which no other is above that. If that loses the mass `lost`
        before it is normalised, its divergence is `-log(1 - lost)`.
        """
        centre, radius = map(as_rows, self.data)
        ranked, leads = -np.sort(-centre), np.ones(centre.shape)
        masses, logs, sizes = running(ranked), running(_logs(ranked)), np.arange(2, self.n + 2)
        following = np.pad(ranked[:, 1:], [(0, 0), (0, 1)])
        for i, own in enumerate(centre.T[..., None]):
            levels = np.exp((logs + _logs(own)) / sizes)
            k = (levels >= following).argmax(-1)[:, None]
            lost = np.take_along_axis(masses + own - sizes * levels, k, -1)
            spare = (-np.expm1(-radius) - lost)[:, 0]
            leads[:, i] = np.sign(spare) * (abs(spare) > 32 * SUM_RTOL)
        return np.where(centre == ranked[:, :1], 1, np.where(centre > 0, leads, -1))


def _tilted(gambles: Array, centres: Array, radii: Array) -> Allocation:
    count, n = max(len(gambles), len(centres)), gambles.shape[1]
    if gambles.dtype != object:
        masses, errors, regret = run(tilts, count * n * STEPS_PER_OUTCOME, gambles, centres, radii)
        return Allocation(masses, None, errors, regret)
    rows = zip(*np.broadcast_arrays(gambles, centres, radii), strict=True)
    return Allocation(np.array([precise_tilt(f, p, radius[0]) for f, p, radius in rows]))


def _logs(p: Array) -> Array:
    """The logarithms, with 0 for an outcome that is impossible."""
    return np.log(np.where(p > 0, p, 1))


def _divergence(q: Array, p: Array) -> Array:
    """`sum(q log(q / p) - q + p)`, none of whose terms is negative."""
    with np.errstate(all="ignore"):
        logs = np.where(abs(q - p) < p / 2, np.log1p((q - p) / p), np.log(q) - np.log(p))
        return total(np.where(q > 0, q * logs - (q - p), p))
