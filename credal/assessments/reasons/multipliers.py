"""The optimal solutions of one linear program, in exact arithmetic: all of them, not just any.

Shift the right-hand sides by a small multiple of `d`. If the duals of the shifted program are
still optimal without the shift, they are the optimal duals with the greatest `d @ y`. A small
change in the objective likewise picks among the optimal points.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from credal.assessments.checking.bets import Bets, Loss, Refutation
from credal.assessments.checking.clique_bets import CliqueBets
from credal.assessments.reasons.degeneracy import NO_MARGINS, Margins, margins_of
from credal.assessments.reasons.moves import scale_of
from credal.assessments.statements import E, Statement
from credal.column_generation.distributions import Agreeing, Bet, Refuted
from credal.errors import UnresolvedError
from credal.interval import Interval
from credal.spaces.cells import ConditionalGamble
from credal.spaces.expressions import ALWAYS
from credal_solvers.arithmetic.rationals import Array, floats, fractions, nearest_floats
from credal_solvers.columns.brackets import Goal
from credal_solvers.columns.circuit import Wiring, combination
from credal_solvers.runtime.deadline import Deadline

# The relative sizes of the changes that are tried.
SHIFTS = [Fraction(1, 10**digits) for digits in (4, 8, 12, 16, 24, 32)]
# The features whose means are wanted start with the query's gamble and its condition.
GAMBLE, GIVEN = 0, 1

# An objective, as the coefficients of some features.
Objective = dict[int, Any]


class Unsettled(Exception):
    """The program does not give the rates: the end jumps, or rounding is all that decides them."""


class Solution(NamedTuple):
    """A minimum, a stake on each bet that proves it, and each feature's mean at a minimiser."""

    value: Any
    stakes: Array
    means: Array
    margins: Margins = NO_MARGINS


Solver = Callable[[Objective], Solution]


class Program:
    """The distributions that agree with some bets, each restated without its condition.

    `E(f | B) >= b` becomes `E(B (f - b)) >= 0`, so that a shift changes only a right-hand side.

    Attributes:
        features: The query's gamble and its condition, then each distinct condition of a bet.
        condition: For each bet, the feature that is its condition.
        equal: A mask of the lower bounds that equal the upper bound after them.
        scales: For each bet, the size beside which a shift is small.
    """

    def __init__(self, bets: Bets, query: ConditionalGamble, seconds: float) -> None:
        self._arguments = bets, query, seconds
        self.equal = bets.equalities(np.ones(len(bets), bool))
        places: dict[str, int] = {}
        self.features, self.condition, flat = [query, (ALWAYS, query[1])], [], []
        for bet, (gamble, given) in enumerate(bets.uses):
            if (name := str(given)) not in places:
                places[name] = len(self.features)
                self.features.append((ALWAYS, given))
            self.condition.append(places[name])
            if bet and self.equal[bet - 1]:
                continue
            bound = bets.bounds[bet]
            if given is not None:
                gamble, bound = given * (gamble - bound), Fraction(0)
            lower = bets.sign[bet] > 0
            ends = bound if lower else None, bound if self.equal[bet] or not lower else None
            flat.append(Statement(E(gamble), *ends))
        scales = [
            scale_of(bets.statements[at], bets.side(bet)) for bet, at in enumerate(bets.owner)
        ]
        self.scales = np.array(scales, object)
        self._bets = bets.restated(flat)
        self._method = (
            _OnCliques(self._bets, self.features)
            if isinstance(self._bets, CliqueBets)
            else _OnWorlds(self._bets, self.features, seconds)
        )
        try:
            self.solve = self._method(self._bets)
        except Refutation:
            raise Unsettled from None

    def shifted(self, shifts: Array) -> Solver:
        """With each bet tightened by its shift. It raises `Refutation` if nothing is left."""
        bets = self._bets
        return self._method(bets.with_bounds(bets.bounds + bets.sign.astype(object) * shifts))

    def jittered(self, size: float) -> "Program":
        """With each bound loosened by a random share of itself, of about this size."""
        bets, query, seconds = self._arguments
        shares = np.random.default_rng(0).uniform(size, 2 * size, len(bets))
        # A single number moves as a whole, so that it stays an equality.
        shares = np.where(np.roll(self.equal, 1), -np.roll(shares, 1), shares) * bets.sign
        bounds = floats(bets.bounds)
        return Program(bets.with_bounds(fractions(bounds - shares * abs(bounds))), query, seconds)

    def is_ray(self, proof: Refutation) -> bool:
        """Whether stakes that refute a shift would refute any smaller one too."""
        loss = Loss(np.ones(len(self._bets), bool), proof.stakes, True, proof.tails)
        return not proof.tails.any() and self._bets.least_loss(proof.stakes, loss) == 0


