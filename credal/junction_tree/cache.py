"""Linear programs on junction trees, kept for any further query that their cliques cover."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np

from credal.junction_tree.marginal_polytope import MarginalPolytope
from credal.junction_tree.program import CliqueProgram
from credal.junction_tree.tree import DENSE_OUTCOMES
from credal.spaces.alignment import holds_labelled
from credal.spaces.cells import ConditionalGamble
from credal.spaces.expressions import Expression
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import Workers

Built = TypeVar("Built")

KEPT_PROGRAMS = 4
# The most queries about one variable that are planned into one new program.
SHARING_QUERIES = 32


class ProgramCache(Generic[Built]):
    """The last few programs of one model. A query that none covers gets a new junction tree.

    Args:
        space: All the variables.
        columns: From some queries, and whether to list the space, to the marginal polytope that
            covers both those queries and the model's own constraints.
        build: From that polytope to the program, or to whatever holds it.
    """

    def __init__(
        self,
        space: Space,
        columns: Callable[[Sequence[ConditionalGamble], bool], MarginalPolytope],
        build: Callable[[MarginalPolytope], Built],
    ) -> None:
        self.space, self._columns, self._build = space, columns, build
        self._kept: tuple[tuple[MarginalPolytope, Built], ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return ProgramCache, (self.space, self._columns, self._build)

    def covering(
        self, uses: Sequence[ConditionalGamble] = (), whole: bool = False
    ) -> tuple[MarginalPolytope, Built]:
        """The narrowest program in which `uses` are linear. With `whole`, one on the outcomes."""
        if whole and not is_small(self.space):  # kept apart, as it is too wide for other queries
            return self._whole
        fit = [built for built in self._kept if all(map(built[0].covers, uses))]
        if not fit:
            fit = [self._built(uses, is_small(self.space))]
            self._kept = (*fit, *self._kept[: KEPT_PROGRAMS - 1])
        return min(fit, key=lambda built: built[0].width)

    @cached_property
    def _whole(self) -> tuple[MarginalPolytope, Built]:
        return self._built((), whole=True)

    def _built(
        self, uses: Sequence[ConditionalGamble], whole: bool
    ) -> tuple[MarginalPolytope, Built]:
        marginals = self._columns(uses, whole)
        return marginals, self._build(marginals)

    def expectations(
        self,
        gambles: Array,
        given: Expression | None,
        program_of: Callable[[Built], CliqueProgram],
        signs: Sequence[int],
        exact: bool,
        workers: Workers,
    ) -> list[Array]:
        """For each sign, the lower (1) or upper (-1) expectations of expressions times `given`."""
        waiting = {at: (gamble, given) for at, gamble in enumerate(gambles.flat)}
        ends = [np.empty(len(waiting), object if exact else float) for _ in signs]
        while waiting:
            marginals, built = self.covering(_planned_together(list(waiting.values())))
            covered = [at for at, use in waiting.items() if marginals.covers(use)]
            uses, program = [waiting.pop(at) for at in covered], program_of(built)
            for end, sign in zip(ends, signs, strict=True):
                end[covered] = program.expectations(uses, sign, exact, workers)
        return [end.reshape(gambles.shape) for end in ends]


def _planned_together(uses: Sequence[ConditionalGamble]) -> Sequence[ConditionalGamble]:
    """The first query and, if it is about a single variable, a few more about that variable.

    Those only add thresholds to its range. Any others together could need far larger cliques than
    each needs alone.
    """
    names = uses[0][0].variables.keys()
    alike = (use for use in uses if use[0].variables.keys() == names)
    return list(islice(alike, SHARING_QUERIES if len(names) == 1 else 1))


def is_small(space: Space) -> bool:
    """Whether listing its outcomes is as quick as a junction tree."""
    return space.combinations <= DENSE_OUTCOMES or (space.listable and len(space.variables) == 1)


def as_expressions(space: Space, f: Any) -> Array | None:
    """An expression, or nested lists of them, as an array of objects. None for any other gamble."""
    is_empty = isinstance(f, set | frozenset) and not f
    if isinstance(f, Expression) or is_empty or space.is_constant(f):
        single = np.empty((), dtype=object)
        single[()] = space.expression(f)
        return single
    # A list of numbers alone has a payoff for each outcome.
    if not isinstance(f, list | tuple) or not holds_labelled(f):
        return None
    parts = [part for each in f if (part := as_expressions(space, each)) is not None]
    return np.stack(parts) if len(parts) == len(f) else None
