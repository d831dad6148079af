"""The statements that still bind, given an event that may have probability zero."""

from collections.abc import Sequence

import numpy as np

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
    bets, kept = layers.bets, list(statements)
    for bet in np.flatnonzero(~williams_program(layers, given, eps)[1].active).tolist():
        at = bets.owner[bet]
        kept[at] = kept[at].replace(**{bets.side(bet): None})
    return kept
