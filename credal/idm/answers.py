"""The ends that were found for a batch of questions, and the results that are made from them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from credal.errors import CredalError, UnresolvedError
from credal.idm.quantities import Effort, Extremum
from credal.idm.reading import check_answers, table_shape
from credal.idm.results import Bounds
from credal.interval import Enclosure, Interval
from credal.spaces.space import Space


class Answers(NamedTuple):
    """The `lower` and `upper` ends of a batch of this `shape`, whose last axis may have labels."""

    space: Space
    shape: tuple[int, ...]
    labels: tuple[Any, ...]
    lower: list[Extremum]
    upper: list[Extremum]

    @staticmethod
    def of(
        space: Space,
        labels: tuple[Any, ...],
        ends: Callable[..., tuple[Extremum, Extremum]],
        effort: Effort,
        *batches: Any,
    ) -> "Answers":
        """Call `ends` with a share of the effort, on each combination of the broadcast batches.

        The first batch is of the functions that make the quantities.
        """
        arguments = np.broadcast(*batches)
        check_answers(size := arguments.size)
        try:
            pairs = [
                ends(effort.share(1 / (size - at)), make(), *rest)
                for at, (make, *rest) in enumerate(arguments)
            ]
        except ArithmeticError as error:  # an integral failed its own check
            raise CredalError(f"no trustworthy answer: {error}") from error
        labels = labels if labels and len(labels[0]) == arguments.shape[-1] else ()
        lower, upper = ([pair[side] for pair in pairs] for side in (0, 1))
        return Answers(space, arguments.shape, labels, lower, upper)

    def _shaped(self, values: Sequence[Any]) -> Any:
        if not self.shape:
            return float(values[0]) + 0.0
        return np.reshape(values, self.shape) + 0.0  # no negative zeros

    def _interval(self, value: Callable[[Extremum], float]) -> Interval:
        ends = (self._shaped([value(end) for end in side]) for side in (self.lower, self.upper))
        return Interval(*ends).labelled(*self.labels) if self.labels else Interval(*ends)

    def _attained(self) -> Interval | None:
        ends = self.lower + self.upper
        is_known = all(end.settled or math.isfinite(end.value) for end in ends)
        return self._interval(lambda end: end.value) if is_known else None

    def _outer(self) -> Interval:
        return self._interval(lambda end: end.value if end.settled else end.proven)

    def enclosure(self) -> Enclosure:
        closed = all(end.settled for end in self.lower + self.upper)
        return Enclosure(self._attained(), self._interval(lambda end: end.proven), closed)

    def bounds(self, outer: bool = False) -> Bounds:
        """The bounds. An end that is not settled raises, or with `outer` gives its limit."""
        for name, side in () if outer else (("lower", self.lower), ("upper", self.upper)):
            for end in side:
                if not end.settled:
                    # Where nothing is proved, what is attained is all that there is to tell.
                    require_settled(end, name, self._outer() if math.isfinite(end.proven) else None)
        ends = self.lower + self.upper
        gaps = [abs(end.value - end.proven) for end in ends if end.value != end.proven]
        empty = sorted({cell for end in ends for cell in end.empty})
        lower, upper = self._outer()
        errors = [max(a.error, b.error) for a, b in zip(self.lower, self.upper, strict=True)]
        return Bounds(
            lower,
            upper,
            None if any(map(math.isnan, gaps)) else float(max(gaps, default=0)),
            self._shaped(errors),
            tuple(self.space.labels[cell] for cell in empty),
            self._attained(),
            [end.prior for end in ends],
            self.shape + table_shape(self.space),
        ).labelled(*self.labels)


def require_settled(end: Extremum, name: str, outer: Interval | None = None) -> Extremum:
    """The bound, or `UnresolvedError` if it is only enclosed. `outer` holds both bounds."""
    if end.settled:
        return end
    enclosure = Interval(*sorted([float(end.value), float(end.proven)]))
    raise UnresolvedError(
        f"the {name} bound lies in {enclosure:.10g}, but could not be pinned down: either an event "
        "without observations holds another on the other side of the ratio, or the search hit its "
        "cap. enclose() gives what is attained and what is proved",
        enclosure if outer is None else outer,
    )
