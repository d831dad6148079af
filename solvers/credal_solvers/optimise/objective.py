"""A caller's objective as a cvxpy expression, with its values and its tangent planes."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.optimise.divergences import gradients, without_zero_terms

Objective = Callable[[Any], Any]

# Logarithms have no slope at zero, so this probability stands in for it.
TINY = 1e-100
# Coordinates move by this share of themselves in a finite difference of slopes.
DIFFERENCE_STEP = 1e-6


class ConvexFunction:
    """`sign * objective` on `n` probabilities. It must not be shared between threads.

    Attributes:
        p: The cvxpy variable.
        expression: The function of `p`, wherever `zero_rows @ p` is zero.
        zero_rows: The function is infinite at any other distribution.
    """

    def __init__(self, objective: Objective, n: int, sign: int) -> None:
        from cvxpy.constraints import Inequality

        self.p = p = _nonnegative_variable()(n, name="p")
        given = _checked(objective(p), p, sign)
        self.expression, self.zero_rows = without_zero_terms(given, p)
        # Outside its domain, an atom such as `inv_pos` has a finite value that means nothing.
        limits = (limit.expr for limit in given.domain if isinstance(limit, Inequality))
        self._nonpositive = [limit for limit in limits if not limit.is_nonpos()]

    def value(self, point: Array) -> float:
        """The value at a point, or infinity where it is undefined."""
        self.p.value = point
        with np.errstate(all="ignore"):
            value = float(np.asarray(self.expression.value).item())
            is_outside = any(np.any(limit.value > 0) for limit in self._nonpositive)
        if np.isnan(value) and not point.all():
            # In `q @ log(p)`, zero times infinity is zero if the value has a limit there.
            near, nearer = (self.value(point + (point == 0) * x) for x in (TINY, TINY**2))
            return near if near == nearer else np.inf
        return value if np.isfinite(value) and not is_outside else np.inf

    def tangent(self, point: Array) -> tuple[float, Array] | None:
        """The height at the origin and the slope of a tangent plane at `point`, if it has one."""
        near = np.maximum(point, TINY)
        if (value := self.value(near)) == np.inf:
            return None
        try:
            with np.errstate(all="ignore"):
                slope = gradients(self.expression, self.p)[0]
        except (NotImplementedError, TypeError):  # a sum raises the latter if a term has no slope
            return None
        return (float(value - slope @ near), slope) if np.isfinite(slope).all() else None

    def relative_derivatives(self, point: Array) -> tuple[Array, Array, float]:
        """The slope and the curvatures, scaled so that the terms of a Taylor series have size one.

        One finite difference gives all the curvatures, if the function is separable. They are NaN
        where there is no slope.
        """
        step = DIFFERENCE_STEP * point
        here = self.tangent(point) if np.isfinite(point).all() else None
        if not (here and (beside := self.tangent(point + step))):
            return np.nan * point, np.nan * point, np.nan
        slope, change = here[1], (beside[1] - here[1]).clip(0)
        unit = (abs(slope) + change / DIFFERENCE_STEP) @ point
        return slope / unit, change / unit / step, 1.0


@cache
def _nonnegative_variable() -> Any:
    """A class of variable whose sign cvxpy knows, but does not enforce, since the polytope does."""
    import cvxpy

    class Nonnegative(cvxpy.Variable):
        def is_nonneg(self) -> bool:
            return True

    return Nonnegative


def _checked(expression: Any, p: Any, sign: int) -> Any:
    """`sign * expression`, if that is a scalar in `p` alone and is convex."""
    import cvxpy

    if not isinstance(expression, cvxpy.Expression):
        raise TypeError(f"objective must return a cvxpy expression of p, not {expression!r}")
    if not expression.is_scalar():
        raise ValueError(f"objective must return one number, not shape {expression.shape}")
    if any(variable is not p for variable in expression.variables()):
        raise ValueError("objective must have no cvxpy variable other than p")
    if not (signed := expression if sign > 0 else -expression).is_convex():
        shape = "convex" if sign > 0 else "concave"
        raise ValueError(f"objective must be {shape} by cvxpy's rules, and {expression} is not")
    return signed
