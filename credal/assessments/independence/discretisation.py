"""Continuous variables as finite ones, without loss for the expressions at hand."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from credal.assessments.statements import Quantity, Statement
from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.spaces.expressions import (
    Combination,
    Comparison,
    Event,
    Expression,
    Junction,
    Member,
    Not,
    Sum,
    Term,
    Threshold,
    stepwise,
)
from credal.spaces.outcomes import Outcomes
from credal.spaces.ranges import Point
from credal.spaces.space import Space

# The most cuts that one comparison with finite variables may make in a range.
MAX_RANGE_CUTS = 2**10


class Discretisation:
    """Cuts each range at every threshold in use, and keeps a point of each cell.

    If a variable's mean is in use, both ends of each cell are kept, since a mean is extreme there.
    Such a variable must be bounded: see `check_use`.

    Attributes:
        space: The finite variables, without constraints.
        points: For each continuous variable, the points that stand for its cells.
    """

    def __init__(self, space: Space, uses: Iterable[Expression]) -> None:
        cuts: dict[str, list[Point]] = {n: [] for n in space.variables if space[n].continuous}
        means = set()
        for use in uses if cuts else ():
            means.update(_averaged(use))
            for threshold in _thresholds(use):
                cuts[threshold.variable.name] += threshold.cuts
        self.points = {n: space[n].values.points(cuts[n], n in means) for n in cuts}
        labels = {name: list(map(str, points)) for name, points in self.points.items()}
        self.space = Space.product(space.variables | labels)

    @stepwise(1)
    def event(self, event: Event) -> Event:
        """The same event, on the finite variables."""
        if self.points.keys().isdisjoint(event.variables):
            return event
        if isinstance(event, Threshold):
            if isinstance(event.variable, Combination):
                return self.event(_by_cases(event, event.variable))
            name = event.variable.name
            holds = event.holds(Outcomes({name: self.points[name]}))
            return Member(self.space[name], tuple(np.flatnonzero(holds).tolist()))
        if isinstance(event, Not):
            return Not(self.event(event.part))
        if isinstance(event, Junction):
            return Junction(event.connective, tuple(map(self.event, event.events)))
        assert isinstance(event, Comparison)
        return Comparison(self.gamble(event.left), event.relation, self.gamble(event.right))

    def gamble(self, gamble: Expression) -> Expression:
        """The same gamble, on the finite variables."""
        if self.points.keys().isdisjoint(gamble.variables):
            return gamble
        if isinstance(gamble, Event):
            return self.event(gamble)
        return Sum(tuple(new for term in gamble.terms for new in self._terms(term)))

    def statement(self, statement: Statement, conditional: bool) -> Statement:
        """The same statement, on the finite variables, with its condition or without it."""
        kept = conditional or statement.given is None
        if kept and not self.points:
            return statement
        given = self.event(statement.given) if kept and statement.given is not None else None

        def finite(part: Quantity) -> Quantity:
            means = tuple(mean._replace(subject=self.gamble(mean.subject)) for mean in part.means)
            return replace(part, means=means, given=given)

        parts = {key: getattr(statement, key) for key in ("quantity", "lower", "upper")}
        return statement.replace(
            **{k: finite(v) for k, v in parts.items() if isinstance(v, Quantity)}
        )

    def _terms(self, term: Term) -> Iterator[Term]:
        rest = tuple(self.gamble(factor) for factor in term.factors if not factor.continuous)
        if not term.continuous:
            yield Term(term.coefficient, rest)
        for name in term.continuous:  # a term has at most one
            for code, point in enumerate(self.points[name]):
                yield Term(term.coefficient * point.at, (Member(self.space[name], (code,)), *rest))


def check_use(use: Expression, who: str) -> None:
    """Refuse what no finite set of points can stand for.

    That is a comparison of two continuous variables, and the mean of an unbounded one, to which
    outcomes of no probability can add.
    """
    for part in use.walk():
        if isinstance(part, Combination) and len(part.slopes) > 1:
            raise ValueError(
                f"{who} compares the continuous variables {listing(part.slopes)}: under "
                "independence a comparison may hold only one, so list the values of the others"
            )
    for name in _averaged(use):
        values = use.variables[name].values
        if math.inf in (-values.low, values.high):
            raise ValueError(
                f"{who} uses the mean of {name!r}, whose range is {values}: "
                "under independence that range needs two finite ends"
            )


def _thresholds(use: Expression) -> Iterator[Threshold]:
    """The comparisons of one continuous variable with a number that an expression comes to."""
    for part in use.walk():
        if isinstance(part, Threshold):
            if isinstance(part.variable, Combination):
                yield from _thresholds(_by_cases(part, part.variable))
            else:
                yield part


def _by_cases(event: Threshold, gamble: Combination) -> Event:
    """`x + rest <= t` holds if, for some value `v`, both `rest = v` and `x <= t - v`."""
    (name,) = gamble.slopes  # and its slope is one
    x, rest = gamble.variables[name], Sum(tuple(gamble.finite))
    values = {Fraction(0)}
    for term in rest.terms:
        own = {term.coefficient}
        for factor in term.factors:
            own = {a * b for a in own for b in _levels(factor)}
        values = {a + b for a in values for b in own}
        if len(values) > MAX_RANGE_CUTS:
            raise TooLargeError(
                f"{event} would cut the range of {name!r} over {MAX_RANGE_CUTS:,} times"
            )
    cases = (
        rest.compared("=", value) & Threshold(x, event.relation, event.at - value)
        for value in sorted(values)
    )
    return Junction.of("or", cases)


def _levels(factor: Expression) -> Iterable[Fraction]:
    if isinstance(factor, Event):
        return Fraction(0), Fraction(1)
    axes = {name: variable.values for name, variable in factor.variables.items()}
    return factor.payoffs(Outcomes(axes)).levels


def _averaged(use: Expression) -> list[str]:
    if isinstance(use, Event) or not any(v.continuous for v in use.variables.values()):
        return []
    return [name for term in use.terms for name in term.continuous]
