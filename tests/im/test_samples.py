"""Poisson counts and samples from any model, against tables of every sequence of draws."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from credal import CredalSet, ImpossibleEvidenceError, Space, TooLargeError, im
from credal.im import InferentialModel, samples
from tests.im.support import PRIORS, exact_contours, random_model
from tests.support import seeds

from_family = InferentialModel.from_family


def sequences(table, size):
    """Every sequence of draws, and the table of their probabilities."""
    drawn = list(product(range(table.shape[1]), repeat=size))
    return drawn, table[:, drawn].prod(2)


@pytest.mark.parametrize("kind", PRIORS)
def test_a_sample_from_a_table_matches_exact_arithmetic(kind):
    for seed in seeds(4):
        table, prior, interest = random_model(seed, kind)
        drawn, joint = sequences(table, 2 if table.shape[1] > 3 else 3)
        model = InferentialModel(table, prior, interest, reduce=False)
        contours = exact_contours(joint, prior, interest)
        for at, sample in enumerate(drawn):
            if at in contours:
                assert model.observe(list(sample)).contour == pytest.approx(contours[at], abs=1e-9)
            else:
                with pytest.raises(ImpossibleEvidenceError):
                    model.observe(list(sample))


@pytest.mark.parametrize("kind", PRIORS)
def test_a_total_matches_every_sequence(kind):
    grid, prior = [0, 0.25, 0.5, 0.75, 1], PRIORS[kind](np.random.default_rng(1), 5)
    drawn, joint = sequences(stats.binom.pmf(range(3), 2, np.array(grid)[:, None]), 3)
    whole, model = InferentialModel(joint, prior), from_family(stats.binom, grid, prior, n=2)
    for at in np.flatnonzero(prior.upper() @ joint):
        expected = whole.observe(at).contour
        assert model.observe(drawn[at]).contour == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("size", [2, 30, 3_000])
@pytest.mark.parametrize("informed", [False, True])
def test_totals_with_known_laws(size, informed):
    grid, alternate = 0.5 + np.linspace(-0.6, 0.6, 21) / size**0.5, np.arange(size) % 2
    prior = CredalSet.from_possibility(np.linspace(0.1, 1, 21)) if informed else None
    counts, successes, waits = alternate, 1 + 5 * alternate, 6 * alternate
    for family, fixed, sample, total in [
        (stats.poisson, {}, counts, im.poisson(counts, grid, prior)),
        (stats.binom, {"n": 7}, successes, im.binomial(successes.sum(), 7 * size, grid, prior)),
        (
            stats.nbinom,
            {"n": 3},
            waits,
            from_family(stats.nbinom, grid, prior, n=3 * size).observe(waits.sum()),
        ),
    ]:
        result = from_family(family, grid, prior, **fixed).observe(sample)
        assert result.contour == pytest.approx(total.contour, abs=1e-9)


def test_a_family_that_underflows_is_still_exponential():
    decay, sample = np.arange(1, 50) / 10, np.arange(20) % 3
    model = from_family(stats.planck, decay, CredalSet.vacuous(49))
    total = from_family(stats.nbinom, 1 - np.exp(-decay), CredalSet.vacuous(49), n=20)
    expected = total.observe(sample.sum()).contour
    assert model.observe(sample).contour == pytest.approx(expected, abs=1e-9)


def test_a_support_that_moves_is_no_exponential_family():
    model = from_family(stats.randint, range(2, 9), CredalSet.vacuous(7), low=0)
    expected = [(5 / high) ** 3 * (high >= 5) for high in range(2, 9)]  # the law of the maximum
    assert model.observe([0, 4, 1]).contour == pytest.approx(expected)


def test_an_outlier_that_is_not_listed_counts_in_the_total():
    grid, sample = np.arange(1, 60) / 20, [0] * 99 + [120]
    model = from_family(stats.poisson, grid)
    assert 120 not in model.outcomes.labels
    assert model.observe(sample).contour == pytest.approx(
        im.poisson(sample, grid).contour, abs=1e-9
    )
    with pytest.raises(ValueError, match="the sample lies beyond its upper end"):
        model.observe([120, 130])


def test_a_nuisance_is_profiled_out():
    grid = list(product([0.5, 1, 2], [1, 3]))
    prior, first = CredalSet.from_possibility([0.4, 1, 0.7]), [a for a, _ in grid]
    drawn, joint = sequences(np.array([stats.betabinom.pmf(range(4), 3, *ab) for ab in grid]), 4)
    expected = InferentialModel(joint, prior, first).observe(drawn.index((0, 3, 1, 0)))
    result = from_family(stats.betabinom, grid, prior, first, n=3).observe([0, 3, 1, 0])
    assert result.contour == pytest.approx(expected.contour, abs=1e-9)


@pytest.mark.parametrize("size", [3, 9])
@pytest.mark.parametrize("prior", [None, CredalSet.from_possibility([0.5, 1, 0.7, 0.2, 0])])
def test_simulation_is_on_request_and_within_its_error(size, prior, monkeypatch):
    model = from_family(stats.betabinom, [0.25, 0.5, 1, 2, 4], prior, n=5, b=1)
    sample = [0, 4, 2] * (size // 3)
    exact = model.observe(sample, draws=10)
    assert not exact.error.any()
    monkeypatch.setattr(samples, "MAX_STEPS", 0)
    with pytest.raises(TooLargeError, match="pass draws="):
        model.observe(sample)
    result = model.observe(sample, draws=20_000)
    assert (abs(result.contour - exact.contour) <= result.error).all()
    assert 0 < result.error.max() < 0.02
    assert (model.observe(sample, draws=20_000).contour == result.contour).all()


def test_a_precise_prior_needs_no_list_of_samples():
    grid, sample = [0.5, 1, 2], np.arange(200) % 11
    model = from_family(stats.betabinom, grid, CredalSet.precise([0.2, 0.3, 0.5]), n=10, b=1)
    fits = [stats.betabinom.logpmf(sample, 10, a, 1).sum() for a in grid]
    posterior = special.softmax(fits + np.log([0.2, 0.3, 0.5]))
    expected = [posterior[posterior <= mass].sum() for mass in posterior]
    assert model.observe(sample).contour == pytest.approx(expected, rel=1e-9)


def test_the_forms_of_a_sample():
    table = [[0.4, 0.3, 0.2, 0.1], [0.1, 0.4, 0.1, 0.4]]
    expected = InferentialModel(table).observe([1, 3, 1]).contour
    named = InferentialModel(table, outcomes=list("abcd"))
    for sample in ["b", "d", "b"], ("b", "b", "d"), pd.Series(list("dbb")), np.array(list("bdb")):
        assert named.observe(sample).contour == pytest.approx(expected)
    pairs, rows = (
        InferentialModel(table, outcomes=Space.product(u=2, v=2)),
        [(0, 1), (1, 1), (0, 1)],
    )
    for sample in rows, np.array(rows), pd.DataFrame(rows, columns=["u", "v"])[["v", "u"]]:
        assert pairs.observe(sample).contour == pytest.approx(expected)
    one = named.observe("b").contour
    for same in pairs.observe([0, 1]), pairs.observe([(0, 1)]), named.observe(["b"]):
        assert same.contour == pytest.approx(one)


@pytest.mark.parametrize(
    ("sample", "error", "message"),
    [
        ([], ValueError, "y is empty"),
        ([1, 2.5], ValueError, "whole number, not 2.5"),
        (np.array([1, np.nan]), ValueError, "whole number, not nan"),
        ([[1, 2], [3, 4]], ValueError, "whole number"),
        ([6, 0], ImpossibleEvidenceError, "the sample has probability zero"),
        ([-1, 3], ImpossibleEvidenceError, "the sample has probability zero"),
    ],
)
def test_bad_samples(sample, error, message):
    with pytest.raises(error, match=message):
        from_family(stats.binom, [0.2, 0.5, 0.8], n=5).observe(sample)


def poisson_contour(total, mean):
    """The definition, summed over every count that matters."""
    counts = np.arange(int(4 * max(total, mean)) + 200)
    log_eta = special.xlogy(counts, mean) - mean - special.xlogy(counts, counts) + counts
    return stats.poisson.pmf(counts[log_eta <= log_eta[total] + 1e-9], mean).sum()


@pytest.mark.parametrize("counts", [0, [0, 0, 0], 1, [4, 7, 3, 6], [900, 1_100], [30_000]])
def test_a_poisson_contour_matches_its_definition(counts):
    result, total, n = im.poisson(counts), np.sum(counts), np.size(counts)
    assert result.estimate == pytest.approx(total / n)
    means = (total**0.5 + np.linspace(-6, 6, 23)).clip(0.01) ** 2
    expected = [poisson_contour(total, mean) for mean in means]
    assert result(means / n) == pytest.approx(expected, rel=1e-8)
    assert (result(0), result(np.inf)) == (total == 0, 0)
    for low, high in pickle.loads(pickle.dumps(result)).region(0.95):
        for end, outward in (low, -1e-8), (high, 1e-8):
            if end:
                assert poisson_contour(total, n * end * (1 - outward)) > 0.05
                assert poisson_contour(total, n * end * (1 + outward)) <= 0.05


@pytest.mark.parametrize("kind", PRIORS)
def test_poisson_validity_by_exact_sums(kind):
    grid, prior = np.array([0.2, 0.5, 1, 2.5]), PRIORS[kind](np.random.default_rng(2), 4)
    totals = np.arange(40)
    contours = np.array([im.poisson([total, 0, 0], grid, prior).contour for total in totals]).T
    mass, alphas = stats.poisson.pmf(totals, 3 * grid[:, None]), np.unique(contours)
    misses = (mass * (contours <= alphas[:, None, None])).sum(2)
    assert (prior.upper(misses) <= alphas + 1e-9).all()


def test_a_poisson_grid_may_start_at_zero_but_not_stop_short():
    assert im.poisson([0, 0], np.arange(50) / 10).region(0.9) == [(0, 1.2)]
    with pytest.raises(ValueError, match="lies beyond its upper end"):
        im.poisson([9, 12], np.arange(50) / 10)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ([[]], ValueError, "one count or a sequence"),
        ([[1, -2]], ValueError, "one is -2"),
        ([[1, 2.5]], ValueError, "one is 2.5"),
        ([[1, np.nan]], ValueError, "NaN"),
        ([3, [-1, 2]], ValueError, "a rate cannot be negative"),
        ([3, [1, np.inf]], ValueError, "infinite"),
        ([1e15], TooLargeError, "limit"),
        ([3, [0], CredalSet.vacuous(1)], ImpossibleEvidenceError, "probability zero"),
    ],
)
def test_bad_counts(arguments, error, message):
    with pytest.raises(error, match=message):
        im.poisson(*arguments)
