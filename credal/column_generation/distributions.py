"""Sets of distributions on worlds: those that agree with some bets, and mixtures of such sets."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from threading import Lock
from typing import Any, NamedTuple, Protocol

import numpy as np

from credal.column_generation.encoding import Encoding
from credal.column_generation.patience import Patience
from credal_solvers.arithmetic.rationals import Array, Ratios
from credal_solvers.columns.brackets import Bracket, Goal, WorldMixture
from credal_solvers.columns.circuit import (
    TRUE,
    Circuit,
    Form,
    Wiring,
    combination,
    indicator,
    scaled,
    span,
)
from credal_solvers.columns.generation import Generator
from credal_solvers.columns.relaxation import relaxed
from credal_solvers.lp.polytope import Polytope
from credal_solvers.runtime.deadline import Deadline

# A value is plainly more than rounding if it is this many times the rounding of any bet.
ROUNDING_MARGIN = 10**6
# The relaxation is solved in floats, so a smaller loss might not be proved a second time.
RELAXED_LOSS = 1e-6


class Refuted(Exception):
    """No distribution agrees with some bets. The exact `stakes` on them lose in every outcome."""

    def __init__(self, stakes: Array) -> None:
        super().__init__(stakes)
        self.stakes = stakes


class Bet(NamedTuple):
    """A gamble whose expectation is not negative.

    Attributes:
        gain: The gamble.
        rounding: How far it could be from what was meant, which is nothing where it is off.
        computed: Whether it is known to have rounding, so that it is the first to be doubted.
    """

    gain: Form
    rounding: Form
    computed: bool


class Distributions(Protocol):
    """A nonempty set.

    Attributes:
        encoding: Of the rules and the bets. A query adds to a copy.
        doubt: A probability above this is plainly more than rounding.
    """

    encoding: Encoding
    doubt: Fraction

    def minimise(self, circuit: Circuit, form: Form, goal: Goal, deadline: Deadline) -> Bracket:
        """The least expectation of a form, until the goal is met or the time is up."""


class Agreeing:
    """The distributions that agree with some bets. It is safe to share between threads.

    Rounding neither destroys a possibility nor creates one. Bets that conflict only by their
    rounding are loosened by it, and a minimum that the rounding of its proof explains is zero.

    `hints` are those of a set with the same encoding and nearly the same bets.

    Raises:
        Refuted: If there is none.
    """

    def __init__(self, encoding: Encoding, bets: Sequence[Bet], hints: Array | None = None) -> None:
        self.encoding, self._bets, self._lock = encoding, bets, Lock()
        self._rounded = np.array([bet.computed for bet in bets], bool)
        # Conditional bets that conflict show no loss, but take all mass from their conditions.
        loosened = np.array([b.computed and bool(b.rounding.keys() - {TRUE}) for b in bets], bool)
        while True:
            self.gains = [
                combination([(1, bet.gain), (1, bet.rounding)]) if loose else bet.gain
                for bet, loose in zip(bets, loosened, strict=True)
            ]
            self._generator = Generator(encoding.circuit, self.gains, hints=hints)
            try:
                found = self._generator.feasible(patience := Patience())
            except OverflowError:
                raise patience.unsettled("whether the rules leave any outcome") from None
            if found.low == math.inf:
                raise ValueError("the space's logical constraints leave no outcome")
            if found.high == 0:
                break
            if found.low <= 0:
                found = _relaxed_refutation(encoding.circuit, self.gains)
            if found.low <= 0:
                raise patience.unsettled("whether the statements are consistent")
            suspects = (found.stakes != 0) & ~loosened
            if not suspects.any() or found.low > span(self._rounding(found.stakes))[1]:
                raise Refuted(found.stakes)
            loosened |= suspects & self._rounded if (suspects & self._rounded).any() else suspects
        self._rounded |= loosened
        roundings = (span(bet.rounding)[1] for at, bet in enumerate(bets) if self._rounded[at])
        self.doubt = ROUNDING_MARGIN * max(roundings, default=Fraction(0))
        assert found.member is not None
        self.member: WorldMixture = found.member

    def __reduce__(self) -> tuple[Any, ...]:
        return Agreeing, (self.encoding, self._bets)

    def minimise(self, circuit: Circuit, form: Form, goal: Goal, deadline: Deadline) -> Bracket:
        with self._lock:
            found = self._generator.minimise(circuit, form, goal, deadline)
            if not self._is_rounding(circuit, found):
                return found
            if found.high > 0:
                return replace(found, low=Fraction(0), high=Fraction(0))
            # A small probability that its own lower bound states is kept.
            opposite = self._generator.minimise(circuit, scaled(-1, form), Goal(), deadline)
        if opposite.low != opposite.high:  # out of time, so it is not known to be rounding
            return found
        kept = opposite.low > 0 and not self._is_rounding(circuit, opposite)
        value = -opposite.low if kept else Fraction(0)
        return replace(found, low=value, high=value)

    @property
    def hints(self) -> Array | None:
        """The worlds that served its last search."""
        with self._lock:
            return self._generator.hints

    def _rounding(self, stakes: Array) -> Form:
        return combination(zip(stakes, (bet.rounding for bet in self._bets), strict=True))

    def _is_rounding(self, circuit: Circuit, found: Bracket) -> bool:
        """Whether the rounding of the bets that prove a minimum is all that keeps it from zero."""
        if not (
            self.doubt and found.high and (rounding := self._rounding(found.stakes * self._rounded))
        ):
            return False
        assert found.member is not None
        size = found.member.mean(rounding, Wiring(circuit).on(found.member.worlds))
        return bool(max(abs(found.low), abs(found.high)) <= 2 * size)


class Mixtures:
    """Mixtures of a member of each of some sets with one encoding, by weights from a polytope."""

    def __init__(self, sets: Sequence[Agreeing], weights: Polytope) -> None:
        self._sets, self._weights = sets, weights
        self.encoding, self.doubt = sets[0].encoding, max(each.doubt for each in sets)

    def minimise(self, circuit: Circuit, form: Form, goal: Goal, deadline: Deadline) -> Bracket:
        for own in Goal(goal.rtol, goal.atol), Goal():  # the sets' minima may cancel
            found = [
                each.minimise(circuit, form, own, deadline.share(1 / (len(self._sets) - at)))
                for at, each in enumerate(self._sets)
            ]
            low = self._weights.minimise_exactly(np.array([b.low for b in found], object))[0]
            high, weights = self._weights.minimise_exactly(np.array([b.high for b in found]), True)
            if goal.is_met(low, high) or not deadline.left:
                break
        members = [(w, b.member) for w, b in zip(weights, found, strict=True) if w and b.member]
        masses = Ratios.of(np.concatenate([w * member.masses.fractions() for w, member in members]))
        member = WorldMixture(np.vstack([member.worlds for _, member in members]), masses)
        return Bracket(low, np.zeros(0, object), high, member)


def _relaxed_refutation(circuit: Circuit, gains: Sequence[Form]) -> Bracket:
    """Stakes that lose at least `low` in every world, from the linear relaxation of the circuit.

    One further variable, when it is on, makes up for any bet's worst loss. If its probability
    cannot be zero, the stakes that prove so lose wherever it is off.
    """
    circuit = circuit.copy()
    circuit.sizes += (2,)
    excused = indicator(circuit.member(len(circuit.sizes) - 1, np.array([False, True])))
    elastic = [combination([(1, gain), (max(-span(gain)[0], 0), excused)]) for gain in gains]
    low, stakes = relaxed(circuit, elastic, excused)
    return Bracket(low if low > RELAXED_LOSS else Fraction(0), stakes)
