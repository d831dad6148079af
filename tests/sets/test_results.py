"""Tables as gambles, equality, the Moebius inverse, and the display in a notebook."""

from fractions import Fraction
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from credal import Assessments, CredalNetwork, CredalSet, P, Range, Space, TooLargeError, decide
from tests.representations.examples import batch, total_variation
from tests.subjects import every_kind, subjects

SPACE = Space.product(sky=["dry", "wet"], late=3)
JOINT = np.array([[0.3, 0.2, 0.1], [0.05, 0.15, 0.2]])


def large(count=40, least=0.25):
    space = Space.product({f"x{k}": ["yes", "no"] for k in range(count)})
    return Assessments(space, [P(space[name]) >= least for name in space.variables]).credal_set()


def test_a_table_stands_for_its_cells():
    m, table = CredalSet.precise(JOINT.ravel(), space=SPACE), np.array([[1, 5, 2], [7, 0, 3]])
    assert m.lower(table) == m.lower(table.tolist()) == pytest.approx((JOINT * table).sum())
    assert m.lower(table, exact=True) == Fraction(245, 100)
    np.testing.assert_allclose(m.lower([table, 2 * table]), [2.45, 4.9])
    np.testing.assert_allclose(m.update(table).lower(), (JOINT * table).ravel() / 2.45)
    assert m.condition(table > 4).lower(SPACE["sky"] == "dry") == pytest.approx(0.8)
    assert JOINT in m and decide.maximal(m, [table, table + 1]).tolist() == [1]
    net = CredalNetwork(SPACE, {"sky": CredalSet.precise([0.5, 0.5]), "late": CredalSet.vacuous(3)})
    np.testing.assert_allclose(net.bounds(table), [2.5, 4])
    with pytest.raises(ValueError, match=r"the shape \(2, 3\)"):
        m.lower(table.T)


def test_a_last_axis_as_long_as_the_space_always_means_outcomes():
    assert CredalSet.vacuous(Space.product(a=1, b=3)).lower([[3, 1, 2]]).shape == (1,)
    three = SPACE.where(SPACE["late"] <= 1).where((SPACE["sky"] == "dry") | (SPACE["late"] == 0))
    assert CredalSet.vacuous(three).lower(JOINT).tolist() == [0.1, 0.05]
    with pytest.raises(ValueError, match="by label"):
        CredalSet.vacuous(SPACE.where(SPACE["late"] <= 1)).lower(JOINT)
    sets = CredalSet.contamination(np.tile(JOINT.ravel(), (2, 1)), [0, 1], space=SPACE)
    np.testing.assert_allclose(sets.upper(np.eye(2, 3)), [0.45, 1])  # one table for both sets


@every_kind
def test_a_set_equals_the_hull_of_its_vertices_and_no_other(kind):
    for _, m, exact, vertices in subjects(kind, 3):
        hull = CredalSet.from_vertices(vertices, exact=True)
        assert exact == hull and hull == m and not m != exact  # noqa: SIM202
        if len(vertices) > 1:
            assert exact != CredalSet.from_vertices(vertices[1:], exact=True)


def test_equality_goes_by_labels_and_shape():
    m = CredalSet.contamination({"a": 0.25, "b": 0.75}, 0.2)
    assert m == CredalSet.from_intervals({"b": 0.6, "a": 0.2}, 1)
    assert m != CredalSet.from_intervals({"b": 0.2, "a": 0.6}, 1)
    assert m != CredalSet.from_intervals({"a": 0.2, "b": 0.6 + 1e-10}, 1)
    assert m != CredalSet.contamination({"a": 0.25, "c": 0.75}, 0.2)
    assert m not in [CredalSet.vacuous(3), None, "m"] and {m: 1}[m] == 1
    frame = pd.DataFrame([[0.25, 0.75], [0.5, 0.5]], ["x", "y"], ["a", "b"])
    sets = CredalSet.contamination(frame, 0.2)
    assert sets == CredalSet.from_intervals(0.8 * frame[::-1], 1) and sets != m
    assert sets != CredalSet.contamination(frame, [0.2, 0.2 + 1e-10])
    assert sets != CredalSet.contamination(frame.set_axis(["x", "z"]), 0.2)


