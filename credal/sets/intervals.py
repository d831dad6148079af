"""Sets that are given by a lower and an upper probability for each outcome."""

from functools import cached_property
from typing import Any

import numpy as np

from credal.representations import families
from credal.representations.closed_form import frozen
from credal.sets.base import CredalSet
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.row_sums import total


class Intervals(CredalSet):
    """`{p : lower <= p <= upper}`, as `from_intervals`, `contamination` and `pari_mutuel` give it.

    Examples:
        >>> from credal import CredalSet
        >>> CredalSet.from_intervals([0.2, 0.4, 0.3], 1).high
        array([0.3, 0.5, 0.4])
    """

    holds = "Box"
    representation: "families.intervals.Box"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("low", "high")}

    @cached_property
    def low(self) -> Array:
        """The reachable lower probabilities, of shape `(..., n)`: `Fraction`s if `exact`."""
        return frozen(self.lower())

    @cached_property
    def high(self) -> Array:
        """The reachable upper probabilities."""
        return frozen(self.upper())

    @property
    def limits(self) -> tuple[Array, Array]:
        """The lower and upper bounds that define the set, which need not be reachable."""
        return self.representation.box()

    def intersection_probability(self) -> Array:
        """The member `low + share * (high - low)`, with one share for all outcomes.

        It is the usual point prediction of an interval set (Cuzzolin 2009).

        Returns:
            Its probabilities, on the last axis. In floats their error is absolute, about `1e-15`.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.2, 0.4, 0.3], [1, 1, 0.3]).intersection_probability()
            array([0.25, 0.45, 0.3 ])
        """
        width = self.high - self.low
        room = total(width)[..., None]
        share = (1 - total(self.low)[..., None]) / np.where(room > 0, room, 1)
        return self.low + np.clip(share, 0, 1) * width
