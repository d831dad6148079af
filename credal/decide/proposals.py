"""Quick guesses at the best mixture of acts, for the families whose structure gives one.

A guess is some weights and a cut: numbers no less than the acts' expectations under one member.
The search in `mixtures` takes its floor from the set's own bound at those weights, and goes on if
that is below the cut. So a poor guess only costs time, provided that its cut is true. Each method
here therefore takes its cut from a point that it has put in the set, or from a certified LP, and
never from a solver's own value. The methods get acts whose payoffs lie in `[-1, 1]`.
"""

import numpy as np

from credal.decide.games import box_game
from credal.representations.base import Representation
from credal.representations.batches import as_rows
from credal.representations.closed_form import normalised
from credal.representations.families.cumulative import PBox, PossibilityMeasure
from credal.representations.families.density_ratio import DensityRatio
from credal.representations.families.kolmogorov import Kolmogorov
from credal.representations.families.kullback_leibler import KullbackLeibler
from credal.representations.greedy import FILL, Rule
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Array, floats
from credal_solvers.arithmetic.row_sums import SUM_RTOL, previous, total
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.small_games import small_game
from credal_solvers.optimise.band_games import band_games
from credal_solvers.runtime.jit import run

# The most steps of Dinkelbach's or Newton's method, and the relative gap at which they end.
STEPS, GAP_RTOL = 30, RTOL / 10
# The shares of a step of Newton's method that are tried at once.
DAMPINGS = np.array([[1], [0.5], [0.1]])
# With fewer acts than this, cutting planes are quicker than Newton's method or a general LP.
MANY_ACTS = 4
# A batch shares its rounds of cutting planes, so on bands those are quicker up to this many acts.
BATCHED_ACTS = 10
# The accuracy of a general LP's value.
LP_RTOL = RTOL / 1000
# The rounding of a bound on a cdf.
BAND_ATOL = 2 * EPS


def proposal(sets: Representation, acts: Array) -> tuple[Array, Array] | None:
    """The weights and the cut for each set of a flat batch, if there is a guess."""
    if not 0 < (scale := abs(acts).max()) < np.inf:
        return None
    if isinstance(sets, KullbackLeibler) and len(acts) >= MANY_ACTS:
        rows = range(sets.shape[0] if sets.shape else 1)
        found = [_by_newton(sets.take_rows(row), acts / scale) for row in rows]
        weights, cuts = map(np.array, zip(*found, strict=True))
    elif isinstance(sets, DensityRatio):
        weights, cuts = _by_dinkelbach(sets, acts / scale)
    elif isinstance(sets, Kolmogorov | PBox | PossibilityMeasure):
        if len(acts) < (BATCHED_ACTS if sets.shape else MANY_ACTS) or sets.n < 2:
            return None
        weights, cuts = _by_interior_point(sets, acts / scale)
    elif (rule := sets.greedy_rule()) is not None and rule.kind == FILL:
        weights, cuts = _by_filling(rule, acts / scale)
    elif _suits_one_lp(sets) and len(acts) >= MANY_ACTS:
        weights, cuts = _by_lp(sets, acts / scale)
    else:
        return None
    # The margin covers the rounding of the set's data, and of the member.
    cuts = (cuts + 2 * SUM_RTOL) * scale
    return (weights, cuts) if np.isfinite(weights).all() and np.isfinite(cuts).all() else None


def _by_filling(rule: Rule, acts: Array) -> tuple[Array, Array]:
    """A member is the floors, plus one amount spread under caps, plus another spread freely."""
    floors, caps, capped, free = np.broadcast_arrays(
        rule.first, rule.second, *np.hsplit(rule.amounts.clip(0), 2)
    )
    caps, amounts = caps.clip(0, 1), capped[:, :1]
    if free.any():  # the free amount gets a second variable for each outcome
        caps, amounts = np.hstack([caps, free]), np.hstack([amounts, free[:, :1]])
    count, offsets = amounts.shape[1], floors @ acts.T
    payoffs, groups = np.tile(acts, count), np.eye(count).repeat(acts.shape[1], 1)
    weights, points = box_game(payoffs, offsets, caps, groups, amounts)
    # If the solver has spread a wrong amount, that moves no expectation by more than the error.
    misplaced = total(abs(points @ groups.T - amounts))
    return weights, offsets + points @ payoffs.T + misplaced[:, None]


def _by_dinkelbach(sets: DensityRatio, acts: Array) -> tuple[Array, Array]:
    """A member is a point of a box over its sum, so solve the game on the acts less the value."""
    low, high = map(as_rows, sets.limits)
    low, high = low / total(high)[:, None], high / total(high)[:, None]
    weights, cuts = np.full((2, len(low), len(acts)), 1 / len(acts))
    no_groups = np.zeros((0, sets.n)), np.zeros((1, 0))
    for row, (floor, caps) in enumerate(zip(low, high - low, strict=True)):
        one, value = sets.take_rows(row), (acts @ normalised(2 * floor + caps)).max()
        for _ in range(STEPS):
            gains = (acts - value) / 2  # which lie in [-1, 1] again
            offsets = (gains @ floor)[None]
            (weights[row],), (point,) = box_game(gains, offsets, caps[None], *no_groups)
            cuts[row] = acts @ normalised(floor + point)
            if not np.isfinite(weights[row]).all():
                break
            last, value = value, one.minimise(weights[row] @ acts, workers=1)[0]
            if not cuts[row].max() - value > GAP_RTOL * abs(value) or value == last:
                break
    return weights, cuts


