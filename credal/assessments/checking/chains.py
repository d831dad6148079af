"""Statements about one quantity, or about nested events, which can be compared without a program.

A *chain* is the statements about one quantity, or about the events `x <= q` of one continuous
variable, given one condition. Two of them *cross* if a lower bound on an event exceeds an upper
bound on an event that contains it. A crossing is a conflict. If nothing else bears on the variable
there is no other kind, since the running maximum of the lower bounds is then a distribution
function that meets them all.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from credal.assessments.checking.methods import bets_for
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.assessments.independence.links import mentioned
from credal.assessments.statements import Quantity, Statement
from credal.assessments.steps import tail_of
from credal.sets.large_model import is_possible
from credal.spaces.expressions import ALWAYS, SHALLOW, Event, Expression, Junction, Not
from credal.spaces.expressions.tables import Listing, Subset
from credal.spaces.ranges import Point
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, nearest
from credal_solvers.arithmetic.rounding import tolerance

# Bounds that cross by fewer roundings than this are left to a program, which may forgive them.
DOUBTFUL_ROUNDINGS = 1000
# Sets of up to this many outcomes are recognised in whatever form they were given.
FEW_OUTCOMES = 256


class Crossing(NamedTuple):
    """Two statements, in order, of which one needs at least `lower` and one at most `upper`."""

    members: tuple[int, ...]
    lower: float
    upper: float


class _Link(NamedTuple):
    """A statement as bounds on an event of its chain. Only that of a threshold has a `cut`."""

    chain: Hashable
    cut: Point | None
    lower: Any
    upper: Any
    negated: bool = False


class Chains:
    """The chains of some statements that are `on` a space. `among` picks some by their indices.

    Attributes:
        chain: For each statement, the number of its chain.
        subject: For each statement, a number that it shares with those on the same quantity.
    """

    def __init__(self, space: Space, statements: Sequence[Statement], eps: float) -> None:
        self._space, self._statements, self._eps = space, statements, eps
        self._ruled = {name for rule in space.constraints for name in rule.variables}
        links = self._links = list(map(_link, statements))
        numbers: dict[Hashable, int] = {}
        self.chain = np.array([numbers.setdefault(s.chain, len(numbers)) for s in links], np.intp)
        # Ranks keep the order of exact numbers, which floats may not.
        cuts = [link.cut or Point(0) for link in links]
        places = 3 * _ranks([cut.at for cut in cuts])[0] + [cut.side + 1 for cut in cuts]
        self.subject = self.chain * 3 * len(links) + places.astype(np.intp)
        ranks, self._levels = _ranks([bound for s in links for bound in (s.lower, s.upper)])
        self._lower, self._upper = ranks[0::2], ranks[1::2]
        lower, upper = self._levels[self._lower], self._levels[self._upper]
        # A statement is *ordered* if its own bounds do not cross, and *proper* if they also leave a
        # probability some value in [0, 1]. For *free*, see `_is_free`.
        self._ordered = self._lower <= self._upper
        self._is_mean = np.array([not s.quantity.is_probability for s in statements], bool)
        self._proper = self._ordered & (self._is_mean | ((upper >= 0) & (lower <= 1)))
        self._free = self._proper & np.array(list(map(self._is_free, range(len(links)))), bool)
        self._contingent: dict[int, bool] = {}

    def crossings(self, among: Sequence[int]) -> Iterator[Crossing]:
        """Disjoint pairs that cross by more than rounding, the widest of each chain first."""
        chosen = np.array(among, np.intp)
        for members in self._crossed(chosen[self._proper[chosen]]):
            is_mean = self._is_mean[members[0]]
            if not is_mean:
                members = members[[self._free[at] or self._is_contingent(at) for at in members]]
            lower, upper = self._bounds(members)
            while len(members):
                gaps = np.maximum.accumulate(lower) - upper
                last = len(gaps) - 1 - int(gaps[::-1].argmax())
                if gaps[last] <= self._doubt(members[last], upper[last]):
                    break
                first = int(lower[:last].argmax())
                pair = tuple(sorted(members[[first, last]].tolist()))
                if is_mean and not self._is_conflict(pair):
                    break
                yield Crossing(pair, float(lower[first]), float(upper[last]))
                lower[[first, last]], upper[[first, last]] = -math.inf, math.inf

    def crossers(self) -> list[int]:
        """The statements that cross some other one by more than rounding."""
        found = []
        for members in self._crossed(np.flatnonzero(self._proper)):
            lower, upper = self._bounds(members)
            # A lower bound holds for all later events of a chain, and an upper one for all earlier.
            floors = np.maximum.accumulate(lower)
            ceilings = np.minimum.accumulate(upper[::-1])[::-1]
            found += [
                at
                for k, at in enumerate(members.tolist())
                if floors[k] > upper[k] + self._doubt(at, upper[k])
                or ceilings[k] < lower[k] - self._doubt(at, lower[k])
            ]
        return sorted(found)

    def rivals(self, experts: Sequence[str]) -> Array:
        """A symmetric mask of the pairs of experts whose bounds on a probability plainly cross."""
        places: dict[str | None, int] = {name: at for at, name in enumerate(experts)}
        authors = np.array([places.get(s.expert, -1) for s in self._statements], np.intp)
        found = np.zeros((len(experts), len(experts)), bool)
        for members in self._crossed(
            np.flatnonzero(self._proper & ~self._is_mean & (authors >= 0))
        ):
            floors = np.full(len(experts), -math.inf)  # each expert's greatest lower bound so far
            for at, who, low, high in zip(
                members, authors[members], *self._bounds(members), strict=True
            ):
                floors[who] = max(floors[who], low)
                found[who] |= floors > high + self._doubt(at, high)
        return found | found.T

    def sure_crossing(self, among: Sequence[int]) -> tuple[int, ...]:
        """Two unconditional bounds on a distribution function that cross, or nothing."""
        chosen = np.array(among, np.intp)
        found = next(self.crossings(chosen[self._free[chosen]].tolist()), None)
        return found.members if found else ()

    def unsettled(self, among: Sequence[int]) -> list[int]:
        """The statements whose consistency takes a program.

        That is all but the chains that do not cross, and are all that is said about their variable.
        """
        chosen = np.array(among, np.intp)
        free = self._free[chosen]
        tied = {name for at in chosen[~free].tolist() for name in mentioned(self._statements[at])}
        crossed = [self.chain[members[0]] for members in self._crossed(chosen[free])]
        open_ = ~free | np.isin(self.chain[chosen], crossed)
        return [
            at
            for at, is_open in zip(among, open_, strict=True)
            if is_open or (tied and not tied.isdisjoint(self._event(at).variables))
        ]

    def attained(self) -> bool:
        """Whether no bound is tighter at another link of its chain. The chains must not cross."""
        for members in self._sorted(np.arange(len(self.chain))):
            # The lower bounds at one cut descend, so they too are equal if they never fall.
            lower = self._lower[members][np.isfinite(self._levels[self._lower[members]])]
            members = members[np.lexsort((-self._upper[members], self.subject[members]))]
            upper = self._upper[members][np.isfinite(self._levels[self._upper[members]])]
            if (np.diff(lower) < 0).any() or (np.diff(upper) < 0).any():
                return False
        finite = self._levels[np.isfinite(self._levels)]
        return bool(((finite >= 0) & (finite <= 1)).all())

    def tightest(self, among: Sequence[int]) -> list[int]:
        """Those with the tightest bounds on each quantity, which imply all the others."""
        chosen, kept = np.array(among, np.intp), []
        for slack in -self._lower[chosen], self._upper[chosen]:
            ordered = chosen[np.argsort(slack, kind="stable")]
            kept.append(ordered[np.unique(self.subject[ordered], return_index=True)[1]])
        return np.union1d(*kept).tolist()

    def covers(self) -> Iterator[tuple[int, Any, Any]]:
        """Each statement that crosses others, with the least and greatest value that they allow."""
        for members in self._crossed(np.flatnonzero(self._proper)):
            lower, upper = self._bounds(members)
            subjects = self.subject[members]
            for at, own, low, high in zip(members.tolist(), subjects, lower, upper, strict=True):
                below = (subjects >= own) & (upper < low - self._doubt(at, low))
                above = (subjects <= own) & (lower > high + self._doubt(at, high))
                if len(others := members[below | above]):
                    # A larger event sets no lower bound, and a smaller one no upper bound.
                    least = self._links[others[self._lower[others].argmin()]].lower
                    most = self._links[others[self._upper[others].argmax()]].upper
                    least = -math.inf if (self.subject[others] > own).any() else least
                    most = math.inf if (self.subject[others] < own).any() else most
                    if not self._is_mean[at]:
                        least, most = max(least, Fraction(0)), min(most, Fraction(1))
                    if self._links[at].negated:
                        least, most = 1 - most, 1 - least
                    yield at, least, most

    def ladders(self, owners: Array, signs: Array) -> tuple[Array, Array]:
        """For some bounds: a number for each side of each quantity, and a rank of looseness.

        `owners` are their statements, and `signs` 1 for a lower bound and -1 for an upper one. A
        comparison, or a statement whose bounds cross, has one negative number for both its sides.
        """
        is_lower = np.array([link.negated for link in self._links], bool)[owners] == (signs < 0)
        slack = np.where(is_lower, -self._lower[owners], self._upper[owners])
        ordered = self._ordered[owners]
        return np.where(ordered, 2 * self.subject[owners] + is_lower, -1 - owners), slack * ordered

    def crossed(self, owners: Array, signs: Array) -> Iterator[tuple[int, Array]]:
        """The place of each of some lower bounds, with those of the upper ones that it crosses.

        The bounds are given as to `ladders`, and in the order of their chains.
        """
        places = np.flatnonzero(self._proper[owners])
        is_lower = self.ladders(owners, signs)[0] % 2 == 1
        levels = self._levels[np.where(is_lower, self._lower[owners], self._upper[owners])]
        subjects = self.subject[owners]
        for own in np.split(places, np.flatnonzero(np.diff(self.chain[owners[places]])) + 1):
            uppers = own[~is_lower[own]]
            for at in own[is_lower[own]].tolist():
                below = levels[uppers] < levels[at] - self._doubt(owners[at], levels[at])
                yield at, uppers[below & (subjects[uppers] >= subjects[at])]

    def _bounds(self, members: Array) -> tuple[Array, Array]:
        """Their lower and upper bounds on their chain's events, as floats."""
        return self._levels[self._lower[members]], self._levels[self._upper[members]]

    def _sorted(self, chosen: Array) -> list[Array]:
        """Each chain's members from the smallest event on, the greatest lower bound first."""
        chosen = chosen[np.lexsort((-self._lower[chosen], self.subject[chosen]))]
        return np.split(chosen, np.flatnonzero(np.diff(self.chain[chosen])) + 1)

    def _crossed(self, chosen: Array) -> Iterator[Array]:
        """Those of the `_sorted` chains in which bounds cross, however slightly."""
        for members in self._sorted(chosen):
            if (np.maximum.accumulate(self._lower[members]) > self._upper[members]).any():
                yield members

    def _doubt(self, at: int, bound: float) -> float:
        """By how much another bound must cross one of a statement, for that to be no rounding."""
        doubt = DOUBTFUL_ROUNDINGS * tolerance(self._eps)
        if not self._is_mean[at] or not math.isfinite(bound):
            return doubt
        return math.sqrt(doubt) * max(1, abs(bound))  # as its payoffs may be far larger

    def _is_conflict(self, pair: Sequence[int]) -> bool:
        """Whether two statements incur a loss, and neither does alone."""
        bets = bets_for(self._space, [self._statements[at] for at in pair])
        masks = bets.owner >= 0, bets.owner == 0, bets.owner == 1
        both, *alone = (ZeroLayers.of(bets, self._eps, mask).loss for mask in masks)
        return bool(both) and not any(alone)

    def _event(self, at: int) -> Event:
        return self._statements[at].quantity.means[0].subject

    def _is_free(self, at: int) -> bool:
        """Whether it has no condition, and cuts the range of a variable that is in no rule."""
        cut = self._links[at].cut
        if cut is None or self._statements[at].given is not None:
            return False
        (variable,) = self._event(at).variables.values()
        inside = Point(variable.values.low) <= cut < Point(variable.values.high)
        return inside and variable.name not in self._ruled

    def _is_contingent(self, at: int) -> bool:
        """Whether its event can both hold and fail, so that it is no conflict by itself."""
        if (subject := int(self.subject[at])) not in self._contingent:
            event, given = self._event(at), self._statements[at].given
            cases = [case & (ALWAYS if given is None else given) for case in (event, ~event)]
            self._contingent[subject] = all(is_possible(self._space, case) for case in cases)
        return self._contingent[subject]


