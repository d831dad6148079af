"""The parts for sets that are built from numbers. Their fields are the constructors' arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np

from credal.common.checks import distributions, refuse
from credal.representations.base import Representation, every_event
from credal.representations.closed_form import ClosedForm
from credal.representations.families.belief import Belief
from credal.representations.families.cumulative import PBox, PossibilityMeasure
from credal.representations.families.density_ratio import DensityRatio
from credal.representations.families.intervals import ProbabilityIntervals
from credal.representations.families.kolmogorov import Kolmogorov
from credal.representations.families.kullback_leibler import KullbackLeibler
from credal.representations.families.lower_probability import (
    ListedEvents,
    TwoMonotone,
    bounding_events,
)
from credal.representations.families.neighbourhoods import (
    Contamination,
    Neighbourhood,
    PariMutuel,
    TotalVariation,
)
from credal.representations.families.odds_ratio import OddsRatio
from credal.representations.families.polyhedron import Previsions
from credal.representations.families.vertices import ConvexHull, Precise, Vacuous
from credal.representations.families.wasserstein import Wasserstein
from credal.representations.families.weighted import Weighted
from credal.sets.saving.derived import write_posterior
from credal.sets.saving.document import Earlier, Fields, Refer, reads, typed, writes
from credal.sets.saving.numbers import (
    read_array,
    read_mask,
    read_positions,
    read_precision,
    read_rounding,
    write_array,
    write_precision,
)
from credal.spaces.space import Space
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.rounding import Precision, tolerance

# The families whose fields have a number for each outcome: the kind, the fields, and what checks
# and builds them.
TABLES: dict[type, tuple[str, tuple[str, ...], Callable[..., ClosedForm]]] = {
    ProbabilityIntervals: ("intervals", ("lower", "upper"), ProbabilityIntervals.between),
    PBox: ("pbox", ("lower_cdf", "upper_cdf"), PBox.between),
    PossibilityMeasure: ("possibility", ("contour",), PossibilityMeasure.of),
    DensityRatio: ("density_ratio", ("lower", "upper"), DensityRatio.between),
    Precise: ("precise", ("p",), Precise.at),
    ConvexHull: ("vertices", ("points",), lambda points, own: ConvexHull.of(points, -2, own)),
}
# The families of a centre `p` and a size: the kind, and the size's name.
BALLS: dict[Any, tuple[str, str]] = {
    Contamination: ("contamination", "epsilon"),
    PariMutuel: ("pari_mutuel", "delta"),
    TotalVariation: ("total_variation", "radius"),
    Kolmogorov: ("kolmogorov", "radius"),
    KullbackLeibler: ("kullback_leibler", "radius"),
    OddsRatio: ("odds_ratio", "radius"),
}


def _part(kind: str, one: Representation, **arrays: Array) -> Fields:
    """A part with the set's precision, and a field for each array."""
    written = {name: write_array(array) for name, array in arrays.items()}
    return {"kind": kind, **write_precision(one.precision), **written}


def _table_part(one: Representation, *arrays: Array, family: type | None = None) -> Fields:
    kind, names, _ = TABLES[family or type(one)]
    return _part(kind, one, **dict(zip(names, arrays, strict=True)))


def _ball_part(one: Representation, centre: Array, size: Array) -> Fields:
    kind, name = BALLS[type(one)]
    return _part(kind, one, p=centre) | {name: write_array(size, repeats=False)}


@writes(ProbabilityIntervals, PBox, PossibilityMeasure)
def _write_tables(one: ClosedForm, refer: Refer) -> Fields:
    return _table_part(one, *one.data)


@reads(*(kind for kind, _, _ in TABLES.values()))
def _read_tables(fields: Fields, earlier: Earlier) -> ClosedForm:
    _, names, build = next(entry for entry in TABLES.values() if entry[0] == fields["kind"])
    precision = read_precision(fields)
    arrays = [read_array(fields[name], name, not precision.eps) for name in names]
    if len({array.shape for array in arrays}) > 1 or not arrays[0].shape[-1]:
        raise ValueError(f"{' and '.join(names)} must have a number for each outcome")
    one = build(*(array.copy() for array in arrays), precision)
    if isinstance(one, Weighted):
        return one
    # `build` has checked the numbers, but it also settles their rounding a second time, which can
    # move them. So keep the saved ones, unless they were edited and needed more than that.
    rounding = 4 * tolerance(precision.eps, one.n)
    same = all((abs(a - b) <= rounding * b).all() for a, b in zip(one.data, arrays, strict=True))
    return one.with_data(one.shape, *arrays) if same else one


