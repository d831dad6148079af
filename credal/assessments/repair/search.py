"""A measure from which the bounds are least far away.

For a measure `x`, a bet `B (f - l)` needs its bound moved by `max(0, -E_x[B (f - l)]) / x(B)`.
Without conditions, the weighted sum of the moves is minimised by one linear program. With them it
is not convex, and is lowered by successive linear programming: each step linearises the products of
a move and an `x(B)`, in a trust region that keeps each `x(B)` within a factor of where it was.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from credal.assessments.checking.bets import Refutation
from credal.assessments.checking.clique_bets import CliqueBets
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Array, floats
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.facial_reduction import upper_bounds
from credal_solvers.lp.polytope import Empty, Polytope
from credal_solvers.lp.program import Program, operators, power_of_two

# A condition keeps this share of the lower probability that unconditional statements give it.
KEPT_SHARE = 0.01
# The penalty for making conditions rarer, as a share of the cost. It keeps them away from zero.
RARITY_PRICE = 0.005
# The same while a tie is being shared, where it must not decide which party moves.
TIE_RARITY_PRICE = 1e-7
MAX_FACTOR, MAX_STEPS, CONVERGED_RTOL = 32.0, 40, 1e-7
# Further searches start from where one group of bets is this much cheaper than the rest.
FAVOUR = 1e3
# With up to this many terms, a program is quickly solved exactly.
EXACT_TERMS = 1000


class MeasureSearch:
    """The search for that measure, for the bets of one zero layer.

    Attributes:
        movable: The indices of the bets that may move, and whose conditions the fixed ones allow.
        reached: A mask of the bets, fixed or not, whose conditions the fixed ones allow.
        interior: A measure that agrees with the fixed bets, and is positive wherever they allow.
    """

    def __init__(
        self, bets: CliqueBets, active: Array, fixed: Array, costs: Array, eps: float
    ) -> None:
        held = bets.as_meant(eps).measures(eps, active & fixed, lifted=False)
        self._cone, self.interior = held.polytope.cone, held.polytope.interior
        self.reached = held.reached(active)
        self.movable = movable = np.flatnonzero(self.reached & ~fixed)
        conditional = np.array([given is not None for _, given in bets.uses])
        self._conditional, self._owner = conditional[movable], bets.owner[movable]
        self._costs = (costs[movable] / costs[movable].max(initial=0)).clip(1e-200)
        self._rows = bets.rows.take(movable)
        if conditional.any():
            self._rows = _in_floats(self._rows)
        self._own = bets.conditions.repeated_rows(bets.condition[movable])
        self._conditions = bets.conditions.repeated_rows(
            np.unique(bets.condition[self.reached & conditional])
        )
        self._gains, self._gambles, self._masses, self._condition_masses = (
            operators(matrix.entries, matrix.shape)[0]
            for matrix in (
                self._rows,
                bets.gambles.repeated_rows(movable),
                self._own,
                self._conditions,
            )
        )
        self._sizes = abs(self._gains)
        self._floors = np.zeros(self._conditions.shape[0])
        if len(self._floors) and (active & ~conditional & ~fixed).any():
            with suppress(Refutation):
                plain = bets.as_meant(eps).measures(eps, active & (fixed | ~conditional))
                self._set_floors(plain.polytope)

    def _set_floors(self, plain: Polytope) -> None:
        """Limit how rare each condition may become, given the unconditional statements."""
        rows = (self._conditions.take([at]).dense() for at in range(len(self._floors)))
        least = [plain.minimise(row, rtol=1e-3)[0][0] for row in rows]
        self._floors = KEPT_SHARE * np.array(least)
        self.interior = (self.interior + plain.interior) / 2

    def moves(self, x: Array) -> Array:
        """How far each movable bound must move for a measure to agree with it."""
        gains = self._gains @ x
        return np.where(gains < -8 * EPS * (self._sizes @ x), -gains, 0) / (self._masses @ x)

    def means(self, x: Array) -> tuple[Array, Array]:
        """Each movable bound's quantity under a measure, and the size of its terms."""
        masses = self._masses @ x
        return self._gambles @ x / masses, abs(self._gambles) @ x / masses

    def best(self, starts: int) -> Array:
        """The cheapest measure that this many searches find."""
        if not len(self.movable):
            return self.interior
        found = [self._descend(self.interior, self._costs)]
        for favoured in list(self._groups())[: starts - 1] if len(self._floors) else ():
            start = self._descend(self.interior, np.where(favoured, 1, FAVOUR) * self._costs, 1e-2)
            found.append(self._descend(start, self._costs))
        costs = np.array([self.burdens(x).sum() for x in found])
        return found[np.argmax(costs <= costs.min() * (1 + 1e-6))]

    def burdens(self, x: Array) -> Array:
        """What each movable bound's move costs, in a unit of the search's own."""
        return self._costs * self.moves(x)

    def repriced(self, x: Array, factors: Array) -> Array:
        """A cheapest measure from `x` on, if the bounds' costs are multiplied by some factors."""
        return self._descend(x, factors * self._costs, rarity=TIE_RARITY_PRICE)

    def _groups(self) -> Iterator[Array]:
        """Groups of bets that might bear the whole change."""
        if self._conditional.any() and not self._conditional.all():
            yield from (self._conditional, ~self._conditional)
        owners = np.unique(self._owner)
        yield from (self._owner == owner for owner in owners if len(owners) > 1)

    def _descend(
        self, x: Array, costs: Array, rtol: float = CONVERGED_RTOL, rarity: float = RARITY_PRICE
    ) -> Array:
        """A local minimum from `x`. The trust region shrinks after a step that gains too little."""
        factor, cost = MAX_FACTOR, costs @ self.moves(x)
        for _ in range(MAX_STEPS):
            if not cost or factor < 1.001:
                break
            try:
                promised, trial = self._step(x, costs / cost, factor, rarity)
            except Empty:  # only rounding can put `x` outside its own neighbourhood
                break
            if not len(self._floors):
                return trial
            if (lower := costs @ self.moves(trial)) < cost:
                x, gain, cost = trial, 1 - lower / cost, lower
            else:
                gain = 0.0
            if promised > 1 - rtol:
                break
            if gain < (1 - promised) / 4:
                factor **= 0.25
        return x

    def _step(self, x: Array, costs: Array, factor: float, rarity: float) -> tuple[float, Array]:
        """The linearised cost, where the present one is 1, and the measure that attains it.

        The columns are the measure, its mass, each bet's cost, and each condition's shrinkage.
        """
        masses, chances = self._masses @ x, self._condition_masses @ x
        moves = self.moves(x) * self._conditional
        count, conditions = len(masses), len(chances)
        linearised = self._rows + _scaled(self._own, moves)
        relative = _scaled(self._conditions, 1 / chances)
        lowest = np.clip(self._floors / chances, 1 / factor, 1)
        one, shrinkage = _column(np.ones(conditions)), Matrix.identity(conditions)
        grid: Sequence[Sequence[Matrix | None]] = [
            [self._cone.rows, None, None, None],
            [self._cone.total, _column(-np.ones(1)), None, None],
            [linearised, _column(-moves * masses), Matrix.diagonal(masses / costs), None],
            [None, _column(np.full(1, 2.0)), Matrix.of(-np.ones((1, count))), None],
            [relative, -one, None, shrinkage],
            [None, _column(1 - lowest), None, -shrinkage],
            [-relative, _column(np.full(conditions, factor)), None, None],
        ]
        rows = Matrix.blocks(grid)
        equal = np.append(self._cone.equal, np.arange(2 + count + 3 * conditions) == 0)
        mass = np.arange(rows.shape[1]) == len(x)
        prices = [
            np.zeros(len(x) + 1),
            np.ones(count),
            np.full(conditions, rarity / (conditions or 1)),
        ]
        cone = replace(Cone.cut(rows, equal), mass=mass)
        objective = np.concatenate(prices)
        point = None
        if len(rows.row) > EXACT_TERMS:
            point = _nearly_best(cone, objective) if conditions else None
        elif not conditions:  # exactly, since a bound that ends near zero hardly shows in the cost
            point = floats(Polytope(cone).minimise_exactly(objective, point=True)[1])
        if point is None:
            point = Polytope(cone).minimise(objective[None], points=True)[1][0]
        return objective @ point, point[: len(x)]


def _nearly_best(cone: Cone, objective: Array) -> Array | None:
    """The solver's own point if it is feasible in floats. A step of a search needs no proof.

    That spares the search for an interior point, which would cost several solves.
    """
    scale = power_of_two(upper_bounds(cone.rows, cone.equal, np.ones(len(objective))))
    program = Program(cone.rows, cone.equal, cone.total, scale)
    cost = objective * program.column_scale
    with np.errstate(all="ignore"):
        point = program.refined(cost, program.basis(cost))[0].clip(0) * program.column_scale
    rows, sizes = operators(cone.rows.entries, cone.rows.shape)
    slack = rows @ point
    near = np.where(cone.equal, abs(slack), -slack) <= RTOL * (sizes @ point)
    return point if near.all() and abs(point[cone.mass].sum() - 1) <= RTOL else None


def _in_floats(matrix: Matrix) -> Matrix:
    """In floats, which will do for a search that is approximate anyway."""
    row, column, value, _ = matrix.entries
    return Matrix(row, column, value, matrix.shape)


def _scaled(indicators: Matrix, factors: Array) -> Matrix:
    return Matrix.diagonal(factors) @ indicators


def _column(values: Array) -> Matrix:
    return Matrix.of(values[:, None])
