"""Updating on evidence by the regular and the natural extension (Walley 1991, appendix J)."""

import numpy as np

from credal.errors import ImpossibleEvidenceError
from credal.queries.evidence import Evidence
from credal.representations.base import Representation
from credal.representations.derived.combined import hull_where
from credal.representations.derived.marginal import Marginal
from credal.representations.derived.posterior import posterior_of
from credal.representations.derived.refinement import Refinement
from credal.representations.families.vertices import Vacuous
from credal.representations.likelihood import Likelihood
from credal_solvers.arithmetic.rationals import Array


def impossible_evidence(index: list[int]) -> ImpossibleEvidenceError:
    """The error for evidence of upper probability zero, at this index of a batch."""
    which = f" (set {index} of the batch)" if index else ""
    return ImpossibleEvidenceError(f"every distribution gives the evidence probability zero{which}")


def updated(
    prior: Representation, likelihood: Likelihood, rule: str | Representation, outcomes: Array
) -> tuple[Representation, Evidence]:
    """The posterior under the rule `"regular"` or `"natural"`, or one given by a set.

    The natural extension of null evidence is vacuous on the mask `outcomes`. A likelihood that is
    known only within bounds comes on twice the outcomes, as `split` explains.
    """
    if likelihood.support.shape[-1] > prior.n:
        doubled = split(prior)
        rule = rule if isinstance(rule, str) else split(rule)
        posterior, evidence = updated(doubled, likelihood, rule, np.tile(outcomes, 2))
        return Marginal(posterior, prior.n, doubled.index), evidence
    likelihood = likelihood.within(prior.support)
    if not isinstance(rule, str):
        posterior = _extension_with(prior, likelihood, rule)
    elif rule == "natural":
        posterior = _natural_extension(prior, likelihood, outcomes)
    else:
        posterior = regular_extension(prior, likelihood)
    return posterior, Evidence(prior, likelihood)


def regular_extension(prior: Representation, evidence: Likelihood) -> Representation:
    """Bayes' rule on the members that allow the evidence, which lies within the prior's support."""
    if not (possible := np.asarray(evidence.support.any(-1))).all():
        raise impossible_evidence(np.argwhere(~possible)[0].tolist())
    return posterior_of(prior, evidence)


def _natural_extension(
    prior: Representation, evidence: Likelihood, outcomes: Array
) -> Representation:
    """The regular extension, but vacuous on `outcomes` wherever the evidence may be null."""
    null = prior.may_be_null(evidence.support)
    vacuous = Vacuous.on(outcomes, prior.exact and evidence.log is None)
    return _hull_with_posterior(prior, evidence, vacuous, null, evidence.support.any(-1) & ~null)


def _extension_with(
    prior: Representation, evidence: Likelihood, rule: Representation
) -> Representation:
    """The regular extension, or its hull with the set `rule` wherever the evidence may be null."""
    null = prior.may_be_null(evidence.support)
    shape = np.broadcast_shapes(null.shape, rule.shape)
    masks = (np.broadcast_to(mask, shape) for mask in (null, evidence.support.any(-1)))
    return _hull_with_posterior(prior, evidence, rule, *masks)


def split(prior: Representation) -> Refinement:
    """A prior with two copies of each outcome, between which its mass is shared in any way.

    Give the first copies the least likelihoods, and the second the greatest. Then an outcome's
    likelihood is any number between those, and the marginal of an ordinary posterior is the
    posterior for all of them.
    """
    return Refinement(prior, np.tile(np.arange(prior.n), 2))


def _hull_with_posterior(
    prior: Representation, evidence: Likelihood, other: Representation, null: Array, regular: Array
) -> Representation:
    """The hull of `other` where the mask `null` holds, and the posterior where `regular` does."""
    parts = [(other, null)]
    if regular.any():  # a batch needs a stand-in where the evidence is impossible
        parts.append((posterior_of(prior, evidence.or_flat(prior.support)), np.asarray(regular)))
    return hull_where(parts)
