"""A polytope as an interior-point method takes it, and checks on what that method proposes.

Its point and its multipliers are in the terms of the polytope's scaled `Program`.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Entries
from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.tolerances import UNDERFLOW
from credal_solvers.lp.certificate import RESIDUAL_RTOL
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.program import Program

# An interior-point method never reaches zero, so a coordinate this small may stand for it.
NEGLIGIBLE_COORDINATE = 1e-9
# How often a point is projected onto the rows that it violates.
PROJECTIONS = 3
# A mass is worth a column of its own if it has this many terms, and fills this many rows.
LONG_ROW = 10

# The rows, the columns and the values of some entries of a matrix.
Terms = tuple[Array, Array, Array]


class Candidate(NamedTuple):
    """A point that is feasible to within rounding, and what goes with it.

    Attributes:
        point: In the polytope's coordinates.
        multipliers: One for each row of the program.
        slope: The linear objective for which both are nearly optimal.
        gain: To first order, the most that this objective can have gained by that rounding.
    """

    point: Array
    multipliers: Array
    slope: Array
    gain: float


class Separable(NamedTuple):
    """A program in which each coordinate of `support` is a `factor` times one of the `columns`."""

    entries: Entries
    equal: Array
    inside: Array
    support: Array
    columns: Array
    factor: Array


class Section:
    """The points `x >= 0` at which `rows @ x >= right_side`, with equality where marked `equal`."""

    def __init__(self, polytope: Polytope) -> None:
        self.polytope, self._solver = polytope, polytope.solver
        self.rows, self._sizes = self._solver.program.operators
        self.equal = self._solver.program.equal
        self.right_side = np.append(np.zeros(len(self.equal) - 1), 1)

    @cached_property
    def separable(self) -> Separable:
        """The program, with a column for each sum that it needs, and an equality that defines it.

        Those are the coordinates that have no column yet, and the masses that `_sparser` takes out.
        """
        solver, program, n = self._solver, self._solver.program, len(self.polytope.support)
        (height, width), (row, column, value, _) = program.shape, solver.image.entries
        value = value * program.column_scale[column]
        own = (np.bincount(row, minlength=n)[row] == 1) & (np.bincount(column)[column] == 1)
        terms, masses = _sparser(program)
        summed, link = np.unique(row[~own], return_inverse=True)
        coordinates = len(masses) + np.arange(len(summed))
        sums = [*masses, (coordinates[link], column[~own], value[~own])]
        which, columns, weights = map(np.concatenate, zip(*sums, strict=True))
        added = np.arange(len(masses) + len(summed))
        terms += [
            (height + which, columns, weights),
            (height + added, width + added, -np.ones(len(added))),
        ]
        entries = [np.concatenate(part) for part in zip(*terms, strict=True)]
        order = np.lexsort(entries[1::-1])
        rows, places, values = (part[order] for part in entries)
        return Separable(
            Entries(rows, places, values, values),
            np.append(program.equal, np.ones(len(added), bool)),
            np.append(solver.inside, np.bincount(which, weights * solver.inside[columns])),
            np.append(row[own], summed),
            np.append(column[own], width + coordinates),
            np.append(value[own], np.ones(len(summed))),
        )

    def start(self) -> Array:
        """An interior point, or a vertex if the interior point fails the check in floats."""
        if (point := self._verified(self._solver.inside)) is not None:
            return point
        nothing = np.zeros((1, len(self.polytope.support)))
        return self.polytope.minimise(nothing, points=True)[1][0]

    def candidate(self, x: Array, multipliers: Array, slope: Array) -> Candidate | None:
        """A solver's answer once `x` is made feasible, or None if that fails.

        `x` is projected onto the rows that it violates, and then moved towards the interior point.
        """
        x, rows, inside = np.maximum(x, 0), self.rows, self._solver.inside
        tight = self.equal.copy()
        for _ in range(PROJECTIONS):
            if (self._violations(x) <= RESIDUAL_RTOL * (self._sizes @ x)).all():
                break
            from scipy.sparse.linalg import lsmr

            miss = self.right_side - rows @ x
            tight |= miss > 0
            mobility, most = np.minimum(x / NEGLIGIBLE_COORDINATE, 1), 20 + 2 * tight.sum()
            step = lsmr(rows[tight] * mobility, miss[tight], atol=1e-9, btol=1e-9, maxiter=most)
            x = np.maximum(x + mobility * step[0], 0)
        short = (-(rows @ x) - RESIDUAL_RTOL * (self._sizes @ x))[~self.equal]
        room, failing = (rows @ inside)[~self.equal].clip(0), short > 0
        x += (short[failing] / (short + room)[failing]).max(initial=0) * (inside - x)
        if (point := self._verified(x)) is None or not np.isfinite(multipliers).all():
            return None
        gain = abs(multipliers) @ (self._violations(x) + EPS * (self._sizes @ x))
        return Candidate(point, multipliers, slope, gain)

    def lower_bound(self, slope: Array, multipliers: Array) -> float:
        """A value that `slope @ point` is nowhere below, by weak duality, for any multipliers.

        A reduced cost that may be negative is charged at the most that it can cost (Neumaier and
        Shcherbina 2004). So the bound is close only if the multipliers are nearly optimal.
        """
        solver, program = self._solver, self._solver.program
        if program.clipped or solver.image.entries.clipped:
            return -np.inf
        y, cost, size = np.where(self.equal, multipliers, multipliers.clip(0)), slope, abs(slope)
        with np.errstate(all="ignore"):
            if image := solver.scaled_image:
                cost, size = slope @ image[0], size @ image[1]
            rounding = self._roundings * EPS * (size + abs(y) @ self._sizes)
            shortfall = y @ self.rows - cost + rounding + UNDERFLOW
            bound = y[-1] - 2 * self._greatest(shortfall)  # twice, for that bound's own rounding
        return float(bound) if np.isfinite(bound) else -np.inf

    @cached_property
    def _roundings(self) -> Array:
        """For each column, a bound on the number of roundings in its reduced cost."""
        program, image = self._solver.program, self._solver.image.entries
        return 4 + np.bincount(
            np.append(program.entries.column, image.column), None, program.shape[1]
        )

    def _greatest(self, gains: Array) -> float:
        """An upper bound on `gains @ x`, from the columns' upper bounds and their total mass.

        This is a fractional knapsack problem, and any price of mass gives a bound.
        """
        solver, used = self._solver, ~(gains <= 0)
        gains, most = gains[used], (solver.column_bounds / solver.program.column_scale)[used]
        mass = (self.right_side @ self.rows)[used]
        order = np.flatnonzero(mass)[np.argsort(-(gains / mass)[mass != 0])]
        beyond = order[(mass * most)[order].cumsum() >= 1]
        price = gains[beyond[0]] / mass[beyond[0]] if len(beyond) else 0.0
        excess = gains - price * mass
        return price + excess[~(excess <= 0)] @ most[~(excess <= 0)]

    def _violations(self, x: Array) -> Array:
        miss = self.right_side - self.rows @ x
        return np.where(self.equal, abs(miss), miss.clip(0))

    def _verified(self, x: Array) -> Array | None:
        """The image of `x` if it meets every row to within rounding, and otherwise None."""
        size = self._sizes @ (x + np.minimum(self._solver.inside, 1))
        holds = (self._violations(x) <= 1e-12 * size).all()
        return self._solver.points(x[:, None])[0] if holds else None


def _sparser(program: Program) -> tuple[list[Terms], list[Terms]]:
    """The program's terms with further columns for masses, and the terms of each such mass.

    A bound on an event fills its row with a multiple of the total mass. In a hull or a mixture,
    that is the mass of a run of columns.
    """
    (row, column, value, _), (height, width) = program.entries, program.shape
    starts = np.searchsorted(row, np.arange(height + 1))
    long = np.flatnonzero(np.diff(starts) >= LONG_ROW)
    first, last = column[starts[long]], column[starts[long + 1] - 1]
    runs = np.where(last - first == np.diff(starts)[long] - 1, first * width + last, -1)
    terms, masses, kept = list[Terms](), list[Terms](), np.ones(len(row), bool)
    for run, count in zip(*np.unique(runs, return_counts=True), strict=True):
        if run < 0 or count < LONG_ROW:
            continue
        rows, columns = long[runs == run], np.arange(run // width, run % width + 1)
        at, scale = starts[rows, None] + np.arange(len(columns)), program.column_scale[columns]
        weights = np.maximum(scale / scale.max(), UNDERFLOW)
        ratios = value[at] / weights
        middle = np.sort(ratios)[:, [len(columns) // 2]]
        if not (filled := (ratios == middle).mean(axis=1) > 0.5).any():
            continue
        rows, middle, rest = rows[filled], middle[filled, 0], ((ratios - middle) * weights)[filled]
        kept[at[filled]], (i, j) = False, rest.nonzero()
        terms += [(rows[i], columns[j], rest[i, j]), (rows, 0 * rows + width + len(masses), middle)]
        masses.append((0 * columns + len(masses), columns, weights))
    return [(row[kept], column[kept], value[kept]), *terms], masses
