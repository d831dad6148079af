"""Bayes' rule, applied to every member that gives the evidence positive probability."""

import math
import time
from functools import cached_property, partial
from typing import Any

import numpy as np

from credal.representations.base import Limits, Pair, Points, Pullback, Representation, Traits
from credal.representations.batches import as_rows, in_chunks, joined, owners
from credal.representations.closed_form import nonzero_normalised, normalised, workers_for
from credal.representations.derived.bayes_equation import (
    bayes_rule,
    lowered,
    negative_member,
    step_exactly,
    step_in_floats,
    step_through,
)
from credal.representations.derived.refinement import Refinement
from credal.representations.greedy import SMALLEST, Rule, kernel_pays, posterior_minima
from credal.representations.likelihood import Likelihood, Weights
from credal_solvers.arithmetic.rationals import Array, floats, fractions, nearest
from credal_solvers.arithmetic.rounding import TYPED, nearness
from credal_solvers.arithmetic.row_sums import SUM_RTOL
from credal_solvers.arithmetic.tolerances import RTOL, UNDERFLOW
from credal_solvers.geometry.membership import NEAR_MISS
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope
from credal_solvers.optimise.dinkelbach import least_ratios
from credal_solvers.runtime.jit import STEP_SECONDS
from credal_solvers.runtime.parallel import Workers, chunks

# Weights whose ratios are within 2 to this power fit in a matrix of floats.
MATRIX_ORDERS = 900
# About how many payoffs are iterated on at once.
ROOT_PAYOFFS = 2**19
# From this many gambles on, so many are timed. A bound in floats takes far less than SLOW_SECONDS.
TIMED_FROM, TIMED_GAMBLES, SLOW_SECONDS = 500, 20, 5e-4


def posterior_of(prior: Representation, likelihood: Likelihood) -> Representation:
    """The regular extension: by the prior's own method if it has one."""
    return prior.posterior(likelihood) or Posterior(prior, likelihood)


