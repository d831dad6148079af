"""Sets made from several others on the same outcomes: hulls, intersections and mixtures."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from credal.errors import SureLossError, TooLargeError
from credal.representations.base import Pair, Points, Pullback, Representation, Traits
from credal.representations.derived.bayes_equation import lowered
from credal.representations.derived.mixing import (
    is_one_point,
    least_shift,
    listed_points,
    mixed_points,
    mixed_with,
)
from credal.representations.derived.posterior import posterior_of
from credal.representations.likelihood import Likelihood
from credal_solvers.arithmetic.rationals import Array, nearest
from credal_solvers.arithmetic.rounding import as_computed
from credal_solvers.arithmetic.tolerances import CANCELLATION_RTOL, RTOL
from credal_solvers.geometry.polishing import Polisher
from credal_solvers.lp import cone
from credal_solvers.lp.polytope import Empty, Polytope
from credal_solvers.lp.settling import settled, settled_unweighted
from credal_solvers.runtime.parallel import Workers

# Evidence this improbable may rest on probabilities that have underflowed.
IMPROBABLE = 1e-200
# The errors of the other parts' bounds add up along a chain, and share this relative accuracy.
CHAIN_RTOL = RTOL / 100
# A mixture asks its parts for about this accuracy at most, before it is solved exactly.
FINEST_RTOL = RTOL / 1000
# With no closed form, a mixture asks its parts only if they nest at most this many updates.
NESTED_UPDATES = 2
# A point is a near miss if it would be a member were its rounding as coarse as this.
NEAR_MISS_EPS = 1e-12

# A set, and a mask of where in a batch it counts.
Part = tuple[Representation, Array]


class Combined(Representation, abstract=True):
    """A set computed from `parts`. It has a closed form only if all of its inputs have one."""

    def __init__(
        self, parts: Sequence[Representation], *others: Representation, shapes: Sequence[Any] = ()
    ) -> None:
        self.parts, inputs = tuple(parts), [*parts, *others]
        shapes = [*(each.shape for each in inputs), *shapes]
        try:
            shape = np.broadcast_shapes(*shapes)
        except ValueError:
            found = " and ".join(map(str, shapes))
            raise ValueError(f"batches of shapes {found} do not broadcast") from None
        super().__init__(parts[0].n, shape, max(each.precision for each in inputs))
        self._closed_form = all(each.traits.closed_form for each in inputs)
        self.has_cone = all(each.has_cone for each in inputs)
        self.rational = all(each.rational for each in inputs)
        self.may_underflow = any(each.may_underflow for each in inputs)
        self.updates = sum(part.updates for part in parts)

    def posterior(self, likelihood: Likelihood) -> Representation | None:
        """Use the general method, but refuse evidence that may rest on underflowed outcomes."""
        if (
            self.may_underflow
            and not self.rational
            and (self.minimise(likelihood.weights.floats())[0] < IMPROBABLE).any()
        ):
            raise TooLargeError(
                f"this {self.kind} holds a posterior with probabilities below 1e-270, on which "
                "the new evidence may rest: update its parts on all of it, then combine them"
            )
        return None

    def _beside_deepest(self, costs: Array) -> tuple[int, Array, list[Any]]:
        """The part with the most updates, and the others' lower bounds, rounded down, and members.

        The bounds lie along the last axis, with zero for that part.
        """
        deepest = max(range(len(self.parts)), key=lambda k: self.parts[k].updates)
        shape = np.broadcast_shapes(self.shape, costs.shape[:-1])
        lowers, members = np.zeros((*shape, len(self.parts)), costs.dtype), list[Any]()
        for k, part in enumerate(self.parts):
            if k == deepest:
                member = None
            elif costs.dtype == object:
                lowers[..., k], member = part.minimise_exactly(costs, True)
            else:
                rtol = max(CHAIN_RTOL / self.updates, CANCELLATION_RTOL)
                values, member = part.minimise(costs, True, rtol, 1)
                cancelled = (values == 0) * CANCELLATION_RTOL * (member * abs(costs)).sum(-1)
                lowers[..., k] = values - rtol * abs(values) - cancelled
            members.append(member)
        return deepest, lowers, members

    def _take_parts(self, index: tuple[Any, ...]) -> list[Representation]:
        return [part.broadcast_take(self.shape, index) for part in self.parts]

    def _cones(self) -> list[cone.Cone]:
        """Not those of the parts' polytopes, whose interior points an intersection cannot use."""
        return [part.cone() for part in self.parts]


