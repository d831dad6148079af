"""What an observation says about a parameter with finitely many values."""

from collections.abc import Callable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from credal.common.sizes import check_entries
from credal.im.grid_ends import OpenEnd, too_short
from credal.im.off_grid import reaches_past
from credal.im.tables import MAX_MODEL_ENTRIES, profile
from credal.interval import Interval
from credal.sets.base import CredalSet
from credal.spaces.expressions import Junction, Variable
from credal.spaces.inputs import MAX_LABELS, as_space
from credal.spaces.labels import grid_slack, numeric, position
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, fraction, numbers

Pieces = list[tuple[Any, Any]]

# How far a plausibility may be understated for lack of the values past an end of the grid.
CONTOUR_ACCURACY = 1e-9
# The most plausibility that a credal set may leave out past an end of the grid.
MAX_LEFT_OUT = 1e-3
# A count's contour is a sawtooth, so past an end it can rise again by up to about this factor.
SAWTOOTH = 4 / 3


class Consonant:
    """The bounds on a hypothesis that follow from a possibility contour (Dubois and Prade 1988)."""

    def _plausibility(self, hypothesis: Any, negated: bool) -> Any:
        """The contour's supremum over the hypothesis, or over its complement."""
        raise NotImplementedError

    def upper(self, hypothesis: Any) -> Any:
        """The plausibility: the contour's supremum over the hypothesis. Small values refute it.

        Args:
            hypothesis: A set of values, an event such as `result.parameter > 0`, a closed range
                `(low, high)` or a list of ranges. On a grid, also a boolean mask or a function of
                the value.

        Returns:
            A number, or an array for a batch of masks.

        Raises:
            ValueError: There is no prior, and the answer depends on values past an end of the grid.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(2, 10)
            >>> round(result.upper(result.parameter >= 0.5), 3)
            0.109
        """
        return self._plausibility(hypothesis, False)

    def lower(self, hypothesis: Any) -> Any:
        """The support: one minus the plausibility of the complement. Large values confirm it.

        Args:
            hypothesis: As for `upper`.

        Returns:
            A number, or an array for a batch of masks.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(2, 10)
            >>> round(result.lower(result.parameter < 0.5), 3)
            0.891
        """
        return 1 - self._plausibility(hypothesis, True)

    def bounds(self, hypothesis: Any) -> Interval:
        """The lower and the upper probability of a hypothesis.

        Args:
            hypothesis: As for `upper`.

        Returns:
            The interval from `lower` to `upper`.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(2, 10)
            >>> print(f"{result.bounds(result.parameter < 0.5):.3f}")
            [0.891, 1.000]
        """
        return Interval(self.lower(hypothesis), self.upper(hypothesis))


