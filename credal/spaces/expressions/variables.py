"""Variables, and the events that fix the value of one."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from credal.common.wording import listing, number, suggestion, word
from credal.spaces.expressions.algebra import (
    MIRRORED,
    RELATIONS,
    Event,
    Expression,
    Junction,
    Sum,
    Term,
)
from credal.spaces.expressions.nesting import Nested
from credal.spaces.outcomes import Outcomes, Payoffs
from credal.spaces.ranges import Point, Range
from credal_solvers.arithmetic.rationals import Array, fraction, fractions

# The name of the one variable of a space that is not a product.
OUTCOME = "outcome"
SIGNS = np.array([Fraction(-1), Fraction(0), Fraction(1)])


class Variable(Expression):
    """`space[name]`. A numeric one is a gamble, and a yes/no one is also the event "yes".

    Examples:
        >>> from credal import Space
        >>> level = Space.product(level=["low", "medium", "high"])["level"]
        >>> level == "low", level > "medium"
        (<Event level = low>, <Event level = high>)
    """

    name: str
    values: Any  # a sequence of distinct labels, or a Range

    @property
    def continuous(self) -> bool:
        return isinstance(self.values, Range)

    @cached_property
    def variables(self) -> dict[str, "Variable"]:
        return {self.name: self}

    @cached_property
    def numeric(self) -> bool:
        """Whether its values are all finite numbers, or it is continuous."""
        if isinstance(self.values, Range | range):
            return True
        return all(isinstance(v, Real | Decimal) and abs(v) != math.inf for v in self.values)

    @property
    def ordinal(self) -> bool:
        """Whether it is neither numeric nor yes/no, so that `<` goes by its values' order."""
        return not self.numeric and self.yes_code is None

    @cached_property
    def positions(self) -> dict[Any, int]:
        """Each value's index among the declared values."""
        return {label: code for code, label in enumerate(self.values)}

    def code(self, label: Any) -> int:
        """The position of one of its values.

        Args:
            label: The value.

        Returns:
            Its index among the declared values.

        Examples:
            >>> from credal import Space
            >>> level = Space.product(level=["low", "medium", "high"])["level"]
            >>> level.code("high")
            2
        """
        if isinstance(self.values, range) and type(label) is int and label in self.values:
            return self.values.index(label)
        if label in self.positions:
            return self.positions[label]
        if self.numeric and isinstance(label, Real) and math.isfinite(label):
            for code in np.flatnonzero(fractions(self.values) == fraction(label)):
                return int(code)
        kind = "label" if self.name == OUTCOME else f"value of {self.name!r}:"
        raise ValueError(f"unknown {kind} {label!r}; {suggestion(label, self.values)}")

    @property
    def terms(self) -> tuple[Term, ...]:
        if self.numeric:
            return super().terms
        if self.yes_code is None:
            raise TypeError(
                f"{self.name!r} is not numeric: its values are {listing(self.values)}; "
                "use == or .isin for an event"
            )
        return self.event().terms

    def levels(self, outcomes: Outcomes) -> Payoffs:
        if not self.continuous:
            return outcomes.ranked(self.name)
        axis = [np.sign(p.at) if abs(p.at) == math.inf else p.at for p in outcomes.axes[self.name]]
        levels = fractions(np.array(axis, dtype=object))
        return Payoffs(levels, outcomes.codes(self.name).astype(np.intp))

    def excess(self, other: Expression, outcomes: Outcomes) -> Payoffs:
        is_number = isinstance(other, Sum) and not other.parts
        if not is_number or self.continuous or not self.numeric:
            return super().excess(other, outcomes)
        # A number is placed among the values by bisection, since Fractions are slow to subtract.
        (levels, rank), at = self.levels(outcomes), sum(term.coefficient for term in other.terms)
        side = (rank >= bisect_left(levels, at)) * 1 + (rank >= bisect_right(levels, at))
        return Payoffs(SIGNS, side)

    @cached_property
    def yes_code(self) -> int | None:
        """The index of "yes" (or "true", or 1) if it is a yes/no variable, and else None."""
        if self.continuous or len(self.values) != 2:
            return None
        words = [str(value).casefold() for value in self.values]
        pairs = [("yes", "no"), ("true", "false"), ("1", "0")]
        return next((words.index(yes) for yes, no in pairs if {yes, no} == set(words)), None)

    def event(self) -> Event:
        if self.yes_code is None:
            raise TypeError(f"{self.name!r} is not a yes/no variable: compare it with a value")
        return Member(self, (self.yes_code,))

    def isin(self, labels: Iterable[Any]) -> Event:
        """The event that it takes one of these values.

        Args:
            labels: A collection of its values.

        Returns:
            The event.

        Examples:
            >>> from credal import Space
            >>> level = Space.product(level=["low", "medium", "high"])["level"]
            >>> level.isin(["low", "high"])
            <Event level = low or level = high>
        """
        if isinstance(labels, str):
            raise TypeError(f"isin takes a collection of values: write isin([{labels!r}])")
        if self.continuous:
            return Junction.of("or", [self == label for label in labels])
        return Member(self, tuple(sorted({self.code(label) for label in labels})))

    def compared(self, relation: str, other: Any) -> Event:
        if relation == "!=":
            return ~self.compared("=", other)
        if relation == "=" and not self.continuous:
            if not isinstance(other, Expression):
                return self.isin([other])
            if isinstance(other, Variable) and not (self.numeric and other.numeric):
                shared = [value for value in self.values if value in other.positions]
                return Junction.of("or", [(self == value) & (other == value) for value in shared])
        if relation != "=" and self.ordinal:
            return self._ordered(relation, other)
        return super().compared(relation, other)

    def _ordered(self, relation: str, other: Any) -> Event:
        """An inequality that goes by the declared order of the values."""
        numbers: list[Any] = [value for value in self.values if isinstance(value, Real)]
        if numbers != sorted(numbers):
            raise ValueError(
                f"the numbers among the values of {self} are out of order: "
                "declare the values from the least to the greatest"
            )
        if not isinstance(other, Expression):
            return self._compared_with_code(relation, self.code(other))
        if not isinstance(other, Variable) or other.continuous or other.positions != self.positions:
            raise TypeError(f"{self} and {other} do not have the same values in the same order")
        cases = [
            (other == value, self._compared_with_code(relation, at))
            for at, value in enumerate(self.values)
        ]
        return Junction.of("or", [case & event for case, event in cases if event.codes])

    def _compared_with_code(self, relation: str, at: int) -> "Member":
        """The event that the index of its value stands in a relation to the index `at`."""
        codes = range(len(self.values))
        return Member(self, tuple(code for code in codes if RELATIONS[relation](code, at)))

    def comparison(self, left: Expression, relation: str, right: Expression) -> Event:
        """The event that compares two gambles, of which this continuous variable is a part.

        Args:
            left: A gamble that is linear in the continuous variables.
            relation: One of `< <= = != >= >`, as text.
            right: Another.

        Returns:
            The event.

        Examples:
            >>> from credal import Range, Space
            >>> x = Space.product(x=Range(0, 10))["x"]
            >>> x.comparison(2 * x, ">", x + 3)
            <Event x > 3>
        """
        slopes: dict[str, Fraction] = defaultdict(Fraction)
        finite, at, variables = [], Fraction(0), (difference := left - right).variables
        for term in difference.terms:
            if not term.factors:
                at -= term.coefficient
            elif not term.continuous:
                finite.append(term)
            elif len(term.factors) == 1:
                slopes[term.continuous[0]] += term.coefficient
            else:
                raise ValueError(
                    f"cannot cut a range at {left} {relation} {right}: in a comparison, a "
                    "continuous variable may be multiplied only by a number"
                )
        names = sorted(name for name in slopes if slopes[name])
        if not names:
            return Sum(tuple(finite)).compared(relation, at)
        slope = slopes[names[0]]
        scaled = relation if slope > 0 else relation.translate(MIRRORED), at / slope
        if len(names) == 1 and not finite:
            return Threshold(variables[names[0]], *scaled)
        gamble = Sum((*(Term(slopes[name], (variables[name],)) for name in names), *finite)) / slope
        combination = Combination(f"({gamble})", Range(-math.inf, math.inf), gamble)
        return Balance(combination, *scaled, f"{left} {relation} {right}")

    def __str__(self) -> str:
        return word(self.name)

    def __repr__(self) -> str:
        return f"<Variable {self}: {self.values if self.continuous else listing(self.values)}>"


