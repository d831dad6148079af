"""One step of Dinkelbach's iteration on the generalised Bayes equation (Walley 1991, 6.4).

For gains `f - t`, a step finds the member of the prior that minimises `weights * gains`. The sign
of that minimum tells whether the posterior's lower expectation of `f` is below `t`.

There are several ways to do that, since the prior may not fit in floats, and may hold
posteriors itself. Each returns the posteriors of those members, and for each row `BELOW`,
`NOT_BELOW` or `UNKNOWN`.
"""

import math
from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np

from credal.representations.base import Representation
from credal.representations.likelihood import Weights
from credal_solvers.arithmetic.rationals import EPS, Array, floats
from credal_solvers.arithmetic.tolerances import CANCELLATION_RTOL, RTOL, UNDERFLOW
from credal_solvers.optimise.dinkelbach import BELOW, NOT_BELOW, UNKNOWN
from credal_solvers.runtime.parallel import Workers

# In float costs the weights are multiplied by `2**COST_SHIFT`. Then none underflows, as long as
# their ratios are within `2**COST_ORDERS`.
COST_SHIFT, COST_ORDERS = 900, 1700
# A probability above this has lost no digits to underflow.
LEAST_KEPT = 1e-305


def bayes_rule(weights: Weights, p: Array) -> Array:
    """The posterior of each member `p`, or NaN for one that excludes the evidence."""
    joint = weights.floats() * floats(p)
    totals = joint.sum(-1, keepdims=True)
    if (totals < 1e-8).any():  # terms that underflowed may matter, so multiply with exponents
        joint = weights.times(p).floats()
        totals = joint.sum(-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return joint / totals


def lowered(costs: Array, sizes: Array, share: float = 4 * EPS) -> Array:
    """Costs less a share of their terms' sizes, to cover rounding. `Fraction`s have none."""
    return costs if costs.dtype == object else costs - share * sizes


def negative_member(sets: Representation, costs: Array) -> tuple[Array, Array]:
    """Whether some member may have a negative mean cost, and a member, which has one if so.

    A sign needs no root. So it passes through any chain of updates and mixtures in one sweep, as
    in the backward recursion of a hidden Markov model, where a bound would iterate at every link.
    """
    images = []
    while sets.updates and (inner := sets.pulled_back(costs)):
        sets, costs, image = inner
        images.append(image)
    if costs.dtype == object:
        least, member = sets.solve(costs, True)
        return least < 0, reduce(lambda p, image: image(p), reversed(images), member)
    # The margin keeps a negative mean from being taken for one that cancels.
    least, member = sets.minimise(lowered(costs, abs(costs), CANCELLATION_RTOL), True, 0.5, 1)
    return least < 0, _carried(member, reversed(images))


def _carried(member: Array, images: Iterable[Callable[[Array], Array]]) -> Array:
    """The member after each map in turn, or NaN if a probability underflowed and then grew again.

    A copy whose positive probabilities are held above `LEAST_KEPT` shows whether that happened.
    """
    held, positive = member, member > 0
    for image in images:
        member, held, reached = image(np.stack([member, held, positive]))
        positive = reached > 0
        held = np.maximum(held, LEAST_KEPT * positive)
    agree = abs(held - member) <= RTOL / 1000 * member + UNDERFLOW
    return np.where(agree.all(-1, keepdims=True), member, np.nan)


def step_through(posterior: Representation, gains: Array) -> tuple[Array, Array]:
    """The step for a prior with a closed form that holds posteriors itself."""
    negative, members = negative_member(posterior, lowered(gains, abs(gains)))
    return members, np.where(negative, UNKNOWN, NOT_BELOW)


def step_in_floats(
    prior: Representation, weights: Weights, gains: Array, workers: Workers
) -> tuple[Array, Array]:
    """The step for a prior that floats can hold. Only the sign matters, so `rtol` is loose."""
    raised, gains, is_cut = _raised(weights, gains)
    costs = raised * (gains / abs(gains).max(-1, keepdims=True).clip(UNDERFLOW))
    least, p = prior.minimise(costs, True, 0.5, workers)
    untouched = ~((costs != 0) & (p != 0)).any(-1)
    proved = np.where(least < 0, BELOW, np.where((least > 0) | untouched, NOT_BELOW, UNKNOWN))
    if is_cut is not None:
        proved[(proved == BELOW) & (is_cut & (p != 0)).any(-1)] = UNKNOWN
    if (lost := (abs(costs) < UNDERFLOW) & (gains != 0) & (weights.mantissa > 0)).any():
        # A cost that underflowed might tip the sign, but only that of a minimum about as small.
        sizes = (lost & (gains * proved[:, None] < 0)) * (UNDERFLOW + raised * math.ulp(0))
        proved[abs(least) < 4 * sizes.max(-1)] = UNKNOWN
    return bayes_rule(weights, p), proved


def _raised(weights: Weights, gains: Array) -> tuple[Array, Array, Array | None]:
    """Two factors of `weights * gains` in some unit, and a mask of any that were cut down to fit.

    If the weights span too many orders, each row's unit follows its most negative product. An
    outcome with a far greater one is to be avoided, and cutting that can only lower the minimum.
    """
    if weights.depth <= COST_ORDERS:
        return weights.floats(COST_SHIFT), gains, None
    gains, orders = np.frexp(gains)
    mantissa, exponent = weights.mantissa * (gains != 0), weights.exponent + orders
    top = np.where((gains < 0) & (mantissa > 0), exponent, exponent.min()).max(-1, keepdims=True)
    powers = exponent - top + COST_SHIFT // 3
    raised = np.ldexp(mantissa, powers.clip(-2000, COST_SHIFT).astype(np.int32))
    return raised, gains, (powers > COST_SHIFT) & (mantissa > 0)


def step_exactly(prior: Representation, weights: Weights, gains: Array) -> tuple[Array, Array]:
    """The step for any prior and weights, in integers, one row at a time."""
    members, proved = np.empty(gains.shape), np.empty(len(gains), int)
    for k, terms in enumerate(zip(*weights.times(abs(gains)), strict=True)):
        costs = Weights(*terms).integers() * np.sign(gains[k]).astype(int)
        least, p = prior.take_rows(k).minimise_exactly(costs, True)
        own = Weights(*(part[k] for part in weights)) if weights.mantissa.ndim > 1 else weights
        members[k] = bayes_rule(own, p)
        proved[k] = BELOW if least < 0 else NOT_BELOW
    return members, proved
