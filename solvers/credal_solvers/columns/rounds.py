"""The rounds of column generation for one minimum: first in floats, and if need be in fractions."""

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array, Ratios, convergent, nearest
from credal_solvers.columns.brackets import Bracket, Goal, WorldMixture
from credal_solvers.columns.circuit import (
    Form,
    evaluated,
    lagrangian,
    rounded,
    scaled,
    span,
    unit_of,
)
from credal_solvers.columns.herding import herded
from credal_solvers.columns.master import Master, Solution
from credal_solvers.columns.pricing import Pricer
from credal_solvers.columns.relaxation import relaxed
from credal_solvers.runtime.deadline import Deadline, OutOfTime

# The annealing runs of one round, and their least and most sweeps.
STARTS, MIN_SWEEPS, MAX_SWEEPS = 64, 6, 192
# With fewer nonzero stakes than this, exact pricing is quicker than a longer search.
FEW_STAKES = 48
# Floats trust a negative reduced cost only if it is this large, where the largest cost is one.
LEAST_GAIN = 1e-8
# The cost of an artificial slack. It starts low, which stabilises the stakes by boxing them in, and
# grows until those slacks vanish.
PENALTY, PENALTY_GROWTH, MAX_PENALTY = 1.0, 4.0, 1e6
# After this share of the time, the search gives way to proofs, so that there is a lower bound.
SEARCH_SHARE = 0.7
# How fast stakes change in herding around a solution.
HERDING_RATE = 0.03


