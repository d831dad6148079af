"""Recognising pandas objects without importing pandas, and labelling the rows of a table."""

from typing import Any

import numpy as np


def is_pandas(value: Any) -> bool:
    """Whether it is a `Series` or a `DataFrame`."""
    return hasattr(value, "iloc")


def row_labels(shape: tuple[int, ...], axes: tuple[Any, ...]) -> Any:
    """The pandas index of an array that is flattened in C order, with one row for each entry.

    `axes` has the labels of the array's last axes. Any others are labelled by position.
    """
    import pandas as pd

    padded = (None,) * (len(shape) - len(axes)) + axes
    indexes = [_index(labels, size) for labels, size in zip(padded, shape, strict=True)]
    if len(indexes) < 2:
        return indexes[0] if indexes else None
    # As levels with codes, so that no label is repeated or hashed once for each row.
    levels, codes, names = [], [], []
    for index, places in zip(indexes, np.indices(shape, sparse=True), strict=True):
        own = index if isinstance(index, pd.MultiIndex) else pd.MultiIndex.from_arrays([index])
        levels += own.levels
        codes += [np.broadcast_to(code[places], shape).ravel() for code in own.codes]
        names += own.names
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


def _index(labels: Any, size: int) -> Any:
    """The labels of one axis as a pandas index."""
    import pandas as pd

    if labels is None:
        return pd.RangeIndex(size)
    if isinstance(labels, pd.Index):
        return labels
    if not hasattr(labels, "variables"):
        return pd.Index(list(labels), tupleize_cols=False)
    names = list(labels.variables)  # it is a Space
    if len(names) == 1:
        return pd.Index(labels.labels, name=names[0], tupleize_cols=False)
    values = [pd.Index(own, tupleize_cols=False) for own in labels.variables.values()]
    return pd.MultiIndex(values, [labels.outcomes.codes(name) for name in names], names=names)
