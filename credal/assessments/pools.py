"""Which groups of experts a pool mixes, and with what weights."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from credal.assessments.agreement import maximal_groups
from credal.assessments.checking.checker import Checker
from credal.assessments.references import by_expert
from credal.assessments.statements import Statement
from credal.assessments.steps import PooledSteps, Steps
from credal.representations.base import Representation
from credal.sets.base import CredalSet
from credal.spaces.space import Space
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope

POOLS = "conjunction", "hull", "equal", "maximal"


@dataclass(frozen=True, eq=False)
class Pool:
    """Mixtures of one distribution for each group, which agrees with all of that group's experts.

    Attributes:
        groups: The experts of each. Statements without an expert hold in every group.
        weights: Positive whole numbers in proportion to the groups' weights, the cone of all the
            weights that are allowed, or None if any are.
        chosen: For a cone, the arguments of `within` that gave it.
    """

    groups: Sequence[tuple[str, ...]]
    weights: Array | Cone | None = None
    chosen: tuple[Representation, Array] | None = None

    @staticmethod
    def within(groups: Sequence[tuple[str, ...]], weights: Representation, used: Array) -> "Pool":
        """With any weights in a set, of whose outcomes those marked `used` are the groups."""
        cone = weights.polytope.cone.mapped(Matrix.identity(weights.n).take(used))
        return Pool(groups, cone, (weights, used))

    def indices(self, statements: Sequence[Statement]) -> list[list[int]]:
        """The statements of each group."""
        said = by_expert(statements)
        return [
            sorted(at for who in (None, *group) for at in said.get(who, ()))
            for group in self.groups
        ]

    def boxes(self, steps: Mapping[str, Steps]) -> dict[str, PooledSteps]:
        """The pooled p-box of each variable on which every group agrees within itself."""
        found = {name: PooledSteps(own, self.groups, self.least) for name, own in steps.items()}
        return {name: box for name, box in found.items() if box.consistent}

    @cached_property
    def cone(self) -> Cone:
        """The cone of the weights that are allowed."""
        if self.weights is None:
            return Cone.spanned(Matrix.identity(len(self.groups)))
        if isinstance(self.weights, Cone):
            return self.weights
        return Cone.spanned(Matrix.of(self.weights[:, None] * Fraction(1, self.weights.sum())))

    @cached_property
    def polytope(self) -> Polytope:
        """The weights that sum to one."""
        return Polytope(self.cone)

    def least(self, values: Array) -> Fraction:
        """The least mixture of a whole number for each group."""
        if self.weights is None:
            return Fraction(int(values.min()))
        if isinstance(self.weights, Cone):
            return self.polytope.minimise_exactly(values.astype(object) * Fraction(1))[0]
        return Fraction(self.weights @ values.astype(object), self.weights.sum())


def pool_of(
    checker: Checker,
    pool: Any,
    panel: Sequence[str],
    heard: Collection[str] | None,
    steps: Collection[Steps],
) -> Pool:
    """See `Assessments.credal_set`.

    Args:
        checker: The statements.
        pool: A name, or weights.
        panel: All the experts, some of whom may have no statement here.
        heard: The only experts to pool, or None for all.
        steps: The statements' bounds on distribution functions.
    """
    experts = [name for name in panel if heard is None or name in heard]
    if not isinstance(pool, str):
        return _weighted(pool, panel, experts)
    if pool not in POOLS:
        raise ValueError(f"pool must be {', '.join(map(repr, POOLS))} or weights, not {pool!r}")
    if pool == "conjunction" or not experts:
        return Pool([tuple(experts)])
    if pool == "maximal":
        return Pool(maximal_groups(checker, experts, steps))
    equal = np.ones(len(experts), object)
    return Pool([(name,) for name in experts], equal if pool == "equal" else None)


def _weighted(pool: Any, panel: Sequence[str], heard: Collection[str]) -> Pool:
    """The linear pool of those who are heard and can have weight, in the same proportions."""
    if not isinstance(pool, Mapping | CredalSet) and not hasattr(pool, "iloc"):
        raise TypeError(f"pool must be a name, a mapping of weights or a CredalSet, not {pool!r}")
    if not panel:
        raise ValueError("pool gives weights, but no statement has an expert")
    if isinstance(pool, CredalSet):
        names = pool.space.labels
        if set(names) != set(panel):
            if pool.space != Space(len(panel)):
                raise ValueError(f"pool must be over the experts {list(panel)}, not {pool.space}")
            names = panel
        used = pool.representation.support & [name in heard for name in names]
    else:
        names, given = panel, Space(panel).gamble(pool, exact=True, name="pool")
        if given.ndim > 1 or (given < 0).any() or not given.any():
            raise ValueError(f"the weights in pool must be nonnegative, and not all zero: {pool}")
        used = (given > 0) & [name in heard for name in names]
        unit = math.lcm(*(weight.denominator for weight in given))
        weights = np.array([int(weight * unit) for weight in given[used]], object)
    groups = [(names[at],) for at in np.flatnonzero(used).tolist()]
    if groups and isinstance(pool, CredalSet):
        return Pool.within(groups, pool.representation, used)
    return Pool(groups, weights) if groups else Pool([()])
