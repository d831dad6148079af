"""A sum of means and conditional means, applied to a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from credal.errors import CredalError
from credal.idm.family import Block, Family
from credal.idm.means import gamble_law
from credal.idm.moments import mean_variances, moment_of_sum
from credal.idm.quantities import DirichletGroup, Extremum, StatisticOnTable
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.special.digamma import fill_to_level


class Atoms(NamedTuple):
    """A group's cells, merged by condition and payoff, and sorted by both.

    Attributes:
        condition: Each atom's condition. The last atom's is -1 if some cells are in none.
        payoffs: Each atom's payoff.
        cell: Each atom's first cell.
        atom: Each cell's atom.
    """

    condition: Array
    payoffs: Array
    cell: Array
    atom: Array

    @property
    def parts(self) -> list[Array]:
        """The atoms of each condition."""
        return [np.flatnonzero(self.condition == at) for at in range(self.condition.max() + 1)]


@dataclass(frozen=True, eq=False)
class MeanOnTable(StatisticOnTable):
    """A sum of the means of a gamble, each given one of some disjoint conditions.

    The cell probabilities given a condition are Dirichlet, and independent of those given another.
    Such a mean is least, at every level, when the condition's part of the prior is on its lowest
    payoff. The conditions of one group compete for its prior.

    Attributes:
        payoffs: One for each cell.
        condition: Each cell's condition, numbered from 0 within its group, or -1 if it is in none.
            For a plain mean, the one condition is the whole group.
    """

    payoffs: Array
    condition: Array

    def __neg__(self) -> Self:
        return replace(self, payoffs=-self.payoffs)

    @cached_property
    def _atoms(self) -> list[Atoms]:
        found = []
        for cells, _ in self.groups:
            condition = self.condition if len(cells) == len(self.counts) else self.condition[cells]
            inside = np.flatnonzero(condition >= 0)  # often few, and only they need sorting
            rank = np.unique(self.payoffs[cells[inside]], return_inverse=True)[1]
            rank += len(inside) * condition[inside].astype(np.intp)
            _, first, place = np.unique(rank, True, True)
            cell, atom = inside[first], np.full(len(cells), len(first))
            atom[inside] = place
            if len(inside) < len(cells):
                cell = np.append(cell, condition.argmin())
            found.append(Atoms(condition[cell], self.payoffs[cells[cell]], cell, atom))
        return found

    @property
    def is_one_mean(self) -> bool:
        """Whether there is just one group and one condition."""
        return len(self.groups) == 1 and not (self.condition > 0).any()

    def atoms(self, group: int) -> Array:
        return self._atoms[group].atom

    def lowers(self, group: int, source: int, target: int) -> bool:
        """Within a condition, a record lowers the mean by moving to a lower payoff.

        Between conditions, it must leave the highest payoff of one and join the lowest of the
        other. Either may also be the atom that is in no condition.
        """
        condition = self._atoms[group].condition
        here, there = condition[source], condition[target]
        if here == there:
            return target < source
        leaves_highest = here < 0 or source + 1 == len(condition) or condition[source + 1] != here
        joins_lowest = there < 0 or target == 0 or condition[target - 1] != there
        return bool(leaves_highest and joins_lowest)

    def _counts(self, group: int) -> Array:
        """Each atom's count."""
        cells, s = self.groups[group]
        counts = np.bincount(self._atoms[group].atom, self.counts[cells])
        if not s and not all(counts[part].any() for part in self._atoms[group].parts):
            raise ValueError("given has probability zero here: give it a positive alpha")
        return counts

    @cached_property
    def _family(self) -> tuple[Family, Sequence[Array]]:
        columns, blocks, parts, offset = [], [], [], 0
        for at, (atoms, (_, s)) in enumerate(zip(self._atoms, self.groups, strict=True)):
            counts, own, t = self._counts(at), atoms.parts, np.zeros(len(atoms.cell))
            lowest, sizes = np.array([p[0] for p in own]), np.array([counts[p].sum() for p in own])
            excess = np.array([counts[p] @ (atoms.payoffs[p] - atoms.payoffs[p[0]]) for p in own])
            # A mean is its lowest payoff plus `excess / (size + t)`. Without excess it needs no
            # more than a trace of the prior, for which a count of one stands in.
            if (needy := excess > 0).sum() > 1 and s:
                widths = np.sqrt(excess[needy])
                t[lowest[needy]] = fill_to_level(sizes[needy] / widths, widths, s)
                blocks.append(Block(offset + lowest[needy], s))
            else:
                t[lowest[needy.argmax()]] = s
            counts[lowest[sizes == 0]] = 1
            columns.append([atoms.payoffs, counts, t])
            parts += [offset + part for part in own]
            offset += len(t)
        payoffs, counts, start = np.concatenate(columns, axis=1)

        def values(logs: Array) -> Array:
            return np.sum([payoffs[part] @ softmax(logs[part], axis=0) for part in parts], axis=0)

        law, falling = partial(gamble_law, payoffs, conditions=parts), np.zeros(offset, bool)
        falling[[part[0] for part in parts]] = True
        scale = max(np.ptp(payoffs[part]) for part in parts)
        family = Family(counts, start, blocks, law, values, falling, scale)
        return family, [atoms.cell for atoms in self._atoms]

    @cached_property
    def _lowest(self) -> list[tuple[Array, Array]]:
        """Each condition's payoffs, and their shapes under the prior of least expectation."""
        family = self._family[0]
        ends = np.cumsum([len(atoms.cell) for atoms in self._atoms])[:-1]
        pairs = zip(self._atoms, np.split(family.counts + family.start, ends), strict=True)
        return [(own.payoffs[part], shapes[part]) for own, shapes in pairs for part in own.parts]

    def least_mean(self) -> Extremum:
        if not self.condition.any():  # a plain mean needs no sorting of its payoffs
            value = float(least_means(self.payoffs, self.counts, self.groups))
            lowest = [self.payoffs[cells].argmin(0, keepdims=True) for cells, _ in self.groups]
            return Extremum(
                value, self._prior(lowest, np.array([s for _, s in self.groups])), value
            )
        value = float(sum(f @ (shapes / shapes.sum()) for f, shapes in self._lowest))
        family, cells = self._family
        return Extremum(value, self._prior(cells, family.start), value)

    @cached_property
    def constant(self) -> float | None:
        parts = [f if self.groups[0].s else f[shapes > 0] for f, shapes in self._lowest]
        return None if any(map(np.ptp, parts)) else sum(part[0] for part in parts)

    def lowest_moment(self, order: int) -> float:
        if self._family[0].blocks:
            raise CredalError(f"{COMPETING} moments")
        if self.groups[0].s:
            self.require_monotone(order)
        return moment_of_sum(self._lowest, order)

    def require_monotone(self, order: int) -> None:
        """Raise unless a power only rises, or only falls, with the statistic."""
        low, high = (sum(f[end] for f, _ in self._lowest) for end in (0, -1))
        if order % 2 == 0 and low < 0 < high:
            raise CredalError(
                "an even moment is bounded only for a statistic of one sign: shift the gamble, or "
                "use variance()"
            )

    def variances(self) -> tuple[float, float]:
        ends = []
        for at, (atoms, (_, s)) in enumerate(zip(self._atoms, self.groups, strict=True)):
            if s and len(atoms.parts) > 1:
                raise CredalError(f"{COMPETING} variance")
            counts, least = self._counts(at), s * (atoms.condition >= 0).all()
            ends += [mean_variances(atoms.payoffs[p], counts[p], least, s) for p in atoms.parts]
        low, high = np.sum(ends, axis=0)
        return low, high


COMPETING = (
    "the statistic's conditions share one prior. Give each its own, with by=, for bounds on its"
)


def least_means(payoffs: Array, counts: Array, groups: Sequence[DirichletGroup]) -> Array:
    """The lower expectations `(counts @ f + s min(f)) / (counts.sum() + s)`, summed over groups."""
    total = np.zeros(payoffs.shape[:-1])
    for cells, s in groups:
        f = payoffs if len(cells) == len(counts) else payoffs[..., cells]
        size = counts[cells].sum() + s
        total += f @ (counts[cells] / size) + s / size * f.min(-1)
    return total
