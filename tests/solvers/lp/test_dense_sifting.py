"""Sifting by the compiled simplex method, against exact arithmetic and known bounds."""

import numpy as np
import pytest

from credal import CredalSet
from credal_solvers.lp import dense_sifting, solver_choice
from credal_solvers.lp.polytope import solve_counts
from tests import oracle
from tests.support import seeds


@pytest.fixture(autouse=True)
def kernel(monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("seed", seeds(4))
def test_any_program_may_be_sifted(kind, seed, monkeypatch):
    for name in "SIFTING_WIDTH", "SIFTING_RATIO":
        monkeypatch.setattr(solver_choice, name, 0)
    monkeypatch.setattr(dense_sifting, "STRETCHES", 2)
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 8)
    (gambles, lower), queries = kind(rng, n, rng.integers(1, 6)), oracle.queries(rng, n, 6)
    if oracle.exact_lower(gambles, lower, queries[0]) is None:
        return
    m = CredalSet.from_previsions(gambles, lower)
    for f in queries:
        oracle.assert_close(m.lower(f), oracle.exact_lower(gambles, lower, f), abs(f).max())


def test_moments_on_a_fine_grid_need_no_second_stage():
    grid = np.arange(10_001) / 10_000
    m = CredalSet.from_previsions([grid, grid**2], [0.4, 0.2], [0.4, 0.2])
    before = solve_counts["refined"]
    # The extremes lie on {0, 0.5} and on {1/3, 1} (Markov and Krein), of which 1/3 is off the grid.
    assert list(m.bounds(grid**3)) == pytest.approx([0.1, 0.9 / 27 + 0.1], rel=1e-7)
    assert solve_counts["refined"] == before


def test_a_run_of_similar_gambles_is_solved_from_warm_starts(monkeypatch):
    grid, sifted, solve = np.arange(2001) / 2000, [], dense_sifting.solve
    monkeypatch.setattr(dense_sifting, "solve", lambda *job: sifted.append(1) or solve(*job))
    m, levels = CredalSet.from_previsions([grid], 0.25, 0.25), grid[1000:1040]
    # Markov's inequality is attained.
    assert m.upper(grid >= levels[:, None], workers=1) == pytest.approx(0.25 / levels, rel=1e-9)
    assert len(sifted) <= 2
