"""The operators on gambles and events, and the sums, comparisons and logic that they build."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, reduce
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from credal.common.frozen import Frozen
from credal.common.wording import total
from credal.spaces.expressions.nesting import SHALLOW, Nested, depth_above, stepwise
from credal.spaces.outcomes import Outcomes, Payoffs
from credal_solvers.arithmetic.rationals import Array, fraction, numbers
from credal_solvers.arithmetic.rounding import as_meant, epsilon

if TYPE_CHECKING:
    from credal.spaces.expressions.variables import Variable

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
# Turns a relation round, for when its two sides are swapped or negated.
MIRRORED = str.maketrans("<>", "><")
ONE = Fraction(1)


class Term(NamedTuple):
    """A number times a product of factors, which are events, variables and tables."""

    coefficient: Fraction
    factors: tuple["Expression", ...]

    @property
    def variables(self) -> dict[str, "Variable"]:
        return {name: v for factor in self.factors for name, v in factor.variables.items()}

    @property
    def continuous(self) -> list[str]:
        """The names of the continuous variables among the factors."""
        return [name for factor in self.factors if factor.continuous for name in factor.variables]

    def payoffs(self, outcomes: Outcomes, slopes: bool = True) -> Payoffs:
        """The exact payoffs. With `slopes`, an infinite outcome pays the term's rate of growth."""
        mask = outcomes.finite(*self.continuous) if slopes else np.ones(outcomes.size, bool)
        for factor in self.factors:
            if isinstance(factor, Event):
                mask &= factor.holds(outcomes)
        payoffs = Payoffs.on(mask, self.coefficient)
        for factor in self.factors:
            if not isinstance(factor, Event):
                payoffs = payoffs.combined(operator.mul, factor.levels(outcomes))
        return payoffs


