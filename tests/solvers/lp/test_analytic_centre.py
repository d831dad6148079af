"""Newton's method on large sparse cones, and exact proofs on a few of their rows."""

import numpy as np
import pytest
from scipy.optimize import linprog

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.lp import analytic_centre, emptiness, facial_reduction
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Empty, Polytope
from credal_solvers.lp.program import Program
from tests.support import seeds

WIDTH = 300


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(facial_reduction, "MANY_ENTRIES", 100)
    monkeypatch.setattr(emptiness, "LOCAL_ENTRIES", 100)


def chain(*extra):
    """`x[i] >= 1.01 x[i + 1]`, and further rows given by column."""
    rows = np.eye(WIDTH - 1 + len(extra), WIDTH) - 1.01 * np.eye(WIDTH - 1 + len(extra), WIDTH, 1)
    rows[WIDTH - 1 :] = [[row.get(j, 0) for j in range(WIDTH)] for row in extra] or 0
    return rows


def test_the_centre_is_inside():
    rows, equal = chain(), np.arange(WIDTH - 1) % 7 == 0
    point = analytic_centre.centre(Matrix.of(rows).entries, equal, np.ones(WIDTH)).point
    assert (point > 0).all() and (rows[~equal] @ point > 1e-6).all()
    assert abs(rows[equal] @ point).max() < 1e-14 * point.max()


def test_a_few_rows_that_force_zeros_are_found():
    rows = chain({252: 1, 250: -1})
    _, collapse = analytic_centre.centre(
        Matrix.of(rows).entries, np.zeros(WIDTH, bool), np.ones(WIDTH)
    )
    assert collapse.strain.argmax() >= 250 and not collapse.dead[:250].any()
    assert Polytope(Cone.cut(Matrix.of(rows))).support.tolist() == [True] * 250 + [False] * 50


def test_dependent_equalities():
    rows = chain({10: 1, 12: -1.0201})
    polytope = Polytope(Cone.cut(Matrix.of(rows), np.isin(np.arange(WIDTH), [10, 11, WIDTH - 1])))
    expected = 1 / sum(1.01**-i for i in range(WIDTH))
    assert polytope.minimise(np.eye(1, WIDTH))[0] == pytest.approx(expected, rel=1e-9)


def test_emptiness_is_proved_from_the_rows_concerned():
    rows = Matrix.of(chain({2: 1, 0: -1}))
    with pytest.raises(Empty) as error:
        Polytope(Cone(Matrix.identity(WIDTH), rows, np.zeros(WIDTH, bool), np.arange(WIDTH) == 0))
    multipliers = error.value.multipliers
    assert np.flatnonzero(multipliers).tolist() == [0, 1, WIDTH - 1]
    assert (multipliers >= 0).all() and (rows.T.dot(multipliers) <= -np.eye(1, WIDTH)[0]).all()


@pytest.mark.parametrize("seed", seeds(5))
def test_one_search_finds_all_that_typed_partitions_pin(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    cells, p = rng.integers(3, size=(6, 40)), np.append(rng.integers(1, 50, 38), [0, 0])
    cells[0, 38:] = 3  # no cell of the first partition holds the last two outcomes
    events = np.vstack([cells == cell for cell in range(3)])
    rows, f = p.sum() * events - (events @ p)[:, None], rng.normal(size=40)
    monkeypatch.setattr(Program, "exactly", lambda *_: pytest.fail("an LP was solved exactly"))
    polytope = Polytope(Cone.cut(Matrix.of(rows)))
    assert polytope.support.tolist() == [True] * 38 + [False] * 2
    expected = linprog(f, -rows, np.zeros(18), np.ones((1, 40)), [1]).fun
    assert polytope.minimise(f[None])[0] == pytest.approx(expected, rel=1e-9)
