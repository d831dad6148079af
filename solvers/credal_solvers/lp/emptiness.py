"""Exact proofs that a cone has no point of positive mass, by Farkas's lemma."""

from fractions import Fraction

import numpy as np

from credal_solvers.arithmetic.matrix import Entries, Matrix, row_maxima
from credal_solvers.arithmetic.rationals import Array, fractions
from credal_solvers.lp.program import Program, power_of_two
from credal_solvers.lp.solver_choice import SolverChoice

# With this many entries, exact work is first tried on the rows to which floats give multipliers.
LOCAL_ENTRIES = 2000
# A conflict is first sought among this many rows, and then among this many times more.
FEW_SUSPECTS, SUSPECTS_GROWTH = 50, 4


class Empty(Exception):
    """The cone has no point of positive mass.

    The exact `multipliers`, one for each row, are a Farkas certificate:
    `multipliers @ rows <= -total`.
    """

    def __init__(self, multipliers: Array) -> None:
        super().__init__(multipliers)
        self.multipliers = multipliers


def raise_if_empty(
    rows: Matrix, equal: Array, total: Matrix, suspects: Array | tuple[()] = ()
) -> None:
    """Raise `Empty` if the cone is. The first few `suspects` among its rows often show that."""
    proof, count = np.full(len(equal), Fraction(0)), FEW_SUSPECTS
    while not proof.any() and count * SUSPECTS_GROWTH**2 <= len(suspects):
        part, count = np.sort(suspects[:count]), count * SUSPECTS_GROWTH
        proof[part] = emptiness_proof(rows.take(part), equal[part], total)
    if proof.any() or (proof := emptiness_proof(rows, equal, total)).any():
        raise Empty(proof)


def emptiness_proof(rows: Matrix, equal: Array, total: Matrix) -> Array:
    """A Farkas certificate (see `Empty`), or zeros if the cone is not empty.

    It is the dual solution of the elastic program, which finds the least loosening of all rows that
    admits a point.
    """
    both = Matrix.blocks([[rows], [-rows.take(equal)]])
    height, width = both.shape
    largest = row_maxima(both.entries.row, abs(both.entries.value), height)
    elastic = Matrix.blocks([[both, Matrix.of(power_of_two(largest)[:, None])]])
    mass = Matrix.blocks([[total, Matrix.zeros(1, 1)]])
    program = Program(elastic, np.zeros(height, bool), mass, np.ones(width + 1))
    cost, multipliers = np.append(np.zeros(width), 1.0), np.full(len(equal), Fraction(0))
    if len(rows.entries.row) >= LOCAL_ENTRIES:
        rounded = abs(SolverChoice(program).propose(cost[:, None], "highs")[1][:-1, 0])
        rounded[np.flatnonzero(equal)] += rounded[len(equal) :]
        if (active := active_rows(rounded[: len(equal)], rows.entries)) is not None:
            multipliers[active] = emptiness_proof(rows.take(active), equal[active], total)
            if multipliers.any():
                return multipliers
    optimum = program.exactly(fractions(cost), program.basis(cost))
    if 0 < optimum.value < np.inf:
        duals = optimum.multipliers.fractions()[:-1] / optimum.value
        multipliers += duals[: len(equal)]
        multipliers[equal] -= duals[len(equal) :]
    return multipliers


def active_rows(duals: Array, entries: Entries) -> Array | None:
    """A mask of the rows with multipliers, if they are a small part of a large matrix."""
    active = abs(duals) > 1e-12 * abs(duals).max(initial=0)
    small = len(entries.row) >= max(LOCAL_ENTRIES, 2 * active[entries.row].sum())
    return active if small and active.any() else None
