"""Intervals, tables and saved files keep their labels, or are refused, wherever they are passed."""

import json
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import credal
from credal import Assessments, CredalSet, Interval, P, Range, Space
from credal.idm import IDM

ROOT = Path(__file__).parents[2]
PATIENT = CredalSet.from_intervals({"ill": 0.1, "well": 0.8}, 1)
# These list the outcomes in the other order than the prior does.
LOW, HIGH = {"well": 0.05, "ill": 0.8}, {"well": 0.1, "ill": 0.9}
SENSOR = CredalSet.from_intervals(pd.DataFrame({"+": LOW, "-": {"well": 0.9, "ill": 0.1}}), 1)
POSITIVE = {
    "mappings": Interval(LOW, dict(reversed(HIGH.items()))),
    "series": Interval(pd.Series(LOW), pd.Series(HIGH)),
    "rows of an answer": SENSOR.bounds({"+"}),
    "a list": Interval([0.05, 0.8], [0.1, 0.9]).labelled(["well", "ill"]),
    "a space": Interval([0.05, 0.8], [0.1, 0.9]).labelled(Space(["well", "ill"])),
}


def bayes(ill, well):
    """The bounds on being ill, from the two worst corners."""
    least, most = 0.1 * ill[0], 0.2 * ill[1]
    return pytest.approx([least / (least + 0.9 * well[1]), most / (most + 0.8 * well[0])])


def chance(posterior):
    return list(posterior.bounds({"ill"}))


@pytest.mark.parametrize("positive", POSITIVE.values(), ids=POSITIVE)
def test_a_likelihood_is_matched_by_label_before_and_after_arithmetic(positive):
    assert chance(PATIENT.update(positive)) == bayes((0.8, 0.9), (0.05, 0.1))
    assert chance(PATIENT.update(1 - positive)) == bayes((0.1, 0.2), (0.9, 0.95))
    twice = PATIENT.update(log_likelihood=2 * np.log(positive))
    assert chance(twice) == bayes((0.64, 0.81), (0.0025, 0.01))
    assert list(round(100 * positive).to_frame().loc["ill"]) == [80, 90]
    with pytest.raises(ValueError, match="well"):
        CredalSet.vacuous(["a", "b"]).update(positive)


@pytest.mark.parametrize("high", [HIGH, pd.Series(HIGH)])
def test_one_labelled_end_labels_both(high):
    assert chance(PATIENT.update(1 - Interval(0, high))) == bayes((0.1, 1), (0.9, 1))


def test_the_rows_of_a_likelihood_are_matched_by_label():
    frame = pd.DataFrame({"well": [0.2, 0.6], "ill": [0.8, 0.4]}, ["Bo", "Ann"])
    batch = CredalSet.from_intervals(pd.DataFrame({"ill": 0.1, "well": 0.8}, ["Ann", "Bo"]), 1)
    for likelihood in CredalSet.contamination(frame, 0.5).bounds(), Interval(frame, frame + 1) / 2:
        found = batch.update(likelihood).bounds({"ill"}).to_frame()
        assert list(found.loc["Ann"]) == bayes((0.2, 0.7), (0.3, 0.8))
        assert list(found.loc["Bo"]) == bayes((0.4, 0.9), (0.1, 0.6))


def test_an_interval_for_each_outcome():
    each = {"well": Interval(0.05, 0.1), "ill": Interval(0.8, 0.9)}
    for likelihood in each, pd.Series(each), [each["ill"], each["well"]]:
        assert chance(PATIENT.update(likelihood)) == bayes((0.8, 0.9), (0.05, 0.1))
    assert chance(PATIENT.update(each | {"well": "1/20"})) == bayes((0.8, 0.9), (0.05, 0.05))


@pytest.mark.parametrize(
    "use", [PATIENT.bounds, CredalSet.from_vertices, lambda x: CredalSet.from_intervals(x, 1)]
)
def test_a_list_of_intervals_is_never_read_as_a_table_of_their_ends(use):
    pairs = [Interval(0.1, 0.9), Interval(0.2, 0.8)]
    for value in pairs, [pairs], dict(zip(["ill", "well"], pairs, strict=True)):
        with pytest.raises(TypeError, match="not an Interval"):
            use(value)


def test_exact_ends_and_batches_convert_round_and_format():
    exact, batch = Interval(Fraction(1, 3), Fraction(1, 2)), SENSOR.bounds({"+"})
    assert list(map(type, np.asarray(exact))) == [Fraction, Fraction]
    assert round(exact, 2) == Interval(Fraction(33, 100), Fraction(1, 2))
    assert f"{exact:.2f} {+batch:.0%}" == "[0.33, 0.50] [[5%, 10%], [80%, 90%]]"
    with pytest.raises(ValueError, match="divided by zero"):
        Interval(0.2, 0.4) / 0