def hull(*sets: Representation) -> Representation:
    """The convex hull of their union. Hulls of hulls are flattened."""
    return hull_where(
        [part for one in sets for part in one.hull_of() or [(one, np.ones((), bool))]]
    )


def hull_where(parts: Sequence[Part]) -> Representation:
    """The convex hull, for each place in a batch, of the sets that count there."""
    parts = [(part, mask) for part, mask in parts if mask.any() or not mask.size]
    (first, mask), *others = parts
    return first if not others and mask.shape in [(), first.shape] else Hull(parts)


class Hull(Combined):
    """The convex hull of a union, whose lower expectation is the least of its parts'."""

    kind = "hull"

    @cached_property
    def traits(self) -> Traits:  # type: ignore[override]
        return Traits(self._closed_form, two_monotone=False, sums_of_data=False)

    def __init__(self, parts: Sequence[Part]) -> None:
        super().__init__([part for part, _ in parts], shapes=[mask.shape for _, mask in parts])
        self._masked = [(part, np.broadcast_to(mask, self.shape)) for part, mask in parts]

    def hull_of(self) -> list[Part]:
        return self._masked

    def take(self, index: tuple[Any, ...]) -> Representation:
        masks = (mask[index] for _, mask in self._masked)
        return hull_where(list(zip(self._take_parts(index), masks, strict=True)))

    def cone(self) -> cone.Cone:
        return cone.hull(self._cones())

    @cached_property
    def polytope(self) -> Polytope:
        self.check_single()
        parts = [part.polytope.as_pinned() for part in self.parts]
        return Polytope.from_parts(cone.hull([p.cone for p in parts]), parts)

    def pulled_back(self, costs: Array) -> Pullback:
        """The deepest part is asked unless another has settled the question."""
        deepest, lowers, members = self._beside_deepest(costs)
        counts = np.stack([mask for _, mask in self._masked], -1)
        best = np.where(counts, lowers, np.inf).argmin(-1)[..., None]
        negative = ((lowers < 0) & counts).any(-1, keepdims=True)
        asked = counts[..., deepest, None] & ~negative
        chosen = np.where(asked, deepest, best) == np.arange(len(members))
        inner = np.where(asked, costs, 1 - 2 * negative)
        return self.parts[deepest], inner, partial(mixed_with, chosen, members)

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        least = np.array(np.inf)
        found: Any = 0.0
        for part, mask in self._masked:
            values, member = part.minimise(gambles, members, rtol, workers)
            lower = mask & (values < least)
            least = np.where(lower, values, least)
            found = np.where(lower[..., None], member, found) if members else None
        return least, found

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        answers = (part.minimise_exactly(gamble, member) for part in self.parts)
        return min(answers, key=lambda answer: answer[0])

    def outcome_bounds(self, sign: int, exact: bool, workers: Workers) -> Array:
        ends = [
            np.where(mask[..., None], sign * part.outcome_bounds(sign, exact, workers), np.inf)
            for part, mask in self._masked
        ]
        return sign * reduce(np.minimum, ends) + 0

    @cached_property
    def support(self) -> Array:
        return reduce(
            np.logical_or, [part.support & mask[..., None] for part, mask in self._masked]
        )

    def may_be_null(self, event: Array) -> Array:
        return reduce(
            np.logical_or, [part.may_be_null(event) & mask for part, mask in self._masked]
        )

    def contains(self, points: Array, eps: float) -> Array:
        """In a batch, a set in which only one part counts is left to that part."""
        if not self.shape:
            return super().contains(points, eps)
        shape = np.broadcast_shapes(self.shape, points.shape[:-1])
        points, inside = np.broadcast_to(points, (*shape, self.n)), np.zeros(shape, bool)
        several = np.broadcast_to(sum(mask.astype(int) for _, mask in self._masked) > 1, shape)
        for part, mask in self._masked:
            if len((at := np.nonzero(mask & ~several))[0]):
                inside[at] = part.broadcast_take(shape, at).contains(points[at], eps)
        for at in map(tuple, np.argwhere(several)):
            inside[at] = self.broadcast_take(shape, at).contains(points[at], eps)
        return inside

    def log_mean(self, likelihood: Likelihood, sign: int) -> float:
        return sign * min(sign * part.log_mean(likelihood, sign) for part in self.parts)

    def posterior(self, likelihood: Likelihood) -> Representation:
        """The hull of the posteriors of the parts that allow the evidence."""
        parts = []
        for part, mask in self._masked:
            own = likelihood.within(part.support)
            parts.append(
                (posterior_of(part, own.or_flat(part.support)), mask & own.support.any(-1))
            )
        return hull_where(parts)

    def spanning_points(self) -> Array | None:
        spans = []
        for part, mask in self._masked:
            if (points := part.spanning_points()) is None:
                return None
            spans.append(np.moveaxis(points, 0, -2) * mask[..., None, None])
        # Where a part does not count, a copy of another point takes the place of its own.
        points = np.moveaxis(np.concatenate(spans, -2), -2, 0)
        present = points.any(-1, keepdims=True)
        return np.where(present, points, np.take_along_axis(points, present.argmax(0)[None], 0))


