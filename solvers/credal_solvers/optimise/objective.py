"""A caller's objective as a cvxpy expression, with its values and its tangent planes."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array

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
        self._divergences = list[tuple[Any, Any, Array]]()
        self.expression = self._without_zeros(given := _checked(objective(p), p, sign))
        self.zero_rows = np.empty((0, n))
        for node, first, infinite in self._divergences:
            self._require_zero(first, self._counted(node, infinite))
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
                slope = self._gradients(self.expression)[0]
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

    def _gradients(self, expression: Any) -> Array:
        """A row for each entry, in column-major order. It is NaN where cvxpy gives none."""
        from scipy import sparse

        found = expression.grad.get(self.p, 0.0)
        found = np.array(found.toarray() if sparse.issparse(found) else found, float)
        return np.full((expression.size, self.p.size), found.T)

    def _without_zeros(self, node: Any) -> Any:
        """The expression without the terms of a divergence that have a constant zero argument.

        cvxpy has no gradient for such a term, and a solver's point never quite empties the outcome
        that `rel_entr(p, 0)` forbids. So the term becomes `rel_entr(1, 1)`, which is zero, and
        `_divergences` gets the new node, its first argument, and a mask of the forbidding terms.
        """
        import cvxpy

        args = [self._without_zeros(arg) for arg in node.args]
        if isinstance(node, cvxpy.rel_entr | cvxpy.kl_div):
            x_is_zero, y_is_zero = (
                np.broadcast_to(arg.is_constant() and arg.value == 0, node.shape) for arg in args
            )
            # A term stays if it keeps its second argument from being negative.
            if (dropped := 1.0 * (x_is_zero & args[1].is_nonneg() | y_is_zero)).any():
                rest = node.copy([cvxpy.multiply(1 - dropped, arg) + dropped for arg in args])
                self._divergences.append((rest, args[0], y_is_zero))
                is_plain = isinstance(node, cvxpy.rel_entr)
                return rest if is_plain else rest + cvxpy.multiply(dropped, args[1])
        is_same = all(new is old for new, old in zip(args, node.args, strict=True))
        return node if is_same else node.copy(args)

    def _counted(self, node: Any, terms: Array) -> Array:
        """Those of a node's terms that can raise the objective. It may index the others away."""
        import cvxpy

        stand_in, counted = cvxpy.Parameter(node.shape), terms.copy()
        whole, places = _replaced(self.expression, node, stand_in), np.arange(node.size)
        self.p.value = np.full(self.p.size, 1 / self.p.size)

        def value(raised: Any) -> Any:
            stand_in.value = (places == raised).reshape(node.shape) / TINY
            with np.errstate(all="ignore"):
                return whole.value

        if np.isfinite(usual := value(-1)):
            counted[terms] = [value(at) != usual for at in np.flatnonzero(terms)]
        return counted

    def _require_zero(self, argument: Any, entries: Array) -> None:
        """Add these entries to `zero_rows`. A constant term is that multiple of the total mass."""
        import cvxpy

        affine: Any = cvxpy.multiply(1.0 * entries, argument)
        self.p.value = np.zeros(self.p.size)
        rows = self._gradients(affine) + np.ravel(affine.value, "F")[:, None]
        self.zero_rows = np.vstack([self.zero_rows, rows[rows.any(axis=1)]])


def _replaced(whole: Any, old: Any, new: Any) -> Any:
    """A copy of an expression, with one node in the place of another."""
    if whole is old:
        return new
    return whole.copy([_replaced(arg, old, new) for arg in whole.args]) if whole.args else whole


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
