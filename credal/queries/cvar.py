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

from credal.errors import UnresolvedError
from credal.interval import Interval
from credal.representations.base import LIMIT_RTOL, Representation
from credal_solvers.arithmetic.rationals import Array, fraction, fractions
from credal_solvers.arithmetic.row_sums import pick, previous, running, total
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import Workers

# A search for a float ends when its floor and its ceiling agree to this share.
SEARCH_RTOL = RTOL / 10
# The first thresholds are the members' own quantiles, which usually end the search.
GUESSES = 3
# No search needs this many rounds, unless rounding keeps it from closing.
ROUNDS = 1000


class Cut(NamedTuple):
    """What the member of greatest `E[max(loss - t, 0)]` shows, for each row.

    Attributes:
        excess: That expectation.
        chance: `P(loss > t)`.
        integral: `E[loss; loss > t]`.
        own: The member's own CVaR and the quantile at which its tail starts, if they are cheap.
    """

    excess: Array
    chance: Array
    integral: Array
    own: tuple[Array, Array] | None = None


def upper_cvars(
    sets: Representation, losses: Array, tails: Array, workers: Workers
) -> tuple[Array]:
    """The upper CVaR of each row: in floats, then in tighter floats, and else in `Fraction`s."""
    if losses.dtype == object:
        return (_listed(sets, losses, tails[:, 0], 0, 0, workers)[0],)
    values, rows = np.empty(len(losses)), np.arange(len(losses))
    for rtol in SEARCH_RTOL, LIMIT_RTOL:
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
    """The values and their errors, where each bound is found within `rtol`."""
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
    if sets.traits.two_monotone and sets.traits.closed_form:
        # The same member is worst at every threshold, so it has the greatest CVaR.
        return values, rtol * (abs(values) + abs(quantiles))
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
    rows, ends, whole = np.arange(len(means)), np.full(len(means), np.inf), tails == 1
    # The threshold, probability and integral of a part on either side of `tail`. They start as the
    # whole space under the member of greatest mean, and as nothing.
    zeros = 0 * tails
    wide, narrow = np.array([-ends, zeros + 1, means]), np.array([ends, zeros, zeros])
    floors, guesses = (means.copy(), ends) if own is None else own
    floors, errors, ceilings = np.where(whole, means, floors), np.where(whole, 0, ends), ends
    live, errors = ~whole, errors.astype(means.dtype)
    for step in range(ROUNDS):
        t = (wide[2] - narrow[2]) / (wide[1] - narrow[1])
        if step < GUESSES:
            t = np.where((wide[0] < guesses) & (guesses < narrow[0]), guesses, t)
        live &= (wide[0] < t) & (t < narrow[0])
        if not live.any():
            break
        rows, t, wide, narrow = rows[live], t[live], wide[:, live], narrow[:, live]
        try:
            excess, chance, integral, own = cut(rows, t)
        except UnresolvedError:
            known = Interval(float(floors[rows[0]]), float(ceilings[live][0]))
            raise UnresolvedError(
                f"the upper CVaR is only known to lie in {known}", known
            ) from None
        tail, part = tails[rows], np.array([t, chance, integral])
        wide, narrow = np.where(over := chance > tail, part, wide), np.where(over, narrow, part)
        share = (tail - narrow[1]) / (wide[1] - narrow[1])
        floor = np.maximum(floors[rows], (share * wide[2] + (1 - share) * narrow[2]) / tail)
        attained, guesses = (floor, ends[rows]) if own is None else own
        floors[rows] = floor = np.maximum(floor, attained)
        ceilings = t + excess / tail
        gap = abs(ceilings - floor)
        errors[rows] = np.minimum(errors[rows], gap + rtol * (abs(t) + excess / tail))
        if not (live := gap > goal * abs(floor)).any():
            break
    return floors, errors
