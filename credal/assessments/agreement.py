"""The maximal groups of experts who agree: maximal consistent subsets (Rescher and Manor 1970).

The candidates are the largest groups that hold no known conflict. One that turns out to hold
another is split in every way that leaves out one party to it (Berge's algorithm for transversals).
"""

from collections.abc import Collection, Sequence

import numpy as np

from credal.assessments.checking.checker import Checker
from credal.assessments.references import holding_for
from credal.assessments.steps import Steps
from credal.errors import TooLargeError
from credal_solvers.arithmetic.rationals import Array

MAX_GROUPS = 1000


def maximal_groups(
    checker: Checker, experts: Sequence[str], steps: Collection[Steps]
) -> list[tuple[str, ...]]:
    """Each group is consistent together with the statements that have no expert, and no larger is.

    Raises:
        SureLossError: If an expert is not consistent even alone.
    """
    statements, alone = checker.statements, np.eye(len(experts), dtype=bool)
    groups = np.ones((1, len(experts)), bool)
    # Most conflicts are between two bounds that cross, and take no program to find.
    for at, rivals in enumerate(np.tril(checker.chains.rivals(experts), -1)):
        if rivals.any():
            groups = _split(groups, groups[:, at] & groups[:, rivals].any(1), [alone[at], rivals])
    agreed: dict[bytes, tuple[str, ...]] = {}
    while (group := next((g for g in groups if g.tobytes() not in agreed), None)) is not None:
        names = tuple(experts[at] for at in np.flatnonzero(group).tolist())
        stepped = {at for own in steps if _agree(own, names) for at in own.indices}
        rest = [at for at in holding_for(statements, names) if at not in stepped]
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
