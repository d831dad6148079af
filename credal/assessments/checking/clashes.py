"""Which experts, each consistent alone, conflict with each other or with the shared statements."""

from collections.abc import Iterable, Sequence

import numpy as np

from credal.assessments.checking.checker import Checker
from credal.assessments.checking.shrinking import deletion_filter
from credal.assessments.checking.witnesses import agreeing
from credal.assessments.references import by_expert


def clashes_among(checker: Checker, sound: Sequence[str]) -> dict[tuple[str, ...], tuple[int, ...]]:
    """The `sound` experts and their pairs that have a conflict, or failing those a larger group.

    The statements without an expert count for every group, as in a pool, unless they conflict.
    """
    said, chains = by_expert(checker.statements), checker.chains
    shared = said.get(None, [])
    shared = shared if shared and checker.take(shared).avoids_partial_loss else []

    def said_by(experts: Iterable[str]) -> list[int]:
        return sorted([*shared, *(at for expert in experts for at in said[expert])])

    def conflict(experts: Iterable[str]) -> tuple[int, ...]:
        indices = said_by(experts)
        if crossing := next(chains.crossings(indices), None):
            return crossing.members
        indices = chains.unsettled(indices)
        members = checker.take(indices).conflict().members if indices else ()
        return tuple(indices[at] for at in members)

    def losing(experts: Sequence[str]) -> Sequence[str]:
        return () if checker.take(said_by(experts)).avoids_partial_loss else experts

    found: dict[tuple[str, ...], tuple[int, ...]]
    found = {(expert,): clash for expert in sound if shared and (clash := conflict([expert]))}
    sound = [expert for expert in sound if (expert,) not in found]
    pairs, groups = np.transpose(np.triu_indices(len(sound), 1)), [said_by([e]) for e in sound]
    pairs = pairs[~agreeing(checker.space, checker.statements, groups, pairs)]
    named = ((sound[first], sound[second]) for first, second in pairs)
    found |= {pair: clash for pair in named if (clash := conflict(pair))}
    if found or len(sound) < 3 or not losing(sound):
        return found
    group = deletion_filter(sound, losing)
    return {group: conflict(group)}
