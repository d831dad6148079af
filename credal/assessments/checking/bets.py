"""Statements as bets, and what a method supplies so that the checks are written once.

A bound `E(f | B) >= l` is the bet `B (f - l)`, which its author accepts (Walley 1991, chapter 6).
The bet is *on* where `B` holds, and is called off elsewhere. A measure agrees with the bound if it
gives the bet a nonnegative expectation.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol, Self

import numpy as np

from credal.assessments.statements import Side, Statement
from credal.spaces.cells import ConditionalGamble
from credal.spaces.expressions import ALWAYS, Event
from credal.spaces.outcomes import reads_back
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.arithmetic.rounding import as_meant, without_remainders


class Refutation(Exception):
    """No measure is left. The arguments are as in a `Loss`."""

    def __init__(self, stakes: Array, tails: Array | None = None) -> None:
        super().__init__(stakes, tails)
        self.stakes, self.tails = stakes, np.zeros(0, bool) if tails is None else tails


@dataclass(frozen=True)
class Loss:
    """Bets for which no measure is left.

    Attributes:
        active: A mask of the bets in the layer that failed.
        stakes: Exact stakes on them that lose wherever one of them is on.
        sure: Whether the stakes lose in every outcome.
        massless_tails: Directions that were ruled out because their cells had no mass.
    """

    active: Array
    stakes: Array
    sure: bool
    massless_tails: Array

    @property
    def culprits(self) -> Array:
        """A mask of bets that suffice for the loss."""
        return self.active if self.massless_tails.any() else self.stakes != 0


class Measures(Protocol):
    """Those that agree with the `active` bets. Arrays have an entry for each bet."""

    @property
    def active(self) -> Array: ...

    @property
    def as_stated(self) -> bool:
        """Whether it is known that no rounding had to be forgiven."""

    def reached(self, bets: Array) -> Array:
        """Which of some bets have a condition that can have positive probability."""

    def refute(self) -> None:
        """Given that no active bet is reached, raise the `Refutation`, unless that is rounding."""

    def ruling_out(self, bets: Array) -> Array:
        """The active bets that keep some bets from being reached."""

    def program(self, given: Event | None = None) -> Any:
        """A `CliqueProgram` or a `ColumnProgram`, given an event that some measure allows."""

    def surely_given(self, given: Event) -> Any:
        """The same if the event's lower probability is plainly positive, and else None."""

    def proof(self, program: Any, bet: int, value: Any) -> tuple[Array, bool]:
        """The bets that hold a bet's gamble to its known bound in one of these programs.

        The flag is false if they rely on other bets to close an infinite tail.
        """


class Bets(ABC):
    """One bet for each bound of each statement. The statements must be `on` the space.

    Attributes:
        owner: For each bet, the index of its statement.
        sign: 1 for a lower bound and -1 for an upper one.
        bounds: The bounds, as `Fraction`s. That of a comparison is zero.
        uses: For each bet `f` and `B`, where `f` of a comparison is the difference.
        second: A mask of the upper bounds that have the quantity of the bet before them.
    """

    def __init__(self, space: Space, statements: Sequence[Statement]) -> None:
        self.space, self.statements = space, statements
        sides = [
            (at, *side) for at, statement in enumerate(statements) for side in statement.sides()
        ]
        self.owner = np.array([at for at, *_ in sides], np.intp)
        self.sign = np.array([1 if side == "lower" else -1 for _, side, *_ in sides], np.intp)
        self.bounds = np.array([bound for *_, bound in sides], dtype=object)
        self.uses = [(quantity.gamble, quantity.given) for _, _, quantity, _ in sides]
        self.second = np.array(
            [
                at > 0 and side[0] == sides[at - 1][0] and side[2] is sides[at - 1][2]
                for at, side in enumerate(sides)
            ],
            bool,
        )
        self._meant: Any = None

    @property
    @abstractmethod
    def size(self) -> int:
        """Roughly how many numbers their program has."""

    @abstractmethod
    def restated(self, statements: Sequence[Statement]) -> "Bets":
        """Those of statements that differ from these only in their bounds."""

    @abstractmethod
    def measures(self, eps: float, active: Array, excluded: Sequence[Event] = ()) -> Measures:
        """Those that agree with the active bets and vanish on some events, or a `Refutation`."""

    @abstractmethod
    def is_possible(self, event: Event) -> bool:
        """Whether an event holds at some outcome."""

    @abstractmethod
    def least_loss(self, stakes: Array, loss: Loss) -> Fraction:
        """The least that stakes lose: in any outcome if the loss is sure, else where one is on.

        Where the search for it cannot finish, it is a proved lower bound.
        """

    def __len__(self) -> int:
        return len(self.owner)

    def side(self, bet: int) -> Side:
        """Which bound of its statement a bet is."""
        return "lower" if self.sign[bet] > 0 else "upper"

    def events_on(self, bets: Array) -> list[Event]:
        """The conditions of the bets in a mask."""
        givens = {self.uses[bet][1]: None for bet in np.flatnonzero(bets)}
        return [ALWAYS if given is None else given for given in givens]

    def equalities(self, active: Array) -> Array:
        """A mask of the lower bounds that equal the upper bound after them."""
        same = self.second & active & np.roll(active, 1) & (self.bounds == np.roll(self.bounds, 1))
        return np.roll(same, -1)

    def as_meant(self, eps: float) -> Self:
        """With bounds such as `1 - 0.7` read as 0.3, if all are within `eps` of round numbers."""
        if eps and self._meant is None:
            floating = np.array([reads_back(bound) for bound in self.bounds], bool)
            stated = floats(self.bounds[floating])
            events = np.array([isinstance(gamble, Event) for gamble, _ in self.uses], bool)
            cleaned = np.where(events[floating], without_remainders(stated, eps), stated)
            (meant,), _ = as_meant([cleaned], eps, len(self))
            self._meant = self
            if (meant != stated).any():
                bounds = self.bounds.copy()
                bounds[floating] = fractions(meant)
                self._meant = self.with_bounds(bounds)
        return self._meant if eps else self

    def with_bounds(self, bounds: Array) -> Self:
        """The same, with bounds that are taken as they were meant."""
        other = copy.copy(self)
        vars(other).update(bounds=bounds, _meant=other)
        return other


def stated_gambles(statement: Statement) -> list[ConditionalGamble]:
    """What a statement bounds."""
    quantities = {id(quantity): quantity for _, quantity, _ in statement.sides()}
    return [(quantity.gamble, quantity.given) for quantity in quantities.values()]
