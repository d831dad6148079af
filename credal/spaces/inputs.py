"""Reading a constructor's arguments: lists, arrays, tensors, mappings and pandas objects."""

import sys
from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from credal.common.checks import distributions, first, refuse
from credal.common.sizes import check_entries, check_outcomes
from credal.common.wording import suggestion
from credal.errors import TooLargeError
from credal.spaces.alignment import (
    BatchLabels,
    holds_labelled,
    is_pandas,
    refuse_interval,
    stacked,
    untensored,
)
from credal.spaces.space import Space
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, floats, fractions, is_written, numbers
from credal_solvers.arithmetic.rounding import (
    Precision,
    as_meant,
    epsilon,
    tolerance,
    without_remainders,
)

# How many entries of a nested list are looked at to find the precision of its floats.
SAMPLED_ROWS, SAMPLED_NUMBERS = 32, 1000
# The most values in a grid, a list of outcomes or any other list of labels.
MAX_LABELS = 2**25
# The most entries in the tables of costs, which is one table for 5,000 outcomes.
COST_ENTRIES = 25_000_000


class Labels(NamedTuple):
    """The outcomes of a batch of sets, and the pandas labels of its last axis if it has any."""

    space: Space
    rows: Any = None


def tables(space: Any, exact: bool, **named: Any) -> tuple[Labels, list[Array], Precision]:
    """Read arguments that have a nonnegative number for each outcome, such as lower bounds.

    Without a space, the first argument that has labels supplies it. Among several arguments, a
    single number stands for every outcome.

    Returns:
        The labels, copies of the arguments in one shape `(..., n)`, and their precision.
    """
    return _tables(space, exact, BatchLabels(), named)


def points(points: Any, axis: int, space: Any, exact: bool) -> tuple[Labels, Array, Precision]:
    """As `tables`, for the points of a hull along `axis`. A frame's rows are points, not sets."""
    is_batch = isinstance(points, list | tuple) and axis in (0, -3)
    labels, (array,), precision = _tables(
        space, exact, BatchLabels() if is_batch else None, {"points": points}
    )
    return labels, array, precision


def _tables(
    space: Any, exact: bool, rows: BatchLabels | None, named: dict[str, Any]
) -> tuple[Labels, list[Array], Precision]:
    """`tables`, where `rows` aligns the batch's pandas labels, or is None to ignore them."""
    if space is None:
        space = next(
            (found for x in named.values() if (found := _outcome_labels(x)) is not None), None
        )
    space, arrays = None if space is None else Space.listed(space), {}
    for name, value in named.items():
        if space is not None and _outcome_labels(value) is not None:
            value = value if rows is None else rows.table(value, name, space)
            arrays[name] = np.array(space.gamble(value, exact, name), order="C")
        else:
            arrays[name] = copied(value, name, exact)
    eps = 0 if exact else coarseness(*named.values())
    arrays = {name: _nonnegative(array, name, eps) for name, array in arrays.items()}
    lengths = {array.shape[-1] for array in arrays.values() if array.ndim}
    shapes = " and ".join(f"{name} has shape {array.shape}" for name, array in arrays.items())
    if not lengths and space is not None and len(arrays) > 1:
        lengths = {len(space)}
    if len(lengths) != 1 or 0 in lengths:
        raise ValueError(f"{shapes}, but the last axis must have one entry for each outcome")
    space = Space.of(space, *lengths)
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()), len(space))
    except ValueError:
        raise ValueError(f"{shapes}, which do not broadcast") from None
    meant, precision = as_meant(list(arrays.values()), eps, len(space))
    labels = Labels(space, None if rows is None else rows.labels)
    return labels, [_filled(array, shape) for array in meant], precision


