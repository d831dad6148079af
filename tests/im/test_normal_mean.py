"""The normal mean, against Student's test and against the construction by simulation."""

import pickle

import numpy as np
import pytest
from scipy import stats

from credal import CredalSet, im
from tests.im.support import PRIORS
from tests.support import seeds

# Darwin's differences in height between crossed and selfed maize, in eighths of an inch.
MAIZE = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48]


def test_darwins_maize_gives_the_t_interval():
    result = im.normal_mean(MAIZE)
    ((low, high),) = result.region(0.95)
    assert (round(low, 2), round(high, 1)) == (0.03, 41.8)
    assert result.lower(result.parameter > 0) == pytest.approx(1 - 0.0497, abs=5e-5)
    assert result.upper((10, 30)) == 1
    assert pickle.loads(pickle.dumps(result))(5) == result(5)


@pytest.mark.parametrize("seed", seeds(6))
def test_without_a_prior_it_is_students_test(seed):
    rng = np.random.default_rng(seed)
    sample = rng.normal(3, 2, rng.integers(2, 40))
    result, grid = im.normal_mean(sample), np.linspace(-60, 60, 481)
    tests = stats.ttest_1samp(sample[:, None], grid[None])
    assert result(grid) == pytest.approx(tests.pvalue, rel=1e-9)
    interval = stats.ttest_1samp(sample, 0).confidence_interval(0.9)
    assert result.region(0.9) == [pytest.approx(tuple(interval), rel=1e-9)]
    tests.pvalue[abs(grid - sample.mean()).argmin()] = 1
    assert im.normal_mean(sample, grid).contour == pytest.approx(tests.pvalue, rel=1e-9)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_unit_does_not_matter(unit):
    sample, grid = np.array(MAIZE), np.arange(-40.0, 80)
    prior = CredalSet.from_possibility(10 / np.maximum(10, abs(grid)))
    assert im.normal_mean(unit * sample)(0) == pytest.approx(im.normal_mean(sample)(0))
    assert im.normal_mean(unit * sample, unit * grid, prior).contour == pytest.approx(
        im.normal_mean(sample, grid, prior).contour
    )


def log_eta(means, variances, n, grid, q):
    with np.errstate(divide="ignore"):
        fits = np.log(q) - n / 2 * np.log(variances[:, None] + (means[:, None] - grid) ** 2)
    return fits - fits.max(1, keepdims=True)


def by_simulation(sample, grid, prior, reduced=False):
    """The construction itself, with each tail maximised over a ladder of variances."""
    n, q, points = len(sample), prior.upper(), stats.qmc.Sobol(2, seed=0).random(2048)
    z, v = stats.norm.ppf(points[:, 0]) / n**0.5, stats.chi2.ppf(points[:, 1], n - 1) / n
    seen = log_eta(np.mean(sample)[None], np.var(sample)[None], n, grid, q)[0]
    tails = np.zeros((len(grid), len(grid)))
    for at, mean in enumerate(grid):
        for sigma in np.ptp(grid) * np.geomspace(0.01, 1000, 25):
            scores = log_eta(mean + sigma * z, sigma**2 * v, n, grid, q)[:, at]
            tails[:, at] = np.maximum(tails[:, at], (scores <= seen[:, None] + 1e-9).mean(1))
    return (tails.diagonal() if reduced else prior.upper(tails)) * (q > 0)


@pytest.mark.parametrize("kind", PRIORS)
def test_no_variance_gives_a_higher_contour(kind):
    for seed in seeds(2):
        rng = np.random.default_rng(seed)
        grid, sample = rng.permutation(5) ** 1.5, rng.normal(3, 3, rng.integers(2, 12))
        prior = PRIORS[kind](rng, 5)
        contour = im.normal_mean(sample, grid, prior, reduce=False).contour
        assert (contour >= by_simulation(sample, grid, prior) - 0.005).all()


@pytest.mark.parametrize("vacuous", [False, True])
def test_on_a_fine_grid_the_bound_gives_little_away(vacuous):
    grid = np.linspace(-40, 80, 41)
    prior = CredalSet.from_possibility(np.maximum(10 / np.maximum(10, abs(grid)), vacuous))
    exact = by_simulation(MAIZE, grid, prior, reduced=vacuous)
    excess = im.normal_mean(MAIZE, grid, prior).contour - exact
    assert -0.005 < excess.min() <= excess.max() < 0.04
    assert excess[exact < 0.1].max() < 0.012


@pytest.mark.parametrize("sigma", [0.3, 3, 300])
def test_strong_validity_at_small_and_large_variances(sigma):
    rng, grid = np.random.default_rng(0), np.arange(-3.0, 4)
    prior = CredalSet.from_previsions([abs(grid)], upper=1)
    own = [
        [im.normal_mean(y, grid, prior)(mean) for y in rng.normal(mean, sigma, (60, 3))]
        for mean in grid
    ]
    for alpha in 0.1, 0.35, 0.6:
        misses = (np.array(own) <= alpha).mean(1)
        assert prior.upper(misses) <= alpha + 2 * np.sqrt(alpha * (1 - alpha) / 60)


def test_a_short_grid_is_refused():
    with pytest.raises(ValueError, match=r"best fit to the sample lies beyond its upper end, 9"):
        im.normal_mean(MAIZE, range(10))
    with pytest.raises(ValueError, match="region may go past its upper end, 39"):
        im.normal_mean(MAIZE, range(-20, 40)).region()
    assert im.normal_mean(MAIZE, range(-20, 60)).region() == [(1, 41)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[3]], "at least two"),
        ([3], "at least two"),
        ([[[1, 2], [3, 4]]], r"shape \(2, 2\)"),
        ([[0.1, 0.1, 0.1]], "every value in sample is 0.1"),
        ([[1, np.nan, 2]], r"NaN at index \[1\]"),
        ([[1, 2], [0, np.inf]], "grid holds an infinite"),
        ([[1, 2], None, CredalSet.vacuous(3)], "a prior needs grid="),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        im.normal_mean(*arguments)
