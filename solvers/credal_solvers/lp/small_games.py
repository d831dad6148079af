"""A zero-sum game against a small polytope, as one call of the dense simplex kernel.

The game is the polytope's own LP with a few more rows. Making a new `Polytope` of it would cost
several times the solve. Its optimum also minimises the mixed payoff over the polytope, with the
same multipliers, so the certificate that the polytope already has can check it.
"""

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp import dense_simplex
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.solver_choice import SURELY_FASTER
from credal_solvers.runtime.jit import kernel_of


def small_game(polytope: Polytope, payoffs: Array) -> tuple[Array, Array] | None:
    """The weights on the rows and the point of `min max(payoffs @ point)`, for payoffs in [1, 3].

    Returns None if the kernel is not in use, the game is too large, or the point is not certified.
    """
    solver, kernel, k = polytope.solver, kernel_of(dense_simplex.solve_batch), len(payoffs)
    program, (height, width) = solver.program, solver.program.shape
    in_use = kernel.loaded and solver.choice.choose(1) == "kernel"
    if not in_use or (height + k) * width > SURELY_FASTER:
        return None
    costs = payoffs if solver.scaled_image is None else payoffs @ solver.scaled_image[0]
    # The last column is the value, and the first rows hold each payoff below it.
    matrix, goal = np.zeros((k + height, width + 1)), np.zeros((width + 1, 1))
    matrix[:k, :-1], matrix[:k, -1], matrix[k:, :-1], goal[-1] = -costs, 1, program.dense(), 1
    work = dense_simplex.workspace(matrix, np.append(np.zeros(k, bool), program.equal))
    x, y = np.zeros((width + 1, 1)), np.zeros((k + height, 1))
    kernel(work, goal, x, y)
    weights, x = np.maximum(y[:k], 0), x[:-1]
    cost = costs.T @ weights
    (value,), _ = solver.certifier.certify(cost, cost, x, y[k:], RTOL / 1000)
    return (weights[:, 0], solver.points(x)[0]) if value > 0 else None
