"""The statements that imply a tighter bound: those to which its proof gives multipliers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from credal.assessments.checking.bets import Bets
from credal.assessments.checking.extension import williams_program
from credal.assessments.checking.methods import bets_for
from credal.assessments.checking.shrinking import quickxplain
from credal.assessments.checking.zero_layers import ZeroLayers
from credal_solvers.arithmetic.rounding import is_computed
from credal_solvers.arithmetic.tolerances import RTOL


def reasons(layers: ZeroLayers, bet: int, value: Any, eps: float) -> tuple[int, ...]:
    """Statements that by themselves imply a bet's tighter value."""
    bets, given = layers.bets, layers.bets.uses[bet][1]
    program, measures = williams_program(layers, given, eps)
    staked, open_tails = measures.proof(program, bet, value)
    needed = np.unique(bets.owner[staked]).tolist()
    as_stated = measures.as_stated or not (eps and is_computed(bets.bounds, eps))
    if as_stated and given is None and open_tails:
        return tuple(needed)
    # Others may be needed too: to keep the condition possible, to close an infinite tail, or
    # because settling the rounding merged their rows into one.
    implies = partial(_implies, bets, bet, value, eps)
    others = sorted(set(bets.owner[measures.active].tolist()) - set(needed))
    return tuple(sorted(needed + quickxplain(implies, needed, others)))


def _implies(bets: Bets, bet: int, value: Any, eps: float, statements: Sequence[int]) -> bool:
    """Whether some statements alone give a bet its tighter value."""
    use, sign = bets.uses[bet], int(bets.sign[bet])
    few = bets_for(bets.space, [bets.statements[at] for at in statements], use)
    program = williams_program(ZeroLayers.of(few, eps), use[1], eps)[0]
    implied = program.expectations([use], sign, not eps, workers=1)[0]
    return sign * (value - implied) <= (3 * RTOL * abs(value) if eps else 0)
