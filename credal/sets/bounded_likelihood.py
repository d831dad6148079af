"""The posterior of a large model or a network, for a likelihood that is known within bounds.

The lower expectation of `f` is attained by the likelihood that is greatest where `f` is below that
bound, and least elsewhere. So it is the bound of an ordinary posterior, whose likelihood switches
ends at a *cut* between two values of `f`. Dinkelbach's iteration finds the cut. An event has only
two values, so it has only one cut.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from credal.errors import UnresolvedError
from credal.interval import Interval
from credal.junction_tree.factored import Factored
from credal.queries.conditioning import regular_extension, split
from credal.representations.base import Representation
from credal.representations.derived.marginal import Marginal
from credal.representations.likelihood import Likelihood
from credal.sets.bounds import SEARCH_SECONDS
from credal.sets.large_model import Ends, LargeModel, subspace
from credal.sets.unlisted_model import UnlistedModel, listed
from credal.spaces.expressions import ALWAYS, Event, Expression, Junction
from credal.spaces.expressions.tables import Table
from credal.spaces.expressions.values import possible_values
from credal.spaces.outcomes import Outcomes
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, fraction, nearest
from credal_solvers.arithmetic.rounding import tolerance
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.deadline import Deadline
from credal_solvers.runtime.parallel import Workers

# A likelihood on this few joint values is worked out on all of them.
LISTED_OUTCOMES = 4096


def support(likelihood: Expression) -> Event:
    """Where a likelihood is positive."""
    return likelihood if isinstance(likelihood, Event) else likelihood > 0


def check_likelihood(model: UnlistedModel, low: Expression, high: Expression) -> None:
    """Refuse bounds that are negative or cross. A precise likelihood is both of them."""
    if any(term.continuous for term in (*low.terms, *high.terms)):
        raise ValueError("likelihood may use a continuous variable only through its thresholds")
    vacuous = LargeModel.vacuous(model.space, model.precision)

    def may_be_negative(f: Expression) -> bool:
        if all(c >= 0 and all(isinstance(own, Event) for own in parts) for c, parts in f.terms):
            return False  # it is a sum of nonnegative multiples of events
        if _nonnegative_table(f) is not None:
            return False
        ((_, least),) = vacuous.bounds(_single(f), [1], False, 1, SEARCH_SECONDS)
        return bool(least < 0)

    if may_be_negative(low):
        raise ValueError(f"likelihood must be nonnegative: {low}")
    rounding = fraction(tolerance(model.precision.eps))
    if low is not high and may_be_negative(high * (1 + rounding) - low):
        raise ValueError(f"the lower end of likelihood, {low}, is somewhere above its upper end")


def _nonnegative_table(f: Expression) -> Table | None:
    """A gamble as one table, if that is small and nowhere negative."""
    over = tuple(f.variables.values())
    sizes = (math.inf if variable.continuous else len(variable.values) for variable in over)
    if not over or math.prod(sizes) > LISTED_OUTCOMES:
        return None
    outcomes = Outcomes({variable.name: variable.values for variable in over})
    values = f.typed(outcomes)
    return Table(over, outcomes, values) if (values >= 0).all() else None


def _weighted(prior: UnlistedModel, weight: Expression) -> UnlistedModel:
    """The posterior for one likelihood.

    A network is quick only while its evidence is a product, so it is given a sum as one table.
    """
    is_sum = len(weight.terms) > 1 and not isinstance(prior, LargeModel | BoundedLikelihood)
    table = _nonnegative_table(weight) if is_sum else None
    return prior.weighted(weight if table is None else table)


def updated_model(prior: UnlistedModel, low: Expression, high: Expression) -> UnlistedModel:
    """The regular extension, for evidence of positive upper probability."""
    if low is high:
        return _weighted(prior, low)
    if not isinstance(prior, BoundedLikelihood):
        return BoundedLikelihood(prior, [(low, high)])
    # A large model would multiply the factors out again for each cut, so do that once, here.
    if isinstance(prior.prior, LargeModel):
        ((least, most),) = prior.factors
        return BoundedLikelihood(prior.prior, [(least * low, most * high)])
    return BoundedLikelihood(prior.prior, [*prior.factors, (low, high)])


class Found(NamedTuple):
    """A lower expectation lies in `[outer, inner]`, and the posterior `model` attains `inner`."""

    inner: Any
    outer: Any
    model: UnlistedModel


class BoundedLikelihood:
    """The posteriors of a model's members, for every likelihood within bounds.

    It is an `UnlistedModel`, and its methods are documented in `credal.sets.unlisted_model`.

    Attributes:
        factors: The least and the greatest likelihood of each piece of evidence.
    """

    lists_small_spaces = False

    def __init__(self, prior: UnlistedModel, factors: list[tuple[Expression, Expression]]) -> None:
        self.prior, self.factors = prior, factors
        self.space, self.precision, self.kind = prior.space, prior.precision, prior.kind

    def bounds(
        self, gambles: Array, signs: Sequence[int], exact: bool, workers: Workers, seconds: float
    ) -> Ends:
        ends = np.empty((len(signs), 2, gambles.size), object if exact else float)
        deadline, jobs = Deadline(seconds), list(np.ndindex(len(signs), gambles.size))
        for done, (side, at) in enumerate(jobs):
            sign, share = signs[side], deadline.share(1 / (len(jobs) - done))
            inner, outer, _ = self._search(gambles.item(at), sign, exact, workers, share)
            ends[side, :, at] = sign * inner + 0, sign * outer + 0  # never -0.0
        return [(end[0].reshape(gambles.shape), end[1].reshape(gambles.shape)) for end in ends]

    def _search(
        self, f: Expression, sign: int, exact: bool, workers: Workers, deadline: Deadline
    ) -> Found:
        """The lower expectation of `sign * f`.

        Cut `k` favours the outcomes up to `values[k]`. For any `t` from there to `values[k + 1]`,
        it minimises the weighted mean of `sign * f - t`. So if its posterior has no mean below
        such a `t`, then no posterior has. The next cut is the one around the best mean so far.
        """
        if any(term.continuous for term in f.terms):
            raise ValueError(
                "after a likelihood within bounds, a continuous variable has bounds on its "
                f"probabilities and quantiles, but not on a mean such as that of {f}"
            )
        values = sorted(sign * value for value in possible_values(f))
        last = len(values) - 1
        levels = values if exact else list(map(nearest, values))
        outer = levels[0]  # the greatest number that is proved to be below every mean
        best, tried, k = Found(math.inf, outer, self.prior), set(), 0
        while k not in tried and 0 <= k <= last:
            tried.add(k)
            ceiling = levels[min(k + 1, last)]
            model = self._favouring(ALWAYS if k == last else _at_most(f, sign, values[k]))
            if model is None:  # so no posterior has any mass up to this cut
                outer, k = max(outer, ceiling), k + 1
                continue
            seconds = deadline.left / (1 if last <= 1 else 2)  # keep half for any further cuts
            (ends,) = model.bounds(_single(f), [sign], exact, workers, seconds)
            inner, proved = (sign * end.item() for end in ends)
            if proved >= levels[k]:
                outer = max(outer, min(proved, ceiling))
            if inner < best.inner:
                best = Found(inner, outer, model)
            if best.inner <= outer or not deadline.left or best.inner == math.inf:
                break
            following = max(bisect_right(levels, best.inner, hi=last) - 1, 0)
            # If the mean ties with `levels[k]`, rounding may put its proof in the cut below.
            k = k - 1 if following == k and proved < levels[k] else following
        if best.inner == math.inf:  # out of time, with no value known to be attained
            return Found(math.nan, outer, best.model)
        return Found(best.inner, min(outer, best.inner), best.model)

    def _favouring(self, event: Event) -> UnlistedModel | None:
        """The posterior for the likelihood that is greatest on an event, and least elsewhere.

        It is None if no member allows that evidence.
        """
        weights = [
            high if event is ALWAYS else high * event + low * ~event for low, high in self.factors
        ]
        if self._may_vanish and self._is_impossible(weights):
            return None
        return reduce(_weighted, weights, self.prior)

    @cached_property
    def _may_vanish(self) -> bool:
        """Whether the least likelihoods make the evidence impossible. If not, no others do."""
        lows = [low for low, _ in self.factors]
        tables = map(_nonnegative_table, lows)
        positive = all(table is not None and table.values.all() for table in tables)
        return not positive and self._is_impossible(lows)

    def _is_impossible(self, weights: list[Expression]) -> bool:
        return self.prior.is_null(Junction.of("and", map(support, weights)), -1)

    def least_favourable(self, gamble: Expression, exact: bool, seconds: float) -> UnlistedModel:
        """The ordinary posterior that has the same lower expectation of a gamble."""
        inner, outer, model = self._search(gamble, 1, exact, None, Deadline(seconds))
        if not inner - outer <= (0 if exact else RTOL * abs(inner)):
            words = f"after {seconds:g} seconds no member is known to attain the bound"
            raise UnresolvedError(words, Interval(outer, inner))
        return model

    def argmin(self, gamble: Expression, exact: bool, seconds: float) -> Factored:
        return self.least_favourable(gamble, exact, seconds).argmin(gamble, exact, seconds)

    def weighted(self, weight: Expression) -> "BoundedLikelihood":
        return BoundedLikelihood(_weighted(self.prior, weight), self.factors)

    def marginal(self, space: Space) -> Representation:
        """The prior is listed on these variables and the likelihood's, and updated there."""
        used = (name for pair in self.factors for end in pair for name in end.variables)
        names = list(dict.fromkeys([*space.variables, *used]))
        wider = space if len(names) == len(space.variables) else subspace(self.space, names)
        prior = split(listed(self.prior, wider))
        ends = [wider.gamble(list(pair), exact=True).ravel() for pair in self.factors]
        posterior = regular_extension(prior, Likelihood(ends).within(prior.support))
        return Marginal(posterior, len(space), wider.outcomes.groups(space.variables)[prior.index])

    def is_null(self, event: Event, sign: int) -> bool:
        model = self._favouring(ALWAYS if sign < 0 else ~event)
        return model is not None and model.is_null(event, sign)

    def thresholds(self, name: str) -> list[Any]:
        return reduce(_weighted, (a + b for a, b in self.factors), self.prior).thresholds(name)


def _at_most(f: Expression, sign: int, value: Fraction) -> Event:
    """The event `sign * f <= value`, for a value below the greatest.

    For a multiple of an event it is that event or its complement, which needs no comparison.
    """
    if len(f.terms) == 1:
        ((scale, factors),) = f.terms
        if len(factors) == 1 and isinstance(event := factors[0], Event):
            return ~event if sign * scale > 0 else event
    return sign * f <= value


def _single(f: Expression) -> Array:
    """An array of shape `()` that holds the expression."""
    array = np.empty((), object)
    array[()] = f
    return array
