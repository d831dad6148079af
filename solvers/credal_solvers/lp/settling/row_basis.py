"""Choosing rows that are independent in floats, and that span the others but for rounding."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from credal_solvers.arithmetic.matrix import Entries
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.normal_equations import NormalEquations

# No dense matrix of more entries than this is formed.
MAX_DENSE_ENTRIES = 9_000_000
# Beyond this many entries, the equalities' Gram matrix is much quicker to factorise than they are.
GRAM_ENTRIES = 20_000
# It has half their digits, so a pivot below this share of its row's length may be noise.
GRAM_PIVOT = 1e-5
# From this many sparse rows on, dependences are sought by inverse iteration.
SPARSE_ROWS = 500
# That iterates this many vectors, and so finds fewer dependences than this.
FEW_DEPENDENCES = 8

# The indices of the rows, and a function that solves with their Gram matrix for several columns.
Basis = tuple[Array, Callable[[Array], Array]]


def independent(rows: Any, priority: Array, least: float) -> Basis | None:
    """A basis among the rows of a dense or sparse array, or None if that would cost too much.

    Rows of high `priority` are preferred. A combination shorter than `least` is a dependence.
    """
    count, width = rows.shape
    if SPARSE_ROWS <= count < width + FEW_DEPENDENCES and not isinstance(rows, np.ndarray):
        with np.errstate(all="ignore"):
            if found := _by_inverse_iteration(rows, priority, least):
                return found
    if count * min(count, width) > MAX_DENSE_ENTRIES:
        return None
    return _by_pivoting(rows, priority, least)


def _by_inverse_iteration(rows: Any, priority: Array, least: float) -> Basis | None:
    """Find the least singular vectors, and leave out a row that weighs much in each null one."""
    from scipy.linalg import qr

    if not (solve := _gram_solver(rows)):
        return None
    vectors = np.random.default_rng(0).normal(size=(rows.shape[0], FEW_DEPENDENCES))
    for _ in range(3):
        if not np.isfinite(vectors := solve(vectors)).all():
            return None
        vectors = np.linalg.qr(vectors)[0]
    squares, turn = np.linalg.eigh((images := rows.T @ vectors).T @ images)
    null = vectors @ turn[:, squares <= max(least, GRAM_PIVOT) ** 2]
    if (nullity := null.shape[1]) == FEW_DEPENDENCES:
        return None
    if not nullity:
        return np.arange(rows.shape[0]), solve
    order = qr(null.T / priority, mode="r", pivoting=True)[1]
    kept = np.sort(order[nullity:])
    return (kept, solve) if (solve := _gram_solver(rows[kept])) else None


def _gram_solver(rows: Any) -> Callable[[Array], Array] | None:
    """By a sparse factorisation, unless that would be slow."""
    terms = rows.tocoo()
    normal = NormalEquations(Entries(terms.row, terms.col, terms.data, terms.data), rows.shape)
    if not normal.cheap:
        return None
    return normal.factorised(np.ones(rows.shape[1]), np.zeros(rows.shape[0]))


def _by_pivoting(rows: Any, priority: Array, least: float) -> Basis:
    """Rows that are further than `least` from the span of those before.

    They are chosen by QR factorisation with column pivoting (Businger and Golub 1965), or by the
    pivoted Cholesky factorisation of the Gram matrix, which gives the same `R`.
    """
    from scipy.linalg import cho_solve, lapack, qr

    (count, width), noise = rows.shape, np.zeros(rows.shape[0])
    if count * width <= GRAM_ENTRIES or count**2 > min(MAX_DENSE_ENTRIES, 25 * width**2):
        weighted = as_array(rows).T * priority
        triangle, order = qr(weighted, True, mode="raw", pivoting=True, check_finite=False)[1:]
    else:
        gram = as_array(rows @ rows.T)
        noise = GRAM_PIVOT * np.sqrt(gram.diagonal())
        triangle, order, rank, _ = lapack.dpstrf((gram * priority * priority[:, None]).T, 0.0)
        triangle, order = triangle[:rank], order - 1
    order = order[: len(triangle)]
    pivots = abs(triangle.diagonal()) / priority[order]
    rank = np.argmin(np.append(pivots > np.maximum(least, noise[order]), False))
    factor = triangle[:rank, :rank] / priority[order[:rank]], False
    return order[:rank], partial(cho_solve, factor, check_finite=False)


def as_array(matrix: Any) -> Array:
    """A NumPy or SciPy sparse array as a NumPy one."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
