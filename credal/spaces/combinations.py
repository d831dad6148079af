"""Which cells of continuous variables and of their linear combinations can occur together.

Nothing is assumed within a cell. So `x + y` can be in a cell exactly if that cell meets the sum of
the cells of `x` and `y`, and bounds on those joint cells are the tight ones of Makarov (1981).

In general, a *relation* is a least set of variables and combinations of which some weighted sum is
always zero. Cells can occur together exactly if, in every relation, that sum can be zero within
them (Rockafellar 1969, on elementary vectors).
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations as subsets
from typing import Any, NamedTuple

import numpy as np

from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.spaces.expressions import (
    Combination,
    Comparison,
    Event,
    Expression,
    Sum,
    Term,
    Variable,
)
from credal.spaces.outcomes import Outcomes, Payoffs
from credal.spaces.ranges import Point
from credal_solvers.arithmetic.rationals import Array, fractions
from credal_solvers.lp.exact_lu import echelon

# The most subsets that are tried for relations, and the most cuts that a mean may add to a range.
MAX_SUBSETS, MAX_CUTS = 10_000, 10_000


class Relation(NamedTuple):
    """The weighted variables and the terms that take finitely many values add up to zero."""

    weights: dict[Variable, Fraction]
    finite: list[Term]


class ByCell(Expression):
    """A number for each point of a continuous variable, or of a combination."""

    variable: Variable
    numbers: Array

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {self.variable.name: self.variable}

    def levels(self, outcomes: Outcomes) -> Payoffs:
        return Payoffs(self.numbers, outcomes.codes(self.variable.name).astype(np.intp))

    def __str__(self) -> str:
        return str(self.variable)


def relations(combinations: Sequence[Combination]) -> list[Relation]:
    """Those of each combination with its members, and those in which shared members cancel."""
    found: dict[frozenset[str], Relation] = {}
    for group, shared in _groups(combinations):
        if math.comb(len(group) + len(shared), len(shared) + 1) > MAX_SUBSETS:
            raise TooLargeError(f"too many comparisons share the variables {listing(shared)}")
        for count in range(1, len(shared) + 2):
            for chosen in subsets(group, count):
                for cancelled in subsets(shared, count - 1):
                    if (multiples := _cancelling(chosen, cancelled)) is not None:
                        relation = _summed(chosen, multiples)
                        found[frozenset(v.name for v in relation.weights)] = relation
    return list(found.values())


def _groups(combinations: Sequence[Combination]) -> Iterator[tuple[list[Combination], list[str]]]:
    """Combinations that are connected by members, and the members that they share."""
    groups: list[list[Combination]] = []
    for new in combinations:
        near = [g for g in groups if any(new.slopes.keys() & old.slopes.keys() for old in g)]
        groups = [group for group in groups if not any(group is other for other in near)]
        groups.append([*(old for group in near for old in group), new])
    for group in groups:
        counts = Counter(name for combination in group for name in combination.slopes)
        yield group, [name for name in counts if counts[name] > 1]


def _cancelling(chosen: Sequence[Combination], names: Sequence[str]) -> list[Fraction] | None:
    """The unique multiples, none zero, of some combinations in whose sum some members cancel."""
    if not names:
        return [Fraction(1)]
    rows = echelon(
        fractions(np.array([[c.slopes.get(n, 0) for c in chosen] for n in names], object))
    )
    if len(rows) < len(names) or not (rows.diagonal().all() and rows[:, -1].all()):
        return None
    return [*-rows[:, -1], Fraction(1)]


def _summed(chosen: Sequence[Combination], multiples: Sequence[Fraction]) -> Relation:
    slopes: dict[str, Fraction] = defaultdict(Fraction)
    members: dict[str, Variable] = {}
    finite = []
    for combination, multiple in zip(chosen, multiples, strict=True):
        members |= combination.variables
        for name, slope in combination.slopes.items():
            slopes[name] += multiple * slope
        finite += [Term(multiple * c, factors) for c, factors in combination.finite]
    weights = {members[name]: slope for name, slope in slopes.items() if slope}
    return Relation(weights | {c: -m for c, m in zip(chosen, multiples, strict=True)}, finite)


def further_cuts(
    found: Iterable[Relation], cuts: Mapping[str, set[Point]], means: Collection[str]
) -> dict[str, set[Point]]:
    """For each variable whose mean is taken, its values when all else in a relation is at a cut.

    A mean is extreme at the corners of a region, and these are their coordinates.
    """
    further: dict[str, set[Point]] = defaultdict(set)
    for weights, finite in found:
        for variable, weight in weights.items():
            if isinstance(variable, Combination) and not variable.slopes.keys().isdisjoint(means):
                _check_tails(variable)
            if variable.name not in means:
                continue
            others = [
                {w * p.at for p in v.values.points(cuts[v.name], True) if abs(p.at) < math.inf}
                for v, w in weights.items()
                if v is not variable
            ]
            sums = {Fraction(0)}
            for values in [*others, *map(_values, finite)]:
                if len(sums := {a + b for a in sums for b in values}) > MAX_CUTS:
                    raise TooLargeError(
                        f"the mean of {variable}, beside a comparison with other variables, "
                        f"needs its range cut at over {MAX_CUTS:,} values"
                    )
            further[variable.name] |= {Point(-s / weight, side) for s in sums for side in (-1, 0)}
    return further


def _check_tails(combination: Combination) -> None:
    """Mass that runs to infinity in two variables at once has no column."""
    rising: set[str] = set()
    falling: set[str] = set()
    for name, slope in combination.slopes.items():
        values = combination.variables[name].values
        rising |= {name} if math.inf in (slope * values.low, slope * values.high) else set()
        falling |= {name} if -math.inf in (slope * values.low, slope * values.high) else set()
    if rising and falling and len(rising | falling) > 1:
        raise ValueError(
            f"cannot compare {combination.gamble} with a number beside a mean of its variables, "
            f"as infinite ranges can cancel: give {listing(sorted(rising | falling))} finite ends"
        )


def _values(term: Term) -> set[Fraction]:
    """The values of a term that has finitely many, and perhaps more."""
    values = {term.coefficient}
    for factor in term.factors:
        levels = (0, 1) if isinstance(factor, Event) else fractions(np.array(factor.values, object))  # type: ignore[attr-defined]
        values = {value * level for value in values for level in levels}
    return values


def linking_rules(
    found: Iterable[Relation], axes: Mapping[str, Sequence[Any]], means: Collection[str]
) -> list[Event]:
    """For each relation, that its sum can be at least zero, and that it can be at most zero."""
    return [
        _reaches_zero(
            {v: sign * w for v, w in weights.items()},
            [Term(sign * c, factors) for c, factors in finite],
            axes,
            means,
        )
        for weights, finite in found
        for sign in (1, -1)
    ]


def _reaches_zero(
    weights: Mapping[Variable, Fraction],
    finite: list[Term],
    axes: Mapping[str, Sequence[Any]],
    means: Collection[str],
) -> Event:
    """That the sum is not negative when each variable is at the better end of its cell.

    An open end is a little less, and an infinite one is more than all else together.
    """
    tops = {v: _tops(v, w, axes[v.name], v.name in means) for v, w in weights.items()}
    values = [{p.at for p in top if p.at < math.inf} for top in tops.values()]
    values += map(_values, finite)
    far = 1 + sum(max(map(abs, own), default=0) for own in values)
    count, bottom = len(tops) + 1, math.lcm(*(v.denominator for own in values for v in own))
    hairs = [Fraction(share, bottom * count**2) for share in (0, count, -1)]  # by side
    terms = (
        Term(Fraction(1), (ByCell(v, np.array([min(p.at, far) + hairs[p.side] for p in top])),))
        for v, top in tops.items()
    )
    return Comparison(Sum((*terms, *finite)), ">=", Sum(()))


def _tops(
    variable: Variable, weight: Fraction, points: Sequence[Point], means: bool
) -> list[Point]:
    """For each point, the greatest `weight * variable` that it stands for."""
    low, high = Point(variable.values.low), Point(variable.values.high)
    if means:  # a point stands for itself, and a direction for the whole of its cell
        starts = [points[-2] if p.at == math.inf else p for p in points]
        ends = [points[1] if p.at == -math.inf else p for p in points]
    else:  # a point is the start of its cell, but for a first cell that has none
        starts = [low, *points[1:]]
        ends = [*(Point(p.at, p.side - 1) for p in points[1:]), high]
    return [
        Point(weight * p.at, p.side if weight > 0 else -p.side)
        for p in (ends if weight > 0 else starts)
    ]
