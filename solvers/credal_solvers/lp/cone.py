"""Polyhedral cones in lifted form (extended formulations), and operations that need no solver.

A polytope is held as the cone that it spans, so that rescaling its points is a linear map.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from credal_solvers.arithmetic.deferred_product import deferred_product
from credal_solvers.arithmetic.matrix import EXACT_SUM_BELOW, Matrix, row_maxima
from credal_solvers.arithmetic.rationals import Array

# A substitution may take this many products of `Fraction`s, and one more for each coordinate.
MOST_PRODUCTS = 100
# Floats cannot match two images in an entry below this, so their LP would be solved exactly.
FAR_TAIL = 1e-10
# That costs as much as this many products for each coordinate.
TAIL_PRODUCTS = 30
# A substitution may have this many times the terms that matching has.
MOST_FILL = 5
# A row or column is long if it has this many terms, and one for this share of the coordinates.
LONG_TERMS, LONG_SHARE = 50, 0.02


@dataclass(frozen=True, eq=False)
class Cone:
    """`{image @ x : x >= 0, rows @ x >= 0}`, with equality in the rows marked `equal`.

    The entries of `x` are the lifted variables, or columns. The matrix `image` is nonnegative. The
    cone stands for its section where the coordinates marked in `mass` (by default, all) sum to one.
    """

    image: Matrix
    rows: Matrix
    equal: Array
    mass: Array | None = None

    @staticmethod
    def spanned(generators: Matrix) -> "Cone":
        """The nonnegative combinations of the columns."""
        return Cone(generators, Matrix.zeros(0, generators.shape[1]), np.zeros(0, bool))

    @staticmethod
    def cut(rows: Matrix, equal: Array | None = None) -> "Cone":
        """The nonnegative points at which the rows are nonnegative, or zero if marked `equal`."""
        equal = np.zeros(rows.shape[0], bool) if equal is None else equal
        return Cone(Matrix.identity(rows.shape[1]), rows, equal)

    @property
    def total(self) -> Matrix:
        """The one row that gives the mass of `x`."""
        image = self.image
        if self.mass is not None:
            return Matrix.of(self.mass[None]) @ image
        return image.moved(
            np.arange(len(image.row)), 0 * image.row, image.column, (1, image.shape[1])
        )

    def mapped(self, matrix: Matrix) -> "Cone":
        """The image under a nonnegative linear map."""
        return Cone(matrix @ self.image, self.rows, self.equal)

    def restricted(self, rows: Matrix, equal: Array | bool = False) -> "Cone":
        """The cone with further rows, which are stated in the image's coordinates."""
        return self.tied(rows @ self.image, equal)

    def without(self, coordinates: Array) -> "Cone":
        """The cone with the coordinates in a mask held at zero."""
        if not coordinates.any():
            return self
        columns = np.bincount(self.image.column, coordinates[self.image.row], self.image.shape[1])
        return self.tied(-Matrix.of(columns[None] > 0), equal=False)

    def tied(self, rows: Matrix, equal: Array | bool = True) -> "Cone":
        """The cone with further rows, which are stated in the lifted variables."""
        equal = np.append(self.equal, np.broadcast_to(equal, rows.shape[0]))
        return replace(self, rows=Matrix.blocks([[self.rows], [rows]]), equal=equal)

    def __and__(self, other: "Cone") -> "Cone":
        """The intersection. Where it is cheap, one image is substituted into the other's rows."""
        if self._own_variables < other._own_variables:
            return other & self
        if (extra := other._own_variables) == math.inf:
            return self.matched(other)
        n = self.image.shape[0]
        shared, own = (other.rows.take(columns=part) for part in (slice(n), slice(n, None)))
        if (added := _substituted(shared, self.image)) is None:
            return other.matched(self)
        # The substitution may have brought variables of its own, each with the row that defines it.
        defined = added.shape[0] - own.shape[0]
        added = Matrix.blocks([[added, Matrix.block_diagonal([own, Matrix.zeros(defined, 0)])]])
        padding = Matrix.zeros(0, defined + int(extra))
        image, rows = (Matrix.block_diagonal([m, padding]) for m in (self.image, self.rows))
        equal = np.append(other.equal, np.ones(defined, bool))
        return Cone(image, rows, self.equal, self.mass).tied(added, equal)

    def matched(self, other: "Cone") -> "Cone":
        """The intersection, by equating the two images. No numbers are multiplied."""
        n = self.image.shape[0]
        both = hull([self, other.mapped(Matrix.zeros(n, n))])
        return both.tied(Matrix.blocks([[self.image, -other.image]]))

    @property
    def _own_variables(self) -> float:
        """How many lifted variables follow the coordinates, or inf if those do not come first."""
        n, width = self.image.shape
        is_plain = len(self.image.values) == n and self.image.take(columns=slice(n)).is_identity
        return width - n if is_plain else math.inf

    def loosened(self, share: Array | float) -> "Cone":
        """The cone with each term relaxed by a share of itself. An equality becomes two rows."""
        rows = Matrix.blocks([[self.rows], [-self.rows.take(self.equal)]])
        shares = np.broadcast_to(share, len(self.equal))
        rows += Matrix.diagonal(np.append(shares, shares[self.equal])) @ abs(rows)
        return replace(self, rows=rows, equal=np.zeros(rows.shape[0], bool))


