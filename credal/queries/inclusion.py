"""Whether a distribution, or a whole set, lies in a set, and the gamble that shows it if not."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from credal.errors import TooLargeError
from credal.queries.enumeration import vertices
from credal.representations.base import LIMIT_RTOL, Pair, Representation
from credal.representations.derived.combined import Intersection
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.arithmetic.rounding import as_meant, nearly_one, nearness, tolerance
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.geometry.membership import is_member, separating_direction
from credal_solvers.geometry.projection import Explicit, explicit
from credal_solvers.runtime.parallel import chunks

# About how many payoffs of the outer set's inequalities are held at once.
INEQUALITY_PAYOFFS = 2**20
# How many gambles of each kind are tried before an enumeration.
TRIALS = 16
# How many are tried before two sets are compared in full.
FEW_TRIALS = 4


def members(sets: Representation, points: Array, eps: float) -> Array:
    """Whether each row is a member, as it stands or as the round numbers that were meant."""
    found = _members(sets, points, eps)
    if eps and not found.all():
        (meant,), _ = as_meant([points], eps, sets.n)
        found = found if meant is points else found | _members(sets, meant, eps)
    return found


def _members(sets: Representation, points: Array, eps: float) -> Array:
    """Whether each row is a member. The sets are given a stand-in for any that surely is not."""
    rounding = tolerance(eps, sets.n)
    proper = (points >= -rounding).all(-1) & (
        abs(points.sum(-1) - 1) <= max(rounding, nearly_one(eps, 1))
    )
    points = np.where(np.asarray(proper)[..., None], np.maximum(points, 0), 1)
    if (excluded := (points > 0) & ~sets.support).any():
        # A set built from computed numbers excludes an outcome whose probability is only rounding,
        # so a point may put that much mass on it.
        proper = proper & (
            (points * excluded).sum(-1) <= nearness(eps, sets.n) * sets.precision.computed
        )
        points = np.where(np.asarray(proper)[..., None], points * ~excluded, sets.support)
    return np.asarray(proper & sets.contains(points, eps))


def separating_gamble(inner: Representation, outer: Representation) -> Array | None:
    """A gamble with `inner.lower(f) < outer.lower(f)`, or None if `inner` lies in `outer`.

    It takes one bound for each of the outer set's inequalities if they are at hand, or for each of
    those that matter. Failing that, it looks for a quick proof either way, and in the end takes
    one LP for each vertex of the inner set.
    """
    inner.check_single()
    outer.check_single()
    if inner.hull_of() or isinstance(outer, Intersection):
        found = (separating_gamble(*pair) for pair in _split(inner, outer))
        return next((gamble for gamble in found if gamble is not None), None)
    eps = max(inner.precision, outer.precision).eps
    decided, gamble = _without_vertices(inner, outer)
    if decided or (gamble := _undercut(inner, outer, [_trial_gambles(inner.n)], RTOL)) is not None:
        return gamble
    for point in _generators(inner):
        if not is_member(outer.polytope.cone, point / point.sum(), eps):
            gamble = separating_direction(outer.polytope.cone, point / point.sum())
            return floats(gamble) if eps else gamble
    return None


def clearly_differ(one: Representation, other: Representation) -> bool:
    """Whether a trial gamble's bounds differ by far more than rounding, for some set of a batch."""
    # A smaller difference proves nothing here, and is left to the full comparison.
    margin = 1e-6 + 4 * nearness(max(one.precision, other.precision).eps, one.n)
    for f in floats(np.random.default_rng(0).integers(-9, 10, (FEW_TRIALS, one.n))):
        if (abs(one.minimise(f)[0] - other.minimise(f)[0]) > margin * abs(f).max()).any():
            return True
    return False


def _split(inner: Representation, outer: Representation) -> list[Pair]:
    """A hull lies in a set, and a set in an intersection, exactly if that holds for each part."""
    if parts := inner.hull_of():
        return [(part, outer) for part, _ in parts]
    return [(inner, part) for part in outer.parts] if isinstance(outer, Intersection) else []


def _generators(one: Representation) -> Array:
    """Nonzero multiples of members, which include all the extreme points."""
    cone = one.polytope.cone
    points = vertices(one, True) if cone.rows.shape[0] else cone.image.dense(True).T
    return points[points.any(-1)]