class Intersection(Combined):
    """The distributions that two sets share."""

    kind = "intersection"
    traits = Traits(closed_form=False, two_monotone=False, sums_of_data=False)

    def __init__(self, one: Representation, other: Representation) -> None:
        super().__init__([one, other])
        self.check_single()
        first, second = self._cones()
        self._as_stated = first & second
        self.polytope = self._settled(np.zeros(self.n, bool))
        if self.polytope.cone is self._as_stated:
            return
        # Forgiving the rounding of a part's rows can make room for an outcome that they rule out.
        impossible = ~(one.support & other.support)
        if (self.polytope.support & impossible).any():
            self.polytope = self._settled(impossible)
        # Settling in bulk overlooks a small probability that a part states outside its rows.
        lost = ~self.polytope.support
        if any((part.support & lost).any() and not part.may_be_null(lost) for part in self.parts):
            self.polytope = self._settled(impossible, bulk=False)

    def _settled(self, impossible: Array, bulk: bool = True) -> Polytope:
        """The joint cone without the outcomes in a mask, once its rounding is settled."""
        joint, eps = self._as_stated.without(impossible), self.precision.eps
        with suppress(Empty):
            return settled(joint, eps, spare=False, bulk=bulk)
        # It may be empty only by rounding that updating or settling hid.
        if self.precision.computed and not self.may_underflow:
            with suppress(Empty):
                return settled_unweighted(joint, eps, bulk)
            first, second = map(_with_rounding, self.parts)
            joint = first.matched(second).without(impossible)
            with suppress(Empty):
                return settled(joint, eps, spare=False, bulk=bulk)
        raise SureLossError("sure loss: the two sets share no distribution", [0, 1])

    def cone(self) -> cone.Cone:
        return self.polytope.pinned

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        values, found = super().minimise(gambles, members, rtol, workers)
        return values, self._polish(gambles, found) if members else None

    @cached_property
    def _polish(self) -> Polisher:
        return Polisher(self._as_stated, self.polytope, self.precision.eps)

    def contains(self, points: Array, eps: float) -> Array:
        """A point that both parts contain is a member, and the joint cone may admit others.

        That cone differs from the parts if rounding was settled between them. Otherwise it decides
        only near misses, since a solver's point may meet it and narrowly miss a part's formula.
        """
        flat = points.reshape(-1, self.n)
        found = self._in_parts(flat, eps)
        missed = np.flatnonzero(~found)
        if len(missed) and self.polytope.cone is self._as_stated:
            is_fine = 0 < eps < NEAR_MISS_EPS
            missed = missed[self._in_parts(flat[missed], NEAR_MISS_EPS)] if is_fine else missed[:0]
        if len(missed):
            found[missed] = super().contains(flat[missed], eps)
        return found.reshape(points.shape[:-1])

    def _in_parts(self, points: Array, eps: float) -> Array:
        first, second = (part.contains(points, eps) for part in self.parts)
        return np.asarray(first & second)


