"""A polytope as an interior-point method takes it, and checks on what that method proposes.

Its point and its multipliers are in the terms of the polytope's scaled `Program`.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.matrix import Entries, generic_vector
from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.tolerances import RTOL, UNDERFLOW
from credal_solvers.lp.certificate import RESIDUAL_RTOL
from credal_solvers.lp.facial_reduction import opposite_pairs
from credal_solvers.lp.normal_equations import NormalEquations
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.program import Program

# How often a point is projected onto the rows that it violates.
PROJECTIONS = 3
# In a projection, a row gives way this much less than a column, in squared relative terms.
STIFF = 1e-10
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
        return self._with_sums(np.zeros(len(self.equal), bool))

    @cached_property
    def paired(self) -> Separable:
        """Likewise, with a sum for both ends of each interval: fewer terms, but more rows."""
        return self._with_sums(~self.equal)

    def _with_sums(self, pairable: Array) -> Separable:
        solver, program, n = self._solver, self._solver.program, len(self.polytope.support)
        (height, width), (row, column, value, _) = program.shape, solver.image.entries
        value = value * program.column_scale[column]
        own = (np.bincount(row, minlength=n)[row] == 1) & (np.bincount(column)[column] == 1)
        terms, sums, first = _sparser(program, pairable)
        summed, link = np.unique(row[~own], return_inverse=True)
        coordinates = first + np.arange(len(summed))
        sums.append((coordinates[link], column[~own], value[~own]))
        added = np.arange(width, first + len(summed))
        inside = np.append(solver.inside, np.zeros(len(added)))
        for which, columns, weights in sums:  # in order, since a sum may use an earlier one
            inside += np.bincount(which, weights * inside[columns], len(inside))
            terms.append((which + height - width, columns, weights))
        terms.append((added + height - width, added, -np.ones(len(added))))
        entries = [np.concatenate(part) for part in zip(*terms, strict=True)]
        order = np.lexsort(entries[1::-1])
        rows, places, values = (part[order] for part in entries)
        return Separable(
            Entries(rows, places, values, values),
            np.append(program.equal, np.ones(len(added), bool)),
            inside,
            np.append(row[own], summed),
            np.append(column[own], coordinates),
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
        for _ in range(PROJECTIONS):
            if (self._violations(x) <= RESIDUAL_RTOL * (self._sizes @ x)).all():
                break
            x = self.projected(self._extended(x))
        short = (-(rows @ x) - RESIDUAL_RTOL * (self._sizes @ x))[~self.equal]
        room, failing = (rows @ inside)[~self.equal].clip(0), short > 0
        x += (short[failing] / (short + room)[failing]).max(initial=0) * (inside - x)
        if (point := self._verified(x)) is None or not np.isfinite(multipliers).all():
            return None
        gain = abs(multipliers) @ (self._violations(x) + EPS * (self._sizes @ x))
        return Candidate(point, multipliers, slope, gain)

    def projected(self, x: Array, give: float = 1) -> Array:
        """The program's columns, from those of `separable` by least squares on its rows.

        A solver's residuals are small only beside the largest terms. Here each column and slack
        moves in proportion to its size, as in Dikin's (1967) method. A small `give` holds the
        coordinates nearly still.
        """
        separable, normal, (height, width) = self.separable, self._normal, self.rows.shape
        slack, size = normal.matrix @ x, abs(normal.matrix) @ x
        slack[height - 1] -= 1
        spare, weights = slack.clip(0) * ~separable.equal, x**2 + UNDERFLOW
        weights[separable.columns] *= give
        with np.errstate(all="ignore"):
            solve = normal.factorised(weights, spare**2 + STIFF * size**2 + (size == 0))
            step = (x > 0) * weights * (normal.transposed @ solve(spare - slack))
        return np.maximum(x + step if np.isfinite(step).all() else x, 0)[:width]

    def _extended(self, x: Array) -> Array:
        """The columns of `separable`, from the program's. None of its sums uses another."""
        height, width = self.rows.shape
        return np.append(x, self._normal.matrix[height:, :width] @ x)

    @cached_property
    def _normal(self) -> NormalEquations:
        separable = self.separable
        return NormalEquations(separable.entries, (len(separable.equal), len(separable.inside)))

    def certified(self, x: Array) -> Array | None:
        """The image of `x` if it passes the test of feasibility that an LP's minimiser must."""
        # With a zero cost, the certificate tests nothing else.
        x, y = x[:, None].copy(), np.zeros((len(self.equal), 1))
        _, (feasible,) = self._solver.certifier.certify(0 * x, 0 * x, x, y, RTOL)
        return self._solver.points(x)[0] if feasible else None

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
        """The image of `x` if it meets every row to within rounding, and otherwise None.

        This is quicker and looser than `certified`, since a candidate proves no membership.
        """
        size = self._sizes @ (x + np.minimum(self._solver.inside, 1))
        holds = (self._violations(x) <= 1e-12 * size).all()
        return self._solver.points(x[:, None])[0] if holds else None


