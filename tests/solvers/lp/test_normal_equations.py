"""Each way of solving the normal equations agrees with the dense formula."""

import numpy as np
import pytest

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.lp import normal_equations
from credal_solvers.lp.normal_equations import NormalEquations
from credal_solvers.lp.superlu import regularised_lu
from tests.support import seeds

# Rows, columns, the share of nonzeros, and how many rows and columns are full.
SHAPES = {
    "wide": (20, 50, 1, 0),
    "tall": (90, 12, 1, 0),
    "sparse": (300, 400, 0.003, 0),
    "filled": (300, 400, 0.05, 0),
    "bordered": (300, 400, 0.003, 2),
    "filled and bordered": (300, 400, 0.05, 2),
    "tall and sparse": (1500, 200, 0.01, 1),
    "split": (400, 400, 0.003, 36),
}


def matrix_of(rng, height, width, density, full):
    kept = (rng.random((height, width)) < density) | np.eye(height, width, dtype=bool)
    kept[:full] = kept[:, width - full :] = True
    return rng.uniform(1, 2, kept.shape) * rng.choice([-1, 1], kept.shape) * kept


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", seeds(2))
def test_the_solution_is_that_of_the_dense_system(shape, seed):
    matrix = matrix_of(rng := np.random.default_rng(seed), *SHAPES[shape])
    (height, width), normal = matrix.shape, NormalEquations(Matrix.of(matrix).entries, matrix.shape)
    for _ in range(2):
        weights, y = rng.uniform(0.1, 10, width), rng.normal(size=height)
        diagonal = rng.uniform(0.1, 10, height) * (np.arange(height) >= 5)
        right = matrix @ (weights * (y @ matrix)) + diagonal * y
        np.testing.assert_allclose(normal.factorised(weights, diagonal)(right), y, atol=1e-8)


@pytest.mark.parametrize("shape", ["wide", "sparse", "filled", "bordered", "split"])
@pytest.mark.parametrize("seed", seeds(3))
def test_dependent_rows_give_no_ordinary_solution(shape, seed):
    matrix = matrix_of(np.random.default_rng(seed), *SHAPES[shape])
    matrix[-1] = matrix[0] - matrix[7] / 3
    (height, width), normal = matrix.shape, NormalEquations(Matrix.of(matrix).entries, matrix.shape)
    y = normal.factorised(np.ones(width), np.zeros(height))(np.eye(height)[-1])
    assert not abs(y).max() < 1e9


@pytest.mark.parametrize("block", [(400, 55), (150, 150)], ids=["short rows", "long rows"])
def test_a_dense_block_in_a_sparse_matrix(block):
    rng, matrix = np.random.default_rng(0), np.eye(400, 800, 400)
    matrix[: block[0], : block[1]] = rng.normal(size=block)
    normal, y = NormalEquations(Matrix.of(matrix).entries, matrix.shape), rng.normal(size=400)
    assert isinstance(normal.matrix, np.ndarray)
    found = normal.factorised(np.ones(800), np.zeros(400))(matrix @ (y @ matrix))
    np.testing.assert_allclose(found, y, atol=1e-8)


@pytest.mark.parametrize("seed", seeds(30))
def test_any_blend_of_short_and_long_rows_solves_several_columns(seed):
    rng = np.random.default_rng(seed)
    width = rng.integers(150, 300)
    height, density = int(width * rng.uniform(0.8, 3.3)), rng.choice([0.003, 0.02, 0.06])
    matrix = matrix_of(rng, height, width, density, rng.choice([0, 2]))
    long = rng.random(height) < rng.choice([0, 0.1, 0.3])
    matrix[long] = rng.normal(size=(long.sum(), width))
    weights, y = rng.uniform(0.1, 10, width), rng.normal(size=(height, 3))
    diagonal = rng.uniform(0.1, 10, height) * (np.arange(height) >= 5)
    right = ((matrix * weights) @ matrix.T + np.diag(diagonal)) @ y
    solve = NormalEquations(Matrix.of(matrix).entries, matrix.shape).factorised(weights, diagonal)
    np.testing.assert_allclose(solve(right), y, atol=1e-7)
    np.testing.assert_allclose(solve(right[:, 0]), y[:, 0], atol=1e-7)


def test_a_full_row_whose_products_cancel_at_first_fills_nothing_later(monkeypatch):
    size, found = 600, []
    matrix = np.vstack([np.ones(size), np.diff(np.eye(size), axis=0)])
    monkeypatch.setattr(
        normal_equations,
        "regularised_lu",
        lambda square, kind: found.append(regularised_lu(square, kind)),
    )
    normal = NormalEquations(Matrix.of(matrix).entries, matrix.shape)
    for weights in np.ones(size), np.linspace(1, 2, size):
        normal.factorised(weights, np.ones(size))
    assert [factors.L.nnz <= 3 * size for factors in found] == [True, True]


@pytest.mark.parametrize("height, width", [(2000, 2000), (4000, 1000)])
def test_random_sparse_rows_get_dense_factors(height, width, monkeypatch):
    monkeypatch.setattr(normal_equations, "elimination_order", pytest.fail)
    matrix = matrix_of(rng := np.random.default_rng(0), height, width, 0.003, 1)
    normal, y = NormalEquations(Matrix.of(matrix).entries, matrix.shape), rng.normal(size=height)
    found = normal.factorised(np.ones(width), np.ones(height))(matrix @ (y @ matrix) + y)
    np.testing.assert_allclose(found, y, atol=1e-8)


def test_many_equalities_get_no_dense_factors_past_the_limit(monkeypatch):
    monkeypatch.setattr(normal_equations, "MOST_DENSE_ORDER", 500)
    monkeypatch.setattr(normal_equations, "_dense", pytest.fail)
    matrix = matrix_of(rng := np.random.default_rng(0), 800, 200, 0.02, 0)
    matrix = matrix[matrix.any(axis=1)]  # an empty equality has no factors
    normal, x = NormalEquations(Matrix.of(matrix).entries, matrix.shape), rng.normal(size=200)
    diagonal = np.where(np.arange(len(matrix)) < 250, 1.0, 0.0)
    y = normal.factorised(np.ones(200), diagonal)(matrix @ x)
    np.testing.assert_allclose(y @ matrix, x, atol=1e-6)


@pytest.mark.parametrize("spread", [1, 1e8])
def test_conjugate_gradients_give_way_to_factors_only_if_they_fail(spread, monkeypatch):
    matrix = matrix_of(rng := np.random.default_rng(0), 600, 1800, 0.003, 0)
    normal, y = NormalEquations(Matrix.of(matrix).entries, matrix.shape), rng.normal(size=600)
    weights, calls, factorised = spread ** rng.random(1800), [], normal.factorised
    monkeypatch.setattr(normal, "factorised", lambda *args: calls.append(1) or factorised(*args))
    found = normal.iterated(weights, np.ones(600))(matrix @ (weights * (y @ matrix)) + y)
    np.testing.assert_allclose(found, y, atol=1e-5)
    assert len(calls) == (spread > 1)