def _with_rounding(part: Representation) -> cone.Cone:
    """A set's cone, with its numbers `as_computed`."""
    own, (eps, computed) = part.cone(), part.precision
    if not computed:
        return own
    image, rows = (
        matrix.with_values(as_computed(matrix.rounded_values, eps, part.n))
        for matrix in (own.image, own.rows)
    )
    return replace(own, image=image, rows=rows)


class Mixture(Combined):
    """`{sum(weight[k] * p[k])}`, with each `p[k]` from its own set and the weights from theirs."""

    kind = "mixture"

    @cached_property
    def traits(self) -> Traits:  # type: ignore[override]
        """With fixed weights, parts whose minimisers follow an order give a sum that does."""
        return Traits(self._closed_form, self._two_monotone, sums_of_data=False)

    def __init__(self, parts: Sequence[Representation], weights: Representation) -> None:
        if weights.n != len(parts):
            raise ValueError(f"there are {len(parts)} sets, but {weights.n} weights")
        super().__init__(parts, weights)
        self.weights = weights
        self._two_monotone = all(p.traits.two_monotone for p in parts) and is_one_point(weights)

    def includes_if(self, inner: Representation) -> list[Pair] | None:
        if not isinstance(inner, Mixture) or len(inner.parts) != len(self.parts):
            return [(inner, part) for part in self.parts]  # a convex set is a mixture of itself
        return list(zip([inner.weights, *inner.parts], [self.weights, *self.parts], strict=True))

    def mixture_of(self) -> tuple[tuple[Representation, ...], Representation]:
        return self.parts, self.weights

    def posterior(self, likelihood: Likelihood) -> Representation | None:
        """If only one part allows the evidence, as on a block of a partition, it alone counts."""
        allowing = [part for part in self.parts if (part.support & likelihood.support).any()]
        if len(allowing) > 1 or likelihood.shape or allowing[0].exact != self.exact:
            return super().posterior(likelihood)
        (part,) = allowing
        is_event = not likelihood.stacks and likelihood.log is None
        if is_event and (likelihood.support == part.support).all():
            return part
        return posterior_of(part, likelihood)

    def extreme_points(self, count: int) -> Points | None:
        """Each is a mixture of extreme points of the parts, by extreme weights."""
        if (ordered := super().extreme_points(count)) is not None:
            return ordered
        sums = []
        for row in range(count):
            lists = []
            for each in self.weights, *self.parts:
                if (points := listed_points(each.take_rows(row))) is None:
                    return None
                lists.append(points)
            if (found := mixed_points(*lists)) is None:
                return None
            sums.append(found)
        return ((np.full(len(p), row), p) for row, found in enumerate(sums) for p in found)

    def pulled_back(self, costs: Array) -> Pullback:
        """The other parts add a constant to the costs of the deepest."""
        deepest, lowers, members = self._beside_deepest(costs)
        shift, weights, negative = least_shift(self.weights, lowers, deepest)
        asked = self.weights.support[..., deepest, None] & ~negative
        inner = np.where(asked, lowered(costs + shift, abs(costs) + abs(shift)), 1 - 2 * negative)
        return self.parts[deepest], inner, partial(mixed_with, weights, members)

    def take(self, index: tuple[Any, ...]) -> "Mixture":
        return Mixture(self._take_parts(index), self.weights.broadcast_take(self.shape, index))

    def cone(self) -> cone.Cone:
        return cone.mixture(self._cones(), self.weights.polytope.pinned)

    @cached_property
    def polytope(self) -> Polytope:
        self.check_single()
        *parts, weights = (each.polytope.as_pinned() for each in (*self.parts, self.weights))
        joint = cone.mixture([part.cone for part in parts], weights.cone)
        return Polytope.from_parts(joint, [*parts, weights], np.append(weights.interior, 1))

    @cached_property
    def support(self) -> Array:
        used = self.weights.support
        return reduce(
            np.logical_or, [p.support & used[..., k, None] for k, p in enumerate(self.parts)]
        )

    def may_be_null(self, event: Array) -> Array:
        def is_null(part: Representation) -> Array:
            misses = ~(part.support & event).any(-1)
            return np.asarray(misses) if misses.all() else part.may_be_null(event)

        null = np.broadcast_arrays(*map(is_null, self.parts))
        return self.weights.may_be_null(~np.stack(null, -1))

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        """The weights' lower expectation of the parts' lower expectations.

        Where those cancel, the parts are asked for more digits, and in the end solved exactly.
        A chain without a closed form is one LP a set, since asking its parts would nest iterations.
        """
        by_lp = self.has_cone and not self.traits.closed_form
        if by_lp and max(p.updates for p in self.parts) > NESTED_UPDATES:
            if not self.shape:
                return super().minimise(gambles, members, rtol, workers)
            shape, questions = self._each(gambles)
            values, found = np.empty(shape), np.empty((*shape, self.n))
            for at, (one, f) in zip(np.ndindex(shape), questions, strict=True):
                values[at], found[at] = one.minimise(f, True, rtol, workers)
            return values, found if members else None
        may_cancel = gambles.min(initial=0) < 0 < gambles.max(initial=0)
        share = 0.1 if may_cancel else 0.9
        values, found, kept = _mixture_minima(self, gambles, rtol, share, workers)
        gambles, unsure = np.broadcast_to(gambles, found.shape), np.array(kept < share)
        finest = min(1e-3, FINEST_RTOL / rtol)
        while unsure.any() and share > finest:
            at = np.nonzero(unsure) if unsure.ndim else ()
            doubtful, share = self.broadcast_take(values.shape, at), max(kept[at].min() / 2, finest)
            values[at], found[at], kept[at] = _mixture_minima(
                doubtful, gambles[at], rtol, share, workers
            )
            unsure[at] = kept[at] < share
        for index in map(tuple, np.argwhere(unsure)):
            one = self.broadcast_take(values.shape, index)
            value, found[index] = one.minimise_exactly(gambles[index], True)
            values[index] = nearest(value)
        return values, found if members else None

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        answers = (part.minimise_exactly(gamble, member) for part in self.parts)
        lowers, members = zip(*answers, strict=True)
        value, weights = self.weights.minimise_exactly(np.array(lowers, object), member)
        return value, weights @ np.array(members) if member else None


def _mixture_minima(
    sets: Any, gambles: Array, rtol: float, share: float, workers: Workers
) -> tuple[Array, Array, Array]:
    """A mixture's values and members, and the share of its terms' size that each value keeps.

    The parts are solved to `share` times the tolerance. That is enough for a value that keeps as
    much.
    """
    answers = [part.minimise(gambles, True, rtol * share / 2, workers) for part in sets.parts]
    lowers = np.stack(np.broadcast_arrays(*(value for value, _ in answers)), -1)
    values, weights = sets.weights.minimise(lowers, True, rtol / 2, workers)
    found: Any = sum(weights[..., k, None] * member for k, (_, member) in enumerate(answers))
    sizes = (weights * abs(lowers)).sum(-1)
    kept = np.divide(abs(values), sizes, np.ones(np.shape(values)), where=sizes > 0)
    return np.array(values), found, np.where(np.isnan(values), 0, kept)
