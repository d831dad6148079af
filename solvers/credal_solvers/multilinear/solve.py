"""The least mean payoff of some tables: folding, and then the search."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.multilinear.chain import Chain, TooWide
from credal_solvers.multilinear.folding import Folded, fold
from credal_solvers.multilinear.search import Search
from credal_solvers.multilinear.tables import CredalTable
from credal_solvers.runtime.parallel import Workers

# Most problems are settled in this many bounds or steps, sooner than hulls could be found.
QUICK_VISITS, QUICK_STEPS = 12, 100_000
# A tighter order may take this many steps a pass, or twice those of the cheapest.
AFFORDABLE_STEPS = 2_000_000
# Hulls in more dimensions than this have too many vertices.
MAX_FOLDED_VALUES = 5


class NoMass(Exception):
    """No choice of points gives any joint value a mass."""


class Minimum(NamedTuple):
    """The least mean found, a proved bound, the gap that rounding may leave, and the choice."""

    inner: float
    outer: float
    rounding: float
    chosen: dict[CredalTable, Array]


def minimum(
    tables: Sequence[CredalTable],
    payoffs: Array,
    deadline: float,
    workers: Workers,
    report: Callable[[float, float], None],
) -> Minimum:
    """Search until the bounds meet, or until `time.monotonic()` passes the deadline.

    Args:
        tables: They must be connected.
        payoffs: One for each value of the variable of `tables[0]`.
        deadline: A first choice and a first bound are found however late it is.
        workers: A number of threads or an executor.
        report: Is told the inner and the outer bound now and then.

    Raises:
        NoMass: If the mean is never defined.
        TooWide: If the search would not fit in memory.
    """
    attempts: list[tuple[Folded, Search]] = []

    def attempt(folded: Folded, chain: Chain) -> Search:
        search = Search.start(chain, payoffs, folded.error, deadline)
        if not search.regions:
            raise NoMass
        attempts.append((folded, search))
        return search

    # First try the cheapest layout briefly. Only if that fails, fold further and order with care.
    with suppress(TooWide):
        folded = fold(tables)
        chain = Chain.of(folded.tables)
        attempt(folded, chain).glance(max(1, min(QUICK_VISITS, QUICK_STEPS // chain.steps)))
    if not attempts or attempts[0][1].unfinished:
        try:
            halfway = (time.monotonic() + deadline) / 2 if attempts else np.inf
            folded = fold(tables, MAX_FOLDED_VALUES, halfway)
            attempt(folded, _tight_chain(folded.tables)).glance(1)
        except TooWide:
            if not attempts:
                raise
    attempts[-1][1].run(workers, report)
    outer = max(search.outer for _, search in attempts)
    folded, search = min(attempts, key=lambda pair: pair[1].best.value)
    chosen = folded.unfold(search.chain.chosen(search.best.policy))
    rounding = max(search.best.rounding for _, search in attempts)
    return Minimum(search.best.value, min(outer, search.best.value), rounding, chosen)


def _tight_chain(tables: Sequence[CredalTable]) -> Chain:
    """The chain that reveals the payoff as late as it can, unless that is far too slow."""
    cheap = Chain.of(tables)
    with suppress(TooWide):
        late = Chain.of(tables, late=True)
        if late.steps > QUICK_STEPS:
            lazy = Chain.of(tables, late=True, lazy=True)
            late = lazy if 2 * lazy.steps < late.steps else late
        if late.steps <= max(AFFORDABLE_STEPS, 2 * cheap.steps):
            return late
    return cheap
