"""A program whose comparisons became bounds has the solutions and bases of the one stated."""

import numpy as np
import pytest

from credal.representations.boxes import box_cone
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.lp.column_bounds import BoundedHighs
from credal_solvers.lp.highs import Highs
from credal_solvers.lp.program import Program
from tests.support import seeds


@pytest.mark.parametrize("seed", seeds(5))
def test_points_multipliers_and_bases_are_optimal(seed):
    rng, n = np.random.default_rng(seed), 60
    p, events = rng.dirichlet(np.ones(n)), 1.0 * (rng.random((3, n)) < 0.5)
    first, second = (
        box_cone(p * rng.choice([0, 0.5, 1], n), p * rng.choice([1, 2, 3], n)) for _ in range(2)
    )
    cone = (first & second).restricted(Matrix.of(events - 0.99 * (events @ p)[:, None]))
    program = Program(cone.rows, cone.equal, cone.total, np.ones(n + 2))
    stated, matrix = (program.entries, program.equal, n + 2), program.dense()
    bounded, plain = BoundedHighs.if_suited(*stated), Highs(*stated)
    for cost in rng.normal(size=(4, n + 2)):
        found, least = bounded.solve(cost), cost @ plain.solve(cost)[0]
        basis = bounded.basis()
        assert basis.sum() == len(matrix)
        for x, y in found, program.refined(cost, basis):
            assert [cost @ x, y[-1]] == pytest.approx([least, least])
            assert min(x.min(), (matrix @ x).min(), y[~program.equal].min()) > -1e-9
            assert (cost - y @ matrix).min() > -1e-9
