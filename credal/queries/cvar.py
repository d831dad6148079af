"""The upper conditional value at risk, from upper expectations and their members.

By Rockafellar and Uryasev (2002) and the minimax theorem, it is the least value over `t` of the
convex `t + upper(max(loss - t, 0)) / tail`. The best `t` need not be one of the losses.

Kelley's (1960) cutting-plane method finds it. A member and a threshold give a *part*: the
probability that the loss exceeds the threshold, and the loss's integral over that event. A mixture
of two parts whose probability is `tail` gives a floor, and each threshold gives a ceiling.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from credal.errors import CredalError, UnresolvedError
from credal.interval import Interval
from credal.representations.base import LIMIT_RTOL, Representation
from credal_solvers.arithmetic.rationals import Array, fraction, fractions
from credal_solvers.arithmetic.row_sums import SUM_RTOL, pick, previous, running, total
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import Workers

# A search for a float ends when its floor and its ceiling agree to this share.
SEARCH_RTOL = RTOL / 10
# The accuracy of the bounds in each pass. A value whose terms cancel needs a tighter, slower one.
PASSES = SEARCH_RTOL, SEARCH_RTOL / 20, LIMIT_RTOL
# The first thresholds are the members' own quantiles, which usually end the search.
GUESSES = 3
# No search needs this many rounds, unless rounding keeps it from closing.
ROUNDS = 1000
# The rows of an array of parts.
THRESHOLD, CHANCE, INTEGRAL = range(3)


class Cut(NamedTuple):
    """What the member of greatest `E[max(loss - t, 0)]` shows, for each row.

    Attributes:
        excess: That expectation.
        chance: `P(loss > t)`.
        integral: `E[loss; loss > t]`.
        own: The member's own CVaR and the quantile at which its tail starts, if they are cheap.
        size: The magnitude of the terms of `excess`, if they may have cancelled.
    """

    excess: Array
    chance: Array
    integral: Array
    own: tuple[Array, Array] | None = None
    size: Array | None = None


def upper_cvars(
    sets: Representation, losses: Array, tails: Array, workers: Workers
) -> tuple[Array]:
    """The upper CVaR of each row: in floats, then in tighter floats, and else in `Fraction`s."""
    if losses.dtype == object:
        return (_listed(sets, losses, tails[:, 0], 0, 0, workers)[0],)
    values, rows = np.empty(len(losses)), np.arange(len(losses))
    for rtol in PASSES:
        with np.errstate(all="ignore"):  # a row that overflows is not sure
            part = sets.take_rows(rows), losses[rows], tails[rows, 0]
            values[rows], errors = _listed(*part, SEARCH_RTOL, rtol, workers)
        rows = rows[~((errors <= RTOL / 2 * abs(values[rows])) & (errors < np.inf))]
        if not len(rows):
            return (values,)
    typed = sets.take_rows(rows), fractions(losses[rows]), fractions(tails[rows, 0])
    values[rows] = _listed(*typed, fraction(SEARCH_RTOL), 0, workers)[0]
    return (values,)


def _listed(
    sets: Representation, losses: Array, tails: Array, goal: Any, rtol: float, workers: Workers
) -> tuple[Array, Array]:
    """The values and their errors. Each bound is found within `rtol`, or exactly if that is 0."""
    order = (-losses).argsort(-1)
    ranked = pick(losses, order)

    def greatest(rows: Array, gambles: Array) -> tuple[Array, Array]:
        part = sets.take_rows(rows)
        solve = partial(part.minimise, rtol=rtol) if rtol else part.solve
        least, members = solve(-gambles, True, workers=workers)
        return -least, pick(members, order[rows])

    def cut(rows: Array, t: Array) -> Cut:
        # Halving keeps the difference from overflowing.
        half, members = greatest(rows, np.maximum(losses[rows] / 2 - t[:, None] / 2, 0))
        beyond = members * (ranked[rows] > t[:, None])
        own = _tail_means(members, ranked[rows], tails[rows])
        return Cut(2 * half, total(beyond), total(beyond * ranked[rows]), own)

    means, members = greatest(np.arange(len(losses)), losses)
    values, quantiles = _tail_means(members, ranked, tails)
    # The same member of a 2-monotone set is worst at every threshold, so it has the greatest CVaR.
    # A tighter `rtol` does not make its masses more accurate, so the later passes have to search.
    if sets.traits.two_monotone and sets.traits.closed_form:
        if not rtol:
            return values, 0 * values
        if rtol == PASSES[0]:
            return values, RTOL / 4 * abs(values - quantiles) + SUM_RTOL * abs(quantiles)
    return search(cut, means, tails, goal, rtol, (values, quantiles))


def _tail_means(members: Array, ranked: Array, tails: Array) -> tuple[Array, Array]:
    """Each member's CVaR and the last loss in its tail, for losses in descending order."""
    left = tails[:, None] - previous(running(members))
    shares = np.minimum(members, np.maximum(left, 0))
    # A loss that only rounding may have kept out of the tail counts as in it.
    reached = (members > 0) & (left > -tails[:, None] / 10**9)
    last = ranked.shape[1] - 1 - reached[:, ::-1].argmax(-1)
    return total(shares / tails[:, None] * ranked), pick(ranked, last[:, None])[:, 0]


