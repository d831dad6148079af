"""The randomised act of greatest lower expectation: a zero-sum game against the set.

Each member of the set gives a *cut*: the expectations of all the acts. Kelley's (1960) method
solves the game on the cuts so far, which gives a ceiling, and asks the set for its best reply to
those weights, which gives a floor and a new cut. It zigzags, so the set is also asked at points
between those weights and the best so far (the in-out method of Ben-Ameur and Neto 2007).
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from credal.decide.proposals import box_game, proposal
from credal.errors import CredalError, UnresolvedError
from credal.interval import Interval
from credal.representations.base import Representation
from credal.representations.closed_form import normalised
from credal.sets.base import CredalSet
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Array, floats, fraction, fractions
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope
from credal_solvers.optimise import matrix_games
from credal_solvers.runtime.jit import run
from credal_solvers.runtime.parallel import Workers

# Where the set is asked, as shares of the way from the best weights to the game's. Further points
# cost a formula little beside the round itself, unless the batch or the set is large.
MANY_SHARES, FEW_SHARES, FEW_NUMBERS = (1, 0.5, 0.25, 0.12, 0.06, 0.03), (1, 0.15), 500
# Such a formula is first asked about each act, up to this many.
FEW_ACTS = 50
# A search for a float ends when its floor and its ceiling agree to this share of the value.
SEARCH_RTOL = RTOL / 4
# Rounding changes an expectation by about this share of its terms' magnitudes.
ROUNDING_RTOL = 32 * EPS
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


def best_mixtures(acts: Array, sets: Representation, workers: Workers) -> tuple[Array, Array]:
    """The weights and the value for each set of a flat batch, in the arithmetic of `acts`."""
    if not (count := sets.shape[0] if sets.shape else 1):
        return np.empty((0, len(acts)), acts.dtype), np.empty(0, acts.dtype)

    def replies(rows: Array, weights: Array) -> tuple[Array, Array]:
        own, payoffs = (
            sets.take_rows(rows[:, None]),
            typed() if weights.dtype == object else rounded,
        )
        members = own.solve(weights @ payoffs, True, workers)[1]
        return members @ payoffs.T, members @ abs(payoffs).T

    typed, rounded = cache(partial(fractions, acts)), floats(acts)
    cheap = sets.traits.closed_form and not sets.updates and count * sets.width <= FEW_NUMBERS
    shares = MANY_SHARES if cheap else FEW_SHARES
    exact, k = acts.dtype == object, len(acts)
    with np.errstate(all="ignore"):
        guess = None if exact or sets.exact else proposal(sets, acts)
    if guess is not None:
        return _solved(replies, guess[0][:, None], shares, exact, True, guess[1][:, None])
    first = np.vstack([np.full(k, 1 / k), *np.eye(k if cheap and k <= FEW_ACTS else 0)])
    return _solved(replies, np.tile(first, (count, 1, 1)), shares, exact, True)


def best_mixture_of_expressions(
    sets: CredalSet, acts: list[Any], exact: bool
) -> tuple[Array, Array]:
    """The same for one model whose members are asked for the acts' expectations one by one."""

    def cut(weights: Array) -> Any:
        mixed = sum(fraction(weight) * act for weight, act in zip(weights, acts, strict=True))
        member = sets.argmin(mixed, exact=weights.dtype == object)
        if isinstance(member, np.ndarray):
            return [sets.space.gamble(act, member.dtype == object) @ member for act in acts]
        return list(map(member.expectation, acts))

    def replies(_: Array, weights: Array) -> tuple[Array, Array]:
        cuts = np.array([list(map(cut, weights[0]))], weights.dtype)
        return cuts, abs(cuts)

    first = np.full((1, 1, len(acts)), 1 / len(acts))
    return _solved(replies, first, FEW_SHARES, exact, sets.rational)


