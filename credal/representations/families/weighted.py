"""Families that are closed under Bayes' rule, which only multiplies their weights."""

from typing import Any, Self

import numpy as np

from credal.representations.base import Representation, Traits
from credal.representations.closed_form import ClosedForm
from credal.representations.derived.posterior import Posterior, posterior_of
from credal.representations.likelihood import Likelihood, exact_product, stacked
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.arithmetic.rounding import TYPED
from credal_solvers.arithmetic.row_sums import total
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import Workers

# A float below this has lost digits, or soon would.
LEAST_WEIGHT = 1e-300
# Likelihoods are multiplied by 2 to this power, so that fewer of the small ones underflow.
LIKELIHOOD_SHIFT = 600
# If the weights sum to more than LARGE_TOTAL, those that underflow cannot change a float mean of
# payoffs up to LARGEST_PAYOFF.
LARGE_TOTAL, LARGEST_PAYOFF = 1e50, 1e30


class Weighted(ClosedForm, abstract=True):
    """Sets given by rows of weights, of shape `(..., k, n)`: the first of their data.

    An update rounds float weights, but an answer in doubt needs the exact ones. So after an update
    the data are the rounded weights, the original weights, and the likelihoods' `stacks`.
    """

    shared = ("rational",)
    quick_outcome_bounds = True
    _rows_are_members = False  # rather than bounds on them

    def _rescaled(self, joint: Array, *typed: Array) -> tuple[Array, ...]:
        """The posterior's data, from the weights times a likelihood and any original weights."""
        raise NotImplementedError

    def posterior(self, likelihood: Likelihood) -> Representation | None:
        """The same family if no weight underflows, `Truncated` if only negligible ones do."""
        if self.exact and likelihood.log is None:
            product = likelihood.fractions()
            return self.with_data(
                likelihood.shape, *self._rescaled(self.data[0] * product[..., None, :])
            )
        weights = floats(self.data[0])
        scale = likelihood.weights.floats(LIKELIHOOD_SHIFT)[..., None, :]
        positive = (self.data[0] > 0) & likelihood.support[..., None, :]
        with np.errstate(over="ignore"):
            joint = weights * scale
            masses = total(joint)
        least = LEAST_WEIGHT * np.maximum(masses.max(-1), 1)[..., None, None]
        underflows = positive & ((joint < least) | (scale < LEAST_WEIGHT))
        if not underflows.any() and (masses < np.inf).all():
            return self._updated(joint, likelihood)
        heavy = (masses / LARGE_TOTAL > max(1, weights.max())) & (masses < np.inf)
        if (heavy | (~positive.any(-1) & self._rows_are_members)).all():
            return Truncated(self, likelihood, self._updated(joint, likelihood))
        return None

    def _updated(self, joint: Array, likelihood: Likelihood) -> Self:
        if likelihood.log is not None or not self.rational:
            other = self.with_data(likelihood.shape, *self._rescaled(joint))
            other.rational, other.precision = False, max(self.precision, TYPED)
            return other
        typed, *stacks = self.data[1:] or self.data
        return self.with_data(
            likelihood.shape,
            *self._rescaled(joint, np.broadcast_to(typed, joint.shape)),
            *(
                np.broadcast_to(stack, likelihood.shape + stack.shape[-2:])
                for stack in stacked([*stacks, *likelihood.stacks])
            ),
        )

    def mended(self, *data: Array) -> tuple[Array, ...]:
        if len(data) == 1:
            return data
        rounded, typed, *stacks = data
        return (typed * (rounded > 0) * np.expand_dims(np.atleast_1d(exact_product(stacks)), -2),)

    def summands(self, rows: Array) -> Array | None:
        was_updated = len(self.data) > 1 or not self.rational  # which rounds the weights
        return None if was_updated else super().summands(rows)

    @property
    def _weights(self) -> Array:
        """The weights as typed, rather than as an update rounded them."""
        return (self if len(self.data) == 1 else self.typed).data[0]


class Truncated(Posterior):
    """A posterior in which some probabilities underflow, as on a fine grid after much data.

    Float answers come from `visible`, the family's own posterior with those probabilities at zero.
    Further evidence is applied to the prior, since it may make them large again.
    """

    traits = Traits(closed_form=True, two_monotone=False, sums_of_data=False)

    def __init__(self, prior: Weighted, likelihood: Likelihood, visible: Weighted) -> None:
        super().__init__(prior, likelihood)
        self._visible = visible

    def take(self, index: tuple[Any, ...]) -> Representation:
        likelihood = self.likelihood.at(self.shape, index)
        return posterior_of(self.prior.broadcast_take(self.shape, index), likelihood)

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        if abs(gambles).max(initial=0) > LARGEST_PAYOFF:
            return super().minimise(gambles, members, rtol, workers)
        return self._visible.minimise(gambles, members, rtol, workers)

    def outcome_bounds(self, sign: int, exact: bool, workers: Workers) -> Array:
        if exact:
            return super().outcome_bounds(sign, exact, workers)
        return self._visible.outcome_bounds(sign, exact, workers)
