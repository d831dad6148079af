"""What is drawn is what was computed."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from credal import CredalSet, Interval, im, plot
from credal.idm import IDM, datasets, log_odds
from credal.plot.triangle import CORNERS
from tests import oracle
from tests.support import seeds

matplotlib.use("Agg")


@pytest.fixture
def ax():
    figure, ax = pyplot.subplots()
    yield ax
    figure.canvas.draw()
    pyplot.close(figure)


def rows(points):
    return {tuple(point) for point in np.round(points, 8).tolist()}


@pytest.mark.parametrize("seed", seeds(5))
def test_the_polygon_has_the_sets_vertices(seed, ax):
    model = CredalSet.from_previsions(*oracle.dense(np.random.default_rng(seed), 3, 6))
    assert plot.simplex(model, constraints=True, ax=ax) is ax
    assert rows(ax.patches[1].get_xy()) == rows(model.vertices() @ CORNERS)


@pytest.mark.parametrize("points", [[[0.2, 0.3, 0.5]], [[1, 0, 0], [0, 0.5, 0.5]]])
def test_a_point_and_a_segment(points, ax):
    plot.simplex(
        CredalSet.from_vertices(points, space=["$1", "$^_^$", "c"]), gamble=[1, 2, 4], ax=ax
    )
    assert rows(ax.patches[1].get_xy()) == rows(points @ CORNERS)


def test_level_curves_keep_the_posterior_expectation_constant(ax):
    f, likelihood = np.array([1, 2, 4]), np.array([0.1, 0.5, 0.2])
    plot.simplex(
        CredalSet.from_intervals([0.1, 0.1, 0.2], 0.7), gamble=f, likelihood=likelihood, ax=ax
    )
    (curves,) = ax.collections
    for level, ends in list(zip(curves.get_array(), curves.get_segments(), strict=True))[1:-1]:
        joint = (
            np.column_stack([ends, [1, 1]])
            @ np.linalg.inv(np.column_stack([CORNERS, [1, 1, 1]]))
            * likelihood
        )
        assert joint @ f / joint.sum(1) == pytest.approx([level] * 2)


def test_intervals_mark_an_infinite_end(ax):
    plot.intervals({"a": Interval(1, 2), "b": Interval(0, np.inf)}, ax=ax)
    assert ax.collections[0].get_segments()[0].tolist() == [[1, 0], [2, 0]]
    assert [list(line.get_ydata()) for line in ax.lines if line.get_marker() == ">"] == [[1]]


def test_a_pbox_steps_at_the_payoffs(ax):
    plot.pbox(CredalSet.from_pbox([0.1, 0.4, 1], [0.3, 0.8, 1], space=[2, 5, 7]), ax=ax)
    assert {(2, 0), (2, 0.1), (5, 0.1), (5, 0.4), (7, 1)} <= rows(ax.lines[0].get_xydata())
    assert {(2, 0.3), (5, 0.8)} <= rows(ax.lines[1].get_xydata())


def test_a_sweep_shows_infinite_ends_as_arrows(ax):
    result = IDM([0, 5, 3]).sweep(log_odds([{0}], [{1}]), [1, 2, 4], level=None)
    plot.sweep(result, ax=ax)
    assert list(ax.lines[1].get_ydata()) == list(result.interval.upper)
    assert [list(line.get_xdata()) for line in ax.lines if line.get_marker() == "v"] == [[1, 2, 4]]


def test_the_heat_map_shows_sign_and_infinity(ax):
    table = datasets.hockey().independence()
    plot.independence(table, ax=ax)
    assert (np.sign(ax.images[0].get_array()) == table.sign).all()
    assert len(ax.patches) == (np.isinf(table.lower) | np.isinf(table.upper)).sum()


@pytest.mark.parametrize("grid", [None, np.linspace(0, 1, 41)])
def test_a_contour_and_its_region(grid, ax):
    result = im.binomial(6, 13, grid)
    curve, _, *pieces = plot.contour(result, ax=ax).lines
    assert curve.get_ydata() == pytest.approx(result(curve.get_xdata()))
    assert [tuple(piece.get_xdata()) for piece in pieces] == result.region(0.95)


def test_the_peak_of_a_heavy_tailed_contour_is_drawn(ax):
    curve = plot.contour(im.normal_mean([1, 2]), ax=ax).lines[0]
    assert curve.get_ydata().max() == pytest.approx(1)


def test_intervals_keep_the_labels_of_their_bounds(ax):
    plot.intervals(Interval([[1, 2]], [[3, 4]]).labelled(["x"], ["a", "b"]), ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x, a", "x, b"]


def test_a_triangle_needs_three_outcomes():
    with pytest.raises(ValueError, match="take a marginal"):
        plot.simplex(CredalSet.vacuous(4))
