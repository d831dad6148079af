"""The questions that can be asked of some statements, and the programs that answer them."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import Any

from credal.assessments.checking.chains import Chains
from credal.assessments.checking.coherence import tightenings
from credal.assessments.checking.conflicts import Conflict, conflict_in, dutch_book
from credal.assessments.checking.extension import williams_program
from credal.assessments.checking.methods import bets_on, programs_for
from credal.assessments.checking.verdicts import DutchBook, Tightening, Verdict
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.assessments.independence.links import mentioned
from credal.assessments.references import conflict_lines
from credal.assessments.statements import Statement
from credal.column_generation.choice import Columns, Part, Programs
from credal.column_generation.program import enclosed
from credal.common.progress import Progress
from credal.errors import SureLossError, UnresolvedError
from credal.interval import Interval
from credal.junction_tree.cache import as_expressions, is_small
from credal.junction_tree.marginal_polytope import variables_of
from credal.sets.bounds import SEARCH_SECONDS
from credal.sets.large_model import Ends, by_parts
from credal.sets.unlisted import resolved
from credal.spaces.expressions import Event
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, nearest
from credal_solvers.arithmetic.rounding import epsilon
from credal_solvers.runtime.deadline import Deadline
from credal_solvers.runtime.parallel import Workers


class Checker:
    """Statements that are `on` a space, in either exact or float arithmetic.

    Attributes:
        eps: The rounding that is forgiven, which is zero if `exact`.
    """

    def __init__(self, space: Space, statements: Sequence[Statement], exact: bool) -> None:
        self.space, self.statements, self.exact = space, statements, exact
        self.eps = 0.0 if exact else _precision(statements)

    @cached_property
    def _programs(self) -> Programs[ZeroLayers]:
        return programs_for(
            self.space, self.statements, partial(_layers, self.statements, self.eps)
        )

    def take(self, indices: Iterable[int]) -> "Checker":
        """For the statements at some indices."""
        return Checker(self.space, [self.statements[at] for at in indices], self.exact)

    @property
    def parts(self) -> Iterator[tuple[Sequence[int], ZeroLayers]]:
        """The indices of statements that share no variable with the rest, and their zero layers."""
        return ((part.indices, part.covering()) for part in self._programs.batches)

    def bearing_on(self, indices: Iterable[int]) -> list[int]:
        """The statements that variables or rules link with some. In a small space, that is all."""
        names = {name for at in indices for name in mentioned(self.statements[at])}
        return list(self._programs.around(names).indices)

    @cached_property
    def chains(self) -> Chains:
        return Chains(self.space, self.statements, self.eps)

    @cached_property
    def _crossing(self) -> tuple[int, ...]:
        """A sure loss that takes no program to find, as between the quantiles of two experts."""
        every = range(len(self.statements))
        return self.chains.sure_crossing(every) if self.space.continuous else ()

    @cached_property
    def _is_plain(self) -> bool:
        """Whether the statements are consistent bounds on separate distribution functions."""
        unruled = self.space.continuous and not self.space.constraints
        return unruled and not self.chains.unsettled(range(len(self.statements)))

    @cached_property
    def _losing(self) -> tuple[Sequence[int], ZeroLayers] | None:
        """A part that incurs a loss, and a sure one if any does."""
        if self._is_plain:
            return None
        losing = [part for part in self.parts if part[1].loss]
        return min(losing, key=lambda part: part[1].measures is not None, default=None)

    @property
    def avoids_sure_loss(self) -> bool:
        if self._crossing:
            return False
        return self._losing is None or self._losing[1].measures is not None

    @property
    def avoids_partial_loss(self) -> bool:
        return not self._crossing and self._losing is None

    def conflict(self) -> Conflict:
        """A small irreducible conflict, which is empty if there is no loss."""
        if self._crossing:
            return Conflict(self._crossing, self._crossing)
        if self._losing is None:
            return Conflict()
        indices, layers = self._losing
        assert layers.loss is not None
        try:
            found = conflict_in(layers.bets, layers.loss, self.eps)
        except UnresolvedError as error:
            words = f"the statements conflict, but which ones is not known. For a subset: {error}"
            raise UnresolvedError(words, error.enclosure) from None
        return Conflict(*(tuple(indices[at] for at in own) for own in found))

    def check(
        self, workers: Workers = None
    ) -> tuple[Verdict, DutchBook | None, tuple[Tightening, ...]]:
        """The verdict, the Dutch book after a loss, and else the bounds that can be tightened."""
        if not self.avoids_partial_loss:
            conflict, staked = self.conflict()
            verdict = Verdict(self.avoids_sure_loss, False, False, conflict)
            return verdict, dutch_book(self.space, self.statements, staked, self.eps), ()
        if self._is_plain and self.chains.attained():
            return Verdict(True, True, True, ()), None, ()
        with Progress("Checking bounds", sum(len(part[1].bets) for part in self.parts)) as progress:
            found = [
                tightening
                for indices, layers in self.parts
                for tightening in tightenings(layers, indices, self.eps, workers, progress)
            ]
        tightened = tuple(sorted(found, key=lambda bound: (bound.statement, bound.side)))
        return Verdict(True, True, not tightened, ()), None, tightened

    def natural_extension(
        self,
        f: Any,
        given: Event | None = None,
        workers: Workers = None,
        seconds: float = SEARCH_SECONDS,
    ) -> Interval:
        """The Williams extension to a gamble, or to a batch of them."""
        space, exact, signs = self.space, self.exact, (1, -1)
        if is_small(space) or (gambles := as_expressions(space, f)) is None:
            gambles = space.gamble(f, exact)
            shape, rows = gambles.shape[:-1], gambles.reshape(-1, gambles.shape[-1])
            rows = rows if given is None else rows * space.gamble(given, exact)
            program = self._williams(given, self._programs.whole.cliques.covering(whole=True)[1])
            ends = [program.extremes(rows, sign, workers).reshape(shape) for sign in signs]
            return Interval(*(end if end.ndim else end.item() for end in ends))
        search = partial(self.extension, gambles, given, workers)
        return Interval(*resolved(search, signs, exact, seconds))

    def extension(
        self, gambles: Array, given: Event | None, workers: Workers, seconds: float
    ) -> Ends:
        """The inner and outer ends of the Williams extension to an array of expressions."""
        exact, signs = self.exact, (1, -1)
        program_of = partial(self._williams, given)

        def answer(part: Part[ZeroLayers], cliques: bool, some: Array, deadline: Deadline) -> Ends:
            if cliques:
                ends = part.cliques.expectations(some, given, program_of, signs, exact, workers)
                return [(end, end) for end in ends]
            program_for = cache(program_of)
            programs = [(program_for(part.generated.covering([(f, given)])[1]), f) for f in some]
            return enclosed(programs, signs, exact, deadline)

        # A query's own program shows a loss only among the statements that bear on it.
        parts = (self._programs.around(variables_of(f, given)) for f in gambles.flat)
        if not any(part is self._programs.whole for part in parts):
            self.check_consistent()
        return by_parts(self._programs, gambles, given, answer, len(signs), exact, seconds)

    def _williams(self, given: Event | None, layers: ZeroLayers) -> Any:
        if layers.loss:
            raise self.loss_error(range(len(self.statements)))
        return williams_program(layers, given, self.eps)[0]

    def check_consistent(self) -> None:
        """Raise `SureLossError` on a sure or a partial loss."""
        if not self.avoids_partial_loss:
            raise self.loss_error(range(len(self.statements)))

    def loss_error(self, among: Sequence[int]) -> SureLossError:
        """The error that names a conflict among the statements at some indices."""
        part = self if len(among) == len(self.statements) else self.take(among)
        conflict = [among[at] for at in part.conflict().members]
        kind = "partial" if part.avoids_sure_loss else "sure"
        lines = "\n".join(conflict_lines(self.statements, conflict))
        return SureLossError(f"{kind} loss. {lines}", conflict)


def _precision(statements: Sequence[Statement]) -> float:
    bounds = [nearest(b) for s in statements for b in (s.lower, s.upper) if isinstance(b, Fraction)]
    return max([epsilon(bounds), *(statement.eps for statement in statements)])


def _layers(
    statements: Sequence[Statement], eps: float, indices: Sequence[int], columns: Columns
) -> ZeroLayers:
    return ZeroLayers.of(bets_on(statements, indices, columns), eps)
