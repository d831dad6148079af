"""The choice of an engine for each query, and the sharing of time among bounds."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from credal.errors import TooLargeError
from credal.networks import diagrams, elimination
from credal.networks.graph import Graph, LowerBound
from credal.spaces.expressions import Expression
from credal_solvers.runtime.parallel import Workers, thread_count

Query = tuple[Graph, Expression, Expression | None]
# A search for some bounds, which is given its deadline.
Job = Callable[[float], list[LowerBound]]


def search(
    query: Query, signs: Sequence[int], deadline: float, workers: Workers = None
) -> list[LowerBound]:
    """For each sign, the lower bound of that multiple of the gamble.

    A query that is too large for the engine that suits it goes to the other.
    """
    thread_count(workers)  # which checks the argument, though a diagram takes only one core
    first = partial(diagrams.lower_bounds, *query, deadline, signs)
    second = partial(_by_elimination, query, signs, deadline, workers)
    if not diagrams.suits(*query):
        first, second = second, first
    try:
        return first()
    except TooLargeError as refusal:
        try:
            return second()
        except TooLargeError:
            raise refusal from None


def in_turn(jobs: Sequence[Job], deadline: float) -> list[list[LowerBound]]:
    """Give each job an equal share of the time that is left.

    One that did not close starts again if the others leave it more time than it had.
    """
    found: list[list[LowerBound]] = [[] for _ in jobs]
    had = [-math.inf] * len(jobs)
    waiting = list(range(len(jobs)))
    for _ in range(2):
        for done, at in enumerate(waiting):
            now = time.monotonic()
            if (share := (deadline - now) / (len(waiting) - done)) > had[at]:
                new, had[at] = jobs[at](now + share), max(share, 0)
                found[at] = list(map(_tighter, found[at] or new, new))
        waiting = [at for at in waiting if not all(bound.closed for bound in found[at])]
    return found


def _tighter(one: LowerBound, other: LowerBound) -> LowerBound:
    """What two searches for the same bound have proved between them."""
    best = min(other, one, key=lambda bound: bound.inner)
    outer = min(max(one.outer, other.outer), best.inner)
    return LowerBound(best.inner, outer, best.choice, best.rounding, best.attained)


def _by_elimination(
    query: Query, signs: Sequence[int], deadline: float, workers: Workers
) -> list[LowerBound]:
    graph, gamble, weight = query

    def job(signed: Expression, due: float) -> list[LowerBound]:
        return [elimination.lower_bound(graph, signed, weight, due, workers)]

    jobs = [partial(job, gamble if sign > 0 else -gamble) for sign in signs]
    return [bound for (bound,) in in_turn(jobs, deadline)]
