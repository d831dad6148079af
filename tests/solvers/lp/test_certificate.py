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
