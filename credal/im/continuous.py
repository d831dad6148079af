"""What an observation says about a continuous parameter."""

import math
from collections.abc import Iterator
from collections.abc import Set as AbstractSet
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from credal.im.grid_ends import OpenEnd, find_ends
from credal.im.result import Consonant, Pieces, Result, ranges, threshold
from credal.im.scales import Scale
from credal.sets.base import CredalSet
from credal.spaces.expressions import OUTCOME, Event, Expression, Junction, Threshold, Variable
from credal.spaces.inputs import as_space
from credal.spaces.outcomes import Outcomes
from credal.spaces.ranges import Point, Range
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import numbers


class Side(Protocol):
    """A contour above the estimate, on the natural scale. Below the estimate it is one."""

    @property
    def estimate(self) -> float: ...
    def __call__(self, theta: float) -> float: ...

    def mirrored(self) -> "Side":
        """The contour below the estimate, as a function of `-theta`."""

    def supremum(self, low: float, high: float, open_low: bool) -> float:
        """The highest contour from `low` to `high`."""

    def region(self, alpha: float) -> list[tuple[float, float]]:
        """The pieces on which the contour exceeds `alpha`. The first starts at minus infinity."""


class ContinuousResult(Consonant):
    """A possibility contour on a range of real numbers. Call it to evaluate the contour.

    `binomial`, `log_odds_ratio`, `normal_mean` and `poisson` return one when given no grid.

    Attributes:
        space: The parameter's range.
        name: What the parameter is, for the axis of a plot.

    Examples:
        >>> from credal import im
        >>> result = im.binomial(2, 10)
        >>> round(result.estimate, 3)
        0.2
    """

    def __init__(self, right: Side, scale: Scale, name: str) -> None:
        self.name, self._scale, self._ends = name, scale, (scale.low, scale.high)
        self.space = Space(Range(*self._ends))
        self._right, self._left = right, right.mirrored()

    @property
    def parameter(self) -> Variable:
        """The parameter, to state hypotheses with, as in `result.parameter > 0`."""
        return self.space[OUTCOME]

    @property
    def estimate(self) -> float:
        """The maximum likelihood estimate. It may be infinite, or NaN if the data say nothing."""
        return self._scale.inverse(self._right.estimate)

    @cached_property
    def span(self) -> tuple[float, float]:
        """A finite range for a plot. Beyond it the contour is below 0.001, or flat at one."""
        pieces = self.region(0.999)
        low, high = pieces[0][0], pieces[-1][1]
        if math.isinf(low) and math.isinf(high):
            return -5.0, 5.0
        (start, end), *_ = self.region(1e-9)  # where the contour is one
        if math.isinf(low):
            return end - (high - end) / 2, high
        return low, start + (start - low) / 2 if math.isinf(high) else high

    def __repr__(self) -> str:
        return f"<ContinuousResult: contour of the {self.name}, estimate {self.estimate:.4g}>"

    def __call__(self, theta: Any) -> Any:
        """The contour at some values of the parameter.

        Args:
            theta: A value, or an array of them.

        Returns:
            A number, or an array of the same shape.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(2, 10)
            >>> result([0.2, 0.5]).round(3)
            array([1.   , 0.109])
        """
        points = self._scale.natural(theta, "theta")
        values = [min(self._right(point), self._left(-point)) for point in points.ravel().tolist()]
        return np.reshape(values, points.shape) if points.ndim else values[0]

    def region(self, level: float = 0.95) -> Pieces:
        """The plausibility region `{contour > 1 - level}`, which covers with probability `level`.

        Args:
            level: Strictly between 0 and 1.

        Returns:
            A list of `(low, high)` pieces, since the region can have gaps. An end may be infinite.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(2, 10)
            >>> [(round(low, 3), round(high, 3)) for low, high in result.region(0.95)]
            [(0.037, 0.562)]
        """
        alpha = threshold(level)
        (_, end), *above = self._right.region(alpha)
        (start, _), *below = [(-high, -low) for low, high in self._left.region(alpha)]
        pieces = [*below[::-1], (start, end), *above]
        return [(self._scale.inverse(low), self._scale.inverse(high)) for low, high in pieces]

    def on(self, grid: Any) -> Result:
        """The result for the parameter rounded to the nearest point of an ascending grid.

        By the extension principle, each point gets the contour's supremum over its cell.

        Args:
            grid: Ascending values of the parameter.

        Returns:
            A `Result` on the grid.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(2, 10)
            >>> result.on([0, 0.5, 1]).contour.round(3)
            array([1.  , 0.75, 0.  ])
        """
        space = as_space(grid, "grid")
        self._scale.natural(space.labels, "grid")
        points = numbers(space.labels, "grid")
        if points.ndim != 1 or (np.diff(points) <= 0).any():
            raise ValueError("grid must be an ascending sequence of numbers")
        edges = [self._ends[0], *(points[:-1] + points[1:]) / 2, self._ends[1]]
        contour = [self._supremum(Point(low), Point(high)) for low, high in pairwise(edges)]
        open_ends = [
            OpenEnd(end.description, contour[end.rows[0]], 0.0, end.rays[0], end.unbounded)
            for end in find_ends(points.tolist(), self._scale.holds)
            if not end.near_limit
        ]
        return Result(space, np.array(contour), name=self.name, open_ends=open_ends)

    def credal_set(self, grid: Any) -> CredalSet:
        """The credal set of `on(grid)`, for expectations and decisions.

        Args:
            grid: Ascending values of the parameter.

        Returns:
            A possibility `CredalSet` on the grid.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(2, 10)
            >>> round(result.credal_set([0, 0.5, 1]).upper({1}), 4)
            0.0004
        """
        return self.on(grid).credal_set()

    def _plausibility(self, hypothesis: Any, negated: bool) -> float:
        event = self._event(hypothesis)
        cells = self._cells(~event if negated else event)
        return max((self._supremum(*cell) for cell in cells), default=0.0)

    def _event(self, hypothesis: Any) -> Event:
        if isinstance(hypothesis, Expression):
            return self.space.event(hypothesis, "hypothesis")
        if isinstance(hypothesis, AbstractSet):
            return self.parameter.isin(hypothesis)
        if (pieces := ranges(hypothesis)) is None:
            raise TypeError(
                "hypothesis must be an event such as `result.parameter > 0`, a range (low, high), "
                f"a list of ranges or a set of values, not {hypothesis!r}"
            )
        return Junction.of("or", [self.parameter.between(*piece) for piece in pieces])

    def _cells(self, event: Event) -> Iterator[tuple[Point, Point]]:
        """The first and the last point of each interval on which the event holds."""
        first, last = map(Point, self._ends)
        cuts = {cut for part in event.walk() if isinstance(part, Threshold) for cut in part.cuts}
        ends = [*sorted(cut for cut in cuts if first <= cut < last), last]
        starts = [first, *(Point(at, side + 1) for at, side in ends[:-1])]
        holds = event.holds(Outcomes({OUTCOME: starts}))
        return (cell for *cell, true in zip(starts, ends, holds, strict=True) if true)  # type: ignore[misc]

    def _supremum(self, start: Point, end: Point) -> float:
        low, high = self._scale.natural([start.at, end.at], "hypothesis").tolist()
        return min(
            self._right.supremum(low, high, start.side > 0),
            self._left.supremum(-high, -low, end.side < 0),
        )
