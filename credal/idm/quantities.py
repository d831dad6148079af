"""A statistic applied to a table. Each upper bound is found as a lower bound of its negative."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from credal.errors import CredalError
from credal.idm.family import Family
from credal.idm.search import least_quantile, most_below
from credal.idm.simulation import Simulation
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.deadline import Deadline

# An end that takes a search counts as the bound if it is proved to within this.
SETTLED_GAP = 1e-7


class Effort(NamedTuple):
    """What a caller allows: a simulation, and a time for the proof in place of a count of work."""

    simulation: Simulation | None = None
    deadline: Deadline | None = None

    @staticmethod
    def of(draws: Any, seed: Any) -> "Effort":
        return Effort(Simulation.of(draws, seed))

    def share(self, share: float) -> "Effort":
        """The effort for a part of the job."""
        return self._replace(deadline=self.deadline and self.deadline.share(share))


class DirichletGroup(NamedTuple):
    """Cells that share a Dirichlet prior. `s` is its strength, or zero once the prior is chosen."""

    cells: Array
    s: float


class Alpha(NamedTuple):
    """A prior, as a shared `base` and the groups in which it differs from that.

    A list of statistics has two extreme priors for each, and whole tables would fill the memory.

    Attributes:
        changes: A group's cells, those of them that have any weight, and their weights.
    """

    base: Array
    changes: tuple[tuple[Array, Array, Any], ...] = ()

    def flat(self) -> Array:
        """Each cell's `alpha`."""
        alpha = self.base.copy()
        for group, cells, weights in self.changes:
            alpha[group], alpha[cells] = 0, weights
        return alpha


class Extremum(NamedTuple):
    """One bound.

    Attributes:
        value: What `prior` attains, or tends to.
        prior: The extreme prior.
        proven: No prior goes past this, so the bound lies between it and `value`. NaN if simulated.
        settled: Whether `value` can be given as the bound.
        empty: The empty cells that make it infinite.
        error: The simulation error of `value`, if it was simulated.
    """

    value: float
    prior: Alpha
    proven: float
    settled: bool = True
    empty: Sequence[int] = ()
    error: float = 0.0

    def mapped(self, function: Callable[[float], float]) -> "Extremum":
        return self._replace(value=float(function(self.value)), proven=float(function(self.proven)))


class Quantity(ABC):
    """A statistic under a set of posteriors."""

    @abstractmethod
    def __neg__(self) -> Self: ...

    @abstractmethod
    def least_mean(self) -> Extremum:
        """The lower expectation."""

    @abstractmethod
    def least_quantile(self, logit: float, effort: Effort) -> Extremum:
        """The lower quantile at the level that has this logit."""

    @abstractmethod
    def most_below(self, x: float, strict: bool, effort: Effort) -> Extremum:
        """The logit of the upper probability of being below `x`, or at it unless `strict`."""

    @abstractmethod
    def lowest_moment(self, order: int) -> float:
        """The moment of the stochastically least law. It raises unless that is a bound."""

    @abstractmethod
    def variances(self) -> tuple[float, float]:
        """The least and the greatest variance."""

    def moments(self, order: int) -> tuple[float, float]:
        """The least and the greatest expectation of a power of the statistic."""
        ends = self.lowest_moment(order), (-1) ** order * (-self).lowest_moment(order)
        return min(ends), max(ends)

    def greatest_mean(self) -> Extremum:
        return (-self).least_mean().mapped(np.negative)

    def cdf(self, x: float, strict: bool, effort: Effort) -> tuple[Extremum, Extremum]:
        """The lower and the upper probability of being below `x`."""
        above = (-self).most_below(-x, not strict, effort.share(0.5)).mapped(np.negative)
        return above.mapped(expit), self.most_below(x, strict, effort).mapped(expit)


@dataclass(frozen=True, eq=False)
class StatisticOnTable(Quantity):
    """The sum of one independent statistic for each of `groups`, given a table without gaps.

    Attributes:
        uniform: The prior of the groups that the statistic does not involve.
        counts: Each cell's count, plus the prior's part if one prior has been chosen.
    """

    groups: Sequence[DirichletGroup]
    uniform: Array
    counts: Array

    @abstractmethod
    def atoms(self, group: int) -> Array:
        """Each cell's atom, for the cells of one of `groups`."""

    @abstractmethod
    def lowers(self, group: int, source: int, target: int) -> bool:
        """Whether moving a record between two atoms can only lower the statistic."""

    def prefers_equal_counts(self, group: int, first: int, second: int) -> bool:
        """Whether it is stochastically least when two atoms' counts are as equal as can be."""
        return False

    @property
    @abstractmethod
    def constant(self) -> float | None:
        """Its value, if it has only one. Otherwise it is continuous under every prior."""

    @property
    @abstractmethod
    def _family(self) -> tuple[Family, Sequence[Array]]:
        """The priors under which it may be least, and for each group a cell of each atom."""

    @property
    def _unbounded(self) -> Extremum | None:
        """The lower quantile at every level, if empty cells make it minus infinity or unknown."""
        return None

    def _prior(self, cells: Sequence[Array], t: Array) -> Alpha:
        """The prior with each atom's share of `t` put on the one cell given for it."""
        changes, start = [], 0
        for group, own in zip(self.groups, cells, strict=True):
            share = t[start : (start := start + len(own))]
            if group.s:
                held = np.flatnonzero(share)
                changes.append((group.cells, group.cells[own[held]], share[held] / group.s))
        return Alpha(self.uniform, tuple(changes))

    def least_quantile(self, logit: float, effort: Effort) -> Extremum:
        if (end := self._unbounded) and end.settled:
            return end
        family, cells = self._family
        if end:
            law = family.law(family.counts + family.centre())
            x = law.quantile(logit) if law else math.inf
            return end._replace(value=x, prior=self._prior(cells, family.centre()))
        if simulation := _simulation_if_needed(family, effort.simulation):
            x, error, t = simulation.quantile(family, logit)
            return Extremum(x, self._prior(cells, t), math.nan, error=error)
        x, t, proven = least_quantile(family, logit, effort.deadline)
        settled = x == proven or x - proven <= SETTLED_GAP * max(family.scale, abs(x))
        return Extremum(x, self._prior(cells, t), proven, settled)

    def most_below(self, x: float, strict: bool, effort: Effort) -> Extremum:
        if self.constant is not None or math.isinf(x):
            value = self.constant or 0.0
            logit = math.inf if value < x or (value == x and not strict) else -math.inf
            return Extremum(logit, Alpha(self.uniform), logit)
        if (end := self._unbounded) and end.settled:
            return end.mapped(np.negative)
        family, cells = self._family
        if end:
            law = family.law(family.counts + family.centre())
            logit = law.logit(x) if law else -math.inf
            return Extremum(logit, self._prior(cells, family.centre()), math.inf, settled=False)
        if simulation := _simulation_if_needed(family, effort.simulation):
            logit, error, t = simulation.logit(family, x)
            return Extremum(logit, self._prior(cells, t), math.nan, error=error)
        logit, t, proven = most_below(family, x, effort.deadline)
        settled = expit(proven) - expit(logit) <= SETTLED_GAP
        return Extremum(logit, self._prior(cells, t), proven, bool(settled))


def _simulation_if_needed(family: Family, simulation: Simulation | None) -> Simulation | None:
    """The simulation, unless the law is exact under every prior of the family."""
    if family.law(family.counts + family.centre()):
        return None
    if simulation is None:
        raise CredalError(
            "this statistic's distribution has no exact form here: ask for a simulation, "
            "such as draws=100_000"
        )
    return simulation
