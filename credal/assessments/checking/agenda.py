"""Disjoint conflicts until the rest is consistent, in the order in which to take them up."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from credal.assessments.checking.chains import Crossing
from credal.assessments.checking.checker import Checker
from credal.assessments.checking.conflicts import small_conflict
from credal.assessments.checking.methods import bets_for
from credal.assessments.checking.spans import Span, distances, spans_of
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.assessments.references import by_expert
from credal.common.progress import Progress
from credal.errors import UnresolvedError
from credal_solvers.arithmetic.rationals import fraction

# A search for a smaller conflict solves several programs. So it is made only for the first few
# conflicts, and only if they have more bounds than people can readily discuss.
SEARCHED_CONFLICTS, SEARCHES, FEW_BOUNDS = 5, 8, 6
# The gravity of a conflict is found by halving this range of its logarithm to base 2.
LOG_GRAVITIES, HALVINGS = (-22.0, 10.0), 10


class Agenda(NamedTuple):
    """Each conflict in order, with its gravity, and whether the rest is known to be consistent."""

    gravities: dict[tuple[int, ...], float]
    complete: bool


class Found(NamedTuple):
    """An irreducible conflict, and its `Crossing` if it is one."""

    members: tuple[int, ...]
    crossing: Crossing | None = None


def agenda_of(checker: Checker) -> Agenda:
    """Conflicts within one expert, then those between experts, each kind with the gravest first."""
    ranked, complete = [], True
    try:
        for found in disjoint_conflicts(checker):
            between = len({checker.statements[at].expert for at in found.members}) > 1
            ranked.append((between, -_gravity(checker, found), len(found.members), found.members))
    except UnresolvedError:
        complete = False
    return Agenda({members: -negated for _, negated, _, members in sorted(ranked)}, complete)


def disjoint_conflicts(checker: Checker) -> Iterator[Found]:
    """Those within each expert, and then those among all the statements that are left."""
    groups = list(by_expert(checker.statements).values())
    if len(groups) > 1:
        groups.append(list(range(len(checker.statements))))
    left, count = np.ones(len(checker.statements), bool), 0
    with Progress("Listing conflicts", len(left)) as progress:
        for group in groups:
            among = [at for at in group if left[at]]
            while among:
                found, among = _next_conflicts(checker, among, count < SEARCHED_CONFLICTS)
                for conflict in found:
                    left[list(conflict.members)] = False
                    count += conflict.crossing is None
                    progress.advance(len(conflict.members))
                    yield conflict
                among = [at for at in among if left[at]]


def _next_conflicts(
    checker: Checker, among: list[int], search: bool
) -> tuple[list[Found], list[int]]:
    """Some disjoint conflicts among some statements, and the statements that may hold more."""
    chains = checker.chains
    if crossings := [Found(crossing.members, crossing) for crossing in chains.crossings(among)]:
        return crossings, among
    among = chains.unsettled(among)
    tightest, found, losing = chains.tightest(among), [], []
    few = checker.take(tightest)
    for indices, layers in few.parts if tightest else ():
        if layers.loss:
            searches = SEARCHES if search and layers.loss.culprits.sum() > FEW_BOUNDS else 0
            members = small_conflict(layers.bets, layers.loss, few.eps, searches)
            found.append(Found(tuple(tightest[indices[at]] for at in members)))
            losing += [tightest[at] for at in indices]
    unsettled = np.isin(chains.chain[among], chains.chain[losing])
    return found, np.array(among, np.intp)[unsettled].tolist()


def _gravity(checker: Checker, found: Found) -> float:
    """The least share of its distance from the end of its range by which every bound must give way.

    That is how `repair` measures a move, so that 1e-6 against 1e-3 is graver than 0.5 against 0.6.
    """
    if found.crossing:
        members, lower, upper = found.crossing
        span = Span.of(checker.statements[members[0]].quantity)
        both = distances([span, span], [fraction(lower), fraction(upper)])
        return float((lower - upper) / both.sum())
    try:
        return _bisected(checker, found.members)
    except UnresolvedError:
        return 0.0  # it is a conflict all the same


def _bisected(checker: Checker, members: Sequence[int]) -> float:
    """The gravity of any conflict, by bisection on whether its loosened bounds still lose."""
    statements = [checker.statements[at] for at in members]
    bets = bets_for(checker.space, statements)
    outward = -bets.sign * distances(spans_of(statements), list(bets.bounds))
    low, high = LOG_GRAVITIES
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        moves = [Fraction(f"{move:.3g}") for move in 2**middle * outward]
        loosened = bets.with_bounds(bets.bounds + np.array(moves, object))
        low, high = (middle, high) if ZeroLayers.of(loosened, checker.eps).loss else (low, middle)
    return float(2 ** ((low + high) / 2))
