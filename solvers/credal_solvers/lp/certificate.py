"""Certifying float solutions of a linear program, by an a posteriori bound on their error.

Every solver's answers pass through here. A point `x` and multipliers `y` are accepted only if a
bound on the error of the value is small relative to the value itself. The bound is in the manner of
Jansson (2004) and of Neumaier and Shcherbina (2004), and has three parts:

- the duality gap and the rounding of the inputs, weighted by the multipliers;
- if `x` violates a row, the cost of moving it towards the interior point until it is feasible;
- if a reduced cost may be negative, the most that its column can gain, given the column's bound.

A residual within rounding counts as zero, or no degenerate vertex could be certified. That
allowance is withheld where a true quantity could be as small: in a thin cone, beside very rare
events, or in rows of long decimals, whose products have more digits than floats. A vertex of
round rows may still pass there, by the exact check in `whole_points`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from credal_solvers import lp
from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.arithmetic.tolerances import CANCELLATION_RTOL
from credal_solvers.lp.program import RESIDUAL_RTOL, Program

# A cone is thick if, at the interior point, every row has this share of its terms to spare.
THICK_ROOM = 1e-8
# A term, coordinate or slack this small, relative to the others, could be lost in their rounding.
HIDDEN_RATIO = 1e-12
# A point must be this near the cone, in mass, however little its value depends on that.
FEASIBILITY_ATOL = 1e-10

Bounds = Callable[[], Array]


class Certifier:
    """Certifies answers to one program. Arrays are in its scaled units, with one answer a column.

    Attributes:
        out_of_range: Whether the data are beyond the range of floats, so that nothing is certified.
    """

    def __init__(
        self, program: Program, room: Array, bounds: Bounds, tighter: Bounds | None
    ) -> None:
        """`room` is each row's slack at the interior point.

        `bounds` finds upper bounds on the columns before scaling, and `tighter` finds better ones
        at a greater cost. Each is called only if an answer may fail for want of them.
        """
        assert program.inside is not None
        self._program = program
        self._matrix, self._sizes = program.operators
        self._inside, self.out_of_range = program.inside, program.clipped
        self._either_sign = program.equal[:, None] if program.equal[:-1].any() else None
        self._least_multiplier = np.where(program.equal, -np.inf, 0)[:, None]
        thick = (room >= THICK_ROOM * (self._sizes @ self._inside)[:-1]).all()
        self._terms_may_hide = program.smallest_ratio < HIDDEN_RATIO or program.has_long_decimals
        # A row's residual may count as zero only if its terms are no larger than this.
        self._forgiven_size = room / HIDDEN_RATIO * thick
        self._per_room = 1 / np.maximum(room, 1e-300)[:, None]
        self._units = program.column_scale[:, None]
        self._bounds, self._tighter = cache(bounds), tighter
        self._mass = (self._matrix.T @ (np.arange(len(program.equal)) == len(room)))[:, None]

    def certify(
        self, cost: Array, cost_size: Array, x: Array, y: Array, rtol: float
    ) -> tuple[Array, Array]:
        """Bound the error of each answer. Entries of the wrong sign in `x` and `y` are set to zero.

        Args:
            cost: The costs.
            cost_size: The sum of the magnitudes of the terms in each entry of `cost`.
            x: The points.
            y: The multipliers.
            rtol: The relative error to accept.

        Returns:
            The values, with NaN where they are not certified. Also, whether each point is feasible
            with an accurate value, even if it is not proved optimal.
        """
        tighter = self._tighter  # read first, since another thread may use it meanwhile
        np.maximum(x, 0, out=x)
        np.maximum(y, self._least_multiplier, out=y)
        y_size = abs(y)
        slack, size = self._matrix @ x, self._sizes @ x
        slack[-1] -= 1
        reduced, weight = cost - self._matrix.T @ y, cost_size + self._sizes.T @ y_size
        value, terms = _column_dots(cost, x), _column_dots(cost_size, x)

        residual = abs(slack)
        error = (
            _column_dots(y_size, residual)
            + _column_dots(x, abs(reduced))
            + EPS * _column_dots(x, weight)
        )
        lower = self._dual_error(reduced, weight, cost_size + self._mass * y_size[-1])
        if not terms.all():  # the value zero of a nonnegative cost needs no multipliers
            trivial = (terms == 0) & (cost.min(axis=0) >= 0)
            error[trivial], y[:, trivial], lower = 0, 0, np.where(trivial, 0, lower)
        violation = (
            -slack if self._either_sign is None else np.where(self._either_sign, residual, -slack)
        )
        error += self._primal_error(violation[:-1], size[:-1], x, y[:-1], cost, value)
        error[~(residual[-1] <= FEASIBILITY_ATOL) | self.out_of_range] = np.nan

        allowed = rtol / 2 * abs(value)
        cancelled = abs(value) + error + lower <= CANCELLATION_RTOL * terms
        attained, certified = cancelled | (error <= allowed), cancelled | (error + lower <= allowed)
        if tighter and (~certified & (lower > 0) & ~np.isnan(error)).any():
            self._bounds, self._tighter = cache(tighter), None
            return self.certify(cost, cost_size, x, y, rtol)
        value[cancelled] = 0
        value[~certified] = np.nan
        return value, attained

    def is_dual_feasible(self, cost: Array, cost_size: Array, y: Array) -> bool:
        """Whether one answer's multipliers prove its value without help from the column bounds."""
        rounding = RESIDUAL_RTOL * (cost_size + self._sizes.T @ abs(y))
        return bool(
            (
                cost - self._matrix.T @ y >= -rounding - FEASIBILITY_ATOL * abs(y[-1]) * self._mass
            ).all()
        )

    def _primal_error(
        self, violation: Array, size: Array, x: Array, y: Array, cost: Array, value: Array
    ) -> Array | float:
        """What it could cost to move `x` into the cone, or NaN if it is too far out."""
        rounding = RESIDUAL_RTOL * size
        forgiven = size <= self._forgiven_size[:, None]
        if (hiding := self._may_hide(x)).any() or not forgiven.all():
            # With no more tight rows than a vertex needs, the true vertex has the same zeros. Its
            # terms may then be larger by `growth`: the factor by which a posterior with little
            # evidence scales the whole point up, compared with the interior point.
            tight = ((violation >= -rounding) & (size > 0)).sum(axis=0)
            growth = np.maximum(self._units.T @ x / (self._units.T @ self._inside), 1)
            allowance = np.where(tight < (x > 0).sum(axis=0), growth, ~hiding)
            forgiven = size <= self._forgiven_size[:, None] * allowance
        excess = violation - (
            rounding if forgiven.all() else np.where(forgiven, rounding, -rounding / 8)
        )
        if excess.max(initial=0) <= 0:
            return 0.0
        step = (excess * self._per_room).max(axis=0).clip(0, 1)
        distance = step * (self._mass * abs(self._inside[:, None] - x)).sum(axis=0)
        outside = (violation > 2 * rounding).any(axis=0) | (distance > FEASIBILITY_ATOL)
        error = np.where(outside, np.nan, step * abs(self._inside @ cost - value))
        costly = ~(error <= FEASIBILITY_ATOL * abs(value)) & (violation <= rounding).all(axis=0)
        if costly.any() and (whole := self._program.whole_rows):
            tight = ((violation >= -rounding) | (y != 0))[:, costly]
            costly[costly] = lp.whole_points.are_exact(*whole, x[:, costly] * self._units, tight)
            error[costly] = 0
        return error

    def _may_hide(self, x: Array) -> Array:
        """A mask of the points whose terms may be lost in a row's rounding."""
        if self._terms_may_hide:
            return np.ones(x.shape[1], bool)
        x = x * self._units
        return ((x > 0) & (x < HIDDEN_RATIO * x.max(axis=0))).any(axis=0)

    def _dual_error(self, reduced: Array, weight: Array, own: Array) -> Array | float:
        """How much the columns with doubtful reduced costs could still lower the value.

        `own` is the size of each column's own cost. Rounding in a reduced cost is harmless unless
        it is large relative to that. A column with no cost may have no known bound, so its rounding
        is forgiven unless the rows have terms that could hide in it.
        """
        weight = RESIDUAL_RTOL * weight
        swamped = (weight > 1e-11 * own) & ((own > 0) | self._terms_may_hide)
        doubtful = (reduced < -weight) | swamped
        if not doubtful.any():
            return 0.0
        rates, has_mass = (doubtful * (weight - reduced)).clip(0), self._mass[:, 0] > 0
        with np.errstate(over="ignore"):
            gains = rates * np.minimum(self._bounds()[:, None] / self._units, 1e300)
            # All may reach their bounds together, but those with mass share one unit of it.
            shared = (rates[has_mass] / self._mass[has_mass]).max(axis=0)
            return np.minimum(gains.sum(axis=0), shared + gains[~has_mass].sum(axis=0))


def _column_dots(left: Array, right: Array) -> Array:
    """The dot product of each pair of columns."""
    return np.einsum("ij,ij->j", left, right) if left.shape[1] > 1 else left[:, 0] @ right