class Posterior(Representation):
    """The regular extension, `{w p / sum(w p)}` over the members `p` of a prior.

    By the Charnes-Cooper transform its cone is the prior's, with the image weighted. Where that LP
    cannot be certified in floats, and for a prior with a closed form or no cone, a bound is the
    root of the generalised Bayes equation `prior.lower(w * (f - bound)) = 0`, which Dinkelbach's
    iteration finds as `credal_solvers.optimise.dinkelbach` explains.
    """

    kind = "posterior"

    @cached_property
    def traits(self) -> Traits:  # type: ignore[override]
        return Traits(self.prior.traits.closed_form, two_monotone=False, sums_of_data=False)

    def __init__(self, prior: Representation, likelihood: Likelihood) -> None:
        """The likelihood has the full shape, and is zero at outcomes that the prior excludes."""
        precision = prior.precision if likelihood.log is None else max(prior.precision, TYPED)
        super().__init__(prior.n, likelihood.shape, precision)
        self.prior, self.likelihood, self.support = prior, likelihood, likelihood.support
        self.rational = prior.rational and likelihood.log is None
        self.may_underflow = prior.may_underflow or likelihood.weights.depth > MATRIX_ORDERS
        self.updates, self.has_cone = prior.updates + 1, prior.has_cone

    def take(self, index: tuple[Any, ...]) -> Representation:
        likelihood = self.likelihood.at(self.shape, index)
        return type(self)(self.prior.broadcast_take(self.shape, index), likelihood)

    def posterior(self, likelihood: Likelihood) -> Representation:
        return posterior_of(self.prior, self.likelihood * likelihood)

    def pulled_back(self, costs: Array) -> Pullback:
        """The prior with weighted costs. Members that exclude the evidence have mean zero there.

        Such a member has no posterior, so `_start` takes its place.
        """
        if costs.dtype == object:
            exact = self._exact_weights
            return self.prior, exact * costs, lambda p: self._exact_image(exact * p)
        weights, live = self.likelihood.weights, self.support & (costs != 0)
        costs = costs * self.support
        costs = weights.floats() * (costs / abs(costs).max(-1, keepdims=True).clip(UNDERFLOW))
        costs = lowered(costs, abs(costs)) - 4 * math.ulp(0) * live
        return self.prior, costs, lambda p: self._or_start(bayes_rule(weights, p))

    def _or_start(self, members: Array) -> Array:
        return (
            np.where(lost, self._start, members) if (lost := np.isnan(members)).any() else members
        )

    @cached_property
    def _exact_weights(self) -> Array:
        return self.likelihood.fractions()

    def _exact_image(self, joint: Array) -> Array:
        """One set's posterior, from a member of its prior times the weights."""
        if not joint.any():
            joint = self._exact_weights * negative_member(self.prior, -self._exact_weights)[1]
        return joint / joint.sum()

    def contains(self, points: Array, eps: float) -> Array:
        """Undo Bayes' rule, and ask whether that is proportional to a part of a prior member."""
        if not eps or self.may_underflow or not points.size or 0 in self.shape:
            return super().contains(points, eps)
        if not (self.prior.support & ~self.support).any():
            return self.prior.contains(self._undone(points), eps)
        job, width = partial(Posterior._contains_rows, eps=eps), self.n * 2 ** min(self.n, 5)
        return in_chunks(job, self, floats(points), workers=1, width=width)[0]

    def _undone(self, points: Array) -> Array:
        weights = self.likelihood.weights.floats()
        return normalised(floats(points) / np.where(self.support, weights, 1))

    def _contains_rows(self, points: Array, eps: float, workers: Workers) -> tuple[Array]:
        """`contains` for a flat batch in which evidence excludes outcomes. An LP settles doubts."""
        prior, shares = self.prior, self._undone(points)
        inside, unsure = np.zeros(len(points), bool), np.ones(len(points), bool)
        if not prior.exact and (limits := prior.bounding_events(self.support, shares)):
            inside, unsure = _some_multiple_fits(*limits, 2 * nearness(eps, self.n))
        whole = ~(prior.support & ~self.support).any(-1)
        if len(rows := np.flatnonzero(unsure & whole)):
            inside[rows] = prior.take_rows(rows).contains(shares[rows], eps)
        if len(rows := np.flatnonzero(unsure & ~whole)):
            inside[rows] = Representation.contains(self.take_rows(rows), points[rows], eps)
        return (inside,)

    def includes_if(self, inner: Representation) -> list[Pair] | None:
        """The same update keeps an inclusion."""
        if not isinstance(inner, Posterior):
            return None
        own, other = (
            self.likelihood.within(inner.prior.support).fractions(),
            inner.likelihood.fractions(),
        )
        same = own.any() and np.array_equal(own * other.max(), other * own.max())
        return [(inner.prior, self.prior)] if same else None

    def same_as(self, other: Representation) -> bool:
        """True for the same update of the same prior."""
        return (
            isinstance(other, Posterior)
            and other.prior is self.prior
            and bool(self.includes_if(other))
        )

    def extreme_points(self, count: int) -> Points | None:
        """Bayes' rule takes the prior's extreme points to a set that includes the posterior's."""
        if self.may_underflow or (listed := self.prior.extreme_points(count)) is None:
            return super().extreme_points(count)
        weights = as_rows(self.likelihood.weights.floats(MATRIX_ORDERS))
        return (nonzero_normalised(rows, points * weights[rows]) for rows, points in listed)

    def may_be_null(self, event: Array) -> Array:
        """Only the likelihood's support matters, so ask with weights that cannot underflow."""
        plain = Posterior(self.prior, Likelihood((self.support.astype(float),)))
        return Representation.may_be_null(plain, event)

    def cone(self) -> Cone:
        return self.polytope.pinned

    @cached_property
    def polytope(self) -> Polytope:
        self.check_single()
        prior, weights = self.prior, self.likelihood.multipliers()
        return prior.polytope.scaled(
            weights,
            lambda: float(prior.minimise(floats(weights), rtol=0.5)[0] / 2),
        )

    def log_mean(self, likelihood: Likelihood, sign: int) -> float:
        """Dinkelbach's iteration in logs. It runs on the prior, whose members do not underflow."""
        own, joint = self.likelihood.weights, (self.likelihood * likelihood).weights
        logs, best, costs = likelihood.weights.logs(), sign * math.inf, -joint.integers()
        while True:
            p = self.prior.minimise_exactly(costs, member=True)[1]
            mean = joint.log_mean(p) - own.log_mean(p)
            if not sign * mean < sign * best:
                return best
            best = mean
            # The next costs are `own * (likelihood / exp(best) - 1)`, as signs and logs of sizes.
            excess = logs - best + sign * RTOL * 1e-3 * (1 + abs(best))
            with np.errstate(divide="ignore"):
                sizes = np.maximum(excess, 0) + np.log(-np.expm1(-abs(excess)))
            terms = self.likelihood * Likelihood(((excess != 0) * 1.0,), np.nan_to_num(sizes))
            costs = terms.weights.integers() * np.sign(sign * excess).astype(int)

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        n, shape = gambles.shape[-1], np.broadcast_shapes(self.shape, gambles.shape[:-1])
        count = math.prod(shape)
        by_lp = self.has_cone and not (self.shape or self.traits.closed_form or self.may_underflow)
        if count and self._tables and self._kernel_pays(gambles, count):
            values, found = self._by_kernel(gambles, shape, members, min(rtol, RTOL), workers)
        elif not by_lp:
            values, found = np.full(count, np.nan), np.empty((count, n)) if members else None
        else:
            # A failed answer's point starts its iteration. A batch asks again for those few.
            attempt = partial(self.polytope.minimise, rtol=rtol, workers=workers, retry=False)
            values, found = attempt(gambles.reshape(-1, n), points=members or count == 1)
        left = np.flatnonzero(np.isnan(values))
        for rows in map(left.__getitem__, chunks(len(left), n, ROOT_PAYOFFS)):
            at = np.unravel_index(rows, shape or (1,))
            own, sets = (
                np.broadcast_to(np.arange(math.prod(s)).reshape(s), shape or (1,))[at]
                for s in (gambles.shape[:-1], self.shape)
            )
            failed, solver = gambles.reshape(-1, n)[own], self
            if not by_lp:
                starts = np.full((len(rows), 1), np.nan)
            else:
                starts = attempt(failed, points=True)[1] if found is None else found[rows]
            if len(left) < math.prod(self.shape) // 2:  # so that the other sets need no start
                index = np.unravel_index(sets, self.shape)
                prior = self.prior.broadcast_take(self.shape, index)
                solver, sets = (
                    Posterior(prior, self.likelihood.at(self.shape, index)),
                    np.arange(len(rows)),
                )
            values[rows], points = Posterior._roots(
                solver, failed, sets, starts, min(rtol, RTOL), workers
            )
            if members:
                found[rows] = points
        return values.reshape(shape), found.reshape(*shape, n) if members else None

    @property
    def _ruled(self) -> Representation:
        """The set whose greedy rule the kernel follows: the prior, or the one that it doubles."""
        prior = self.prior
        return prior.coarse if isinstance(prior, Refinement) and prior.is_doubled else prior

    @cached_property
    def _tables(self) -> tuple[Rule, Array] | None:
        """The prior's rule and the weights, unless some of their numbers are too small."""
        rule = None if self.prior.exact else self._ruled.greedy_rule()
        weights = self.likelihood.weights
        if rule is None or 2.0**-weights.depth < 2 * SMALLEST:
            return None
        if any(((table > 0) & (table < SMALLEST)).any() for table in rule[1:4]):
            return None
        return rule, as_rows(weights.floats())

    def _kernel_pays(self, gambles: Array, count: int) -> bool:
        """Ties in a prior can send every step in NumPy to `Fraction`s, so a large job is timed."""
        if kernel_pays(count * self.n):
            return True
        if self.shape or count < TIMED_FROM:
            return False
        start = time.thread_time()
        self.minimise(gambles.reshape(-1, self.n)[:TIMED_GAMBLES], workers=1)
        seconds = (time.thread_time() - start) / TIMED_GAMBLES
        return seconds > SLOW_SECONDS and kernel_pays(int(count * seconds / STEP_SECONDS))

    def _by_kernel(
        self, gambles: Array, shape: tuple[int, ...], members: bool, rtol: float, workers: Workers
    ) -> list[Any]:
        assert self._tables is not None
        (kind, *tables), weights = self._tables
        tables += [weights, gambles.reshape(-1, self.n)]
        shapes, count = [*[self.prior.shape] * 4, self.shape, gambles.shape[:-1]], math.prod(shape)

        def arguments(rows: slice) -> tuple[Any, ...]:
            *parts, w, f = (
                table if len(table) == 1 else table[owners(own, shape, rows)]
                for table, own in zip(tables, shapes, strict=True)
            )
            doubled = self._ruled is not self.prior
            return Rule(kind, *parts), w, f, rows.stop - rows.start, members, rtol, doubled

        return joined(
            posterior_minima,
            arguments,
            count,
            self.prior.width,
            workers_for(count * self.n, workers),
        )

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        """Dinkelbach's iteration in `Fraction`s, or else the exact LP.

        The LP is used if the prior has no formula, or if extreme weights would make long fractions.
        """
        if self.has_cone and (self.may_underflow or not self.traits.closed_form):
            return super().minimise_exactly(gamble, member)
        f = fractions(gamble)
        best = negative_member(self, fractions(-np.ones(self.n)))[1]
        while (found := negative_member(self, f - best @ f))[0]:
            best = found[1]
        return best @ f, best if member else None

    def _roots(
        self, gambles: Array, sets: Array, candidates: Array, rtol: float, workers: Workers
    ) -> tuple[Array, Array]:
        """Solve the generalised Bayes equation for each gamble, on the set that owns it.

        `candidates` are members to start from, where they are not NaN.
        """
        n, has_candidate = gambles.shape[1], ~np.isnan(candidates[:, 0])
        live, start = self.support.reshape(-1, n)[sets], self._start.reshape(-1, n)[sets]
        start[has_candidate] = candidates[has_candidate]
        gambles = np.where(live, gambles, np.take_along_axis(gambles, live.argmax(1)[:, None], 1))
        probe = partial(self._probe, gambles, sets, workers)
        with np.errstate(all="ignore"):
            values, points = least_ratios(
                gambles, start, has_candidate, probe, self.traits.closed_form, rtol
            )
        for k in np.flatnonzero(np.isnan(values)):
            one = self.take(np.unravel_index(sets[k], self.shape)) if self.shape else self
            value, points[k] = one.minimise_exactly(gambles[k], member=True)
            values[k] = nearest(value)
        return values, points

    def _probe(
        self, gambles: Array, sets: Array, workers: Workers, rows: Array, targets: Array
    ) -> tuple[Array, Array]:
        """One step for these rows, by the fastest method in `bayes_equation` that is safe."""
        prior, weights = self.prior, self.likelihood.weights
        gains = gambles[rows] / 2 - targets[:, None] / 2  # halved, so that nothing overflows
        if self._is_chain:
            at = np.unravel_index(sets[rows], self.shape) if self.shape else ()
            return step_through(self.broadcast_take(self.shape, at), gains)
        if self.shape:
            index = np.unravel_index(sets[rows], self.shape)
            prior = prior.broadcast_take(self.shape, index)
            weights = Weights(*(part[index] for part in weights))
        if self.prior.may_underflow:
            return step_exactly(prior, weights, gains)
        return step_in_floats(prior, weights, gains, workers)

    @property
    def _is_chain(self) -> bool:
        """Whether the prior holds posteriors, which `step_through` can pass in floats."""
        return self.updates > 1 and self.traits.closed_form and not self.may_underflow

    @cached_property
    def _start(self) -> Array:
        """The iteration's first point: the posterior of a member with great evidence."""
        weights = self.likelihood.weights
        prior, costs = self.prior, -weights.floats()
        if self._is_chain:
            return bayes_rule(weights, negative_member(prior, costs)[1])
        costs = -fractions(self.support) if prior.may_underflow else costs
        return bayes_rule(weights, prior.solve(costs, members=True)[1])


def _some_multiple_fits(lower: Limits, upper: Limits, rounding: float) -> tuple[Array, Array]:
    """Whether some `s > 0` puts `s * shares` within the limits, and where floats cannot tell.

    As in `is_member`, the rounding of a limit is forgiven only to a point that nearly fits anyway.
    """

    def fits(errors: float, slack: float) -> Array:
        low, high = lower.values - errors * lower.sizes, upper.values + errors * upper.sizes
        with np.errstate(all="ignore"):
            least = np.where(low > 0, low / lower.shares, 0).max(-1)
            most = np.where(upper.shares > 0, high / upper.shares, np.inf).min(-1)
        return (most > 0) & (least <= most * (1 + slack))

    loosely, surely = fits(SUM_RTOL, rounding), fits(-SUM_RTOL, rounding + NEAR_MISS)
    return loosely & surely, loosely & ~surely