def _by_interior_point(
    sets: Kolmogorov | PBox | PossibilityMeasure, acts: Array
) -> tuple[Array, Array]:
    """A member is a cdf within a band. For a possibility, outcomes go by ascending contour."""
    if not isinstance(sets, PossibilityMeasure):
        band = sets.band if isinstance(sets, Kolmogorov) else sets
        return _within_band(acts, *map(as_rows, band.data))
    low, contours = floats(np.arange(sets.n) == sets.n - 1)[None], as_rows(sets.contour)
    found = [_within_band(acts[:, c.argsort()], low, np.sort(c)[None]) for c in contours]
    weights, cuts = map(np.vstack, zip(*found, strict=True))
    return weights, cuts


def _within_band(acts: Array, low: Array, high: Array) -> tuple[Array, Array]:
    weights, cdfs = run(band_games, 200 * low.size + 10_000 * len(low), acts, low, high)
    cdfs = np.maximum.accumulate(cdfs.clip(low, high), -1)
    # Where the cdf touches the band, the band's rounding may have moved mass between neighbours.
    touching = np.minimum(cdfs - low, high - cdfs)[:, :-1] <= BAND_ATOL
    margins = BAND_ATOL * touching @ abs(np.diff(acts)).T
    return normalised(weights), (cdfs - previous(cdfs)) @ acts.T + margins


def _suits_one_lp(sets: Representation) -> bool:
    """Whether this is one set whose bounds are LPs already."""
    by_lp = sets.has_cone and sets.rational and not (sets.traits.closed_form or sets.may_underflow)
    return by_lp and not sets.shape


def _by_lp(one: Representation, acts: Array) -> tuple[Array, Array]:
    """The least `z` that a member holds every act below. The weights are the LP's multipliers."""
    if found := small_game(one.polytope, acts + 2):
        return normalised(found[0][None]), normalised(found[1][None]) @ acts.T
    cone, k = one.polytope.cone, len(acts)
    below = -Matrix.of(acts + 2) @ cone.image  # the shift makes `z` positive
    rows = Matrix.blocks([[cone.rows, None], [below, Matrix.of(np.ones((k, 1)))]])
    image = Matrix.block_diagonal([cone.image, Matrix.identity(1)])
    last = np.arange(one.n + 1) == one.n
    game = Polytope(Cone(image, rows, np.append(cone.equal, np.zeros(k, bool)), ~last))
    weights = normalised(game.prove(floats(last)).multipliers[None, -k:].clip(0))
    # The proof's own point is too rough for a value that is small beside the payoffs.
    (least,), _ = game.minimise(floats(last)[None], rtol=LP_RTOL, workers=1)
    return weights, np.full((1, k), least * (1 + LP_RTOL) - 2)


def _by_newton(ball: Representation, acts: Array) -> tuple[Array, Array]:
    """Newton's method on the weights times the rate of the tilt, `x >= 0`.

    They minimise `log E[exp(-x @ (acts - value))]` under the centre, whose Hessian is the acts'
    covariance under the tilt. So a step is a nonnegative least-squares problem.
    """
    from scipy.linalg import lapack
    from scipy.optimize import nnls

    assert isinstance(ball, KullbackLeibler)
    k, centre = len(acts), ball.centre
    # Start near the act that is best under the centre.
    tries, value = np.eye(k)[(acts @ centre).argmax(), None] * 0.9 + 0.1 / k, -np.inf
    for _ in range(STEPS):
        values, members = ball.minimise(tries @ acts, True, workers=1)
        if (values[best := values.argmax()]) < value - SUM_RTOL:
            break
        weights, value, q = tries[best], values[best], members[best]
        cut = acts @ q
        if cut.max() - value <= GAP_RTOL * abs(value):
            break
        spread = acts - cut[:, None]
        covariance, logs = spread * q @ spread.T, np.log(np.where(q > 0, q / centre, 1))
        # `logs` is `-rate * (weights @ acts)` plus a constant, so a regression recovers the rate.
        x = weights * -(weights @ spread @ (q * logs)) / (weights @ covariance @ weights)
        root, failed = lapack.dpotrf(covariance + RTOL * covariance.trace() * np.eye(k))
        if failed or not 0 < x.sum() < np.inf:
            break
        try:
            step = nnls(root, root @ x + lapack.dtrtrs(root, cut - value, trans=1)[0])[0] - x
        except RuntimeError:  # it did not converge
            break
        if not np.isfinite(tries := normalised(x + DAMPINGS * step)).all():
            break
    return weights, cut
