"""Telling raw records from a table of counts, which may have the same shape.

Numbers alone cannot tell them apart. So a pandas object is taken for records unless it is named as
pandas names what it has counted, or is a short labelled table such as people type.
"""

from typing import Any

import numpy as np

from credal.spaces.alignment import is_pandas
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import numbers

MAX_TYPED_ROWS = 20
COUNT_NAMES = ("count", "counts")
# Proportions that were rounded may add up to one only to within this.
ROUNDED_SUM = 0.02


def refuse_records(table: Any, space: Space | None) -> None:
    """Raise if a data frame, or a column of one, could hold observations rather than counts."""
    if not (is_pandas(table) or hasattr(table, "columns")):
        return
    if not is_pandas(table):
        raise ValueError(
            "counts could be raw records, since its rows have no labels. Pass "
            "frame.to_pandas() to IDM.from_data, or its value_counts(), or frame.to_numpy() if "
            "it holds counts alone"
        )
    for labels in table.axes:
        if any(labels.get_level_values(at).hasnans for at in range(labels.nlevels)):
            raise ValueError(
                "counts has NaN among its labels. For records with missing values, use "
                "IDM.from_data(frame)"
            )
    reason = _sign_of_records(table, space)
    if (table.ndim == 1 and table.name == "proportion") or (not reason and _is_normalised(table)):
        raise ValueError(
            "counts holds proportions, which do not say how many observations there were: use "
            "value_counts() or crosstab() without normalize=. If they are fractional counts, pass "
            "series.rename('count'), or frame.stack().rename('count')"
        )
    if not reason:
        return
    if table.ndim == 1:
        raise ValueError(
            f"counts could be raw records, one observation an entry: {reason}. Use "
            "IDM.from_data(series), or series.value_counts(). If it holds counts already, pass "
            "series.rename('count')"
        )
    raise ValueError(
        f"counts could be raw records, one observation a row: {reason}. Use "
        "IDM.from_data(frame), which keeps records with missing values, or count them with "
        "frame.value_counts() or pd.crosstab(frame[a], frame[b]). If it holds counts already, "
        "first move any columns of labels to the index, with frame.set_index([...]). Then pass "
        "frame[column].rename('count') if one column has the counts, or else name both axes: "
        "frame.rename_axis(index=a, columns=b)"
    )


def _sign_of_records(table: Any, space: Space | None) -> str | None:
    """Why it could be records, or None if it is a table of counts."""
    is_series, rows = table.ndim == 1, table.index
    # Taking the columns out one by one is slow, and needless if all have numeric types.
    if is_series or any(dtype.kind not in "iuf" for dtype in table.dtypes):
        columns = [table] if is_series else [column for _, column in table.items()]
        if any(map(_holds_categories, columns)):
            return "it holds values that are not numbers"
    has_named_axes = _has_named_axes(table)
    # These are the marks of `value_counts` and of `crosstab`.
    is_counted = table.name in COUNT_NAMES if is_series else has_named_axes
    if is_counted or _is_labelled_by(space, table.axes[-1]):
        return None
    if _has_yes_no_column(table):
        return "it has a column of zeros and ones"
    if is_series and has_named_axes and table.name in (None, *rows.names):  # `groupby().size()`
        return None
    if len(rows) > MAX_TYPED_ROWS:
        return f"it has more than {MAX_TYPED_ROWS} rows"
    return "its rows are only numbered or dated" if _rows_are_numbered(table) else None


def _has_named_axes(table: Any) -> bool:
    return all(any(name is not None for name in axis.names) for axis in table.axes)


def _is_normalised(table: Any) -> bool:
    """Whether it looks like `crosstab(normalize=...)`: fractions that add up to one.

    They may do so over the table, or in each row or each column that is not empty.
    """
    if not _has_named_axes(table) or (table.ndim == 1 and table.name in COUNT_NAMES):
        return False
    values = numbers(table.to_numpy(na_value=0), "counts")
    if values.max(initial=0) > 1 or not (values % 1).any():
        return False
    sums = (np.ravel(values.sum(axis)) for axis in (None, *range(values.ndim)))
    return any((abs(each[each > 0] - 1) <= ROUNDED_SUM).all() for each in sums)


def _is_labelled_by(space: Space | None, labels: Any) -> bool:
    """Whether the labels are values of one variable. Numbers could be so by chance."""
    if space is None or labels.inferred_type != "string":
        return False
    return any(set(labels) <= set(values) for values in space.variables.values())


def _has_yes_no_column(table: Any) -> bool:
    """Whether a column has both 0 and 1 and nothing else. In a few rows that is mere sparsity."""
    if len(table) <= max((3, *table.shape[1:])):
        return False
    columns = table.to_numpy(na_value=0).reshape(len(table), -1)
    zero, one = columns == 0, columns == 1
    return bool(((zero | one).all(0) & zero.any(0) & one.any(0)).any())


def _rows_are_numbered(table: Any) -> bool:
    """Whether the rows' labels could be dates, positions or identifiers rather than categories."""
    rows = table.index
    if rows.dtype.kind not in "iuf":
        return rows.inferred_type in ("datetime64", "datetime", "date", "period", "timedelta64")
    # Numbers pass as categories unless the columns are named, as the fields of records are.
    if table.ndim == 1:
        return table.name is not None or rows.tolist() == list(range(len(rows)))
    return table.columns.dtype.kind not in "iuf" or table.columns.name is not None


def _holds_categories(column: Any) -> bool:
    if column.dtype.kind != "O":
        return column.dtype.kind not in "iuf"
    try:
        numbers(column.dropna().to_numpy(), "counts")
    except (TypeError, ValueError):
        return True
    return bool(column.dtype.name == "category")
