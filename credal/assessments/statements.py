"""What an expert says: bounds on a probability or a mean, perhaps given an event."""

import copy
import math
from collections.abc import Iterator, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from operator import add
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np

from credal.common.wording import number, total, word
from credal.sets.large_model import is_possible
from credal.spaces.expressions import Expression, scalar
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import EPS
from credal_solvers.arithmetic.rounding import epsilon

Side = Literal["lower", "upper"]
# The direction in which each side of a statement is tightened.
SIGNS: dict[Side, int] = {"lower": 1, "upper": -1}
ONE = Fraction(1)
NUMPY = np.ndarray | np.floating


class Mean(NamedTuple):
    """`coefficient * P(subject)`, or `coefficient * E(subject)`."""

    coefficient: Fraction
    kind: Literal["P", "E"]
    subject: Any


@dataclass(frozen=True, eq=False, repr=False)
class Quantity:
    """`P(...)`, `E(...)`, or a linear combination of those with the same `given`.

    Comparing it by `>=`, `<=`, `==` or `between` makes a `Statement`.

    Examples:
        >>> P({"win"}) - 2 * P({"draw"}) >= 0
        P(win) - 2 * P(draw) >= 0
    """

    means: tuple[Mean, ...]
    given: Any = None
    constant: Fraction = Fraction(0)

    __array_ufunc__ = None

    def on(self, space: Space) -> "Quantity":
        """With its gambles and events as expressions over the space's variables.

        Args:
            space: The space that its labels or arrays refer to.

        Returns:
            A copy.

        Examples:
            >>> from credal import Space
            >>> P([True, False]).on(Space(["win", "lose"]))
            P(win)
        """
        read = {"P": space.event, "E": space.expression}
        means = tuple(Mean(c, kind, read[kind](subject)) for c, kind, subject in self.means)
        given = None if self.given is None else space.event(self.given, "given")
        return Quantity(means, given, self.constant)

    @property
    def gamble(self) -> Expression:
        """The gamble whose mean this is. It needs expressions, as `on` gives."""
        gamble = reduce(add, [subject if c == 1 else c * subject for c, _, subject in self.means])
        return gamble + self.constant if self.constant else gamble

    @property
    def is_probability(self) -> bool:
        """Whether it is just one `P(...)`."""
        return not self.constant and [mean[:2] for mean in self.means] == [(1, "P")]

    def __add__(self, other: Any) -> "Quantity":
        if not isinstance(other, Quantity):
            return replace(self, constant=self.constant + scalar(other, "a term beside P or E"))
        _check_given(self, other)
        return Quantity(self.means + other.means, self.given, self.constant + other.constant)

    def __mul__(self, other: Any) -> "Quantity":
        if isinstance(other, Quantity):
            raise TypeError(f"({self}) * ({other}) is not linear: use given= for a ratio")
        factor = scalar(other, "a multiple of P or E")
        means = tuple(Mean(factor * c, kind, subject) for c, kind, subject in self.means)
        return Quantity(means, self.given, factor * self.constant)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Quantity":
        return self * -1

    def __sub__(self, other: Any) -> "Quantity":
        return -(-self + other)

    def __rsub__(self, other: Any) -> "Quantity":
        return -self + other

    def __truediv__(self, other: Any) -> "Quantity":
        return self * (1 / scalar(other, "a divisor of P or E"))

    def between(self, lower: Any, upper: Any) -> "Statement":
        """Bound it on both sides.

        Args:
            lower: A number, another quantity with the same `given`, or None for no bound.
            upper: Likewise.

        Returns:
            The statement `lower <= self <= upper`.

        Examples:
            >>> P({"win"}).between(0.2, 0.4)
            0.2 <= P(win) <= 0.4
        """
        return Statement(self, lower, upper)

    def __ge__(self, lower: Any) -> "Statement":
        return Statement(self, _needed(lower), None)

    def __le__(self, upper: Any) -> "Statement":
        return Statement(self, None, _needed(upper))

    def __eq__(self, value: Any) -> "Statement":  # type: ignore[override]
        return Statement(self, _needed(value), value)

    def __lt__(self, other: Any) -> NoReturn:
        raise TypeError(f"bounds on {self} include their ends: use >=, <=, == or .between")

    __gt__ = __ne__ = __lt__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        given = "" if self.given is None else f" | {_shown(self.given)}"
        terms = [(c, f"{kind}({_shown(subject)}{given})") for c, kind, subject in self.means]
        return total([*terms, (self.constant, "")] if self.constant else terms)


