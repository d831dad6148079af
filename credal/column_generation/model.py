"""A set of distributions whose bounds are found by column generation."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from credal.column_generation.distributions import Distributions
from credal.column_generation.patience import PATIENCE, Patience
from credal.column_generation.program import ColumnProgram, enclosed, goal_for
from credal.column_generation.scenarios import Scenarios
from credal.interval import Interval
from credal.junction_tree.cache import ProgramCache
from credal.representations.base import Representation, Traits
from credal.spaces.expressions import Event, Expression, Sum, Term
from credal.spaces.outcome_events import outcome_events
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, floats, fractions, nearest
from credal_solvers.arithmetic.rounding import Precision
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.deadline import Deadline
from credal_solvers.runtime.parallel import Workers


class ColumnModel:
    """The members of some sets of distributions, each multiplied by `weight` and normalised.

    Its methods are those of `credal.sets.unlisted_model`.
    """

    def __init__(
        self, programs: ProgramCache[Distributions], precision: Precision, weight: Expression | None
    ) -> None:
        self.space, self.precision = programs.space, precision
        self._programs, self._weight = programs, weight

    def _covering(self, gambles: Sequence[Expression]) -> tuple[Any, ColumnProgram]:
        worlds, distributions = self._programs.covering([(g, self._weight) for g in gambles])
        return worlds, ColumnProgram(distributions, self._weight)

    def bounds(
        self, gambles: Array, signs: Sequence[int], exact: bool, workers: Workers, seconds: float
    ) -> list[tuple[Array, Array]]:
        deadline = Deadline(seconds)
        if self.space.continuous:  # comparisons may not all fit on one set of cells
            programs = [self._covering([gamble])[1] for gamble in gambles]
        else:
            programs = [self._covering([])[1]] * len(gambles)
        return enclosed(list(zip(programs, gambles, strict=True)), signs, exact, deadline)

    def argmin(self, gamble: Expression, exact: bool, seconds: float) -> Scenarios:
        return self.attained(gamble, exact, seconds)[1]

    def attained(self, gamble: Expression, exact: bool, seconds: float) -> tuple[Any, Scenarios]:
        """The lower expectation, and a member that attains it."""
        (worlds, program), goal = self._covering([gamble]), goal_for(exact)
        found = program.minimum(gamble, 1, goal.rtol, patience := Patience(seconds))
        if not goal.is_met(found.low, found.high):
            raise patience.unresolved(Interval(nearest(found.low), nearest(found.high)))
        assert found.member is not None
        outcomes, masses = worlds.outcomes(found.member.worlds), found.member.masses.fractions()
        if self._weight is not None:
            masses = masses * self._weight.payoffs(outcomes).array(exact=True)
        masses = masses / masses.sum()
        member = Scenarios(self.space, outcomes, masses if exact else floats(masses))
        return found.high if exact else nearest(found.high), member

    def marginal(self, space: Space) -> "Projection":
        return Projection(self, space)

    def is_null(self, event: Event, sign: int) -> bool:
        program = self._covering([event])[1]
        if sign < 0 or self._weight is None:
            both = event if self._weight is None else event * self._weight
            return ColumnProgram(program.distributions, both).is_null(sign)
        return bool(program.solved(event, 1, 0.5).high == 0)


class Projection(Representation):
    """The marginal of a model on a few variables. It has bounds, but no list of constraints."""

    kind = "marginal of a large model"
    traits = Traits(closed_form=False, two_monotone=False, sums_of_data=False)

    def __init__(self, model: ColumnModel, space: Space) -> None:
        super().__init__(len(space), (), model.precision)
        self._model, self._names = model, list(space.variables)
        self._codes = tuple(map(space.outcomes.codes, self._names))
        self._events = outcome_events(space)

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        found = [self._attained(fractions(row), False) for row in gambles.reshape(-1, self.n)]
        values = np.array([value for value, _ in found]).reshape(gambles.shape[:-1])
        return values, np.array([p for _, p in found]).reshape(gambles.shape) if members else None

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        value, point = self._attained(gamble, True)
        return value, point if member else None

    @cached_property
    def support(self) -> Array:
        return np.array([not self._model.is_null(event, -1) for event in self._events])

    def _attained(self, payoffs: Array, exact: bool) -> tuple[Any, Array]:
        terms = (Term(Fraction(p), (e,)) for p, e in zip(payoffs, self._events, strict=True) if p)
        value, member = self._model.attained(Sum(tuple(terms)), exact, PATIENCE)
        return value, member.marginal(*self._names)[self._codes]
