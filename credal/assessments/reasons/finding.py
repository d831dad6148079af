"""From a question to its reasons, by linear programs where they can give them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from credal.assessments.checking.checker import Checker
from credal.assessments.checking.methods import bets_for
from credal.assessments.independence import AssessedNetwork, Independence
from credal.assessments.pooling import has_computed_bounds, pooled
from credal.assessments.pools import Pool
from credal.assessments.reasons.danskin import LinearEnd
from credal.assessments.reasons.differences import Trials, TriedEnd
from credal.assessments.reasons.importance import plain_rates
from credal.assessments.reasons.moves import Bound, End, bounds_of
from credal.assessments.reasons.multipliers import Program, Unsettled
from credal.assessments.reasons.result import Reason, Reasons, ranked
from credal.assessments.statements import Quantity, Statement
from credal.assessments.steps import steps_in
from credal.interval import Interval
from credal.sets.base import CredalSet
from credal_solvers.arithmetic.rationals import nearest
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.solver_choice import fixed_solver

# A change is more than the rounding of computed bounds if it is this many times their precision.
PLAINLY = 1000


@dataclass(frozen=True)
class Explanation:
    """The work of `Assessments.why`.

    Attributes:
        checker: All the statements. Those that are not relevant must be consistent.
        relevant: The indices of those that bear on the quantity.
        pool: How the experts are combined.
        quantity: What is bounded.
        natural: Whether a condition that may be null takes the natural rule.
        assume: Under independence, what gives the network of some statements.
        seconds: The time for each search.
    """

    checker: Checker
    relevant: Sequence[int]
    pool: Pool
    quantity: Quantity
    natural: bool
    assume: Callable[[Sequence[Statement]], Independence] | None
    seconds: float

    @fixed_solver()  # where bounds tie, which of them a proof uses depends on the solver
    def reasons(self) -> Reasons:
        ends = (
            () if abs(end) == math.inf else ranked(self._of_end(sign, end), self._all, sign)
            for sign, end in zip((1, -1), self._bounds, strict=True)
        )
        return Reasons(self.quantity, self._bounds, *ends, statements=tuple(self._all))

    @property
    def _all(self) -> Sequence[Statement]:
        return self.checker.statements

    @cached_property
    def _bounds(self) -> Interval:
        return self._answer(self._statements)

    @cached_property
    def _statements(self) -> list[Statement]:
        return [self._all[at] for at in self.relevant]

    @cached_property
    def _groups(self) -> list[list[int]]:
        return self.pool.indices(self._statements)

    def _answer(self, statements: Sequence[Statement]) -> Interval:
        """The bounds on the quantity."""
        gamble, given, seconds = self.quantity.gamble, self.quantity.given, self.seconds
        checker = Checker(self.checker.space, statements, self.checker.exact)
        model = self._model(checker)
        if not self._is_natural(model):
            model = model if given is None else model.condition(given)
            return model.bounds(gamble, seconds=seconds)
        found = [
            checker.take(group).natural_extension(gamble, given, seconds=seconds)
            for group in self.pool.indices(statements)
        ]
        return Interval(min(each.lower for each in found), max(each.upper for each in found))

    def _model(self, checker: Checker) -> CredalSet:
        space, statements = checker.space, checker.statements
        if self.assume:
            return AssessedNetwork(space, self.assume(statements))
        return pooled(checker, self.pool, steps_in(space, statements, checker.eps))

    def _is_natural(self, model: CredalSet) -> bool:
        """Whether the natural rule is wanted, and the condition can have probability zero."""
        if not self.natural or (given := self.quantity.given) is None:
            return False
        if isinstance(model, AssessedNetwork):
            return model.may_exclude(given)
        return bool(model.lower(given, seconds=self.seconds) == 0)

    @cached_property
    def _takes_natural_rule(self) -> bool:
        return self.natural and self._is_natural(self._model(self.checker.take(self.relevant)))

    @cached_property
    def _trials(self) -> Trials:
        heard = sorted(set().union(*self._groups))
        bounds = bounds_of(self._statements, heard)
        return Trials(self._statements, bounds, self._answer, self._bounds, self.checker.eps)

    @cached_property
    def _programs(self) -> list[Program]:
        """One for each group, or none if the end is not the value of linear programs."""
        space, query = self.checker.space, (self.quantity.gamble, self.quantity.given)
        if self.assume or self._takes_natural_rule:
            return []
        bets = (bets_for(space, [self._statements[at] for at in g], query) for g in self._groups)
        with suppress(Unsettled):
            return [Program(own.as_meant(self.checker.eps), query, self.seconds) for own in bets]
        return []

    def _of_end(self, sign: int, value: Any) -> list[Reason]:
        """Its reasons: from exact programs if those reproduce its value, and else by trials."""
        known = {}
        if self.assume and not self._takes_natural_rule:
            question = self.quantity, sign, self.seconds
            known = plain_rates(self.checker.space, self._statements, self.assume, *question)
        tried = TriedEnd(self._trials, sign, known)
        if self._programs:
            eps = self.checker.eps
            finest = PLAINLY * eps if eps and has_computed_bounds(self._statements, eps) else 0.0
            bounds = [bounds_of(self._statements, group) for group in self._groups]
            with suppress(Unsettled):
                end = LinearEnd(self._programs, bounds, self.pool, sign, finest, tried)
                if math.isclose(nearest(end.value), value, rel_tol=4 * RTOL):
                    return list(self._listed(end, sign))
        return list(self._listed(tried, sign))

    def _listed(self, end: End, sign: int) -> Iterator[Reason]:
        for bound in self._with_twins(set(end.holders())):
            tightened, loosened = (
                None if rate is None else nearest(sign * bound.sign * rate) + 0.0
                for rate in end.rates(bound)
            )
            rising, falling = (tightened, loosened) if bound.sign > 0 else (loosened, tightened)
            yield Reason(self.relevant[bound.statement], bound.side, rising, falling)

    def _with_twins(self, holders: set[Bound]) -> list[Bound]:
        """With each bound that says the very same as a holder in its group."""
        found = set(holders)
        for group in self._groups:
            if {bound.statement for bound in holders}.isdisjoint(group):
                continue
            alike = defaultdict(set)
            for at in group:
                for side, quantity, number in self._statements[at].sides():
                    alike[side, number, str(quantity)].add(Bound(at, side))
            found.update(*(twins for twins in alike.values() if twins & holders))
        return sorted(found)
