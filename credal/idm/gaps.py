"""Records with missing values, each of which stands for the set of cells that it could be in."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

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
