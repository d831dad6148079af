"""The screen for pairs of experts who agree, against an exact verdict on each pair."""

from itertools import combinations

import numpy as np
import pytest

from credal import Assessments, P, Space
from credal.assessments.checking.witnesses import agreeing
from tests.support import seeds


def panel(rng):
    """Bounds in tenths, so that many touch, on events with and without conditions."""
    space = Space.product(a=["yes", "no"], b=["yes", "no"], c=3)
    a, b, c = space["a"].event(), space["b"].event(), space["c"]
    events, said = [a, b, a & b, a | (c == 0), ~b & (c >= 1), c == 2], []
    for expert in range(7):
        for _ in range(rng.integers(1, 4)):
            event, given = events[rng.integers(6)], [None, None, b, c >= 1][rng.integers(4)]
            low = rng.integers(6)
            said.append(P(event, given).between(low / 10, (low + 3) / 10).by(f"E{expert}"))
    return Assessments(space, said)


@pytest.mark.parametrize("seed", seeds(10))
def test_only_consistent_pairs_are_passed_over(seed):
    beliefs = panel(np.random.default_rng(seed))
    groups = [[at for at, s in enumerate(beliefs) if s.expert == f"E{e}"] for e in range(7)]
    pairs = list(combinations(range(7), 2))
    sound = [beliefs.take(group).avoids_partial_loss(exact=True) for group in groups]
    agree = np.array(
        [beliefs.take(groups[i] + groups[j]).avoids_partial_loss(exact=True) for i, j in pairs]
    )
    report = beliefs.check()
    shown = agreeing(beliefs.space, report.statements, groups, np.array(pairs))
    assert shown.any() and agree[shown].all()
    clashing = [pair for pair, same in zip(pairs, agree, strict=True) if not same]
    expected = [(f"E{i}", f"E{j}") for i, j in clashing if sound[i] and sound[j]]
    assert [group for group in report.clashes if len(group) == 2] == expected
