"""Matching mappings and pandas objects by label: to a space's outcomes, and to a batch's rows.

Pandas objects and torch tensors are recognised by their attributes, so that neither library has to
be imported.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from itertools import permutations
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from credal.common.frames import is_pandas
from credal.common.sizes import check_outcomes
from credal.common.wording import listing
from credal.interval import Interval
from credal.spaces.expressions import Expression
from credal.spaces.labels import (
    SpaceLike,
    is_unlabelled,
    numeric,
    order_of,
    same_numbers,
    value_codes,
)
from credal_solvers.arithmetic.rationals import Array, numbers


def is_labelled(value: Any) -> bool:
    """Whether it is read by label: an expression, a set, a mapping or a pandas object."""
    return isinstance(value, Expression | AbstractSet | Mapping) or is_pandas(value)


def holds_labelled(value: Any) -> bool:
    """Whether it is read by label, or is a nested list with an entry that is."""
    if not isinstance(value, list | tuple):
        return is_labelled(value)
    kinds = set(map(type, value))  # which is quick for a long list of numbers
    return not kinds <= {int, float, bool} and any(map(holds_labelled, value))


def is_crosstab(frame: Any, variables: Mapping[str, Any]) -> bool:
    """Whether a frame's two axes together hold the variables, so that it is one gamble."""
    names = [*frame.index.names, *frame.columns.names]
    if Counter(names) == Counter(list(variables)):
        return True
    # On two variables, the columns of a batch are pairs.
    is_flat = len(names) == len(variables) == 2
    return is_flat and None in names and not any(isinstance(own, tuple) for own in frame.columns)


def _with_axis_names(crosstab: Any, variables: Mapping[str, Any], name: str) -> Any:
    """A crosstab with its axes named. An unnamed axis is the variable whose values label it."""
    if None not in [*crosstab.index.names, *crosstab.columns.names]:
        return crosstab
    orders = [
        order
        for order in permutations(variables)
        if all(
            axis.name == key or (axis.name is None and set(axis) <= set(variables[key]))
            for axis, key in zip(crosstab.axes, order, strict=True)
        )
    ]
    if len(orders) != 1:
        found = "could each be either" if orders else "are not labelled with the values"
        raise ValueError(
            f"the rows and the columns of {name} {found} of {listing(variables)}: "
            "name its axes with .rename_axis(index=..., columns=...)"
        )
    return crosstab.rename_axis(index=orders[0][0], columns=orders[0][1])


def untensored(value: Any) -> Any:
    """A torch tensor, or a list of them, as arrays. Anything else stays as it is."""
    if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        return list(map(untensored, value))
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    # NumPy has no bfloat16, so two-byte numbers are widened first.
    return (tensor.float() if tensor.element_size() == 2 else tensor).numpy()


def positional(space: SpaceLike, f: Any, name: str) -> Any:
    """`f` as an array-like without labels, whose last axis is in the order of the outcomes."""
    if isinstance(f, Mapping):
        refuse_interval(list(f.values()), name)
        values, order = list(f.values()), order_of(space, f, name)
        if all(np.ndim(values[at]) == 0 for at in order):
            return [values[at] for at in order]
        rows = BatchLabels()
        columns = [np.asarray(rows.column(value, name)) for value in values]
        return np.moveaxis(stacked([columns[at] for at in order], name), 0, -1)
    if is_pandas(f):
        if f.ndim == 2 and is_crosstab(f, space.variables):
            f = _as_series(_with_axis_names(f, space.variables, name))
        return f.to_numpy()[..., _outcome_order(f.axes[-1], space, name)]
    refuse_interval(f, name)
    check_outcomes(f, name)
    return f.toarray() if hasattr(f, "toarray") else untensored(f)


def refuse_interval(value: Any, name: str) -> None:
    """Raise for an `Interval`, whose ends NumPy would read as two outcomes or a batch of two."""
    if isinstance(value, Interval):
        raise TypeError(f"{name} must be numbers, not an Interval: give its .lower or .upper")
    # A list that starts with a number need not be searched: an interval would make it ragged.
    if isinstance(value, list | tuple) and value and not np.isscalar(value[0]):
        for part in value:
            refuse_interval(part, name)


def gathered(value: Any) -> Any:
    """A list, mapping or `Series` of intervals and numbers, gathered into one `Interval`.

    So `[Interval(1, 2), 3]` becomes `Interval([1, 3], [2, 3])`. Anything else stays as it is.
    """
    is_series = is_pandas(value) and value.ndim == 1 and value.dtype == object
    if not (is_series or isinstance(value, Mapping | list | tuple)):
        return value
    parts = list(value.values() if isinstance(value, Mapping) else value)
    if not any(issubclass(kind, Interval) for kind in set(map(type, parts))):
        return value
    pairs = [tuple(part) if isinstance(part, Interval) else (part, part) for part in parts]
    if not all(isinstance(end, Number | str) for pair in pairs for end in pair):
        return value
    ends = map(list, zip(*pairs, strict=True))
    if isinstance(value, list | tuple):
        return Interval(*ends)
    return Interval(*(dict(zip(value.keys(), end, strict=True)) for end in ends))