def neighbourhood(
    p: Any, size: Any, name: str, space: Any, exact: bool, at_most: int | None = None
) -> tuple[Labels, Array, Array, Precision]:
    """Read the centre `p` of a neighbourhood, and its size, which errors call `name`.

    Returns:
        The labels, the centres `(..., n)`, their nonnegative sizes `(..., 1)`, and the precision.
    """
    (space, index), (centre,), precision = tables(space, exact, p=p)
    centre = distributions(centre, "p", precision.eps)
    rows, eps = BatchLabels(index), 0 if exact else coarseness(size)
    (size,), own = as_meant([copied(rows.column(size, name), name, exact)], eps, 1)
    refuse(size < 0, f"{name} is negative", size)
    refuse(at_most is not None and size > at_most, f"{name} is above {at_most}", size)
    try:
        shape = np.broadcast_shapes(centre.shape[:-1], size.shape)
    except ValueError:
        raise ValueError(
            f"{name} has shape {size.shape}, but must be one number for each distribution of p, "
            f"which has shape {centre.shape}"
        ) from None
    centre, size = _filled(centre, (*shape, len(space))), _filled(size[..., None], (*shape, 1))
    return Labels(space, rows.labels), centre, size, max(precision, own)


def transport(
    p: Any, radius: Any, cost: Any, space: Any, exact: bool
) -> tuple[Labels, Array, Array, Array, Precision]:
    """As `neighbourhood`, with the costs `(..., n, n)` of moves between outcomes."""
    check_entries(cost, "cost", COST_ENTRIES)
    if space is None and _outcome_labels(p) is None and _is_frame(cost):
        space = cost.columns
        if not cost.index.equals(space):
            raise ValueError(
                "p has no labels, so cost must list the same outcomes in the same order on both "
                "axes; or give space="
            )
    labels, centre, size, precision = neighbourhood(p, radius, "radius", space, exact)
    costs, n = np.array(_costs(cost, labels.space, exact), order="C"), len(labels.space)
    if costs.shape[-2:] != (n, n):
        raise ValueError(
            f"cost has shape {costs.shape}, but needs a row and a column for each of {n} outcomes"
        )
    try:
        np.broadcast_shapes(centre.shape[:-1], costs.shape[:-2])
    except ValueError:
        raise ValueError(
            f"cost has shape {costs.shape}, whose leading axes do not broadcast against the batch "
            f"of shape {centre.shape[:-1]}"
        ) from None
    refuse(costs < 0, "cost is negative", costs)
    refuse((costs != 0) & np.eye(n, dtype=bool), "the diagonal of cost is not zero", costs)
    (costs,), own = as_meant([costs], 0 if exact else coarseness(cost), 1)
    return labels, centre, size, costs, max(precision, own)


def _is_frame(value: Any) -> bool:
    return is_pandas(value) and value.ndim == 2


def _costs(cost: Any, space: Space, exact: bool) -> Array:
    """Each row is read as a gamble is, and labelled rows are put in the order of the outcomes."""
    if isinstance(cost, Mapping):
        rows = list(cost.values())
        places = {label: place for place, label in enumerate(cost)}
    elif _is_frame(cost):
        rows, places = cost, sys.modules["pandas"].Series(range(len(cost)), cost.index)
    elif isinstance(cost, list | tuple) and holds_labelled(cost):
        return stacked([_costs(table, space, exact) for table in cost], "cost")
    else:
        return space.gamble(cost, exact, "cost", infinite=True)
    order = space.gamble(places, name="the first axis of cost").astype(np.intp)
    return space.gamble(rows, exact, "cost", infinite=True)[order]


def on_events(
    values: Any, name: str, space: Any, exact: bool
) -> tuple[Labels, list[Array], Array, Precision]:
    """Read a mapping from events to nonnegative numbers, such as a mass function.

    Returns:
        The labels, the indices of each event's outcomes, the numbers with the events on their last
        axis, and the precision.
    """
    if not isinstance(values, Mapping):
        raise TypeError(f"{name} must map frozensets of labels to numbers, not {values!r}")
    if not values:
        raise ValueError(f"{name} is empty")
    for event in values:
        if not isinstance(event, AbstractSet):
            raise TypeError(f"each key of {name} must be a frozenset of labels, not {event!r}")
    space = Space.listed(
        _implied_outcomes(frozenset().union(*values), name) if space is None else space
    )
    places = {label: place for place, label in enumerate(space.labels)}
    for label in (label for event in values for label in event if label not in places):
        raise ValueError(f"{name}: unknown label {label!r}; {suggestion(label, places)}")
    events = [np.array(sorted(places[label] for label in event), np.intp) for event in values]
    rows, eps = BatchLabels(), 0 if exact else coarseness(values)
    array = _stacked([rows.column(part, name) for part in values.values()], name, exact)
    if (negative := array < -tolerance(eps)).any():
        index = first(negative)
        raise ValueError(f"{name} is negative at {set(list(values)[index[-1]])}: {array[index]}")
    (array,), precision = as_meant([without_remainders(array, eps)], eps, len(events))
    return Labels(space, rows.labels), events, array, precision


