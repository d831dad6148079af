"""Expressions as tables. One over many variables becomes a chain of small auxiliary variables."""

import math
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.networks.graph import Graph
from credal.spaces.expressions import (
    RELATIONS,
    SHALLOW,
    Comparison,
    Event,
    Expression,
    Junction,
    Not,
    Sum,
    Term,
    stepwise,
)
from credal.spaces.outcomes import MAX_OUTCOMES, Outcomes, Payoffs
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.multilinear.tables import DEAD, CredalTable

# A function with up to `MAX_UNSPLIT` joint values is one table. If its parts share many variables,
# splitting it eliminates none of them sooner, and it is one table up to `MAX_TANGLED`.
MAX_UNSPLIT, MAX_TANGLED = 64, 2**14
# The most values that a sum may take, where it must be known exactly.
MAX_SUM_VALUES = 20_000
TRUTH = np.array([Fraction(0), Fraction(1)])


class Function(NamedTuple):
    """The exact value `levels[place]` at each joint value of some variables."""

    scope: tuple[Hashable, ...]
    levels: Array
    place: Array  # with an axis for each variable

    def mapped(self, operation: Callable[[Array], Array]) -> "Function":
        """This function followed by another."""
        levels, place = Payoffs.of(operation(self.levels).astype(object))
        return Function(self.scope, levels, place[self.place])

    def on(self, grid: dict[Any, Array]) -> Payoffs:
        """Its values at each point of a grid that has all its variables."""
        place = self.place[tuple(grid[variable] for variable in self.scope)]
        return Payoffs(self.levels, np.broadcast_to(place, len(next(iter(grid.values()), [0]))))


def _tangled(f: Expression) -> bool:
    """Whether its parts share many variables, as they must if it is deep and yet has few."""
    return f.depth > SHALLOW or sum(len(part.variables) for part in f.parts) > 2 * len(f.variables)


def _grid(sizes: dict[Any, int]) -> dict[Any, Array]:
    """Each variable's value at each joint value of them all, in C order."""
    grid, joint = {}, np.arange(math.prod(sizes.values()))
    for variable, size in reversed(sizes.items()):
        joint, grid[variable] = np.divmod(joint, size)
    return grid


