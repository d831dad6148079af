"""What a model supplies so that `UnlistedCredalSet` can answer for it without listing outcomes."""

from collections.abc import Sequence
from typing import Any, Protocol

from credal.junction_tree.factored import Factored
from credal.representations.base import Representation
from credal.spaces.expressions import Event, Expression
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.rounding import Precision
from credal_solvers.runtime.parallel import Workers


class UnlistedModel(Protocol):
    """One nonempty set of distributions over many variables, which is asked about expressions.

    Every argument has been checked against the space already.

    Attributes:
        space: All the variables, with any logical constraints.
        precision: That of the numbers that it was built from.
        kind: What the set is called when it is printed.
        lists_small_spaces: Whether every question about a small space should go to `marginal`.
            If not, expressions go to the other methods however few the outcomes are.
    """

    space: Space
    precision: Precision
    kind: str
    lists_small_spaces: bool

    def bounds(
        self, gambles: Array, signs: Sequence[int], exact: bool, workers: Workers, seconds: float
    ) -> list[tuple[Array, Array]]:
        """For each sign, `(inner, outer)` around the lower (1) or upper (-1) expectations.

        `gambles` is an array of expressions, and both ends have its shape. A member attains
        `inner`, and no member passes `outer`. They hold `Fraction`s if `exact`. When `seconds`
        have passed in all, it returns what it has proved, and does not raise.
        """

    def argmin(self, gamble: Expression, exact: bool, seconds: float) -> Factored:
        """A member that attains the lower expectation. It raises `UnresolvedError` if too slow."""

    def weighted(self, weight: Expression) -> "UnlistedModel":
        """The regular extension, given an event or a likelihood of positive upper expectation."""

    def marginal(self, space: Space) -> Representation:
        """The distributions on the listed outcomes of a space of some or all of the variables."""

    def is_null(self, event: Event, sign: int) -> bool:
        """Whether the lower (`sign` 1) or upper (-1) probability is zero, forgiving rounding."""

    def thresholds(self, name: str) -> list[Any]:
        """A continuous variable's ends, and the values at which the model cuts its range."""
        return [point.at for point in self.space.variables[name].points((), True)]


def listed(model: UnlistedModel, space: Space) -> Representation:
    """A model's marginal, which knows where it came from, so that it can be saved."""
    found = model.marginal(space)
    found.source = model, space
    return found