class Rounds:
    """The least expectation of a form.

    A bet with a positive entry in `prices` may have a slack, at that price. Any other slack is
    artificial: only the master in floats has it. `known` is a distribution that needs no artificial
    slack, and may be None only if there are no such slacks.
    """

    def __init__(
        self,
        master: Master,
        pricer: Pricer,
        form: Form,
        prices: Array | None,
        known: WorldMixture | None,
        goal: Goal,
        deadline: Deadline,
    ) -> None:
        self._master, self._pricer, self._form, self._prices = master, pricer, form, prices
        self._goal, self._deadline, self._random = goal, deadline, np.random.default_rng(0)
        self._on = pricer.wiring.on(master.worlds)
        self._found = Bracket(span(form)[0], np.full(len(master.bets), Fraction(0)))
        self._known = [] if known is None else master.places(known.worlds)
        if known is not None and prices is None:
            self._keep_member(self._known, known.masses)
        # In floats, all costs are in a unit that makes the largest one.
        own = [0] * len(master.bets) if prices is None else (prices * master.units).tolist()
        self._unit = Fraction(max(own, default=0)) or unit_of(form)
        self._costs = rounded(scaled(1 / self._unit, form), len(self._on))
        self._own_prices = np.array([nearest(price / self._unit) for price in own])
        self._penalty, self._sweeps = PENALTY, MIN_SWEEPS

    def start_from(self, proved: Bracket) -> None:
        """Take in what is proved already, and the worlds of its member."""
        assert proved.member is not None
        worlds, masses = proved.member
        self._add(worlds, self._pricer.wiring.on(worlds))
        self._keep_member(self._master.places(worlds), masses)
        self._keep_bound(proved.low, proved.stakes)

    def finish(self, hinted: bool) -> Bracket:
        """All that is proved when the goal is met, or the time is up.

        A `hinted` master may hold the best worlds already, so a proof is tried before a search.
        """
        if self._done or not self._deadline.left:
            return self._found
        self._set_costs()
        # A proof that runs out of time, or needs too large a table, leaves the bracket open.
        with suppress(OutOfTime, OverflowError):
            if self._form and not hinted:
                count = len(self._master.bets)
                self._herd(np.zeros(count), self._master.worlds[:1], count // 2)
            self._generate_in_floats(prove_first=hinted)
            self._take_vertex()
            self._generate_in_fractions()
        self._take_vertex()
        if self._form and not self._done:
            self._keep_bound(*relaxed(self._pricer.circuit, self._master.bets, self._form))
        return self._found

    @property
    def _done(self) -> bool:
        return self._goal.is_met(self._found.low, self._found.high)

    def _set_costs(self) -> None:
        self._slack_costs = np.where(self._own_prices > 0, self._own_prices, self._penalty)
        self._master.set_costs(self._slack_costs, self._costs @ self._on)

    def _add(self, worlds: Array, on: Array) -> int:
        """Give the master some worlds, and return how many were new."""
        new = self._master.add(worlds, on, self._costs @ on)
        self._on = np.hstack([self._on, on[:, new]])
        return int(new.sum())

    def _keep_member(self, columns: Any, masses: Ratios, value: Any = None) -> None:
        """Keep a member on some columns, if it is the best so far."""
        used = np.asarray(columns)[masses.top != 0]
        top = masses.top[masses.top != 0]
        member = WorldMixture(self._master.worlds[used], Ratios(top, masses.bottom))
        value = member.mean(self._form, self._on[:, used]) if value is None else value
        if value < self._found.high:
            self._found.high, self._found.member = value, member

    def _keep_bound(self, low: Fraction, stakes: Array) -> None:
        if low > self._found.low:
            self._found.low, self._found.stakes = low, stakes

    def _take_vertex(self) -> None:
        """Solve the master's basis exactly, in case that gives a better member."""
        if self._done:
            return
        worlds, _, tight = self._master.basis()
        if (masses := self._master.exact.vertex(self._on[:, worlds], tight)) is not None:
            self._keep_member(np.flatnonzero(worlds), masses)

    def _generate_in_floats(self, prove_first: bool) -> None:
        """Add columns for as long as floats can tell that they help, cheapest method first."""
        searching, gave_up = self._deadline.share(SEARCH_SHARE), False
        while not self._done and (solution := self._master.solve(self._deadline)):
            infeasible = solution.slacks[self._own_prices == 0].any()
            value = solution.masses @ (self._costs @ self._on) + solution.slacks @ self._slack_costs
            # This float only decides when to stop. It never enters the bracket.
            reached = math.inf if infeasible else Fraction(value + LEAST_GAIN) * self._unit
            if reached <= self._found.low + Fraction(1.01 * LEAST_GAIN) * self._unit:
                return
            if self._goal.is_met(self._found.low, reached):
                return
            if searching.left and not prove_first and self._price_by_search(solution):
                continue
            if infeasible and self._penalty < MAX_PENALTY:
                self._penalty *= PENALTY_GROWTH
                self._set_costs()
                continue
            self._take_vertex()
            if searching.left and self._found.high < self._goal.lazy_below:
                self._goal = self._goal._replace(below=self._goal.lazy_below)
            if self._done:
                return
            loosened = self._master.solve_loosened(self._deadline) or solution
            # A brief attempt at a proof often costs less than the longest search, so it goes first.
            prove_first = False
            may_search = bool(searching.left) and _has_many_stakes(loosened)
            brief = may_search and not gave_up
            if may_search and gave_up and self._price_by_search(loosened):
                continue
            try:
                if not self._price_exactly(loosened, brief):
                    return
            except (OutOfTime, OverflowError):
                if not brief:
                    raise
                self._sweeps, gave_up = MAX_SWEEPS, True

    def _starts(self, masses: Array, count: int, columns: Any = slice(None)) -> Array:
        """Random worlds from a solution's support: half by their masses, and half uniformly."""
        chances = masses / masses.sum() + (masses > 0) / (masses > 0).sum()
        chosen = self._random.choice(len(masses), count, p=chances / 2)
        return self._master.worlds[columns][chosen]

    def _herd(self, stakes: Array, start: Array, steps: int) -> None:
        """Add the columns that herding finds from some stakes."""
        problem = self._pricer, self._master, self._costs
        worlds = herded(*problem, stakes, start, HERDING_RATE, steps, self._deadline)
        self._add(worlds, self._pricer.wiring.on(worlds))

    def _price_by_search(self, solution: Solution) -> bool:
        """Heuristic pricing. Returns whether it added columns.

        When it finds some but few, it doubles its sweeps, for this round and all later ones.
        """
        weights, added = self._master.reduced_costs(self._costs, solution.stakes), 0
        least = (weights @ self._on[:, solution.masses > 0]).min()
        count = max(STARTS, len(solution.stakes) // 16)
        while True:
            starts = self._starts(solution.masses, count)
            worlds, on = self._pricer.search(weights, starts, self._sweeps)
            gaining = weights @ on < least - LEAST_GAIN
            added += self._add(worlds[gaining], on[:, gaining])
            if added >= count // 3:
                return True
            if not _has_many_stakes(solution):
                # Few stakes yield about one new world a round, so herding varies them for more.
                if added:
                    self._herd(solution.stakes, self._master.worlds[-1:], STARTS // 2)
                return bool(added)
            if not added or self._sweeps >= MAX_SWEEPS or not self._deadline.left:
                return bool(added)
            self._sweeps *= 2

    def _price_exactly(self, solution: Solution, brief: bool) -> bool:
        """Exact pricing at a solution's stakes. Returns whether it added columns worth a round.

        If no world is better than the master's, that proves a lower bound instead.
        """
        stakes, simple = _rationalised(solution.stakes)
        stakes = stakes * self._unit / np.array(self._master.units, object)
        # A stake above its slack's price would prove nothing.
        if self._prices is not None:
            stakes = np.where(self._prices != 0, np.minimum(stakes, self._prices), stakes)
        reduced = lagrangian(self._form, stakes, self._master.bets)
        top, bottom = evaluated(reduced, self._on)
        least = Fraction(top.min(), bottom)
        # Rounded stakes turn ties into near ties, which a slightly lower cutoff need not resolve.
        cutoff = least if simple else least - abs(least) / 10**10
        worlds = self._prove(stakes, reduced, cutoff, self._starts(solution.masses, STARTS), brief)
        on = self._pricer.wiring.on(worlds)
        gains = (least - evaluated(reduced, on).fractions()) / self._unit
        return self._add(worlds, on) > 0 and gains.max() > LEAST_GAIN

    def _prove(
        self, stakes: Array, reduced: Form, cutoff: Fraction, starts: Array, brief: bool = False
    ) -> Array:
        """Raise the lower bound to the cutoff, or return worlds that are below it."""
        if cutoff > self._goal.above:  # a part of a loss is far cheaper to prove than all of it
            cutoff = self._goal.above + (cutoff - self._goal.above) / 64
        bound, worlds = self._pricer.below(reduced, cutoff, starts, self._deadline, brief)
        self._keep_bound(bound, stakes)
        if bound < cutoff and not len(worlds):
            raise OutOfTime
        return worlds

    def _generate_in_fractions(self) -> None:
        """The same loop with an exact master, on as few of the columns as will do."""
        working = {0, *self._known}  # the known member's columns keep the program feasible
        soft = False if self._prices is None else self._prices != 0
        while not self._done:
            self._master.solve(self._deadline)
            basis = self._master.basis(soft)
            working.update(np.flatnonzero(basis.worlds).tolist())
            columns = sorted(working)
            on = self._on[:, columns]
            costs = evaluated(self._form, on).fractions()
            basis = basis._replace(worlds=basis.worlds[columns])
            value, masses, stakes = self._master.exact.solve(on, costs, self._prices, basis)
            self._keep_member(columns, masses, value)
            if self._done:
                return
            reduced = lagrangian(self._form, stakes, self._master.bets)
            largest = max(map(abs, reduced.values()), default=1)
            weights = rounded(scaled(1 / Fraction(largest), reduced), len(self._on))
            starts = self._starts((masses.top > 0).astype(float), STARTS, columns)
            worlds, on = self._pricer.search(weights, starts, MIN_SWEEPS)
            top, bottom = evaluated(reduced, on)
            self._add(worlds[top < value * bottom], on[:, top < value * bottom])
            # Sifting: the best of the master's other columns join the working set.
            top, bottom = evaluated(reduced, self._on)
            gaining = [at for at in np.argsort(top)[:STARTS].tolist() if top[at] < value * bottom]
            if not gaining:
                worlds = self._prove(stakes, reduced, value, starts)
                self._add(worlds, self._pricer.wiring.on(worlds))
                gaining = self._master.places(worlds)
            working.update(gaining)


def _has_many_stakes(solution: Solution) -> bool:
    return bool((solution.stakes > LEAST_GAIN).sum() >= FEW_STAKES)


def _rationalised(stakes: Array) -> tuple[Array, bool]:
    """Float stakes as fractions, and whether those are simple.

    If all are near fractions with a small common denominator, those are probably the exact optimum.
    Otherwise they are rounded to 44 bits, which keeps the sums of a proof in machine integers.
    """
    simple, bottom = np.full(len(stakes), Fraction(0)), 1
    for at in np.flatnonzero(stakes > 1e-10):
        near = convergent(float(stakes[at] * bottom), 1e-9 * bottom, 10**5 / bottom**0.5)
        if near is None or (bottom := bottom * near.denominator) > 10**7:
            step = Fraction(2) ** (math.frexp(stakes.max())[1] - 44)
            binary = [round(y / step) * step for y in stakes * (stakes > 1e-11)]
            return np.array(binary, object), False
        simple[at] = Fraction(near.numerator, bottom)
    return simple, True