class Result(Consonant):
    """A possibility contour on a grid, as a model returns it. Call it to evaluate the contour.

    Attributes:
        space: The parameter's values.
        contour: Each value's plausibility, in the order of `grid`.
        error: For a simulated model, how far each entry of `contour` may lie from the exact one.
            All entries are within it at once with probability 0.99 or more. Otherwise zeros.
        name: What the parameter is, for the axis of a plot.

    Examples:
        >>> from credal import im
        >>> result = im.binomial(1, 4, grid=[0, 0.25, 0.5, 0.75, 1])
        >>> result.contour.round(3)
        array([0.   , 1.   , 0.625, 0.051, 0.   ])
    """

    def __init__(
        self,
        space: Space,
        contour: Array,
        error: Array | None = None,
        name: str = "parameter",
        open_ends: Sequence[OpenEnd] = (),
    ) -> None:
        self.space, self.name = space, name
        self._open_ends = sorted(open_ends, key=lambda end: -end.plausibility)  # worst first
        self._contour, self._error = contour, np.zeros(len(contour)) if error is None else error

    @property
    def contour(self) -> Array:
        return _read_only(self._contour)

    @property
    def error(self) -> Array:
        return _read_only(self._error)

    @cached_property
    def ordered(self) -> bool:
        """Whether the parameter's values are numbers."""
        return numeric(self.space.labels)

    @property
    def grid(self) -> Any:
        """The parameter's values: an array if they are numbers, else a tuple of labels."""
        return np.array(self.space.labels) if self.ordered else tuple(self.space.labels)

    @property
    def parameter(self) -> Variable:
        """The parameter, to state hypotheses with, as in `result.parameter > 0`."""
        name, *others = self.space.variables
        if others:
            raise ValueError("the parameter has several variables: use result.space[name]")
        return self.space[name]

    def __repr__(self) -> str:
        error = f", error at most {self._error.max():.2g}" if self._error.any() else ""
        return f"<Result: contour of the {self.name} on {len(self.space):,} values{error}>"

    def __call__(self, theta: Any) -> Any:
        """The contour at some values of the parameter.

        Args:
            theta: One grid value, or a list or array of them.

        Returns:
            A number, or an array.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(1, 4, grid=[0, 0.25, 0.5, 0.75, 1])
            >>> round(result(0.5), 3)
            0.625
        """
        check_entries(theta, "theta", MAX_LABELS)
        if isinstance(theta, list) or (isinstance(theta, np.ndarray) and theta.ndim):
            return np.array([self(value) for value in theta])
        return float(self._contour[position(self.space, theta, "theta")])

    def region(self, level: float = 0.95) -> Pieces | set[Any]:
        """The plausibility region `{contour > 1 - level}`, which covers with probability `level`.

        Args:
            level: Strictly between 0 and 1.

        Returns:
            For numbers, a list of `(low, high)` pieces: the first and last grid point of each run.
            For other labels, a set.

        Raises:
            ValueError: There is no prior, and the answer depends on values past an end of the grid.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(1, 4, grid=[0, 0.25, 0.5, 0.75, 1])
            >>> result.region(0.9)
            [(0.25, 0.5)]
        """
        inside, labels = self._contour > threshold(level), self.space.labels
        members = {labels[at] for at in np.flatnonzero(inside).tolist()}
        for end in self._open_ends:
            # For a feature such as the sign, the values past the end may add nothing new.
            covered = end.beyond and members.issuperset(end.beyond)
            if SAWTOOTH * end.plausibility > threshold(level) and not covered:
                raise too_short(end.description, f"the {100 * float(level):g}% region may go past")
        if not self.ordered:
            return members
        order = np.argsort(self.grid)
        edges = np.flatnonzero(np.diff(inside[order], prepend=False, append=False))
        return [(labels[order[a]], labels[order[b - 1]]) for a, b in edges.reshape(-1, 2)]

    def marginal(self, *feature: Any) -> "Result":
        """The result for a feature of the parameter, by the extension principle.

        Each value of the feature gets the highest contour among the parameter values that have it.

        Args:
            feature: A function or mapping of the parameter's value, or names of its variables.

        Returns:
            The contour over the feature's values.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(1, 4, grid=[0, 0.25, 0.5, 0.75, 1])
            >>> result.marginal(lambda p: "high" if p > 0.5 else "low").region(0.9)
            {'low'}
        """
        space, index = self.space.coarsen(*feature)
        if (callable(feature[0]) or isinstance(feature[0], Mapping)) and numeric(space.labels):
            values, rank = np.unique(space.labels, return_inverse=True)
            space, index = as_space(values, "feature"), rank[index]
        contour = profile(self._contour, index)
        error = profile(self._contour + self._error, index) - contour
        ends = [end.mapped(self._as_function(feature, space)) for end in self._open_ends]
        return Result(space, contour, error, open_ends=ends)

    def _as_function(self, feature: tuple[Any, ...], onto: Space) -> Callable[[Any], Any]:
        """A feature in any form, as a function that may be tried on values off the grid."""
        if callable(feature[0]):
            return feature[0]
        if isinstance(feature[0], Mapping):
            return feature[0].__getitem__
        names = list(self.space.variables)
        return itemgetter(*map(names.index, onto.variables)) if len(names) > 1 else lambda x: x

    def credal_set(self) -> CredalSet:
        """The distributions that the contour dominates, for expectations and decisions.

        Returns:
            The `CredalSet` whose upper probability of each event is its plausibility.

        Raises:
            ValueError: There is no prior, and the answer depends on values past an end of the grid.

        Examples:
            >>> from credal import im
            >>> result = im.binomial(1, 4, grid=[0, 0.25, 0.5, 0.75, 1])
            >>> print(f"{result.credal_set().bounds(result.grid):.3f}")
            [0.250, 0.419]
        """
        for end in self._open_ends:
            covered = end.beyond and set(self.space).issuperset(end.beyond)
            if end.plausibility - end.error > MAX_LEFT_OUT and not covered:
                raise too_short(end.description, f"the contour is still {end.plausibility:.2g} at")
        return CredalSet.from_possibility(self._contour, space=self.space)

    def _plausibility(self, hypothesis: Any, negated: bool) -> Any:
        highest = (self._contour * (self._mask(hypothesis) ^ negated)).max(-1)
        for end in self._open_ends:
            matters = end.plausibility - end.error > highest.min(initial=1) + CONTOUR_ACCURACY
            if matters and reaches_past(end, self._statement(hypothesis), negated, self.space):
                raise too_short(end.description, "the answer depends on the values beyond")
        return highest if highest.ndim else float(highest)

    def _statement(self, hypothesis: Any) -> Any:
        """A hypothesis with its ranges as an event, which has a meaning off the grid too."""
        if self.ordered and (pieces := ranges(hypothesis)) is not None:
            return Junction.of("or", [self.parameter.between(*piece) for piece in pieces])
        return hypothesis

    def _mask(self, hypothesis: Any) -> Array:
        check_entries(hypothesis, "hypothesis", MAX_MODEL_ENTRIES)
        mask = np.zeros(len(self.space), bool)
        if callable(hypothesis):
            mask[:] = [bool(hypothesis(value)) for value in self.space]
        elif isinstance(hypothesis, AbstractSet):
            mask[[position(self.space, value, "hypothesis") for value in hypothesis]] = True
        elif self.ordered and (pieces := ranges(hypothesis)) is not None:
            grid = self.grid.astype(float)
            slack = grid_slack(grid)
            for low, high in pieces:
                mask |= (low - slack <= grid) & (grid <= high + slack)
        else:
            return self.space.mask(hypothesis, "hypothesis")
        return mask


def ranges(hypothesis: Any) -> Pieces | None:
    """The closed ranges that a hypothesis lists, or None if it has another form."""
    pieces = hypothesis if isinstance(hypothesis, list) else [hypothesis]
    if not all(isinstance(piece, tuple | Interval) for piece in pieces):
        return None
    pieces = [tuple(piece) for piece in pieces]
    if not all(len(piece) == 2 and numeric(piece) for piece in pieces):
        return None
    for low, high in pieces:
        if not low <= high:
            raise ValueError(f"hypothesis needs low <= high, not ({low}, {high})")
    return pieces


def threshold(level: Any) -> float:
    """What a contour must exceed inside the region at this level."""
    value = numbers(level, "level")
    if value.ndim or not 0 < value < 1:
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}")
    return min(with_slack(float(1 - fraction(value.item()))), 1 - 1e-15)


def with_slack(alpha: Any) -> Any:
    """Slightly more than `alpha`, so that rounding cannot lift an equal contour above it."""
    return alpha * (1 + 1e-12)


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
