"""A lower and an upper bound."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from credal.common import monotone
from credal.common.frames import is_pandas, row_labels

AnyInterval = TypeVar("AnyInterval", bound="Interval")


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., "Interval"]:
    """The method for a Python operator, such as `__add__`, which applies this ufunc."""

    def method(*operands: Any) -> "Interval":
        inputs = operands[::-1] if reflected else operands
        return operands[0].__array_ufunc__(ufunc, "__call__", *inputs)

    return method


@dataclass(frozen=True, eq=False, repr=False)
class Interval:
    """The closed interval `[lower, upper]`. For a batch, both ends are arrays.

    It unpacks as a pair, but is no tuple: `x in interval` means containment, and it has no order
    and no truth value. `np.asarray` puts the ends on a new first axis. A monotone function, such
    as `np.exp` or arithmetic with a number, gives the interval of its values.

    Attributes:
        lower: The lower end.
        upper: The upper end.

    Examples:
        >>> from credal import Interval
        >>> low, high = chance = Interval(0.25, 0.75)
        >>> chance.imprecision, 0.5 in chance, f"{chance:.1%}"
        (0.5, True, '[25.0%, 75.0%]')
        >>> 1 / chance - 1
        Interval(0.3333333333, 3)
    """

    lower: Any
    upper: Any

    __pandas_priority__ = 5000  # so that pandas leaves the operators to this class

    @property
    def axes(self) -> tuple[Any, ...]:
        """The labels of the ends' last axes: those given to `labelled`, or else the ends' own."""
        if "_axes" in vars(self):
            return vars(self)["_axes"]
        end = self._labelled_end()
        return (list(end),) if isinstance(end, Mapping) else tuple(getattr(end, "axes", ()))

    def _labelled_end(self) -> Any:
        """An end that is a mapping or a pandas object, or else None."""
        return next((end for end in self if isinstance(end, Mapping) or is_pandas(end)), None)

    def labelled(self, *axes: Any) -> Self:
        """The same interval, with labels for `to_frame`.

        Args:
            axes: For each of the ends' last axes, a `Space`, a pandas index, a list, or None.

        Returns:
            A copy that shares the ends.

        Examples:
            >>> Interval([1, 2], [3, 4]).labelled(["a", "b"]).to_frame().loc["b", "upper"].item()
            4
        """
        shape = np.broadcast_shapes(*map(np.shape, self._ends()))
        if not _fit(axes, shape):
            raise ValueError(f"these labels do not fit ends of shape {shape}")
        return with_axes(copy(self), axes)

    def to_frame(self) -> Any:
        """The bounds as a table, which needs pandas.

        Returns:
            A `DataFrame` with the columns `lower` and `upper`, and a row for each pair of bounds.
                Its index has the labels of the batch and the outcomes, or else their positions.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.contamination({"win": 0.75, "lose": 0.25}, 0.2).bounds().to_frame()
                     lower  upper
            outcome
            win        0.6    0.8
            lose       0.2    0.4
        """
        import pandas as pd

        ends = np.asarray(self)
        index = row_labels(ends.shape[1:], self.axes)
        return pd.DataFrame(ends.reshape(2, ends.size // 2).T, index, ["lower", "upper"])

    @property
    def imprecision(self) -> Any:
        """`upper - lower`, and zero where both are the same infinity."""
        with np.errstate(invalid="ignore"):
            width = self.upper - self.lower
        if np.any(width != width):  # a test for NaN that also takes `Fraction`s
            width = np.nan_to_num(width, nan=0.0, posinf=np.inf)
        return width

    def __iter__(self) -> Iterator[Any]:
        return iter((self.lower, self.upper))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("the ends of an Interval cannot become one array without a copy")
        return np.asarray(np.stack(np.broadcast_arrays(*self._ends())), dtype)

    def _ends(self) -> tuple[Any, Any]:
        """The ends in a form that can be paired by position. Mappings become lists."""
        if keyed := [end for end in self if isinstance(end, Mapping)]:
            if keyed[0].keys() != keyed[-1].keys():
                raise ValueError("the ends of this Interval must have the same labels")
            lower, upper = (
                [end[key] if isinstance(end, Mapping) else end for key in keyed[0]] for end in self
            )
            if any(map(np.ndim, lower + upper)):
                raise TypeError("an end is a mapping, so each end needs one number for each label")
            return lower, upper
        if _labels_differ(self.lower, self.upper):
            raise ValueError("the ends of this Interval must have the same labels, in one order")
        return self.lower, self.upper

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """The interval of the values that a ufunc takes on this one."""
        name, others = ufunc.__name__, [part for part in inputs if not isinstance(part, Interval)]
        if method != "__call__" or options or name not in monotone.KNOWN:
            raise TypeError(
                f"{name} is not known to be monotone when called like this, so its values at the "
                "ends need not be bounds: apply it to .lower, .upper or np.asarray(interval)"
            )
        if len(others) < len(inputs) - 1:
            raise TypeError(
                f"two Intervals do not determine the bounds of {name}, since different members "
                "may attain their ends: ask the model about the combined quantity"
            )
        if any(map(is_pandas, others)):
            raise TypeError("use interval.to_frame() to match by label, or .to_numpy() by position")
        position = 0 if inputs[0] is self else 1
        return self._with_ends(*monotone.image(ufunc, *self._ends(), others, position))

    def _with_ends(self, lower: Any, upper: Any) -> "Interval":
        """An interval with other ends. It has these labels, in the same form, if they still fit."""
        axes, shape, end = self.axes, np.shape(lower), self._labelled_end()
        if not axes or not _fit(axes, shape):
            return Interval(lower, upper)
        if "_axes" in vars(self) or len(shape) > len(axes):
            return with_axes(Interval(lower, upper), axes)
        if isinstance(end, Mapping):
            return Interval(*(dict(zip(end, new.tolist(), strict=True)) for new in (lower, upper)))
        return Interval(*(type(end)(new, *end.axes) for new in (lower, upper)))

    def __round__(self, digits: int | None = None) -> "Interval":
        ends, digits = np.asarray(self), digits or 0
        # NumPy cannot round `Fraction`s.
        ends = (
            np.frompyfunc(round, 2, 1)(ends, digits) if ends.dtype == object else ends.round(digits)
        )
        return self._with_ends(*(ends if ends.ndim > 1 else ends.tolist()))

    __pos__ = _operator(np.positive)
    __neg__, __abs__ = _operator(np.negative), _operator(np.absolute)
    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)

    def __contains__(self, value: Any) -> bool:
        """Whether a number or an interval lies within this one (within each, for a batch)."""
        low, high = value if isinstance(value, Interval) else (value, value)
        return bool(np.all(self.lower <= low) and np.all(high <= self.upper))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Interval):
            return NotImplemented
        return all(map(np.array_equal, self, other)) and not any(map(_labels_differ, self, other))

    def __hash__(self) -> int:
        return hash((self.lower, self.upper))

    def __bool__(self) -> NoReturn:
        raise TypeError("an Interval has no truth value: test .lower or .upper, or use `in`")

    def __format__(self, spec: str) -> str:
        if not spec:
            return repr(self)
        lower, upper = np.asarray(self)
        if not np.ndim(lower):
            ends = (float(end) if isinstance(end, Fraction) else end for end in self)
            return "[{1:{0}}, {2:{0}}]".format(spec, *ends)

        def pair(at: Any) -> str:
            return format(Interval(lower.item(at), upper.item(at)), spec)

        # NumPy lays out an array of positions, so that only the pairs that it shows are formatted.
        places = np.arange(lower.size).reshape(lower.shape)
        return np.array2string(places, separator=", ", formatter={"int": pair})

    def __repr__(self) -> str:
        lower, upper = (f"{end:.10g}" if isinstance(end, float) else str(end) for end in self)
        separator = ",\n" if "\n" in lower else ", "
        return f"Interval({lower}{separator}{upper})"


def _labels_differ(one: Any, other: Any) -> bool:
    """Whether both are pandas objects, with other labels or another order on their last axes."""
    axes = (getattr(end, "axes", ())[::-1] for end in (one, other))
    return not all(ours.equals(theirs) for ours, theirs in zip(*axes, strict=False))


def _fit(axes: tuple[Any, ...], shape: tuple[int, ...]) -> bool:
    """Whether these can label the last axes of an array."""
    sizes = zip(axes[::-1], shape[::-1], strict=False)
    return len(axes) <= len(shape) and all(own is None or len(own) == size for own, size in sizes)


def with_axes(fresh: AnyInterval, axes: tuple[Any, ...]) -> AnyInterval:
    """Label an interval in place and without a check. Nobody else may hold it yet."""
    fresh.__dict__["_axes"] = axes
    return fresh


@dataclass(frozen=True)
class Enclosure:
    """What a search has proved about a pair of bounds, which lie between `inner` and `outer`.

    Attributes:
        inner: Members of the set attain its ends. It is None if no attained value is known.
        outer: It holds the value of every member, to the nine digits that any bound has.
        closed: Whether the two agree to nine digits, so that either gives the bounds.

    Examples:
        >>> from credal import CredalSet
        >>> CredalSet.vacuous(2).enclose([3, 5]).outer
        Interval(3, 5)
    """

    inner: Interval | None
    outer: Interval
    closed: bool
