from fractions import Fraction
from math import inf

import pandas as pd
import pytest

from credal import Assessments, CredalSet, E, P, Range, Space, SureLossError

RAIN = {"rain"}
PANEL = Assessments(
    ["rain", "sun"], {"A": [P(RAIN).between(0.1, 0.2)], "B": [P(RAIN).between(0.6, 0.8)]}
)


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        ("hull", (0.1, 0.8)),
        ({"B": 0.25, "A": 0.75}, (0.225, 0.35)),
        ({"B": 2, "A": 6}, (0.225, 0.35)),
        ("equal", (0.35, 0.5)),
        ("maximal", (0.1, 0.8)),
        (CredalSet.from_intervals([0.2, 0.5], [0.5, 0.8], space=["B", "A"]), (0.2, 0.5)),
        (CredalSet.from_intervals([0.5, 0.2], [0.8, 0.5]), (0.2, 0.5)),
    ],
)
def test_pools_of_experts_who_disagree(pool, expected):
    assert tuple(PANEL.credal_set(pool).bounds(RAIN)) == pytest.approx(expected)


def test_an_exact_pool():
    assert PANEL.credal_set({"A": "1/3", "B": "2/3"}, exact=True).lower(RAIN) == Fraction(13, 30)


def test_conflicts_are_named_by_their_place_among_all_statements():
    with pytest.raises(SureLossError) as error:
        PANEL.credal_set()
    assert error.value.conflict == (0, 1)
    with pytest.raises(SureLossError) as error:
        PANEL.replace([*PANEL, (P(RAIN) <= 0.5).by("B")]).credal_set("hull")
    assert error.value.conflict == (1, 2)


def test_statements_without_an_expert_hold_for_all():
    m = PANEL.replace([*PANEL, P(RAIN).between(0.15, 0.7)]).credal_set("hull")
    assert tuple(m.bounds(RAIN)) == pytest.approx((0.15, 0.7))


def test_an_expert_of_weight_zero_has_no_say_in_a_mean():
    space = Space.product(cost=Range(0, inf))
    cost = space["cost"]
    panel = Assessments(space, {"A": [E(cost).between(1, 2)], "B": [P(cost > 10) >= 0.5]})
    assert tuple(panel.credal_set({"A": 1, "B": 0}).bounds(cost)) == pytest.approx((1, 2))
    assert tuple(panel.credal_set({"A": 0.5, "B": 0.5}).bounds(cost)) == pytest.approx((3, inf))


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        ("average", "must be"),
        ({"A": 1}, "missing the labels 'B'"),
        ({"A": 2, "B": -1}, "nonnegative"),
        ({"A": 0, "B": 0}, "not all zero"),
        (CredalSet.vacuous(3), "over the experts"),
    ],
)
def test_bad_pools(pool, message):
    with pytest.raises(ValueError, match=message):
        PANEL.credal_set(pool)


def test_pandas_weights_go_by_their_labels():
    beliefs = Assessments(["a", "b"], {"Ann": [P({"a"}) == 1], "Bo": [P({"a"}) == 0]})
    weights = pd.Series({"Bo": 0.25, "Ann": 0.75})
    for pool in weights, CredalSet.precise(weights):
        assert tuple(beliefs.credal_set(pool).bounds({"a"})) == pytest.approx((0.75, 0.75))
