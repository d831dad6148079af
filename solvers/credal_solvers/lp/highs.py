"""The interface to HiGHS (Huangfu and Hall 2018), for the linear program of `program.Program`.

That is `min c x : x >= 0, rows x >= 0 (or = 0), last row x = 1`.
"""

import time
from typing import Any, cast

import numpy as np

from credal_solvers.arithmetic.matrix import Entries
from credal_solvers.arithmetic.rationals import Array

HIGHS_OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "presolve": "off",
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}
DUAL_SIMPLEX, PRIMAL_SIMPLEX = 1, 4
ROWWISE, MINIMISE = 2, 1
# Each cold start lowers the time on record for a warm start, so that one is tried again in the end.
WARM_TIME_DECAY = 0.97
# From this many rows, a growing program starts cold by the interior point method.
INTERIOR_POINT_ROWS = 600
# HiGHS keeps an entry of this size. A row is scaled up towards that by at most the second number.
KEPT_ENTRY, MOST_ROW_SCALE = 1e-11, 1e3


class Highs:
    """One model, solved again for each cost. It must not be shared between threads.

    Small models are fastest by a warm start of the primal simplex method, and large ones by a cold
    start of the dual one, so both are timed. Answers are only candidates until they are certified.
    """

    def __init__(
        self, entries: Entries, equal: Array, width: int, right: Any = None, bounds: Any = None
    ) -> None:
        """`right` replaces the right side, and `bounds` the columns' lower and upper bounds."""
        self._height, self._columns = len(equal), np.arange(width, dtype=np.int32)
        if right is None:
            right = np.append(np.zeros(self._height - 1), 1)
        if bounds is None:
            bounds = np.zeros(width), np.full(width, np.inf)
        rows = right, np.where(equal, right, np.inf)
        self._model = _model(entries, np.zeros(width), *bounds, *rows)
        self._solved: bytes | None = None  # the cost for which the basis is optimal
        self._strategy, self._seconds = DUAL_SIMPLEX, {DUAL_SIMPLEX: 0.0, PRIMAL_SIMPLEX: 0.0}

    def solve(self, cost: Array, warm: bool = False) -> tuple[Array, Array] | None:
        """The point and the rows' multipliers, or None if HiGHS found no optimum.

        With `warm` it starts from the last basis, whatever the timings say.
        """
        import highspy

        model, size, key = self._model, abs(cost).max() or 1.0, cost.tobytes()
        if not size < np.inf:
            return None
        if key != self._solved:
            _check(model.changeColsCost(len(cost), self._columns, cost / size))
            faster = warm or self._seconds[PRIMAL_SIMPLEX] <= self._seconds[DUAL_SIMPLEX]
            self._run(PRIMAL_SIMPLEX if faster and self._solved else DUAL_SIMPLEX)
            optimal = model.getModelStatus() == highspy.HighsModelStatus.kOptimal
            self._solved = key if optimal else None
        if not self._solved:
            return None
        solution = model.getSolution()
        return np.array(solution.col_value), size * np.array(solution.row_dual)

    def add_columns(self, columns: Any) -> None:
        """Append the columns of a SciPy CSC array."""
        count, entries = columns.shape[1], (columns.indptr[:-1], columns.indices, columns.data)
        costs_and_bounds = np.zeros(count), np.zeros(count), np.full(count, np.inf)
        _check(self._model.addCols(count, *costs_and_bounds, columns.nnz, *entries))
        self._columns = np.arange(len(self._columns) + count, dtype=np.int32)

    def basis(self) -> Array:
        """A mask of the basic columns, then slacks. If HiGHS has none, it is the slack basis."""
        basic = _basic(self._model, len(self._columns), self._height)
        return (
            np.arange(len(self._columns) + self._height) >= len(self._columns)
            if basic is None
            else basic
        )

    def _run(self, strategy: int) -> None:
        if strategy != self._strategy:
            self._strategy = strategy
            _check(self._model.setOptionValue("simplex_strategy", strategy))
        if strategy == DUAL_SIMPLEX:
            self._model.clearSolver()
        start = time.thread_time()
        self._model.run()
        self._seconds[strategy] = time.thread_time() - start
        if strategy == DUAL_SIMPLEX:
            self._seconds[PRIMAL_SIMPLEX] *= WARM_TIME_DECAY


