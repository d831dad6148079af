"""Arguments that both have labels are matched by them, in whatever form they come."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from credal import Assessments, CredalSet, Interval, P, Space, marginal_extension
from credal.spaces.alignment import grid_order

BATCH = CredalSet.precise(pd.DataFrame(np.eye(3), index=["A", "B", "C"]))
SERIES = pd.Series({name: BATCH[at] for at, name in enumerate("ABC")})
WEIGHTS = {"B": 0.5, "C": 0.3, "A": 0.2}
FORMS = [dict, pd.Series, CredalSet.precise]


def joined(sets, weights):
    return marginal_extension(weights, sets)


@pytest.mark.parametrize("mix", [CredalSet.mixture, joined])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sets", [BATCH, SERIES])
def test_weights_go_with_the_sets_of_the_same_label(sets, form, mix):
    np.testing.assert_allclose(mix(sets, form(WEIGHTS)).lower(), [0.2, 0.5, 0.3])
    with pytest.raises(ValueError, match="weights"):
        mix(sets, form({"B": 0.5, "C": 0.3, "D": 0.2}))


@pytest.mark.parametrize("mix", [CredalSet.mixture, joined])
def test_weights_go_by_position_if_either_side_has_no_labels(mix):
    unlabelled = [list(BATCH), iter(BATCH), SERIES.reset_index(drop=True)]
    for sets, weights in [*((sets, WEIGHTS) for sets in unlabelled), (SERIES, [0.5, 0.3, 0.2])]:
        np.testing.assert_allclose(mix(sets, weights).lower(), [0.5, 0.3, 0.2])


def test_grids_of_tiny_numbers_are_told_apart():
    grid = Space([1e-16, 2e-16, 3e-16])
    rounded = pd.Index([3e-16 * (1 + 1e-15), 1e-16, 2e-16])
    assert grid_order(rounded, grid, "prior").tolist() == [1, 2, 0]
    with pytest.raises(ValueError, match="unknown label"):
        grid_order(pd.Index([4e-16, 5e-16, 6e-16]), grid, "prior")


def test_intervals_that_give_a_label_different_ends_are_unequal():
    one = Interval(pd.Series({"a": 0.1, "b": 0.9}), 1)
    assert one == Interval(pd.Series({"a": 0.1, "b": 0.9}), 1)
    assert one != Interval(pd.Series({"b": 0.1, "a": 0.9}), 1)


def test_a_series_at_one_end_must_match_the_columns_of_a_frame_at_the_other():
    upper = pd.DataFrame([[3, 4], [5, 6]], index=["a", "b"], columns=["b", "a"])
    with pytest.raises(ValueError, match="same labels"):
        np.asarray(Interval(pd.Series({"a": 1, "b": 2}), upper))
    assert np.asarray(Interval(pd.Series({"b": 2, "a": 1}), upper))[0].tolist() == [[2, 1], [2, 1]]


def test_exact_evidence_below_the_smallest_float_has_a_logarithm():
    space = Space.product({f"x{i}": 2 for i in range(40)})
    m = Assessments(space, [P(space["x0"]) >= 0.5], exact=True).credal_set()
    logs = m.update(space["x0"] * Fraction(1, 10**400)).log_evidence
    np.testing.assert_allclose(logs, np.log([0.5, 1]) - 400 * math.log(10))
