"""Callers' tables, events and levels as flat arrays over a space's outcomes."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from credal.common.sizes import check_count, check_entries
from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.idm.comparisons import refuse_hypotheses
from credal.idm.records import refuse_records
from credal.spaces.alignment import (
    LabelledTable,
    axis_names,
    concatenated,
    is_labelled,
    is_pandas,
    matching,
    refuse_interval,
)
from credal.spaces.expressions import Event
from credal.spaces.inputs import levels
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, numbers

# Beyond this, a float cannot tell one more observation.
MAX_TOTAL = 1e15
# The most cells in a table, and the most payoffs in a batch of gambles.
MAX_COUNT_CELLS, MAX_BATCH_PAYOFFS = 2**26, 2**28
# The most levels, thresholds or values of s in one call. Each is solved on its own.
MAX_ANSWERS = 2**20
# Lower-case "all" is left out, as it is often a category.
MARGINS = frozenset({"All", "Total", "total", "TOTAL", "Totals", "Grand Total", "Sum", "sum"})


def _refuse_margins(table: LabelledTable) -> None:
    """Raise if a row or column is the total of the others, and is labelled like one."""
    outer = dict(reversed(table.levels))
    last = [labels[-1] for labels in outer.values()]
    twins = len(last) == 2 and isinstance(last[0], str) and last[0] == last[1]
    found = []
    for axis, labels in outer.items():
        rows = np.moveaxis(table.values, axis, 0)
        adds_up = (2 * rows - rows.sum(0)).reshape(len(rows), -1)
        adds_up = (abs(adds_up) <= 1e-12 * rows.sum()).all(1) & (len(rows) > 1) & rows.any()
        for at, label in enumerate(labels):
            named = str(label).strip() in MARGINS
            if named and (adds_up[at] or (twins and label == last[0])):
                raise _margins(label)
        found.append(twins and len(rows) > 2 and adds_up[-1])
    if all(found):
        raise _margins(last[0])


def _margins(label: Any) -> ValueError:
    return ValueError(
        f"counts includes its margins: {label!r} is a total, not a category. Drop it, or use "
        "margins=False. If it is a category, pass a plain array with space="
    )


def sizes(space: Space) -> tuple[int, ...]:
    return tuple(map(len, space.variables.values()))


def table_shape(space: Space) -> tuple[int, ...]:
    """One axis for each variable, unless some combinations are impossible."""
    return (len(space),) if space.constraints else sizes(space)


def _product(names: Sequence[Any], values: Sequence[Any]) -> Space:
    return Space.product(dict(zip(axis_names(names), values, strict=True)))


def _space_of(table: LabelledTable) -> Space:
    """The space that a table's labels imply, with values in order of appearance."""
    return _product(table.names, [list(dict.fromkeys(labels)) for _, labels in table.levels])


def _aligned(table: LabelledTable, space: Space, name: str, missing: float) -> Array:
    """The table over all of the space's combinations of values, unless those are too many."""
    check_count(math.prod(sizes(space)), "cells", name, MAX_COUNT_CELLS)
    return table.aligned(space, name, missing)


def read_counts(counts: Any, space: Any) -> tuple[Array, Space]:
    """A new flat array of counts, and its space. Cells that a labelled table omits are empty."""
    check_entries(counts, "counts", MAX_COUNT_CELLS)
    refuse_interval(counts, "counts")
    if space is not None:
        space = Space.product(space) if isinstance(space, Mapping) else Space.of(space)
        check_count(len(space), "cells", "space", MAX_COUNT_CELLS)
    if isinstance(counts, list | tuple) and any(is_pandas(row) for row in counts):
        counts = _joined(counts, space)
    refuse_records(counts, space)
    labelled = LabelledTable.of(counts, "counts")
    table = labelled.values if labelled else numbers(counts, "counts")
    if not (table.ndim and table.size):
        raise ValueError(f"counts must be a table with at least one cell, not shape {table.shape}")
    if (table < 0).any():
        index = np.argwhere(table < 0)[0].tolist()
        raise ValueError(f"counts holds the negative number {table[*index]:g} at index {index}")
    if table.max() > MAX_TOTAL or table.sum() > MAX_TOTAL:
        raise TooLargeError(f"counts may add up to at most {MAX_TOTAL:g}")
    if space is None:
        space = _space_of(labelled) if labelled else _product([None] * table.ndim, table.shape)
    size = len(space)
    if labelled:
        _refuse_margins(labelled)
        table = _aligned(labelled, space, "counts", 0.0)
    if table.shape not in (sizes(space), (size,)):
        raise ValueError(f"counts has shape {table.shape}, but the cells have {sizes(space)}")
    flat = _flat(table, space)
    if np.count_nonzero(flat) < np.count_nonzero(table):
        raise ValueError("counts has observations in a cell that the space rules out")
    return flat.copy(), space


def _joined(rows: Sequence[Any], space: Space | None) -> Any:
    """A list of pandas tables as one `Series`, whose first level is the position in the list."""
    if not all(is_pandas(row) for row in rows):
        raise ValueError("counts mixes tables that have labels with tables that have none")
    keys = range(len(rows)) if space is None else next(iter(space.variables.values()))
    if len(keys) != len(rows):
        raise ValueError(f"counts has {len(rows)} rows, but the first axis has {len(keys)} labels")
    for row in rows:
        refuse_records(row, space)
    return concatenated(rows, keys)


def by_rows(values: Any, f: Any, space: Space, name: str) -> Any:
    """`values` in the order of the batch `f`, if both have pandas labels for it."""
    if not (is_pandas(values) and is_pandas(f)) or _is_one_table(f, space):
        return values
    labels, rows = values.axes[-1], f.index
    if (order := matching(labels, rows)) is None:
        raise ValueError(f"{name} has the labels {listing(labels)}, but f has {listing(rows)}")
    return values.to_numpy()[..., order]


