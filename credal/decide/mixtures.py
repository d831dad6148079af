"""The randomised act of greatest lower expectation: a zero-sum game against the set.

Each member of the set gives a *cut*: the expectations of all the acts. Kelley's (1960) method
solves the game on the cuts so far, which gives a ceiling, and asks the set for its best reply to
those weights, which gives a floor and a new cut. It zigzags, so the set is also asked at points
between those weights and the best so far (the in-out method of Ben-Ameur and Neto 2007).

A float answer is kept only if its floor and its ceiling agree once the rounding of every cut is
allowed for. Otherwise the search goes on in `Fraction`s, if the set has those.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from credal.decide.games import solve_games
from credal.decide.proposals import proposal
from credal.errors import CredalError, UnresolvedError
from credal.interval import Interval
from credal.representations.base import Representation
from credal.sets.base import CredalSet
from credal.spaces.expressions import Expression
from credal.spaces.expressions.signs import signed_parts
from credal_solvers.arithmetic.rationals import Array, floats, fraction, fractions
from credal_solvers.arithmetic.row_sums import SUM_RTOL
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import Workers

# The points at which the set is asked in a round, as shares of the way from the best weights so far
# to the game's. A set is asked at many if its bounds are cheap.
MANY_SHARES, FEW_SHARES = (1, 0.5, 0.25, 0.12, 0.06, 0.03), (1, 0.15)
# Bounds are cheap if they have a formula, and the whole batch has at most this many numbers.
CHEAP_NUMBERS = 500
# With cheap bounds and at most this many acts, the first round asks about each act alone.
FEW_ACTS = 50
# A search for a float ends when its floor and its ceiling agree to this share of the value.
SEARCH_RTOL = RTOL / 4
# The game keeps this many cuts for each act, and this many more.
CUTS_PER_ACT, SPARE_CUTS = 3, 24
ROUNDS = 5000

# For some rows, and several mixtures for each: the cuts, and the magnitudes of their terms.
Replies = Callable[[Array, Array], tuple[Array, Array]]


class MixedAct(NamedTuple):
    """A lottery over acts, drawn independently of the outcome.

    Attributes:
        weights: The probability of each act, on the last axis.
        value: The lower expectation of `weights @ acts`.

    Examples:
        >>> from credal import CredalSet, decide
        >>> decide.best_mixture(CredalSet.vacuous(2), [[1, 0], [0, 1]])
        MixedAct(weights=array([0.5, 0.5]), value=0.5)
    """

    weights: Array
    value: Any


class Pool(NamedTuple):
    """The cuts so far. Each array has the shape `(rows, cuts, acts)`.

    Attributes:
        cuts: The acts' expectations under each member.
        errors: A bound on the rounding of each.
        questions: The weights to which each member was the best reply.
    """

    cuts: Array
    errors: Array
    questions: Array

    def at(self, index: Any) -> "Pool":
        return Pool(*(part[index] for part in self))

    def joined(self, other: "Pool") -> "Pool":
        return Pool(*(np.concatenate(pair, 1) for pair in zip(self, other, strict=True)))

    def pruned(self, weights: Array, duals: Array, size: int) -> "Pool":
        """The cuts that the game uses, and then those that are lowest at its weights."""
        heights = np.where(duals > 0, -np.inf, floats(self.cuts @ weights[..., None])[..., 0])
        return self.at((np.arange(len(weights))[:, None], heights.argsort(-1)[:, :size]))


def best_mixtures(acts: Array, sets: Representation, workers: Workers) -> tuple[Array, Array]:
    """The weights and the value for each set of a flat batch, in the arithmetic of `acts`."""
    if not (count := sets.shape[0] if sets.shape else 1):
        return np.empty((0, len(acts)), acts.dtype), np.empty(0, acts.dtype)
    typed, rounded = cache(partial(fractions, acts)), floats(acts)

    def replies(rows: Array, weights: Array) -> tuple[Array, Array]:
        payoffs = typed() if weights.dtype == object else rounded
        members = sets.take_rows(rows[:, None]).solve(weights @ payoffs, True, workers)[1]
        return members @ payoffs.T, members @ abs(payoffs).T

    cheap = sets.traits.closed_form and not sets.updates and count * sets.width <= CHEAP_NUMBERS
    shares = MANY_SHARES if cheap else FEW_SHARES
    exact, k = acts.dtype == object, len(acts)
    with np.errstate(all="ignore"):
        guess = None if exact or sets.exact else proposal(sets, acts)
    if guess is not None:
        weights, cuts = guess
        return _solved(replies, weights[:, None], shares, exact, proposed=cuts[:, None])
    first = np.vstack([np.full(k, 1 / k), *np.eye(k if cheap and k <= FEW_ACTS else 0)])
    return _solved(replies, np.tile(first, (count, 1, 1)), shares, exact)


def best_mixture_of_expressions(
    sets: CredalSet, acts: list[Expression], exact: bool
) -> tuple[Array, Array]:
    """The same for one model whose members are asked for the acts' expectations one by one."""

    def reply(weights: Array) -> tuple[Array, Array]:
        mixed = sum(fraction(weight) * act for weight, act in zip(weights, acts, strict=True))
        member = sets.argmin(mixed, exact=weights.dtype == object)
        if isinstance(member, np.ndarray):
            payoffs = np.array([sets.space.gamble(act, member.dtype == object) for act in acts])
            return payoffs @ member, abs(payoffs) @ member
        if not sets.rational:  # a network's member certifies its own expectations
            cut = np.array([member.expectation(act) for act in acts])
            return cut, abs(cut)
        gains, losses = np.array([list(map(member.expectation, signed_parts(a))) for a in acts]).T
        return gains - losses, abs(gains) + abs(losses)

    def replies(_: Array, weights: Array) -> tuple[Array, Array]:
        cuts, sizes = np.array(list(map(reply, weights[0])), weights.dtype).swapaxes(0, 1)
        return cuts[None], sizes[None]

    first = np.full((1, 1, len(acts)), 1 / len(acts))
    return _solved(replies, first, FEW_SHARES, exact, has_fractions=sets.rational)


