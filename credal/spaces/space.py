"""Spaces of outcomes, where labels become arrays."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from credal.common.sizes import check_outcomes
from credal.common.wording import listing, suggestion
from credal.errors import TooLargeError
from credal.spaces.alignment import holds_labelled, positional, stacked
from credal.spaces.expressions import (
    NEVER,
    OUTCOME,
    Event,
    Expression,
    Junction,
    Sum,
    Term,
    Variable,
    scalar,
)
from credal.spaces.expressions.tables import Subset, Table
from credal.spaces.labels import codes_of, order_of, same, values_of
from credal.spaces.outcomes import MAX_OUTCOMES, Outcomes, Payoffs
from credal.spaces.ranges import Range
from credal_solvers.arithmetic.rationals import Array, fractions, numbers

FLOAT = np.dtype(float)
# Up to this many payoffs, summing them in Python is a faster test of finiteness than NumPy's.
SMALL_GAMBLE = 64
# Up to this many joint outcomes, `where` finds out at once whether any is left.
CHECKED_AT_ONCE = 4096


class Space:
    """The possible outcomes: `Space(["win", "draw", "loss"])`, or `Space(n)` for `0..n-1`.

    Such a space has one variable, called `"outcome"`. `Space.product` has several, and lists
    their joint outcomes only when an array over them is needed, and then up to 4,194,304.

    Args:
        labels: A sequence of distinct labels, a count, or a `Range` for a continuous outcome.

    Attributes:
        constraints: The events given to `where`, which hold at every outcome.

    Examples:
        >>> match = Space(["win", "draw", "loss"])
        >>> len(match), match["outcome"] != "loss"
        (3, <Event not loss>)
    """

    def __init__(self, labels: int | Iterable[Any] | Range) -> None:
        self._variables = {OUTCOME: Variable(OUTCOME, values_of(labels, "labels"))}
        self.constraints: tuple[Event, ...] = ()

    @staticmethod
    def _over(variables: Iterable[Variable], constraints: tuple[Event, ...] = ()) -> "Space":
        """The space of these variables, which have been checked already."""
        space: Space = Space.__new__(Space)
        space._variables, space.constraints = {v.name: v for v in variables}, constraints
        return space

    @staticmethod
    def product(variables: Mapping[str, Any] | None = None, /, **more: Any) -> "Space":
        """Every combination of the variables' values, labelled by tuples. The last varies fastest.

        With one variable, the labels are its plain values.

        Args:
            variables: Each variable's values by name: a sequence of labels, a count, or a `Range`.
            more: Further variables, as keywords.

        Returns:
            The space. Its outcomes are not listed until they are needed.

        Examples:
            >>> Space.product(sky=["dry", "wet"], late=2).labels
            (('dry', 0), ('dry', 1), ('wet', 0), ('wet', 1))
        """
        if not isinstance(variables, Mapping | None):
            raise TypeError(f"variables must map each name to its values, not {variables!r}")
        named = [*(variables or {}).items(), *more.items()]
        for name, _ in named:
            if not isinstance(name, str):
                raise TypeError(f"a variable's name must be a string, not {name!r}")
        values_of([name for name, _ in named], "variables")
        return Space._over(Variable(n, values_of(values, f"variable {n!r}")) for n, values in named)

    @staticmethod
    def of(space: "Space | Iterable[Any] | None", n: int | None = None) -> "Space":
        """Read the `space=` argument of a constructor.

        Args:
            space: A `Space`, a sequence of labels, or None for `0..n-1`.
            n: The number of outcomes that it must have, if that is known.

        Returns:
            The space.

        Examples:
            >>> Space.of(["a", "b"]), Space.of(None, 3)
            (Space(['a', 'b']), Space(3))
        """
        if space is None:
            if n is None:
                raise TypeError("space is needed: a Space, or a sequence of labels")
            return Space(n)
        space = space if isinstance(space, Space) else Space(space)
        if n is not None and len(space) != n:
            raise ValueError(f"space has {len(space)} outcomes, but the last axis has {n}")
        return space

    @staticmethod
    def listed(space: "Space | Iterable[Any] | int | None") -> "Space":
        """As `of`, but refuse a space that is too large for an array over its outcomes.

        Args:
            space: A `Space`, a sequence of labels, or a count.

        Returns:
            The space.

        Examples:
            >>> Space.listed(3)
            Space(3)
        """
        space = Space(space) if isinstance(space, int) else Space.of(space)
        if not space.constraints and not space.continuous:
            check_outcomes(range(int(space.combinations)), "the space")
        return space

    @property
    def variables(self) -> dict[str, Any]:
        """Each variable's values, by name."""
        return {name: variable.values for name, variable in self._variables.items()}

    @cached_property
    def continuous(self) -> bool:
        """Whether some variable is a `Range`."""
        return any(variable.continuous for variable in self._variables.values())

    @cached_property
    def combinations(self) -> int | float:
        """How many joint values the variables have, impossible ones included. Nothing is listed."""
        return math.inf if self.continuous else math.prod(map(len, self.variables.values()))

    @property
    def listable(self) -> bool:
        """Whether the outcomes are surely few enough to be listed."""
        return not self.continuous and (
            self.combinations <= MAX_OUTCOMES or len(self._variables) == 1
        )

    @cached_property
    def outcomes(self) -> Outcomes:
        """The listed outcomes, on which expressions are evaluated."""
        for variable in self._variables.values():
            if variable.continuous:
                raise ValueError(
                    f"{variable.name!r} is continuous, so the outcomes cannot be listed: "
                    "use expressions over the variables, or a marginal on finite ones"
                )
        outcomes = Outcomes.possible(self.variables, self.constraints)
        if not outcomes.size:
            raise ValueError(f"no outcome is left where {Junction.of('and', self.constraints)}")
        return outcomes

    @cached_property
    def labels(self) -> Sequence[Any]:
        """The outcomes' labels, in order."""
        first, *others = self._variables.values()
        plain = not (others or self.constraints or first.continuous)
        return first.values if plain else self.outcomes.labels()

    @cached_property
    def _size(self) -> int:
        if self.constraints or self.continuous:
            return self.outcomes.size
        if self.combinations > sys.maxsize:
            raise TooLargeError("the space has too many outcomes for len(): see .combinations")
        return int(self.combinations)

    def __len__(self) -> int:
        return self._size

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __getitem__(self, name: str) -> Variable:
        if name not in self._variables:
            raise UnknownName(f"unknown variable {name!r}; {suggestion(name, self._variables)}")
        return self._variables[name]

    def __eq__(self, other: object) -> bool:
        """The same outcomes in the same order, and for a product the same variables."""
        if self is other or not isinstance(other, Space):
            return self is other
        plain = len(self._variables) == len(other._variables) == 1
        if plain and not (self.continuous or other.continuous):
            return same(self.labels, other.labels)
        ours, theirs = self.variables, other.variables
        if list(ours) != list(theirs) or not all(map(same, ours.values(), theirs.values())):
            return False
        if set(map(str, self.constraints)) == set(map(str, other.constraints)):
            return True
        try:
            return not self.continuous and self.labels == other.labels
        except TooLargeError:
            return False

    def __hash__(self) -> int:
        return hash(tuple(self._variables) if len(self._variables) > 1 else None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Space._over, (tuple(self._variables.values()), self.constraints)

    def __repr__(self) -> str:
        def shown(values: Any) -> str:
            counted = isinstance(values, range) and values == range(len(values))
            if counted or isinstance(values, Range):
                return repr(len(values) if counted else values)
            return f"[{listing(values)}]"

        named = [f"{name}={shown(values)}" for name, values in islice(self.variables.items(), 6)]
        text = f"Space.product({', '.join(named)}{', ...' * (len(self._variables) > 6)})"
        if list(self._variables) == [OUTCOME]:
            text = f"Space({shown(self[OUTCOME].values)})"
        count = len(self.constraints)
        return text + f".where({self.constraints[0] if count == 1 else '...'})" if count else text

    def places_of(self, other: "Space") -> Array | None:
        """Where each of another space's outcomes lies in this one.

        Args:
            other: A space. Variables are matched by name, and values by label, in any order.

        Returns:
            An index for each outcome of `other`, or None unless both have the same outcomes.

        Examples:
            >>> Space(["a", "b", "c"]).places_of(Space(["c", "a", "b"]))
            array([2, 0, 1])
        """
        names, labels = list(self._variables), other.labels
        if len(names) > 1 and sorted(names) == sorted(other.variables):
            order = [list(other.variables).index(name) for name in names]
            labels = [tuple(label[at] for at in order) for label in labels]
        elif len(names) > 1 and len(other.variables) > 1:
            return None
        try:
            return order_of(self, labels, "the other space").argsort()
        except ValueError:
            return None

    def where(self, event: Any) -> "Space":
        """The space without the outcomes at which `event` is false.

        These become logically impossible, which is stronger than having probability zero.

        Args:
            event: An expression, a set of labels or a boolean mask.

        Returns:
            A new space with the same variables.

        Examples:
            >>> day = Space.product(rain=2, wet=2)
            >>> day.where(day["rain"].implies(day["wet"])).labels
            ((0, 0), (0, 1), (1, 1))
        """
        event = self.event(event)
        added = (
            event.events if isinstance(event, Junction) and event.connective == "and" else (event,)
        )
        space = Space._over(self._variables.values(), self.constraints + added)
        if space.combinations <= CHECKED_AT_ONCE:
            len(space)  # raises if no outcome is left
        return space

    def coarsen(self, *onto: Any) -> tuple["Space", Array]:
        """Merge outcomes, by keeping only some variables or by giving them new labels.

        Args:
            onto: Names of variables, or one mapping or function from label to new label.

        Returns:
            The coarser space, and the index in it of each of this space's outcomes.

        Examples:
            >>> Space.product(rain=2, wet=2).coarsen("wet")
            (Space.product(wet=2), array([0, 1, 0, 1]))
        """
        if len(onto) == 1 and (isinstance(onto[0], Mapping) or callable(onto[0])):
            return self._relabelled(onto[0])
        names = [name.name if isinstance(name, Variable) else name for name in onto]
        if len(onto) == 1 and isinstance(onto[0], list | tuple):
            return self.coarsen(*onto[0])
        space = Space._over(self[name] for name in values_of(names, "the variables to keep"))
        index = self.outcomes.groups(names)
        if index.max() + 1 < space.combinations:  # the constraints rule some combinations out
            seen = self.outcomes.take(np.unique(index, return_index=True)[1])
            space = space.where(_subset(space, {name: seen.codes(name) for name in names}))
        return space, index

    def _relabelled(self, rule: Mapping[Any, Any] | Callable[[Any], Any]) -> tuple["Space", Array]:
        """`coarsen` by a mapping or function. The new labels are in order of appearance."""
        if isinstance(rule, Mapping):
            values = list(rule.values())
            labels = [values[at] for at in order_of(self, rule, "the mapping")]
        else:
            labels = [rule(label) for label in self.labels]
        seen: dict[Any, int] = {}
        index = np.array([seen.setdefault(label, len(seen)) for label in labels])
        return Space(list(seen)), index

    def gamble(
        self, f: Any, exact: bool = False, name: str = "gamble", infinite: bool = False
    ) -> Array:
        """A gamble in any form, or a batch of them, as an array over the outcomes.

        Args:
            f: An array-like, a mapping or pandas object by label, an event, an expression, or a
                list of these. On a product without rules, an array whose last axis is not as long
                as the space may end in an axis for each variable. With several variables, a number
                is a constant gamble.
            exact: Whether to give the numbers as typed, in `Fraction`s, rather than as floats.
            name: What an error message calls the argument.
            infinite: Whether infinities are allowed.

        Returns:
            Payoffs of shape `(..., n)`, which may share memory with `f`.

        Examples:
            >>> match = Space(["win", "draw", "loss"])
            >>> match.gamble({"loss": 0, "draw": 1, "win": 3})
            array([3., 1., 0.])
        """
        # A fast path for the commonest call. A finite sum shows that every payoff is finite.
        small = type(f) is np.ndarray and f.dtype is FLOAT and f.size <= SMALL_GAMBLE and not exact
        if small and f.shape[-1:] == (self._size,) and math.isfinite(sum(f.ravel().tolist())):
            return f
        if isinstance(f, Expression) or self.is_constant(f):
            return self.expression(f, name).payoffs(self.outcomes).array(exact)
        if isinstance(f, AbstractSet):
            mask = self.event(f, name).holds(self.outcomes)
            return fractions(mask) if exact else mask.astype(float)
        if isinstance(f, list | tuple) and holds_labelled(f):
            return stacked([self.gamble(part, exact, name, infinite) for part in f], name)
        array = numbers(positional(self, f, name), name, exact, infinite)
        if array.shape[-1:] == (self._size,):
            return array
        table = tuple(map(len, self.variables.values()))
        if array.ndim == 0 or len(table) == 1:
            hint = "; an event is a set, such as {label}" * (array.ndim == 0)
        elif self.constraints:  # a row of the table could be as long as the list of outcomes
            hint = "; on a space with rules, give a table by label"
        elif array.shape[-len(table) :] != table:
            hint = f", or its last axes the shape {table}"
        elif hasattr(f, "dims"):  # xarray's axes have names, and may be in another order
            hint = "; to match a table by label, give .to_series()"
        else:
            return array.reshape(*array.shape[: -len(table)], self._size)
        raise ValueError(
            f"{name} has shape {array.shape}, but its last axis must have one entry for "
            f"each of the {self._size} outcomes{hint}"
        )

    def mask(self, event: Any, name: str = "event") -> Array:
        """An event in any form, or a batch of them, as an array over the outcomes.

        Args:
            event: An expression, a set of labels, a mask or indicator, or a list of these.
            name: What an error message calls the argument.

        Returns:
            Booleans of shape `(..., n)`.

        Examples:
            >>> match = Space(["win", "draw", "loss"])
            >>> match.mask({"win", "draw"})
            array([ True,  True, False])
        """
        if isinstance(event, Expression | AbstractSet):
            return self.event(event, name).holds(self.outcomes).copy()
        if isinstance(event, str) or (
            isinstance(event, list | tuple) and any(isinstance(part, str) for part in event)
        ):
            raise TypeError(f"{name} must be a set of labels such as {{'a', 'b'}}, not {event!r}")
        if (
            isinstance(event, np.ndarray)
            and event.dtype == bool
            and event.shape[-1:] == (len(self),)
        ):
            return event
        indicator = None if self.is_constant(event) else self.gamble(event, name=name)
        if indicator is None or not ((indicator == 0) | (indicator == 1)).all():
            raise ValueError(f"{name} must be a set of labels, a boolean mask or an expression")
        return indicator == 1

    def event(self, event: Any, name: str = "event") -> Event:
        """One event, in any form, as an expression.

        Args:
            event: An expression, a set of labels, or a mask or indicator.
            name: What an error message calls the argument.

        Returns:
            The event, which combines with others by `&`, `|` and `~`.

        Examples:
            >>> match = Space(["win", "draw", "loss"])
            >>> match.event([True, True, False])
            <Event win or draw>
        """
        if isinstance(event, Expression):
            return self._own(event, name).event()
        if isinstance(event, AbstractSet):
            return _subset(self, codes_of(self, event, name)) if event else NEVER
        mask = _single(self.mask(event, name), name)
        return Subset(tuple(self._variables.values()), self.outcomes, mask)

    def expression(self, f: Any, name: str = "gamble") -> Expression:
        """One gamble, in any form, as an expression that keeps its numbers exactly.

        Args:
            f: Anything that `gamble` takes, except a batch.
            name: What an error message calls the argument.

        Returns:
            The expression.

        Examples:
            >>> match = Space(["win", "draw", "loss"])
            >>> match.expression([3, 1, 0])
            <Gamble 3 * win + draw>
        """
        if isinstance(f, Expression):
            return self._own(f, name)
        if isinstance(f, AbstractSet):
            return self.event(f, name)
        if self.is_constant(f):
            constant = scalar(f, name)
            return Sum((Term(constant, ()),) if constant else ())
        f = positional(self, f, name)
        plain = isinstance(f, np.ndarray) and f.dtype.kind in "bf"
        plain = plain or (isinstance(f, list) and all(type(value) is float for value in f))
        payoffs = _single(self.gamble(f, exact=not plain, name=name), name)
        if not plain:
            payoffs = Payoffs.of(payoffs).typed()
        return Table(tuple(self._variables.values()), self.outcomes, payoffs)

    def is_constant(self, f: Any) -> bool:
        """Whether `f` is a number that stands for a constant gamble.

        On one variable it does not, since it may have been meant as a label. Nor does a boolean,
        which is more often a comparison that was made by mistake.

        Args:
            f: A gamble in any form.

        Returns:
            True for a number, if the space has several variables.

        Examples:
            >>> Space.product(rain=2, wet=2).is_constant(3), Space(4).is_constant(3)
            (True, False)
        """
        return len(self._variables) > 1 and isinstance(f, Real) and not isinstance(f, bool)

    def _own(self, f: Expression, name: str) -> Expression:
        """`f`, after checking that its variables are this space's."""
        for key, variable in f.variables.items():
            own = self._variables.get(key)
            if own is None or not same(own.values, variable.values):
                cause = "which the space lacks" if own is None else "with other values"
                raise ValueError(f"{name} uses a variable {key!r} of another space, {cause}")
        return f


def _subset(space: Space, codes: dict[str, Array]) -> Event:
    """The event that holds at the outcomes with these codes."""
    outcomes = Outcomes(space.variables, codes)
    variables = tuple(space[name] for name in space.variables)
    return Subset(variables, outcomes, np.ones(outcomes.size, bool))


def _single(array: Array, name: str) -> Array:
    """A copy of one gamble or mask. A batch is refused."""
    if array.ndim != 1:
        raise ValueError(f"{name} must be a single one, not a batch of shape {array.shape}")
    return array.copy()


class UnknownName(KeyError, ValueError):
    """An unknown variable's name, which callers may catch as either kind of error."""

    __str__ = ValueError.__str__