def _sparser(program: Program, pairable: Array) -> tuple[list[Terms], list[Terms], int]:
    """The program's terms with further columns for sums, those of the sums, and the new width.

    A bound on an event fills its row with a multiple of the total mass. In a hull or a mixture,
    that is the mass of a run of columns. The rows for the two ends of an interval differ only by a
    factor and such a multiple, so one sum serves both if they are marked `pairable`.
    """
    (row, column, value, _), (height, width) = program.entries, program.shape
    starts = np.searchsorted(row, np.arange(height + 1))
    long = np.flatnonzero(np.diff(starts) >= LONG_ROW)
    first, last = column[starts[long]], column[starts[long + 1] - 1]
    runs = np.where(last - first == np.diff(starts)[long] - 1, first * width + last, -1)
    terms, sums, kept, widened = list[Terms](), list[Terms](), np.ones(len(row), bool), width
    for run, count in zip(*np.unique(runs, return_counts=True), strict=True):
        if run < 0 or count < LONG_ROW:
            continue
        rows, columns = long[runs == run], np.arange(run // width, run % width + 1)
        at, scale = starts[rows, None] + np.arange(len(columns)), program.column_scale[columns]
        weights = np.maximum(scale / scale.max(), UNDERFLOW)
        ratios = value[at] / weights
        middle = np.sort(ratios)[:, [len(columns) // 2]]
        middle *= (ratios == middle).mean(axis=1, keepdims=True) > 0.5
        one, other, factor, gap = _opposite_ends(ratios, pairable[rows])
        if not (middle.any() or len(one)):
            continue
        # The rows are restated in the run's columns, its mass, and a sum for each pair of ends.
        restated, kept[at] = np.hstack([(ratios - middle) * weights, middle]), False
        mass_column, shared = widened, widened + 1 + np.arange(len(one))
        places = np.append(columns, mass_column)
        i, j = restated[one].nonzero()
        sums += [
            (np.full_like(columns, mass_column), columns, weights),
            (shared[i], places[j], restated[one[i], j]),
        ]
        restated[one], restated[other] = 0, 0
        restated[other, -1] = gap
        i, j = restated.nonzero()
        terms += [(rows[i], places[j], restated[i, j])]
        terms += [(rows[one], shared, np.ones(len(one))), (rows[other], shared, factor)]
        widened += 1 + len(one)
    return [(row[kept], column[kept], value[kept]), *terms], sums, widened


def _opposite_ends(rows: Array, allowed: Array) -> tuple[Array, Array, Array, Array]:
    """Pairs with `rows[other] = factor * rows[one] + gap` but for rounding, and `factor < 0`."""
    spread = np.ptp(rows, axis=1)
    with np.errstate(all="ignore"):
        hashes = (rows - rows[:, :1]) @ generic_vector(rows.shape[1]) / spread
    other, one = opposite_pairs(np.where(allowed, hashes, 0))
    factor = -spread[other] / spread[one]
    scaled = factor[:, None] * rows[one]
    gaps, sizes = rows[other] - scaled, abs(rows[other]) + abs(scaled)
    gap = gaps[np.arange(len(one)), sizes.argmin(axis=1)]
    fits = (abs(gaps - gap[:, None]) <= RESIDUAL_RTOL * sizes).all(axis=1)
    return one[fits], other[fits], factor[fits], gap[fits]
