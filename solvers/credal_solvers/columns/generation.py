"""The least expectation of a form over the distributions that agree with some bets.

This is column generation for probabilistic satisfiability (Jaumard, Hansen and Poggi de Aragao
1991). Floats and a search only propose. Both sides of an answer are then proved exactly:

- from above by a distribution in fractions that agrees with every bet;
- from below by stakes `y >= 0`, since the expectation of the form is at least the least value of
  `form - y @ bets` in any possible world.
"""

import math
from fractions import Fraction

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.columns.brackets import Bracket, Goal, WorldMixture
from credal_solvers.columns.circuit import Circuit, Form, unit_of
from credal_solvers.columns.herding import herded
from credal_solvers.columns.master import Master
from credal_solvers.columns.pricing import Pricer
from credal_solvers.columns.rounds import Rounds
from credal_solvers.runtime.deadline import Deadline, OutOfTime


class Generator:
    """Minima over one set of bets, each started from the columns of the last. Not thread-safe.

    Attributes:
        member: A distribution that agrees with every bet whose slack is not allowed, if known.
    """

    def __init__(
        self, circuit: Circuit, bets: list[Form], member: WorldMixture | None = None
    ) -> None:
        self._circuit, self._bets, self.member = circuit, bets, member
        self._master: Master | None = None

    def feasible(self, deadline: Deadline) -> Bracket:
        """Phase one: whether any distribution agrees with the bets.

        If so, `high` is zero and there is a member. If not, `low` is positive and the stakes lose
        in every world. If no world is possible, `low` is inf.
        """
        prices = np.array([1 / unit_of(bet) for bet in self._bets], object)
        found = self._solve(self._circuit, {}, prices, Goal(above=0), deadline)
        self.member = found.member if found.high == 0 else None
        return found

    def least_slack(self, prices: Array, goal: Goal, deadline: Deadline) -> Bracket:
        """The least total price of the bets' slacks. A bet whose price is zero may have none."""
        return self._solve(self._circuit, {}, prices, goal, deadline)

    def minimise(self, circuit: Circuit, form: Form, goal: Goal, deadline: Deadline) -> Bracket:
        """The least expectation of a form, once there is a `member`.

        The circuit is this generator's, or a copy of it with further nodes.
        """
        return self._solve(circuit, form, None, goal, deadline)

    @property
    def worlds(self) -> Array:
        """The worlds of the last master program, one a row."""
        assert self._master is not None
        return self._master.worlds

    def _solve(
        self, circuit: Circuit, form: Form, prices: Array | None, goal: Goal, deadline: Deadline
    ) -> Bracket:
        # The master is put back only at the end, since Ctrl-C could leave it half changed.
        master, self._master = self._master, None
        if master is None:
            master = Master(self._bets, len(self._circuit.nodes))
        pricer = Pricer(circuit, master.tie_breaks)
        if not len(master.worlds):
            stakes = np.full(len(self._bets), Fraction(0))
            try:
                worlds = self._first_worlds(master, pricer, prices is not None, deadline)
            except OutOfTime:  # only a sum of slacks gets here, and that is never negative
                return Bracket(Fraction(0), stakes)
            if not len(worlds):
                return Bracket(math.inf, stakes)
            master.add(worlds, pricer.wiring.on(worlds), np.zeros(len(worlds)))
        elif self.member is not None:
            master.prune(self.member.worlds)
        found = Rounds(master, pricer, form, prices, self.member, goal, deadline).finish()
        self._master = master
        return found

    def _first_worlds(
        self, master: Master, pricer: Pricer, many: bool, deadline: Deadline
    ) -> Array:
        """The first columns, herded if `many`. There are none only if no world is possible."""
        known = pricer.any_below({}, 1, deadline) if self.member is None else self.member.worlds
        if not (many and len(known)):
            return known
        count, costs = len(self._bets), np.zeros(len(self._circuit.nodes))
        stakes = np.random.default_rng(0).random(count)
        more = herded(pricer, master, costs, stakes, known[:1], 1, count, deadline)
        return np.vstack([known, more])