class Optimum:
    """The optimal points and duals of a program, for one objective.

    Args:
        program: The constraints.
        objective: What is minimised.
        finest: The least relative change that is more than rounding.

    Attributes:
        value: The minimum.
    """

    def __init__(self, program: Program, objective: Objective, finest: float) -> None:
        self.program, self._objective, self._finest = program, objective, finest
        self._shifts = [shift for shift in SHIFTS if shift >= finest]
        self._tilts = self._shifts  # for the objective, without those that have proved too large
        self._first, self._rng = program.solve(objective), np.random.default_rng(0)
        self.value = self._first.value
        self._points: dict[Any, Array] = {}

    @cached_property
    def proof(self) -> Array:
        """Optimal stakes that are as small as can be."""
        stakes, is_ray = self._dual(-self.program.scales)
        assert not is_ray
        return stakes

    @cached_property
    def multipliers(self) -> tuple[Array, Array]:
        """For each bet, its least optimal stake and its greatest, which may be infinite.

        An equality has one multiplier of either sign. That is the greatest stake of its lower
        bound, since it moves as a whole when either side is tightened.
        """
        equal = self.program.equal
        second = np.roll(equal, 1)
        low = np.minimum(self._net(self.proof), self._net(self._first.stakes))
        high = np.maximum(self._net(self.proof), self._net(self._first.stakes))

        def probe(direction: Array) -> None:
            shifts = direction * self.program.scales
            stakes, is_ray = self._dual(np.where(second, -np.roll(shifts, 1), shifts))
            net = self._net(stakes)
            if is_ray:
                low[net < 0], high[net > 0] = -math.inf, math.inf
            else:
                low[:], high[:] = np.minimum(low, net), np.maximum(high, net)

        # A few random directions find the multipliers that vary. Only those get their own solves.
        for direction in self._directions(lambda: (low == high) & ~second):
            probe(direction)
        for bet in np.flatnonzero(low != high):
            unit = (np.arange(len(low)) == bet).astype(int).astype(object)
            if high[bet] < math.inf:
                probe(unit)
            if low[bet] > (-math.inf if equal[bet] else 0):
                probe(-unit)
        least = np.where(second, -np.roll(high, 1), low)
        return np.maximum(least, 0), np.where(second, -np.roll(low, 1), high)

    def lowest(self, objective: Objective) -> Array:
        """The features' means at an optimal point where a second objective is least."""
        varying = {at: c for at, c in sorted(objective.items()) if c and self._varies[at]}
        if not varying:
            return self._first.means
        size = Fraction(max(map(abs, varying.values())))
        if (key := tuple((at, c / size) for at, c in varying.items())) not in self._points:
            self._points[key] = self._primal(dict(key))
        return self._points[key]

    @cached_property
    def _varies(self) -> Array:
        """A mask of the conditions whose probability differs among the optimal points."""
        uncertain = np.array([given is not None for _, given in self.program.features])
        uncertain[GAMBLE] = False
        uncertain &= uncertain.any() and not self._has_one_point()
        varies = np.zeros(len(uncertain), bool)
        for direction in self._directions(lambda: uncertain & ~varies):
            second = {at: direction[at] for at in np.flatnonzero(direction).tolist()}
            varies[self._primal(second) != self._first.means] = True
        return varies

    def _has_one_point(self) -> bool:
        """Whether only one point is optimal, and not just because rounding breaks a tie.

        A tiny stake may be a long product, as on a chain, or a difference that should be zero. Only
        a product stays much the same when the bounds are jittered.
        """
        margins, stakes = self._first.margins, self._first.stakes
        if margins.point > self._finest:
            return True
        if not (margins.point and margins.stakes > self._finest):
            return False
        other = self.program.jittered(self._finest).solve(self._objective).stakes
        return bool(np.allclose(nearest_floats(other), nearest_floats(stakes), rtol=0.5, atol=0))

    def _directions(self, constant: Callable[[], Array]) -> Iterator[Array]:
        """Opposite pairs of random directions, in the coordinates that still seem constant.

        If the extremes in both directions show no change in them, then those are constant.
        """
        tried = np.zeros(0, bool)
        while (mask := constant()).any() and not np.array_equal(mask, tried):
            sizes = self._rng.integers(10**9, 2 * 10**9, len(mask)) * (tried := mask)
            direction = sizes.astype(object) * Fraction(1, 10**9)
            yield direction
            yield -direction

    def _net(self, stakes: Array) -> Array:
        """With the two stakes on each equality as one signed stake on its lower bound."""
        equal = self.program.equal
        return np.where(np.roll(equal, 1), 0, stakes - np.where(equal, np.roll(stakes, -1), 0))

    def _dual(self, shifts: Array) -> tuple[Array, bool]:
        """The optimal stakes that are greatest along some shifts, or with True a ray of them."""
        if self._first.margins.stakes > self._finest:  # no others are optimal
            return self._first.stakes, False
        for size in self._shifts if len(shifts) else ():
            try:
                found = self.program.shifted(size * shifts)(self._objective)
            except Refutation as proof:
                if self.program.is_ray(proof):
                    return proof.stakes, True
                continue
            if found.value - size * (shifts @ found.stakes) == self.value:
                return found.stakes, False
        if len(shifts):
            raise Unsettled
        return shifts, False

    def _primal(self, second: Objective) -> Array:
        """As `lowest`: add ever less of the second objective, until the point stays optimal."""
        first = self._objective
        for size in self._tilts:
            both = {at: first.get(at, 0) + size * second.get(at, 0) for at in first | second}
            means = self.program.solve(both).means
            if sum(c * means[at] for at, c in first.items()) == self.value:
                self._tilts = [tilt for tilt in self._tilts if tilt <= size]
                return means
        raise Unsettled