class Expression(Frozen):
    """A gamble over a space's variables. It supports `+`, `-`, `*`, `/` and comparisons.

    Examples:
        >>> from credal import Space
        >>> goals = Space.product(goals=4)["goals"]
        >>> 2 * goals + 1, (goals > 0) & (goals < 3)
        (<Gamble 2 * goals + 1>, <Event goals > 0 and goals < 3>)
    """

    __array_ufunc__ = None  # so that NumPy's scalars defer to the operators below
    depth = 0  # how many levels of logic, comparisons and sums it has

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms whose sum it is."""
        return (Term(ONE, (self,)),)

    @property
    def continuous(self) -> bool:
        """Whether it is itself a continuous variable."""
        return False

    @property
    def parts(self) -> Sequence["Expression"]:
        """The expressions that this one is built from."""
        return ()

    def walk(self) -> Iterator["Expression"]:
        """Visit this expression and all that it is built from, depth first.

        Returns:
            An iterator over the expressions, with repeats.

        Examples:
            >>> from credal import Space
            >>> space = Space.product(goals=3)
            >>> [str(part) for part in (2 * space["goals"]).walk()]
            ['2 * goals', 'goals']
        """
        waiting = [self]
        while waiting:
            yield (part := waiting.pop())
            waiting += reversed(part.parts)

    @cached_property
    @stepwise(0)
    def variables(self) -> dict[str, "Variable"]:
        """The variables that it mentions, by name."""
        return {name: v for part in self.parts for name, v in part.variables.items()}

    def payoffs(self, outcomes: Outcomes, slopes: bool = True) -> Payoffs:
        """Evaluate it exactly. `Space.gamble` is the simpler way to get an array.

        Args:
            outcomes: The outcomes to evaluate it on, such as `space.outcomes`.
            slopes: Whether an outcome at which a continuous variable is infinite pays the rate of
                growth in that direction, without the bounded terms.

        Returns:
            The distinct payoffs, and which of them each outcome has.

        Examples:
            >>> from credal import Space
            >>> space = Space.product(goals=3)
            >>> (2 * space["goals"]).payoffs(space.outcomes).array()
            array([0., 2., 4.])
        """
        tables = (term.payoffs(outcomes, slopes) for term in self.terms or [Term(Fraction(0), ())])
        return reduce(lambda left, right: left.combined(operator.add, right), tables)

    def typed(self, outcomes: Outcomes) -> Array:
        """Evaluate it exactly, in floats where that loses nothing.

        Args:
            outcomes: The outcomes to evaluate it on, such as `space.outcomes`.

        Returns:
            Floats if each, read as typed, is the exact payoff. Otherwise `Fraction`s.

        Examples:
            >>> from credal import Space
            >>> space = Space.product(goals=3)
            >>> (space["goals"] / 10).typed(space.outcomes)
            array([0. , 0.1, 0.2])
        """
        return self.payoffs(outcomes).typed()

    def levels(self, outcomes: Outcomes) -> Payoffs:
        """Evaluate one numeric factor of a term. Only variables and tables are such factors.

        Args:
            outcomes: The outcomes to evaluate it on, such as `space.outcomes`.

        Returns:
            The factor's values, in the form that `payoffs` gives.

        Examples:
            >>> from credal import Space
            >>> space = Space.product(goals=3)
            >>> space["goals"].levels(space.outcomes).array()
            array([0., 1., 2.])
        """
        raise NotImplementedError

    def excess(self, other: "Expression", outcomes: Outcomes) -> Payoffs:
        """Evaluate as much of `self - other` as a comparison needs, which is its sign.

        Args:
            other: A gamble over finite variables, as this one is.
            outcomes: The outcomes to evaluate it on, such as `space.outcomes`.

        Returns:
            Payoffs that have the sign of the difference at each outcome.

        Examples:
            >>> from credal import Space
            >>> space = Space.product(goals=3)
            >>> (2 * space["goals"]).excess(space["goals"], space.outcomes).array() > 0
            array([False,  True,  True])
        """
        return (self - other).payoffs(outcomes, slopes=False)

    def event(self) -> "Event":
        """This expression as an event. Anything but an event or a yes/no variable is refused.

        Returns:
            The event itself, or the event that the variable is "yes".

        Examples:
            >>> from credal import Space
            >>> Space.product(rain=["yes", "no"])["rain"].event()
            <Event rain = yes>
        """
        raise TypeError(f"{self} is a gamble, not an event: compare it with a number")

    def __add__(self, other: Any) -> "Expression":
        return Sum(self.terms + _operand(other).terms)

    def __mul__(self, other: Any) -> "Expression":
        pairs = [(a, b) for a in self.terms for b in _operand(other).terms]
        terms = tuple(Term(a.coefficient * b.coefficient, a.factors + b.factors) for a, b in pairs)
        if any(len(term.continuous) > 1 for term in terms):
            raise ValueError(f"({self}) * ({other}) is not linear in the continuous variables")
        return Sum(tuple(term for term in terms if term.coefficient))

    def __radd__(self, other: Any) -> "Expression":
        return _operand(other) + self

    def __rmul__(self, other: Any) -> "Expression":
        return self * other

    def __neg__(self) -> "Expression":
        return self * -1

    def __sub__(self, other: Any) -> "Expression":
        return self + -_operand(other)

    def __rsub__(self, other: Any) -> "Expression":
        return _operand(other) + -self

    def __truediv__(self, other: Any) -> "Expression":
        return self * (1 / scalar(other, "a divisor"))

    def __pow__(self, power: int) -> "Expression":
        if operator.index(power) < 1:
            raise ValueError(f"the power of an expression must be at least 1, not {power}")
        return reduce(operator.mul, [self] * power)

    def compared(self, relation: str, other: Any) -> "Event":
        """The event that `self relation other`, for one of `< <= = != >= >`.

        Args:
            relation: The sign, as text.
            other: A number or an expression. A variable also takes one of its values, and if those
                are not numbers, `<` and its like go by their declared order.

        Returns:
            The event.

        Examples:
            >>> from credal import Space
            >>> Space.product(level=["low", "medium", "high"])["level"].compared(">", "low")
            <Event level = medium or level = high>
        """
        if isinstance(other, float) and math.isinf(other):
            return ALWAYS if RELATIONS[relation](0, other) else NEVER
        if isinstance(other, float | np.floating):  # so that `x <= 0.1 * 3` is `x <= 0.3`
            other = as_meant([np.array([other], float)], epsilon(other), 1)[0][0].item()
        terms = (self - other).terms
        if not any(term.continuous for term in terms):
            return Comparison(self, relation, _operand(other))
        variable = next(v for term in terms for v in term.variables.values() if v.continuous)
        return variable.comparison(self, relation, _operand(other))

    def between(self, low: Any, high: Any) -> "Event":
        """The event `low <= self <= high`.

        Args:
            low: The lower end, which belongs to the band.
            high: The upper end, likewise.

        Returns:
            The event.

        Examples:
            >>> from credal import Space
            >>> goals = Space.product(goals=4)["goals"]
            >>> goals.between(1, 2)
            <Event goals >= 1 and goals <= 2>
        """
        return (self >= low) & (self <= high)

    def implies(self, other: "Expression") -> "Event":
        """The event that `other` holds, or this event does not.

        Args:
            other: An event.

        Returns:
            The material implication, `not self or other`.

        Examples:
            >>> from credal import Space
            >>> goals = Space.product(goals=4)["goals"]
            >>> (goals > 2).implies(goals > 1)
            <Event not (goals > 2) or goals > 1>
        """
        return ~self | other

    def __lt__(self, other: Any) -> "Event":
        return self.compared("<", other)

    def __le__(self, other: Any) -> "Event":
        return self.compared("<=", other)

    def __gt__(self, other: Any) -> "Event":
        return self.compared(">", other)

    def __ge__(self, other: Any) -> "Event":
        return self.compared(">=", other)

    def __eq__(self, other: Any) -> "Event":  # type: ignore[override]
        return self.compared("=", other)

    def __ne__(self, other: Any) -> "Event":  # type: ignore[override]
        return ~(self == other)

    __hash__ = object.__hash__

    def __and__(self, other: Any) -> "Event":
        return Junction.of("and", [self, other])

    def __or__(self, other: Any) -> "Event":
        return Junction.of("or", [self, other])

    def __xor__(self, other: Any) -> "Event":
        return _exclusive_or(self.event(), Junction.of("or", [other]))

    def __invert__(self) -> "Event":
        event = self.event()
        return event.part if isinstance(event, Not) else Not(event)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"({self}) has no truth value: combine events with &, | and ~, each comparison in "
            "parentheses, and write `low <= x <= high` as x.between(low, high)"
        )

    def __repr__(self) -> str:
        return f"<{'Event' if isinstance(self, Event) else 'Gamble'} {self}>"


def scalar(value: Any, name: str) -> Fraction:
    """One finite number, as typed.

    Args:
        value: The number, or its text.
        name: What an error calls it.

    Returns:
        Its exact value.

    Examples:
        >>> scalar(0.1, "a bound")
        Fraction(1, 10)
    """
    if math.isfinite(value) if isinstance(value, float) else isinstance(value, int | Fraction):
        return fraction(value)
    if not isinstance(value, Real | Decimal | str | np.bool_):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return fraction(numbers(value, name, exact=True).item())


def _operand(value: Any) -> Expression:
    """The other side of an operator as an expression. A number becomes a constant."""
    if isinstance(value, Expression):
        return value
    constant = scalar(value, "an expression's operand")
    return Sum((Term(constant, ()),) if constant else ())


class Sum(Expression):
    """A sum of terms, which is what arithmetic on expressions gives."""

    summands: tuple[Term, ...]

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.summands

    @property
    def parts(self) -> Sequence[Expression]:
        return [factor for term in self.summands for factor in term.factors]

    @property
    def depth(self) -> int:  # type: ignore[override]
        return depth_above(self.parts)

    def __str__(self) -> str:
        return total((c, " * ".join(map(_enclosed, factors))) for c, factors in self.summands)


def _enclosed(part: Expression) -> str:
    """An expression's text, in parentheses unless it is a single name."""
    text = str(part)
    named = text.isidentifier() or any(part is variable for variable in part.variables.values())
    return text if named else f"({text})"