def _is_one_table(f: Any, space: Space) -> bool:
    """Whether a pandas object has one level of labels for each variable, and so is no batch."""
    return sum(index.nlevels for index in f.axes) == len(space.variables)


def _flat(table: Array, space: Space) -> Array:
    """Trailing axes of the variables' sizes as one axis over the outcomes."""
    shape = sizes(space)
    if table.shape[-len(shape) :] != shape:
        return table
    if space.constraints:
        cells: Any = (..., *map(space.outcomes.codes, space.variables))
        return table[cells]
    return table.reshape(*table.shape[: -len(shape)], len(space))


def read_gambles(f: Any, space: Space, name: str) -> Array:
    """Payoffs of shape `(..., cells)`, from tables or anything that the space can read."""
    check_entries(f, name, MAX_BATCH_PAYOFFS)
    refuse_interval(f, name)
    refuse_hypotheses(f, space, name)
    if isinstance(f, list | tuple) and any(map(is_labelled, f)):
        return np.stack([read_gambles(part, space, name) for part in f])
    if is_pandas(f) and _is_one_table(f, space):
        labelled = LabelledTable.of(f, name)
        assert labelled is not None
        if np.isnan(flat := _flat(_aligned(labelled, space, name, np.nan), space)).any():
            cell = space.labels[int(np.isnan(flat).argmax())]
            raise ValueError(f"{name} lacks the cell {cell!r}")
        return flat
    if is_labelled(f):
        return space.gamble(f, name=name)
    if isinstance(f, str):
        raise TypeError(f"{name} must be a set of labels such as {{{f!r}}}, not a string")
    if (flat := _flat(table := numbers(f, name), space)).shape[-1:] != (len(space),):
        hint = "; an event is a set, such as {label}" if table.ndim == 0 else ""
        raise ValueError(f"{name} has shape {table.shape}, but counts has {sizes(space)}{hint}")
    return flat


def read_event(event: Any, space: Space, name: str) -> Array:
    """One event, as a flat mask."""
    if isinstance(event, Event):  # without the detour through payoffs
        refuse_hypotheses(event, space, name)
        return space.event(event, name).holds(space.outcomes)
    if (indicators := read_gambles(event, space, name)).ndim > 1:
        raise ValueError(
            f"{name} has shape {np.shape(event)}, but counts has {sizes(space)}; "
            "several events go in a list"
        )
    if not is_indicator(indicators):
        raise ValueError(f"{name} must be a set of labels, a boolean mask or an expression")
    return indicators == 1


def read_distributions(values: Any, space: Space, group: Array, name: str) -> Array:
    """Cell probabilities of shape `(..., cells)`, which add up to one within each group."""
    flat = read_gambles(values, space, name)
    order = group.argsort(kind="stable")
    sums = np.add.reduceat(flat[..., order], np.flatnonzero(np.diff(group[order], prepend=-1)), -1)
    if (flat < -1e-15).any() or (abs(sums - 1) > 1e-6).any():
        each = " within each group" * bool(group.any())
        raise ValueError(f"{name} must be probabilities that add up to 1{each}")
    return np.maximum(flat, 0) / sums[..., group]


def is_indicator(gambles: Array) -> Array:
    return ((gambles == 0) | (gambles == 1)).all(-1)


def check_answers(count: int) -> None:
    if count > MAX_ANSWERS:
        raise TooLargeError(f"the batch has {count:,} questions, and the limit is {MAX_ANSWERS:,}")


def batch_labels(f: Any, space: Space) -> tuple[Any, ...]:
    """The labels of a batch: a data frame's index, or the names of a dict of statistics."""
    if is_pandas(f) and f.ndim == 2 and not _is_one_table(f, space):
        return (f.index,)
    return (list(f),) if isinstance(f, Mapping) else ()


def read_array(values: Any, name: str, infinite: bool = False) -> Array:
    check_entries(values, name, MAX_ANSWERS)
    refuse_interval(values, name)
    return numbers(values, name, infinite=infinite)


def read_number(value: Any, name: str, infinite: bool = False) -> float:
    if (number := read_array(value, name, infinite)).ndim:
        raise ValueError(f"{name} must be one number, not an array of shape {number.shape}")
    return float(number)


def read_levels(level: Any, name: str = "level") -> Array:
    check_entries(level, name, MAX_ANSWERS)
    return levels(level, name, exact=False, strict=True)


def read_strengths(s: Any) -> Array:
    strengths = read_array(s, "s")
    for bad in strengths[strengths <= 0]:
        raise ValueError(f"s must be positive, not {bad:g}")
    if (strengths > MAX_TOTAL).any():
        raise TooLargeError(f"s may be at most {MAX_TOTAL:g}")
    return strengths


def read_axes(space: Space, axes: Any, name: str) -> list[str]:
    """The names of one axis, a list of axes, or None."""
    listed = axes if isinstance(axes, list | tuple) else [] if axes is None else [axes]
    if len(set(names := [read_axis(space, axis, name) for axis in listed])) < len(names):
        raise ValueError(f"{name} names an axis twice: {names}")
    return names


def read_axis(space: Space, axis: Any, name: str) -> str:
    """The name of an axis given by name or position."""
    names = list(space.variables)
    if isinstance(axis, Integral) and not isinstance(axis, bool):
        if -len(names) <= int(axis) < len(names):
            return names[int(axis)]
    elif isinstance(axis, str) and axis in names:
        return axis
    raise ValueError(f"{name} must name an axis or give its position: {axis!r} is not in {names}")
