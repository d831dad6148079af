"""What the imprecise Dirichlet model returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from credal.idm.quantities import Alpha
from credal.interval import Interval
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.roots import root


@dataclass(frozen=True, eq=False, repr=False)
class Bounds(Interval):
    """An `Interval` that says where its ends come from.

    Attributes:
        lower_prior: The `alpha`, in the counts' shape, that attains the lower end or tends to it.
        upper_prior: The same for the upper end.
        gap: No prior goes further than this beyond what those two attain. None for a simulation,
            whose priors come from a local search; the result says so when printed.
        error: For a simulation, four standard errors of the less accurate end; otherwise zero.
        empty_cells: The labels of the empty cells that make the statistic infinite. With any, the
            interval is a sensitivity analysis and not a coherent prevision (Shum 2021, 3.3.2).
        attained: What those two priors attain, or None if that is not known. It differs from the
            ends only for a credible interval whose proof did not close. The ends are then proved
            outer limits, and the result says so when printed.

    Examples:
        >>> from credal.idm import IDM
        >>> result = IDM([3, 7]).bounds({0})
        >>> result.lower, result.lower_prior
        (0.25, array([0., 1.]))
    """

    gap: float | None
    error: Any
    empty_cells: tuple[Any, ...]
    attained: Interval | None
    _priors: Sequence[Alpha]  # those of the lower ends, and then those of the upper ends
    _shape: tuple[int, ...]

    @cached_property
    def lower_prior(self) -> Array:
        return self._tables(self._priors[: len(self._priors) // 2])

    @cached_property
    def upper_prior(self) -> Array:
        return self._tables(self._priors[len(self._priors) // 2 :])

    def _tables(self, priors: Sequence[Alpha]) -> Array:
        return np.reshape([prior.flat() for prior in priors], self._shape) + 0.0

    def __repr__(self) -> str:
        text = super().__repr__()
        text += f" +/- {np.max(self.error):.2g}" if np.any(self.error) else ""
        return text + _caveat(self)


def _caveat(*results: Interval) -> str:
    found = [result for result in results if isinstance(result, Bounds)]
    if any(result.gap is None for result in found):
        return " (by local search)"
    if all(result.attained == result for result in found):
        return ""
    attained = found[0].attained if len(found) == 1 else None
    return " (outer limits" + ("" if attained is None else f"; priors attain {attained!r}") + ")"


@dataclass(frozen=True, eq=False, repr=False)
class CellBounds(Interval):
    """An `Interval` of two tables in the counts' shape. `space` has their labels.

    Examples:
        >>> from credal.idm import IDM
        >>> IDM([3, 5]).bounds().upper
        array([0.5, 0.7])
    """

    space: Space

    @property
    def labels(self) -> dict[str, Any]:
        """Each axis's labels, by its name."""
        return self.space.variables

    @property
    def sign(self) -> Array:
        """1 or -1 where all priors agree on the sign, and 0 elsewhere."""
        return (self.lower > 0).astype(int) - (self.upper < 0)

    @property
    def axes(self) -> tuple[Any, ...]:
        """The labels of the ends' axes."""
        if self.space.constraints:
            return (self.space,)
        return tuple(Space.product({name: values}) for name, values in self.labels.items())


@dataclass(frozen=True, eq=False)
class PointTest:
    """The test of `statistic == null` by a credible interval (Shum 2021, 4.6).

    Attributes:
        interval: The credible interval at `level`, which contains that of every prior.
        rejected: Whether `null` is outside it, so that every prior rejects.
        retained: Whether `null` is inside every prior's own interval. If neither holds, the
            priors disagree.

    Examples:
        >>> from credal.idm import IDM
        >>> test = IDM([3, 7]).test({0}, null=0.4)
        >>> test.rejected, test.retained
        (False, True)
    """

    null: float
    level: float
    interval: Bounds
    rejected: bool
    retained: bool

    def __bool__(self) -> bool:
        raise TypeError("a test has no truth value: use .rejected or .retained")

    def __repr__(self) -> str:
        who = "every prior" if self.rejected else "no prior" if self.retained else "some priors"
        return (
            f"<PointTest: {self.null:g} is rejected by {who}; "
            f"{100 * self.level:g}% credible interval {self.interval:.4g}{_caveat(self.interval)}>"
        )


@dataclass(frozen=True, eq=False)
class Sweep:
    """An interval as a function of `s`.

    Attributes:
        s: The values tried, in increasing order.
        interval: Its ends are arrays over `s`.
        description: What the interval is, such as "95% credible interval".
        null: The value that the conclusion is about, if there is one.
        conclusion: At each `s`, 1 if the interval is above `null`, -1 if below, and otherwise 0.
        changes: The values of `s`, between those tried, at which the conclusion changes.

    Examples:
        >>> from credal.idm import IDM
        >>> IDM([3, 7]).sweep({0}, s=[1, 10], null=0.5, level=None).conclusion
        array([-1,  0])
    """

    s: Array
    interval: Interval
    description: str
    null: float | None
    conclusion: Array
    changes: tuple[float, ...]

    def __repr__(self) -> str:
        return f"<Sweep of the {self.description} over {len(self.s)} values of s{self._summary}>"

    @property
    def _summary(self) -> str:
        if self.null is None:
            return ""
        places = ", ".join(f"{value:.4g}" for value in self.changes)
        verdict = f"changes at s = {places}" if places else "does not change"
        return f"; the conclusion about {self.null:g} {verdict}"

    def __str__(self) -> str:
        words = {1: "above", -1: "below", 0: "contains"}
        lines = [f"{'s':>8} {'lower':>10} {'upper':>10}"]
        for s, lower, upper, side in zip(self.s, *self.interval, self.conclusion, strict=True):
            verdict = "" if self.null is None else f"  {words[side]} {self.null:g}"
            lines.append(f"{s:8.4g} {lower:10.4f} {upper:10.4f}{verdict}")
        return "\n".join([self.description + self._summary, *lines])


def sweep_of(
    bounds: Callable[[float], Interval], s: Array, description: str, null: float | None
) -> Sweep:
    """Evaluate `bounds` at each `s`, and locate each crossing of `null` by a root search."""
    bounds = cache(bounds)
    ends = np.array([tuple(bounds(value)) for value in s]).T
    interval = Interval(*ends).labelled(Space.product(s=s.tolist()))
    description += _caveat(*map(bounds, s))
    if null is None:
        return Sweep(s, interval, description, None, np.zeros(len(s), int), ())

    def crossing(end: int, between: Sequence[float], side: int) -> float:
        low, high = between

        def excess(value: float) -> float:
            return side * (tuple(bounds(value))[end] - null)

        return root(excess, low, high - low, 1e-9 * low, (low, high))

    above = np.array([ends[0] > null, ends[1] >= null])
    changes = [
        crossing(end, s[at : at + 2].tolist(), 1 if above[end, at + 1] else -1)
        for end, at in np.argwhere(np.diff(above))
    ]
    conclusion = above.sum(0) - 1
    return Sweep(s, interval, description, null, conclusion, tuple(sorted(changes)))