def _solved(
    replies: Replies,
    first: Array,
    shares: tuple[float, ...],
    exact: bool,
    rational: bool,
    known: Array | None = None,
) -> tuple[Array, Array]:
    """Search in floats. Then, if asked or in doubt, go on in `Fraction`s from the last cuts."""
    rows = np.arange(len(first))
    with np.errstate(all="ignore"):
        weights, values, sure, asked = _search(replies, rows, first, shares, SEARCH_RTOL, known)
    if exact:
        weights, values = weights.astype(object), values.astype(object)
    for row in rows if exact else rows[~sure & rational]:
        typed = fractions(asked[row][None])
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
    known: Array | None = None,
) -> tuple[Array, Array, Array, list[Array]]:
    """For each row: the best weights, their value, whether that is sure, and the useful questions.

    `asked` has the first mixtures that each row's set is asked about. `known` may have a
    further cut for each of those.
    """
    (count, _, k), exact = asked.shape, asked.dtype == object
    best, floors = asked[:, 0].copy(), np.full(count, -np.inf, asked.dtype)
    noise, ceilings = np.zeros(count), np.full(count, np.inf, asked.dtype)
    sure, useful = np.zeros(count, bool), [asked[0]] * count
    at, steps = np.arange(count), np.array(shares)[:, None]
    cuts, questions = (asked[:, :0],) * 2 if known is None else (known, asked)
    for done in range(ROUNDS):
        try:
            new, sizes = replies(rows[at], asked)
        except UnresolvedError:
            ends = Interval(float(floors[0]), float(ceilings[0]))
            raise UnresolvedError(f"the value is only known to lie in {ends}", ends) from None
        values, each = (new * asked).sum(-1), np.arange(len(at))
        rounding = (0 if exact else ROUNDING_RTOL) * (sizes * asked).sum(-1)
        values[:, 1:] -= rounding[:, 1:]  # so that a tie goes to the game's own, cleaner weights
        top = values.argmax(-1)
        raised = values[each, top] + rounding[each, top] >= floors[at]
        moved, top = at[raised], (each[raised], top[raised])
        best[moved], floors[moved] = asked[top], (new[top] * asked[top]).sum(-1)
        noise[moved] = rounding[top]
        cuts, questions = np.concatenate([cuts, new], 1), np.concatenate([questions, asked], 1)
        floor, allowed = floors[at], goal * abs(floors[at]) + (0 if exact else noise[at])
        ours, theirs, ceilings[at] = _games(cuts, floor, allowed)
        gaps = ceilings[at] - floor
        # Once the weights are those just asked about, floats can take the search no further.
        ended = (gaps <= allowed) | ((ours == asked[:, 0]).all(-1) & (done > 0)) | (gaps != gaps)
        if ended.any():
            sure[at[ended]] = (abs(gaps) <= allowed)[ended]
            for row in np.flatnonzero(ended):
                useful[at[row]] = np.vstack([best[at[row]], questions[row, theirs[row] > 0]])
            at, ours, theirs, cuts, questions = (
                array[~ended] for array in (at, ours, theirs, cuts, questions)
            )
            if not len(at):
                break
        if cuts.shape[1] > (room := CUTS_PER_ACT * k + SPARE_CUTS + done // 2):
            slack = np.where(theirs > 0, -np.inf, floats(cuts @ ours[..., None])[..., 0])
            kept = np.arange(len(at))[:, None], slack.argsort(-1)[:, : room - room // 4]
            cuts, questions = cuts[kept], questions[kept]
        asked = steps * ours[:, None] + (1 - steps) * best[at, None]
    else:
        raise CredalError(f"the best mixture was not found in {ROUNDS:,} rounds")
    if not exact:
        cancelled = abs(floors) <= noise
        sure &= cancelled | (noise <= SEARCH_RTOL * abs(floors))
        floors[cancelled] = 0
    return best, floors, sure, useful


def _games(cuts: Array, floors: Array, allowed: Array) -> tuple[Array, Array, Array]:
    """For each table of cuts: the best weights on the acts, those on the cuts, and a ceiling.

    A game is solved exactly if the error of floats is not small beside the gap that is left.
    """
    if cuts.dtype == object:
        ours, ceilings = map(np.array, zip(*map(_exact_game, cuts), strict=True))
        return ours, floats((cuts @ ours[..., None])[..., 0] == ceilings[:, None]), ceilings
    # After a good proposal one cut is a low enough ceiling, and no game need be solved.
    tops = cuts.max(-1)
    ceilings, ours = tops.min(-1), np.zeros(cuts.shape[::2])
    theirs, rows = (
        floats(tops == ceilings[:, None]),
        np.flatnonzero(~(ceilings - floors <= allowed)),
    )
    for method in _by_tableau, _by_revised_simplex:
        if not len(rows):
            break
        own, other = map(normalised, method(tables := cuts[rows]))
        top, reached = (other[:, None] @ tables).max((1, 2)), (tables @ own[..., None]).min((1, 2))
        ours[rows], theirs[rows], ceilings[rows], gaps = own, other, top, top - floors[rows]
        rows = rows[~((gaps <= allowed[rows]) | (top - reached <= gaps / 2))]
    for row in rows:
        typed = fractions(cuts[row])
        weights, ceiling = _exact_game(typed)
        ours[row], theirs[row], ceilings[row] = weights, typed @ weights == ceiling, ceiling
    return ours, theirs, ceilings


def _by_tableau(cuts: Array) -> tuple[Array, Array]:
    return run(matrix_games.strategies, cuts.size * 2 * min(cuts.shape[1:]), -cuts)[::-1]


def _by_revised_simplex(cuts: Array) -> tuple[Array, Array]:
    """Slower, but steadier where many cuts are nearly parallel."""
    ones, zeros = np.ones((1, cuts.shape[1])), np.zeros((1, cuts.shape[2]))
    tables = (table.T / (abs(table).max() or 1) for table in cuts)
    found = [box_game(table, zeros, ones, ones, ones[:, :1]) for table in tables]
    ours, theirs = map(np.vstack, zip(*found, strict=True))
    return ours, theirs


def _exact_game(cuts: Array) -> tuple[Array, Any]:
    """The weights that make the least of `cuts @ weights` greatest, and that value.

    With the payoffs moved into `[1, 2]`, it is the ray `(w, z)` of greatest `z` with `cuts w >= z`.
    """
    k, shifted = cuts.shape[1], cuts - cuts.min()
    rows = np.hstack([1 + shifted / (shifted.max() or 1), -np.ones((len(cuts), 1), int)])
    ray = Polytope(Cone.cut(Matrix.of(rows))).minimise_exactly(-fractions(np.eye(k + 1)[k]), True)[
        1
    ]
    weights = ray[:k] / ray[:k].sum()
    return weights, (cuts @ weights).min()