@writes(*(family for family in BALLS if family is not OddsRatio))
def _write_ball(one: Neighbourhood, refer: Refer) -> Fields:
    return _ball_part(one, *one.data)


def _centre_and_size(fields: Fields, name: str, precision: Precision) -> tuple[Array, Array]:
    centre, size = (read_array(fields[key], key, not precision.eps) for key in ("p", name))
    size = np.broadcast_to(size, (*centre.shape[:-1], 1)).copy()
    return distributions(centre, "p", precision.eps), size


@reads(*(kind for kind, _ in BALLS.values()))
def _read_ball(fields: Fields, earlier: Earlier) -> Representation:
    family = next(family for family, (kind, _) in BALLS.items() if kind == fields["kind"])
    precision = read_precision(fields)
    centre, size = _centre_and_size(fields, BALLS[family][1], precision)
    refuse(family is Contamination and size > 1, "epsilon is above 1", size)
    return family.around(centre, size, precision)


@writes(DensityRatio, OddsRatio, Precise, ConvexHull)
def _write_weighted(one: Weighted, refer: Refer) -> Fields:
    """An update rounds float weights, so such a set is saved as its prior and its likelihoods.

    `Weighted` and `OddsRatio` say how their data hold those.
    """
    rounded, *history = one.data
    weights, *stacks = history or [rounded]
    support = np.asarray((rounded > 0).any(-2))
    if isinstance(one, OddsRatio) and history:
        # The weights hold its radius, and the first likelihood is its centre.
        centre, stacks = stacks[0][..., 0, :], [stacks[0][..., 1:, :], *stacks[1:]]
        prior = _ball_part(one, centre, weights[..., 1, :1])
        if not any(stack.shape[-2] for stack in stacks) and ((centre > 0) == support).all():
            return prior  # it was never updated
    elif isinstance(one, OddsRatio) and one.exact:
        # Its limits are multiples of `p` and `p / (1 - radius)`.
        least, most = (limit.sum(-1, keepdims=True) for limit in one.limits)
        prior = _ball_part(one, one.limits[0] / least, 1 - least / most)
    elif isinstance(one, DensityRatio):
        prior = _table_part(one, *np.moveaxis(weights, -2, 0), family=DensityRatio)
    else:
        prior = _table_part(one, weights[..., 0, :] if isinstance(one, Precise) else weights)
    if one.rational and not history:
        return prior
    # A flat log-likelihood changes nothing, but says that there are no exact answers.
    log = None if one.rational else np.zeros(one.n)
    return write_posterior(refer(prior), support, stacks, log)


@writes(Wasserstein)
def _write_wasserstein(one: Wasserstein, refer: Refer) -> Fields:
    centre, radius, tables = one.data
    used, places = np.unique(tables, return_inverse=True)
    costs, places = one.costs[used], places.reshape(tables.shape)
    return _part("wasserstein", one, p=centre, radius=radius, costs=costs, table=places)


@reads("wasserstein")
def _read_wasserstein(fields: Fields, earlier: Earlier) -> Wasserstein:
    precision = read_precision(fields)
    centre, radius = _centre_and_size(fields, "radius", precision)
    costs = read_array(fields["costs"], "costs", not precision.eps, infinite=True)
    tables, n = read_positions(fields["table"], "table", len(costs), None), centre.shape[-1]
    if costs.shape[1:] != (n, n) or tables.shape != radius.shape:
        raise ValueError("each set needs a table of costs with a row and a column for each outcome")
    refuse((costs != 0) & np.eye(n, dtype=bool), "the diagonal of costs is not zero", costs)
    # The constructor cannot be told which table each set has, so the sets are put in after it.
    one = Wasserstein(np.zeros(n), np.zeros(1), costs, precision)
    return one.with_data(centre.shape[:-1], centre, radius, tables)


