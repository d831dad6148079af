"""The ends of a grid that stops where the parameter could go on.

With a prior, the grid is the set of possible values. Without one it only samples the parameter's
range, and an answer must not depend on where it happens to stop. So a model looks past each end.
It normalises the relative likelihood over the values there too, and refuses an observation that
they fit better. A result refuses any answer that they could change.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from credal.spaces.labels import numeric
from credal_solvers.arithmetic.rationals import Array

# How many grid steps past an end to look: every step at first, and then 10% further each time.
STEPS_BEYOND = sorted({round(1.1**power) for power in range(100)})
# How often the last step is halved to approach a limit of the parameter's range, such as p = 1.
HALVINGS = 12
# A log-likelihood that is higher by less than this fits no better.
SAME_FIT = 1e-9
# What the log-likelihood loses at one standard error from its maximum.
ONE_STANDARD_ERROR = 0.5
# A grid is too coarse if none of its values is within this many standard errors of the best fit.
MAX_STANDARD_ERRORS = 3
# What a model's function may raise at a parameter value for which it is not defined.
UNDEFINED = (ArithmeticError, AssertionError, LookupError, TypeError, ValueError)
SAY_SO = (
    "If no value off the grid is possible, say so with a prior, such as "
    "CredalSet.vacuous(len(grid))"
)

# The log-likelihood of each of some outcomes at one parameter value.
Fit = Callable[[Any], Array]


class GridEnd(NamedTuple):
    """The lower or the upper end of one coordinate of a grid.

    Attributes:
        description: Such as "upper end, 5".
        rows: The positions of the grid points that lie on it.
        rays: For each of these, the parameter values past it, nearest first.
        unbounded: Whether the parameter's range goes on past the last value of a ray.
        near_limit: Whether the range stops within one grid step. Nothing is then cut off, to the
            grid's own resolution.
    """

    description: str
    rows: Array
    rays: list[list[Any]]
    unbounded: bool
    near_limit: bool

    def fits(self, fit: Fit, best: Array, relevant: Any = True) -> Iterator[Array]:
        """The fits along each ray, until one improves on `best` for no relevant outcome."""
        for ray in self.rays:
            to_beat = best
            for theta in ray:
                if (values := _attempt(fit, theta)) is None:
                    break
                yield values
                # Data that are impossible so far may still be possible further on.
                improves = ((values > to_beat + SAME_FIT) & relevant).any()
                if not improves and np.max(to_beat) > -np.inf:
                    break
                to_beat = np.maximum(to_beat, values)

    def best_fit(self, fit: Fit, best: Array) -> Array:
        """Each outcome's highest log-likelihood, from `best` on the grid and the values past it."""
        for values in self.fits(fit, best):
            best = np.maximum(best, values)
        return best

    def check_fit(self, beyond: Any, on_grid: Any, observation: str) -> None:
        """Raise if the best log-likelihood past this end beats the best one on the grid."""
        if beyond > on_grid + (ONE_STANDARD_ERROR if self.near_limit else SAME_FIT):
            raise too_short(self.description, f"the best fit to {observation} lies beyond")


class OpenEnd(NamedTuple):
    """What a result knows about an end at which its grid cuts the contour off.

    Attributes:
        description: As for `GridEnd`.
        plausibility: The contour there, which stands for the contour at the values past it.
        error: The simulation error of that number.
        beyond: Some values of the result's parameter that lie past it, nearest first.
        unbounded: Whether there are more past the last of these.
    """

    description: str
    plausibility: float
    error: float
    beyond: list[Any]
    unbounded: bool

    def mapped(self, feature: Callable[[Any], Any]) -> "OpenEnd":
        """The same end for a function of the parameter."""
        try:
            with np.errstate(all="ignore"):
                beyond = [feature(value) for value in self.beyond]
        except UNDEFINED:
            beyond = []
        return self._replace(beyond=beyond, unbounded=False)


def too_short(end: str, problem: str) -> ValueError:
    """The error for a grid that stops too soon."""
    return ValueError(
        f"the grid is too short: {problem} its {end}. Extend the grid there. {SAY_SO}"
    )


def check_spacing(best: Any, on_grid: Any, observation: str) -> None:
    """Raise if the log-likelihood has a peak that the grid's values all miss.

    The nearest of them would get the plausibility one, and the values that fit would get none.
    """
    if best > on_grid + ONE_STANDARD_ERROR * MAX_STANDARD_ERRORS**2:
        raise ValueError(
            f"the grid is too coarse: the best fit to {observation} lies between its values, more "
            f"than {MAX_STANDARD_ERRORS} standard errors from each. Use a finer grid, or none. "
            + SAY_SO
        )


def find_ends(grid: Sequence[Any], defined: Callable[[Any], bool], least: int = 2) -> list[GridEnd]:
    """The ends of a grid of numbers, or of tuples, past which the model is `defined`.

    A coordinate with fewer than `least` distinct values has none.
    """
    tuples = all(isinstance(point, tuple) for point in grid) and len(set(map(len, grid))) == 1
    ends = []
    for axis, column in enumerate(zip(*grid, strict=True) if tuples else [grid]):
        if not numeric(column) or len(values := sorted(set(column))) < least:
            continue

        def moved(row: int, value: Any, axis: int = axis) -> Any:
            return (*grid[row][:axis], value, *grid[row][axis + 1 :]) if tuples else value

        for side, (end, inner) in ("lower", values[:2]), ("upper", values[:-3:-1]):
            if not math.isfinite(step := end - inner):
                continue
            rows = [row for row, value in enumerate(column) if value == end]
            path, unbounded = _path(end, step, partial(moved, rows[len(rows) // 2]), defined)
            if path:
                where = f"{side} end{f' in coordinate {axis}' * tuples}, {float(end):.10g}"
                rays = [[moved(row, value) for value in path] for row in rows]
                near_limit = abs(path[-1] - end) <= abs(step) * (1 + 1e-6)
                ends.append(GridEnd(where, np.array(rows), rays, unbounded, near_limit))
    return ends


def _path(
    end: Any, step: Any, point: Callable[[Any], Any], defined: Callable[[Any], bool]
) -> tuple[list[Any], bool]:
    """A coordinate's values past an end, up to any limit of its range, and whether it has none."""

    def outside(value: Any) -> bool:
        return not _attempt(defined, point(value))

    path = [end + steps * step for steps in STEPS_BEYOND]
    if not outside(path[0]) and not outside(path[-1]):
        return path, True
    count = 0 if outside(path[0]) else bisect_left(path, True, key=outside)
    limit, outer = path[count - 1] if count else end, path[count]
    for _ in range(HALVINGS):
        middle = _halfway(limit, outer)
        limit, outer = (limit, middle) if outside(middle) else (middle, outer)
    # The best fit may lie just short of the limit, as it does for one success in many trials.
    path = [end, *(value for value in path[:count] if value != limit)]
    for _ in range(HALVINGS):
        path.append(_halfway(path[-1], limit))
    return [value for value in dict.fromkeys([*path, limit]) if value != end], False


def _halfway(a: Any, b: Any) -> Any:
    """Whole numbers stay whole, since the parameter may be a count."""
    return (a + b) // 2 if isinstance(a + b, Integral) else (a + b) / 2


def _attempt(function: Callable[[Any], Any], theta: Any) -> Any:
    """A model's function at a value off the grid, or None if it is not defined there."""
    try:
        with np.errstate(all="ignore"):
            values = function(theta)
    except UNDEFINED:
        return None
    return None if np.isnan(values).any() else values
