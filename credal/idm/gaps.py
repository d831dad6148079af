"""Records with missing values, each of which stands for the set of cells that it could be in."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.idm.reading import MAX_COUNT_CELLS, sizes
from credal.spaces.alignment import is_pandas
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

MISSING = -1


@dataclass(frozen=True, eq=False)
class Gaps:
    """The distinct incomplete records of a table.

    Attributes:
        shape: The table's shape.
        codes: For each axis, the position of each record's value, or `MISSING`.
        counts: How often each record was seen.
    """

    shape: tuple[int, ...]
    codes: Array
    counts: Array

    def on(self, axes: list[int]) -> tuple[Array, "Gaps | None"]:
        """The flat counts and the gaps that these records add to the table of some axes."""
        return tally(tuple(self.shape[at] for at in axes), self.codes[axes], self.counts)

    def joined(self, other: "Gaps | None") -> "Gaps | None":
        if other is None:
            return self
        counts = np.append(self.counts, other.counts)
        return tally(self.shape, np.hstack([self.codes, other.codes]), counts)[1]

    @cached_property
    def cell(self) -> Array:
        """One of the cells that each record could be in."""
        return np.asarray(np.ravel_multi_index(tuple(np.maximum(self.codes, 0)), self.shape))

    def _by_absence(self, axes: list[int]) -> Iterator[tuple[tuple[int, ...], Array]]:
        """Each set of these axes that some records lack, and those records."""
        absent = self.codes[axes] == MISSING
        keys = (1 << np.arange(len(axes))) @ absent
        order = keys.argsort()
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            yield tuple(np.flatnonzero(absent[:, rows[0]]).tolist()), rows

    def reduce(self, operation: np.ufunc, flat: Array) -> Array:
        """For each record, the least or the greatest of its cells' values, or their union.

        `flat` has the cells on its last axis, and the result has the records there.
        """
        table, axes = flat.reshape(-1, *self.shape), list[int]()
        # Leave out the axes that make no difference, as most do in a wide table.
        for axis in range(len(self.shape)):
            first = table.take([0], len(axes) + 1)
            if (table == first).all():
                table = first.squeeze(len(axes) + 1)
            else:
                axes.append(axis)
        result = np.empty((len(table), len(self.counts)), flat.dtype)
        for absent, rows in self._by_absence(axes):
            reduced = operation.reduce(table, tuple(at + 1 for at in absent), keepdims=True)
            places = np.maximum(self.codes[:, rows][axes], 0)
            result[:, rows] = reduced[:, *places].reshape(len(table), -1)
        return result.reshape(*flat.shape[:-1], -1)

    def possible(self) -> Array:
        """For each cell, how many of the records could be in it."""

        def spread(codes: Array, counts: Array) -> Array:
            """The same for the last axes. A table that has a slot for `MISSING` must be small."""
            shape = self.shape[len(self.shape) - len(codes) :]
            if not len(counts):
                return np.zeros(shape)
            if math.prod(slots := [size + 1 for size in shape]) > 2**16 and len(shape) > 1:
                own = (codes[0] == at for at in range(MISSING, shape[0]))
                anywhere, *rows = (spread(codes[1:, mask], counts[mask]) for mask in own)
                return np.array(rows) + anywhere
            table = np.zeros(slots)
            np.add.at(table, tuple(codes), counts)
            for _ in shape:
                table = np.moveaxis(table[:MISSING] + table[MISSING], 0, -1)
            return table

        return spread(self.codes, self.counts).ravel()

    def cells_of(self, record: int) -> Array:
        """All the cells that a record could be in."""
        pairs = zip(self.codes[:, record].tolist(), self.shape, strict=True)
        places = [range(size) if code == MISSING else [code] for code, size in pairs]
        return np.ravel_multi_index(np.ix_(*places), self.shape).ravel()


def tally(shape: tuple[int, ...], codes: Any, counts: Array | None) -> tuple[Array, Gaps | None]:
    """The flat counts of the complete records, and the others. `codes` has a row for each axis."""
    slots = [size + (size > 1) for size in shape]  # an axis with one value has no gaps
    keys = np.zeros(len(codes[0]), np.int64)
    for column, size in zip(codes, slots, strict=True):
        if size > 1:
            keys *= size
            keys += column
            keys -= MISSING
    if math.prod(slots) <= 8 * len(keys):
        keys = np.flatnonzero(totals := np.bincount(keys, counts))
        totals = totals[keys]
    else:
        keys, inverse = np.unique(keys, return_inverse=True)
        totals = np.bincount(inverse, counts)
    distinct = np.array(np.unravel_index(keys, slots)) + MISSING * (np.array(slots) > 1)[:, None]
    whole, table = (distinct != MISSING).all(0), np.zeros(shape)
    table[*distinct[:, whole]] = totals[whole]
    gaps = Gaps(shape, distinct[:, ~whole], totals[~whole].astype(float))
    return table.ravel(), None if whole.all() else gaps


def read_records(frame: Any, space: Any) -> tuple[Space, Array, Gaps | None]:
    """The space, the flat counts and the gaps of a data frame that has one record a row."""
    import pandas as pd

    if not (is_pandas(frame) or isinstance(frame, Mapping)):
        raise TypeError(
            "frame must be a pandas DataFrame or Series, or a mapping from names to columns, not "
            f"{type(frame).__name__}: pass pd.DataFrame(records), or {{'outcome': values}}"
        )
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("outcome" if frame.name is None else frame.name)
    frame = pd.DataFrame(frame)
    names = [str(name) for name in frame.columns]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"frame must have columns with different names, not {listing(names)}")
    declared = Space.product(space) if isinstance(space, Mapping) else space
    if declared is not None and (not isinstance(declared, Space) or declared.constraints):
        raise TypeError("space must map columns to their values, or be a Space without constraints")
    known = {} if declared is None else declared.variables
    for name in known.keys() - names:
        raise ValueError(f"space names {name!r}, but the columns are {listing(names)}")
    values, codes = {}, {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        values[name], codes[name] = _coded(name, column, known.get(name))
    if (cells := math.prod(map(len, values.values()))) > MAX_COUNT_CELLS:
        widest = max(values, key=lambda name: len(values[name]))
        raise TooLargeError(
            f"the columns' values make {cells:,} cells, and the limit is {MAX_COUNT_CELLS:,}: pass "
            f"only the columns that matter. {widest!r} has {len(values[widest]):,} values"
        )
    found = (
        space if isinstance(space, Space) and len(known) == len(names) else Space.product(values)
    )
    return found, *tally(sizes(found), [codes[name] for name in found.variables], None)


def _coded(name: str, column: Any, declared: Any) -> tuple[list[Any], Array]:
    """A column's possible values, and the position among them of each record's, or `MISSING`."""
    import pandas as pd

    if is_categorical := isinstance(column.dtype, pd.CategoricalDtype):
        codes, seen = column.cat.codes.to_numpy(), column.cat.categories.tolist()
    else:
        codes, index = pd.factorize(column)
        seen = index.tolist()
    if declared is not None:
        values = list(declared)
    elif is_categorical:
        values = seen
    else:
        values = _values(name, seen)
    # With one value, an event that has not happened yet would be called impossible.
    if not values or (len(values) == 1 and declared is None):
        raise ValueError(
            f"the column {name!r} shows {'one value' if values else 'no values'}, so what else it "
            f"could hold is not known: list its values, as in space={{{name!r}: [...]}}"
        )
    places = {value: at for at, value in enumerate(values)}
    for at, value in enumerate(seen):
        if value not in places and (codes == at).any():
            raise ValueError(f"the column {name!r} holds {value!r}, not one of {listing(values)}")
    return values, np.array([*(places.get(value, 0) for value in seen), MISSING], np.int32)[codes]


def _values(name: str, seen: list[Any]) -> list[Any]:
    """The values that a column is taken to have, in order."""
    if seen and all(isinstance(value, bool | np.bool_) for value in seen):
        return [False, True]
    if all(isinstance(value, float) and value.is_integer() for value in seen):
        seen = [int(value) for value in seen]  # pandas makes integers floats if one is missing
    try:
        return sorted(seen)
    except TypeError:
        kinds = {type(value): value for value in seen}
        raise TypeError(
            f"the column {name!r} holds values that have no order, such as "
            f"{listing(kinds.values())}: give them one type, or list them in space="
        ) from None
