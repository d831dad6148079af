"""Removing the terms of `rel_entr` and `kl_div` that have a constant zero argument.

cvxpy has no gradient for such a term, and a solver's point never quite empties the outcome that
`rel_entr(p, 0)` forbids. So the term becomes zero, and what it forbids becomes an equality.
"""

from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array


def without_zero_terms(expression: Any, p: Any) -> tuple[Any, Array]:
    """An expression in the variable `p` without those terms, and rows.

    The two expressions are equal wherever `rows @ p` is zero. Elsewhere the given one is infinite.
    """
    import cvxpy

    # Each changed divergence, its first argument, and a mask of the terms whose second is zero.
    changed: list[tuple[Any, Any, Array]] = []

    def rebuilt(node: Any) -> Any:
        args = [rebuilt(arg) for arg in node.args]
        if isinstance(node, cvxpy.rel_entr | cvxpy.kl_div):
            x_is_zero, forbidding = (
                np.broadcast_to(arg.is_constant() and arg.value == 0, node.shape) for arg in args
            )
            # A term stays if it keeps its second argument from being negative.
            if (dropped := 1.0 * (x_is_zero & args[1].is_nonneg() | forbidding)).any():
                rest = node.copy([cvxpy.multiply(1 - dropped, arg) + dropped for arg in args])
                changed.append((rest, args[0], forbidding))
                # `kl_div(x, y)` is `rel_entr(x, y) - x + y`, so a dropped term leaves `y`.
                leaves_y = isinstance(node, cvxpy.kl_div)
                return rest + cvxpy.multiply(dropped, args[1]) if leaves_y else rest
        is_same = all(new is old for new, old in zip(args, node.args, strict=True))
        return node if is_same else node.copy(args)

    whole, rows = rebuilt(expression), np.empty((0, p.size))
    for node, first, forbidding in changed:
        forbidden = cvxpy.multiply(1.0 * (forbidding & _counted(whole, node)), first)
        rows = np.vstack([rows, _as_rows(forbidden, p)])
    return whole, rows[rows.any(axis=1)]


def gradients(expression: Any, p: Any) -> Array:
    """A row for each entry, in column-major order, at `p.value`. NaN where cvxpy gives none."""
    from scipy import sparse

    found = expression.grad.get(p, 0.0)
    found = np.array(found.toarray() if sparse.issparse(found) else found, float)
    return np.full((expression.size, p.size), found.T)


def _as_rows(affine: Any, p: Any) -> Array:
    """A row for each entry. A constant term is that multiple of the total mass."""
    p.value = np.zeros(p.size)
    return np.asarray(gradients(affine, p) + np.ravel(affine.value, "F")[:, None])


def _counted(whole: Any, node: Any) -> Array:
    """A mask of a node's terms on which the whole depends. It may index the others away."""
    import cvxpy
    from cvxpy.atoms.elementwise.elementwise import Elementwise

    terms = cvxpy.Variable(node.shape, value=np.zeros(node.shape))

    def linear(part: Any) -> Any:
        """The part with each nonlinear atom as a sum. Its signs keep paths from cancelling."""
        if part is node or part.is_constant():
            return terms if part is node else part
        args = [*map(linear, part.args)]
        if args and part.is_atom_affine():
            return part.copy(args)
        if not isinstance(part, Elementwise):
            axis, keepdims = getattr(part, "axis", None), getattr(part, "keepdims", False)
            args = [cvxpy.sum(arg, axis, keepdims) for arg in args]
        signed = (arg if part.is_incr(at) else -arg for at, arg in enumerate(args))
        return sum(signed, cvxpy.Constant(np.zeros(part.shape)))

    return np.reshape(gradients(linear(whole), terms) != 0, node.shape, order="F")
