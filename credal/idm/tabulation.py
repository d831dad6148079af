"""Counting a data frame of raw records, whose values may be missing."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from credal.common.wording import listing
from credal.errors import TooLargeError
from credal.idm.gaps import MISSING, Gaps, tally
from credal.idm.reading import MAX_COUNT_CELLS, sizes
from credal.spaces.alignment import is_pandas
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array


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
