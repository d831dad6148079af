"""Certified linear programming over polyhedral cones.

Start at `polytope`, which is what callers use. A `cone` is freed of its inputs' rounding by
`settling`, and given an interior by `facial_reduction`. Then `solve` asks a float solver (`highs`
or `dense_simplex`, as `solver_choice` decides) for each answer, and checks it with `certificate`.
An answer that fails is found again by `exact_simplex`. Batches first try a short cut:
`single_simplex`, `lockstep_simplex`, or the `vertices` of a tiny set.
"""

from typing import TYPE_CHECKING

from credal_solvers.runtime.lazy import modules_of

# Most calls need none of these, so they are reached as in `lp.highs.Highs`, and load on first use.
if TYPE_CHECKING:
    from credal_solvers.lp import (
        column_bounds,
        dense_sifting,
        exact_simplex,
        highs,
        primal_pivots,
        sifting,
        whole_points,
    )

__all__ = [
    "column_bounds",
    "dense_sifting",
    "exact_simplex",
    "highs",
    "primal_pivots",
    "sifting",
    "whole_points",
]
__getattr__ = modules_of(__name__)
