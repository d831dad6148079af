"""The parts for sets that are made from other sets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from credal.queries.conditioning import regular_extension
from credal.representations.base import Representation
from credal.representations.derived.combined import Hull, Intersection, Mixture, hull_where
from credal.representations.derived.marginal import Marginal
from credal.representations.derived.posterior import Posterior
from credal.representations.derived.refinement import Refinement
from credal.representations.likelihood import Likelihood
from credal.sets.saving.document import Earlier, Fields, Refer, reads, typed, writes
from credal.sets.saving.numbers import read_array, read_mask, read_positions, write_array
from credal_solvers.arithmetic.rationals import Array

BAD_GROUPING = "coarse must put each fine outcome in a coarse one, and leave none empty"


def write_likelihood(support: Array, stacks: Iterable[Array], log: Array | None) -> Fields:
    """The fields of a likelihood, from the attributes of the same names in `Likelihood`."""
    factors = (factor for stack in stacks for factor in np.moveaxis(stack, -2, 0))
    return {
        "possible": write_array(support),
        "factors": [write_array(factor, repeats=False) for factor in factors],
        "log": None if log is None else write_array(log, repeats=False),
    }


def read_likelihood(fields: Any, prior: Representation) -> Likelihood:
    """A likelihood, checked against its prior and restricted to that prior's support."""
    possible = read_mask(typed(fields, "likelihood", dict)["possible"], "possible")
    factors = [
        read_array(factor, "a factor") for factor in typed(fields["factors"], "factors", list)
    ]
    log = None if fields["log"] is None else read_array(fields["log"], "log", False, signed=True)
    shapes = [(*prior.shape, prior.n), *(a.shape for a in (*factors, log) if a is not None)]
    widths = {shape[-1] for shape in shapes}
    if widths != {prior.n} or np.broadcast_shapes(possible.shape, *shapes) != possible.shape:
        raise ValueError("the likelihood does not have the shape of its prior")
    return Likelihood([possible.astype(float), *factors], log).within(prior.support)


def write_posterior(prior: Any, support: Array, stacks: Iterable[Array], log: Any) -> Fields:
    """The part for the regular extension. `prior` is what `refer` gave for it."""
    likelihood = write_likelihood(support, stacks, log)
    return {"kind": "posterior", "prior": prior, "likelihood": likelihood}


@writes(Posterior, subclasses=True)
def _write_posterior(one: Posterior, refer: Refer) -> Fields:
    own = one.likelihood
    return write_posterior(refer(one.prior), own.support, own.stacks, own.log)


@reads("posterior")
def _read_posterior(fields: Fields, earlier: Earlier) -> Representation:
    prior = earlier.get(fields["prior"], Representation)
    return regular_extension(prior, read_likelihood(fields["likelihood"], prior))


@writes(Marginal)
def _write_marginal(one: Marginal, refer: Refer) -> Fields:
    return {"kind": "marginal", "of": refer(one.whole), "coarse": write_array(one.index)}


@writes(Refinement)
def _write_refinement(one: Refinement, refer: Refer) -> Fields:
    return {"kind": "refinement", "of": refer(one.coarse), "coarse": write_array(one.index)}


@reads("marginal")
def _read_marginal(fields: Fields, earlier: Earlier) -> Marginal:
    whole = earlier.get(fields["of"], Representation)
    index, count = _grouping(fields, whole.n)
    if len(index) != whole.n:
        raise ValueError(BAD_GROUPING)
    return Marginal(whole, count, index)


@reads("refinement")
def _read_refinement(fields: Fields, earlier: Earlier) -> Refinement:
    coarse = earlier.get(fields["of"], Representation)
    index, count = _grouping(fields, coarse.n)
    if count != coarse.n:
        raise ValueError(BAD_GROUPING)
    return Refinement(coarse, index)


def _grouping(fields: Fields, most: int) -> tuple[Array, int]:
    """The coarse outcome of each fine one, and the number of coarse outcomes."""
    index = read_positions(fields["coarse"], "coarse", most)
    if not (sizes := np.bincount(index)).all():
        raise ValueError(BAD_GROUPING)
    return index, len(sizes)


def _sets(fields: Fields, earlier: Earlier) -> list[Representation]:
    sets = [earlier.get(at, Representation) for at in typed(fields["of"], "of", list)]
    if len({one.n for one in sets}) != 1:
        raise ValueError("its sets must have the same number of outcomes")
    return sets


@writes(Hull)
def _write_hull(one: Hull, refer: Refer) -> Fields:
    counts = np.stack([mask for _, mask in one.hull_of()], -1)
    sets = [refer(part) for part, _ in one.hull_of()]
    return {"kind": "hull", "of": sets, "counts": write_array(counts)}


@reads("hull")
def _read_hull(fields: Fields, earlier: Earlier) -> Representation:
    sets, counts = _sets(fields, earlier), read_mask(fields["counts"], "counts")
    if counts.shape[-1] != len(sets) or not counts.any(-1).all():
        raise ValueError("counts must mark at least one of its sets")
    return hull_where([(part, counts[..., at]) for at, part in enumerate(sets)])


@writes(Intersection)
def _write_intersection(one: Intersection, refer: Refer) -> Fields:
    return {"kind": "intersection", "of": list(map(refer, one.parts))}


@reads("intersection")
def _read_intersection(fields: Fields, earlier: Earlier) -> Intersection:
    first, second = _sets(fields, earlier)
    return Intersection(first, second)


@writes(Mixture)
def _write_mixture(one: Mixture, refer: Refer) -> Fields:
    parts, weights = one.mixture_of()
    return {"kind": "mixture", "of": list(map(refer, parts)), "weights": refer(weights)}


@reads("mixture")
def _read_mixture(fields: Fields, earlier: Earlier) -> Mixture:
    return Mixture(_sets(fields, earlier), earlier.get(fields["weights"], Representation))