class GrowingHighs:
    """`min c x : x >= 0, lower <= A x <= upper`, whose columns come and go.

    It must not be shared between threads. After new costs a cold start is far quicker than a warm
    one, since the worlds of a master program make it dense and degenerate.
    """

    def __init__(self, lower: Array, upper: Array) -> None:
        import highspy

        self._model = model = cast(Any, highspy.Highs())
        tolerances = {f"{side}_feasibility_tolerance": 1e-9 for side in ("primal", "dual")}
        for name, value in (HIGHS_OPTIONS | tolerances).items():
            _check(model.setOptionValue(name, value))
        none = np.zeros(0, np.int32)
        _check(model.addRows(len(lower), lower, upper, 0, none, none, np.zeros(0)))
        self._height = self._pivots = len(lower)
        self._strategy: int | None = None

    def add_columns(self, costs: Array, columns: Any) -> None:
        """Append those of a SciPy CSC array."""
        bounds = np.zeros(len(costs)), np.full(len(costs), np.inf)
        entries = columns.indptr[:-1], columns.indices, columns.data
        _check(self._model.addCols(len(costs), costs, *bounds, columns.nnz, *entries))

    def delete_columns(self, index: Array) -> None:
        _check(self._model.deleteCols(len(index), index.astype(np.int32)))

    def set_costs(self, costs: Array) -> None:
        """Those of the first columns."""
        _check(self._model.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs))
        self._strategy = None

    def set_rows(self, lower: Array, upper: Array) -> None:
        rows = np.arange(self._height, dtype=np.int32)
        _check(self._model.changeRowsBounds(self._height, rows, lower, upper))
        self._strategy = self._strategy and DUAL_SIMPLEX

    def solve(self, seconds: float) -> tuple[Array, ...] | None:
        """The point, the rows' sums and their multipliers, or None without an optimum in time."""
        model, end = self._model, self._model.getRunTime() + seconds
        # Resuming may take as many pivots as the last fresh start did.
        if not (self._strategy and self._run("simplex", self._strategy, self._pivots, end)):
            model.clearSolver()
            solver = "ipm" if self._height >= INTERIOR_POINT_ROWS else "simplex"
            if not self._run(solver, DUAL_SIMPLEX, 1000 + 100 * self._height, end):
                self._strategy = None
                return None
            self._pivots = max(self._height, model.getInfo().simplex_iteration_count)
        self._strategy, solution = PRIMAL_SIMPLEX, model.getSolution()
        return tuple(map(np.array, (solution.col_value, solution.row_value, solution.row_dual)))

    def _run(self, solver: str, strategy: int, pivots: int, end: float) -> bool:
        names = "solver", "simplex_strategy", "simplex_iteration_limit", "time_limit"
        for name, value in zip(names, (solver, strategy, pivots, end), strict=True):
            _check(self._model.setOptionValue(name, value))
        self._model.run()
        return bool(self._model.getModelStatus().name == "kOptimal")

    def basis(self) -> Array | None:
        """Which columns, then which rows, are basic."""
        import highspy

        basis = self._model.getBasis()  # asking for the basic variables instead can crash
        states = np.array([*map(int, basis.col_status), *map(int, basis.row_status)])
        return states == int(highspy.HighsBasisStatus.kBasic) if basis.valid else None


def refined_basis(
    entries: Entries, equal: Array, values: Array, reduced: Array, basis: Array
) -> Array | None:
    """The optimal basis of the correction problem in one round of iterative refinement, or None.

    See `exact_simplex`. The variables are the steps from a basic solution, for the columns and then
    the slacks.

    Args:
        entries: The program's matrix.
        equal: A mask of the rows that are equalities.
        values: The basic solution, scaled up so that its worst violation is about one.
        reduced: Its reduced costs, scaled likewise. They are the costs of the steps.
        basis: Its basis, from which HiGHS starts.
    """
    import highspy

    height, width = len(equal), len(values) - len(equal)
    row = np.append(entries.row, np.arange(height))
    order = np.argsort(row, kind="stable")
    column = np.append(entries.column, width + np.arange(height))[order]
    value = np.append(entries.value, -np.ones(height))[order]
    # HiGHS drops tiny entries, which a long step makes count, so their rows are scaled up.
    least = np.ones(height)
    np.minimum.at(least, entries.row, abs(entries.value))
    value *= (KEPT_ENTRY / least.clip(1e-100)).clip(1, MOST_ROW_SCALE)[row[order]]
    upper = np.where(np.append(np.zeros(width, bool), equal), -values, np.inf)
    zeros = np.zeros(height)
    model = _model(Entries(row[order], column, value, value), reduced, -values, upper, zeros, zeros)
    start, status = highspy.HighsBasis(), highspy.HighsBasisStatus
    start.col_status = [status.kBasic if basic else status.kLower for basic in basis]
    start.row_status = [status.kLower] * height
    model.setBasis(start)
    model.run()
    if model.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    if (basic := _basic(model, len(values), height)) is None:
        return None
    basic[width : len(values)] |= basic[len(values) :]  # a row's own variable stands for its slack
    return basic[: len(values)] if basic[: len(values)].sum() == height else None


def _model(entries: Entries, cost: Array, *bounds: Array) -> Any:
    """A HiGHS model. `bounds` are the columns' lower and upper bounds, and then the rows'."""
    import highspy

    width, height = len(cost), len(bounds[-1])
    model = cast(Any, highspy.Highs())  # its stubs lack the methods that take arrays
    for name, value in (
        HIGHS_OPTIONS | {"simplex_iteration_limit": 1000 + 50 * (height + width)}
    ).items():
        _check(model.setOptionValue(name, value))
    starts = np.searchsorted(entries.row, np.arange(height)).astype(np.int32)
    matrix = starts, entries.column.astype(np.int32), entries.value.clip(-1e12, 1e12)
    shape = width, height, len(entries.value)
    continuous = np.zeros(width, np.int32)
    _check(model.passModel(*shape, ROWWISE, MINIMISE, 0.0, cost, *bounds, *matrix, continuous))
    return model


def _basic(model: Any, width: int, height: int) -> Array | None:
    """A mask of the basic columns, then rows, or None. HiGHS crashes if the matrix is all zeros."""
    import highspy

    if not (model.getNumNz() and model.getBasis().valid):
        return None
    status, variables = model.getBasicVariables()
    places = np.where(variables < 0, width - 1 - variables, variables)
    return np.isin(np.arange(width + height), places) if status == highspy.HighsStatus.kOk else None


def _check(status: Any) -> None:
    """Raise on an error status. HiGHS itself would carry on, and solve some other problem."""
    import highspy

    if status == highspy.HighsStatus.kError:
        raise RuntimeError("HiGHS refused the problem")
