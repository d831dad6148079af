"""The parts of a saved file for statements, and for the sets that they give."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from credal.assessments.checking.checker import Checker
from credal.assessments.container import Assessments
from credal.assessments.independence import Independence
from credal.assessments.pooling import PoolSource, pooled
from credal.assessments.pools import Pool
from credal.assessments.statements import Mean, Quantity, Statement
from credal.assessments.steps import steps_in
from credal.networks.sets import NetworkSet
from credal.representations.base import Representation
from credal.sets.saving.document import Earlier, Fields, Refer, reads, typed, writes
from credal.sets.saving.labels import read_label, write_label
from credal.sets.saving.models import Model
from credal.sets.saving.numbers import (
    read_array,
    read_fraction,
    read_mask,
    read_rounding,
    write_array,
    write_number,
)
from credal.sets.saving.spaces import (
    read_event,
    read_expression,
    read_space,
    write_expression,
    write_space,
)
from credal.sets.unlisted import UnlistedCredalSet
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Ratios


def _write_side(side: Any) -> Any:
    """A quantity, a number or None."""
    if not isinstance(side, Quantity):
        return None if side is None else write_number(side)
    means = [[write_number(c), kind, write_expression(f)] for c, kind, f in side.means]
    return {"means": means, "constant": write_number(side.constant)}


def _read_side(value: Any, space: Space, given: Any) -> Any:
    if not isinstance(value, dict):
        return None if value is None else read_fraction(value, "a bound")
    if not value["means"] or any(kind not in ("P", "E") for _, kind, _ in value["means"]):
        raise ValueError('a quantity needs one or more means, each marked "P" or "E"')
    means = tuple(
        Mean(read_fraction(c, "a coefficient"), kind, read_expression(f, space))
        for c, kind, f in value["means"]
    )
    return Quantity(means, given, read_fraction(value["constant"], "constant"))


def _write_statement(s: Statement) -> Fields:
    return {
        "quantity": _write_side(s.quantity),
        "given": None if s.given is None else write_expression(s.given),
        "lower": _write_side(s.lower),
        "upper": _write_side(s.upper),
        "rounding": float(s.eps),
        "expert": s.expert,
        "label": write_label(s.label),
        "row": write_label(s.row),
        "columns": list(map(write_label, s.columns.items())),
    }


def _read_statement(fields: Any, space: Space) -> Statement:
    given = None if fields["given"] is None else read_event(fields["given"], space)
    return Statement(
        _read_side(typed(fields["quantity"], "quantity", dict), space, given),
        _read_side(fields["lower"], space, given),
        _read_side(fields["upper"], space, given),
        read_label(fields["label"]),
        fields["expert"],
        read_label(fields["row"]),
        dict(map(read_label, fields["columns"])),
        read_rounding(fields),
    )


def _part(kind: str, space: Space, statements: Sequence[Statement]) -> Fields:
    listed = list(map(_write_statement, statements))
    return {"kind": kind, "space": write_space(space), "statements": listed}


def _statements(fields: Fields, exact: bool) -> Assessments:
    space = read_space(fields["space"])
    listed = typed(fields["statements"], "statements", list)
    statements = [_read_statement(each, space) for each in listed]
    return Assessments(space, statements, exact=typed(exact, "exact", bool))


def _names(value: Any) -> tuple[str, ...]:
    return tuple(typed(name, "an expert", str) for name in typed(value, "the experts", list))


@writes(Assessments, subclasses=True)
def _write_assessments(beliefs: Assessments, refer: Refer) -> Fields:
    part = _part("assessments", beliefs.space, beliefs.statements)
    return part | {"exact": bool(beliefs.exact), "panel": beliefs.panel}


@reads("assessments")
def _read_assessments(fields: Fields, earlier: Earlier) -> Assessments:
    beliefs = _statements(fields, fields["exact"])
    beliefs.panel = _names(fields["panel"])
    return beliefs


@writes(Independence)
def _write_independence(assumed: Independence, refer: Refer) -> Fields:
    return {"kind": "independence", "statements": list(map(_write_statement, assumed.statements))}


@reads("independence")
def _read_independence(fields: Fields, earlier: Earlier) -> Model:
    network = _statements(fields, False).independent()
    return Model(network.model, NetworkSet, network)


@writes(PoolSource)
def _write_pool(source: PoolSource, refer: Refer) -> Fields:
    checker, pool = source
    weights: Any = pool.weights
    if pool.chosen is not None:
        weights = {"of": refer(pool.chosen[0]), "used": write_array(pool.chosen[1])}
    elif weights is not None:
        weights = write_array(weights)
    part = _part("pool", checker.space, checker.statements)
    return part | {"exact": bool(checker.exact), "groups": list(pool.groups), "weights": weights}


@reads("pool")
def _read_pool(fields: Fields, earlier: Earlier) -> Model:
    beliefs = _statements(fields, fields["exact"])
    space, statements = beliefs.space, beliefs.statements
    steps = steps_in(space, statements, Checker(space, statements, False).eps)
    whole: Any = pooled(Checker(space, statements, beliefs.exact), _pool(fields, earlier), steps)
    return Model(whole.model, UnlistedCredalSet, whole)


def _pool(fields: Fields, earlier: Earlier) -> Pool:
    """The groups of experts, with weights that are a set, or numbers, or null for any."""
    groups, weights = list(map(_names, typed(fields["groups"], "groups", list))), fields["weights"]
    if isinstance(weights, dict):
        allowed = earlier.get(weights["of"], Representation)
        used = read_mask(weights["used"], "used")
        fits = used.shape == (allowed.n,) and used.sum() == len(groups) > 0
        if fits and allowed.support[used].all():
            return Pool.within(groups, allowed, used)
    elif weights is not None:
        weights = read_array(weights, "weights", exact=True)
        if weights.shape == (len(groups),) and np.all(weights > 0):
            return Pool(groups, Ratios.of(weights).top)
    elif groups:
        return Pool(groups)
    raise ValueError("a pool needs one or more groups, each of which can have a positive weight")