def P(event: Any, given: Any = None) -> Quantity:
    """The probability of an event, perhaps given another.

    Args:
        event: An expression, a set of labels, or a mask.
        given: The event that it is conditional on.

    Returns:
        A quantity, which a comparison or `between` turns into a statement.

    Examples:
        >>> P({"win"}, given={"win", "draw"}) >= 0.4
        P(win | draw or win) >= 0.4
    """
    return Quantity((Mean(ONE, "P", _copied(event)),), _copied(given))


def E(gamble: Any, given: Any = None) -> Quantity:
    """The expectation of a gamble, perhaps given an event.

    Args:
        gamble: An expression, a mapping from label to payoff, or an array.
        given: The event that it is conditional on.

    Returns:
        A quantity, which a comparison or `between` turns into a statement.

    Examples:
        >>> from credal import Range, Space
        >>> E(Space.product(cost=Range(0, 100))["cost"]).between(10, 20)
        10 <= E(cost) <= 20
    """
    return Quantity((Mean(ONE, "E", _copied(gamble)),), _copied(given))


@dataclass(frozen=True, eq=False, repr=False)
class Statement:
    """`lower <= quantity <= upper`.

    Attributes:
        quantity: What is bounded.
        lower: A `Fraction`, another `Quantity` with the same `given`, or None for no bound.
        upper: Likewise.
        label: The expert's own words, which reports quote.
        expert: Who said it.
        row: Its row in a sheet.
        columns: That row's other cells, by heading.
        eps: The precision of the floats that it was given, within which rounding is forgiven.

    Examples:
        >>> statement = P({"win"}) >= 0.25
        >>> statement.quantity, statement.lower, statement.upper
        (P(win), Fraction(1, 4), None)
    """

    quantity: Quantity
    lower: Any = None
    upper: Any = None
    label: str | None = None
    expert: str | None = None
    row: int | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)
    eps: float = EPS

    def __post_init__(self) -> None:
        if not isinstance(self.expert, str | None):  # a number would be taken for an index
            raise TypeError(f"an expert's name must be a string, not {self.expert!r}")
        given = self.lower, self.upper, *(mean.subject for mean in self.quantity.means)
        if arrays := [v for v in given if isinstance(v, NUMPY) and v.dtype != float]:
            self.__dict__["eps"] = max(self.eps, epsilon(*arrays))
        for side, absent in ("lower", -math.inf), ("upper", math.inf):
            bound = getattr(self, side)
            if isinstance(bound, Quantity):
                _check_given(self.quantity, bound)
            elif bound is not None:
                none = isinstance(bound, float | np.floating) and bound == absent
                self.__dict__[side] = None if none else scalar(bound, f"the {side} bound")
        self.__dict__["columns"] = dict(self.columns)

    @property
    def given(self) -> Any:
        """The event on which it is conditional, or None."""
        return self.quantity.given

    @property
    def is_crossed(self) -> bool:
        """Whether both bounds are numbers, and the lower is above the upper."""
        lower, upper = self.lower, self.upper
        return isinstance(lower, Fraction) and isinstance(upper, Fraction) and lower > upper

    def by(self, expert: str) -> "Statement":
        """The same, as said by an expert.

        Args:
            expert: Their name.

        Returns:
            A copy.

        Examples:
            >>> (P({"win"}) >= 0.25).by("Ann").expert
            'Ann'
        """
        return replace(self, expert=expert)

    def labelled(self, label: str) -> "Statement":
        """The same, with the words that reports should quote.

        Args:
            label: The expert's own words.

        Returns:
            A copy.

        Examples:
            >>> (P({"win"}) >= 0.25).labelled("one in four at worst").label
            'one in four at worst'
        """
        return replace(self, label=label)

    def replace(self, **changes: Any) -> "Statement":
        """A copy with other bounds or other attributes.

        Args:
            changes: New values, by the name of the attribute.

        Returns:
            A copy.

        Examples:
            >>> (P({"win"}) >= 0.25).replace(upper=0.5)
            0.25 <= P(win) <= 0.5
        """
        return replace(self, **changes)

    def on(self, space: Space) -> "Statement":
        """With its gambles and events as expressions over the space's variables.

        Args:
            space: The space that its labels or arrays refer to.

        Returns:
            A copy.

        Examples:
            >>> from credal import Space
            >>> (P([True, False]) >= 0.5).on(Space(["win", "lose"]))
            P(win) >= 0.5
        """
        quantity = self.quantity.on(space)
        bounds = {
            side: replace(bound.on(space), given=quantity.given)
            for side in SIGNS
            if isinstance(bound := getattr(self, side), Quantity)
        }
        placed = Statement.__new__(Statement)  # the rest has been checked already
        placed.__dict__.update(self.__dict__, quantity=quantity, **bounds)
        return placed

    def sides(self) -> Iterator[tuple[Side, Quantity, Fraction]]:
        """Each bound as a number. A comparison bounds the difference of its sides by zero.

        Yields:
            The side, the quantity that is bounded, and the bound.

        Examples:
            >>> list((P({"a"}) >= P({"b"})).sides())
            [('lower', P(a) - P(b), Fraction(0, 1))]
        """
        for side in SIGNS:
            bound = getattr(self, side)
            if isinstance(bound, Quantity):
                yield side, self.quantity - bound, Fraction(0)
            elif bound is not None:
                yield side, self.quantity, bound

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a statement has no truth value, and `low <= P(a) <= high` would lose half of itself: "
            "write P(a).between(low, high)"
        )

    def __repr__(self) -> str:
        lower, upper = bound_text(self.lower), bound_text(self.upper)
        if lower and upper:
            between = f"{lower} <= {self.quantity} <= {upper}"
            return f"{self.quantity} = {lower}" if lower == upper else between
        return f"{self.quantity} >= {lower}" if lower else f"{self.quantity} <= {upper or 'inf'}"


