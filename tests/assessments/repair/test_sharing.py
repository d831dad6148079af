"""Sharing a move among equal parties costs no more than leaving it to one of them."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from credal import Assessments, P, Space

WORKSHOP = Path(__file__).parents[3] / "examples" / "workshop.csv"


def relative_cost(repair):
    return sum(abs(new - old) / min(old, 1 - old) for _, _, old, new in repair.changes)


def test_a_tie_among_conditional_statements():
    """Row 12 or row 21 could move alone, each by 5/12 of itself."""
    assert relative_cost(Assessments.read(WORKSHOP).repair(fixed="Engineer")) == Fraction(5, 12)


def test_one_party_moves_alone_if_rounding_both_would_cost_more():
    space = Space.product(a=["yes", "no"], b=["yes", "no"])
    a, b = space["a"], space["b"]
    beliefs = Assessments(space, [P(a & ~b) >= 0.6, P(~a & ~b) >= 0.6, P(a, b) >= 0.5])
    assert [change.new for change in beliefs.repair().changes] == [Fraction("0.399")]


@pytest.mark.parametrize("scale", [1, Fraction(1, 10**6)])
@pytest.mark.parametrize("count", [3, 6, 7])
def test_shares_that_no_decimal_gives_are_fractions(count, scale):
    said = [P({k}) >= Fraction(2, 5) * scale for k in range(count)]
    beliefs = Assessments(count + 1, [*said, P(set(range(count))) <= scale])
    repair = beliefs.repair(fixed=count)
    assert [change.new for change in repair.changes] == [Fraction(scale, count)] * count


@pytest.mark.parametrize("seed", range(10))
def test_the_total_move_is_exactly_the_excess(seed):
    rng = np.random.default_rng(seed)
    bounds = [Fraction(int(n), 100) for n in rng.integers(35, 60, rng.integers(3, 8))]
    beliefs = Assessments(len(bounds), [P({k}) >= bound for k, bound in enumerate(bounds)])
    changes = beliefs.repair(relative=False).changes
    assert len(changes) == len(bounds)
    assert sum(change.old - change.new for change in changes) == sum(bounds) - 1
