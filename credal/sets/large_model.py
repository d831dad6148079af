"""A model that answers each question on the parts that it concerns, by the method that suits."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from credal.column_generation.choice import Columns, Part, Programs
from credal.column_generation.distributions import Agreeing
from credal.column_generation.model import ColumnModel
from credal.column_generation.worlds import Worlds
from credal.errors import TooLargeError
from credal.junction_tree import model as junction_tree
from credal.junction_tree.factored import Factored
from credal.junction_tree.marginal_polytope import variables_of
from credal.junction_tree.model import JunctionTreeModel
from credal.junction_tree.program import CliqueProgram
from credal.representations.base import Representation
from credal.spaces.expressions import Event, Expression
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.rounding import EXACT, Precision
from credal_solvers.lp.polytope import Polytope
from credal_solvers.runtime.deadline import Deadline
from credal_solvers.runtime.parallel import Workers

Ends = list[tuple[Array, Array]]


class LargeModel:
    """The measures of some programs, each multiplied by `weight` and normalised.

    It is an `UnlistedModel`, and its methods are documented in `credal.sets.unlisted_model`.
    """

    kind = "polytope"
    lists_small_spaces = True
    source: Any = None  # what the programs were built from, for saving; None if they are vacuous

    def __init__(
        self, programs: Programs[Any], precision: Precision, weight: Expression | None = None
    ) -> None:
        self.space, self.precision = programs.space, precision
        self._programs, self.weight = programs, weight

    @staticmethod
    def vacuous(space: Space, precision: Precision, event: Event | None = None) -> "LargeModel":
        """Every distribution on a space, or on an event of it."""
        return LargeModel(Programs(space, (), str, _unconstrained), precision, event)

    def bounds(
        self, gambles: Array, signs: Sequence[int], exact: bool, workers: Workers, seconds: float
    ) -> Ends:
        def answer(part: Part[Any], cliques: bool, some: Array, deadline: Deadline) -> Ends:
            return self._on(part, cliques).bounds(some, signs, exact, workers, deadline.left)

        return by_parts(self._programs, gambles, self.weight, answer, len(signs), exact, seconds)

    def argmin(self, gamble: Expression, exact: bool, seconds: float) -> Factored:
        return self._for(gamble, self._programs.whole).argmin(gamble, exact, seconds)

    def weighted(self, weight: Expression) -> "LargeModel":
        if isinstance(self.weight, Event) and isinstance(weight, Event):
            weight = self.weight & weight
        elif self.weight is not None:
            weight = self.weight * weight
        model = LargeModel(self._programs, self.precision, weight)
        model.source = self.source
        return model

    def marginal(self, space: Space) -> Representation:
        """By cliques if they fit at all, since only they give the set's constraints."""
        names = [*space.variables, *getattr(self.weight, "variables", ())]
        part = self._programs.whole if space is self.space else self._programs.around(names)
        try:
            return self._on(part, True).marginal(space)
        except TooLargeError:
            if part.suits_cliques((junction_tree.mentioning(space), self.weight)):
                raise
        return self._on(part, False).marginal(space)

    def is_null(self, event: Event, sign: int) -> bool:
        return self._for(event).is_null(event, sign)

    def thresholds(self, name: str) -> list[Any]:
        return self._around(self.space[name]).thresholds(name, self.weight)

    def _around(self, gamble: Expression) -> Part[Any]:
        return self._programs.around(variables_of(gamble, self.weight))

    def _for(
        self, gamble: Expression, part: Part[Any] | None = None
    ) -> JunctionTreeModel | ColumnModel:
        part = part or self._around(gamble)
        return self._on(part, part.suits_cliques((gamble, self.weight)))

    def _on(self, part: Part[Any], cliques: bool) -> JunctionTreeModel | ColumnModel:
        if cliques:
            return JunctionTreeModel(part.cliques, self.precision, self.weight)
        return ColumnModel(part.generated, self.precision, self.weight)


def by_parts(
    programs: Programs[Any],
    gambles: Array,
    given: Expression | None,
    answer: Callable[[Part[Any], bool, Array, Deadline], Ends],
    count: int,
    exact: bool,
    seconds: float,
) -> Ends:
    """So many pairs of inner and outer ends, from an `answer` for each part's own gambles."""
    deadline, waiting = Deadline(seconds), gambles.size
    ends = np.empty((count, 2, gambles.size), object if exact else float)
    for part, cliques, own in programs.sorted(gambles, given):
        share = deadline.share(len(own) / waiting)
        ends[..., own], waiting = (
            answer(part, cliques, gambles.ravel()[own], share),
            waiting - len(own),
        )
    return [(inner.reshape(gambles.shape), outer.reshape(gambles.shape)) for inner, outer in ends]


def is_possible(space: Space, event: Event) -> bool:
    """Whether an event holds at some outcome."""
    return not LargeModel.vacuous(space, EXACT).is_null(event, -1)


def subspace(space: Space, names: Sequence[str]) -> Space:
    """The joint values of some variables that the space's logical constraints allow."""
    part = Space.product(**{name: space[name].values for name in names})
    if not space.constraints or part.continuous:
        return part
    possible = LargeModel.vacuous(space, EXACT).marginal(part).support
    return part if possible.all() else part.where(possible)


def _unconstrained(statements: Sequence[int], columns: Columns) -> CliqueProgram | Agreeing:
    if isinstance(columns, Worlds):
        return Agreeing(columns.encoding, ())
    return CliqueProgram.of(columns, Polytope(columns.cone))
