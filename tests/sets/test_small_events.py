"""Thousands of statements on events of a few outcomes each."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from credal import CredalSet, SureLossError
from tests.support import seeds


def small_events(rng, count, n):
    """The events, a distribution of round numbers, and its round probabilities for them."""
    events = sparse.csr_array(1.0 * (rng.random((count, n)) < 4 / n))
    counts = rng.multinomial(10**6, np.full(n, 1 / n))
    return events, counts / 10**6, events @ counts / 10**6


def solved(f, events, lower, upper):
    """By `linprog`, in units that keep its tolerance from mattering."""
    n, rows = len(f), sparse.vstack([events, -events])
    return linprog(f / n, rows, n * np.append(upper, -lower), np.ones((1, n)), [n])


@pytest.mark.parametrize("width", [0, 0.2])
@pytest.mark.parametrize("seed", seeds(2))
def test_bounds_agree_with_linprog(seed, width):
    events, _, chances = small_events(rng := np.random.default_rng(seed), 600, 1500)
    stated, f = (events, chances * (1 - width), chances * (1 + width)), rng.normal(size=1500)
    assert CredalSet.from_previsions(*stated).lower(f) == pytest.approx(solved(f, *stated).fun)


@pytest.mark.parametrize("seed", seeds(2))
def test_a_statement_that_repeats_two_others_changes_nothing_unless_it_conflicts(seed):
    events, _, chances = small_events(rng := np.random.default_rng(seed), 600, 1500)
    f, events = rng.normal(size=1500), sparse.vstack([events, events[[0]] + events[[1]]])
    chances = np.append(chances, round(chances[0] + chances[1], 6))
    expected = solved(f, events, chances, chances).fun
    assert CredalSet.from_previsions(events, chances, chances).lower(f) == pytest.approx(expected)
    chances[-1] = round(chances[-1] + 1e-12, 12)
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(events, chances, chances)


@pytest.mark.parametrize("seed", seeds(2))
def test_more_equalities_than_outcomes_leave_their_point_or_none(seed):
    events, p, chances = small_events(np.random.default_rng(seed), 600, 100)
    np.testing.assert_allclose(CredalSet.from_previsions(events, chances, chances).upper(), p)
    chances[chances.argmax()] += 0.001
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(events, chances, chances)


@pytest.mark.parametrize("seed", seeds(3))
def test_a_sure_loss_names_a_few_rows_that_conflict_by_themselves(seed):
    events, _, chances = small_events(rng := np.random.default_rng(seed), 1000, 200)
    chances = chances * rng.uniform(0.5, 2, 1000)
    lower, upper = 0.95 * chances, 1.05 * chances
    with pytest.raises(SureLossError) as error:
        CredalSet.from_previsions(events, lower, upper)
    rows = list(error.value.conflict)
    assert len(rows) <= 200
    assert solved(np.zeros(200), events[rows], lower[rows], upper[rows]).status == 2