def _substituted(rows: Matrix, image: Matrix) -> Matrix | None:
    """`rows @ image`, or None if it would cost more than matching the two images.

    The products of long rows with long columns are deferred. That may add variables and rows.
    """
    n = image.shape[0]
    per_coordinate = TAIL_PRODUCTS if image.rounded_values.min(initial=1) < FAR_TAIL else 1
    most_terms = MOST_FILL * (len(rows.row) + len(image.row) + n)
    cost, most = _cost(rows, image), (MOST_PRODUCTS + n * per_coordinate, most_terms)
    if (cost <= (MOST_PRODUCTS, most_terms)).all():
        return rows @ image
    long_rows, short_rows = _by_length(rows)
    if len(long_rows.row):
        long_columns, short_columns = (part.T for part in _by_length(image.T))
        is_cheap = (_cost(rows, short_columns) + _cost(short_rows, long_columns) <= most).all()
        if is_cheap and (sums := deferred_product(long_rows, long_columns)):
            return _without_cancelling(sums, rows @ short_columns + short_rows @ long_columns)
    return rows @ image if (cost <= most).all() else None


def _cost(left: Matrix, right: Matrix) -> Array:
    """How many products of `Fraction`s `left @ right` takes, and how many terms it has."""
    terms = np.bincount(right.row, minlength=right.shape[0])[left.column].sum()
    return np.array([_factors(left) @ _factors(right.T), terms])


def _without_cancelling(sums: Matrix, rest: Matrix) -> Matrix:
    """`sums + rest`, with a further variable and equality for each row in which the sums cancel.

    Sums cancel when a ball's centre lies on a stated bound. Adding them would need their exact
    values, so the new variable holds the row's negative ones.
    """
    (places, entry), terms = sums.positions, sums.rounded_values
    value, size = (np.bincount(entry, part, len(places))[entry] for part in (terms, abs(terms)))
    rows = np.unique(sums.row[abs(value) < EXACT_SUM_BELOW * size])
    kept, negative = _split(sums, (terms > 0) | ~np.isin(sums.row, rows))
    # In these units each variable is about one, and a power of ten leaves a typed row typed.
    largest = row_maxima(sums.row, abs(terms), sums.shape[0])[rows]
    units = np.array([float(f"1e{math.ceil(math.log10(top))}") for top in largest])
    variables = Matrix(rows, np.arange(len(rows)), -units, (sums.shape[0], len(rows)))
    return Matrix.blocks([[kept + rest, variables], [-negative.take(rows), variables.take(rows)]])


def _by_length(matrix: Matrix) -> tuple[Matrix, Matrix]:
    """Two matrices that sum to this one, with its long rows and with the others."""
    counts = np.bincount(matrix.row, minlength=matrix.shape[0])
    return _split(matrix, (counts >= max(LONG_TERMS, LONG_SHARE * matrix.shape[1]))[matrix.row])


def _split(matrix: Matrix, terms: Array) -> tuple[Matrix, Matrix]:
    """The terms in a mask, and the others."""
    first, second = (
        matrix.moved(at, matrix.row[at], matrix.column[at], matrix.shape)
        for at in (np.flatnonzero(terms), np.flatnonzero(~terms))
    )
    return first, second


def _factors(matrix: Matrix) -> Array:
    """How many terms of each column are other than 1 and -1."""
    return np.bincount(matrix.column, abs(matrix.rounded_values) != 1, matrix.shape[1])


def hull(cones: Sequence[Cone]) -> Cone:
    """The sum of the cones, whose section is the convex hull of theirs (Balas 1998)."""
    rows = Matrix.block_diagonal([cone.rows for cone in cones])
    image = Matrix.blocks([[cone.image for cone in cones]])
    return Cone(image, rows, np.concatenate([cone.equal for cone in cones]), cones[0].mass)


def mixture(cones: Sequence[Cone], weights: Cone) -> Cone:
    """The sums of one point from each cone, whose masses form a point of `weights`."""
    weight_variables = weights.mapped(Matrix.zeros(cones[0].image.shape[0], len(cones)))
    masses = Matrix.block_diagonal([cone.total for cone in cones])
    return hull([*cones, weight_variables]).tied(Matrix.blocks([[masses, -weights.image]]))
