"""A log odds applied to a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NoReturn, Self

import numpy as np

from credal.errors import CredalError
from credal.idm.family import Block, Factors, Family
from credal.idm.laws import Law, log_odds_law
from credal.idm.moments import log_odds_variances
from credal.idm.quantities import Alpha, Extremum, StatisticOnTable
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.special.digamma import digamma
from credal_solvers.special.digamma_sums import Terms, minimize
from credal_solvers.special.digamma_sums.poles import Poles


@dataclass(frozen=True, eq=False)
class LogOddsOnTable(StatisticOnTable):
    """A log odds, as one `Terms` for each group.

    Each group's sure event is added as a term, so that the weights sum to zero. A Dirichlet vector
    is a vector of independent Gammas over their sum, and that sum then cancels: the statistic is
    the same function of the Gammas as of the cell probabilities.
    """

    events: Sequence[Terms]

    def __neg__(self) -> Self:
        return replace(self, events=[-terms for terms in self.events])

    @cached_property
    def terms(self) -> list[Terms]:
        """The events with their counts."""
        return [
            replace(terms, offsets=np.bincount(terms.atom, self.counts[group.cells]))
            for terms, group in zip(self.events, self.groups, strict=True)
        ]

    def atoms(self, group: int) -> Array:
        return self.terms[group].atom

    def lowers(self, group: int, source: int, target: int) -> bool:
        return self._occupied[group].falls_on_moving(source, target)

    @cached_property
    def _occupied(self) -> list[Terms]:
        """The events with no empty atom, so that what is found holds for any counts."""
        return [replace(terms, offsets=terms.offsets + 1) for terms in self.events]

    def prefers_equal_counts(self, group: int, first: int, second: int) -> bool:
        """That is so if each is a denominator of one weight, and no other event separates them."""
        terms = self.terms[group]
        apart = terms.members[:, first] != terms.members[:, second]
        weights, are_single = terms.weights[apart], (terms.members[apart].sum(1) == 1).all()
        return bool(are_single and len(weights) == 2 and weights[0] == weights[1] < 0)

    def lowest_moment(self, order: int) -> NoReturn:
        raise CredalError("a log odds has bounds on its mean and variance, but on no other moment")

    def variances(self) -> tuple[float, float]:
        pairs = zip(self.terms, self.groups, strict=True)
        low, high = np.sum([log_odds_variances(terms, s) for terms, (_, s) in pairs] + [(0, 0)], 0)
        return low, high

    @property
    def constant(self) -> float | None:
        return None if any(len(terms.weights) for terms in self.terms) else 0.0

    def least_mean(self) -> Extremum:
        found = [minimize(terms, s) for terms, (_, s) in zip(self.terms, self.groups, strict=True)]
        value, gap = sum(m.value for m in found), sum(m.gap for m in found)
        t = np.concatenate([[], *(m.point for m in found)])
        prior = self._prior([terms.cell for terms in self.terms], t)
        settled = value == -math.inf or all(m.settled for m in found)
        return Extremum(
            value, prior, value - gap, settled, self._cells([m.vanishing for m in found])
        )

    def _cells(self, atoms: Sequence[Array]) -> list[int]:
        """The cells of each group's mask of atoms."""
        triples = zip(self.groups, self.terms, atoms, strict=True)
        return [int(cell) for group, terms, own in triples for cell in group.cells[own[terms.atom]]]

    @cached_property
    def _reduced(self) -> list[Terms]:
        return [terms.reduced(pathwise=True) for terms in self.terms]

    @cached_property
    def _poles(self) -> list[Poles]:
        return [Poles(terms) for terms in self._reduced]

    @cached_property
    def _unbounded(self) -> Extremum | None:
        if any(len(poles.unopposed) for poles in self._poles):
            empty = self._cells([poles.terms.atoms_of(poles.unopposed) for poles in self._poles])
            return self.least_mean()._replace(empty=empty)
        if any(len(poles.numerators) for poles in self._poles):
            return Extremum(math.inf, Alpha(self.uniform), -math.inf, settled=False)
        return None

    @cached_property
    def _family(self) -> tuple[Family, Sequence[Array]]:
        reduced = self._reduced
        counts = np.concatenate([[], *(terms.offsets for terms in reduced)])
        weights = np.concatenate([[], *(terms.weights for terms in reduced)])
        members, start = np.zeros((len(weights), len(counts)), bool), np.zeros(len(counts))
        blocks, falling, row, column = [], np.zeros(len(counts), bool), 0, 0
        for terms, (_, s) in zip(reduced, self.groups, strict=True):
            rows = slice(row, row := row + len(terms.weights))
            atoms = np.arange(column, column := column + len(terms.offsets))
            members[rows, atoms], start[atoms] = terms.members, minimize(terms, s).point if s else 0
            if s and not _is_stochastically_least(terms):
                blocks.append(Block(atoms[terms.free], s))
                falling[atoms[terms.free]] = [terms.falls_with(atom) for atom in terms.free]

        def values(logs: Array) -> Array:
            return weights @ _log_sums(members, logs)

        law, scale = partial(log_odds_law, weights, members), abs(weights).max(initial=0)
        minorant = partial(_minorant, weights, members)
        family = Family(counts, start, blocks, law, values, falling, scale, minorant)
        live = members & (counts + family.centre() > 0)
        if blocks and all((falling & live.any(0))[atoms].all() for atoms, _ in blocks):
            family = family._replace(factors=_factors(weights, live, counts + start * ~falling))
        return family, [terms.cell for terms in reduced]


