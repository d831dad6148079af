"""Coarse grids, exposures, and the table of Student's tails."""

import numpy as np
import pytest
from scipy import stats

from credal import CredalSet, im
from credal.im.normal import DEEPEST, GainTail, Student

SAMPLE = np.random.default_rng(0).normal(3.4, 1, 1000)


@pytest.mark.parametrize(
    ("model", "data", "grid"),
    [
        (im.normal_mean, [SAMPLE], np.arange(10)),
        (im.poisson, [[3, 4] * 500], np.arange(10)),
        (im.binomial, [3500, 10_000], np.arange(11) / 10),
        (im.log_odds_ratio, [4000, 8000, 5000, 8000], np.arange(-3, 4)),
    ],
)
def test_a_grid_that_steps_over_the_best_fit_is_refused(model, data, grid):
    with pytest.raises(ValueError, match="too coarse"):
        model(*data, grid)
    assert model(*data, grid, CredalSet.vacuous(len(grid))).contour.max() == 1
    fine = np.linspace(grid[0], grid[-1], 301)
    region = np.ravel(model(*data).region())[[0, -1]]
    assert model(*data, fine).region() == [pytest.approx(tuple(region), abs=fine[1] - fine[0])]


def test_exposure_scales_the_rate():
    per_unit = np.array(im.poisson(7).region()) / 2500
    assert im.poisson([3, 4], exposure=[1000, 1500]).region() == pytest.approx(per_unit)
    assert im.poisson([3, 4], exposure=1250).region() == pytest.approx(per_unit)
    grid = np.arange(1, 80) / 4
    prior = CredalSet.from_previsions([grid], upper=5)
    assert im.poisson(7, 100 * grid, prior, exposure=0.01).contour == pytest.approx(
        im.poisson(7, grid, prior).contour
    )


@pytest.mark.parametrize("exposure", [0, -1, [1, 2, 3], np.nan, np.inf])
def test_a_bad_exposure(exposure):
    with pytest.raises(ValueError, match="exposure"):
        im.poisson([3, 4], exposure=exposure)


@pytest.mark.parametrize("freedom", [1, 2, 14, 300, 2**28])
def test_the_table_of_tails(freedom):
    needed = np.geomspace(1e-18, DEEPEST**2, 5000)
    t = np.sqrt(freedom * np.expm1(2 * needed / (freedom + 1)))
    exact = np.arctan(1 / t) / np.pi if freedom == 1 else stats.t.sf(t, freedom)
    np.testing.assert_allclose(GainTail(Student(0, 1, freedom))(needed), exact, rtol=1e-10)
