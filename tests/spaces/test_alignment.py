"""Labelled arguments are matched by label, whichever part of the library reads them."""

import numpy as np
import pandas as pd
import pytest

from credal import CredalSet, Space, TooLargeError, decide
from credal.common.sizes import check_entries, check_outcomes
from credal.idm import IDM

PAIRS = pd.MultiIndex.from_product([[0, 1], [0, 1]], names=["site", "day"])
# The same tuples in the same order, but they name other rows.
SWAPPED = PAIRS.set_names(["day", "site"])


def test_rows_are_matched_by_the_names_of_their_levels():
    centres = pd.DataFrame([[1.0, 0.0]] * 4, PAIRS, ["a", "b"])
    sizes = pd.Series([0.1, 0.2, 0.3, 0.4], SWAPPED)
    assert CredalSet.contamination(centres, sizes).upper({"b"}) == pytest.approx(
        [0.1, 0.3, 0.2, 0.4]
    )
    model = IDM({"a": 3, "b": 9})
    assert model.quantile(centres, sizes) == model.quantile(centres, [0.1, 0.3, 0.2, 0.4])


def test_a_level_of_the_idm_serves_every_row_with_its_label():
    model, events = (
        IDM({"a": 3, "b": 9}),
        pd.DataFrame(np.eye(2)[[0, 1, 1]], list("xyx"), list("ab")),
    )
    by_label = model.quantile(events, pd.Series({"y": 0.2, "x": 0.7}))
    assert by_label == model.quantile(events, [0.7, 0.2, 0.7])


def test_the_series_in_a_mapping_are_matched_with_each_other():
    acts = {"dry": pd.Series({"walk": 5, "ride": 2}), "wet": pd.Series({"ride": 2, "walk": 0})}
    space = Space(["wet", "dry"])
    assert space.gamble(acts).tolist() == [[0, 5], [2, 2]]
    with pytest.raises(ValueError, match="lacks 'ride'"):
        space.gamble(acts | {"wet": pd.Series({"fly": 2, "walk": 0})})


@pytest.mark.parametrize("name", [name for name in decide.__all__ if "mix" not in name.lower()])
def test_acts_are_matched_by_label_in_every_form(name):
    rng, criterion = np.random.default_rng(0), getattr(decide, name)
    m = CredalSet.contamination([0.6, 0.3, 0.1], 0.2, space=["a", "b", "c"])
    for _ in range(5):
        table = rng.normal(size=(5, 3))
        frame = pd.DataFrame(table, list("vwxyz"), list("abc"))[["c", "a", "b"]]
        rows = [row for _, row in frame.iterrows()]
        columns = {"c": frame["c"], "a": frame["a"][::-1], "b": frame["b"].sort_values()}
        for acts in frame, rows, columns:
            assert criterion(m, acts).tolist() == criterion(m, table).tolist()


def test_a_range_too_long_for_len_is_refused():
    with pytest.raises(TooLargeError, match="entries"):
        check_entries([range(10**30)], "grid", 100)
    with pytest.raises(TooLargeError, match="outcomes"):
        check_outcomes([range(10**30)], "p")