def test_a_table_typed_by_hand_needs_names_only_if_it_is_ambiguous():
    m = CredalSet.precise([0.1, 0.2, 0.3, 0.4], space=Space.product(a=["x", "y"], b=["u", "v"]))
    table = pd.DataFrame([[0, 1], [10, 0]], ["x", "y"], ["u", "v"])
    for form in table, table.T, table[::-1], table.rename_axis(index="a"):
        assert m.lower(form) == pytest.approx(3.2)
    with pytest.raises(ValueError, match="not labelled with the values"):
        m.lower(table.reset_index(drop=True))
    square = CredalSet.vacuous(Space.product(a=["x", "y"], b=["x", "y"]))
    with pytest.raises(ValueError, match="could each be either"):
        square.lower(table.set_axis(["x", "y"], axis=1))


def test_a_belief_function_on_a_product_equals_the_set_of_its_masses():
    space = Space.product(a=["y", "x"], b=["v", "u"])
    m, other = (CredalSet.contamination([0.1, 0.2, 0.3, 0.4], e, space=space) for e in (0.1, 0.2))
    again = CredalSet.from_masses(m.moebius())
    assert again == m and m == again and again != other


def test_a_notebook_shows_no_false_certainty_and_the_median_of_an_unbounded_mean():
    assert "[0.999999, 1]" in CredalSet.from_intervals([0.999999, 0], 1)._repr_html_()
    assert "[0.50001, 0.50002]" in CredalSet.from_intervals([0.50001, 0.49998], 1)._repr_html_()
    space = Space.product(x=Range(-np.inf, np.inf))
    beliefs = Assessments(space, [P(space["x"] <= 2) <= 0.1, P(space["x"] <= 7) >= 0.9])
    assert "[-inf, inf], median [2, 7]" in beliefs.credal_set()._repr_html_()


@pytest.mark.parametrize(
    "labels",
    [
        [pd.NA, "a"],
        [pd.NaT, pd.Timestamp("2020")],
        [pd.Timedelta(-1), pd.Timedelta(np.timedelta64(200_000, "D"))],
    ],
)
def test_missing_labels_and_long_durations_are_loaded(labels, tmp_path):
    for m in CredalSet.precise([0.25, 0.75], space=labels), IDM([1, 3], space={"v": labels}):
        m.save(tmp_path / "m.json")
        assert list(credal.load(tmp_path / "m.json").space.labels) == labels


def test_a_cut_needs_no_text(tmp_path):
    space, path = Space.product(x=Range(0, 1), y=Range(0, 1)), tmp_path / "m.json"
    event = space["x"] + space["y"] > 1
    Assessments(space, [P(event) >= 0.25]).save(path)
    content = json.loads(path.read_text())
    del content["parts"][0]["statements"][0]["quantity"]["means"][0][2]["text"]
    path.write_text(json.dumps(content))
    assert credal.load(path).natural_extension(event) == Interval(0.25, 1)


def test_every_field_of_the_kept_files_is_in_the_manual():
    keys = set()
    for path in (ROOT / "tests" / "cases" / "saved").iterdir():
        json.loads(path.read_bytes(), object_hook=keys.update)
    manual = (ROOT / "docs" / "results.md").read_text().partition("## The file format")[2]
    assert len(keys) > 50 and not keys - set(re.findall(r'[`"](\w+)(?=[`"])', manual))


def test_a_kolmogorov_ball_refuses_numbers_in_order_of_frequency():
    p = pd.Series([1, 1, 2, 2, 2, 3]).value_counts(normalize=True)
    with pytest.raises(ValueError, match="out of order"):
        CredalSet.kolmogorov(p, 0.1)
    for centre, space in (p.sort_index(), None), (p.sort_index()[::-1], None), (p, [1, 2, 3]):
        mean = CredalSet.kolmogorov(centre, 0.1, space=space).bounds({1: 1, 2: 2, 3: 3})
        assert list(mean) == pytest.approx([11 / 6 - 0.2, 11 / 6 + 0.2])


def test_the_empty_event_lists_no_outcomes():
    space = Space.product({f"x{k}": 2 for k in range(30)})
    assert Assessments(space, [P(space["x0"] == 1) >= 0.5]).credal_set().upper(set()) == 0