class _OnCliques:
    """Gives a solver for any shift of some bets on a junction tree."""

    def __init__(self, bets: CliqueBets, features: Sequence[ConditionalGamble]) -> None:
        self._features = bets.marginals.matrix(features)

    def __call__(self, bets: Any) -> Solver:
        features, active = self._features, np.ones(len(bets), bool)
        measures = bets.measures(0.0, active)
        if measures.tails.any():  # a mean jumps as soon as an infinite cell can have mass
            raise Unsettled

        def solve(objective: Objective) -> Solution:
            weights = [Fraction(objective.get(at, 0)) for at in range(features.shape[0])]
            costs = features.T.dot(np.array(weights, object))
            proof = measures.polytope.prove(costs, exact=True)
            if proof.value == -math.inf:
                raise Unsettled
            stakes = bets.stakes(active, proof.multipliers)
            return Solution(
                proof.value, stakes, features.dot(proof.point), margins_of(proof, costs)
            )

        return solve


class _OnWorlds:
    """The same by column generation."""

    def __init__(self, bets: Any, features: Sequence[ConditionalGamble], seconds: float) -> None:
        self._encoding, self._seconds = bets.encoding.copy(), seconds
        self._forms = [self._encoding.form(*use) for use in features]
        self._wiring = Wiring(self._encoding.circuit)
        self._first: Agreeing | None = None  # the unshifted set, whose worlds start the others

    def __call__(self, bets: Any) -> Solver:
        gains = [Bet(bets.gain(bet), {}, False) for bet in range(len(bets))]
        try:
            agreeing = Agreeing(self._encoding, gains, self._first.hints if self._first else None)
        except Refuted as refuted:
            raise Refutation(refuted.stakes) from None
        self._first = self._first or agreeing

        def solve(objective: Objective) -> Solution:
            form = combination((c, self._forms[at]) for at, c in objective.items())
            found = agreeing.minimise(self._encoding.circuit, form, Goal(), Deadline(self._seconds))
            if found.member is None or found.low != found.high:
                raise UnresolvedError(
                    f"a search of up to {self._seconds:g} seconds did not settle the reasons: "
                    "allow more seconds=",
                    Interval(-math.inf, math.inf),
                )
            on = self._wiring.on(found.member.worlds)
            means = np.array([found.member.mean(each, on) for each in self._forms], object)
            return Solution(found.high, found.stakes, means)

        return solve