def stacked(parts: list[Array], name: str) -> Array:
    """Arrays of one shape, or single numbers, along a new first axis."""
    if len({part.shape for part in parts} - {()}) > 1:
        raise ValueError(f"{name} has entries of different shapes")
    # NumPy would turn every number into text if one part were text, such as "1/3".
    mixed = len({part.dtype.kind for part in parts} & {"U", "O"}) > 0
    return np.stack(np.broadcast_arrays(*(p.astype(object) if mixed else p for p in parts)))


def grid_order(index: Any, grid: SpaceLike, name: str) -> Any:
    """Where each value of a grid lies on a pandas axis.

    This is more lenient than `positional`. Numbers may differ by rounding, and an axis that is
    merely numbered from zero is matched by position.
    """
    ours, theirs = grid.labels, index.tolist()
    if len(theirs) != len(ours):
        raise ValueError(f"{name} has {len(theirs)} entries, but {len(ours)} are needed")
    if theirs == list(range(len(theirs))) and set(ours) != set(theirs):
        return slice(None)
    if numeric(ours) and numeric(theirs):
        order = np.argsort(theirs)[np.argsort(np.argsort(ours))]
        if same_numbers(ours, [theirs[at] for at in order]):
            return order
    return _outcome_order(index, grid, name)


def _outcome_order(index: Any, space: SpaceLike, name: str) -> Array:
    """Where each outcome lies on a pandas axis, whose levels may name the variables."""
    return order_of(space, _with_levels(index, list(space.variables)), name)


def _with_levels(index: Any, names: Sequence[Any]) -> Any:
    """A pandas index with its levels in the order of `names`, if those are its levels' names."""
    own, names = list(index.names), list(names)
    is_permuted = own != names and None not in own and Counter(own) == Counter(names)
    return index.reorder_levels(names) if is_permuted else index


def _as_series(table: Any) -> Any:
    """A frame as a `Series` that has its columns as further levels. A `Series` stays as it is."""
    return table.stack(list(range(table.columns.nlevels))) if table.ndim == 2 else table


def concatenated(tables: Sequence[Any], keys: Sequence[Any]) -> Any:
    """Pandas tables as one `Series`, whose first level has a key for each table."""
    import pandas as pd

    parts = [_as_series(table) for table in tables]
    names = parts[0].index.names
    return pd.concat([p.set_axis(_with_levels(p.index, names)) for p in parts], keys=list(keys))


def matching(labels: Any, wanted: Any) -> Any:
    """Where each of the `wanted` labels lies among `labels`. Both are pandas indexes.

    Equal indexes match in order, even with repeats. Otherwise the result is None unless `labels`
    holds each wanted label once, and no other.
    """
    labels = _with_levels(labels, wanted.names)  # first, since `equals` ignores the levels' names
    if labels.equals(wanted):
        return slice(None)
    if not labels.is_unique:
        return None
    if labels.nlevels != wanted.nlevels:
        labels, wanted = labels.to_flat_index(), wanted.to_flat_index()
    found = labels.get_indexer(wanted)
    return found if (found >= 0).all() and np.bincount(found, minlength=len(labels)).all() else None


def _row_order(labels: Any, wanted: Any, name: str) -> Any:
    """As `matching`, but one to one, and with an error that names the first difference."""
    found = matching(labels, wanted)
    if isinstance(found, slice) or (found is not None and len(found) == len(labels)):
        return found
    labels = _with_levels(labels, wanted.names)
    if not (labels.is_unique and wanted.is_unique):
        repeated = labels if not labels.is_unique else wanted
        problem = f"{listing(repeated[repeated.duplicated()][:1].tolist())} is repeated"
    elif missing := listing(label for label in wanted.tolist() if label not in labels):
        problem = f"it lacks {missing}"
    else:
        extra = listing(label for label in labels.tolist() if label not in wanted)
        problem = f"it also has {extra}"
    raise ValueError(
        f"{name} must have each label of the rows that it goes with, once, but {problem}. "
        "To match rows by position, give .to_numpy()"
    )


