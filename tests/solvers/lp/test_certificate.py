"""The certificate refuses wrong answers, whichever solver gives them."""

import numpy as np
import pytest

from credal import CredalSet
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope
from credal_solvers.lp.solver_choice import SolverChoice
from tests import oracle
from tests.support import seeds

FAULTS = {
    "the answer for another cost": lambda x, y, rng: (np.roll(x, 1, 1), np.roll(y, 1, 1)),
    "a point that is not optimal": lambda x, y, rng: (np.roll(x, 1, 1), y),
    "seven digits": lambda x, y, rng: (x * (1 + 1e-7 * rng.normal(size=x.shape)), y),
    "small entries dropped": lambda x, y, rng: (x * (x > 1e-9), y * (abs(y) > 1e-9)),
    "NaN": lambda x, y, rng: (x * np.nan, y),
    "nothing": lambda x, y, rng: (0 * x, 0 * y),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", oracle.KINDS[:4])
@pytest.mark.parametrize("seed", seeds(2))
def test_a_faulty_solver_gives_no_wrong_bound(fault, kind, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    gambles, lower = kind(rng, 6, 8)
    model, queries = CredalSet.from_previsions(gambles, lower), oracle.queries(rng, 6, 12)
    propose = SolverChoice.propose
    monkeypatch.setattr(
        SolverChoice, "propose", lambda *given: FAULTS[fault](*propose(*given), rng)
    )
    for f, value in zip(queries, model.lower(queries), strict=True):
        oracle.assert_close(value, oracle.exact_lower(gambles, lower, f), abs(f).max())


def test_small_gains_in_many_columns_add_up(monkeypatch):
    """Each of 50 outcomes can have a hundredth of the first's mass, and alone gains too little."""
    polytope = Polytope(Cone.cut(Matrix.of(np.hstack([np.full((50, 1), 0.01), -np.eye(50)]))))
    cost, program = np.append(1, np.full(50, 1 - 3e-8)), polytope.solver.program
    x, y = np.eye(51, 1) / program.column_scale[0], np.eye(51, 1, -50)
    monkeypatch.setattr(SolverChoice, "propose", lambda *_: (x, y))
    assert polytope.minimise(cost[None])[0] == pytest.approx(1 - 1e-8, rel=1e-9, abs=0)


def test_rounding_in_a_reduced_cost_counts_where_the_evidence_may_vanish():
    """The rows give `p1 - p0 <= 1e-16 * p2`, so outcome 1 can have all of the evidence."""
    gambles = [[1, -1, 1, 0, -1], [0, 0, -0.99999999, 1, 0], [0, 0, 0, -1.00000001, 1]]
    assert CredalSet.from_previsions(gambles, [0, 0, 0]).condition({0, 1}).upper({1}) == 1


@pytest.mark.parametrize("bound", [0.1, 1 / np.pi])
def test_long_decimals_count_beside_a_computed_bound(bound):
    gambles = [[1, -1, 1, 0, -1], [0, 0, -0.99999999, 1, 0], [0, 0, 0, -1.00000001, 1], [0] * 5]
    model = CredalSet.from_previsions(np.c_[gambles, [0, 0, 0, -1]], [0, 0, 0, -bound])
    assert model.condition({0, 1}).upper({1}) == 1


def test_a_probability_that_only_a_product_of_decimals_forces():
    """The rows give `p1 >= p0 - p2` and `p2 <= (1 - 1e-16) * p0`."""
    gambles = [[0.99999999, 0, 0, -1], [0, 0, -1, 1.00000001], [-1, 1, 1, 0]]
    found = CredalSet.from_previsions(gambles, [0, 0, 0]).lower({1})
    assert found == pytest.approx(1e-16 / (3 - 1e-8), rel=1e-9, abs=0)


@pytest.mark.parametrize("unlikely", [1, 1e-18, 0])
@pytest.mark.parametrize("seed", seeds(12))
def test_rows_whose_product_nearly_cancels(seed, unlikely):
    rng = np.random.default_rng(seed)
    gap, gambles = rng.choice([-1e-8, 1e-8, 3e-8, -1e-10]), np.zeros((3, 6))
    gambles[:, :3] = np.round([[gap - 1, 1, 0], [0, -1 - gap, 1], [1, 0, -1]], 10)
    gambles[2, 3:] = rng.permutation([1, -1, rng.integers(-1, 2)])
    gambles *= rng.choice([-1, 1])
    weights, queries = np.repeat([unlikely, 1], 3), rng.choice([0.0, 1, 1, -1], (10, 6))
    model = CredalSet.from_previsions(gambles, np.zeros(3)).update(weights)
    for f, value in zip(queries, model.lower(queries), strict=True):
        expected = oracle.exact_lower(gambles, np.zeros(3), f, weights)
        oracle.assert_close(value, expected, float(f.min() < 0 < f.max()))