def _solved(
    replies: Replies,
    first: Array,
    shares: tuple[float, ...],
    exact: bool,
    has_fractions: bool = True,
    proposed: Array | None = None,
) -> tuple[Array, Array]:
    """Search in floats. Then, if asked or in doubt, go on in `Fraction`s from the last cuts."""
    rows = np.arange(len(first))
    with np.errstate(all="ignore"):
        weights, values, sure, useful = _search(replies, rows, first, shares, SEARCH_RTOL, proposed)
    if exact:
        weights, values = weights.astype(object), values.astype(object)
    for row in rows if exact else rows[~sure & has_fractions]:
        typed = fractions(useful[row][None])
        goal = 0 if exact else fraction(SEARCH_RTOL)
        found = _search(replies, rows[row, None], typed / typed.sum(-1, keepdims=True), (1,), goal)
        weights[row], values[row] = found[0][0], found[1][0]
    return weights, values


def _search(
    replies: Replies,
    rows: Array,
    asked: Array,
    shares: tuple[float, ...],
    goal: Any,
    proposed: Array | None = None,
) -> tuple[Array, Array, Array, list[Array]]:
    """Kelley's method for several sets at once, in the arithmetic of `asked`.

    Args:
        replies: Gives the cuts.
        rows: The sets.
        asked: The first mixtures that each set is asked about, of shape `(rows, mixtures, acts)`.
        shares: Where the later ones lie.
        goal: The relative gap at which a search ends.
        proposed: A further cut for each of `asked`, which already allows for its rounding.

    Returns:
        For each row: the best weights, their value, whether a float value is sure, and the
            questions whose cuts gave its ceiling.
    """
    (count, _, k), exact = asked.shape, asked.dtype == object
    best, floors = asked[:, 0].copy(), np.full(count, -np.inf, asked.dtype)
    noise, ceilings = np.zeros(count, asked.dtype), np.full(count, np.inf, asked.dtype)
    sure, useful = np.zeros(count, bool), [asked[0]] * count
    live, steps = np.arange(count), np.array(shares)[:, None]
    pool = Pool(*[asked[:, :0]] * 3) if proposed is None else Pool(proposed, 0 * proposed, asked)
    for done in range(ROUNDS):
        try:
            cuts, sizes = replies(rows[live], asked)
        except UnresolvedError:
            ends = Interval(float(floors[0]), float(ceilings[0]))
            raise UnresolvedError(f"the value is only known to lie in {ends}", ends) from None
        new = Pool(cuts, (0 if exact else SUM_RTOL) * sizes, asked)
        pool = pool.joined(new)

        raised, found = _improvements(new, floors[live])
        best[live[raised]], floors[live[raised]], noise[live[raised]] = found

        allowed = goal * abs(floors[live]) + noise[live]
        weights, duals, ceilings[live] = solve_games(pool.cuts, floors[live], allowed)
        gaps = ceilings[live] - floors[live]
        # Once the weights are those just asked about, floats can take the search no further.
        stalled = (weights == asked[:, 0]).all(-1) & (done > 0)
        if (ended := ~(gaps > allowed) | stalled).any():
            if not exact:
                at = live[ended]
                sure[at] = _is_sure(pool.at(ended), duals[ended], floors[at], noise[at])
            for row in np.flatnonzero(ended):
                questions = pool.questions[row, duals[row] > 0]
                useful[live[row]] = np.vstack([best[live[row]], questions])
            if ended.all():
                break
            live, weights, duals = live[~ended], weights[~ended], duals[~ended]
            pool = pool.at(~ended)
        # The room grows, so that dropping cuts cannot make the search cycle.
        if pool.cuts.shape[1] > (room := CUTS_PER_ACT * k + SPARE_CUTS + done // 2):
            pool = pool.pruned(weights, duals, room - room // 4)
        asked = steps * weights[:, None] + (1 - steps) * best[live, None]
    else:
        raise CredalError(f"the best mixture was not found in {ROUNDS:,} rounds")
    if not exact:
        floors[abs(floors) <= noise] = 0
    return best, floors, sure, useful


def _improvements(new: Pool, floors: Array) -> tuple[Array, tuple[Array, Array, Array]]:
    """The rows whose floor a new question reaches, and for those its weights, value and error.

    The first question wins a tie within rounding, since the game's own weights are the cleanest.
    """
    values, errors = (new.cuts * new.questions).sum(-1), (new.errors * new.questions).sum(-1)
    scores = values - errors
    scores[:, 0] = values[:, 0]
    top = scores.argmax(-1)
    rows = np.flatnonzero((scores + errors)[np.arange(len(top)), top] >= floors)
    at = rows, top[rows]
    return rows, (new.questions[at], values[at], errors[at])


def _is_sure(pool: Pool, duals: Array, floors: Array, noise: Array) -> Array:
    """Whether each float floor has nine digits of the value, or else cancels to within rounding.

    The floor's own rounding is `noise`. That of the ceiling counts too, even for an act with no
    weight, whose expectation may have been lost in the rounding of its large payoffs.
    """
    means, errors = ((duals[:, None] @ part)[:, 0] for part in (pool.cuts, pool.errors))
    ceilings, tolerance = (means + errors).max(-1), SEARCH_RTOL * abs(floors)
    accurate, allowed = noise <= tolerance, 3 * tolerance
    # The same duals may give a loose ceiling on the raised cuts, so their own game is solved.
    if (loose := accurate & (ceilings - floors > allowed) & np.isfinite(ceilings)).any():
        raised = (pool.cuts + pool.errors)[loose]
        ceilings[loose] = solve_games(raised, floors[loose], allowed[loose])[2]
    accurate &= (floors - tolerance <= ceilings) & (ceilings <= floors + allowed)
    # Zero is the answer only if no mixture is worth clearly more.
    cancelled = (abs(floors) <= noise) & ((means - errors).max(-1) <= 0)
    return accurate | cancelled