class Member(Event):
    """The event that a finite variable takes one of the values with the indices `codes`."""

    variable: Variable
    codes: tuple[int, ...]

    @property
    def parts(self) -> Sequence[Expression]:
        return (self.variable,)

    def holds(self, outcomes: Outcomes) -> Array:
        if len(self.codes) == 1:
            return outcomes.codes(self.variable.name) == self.codes[0]
        chosen = np.zeros(len(self.variable.values), bool)
        chosen[list(self.codes)] = True
        return chosen[outcomes.codes(self.variable.name)]

    def __str__(self) -> str:
        labels = [self.variable.values[code] for code in self.codes]
        bare = self.variable.name == OUTCOME and all(isinstance(label, str) for label in labels)
        prefix = "" if bare else f"{self.variable} = "
        return " or ".join(prefix + word(label) for label in labels) or "false"


class Bare(Member):
    """An event that was typed as one name, and is shown so."""

    name: str

    def __str__(self) -> str:
        return word(self.name)


class Threshold(Event):
    """A continuous variable compared with a number."""

    variable: Variable
    relation: str
    at: Fraction

    @property
    def parts(self) -> Sequence[Expression]:
        return (self.variable,)

    @property
    def cuts(self) -> list[Point]:
        """Where it cuts the range: the last point before each change of its truth value."""
        sides = {"<": [-1], ">=": [-1], "<=": [0], ">": [0]}.get(self.relation, [-1, 0])
        return [Point(self.at, side) for side in sides]

    def holds(self, outcomes: Outcomes) -> Array:
        name, at = self.variable.name, Point(self.at)
        points, codes = outcomes.axes[name], outcomes.codes(name)  # the points are in order
        side = (codes >= bisect_right(points, at)) * 1 - (codes < bisect_left(points, at))
        return RELATIONS[self.relation](side, 0)

    def __str__(self) -> str:
        return f"{self.variable} {self.relation} {number(self.at)}"


class Combination(Variable):
    """A gamble on several variables, some of them continuous, as a variable that can be cut."""

    gamble: Expression

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return self.gamble.variables

    @property
    def parts(self) -> Sequence[Expression]:
        return self.gamble.parts

    @property
    def depth(self) -> int:  # type: ignore[override]
        return self.gamble.depth

    @cached_property
    def slopes(self) -> dict[str, Fraction]:
        """The coefficient of each continuous variable."""
        return {name: term.coefficient for term in self.gamble.terms for name in term.continuous}

    @property
    def finite(self) -> list[Term]:
        """The other terms, which take finitely many values."""
        return [term for term in self.gamble.terms if not term.continuous]


class Balance(Nested, Threshold):
    """A threshold on a combination, which prints as it was written."""

    text: str

    def __str__(self) -> str:
        return self.text
