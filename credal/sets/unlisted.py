"""A credal set that answers for expressions without listing the outcomes of its space."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from credal.column_generation.patience import Patience
from credal.errors import TooLargeError
from credal.interval import Enclosure, Interval
from credal.junction_tree.cache import as_expressions, is_small
from credal.queries.conditioning import impossible_evidence
from credal.representations.base import Representation
from credal.sets.base import RULES, CredalSet
from credal.sets.bounded_likelihood import check_likelihood, support, updated_model
from credal.sets.bounds import SEARCH_SECONDS
from credal.sets.continuous_quantiles import continuous_quantiles
from credal.sets.large_model import Ends, LargeModel, is_possible, subspace
from credal.sets.notebook import variables_page
from credal.sets.summaries import read_tails
from credal.sets.unlisted_cvar import upper_cvar
from credal.sets.unlisted_model import UnlistedModel, listed
from credal.spaces.alignment import BatchLabels
from credal.spaces.expressions import ALWAYS, Event, Expression, Variable
from credal.spaces.inputs import Labels, levels
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, numbers
from credal_solvers.arithmetic.tolerances import RTOL, UNDERFLOW
from credal_solvers.runtime.parallel import Workers


class UnlistedCredalSet(CredalSet):
    """The distributions of a model, on some or all of its variables.

    Questions about expressions go to the model. Arrays over the outcomes, and all that needs
    them, go to the representation, which is listed on first use. Where the space cannot be listed,
    `argmin` and `argmax` give a `Factored` distribution.

    Args:
        model: What answers the questions.
        space: That of the variables that are kept. By default the model's own.
        updated: The model before it was last conditioned or updated, and the least and the greatest
            likelihood of that evidence.
    """

    def __init__(
        self,
        model: UnlistedModel,
        space: Space | None = None,
        updated: tuple[UnlistedModel, Expression, Expression] | None = None,
    ) -> None:
        super().__init__(Labels(model.space if space is None else space), None)
        self._model, self.updated = model, updated

    def __repr__(self) -> str:
        where = f"{len(self.space):,} outcomes" if self.space.listable else repr(self.space)
        return f"<CredalSet: {self._model.kind} on {where}{', exact' * self.exact}>"

    def _repr_html_(self) -> str:
        if self._prefers_listing:
            return super()._repr_html_()
        return variables_page(self, self.space)

    @property
    def model(self) -> UnlistedModel:
        """What answers the questions. It is for contributors, as `representation` is."""
        return self._model

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    @property
    def exact(self) -> bool:
        return not self._model.precision.eps

    def _is_exact(self, exact: bool | None) -> bool:
        return self.exact if exact is None else exact

    @cached_property
    def representation(self) -> Representation:  # type: ignore[override]
        return listed(self._model, self.space)

    @property
    def _prefers_listing(self) -> bool:
        return self._model.lists_small_spaces and is_small(self.space)

    def _expressions(self, f: Any) -> Array | None:
        """`f` as an array of expressions, or None if it is a question for the representation."""
        return None if self._prefers_listing else as_expressions(self.space, f)

    def _expression(self, f: Any) -> Expression | None:
        """The same, if `f` is a single expression."""
        found = self._expressions(f)
        return None if found is None or found.ndim else found.item()

    def _bounds(
        self, f: Any, signs: tuple[int, ...], exact: bool | None, workers: Workers, seconds: float
    ) -> list[Any]:
        if (gambles := self._expressions(f)) is None:
            return super()._bounds(f, signs, exact, workers, seconds)
        exact = self._is_exact(exact)
        search = partial(self._model.bounds, gambles, signs, exact, workers)
        return resolved(search, signs, exact, seconds)

    def enclose(self, f: Any, seconds: float = 10.0, *, workers: Workers = None) -> Enclosure:
        if (gambles := self._expressions(f)) is None:
            return super().enclose(f, seconds, workers=workers)
        ends = self._model.bounds(gambles, (1, -1), self.exact, workers, checked_seconds(seconds))
        inner, outer = (Interval(*side) for side in _sides(ends))
        return Enclosure(inner, outer, all(_agree(*pair, self.exact) for pair in ends))

    def argmin(self, f: Any, *, exact: bool | None = None, workers: Workers = None) -> Any:
        if (gamble := self._expression(f)) is None:
            return super().argmin(f, exact=exact, workers=workers)
        member = self._model.argmin(gamble, self._is_exact(exact), SEARCH_SECONDS)
        if not self.space.listable:
            return member
        outcomes = self.space.outcomes
        return member.marginal(*outcomes.axes)[tuple(map(outcomes.codes, outcomes.axes))]

    def argmax(self, f: Any, *, exact: bool | None = None, workers: Workers = None) -> Any:
        if (gamble := self._expression(f)) is None:
            return super().argmax(f, exact=exact, workers=workers)
        return self.argmin(-gamble, exact=exact, workers=workers)

    def condition(self, event: Any, rule: Any = "regular") -> CredalSet:
        if (single := self._expression(event)) is None or rule not in RULES:
            return super().condition(event, rule)
        given = single.event()
        return self._posterior(given, given, rule, given)

    def update(
        self, likelihood: Any = None, rule: Any = "regular", *, log_likelihood: Any = None
    ) -> CredalSet:
        if log_likelihood is None and likelihood is not None and rule in RULES:
            if isinstance(likelihood, Interval):
                low, high = map(self._likelihood_end, likelihood)
            else:
                low = high = self._expression(likelihood)
            if low is not None and high is not None:
                check_likelihood(self._model, low, high)
                return self._posterior(low, high, rule, None)
        return super().update(likelihood, rule, log_likelihood=log_likelihood)

    def _likelihood_end(self, end: Any) -> Expression | None:
        """One end of an interval likelihood, or None if it is for the representation."""
        return self._expression(ALWAYS * end if isinstance(end, Real | str) else end)

    def _posterior(
        self, low: Expression, high: Expression, rule: str, event: Event | None
    ) -> CredalSet:
        """The regular or the natural extension (Walley 1991, appendix J).

        Both are Bayes' rule on each member, and each likelihood from `low` to `high`, unless the
        evidence has lower probability zero. Then the natural extension is vacuous on `event`, or
        on the whole space if that is None.
        """
        prior = self._model
        # The natural extension asks about the lower probability, and the regular about the upper.
        deciding, sign = (low, 1) if rule == "natural" else (high, -1)
        if not prior.is_null(support(deciding), sign):
            posterior = updated_model(prior, low, high)
        elif event is not None and not is_possible(prior.space, event):
            raise ValueError(f"event is empty: it holds at no outcome: {event}")
        elif rule == "natural":
            posterior = LargeModel.vacuous(prior.space, prior.precision, event)
        else:
            raise impossible_evidence([])
        return self._derived(posterior, self.space, (prior, low, high))

    def _derived(
        self, model: UnlistedModel, space: Space, updated: Any = None
    ) -> "UnlistedCredalSet":
        """A posterior or a marginal, which a subclass may give further methods."""
        return UnlistedCredalSet(model, space, updated)

    @cached_property
    def log_evidence(self) -> Interval:
        if self.updated is None:
            return super().log_evidence
        model, low, high = self.updated
        prior = UnlistedCredalSet(model, self.space)
        ends = (
            -math.inf if model.is_null(support(evidence), sign) else _log(bound(evidence))
            for sign, bound, evidence in ((1, prior.lower, low), (-1, prior.upper, high))
        )
        return Interval(*ends)

    def marginal(self, *onto: Any) -> CredalSet:
        names = onto[0] if len(onto) == 1 and isinstance(onto[0], list | tuple) else onto
        names = [name.name if isinstance(name, Variable) else name for name in names]
        if self._prefers_listing or not all(isinstance(name, str) for name in names):
            return super().marginal(*onto)
        kept = [self.space[name].name for name in names]  # which refuses any that was summed out
        return self._derived(self._model, subspace(self._model.space, kept))

    def listing(self, f: Any) -> tuple[CredalSet, Any]:
        if (gambles := self._expressions(f)) is None:
            return self, f
        used = {name for gamble in gambles.flat for name in gamble.variables}
        names = [name for name in self.space.variables if name in used]
        marginal = self.marginal(*names or list(self.space.variables)[:1])
        return marginal, marginal.space.gamble(gambles.tolist(), exact=True)

    def cdf(
        self, f: Any, x: Any, *, exact: bool | None = None, workers: Workers = None
    ) -> Interval:
        if (gamble := self._expression(f)) is None:
            return super().cdf(f, x, exact=exact, workers=workers)
        x = numbers(x, "x", exact=True, infinite=True)
        events = np.frompyfunc(gamble.__le__, 1, 1)(x)
        return self.bounds(events.tolist() if x.ndim else events, exact=exact, workers=workers)

    def variance(self, f: Any, *, exact: bool | None = None, workers: Workers = None) -> Interval:
        if _is_continuous(f):
            raise ValueError(f"variance needs a gamble over finite variables, not {f}")
        return CredalSet.variance(*self.listing(f), exact=exact, workers=workers)

    def upper_cvar(
        self, loss: Any, tail: Any, *, exact: bool | None = None, workers: Workers = None
    ) -> Any:
        if (losses := self._expressions(loss)) is None:
            return super().upper_cvar(loss, tail, exact=exact, workers=workers)
        tails, exact = read_tails(BatchLabels(), tail, True), self._is_exact(exact)
        each = np.frompyfunc(partial(upper_cvar, self, self._model, exact, workers), 2, 1)
        values = np.array(each(losses, tails), object if exact else float)
        return values if values.ndim else values.item()

    def quantile(
        self, f: Any, level: Any, *, exact: bool | None = None, workers: Workers = None
    ) -> Interval:
        if not _is_continuous(f):
            return CredalSet.quantile(*self.listing(f), level, exact=exact, workers=workers)
        return self._continuous_quantiles(f, level, level, exact)

    def credible_interval(
        self, f: Any, level: Any = 0.95, *, exact: bool | None = None, workers: Workers = None
    ) -> Interval:
        if not _is_continuous(f):
            return CredalSet.credible_interval(
                *self.listing(f), level, exact=exact, workers=workers
            )
        level = levels(level)
        return self._continuous_quantiles(f, (1 - level) / 2, (1 + level) / 2, exact)

    def thresholds(self, f: Expression) -> list[Any]:
        """The ends of a continuous gamble, and the values at which the bounds on its cdf may jump.

        Args:
            f: One continuous variable, which may be shifted and scaled.

        Returns:
            The values in ascending order, as `Fraction`s or infinities.

        Examples:
            >>> from credal import Assessments, P, Range, Space
            >>> space = Space.product(x=Range(0, 10))
            >>> m = Assessments(space, [P(space["x"] <= 4) >= 0.5]).credal_set()
            >>> print(*m.thresholds(2 * space["x"]))
            0 8 20
        """
        if len(f.variables) > 1 or any(
            len(term.factors) != len(term.continuous) for term in f.terms
        ):
            raise ValueError(f"f may shift and scale one continuous variable, but it is {f}")
        (name,) = self.space.expression(f).variables
        slope, shift = (sum(c for c, own in f.terms if len(own) == degree) for degree in (1, 0))
        return sorted({slope * at + shift for at in self._model.thresholds(name)})

    def _continuous_quantiles(
        self, f: Expression, low: Any, high: Any, exact: bool | None
    ) -> Interval:
        """The least quantile at the level `low`, and the greatest at `high`.

        One that a bound on a mean puts between two thresholds is a float, even if `exact`.
        """
        thresholds, exact = self.thresholds(f), self._is_exact(exact)
        return Interval(
            continuous_quantiles(lambda x: self._chance(f <= x, -1), thresholds, low, exact),
            continuous_quantiles(lambda x: self._chance(f <= x, 1), thresholds, high, exact),
        )

    def _chance(self, event: Event, sign: int) -> Any:
        """The lower (`sign` 1) or upper (-1) probability, as a `Fraction`."""
        return (self.lower if sign > 0 else self.upper)(event, exact=True)


def checked_seconds(seconds: float) -> float:
    if not (isinstance(seconds, Real) and seconds >= 0):
        raise ValueError(f"seconds must be at least 0, not {seconds}")
    return seconds


def resolved(
    search: Callable[[float], Ends], signs: Sequence[int], exact: bool, seconds: float
) -> list[Any]:
    """The bound for each sign, or `UnresolvedError` if a search's inner and outer ends differ."""
    patience = Patience(checked_seconds(seconds))
    ends = search(seconds)
    inner, outer = _sides(ends)
    if all(_agree(*pair, exact) for pair in ends):
        return inner
    # A lower bound lies between its outer and its inner end, and an upper bound likewise.
    enclosure = Interval(
        (outer if signs[0] > 0 else inner)[0], (outer if signs[-1] < 0 else inner)[-1]
    )
    raise patience.unresolved(enclosure, advise=True)


def _sides(ends: Ends) -> list[list[Any]]:
    """The inner ends and the outer ends, as scalars if there is one gamble."""
    return [[end if end.ndim else end.item() for end in side] for side in zip(*ends, strict=True)]


def _agree(inner: Array, outer: Array, exact: bool) -> bool:
    """Whether the two ends of each bound are equal: to nine digits, unless `exact`."""
    if inner is outer:
        return True
    return np.array_equal(inner, outer) if exact else np.allclose(outer, inner, RTOL, atol=0)


def _log(mean: Any) -> float:
    """The logarithm of a positive mean. A `Fraction` may be far below the smallest float."""
    if mean >= UNDERFLOW:
        return math.log(mean)
    if isinstance(mean, float):
        raise TooLargeError(f"log_evidence needs evidence with a probability above {UNDERFLOW:g}")
    return math.log(mean.numerator) - math.log(mean.denominator)


def _is_continuous(f: Any) -> bool:
    return isinstance(f, Expression) and any(term.continuous for term in f.terms)
