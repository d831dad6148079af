"""Matching a caller's true classes to the columns of a table of predictions."""

from typing import Any

import numpy as np

from credal.spaces.alignment import BatchLabels, is_pandas, untensored
from credal_solvers.arithmetic.rationals import Array

# The column of a label that no column has.
UNKNOWN = -1


def column_labels(table: Any, shape: tuple[int, ...], classes: Any) -> tuple[Any, ...] | None:
    """The labels of the columns: `classes`, or else a data frame's own, or else None."""
    if classes is None and not is_pandas(table):
        return None
    given = table.columns if classes is None else untensored(classes)
    labels = tuple(given.tolist() if hasattr(given, "tolist") else given)
    if not len(set(labels)) == len(labels) == shape[1]:
        raise ValueError(f"each of the {shape[1]} columns needs a label of its own, not {labels}")
    return labels


def true_columns(
    table: Any, shape: tuple[int, ...], y: Any, labels: tuple[Any, ...] | None, name: str
) -> Array:
    """The column of each row's true class, or `UNKNOWN`. A series is aligned with a frame."""
    if is_pandas(table):
        y = BatchLabels(table.index).column(y, "y")
    truth, (count, n) = np.asarray(untensored(y)), shape
    if truth.shape != (count,):
        raise ValueError(f"y has shape {truth.shape}, but {name} has {count:,} rows")
    numeric = truth.dtype.kind in "biuf"
    # Beside columns with names, numbers can only be indices.
    if labels is not None and not (numeric and all(isinstance(label, str) for label in labels)):
        places = {label: place for place, label in enumerate(labels)}
        return np.array([places.get(label, UNKNOWN) for label in truth.tolist()], np.intp)
    advice = "for labels, give classes= too"
    if not numeric:
        raise TypeError(f"y must hold indices of classes, not {truth.dtype}: {advice}")
    if (bad := ~np.isin(truth, np.arange(n))).any():
        raise ValueError(f"y must hold indices from 0 to {n - 1}, not {truth[bad][0]}: {advice}")
    return truth.astype(np.intp)


def with_rows_of(inputs: Any, table: Array, columns: Any) -> Any:
    """The table as a data frame with the index of the inputs, if they have one."""
    if not is_pandas(inputs):
        return table
    import pandas as pd

    return pd.DataFrame(table, inputs.index, list(columns))