class LogOddsOfOnePrior(LogOddsOnTable):
    """A log odds whose prior is part of the counts. An event may then have probability zero."""

    @property
    def constant(self) -> float | None:
        merged = (terms.merged(terms.members[:, terms.offsets > 0]) for terms in self.terms)
        return None if self._unbounded or any(len(terms.weights) for terms in merged) else 0.0

    @cached_property
    def _reduced(self) -> list[Terms]:
        return self.terms

    @cached_property
    def _unbounded(self) -> Extremum | None:
        signs = {np.sign(w) for terms in self.terms for w in terms.weights[terms.sums == 0]}
        if len(signs) > 1:
            raise ValueError(
                "the log odds is undefined under this prior, which leaves events on both sides of "
                "the ratio with probability zero: give their cells a positive alpha"
            )
        if not signs:
            return None
        value = -signs.pop() * math.inf
        empty = self._cells([terms.atoms_of(terms.sums == 0) for terms in self.terms])
        return Extremum(value, Alpha(self.uniform), value, empty=empty)

    def least_mean(self) -> Extremum:
        if end := self._unbounded:
            return end
        value = float(sum(terms.weights @ digamma(terms.sums) for terms in self.terms))
        return Extremum(value, Alpha(self.uniform), value)

    def variances(self) -> tuple[float, float]:
        return (math.inf, math.inf) if self._unbounded else super().variances()


def _factors(weights: Array, members: Array, least: Array) -> Factors | None:
    """The log odds as a sum of logs of independent Gammas and Betas, if it is one.

    Narrowing needs each log to have a log-concave density, for all shapes from `least` up. That of
    a Beta has one only if its second shape is at least 1.
    """
    single, pair = members.sum(1) == 1, members.sum(1) == 2
    own, inner = weights[single], members[single].argmax(1)
    rest = np.full(len(inner), -1)
    are_apart = (single | pair).all() and (members[pair].sum(0) <= 1).all()
    if not (are_apart and (own < 0).any() and (own > 0).any()):
        return None
    for weight, atoms in zip(weights[pair], members[pair], strict=True):
        if len(at := np.flatnonzero(atoms[inner])) != 1 or abs(own[at[0]] / weight + 1) > 1e-14:
            return None
        rest[at] = np.flatnonzero(atoms).sum() - inner[at]
    return Factors(own, inner, rest) if (least[rest[rest >= 0]] >= 1).all() else None


def _minorant(weights: Array, members: Array, shapes: Array, atoms: Array) -> Law | None:
    """The law of a log odds that is never larger, and that a mask of atoms can only lower.

    Leaving those atoms out of every numerator gives one, but may make nested events cross, and then
    there is no exact law. The other way keeps the events nested. For each atom that can raise the
    statistic, it adds a positive multiple of `log(P(event without the atom) / P(event))`, which is
    negative. The event is the smallest that holds more than the atom.
    """
    kept = members & ~np.outer(weights > 0, atoms)
    if (kept @ shapes).all() and (law := log_odds_law(weights, kept, shapes)):
        return law
    cells = np.arange(len(shapes))
    for _ in range(2 * atoms.sum() + 1):
        terms = Terms(weights, members, shapes, cells, cells, np.flatnonzero(shapes))
        rising = [
            atom
            for atom in np.flatnonzero(atoms & (shapes > 0)).tolist()
            if not terms.falls_with(atom)
        ]
        if not rising:
            return log_odds_law(weights, members, shapes)
        events = np.flatnonzero(members[:, rising[0]])
        sizes = members[events][:, shapes > 0].sum(1)
        events, alone = events[sizes.argsort(kind="stable")], (sizes == 1).sum()
        if alone == len(events) or (excess := weights[events].cumsum().max()) <= 0:
            break
        members = np.vstack([members, members[events[alone]]])
        members[-1, rising[0]] = False
        weights = np.append(weights, excess)
        weights[events[alone]] -= excess
    return None


def _is_stochastically_least(terms: Terms) -> bool:
    """Whether the prior of least expectation also has the least quantile at every level.

    That is so for disjoint denominators of equal weight that no other event tells apart. Given
    their sum, a product of Gammas grows stochastically as their shapes are made more equal.
    """
    if len(terms.free) == 1:
        return True
    if not terms.separable or np.ptp(terms.weights[terms.varying]):
        return False
    cover = terms.live[terms.varying].sum(0)
    others = terms.live[~terms.varying][:, cover > 0]
    return bool(cover.max() == 1 and (others.all(1) | ~others.any(1)).all())


def _log_sums(members: Array, logs: Array) -> Array:
    """`log(members @ exp(logs))`, even where every term of a sum underflows."""
    logs = logs - logs.max(0)
    with np.errstate(divide="ignore"):
        sums = np.log(members @ np.exp(logs))
    for term in np.flatnonzero(sums.min(1) < -600):
        sums[term] = np.logaddexp.reduce(logs[members[term]])
    return sums
