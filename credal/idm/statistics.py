"""Statistics of the cell probabilities, and hypotheses about them.

They are only descriptions: their events and gambles are read when a model is asked about them.
"""

import copy
from dataclasses import dataclass
from functools import reduce
from itertools import product
from numbers import Real
from operator import and_
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from credal.common.sizes import check_count
from credal.idm.comparisons import ComparisonKind, meaning, refuse_products
from credal.idm.reading import read_event, read_gambles, read_number
from credal.spaces.expressions import Comparison, Expression, Not, Variable
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

# The most events times cells in one log odds: enough for 4,096 strata of 2 x 2 tables.
MAX_EVENT_CELLS = 2**28
NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
NO_PRODUCTS = (
    "statistics only add, subtract and scale. For a product, power or ratio of probabilities, use "
    "its log: log(P(a) P(b) / P(c)) is idm.log_odds([a, b], [c])"
)


class Summand(NamedTuple):
    """`weight` times the mean of a gamble, or if `is_event` the probability of an event."""

    weight: float
    gamble: Any
    is_event: bool = False
    given: Any = None


class LogTerm(NamedTuple):
    """`weight * log P(event)`, where the event is that each condition has its truth value."""

    weight: float
    name: str
    conditions: tuple[tuple[Any, bool], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Statistic:
    """A weighted sum of terms, with the arithmetic and comparisons that all statistics share."""

    terms: tuple[Any, ...]
    __array_ufunc__ = None  # so that NumPy's scalars defer to the operators below

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        return type(self)(self.terms + other.terms)

    def __radd__(self, zero: int) -> Self:
        """So that `sum` works."""
        return self if isinstance(zero, int) and zero == 0 else NotImplemented

    def __mul__(self, scale: float) -> Self:
        scale = _scale(scale, "the multiple of a statistic")
        return type(self)(tuple(t._replace(weight=t.weight * scale) for t in self.terms))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Self:
        return self * (1 / _scale(divisor, "the divisor of a statistic"))

    def __pow__(self, power: Any) -> NoReturn:
        raise TypeError(NO_PRODUCTS)

    def __neg__(self) -> Self:
        return self * -1

    def __sub__(self, other: Self) -> Self:
        return self + -other

    def _compared(self, relation: str, other: float | Self) -> "Hypothesis":
        if isinstance(other, Statistic):
            return Hypothesis(self - other, relation, 0.0)
        return Hypothesis(self, relation, read_number(other, "the threshold", infinite=True))

    def __lt__(self, other: float | Self) -> "Hypothesis":
        return self._compared("<", other)

    def __le__(self, other: float | Self) -> "Hypothesis":
        return self._compared("<=", other)

    def __gt__(self, other: float | Self) -> "Hypothesis":
        return self._compared(">", other)

    def __ge__(self, other: float | Self) -> "Hypothesis":
        return self._compared(">=", other)


def _scale(value: Any, name: str) -> float:
    if isinstance(value, Statistic | Expression):
        raise TypeError(NO_PRODUCTS)
    return read_number(value, name)


class LinearStatistic(Statistic):
    """A weighted sum of means and probabilities. Build it with `mean` or `probability`.

    These add, subtract and scale. Comparing one with a number or another gives a `Hypothesis`.

    Examples:
        >>> from credal.idm import IDM, probability
        >>> lead = probability({0}) - probability({1})
        >>> IDM([6, 2]).bounds(lead)
        Interval(0.2, 0.6)
    """

    terms: tuple[Summand, ...]

    def __repr__(self) -> str:
        return f"<LinearStatistic of {len(self.terms)} gamble{'s' * (len(self.terms) != 1)}>"


class LogOdds(Statistic):
    """A weighted sum of log probabilities. Build it with `log_odds` or a ready-made statistic.

    These add, subtract and scale. Comparing one with a number or another gives a `Hypothesis`.

    Examples:
        >>> from credal.idm import IDM, log_odds
        >>> odds = log_odds({0}, {1})
        >>> IDM([1, 1], s=1).bounds(2 * odds)
        Interval(-2, 2)
    """

    terms: tuple[LogTerm, ...]

    def events(self, space: Space) -> tuple[Array, Array]:
        """The statistic as `weights @ log(masks @ theta)`, for cell probabilities `theta`.

        Args:
            space: The cells, such as a model's `space`.

        Returns:
            The weights, and the events as masks of shape `(events, cells)`.

        Examples:
            >>> from credal import Space
            >>> from credal.idm import log_odds
            >>> weights, masks = log_odds({0}, {1, 2}).events(Space(3))
            >>> weights.tolist(), masks.tolist()
            ([1.0, -1.0], [[True, False, False], [False, True, True]])
        """
        check_count(len(self.terms) * len(space), "events times cells", "f", MAX_EVENT_CELLS)
        masks, read = np.ones((len(self.terms), len(space)), bool), {}
        for mask, (_, name, conditions) in zip(masks, self.terms, strict=True):
            for event, truth in conditions:
                if id(event) not in read:  # several terms share each event
                    refuse_products(event, space)
                    read[id(event)] = read_event(event, space, name)
                mask &= read[id(event)] == truth
            if not mask.any():
                raise ValueError(f"{name} is an empty event: it holds no cell, so it has no log")
        return np.array([factor.weight for factor in self.terms]), masks

    def __repr__(self) -> str:
        above = sum(factor.weight > 0 for factor in self.terms)
        return f"<LogOdds of {above} over {len(self.terms) - above} events>"


@dataclass(frozen=True, eq=False, repr=False)
class Hypothesis:
    """That a statistic lies on one side of a threshold. `IDM.bounds` gives its probability.

    Build it by comparing a statistic with a number. `~` negates it.

    Attributes:
        statistic: A `LogOdds` or a `LinearStatistic`.
        relation: One of `<`, `<=`, `>` and `>=`.
        threshold: The number that it is compared with.

    Examples:
        >>> from credal.idm import IDM, log_odds
        >>> IDM([1, 1], s=1).bounds(log_odds({0}, {1}) > 0)
        Interval(0.25, 0.75)
    """

    statistic: Statistic
    relation: str
    threshold: float

    def __invert__(self) -> "Hypothesis":
        return Hypothesis(self.statistic, NEGATED[self.relation], self.threshold)

    def __bool__(self) -> NoReturn:
        raise TypeError("a hypothesis has no truth value: pass it to a model's bounds()")

    def __repr__(self) -> str:
        return f"<Hypothesis {self.statistic} {self.relation} {self.threshold:g}>"


def as_hypothesis(f: Any, space: Space) -> Hypothesis | None:
    """The hypothesis that `f` states, or None if it is something else."""
    if isinstance(f, Hypothesis):
        return f
    if meaning(f, space) is not ComparisonKind.HYPOTHESIS:
        return None
    refuse_products(f, space)
    if isinstance(f, Not):
        opposite = as_hypothesis(f.part, space)
        assert opposite is not None
        return ~opposite
    if not isinstance(f, Comparison):
        raise TypeError(
            f"({f}) joins a hypothesis about the parameter to something else. Ask about one "
            "comparison at a time, or use cdf() or credible_interval() on its statistic"
        )
    statistic, threshold = mean(f.left), 0.0
    if f.right.variables:
        statistic -= mean(f.right)
    else:
        threshold = float(sum(term.coefficient for term in f.right.terms))
    return Hypothesis(statistic, f.relation, threshold)


def mean(gamble: Any, *, given: Any = None) -> LinearStatistic:
    """The mean of a gamble under the cell probabilities, `theta @ gamble`.

    Args:
        gamble: An expression, or a table of payoffs.
        given: An event. The cell probabilities are then conditional on it. The conditions of means
            that are added up must be equal or disjoint.

    Returns:
        A statistic. Comparing it with a number gives a `Hypothesis`.

    Examples:
        >>> from credal.idm import IDM, mean
        >>> print(f"{IDM([2, 5, 9]).bounds(mean([-1, 0, 1]) > 0):.3f}")
        [0.927, 0.997]
    """
    return LinearStatistic((Summand(1.0, _copied(gamble), given=_copied(given)),))


def probability(event: Any, *, given: Any = None) -> LinearStatistic:
    """The probability of an event about one observation, `theta[event].sum()`.

    Args:
        event: An expression, a set of labels, or a mask of the counts' shape.
        given: Another event, for the conditional probability `P(event & given) / P(given)`.

    Returns:
        A statistic. Comparing it with a number gives a `Hypothesis`.

    Examples:
        >>> from credal.idm import IDM, probability
        >>> model = IDM([2, 5, 1], space={"goals": [0, 1, 2]})
        >>> model.bounds(probability(model.space["goals"] > 0))
        Interval(0.6, 0.8)
        >>> model.bounds(probability({2}, given={1, 2}))
        Interval(0.125, 0.375)
    """
    return LinearStatistic((Summand(1.0, _copied(event), True, _copied(given)),))


def log_odds(numerator: Any, denominator: Any, *, given: Any = None) -> LogOdds:
    """`log(P(a1) ... P(ar) / (P(b1) ... P(bq)))`.

    Args:
        numerator: The events `a`, as a list, or one event. An event is a set of labels, a mask of
            the counts' shape or an expression. They may overlap, and a repeat is a power.
        denominator: The events `b`, likewise. Either list may be empty.
        given: An event on which every probability is conditional.

    Returns:
        The statistic, to pass to a model.

    Examples:
        >>> from credal.idm import IDM, log_odds
        >>> print(f"{IDM([3, 1, 1, 3]).bounds(log_odds([{0}, {3}], [{1}, {2}])):.3f}")
        [1.000, 3.667]
    """
    factors = []
    for weight, name, events in ((1.0, "numerator", numerator), (-1.0, "denominator", denominator)):
        one_mask = isinstance(events, list | tuple) and any(
            isinstance(part, Real | np.bool_) for part in events
        )
        if one_mask or not isinstance(events, list | tuple):
            events = [events]
        for at, event in enumerate(events):
            factors.append(LogTerm(weight, f"{name}[{at}]", ((_copied(event), True),)))
    return _conditional(factors, given)


def log_probability_ratio(a: Any, b: Any, *, given: Any = None) -> LogOdds:
    """`log(P(a) / P(b))`. With `b` the complement of `a`, it is the simple log odds.

    Args:
        a: An event: an expression, a set of labels, or a mask of the counts' shape.
        b: Another event.
        given: An event on which every probability is conditional.

    Returns:
        The statistic, to pass to a model.

    Examples:
        >>> from credal.idm import datasets, log_probability_ratio
        >>> tea = datasets.tea()
        >>> poured, guess = tea.space["poured"] == "milk", tea.space["guess"] == "milk"
        >>> print(f"{tea.bounds(log_probability_ratio(guess, ~guess)):.3f}")
        [-0.450, 0.450]
    """
    return log_odds([a], [b], given=given)


def log_odds_ratio(a: Any, b: Any, *, given: Any = None) -> LogOdds:
    """The association of two events: `log(P(a, b) P(~a, ~b) / (P(a, ~b) P(~a, b)))`.

    Args:
        a: An event: an expression, a set of labels, or a mask of the counts' shape.
        b: Another event.
        given: An event on which every probability is conditional.

    Returns:
        The statistic, to pass to a model.

    Examples:
        >>> from credal.idm import datasets, log_odds_ratio
        >>> tea = datasets.tea()
        >>> poured, guess = tea.space["poured"] == "milk", tea.space["guess"] == "milk"
        >>> print(f"{tea.bounds(log_odds_ratio(guess, poured)):.3f}")
        [1.000, 3.667]
    """
    return _of_two_events(a, b, given, {"a & b": 1, "~a & ~b": 1, "a & ~b": -1, "~a & b": -1})


def common_log_odds_ratio(a: Any, b: Any, strata: Any, weights: Any = None) -> LogOdds:
    """The weighted mean of `log_odds_ratio(a, b, given=stratum)` over the strata.

    Args:
        a: An event: an expression, a set of labels, or a mask of the counts' shape.
        b: Another event.
        strata: A variable, with a stratum for each value; a list of variables, with one for each
            combination of values; or a list of events.
        weights: One for each stratum, in order or by its label, such as their sizes. They are
            scaled to add up to 1. By default they are equal.

    Returns:
        The statistic, to pass to a model.

    Examples:
        >>> from credal.idm import IDM, common_log_odds_ratio
        >>> model = IDM([[[8, 2], [4, 6]], [[5, 5], [3, 9]]], space=dict(site=2, drug=2, cured=2))
        >>> site, drug, cured = (model.space[name] for name in model.space.variables)
        >>> print(f"{model.bounds(common_log_odds_ratio(drug == 1, cured == 1, site)):.3f}")
        [1.200, 1.817]
    """
    strata = [strata] if isinstance(strata, Variable) else strata
    if not (isinstance(strata, list | tuple) and strata):
        raise TypeError("strata must be a variable, or a list of variables or of events")
    labels = Space(len(strata))
    if all(isinstance(each, Variable) for each in strata):
        labels = Space.product({each.name: each.values for each in strata})
        levels = [[each == value for value in each.values] for each in strata]
        strata = [reduce(and_, events) for events in product(*levels)]
    shares = np.ones(len(strata)) if weights is None else read_gambles(weights, labels, "weights")
    if shares.ndim > 1 or (shares < 0).any() or not shares.any():
        raise ValueError("weights must be one number for each stratum, none negative and not all 0")
    pairs = zip(shares / shares.sum(), strata, strict=True)
    parts = [share * log_odds_ratio(a, b, given=stratum) for share, stratum in pairs if share]
    return LogOdds(tuple(term for part in parts for term in part.terms))


def log_relative_risk(a: Any, b: Any, *, given: Any = None) -> LogOdds:
    """How much likelier `b` makes `a`: `log(P(a | b) / P(a | ~b))`.

    Args:
        a: An event: an expression, a set of labels, or a mask of the counts' shape.
        b: Another event.
        given: An event on which every probability is conditional.

    Returns:
        The statistic, to pass to a model.

    Examples:
        >>> from credal.idm import datasets, log_relative_risk
        >>> tea = datasets.tea()
        >>> poured, guess = tea.space["poured"] == "milk", tea.space["guess"] == "milk"
        >>> print(f"{tea.bounds(log_relative_risk(guess, poured)):.3f}")
        [0.438, 1.950]
    """
    return _of_two_events(a, b, given, {"a & b": 1, "b": -1, "a & ~b": -1, "~b": 1})


def log_independence(a: Any, b: Any, *, given: Any = None) -> LogOdds:
    """`log(P(a) P(b) / P(a, b))`, which is zero if the two events are independent.

    Args:
        a: An event: an expression, a set of labels, or a mask of the counts' shape.
        b: Another event.
        given: An event on which every probability is conditional.

    Returns:
        The statistic, to pass to a model.

    Examples:
        >>> from credal.idm import datasets, log_independence
        >>> tea = datasets.tea()
        >>> poured, guess = tea.space["poured"] == "milk", tea.space["guess"] == "milk"
        >>> print(f"{tea.bounds(log_independence(guess, poured)):.3f}")
        [-0.662, -0.162]
    """
    return _of_two_events(a, b, given, {"a": 1, "b": 1, "a & b": -1})


def _of_two_events(a: Any, b: Any, given: Any, weights: dict[str, float]) -> LogOdds:
    a, b = _copied(a), _copied(b)
    literals = {"a": (a, True), "~a": (a, False), "b": (b, True), "~b": (b, False)}
    terms = [
        LogTerm(float(weight), name, tuple(literals[part] for part in name.split(" & ")))
        for name, weight in weights.items()
    ]
    return _conditional(terms, given)


def _conditional(terms: list[LogTerm], given: Any) -> LogOdds:
    """The log odds in which each `P(event)` has become `P(event & given) / P(given)`."""
    if given is None:
        return LogOdds(tuple(terms))
    condition = ((_copied(given), True),)
    joint = [LogTerm(w, f"{name} & given", own + condition) for w, name, own in terms]
    total = sum(term.weight for term in terms)
    return LogOdds((*joint, *[LogTerm(-total, "given", condition)] * bool(total)))


def _copied(event: Any) -> Any:
    """A copy that the caller cannot change."""
    return copy.deepcopy(event) if isinstance(event, list | tuple) else copy.copy(event)
