"""The listed joint outcomes of some variables, on which expressions are evaluated."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.spaces.ranges import Point
from credal_solvers.arithmetic.rationals import TYPED_DIGITS, Array, floats, fraction, fractions

# The most joint outcomes of several variables that are ever listed.
MAX_OUTCOMES = 2**22


class Payoffs(NamedTuple):
    """Exact payoffs, stored by distinct value so that slow arithmetic is done once for each.

    Attributes:
        levels: The distinct payoffs, as `Fraction`s.
        place: For each outcome, the index of its payoff in `levels`.
    """

    levels: Array
    place: Array

    @staticmethod
    def of(values: Array) -> "Payoffs":
        """From a payoff for each outcome. Floats are read as typed."""
        if values.dtype == object:  # hashing Fractions is quicker than sorting them
            seen: dict[Fraction, int] = {}
            place = np.array([seen.setdefault(value, len(seen)) for value in values], np.intp)
            return Payoffs(np.array([fraction(value) for value in seen], dtype=object), place)
        levels, place = np.unique(values, return_inverse=True)
        return Payoffs(fractions(levels), place)

    @staticmethod
    def on(mask: Array, value: Fraction = Fraction(1)) -> "Payoffs":
        """`value` on the mask, and zero elsewhere."""
        return Payoffs(np.array([Fraction(0), value]), mask.astype(np.intp))

    def combined(self, operation: Callable[[Array, Array], Array], other: "Payoffs") -> "Payoffs":
        """Apply an operation outcome by outcome, computing each distinct pair only once."""
        width = len(other.levels)
        pairs, place = distinct(self.place * width + other.place, len(self.levels) * width)
        results = Payoffs.of(operation(self.levels[pairs // width], other.levels[pairs % width]))
        return Payoffs(results.levels, results.place[place])

    def array(self, exact: bool = False) -> Array:
        """A payoff for each outcome: floats, or `Fraction`s if `exact`."""
        return (self.levels if exact else floats(self.levels))[self.place]

    def typed(self) -> Array:
        """As floats if they read back as the same numbers, else as `Fraction`s."""
        return self.array(exact=not all(map(reads_back, self.levels)))


def reads_back(value: Fraction) -> bool:
    """Whether the nearest float, read as typed, is this very number."""
    top, bottom = abs(value.numerator), value.denominator
    if (bottom <= 1000 and top <= 10**6) or (top < bottom and not 10**TYPED_DIGITS % bottom):
        return True
    return abs(value) < 1e300 and fraction(float(value)) == value


def distinct(keys: Array, bound: int) -> tuple[Array, Array]:
    """`np.unique` with the inverse, for integers in `0..bound-1`. It counts if that is faster."""
    if bound > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys, minlength=bound) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[keys]


class Outcomes:
    """A list of joint outcomes. By default it has every combination, in C order.

    A code is the index of a value on its variable's axis. Given `codes`, the list holds only the
    outcomes that they describe.

    Attributes:
        axes: Each variable's labels, or its `Point`s if it is continuous.
        size: The number of outcomes.
    """

    def __init__(self, axes: Mapping[str, Sequence[Any]], codes: Mapping[str, Array] | None = None):
        self.axes = dict(axes)
        self._codes = dict(codes or {})
        self._ranked: dict[str, Payoffs] = {}
        self.size = len(next(iter(codes.values()))) if codes else math.prod(map(len, axes.values()))

    @staticmethod
    def possible(axes: Mapping[str, Sequence[Any]], constraints: Iterable[Any]) -> "Outcomes":
        """The outcomes at which all the constraints hold.

        Variables are added one at a time, and each constraint is applied as soon as its variables
        are there, so that the full product is never built.
        """
        # A constraint may also read the axis of a combination, which is not one of its variables.
        waiting = [
            (event, {*event.variables, *(getattr(p, "name", "") for p in event.walk())} & {*axes})
            for event in constraints
        ]
        bound = {name for _, names in waiting for name in names}
        _check_size(math.prod(len(axes[name]) for name in axes if name not in bound), axes)
        if not waiting:
            return Outcomes(axes)
        listed = Outcomes({})
        for name, axis in axes.items():
            _check_size(listed.size * len(axis), axes)
            codes = {n: np.repeat(listed.codes(n), len(axis)) for n in listed.axes}
            own = np.arange(len(axis), dtype=np.min_scalar_type(len(axis)))
            listed = Outcomes(listed.axes | {name: axis}, codes | {name: np.tile(own, listed.size)})
            for event in [e for e, names in waiting if names <= listed.axes.keys()]:
                listed = listed.take(event.holds(listed))
            waiting = [(e, names) for e, names in waiting if not names <= listed.axes.keys()]
        return listed

    def codes(self, name: str) -> Array:
        """For each outcome, the position of the variable's value on its axis."""
        if name not in self._codes:
            sizes = [len(axis) for axis in self.axes.values()]
            at = list(self.axes).index(name)
            block = np.arange(sizes[at], dtype=np.min_scalar_type(sizes[at]))
            block = np.repeat(block, math.prod(sizes[at + 1 :]))
            self._codes[name] = np.tile(block, math.prod(sizes[:at]))
        return self._codes[name]

    def ranked(self, name: str) -> Payoffs:
        """The values of a finite, numeric variable, with the levels in ascending order."""
        if name not in self._ranked:
            values = fractions(np.array(self.axes[name], dtype=object))
            levels, rank = np.unique(values, return_inverse=True)
            self._ranked[name] = Payoffs(levels, rank[self.codes(name)])
        return self._ranked[name]

    def take(self, kept: Array) -> "Outcomes":
        """Some of the outcomes, chosen by a mask or by indices."""
        return Outcomes(self.axes, {name: self.codes(name)[kept] for name in self.axes})

    def groups(self, names: Iterable[str], other: "Outcomes | None" = None) -> Array:
        """A group number for each outcome, shared by those that agree on the named variables.

        Groups are numbered in C order of the values. The outcomes of `other`, if given, are
        numbered together with these, and follow them in the result.
        """
        parts = [self] if other is None else [self, other]
        keys, bound = np.zeros(sum(part.size for part in parts), np.intp), 1
        for name in names:
            if bound * len(self.axes[name]) > 2**62:  # renumber, or the keys would overflow
                keys, bound = distinct(keys, bound)[1], len(keys)
            keys = keys * len(self.axes[name]) + np.concatenate([p.codes(name) for p in parts])
            bound *= len(self.axes[name])
        return distinct(keys, bound)[1]

    def labels(self) -> Sequence[Any]:
        """Tuples of values, or plain values if there is one variable."""
        columns = [[axis[c] for c in self.codes(n).tolist()] for n, axis in self.axes.items()]
        return tuple(columns[0] if len(columns) == 1 else zip(*columns, strict=True))

    @cached_property
    def directions(self) -> dict[str, Array]:
        """For each variable with an infinite point, a mask of the outcomes at which it is there."""
        return {
            name: np.array([abs(point.at) == math.inf for point in axis])[self.codes(name)]
            for name, axis in self.axes.items()
            if isinstance(axis[0], Point) and math.inf in (-axis[0].at, axis[-1].at)
        }

    def finite(self, apart_from: str | None = None) -> Array:
        """A mask of the outcomes at which no variable, or no other variable, is infinite."""
        mask = np.ones(self.size, bool)
        for name, infinite in self.directions.items():
            if name != apart_from:
                mask &= ~infinite
        return mask


def _check_size(size: int, axes: Mapping[str, Sequence[Any]]) -> None:
    if size > MAX_OUTCOMES and len(axes) > 1:
        raise TooLargeError(
            f"the {len(axes)} variables {listing(axes)} have too many joint outcomes to list "
            f"(the limit is {MAX_OUTCOMES:,}): use expressions over a few variables, or a marginal"
        )