def _link(statement: Statement) -> _Link:
    quantity, given = statement.quantity, _identity(statement.given)
    lower = -math.inf if statement.lower is None else statement.lower
    upper = math.inf if statement.upper is None else statement.upper
    if isinstance(lower, Quantity) or isinstance(upper, Quantity):
        return _Link(object(), None, math.inf, -math.inf)  # alone, and not known to be in order
    if not quantity.is_probability:
        means = tuple((c, _identity(subject)) for c, _, subject in quantity.means)
        return _Link((means, quantity.constant, given), None, lower, upper)
    event, negated, cut = quantity.means[0].subject, False, None
    if tail := tail_of(event):
        chain: Hashable = "up to", tail.name
        cut, negated = tail.cut, not tail.below
    else:
        while isinstance(event, Not):
            event, negated = event.part, not negated
        chain = _identity(event)
    lower, upper = (1 - upper, 1 - lower) if negated else (lower, upper)
    return _Link((chain, given), cut, lower, upper, negated)


def _identity(expression: Expression | None) -> Hashable:
    """Equal for expressions that are written alike, in any order of `and` or of `or`.

    Beyond `SHALLOW` levels the order matters too, since the text is compared.
    """
    if isinstance(expression, Junction) and expression.depth <= SHALLOW:
        return expression.connective, frozenset(map(_identity, expression.events))
    if isinstance(expression, Subset) and np.count_nonzero(expression.values) <= FEW_OUTCOMES:
        held = np.flatnonzero(expression.values)
        codes = [expression.outcomes.codes(v.name)[held].tolist() for v in expression.over]
        return frozenset(zip(*codes, strict=True))
    if isinstance(expression, Listing):  # whose text would spell out every outcome
        values = expression.values
        listed = tuple(values) if values.dtype == object else (values.dtype, values.tobytes())
        return id(expression.outcomes), listed
    return None if expression is None else str(expression)


def _ranks(values: Sequence[Any]) -> tuple[Array, Array]:
    """Each number's place among the distinct ones, and those as floats."""
    # The floats are quick to compare, and the exact numbers only break their ties.
    keys = [(v if isinstance(v, float) else nearest(v), v) for v in values]
    ranks, levels, last = np.zeros(len(keys), np.intp), [], None
    for at in sorted(range(len(keys)), key=keys.__getitem__):
        if keys[at] != last:
            last = keys[at]
            levels.append(last[0])
        ranks[at] = len(levels) - 1
    return ranks, np.array(levels, float)