class Event(Expression):
    """A set of outcomes, and also its indicator gamble. It supports `&`, `|`, `^` and `~`.

    Examples:
        >>> from credal import Space
        >>> goals = Space.product(goals=4)["goals"]
        >>> (goals == 0) | (goals > 2), 5 * (goals > 2)
        (<Event goals = 0 or goals > 2>, <Gamble 5 * (goals > 2)>)
    """

    def holds(self, outcomes: Outcomes) -> Array:
        """Evaluate the event. `Space.mask` does the same for an event in any form.

        Args:
            outcomes: The outcomes to evaluate it on, such as `space.outcomes`.

        Returns:
            A mask of the outcomes at which it is true.

        Examples:
            >>> from credal import Space
            >>> space = Space.product(goals=3)
            >>> (space["goals"] > 0).holds(space.outcomes)
            array([False,  True,  True])
        """
        raise NotImplementedError

    def typed(self, outcomes: Outcomes) -> Array:
        return (self.holds(outcomes) & outcomes.finite()).astype(float)

    def event(self) -> "Event":
        return self


class Compound(Nested, Event):
    """A comparison, a complement or a junction. Its mask and text come from those of its parts."""

    @stepwise(0)
    def holds(self, outcomes: Outcomes) -> Array:
        return self._mask(outcomes)

    @stepwise(0)
    def __str__(self) -> str:
        return self._text()

    def _mask(self, outcomes: Outcomes) -> Array:
        raise NotImplementedError

    def _text(self) -> str:
        raise NotImplementedError


