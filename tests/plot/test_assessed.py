"""Pictures of what experts said: continuous p-boxes, and statements in the triangle."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.path import Path
from scipy import stats

from credal import Assessments, CredalSet, E, P, Range, Space, SureLossError, plot
from credal.idm import IDM
from credal.plot.triangle import CORNERS
from tests.support import seeds

matplotlib.use("Agg")

LEVELS = [0.05, 0.5, 0.95]


@pytest.fixture(autouse=True)
def drawn():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).draw_without_rendering()
    pyplot.close("all")


def heights(ax, x):
    """The lower and the upper curve at some points that are not steps."""
    return np.array([np.interp(x, *line.get_xydata().T) for line in ax.lines[:2]])


def study(quantiles, low=0, high=100):
    space = Space.product(depth=Range(low, high))
    said = {
        f"e{at}": [P(space["depth"] <= x) == level for x, level in zip(own, LEVELS, strict=True)]
        for at, own in enumerate(quantiles)
    }
    return Assessments(space, said)


@pytest.mark.parametrize("pool", ["hull", "equal"])
@pytest.mark.parametrize("seed", seeds(3))
def test_a_pool_of_quantiles_matches_the_step_functions(pool, seed):
    rng = np.random.default_rng(seed)
    quantiles = np.sort([rng.choice(np.arange(1, 100), 3, replace=False) for _ in range(4)])
    ax = plot.pbox(study(quantiles.tolist()).credal_set(pool))
    x = np.concatenate([np.arange(100) + 1e-9, np.arange(100) + 1 - 1e-9])
    passed = (quantiles[..., None] < x).sum(1)
    lower, upper = np.array([0, *LEVELS])[passed], np.array([*LEVELS, 1])[passed]
    pooled = [lower.min(0), upper.max(0)] if pool == "hull" else [lower.mean(0), upper.mean(0)]
    assert heights(ax, x) == pytest.approx(np.array(pooled))
    assert heights(ax, [-1, 101]).tolist() == [[0, 1], [0, 1]]


def test_a_mean_bends_the_curve_as_markov_says():
    space = Space.product(cost=Range(0, np.inf))
    ax = plot.pbox(Assessments(space, [E(space["cost"]) <= 10]), "cost")
    x = np.linspace(0.5, 200, 400)
    assert heights(ax, x)[0] == pytest.approx(np.maximum(0, 1 - 10 / x), abs=0.01)
    assert heights(ax, x)[1] == pytest.approx(1)


def test_a_scaled_variable_a_span_and_a_posterior():
    m = study([[10, 20, 40]]).credal_set()
    depth = m.space["depth"]
    ax = plot.pbox(m, 5 - depth / 10, span=(0, 3.5))
    assert ax.get_xlim() == (0, 3.5)
    assert heights(ax, [0.5, 2, 3.2]) == pytest.approx(
        np.array([[0, 0.05, 0.5], [0.05, 0.5, 0.95]])
    )
    given = heights(plot.pbox(m.condition(depth > 20)), [15, 30, 50])
    assert given == pytest.approx(np.array([[0, 0, 0.9], [0, 0.9, 1]]))


def test_thresholds_over_many_decades_get_a_log_axis():
    ax = plot.pbox(study([[1e-6, 1e-4, 1e-2]], high=1))
    assert ax.get_xscale() == "log"
    assert heights(ax, [1e-5]).ravel() == pytest.approx([0.05, 0.5])
    assert plot.pbox(study([[1e-6, 1e-4, 1e-2]], low=-1)).get_xscale() == "linear"
    # Studies often declare no range. The curves then start at what may lie below every threshold.
    ax = plot.pbox(study([[1e-6, 1e-4, 1e-2]], low=-np.inf))
    assert ax.get_xscale() == "log"
    assert heights(ax, [9e-7]).ravel() == pytest.approx([0, 0.05])


def test_a_finite_variable_of_a_large_model():
    space = Space.product({f"x{i}": 2 for i in range(70)})
    beliefs = Assessments(space, [P(space[name] == 1).between(0.1, 0.2) for name in ("x0", "x1")])
    ax = plot.pbox(beliefs, space["x0"] + space["x1"])
    assert heights(ax, [0.5, 1.5]) == pytest.approx(np.array([[0.6, 0.8], [0.9, 1]]))


def test_an_idm_has_beta_curves():
    ax, x = plot.pbox(IDM([3, 7], s=2), {0}), np.linspace(0.1, 0.7, 50)
    expected = np.array([stats.beta.cdf(x, 5, 7), stats.beta.cdf(x, 3, 9)])
    assert heights(ax, x) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("span", [(1, 1), (2, 1), (0, 1, 2), (0, np.inf)])
def test_a_bad_span(span):
    with pytest.raises(ValueError, match="span"):
        plot.pbox(CredalSet.vacuous(3), span=span)


def legend(ax):
    return [entry.get_text() for entry in ax.get_legend().get_texts()]


def test_each_band_holds_the_distributions_that_agree_with_its_statement():
    beliefs = Assessments(
        3,
        {
            "Ann": [E([3, 1, 0]).between(2, 2.5), P({0}, given={0, 1}) <= 0.9],
            "$Bo": [P({2}).between(0.5, 0.7).labelled("about $3 in $5"), P({0}) >= P({1})],
        },
    )
    ax, p = plot.simplex(beliefs), np.random.default_rng(0).dirichlet(np.ones(3), 2000)
    agree = [
        abs(p @ [3, 1, 0] - 2.25) <= 0.25,
        p[:, 0] <= 0.9 * (1 - p[:, 2]),
        abs(p[:, 2] - 0.6) <= 0.1,
        p[:, 0] >= p[:, 1],
    ]
    for band, expected in zip(ax.collections, agree, strict=True):
        assert (Path(band.get_paths()[0].vertices).contains_points(p @ CORNERS) == expected).all()
    assert len(ax.patches) == 1  # the triangle, and no set
    assert [words.endswith("(conflict)") for words in legend(ax)] == [True, False, True, False]
    assert legend(ax)[2].startswith(r"\$Bo: about \$3 in \$5")
    with pytest.raises(SureLossError):
        plot.simplex(beliefs, gamble=[1, 2, 3])


def test_consistent_statements_show_their_set():
    ax = plot.simplex(Assessments(3, [P({0}) >= 0.5, P({1}) <= 0.9]), label="all")
    corners = np.array([[1, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5]]) @ CORNERS
    assert np.unique(ax.patches[1].get_xy().round(9), axis=0) == pytest.approx(
        np.unique(corners, axis=0)
    )
    assert legend(ax) == ["all", "P(outcome = 0) >= 0.5", "P(outcome = 1) <= 0.9"]


def test_a_partial_loss_among_many_statements():
    loose = [P({0}) <= 1 - step / 100 for step in range(20)]
    ax = plot.simplex(Assessments(3, [*loose, P({0}, given={0, 1}).between(0.6, 0.4)]))
    assert len(legend(ax)) == 1 and legend(ax)[0].endswith("(conflict)")
    assert len(ax.lines) == 22


def test_a_curved_set_gets_a_smooth_outline():
    centre = np.array([0.5, 0.3, 0.2])
    outline = plot.simplex(CredalSet.kullback_leibler(centre, 0.05)).patches[1].get_xy()
    lift = np.linalg.inv(np.column_stack([CORNERS, np.ones(3)]))
    points = np.column_stack([outline, np.ones(len(outline))]) @ lift
    assert len(points) < 1000
    for on_edge in points, (points[1:] + points[:-1]) / 2:
        assert stats.entropy(on_edge, centre, axis=1) == pytest.approx(0.05, abs=2e-4)


def test_a_smooth_curve_takes_few_points():
    ax, x = plot.pbox(IDM([3, 99_997]), {0}), np.linspace(1e-6, 1e-4, 500)
    expected = np.array([stats.beta.cdf(x, 5, 99_997), stats.beta.cdf(x, 3, 99_999)])
    assert heights(ax, x) == pytest.approx(expected, abs=0.002)
    assert len(ax.lines[0].get_xdata()) < 80
    ax.figure.draw_without_rendering()
    assert max(len(label.get_text()) for label in ax.get_xticklabels()) < 6


def test_experts_who_disagree_are_pointed_to_a_pool():
    space = Space.product(x=Range(0, 9))
    low = P(space["x"] <= 4)
    with pytest.raises(SureLossError, match='credal_set\\("equal"\\)'):
        plot.pbox(Assessments(space, {"Ann": [low == 0.1], "Bo": [low == 0.9]}))
