"""The vertices of a small linear program, such as a common-cause group's, without cddlib.

Such a set has few constraints but hundreds of vertices, which one minimisation at a time would
find too slowly.
"""

from fractions import Fraction

import numpy as np

from credal.sets.base import CredalSet
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.lp.extreme_rays import extreme_rays, whole

MAX_DIMENSION = 16
MAX_RAYS = 1500


def corners(credal_set: CredalSet) -> Array | None:
    """Points whose hull is a polytope, one a row, or None if they are too many."""
    if len(credal_set.space) > MAX_DIMENSION:
        return None
    cone = credal_set.certificate(np.zeros(len(credal_set.space)), exact=True)
    if (n := cone.image.shape[1]) > MAX_DIMENSION:
        return None
    if (rays := extreme_rays(map(whole, cone.rows), cone.equal, n, MAX_RAYS)) is None:
        return None
    points = np.array(rays, object) @ cone.image.T
    points = points[points.any(1)]
    return np.unique(floats(points * (Fraction(1) / points.sum(1, keepdims=True))), axis=0)