def bound_text(bound: Any) -> str | None:
    """One side of a statement as it prints: an exact number or a quantity. None stays None."""
    if bound is None:
        return None
    return str(bound) if isinstance(bound, Quantity) else number(bound)


def _needed(bound: Any) -> Any:
    if bound is None:
        raise TypeError("a comparison needs a bound, not None")
    return bound


def _copied(subject: Any) -> Any:
    if subject is None or isinstance(subject, Expression):
        return subject
    if isinstance(subject, np.ndarray):
        return subject.copy()
    if isinstance(subject, Quantity | Statement):
        raise TypeError(f"P and E take events and gambles, not {subject}")
    return frozenset(subject) if isinstance(subject, AbstractSet) else copy.deepcopy(subject)


def _shown(subject: Any) -> str:
    if isinstance(subject, AbstractSet):
        return " or ".join(sorted(map(word, subject))) or "false"
    return str(subject)


def _check_given(left: Quantity, right: Quantity) -> None:
    a, b = left.given, right.given
    if a is b:
        return
    if isinstance(a, Expression) and isinstance(b, Expression):
        same = str(a) == str(b) or _equivalent(a, b)
    elif any(isinstance(given, Expression | None) for given in (a, b)):
        same = False
    else:
        same = a.equals(b) if hasattr(a, "equals") else np.array_equal(a, b)
    if not same:
        raise ValueError(f"{left} and {right} must have the same given, or the bound is not linear")


def _equivalent(a: Expression, b: Expression) -> bool:
    """Whether two events hold at the same outcomes."""
    differ = a ^ b
    space = Space.product({name: v.values for name, v in differ.variables.items()})
    return not is_possible(space, differ)
