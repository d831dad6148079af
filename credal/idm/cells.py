"""A table's cells and groups, to which statistics are applied."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from credal.idm.comparisons import refuse_ambiguity, refuse_products
from credal.idm.completions import WithGaps
from credal.idm.gaps import MISSING, Gaps
from credal.idm.linear import MeanOnTable, least_means
from credal.idm.logarithmic import LogOddsOfOnePrior, LogOddsOnTable
from credal.idm.quantities import DirichletGroup, Quantity, StatisticOnTable
from credal.idm.reading import (
    check_answers,
    is_indicator,
    read_axes,
    read_event,
    read_gambles,
    read_strengths,
    table_shape,
)
from credal.idm.statistics import Hypothesis, LinearStatistic, LogOdds, Statistic, Summand
from credal.spaces.alignment import is_pandas
from credal.spaces.expressions import Event, Expression
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.special.digamma_sums import Terms


@dataclass(frozen=True, eq=False)
class CountTable:
    """Flat `counts` over a space, each cell's `group`, and each group's `s`.

    Attributes:
        by: The axes whose levels make the groups.
        gaps: The records with missing values, which `counts` leaves out.
        alpha: The one prior, if one has been chosen.
    """

    space: Space
    counts: Array
    group: Array
    s: Array
    by: tuple[str, ...]
    gaps: Gaps | None
    alpha: Array | None

    @staticmethod
    def of(
        space: Space,
        counts: Array,
        s: Any,
        by: Any,
        gaps: Gaps | None = None,
        alpha: Array | None = None,
    ) -> "CountTable":
        """With `s` and `by` as a caller gave them."""
        counts.flags.writeable = False
        names, size, group = read_axes(space, by, "by"), 1, np.zeros(len(counts), np.intp)
        if names:
            levels, group = space.coarsen(*names)
            size = len(levels)
            if isinstance(s, Mapping) or is_pandas(s) or np.ndim(s) == len(names) > 1:
                s = read_gambles(s, levels, "s")
        for name, codes in zip(space.variables, gaps.codes, strict=True) if gaps else ():
            if name in names and (codes == MISSING).any():
                raise ValueError(
                    f"by names {name!r}, which has missing values, so some records have no group: "
                    "leave out by=, and compare the groups with given="
                )
        if (s := read_strengths(s)).shape not in ((), (size,)):
            each = f", or one for each of the {size} groups" if names else ""
            raise ValueError(f"s must be one number{each}; to try several, use sweep()")
        return CountTable(space, counts, group, np.full(size, s), tuple(names), gaps, alpha)

    @cached_property
    def shapes(self) -> Array:
        """What every posterior's shapes include: the counts, and a chosen prior."""
        return self.counts if self.alpha is None else self.counts + self.s[self.group] * self.alpha

    @property
    def free(self) -> Array:
        """Each group's prior mass that may go to any cell."""
        return self.s * (self.alpha is None)

    @cached_property
    def groups(self) -> list[DirichletGroup]:
        order = self.group.argsort(kind="stable")
        cells = np.split(order, np.bincount(self.group).cumsum()[:-1])
        return [DirichletGroup(*pair) for pair in zip(cells, self.free.tolist(), strict=True)]

    @cached_property
    def uniform(self) -> Array:
        """The `alpha` that is reported where any would do."""
        return 1 / np.bincount(self.group)[self.group] if self.alpha is None else self.alpha

    @cached_property
    def totals(self) -> Array:
        """The sum of each group's posterior shapes."""
        totals = np.bincount(self.group, self.counts) + self.s
        if self.gaps:
            totals += np.bincount(self.group[self.gaps.cell], self.gaps.counts, len(totals))
        return totals

    def cell_bounds(self) -> tuple[Array, Array]:
        """The bounds on each cell's expected probability, as tables."""
        s, total = self.free[self.group], self.totals[self.group]
        lower = self.shapes + s * (np.bincount(self.group) == 1)[self.group]
        upper = self.shapes + s + (self.gaps.possible() if self.gaps else 0)
        return self.table(lower / total), self.table(upper / total)

    def least_means(self, payoffs: Array) -> Array:
        """The lower expectations of a batch of gambles."""
        if not self.gaps:
            return least_means(payoffs, self.shapes, self.groups)
        # The complete records and the prior have their share of each group's total.
        share = (np.bincount(self.group, self.counts) + self.s) / self.totals
        weights = self.gaps.counts / self.totals[self.group[self.gaps.cell]]
        rest = self.gaps.reduce(np.minimum, payoffs) @ weights
        return least_means(payoffs * share[self.group], self.shapes, self.groups) + rest

    def table(self, flat: Array) -> Array:
        return flat.reshape(*flat.shape[:-1], *table_shape(self.space))

    def gambles(self, f: Any) -> Array:
        """Payoffs of shape `(..., cells)`."""
        if isinstance(f, Hypothesis):
            raise TypeError("a hypothesis has only a probability: use bounds(), or its statistic")
        if isinstance(f, LinearStatistic):
            return np.asarray(sum(term.weight * self._summand(term) for term in f.terms))
        refuse_ambiguity(f, self.space)
        return self._payoffs(f)

    def _summand(self, term: Summand) -> Array:
        if term.is_event:
            return self._payoffs(read_event(term.gamble, self.space, "event"))
        return self._payoffs(term.gamble)

    def _payoffs(self, f: Any) -> Array:
        if len(self.s) > 1 and isinstance(f, list | tuple) and f and isinstance(f[0], Expression):
            return np.stack([self._payoffs(part) for part in f])
        if len(self.s) > 1 and isinstance(f, Expression):
            constant = sum(term.coefficient for term in f.terms if not term.factors)
            if constant:  # the groups' means are added up, so only one group may carry it
                return self._payoffs(f - constant) + float(constant) * (self.group == 0)
        payoffs = read_gambles(f, self.space, "f")
        nothing = payoffs.ndim == 1 and not payoffs.any()
        if nothing and (isinstance(f, AbstractSet | Event) or np.asarray(f).dtype == bool):
            raise ValueError("f is an empty event: it holds no cell")
        if len(self.s) > 1:
            for event in payoffs[is_indicator(payoffs) & payoffs.any(-1)]:
                self._group_of(event == 1)
        return payoffs

    def quantities(self, f: Any) -> Array:
        """For a statistic, a list or a batch of gambles, an array of functions that make each.

        A `Quantity` is as large as the table, so those of a list are made and dropped in turn.
        """
        if is_list(f):
            return self.listed(members(f))
        if isinstance(f, LogOdds):
            return np.array(cache(lambda: self._with_gaps(self._log_odds_on_table(f))))
        payoffs, *rest = self._conditional(f) if is_conditional(f) else (self.gambles(f),)
        check_answers(payoffs.size // len(self.counts))
        batch = np.empty(payoffs.shape[:-1], dtype=object)
        for index in np.ndindex(batch.shape):
            batch[index] = cache(partial(self._mean_on_table, payoffs[index], *rest))
        return batch

    def listed(self, statistics: Sequence[Any]) -> Array:
        check_answers(len(statistics))
        return np.array([partial(self.quantity, each) for each in statistics], dtype=object)

    def quantity(self, f: Any) -> Quantity:
        if (batch := self.quantities(f)).ndim:
            raise ValueError(f"f must be a single statistic, not a batch of shape {batch.shape}")
        return batch.item()()

    def _with_gaps(self, statistic: StatisticOnTable) -> Quantity:
        return WithGaps(statistic, self.gaps) if self.gaps else statistic

    def _conditional(self, f: LinearStatistic) -> tuple[Array, Array, Array]:
        """The payoffs, each cell's condition, and the groups of a sum with conditional means."""
        payoffs, condition = np.zeros(len(self.counts)), np.full(len(self.counts), -1, np.int32)
        sizes = defaultdict[int, list[int]](list)  # of each group's conditions
        for term in f.terms:
            if term.given is None:
                own = self._summand(term)
                involved = self.group[own.reshape(-1, len(condition)).any(0)]
                parts = [self.groups[at].cells for at in np.unique(involved)]
                payoffs = payoffs + term.weight * own
            else:
                refuse_products(term.given, self.space)
                parts = [cells := np.flatnonzero(read_event(term.given, self.space, "given"))]
                if not len(cells):
                    raise ValueError("given is an empty event: it holds no cell")
                own = (read_event if term.is_event else read_gambles)(term.gamble, self.space, "f")
                if own.ndim > 1:
                    payoffs = payoffs + np.zeros(own.shape)
                payoffs[..., cells] += term.weight * own[..., cells]
            for cells in parts:
                known, seen = sizes[self._group_of(cells)], condition[cells]
                if seen.max() < 0:
                    condition[cells] = len(known)
                    known.append(len(cells))
                elif np.ptp(seen) or known[seen[0]] != len(cells):
                    raise ValueError(
                        "means can be added only if their conditions are equal or disjoint. For a "
                        "ratio of probabilities with any conditions, use log_odds"
                    )
        return payoffs, condition, np.sort(list(sizes))

    def _mean_on_table(self, payoffs: Array, condition: Any = None, used: Any = None) -> Quantity:
        if condition is None:
            condition, used = np.zeros(len(payoffs), np.int32), np.unique(self.group[payoffs != 0])
        groups = [self.groups[at] for at in used.tolist() or [0]]
        return self._with_gaps(MeanOnTable(groups, self.uniform, self.shapes, payoffs, condition))

    def _log_odds_on_table(self, statistic: LogOdds) -> LogOddsOnTable:
        weights, masks = statistic.events(self.space)
        owner, groups, terms = np.array([self._group_of(mask) for mask in masks]), [], []
        for at in sorted(set(owner.tolist())):
            group, own = self.groups[at], weights[owner == at]
            events = np.ones((len(own) + 1, len(group.cells)), bool)
            events[:-1] = masks[owner == at][:, group.cells]
            total = own.sum() if abs(own.sum()) > 1e-14 * abs(own).sum() else 0
            terms.append(Terms.of(np.append(own, -total), events, self.shapes[group.cells]))
            groups.append(group)
        kind = LogOddsOnTable if self.alpha is None else LogOddsOfOnePrior
        return kind(groups, self.uniform, self.shapes, terms)

    def _group_of(self, cells: Array) -> int:
        """The one group that an event lies in, given its mask or its cells' positions."""
        if len(self.s) == 1:
            return 0
        if np.ptp(owners := self.group[cells]):
            raise ValueError(
                "an event spans several groups, but with by= each probability is within one "
                "group: intersect the event with a group, or use given="
            )
        return int(owners[0])


def members(f: Any) -> list[Any]:
    """The parts of a list, or the values of a mapping."""
    return list(f.values() if isinstance(f, Mapping) else f)


def is_list(f: Any) -> bool:
    """Whether it is several statistics or hypotheses, to be answered one by one."""
    if isinstance(f, Mapping):
        kinds = Statistic | Hypothesis | Expression | AbstractSet
        return any(isinstance(part, kinds) for part in f.values())
    if not (isinstance(f, list | tuple) and f) or isinstance(f[0], int | float):
        return False
    return any(isinstance(part, Statistic | Hypothesis) for part in f)


def is_conditional(f: Any) -> bool:
    return isinstance(f, LinearStatistic) and any(term.given is not None for term in f.terms)
