"""Continuous variables whose statements only bound their distribution functions.

Such statements are a p-box (Ferson et al. 2003): `F(x)` is at least every lower bound at or before
`x`, at most every upper bound at or after it, and can be either. So they need no linear program.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from credal.assessments.independence.links import mentioned
from credal.assessments.statements import Quantity, Statement
from credal.spaces.expressions import Combination, Expression, Not, Threshold
from credal.spaces.ranges import Point, Range
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import EPS, Array, nearest
from credal_solvers.arithmetic.rounding import is_typed


class Tail(NamedTuple):
    """The event that a variable is up to a point (`below`), or beyond it."""

    name: str
    cut: Point
    below: bool


def tail_of(event: Expression) -> Tail | None:
    """The same event, if it compares one continuous variable with a number by an inequality."""
    if isinstance(event, Not):
        tail = tail_of(event.part)
        return tail and tail._replace(below=not tail.below)
    if not isinstance(event, Threshold) or isinstance(event.variable, Combination):
        return None
    cuts = event.cuts
    return Tail(event.variable.name, cuts[0], event.relation[0] == "<") if len(cuts) == 1 else None


def tail_in(quantity: Quantity) -> Tail | None:
    """The tail of which a quantity is the probability, if it is one. Any condition is ignored."""
    return tail_of(quantity.means[0].subject) if quantity.is_probability else None


class Steps:
    """The bounds on one variable's distribution function, as whole multiples of `1 / unit`.

    Attributes:
        indices: Which statements they are.
        points: The cuts in ascending order, between one before the range and one at its end.
    """

    def __init__(self, values: Range, said: Sequence[tuple[int, Tail, Statement]]) -> None:
        self.indices = [at for at, _, _ in said]
        first, last = _key(Point(values.low, -1)), _key(Point(values.high))
        keys = [min(max(_key(tail.cut), first), last) for _, tail, _ in said]
        places, self._keys = [0] * len(keys), [first]
        for at in sorted(range(len(keys)), key=keys.__getitem__):
            if keys[at] != self._keys[-1]:
                self._keys.append(keys[at])
            places[at] = len(self._keys) - 1
        self._keys += [last] * (self._keys[-1] != last)
        self.points = [point for _, point in self._keys]

        bounds = [b for *_, s in said for b in (s.lower, s.upper) if b is not None]
        self.unit = unit = math.lcm(*(bound.denominator for bound in bounds))
        self._said: dict[str | None, list[tuple[int, int, int]]] = defaultdict(list)
        for place, (_, tail, statement) in zip(places, said, strict=True):
            low, high = _multiple(statement.lower, unit, 0), _multiple(statement.upper, unit, unit)
            low, high = (low, high) if tail.below else (unit - high, unit - low)
            self._said[statement.expert].append((place, low, high))

    def boxes(self, groups: Sequence[Sequence[str]]) -> tuple[Array, Array]:
        """For each group of experts, the least and the greatest `F` at each point."""
        shape, unit = (len(groups), len(self.points)), self.unit
        kind = np.int64 if unit < 2**60 else object
        lower, upper = np.zeros(shape, kind), np.full(shape, unit, kind)
        lower[:, -1], upper[:, 0] = unit, 0
        said = [
            (row, *step)
            for row, group in enumerate(groups)
            for expert in (None, *group)
            for step in self._said.get(expert, ())
        ]
        rows, places, low, high = np.array(said, kind).reshape(-1, 4).T
        where = rows.astype(int), places.astype(int)
        np.maximum.at(lower, where, low)
        np.minimum.at(upper, where, high)
        return np.maximum.accumulate(lower, 1), np.minimum.accumulate(upper[:, ::-1], 1)[:, ::-1]

    def around(self, cut: Point) -> tuple[int, int]:
        """The places of the last point up to a cut, and of the first from it on."""
        key = min(max(_key(cut), self._keys[0]), self._keys[-1])
        return bisect_right(self._keys, key) - 1, bisect_left(self._keys, key)


class PooledSteps:
    """The bounds on a variable's distribution function in a pool.

    Args:
        steps: What is said about it.
        groups: The experts of each set that the pool mixes.
        least: From a whole number for each group to the least mixture of those.

    Attributes:
        consistent: Whether every group agrees within itself. If not, nothing else has meaning.
    """

    def __init__(
        self, steps: Steps, groups: Sequence[Sequence[str]], least: Callable[[Array], Fraction]
    ) -> None:
        self.steps, self._least = steps, least
        self._lower, self._upper = steps.boxes(groups)
        self.consistent = bool((self._lower <= self._upper).all())

    def chance(self, tail: Tail, sign: int) -> Fraction:
        """The lower (`sign` 1) or upper (-1) probability."""
        if not tail.below:
            return 1 - self.chance(tail._replace(below=True), -sign)
        return self._height(self.steps.around(tail.cut)[sign < 0], sign)

    def quantile(self, level: Fraction, sign: int) -> Any:
        """The least (`sign` 1) or the greatest (-1) `inf{x : F(x) >= level}`."""

        def reaches(place: int) -> bool:
            return (height := self._height(place, -sign)) >= level and height > 0

        place = bisect_left(range(len(self.steps.points)), True, key=reaches)
        # An upper bound holds all the way back to the point before its own.
        return self.steps.points[place - (sign > 0)].at

    def _height(self, place: int, sign: int) -> Fraction:
        heights = (self._lower if sign > 0 else self._upper)[:, place]
        return sign * self._least(sign * heights) / self.steps.unit


def steps_in(space: Space, statements: Sequence[Statement], eps: float) -> dict[str, Steps]:
    """By name, each continuous variable that no rule and no other kind of statement mentions.

    A computed bound, such as `1 - 0.7`, is left to the programs, which settle its rounding.
    """
    if not space.continuous or eps > EPS:
        return {}
    typed = cache(lambda top, bottom: 0 <= top <= bottom and is_typed(Fraction(top, bottom)))
    others = {name for rule in space.constraints for name in rule.variables}
    said = defaultdict(list)
    for at, statement in enumerate(statements):
        quantity, bounds = statement.quantity, (statement.lower, statement.upper)
        tail = tail_in(quantity) if quantity.given is None else None
        if tail and all(
            b is None or (not isinstance(b, Quantity) and typed(b.numerator, b.denominator))
            for b in bounds
        ):
            said[tail.name].append((at, tail, statement))
        else:
            others.update(mentioned(statement))
    return {n: Steps(space[n].values, own) for n, own in said.items() if n not in others}


def _key(point: Point) -> tuple[float, Point]:
    """Sorts as the point does, but seldom has to compare `Fraction`s, which is slow."""
    return nearest(point.at), point


def _multiple(bound: Fraction | None, unit: int, default: int) -> int:
    return default if bound is None else bound.numerator * (unit // bound.denominator)
