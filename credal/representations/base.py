"""The contract that every representation of a set of distributions keeps."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from credal.errors import CredalError
from credal.representations.likelihood import Likelihood
from credal_solvers import geometry, lp
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.arithmetic.rounding import Precision, nearness
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.runtime.parallel import Workers, chunks, thread_count

if TYPE_CHECKING:
    from credal.representations.greedy import Rule

# A 2-monotone set's extreme points are listed by trying all `n!` orders, up to this many outcomes.
ORDERED_OUTCOMES = 7
# Its limits on all `2**n` events are listed up to this many outcomes, where they beat an LP.
EVENT_OUTCOMES = 10
# Another set is compared with it on all events up to this many, or more by formulas in floats.
INCLUSION_OUTCOMES = 12, 20
# The accuracy of a bound that stands for one of a set's inequalities.
LIMIT_RTOL = 1e-13
# The most payoffs that are held at once while each outcome's bound is found.
INDICATOR_ENTRIES = 2**22

# Chunks of `(rows, points)`, where `points[k]` belongs to the set `rows[k]` of a flat batch.
Points = Iterator[tuple[Array, Array]]
Pair = tuple["Representation", "Representation"]
# An inner set, costs on it, and a map from its members to those of the set that was made from it.
Pullback = tuple["Representation", Array, Callable[[Array], Array]]


class Limits(NamedTuple):
    """Some events along the last axis: a point's share in each, and a limit on each probability.

    A limit that is a difference has `sizes`, the magnitude of what was subtracted.
    """

    shares: Array
    values: Array
    sizes: Array | float


class Traits(NamedTuple):
    """Promises that let the general methods take shortcuts. A false promise gives wrong answers.

    Attributes:
        closed_form: `minimise` solves no LP, and each probability of its members is accurate.
        two_monotone: The minimiser of a gamble depends only on the order of its payoffs.
        sums_of_data: Each probability of an extreme point is a sum of `summands` and 1, with signs.
    """

    closed_form: bool
    two_monotone: bool
    sums_of_data: bool


class Representation:
    """A nonempty, closed, convex set of distributions on `n` outcomes, or a batch of such sets.

    It knows arrays but no labels. Outcomes lie on the last axis, and leading axes broadcast
    against `shape`. An array holds floats, which stand for the numbers as typed, or `Fraction`s.
    A *flat* batch is one with a single axis, whose sets are called its rows.

    A subclass must
    - declare `kind` and `traits`. Traits are never inherited, since a family that looks like its
      parent need not keep its promises. A class that only shares code says `abstract=True`.
    - supply `cone`, or both `minimise` and `minimise_exactly`, or all three.
    - supply `take`, if it can be a batch.

    Every other method has a general version here, or returns None to ask for the one in
    `credal.queries`. An override is a shortcut, which the contract suite checks against that.

    Attributes:
        kind: What the set is called when it is printed.
        n: The number of outcomes.
        shape: The shape of the batch, which is `()` for one set.
        precision: The precision of the numbers that it was built from.
        rational: Whether it has exact answers. It has none after an update on a log-likelihood.
        may_underflow: Whether members can have probabilities too small for floats.
        quick_outcome_bounds: Whether `outcome_bounds` costs about as much as one `minimise`.
        updates: How many posteriors `minimise` has to iterate on, nested or side by side.
        source: If it lists a large model or a network, that model and the space, for saving.
    """

    kind: str
    traits: Traits
    rational = True
    may_underflow = False
    quick_outcome_bounds = False
    updates = 0
    source: Any = None

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if abstract == ("traits" in vars(cls)):
            raise TypeError(f"{cls.__name__} must either declare its own traits or be abstract")

    def __init__(self, n: int, shape: tuple[int, ...], precision: Precision) -> None:
        self.n, self.shape, self.precision = n, shape, precision

    # What a subclass must supply.

    def cone(self) -> Cone:
        """One set as a lifted polyhedral cone, with exactly the numbers that were typed."""
        raise CredalError(f"this needs a set with finitely many vertices, not a {self.kind}")

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        """The lower expectations of floats, and either the members that attain them or None.

        Each value is within `rtol` of the true one, or is zero and cancels to within rounding.
        """
        flat = gambles.reshape(-1, self.n)
        values, found = self.polytope.minimise(flat, points=members, rtol=rtol, workers=workers)
        return values.reshape(gambles.shape[:-1]), found.reshape(gambles.shape) if members else None

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        """For one set and one gamble: the bound as a `Fraction`, and a member or None."""
        return self.polytope.minimise_exactly(gamble, member)

    def take(self, index: tuple[Any, ...]) -> "Representation":
        """Some sets of a batch, chosen as from an array of its shape."""
        raise NotImplementedError

    # Shortcuts that have a general version here.

    def outcome_bounds(self, sign: int, exact: bool, workers: Workers) -> Array:
        """Each outcome's lower (`sign` 1) or upper (-1) probability, of shape `(*shape, n)`."""
        parts = []
        for part in chunks(self.n, self.n * math.prod(self.shape), INDICATOR_ENTRIES):
            units = sign * np.eye(part.stop - part.start, self.n, part.start)
            units = units.reshape(-1, *[1] * len(self.shape), self.n)
            parts.append(abs(self.solve(fractions(units) if exact else units, False, workers)[0]))
        return np.moveaxis(np.concatenate(parts), 0, -1)

    @cached_property
    def support(self) -> Array:
        """A mask of the outcomes whose upper probability is positive."""
        if self.traits.closed_form or self.shape:
            return self.outcome_bounds(-1, self.exact, None) > 0
        return self.polytope.support

    def contains(self, points: Array, eps: float) -> Array:
        """Whether each point is a member, to within rounding of size `eps`.

        The points sum to about one, and lie within the support.
        """
        if not self.shape:
            flat = points.reshape(-1, self.n)
            found = geometry.membership.members_among(self.polytope, flat, eps)
            return found.reshape(points.shape[:-1])
        shape, pairs = self._each(points)
        return np.array([one.contains(point, eps) for one, point in pairs], bool).reshape(shape)

    def may_be_null(self, event: Array) -> Array:
        """Whether an event, given as a mask, has lower probability zero to within rounding."""
        gambles = fractions(event) if self.exact else floats(event)
        if not self.precision.computed:
            return np.asarray(self.solve(gambles)[0] == 0)
        least, members = self.solve(gambles, members=True)
        null = np.array(least == 0)
        # A tiny bound counts as zero if its member stays in the set once that mass is taken away.
        if (doubt := ~null & (least <= nearness(self.precision.eps, self.n))).any():
            at = np.nonzero(doubt) if doubt.ndim else ()
            outside = np.where(event, 0, members)[at]
            null[at] = self.broadcast_take(null.shape, at).contains(outside, self.precision.eps)
        return null

    def log_mean(self, likelihood: Likelihood, sign: int) -> float:
        """The log of one set's lower (`sign` 1) or upper mean likelihood, without underflow."""
        weights = likelihood.weights
        return weights.log_mean(self.minimise_exactly(sign * weights.integers(), member=True)[1])

    def extreme_points(self, count: int) -> Points | None:
        """Members that include every extreme point of a flat batch, or None if they are too many.

        The batch has `count` sets, or one set stands for them all. A 2-monotone set has an extreme
        point for each order of the outcomes (Shapley 1971).
        """
        if not (self.traits.two_monotone or self.n <= 2) or self.n > ORDERED_OUTCOMES:
            return None
        orders = np.array(list(permutations(range(self.n))), float)
        return self.minimisers((rows, orders[at]) for rows, at in pairs(count, len(orders), self.n))

    def same_as(self, other: "Representation") -> bool:
        """True if the two are known to be the same set without solving. False proves nothing."""
        return self is other

    @property
    def width(self) -> int:
        """About how many numbers one lower expectation handles, which sets the size of a chunk."""
        return self.n

    # Shortcuts whose general version is elsewhere. Those that return a row for each set are only
    # called on a flat batch.

    def posterior(self, likelihood: Likelihood) -> "Representation | None":
        """The regular extension. The likelihood has the full shape, and lies within the support."""
        return None

    def pulled_back(self, costs: Array) -> Pullback | None:
        """Whether some member has a negative mean cost, as the same question about an inner set.

        If no inner member has, then none has here. If one has, so has its image. In floats the
        inner costs are rounded down, so that the first claim is sure.
        """
        return None

    def bounding_events(self, seen: Array, shares: Array) -> "tuple[Limits, Limits] | None":
        """Lower and upper limits that decide which multiples of `shares` are parts of members.

        Each row of `shares` is a distribution on the outcomes marked `seen`. Some member equals
        `s * shares` there exactly if `s` times each event's share is within its limit. For a
        2-monotone set it is enough to list all events (Frank and Tardos 1988).
        """
        if not self.traits.two_monotone or self.n > EVENT_OUTCOMES:
            return None
        events = every_event(self.n).reshape(-1, *[1] * (shares.ndim - 1), self.n) & seen
        masses = np.moveaxis((events * shares).sum(-1), 0, -1)
        lower, upper = (
            np.moveaxis(abs(self.minimise(sign * floats(events), rtol=LIMIT_RTOL)[0]), 0, -1)
            for sign in (1, -1)
        )
        return Limits(masses, lower, np.sign(lower)), Limits(masses, upper, np.sign(upper))

    def critical_gambles(self, inner: "Representation") -> Iterator[Array] | None:
        """Chunks of gambles such that `inner` lies in this set if no lower bound of its is less.

        Both are single sets. For a 2-monotone set it is enough to list all events.
        """
        quick = inner.traits.closed_form and not inner.exact and not self.exact
        if not self.traits.two_monotone or self.n > INCLUSION_OUTCOMES[quick]:
            return None
        parts = chunks(2**self.n, self.n)
        return (sign * floats(every_event(self.n, part)) for part in parts for sign in (1, -1))

    def includes_if(self, inner: "Representation") -> "list[Pair] | None":
        """Pairs of sets such that `inner` lies in this one if each first lies in its second."""
        return None

    def greedy_rule(self) -> "Rule | None":
        """The formula for a minimiser, as tables of floats with a row for each set."""
        return None

    def mixture_of(self) -> "tuple[tuple[Representation, ...], Representation] | None":
        """The parts and the weights, if this is a mixture."""
        return None

    def max_entropy(self) -> Array | None:
        """Each set's member of greatest entropy, one a row. NaN asks for the general method."""
        return None

    def min_entropy(self) -> Array | None:
        """Each set's member of least entropy, one a row."""
        return None

    def greatest_leads(self) -> Array | None:
        """For each set and outcome, how far its probability can exceed all the others at once.

        This decides whether some member makes it the most probable outcome. Only the sign has to
        be right, and not even that if another outcome is more probable under every member.
        """
        return None

    def spanning_points(self) -> Array | None:
        """A few members, as floats of shape `(k, *shape, n)`, whose convex hull is the set."""
        return None

    def box(self) -> tuple[Array, Array] | None:
        """`(low, high)`, if the set is all the distributions between those."""
        return None

    def hull_of(self) -> "list[tuple[Representation, Array]] | None":
        """Sets whose convex hull this is, each with a mask of where in the batch it counts."""
        return None

    def summands(self, rows: Array) -> Array | None:
        """For these sets of a flat batch, the numbers whose sums make up their extreme points.

        See `Traits.sums_of_data`. None unless they are floats that stand for the typed numbers.
        """
        return None

    # What follows is the same for every representation.

    @property
    def exact(self) -> bool:
        """Whether it was built from `Fraction`s, with no rounding forgiven."""
        return not self.precision.eps

    @cached_property
    def has_cone(self) -> bool:
        """Whether `cone` can answer. A set that is made from others takes this from them."""
        return type(self).cone is not Representation.cone

    @cached_property
    def polytope(self) -> "lp.polytope.Polytope":
        """The LP solver for one set."""
        self.check_single()
        return lp.polytope.Polytope(self.cone())

    def solve(
        self, gambles: Array, members: bool = False, workers: Workers = None
    ) -> tuple[Array, Any]:
        """`minimise` on floats, and `minimise_exactly` on gambles that hold `Fraction`s."""
        if gambles.dtype != object:
            return self.minimise(gambles, members, RTOL, workers)
        thread_count(workers)  # which checks the argument
        shape, questions = self._each(gambles)
        answers = [one.minimise_exactly(gamble, members) for one, gamble in questions]
        values = np.array([value for value, _ in answers], object).reshape(shape)
        if not members:
            return values, None
        return values, np.array([found for _, found in answers], object).reshape(*shape, self.n)

    def minimisers(self, gambles: Points) -> Points:
        """The member that minimises each gamble, in the set of its row."""
        for rows, f in gambles:
            yield rows, self.take_rows(rows).minimise(f, True, workers=1)[1]

    def favouring_each(self, count: int) -> Points:
        """For each set and outcome, a member that gives the outcome its upper probability."""
        outcomes = np.arange(self.n)
        listed = pairs(count, self.n, self.n)
        return self.minimisers((rows, floats(outcomes != at[:, None])) for rows, at in listed)

    def take_rows(self, rows: Any) -> "Representation":
        """These sets of a flat batch. A single set stands for any rows."""
        return self.take((rows,)) if self.shape else self

    def broadcast_take(self, shape: tuple[int, ...], index: tuple[Any, ...]) -> "Representation":
        """Some sets of the batch as it is broadcast to `shape`. A single set stands for any."""
        if not self.shape or self.shape == shape:
            return self.take(index) if self.shape else self
        owners = np.broadcast_to(np.arange(math.prod(self.shape)).reshape(self.shape), shape)
        return self.take(np.unravel_index(owners[index], self.shape))

    def check_single(self) -> None:
        """Refuse a batch."""
        if self.shape:
            raise ValueError(
                f"this needs one set, not a batch of shape {self.shape}: index it first"
            )

    def _each(self, vectors: Array) -> tuple[tuple[int, ...], Iterator[tuple[Any, Array]]]:
        """The shape that sets and vectors broadcast to, and each single set with its vector."""
        shape = np.broadcast_shapes(self.shape, vectors.shape[:-1])
        vectors = np.broadcast_to(vectors, (*shape, self.n))
        return shape, ((self.broadcast_take(shape, at), vectors[at]) for at in np.ndindex(shape))


def pairs(count: int, each: int, width: int) -> Points:
    """`product(range(count), range(each))` as two arrays, in chunks for items of this `width`."""
    for part in chunks(count * each, width):
        yield np.divmod(np.arange(part.start, part.stop), each)


def every_event(n: int, part: slice | None = None) -> Array:
    """The events on `n` outcomes as masks, in the order of binary numbers, or a part of them."""
    numbers = np.arange(2**n) if part is None else np.arange(part.start, part.stop)
    return (numbers[:, None] & 1 << np.arange(n)) > 0


def signed_units(n: int) -> Iterator[Array]:
    """Each outcome's indicator and its negative, in chunks."""
    return (s * np.eye(at.stop - at.start, n, at.start) for at in chunks(n, n) for s in (1, -1))
