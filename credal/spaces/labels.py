"""Checking a caller's labels, and finding them among the outcomes of a space."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, Protocol

import numpy as np

from credal.common.sizes import check_outcomes
from credal.common.wording import listing
from credal.spaces.expressions import Variable
from credal.spaces.outcomes import Outcomes
from credal.spaces.ranges import Range
from credal_solvers.arithmetic.rationals import Array


class SpaceLike(Protocol):
    """The part of `Space` that finding labels needs. `Space` itself imports this module."""

    @property
    def variables(self) -> dict[str, Any]: ...
    @property
    def continuous(self) -> bool: ...
    @property
    def outcomes(self) -> Outcomes: ...
    @property
    def labels(self) -> Sequence[Any]: ...
    def __getitem__(self, name: str) -> Variable: ...
    def mask(self, event: Any, name: str) -> Array: ...


def codes_of(space: SpaceLike, labels: Iterable[Any], name: str) -> dict[str, Array]:
    """For each variable, the index of its value in each of these outcome labels."""
    variables, labels = [space[key] for key in space.variables], list(labels)
    if space.continuous and labels:
        raise ValueError(f"{name} must be an expression, since a variable is continuous")
    rows = labels if len(variables) > 1 else [(label,) for label in labels]
    for row in rows:
        if not isinstance(row, tuple) or len(row) != len(variables):
            form = listing(space.variables)
            raise ValueError(f"{name}: unknown label {row!r}; labels are tuples of {form}")
    return {
        variable.name: value_codes(variable, [row[at] for row in rows], name)
        for at, variable in enumerate(variables)
    }


def value_codes(variable: Variable, values: Iterable[Any], name: str) -> Array:
    """The index of each of these values among the variable's. An error names the argument."""
    try:
        return np.array([variable.code(value) for value in values], np.intp)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def order_of(space: SpaceLike, labels: Iterable[Any], name: str) -> Array:
    """For each outcome, its position among `labels`, where it must appear exactly once."""
    labels = list(labels)
    given = Outcomes(space.variables, codes_of(space, labels, name))
    groups = given.groups(given.axes, space.outcomes)
    position = np.full(len(groups), -1)
    position[groups[: given.size]] = np.arange(given.size)
    for at in np.flatnonzero(position[groups[: given.size]] != np.arange(given.size)):
        raise ValueError(f"{name} has the duplicate label {labels[at]!r}")
    order = position[groups[given.size :]]
    if (order < 0).any():
        missing = (space.labels[at] for at in np.flatnonzero(order < 0).tolist())
        raise ValueError(f"{name} is missing the labels {listing(missing)}")
    return order


def values_of(labels: Any, name: str) -> Any:
    """A variable's values, checked: a `Range`, or a range or tuple of distinct labels."""
    if isinstance(labels, Range):
        return labels
    if isinstance(labels, Integral) and not isinstance(labels, bool):
        labels = range(int(labels))
    if isinstance(labels, str | bytes | set | frozenset) or not isinstance(labels, Iterable):
        raise TypeError(f"{name} must be a count or an ordered sequence, not {labels!r}")
    check_outcomes(labels, name)
    if not isinstance(labels, range):
        labels = tuple(
            v.item() if isinstance(v, np.number | np.str_ | np.bool_) else v for v in labels
        )
        try:
            counts = Counter(labels)
        except TypeError as error:
            raise TypeError(f"{name} must be hashable: {error}") from None
        if len(counts) < len(labels):
            raise ValueError(f"{name} has the duplicate {counts.most_common(1)[0][0]!r}")
        if any(isinstance(label, float) and math.isnan(label) for label in labels):
            raise ValueError(f"{name} holds NaN")
    if not labels:
        raise ValueError(f"{name} is empty, but a space needs at least one outcome")
    return labels


def is_unlabelled(space: SpaceLike) -> bool:
    """Whether its outcomes are only numbered."""
    return len(space.variables) == 1 and space.labels == range(len(space.labels))


def same(left: Any, right: Any) -> bool:
    """Whether two variables have the same values in the same order."""
    if type(left) is type(right) or isinstance(left, Range) or isinstance(right, Range):
        return left is right or left == right
    return tuple(left) == tuple(right)


def numeric(labels: Sequence[Any]) -> bool:
    """Whether the labels are all numbers, and so have an order."""
    kinds = set(map(type, labels))
    return all(issubclass(kind, Real) and kind is not bool for kind in kinds)


def check_ordered(space: SpaceLike, name: str) -> None:
    """Refuse numeric outcomes in no order, as `value_counts` gives, where their order matters."""
    if not isinstance(space.labels, range) and numeric(labels := list(space.labels)):
        ascending = sorted(labels)
        if labels not in (ascending, ascending[::-1]):
            raise ValueError(
                f"this set depends on the order of the outcomes, and {name} lists its numbers out "
                "of order: sort it, or give space= for the order that you mean"
            )


def same_numbers(ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
    """Whether two equally long grids of numbers differ only by rounding."""
    grid = np.array(ours, float)
    return np.allclose(np.array(theirs, float), grid, rtol=1e-12, atol=grid_slack(grid))


def position(space: SpaceLike, label: Any, name: str) -> int:
    """Where a label lies. A number also finds a float that differs from it only by rounding."""
    labels = space.labels
    label = label.tolist() if hasattr(label, "tolist") else label
    label = tuple(label) if isinstance(label, list) else label
    if label in labels:
        return labels.index(label)
    if isinstance(label, Real) and np.isfinite(float(label)) and numeric(labels):
        values = np.array(labels, float)
        distance = abs(values - float(label))
        nearest = distance.argmin()
        if distance[nearest] <= grid_slack(values)[nearest]:
            return int(nearest)
    return int(space.mask({label}, name).argmax())  # an unknown label raises here


def grid_slack(grid: Array) -> Array:
    """How far rounding may have moved each point of a grid: a billionth of the way to the next."""
    order = np.argsort(grid)
    gaps = np.diff(grid[order], prepend=np.nan, append=np.nan)
    slack = np.empty(len(grid))
    slack[order] = np.nan_to_num(1e-9 * np.fmin(gaps[:-1], gaps[1:]), posinf=0)
    return slack
