"""The upper CVaR of an expression, from a model's bounds, so that no outcomes are listed."""

import math
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from credal.queries.cvar import SEARCH_RTOL, Cut, search
from credal.sets.base import CredalSet
from credal.sets.bounds import SEARCH_SECONDS
from credal.sets.unlisted_model import UnlistedModel
from credal.spaces.expressions import Expression
from credal.spaces.expressions.signs import signed_parts
from credal_solvers.arithmetic.rationals import Array, fraction
from credal_solvers.arithmetic.tolerances import CANCELLATION_RTOL, RTOL
from credal_solvers.runtime.parallel import Workers

# A slope is measured over this distance, or its square if there is a kink within it, and so on.
STEP = Fraction(1, 10**6)


def upper_cvar(
    sets: CredalSet,
    model: UnlistedModel,
    exact: bool,
    workers: Workers,
    loss: Expression,
    tail: Fraction,
) -> Any:
    """The upper CVaR on the set of a model: in floats if those are sure, and else exactly."""
    continuous, rational = any(term.continuous for term in loss.terms), sets.rational
    if (mean := sets.upper(loss, exact=exact, workers=workers)) == math.inf:
        return mean
    if not (exact or (continuous and rational)):
        cut, tails = partial(_by_member, model, rational, loss), np.array([float(tail)])
        (value,), (error,) = search(cut, np.array([mean]), tails, SEARCH_RTOL, CANCELLATION_RTOL)
        if error <= RTOL / 2 * abs(value) or not rational:
            return 0.0 if abs(value) < error < math.inf else value
    means = np.array([sets.upper(loss, exact=True, workers=workers)])
    cut = partial(_by_slope, sets, loss) if continuous else partial(_by_member, model, True, loss)
    return search(cut, means, np.array([tail]), 0, 0)[0][0]


def _excess(loss: Expression, t: Fraction) -> Expression:
    return (loss - t) * (loss > t)


def _by_member(
    model: UnlistedModel, rational: bool, loss: Expression, _: Array, thresholds: Array
) -> Cut:
    """The cut from the member of greatest excess."""
    t = fraction(thresholds[0])
    member: Any = model.argmin(-_excess(loss, t), thresholds.dtype == object, SEARCH_SECONDS)
    # A network's member certifies its own expectations. Another sums terms, which may cancel.
    parts = signed_parts(_excess(loss, t)) if rational else [_excess(loss, t)]
    chance, gains, *losses = (
        np.array([member.expectation(f)], thresholds.dtype) for f in (loss > t, *parts)
    )
    excess = gains - sum(losses)
    return Cut(excess, chance, excess + thresholds * chance, size=gains + sum(losses))


def _by_slope(sets: CredalSet, loss: Expression, _: Array, thresholds: Array) -> Cut:
    """With a continuous variable no member need attain the bound, so measure its slope in `t`.

    It is convex and piecewise linear. So a chord that passes through its midpoint is a tangent.
    """
    (t,), step = thresholds, STEP
    while True:
        here, middle, there = sets.upper(
            [_excess(loss, t + k * step) for k in range(3)], exact=True
        )
        if here + there == 2 * middle:
            excess, chance = np.array([[here], [(here - middle) / step]])
            return Cut(excess, chance, excess + t * chance)
        step *= step
