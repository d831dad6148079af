"""Bets as matrices on the columns of a junction tree: the one place where they become a cone."""

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial, reduce
from typing import Any, Self

import numpy as np

from credal.assessments.checking.bets import Bets, Loss, Refutation
from credal.assessments.statements import Statement
from credal.junction_tree.local_bounds import refute
from credal.junction_tree.marginal_polytope import (
    MarginalPolytope,
    variables_of,
)
from credal.junction_tree.program import CliqueProgram
from credal.junction_tree.tails import TailColumns, tails_of
from credal.spaces.expressions import ALWAYS, Event
from credal.spaces.outcomes import reads_back
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.arithmetic.rounding import tolerance
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Empty, Polytope
from credal_solvers.lp.settling import settled

# Subtracting a bound fills in a sparse gamble. From this many entries, extra columns avoid that.
FILLED_ENTRIES = 1_000_000
# A lower probability above this is no artefact of rounding.
PLAINLY_POSITIVE = 1e-9


class CliqueBets(Bets):
    """On the columns of a marginal polytope.

    Attributes:
        marginals: The columns. Its `cone` is every measure; its `matrix` turns queries into rows.
        condition: For each bet, its row in `conditions`.
        conditions: A row `B` for each distinct condition.
        givens: Those conditions as events, or None for the certain event.
        homes: For each bet, the clique that holds it, or -1 if it is a sum over several.
    """

    def __init__(self, marginals: MarginalPolytope, statements: Sequence[Statement]) -> None:
        super().__init__(marginals.space, statements)
        self.marginals = marginals
        self.homes = [marginals.home(variables_of(*use)) for use in self.uses]
        self._read_conditions()

    @cached_property
    def gambles(self) -> Matrix:
        """For each bet the row `B f`."""
        firsts = self.marginals.matrix([self.uses[bet] for bet in np.flatnonzero(~self.second)])
        return firsts.repeated_rows((~self.second).cumsum() - 1)

    @property
    def size(self) -> int:
        return len(self.gambles.values) + 2 * self.marginals.width

    @cached_property
    def _tails(self) -> TailColumns:
        return tails_of(self.marginals, self.uses)

    def _read_conditions(self) -> None:
        """Find the distinct conditions. Each lies in its bet's clique, which keeps rows local."""
        marginals = self.marginals
        places: dict[int | bytes, int] = {}
        seen: dict[tuple[int, int], int] = {}  # by identity, as most bets share a condition
        self.givens: list[Event | None] = []
        columns, condition = [np.zeros(0, np.intp)], []
        for owner, home, (_, given) in zip(self.owner, self.homes, self.uses, strict=True):
            if (id(given), home) not in seen:
                holds = marginals.where(ALWAYS if given is None else given, home)
                if not len(holds):
                    statement = self.statements[owner]
                    raise ValueError(f"{statement} is given a logically impossible event")
                key = home if given is None else holds.tobytes()
                if key not in places:
                    places[key] = len(places)
                    self.givens.append(given)
                    columns.append(holds)
                seen[id(given), home] = places[key]
            condition.append(seen[id(given), home])
        self.condition = np.array(condition, np.intp)
        row = np.repeat(np.arange(len(places)), np.array([len(c) for c in columns[1:]], np.intp))
        column = np.concatenate(columns)
        finite = marginals.finite[column]
        shape = len(places), marginals.width
        self.conditions = Matrix(row[finite], column[finite], np.ones(finite.sum()), shape)

    def restated(self, statements: Sequence[Statement]) -> "CliqueBets":
        return CliqueBets(self.marginals, statements)

    def with_bounds(self, bounds: Array) -> Self:
        other = super().with_bounds(bounds)
        for cached in "rows", "_typed_bounds":
            vars(other).pop(cached, None)
        return other

    def gamble(self, bet: int, exact: bool) -> Array:
        """One row of `gambles`."""
        return self.marginals.matrix([self.uses[bet]]).dense(exact)[0]

    @cached_property
    def rows(self) -> Matrix:
        """The bets, `sign * B * (f - bound)`."""
        return self._rows(np.arange(len(self)))

    def _rows(self, bets: Array) -> Matrix:
        gambles, bounds = self.gambles.repeated_rows(bets), self._typed_bounds[bets]
        priced = np.flatnonzero(bounds)
        prices = self.conditions.repeated_rows(self.condition[bets][priced])
        row = priced[prices.row]
        return self._signed(gambles - Matrix(row, prices.column, bounds[row], gambles.shape), bets)

    def _signed(self, rows: Matrix, bets: Array) -> Matrix:
        """The rows `B * (f - bound)` of some bets, each with its sign."""
        return rows.with_values(rows.values * self.sign[bets][rows.row])

    @cached_property
    def _typed_bounds(self) -> Array:
        """The bounds as floats if that loses nothing, and else as `Fraction`s."""
        return floats(self.bounds) if all(map(reads_back, self.bounds)) else self.bounds

    def cone(
        self, active: Array | None = None, excluded: Array | None = None, lifted: bool = True
    ) -> Cone:
        """The measures that agree with the active bets and vanish on the excluded columns.

        Unless it may be `lifted`, it has no further columns.
        """
        active = np.ones(len(self), bool) if active is None else active
        equal = self.equalities(active)
        kept = np.flatnonzero(active & ~np.roll(equal, 1))
        cone = self._sparse_cone(kept, equal[kept]) if lifted else None
        cone = cone or self.marginals.cone.tied(self._rows(kept), equal[kept])
        if excluded is not None and excluded.any():
            cone = cone.restricted(-Matrix.of(excluded[None]))
        return cone

    def _sparse_cone(self, kept: Array, equal: Array) -> Cone | None:
        """With a column for each condition's mass and each tail, if the bets would be dense."""
        (place, cells, steps), width = self._tails, self.marginals.width
        tails, place = steps.shape[0], place[kept]
        if tails:
            others = np.flatnonzero(place < 0)
            rows = self.marginals.matrix([self.uses[bet] for bet in kept[others]])
            gambles = replace(rows, row=others[rows.row], shape=(len(kept), width))
        else:
            filled = np.bincount(self.conditions.row)[self.condition[kept]].sum()
            if filled < max(FILLED_ENTRIES, 5 * len(self.gambles.values)):
                return None
            gambles = self.gambles.repeated_rows(kept)
        conditions, own = np.unique(self.condition[kept], return_inverse=True)
        count, base, tailed = len(conditions), self.marginals.cone, np.flatnonzero(place >= 0)
        prices = Matrix(np.arange(len(kept)), own, -self._typed_bounds[kept], (len(kept), count))
        events = Matrix(tailed, place[tailed], np.ones(len(tailed)), (len(kept), tails))
        bets = self._signed(Matrix.blocks([[gambles, prices, events]]), kept)
        masses = [self.conditions.repeated_rows(conditions), -Matrix.identity(count), None]
        sums = Matrix.blocks([masses, [cells, None, steps]])
        separators = Matrix.blocks([[base.rows, Matrix.zeros(len(base.equal), count + tails)]])
        image = Matrix.blocks([[base.image, Matrix.zeros(width, count + tails)]])
        return Cone(image, separators, base.equal, base.mass).tied(bets, equal).tied(sums)

    def stakes(self, active: Array, multipliers: Array) -> Array:
        """A stake on each bet, from multipliers for the rows of `cone(active)`."""
        kept = np.flatnonzero(active & ~np.roll(self.equalities(active), 1))
        stakes = np.zeros(len(self), multipliers.dtype)
        stakes[kept] = multipliers[self.marginals.cone.rows.shape[0] :][: len(kept)]
        # A negative multiplier of an equality is a stake on its upper bound.
        sold = np.flatnonzero(stakes < 0)
        stakes[sold + 1], stakes[sold] = -stakes[sold], 0
        return stakes

    def reached(self, support: Array) -> Array:
        """A mask of the bets that are on at some column of a support."""
        terms = self.conditions
        return np.bincount(terms.row, support[terms.column], terms.shape[0])[self.condition] > 0

    def on(self, active: Array) -> Array:
        """A mask of the columns at which the condition of some active bet holds."""
        mask = np.zeros(self.marginals.width, bool)
        mask[self.conditions.column[np.isin(self.conditions.row, self.condition[active])]] = True
        return mask

    def measures(
        self, eps: float, active: Array, excluded: Sequence[Event] = (), lifted: bool = True
    ) -> "CliqueMeasures":
        marginals, tails = self.marginals, np.zeros(self.marginals.width, bool)
        closed = reduce(operator.or_, map(marginals.mask, excluded), tails)
        while True:
            cone = self.cone(active, closed | tails, lifted)
            with _refuting(self, active, tails):
                polytope = settled(cone, eps, len(marginals.cone.equal), partial(refute, marginals))
            if not (more := marginals.massless_tails(polytope.support)).any():
                return CliqueMeasures(
                    self, eps, active, polytope, closed, tails, polytope.cone is cone
                )
            tails = tails | more

    def is_possible(self, event: Event) -> bool:
        return bool(self.marginals.mask(event).any())

    def least_loss(self, stakes: Array, loss: Loss) -> Fraction:
        marginals, gains = self.marginals, self.rows.T.dot(stakes)
        if marginals.max_slope(np.where(loss.massless_tails, -math.inf, gains)) > 0:
            return Fraction(0)
        if loss.sure:
            return -marginals.max_sum(gains)
        on, worst = self.on(stakes != 0), []
        for at in range(len(marginals.cliques)):
            if on[columns := marginals.columns(at)].any():
                allowed = gains.copy()
                allowed[columns][~on[columns]] = -math.inf
                worst.append(marginals.max_sum(allowed))
        return -max(worst)


