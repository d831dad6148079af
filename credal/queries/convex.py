"""The optimum of a convex or concave objective over one set."""

from credal.errors import CredalError
from credal.optimise import Optimum
from credal.representations.base import Representation
from credal_solvers.optimise.convex import Unsolved, minimum
from credal_solvers.optimise.objective import Objective


def optimum(one: Representation, objective: Objective, sign: int) -> Optimum:
    """The minimum (`sign` 1) or the maximum (-1)."""
    if not callable(objective):
        raise TypeError(
            f"objective must be a function of p, such as lambda p: cvxpy.sum_squares(p), "
            f"not {objective!r}"
        )
    try:
        value, member, gap = minimum(
            one.polytope, one.minimise, objective, sign, one.traits.closed_form, one.precision.eps
        )
    except Unsolved as error:
        raise CredalError(str(error)) from None
    return Optimum(sign * value + 0.0, member, gap)
