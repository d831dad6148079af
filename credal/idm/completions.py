"""A statistic on records with gaps: its bounds over every way to fill them in.

That assumes nothing about why a value is missing. A record adds one to the Dirichlet shape of one
of the atoms that it could be in. An atom is dropped from those if moving the record to another can
only lower the statistic. Mostly one atom is left. Otherwise one of three rules applies, or each
way to place the records is tried. docs/idm-proofs.md proves the rules.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from credal.errors import CredalError
from credal.idm.gaps import Gaps
from credal.idm.linear import MeanOnTable
from credal.idm.quantities import Alpha, Effort, Extremum, Quantity, StatisticOnTable
from credal_solvers.arithmetic.rationals import Array

# The most ways to fill the gaps that are tried one by one.
MAX_COMPLETIONS = 256


class Choice(NamedTuple):
    """A number of `records` in one of the statistic's groups, each in any one of `cells`."""

    group: int
    cells: Array
    records: int


class Plan(NamedTuple):
    """Where the incomplete records go in order to make a statistic least.

    Attributes:
        counts: The counts, with every record whose place is known.
        pooled: Records that compete for the same two atoms as the prior does. A strength of one or
            more covers the steps between whole records, so they count as further strength.
        choices: The other records, whose places have to be tried.
    """

    counts: Array
    pooled: list[Choice]
    choices: list[Choice]


@dataclass(frozen=True, eq=False)
class WithGaps(Quantity):
    """A statistic of the complete records, and the incomplete ones that are still to be added."""

    statistic: StatisticOnTable
    gaps: Gaps

    def __neg__(self) -> Self:
        return replace(self, statistic=-self.statistic)

    def least_mean(self) -> Extremum:
        return self._least(lambda q, _: q.least_mean(), Effort())

    def least_quantile(self, logit: float, effort: Effort) -> Extremum:
        return self._least(lambda q, own: q.least_quantile(logit, own), effort)

    def most_below(self, x: float, strict: bool, effort: Effort) -> Extremum:
        least = self._least(lambda q, own: q.most_below(x, strict, own).mapped(np.negative), effort)
        return least.mapped(np.negative)

    def lowest_moment(self, order: int) -> float:
        lowest, *others = self.tables
        if others:
            raise CredalError("this moment is not bounded for records with missing values")
        if isinstance(lowest, MeanOnTable):
            lowest.require_monotone(order)
        return lowest.lowest_moment(order)

    def variances(self) -> NoReturn:
        raise CredalError("a variance is not bounded for records with missing values")

    def _least(self, ask: Callable[[Quantity, Effort], Extremum], effort: Effort) -> Extremum:
        """The least of one answer over the completed tables."""
        tables = self.tables
        ends = [ask(q, effort.share(1 / (len(tables) - at))) for at, q in enumerate(tables)]
        best = min(ends, key=lambda end: end.value)
        settled = all(end.settled or end.proven >= best.value for end in ends)
        proven = float(np.min([end.proven for end in ends]))
        return best._replace(prior=self._unpooled(best.prior), proven=proven, settled=settled)

    def _unpooled(self, prior: Alpha) -> Alpha:
        """The prior of the model's own strength, from one whose strength has the pooled records."""
        for group, cells, records in self._plan.pooled:
            own, s = self.statistic.groups[group]
            atoms = self.statistic.atoms(group)
            mass = (s + records) * prior.flat()[own][atoms == atoms[own == cells[0]]].sum()
            # The first cell takes as few whole records as leave the prior at most `s` to add.
            taken = min(max(math.ceil(mass - s), 0), records)
            share = min(max(mass - taken, 0) / s, 1)
            prior = prior._replace(changes=(*prior.changes, (own, cells, (share, 1 - share))))
        return prior

    @cached_property
    def tables(self) -> list[StatisticOnTable]:
        """The statistic on each completed table that may make it least."""
        counts, pooled, choices = self._plan
        is_one_mean = isinstance(self.statistic, MeanOnTable) and self.statistic.is_one_mean
        count, ways = _thresholds(choices) if is_one_mean else _combinations(choices)
        if count > MAX_COMPLETIONS:
            raise CredalError(
                f"this statistic has no bounds here: {sum(each.records for each in choices):,} "
                "records with missing values could each lower it in several ways, and at most "
                f"{MAX_COMPLETIONS} combinations are tried. Events, gambles, conditional "
                "probabilities and odds ratios within known strata need no such search"
            )
        groups = list(self.statistic.groups)
        for at, _, records in pooled:
            groups[at] = groups[at]._replace(s=groups[at].s + records)
        tables = []
        for cells in ways:
            added = np.bincount(cells, minlength=len(counts))
            tables.append(replace(self.statistic, counts=counts + added, groups=groups))
        return tables

    @cached_property
    def _plan(self) -> Plan:
        statistic, pooled, choices = self.statistic, [], []
        counts = statistic.counts.copy()
        for at, (cells, s) in enumerate(statistic.groups):
            atoms = statistic.atoms(at)
            first = cells[np.unique(atoms, return_index=True)[1]]
            lowers, open_sets = cache(partial(statistic.lowers, at)), defaultdict[tuple, int](int)
            for reach, records in self._reaches(at):
                if len(best := _undominated(reach, lowers)) == 1:
                    counts[first[best[0]]] += records
                else:
                    open_sets[best] += records
            uses = np.bincount([atom for best in open_sets for atom in best])
            for best, records in sorted(open_sets.items()):
                choice = Choice(at, first[list(best)], records)
                # The next two rules need a pair of atoms for which no other records compete.
                is_own_pair = len(best) == 2 and uses[list(best)].sum() == 2
                if is_own_pair and statistic.prefers_equal_counts(at, *best):
                    low, high = np.bincount(atoms, counts[cells])[list(best)]
                    taken = min(max(round((high - low + records) / 2), 0), records)
                    counts[choice.cells] += taken, records - taken
                elif is_own_pair and s >= 1 and best == _undominated(range(len(first)), lowers):
                    pooled.append(choice)
                else:
                    choices.append(choice)
        return Plan(counts, pooled, choices)

    def _reaches(self, group: int) -> Iterator[tuple[list[int], int]]:
        """Each set of a group's atoms that some records could be in, and how many they are."""
        statistic, gaps = self.statistic, self.gaps
        cells, atom = statistic.groups[group].cells, np.full(len(statistic.counts), -1)
        atom[cells] = statistic.atoms(group)
        own = atom[gaps.cell] >= 0
        if isinstance(statistic, MeanOnTable) and not statistic.condition[cells].any():
            # The atoms are in order of payoff, so only the first matters.
            totals = np.bincount(gaps.reduce(np.minimum, atom)[own], gaps.counts[own])
            yield from (([int(at)], int(totals[at])) for at in np.flatnonzero(totals))
            return
        reached = gaps.reduce(np.logical_or, atom == np.arange(atom.max() + 1)[:, None])[:, own]
        # As bytes, since sorting rows of numbers is slow.
        packed = np.ascontiguousarray(np.packbits(reached, axis=0).T)
        _, firsts, kind = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
        for record, total in zip(firsts, np.bincount(kind, gaps.counts[own]), strict=True):
            yield np.flatnonzero(reached[:, record]).tolist(), int(total)