def _without_vertices(inner: Representation, outer: Representation) -> tuple[bool, Array | None]:
    """Whether the inclusion is decided without an enumeration, and any separating gamble."""
    eps = max(inner.precision, outer.precision).eps
    if inner.same_as(outer):
        return True, None
    if (beyond := inner.support & ~outer.support).any():
        return True, -floats(beyond) if eps else -fractions(beyond)
    points = inner.spanning_points() if eps and outer.traits.two_monotone else None
    if points is not None and members(outer, points, eps).all():
        return True, None
    if (gambles := outer.critical_gambles(inner)) is not None:
        with suppress(TimeoutError):
            return True, _undercut(inner, outer, gambles, LIMIT_RTOL)
    for pairs in _sufficient(inner, outer):
        answers = (_without_vertices(*pair) for pair in pairs)
        if all(decided and gamble is None for decided, gamble in answers):
            return True, None
    with suppress(TooLargeError):  # a cone that is too large to build has no rows at hand
        if not outer.may_underflow and (rows := explicit(outer.polytope.cone)):
            return True, _violated_row(inner, rows, eps)
    return False, None


def _sufficient(inner: Representation, outer: Representation) -> Iterator[list[Pair]]:
    """Lists of pairs `(a, b)`. If `a <= b` for all pairs of any one list, then `inner <= outer`."""
    if pairs := _split(inner, outer):
        yield pairs
        return
    if (implying := outer.includes_if(inner)) is not None:
        yield implying
    yield from ([(inner, part)] for part, _ in outer.hull_of() or ())
    if isinstance(inner, Intersection):
        yield from ([(part, outer)] for part in inner.parts)
    if mixed := inner.mixture_of():
        yield [(part, outer) for part in mixed[0]]


def _trial_gambles(n: int) -> Array:
    """Gambles that expose most failures of an inclusion: outcomes, events and whole numbers."""
    draws = np.random.default_rng(0).integers(-9, 10, (TRIALS, n))
    return floats(
        np.vstack([np.eye(min(n, TRIALS), n), -np.eye(min(n, TRIALS), n), draws > 0, draws])
    )


def _undercut(
    inner: Representation, outer: Representation, parts: Iterable[Array], rtol: float
) -> Array | None:
    """A gamble whose lower bound is less on `inner`, at a member that is not in `outer`."""
    eps = max(inner.precision, outer.precision).eps
    for gambles in parts:
        if not eps or gambles.dtype == object:
            gambles = _in_doubt(inner, outer, gambles)
            gaps = inner.solve(gambles)[0] - outer.solve(gambles)[0]
        else:
            limits = outer.minimise(gambles, rtol=rtol)[0]
            binding = limits > gambles.min(-1)
            gambles, limits = gambles[binding], limits[binding]
            gaps = inner.minimise(gambles - limits[:, None], rtol=0.5)[0]
        for k in np.argsort(gaps)[: np.count_nonzero(gaps < 0)]:
            if not eps or not members(outer, floats(inner.solve(gambles[k], True)[1]), eps):
                return gambles[k]
    return None


def _in_doubt(inner: Representation, outer: Representation, gambles: Array) -> Array:
    """The gambles as `Fraction`s, without those whose bounds floats show to be in order."""
    if gambles.dtype != object and not inner.traits.closed_form:
        own, limits = inner.minimise(gambles)[0], outer.minimise(gambles)[0]
        gambles = gambles[own - limits <= 4 * RTOL * abs(gambles).max(-1)]
    return fractions(gambles)


def _violated_row(inner: Representation, rows: Explicit, eps: float) -> Array | None:
    """A row that fails, by more than rounding, at the member that minimises it."""
    for part in chunks(rows.count, inner.n, INEQUALITY_PAYOFFS):
        gambles = rows.matrix(part).dense(exact=not eps)
        lowers = inner.minimise(gambles, rtol=0.5)[0] if eps else inner.solve(gambles)[0]
        for k in np.flatnonzero(lowers < 0):
            member = inner.solve(gambles[k, None], members=True)[1]
            row = Explicit(rows.rows.take([part.start + k]))
            if not row.hold(member, nearness(eps, inner.n))[0]:
                return gambles[k]
    return None