class Comparison(Compound):
    """Two gambles over finite variables, compared."""

    left: Expression
    relation: str
    right: Expression

    @property
    def parts(self) -> Sequence[Expression]:
        return (self.left, self.right)

    def _mask(self, outcomes: Outcomes) -> Array:
        levels, place = self.left.excess(self.right, outcomes)
        return RELATIONS[self.relation](levels, 0)[place]

    def _text(self) -> str:
        left, right = (_enclosed(side) if isinstance(side, Event) else side for side in self.parts)
        return f"{left} {self.relation} {right}"


class Not(Compound):
    """The complement of an event."""

    part: Event

    @property
    def parts(self) -> Sequence[Expression]:
        return (self.part,)

    def _mask(self, outcomes: Outcomes) -> Array:
        return ~self.part.holds(outcomes)

    def _text(self) -> str:
        return f"not {_enclosed(self.part)}"


class Junction(Compound):
    """Events joined by "and" or by "or"."""

    connective: str
    events: tuple[Event, ...]

    @staticmethod
    def of(connective: str, parts: Iterable[Any]) -> Event:
        """Join events, flattening those that are joined by the same connective."""
        events: list[Event] = []
        depth = 1
        for part in parts:
            if not isinstance(part, Expression):
                raise TypeError(
                    f"cannot combine an event with {part!r}: put each comparison in parentheses, "
                    "and write a set of labels with .isin"
                )
            event = part.event()
            if isinstance(event, Junction) and event.connective == connective:
                events += event.events
                depth = max(depth, event.depth)
            else:
                events.append(event)
                depth = max(depth, event.depth + 1)
        if len(events) == 1:
            return events[0]
        return Junction(connective, tuple(events), depth=depth)  # type: ignore[call-arg]

    @property
    def parts(self) -> Sequence[Expression]:
        return self.events

    def _mask(self, outcomes: Outcomes) -> Array:
        every = self.connective == "and"
        if not self.events:
            return np.full(outcomes.size, every)
        masks = (event.holds(outcomes) for event in self.events)
        return reduce(operator.and_ if every else operator.or_, masks)

    def _text(self) -> str:
        texts = [str(event) for event in self.events]
        if self.connective == "or":
            return " or ".join(texts) or "false"
        return " and ".join(f"({text})" if " or " in text else text for text in texts) or "true"


ALWAYS, NEVER = Junction("and", ()), Junction("or", ())


def _exclusive_or(first: Event, second: Event) -> Event:
    """`first != second`. A long chain of these is regrouped, so that its depth is logarithmic."""
    if second.depth > max(first.depth, SHALLOW):
        first, second = second, first
    match first:
        case Comparison(Event() as left, "!=", Event() as right):
            if left.depth > max(right.depth, second.depth, SHALLOW):
                return Comparison(left, "!=", _exclusive_or(right, second))
    return Comparison(first, "!=", second)


def parity(events: Sequence[Event]) -> Event:
    """That an odd number of the events hold. Halving keeps the expression shallow."""
    half = len(events) // 2
    return parity(events[:half]) ^ parity(events[half:]) if half else events[0]
