"""The parts for large models and networks, whose outcomes are not listed."""

from typing import Any, NamedTuple

from credal.column_generation.model import Projection
from credal.representations.base import Representation
from credal.representations.families.polyhedron import Polyhedron
from credal.sets.bounded_likelihood import (
    BoundedLikelihood,
    check_likelihood,
    support,
    updated_model,
)
from credal.sets.large_model import LargeModel, subspace
from credal.sets.saving.document import Earlier, Fields, Refer, described, reads, typed, writes
from credal.sets.saving.numbers import read_precision, write_precision
from credal.sets.saving.spaces import read_expression, read_space, write_expression, write_space
from credal.sets.unlisted import UnlistedCredalSet
from credal.sets.unlisted_model import UnlistedModel, listed
from credal.spaces.expressions import Expression
from credal.spaces.space import Space


class Model(NamedTuple):
    """What reading a model's part gives: the model, and how to make it a `CredalSet`.

    Attributes:
        model: What answers the questions.
        derived: The class of its posteriors and marginals.
        whole: The set as it was first built, which may have further methods. None once updated.
    """

    model: UnlistedModel
    derived: type[UnlistedCredalSet]
    whole: UnlistedCredalSet | None = None


def _write_bounds(low: Expression, high: Expression) -> Fields:
    """The fields for the ends of a likelihood. A precise one is both ends, and is written once."""
    return {
        "lower": write_expression(low),
        "upper": None if high is low else write_expression(high),
    }


def _read_bounds(fields: Any, prior: UnlistedModel) -> tuple[Expression, Expression]:
    low = read_expression(fields["lower"], prior.space)
    high = low if fields["upper"] is None else read_expression(fields["upper"], prior.space)
    check_likelihood(prior, low, high)
    return low, high


def _write_update(prior: Any, low: Expression, high: Expression, refer: Refer) -> Fields:
    return {"kind": "updated_model", "prior": refer(prior), **_write_bounds(low, high)}


def with_weight(part: Fields, weight: Expression | None, refer: Refer) -> Fields:
    """The part for a model after an update on the likelihood `weight`, if there is one."""
    return part if weight is None else _write_update(part, weight, weight, refer)


@writes(BoundedLikelihood)
def _write_bounded(model: BoundedLikelihood, refer: Refer) -> Fields:
    part: Any = model.prior
    for low, high in model.factors:
        part = _write_update(part, low, high, refer)
    return part


@reads("updated_model")
def _read_updated(fields: Fields, earlier: Earlier) -> Model:
    prior, derived, _ = earlier.get(fields["prior"], Model)
    low, high = _read_bounds(fields, prior)
    if prior.is_null(support(high), -1):
        raise ValueError("every distribution gives the evidence probability zero")
    return Model(updated_model(prior, low, high), derived)


@writes(LargeModel, subclasses=True)
def _write_large(model: LargeModel, refer: Refer) -> Fields:
    if model.source is not None:
        return with_weight(described(model.source, refer), model.weight, refer)
    part = {"kind": "vacuous_model", **write_precision(model.precision)}
    return with_weight(part | {"space": write_space(model.space)}, model.weight, refer)


@reads("vacuous_model")
def _read_vacuous(fields: Fields, earlier: Earlier) -> Model:
    model = LargeModel.vacuous(read_space(fields["space"]), read_precision(fields))
    return Model(model, UnlistedCredalSet)


def _write_marginal(model: UnlistedModel, space: Space, refer: Refer) -> Fields:
    return {
        "of": refer(model),
        "variables": None if space is model.space else list(space.variables),
    }


def _read_marginal(fields: Fields, earlier: Earlier) -> tuple[Model, Space]:
    found = earlier.get(fields["of"], Model)
    names, space = typed(fields["variables"], "variables", list, type(None)), found.model.space
    return found, space if names is None else subspace(space, names)


@writes(Polyhedron, Projection)
def write_listing(one: Representation, refer: Refer) -> Fields:
    """The part for a model's marginal on listed outcomes."""
    model, space = one.source
    return {"kind": "listed_model", **_write_marginal(model, space, refer)}


@reads("listed_model")
def _read_listing(fields: Fields, earlier: Earlier) -> Representation:
    found, space = _read_marginal(fields, earlier)
    return listed(found.model, space)


@writes(UnlistedCredalSet, subclasses=True)
def _write_set(m: UnlistedCredalSet, refer: Refer) -> Fields:
    evidence = None
    if m.updated is not None:
        prior, low, high = m.updated
        evidence = {"prior": refer(prior), **_write_bounds(low, high)}
    return {"kind": "model_set", **_write_marginal(m.model, m.space, refer), "evidence": evidence}


@reads("model_set")
def _read_set(fields: Fields, earlier: Earlier) -> UnlistedCredalSet:
    (model, derived, whole), space = _read_marginal(fields, earlier)
    if (last := fields["evidence"]) is not None:
        prior = earlier.get(last["prior"], Model).model
        return derived(model, space, (prior, *_read_bounds(last, prior)))
    return whole if whole is not None and space is model.space else derived(model, space)
