"""Of the repairs that cost the least, the one that spreads the cost most evenly.

A linear program ends at a vertex, where one of two equal parties bears the whole move. The evenest
repair has the least sum of squared costs, and is found by Wolfe's (1976) method for the point of
least norm in a polytope. Its steps need the cheapest repair that is lowest in some direction, which
is the cheapest repair at prices that are tilted very slightly that way.
"""

import numpy as np

from credal.assessments.repair.search import MeasureSearch
from credal_solvers.arithmetic.rationals import Array

# A step tilts the prices by up to this share, so it cannot tell closer costs from equal ones.
TILT = 1e-4
# A step must lower the sum of squares by this share, to first order.
MIN_GAIN = 1e-9
# There are at most this many steps, and fewer where the bounds are many.
MAX_STEPS, STEP_BUDGET = 40, 6000

# Measures, each with its weight.
Mixture = list[tuple[float, Array]]


def evenest(search: MeasureSearch, cheapest: Array) -> Mixture:
    """Measures that cost as little as one that is given, whose mean repair is the evenest."""
    measures, burdens, weights = [cheapest], [search.burdens(cheapest)], np.ones(1)
    if not (unit := burdens[0].max(initial=0)):
        return [(1.0, cheapest)]
    burdens[0] = burdens[0] / unit
    for _ in range(min(MAX_STEPS, 2 + STEP_BUDGET // len(burdens[0]))):
        even = weights @ np.array(burdens)
        trial = search.repriced(measures[-1], 1 + TILT * even / even.max())
        burden = search.burdens(trial) / unit
        is_dearer = burden.sum() > (1 + TILT) * burdens[0].sum()
        if is_dearer or not even @ burden < (1 - MIN_GAIN) * (even @ even):
            break
        measures.append(trial)
        burdens.append(burden)
        weights = _least_norm(np.array(burdens))
    return [(float(w), x) for w, x in zip(weights, measures, strict=True) if w]


def _least_norm(points: Array) -> Array:
    """The weights of the mixture of some rows that is nearest to zero (Lawson and Hanson 1974)."""
    from scipy.optimize import nnls

    columns = np.vstack([points.T[points.any(axis=0)], np.ones(len(points))])
    weights = nnls(columns, np.arange(len(columns)) == len(columns) - 1)[0]
    return weights / weights.sum()