def test_sets_without_a_list_of_vertices_are_compared_or_refused():
    assert large() == large() and large() != large(41)
    with pytest.raises(TooLargeError):
        assert large() != large(least=0.3)
    ball = CredalSet.kullback_leibler([0.5, 0.3, 0.2], 0.1)
    assert ball == CredalSet.kullback_leibler([0.5, 0.3, 0.2], 0.1)
    assert ball != CredalSet.kullback_leibler([0.5, 0.3, 0.2], 0.2)


def inverse(vertices):
    """By the formula, from the lower envelope of some points."""

    def subsets(event):
        return [part for size in range(len(event) + 1) for part in combinations(event, size)]

    lower = {e: vertices[:, list(e)].sum(1).min() for e in subsets(range(vertices.shape[1]))}
    masses = {
        frozenset(e): sum((-1) ** (len(e) - len(part)) * lower[part] for part in subsets(e))
        for e in lower
    }
    return {event: mass for event, mass in masses.items() if mass}


@every_kind
def test_the_moebius_inverse_is_that_of_the_lower_envelope(kind):
    for _, m, exact, vertices in subjects(kind, 3):
        expected = inverse(vertices)
        assert exact.moebius() == expected
        found = m.moebius()
        for event in {*found, *expected}:
            assert found.get(event, 0) == pytest.approx(float(expected.get(event, 0)), abs=1e-14)


def test_the_moebius_inverse_of_batches_irrational_sets_and_many_outcomes():
    examples, stacked = batch(total_variation, np.random.default_rng(0), 3, (3,))
    masses = stacked.build(exact=True).moebius()
    for at, example in enumerate(examples):
        own = {event: mass[at] for event, mass in masses.items() if mass[at]}
        assert own == inverse(example.build(exact=True).vertices())
    flat = CredalSet.contamination([0.5, 0.3, 0.2], 0.1).update(log_likelihood=[1, 1, 1])
    expected = {(0,): 0.45, (1,): 0.27, (2,): 0.18, (0, 1, 2): 0.1}
    assert flat.moebius() == pytest.approx({frozenset(e): mass for e, mass in expected.items()})
    said = {frozenset(range(500)): 0.25, frozenset({7, 900}): 0.75}
    assert CredalSet.from_masses(said).moebius() == said
    with pytest.raises(TooLargeError, match=r"2\*\*30 events"):
        CredalSet.total_variation(np.full(30, 1 / 30), 0.1).moebius()


def cells(m):
    page = ElementTree.fromstring(m._repr_html_())
    assert {each.tag for each in page.iter()} <= {*"div p code table thead tbody tr th td".split()}  # noqa: SIM905
    return [[cell.text or "" for cell in row] for row in page.iter("tr")]


def test_a_notebook_shows_bounds_and_labels_stay_text():
    label = "<script>alert(1)</script> & $x$"
    frame = pd.DataFrame([[0.25, 0.75], [0.5, 0.5]], ["<b>", "y"], [label, "b"])
    assert cells(CredalSet.contamination(frame, 0.2)) == [
        ["outcome", "<b>", "y"],
        [label, "[0.2, 0.4]", "[0.4, 0.6]"],
        ["b", "[0.6, 0.8]", "[0.4, 0.6]"],
    ]
    assert cells(CredalSet.precise(JOINT.ravel(), space=SPACE))[4] == ["('wet', 0)", "[0.05, 0.05]"]
    assert cells(CredalSet.precise(np.zeros((0, 2)))) == []


def test_a_notebook_shows_only_the_start_of_what_is_large():
    many = CredalSet.contamination(np.full((10_000, 50), 0.02), 0.5)
    assert np.shape(cells(many)) == (13, 7) and "Not all" in many._repr_html_()
    assert cells(CredalSet.vacuous(2**22)) == []
    assert cells(large())[1] == ["P(x0 = yes)", "[0.25, 1]"]
    net = CredalNetwork.from_data({"<i>": ["h", "h", "t"]}, s=1)
    assert cells(net)[1:] == [["P(<i> = h)", "[0.5, 0.75]"], ["P(<i> = t)", "[0.25, 0.5]"]]
    space = Space.product(depth=Range(0, 10))
    deep = Assessments(space, [P(space["depth"] >= 4) >= 0.5]).credal_set()
    assert cells(deep)[1] == ["E(depth)", "[2, 10]"] and "Not all" not in deep._repr_html_()