def search(
    cut: Callable[[Array, Array], Cut],
    means: Array,
    tails: Array,
    goal: Any,
    rtol: float,
    own: tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """The floors and their errors, once each is within `goal` of its ceiling or can rise no more.

    Args:
        cut: Gives the `Cut` for some rows, at a threshold for each.
        means: Each loss's upper expectation.
        tails: Each loss's tail.
        goal: The relative gap at which a search ends.
        rtol: The relative error of a cut.
        own: As in a `Cut`, for the members of greatest mean.
    """
    rows, infinite, zeros = np.arange(len(means)), np.full(len(means), np.inf), 0 * tails
    # A part whose chance is above `tail`, and one whose chance is not. They start as the whole
    # space under the member of greatest mean, and as nothing.
    wide, narrow = np.array([-infinite, zeros + 1, means]), np.array([infinite, zeros, zeros])
    floors, guesses = (means, infinite) if own is None else own
    live = tails < 1  # with a tail of 1 the answer is the mean
    floors, ceilings = np.where(live, floors, means), infinite
    errors = np.where(live, infinite, 0).astype(means.dtype)
    for step in range(ROUNDS):
        # Each part gives a tangent to the convex function. The next threshold is where they meet.
        t = (wide[INTEGRAL] - narrow[INTEGRAL]) / (wide[CHANCE] - narrow[CHANCE])
        low, high = wide[THRESHOLD], narrow[THRESHOLD]
        if step < GUESSES:
            t = np.where((low < guesses) & (guesses < high), guesses, t)
        live &= (low < t) & (t < high)
        if not live.any():
            break
        rows, t, wide, narrow = rows[live], t[live], wide[:, live], narrow[:, live]
        try:
            excess, chance, integral, own, size = cut(rows, t)
        except UnresolvedError:
            known = Interval(float(floors[rows[0]]), float(ceilings[live][0]))
            raise UnresolvedError(
                f"the upper CVaR is only known to lie in {known}", known
            ) from None
        tail, part = tails[rows], np.array([t, chance, integral])
        wide, narrow = np.where(over := chance > tail, part, wide), np.where(over, narrow, part)
        share = (tail - narrow[CHANCE]) / (wide[CHANCE] - narrow[CHANCE])
        mixed = (share * wide[INTEGRAL] + (1 - share) * narrow[INTEGRAL]) / tail
        attained, guesses = (mixed, infinite[rows]) if own is None else own
        floors[rows] = floor = np.maximum(floors[rows], np.maximum(mixed, attained))
        ceilings = t + excess / tail
        gap = abs(ceilings - floor)
        rounding = rtol * (abs(t) + (excess if size is None else size) / tail)
        errors[rows] = np.minimum(errors[rows], gap + rounding)
        if not (live := gap > goal * abs(floor)).any():
            break
    else:
        if not rtol:  # a search in floats reports its errors, but this is the last resort
            raise CredalError(f"the upper CVaR was not found in {ROUNDS:,} rounds")
    return floors, errors
