"""The criteria that compare one score for each act: Hurwicz, interval dominance and minimax regret.

Scores are compared in floats with error bounds, and exactly where those bounds overlap.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from credal.decide.choice import Choice, uncertainty
from credal.representations.batches import as_rows
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.arithmetic.row_sums import pick

# How many of the members found while solving for one act's regret are tried on the other acts.
KEPT_WITNESSES = 16


class Scores(NamedTuple):
    """A score for each set and act.

    Attributes:
        values: The scores in floats.
        errors: A bound on each one's error.
        exactly: `exactly(rows, acts)` computes some of the scores as `Fraction`s.
    """

    values: Array
    errors: Array
    exactly: Callable[[Array, Array], Array]


def bounds(choice: Choice, sign: int) -> Scores:
    """The lower (`sign` 1) or upper (-1) expectations."""

    def exactly(rows: Array, acts: Array) -> Array:
        return sign * choice.lower(rows, sign * fractions(choice.payoffs(acts)))[0]

    if choice.acts is None:
        values = as_rows(choice.sets.outcome_bounds(sign, False, choice.workers))
        return Scores(values, uncertainty(values) + 1e-300 * choice.sets.exact, exactly)
    gambles = sign * floats(choice.acts)
    values = sign * as_rows(choice.lower(np.arange(choice.shape[0])[:, None], gambles)[0])
    # An error is relative to the value, unless payoffs of both signs cancel, or an exact set has
    # numbers that floats cannot hold.
    cancels = (gambles.min(-1) < 0) & (gambles.max(-1) > 0) | choice.sets.exact
    return Scores(values, uncertainty(values) + cancels * choice.rounding, exactly)


def hurwicz(choice: Choice, optimism: Fraction) -> Array:
    """The mask of acts with the greatest mixture of lower and upper expectation."""
    parts = [(w, bounds(choice, sign)) for w, sign in ((1 - optimism, 1), (optimism, -1)) if w]
    scores = Scores(
        np.sum([float(w) * part.values for w, part in parts], 0),
        np.sum([float(w) * part.errors for w, part in parts], 0),
        lambda rows, acts: np.sum([w * part.exactly(rows, acts) for w, part in parts], 0),
    )
    return unbeaten(choice, scores, scores, 1 / optimism.denominator)


def interval_dominance(choice: Choice) -> Array:
    """The mask of acts whose upper expectation reaches every lower expectation."""
    return unbeaten(choice, bounds(choice, -1), bounds(choice, 1))


def unbeaten(choice: Choice, own: Scores, rivals: Scores, unit: float = 1.0) -> Array:
    """The mask of acts whose score in `own` is at least every other act's score in `rivals`.

    No act's score in `own` may be below its score in `rivals`. All scores must be multiples of
    `unit` times the choice's resolution.
    """
    least, most = own.values - own.errors, own.values + own.errors
    highest = rivals.values + rivals.errors
    kept = most >= _greatest(rivals.values - rivals.errors)
    unsure = kept & (least < greatest_other(highest))
    if not unsure.any():
        return kept
    rows = np.flatnonzero(unsure.any(-1))
    error = own.errors[rows].max(-1) + rivals.errors[rows].max(-1)
    # Where the resolution is coarser than the error, scores that overlap are exactly tied.
    rows = rows[unit * choice.resolution(rows) <= 2 * error]
    if len(rows):
        unsure = unsure[rows]
        contending = highest[rows] > np.where(unsure, least[rows], np.inf).min(-1, keepdims=True)
        theirs = _exact_table(
            choice, rivals, rows, contending | unsure if own is rivals else contending
        )
        ours = theirs if own is rivals else _exact_table(choice, own, rows, unsure)
        kept[rows] &= ~unsure | (ours >= theirs.max(-1, keepdims=True))
    return kept


def _exact_table(choice: Choice, scores: Scores, rows: Array, wanted: Array) -> Array:
    """`Fraction`s where they are wanted, and elsewhere minus infinity."""
    exact, (at, acts) = np.full(wanted.shape, -np.inf, object), np.nonzero(wanted)
    for part in choice.chunks(len(at), 10 * choice.sets.n):
        exact[at[part], acts[part]] = scores.exactly(rows[at[part]], acts[part])
    return exact


def _greatest(values: Array) -> Array:
    """The maximum of each row, as a column. On short rows this is faster than `max`."""
    return pick(values, values.argmax(-1)[:, None])


def greatest_other(values: Array) -> Array:
    """For each entry, the greatest of the others in its row."""
    top = np.arange(values.shape[1]) == values.argmax(-1)[:, None]
    return np.where(top, _greatest(np.where(top, -np.inf, values)), _greatest(values))


def minimax_regret(choice: Choice) -> Array:
    """The mask of acts with the least regret. An act's score is minus its regret."""

    def exactly(rows: Array, acts: Array) -> Array:
        """Minus the regret. Only the rivals that floats cannot rule out are solved exactly."""
        least = np.full(len(rows), Fraction(0))
        for part in choice.chunks(len(rows), choice.rivals.shape[1] * choice.sets.n):
            values, errors, _ = _shortfalls(choice, rows[part], acts[part], False)
            at, places = np.nonzero(values - errors <= (values + errors).min(-1, keepdims=True))
            rivals = choice.rivals[rows[part][at], places]
            found = choice.exactly(rows[part][at], acts[part][at], rivals)
            np.minimum.at(least[part], at, found)
        return least

    if choice.two_monotone_classes:
        low, high = bounds(choice, 1).values, greatest_other(bounds(choice, -1).values)
        regrets, errors = np.maximum(high - low, 0), uncertainty(high + low)
    else:
        found, slack = choice.witnesses
        regrets = (found.max(-1, keepdims=True) - found).max(1)
        errors = np.tile(slack + slack.max() + 2 * choice.rounding.max(), (len(found), 1))
        if not choice.spanned:
            _search_regrets(choice, regrets, errors)
    scores = Scores(-regrets, errors, exactly)
    return unbeaten(choice, scores, scores)


