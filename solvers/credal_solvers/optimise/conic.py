"""A cvxpy objective over a polytope, as one conic program for Clarabel.

cvxpy compiles only the objective. The polytope's rows are matrices already, and are added to the
result, which is quicker than passing them through cvxpy and needs no copy of the variables. This
relies on the layout of what `get_problem_data` returns for Clarabel, and on where `p` lies in it.
"""

import warnings
from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.program import power_of_two
from credal_solvers.optimise.objective import ConvexFunction, Objective
from credal_solvers.optimise.section import Candidate, Section

# Clarabel is asked for more than it can give, and ends at the best point that it reaches. These are
# its tolerance, its largest step towards the boundary, whether it refines each step, and the ridge
# in its equations. They are tried in turn, since each can stall. The usual ridge does so if a
# posterior's columns grow by many orders. The Frank-Wolfe gap may be the square root of Clarabel's.
ATTEMPTS = [
    (1e-15, 0.99, False, 1e-8),
    (1e-15, 0.99, True, 1e-12),
    (1e-16, 0.9, True, 1e-8),
    (1e-16, 0.7, True, 1e-8),
]
# A matrix is dense if its entries are this share of the square of its rows, not counting bounds.
DENSE_SHARE = 0.1


class ConicProgram:
    """`min sign * objective(p)` over a polytope. It must not be shared between threads.

    Clarabel minimises `x' P x / 2 + c x` with `b - A x` in a cone, whose rows are equalities, then
    inequalities, then the rest. The polytope's variables come first, as do its rows of each kind.
    """

    def __init__(self, section: Section, objective: Objective, sign: int) -> None:
        import cvxpy

        self.section, self._shape = section, section.polytope.solver.program.shape
        self.function = ConvexFunction(objective, len(section.polytope.support), sign)
        p, expression = self.function.p, self.function.expression
        # cvxpy compiles nothing for a constant.
        varying = expression if expression.variables() else 0 * p[0]
        self._problem = cvxpy.Problem(cvxpy.Minimize(varying))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they warn of inaccuracy, which the gap measures
            self._compiled, self._chain, inverse = self._problem.get_problem_data(cvxpy.CLARABEL)
        self._offset = float(inverse[-1]["offset"])
        self._coordinates = self._compiled["param_prob"].var_id_to_col[p.id] + np.arange(p.size)
        self._data = self._joined()
        self._method = _factorisation(self._data["A"], p.size)

    def _joined(self) -> dict[str, Any]:
        """The compiled program, with the polytope's columns in place of `p`, and with its rows."""
        from scipy.sparse import csc_array

        (row, column, value, _), equal, inside, support, columns, factor = self.section.paired
        compiled, (height, width) = self._compiled, self._shape
        cones, terms = copy(compiled["dims"]), compiled["A"].tocoo()

        # Each of cvxpy's variables becomes a scale times one of the joint program's.
        auxiliary = np.ones(terms.shape[1], bool)
        auxiliary[self._coordinates] = False
        place, scale = len(inside) - 1 + auxiliary.cumsum(), 1.0 * auxiliary
        place[self._coordinates[support]], scale[self._coordinates[support]] = columns, factor
        self._place, self._scale, size = place, scale, len(inside) + auxiliary.sum()

        # The rows are the polytope's, those of `x >= 0`, and cvxpy's, sorted by their kind.
        is_zero = np.concatenate([equal, np.zeros(width), np.arange(terms.shape[0]) < cones.zero])
        order = np.argsort(-is_zero, kind="stable").argsort()
        own, signs, added = np.split(order, [len(equal), len(equal) + width])
        self._own_rows, self._added_rows = own[:height], added
        cones.zero += int(equal.sum())
        cones.nonneg += int((~equal).sum()) + width

        values = np.concatenate([-value, -np.ones(width), terms.data * scale[terms.col]])
        rows = np.concatenate([own[row], signs, added[terms.row]])
        columns = np.concatenate([column, np.arange(width), place[terms.col]])
        right_side = np.zeros(len(order))
        right_side[own[height - 1]], right_side[added] = -1, compiled["b"]
        # Clarabel's tolerances and its ridge suit an objective of about size one.
        sizes = np.append(compiled["c"], compiled["P"].data if "P" in compiled else [])
        self._unit = unit = power_of_two(abs(sizes).max())
        data = {
            "A": csc_array((values, (rows, columns)), (len(order), size)),
            "b": right_side,
            "c": np.bincount(place, compiled["c"] / unit * scale, size),
            "dims": cones,
        }
        if "P" in compiled:
            terms = compiled["P"].tocoo()
            values = terms.data / unit * scale[terms.row] * scale[terms.col]
            data["P"] = csc_array((values, (place[terms.row], place[terms.col])), (size, size))
        return data

    def candidates(self) -> Iterator[tuple[Candidate, float]]:
        """For each attempt, a feasible point with its multipliers, and the height of their plane.

        That plane has the candidate's slope, and lies below the objective as far as floats can
        tell. It touches the objective at the point only if the solver has converged.
        """
        for tolerance, step, refined, ridge in ATTEMPTS:
            settings = dict.fromkeys(["tol_feas", "tol_gap_abs", "tol_gap_rel"], tolerance)
            settings |= {"max_step_fraction": step, "iterative_refinement_enable": refined}
            settings |= {"static_regularization_constant": ridge, **self._method}
            if answer := self._solve(settings):
                x, multipliers, slope, height = answer
                if found := self.section.candidate(x, multipliers, slope):
                    yield found, height

    def _solve(self, settings: dict[str, Any]) -> tuple[Array, Array, Array, float] | None:
        """The polytope's columns, its rows' multipliers, and the slope and the height of a plane.

        They are where the solver stopped, however far that is from the optimum.
        """
        found = self._chain.solve_via_data(self._problem, self._data, solver_opts=settings)
        x, z = np.array(found.x), self._unit * np.array(found.z)
        if "Infeasible" in str(found.status) or not np.isfinite(np.append(x, z)).all():
            return None
        slope, height = self._dual_plane(self._scale * x[self._place], z[self._added_rows])
        return x[: self._shape[1]], z[self._own_rows], slope, height

    def _dual_plane(self, x: Array, z: Array) -> tuple[Array, float]:
        """The slope in `p` and the height at the origin of the Lagrangian's tangent plane at `x`.

        By weak duality it is below the objective, if it is level in cvxpy's auxiliary variables.
        It is lowered by what their remaining slopes are worth at `x`.
        """
        compiled = self._compiled
        curved = compiled["P"] @ x if "P" in compiled else np.zeros(len(x))
        slope = compiled["c"] + compiled["A"].T @ z + curved
        doubt = np.delete(abs(slope * x), self._coordinates).sum()
        return slope[self._coordinates], self._offset - compiled["b"] @ z - x @ curved / 2 - doubt


def _factorisation(matrix: Any, n: int) -> dict[str, Any]:
    """The setting for Clarabel's linear solver, if its own choice would be poor.

    It gives dense rows to a supernodal method. But if they are fewer than the `n` coordinates, the
    columns are eliminated first and form no supernodes, and plain elimination is thrice as quick.
    """
    lengths = np.bincount(matrix.indices)
    rows, dense_rows = (lengths > 2).sum(), (lengths > n / 4).sum()  # shorter ones are bounds
    is_dense = matrix.nnz >= DENSE_SHARE * rows**2
    return {"direct_solve_method": "qdldl"} if is_dense and dense_rows < n else {}


def negative_entropy(p: Any) -> Any:
    """`sum(p log p)`, as an objective."""
    import cvxpy

    return -cvxpy.sum(cvxpy.entr(p))
