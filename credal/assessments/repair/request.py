"""What a repair was asked to do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credal.assessments.checking.checker import Checker
from credal_solvers.arithmetic.rationals import Array


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `Assessments.repair`.

    Attributes:
        checker: The statements.
        method: `"move"`, `"drop"` or `"widen"`.
        held: A mask of the statements that must stay as they are.
        costs: The weight of each statement.
        relative: Whether a move is divided by the bound's distance from the end of its range.
    """

    checker: Checker
    method: str
    held: Array
    costs: Array
    relative: bool

    @cached_property
    def crossed(self) -> Array:
        """A mask of the statements whose own bounds cross by more than rounding."""
        return np.array(
            [
                statement.is_crossed and not self.checker.take([at]).avoids_partial_loss
                for at, statement in enumerate(self.checker.statements)
            ]
        )
