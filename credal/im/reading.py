"""A caller's table of likelihoods and observations, checked and lined up with their labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from credal.common.sizes import check_entries
from credal.im.prior import log
from credal.im.tables import MAX_MODEL_ENTRIES, check_size, row_chunks
from credal.spaces.alignment import grid_order, is_pandas, refuse_interval
from credal.spaces.inputs import as_list, as_space
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, numbers
from credal_solvers.arithmetic.tolerances import UNIT_SUM_ATOL


def read_frame(frame: Any, grid: Any, outcomes: Any, interest: Any) -> tuple[Array, Any, Any, Any]:
    """A pandas frame's numbers and labels. Labels that are also given set the order."""
    index = frame.index
    if is_pandas(interest) and interest.index.equals(index) and not index.is_unique:
        interest = interest.tolist()
    if grid is not None:
        frame = frame.iloc[grid_order(index, as_space(grid, "grid"), "the likelihood's index")]
    elif set(index) == set(range(len(index))) and (interest is None or is_pandas(interest)):
        frame = frame.sort_index()  # its labels are row numbers, which a prior's positions match
    elif interest is None or index.is_unique:
        grid = None if index.tolist() == list(range(len(index))) else index.tolist()
    if outcomes is None:
        return frame.to_numpy(), grid, frame.columns.tolist(), interest
    order = grid_order(frame.columns, as_space(outcomes, "outcomes"), "the likelihood's columns")
    return frame.to_numpy()[:, order], grid, outcomes, interest


def checked_log_table(given: Any, logs: bool) -> Array:
    """A checked copy of a caller's table, in logs, whose rows sum to one."""
    name = "log_likelihood" if logs else "likelihood"
    refuse_interval(given, name)
    table = numbers(given, name, infinite=logs)
    if table.ndim != 2 or not table.size:
        raise ValueError(f"{name} must be a table of shape (rows, outcomes), not {table.shape}")
    check_size(
        len(table), table.shape[1], "outcomes", "use a coarser grid, or a sufficient statistic"
    )
    if not logs and table.min() < 0:
        raise ValueError(f"{name} is negative at index {np.argwhere(table < 0)[0].tolist()}")
    with np.errstate(over="ignore"):
        parts = (np.exp(table[rows]) if logs else table[rows] for rows in row_chunks(table))
        sums = np.concatenate([part.sum(1) for part in parts])
    for row in np.flatnonzero(abs(sums - 1) > UNIT_SUM_ATOL):
        raise ValueError(
            f"the probabilities in row {row} of {name} sum to {sums[row]:.6g}, not 1: "
            "each row must be a distribution over the outcomes"
        )
    table = table.copy() if logs else log(table)
    table -= np.log(sums)[:, None]
    return table


def tally(y: Any, outcomes: Space) -> tuple[list[Any], Array]:
    """The distinct outcomes in one observation or a sample, and how often each was seen.

    Where outcomes are tuples, a flat sequence is one of them unless it lists other outcomes.
    """
    check_entries(y, "y", MAX_MODEL_ENTRIES)
    refuse_interval(y, "y")
    if is_pandas(y):
        y = _by_variable(y, outcomes).to_numpy()
    labels = outcomes.labels
    tuples = not isinstance(labels, range) and any(isinstance(label, tuple) for label in labels)
    if isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "iuf" and not tuples:
        values, counts = np.unique(y, return_counts=True)
        if len(values):
            return values.tolist(), counts
    y = y.tolist() if hasattr(y, "tolist") else y
    if isinstance(y, str) or not isinstance(y, Sequence):
        return [y], np.ones(1, int)
    if not len(y):
        raise ValueError("y is empty, but a sample needs at least one outcome")
    sample = as_list(y, "y")
    listed = tuples and (isinstance(sample[0], tuple) or sample[0] in labels)
    if tuples and (tuple(sample) in labels or not listed):
        sample = [tuple(sample)]
    seen = Counter(sample)
    return list(seen), np.array(list(seen.values()))


def _by_variable(y: Any, outcomes: Space) -> Any:
    """A frame with a row for each draw, with its columns in the order of the variables."""
    if y.ndim == 1:
        return y
    if len(outcomes.variables) == y.shape[1] == 1:
        return y.iloc[:, 0]
    return y.iloc[:, grid_order(y.columns, as_space([*outcomes.variables], "y"), "y's columns")]