def _shortfalls(choice: Choice, rows: Array, acts: Array, members: bool) -> tuple[Array, ...]:
    """`lower(act - g)` for each rival `g` that may be maximal, with errors and members."""
    rivals = choice.rivals[rows]
    gambles = choice.payoffs(acts)[:, None] - choice.payoffs(rivals)
    values, found = choice.lower(rows[:, None], floats(gambles), members)
    rounding = choice.rounding[rivals] + choice.rounding[acts, None]
    return values, uncertainty(values) + rounding, found


def _search_regrets(choice: Choice, regrets: Array, errors: Array) -> None:
    """Best-first search for the least regret, which updates `regrets` and `errors` in place.

    `regrets` starts as lower bounds: the regrets under the witnesses. Each round solves for
    the act with the least bound, and the members that it finds raise the other acts' bounds. The
    search ends when no unsolved act can match the best solved one.
    """
    solved, rows = ~choice.contenders, np.arange(choice.shape[0])
    regrets[solved] = np.inf  # a dominated act has more regret than the act that dominates it
    while True:
        best = np.where(solved, regrets + errors, np.inf)[rows].min(-1)
        hopes = np.where(solved, np.inf, regrets - errors)[rows]
        live = (hopes.min(-1) <= best) & ~solved[rows].all(-1)
        rows, acts = rows[live], hopes[live].argmin(-1)
        if not len(rows):
            return
        width = choice.rivals.shape[1] * choice.sets.n + choice.shape[1] * KEPT_WITNESSES
        for part in choice.chunks(len(rows), width):
            at, act = rows[part], acts[part]
            values, error, members = _shortfalls(choice, at, act, True)
            worst = values.argsort(-1)[:, :KEPT_WITNESSES, None]
            found = choice.expectations(np.take_along_axis(members, worst, 1))
            seen = (found.max(-1, keepdims=True) - found).max(1)
            regrets[at] = np.where(solved[at], regrets[at], np.maximum(regrets[at], seen))
            regrets[at, act], errors[at, act] = -values.min(-1), error.max(-1)
            solved[at, act] = True
