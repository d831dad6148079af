"""The rates of both ends, found by moving the bounds and asking again.

Until it reaches a kink, an end changes by `rate * h / (1 + c * h)` when one bound moves by `h`,
since that is a change of rank one in a linear program. So long steps give the rate without the
error of a plain difference quotient, and a further step shows whether a kink lies within them.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from credal.assessments.checking.shrinking import quickxplain
from credal.assessments.reasons.moves import Bound, Rates, is_point, moved, scale_of
from credal.assessments.statements import Statement
from credal.common.progress import Progress
from credal.errors import ImpossibleEvidenceError, SureLossError
from credal.interval import Interval
from credal_solvers.arithmetic.tolerances import RTOL

# The steps that are tried, as shares of a bound's scale.
STEPS = [Fraction(1, 10**digits) for digits in (2, 4, 6, 8)]
# The rounding error of an end, as a share of it.
NOISE = 2e-14
# A bound does not matter if its longest step moves the end by less than this share.
FAINT = 1e-11
# The share by which the changes may miss the formula.
MISFIT = 1e-8
# Fewer bounds than this are not worth trying together.
FEW = 4


class Trials:
    """The bounds on one quantity, with the statements moved.

    Args:
        statements: As they were given.
        bounds: Those that may matter.
        answer: From statements to the bounds on the quantity.
        base: Its answer for these statements.
        eps: The rounding that it forgives.
    """

    def __init__(
        self,
        statements: Sequence[Statement],
        bounds: Sequence[Bound],
        answer: Callable[[Sequence[Statement]], Interval],
        base: Interval,
        eps: float,
    ) -> None:
        self.statements, self.bounds, self.base, self._answer = statements, bounds, base, answer
        self.steps = [step for step in STEPS if step > 100 * eps] or STEPS[:1]
        self._found: dict[Any, Interval | None] = {}

    def scale(self, bound: Bound) -> Fraction:
        return scale_of(self.statements[bound.statement], bound.side)

    def answer(self, bounds: Sequence[Bound], step: Fraction) -> Interval | None:
        """With each of some bounds tightened by a share of its scale. None if that leaves none."""
        if (key := (*bounds, step)) not in self._found:
            statements = moved(self.statements, {b: step * self.scale(b) for b in bounds})
            try:
                self._found[key] = self._answer(statements)
            except (SureLossError, ImpossibleEvidenceError):
                self._found[key] = None
        return self._found[key]


class TriedEnd:
    """An `End` that is the lower (`sign` 1) or the upper (-1) of some trials.

    `known` has the rates that need no trial.
    """

    def __init__(self, trials: Trials, sign: int, known: dict[Bound, Rates] | None = None) -> None:
        self._trials, self._sign, self._rates = trials, sign, dict(known or {})
        self._value = self._end(trials.base)

    def holders(self) -> list[Bound]:
        trials = self._trials
        unknown = [bound for bound in trials.bounds if bound not in self._rates]
        # A single number moves as a whole, which may undo the moves of others.
        pushing = {bound for bound in unknown if is_point(trials.statements[bound.statement])}
        suspects = pushing.union(
            self._moving([bound for bound in unknown if bound not in pushing], 1),
            self._moving(unknown, -1),
        )
        with Progress("Moving bounds", len(suspects)) as progress:
            for bound in sorted(suspects):
                self.rates(bound)
                progress.advance()
        found = {bound for bound, rates in self._rates.items() if rates.matter}
        rest = [bound for bound in trials.bounds if bound not in found]

        # Tied bounds can hold the end together although none moves it alone, so add enough of them.
        def suffice(kept: list[Bound]) -> bool:
            return self._is_still(sorted(set(rest) - set(kept)), -trials.steps[:3][-1])

        return [*found, *quickxplain(suffice, [], rest)]

    def rates(self, bound: Bound) -> Rates:
        if bound not in self._rates:
            self._rates[bound] = Rates(self._rate(bound, 1), self._rate(bound, -1))
        return self._rates[bound]

    def _moving(self, bounds: list[Bound], direction: int) -> Iterator[Bound]:
        """Those that may move the end. If several do not together, then none does alone."""
        if len(bounds) < FEW:
            yield from bounds
        elif not self._is_still(bounds, direction * self._trials.steps[0]):
            yield from self._moving(bounds[: len(bounds) // 2], direction)
            yield from self._moving(bounds[len(bounds) // 2 :], direction)

    def _is_still(self, bounds: Sequence[Bound], step: Fraction) -> bool:
        return abs(self._change(bounds, step)) <= FAINT * abs(self._value)

    def _rate(self, bound: Bound, direction: int) -> float | None:
        for step in self._trials.steps:
            if (rate := self._fitted(bound, direction * step)) is not None:
                return float(f"{rate / self._trials.scale(bound):.10g}")  # the rest is noise
        # Changes that fit no formula may be no more than the error of nine digits.
        change = self._change([bound], direction * self._trials.steps[0])
        return 0.0 if abs(change) <= 2 * RTOL * abs(self._value) else None

    def _fitted(self, bound: Bound, step: Fraction) -> float | None:
        """The rate for a share of the bound's scale, unless the end has a kink within the step."""
        h, noise = float(step), NOISE * abs(self._value)
        if not math.isfinite(whole := self._change([bound], step)):
            return None
        if abs(whole) <= (FAINT * abs(self._value) if abs(step) == STEPS[0] else noise):
            return 0.0
        half = self._change([bound], step / 2)
        if abs(whole - 2 * half) <= MISFIT * abs(whole) + 4 * noise:
            return whole / h
        if not half or not (quarter := self._change([bound], step / 4)):
            return None
        # The formula makes `h / change` a straight line in `h`, which starts at `1 / rate`.
        far, middle, near = h / whole, h / 2 / half, h / 4 / quarter
        allowed = (MISFIT + 8 * noise / abs(quarter)) * abs(near)
        straight = abs(far - 3 * middle + 2 * near) <= allowed
        start = 2 * near - middle
        return 1 / start if straight and start / near > 0.5 else None

    def _change(self, bounds: Sequence[Bound], step: Fraction) -> float:
        """How far the end moves in, or NaN if there is then no answer."""
        found = self._trials.answer(bounds, step)
        return math.nan if found is None else float(self._end(found) - self._value)

    def _end(self, bounds: Interval) -> Any:
        return bounds.lower if self._sign > 0 else -bounds.upper
