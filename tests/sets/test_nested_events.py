"""Computed bounds on nested events, which are settled without an LP, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import norm

from credal import Assessments, CredalSet, P, SureLossError
from credal_solvers.arithmetic.rationals import EPS, fractions
from credal_solvers.lp.polytope import solve_counts
from tests.support import seeds


def stated(form, events, low, high):
    if form == "assessments":
        sets = [set(np.flatnonzero(event).tolist()) for event in events]
        statements = [P(s).between(a, b) for s, a, b in zip(sets, low, high, strict=True)]
        return Assessments(events.shape[1], statements).credal_set()
    return CredalSet.from_previsions(
        sparse.csr_array(events) if form == "sparse" else events, low, high
    )


def ideal_cdf(rng, n):
    """With steps that are zero, or from 1e-12 to one, and a lower tail far below that."""
    steps = rng.random(n) * 10.0 ** rng.choice([0, 0, -6, -9, -11], n) + 1e-11
    steps *= rng.random(n) < 0.7
    steps[:3], steps[n // 2] = steps[:3] * 1e-20, 1
    steps = fractions(steps)
    return steps.cumsum() / steps.sum()


FORMS = ["dense", "sparse", "assessments"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", seeds(10))
def test_rounded_bounds_give_the_ideal_set(seed, form):
    rng, n = np.random.default_rng(seed), 24
    cdf, shifts = ideal_cdf(rng, n), rng.integers(0, 3, 2) * (seed % 2)
    low, high = (
        cdf[(np.arange(n) - shifts[0]).clip(0)],
        cdf[(np.arange(n) + shifts[1]).clip(0, n - 1)],
    )
    kept, order = rng.permutation(n)[: n - 3], rng.permutation(n)
    events, low, high = np.tri(n)[kept][:, order], low[kept], high[kept]
    noise = 1 + EPS * rng.integers(-2, 3, (2, len(kept)))
    noise[1] = np.where(low == high, noise[0], noise[1])
    rounded = np.sort((np.array([low, high], float) * noise).clip(0, 1), axis=0)
    ours, ideal = (
        stated(form, events, *rounded),
        CredalSet.from_previsions(events, low, high, exact=True),
    )

    gambles = np.vstack([np.eye(n), rng.normal(size=(4, n))])
    for found, expected in zip(ours.bounds(gambles), ideal.bounds(gambles), strict=True):
        np.testing.assert_allclose(found, expected.astype(float), rtol=1e-9, atol=40 * EPS)
    np.testing.assert_array_equal(ours.upper() > 0, ideal.upper() > 0)
    rare = events[high < 1e-15]
    np.testing.assert_allclose(ours.upper(rare), ideal.upper(rare).astype(float), rtol=1e-9)
    assert ours.contains(ours.argmin(gambles)).all()


@pytest.mark.parametrize("form", FORMS)
def test_a_normal_cdf_keeps_the_digits_of_its_steps_and_needs_no_exact_lp(form):
    n, before = 150, solve_counts["exact"]
    cdf = norm.cdf(np.linspace(-9, 9, n))
    lower, upper = stated(form, np.tri(n), cdf, cdf).bounds(np.eye(n))
    steps = np.diff(fractions(cdf), prepend=Fraction(0)).astype(float)
    clear = cdf < 1 - 1e-13
    np.testing.assert_allclose([lower[clear], upper[clear]], [steps[clear]] * 2, rtol=1e-9)
    assert not upper[1:][cdf[:-1] > 1 - 8 * EPS].any()
    assert solve_counts["exact"] == before


def test_another_statement_keeps_an_outcome_that_the_cdf_alone_would_not():
    n = 30
    cdf = norm.cdf(np.linspace(-9, 9, n))
    gambles = np.vstack([np.tri(n), 2 * np.eye(n)[-1]])
    credal_set = CredalSet.from_previsions(gambles, [*cdf, 2e-17 / 3], [*cdf, np.inf])
    assert credal_set.lower({n - 1}) >= 1e-17 / 3 * (1 - 1e-9)


@pytest.mark.parametrize("fall", [1e-3, 1e-13])
def test_a_cdf_that_falls_by_more_than_rounding_is_a_sure_loss(fall):
    cdf = norm.cdf(np.linspace(-9, 9, 30))
    cdf[-2] -= fall
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(np.tri(30), cdf, cdf)


def test_a_typed_step_is_kept_among_float32_bounds():
    cdf = np.append(norm.cdf(np.linspace(-5, -1, 20)).astype(np.float32), [0.3, 0.3000001, 1])
    credal_set = CredalSet.from_previsions(np.tri(23), cdf, cdf)
    assert credal_set.lower({21}) == pytest.approx(1e-7, rel=1e-9)


def test_one_minus_a_cdf_is_no_sure_loss():
    """Its last values are a few machine epsilons, and one of them is `EPS` itself."""
    n = 300
    tails = 1 - norm.cdf(np.linspace(-9, 9, n))
    assert EPS in tails
    credal_set = stated("dense", 1 - np.tri(n), tails, tails)
    assert credal_set.lower({150}) == pytest.approx(tails[149] - tails[150], rel=1e-9)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shift", [0, 0.2])
@pytest.mark.parametrize("least, most", [(0.9, 1.1), (1, 1.1), (1, 1)])
def test_events_outside_the_chain_need_no_exact_lp(form, shift, least, most):
    n, before = 100, solve_counts["exact"]
    x = np.linspace(-9, 9, n)
    p = np.diff(norm.cdf(x), prepend=0)
    p[x > 1] = -np.diff(norm.sf(x), prepend=1)[x > 1]
    events = 1.0 * np.array([np.arange(n) % 3 == 1, abs(x) < 1, abs(x) > 5])
    for some in events[:2], events[1:]:
        low = np.append(norm.cdf(x - shift), least * (some @ p))
        high = np.append(norm.cdf(x + shift), most * (some @ p))
        ours = stated(form, np.vstack([np.tri(n), some]), low, high)
        assert ours.contains(ours.argmin(x)) and (shift or ours.lower(x) == pytest.approx(p @ x))
        if least == 1:
            np.testing.assert_allclose(ours.lower(some), some @ p, rtol=1e-9)
    assert shift or solve_counts["exact"] == before


@pytest.mark.parametrize("seed", seeds(10))
def test_rounded_bounds_beside_other_events_give_the_ideal_set(seed):
    rng, n = np.random.default_rng(seed), 24
    cdf, kept = ideal_cdf(rng, n), rng.permutation(n)[: n - seed % 3]
    others = rng.random((2, n)) < rng.choice([0.15, 0.5])
    values = others @ np.diff(cdf, prepend=Fraction(0))
    events, low = np.vstack([np.tri(n)[kept], others]), np.append(cdf[kept], values)
    high = np.append(cdf[kept], [values[0], 1])
    ours = CredalSet.from_previsions(events, low.astype(float), high.astype(float))
    ideal = CredalSet.from_previsions(events, low, high, exact=True)
    for found, expected in zip(ours.bounds(), ideal.bounds(), strict=True):
        np.testing.assert_allclose(found, expected.astype(float), rtol=1e-9, atol=40 * EPS)
    assert ours.lower(others[0]) == pytest.approx(float(values[0]), rel=1e-9, abs=0)


def test_an_event_outside_the_chain_may_conflict_with_it():
    cdf, odd = norm.cdf(np.linspace(-9, 9, 30)), np.arange(30) % 2
    least = odd @ np.diff(cdf, prepend=0) + 1e-12
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(np.vstack([np.tri(30), odd]), [*cdf, least], [*cdf, 1])


@pytest.mark.parametrize("share", [0.9, 1])
def test_a_rare_event_outside_the_chain_keeps_its_digits(share):
    x, before = np.linspace(-9, 9, 100), solve_counts["exact"]
    cdf, tails = norm.cdf(x), abs(x) > 7
    least = share * (norm.cdf(x[x < -7][-1]) + norm.sf(x[x <= 7][-1]))
    ours = CredalSet.from_previsions(np.vstack([np.tri(100), tails]), [*cdf, least], [*cdf, 1])
    assert solve_counts["exact"] == before
    assert ours.lower(tails) == pytest.approx(
        least / share, rel=1e-9 if share == 1 else 1e-4, abs=0
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", seeds(8))
def test_rounded_bounds_beside_outcomes_that_are_ruled_out_give_the_ideal_set(seed, form):
    rng, n = np.random.default_rng(seed), 24
    cdf = ideal_cdf(rng, n)
    out = (np.diff(cdf, prepend=0) == 0) & (rng.random(n) < 0.6)
    event, level = (~out, 1) if seed % 2 else (out, 0)
    events, shifted = np.vstack([np.tri(n), event]), (np.arange(n) + seed % 3).clip(0, n - 1)
    low, high = np.append(cdf, level), np.append(cdf[shifted], level)
    ours = stated(form, events, low.astype(float), high.astype(float))
    ideal = CredalSet.from_previsions(events, low, high, exact=True)
    gambles = np.vstack([np.eye(n), rng.normal(size=(4, n))])
    for found, expected in zip(ours.bounds(gambles), ideal.bounds(gambles), strict=True):
        np.testing.assert_allclose(found, expected.astype(float), rtol=1e-9, atol=40 * EPS)
    np.testing.assert_array_equal(ours.upper() > 0, ideal.upper() > 0)
    assert ours.certificate(gambles[-1]).lower == pytest.approx(ours.lower(gambles[-1]), rel=1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_an_outcome_that_is_ruled_out_of_a_band_needs_no_exact_lp(form):
    x, before = np.linspace(-9, 9, 150), solve_counts["exact"]
    events = np.vstack([np.tri(150), np.eye(150)[75]])
    ours = stated(form, events, [*norm.cdf(x - 0.3), 0], [*norm.cdf(x + 0.3), 0])
    assert ours.upper({75}) == 0 and solve_counts["exact"] == before
    assert ours.upper(x < x[75]) == pytest.approx(norm.cdf(x[74] + 0.3), rel=1e-9)
    assert ours.lower(x < x[75]) == pytest.approx(norm.cdf(x[75] - 0.3), rel=1e-9)
