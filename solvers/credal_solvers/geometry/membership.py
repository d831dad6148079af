"""Whether points lie in the section of a cone, and a hyperplane that separates one if not."""

from typing import Any

import numpy as np

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Array, floats
from credal_solvers.arithmetic.rounding import leeway, nearness, smallest_normal
from credal_solvers.geometry import ray_shooting
from credal_solvers.geometry.projection import explicit
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Empty, Polytope
from credal_solvers.optimise.section import Section

# A point that misses by less than this share gets a second test, with the cone's rows loosened by
# rounding. On a thin cone, even a point that a solver returned can miss by that much.
NEAR_MISS = 1e-4
# Eliminating lifted variables from a matrix with this many entries costs about one point's LP.
ENTRIES_PER_LP = 5000
# The objective that picks `s` from the points `(mass, s)` of `_distance_program`.
DISTANCE = np.array([0.0, 1.0])


def members_among(polytope: Polytope, points: Array, eps: float) -> Array:
    """Whether each row is a member. Quicker methods go first, and `is_member` decides the rest.

    Those are the cone's own inequalities where they are cheap to find, and otherwise ray shooting.
    """
    cone, n = polytope.cone, points.shape[1]
    inside, unsure = np.zeros(len(points), bool), np.ones(len(points), bool)
    if rows := explicit(cone, ENTRIES_PER_LP * len(points)):
        inside = rows.hold(points, nearness(eps, n), leeway(0, eps, n))
        unsure = ~inside & (bool(eps) and rows.hold(points, NEAR_MISS))
    elif eps:
        section = Section(polytope)
        for k, p in enumerate(floats(points)):
            near = leeway(p, eps, n)
            verdict = ray_shooting.verdict(section, p, near, near + NEAR_MISS * p)
            inside[k], unsure[k] = bool(verdict), verdict is None
    inside[unsure] = [is_member(cone, p, eps) for p in points[unsure]]
    return inside


def is_member(cone: Cone, p: Array, eps: float) -> bool:
    """Whether `p` is within rounding of a point that meets the cone's rows to within rounding."""
    rounding = nearness(eps, len(p))
    if not rounding < (distance := _distance(cone, p, eps)) < NEAR_MISS or not eps:
        return distance <= rounding
    return _distance(cone.loosened(nearness(EPS, len(p))), p, eps) <= rounding


def separating_direction(cone: Cone, p: Array) -> Array:
    """An objective that is greater on the whole section than at `p`: the dual of its distance."""
    try:
        multipliers = _distance_program(cone, p, p).prove(DISTANCE, exact=True).multipliers
    except Empty as empty:
        multipliers = empty.multipliers
    direction = multipliers[len(p) : 2 * len(p)] - multipliers[: len(p)]
    return direction / abs(direction).max()


def _distance(cone: Cone, p: Array, eps: float) -> Any:
    """The least `s` for which some point `q` of the section has `|q - p| <= s p`."""
    try:
        program = _distance_program(cone, p, p + smallest_normal(eps) if eps > EPS else p)
    except Empty:
        return np.inf
    if not eps:
        return program.minimise_exactly(DISTANCE)[0]
    return float(program.minimise(DISTANCE[None], rtol=0.5)[0][0])


def _distance_program(cone: Cone, p: Array, units: Array) -> Polytope:
    """The pairs `(1, s)` for which some point of the section is within `s * units` of `p`."""
    n, width = cone.image.shape
    column, unit, one = Matrix.of(p[:, None]), Matrix.of(units[:, None]), Matrix.identity(1)
    rows = Matrix.blocks(
        [  # over the lifted point, its mass and s
            [cone.image, -column, unit],
            [-cone.image, column, unit],
            [cone.total, -one, None],
            [cone.rows, None, None],
        ]
    )
    image = Matrix.blocks([[Matrix.zeros(2, width), Matrix.identity(2)]])
    equal = np.concatenate([np.zeros(2 * n, bool), [True], cone.equal])
    return Polytope(Cone(image, rows, equal, np.array([True, False])))
