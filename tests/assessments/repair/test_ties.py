"""Repairs of large panels and studies, and the swaps that a drop offers."""

import re
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from credal import Assessments, P, Range, Space
from credal.assessments.checking.methods import bets_for
from credal.assessments.repair.screen import LossScreen


def panel(seed, rows, outcomes=6):
    """Noisy bounds on random events, with those events and bounds as arrays."""
    rng = np.random.default_rng(seed)
    masks = np.array([rng.permutation(outcomes) < rng.integers(1, outcomes) for _ in range(rows)])
    middles = masks.mean(axis=1) + rng.normal(0, 0.5 / rows**0.5, rows)
    ends = (middles[:, None] + [-0.07, 0.07]).clip(0, 1).round(2)
    said = [P(mask).between(*own) for mask, own in zip(masks, ends, strict=True)]
    return Assessments(outcomes, said), masks, ends


@pytest.mark.parametrize("seed", range(3))
def test_a_screened_drop_is_as_small_as_an_integer_program_finds(seed):
    beliefs, masks, ends = panel(seed, 60)
    bets = bets_for(beliefs.space, beliefs.statements)
    losing = LossScreen.if_suited(bets, 1e-16).losing(np.ones(len(bets), bool))
    assert not beliefs.take(np.unique(bets.owner[losing]).tolist()).avoids_sure_loss(exact=True)

    is_drop = np.arange(66) >= 6
    rules = [
        LinearConstraint(np.hstack([masks, np.eye(60)]), lb=ends[:, 0]),
        LinearConstraint(np.hstack([masks, -np.eye(60)]), ub=ends[:, 1]),
        LinearConstraint(1.0 * ~is_drop, 1, 1),
    ]
    fewest = milp(1.0 * is_drop, constraints=rules, integrality=is_drop, bounds=Bounds(0, 1)).fun
    mended = beliefs.repair("drop")
    assert (len(mended.changes), mended.least) == (round(fewest), True)
    assert mended.avoids_partial_loss(exact=True)


def test_the_swaps_are_all_those_that_work():
    count = 0
    for seed in range(8):
        beliefs = panel(seed, 6, 3)[0]
        mended = beliefs.repair("drop")
        dropped = {change.statement for change in mended.changes}
        lines = re.findall(r"(.*) in place of statement (\d)", str(mended))
        listed = {
            frozenset({int(new), int(old)})
            for news, old in lines
            for new in re.findall(r"\d", news)
        }
        working = {
            frozenset(dropped ^ set(other))
            for other in combinations(range(6), len(dropped))
            if len(dropped ^ set(other)) == 2
            and beliefs.take(set(range(6)) - set(other)).avoids_partial_loss()
        }
        assert listed == working
        count += len(listed)
    assert count


def test_what_is_pinned_in_a_study_is_what_programs_find():
    rng = np.random.default_rng(0)
    space = Space.product(x=Range(0, 100), y=Range(0, 100))
    said = [
        (P(space[name] <= int(value)) == level).by(expert)
        for expert in "ABC"
        for name in "xy"
        for value, level in zip(
            np.sort(rng.permutation(99)[:3] + 1), (0.05, 0.5, 0.95), strict=True
        )
    ]
    mended = Assessments(space, said).repair()
    pinned = {str(quantity): ends for quantity, *ends in mended.pinned}
    assert pinned
    for change in mended.changes:
        quantity = said[change.statement].quantity
        lower, upper = mended.natural_extension(quantity)
        if upper - lower < 1e-9:
            assert pinned[str(quantity)] == pytest.approx([lower, upper])
        elif upper - lower > 0.05:
            assert str(quantity) not in pinned
