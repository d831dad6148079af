"""Bets as forms of a circuit, whose measures are found by column generation."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from credal.assessments.checking.bets import Bets, Loss, Refutation
from credal.assessments.statements import Statement
from credal.column_generation.distributions import Agreeing, Bet, Refuted
from credal.column_generation.patience import Patience
from credal.column_generation.program import ColumnProgram
from credal.column_generation.worlds import Worlds, examples
from credal.spaces.expressions import ALWAYS, Event
from credal.spaces.outcomes import Outcomes
from credal_solvers.arithmetic.rationals import EPS, Array, nearest
from credal_solvers.arithmetic.rounding import epsilons, is_typed, tolerance
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.columns.brackets import Bracket, Goal, WorldMixture
from credal_solvers.columns.circuit import TRUE, Form, combination, indicator
from credal_solvers.columns.generation import Generator
from credal_solvers.columns.pricing import Pricer
from credal_solvers.columns.relaxation import relaxed
from credal_solvers.runtime.deadline import OutOfTime


class ColumnBets(Bets):
    """On worlds.

    Attributes:
        encoding: Of the rules and the bets.
        gambles: For each bet the form `B f`.
        conditions: For each bet the literal `B`.
    """

    def __init__(self, worlds: Worlds, statements: Sequence[Statement]) -> None:
        super().__init__(worlds.space, statements)
        self.worlds, self.encoding = worlds, worlds.encoding.copy()
        self.gambles: list[Form] = []
        for use, second in zip(self.uses, self.second, strict=True):
            self.gambles.append(self.gambles[-1] if second else self.encoding.form(*use))
        self.conditions = [self.encoding.literal(ALWAYS if g is None else g) for _, g in self.uses]

    @property
    def size(self) -> int:
        return len(self) ** 2

    def restated(self, statements: Sequence[Statement]) -> "ColumnBets":
        return ColumnBets(self.worlds, statements)

    @cached_property
    def pricer(self) -> Pricer:
        return Pricer(self.encoding.circuit)

    def gain(self, bet: int) -> Form:
        """`sign * B * (f - bound)`."""
        sign, condition = int(self.sign[bet]), indicator(self.conditions[bet])
        return combination([(sign, self.gambles[bet]), (-sign * self.bounds[bet], condition)])

    def _rounded(self, bet: int, eps: float) -> Bet:
        """Its rounding is that of its bound, and of any payoffs but those of an event."""
        gamble, bound, numbers = self.uses[bet][0], self.bounds[bet], [self.bounds[bet]]
        if not isinstance(gamble, Event):
            numbers += self.gambles[bet].values()
        size = Fraction(tolerance(eps, len(self))) * max(map(abs, numbers))
        computed = (
            bound not in (0, 1) if eps > EPS else bool(eps) and not all(map(is_typed, numbers))
        )
        return Bet(self.gain(bet), combination([(size, indicator(self.conditions[bet]))]), computed)

    def measures(
        self, eps: float, active: Array, excluded: Sequence[Event] = ()
    ) -> "ColumnMeasures":
        encoding = self.encoding.copy() if excluded else self.encoding
        own = epsilons(np.array([nearest(bound) for bound in self.bounds]), eps).tolist()
        bets = [self._rounded(bet, own[bet]) for bet in np.flatnonzero(active).tolist()]
        bets += [Bet(encoding.form(-event), {}, False) for event in excluded]
        try:
            return ColumnMeasures(self, eps, active, Agreeing(encoding, bets))
        except Refuted as refuted:
            raise Refutation(_spread(refuted.stakes, active)) from None

    def is_possible(self, event: Event) -> bool:
        return self.worlds.is_possible(event)

    def least_loss(self, stakes: Array, loss: Loss) -> Fraction:
        staked, circuit = np.flatnonzero(stakes).tolist(), self.encoding.circuit.copy()
        if not loss.sure:
            circuit.rules.append(circuit.at_least(1, {self.conditions[bet] for bet in staked}))
        losses = combination((-stakes[bet], self.gain(bet)) for bet in staked)
        try:
            return Pricer(circuit).minimum(losses, Patience())
        except (OutOfTime, OverflowError):
            return relaxed(circuit, [], losses)[0]

    def means(self, member: WorldMixture) -> tuple[Array, Array]:
        """For each bet, a member's exact expectation of it, and of its condition."""
        tops = self.pricer.wiring.on(member.worlds).astype(object) @ member.masses.top

        def mean(form: Form) -> Fraction:
            return sum(c * tops[node] for node, c in form.items()) / Fraction(member.masses.bottom)

        gains = [mean(self.gain(bet)) for bet in range(len(self))]
        return np.array(gains), np.array([mean(indicator(literal)) for literal in self.conditions])

    def for_repair(self, eps: float, fixed: Array, costs: Array) -> Outcomes:
        """Outcomes among which the bounds that are not fixed can be moved at least cost.

        That cost is the least of all if no bet has a condition. The fixed bets must avoid loss.
        """
        layers: list[ColumnMeasures] = []
        active = fixed
        while not layers or active.any():
            layers.append(self.measures(eps, active))
            active = active & ~layers[-1].reached(active)
        layers[0].reached(np.ones(len(self), bool))
        held, gains = layers[0].distributions, np.array(list(map(self.gain, range(len(self)))))
        gains[fixed] = held.gains
        generator = Generator(self.encoding.circuit, list(gains), held.member)
        prices = np.array([Fraction(cost) for cost in np.where(fixed, 0.0, costs)], object)
        found = generator.least_slack(prices, Goal(RTOL), patience := Patience())
        if found.member is None or not Goal(RTOL).is_met(found.low, found.high):
            raise patience.unsettled("the least change")
        worlds = [found.member.worlds, *(seen for layer in layers for seen in layer.seen)]
        if conditions := set(self.conditions) - {TRUE}:
            worlds += [generator.worlds[-2 * len(self) :], *map(self.examples, conditions)]
        return self.worlds.outcomes(np.unique(np.vstack(worlds), axis=0))

    def examples(self, condition: int) -> Array:
        """Some worlds in which a condition holds."""
        bet = self.conditions.index(condition)
        if not len(worlds := examples(self.pricer, condition, self.uses[bet][1])):
            statement = self.statements[self.owner[bet]]
            raise ValueError(f"{statement} is given a logically impossible event")
        return worlds


