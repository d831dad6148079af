"""Recognising the rows of a cone that bound the probabilities of nested events, as a cdf does."""

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, row_maxima
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.cone import Cone

# The search for nested events among others follows this many chains.
BEAM_WIDTH = 16


class NestedEvents(NamedTuple):
    """Rows `sign * (P(A) - bound)`, where each `A` is the first `size` outcomes in one order.

    Attributes:
        rows: Their indices in the cone.
        sign: 1 for a lower bound and -1 for an upper one. An equality may have either.
        bound: The number that each states.
        size: How many outcomes each event has.
        order: The outcomes' columns in that order.
        mass: One row that sums all the outcomes, with a single term if a column holds that sum.
        definitions: The indices of the rows that define the other columns as sums of outcomes.
        sums: A row for each column, of the outcomes that it sums.
    """

    rows: Array
    sign: Array
    bound: Array
    size: Array
    order: Array
    mass: Matrix
    definitions: Array
    sums: Matrix


def nested_events(cone: Cone) -> NestedEvents | None:
    """The cone's bounds on nested events, or None unless they are most of its bounds on events."""
    rows, width = cone.rows, cone.rows.shape[1]
    is_outcome = np.bincount(cone.image.column, minlength=width) > 0
    if rows.values.dtype == object or not (found := _sums_of_outcomes(cone, is_outcome)):
        return None
    (sums, definitions), n = found, int(is_outcome.sum())
    # Such a row is one multiple of an event minus another. One of the two is the sure event.
    sides = (_side(rows, sign, sums, n) for sign in (1, -1))
    (plus, plus_size, above), (minus, minus_size, below) = sides
    lower = (above == 1) & ((minus_size == n) & (below > 0) | (below == 0) & cone.equal)
    upper = (below == 1) & ((plus_size == n) & (above > 0) | (above == 0)) & ~lower
    lower[definitions] = upper[definitions] = False
    bounded = np.append(np.flatnonzero(lower), np.flatnonzero(upper))
    events = Matrix.blocks([[plus.take(lower)], [minus.take(upper)]])
    if not len(bounded):
        return None
    if (order := _nesting_order(events, is_outcome)) is None:
        if 2 * len(chain := _long_chain(events)) <= len(bounded):
            return None
        bounded, order = bounded[chain], _nesting_order(events.take(chain), is_outcome)
    assert order is not None
    totals = np.flatnonzero(np.bincount(sums.row, minlength=width) == n)
    mass = np.arange(width) == totals[0] if len(totals) else is_outcome
    return NestedEvents(
        bounded,
        np.where(lower, 1, -1)[bounded],
        np.where(lower, below, above)[bounded],
        np.where(lower, plus_size, minus_size)[bounded],
        order[:n],
        Matrix.of(mass[None]),
        definitions,
        sums,
    )


def _nesting_order(events: Matrix, is_outcome: Array) -> Array | None:
    """The columns in an order in which each event's outcomes come first, or None."""
    # If the events are nested, each consists of the outcomes that lie in the most of them.
    counts = np.bincount(events.column, minlength=len(is_outcome))
    order = np.argsort(-counts - is_outcome, kind="stable")
    is_nested = (order.argsort()[events.column] < np.bincount(events.row)[events.row]).all()
    return order if is_nested else None


def _long_chain(events: Matrix) -> Array:
    """The indices of many events that are nested, by a beam search from the smallest event up."""
    members = np.zeros(events.shape, bool)
    members[events.row, events.column] = True
    masks = [int.from_bytes(bits.tobytes()) for bits in np.packbits(members, axis=1)]
    beam: list[tuple[int, int]] = []  # the length and the last event of the longest chains
    before = {}
    for event in np.argsort(members.sum(axis=1), kind="stable").tolist():
        inside = (end for end in beam if not masks[end[1]] & ~masks[event])
        length, before[event] = next(inside, (0, -1))
        beam = sorted([*beam, (length + 1, event)], reverse=True)[:BEAM_WIDTH]
    chain = [beam[0][1]]
    while before[chain[-1]] >= 0:
        chain.append(before[chain[-1]])
    return np.sort(chain)


def _side(rows: Matrix, sign: int, sums: Matrix, n: int) -> tuple[Matrix, Array, Array]:
    """Each row's terms of one sign, as an event, its size and its coefficient.

    A lone variable for the mass is left as an empty row, since all events lie within it anyway.
    The coefficient is zero if there are no such terms, and NaN if they are no multiple of an event.
    """
    used, height = sign * rows.values > 0, rows.shape[0]
    row, sizes = rows.row[used], abs(rows.values[used])
    coefficient = row_maxima(row, sizes, height)
    coefficient[row[sizes != coefficient[row]]] = np.nan
    column = rows.column[used]
    counts = np.bincount(sums.row, minlength=rows.shape[1])[column]
    size = np.bincount(row, counts, height).astype(np.intp)
    listed = (counts < n) | (size[row] > n)
    events = Matrix(row[listed], column[listed], np.ones(listed.sum()), rows.shape) @ sums
    places, entry = events.positions
    coefficient[places[np.bincount(entry, minlength=len(places)) > 1] // rows.shape[1]] = np.nan
    return events, size, coefficient


def _sums_of_outcomes(cone: Cone, is_outcome: Array) -> tuple[Matrix, Array] | None:
    """A row for each column, of the outcomes that it sums, and the equalities that say so.

    None unless each column is an outcome, or is defined as a sum of disjoint other columns.
    """
    rows, (height, width) = cone.rows, cone.rows.shape
    defining = cone.equal & (np.bincount(rows.row, rows.values != 1, height) == 1)
    heads = defining[rows.row] & (rows.values == -1) & ~is_outcome[rows.column]
    # `P(A) = 1` looks like a definition of the mass too, but the true one comes after it.
    definition = dict(sorted(zip(rows.column[heads], rows.row[heads], strict=True)))
    if len(definition) < width - is_outcome.sum():
        return None
    terms = np.flatnonzero(np.isin(rows.row, list(definition.values())) & (rows.values == 1))
    parts = {head: rows.column[terms[rows.row[terms] == row]] for head, row in definition.items()}
    members = [[column] for column in range(width)]
    try:
        for head in filter(parts.__contains__, TopologicalSorter(parts).static_order()):
            members[head] = [outcome for part in parts[head] for outcome in members[part]]
            if len(set(members[head])) < len(members[head]):
                return None
    except CycleError:
        return None
    row = np.repeat(np.arange(width), [len(outcomes) for outcomes in members])
    column = np.array([outcome for outcomes in members for outcome in outcomes], np.intp)
    sums = Matrix(row, column, np.ones(len(row)), (width, width))
    return sums, np.array(list(definition.values()), np.intp)
