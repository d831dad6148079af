"""The least expectation of a form over the distributions that agree with some bets.

This is column generation for probabilistic satisfiability (Jaumard, Hansen and Poggi de Aragao
1991). Floats and a search only propose. Both sides of an answer are then proved exactly:

- from above by a distribution in fractions that agrees with every bet;
- from below by stakes `y >= 0`, since the expectation of the form is at least the least value of
  `form - y @ bets` in any possible world.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.columns.brackets import Bracket, Goal, WorldMixture
from credal_solvers.columns.circuit import Circuit, Form, unit_of
from credal_solvers.columns.herding import herded
from credal_solvers.columns.master import Master
from credal_solvers.columns.presolve import Presolve
from credal_solvers.columns.pricing import Pricer
from credal_solvers.columns.rounds import Rounds
from credal_solvers.runtime.deadline import Deadline, OutOfTime


class Generator:
    """Minima over one set of bets, each started from the columns of the last. Not thread-safe.

    Args:
        circuit: The events and the rules.
        bets: Forms whose expectations must not be negative.
        member: A distribution that agrees with every bet whose slack is not allowed, if known.
        hints: Possible worlds, one a row, that served similar bets. They are the first columns.
    """

    def __init__(
        self,
        circuit: Circuit,
        bets: list[Form],
        member: WorldMixture | None = None,
        hints: Array | None = None,
    ) -> None:
        self._circuit, self._bets, self._hints = circuit, bets, hints
        self._whole = _Program(circuit, bets, member, hints)
        self._reduced, self._kept = self._whole, np.ones(len(bets), bool)

    def feasible(self, deadline: Deadline) -> Bracket:
        """Phase one: whether any distribution agrees with the bets.

        If so, `high` is zero and there is a member. If not, `low` is positive and the stakes lose
        in every world. If no world is possible, `low` is inf.
        """
        presolve = Presolve(self._circuit, self._bets, {})
        program = self._keeping(presolve.kept)
        prices = np.array([1 / unit_of(bet) for bet in program.bets], object)
        reduced = program.solve(self._circuit, {}, prices, Goal(above=0), deadline)
        found = presolve.restored(reduced)
        if found.high == 0:
            program.member, self._whole.member = reduced.member, found.member
        return found

    def least_slack(self, prices: Array, goal: Goal, deadline: Deadline) -> Bracket:
        """The least total price of the bets' slacks. A bet whose price is zero may have none."""
        return self._whole.solve(self._circuit, {}, prices, goal, deadline)

    def minimise(self, circuit: Circuit, form: Form, goal: Goal, deadline: Deadline) -> Bracket:
        """The least expectation of a form, once a member is known.

        The circuit is this generator's, or a copy of it with further nodes.
        """
        presolve = Presolve(circuit, self._bets, form)
        reduced = self._keeping(presolve.kept).solve(circuit, form, None, goal, deadline)
        found = presolve.restored(reduced)
        if found.high <= reduced.high or goal.is_met(found.low, found.high):
            return found
        return self._whole.solve(circuit, form, None, goal, deadline, start=found)

    @property
    def worlds(self) -> Array:
        """The worlds of the last master program on all the bets, one a row."""
        assert self._whole.master is not None
        return self._whole.master.worlds

    @property
    def hints(self) -> Array | None:
        """The worlds in the last bases, if any, for a generator of similar bets."""
        masters = self._whole.master, self._reduced.master
        used = [master.worlds[master.basis().worlds] for master in masters if master]
        return np.vstack(used) if used else None

    def _keeping(self, kept: Array) -> "_Program":
        """The program of the bets in a mask. The last one is kept for similar forms."""
        if kept.all():
            return self._whole
        if (kept != self._kept).any():
            bets, member = list(compress(self._bets, kept)), self._whole.member
            self._reduced, self._kept = _Program(self._circuit, bets, member, self._hints), kept
        return self._reduced


@dataclass
class _Program:
    """Some bets with their master, which is built when it is first needed."""

    circuit: Circuit
    bets: list[Form]
    member: WorldMixture | None
    hints: Array | None
    master: Master | None = None

    def solve(
        self,
        circuit: Circuit,
        form: Form,
        prices: Array | None,
        goal: Goal,
        deadline: Deadline,
        start: Bracket | None = None,
    ) -> Bracket:
        """As `Rounds`. `start` is what is proved already."""
        # The master is put back only at the end, since Ctrl-C could leave it half changed.
        master, self.master = self.master, None
        if master is None:
            master = Master(self.bets, len(self.circuit.nodes))
        pricer = Pricer(circuit, master.tie_breaks)
        if not len(master.worlds):
            stakes = np.full(len(self.bets), Fraction(0))
            try:
                worlds = self._first_worlds(master, pricer, prices is not None, deadline)
            except OutOfTime:  # only a sum of slacks gets here, and that is never negative
                return Bracket(Fraction(0), stakes)
            if not len(worlds):
                return Bracket(math.inf, stakes)
            master.add(worlds, pricer.wiring.on(worlds), np.zeros(len(worlds)))
        elif self.member is not None:
            master.prune(self.member.worlds)
        rounds = Rounds(master, pricer, form, prices, self.member, goal, deadline)
        if start is not None:
            rounds.start_from(start)
        found = rounds.finish(hinted=self.hints is not None)
        self.master = master
        return found

    def _first_worlds(
        self, master: Master, pricer: Pricer, many: bool, deadline: Deadline
    ) -> Array:
        """The first columns, herded if `many` are wanted and there are no hints.

        There are none only if no world is possible.
        """
        known = pricer.any_below({}, 1, deadline) if self.member is None else self.member.worlds
        if self.hints is not None:
            return np.vstack([known, self.hints])
        if not (many and len(known)):
            return known
        count, costs = len(self.bets), np.zeros(len(self.circuit.nodes))
        stakes = np.random.default_rng(0).random(count)
        more = herded(pricer, master, costs, stakes, known[:1], 1, count, deadline)
        return np.vstack([known, more])
