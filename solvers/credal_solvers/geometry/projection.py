"""Projecting a lifted cone onto its image, where Gaussian elimination is enough.

That is so if the image and the equalities determine the lifted variables. Any other projection
needs an enumeration of vertices.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.exact_lu import echelon
from credal_solvers.lp.program import operators

# The elimination is dense and exact, so it is tried only on systems of up to this many entries.
MAX_ELIMINATION_ENTRIES = 400_000


@dataclass(frozen=True, eq=False)
class Explicit:
    """The cone `{p >= 0 : rows @ (p, sum(p)) >= 0}`, which has no lifted variables.

    The sum has a column of its own, so that a constant term does not make a sparse row dense.
    """

    rows: Matrix

    @property
    def count(self) -> int:
        """The number of inequalities."""
        return self.rows.shape[0]

    def matrix(self, which: slice = slice(None)) -> Matrix:
        """Some of the rows as coefficients of `p` alone, with the sum's column multiplied out."""
        n = self.rows.shape[1] - 1
        return self.rows.take(which) @ Matrix.blocks(
            [[Matrix.identity(n)], [Matrix.of(np.ones((1, n)))]]
        )

    def hold(self, points: Array, tolerance: float, floor: float = 0) -> Array:
        """For each point, whether no row fails by more than `tolerance` times its terms.

        Each coordinate may also be off by `floor`.
        """
        lifted = np.column_stack([points, points.sum(-1)])
        if not tolerance or self.rows.entries.clipped:
            rows = self.rows + abs(self.rows) * Fraction(tolerance) if tolerance else self.rows
            exact = fractions(points)
            return np.array([(rows.dot(np.append(p, p.sum())) >= 0).all() for p in exact], bool)
        (values, sizes), lifted = self.operators, floats(lifted).T
        return (values @ lifted >= -(sizes @ (tolerance * lifted + floor))).all(axis=0)

    @cached_property
    def operators(self) -> tuple[Any, Any]:
        """The rows, and the sizes of their terms."""
        values, sizes = (operators(m.entries, m.shape)[0] for m in (self.rows, abs(self.rows)))
        return values, sizes


def explicit(cone: Cone, max_entries: int = MAX_ELIMINATION_ENTRIES) -> Explicit | None:
    """The cone without lifted variables, or None if they cannot be eliminated within the limit."""
    n, width = cone.image.shape
    rows = Matrix.blocks([[cone.rows], [-cone.rows.take(cone.equal)]])
    if cone.image.is_identity:
        return Explicit(Matrix.blocks([[rows, Matrix.zeros(rows.shape[0], 1)]]))
    if width == n + 1 and _last_is_the_sum(cone):
        return Explicit(rows)
    height = n + int(cone.equal.sum())
    if height < width or height * (width + n) > min(max_entries, MAX_ELIMINATION_ENTRIES):
        return None
    system = Matrix.blocks([[cone.image, Matrix.identity(n)], [cone.rows.take(cone.equal), None]])
    if len(np.unique(system.column[system.column < width])) < width:
        return None
    reduced = echelon(system.dense(exact=True))
    if len(reduced) < width or (reduced[np.arange(width), np.arange(width)] != 1).any():
        return None
    lifted, equalities = Matrix.of(reduced[:width, width:]), Matrix.of(reduced[width:, width:])
    rows = Matrix.blocks(
        [[cone.rows.take(~cone.equal) @ lifted], [lifted], [equalities], [-equalities]]
    )
    return Explicit(Matrix.blocks([[rows, Matrix.zeros(rows.shape[0], 1)]]))


def _last_is_the_sum(cone: Cone) -> bool:
    """Whether the lifted variables are `p`, and then one that an equality sets to `sum(p)`."""
    n = cone.image.shape[0]
    if len(cone.image.values) != n or not cone.image.take(columns=slice(n)).is_identity:
        return False
    row, column, value, _ = cone.rows.entries
    matching = np.bincount(row, value == np.where(column < n, 1, -1), len(cone.equal))
    return bool((cone.equal & (matching == n + 1)).any())
