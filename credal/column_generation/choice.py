"""The choice of a program for each question: that of the one part of a model that it needs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

from credal.column_generation.worlds import Worlds
from credal.junction_tree.building import marginals_covering
from credal.junction_tree.cache import ProgramCache, is_small
from credal.junction_tree.marginal_polytope import MarginalPolytope, scopes_of, variables_of
from credal.junction_tree.suitability import suits_cliques
from credal.spaces.cells import Cells, ConditionalGamble
from credal.spaces.expressions import Expression
from credal.spaces.parts import Key, Parts
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

Built = TypeVar("Built")
Columns = MarginalPolytope | Worlds

# Small parts are checked together, up to so many statements.
BATCH = 128
# The programs of this many other parts are kept for later questions.
KEPT_PARTS = 256


class Part(Generic[Built]):
    """Some statements, on the variables that they and a question need.

    Attributes:
        indices: Which statements they are.
        cliques: Their programs on junction trees.
        generated: Their programs on worlds.
    """

    def __init__(
        self,
        space: Space,
        indices: Sequence[int],
        stated: Sequence[Sequence[ConditionalGamble]],
        name: Callable[[int], str],
        build: Callable[[Sequence[int], Any], Built],
    ) -> None:
        self.space, self.indices, self._name = space, indices, name
        self._owners = [at for at in indices for _ in stated[at]]
        self._stated = [use for at in indices for use in stated[at]]
        self.cliques = ProgramCache(space, self._marginals, partial(build, indices))
        self.generated = ProgramCache(space, self._worlds, partial(build, indices))

    def _marginals(self, queries: Sequence[ConditionalGamble], whole: bool) -> MarginalPolytope:
        names = map(self._name, self._owners)
        return marginals_covering(self.space, queries, whole, self._stated, names)

    def _worlds(self, queries: Sequence[ConditionalGamble], whole: bool) -> Any:
        return Worlds(self.space, [*self._stated, *queries])

    def covering(self, query: ConditionalGamble | None = None) -> Built:
        """The program of the statements, in which any query is linear too."""
        cliques = self._statements_suit_cliques if query is None else self.suits_cliques(query)
        return (self.cliques if cliques else self.generated).covering([query] if query else [])[1]

    def thresholds(self, name: str, weight: Expression | None) -> list[Any]:
        """A continuous variable's ends, and the values at which its range is cut."""
        cells = Cells(self.space, [*self._stated, (self.space[name], weight)])
        return [point.at for point in cells.axes[name]]

    def suits_cliques(self, query: ConditionalGamble) -> bool:
        """Whether cliques should answer a query. One that ties nothing new cannot widen them."""
        if self._statements_suit_cliques and all(map(self._is_tied, scopes_of(*query))):
            return True
        return suits_cliques(self.space, self._stated, [query])

    @cached_property
    def _statements_suit_cliques(self) -> bool:
        return suits_cliques(self.space, self._stated)

    def _is_tied(self, scope: frozenset[str]) -> bool:
        """Whether some variables already lie in one clique."""
        return len(scope) <= 1 or any(scope <= other for other in self._scopes[min(scope)])

    @cached_property
    def _scopes(self) -> dict[str, set[frozenset[str]]]:
        holding = defaultdict(set)
        for scope in {scope for use in self._stated for scope in scopes_of(*use)}:
            for name in scope:
                holding[name].add(scope)
        return holding


class Programs(Generic[Built]):
    """The programs of one model, part by part.

    Args:
        space: All the variables.
        stated: For each statement, the gambles that it bounds.
        name: From a statement's index to the words for it in an error.
        build: From the indices of some statements and their `Columns` to a program.
    """

    def __init__(
        self,
        space: Space,
        stated: Sequence[Sequence[ConditionalGamble]],
        name: Callable[[int], str],
        build: Callable[[Sequence[int], Any], Built],
    ) -> None:
        self.space, self._stated = space, stated
        self._arguments = stated, name, build
        self._kept: dict[Key, Part[Built]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Programs, (self.space, *self._arguments)

    @cached_property
    def whole(self) -> Part[Built]:
        """All the statements, on the space itself."""
        return Part(self.space, range(len(self._stated)), *self._arguments)

    @cached_property
    def batches(self) -> list[Part[Built]]:
        """Parts that share no variable, and hold each statement and each rule once."""
        return list(self._batches.values()) or [self.around(())]

    @cached_property
    def _batches(self) -> dict[Key, Part[Built]]:
        keys = () if self._parts is None else self._parts.batches(BATCH)
        return {key: self._part(key) for key in keys}

    def around(self, names: Collection[str]) -> Part[Built]:
        """All that bears on some variables, provided that the other statements are consistent."""
        if self._parts is None:
            return self.whole
        key = self._parts.around(names)
        if (part := self._batches.get(key) or self._kept.get(key)) is None:
            part = self._part(key)
            self._kept = dict([*self._kept.items(), (key, part)][-KEPT_PARTS:])
        return part

    def relevant(self, query: ConditionalGamble | None) -> Part[Built]:
        """All the statements, on the variables that bear on them or on a query."""
        stated = [use for uses in self._stated for use in uses]
        return self.around(_mentioned([*stated, *([query] if query else [])]))

    def sorted(
        self, gambles: Array, given: Expression | None
    ) -> Iterator[tuple[Part[Built], bool, list[int]]]:
        """Parts, whether cliques should answer, and the flat indices of the gambles for each."""
        groups = defaultdict(list)
        for at, gamble in enumerate(gambles.flat):
            part = self.around(variables_of(gamble, given))
            groups[part, part.suits_cliques((gamble, given))].append(at)
        return ((*key, indices) for key, indices in groups.items())

    @cached_property
    def _parts(self) -> Parts | None:
        if is_small(self.space):
            return None
        return Parts(self.space, list(map(_mentioned, self._stated)))

    def _part(self, key: Key) -> Part[Built]:
        assert self._parts is not None
        if (space := self._parts.space(key)) is self.space:
            return self.whole
        return Part(space, self._parts.scopes(key), *self._arguments)


def _mentioned(uses: Iterable[ConditionalGamble]) -> list[str]:
    return sorted({name for use in uses for name in variables_of(*use)})