class ColumnMeasures:
    """The `Measures` of column bets. `seen` has the worlds of the members that showed something."""

    as_stated = False  # a later minimum may yet be put down to rounding

    def __init__(self, bets: ColumnBets, eps: float, active: Array, agreeing: Agreeing) -> None:
        self._bets, self._eps, self.active, self.distributions = bets, eps, active, agreeing
        self.seen = [agreeing.member.worlds]

    def reached(self, bets: Array) -> Array:
        conditions, doubt = np.array(self._bets.conditions), self.distributions.doubt
        waiting, member = bets & (conditions != TRUE), self.distributions.member
        least = doubt
        while waiting.any():
            waiting = waiting & (self._bets.means(member)[1] <= least)
            found = self._greatest(waiting)
            if not found.high:
                break
            assert found.member is not None
            member = found.member
            self.seen.append(member.worlds)
            least = min(doubt, -found.high / waiting.sum() / 2)  # so that some condition has more
        return bets & ~waiting

    def _greatest(self, bets: Array) -> Bracket:
        """The negative of the most probability that some conditions have, or else of enough."""
        conditions = {self._bets.conditions[bet] for bet in np.flatnonzero(bets)}
        form = combination((-1, indicator(condition)) for condition in conditions)
        goal, circuit = (
            Goal(0.5, below=-self.distributions.doubt),
            self.distributions.encoding.circuit,
        )
        found = self.distributions.minimise(circuit, form, goal, patience := Patience())
        if found.low < 0 == found.high:
            raise patience.unsettled("which conditions are possible")
        return found

    def refute(self) -> None:
        for condition in {self._bets.conditions[bet] for bet in np.flatnonzero(self.active)}:
            self._bets.examples(condition)  # which refuses one that is impossible
        raise Refutation(_spread(self._greatest(self.active).stakes, self.active))

    def ruling_out(self, bets: Array) -> Array:
        return _spread(self._greatest(bets).stakes, self.active) != 0

    def program(self, given: Event | None = None) -> ColumnProgram:
        return ColumnProgram(self.distributions, given)

    def surely_given(self, given: Event) -> ColumnProgram | None:
        program = self.program(given)
        return None if program.is_null(1) else program

    def proof(self, program: ColumnProgram, bet: int, value: Any) -> tuple[Array, bool]:
        gamble, sign = self._bets.uses[bet][0], int(self._bets.sign[bet])
        found = program.solved(gamble, sign, self._eps and RTOL / 4)
        return _spread(found.stakes, self.active) != 0, True


def _spread(stakes: Array, active: Array) -> Array:
    """A stake on each bet, from those on the active ones."""
    spread = np.full(len(active), Fraction(0))
    spread[active] = stakes[: active.sum()]
    return spread
