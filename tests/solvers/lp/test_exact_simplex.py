"""Typed numbers, exact matrices, and the exact simplex method from any basis."""

from fractions import Fraction as F

import numpy as np
import pytest

from credal import CredalSet
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import fraction, fractions
from credal_solvers.lp.exact_lu import ExactLU
from credal_solvers.lp.exact_simplex import Simplex
from tests import oracle
from tests.support import seeds


@pytest.mark.parametrize(
    ("value", "typed"),
    [
        (0.1, F(1, 10)),
        (1 / 3, F(1, 3)),
        (-22 / 7, F(-22, 7)),
        (0.333333333333, F(333333333333, 10**12)),
        (0.1 + 0.2, F("0.30000000000000004")),
        (1e-300, F(1, 10**300)),
        (np.int64(2**62), F(2**62)),
        ("1/3", F(1, 3)),
    ],
)
def test_numbers_mean_what_was_typed(value, typed):
    assert fraction(value) == typed and fraction(value) * 4 == 4 * typed


def test_terms_that_cancel_keep_their_digits():
    difference = (
        Matrix.of([[0.5, 0.3]]) - Matrix.of([[0.499999999999, 0.1]]) - Matrix.of([[0, 0.2]])
    )
    assert difference.dense().tolist() == [[1e-12, 0]]


@pytest.mark.parametrize("seed", seeds(5))
def test_matrix_algebra_is_exact(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(-3, 4, (4, 5)) / 10, rng.integers(-3, 4, (5, 3)) / 7
    product = (Matrix.of(a) @ Matrix.of(b)).take([2, 0]).T
    assert product.dense(exact=True).tolist() == (fractions(a) @ fractions(b))[[2, 0]].T.tolist()


@pytest.mark.parametrize(("size", "density"), [(8, 0.5), (60, 0.03), (60, 0.1), (60, 0.9)])
@pytest.mark.parametrize("seed", seeds(2))
def test_square_systems_sparse_and_dense(size, density, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-9, 10, (size, size)) * (rng.random((size, size)) < density)
    matrix = rng.permutation(matrix + 1000 * np.eye(size, dtype=int)).astype(object)
    row, column = matrix.nonzero()
    square, right = (
        ExactLU(row, column, matrix[row, column], size),
        rng.integers(-5, 6, size).astype(object),
    )
    assert (matrix @ square.solve(right).fractions() == right).all()
    assert (square.solve_transposed(right).fractions() @ matrix == right).all()


@pytest.mark.parametrize("kind", [oracle.events, oracle.nearly_tight, oracle.wild])
@pytest.mark.parametrize("seed", seeds(10))
def test_the_simplex_method_from_a_random_basis(kind, seed):
    rng = np.random.default_rng(seed)
    n, m = 6, 9
    gambles, lower = kind(rng, n, m)
    rows = np.vstack([fractions(gambles) - fractions(lower)[:, None], fractions(np.ones(n))])
    f, basis = oracle.queries(rng, n, 3)[seed % 3], rng.permutation(n + m + 1) >= n
    optimum = Simplex(Matrix.of(rows), np.arange(m + 1) == m).solve(fractions(f), basis)
    expected = oracle.exact_lower(gambles, lower, f)
    assert optimum.value == (np.inf if expected is None else expected)


def test_refinement_alone_settles_a_band_that_spans_250_orders(monkeypatch):
    monkeypatch.delattr(Simplex, "_pivot")
    p = np.append(np.full(4, 0.25), 10.0 ** -np.arange(3, 250, 2.5))
    f = np.random.default_rng(0).normal(size=len(p))
    band = CredalSet.from_intervals(p / 2, 2 * p)
    assert band.certificate(f, exact=True).lower == band.lower(f, exact=True)
