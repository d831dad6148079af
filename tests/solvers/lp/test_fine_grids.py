"""Moments over a fine grid, where a cold start takes a pivot for each column, and drifts."""

import numpy as np
import pytest
from scipy.optimize import linprog

from credal import CredalSet
from credal_solvers.lp.solve import solve_counts


def test_the_kernel_goes_on_from_a_rebuilt_tableau(monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")
    grid = np.linspace(-100, 100, 2000)
    moments, outcomes = np.array([grid, grid**2]), np.eye(2000)[900:1100]
    before = solve_counts["refined"]
    found = CredalSet.from_previsions(moments, [-5, 0], [5, 100]).upper(outcomes)
    assert solve_counts["refined"] == before
    rows = np.vstack([moments, -moments]), [5, 100, 5, 0], np.ones((1, 2000)), [1]
    expected = [-linprog(-f, *rows).fun for f in outcomes[::20]]
    assert found[::20] == pytest.approx(expected, rel=1e-7)