def _stacked(parts: list[Any], name: str, exact: bool) -> Array:
    """Numbers or arrays, broadcast together and stacked on a new last axis."""
    if all(np.isscalar(part) for part in parts):
        return copied(parts, name, exact)
    parts = [copied(part, name, exact) for part in parts]
    try:
        return np.stack(np.broadcast_arrays(*parts), axis=-1)
    except ValueError:
        raise ValueError(f"the values of {name} have shapes that do not broadcast") from None


def _implied_outcomes(labels: frozenset[Any], name: str) -> Any:
    """The outcomes that the events suggest: `0..n-1` for counts, and else their sorted labels."""
    if labels and all(isinstance(label, Integral) and int(label) >= 0 for label in labels):
        return max(labels) + 1
    try:
        return sorted(labels)
    except TypeError:
        raise TypeError(f"the labels of {name} have no order, so give space=") from None


def previsions(
    gambles: Any, lower: Any, upper: Any, space: Any, exact: bool
) -> tuple[Space, Matrix, Array, Array, float]:
    """Read gambles, and the bounds on their expectations.

    Returns:
        The space, a matrix with a gamble in each row, the lower and the upper bounds, and the
        machine epsilon of the coarsest floats given (0 if `exact`).
    """
    rows = BatchLabels(gambles.index if hasattr(gambles, "columns") else None)
    # Floats stand for what was typed, so only other numbers need reading exactly.
    written = is_written(gambles) or (exact and not isinstance(gambles, np.ndarray))
    space, matrix = (_sparse if hasattr(gambles, "tocoo") else _dense)(gambles, space, written)
    low, high = (
        _bounds(rows.column(bounds, name), name, matrix.shape[0])
        for bounds, name in ((lower, "lower"), (upper, "upper"))
    )
    return space, matrix, low, high, 0 if exact else coarseness(gambles, lower, upper)


def _dense(gambles: Any, space: Any, exact: bool) -> tuple[Space, Matrix]:
    """The space and the matrix, from gambles in any form but a sparse matrix."""
    if space is None:
        space = getattr(gambles, "columns", None)
    if space is None:
        check_outcomes(gambles, "gambles")
        gambles = numbers(untensored(gambles), "gambles", exact)
        if gambles.ndim != 2:
            raise ValueError(
                f"gambles must have one row for each assessment and one column for each outcome, "
                f"not shape {gambles.shape}; with no assessments, give space="
            )
        space = gambles.shape[1]
    space = Space.listed(space)
    if isinstance(gambles, list | tuple) and not gambles:
        gambles = np.zeros((0, len(space)))
    table = space.gamble(gambles, exact, "gambles")
    if table.ndim > 2:
        raise ValueError(f"gambles must have one row for each assessment, not shape {table.shape}")
    return space, Matrix.of(np.atleast_2d(table))


def _sparse(gambles: Any, space: Any, exact: bool) -> tuple[Space, Matrix]:
    """The space and the matrix, from a SciPy sparse matrix of gambles."""
    if gambles.ndim != 2:
        raise ValueError(
            f"gambles must have one row for each assessment, not shape {gambles.shape}"
        )
    numbers(gambles.tocoo().data, "the stored data of gambles")
    return Space.of(space, gambles.shape[1]), Matrix.of(gambles)


def _bounds(bounds: Any, name: str, count: int) -> Array:
    """One bound for each row. None is no bound."""
    bounds = untensored(bounds)
    if bounds is None or isinstance(bounds, list | tuple) or np.asarray(bounds).dtype == object:
        bounds = np.asarray(bounds, object)
        bounds = np.where(bounds == None, -np.inf if name == "lower" else np.inf, bounds).tolist()  # noqa: E711
    array = numbers(bounds, name, is_written(bounds), infinite=True)
    if array.shape not in [(), (count,)]:
        raise ValueError(f"{name} has shape {array.shape}, but there are {count} gambles")
    return np.broadcast_to(array, count)


