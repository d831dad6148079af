"""Rows that other rows imply, beside rare outcomes and in sets of one point."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from credal import CredalSet
from credal.errors import SureLossError
from credal_solvers.lp.program import Program
from credal_solvers.lp.solve import solve_counts


def bell(n, reach):
    density = np.exp(-(np.linspace(-reach, 0.9 * reach, n) ** 2) / 2)
    return density / density.sum()


def margins(k):
    return np.vstack([np.kron(np.eye(k), np.ones(k)), np.kron(np.ones(k), np.eye(k))])


@pytest.mark.parametrize("reach", [6, 11])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_table_with_rare_margins_has_frechet_bounds(reach, form, monkeypatch):
    k = 12
    down, across = bell(k, reach), bell(k, reach - 1)[::-1]
    totals = np.append(down, across)
    with monkeypatch.context() as patch:
        patch.delattr(Program, "exactly")  # settling it needs no exact LP
        table = CredalSet.from_previsions(form(margins(k)), totals, totals)
    for i, j in (0, 0), (0, 6), (6, 6), (11, 1):
        assert table.upper({k * i + j}) == pytest.approx(min(down[i], across[j]), rel=1e-9, abs=0)
    assert table.lower(margins(k)) == pytest.approx(totals, rel=1e-9, abs=0)
    assert np.outer(down, across).ravel() in table


def test_a_conflict_among_rare_bins_is_not_taken_for_rounding():
    p = bell(30, 11)
    events = np.vstack([np.eye(30), np.arange(30) < 2])
    totals = np.append(p, (p[0] + p[1]) * (1 + 1e-9))
    with pytest.raises(SureLossError) as error:
        CredalSet.from_previsions(events, totals, totals)
    assert {0, 1, 30} <= set(error.value.conflict)


def test_small_bounds_that_are_met_together_take_few_programs():
    p = bell(60, 11)
    tails, before = np.tri(60).T[1:], solve_counts["exact"]
    band = CredalSet.from_previsions(tails, 0.9 * (tails @ p), tails @ p)
    assert solve_counts["exact"] - before <= 4
    assert list(band.bounds({59})) == pytest.approx([0.9 * p[-1], p[-1]], rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", [293, 362, 403])
def test_a_minimiser_meets_the_rows_that_others_imply(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(6, 25))
    p, rare = rng.dirichlet(np.ones(n)), rng.integers(1, 3)
    p[:rare] = rng.random(rare) * 10 ** -rng.uniform(3, 6.5, rare)
    p /= p.sum()
    events = np.vstack([rng.random((rng.choice([n, 2 * n, 3 * n]), n)) < 0.5, np.eye(n)[:rare]])
    lower = events @ p
    upper = np.where(rng.random(len(lower)) < rng.choice([0, 0.5, 1]), lower, np.inf)
    model = CredalSet.from_previsions(events, lower, upper)
    gambles = np.vstack([np.eye(n)[0], -np.eye(n)[0], rng.normal(size=n)])
    members = model.argmin(gambles)
    assert model.contains(members).all()
    assert (members * gambles).sum(1) == pytest.approx(model.lower(gambles), rel=2e-9, abs=0)


@pytest.mark.parametrize("seed", range(6))
def test_typed_bounds_that_leave_one_point_give_that_point(seed):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(10**4, np.full(25, 1 / 25)) * 10**5
    counts[:2] += [counts[1] - 3, 3 - counts[1]]
    events = rng.random((90, 25)) < 0.5
    model = CredalSet.from_previsions(events, events @ counts / 10**9)
    assert model.upper({1}, exact=True) == model.lower({1}, exact=True) == Fraction(3, 10**9)
    assert model.contains(model.argmin(rng.normal(size=(3, 25)))).all()


def test_a_conditional_bound_takes_no_program_for_the_least_evidence():
    rng = np.random.default_rng(0)
    events, f = rng.random((4, 12)) < 0.5, rng.integers(1, 9, 12)
    prior = CredalSet.from_previsions(events, 0.2, 0.7)
    likelihood = rng.integers(1, 10, 12) / 10
    posterior, before = prior.update(likelihood), solve_counts.total()
    found = posterior.lower(f)
    assert solve_counts.total() - before == 1
    assert found == pytest.approx(float(posterior.lower(f, exact=True)), rel=1e-9)


@pytest.mark.parametrize(("reach", "equal"), [(3, False), (3, True), (6, True)])
def test_a_long_histogram_is_one_point(reach, equal, monkeypatch):
    p = bell(3200, reach)
    with monkeypatch.context() as patch:
        patch.delattr(Program, "basis")  # settling it needs no LP
        model = CredalSet.from_previsions(sparse.eye_array(len(p)), p, p if equal else None)
    for outcome in 0, int(p.argmax()):
        assert list(model.bounds({outcome})) == pytest.approx([p[outcome]] * 2, rel=1e-9, abs=0)
    assert model.argmin({0}) in model


def test_a_long_histogram_keeps_a_real_gap_and_a_real_excess():
    p, bins = bell(600, 3), sparse.eye_array(600, 601)
    short, long = p * (1 - 1e-11), p * (1 + 1e-11)
    for upper in None, short:
        gap = CredalSet.from_previsions(bins, short, upper).upper({600})
        assert gap == pytest.approx(1e-11, rel=1e-4, abs=0)
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(bins, long, long)


@pytest.mark.parametrize("blocks", [1, 3, 12])
def test_many_sparse_equalities_with_several_totals(blocks):
    p = bell(600, 3)
    events = np.vstack([np.eye(600), np.kron(np.eye(blocks), np.ones(600 // blocks))])
    totals = events @ p
    model = CredalSet.from_previsions(sparse.csr_array(events), totals, totals)
    assert model.argmin({0}) == pytest.approx(p, rel=1e-9, abs=0)
    totals[-1] *= 1 + 1e-10
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(sparse.csr_array(events), totals, totals)