def _combinations(choices: Sequence[Choice]) -> tuple[int, Iterator[Any]]:
    """How many ways there are to place the records, and for each way every record's cell."""

    def ways() -> Iterator[Any]:
        for way in product(*(combinations_with_replacement(c.cells, c.records) for c in choices)):
            yield [cell for cells in way for cell in cells]

    return math.prod(math.comb(c.records + len(c.cells) - 1, c.records) for c in choices), ways()


def _thresholds(choices: Sequence[Choice]) -> tuple[int, Iterator[Any]]:
    """The same for one conditional mean, where few ways can be the worst.

    Each choice is between a cell inside the condition and one outside, in order of payoff. The mean
    is below `x` if the sum of `(payoff - x) * Gamma(count)` is negative. So the records with
    payoffs below `x` belong inside, and the others outside. The same holds for the expectation.
    """
    records = [each.records for each in choices]
    ways = (
        np.array([c.cells[int(at >= cut)] for at, c in enumerate(choices)], int).repeat(records)
        for cut in range(len(choices) + 1)
    )
    return len(choices) + 1, ways


def _undominated(atoms: Sequence[int], lowers: Callable[[int, int], bool]) -> tuple[int, ...]:
    """The atoms that are left once each that has a lower one is dropped."""
    kept = list(atoms)
    for source in reversed(atoms):
        if any(lowers(source, target) for target in kept if target != source):
            kept.remove(source)
    return tuple(kept)