class BatchLabels:
    """The labels of a batch's last axis, with which each pandas argument is aligned.

    Attributes:
        labels: A pandas index. If there is none at first, the first labelled argument supplies it.
    """

    def __init__(self, labels: Any = None) -> None:
        self.labels = labels

    def order(self, labels: Any, name: str) -> Any:
        """The positions that put another pandas index in the order of these rows."""
        if self.labels is None:
            self.labels = labels
        return slice(None) if labels is None else _row_order(labels, self.labels, name)

    def kept(self, shape: tuple[int, ...], index: tuple[Any, ...]) -> Any:
        """The labels that are left on the last axis once a batch of this shape is indexed."""
        if self.labels is None:
            return None
        places = np.broadcast_to(np.arange(len(self.labels)), shape)[index]
        if not places.ndim or not places.size:
            return None
        row = places.reshape(-1, places.shape[-1])[0]
        # If the rows differ, or repeat a label, the last axis may now be one of the others.
        is_same_axis = (places == row).all() and (len(shape) == 1 or len(set(row)) == len(row))
        return self.labels[row] if is_same_axis else None

    def column(self, value: Any, name: str) -> Any:
        """An argument with one number for each row, such as a radius, in the rows' order."""
        if not is_pandas(value):
            refuse_interval(value, name)
            return value
        order = self.order(value.axes[-1], name)
        return value.iloc[order] if value.ndim == 1 else value.iloc[:, order]

    def table(self, value: Any, name: str, space: SpaceLike) -> Any:
        """An argument with the space's outcomes on its last axis, in the rows' order."""
        if type(value) is np.ndarray:
            return value
        if isinstance(value, Mapping):
            return {label: self.column(part, name) for label, part in value.items()}
        if isinstance(value, list | tuple) and value and not np.isscalar(value[0]):
            return [self.table(part, name, space) for part in value]
        if is_pandas(value) and value.ndim == 2 and not is_crosstab(value, space.variables):
            return value.iloc[self.order(value.index, name)]
        return value

    def ends(self, interval: Interval, name: str, space: SpaceLike) -> list[Any]:
        """`table` for both ends of an interval. Plain arrays are aligned by its `axes`."""
        if any(map(is_labelled, interval)) or not interval.axes:
            return [self.table(end, name, space) for end in interval]
        ends, (rows, outcomes) = np.asarray(interval), (None, *interval.axes)[-2:]
        if hasattr(rows, "nlevels"):  # a pandas index
            ends = ends[..., self.order(rows, name), :]
        if hasattr(outcomes, "nlevels"):
            ends = ends[..., _outcome_order(outcomes, space, name)]
        elif isinstance(outcomes, list | tuple):
            ends = ends[..., order_of(space, outcomes, name)]
        elif outcomes is not None:  # it is a space
            if (places := outcomes.places_of(space)) is not None:
                ends = ends[..., places]
            elif not (is_unlabelled(outcomes) or is_unlabelled(space)):
                raise ValueError(f"{name} is on {outcomes!r}, but must be on {space!r}")
        return list(ends)


class LabelledTable(NamedTuple):
    """A mapping or pandas object with a level of labels for each variable. It may omit cells.

    Attributes:
        values: The numbers, on one axis or two.
        names: The name of each level, or None.
        levels: For each level, the axis of `values` that it labels, and its labels along that axis.
    """

    values: Array
    names: list[Any]
    levels: list[tuple[int, list[Any]]]

    @staticmethod
    def of(table: Any, name: str) -> "LabelledTable | None":
        """Read a mapping or a pandas object. Anything else gives None."""
        if isinstance(table, Mapping):
            keys = list(table)
            joint = all(isinstance(key, tuple) for key in keys) and len({*map(len, keys)}) == 1
            levels = [(0, list(level)) for level in (zip(*keys, strict=True) if joint else [keys])]
            if (values := numbers(list(table.values()), name)).ndim != 1:
                raise ValueError(f"{name} must map each label to one number")
            return LabelledTable(values, [None] * len(levels), levels)
        if not is_pandas(table):
            return None
        return LabelledTable(
            numbers(table.to_numpy(), name),
            [label for index in table.axes for label in index.names],
            [
                (axis, index.get_level_values(level).tolist())
                for axis, index in enumerate(table.axes)
                for level in range(index.nlevels)
            ],
        )

    def aligned(self, space: SpaceLike, name: str, missing: float) -> Array:
        """An array with an axis for each variable of the space, and `missing` in omitted cells."""
        wanted = list(space.variables)
        names = axis_names(self.names)
        if set(names) != set(wanted):
            named = zip(self.names, wanted, strict=False)
            clash = len(wanted) > 1 and any(given not in (None, own) for given, own in named)
            if clash or len(names) != len(wanted):
                raise ValueError(f"{name} has the axes {listing(names)}, not {listing(wanted)}")
            names = wanted
        codes = {}
        for key, (axis, labels) in zip(names, self.levels, strict=True):
            code = value_codes(space[key], labels, name)
            codes[key] = code[:, None] if axis < self.values.ndim - 1 else code
        table = np.full([len(values) for values in space.variables.values()], missing)
        places = np.ravel_multi_index([codes[key] for key in wanted], table.shape)
        if len(np.unique(places)) < places.size:
            raise ValueError(f"{name} has a duplicate label")
        table.flat[places] = self.values
        return table


def axis_names(given: Sequence[Any]) -> list[str]:
    """Variable names for a table's axes: the given ones where usable, and else defaults."""
    defaults = {1: ["outcome"], 2: ["row", "column"]}.get(len(given))
    defaults = defaults or [f"axis{axis}" for axis in range(len(given))]
    names = [own if name is None else str(name) for name, own in zip(given, defaults, strict=True)]
    return names if len(set(names)) == len(names) else defaults
