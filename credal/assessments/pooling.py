"""The credal set of a pool of experts."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from credal.assessments.checking.checker import Checker
from credal.assessments.checking.methods import bets_on, programs_for
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.assessments.pools import Pool
from credal.assessments.statements import Statement
from credal.assessments.steps import PooledSteps, Steps, tail_of
from credal.column_generation.choice import Columns, Programs
from credal.column_generation.distributions import Distributions, Mixtures
from credal.column_generation.worlds import Worlds
from credal.interval import Interval
from credal.junction_tree.program import CliqueProgram
from credal.sets.base import CredalSet
from credal.sets.large_model import Ends, LargeModel
from credal.sets.unlisted import UnlistedCredalSet
from credal.spaces.expressions import Expression, Variable
from credal.spaces.inputs import levels
from credal_solvers.arithmetic.rationals import Array, nearest
from credal_solvers.arithmetic.rounding import Precision, is_computed
from credal_solvers.lp.cone import hull, mixture
from credal_solvers.lp.polytope import Polytope
from credal_solvers.runtime.parallel import Workers


class PoolSource(NamedTuple):
    """What a pooled set was built from."""

    checker: Checker
    pool: Pool


def pooled(checker: Checker, pool: Pool, steps: Mapping[str, Steps]) -> CredalSet:
    """See `Assessments.credal_set`."""
    statements, boxes = checker.statements, pool.boxes(steps)
    stepped = {at for box in boxes.values() for at in box.steps.indices}
    programs = programs_for(checker.space, statements, partial(_mixed, checker, pool))
    for part in programs.batches:
        if part.space.constraints or not (part.indices and stepped.issuperset(part.indices)):
            part.covering()  # which raises on a loss now, since a credal set is never empty
    rest = (s for at, s in enumerate(statements) if at not in stepped)
    precision = Precision(checker.eps, has_computed_bounds(rest, checker.eps))
    model = PooledModel(programs, precision, boxes)
    model.source = PoolSource(checker, pool)
    return PooledSet(model)


def has_computed_bounds(statements: Iterable[Statement], eps: float) -> bool:
    """Whether any bound looks computed, as `1 - 0.7` does, and so may carry rounding."""
    return is_computed(np.array([b for s in statements for *_, b in s.sides()], object), eps)


class PooledModel(LargeModel):
    """A model that reads the probability of a tail off its p-`boxes`, where it has them."""

    def __init__(
        self, programs: Programs[Any], precision: Precision, boxes: Mapping[str, PooledSteps]
    ) -> None:
        super().__init__(programs, precision)
        self.boxes = boxes

    def bounds(
        self, gambles: Array, signs: Sequence[int], exact: bool, workers: Workers, seconds: float
    ) -> Ends:
        ends = np.empty((len(signs), 2, gambles.size), object if exact else float)
        rest = []
        for at, gamble in enumerate(gambles.flat):
            if (tail := tail_of(gamble)) and (box := self.boxes.get(tail.name)):
                chances = (box.chance(tail, sign) for sign in signs)
                ends[..., at] = [[chance if exact else nearest(chance)] for chance in chances]
            else:
                rest.append(at)
        if rest:
            ends[..., rest] = super().bounds(gambles.ravel()[rest], signs, exact, workers, seconds)
        return [(end[0].reshape(gambles.shape), end[1].reshape(gambles.shape)) for end in ends]


class PooledSet(UnlistedCredalSet):
    """A set that reads quantiles off its model's p-boxes, where that has them."""

    _model: PooledModel

    def _continuous_quantiles(
        self, f: Expression, low: Any, high: Any, exact: bool | None
    ) -> Interval:
        f = self.space.expression(f)
        if not isinstance(f, Variable) or f.name not in self._model.boxes:
            return super()._continuous_quantiles(f, low, high, exact)
        box, ends = self._model.boxes[f.name], []
        for level, sign in (levels(low), 1), (levels(high), -1):
            found = [box.quantile(each, sign) for each in level.flat]
            end = np.array(found if self._is_exact(exact) else list(map(nearest, found)))
            ends.append(end.reshape(level.shape) if level.ndim else end.item())
        return Interval(*ends)


def _mixed(
    checker: Checker, pool: Pool, indices: Sequence[int], columns: Columns
) -> CliqueProgram | Distributions:
    """Mixtures of one measure for each group. With no limit on the weights, that is the hull."""
    bets, inside = None, set(indices)
    if isinstance(columns, Worlds):  # one circuit must serve for all
        bets = bets_on(checker.statements, indices, columns)
    sets: list[Any] = []
    for group in pool.indices(checker.statements):
        group = [at for at in group if at in inside]
        if bets is None:
            own = bets_on(checker.statements, group, columns)
            layers = ZeroLayers.of(own, checker.eps)
        else:
            layers = ZeroLayers.of(bets, checker.eps, np.isin(np.array(indices)[bets.owner], group))
        if layers.loss:
            raise checker.loss_error(group)
        sets.append(layers.measures)
    if isinstance(columns, Worlds):
        if len(sets) == 1:
            return sets[0].distributions
        return Mixtures([each.distributions for each in sets], pool.polytope)
    if len(sets) == 1:
        return sets[0].program()
    cones = [each.polytope.cone for each in sets]
    cone = hull(cones) if pool.weights is None else mixture(cones, pool.cone)
    return CliqueProgram.of(columns, Polytope(cone))
