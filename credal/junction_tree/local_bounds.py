"""Small programs on a subtree of neighbouring cliques, which enclose the minima of a large one.

The outer program is a relaxation: it drops the rows that reach outside the subtree, which can only
lower a minimum. The inner one is a restriction: it holds the measure outside the subtree in
proportion to one known member, which can only raise it.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from credal.junction_tree.marginal_polytope import MarginalPolytope
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, compact, floats
from credal_solvers.arithmetic.rounding import has_long_decimals
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.emptiness import Empty
from credal_solvers.lp.exact_simplex import onto_kernel
from credal_solvers.lp.polytope import Polytope

# A program with fewer columns and fewer cliques than these is solved whole.
NARROW, SHORT = 2000, 64
# The first subtree has at least this many columns, and each next one this many times more.
LEAST_COLUMNS, GROWTH = 160, 1.5
# No subtree has more than this share of all columns.
MAX_SUBTREE_SHARE = 0.6
# Most of the known member's masses are whole multiples of 1 / UNITS, so that they stay short.
UNITS = 1e12
# That member meets each bound exactly, or with a margin of this share of its terms, which is
# far above rounding, so that a check in floats proves it.
MARGIN = 1e-10
# No member is sought if the stated equalities have more terms than this, as it is found exactly.
MAX_EQUAL_TERMS = 100_000
KEPT_SUBTREES = 6
# How many subtrees are searched for a conflict before the whole program is.
REFUTING_SUBTREES = 3

Cliques = frozenset[int]


def refute(marginals: MarginalPolytope, cone: Cone, suspect: int) -> None:
    """Raise `Empty` if the rows of a few cliques around one row of a cone leave no measure."""
    if not (subtrees := Subtrees(marginals, cone)).wide:
        return
    row, clique = subtrees.incidence
    seeds = Cliques(clique[row == suspect][:1].tolist())
    for subtree in chain(
        [Subtree(subtrees, seeds)], islice(subtrees.around(seeds), REFUTING_SUBTREES)
    ):
        try:
            subtree.outer  # noqa: B018 (building it raises if it is empty)
        except Empty as empty:
            multipliers = np.full(len(cone.equal), Fraction(0))
            multipliers[subtree.outer_rows] = empty.multipliers
            raise Empty(multipliers) from None


class Subtrees:
    """The subtrees of one program. The rows of `cone` start with those of `marginals.cone`."""

    def __init__(
        self, marginals: MarginalPolytope, cone: Cone, polytope: Polytope | None = None
    ) -> None:
        self.marginals, self.cone, self._polytope = marginals, cone, polytope
        count = len(marginals.cliques)
        large = count >= SHORT or (marginals.width >= NARROW and count > 2)
        self.wide = large and cone.image.is_identity
        self._kept: dict[Cliques, Subtree] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Subtrees, (self.marginals, self.cone, self._polytope)

    @property
    def polytope(self) -> Polytope:
        """The whole program."""
        assert self._polytope is not None
        return self._polytope

    @property
    def usable(self) -> bool:
        """Whether the program is wide enough to gain, and has a member to build inner ones on."""
        return self.wide and self.member is not None

    @cached_property
    def member(self) -> Array | None:
        """In `UNITS`, a point that is exactly in the cone, if rounding the interior gives one."""
        marginals, cone = self.marginals, self.cone
        point = self.polytope.interior
        point = point * (UNITS / 2 / np.add.reduceat(point, marginals.starts[:-1]).max())
        row, column, value, size = cone.rows.entries

        def slack(x: Array) -> Array:
            """Each row's slack, less the margin."""
            return np.bincount(row, (value - MARGIN * size) * x[column], len(cone.equal))

        tight, used = cone.equal | (slack(point) < 0), np.flatnonzero(point)
        stated = (tight[row] & (row >= len(marginals.cone.equal))).sum()
        if stated > MAX_EQUAL_TERMS:
            return None
        member = _agreeing(marginals, point).astype(object)
        if stated:  # mending children first, at their largest masses, keeps the changes small
            order = np.lexsort((-point[used], -self.clique_of[used]))
            member[point == 0] = 0
            member[used] = onto_kernel(cone.rows.take(tight, used), member[used], order)
        elif np.bincount(row, value * floats(member)[column], len(tight))[tight].any():
            return None  # these sums of whole numbers are exact in floats
        if member.min() < 0 or member.max() > UNITS:
            return None
        return member if (tight | (slack(floats(member)) >= 0)).all() else None

    @cached_property
    def rounded_member(self) -> Array:
        assert self.member is not None
        return floats(self.member)

    @cached_property
    def clique_of(self) -> Array:
        """The clique of each column."""
        return np.repeat(np.arange(len(self.marginals.cliques)), np.diff(self.marginals.starts))

    @cached_property
    def rows(self) -> Matrix:
        """The cone's rows, with their terms sorted by row."""
        rows = self.cone.rows
        order = np.argsort(rows.row, kind="stable")
        return Matrix(rows.row[order], rows.column[order], rows.values[order], rows.shape)

    @cached_property
    def incidence(self) -> tuple[Array, Array]:
        """Each pair of a row and a clique in which it has terms."""
        count = len(self.marginals.cliques)
        pairs = self.rows.row * count + self.clique_of[self.rows.column]
        return np.divmod(np.unique(pairs[np.diff(pairs, prepend=-1) != 0]), count)

    def around(self, seeds: Cliques) -> Iterator["Subtree"]:
        """Ever larger subtrees that hold some cliques."""
        marginals, cliques, least = self.marginals, seeds or Cliques({0}), float(LEAST_COLUMNS)
        while True:
            cliques = marginals.neighbours(cliques)
            width = sum(marginals.cliques[at].size for at in cliques)
            if width > MAX_SUBTREE_SHARE * marginals.width:
                return
            # Some cliques are connected if only one of them lacks its parent.
            if width >= least and sum(marginals.parents[at] not in cliques for at in cliques) == 1:
                subtree = self._kept.get(cliques) or Subtree(self, cliques)
                self._kept = dict([*self._kept.items(), (cliques, subtree)][-KEPT_SUBTREES:])
                yield subtree
                least = GROWTH * width


