"""The simplex method in exact arithmetic, from a basis that a float solver found.

That basis is usually optimal, and only needs verifying (Applegate, Cook, Dash and Espinoza 2007).
If it is not, and is large, iterative refinement lets the float solver correct it (Gleixner, Steffy
and Wolter 2016). Exact primal pivots are the last resort.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix, product
from credal_solvers.arithmetic.rationals import Array, Ratios
from credal_solvers.lp.exact_lu import FLINT_DENSITY, Elimination, ExactLU
from credal_solvers.lp.exact_rank import RowBasis, kernel_point

Refiner = Callable[[Array, Array, Array], Any]
# The optimal value if it is infinite and otherwise None, the variables, and their reduced costs.
Found = tuple[float | None, Ratios, Ratios]
# From this many basic columns on, a round of refinement costs less than an exact pivot.
REFINED_FROM = 10
# A round settles about ten orders of magnitude, so this many cover the range of floats.
MAX_REFINEMENTS = 40
# The numbers that the float solver is given are clipped at two to this power.
MAX_EXPONENT = 24


class Optimum(NamedTuple):
    """An exact answer. An infeasible problem has the value inf, and an unbounded one -inf."""

    value: Fraction | float
    point: Ratios
    multipliers: Ratios


class Simplex:
    """`min c x : x >= 0, matrix x >= 0 (= 0 where equal)`, but the last row equals one.

    Variables are the columns, then each row's slack. Rows are scaled to integers.
    """

    def __init__(self, matrix: Matrix, equal: Array) -> None:
        self._height, self._width = matrix.shape
        self._fixed = np.append(np.zeros(self._width, bool), equal)
        self._row, self._column, self._values, self._row_scale = matrix.integers
        self._right = np.zeros(self._height, dtype=object)
        self._right[-1] = self._row_scale[-1]
        # Pricing compares each slack's gain in the units of its row.
        self._bits = np.zeros(len(self._fixed), int)
        sizes = [value.bit_length() for value in self._values]
        np.maximum.at(self._bits, self._width + self._row, sizes)

    def solve(
        self, cost: Array, basis: Array, refine: Refiner | None = None, units: Any = 0
    ) -> Optimum:
        """The optimum for a cost of `Fraction`s.

        Args:
            cost: One for each column.
            basis: A mask of the basic variables, from which to start.
            refine: The float solver for iterative refinement. Given the variables' values, their
                reduced costs and the basis, it returns a better basis, or None.
            units: The base-2 logarithm of the unit in which `refine` measures each variable.
        """
        scaled = Ratios.of(cost)
        objective = np.append(scaled.top, np.zeros(self._height, dtype=object))
        if refine and basis[: self._width].sum() >= REFINED_FROM:
            with suppress(ZeroDivisionError):
                if found := self._refine(objective, basis, refine, units):
                    return self._optimum(objective, scaled.bottom, *found)
        return self._optimum(objective, scaled.bottom, *self._pivot(objective, basis.copy()))

    def _refine(self, objective: Array, basis: Array, refine: Refiner, units: Any) -> Found | None:
        """Iterative refinement: scale up the worst violations for the float solver to correct."""
        units = units + np.append(np.zeros(self._width), list(map(math.log2, self._row_scale)))
        primal = dual = None
        for _ in range(MAX_REFINEMENTS):
            factors = self._factorise(basis)
            values = self._basic_solution(factors, basis, self._right)
            reduced = self._reduced_costs(factors, basis, objective)
            infeasible = np.where(self._fixed, values.top != 0, values.top < 0)
            improving = (reduced.top < 0) & ~self._fixed
            if not (infeasible.any() or improving.any()):
                return None, values, reduced
            steps, primal = _magnified(values, -units, infeasible, primal)
            costs, dual = _magnified(reduced, units, improving, dual)
            basis, before = refine(steps, costs, basis), basis
            if basis is None or (basis == before).all():
                break
        return None

    def _pivot(self, objective: Array, basis: Array) -> Found:
        """The primal simplex method. Its phase one minimises the sum of the infeasibilities."""
        perturbation = None
        while True:
            try:
                factors = self._factorise(basis)
                values = self._basic_solution(factors, basis, self._right)
            except ZeroDivisionError:  # the float solver took a singular basis for regular
                basis = np.arange(len(basis)) >= self._width
                continue
            ties = (
                0 * values.top
                if perturbation is None
                else self._basic_solution(factors, basis, perturbation).top
            )
            signs = np.sign(np.where(values.top != 0, values.top, ties)).astype(int)
            infeasible = np.where(self._fixed, signs, np.minimum(signs, 0))
            reduced = self._reduced_costs(
                factors, basis, infeasible.astype(object) if infeasible.any() else objective
            )
            improving = np.flatnonzero((reduced.top < 0) & ~self._fixed)
            if not len(improving):
                return math.inf if infeasible.any() else None, values, reduced
            if perturbation is None:
                perturbation = self._perturbation(basis)
                continue
            entering = max(
                improving, key=lambda j: int(reduced.top[j]).bit_length() + self._bits[j]
            )
            unit = (np.arange(len(basis)) == entering).astype(int).astype(object)
            fall = self._basic_solution(factors, basis, self._times(unit)).top
            direction = np.sign(fall).astype(int)
            stuck = (signs == 0) & (self._fixed | (direction > 0))
            blocking = np.flatnonzero((direction != 0) & ((signs == direction) | stuck))
            if not len(blocking):
                return -math.inf, values, reduced
            basis[_ratio_test(blocking, values.top, ties, fall)] = False
            basis[entering] = True

    def _optimum(
        self, objective: Array, bottom: int, infinite: float | None, values: Ratios, reduced: Ratios
    ) -> Optimum:
        value = infinite or Fraction(int(objective @ values.top), bottom * values.bottom)
        multipliers = Ratios(reduced.top[self._width :] * self._row_scale, reduced.bottom * bottom)
        return Optimum(value, Ratios(values.top[: self._width], values.bottom), multipliers)

    def _factorise(self, basis: Array) -> ExactLU:
        """The factors of the basis matrix: the tight rows at the basic columns."""
        columns, rows = basis[: self._width], ~basis[self._width :]
        used = rows[self._row] & columns[self._column]
        row, column = rows.cumsum()[self._row[used]], columns.cumsum()[self._column[used]]
        return ExactLU(row - 1, column - 1, self._values[used], int(rows.sum()))

    def _times(self, variables: Array) -> Array:
        """`matrix x - slacks`."""
        x, slacks = np.split(variables, [self._width])
        return product(self._row, self._column, self._values, x, self._height) - slacks

    def _basic_solution(self, factors: ExactLU, basis: Array, right: Array) -> Ratios:
        """The basic solution of `matrix x - slacks = right`."""
        solved = factors.solve(right[~basis[self._width :]])
        variables = np.zeros(len(basis), dtype=object)
        variables[np.flatnonzero(basis[: self._width])] = solved.top
        used = basis[self._width :][self._row]
        rows = product(
            self._row[used], self._column[used], self._values[used], variables, self._height
        )
        variables[self._width :] = np.where(basis[self._width :], rows - right * solved.bottom, 0)
        return Ratios(variables, solved.bottom)

    def _reduced_costs(self, factors: ExactLU, basis: Array, objective: Array) -> Ratios:
        """Each variable's reduced cost. Those of the slacks are the rows' multipliers."""
        cost, slack_cost = np.split(objective, [self._width])
        cost = cost + product(self._column, self._row, self._values, slack_cost, self._width)
        solved = factors.solve_transposed(cost[basis[: self._width]])
        y = np.zeros(self._height, dtype=object)
        y[~basis[self._width :]] = solved.top
        used = ~basis[self._column]
        paid = product(self._column[used], self._row[used], self._values[used], y, self._width)
        columns = np.where(basis[: self._width], 0, cost * solved.bottom - paid)
        return Ratios(np.append(columns, y), solved.bottom)

    def _perturbation(self, basis: Array) -> Array:
        """A random infinitesimal change of the right side, against cycling (after Charnes 1952)."""
        import random

        draw = random.Random(0).randrange
        free = basis & ~self._fixed
        return self._times(np.array([draw(1, 2**30) if f else 0 for f in free], dtype=object))


def independent_rows(matrix: Matrix) -> Array:
    """A mask of rows that are linearly independent and span all the rows."""
    row, column, values, _ = matrix.integers
    if len(values) > FLINT_DENSITY * math.prod(matrix.shape):
        pivots = RowBasis(_dense(row, column, values, matrix.shape)).rows
        return np.isin(np.arange(matrix.shape[0]), pivots)
    elimination = Elimination(row, column, values, matrix.shape[0])
    elimination.run(until_dense=False)
    return ~np.isin(np.arange(matrix.shape[0]), list(elimination.remaining))


def dependence_near(matrix: Matrix, multipliers: Array) -> tuple[Array, Array]:
    """Exact multipliers near these floats that cancel the rows, and `independent_rows`.

    The multipliers that change are the largest that will do. All are scaled by one positive number.
    """
    order = np.argsort(-abs(multipliers), kind="stable")
    whole = np.rint(np.ldexp(multipliers, 40 - np.frexp(abs(multipliers).max())[1]))
    row, column, values, scales = matrix.integers
    if len(values) <= FLINT_DENSITY * math.prod(matrix.shape):
        return onto_kernel(matrix.T, whole, order), independent_rows(matrix)
    basis, places = RowBasis(_dense(row, column, values, matrix.shape)[order]), order.argsort()
    scaled = whole.astype(np.int64).astype(object) * scales.max() // scales
    return basis.cancelled(scaled[order]).top[places] * scales, np.isin(places, basis.rows)


def combination_signs(matrix: Matrix, multipliers: Array) -> Array:
    """The signs of `multipliers @ matrix`, found in integers, which are quicker than fractions."""
    used = (multipliers != 0) & (np.bincount(matrix.row, minlength=len(multipliers)) > 0)
    if not used.any():
        return np.zeros(matrix.shape[1], int)
    row, column, values, scales = matrix.take(used).integers
    weights = Ratios.of([*map(Fraction, multipliers[used], scales)]).top
    sums = product(column, row, values, weights, matrix.shape[1])
    return np.sign(sums).astype(int)


def onto_kernel(matrix: Matrix, point: Array, order: Array) -> Array:
    """A point of whole numbers, as `Fraction`s changed so that `matrix @ point` is exactly zero.

    The entries that change are the earliest in `order` that will do.
    """
    row, column, values, _ = matrix.integers
    x: list[Any] = [int(value) for value in point]
    if len(order) == len(x) and len(values) > FLINT_DENSITY * math.prod(matrix.shape):
        dense = _dense(row, column, values, matrix.shape)[:, order]
        return kernel_point(dense, np.array(x, object)[order]).fractions()[np.argsort(order)]
    elimination = Elimination(row, column, values, matrix.shape[0])
    elimination.follow(order.tolist())
    for _, j, entries, _ in reversed(elimination.steps):
        x[j] -= sum(value * x[k] for k, value in entries.items()) / entries[j]
    return np.array([Fraction(int(v.numerator), int(v.denominator)) for v in x], object)


def _magnified(
    exact: Ratios, orders: Array, violated: Array, unit: float | None
) -> tuple[Array, float]:
    """`exact * 2**(orders - unit)` as clipped floats, and `unit`, the worst violation's order.

    Without a violation the unit stays as it was, or else is the order of the largest number.
    """
    logs = np.array([math.log2(abs(top)) if top else -math.inf for top in exact.top])
    logs += orders - math.log2(exact.bottom)
    if violated.any() or unit is None:
        unit = logs.max(where=violated | ~violated.any(), initial=-1e300)
    return np.sign(exact.top).astype(float) * np.exp2(np.minimum(logs - unit, MAX_EXPONENT)), unit


def _ratio_test(blocking: Array, values: Array, ties: Array, fall: Array) -> int:
    """The lexicographic ratio test: the least `(value, tie) / fall`, compared without division."""
    best = blocking[0]
    for i in blocking[1:]:
        order = values[i] * fall[best] - values[best] * fall[i]
        order = order or ties[i] * fall[best] - ties[best] * fall[i]
        if (order < 0) == ((fall[i] > 0) == (fall[best] > 0)) and order:
            best = i
    return int(best)


def _dense(row: Array, column: Array, values: Array, shape: tuple[int, int]) -> Array:
    dense = np.zeros(shape, dtype=object)
    dense[row, column] = values
    return dense