@writes(Vacuous)
def _write_vacuous(one: Vacuous, refer: Refer) -> Fields:
    return {"kind": "vacuous", "exact": one.exact, "possible": write_array(one.support)}


@reads("vacuous")
def _read_vacuous(fields: Fields, earlier: Earlier) -> Vacuous:
    if not (possible := read_mask(fields["possible"], "possible")).any(-1).all():
        raise ValueError("no outcome is possible")
    return Vacuous.on(possible, typed(fields["exact"], "exact", bool))


def _size(fields: Fields) -> int:
    """The number of outcomes, checked as that of any space is."""
    return len(Space(typed(fields["outcomes"], "outcomes", int)))


def _events_part(kind: str, one: Representation, events: list[Array], **values: Array) -> Fields:
    listed = [event.tolist() for event in events]
    return _part(kind, one, **values) | {"outcomes": one.n, "events": listed}


def _on_events(fields: Fields, name: str) -> tuple[list[Array], Array, int, Precision]:
    n, precision = _size(fields), read_precision(fields)
    events = [read_positions(event, "an event", n) for event in fields["events"]]
    values = read_array(fields[name], name, not precision.eps)
    if values.shape[-1] != len(events) or any((np.diff(event) <= 0).any() for event in events):
        raise ValueError(f"{name} needs a number for each event, whose outcomes are ascending")
    return events, values, n, precision


@writes(Belief)
def _write_belief(one: Belief, refer: Refer) -> Fields:
    events = np.split(one.outcomes, one.sizes.cumsum()[:-1])
    return _events_part("masses", one, events, masses=one.data[0])


@reads("masses")
def _read_belief(fields: Fields, earlier: Earlier) -> Belief:
    return Belief.of(*_on_events(fields, "masses"))


@writes(TwoMonotone, ListedEvents)
def _write_lower_probability(one: TwoMonotone | ListedEvents, refer: Refer) -> Fields:
    if isinstance(one, TwoMonotone):
        rows, lower = every_event(one.n), one.data[0]
    else:
        rows, lower = one.given[0].dense(), one.given[1]
    return _events_part("lower_probability", one, list(map(np.flatnonzero, rows)), lower=lower)


@reads("lower_probability")
def _read_lower_probability(fields: Fields, earlier: Earlier) -> Representation:
    return bounding_events(*_on_events(fields, "lower"))


@writes(Previsions)
def _write_previsions(one: Previsions, refer: Refer) -> Fields:
    gambles, lower, upper, eps, sparse = one.given
    part = {"kind": "previsions", "rounding": float(eps), "outcomes": one.n}
    arrays = {"lower": lower, "upper": upper}
    if sparse:
        arrays |= {"row": gambles.row, "column": gambles.column, "payoff": gambles.values}
    else:
        arrays["gambles"] = np.zeros(gambles.shape, gambles.values.dtype)
        arrays["gambles"][gambles.row, gambles.column] = gambles.values
    return part | {name: write_array(array) for name, array in arrays.items()}


@reads("previsions")
def _read_previsions(fields: Fields, earlier: Earlier) -> Previsions:
    lower, upper = (
        read_array(fields[name], name, signed=True, infinite=True) for name in ("lower", "upper")
    )
    shape, sparse = (len(lower), _size(fields)), "gambles" not in fields
    if sparse:
        row = read_positions(fields["row"], "row", shape[0])
        column = read_positions(fields["column"], "column", shape[1])
        payoffs = read_array(fields["payoff"], "payoff", signed=True)
        gambles = Matrix(row, column, payoffs, shape)
        fits = row.shape == column.shape == payoffs.shape
    else:
        gambles = Matrix.of(read_array(fields["gambles"], "gambles", signed=True))
        fits = gambles.shape == shape
    if not fits or not lower.shape == upper.shape == shape[:1]:
        raise ValueError("each gamble needs its payoffs, a lower bound and an upper bound")
    return Previsions(gambles, lower, upper, read_rounding(fields), sparse)
