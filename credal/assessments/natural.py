"""The statements that still bind, given an event that may have probability zero."""

from collections.abc import Sequence

from credal.assessments.checking.checker import Checker
from credal.assessments.checking.extension import williams_program
from credal.assessments.checking.methods import bets_for
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.assessments.statements import Statement
from credal.spaces.expressions import ALWAYS, Event
from credal.spaces.space import Space


def binding(
    space: Space, statements: Sequence[Statement], given: Event | None, exact: bool
) -> list[Statement]:
    """Consistent statements, with None for each bound that the Williams extension ignores.

    The regular extension of what is left is the Williams extension of them all.
    """
    eps = Checker(space, statements, exact).eps
    layers = ZeroLayers.of(bets_for(space, statements, (ALWAYS, given)), eps)
    kept, ignored = list(statements), ~williams_program(layers, given, eps)[1].active
    for at, sign in zip(layers.bets.owner[ignored], layers.bets.sign[ignored], strict=True):
        kept[at] = kept[at].replace(**{"lower" if sign > 0 else "upper": None})
    return kept
