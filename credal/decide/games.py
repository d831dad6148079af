"""Zero-sum games on a table of cuts: one player mixes the acts, and the other mixes the cuts.

Three solvers are tried in turn, each slower and steadier than the last. A float solution is kept
only if the two players' payoffs show that it is accurate enough.
"""

import numpy as np

from credal.representations.closed_form import normalised
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope
from credal_solvers.optimise import matrix_games
from credal_solvers.optimise.box_games import box_games
from credal_solvers.runtime.jit import run


def solve_games(cuts: Array, floors: Array, allowed: Array) -> tuple[Array, Array, Array]:
    """For each table `(cuts, acts)`: the best weights on the acts, those on the cuts, a ceiling.

    The ceiling is the greatest expectation of any act under that mixture of cuts. If a single cut
    brings it within `allowed` of the floor, as after a good proposal, no game is solved and the
    weights on the acts are zero.
    """
    if cuts.dtype == object:
        weights, duals, ceilings = map(np.array, zip(*map(_exactly, cuts), strict=True))
        return weights, duals, ceilings
    tops = cuts.max(-1)
    weights, ceilings = np.zeros(cuts.shape[::2]), tops.min(-1)
    duals = floats(np.arange(tops.shape[1]) == tops.argmin(-1)[:, None])
    rows = np.flatnonzero(~(ceilings - floors <= allowed))
    for method in _by_tableau, _by_revised_simplex:
        if not len(rows):
            break
        tables = cuts[rows]
        weights[rows], duals[rows] = map(normalised, method(tables))
        ceilings[rows] = (duals[rows, None] @ tables).max((1, 2))
        error = ceilings[rows] - (tables @ weights[rows, :, None]).min((1, 2))
        gaps = ceilings[rows] - floors[rows]
        rows = rows[~((gaps <= allowed[rows]) | (error <= gaps / 2))]
    for row in rows:
        weights[row], duals[row], ceilings[row] = _exactly(fractions(cuts[row]))
    return weights, duals, ceilings


def box_game(
    payoffs: Array, offsets: Array, caps: Array, groups: Array, amounts: Array
) -> tuple[Array, Array]:
    """`box_games`, compiled if that pays, with weights that sum to one."""
    steps = len(caps) * len(payoffs) * (300 + payoffs.size // 20)
    weights, points = run(box_games, steps, payoffs, offsets, caps, groups, amounts)
    return normalised(weights), points


def _by_tableau(cuts: Array) -> tuple[Array, Array]:
    duals, weights = run(matrix_games.strategies, cuts.size * 2 * min(cuts.shape[1:]), -cuts)
    return weights, duals


def _by_revised_simplex(cuts: Array) -> tuple[Array, Array]:
    """Seldom needed, but steadier than the tableau if the acts differ widely in size."""
    ones, zeros = np.ones((1, cuts.shape[1])), np.zeros((1, cuts.shape[2]))
    tables = (table.T / (abs(table).max() or 1) for table in cuts)
    found = [box_game(table, zeros, ones, ones, ones[:, :1]) for table in tables]
    weights, duals = map(np.vstack, zip(*found, strict=True))
    return weights, duals


def _exactly(cuts: Array) -> tuple[Array, Array, Array]:
    """One game in `Fraction`s: the weights on the acts, those on the cuts, and the value.

    With the payoffs moved into `[1, 2]`, it is the ray `(w, z)` of greatest `z` with `cuts w >= z`.
    """
    k, shifted = cuts.shape[1], cuts - cuts.min()
    rows = np.hstack([1 + shifted / (shifted.max() or 1), -np.ones((len(cuts), 1), int)])
    proof = Polytope(Cone.cut(Matrix.of(rows))).prove(-fractions(np.eye(k + 1)[k]), exact=True)
    weights, duals = proof.point[:k], proof.multipliers
    return weights / weights.sum(), duals / duals.sum(), (cuts @ weights).min() / weights.sum()
