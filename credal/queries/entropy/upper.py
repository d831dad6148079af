"""The member of greatest entropy."""

import math
from collections.abc import Iterator

import numpy as np

from credal.errors import CredalError
from credal.representations.base import Representation
from credal.representations.batches import as_rows
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.arithmetic.row_sums import total
from credal_solvers.entropy import mixture_weights
from credal_solvers.entropy.shannon import entropy, falls_short
from credal_solvers.optimise import separable
from credal_solvers.optimise.conic import ConicProgram, negative_entropy
from credal_solvers.optimise.section import Candidate, Section
from credal_solvers.runtime.jit import kernel_of, run

# Up to this many outcomes, a batch with more sets than outcomes is quicker by Frank-Wolfe.
# So is a set on which the interior-point method fails.
MAX_MIXED_OUTCOMES = 24
# The interior-point method takes about as long for one hull as this many interpreted steps.
INTERIOR_POINT_STEPS = 30_000
# The most extreme points that are added to one mixture.
ROUNDS = 2000


def max_entropy(sets: Representation) -> Array:
    """For a flat batch, each set's member of greatest entropy, one a row."""
    if (found := sets.max_entropy()) is None:
        return _general(sets)
    if len(rows := np.flatnonzero(np.isnan(found[:, 0]))):
        found[rows] = _general(sets.take_rows(rows))
    return found


def _general(sets: Representation) -> Array:
    count = math.prod(sets.shape)
    if (points := sets.spanning_points()) is not None:
        points = as_rows(np.moveaxis(points, 0, -2), 2)
        kernel, steps = kernel_of(mixture_weights.mixtures), _mixing_steps(points)
        if steps <= count * INTERIOR_POINT_STEPS or kernel.pays(steps):
            first = floats(np.arange(points.shape[1]) < mixture_weights.ENTERING)
            return _best_mixtures(points, np.tile(first, (count, 1)))[1]
        kernel.steps += count * INTERIOR_POINT_STEPS
    elif not sets.has_cone or sets.n <= min(MAX_MIXED_OUTCOMES, count - 1):
        return _frank_wolfe(sets, _any_members(sets))
    return np.array([_by_interior_point(sets.take_rows(row)) for row in range(count)])


def _by_interior_point(one: Representation) -> Array:
    """An interior-point solution if it is proved best, and otherwise Frank-Wolfe from there."""
    section, best = Section(one.polytope), None
    with np.errstate(all="ignore"):
        for candidates in _methods(section):
            for found in candidates:
                if falls_short(value := entropy(found.point), value + found.gain):
                    continue  # floats cannot tell that it is a member
                if _is_proved_by_duality(one, section, found):
                    return found.point
                best = found.point if best is None or value > entropy(best) else best
            # Rounding can spoil the multipliers of a good point, so try Gibbs' inequality too.
            if best is not None:
                ceiling = -one.minimise(np.log(best + mixture_weights.FLOOR))[0]
                if not falls_short(entropy(best), ceiling):
                    return best
    return _frank_wolfe(one, _any_members(one) if best is None else best[None])[0]


def _methods(section: Section) -> Iterator[Iterator[Candidate]]:
    """The points of `separable`, then those of Clarabel, which is slower but may be more stable."""
    yield separable.candidates(section)
    if len(section.polytope.support) > MAX_MIXED_OUTCOMES:
        yield (found for found, _ in ConicProgram(section, negative_entropy, 1).candidates())


def _is_proved_by_duality(one: Representation, section: Section, found: Candidate) -> bool:
    """By Fenchel duality, no entropy is above `log(sum(exp(slope))) - lower(slope)`."""
    value, slope = entropy(found.point), found.slope
    peak = np.logaddexp.reduce(slope[one.polytope.support])
    # The last multiplier is about the least mean slope, so it shows if a proof may work.
    if not np.isfinite(slope).all() or falls_short(value, peak - found.multipliers[-1]):
        return False
    least = section.lower_bound(slope, found.multipliers)
    if falls_short(value, peak - least):
        least = float(one.minimise(slope)[0])
    return not falls_short(value, peak - least)


def _any_members(sets: Representation) -> Array:
    return sets.minimise(np.zeros((math.prod(sets.shape), sets.n)), True, workers=1)[1]


def _frank_wolfe(sets: Representation, start: Array) -> Array:
    """The fully corrective Frank-Wolfe method (Holloway 1974).

    Each round adds an extreme point, and finds the best mixture `q` of those so far. By Gibbs'
    inequality no member's entropy is above `upper(-log q)`, which tells when to stop.
    """
    found, rows = start.copy(), np.arange(len(start))
    points, weights = start[:, None], np.ones((len(start), 1))
    for _ in range(ROUNDS):
        logs, value = np.log(found[rows] + mixture_weights.FLOOR), entropy(found[rows])
        member = sets.take_rows(rows).minimise(logs, True, workers=1)[1]
        if not (short := falls_short(value, -total(member * logs))).any():
            return found
        rows, points, weights = rows[short], points[short], weights[short]
        used = (-weights).argsort(-1)[:, : np.count_nonzero(weights, -1).max()]
        points = np.take_along_axis(points, used[..., None], 1)
        points = np.concatenate([points, member[short, None]], 1)
        weights = np.pad(
            np.take_along_axis(weights, used, 1), [(0, 0), (0, 1)], constant_values=1e-3
        )
        weights, found[rows] = _best_mixtures(points, weights)
    raise CredalError(f"the upper entropy did not converge in {ROUNDS} rounds")


def _mixing_steps(points: Array) -> int:
    count, k, n = points.shape
    return 4 * count * k * (k + 4) * (n + k)


def _best_mixtures(points: Array, start: Array) -> tuple[Array, Array]:
    """The best weights for each row of points, and the mixtures."""
    weights = run(mixture_weights.mixtures, _mixing_steps(points), points, start)
    if np.isnan(weights).any():
        raise CredalError(
            f"the upper entropy did not converge in {mixture_weights.ITERATIONS} steps"
        )
    return weights, (weights[:, None] @ points)[:, 0]
