"""Bounds over a set of distributions on worlds, each perhaps reweighted by evidence."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from credal.column_generation.distributions import Distributions
from credal.column_generation.patience import Patience
from credal.spaces.cells import ConditionalGamble
from credal.spaces.expressions import ALWAYS, Expression
from credal_solvers.arithmetic.rationals import Array, nearest
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.columns.brackets import Bracket, Goal
from credal_solvers.columns.circuit import TRUE, Wiring, combination, scaled, span
from credal_solvers.runtime.deadline import Deadline
from credal_solvers.runtime.parallel import Workers


def goal_for(exact: bool) -> Goal:
    """When the search for a bound may stop. The gap leaves room for rounding to floats."""
    return Goal(0 if exact else RTOL / 4)


class ColumnProgram:
    """The members of a set that give `weight` a positive mean, times it and normalised."""

    def __init__(self, distributions: Distributions, weight: Expression | None = None) -> None:
        self.distributions, self._weight = distributions, weight
        self._encoding = distributions.encoding.copy()
        self._mass = self._encoding.form(ALWAYS, weight)
        self._least_mass = Fraction(weight is None)  # the best lower bound so far on its mean

    def is_null(self, sign: int) -> bool:
        """Whether the least (`sign` 1) or the greatest (-1) mean of the weight is zero."""
        found = self._large_mass if sign < 0 else self._zero_or_not(1, Goal(rtol=0.5))
        self._least_mass = max(self._least_mass, found.low)
        return bool(found.high == 0)

    @cached_property
    def _large_mass(self) -> Bracket:
        """The search for the greatest mean of the weight, as far as a member that has some."""
        noise = self.distributions.doubt * span(self._mass)[1]
        return self._zero_or_not(-1, Goal(rtol=0.5, below=-noise))

    def _zero_or_not(self, sign: int, goal: Goal) -> Bracket:
        """As `_mean`, but it must tell whether that is zero."""
        found = self._mean(sign, goal, patience := Patience())
        if found.low <= 0 <= found.high and found.low != found.high:
            raise patience.unsettled(f"whether {self._weight} can have probability zero")
        return found

    def _mean(self, sign: int, goal: Goal, deadline: Deadline) -> Bracket:
        form = scaled(sign, self._mass)
        return self.distributions.minimise(self._encoding.circuit, form, goal, deadline)

    def expectations(
        self, uses: Sequence[ConditionalGamble], sign: int, exact: bool, workers: Workers
    ) -> Array:
        """The lower (`sign` 1) or upper (-1) expectation of each gamble, given the weight."""
        ends = [sign * self.solved(f, sign, goal_for(exact).rtol).high for f, _ in uses]
        return np.array(ends, object) if exact else np.array(list(map(nearest, ends)))

    def solved(self, gamble: Expression, sign: int, rtol: float) -> Bracket:
        """As `minimum`, for a caller who has no use for a partial answer."""
        found = self.minimum(gamble, sign, rtol, patience := Patience())
        if not Goal(rtol).is_met(found.low, found.high):
            raise patience.unsettled(f"the bounds on {gamble}")
        return found

    def minimum(self, gamble: Expression, sign: int, rtol: float, deadline: Deadline) -> Bracket:
        """The least expectation of `sign * gamble`. Its member is not yet reweighted.

        With a weight it is a ratio, whose minimum is the root of a sequence of linear ones
        (Dinkelbach 1967).
        """
        encoding, minimise = self._encoding.copy(), self.distributions.minimise
        payoff = scaled(sign, encoding.form(gamble, self._weight))
        if self._mass == {TRUE: 1}:
            return minimise(encoding.circuit, payoff, Goal(rtol), deadline)
        low = span(scaled(sign, encoding.copy().form(gamble)))[0]
        wiring, start = Wiring(encoding.circuit), self._large_mass
        member, stakes = start.member, start.stakes * 0
        noise = self.distributions.doubt * max(map(abs, span(payoff)))
        while True:
            assert member is not None
            on = wiring.on(member.worlds)
            ratio = member.mean(payoff, on) / member.mean(self._mass, on)
            if Goal(rtol).is_met(low, ratio):
                break
            # A step that lowers the ratio needs no proof, so long as there is time for another.
            form = combination([(1, payoff), (-ratio, self._mass)])
            goal = Goal(atol=Fraction(rtol) * abs(ratio) * self._least_mass, lazy_below=-noise)
            share = 1 if self._least_mass else 0.8
            step = minimise(encoding.circuit, form, goal, deadline.share(share))
            # What the step has proved bounds the ratio, once the mass has a positive lower bound.
            if step.low < 0 and not self._least_mass and not step.high < -noise:
                self._least_mass = max(self._mean(1, Goal(rtol=0.5), deadline).low, Fraction(0))
            if step.low >= 0 or self._least_mass:
                low, stakes = max(low, ratio + step.low / (self._least_mass or 1)), step.stakes
            if step.high >= 0:
                break
            member = step.member
        return Bracket(low, stakes, ratio, member)


def enclosed(
    programs: Sequence[tuple[ColumnProgram, Expression]],
    signs: Sequence[int],
    exact: bool,
    deadline: Deadline,
) -> list[tuple[Array, Array]]:
    """For each sign, the inner and the outer ends for some gambles, each with its program.

    Each end first has an equal share of the time, and those left open then share the rest.
    """
    ends: list[Any] = [(p, gamble, sign) for sign in signs for p, gamble in programs]
    goal = goal_for(exact)
    found: dict[int, tuple[Any, Any]] = {}
    for _ in range(2):
        waiting = [at for at in range(len(ends)) if at not in found or not goal.is_met(*found[at])]
        for done, at in enumerate(waiting):
            program, gamble, sign = ends[at]
            new = program.minimum(
                gamble, sign, goal.rtol, deadline.share(1 / (len(waiting) - done))
            )
            low, high = found.get(at, (new.low, new.high))
            found[at] = max(low, new.low), min(high, new.high)
        if not deadline.left:
            break
    values = np.empty((len(ends), 2), object if exact else float)
    for at, (low, high) in found.items():
        pair = high, high if goal.is_met(low, high) else low
        values[at] = [ends[at][2] * end if exact else nearest(ends[at][2] * end) for end in pair]
    return [(part[:, 0], part[:, 1]) for part in np.split(values, len(signs))]
