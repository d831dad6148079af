"""Bounds that cross are found without a program, and agree with a check of each pair."""

from itertools import combinations
from operator import ge, gt, le, lt

import numpy as np
import pytest

from credal import Assessments, P, Range, Space
from credal.assessments.checking.methods import bets_for
from credal.assessments.checking.zero_layers import ZeroLayers


@pytest.mark.parametrize("seed", range(8))
def test_contradicted_statements_and_rival_experts(seed):
    rng, space = np.random.default_rng(seed), Space.product(x=Range(0, 10))
    said = {}
    for name in "ABCDEF":
        event = (le, lt, ge, gt)[rng.integers(4)](space["x"], int(rng.integers(3, 6)))
        low = int(rng.integers(8))
        said[name] = [P(event).between(low / 10, (low + 3) / 10)]
    beliefs = Assessments(space, said)

    def conflict(pair):
        """By a program, since the check would take the shortcut that is under test."""
        return ZeroLayers.of(bets_for(space, beliefs.take(pair).statements), 0.0).loss

    pairs = list(filter(conflict, combinations(range(6), 2)))
    assert set(beliefs.check().contradicted) == set().union(*pairs)
    groups = [{beliefs.experts.index(name) for name in group} for group in beliefs.groups()]
    for pair in combinations(range(6), 2):
        assert any(group.issuperset(pair) for group in groups) == (pair not in pairs)


def test_rounding_is_no_contradiction():
    said = [P({0}) >= 0.1 + 0.2, P({0}) <= 0.3, P({1}) >= 0.6, P({1}) <= 0.5]
    assert Assessments(3, said).check().contradicted == (2, 3)
