"""The pandas index of an array that has been flattened into the rows of a table."""

from typing import Any

import numpy as np


def row_labels(shape: tuple[int, ...], axes: tuple[Any, ...]) -> Any:
    """An index in C order, from labels for the last axes. The others are labelled by position."""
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
    import pandas as pd

    if labels is None or isinstance(labels, pd.Index):
        return pd.RangeIndex(size) if labels is None else labels
    if not hasattr(labels, "variables"):
        return pd.Index(list(labels), tupleize_cols=False)
    names = list(labels.variables)  # it is a Space
    if len(names) == 1:
        return pd.Index(labels.labels, name=names[0], tupleize_cols=False)
    values = [pd.Index(own, tupleize_cols=False) for own in labels.variables.values()]
    return pd.MultiIndex(values, [labels.outcomes.codes(name) for name in names], names=names)