class Tabulation:
    """The tables of one query.

    Attributes:
        graph: The network.
        kept: The positions of the values that the evidence leaves to some variables.
        tables: The tables so far, none of which has a parent with one value.
    """

    def __init__(self, graph: Graph, kept: dict[str, Array]) -> None:
        self.graph, self.kept = graph, kept
        self.tables: list[CredalTable] = []

    def values(self, name: str) -> Array:
        """The positions of the values that a variable may take."""
        return self.kept[name] if name in self.kept else np.arange(self.graph.sizes[name])

    @stepwise(1)
    def function(self, f: Expression) -> Function:
        """An expression's values, in terms of the network's variables or of auxiliary ones."""
        if len(f.variables) > 1 and self._count(f) > (MAX_TANGLED if _tangled(f) else MAX_UNSPLIT):
            if isinstance(f, Not):
                return self.function(f.part).mapped(lambda truth: 1 - truth)
            if isinstance(f, Junction):
                return self._reduce(np.minimum if f.connective == "and" else np.maximum, f.events)
            if isinstance(f, Comparison):
                difference = self.function(f.left - f.right)
                return difference.mapped(lambda level: RELATIONS[f.relation](level, 0) * 1)
            if isinstance(f, Sum) and len(f.terms) > 1:
                return self._reduce(operator.add, [Sum((term,)) for term in f.terms])
            if isinstance(f, Sum):
                ((coefficient, factors),) = f.terms
                return self._reduce(operator.mul, factors).mapped(lambda x: coefficient * x)
        return self._listed(f)

    def define(self, variable: Hashable, size: int, scope: tuple[Hashable, ...], to: Array) -> None:
        """Add a variable that is a function of others."""
        self.tables.append(
            CredalTable(variable, size, scope, np.ones((to.size, 1, 1)), to.reshape(-1, 1))
        )

    def define_codes(self, name: str, scope: tuple[Hashable, ...], codes: Array) -> None:
        """Add a variable of the network, from the position of its value among all that it has."""
        values, to = self.values(name), np.full(self.graph.sizes[name], DEAD)
        to[values] = np.arange(len(values))
        self.define(name, len(values), scope, to[codes])

    def weigh(self, factor: Expression) -> None:
        """Multiply every mass by a nonnegative expression, up to a constant."""
        scope, levels, place = self.function(factor)
        if (levels < 0)[place].any():  # but auxiliary variables may not take all joint values
            scope, levels, place = self._listed(factor)
        if (levels < 0)[place].any():
            raise ValueError(f"a likelihood cannot be negative, but {factor} can")
        weights = floats(levels / (abs(levels).max() or 1))[place]
        self.tables.append(CredalTable(object(), 1, scope, weights.reshape(-1, 1, 1)))

    def pay(self, gamble: Expression) -> Array:
        """Add a last variable, and return payoffs on it that have the gamble's expectation."""
        whole = isinstance(gamble, Event) or len(gamble.variables) < 2
        constant, parts = (Fraction(0), [gamble]) if whole else self._summands(gamble.terms)
        functions = [self.function(part) for part in parts]
        if len(functions) == 1 and len(functions[0].levels) <= 3:
            scope, levels, place = functions[0]
            self.define(object(), len(levels), scope, place)
            return floats(levels + constant)
        return floats(self._lottery(functions) + constant)

    def _summands(self, terms: Iterable[Term]) -> tuple[Fraction, list[Expression]]:
        """The constant, and the sums of the terms that have the same variables."""
        groups: dict[frozenset[str], list[Term]] = {}
        for term in terms:
            groups.setdefault(frozenset(term.variables), []).append(term)
        constant = Fraction(0)
        if fixed := groups.pop(frozenset(), None):
            _, levels, place = self._listed(Sum(tuple(fixed)))
            constant = levels[place.item()]
        return constant, self._in_order(Sum(tuple(group)) for group in groups.values())

    def _lottery(self, functions: Sequence[Function]) -> Array:
        """Draw one summand at random, and pay all or nothing with odds that match its value.

        This is Cooper's (1988) reduction of utility to probability. Only four states need be
        remembered, however long the sum: a loss, nothing, a gain, and that none is drawn yet.
        """
        stakes = [abs(function.levels).max() for function in functions]
        left = total = sum(stakes, Fraction(0))
        before: tuple[Hashable, ...] = ()
        for (scope, levels, place), stake in zip(functions, stakes, strict=True):
            if not stake:
                continue
            odds = [np.maximum(-levels, 0), stake - abs(levels), np.maximum(levels, 0)]
            odds += [0 * levels + left - stake] * (left > stake)
            rows = floats(np.stack(odds, -1) / left)[place.ravel()]
            if before:
                rows = np.vstack([np.repeat(np.eye(3, len(odds)), len(rows), axis=0), rows])
            self.tables.append(CredalTable(object(), len(odds), (*before, *scope), rows[:, None]))
            before, left = (self.tables[-1].variable,), left - stake
        if not before:
            self.define(object(), 3, (), np.array(1))
        return np.array([-total, 0, total])

    @cached_property
    def _rank(self) -> dict[str, int]:
        return {name: k for k, name in enumerate(self.graph.order)}

    def _in_order(self, parts: Iterable[Expression]) -> list[Expression]:
        """Sorted so that each can be taken in soon after its variables are drawn."""
        return sorted(parts, key=lambda f: max(map(self._rank.__getitem__, f.variables), default=0))

    def _count(self, f: Expression) -> int:
        return math.prod(len(self.values(name)) for name in f.variables)

    def _listed(self, f: Expression) -> Function:
        if self._count(f) > MAX_OUTCOMES:
            raise TooLargeError(f"a table over {listing(f.variables)} is too large to list")
        sizes = {name: len(self.values(name)) for name in f.variables}
        scope = tuple(name for name in sizes if sizes[name] > 1)
        shape = [sizes[name] for name in scope]
        codes = {name: self.values(name)[at] for name, at in _grid(sizes).items()}
        outcomes = Outcomes({name: v.values for name, v in f.variables.items()}, codes)
        if isinstance(f, Event):
            return Function(scope, TRUTH, f.holds(outcomes).astype(np.intp).reshape(shape))
        levels, place = f.payoffs(outcomes)
        return Function(scope, levels, place.reshape(shape))

    def _reduce(self, operation: Callable, parts: Iterable[Expression]) -> Function:
        functions = map(self.function, self._in_order(parts))
        return reduce(partial(self._combined, operation), functions)

    def _combined(self, operation: Callable, one: Function, other: Function) -> Function:
        if one.place.size * other.place.size > MAX_UNSPLIT:
            one, other = self._named(one), self._named(other)
        if len(one.levels) > MAX_SUM_VALUES or one.place.size * other.place.size > MAX_OUTCOMES:
            raise TooLargeError(
                f"a sum within a comparison or a likelihood takes over {MAX_SUM_VALUES:,} values: "
                "round its coefficients to a coarser unit"
            )
        sizes = dict(zip(one.scope + other.scope, one.place.shape + other.place.shape, strict=True))
        grid = _grid(sizes)
        levels, place = one.on(grid).combined(operation, other.on(grid))
        return Function(tuple(sizes), levels, place.reshape(tuple(sizes.values())))

    def _named(self, function: Function) -> Function:
        """The same function, of one auxiliary variable if that has fewer values."""
        scope, levels, place = function
        if len(levels) >= place.size:
            return function
        if len(levels) == 1:
            return Function((), levels, np.array(0))
        self.define(variable := object(), len(levels), scope, place)
        return Function((variable,), levels, np.arange(len(levels)))
