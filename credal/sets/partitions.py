"""Conditional models on a partition: joining them, checking them, and limits for null events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from credal.queries.inclusion import separating_gamble
from credal.representations.base import Representation
from credal.sets.base import CredalSet
from credal.sets.labelled import aligned
from credal.sets.likelihoods import read_likelihood
from credal.spaces.alignment import BatchLabels, refuse_interval
from credal_solvers.arithmetic.rationals import Array, numbers


@dataclass(frozen=True, eq=False)
class JointCoherence:
    """Whether conditional models cohere with a prior. It is true if they do.

    Attributes:
        block: If not, the position in the partition of an event `B` at fault.
        gamble: A gamble `f` that shows it.
        residual: `prior.lower(B * (f - conditional.lower(f)))`, which should have been zero. It is
            negative if the conditional claims more than the prior allows, and positive if less
            than the prior implies.

    Examples:
        >>> from credal import CredalSet, check_joint_coherence
        >>> prior = CredalSet.precise([0.25, 0.25, 0.5])
        >>> given = [CredalSet.precise([0.75, 0.25, 0]), CredalSet.precise([0, 0, 1])]
        >>> check_joint_coherence(prior, [{0, 1}, {2}], given).block
        0
    """

    coherent: bool
    block: int | None = None
    gamble: Array | None = None
    residual: Any = 0

    def __bool__(self) -> bool:
        return self.coherent


def check_joint_coherence(
    prior: CredalSet, partition: Any, conditionals: Sequence[CredalSet]
) -> JointCoherence:
    """Whether `prior.lower(B * (f - conditional.lower(f))) = 0` for every gamble `f` and block `B`.

    On a finite partition that is joint coherence (Shum 2021, Lemma E.1.1). It holds when each
    conditional contains the regular extension, and is no larger unless its block can be null.

    Args:
        prior: One set.
        partition: Events that cover each outcome once, or a variable of the space.
        conditionals: For each event, a set on the prior's space that lies on that event.

    Returns:
        A result that is true if they cohere, and otherwise holds a gamble that shows why not.

    Examples:
        >>> from credal import CredalSet, check_joint_coherence
        >>> prior, blocks = CredalSet.from_intervals([0.2, 0.2, 0.2], 1), [{0, 1}, {2}]
        >>> bool(check_joint_coherence(prior, blocks, [prior.condition(b) for b in blocks]))
        True
    """
    blocks, parts = _blocks(prior, partition, conditionals)
    for position, (block, given) in enumerate(zip(blocks, parts, strict=True)):
        if not (prior.representation.support & block).any():
            continue
        regular = prior.condition(block).representation
        gamble = separating_gamble(regular, given)
        if gamble is None and not prior.representation.may_be_null(block):
            gamble = separating_gamble(given, regular)
        if gamble is not None:
            residual = prior.lower(block * (gamble - given.solve(gamble)[0]))
            return JointCoherence(False, position, gamble, residual)
    return JointCoherence(True)


def marginal_extension(marginal: Any, conditionals: Sequence[CredalSet]) -> CredalSet:
    """The joint set, whose `lower(f)` is `marginal.lower([c.lower(f) for c in conditionals])`.

    Args:
        marginal: A set, or one distribution, over the blocks of a partition.
        conditionals: For each block, a set on the joint space that lies on that block. A `Series`
            or a batch with labels is matched to the labels of `marginal`.

    Returns:
        The set on the joint space (Walley 1991, section 6.7).

    Examples:
        >>> from credal import CredalSet, marginal_extension
        >>> given = [CredalSet.from_intervals(0, [0.75, 0.75, 0]), CredalSet.precise([0, 0, 1])]
        >>> marginal_extension([0.4, 0.6], given).bounds({0})
        Interval(0.1, 0.3)
    """
    if isinstance(conditionals, Iterator):
        conditionals = list(conditionals)
    joint = CredalSet.mixture(conditionals, marginal)
    rows = BatchLabels(joint.index)
    parts = [aligned(given, joint.space, rows, "a conditional") for given in conditionals]
    if np.any(sum(part.support.astype(int) for part in parts) > 1):
        raise ValueError(
            "conditionals must lie on disjoint events; for others, use CredalSet.mixture"
        )
    return joint


def limit_posterior(prior: CredalSet, evidence: Any, directions: Any) -> CredalSet:
    """The posteriors in the limit as priors approach one that gives the evidence no probability.

    Along `null + t * direction`, with `t` falling to zero, Bayes' rule gives
    `evidence * direction / sum(evidence * direction)`, whatever the null prior is (Shum 2021,
    examples 7.3.2 and 7.3.3).

    Args:
        prior: The set whose space and arithmetic are meant.
        evidence: An event or a likelihood.
        directions: One direction, or one a row. Only the entries where the evidence is positive
            matter. They cannot be negative, or the path would leave the simplex.

    Returns:
        The hull of these limits, to be given as `rule=`.

    Examples:
        >>> from credal import CredalSet, limit_posterior
        >>> prior = CredalSet.precise([1, 0, 0])
        >>> limit = limit_posterior(prior, {1, 2}, [[-4, 1, 3], [-2, 1, 1]])
        >>> prior.condition({1, 2}, rule=limit).bounds({1})
        Interval(0.25, 0.5)
    """
    refuse_interval(evidence, "evidence")
    likelihood = read_likelihood(prior.space, BatchLabels(), evidence, None, prior.exact)
    steps = prior.space.gamble(directions, prior.exact, "directions")
    steps = np.atleast_2d(steps * likelihood.support)
    if (steps < 0).any():
        raise ValueError(
            "directions leave the simplex: one is negative where the evidence is positive"
        )
    if not len(steps):
        raise ValueError("directions is empty")
    if not steps.any(-1).all():
        raise ValueError("directions hold one along which the evidence keeps probability zero")
    steps = numbers(steps, "directions", exact=True)
    points = steps / steps.sum(-1, keepdims=True)
    return CredalSet.from_vertices(points, space=prior.space, exact=prior.exact).update(evidence)


def _blocks(
    prior: CredalSet, partition: Any, conditionals: Sequence[CredalSet]
) -> tuple[Array, list[Representation]]:
    """The partition as masks, and each block's conditional in the order of the prior's outcomes."""
    if isinstance(partition, str):
        partition = prior.space[partition]
    if hasattr(partition, "isin"):
        partition = [partition == value for value in partition.values]
    blocks = np.array([prior.space.mask(event, "partition") for event in partition])
    blocks = blocks.reshape(len(blocks), len(prior.space))
    if not all(isinstance(given, CredalSet) for given in conditionals):
        raise TypeError("conditionals must be CredalSets")
    if len(blocks) != len(conditionals):
        raise ValueError(
            f"partition has {len(blocks)} events, but there are {len(conditionals)} conditionals"
        )
    if (counts := blocks.sum(0)).max() > 1 or counts.min() < 1:
        at = np.flatnonzero(counts != 1)[0]
        raise ValueError(
            f"partition covers {prior.space.labels[at]!r} {counts[at]} times, not once"
        )
    parts = [aligned(given, prior.space, BatchLabels(), "a conditional") for given in conditionals]
    for position, (block, given) in enumerate(zip(blocks, parts, strict=True)):
        if (given.support & ~block).any():
            raise ValueError(f"conditional {position} gives mass to outcomes outside its event")
    return blocks, parts