@dataclass(frozen=True, eq=False)
class CliqueMeasures:
    """The `Measures` of clique bets. They vanish on the columns `excluded`, and on the `tails`."""

    bets: CliqueBets
    eps: float
    active: Array
    polytope: Polytope
    excluded: Array
    tails: Array
    as_stated: bool

    def reached(self, bets: Array) -> Array:
        return bets & self.bets.reached(self.polytope.support)

    def refute(self) -> None:
        bets, active = self.bets, self.active
        within = replace(bets.cone(active, self.excluded | self.tails), mass=bets.on(active))
        with _refuting(bets, active, self.tails):
            settled(within, self.eps, len(bets.marginals.cone.equal))

    def ruling_out(self, bets: Array) -> Array:
        try:
            mass = self.bets.on(bets) & self.bets.marginals.finite
            Polytope(replace(self.polytope.cone, mass=mass))
        except Empty as empty:
            return self.bets.stakes(self.active, empty.multipliers) != 0
        return np.zeros(len(bets), bool)

    @cached_property
    def _program(self) -> CliqueProgram:
        return CliqueProgram.of(self.bets.marginals, self.polytope)

    def program(self, given: Event | None = None) -> CliqueProgram:
        return self._program if given is None else self._program.given(self._mass(given))

    def surely_given(self, given: Event) -> CliqueProgram | None:
        mass = self._mass(given)
        least = self._program.minimise(mass[None], rtol=0.5)[0][0] / 2
        plain = least > max(PLAINLY_POSITIVE, 4 * tolerance(self.eps))
        return self._program.given(mass, least) if plain else None

    def _mass(self, event: Event) -> Array:
        return (self.bets.marginals.mask(event) & self.bets.marginals.finite).astype(float)

    def proof(self, program: CliqueProgram, bet: int, value: Any) -> tuple[Array, bool]:
        bets, sign = self.bets, int(self.bets.sign[bet])
        multipliers = program.multipliers(sign * bets.gamble(bet, not self.eps), sign * value)
        open_tails = self.polytope.support[~bets.marginals.finite].all()
        return bets.stakes(self.active, multipliers) != 0, bool(open_tails)


@contextmanager
def _refuting(bets: CliqueBets, active: Array, tails: Array) -> Iterator[None]:
    """Turns the proof that a cone of the active bets is empty into stakes on them."""
    try:
        yield
    except Empty as empty:
        raise Refutation(bets.stakes(active, empty.multipliers), tails) from None