def intended(array: Array, given: Any) -> Array:
    """The floats of a question as round numbers, if all are within rounding of some.

    So a level of `1 - 0.7`, or utilities in float32, tie as the typed numbers do. `given` is the
    argument that they were read from, which tells their precision.
    """
    return array if array.dtype == object else as_meant([array], coarseness(given), 1)[0][0]


def levels(value: Any, name: str = "level", exact: bool = True, strict: bool = False) -> Array:
    """Probabilities, such as the levels of quantiles. If `strict`, 0 and 1 are refused."""
    array = intended(numbers(untensored(value), name, is_written(value)), value)
    array = fractions(array) if exact else floats(array)
    if strict:
        for bad in array[(array <= 0) | (array >= 1)]:
            raise ValueError(f"{name} must lie strictly between 0 and 1, not {float(bad):g}")
    elif (outside := np.asarray((array < 0) | (array > 1))).any():
        raise ValueError(f"{name} must lie between 0 and 1, not {array[outside][0]}")
    return array


def as_space(values: Any, name: str) -> Space:
    """A caller's list of distinct values as a space. Rows of a matrix become tuples."""
    if isinstance(values, Space):
        check_entries(values, name, MAX_LABELS)
        return values
    values = as_list(values, name)
    try:
        return Space(values)
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("labels", name, 1)) from None


def as_list(values: Any, name: str) -> list[Any]:
    """A caller's sequence as a list of plain, hashable values."""
    if isinstance(values, Integral) and int(values) > MAX_LABELS:
        raise TooLargeError(f"{name} must be a sequence of at most {MAX_LABELS:,} values")
    check_entries(values, name, MAX_LABELS)
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, Sequence | Space) or isinstance(values, str):
        raise TypeError(f"{name} must be a sequence of values, not {values!r}")
    return [tuple(value) if isinstance(value, list) else value for value in values]


def copied(value: Any, name: str, exact: bool) -> Array:
    """An array-like or a tensor as numbers that share no memory with it."""
    refuse_interval(value, name)
    check_outcomes(value, name)
    value = untensored(value)
    converted = isinstance(value, np.ndarray) and value.dtype != float and not exact
    return np.array(numbers(value, name, exact), order="C", copy=None if converted else True)


def coarseness(*values: Any) -> float:
    """The machine epsilon of the coarsest floats in a caller's arguments."""
    parts = [part for value in values for part in _arrays(value)]
    tensors = [t for t in parts if hasattr(t, "detach") and t.is_floating_point()]
    others = [part for part in parts if not hasattr(part, "detach")]
    return max([epsilon(*others), *(sys.modules["torch"].finfo(t.dtype).eps for t in tensors)])


def _arrays(value: Any) -> list[Any]:
    """The first few array-likes in nested lists and mappings."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if not isinstance(value, list | tuple):
        return [value] if hasattr(value, "shape") or isinstance(value, float) else []
    if all(np.isscalar(part) or part is None for part in value[:1]):
        return [[part for part in value[:SAMPLED_NUMBERS] if isinstance(part, float | np.floating)]]
    return [array for part in value[:SAMPLED_ROWS] for array in _arrays(part)]


def _nonnegative(array: Array, name: str, eps: float) -> Array:
    """Refuse negative numbers, but take for zero what is only the rounding of the others."""
    if (array < 0).any():
        rounding = tolerance(eps) * min(max(array.max(), 0), 1)
        refuse(array < -rounding, f"{name} is negative", array)
    return without_remainders(array, eps)


def _outcome_labels(value: Any) -> Any:
    """The labels that an argument gives to the outcomes, or None."""
    if isinstance(value, list | tuple):
        return _outcome_labels(value[0]) if value else None
    if isinstance(value, Mapping):
        return list(value)
    return value.axes[-1] if is_pandas(value) else None


def _filled(array: Array, shape: tuple[int, ...]) -> Array:
    """The array broadcast to a shape, as a writable array."""
    return array if array.shape == shape else np.broadcast_to(array, shape).copy()