def _agreeing(marginals: MarginalPolytope, point: Array) -> Array:
    """A point in whole numbers, with each child corrected at its largest masses to its parent."""
    tables = np.split(np.rint(point), marginals.starts[1:-1])
    for separator in marginals.separators:
        table, count = tables[separator.child], separator.count + 1
        offered = np.bincount(separator.below + 1, table, count)[1:]
        wanted = np.bincount(separator.above + 1, tables[separator.parent], count)[1:]
        largest, order = np.zeros(count, np.intp), np.argsort(table)
        largest[separator.below[order]] = order
        np.add.at(table, largest[:-1], wanted - offered)
    return np.concatenate(tables).astype(np.int64)


class Subtree:
    """Some connected cliques. Both of its polytopes have their `columns` as coordinates."""

    def __init__(self, subtrees: Subtrees, cliques: Cliques) -> None:
        marginals, (row, clique) = subtrees.marginals, subtrees.incidence
        self._subtrees, self._marginals, self._cliques = subtrees, marginals, cliques
        inside = np.isin(subtrees.clique_of, list(cliques))
        self.columns = np.flatnonzero(inside)
        self._index = np.unique(row[np.isin(clique, list(cliques))])
        self._rows = subtrees.rows.repeated_rows(self._index)
        self._equal = subtrees.cone.equal[self._index]
        self._outside = ~inside[self._rows.column]
        self._mass = (marginals.finite & (subtrees.clique_of == min(cliques)))[inside]

    @property
    def _member(self) -> Array:
        assert self._subtrees.member is not None
        return self._subtrees.member

    @cached_property
    def _own(self) -> Array:
        """A mask of the rows that have no terms outside."""
        return np.bincount(self._rows.row, self._outside, len(self._index)) == 0

    @property
    def outer_rows(self) -> Array:
        """Which rows of the whole cone are those of `outer`."""
        return self._index[self._own]

    @cached_property
    def outer(self) -> Polytope:
        """The relaxation, without the rows that reach outside."""
        rows, image = self._rows.take(self._own, self.columns), Matrix.identity(len(self.columns))
        return Polytope(Cone(image, rows, self._equal[self._own], self._mass))

    @cached_property
    def inner(self) -> Polytope:
        """The restriction, whose last column stands for the known member outside the subtree."""
        rows, outside = self._rows, self._outside
        beyond = Matrix(rows.row[outside], rows.column[outside], rows.values[outside], rows.shape)
        last = Matrix.of(compact(beyond.dot(self._member) / int(UNITS))[:, None])
        kept, width = ~np.isin(self._index, self._redundant_rows()), len(self.columns)
        stated = rows.take(kept, self.columns)
        rows = Matrix.blocks([[stated, last.take(kept)]])
        image = Matrix.blocks([[Matrix.identity(width), Matrix.zeros(width, 1)]])
        inner = Polytope(Cone(image, rows, self._equal[kept], self._mass))
        # The member's decimals are arbitrary, so they do not nearly cancel as a user's may.
        terms = stated.row, stated.rounded_values, stated.shape[0]
        inner.solver.program.has_long_decimals = has_long_decimals(*terms)
        return inner

    def _redundant_rows(self) -> list[int]:
        """Redundant rows: each separator to the outside fixes the total mass, and one is enough."""
        marginals, redundant, first = self._marginals, [], 0
        for separator in marginals.separators:
            if (separator.child in self._cliques) != (separator.parent in self._cliques):
                finite = marginals.finite[marginals.columns(separator.child)]
                redundant.append(first + separator.below[finite][0])
            first += separator.count
        return redundant[1:]

    def extended(self, points: Array) -> Array:
        """Points of `inner` on all the columns, in floats."""
        member = self._subtrees.rounded_member
        whole = np.outer(points @ self._mass, member / (member[self.columns] @ self._mass))
        whole[:, self.columns] = points
        return whole
