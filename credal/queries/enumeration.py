"""Vertices and halfspaces of one set, in exact arithmetic.

Both come from the double description method (Motzkin, Raiffa, Thompson and Thrall 1953).
"""

from typing import Any

import numpy as np

from credal.common.sizes import ENUMERATION_SECONDS
from credal.errors import TooLargeError
from credal.representations.base import Representation
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, compact, floats, fractions, numbers
from credal_solvers.geometry import double_description
from credal_solvers.geometry.membership import is_member
from credal_solvers.geometry.projection import explicit
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope
from credal_solvers.runtime.jit import clock
from credal_solvers.runtime.parallel import chunks

# The most entries in the dense matrix that an enumeration starts from.
MAX_DENSE_ENTRIES = 4_000_000
# A float sum of terms of size one has the right sign if it is further than this from zero.
SIGN_MARGIN = 1e-10


def vertices(one: Representation, exact: bool, seconds: float = ENUMERATION_SECONDS) -> Array:
    """The extreme points, one a row."""
    enumerator, cone = _Enumerator(seconds), one.polytope.cone
    points = enumerator.generators(cone)
    if not explicit(cone):  # a projection, in which some of the points fall inside
        points = _extreme(points, enumerator)
    return _ordered(points, exact)


def halfspaces(one: Representation, exact: bool, seconds: float) -> tuple[Array, Array]:
    """Gambles and lower bounds that define the set, none of which follows from the others."""
    enumerator, cone = _Enumerator(seconds), one.polytope.cone
    _check_size(cone)
    if described := explicit(cone):
        matrix = described.matrix()
    else:
        facets, equalities = enumerator.rays(enumerator.generators(cone))
        matrix = Matrix.of(compact(np.concatenate([facets, equalities, -equalities])))
    rows = _irredundant(matrix, enumerator).dense(exact=True)
    rows = rows / np.ptp(rows, axis=-1, keepdims=True)
    bounds = np.array([_offset(row) for row in rows], object).reshape(-1, 1)
    table = _ordered(np.column_stack([rows + bounds, bounds]), exact)
    return table[:, :-1], table[:, -1]


def _offset(row: Array) -> Any:
    """What to add to both sides of `row @ p >= 0`, so that it reads as a bound on an event.

    It is zero if adding it would cost the row's small entries their digits.
    """
    bound = -min(row.min(), row.max(), key=abs)
    return bound if abs(bound) <= 1000 * abs(row[row != 0]).min() else 0 * bound


class _Enumerator:
    """Runs the double description method, with one time limit for all of its runs."""

    def __init__(self, seconds: float) -> None:
        if not numbers(seconds, "seconds", infinite=True) > 0:
            raise ValueError(f"seconds must be positive, not {seconds}")
        self._seconds, self._end = seconds, clock() + seconds

    def left(self) -> float:
        """The seconds that are left. Raises `TooLargeError` if there are none."""
        if (left := self._end - clock()) <= 0:
            raise self._too_large()
        return left

    def _too_large(self) -> TooLargeError:
        return TooLargeError(
            f"the enumeration did not finish in {self._seconds:g} seconds; its cost can grow "
            "exponentially with the number of outcomes. vertices(), halfspaces() and write_cdd() "
            "take seconds="
        )

    def rays(self, rows: Array, equal: Any = ()) -> tuple[Array, Array]:
        """The extreme rays and the lines of `rows @ x >= 0`, with equality in the rows `equal`."""
        try:
            found = double_description.rays(rows.tolist(), list(equal), self.left())
        except TimeoutError:
            raise self._too_large() from None
        extreme, lines = (np.array(part, object).reshape(-1, rows.shape[1]) for part in found)
        return extreme, lines

    def generators(self, cone: Cone) -> Array:
        """Distinct distributions whose hull is the set."""
        _check_size(cone)
        if not cone.rows.shape[0]:
            points = cone.image.dense(exact=True).T
        else:
            rows = np.concatenate(
                [cone.rows.dense(exact=True), fractions(np.eye(cone.rows.shape[1]))]
            )
            points = self.rays(rows, np.flatnonzero(cone.equal).tolist())[0]
            if not cone.image.is_identity:
                points = np.array([cone.image.dot(ray) for ray in points])
        points = points[points.any(-1)]
        points = points / points.sum(-1, keepdims=True)
        return (
            points if cone.image.is_identity else np.array(list(dict.fromkeys(map(tuple, points))))
        )


def _check_size(cone: Cone) -> None:
    height, width = cone.rows.shape
    if (height + width * bool(height) + cone.image.shape[0]) * width > MAX_DENSE_ENTRIES:
        raise TooLargeError(
            f"a set of {width:,} variables and {height:,} constraints is too large to enumerate"
        )


def _extreme(points: Array, enumerator: _Enumerator) -> Array:
    """The points that are no mixture of the others."""
    kept, proven = np.ones(len(points), bool), _exposed(floats(points))
    for k in np.flatnonzero(~proven):
        enumerator.left()
        kept[k] = False
        kept[k] = not is_member(Cone.spanned(Matrix.of(points[kept].T)), points[k], 0)
    return points[kept]


def _exposed(points: Array) -> Array:
    """A mask of the points that alone maximise some trial gamble, and so are extreme."""
    exposed = np.full(len(points), len(points) == 1)
    draws = np.random.default_rng(0).normal(size=(min(20 * len(points), 20_000), points.shape[1]))
    gambles = np.concatenate([points - points.mean(0), draws])
    for part in chunks(len(gambles), len(points)):
        scores = gambles[part] @ points.T
        clear = (scores > scores.max(1, keepdims=True) - SIGN_MARGIN).sum(1) == 1
        exposed[scores.argmax(1)[clear]] = True
    return exposed


def _irredundant(matrix: Matrix, enumerator: _Enumerator) -> Matrix:
    """Rows `r` of `r @ p >= 0`, none of which follows from the others on the simplex."""
    rough = matrix.dense()
    kept = rough.min(-1) < 0
    for k in np.flatnonzero(kept):
        enumerator.left()
        kept[k] = False
        others = Polytope(Cone.cut(matrix.take(kept)))
        least = others.minimise(rough[k, None], rtol=0.5)[0][0] / abs(rough[k]).max()
        if abs(least) < SIGN_MARGIN:
            least = others.minimise_exactly(matrix.take([k]).dense(exact=True)[0])[0]
        kept[k] = least < 0
    return matrix.take(kept)


def _ordered(table: Array, exact: bool) -> Array:
    """The rows in descending order, so that equal sets give equal arrays."""
    rough = floats(table)
    order = np.lexsort(-rough.T[::-1])
    return table[order] if exact else rough[order]
