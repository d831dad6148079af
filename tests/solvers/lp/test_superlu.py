"""Singular sparse matrices are factorised without a word from BLAS."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from credal_solvers.lp.program import factorised
from credal_solvers.lp.superlu import elimination_order, fills_in, regularised_lu
from tests.support import seeds

# BLAS buffers its messages, so they are seen only when a process ends.
SINGULAR = """
import numpy as np
from scipy import sparse
from credal_solvers.lp.program import factorised
from credal_solvers.lp.superlu import regularised_lu

rng = np.random.default_rng(0)
for _ in range(60):
    size = rng.integers(30, 400)
    rank = size // 2
    left, right = (
        sparse.csr_array(rng.integers(-1, 2, (size, rank)) * (rng.random((size, rank)) < 6 / rank))
        for _ in range(2)
    )
    used = np.flatnonzero(abs(left).sum(axis=1) * abs(right).sum(axis=1))
    left, right = 1.0 * left[used], 1.0 * right[used]
    factorised(left @ right.T)
    for solve in factorised(left @ left.T)[0], regularised_lu(left @ left.T, "quasidefinite").solve:
        assert abs(solve(rng.normal(size=len(used)))).max() > 1e10
"""


@pytest.mark.slow
def test_singular_matrices_print_nothing():
    done = subprocess.run([sys.executable, "-c", SINGULAR], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("seed", seeds(10))
def test_a_regular_matrix_is_solved_both_ways(seed):
    rng = np.random.default_rng(seed)
    square = rng.normal(size=(40, 40)) * (rng.random((40, 40)) < 0.1) + 9 * np.eye(40)
    square, x = square[rng.permutation(40)], rng.normal(size=40)
    solve, solve_transposed = factorised(sparse.csr_array(square))
    np.testing.assert_allclose(solve(square @ x), x, atol=1e-12)
    np.testing.assert_allclose(solve_transposed(square.T @ x), x, atol=1e-12)


@pytest.mark.parametrize(
    "square", [[[1, 1, 1], [1, 0, 0], [1, 0, 0]], [[1, 0], [0, 0]], [[1, np.nan], [0, 1]]]
)
def test_what_no_ridge_can_mend_is_refused(square):
    assert regularised_lu(sparse.csr_array(np.array(square, float))) is None


def test_a_shuffled_band_with_a_full_row_is_factorised_without_fill():
    size, rng = 500, np.random.default_rng(0)
    square = np.eye(size, k=1) + np.eye(size, k=-1)
    square[0] = square[:, 0] = 1
    shuffle = rng.permutation(size)
    square = sparse.csr_array((square + size * np.eye(size))[shuffle][:, shuffle])
    order = elimination_order(square)
    assert shuffle[order[-1]] == 0
    factors = regularised_lu(square[order][:, order], "quasidefinite")
    assert factors.L.nnz == sparse.tril(square).nnz


# For each kind of graph on the nodes `k`, some neighbours of each node.
GRAPHS = {
    "band": lambda k, rng: (k[:, None] - np.arange(8)).clip(0),
    "tree": lambda k, rng: np.column_stack([k // 3, k // 9]),
    "hubs": lambda k, rng: rng.integers(50, size=(len(k), 2)),
    "star": lambda k, rng: np.zeros((len(k), 1), int),
    "random": lambda k, rng: rng.integers(len(k), size=(len(k), 8)),
}


@pytest.mark.parametrize("kind", GRAPHS)
@pytest.mark.parametrize("seed", seeds(2))
def test_the_guess_at_fill_agrees_with_the_factors(kind, seed):
    rng, nodes, square = np.random.default_rng(seed), np.arange(600), 1000 * np.eye(600)
    square[nodes[:, None], GRAPHS[kind](nodes, rng)] += 1
    shuffled = rng.permutation(600)
    square = (square + square.T)[np.ix_(shuffled, shuffled)]
    order = elimination_order(sparse.csr_array(square))
    longest = np.count_nonzero(np.linalg.cholesky(square[np.ix_(order, order)]), axis=0).max()
    assert fills_in(sparse.csr_array(square), 180) == (longest >= 180) == (kind == "random")


def test_a_ladder_with_exponentially_many_dead_ends_is_factorised():
    """A depth-first search for a transversal may try all 2**60 ways down its rungs."""
    rungs = np.eye(120) + np.kron(np.eye(60, k=1), np.full((2, 2), 0.25))
    square = sparse.block_diag([rungs, np.eye(61) + np.eye(61, k=1)]).toarray()
    square[-1, [0, 1, 120, 180]] = 1, 1, 1, 0
    square, x = square[::-1].T, np.arange(181.0)
    found = regularised_lu(sparse.csr_array(square)).solve(square @ x)
    np.testing.assert_allclose(found, x, atol=1e-6)
