"""A network's set, and those that come from it by conditioning or by taking a marginal."""

from bisect import bisect_left
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from credal.interval import Enclosure, Interval
from credal.networks.joint_states import cells
from credal.networks.marginals import as_typed
from credal.networks.model import NetworkModel
from credal.sets.bounded_likelihood import BoundedLikelihood
from credal.sets.bounds import SEARCH_SECONDS
from credal.sets.labelled import INEXACT
from credal.sets.unlisted import UnlistedCredalSet
from credal.sets.unlisted_model import UnlistedModel
from credal.spaces.expressions import Event, Expression
from credal.spaces.expressions.values import possible_values
from credal.spaces.inputs import levels
from credal.spaces.space import Space
from credal_solvers.runtime.parallel import Workers


class NetworkSet(UnlistedCredalSet):
    """The strong extension of a network, given any evidence, on some or all of its variables."""

    _model: NetworkModel | BoundedLikelihood

    def _is_exact(self, exact: bool | None) -> bool:
        if exact:
            raise ValueError(INEXACT)
        return False

    def _derived(
        self, model: UnlistedModel, space: Space, updated: Any = None
    ) -> UnlistedCredalSet:
        prior = model.prior if isinstance(model, BoundedLikelihood) else model
        kind = NetworkSet if isinstance(prior, NetworkModel) else UnlistedCredalSet
        return kind(model, space, updated)

    def _as_expressions(self, f: Any) -> Any:
        """Any gambles as expressions, so that they share one time limit and have an enclosure."""
        if f is None:
            return cells(self.space)
        if self._expressions(f) is not None or not (gambles := self._gambles(f)).size:
            return f
        written = np.empty(gambles.shape[:-1], object)
        for at in np.ndindex(written.shape):
            written[at] = self.space.expression(gambles[at])
        return written.tolist()

    def _likelihood_end(self, end: Any) -> Expression | None:
        found = super()._likelihood_end(end)
        return self._expression(self._as_expressions(end)) if found is None else found

    def _bounds(
        self, f: Any, signs: tuple[int, ...], exact: bool | None, workers: Workers, seconds: float
    ) -> list[Any]:
        return super()._bounds(self._as_expressions(f), signs, exact, workers, seconds)

    def enclose(self, f: Any, seconds: float = 10.0, *, workers: Workers = None) -> Enclosure:
        """What a search can prove about the bounds in a given time.

        Args:
            f: A gamble or an event, or a batch of them.
            seconds: The time for the whole batch.
            workers: As for `lower`.

        Returns:
            An `Enclosure`. Its `inner` is None if for some gamble no value is known to be
            attained. That happens only if a fault tree's diagram could not be built.

        Examples:
            >>> from credal import CredalNetwork
            >>> CredalNetwork.from_data({"coin": [0, 0, 1]}, s=1).enclose({0}).inner
            Interval(0.5, 0.75)
        """
        found = super().enclose(self._as_expressions(f), seconds, workers=workers)
        assert found.inner is not None
        inner, outer = (self._with_labels(side, f) for side in (found.inner, found.outer))
        return Enclosure(None if np.isnan([*inner]).any() else inner, outer, found.closed)

    def argmin(self, f: Any, *, exact: bool | None = None, workers: Workers = None) -> Any:
        """A member that attains the lower expectation.

        Args:
            f: A gamble or an event, or a batch of them.
            exact: It cannot be True.
            workers: As for `lower`.

        Returns:
            A `BayesianNetwork` for one expression, and otherwise the outcomes' probabilities.

        Examples:
            >>> from credal import CredalNetwork, CredalSet, Space
            >>> space = Space.product(a=["yes", "no"])
            >>> net = CredalNetwork(space, {"a": CredalSet.from_intervals([0.25, 0.5], 1)})
            >>> net.argmin(space["a"]).tables, net.argmin([1, 0])
            ({'a': array([0.25, 0.75])}, array([0.25, 0.75]))
        """
        self._is_exact(exact)
        if (gamble := self._expression(f)) is None:
            return super().argmin(f, workers=workers)
        model: Any = self._model
        if isinstance(model, BoundedLikelihood):
            model = model.least_favourable(gamble, False, SEARCH_SECONDS)
        return model.attaining(gamble, self.space, workers, whole=True)[1]

    def quantile(
        self, f: Any, level: Any, *, exact: bool | None = None, workers: Workers = None
    ) -> Interval:
        if not _is_finite(f):
            return super().quantile(f, level, exact=exact, workers=workers)
        return self._quantiles_of(f, level, level, exact, workers)

    def credible_interval(
        self, f: Any, level: Any = 0.95, *, exact: bool | None = None, workers: Workers = None
    ) -> Interval:
        if not _is_finite(f):
            return super().credible_interval(f, level, exact=exact, workers=workers)
        level = levels(level)
        return self._quantiles_of(f, (1 - level) / 2, (1 + level) / 2, exact, workers)

    def _quantiles_of(
        self, f: Expression, low: Any, high: Any, exact: bool | None, workers: Workers
    ) -> Interval:
        """By bisection on the events `f <= x`, so that a sum may have any number of variables."""
        self._is_exact(exact)
        values = possible_values(self.space.expression(f))
        cdf = cache(lambda sign, x: self._chance(f <= x, sign, workers))

        def quantile(sign: int, level: Fraction) -> float:
            def reaches(x: Fraction) -> bool:
                return cdf(sign, x) >= level and cdf(sign, x) > 0

            return float(values[bisect_left(values, True, hi=len(values) - 1, key=reaches)])

        ends = (
            np.array(np.frompyfunc(partial(quantile, sign), 1, 1)(levels(level)), float)
            for sign, level in ((-1, low), (1, high))
        )
        return Interval(*(end if end.ndim else end.item() for end in ends))

    def _chance(self, event: Event, sign: int, workers: Workers = None) -> Fraction:
        """Near one, only the complement's probability has the digits to compare with a level."""
        bound, other = (self.lower, self.upper)[::sign]
        if (chance := bound(event, workers=workers)) < 0.99:
            return as_typed(chance)
        return 1 - as_typed(other(~event, workers=workers))


def _is_finite(f: Any) -> bool:
    return isinstance(f, Expression) and not any(term.continuous for term in f.terms)
