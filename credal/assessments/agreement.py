"""The maximal groups of experts who agree: maximal consistent subsets (Rescher and Manor 1970).

The candidates are the largest groups that hold no known conflict. One that turns out to hold
another is split in every way that leaves out one party to it (Berge's algorithm for transversals).
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction

import numpy as np

from credal.assessments.checking.checker import Checker
from credal.assessments.steps import Steps
from credal.errors import TooLargeError
from credal_solvers.arithmetic.rationals import Array, nearest
from credal_solvers.arithmetic.rounding import tolerance

MAX_GROUPS = 1000
# Two bounds that cross by more than this share of their size do not do so by rounding.
PLAIN_GAP = 1e-6


def maximal_groups(
    checker: Checker, experts: Sequence[str], steps: Collection[Steps]
) -> list[tuple[str, ...]]:
    """Each is consistent together with the statements that have no expert, and no larger one is.

    Raises:
        SureLossError: If an expert is not consistent even alone.
    """
    statements, alone = checker.statements, np.eye(len(experts), dtype=bool)
    groups = np.ones((1, len(experts)), bool)
    for at, rivals in enumerate(np.tril(_rivals(checker, experts, steps), -1)):
        if rivals.any():
            groups = _split(groups, groups[:, at] & groups[:, rivals].any(1), [alone[at], rivals])
    agreed: dict[bytes, tuple[str, ...]] = {}
    while (group := next((g for g in groups if g.tobytes() not in agreed), None)) is not None:
        names = tuple(experts[at] for at in np.flatnonzero(group).tolist())
        stepped = {at for own in steps if _agree(own, names) for at in own.indices}
        heard = {None, *names}
        rest = [at for at, s in enumerate(statements) if s.expert in heard and at not in stepped]
        conflict = [rest[at] for at in checker.take(rest).conflict().members] if rest else []
        parties = np.isin(experts, [statements[at].expert or "" for at in conflict])
        if not conflict:
            agreed[group.tobytes()] = names
        elif parties.sum() > 1:
            groups = _split(groups, groups[:, parties].min(1), list(alone[parties]))
        else:
            raise checker.loss_error(conflict)
    return [agreed[group.tobytes()] for group in groups[::-1]]


def _agree(steps: Steps, names: Sequence[str]) -> bool:
    lower, upper = steps.boxes([names])
    return bool((lower <= upper).all())


def _split(groups: Array, broken: Array, left_out: Sequence[Array]) -> Array:
    """With the broken groups cut down in each way, and without any that lies within another."""
    parts = [groups[~broken], *(groups[broken] & ~some for some in left_out)]
    groups = np.unique(np.vstack(parts), axis=0)
    beyond = groups.astype(np.float32) @ (~groups).T.astype(np.float32)
    groups = groups[(beyond == 0).sum(1) == 1]
    if len(groups) > MAX_GROUPS:
        raise TooLargeError(
            f"the experts fall into more than {MAX_GROUPS:,} maximal groups: "
            "use the hull or the equal pool"
        )
    return groups


def _rivals(checker: Checker, experts: Sequence[str], steps: Collection[Steps]) -> Array:
    """Pairs whose bounds on one quantity plainly cross. Most conflicts need no program."""
    margin = max(PLAIN_GAP, 4 * tolerance(checker.eps))
    rivals = np.zeros((len(experts), len(experts)), bool)
    for own in steps:
        lower, upper = (
            (box / own.unit).astype(float) for box in own.boxes([[name] for name in experts])
        )
        rivals |= [(low > upper + margin).any(1) for low in lower]
    places, stepped = {name: at for at, name in enumerate(experts)}, set[int]()
    stepped.update(*(own.indices for own in steps))
    ends: dict[str, Array] = defaultdict(lambda: np.full((2, len(experts)), [[-np.inf], [np.inf]]))
    for at, statement in enumerate(checker.statements):
        if statement.expert in places and at not in stepped and statement.quantity.is_probability:
            low, high = ends[str(statement.quantity)]
            who = places[statement.expert]
            if isinstance(statement.lower, Fraction):
                low[who] = max(low[who], nearest(statement.lower))
            if isinstance(statement.upper, Fraction):
                high[who] = min(high[who], nearest(statement.upper))
    for low, high in ends.values():
        rivals |= low[:, None] > high + margin
    return rivals | rivals.T
