"""The range of a continuous parameter, and its map onto the whole line."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from credal.common.sizes import check_entries
from credal.im.prior import log
from credal.spaces.inputs import MAX_LABELS
from credal_solvers.arithmetic.rationals import Array, numbers


class Scale(NamedTuple):
    """A parameter from `low` to `high`. Its `link` gives the family's natural parameter."""

    low: float
    high: float
    rule: str
    link: Callable[[Array], Array]
    inverse: Callable[[float], float]

    def holds(self, value: Any) -> bool:
        """Whether the parameter can take this value."""
        return bool(self.low <= value <= self.high)

    def natural(self, values: Any, name: str) -> Array:
        """A caller's values of the parameter, checked and on the natural scale."""
        check_entries(values, name, MAX_LABELS)
        values = numbers(values, name, infinite=True)
        for value in values[(values < self.low) | (values > self.high)]:
            raise ValueError(f"{name} holds {value}, but {self.rule}")
        return self.link(values)


def _same(values: Any) -> Any:
    return values + 0.0  # not -0.0


def _logit(p: Array) -> Array:
    return log(p) - log(1 - p)


def _logistic(theta: float) -> float:
    odds = math.exp(-abs(theta))
    return (1 if theta > 0 else odds) / (1 + odds)


LINE = Scale(-math.inf, math.inf, "", _same, _same)
PROBABILITY = Scale(0.0, 1.0, "a probability lies between 0 and 1", _logit, _logistic)
RATE = Scale(0.0, math.inf, "a rate cannot be negative", log, math.exp)
