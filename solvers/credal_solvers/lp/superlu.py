"""Sparse LU factorisation by SciPy's SuperLU, which must not be given a singular matrix.

SuperLU carries on after a zero pivot. It then calls BLAS with negative sizes, and BLAS complains on
the process's standard output. So the matrix is regularised first.
"""

from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# About 50 eps: large enough to survive cancellation, and small enough for refinement to correct.
RIDGE = 1e-14
# A row is dense if its nonzeros are this many times the square root of the order.
DENSE_ROW = 4
# SuperLU's arguments for taking every pivot from the diagonal, one column at a time.
WITHOUT_PIVOTING = 0.0, 1, 1, {"SymmetricMode": True}
# Its arguments for each kind of matrix. A symmetric one fills far less if pivots stay on the
# diagonal, which they do unless that entry is below a hundredth of its column's largest.
ARGUMENTS = {
    "general": (),
    "symmetric": ("MMD_AT_PLUS_A", 0.01, None, None, {"SymmetricMode": True}),
    "quasidefinite": ("NATURAL", *WITHOUT_PIVOTING),
}


def regularised_lu(square: Any, kind: str = "general") -> Any:
    """The factors of a matrix in which one entry of each row and column has grown by `RIDGE`.

    Those entries are the diagonal if it has no zero, so that a positive semidefinite matrix becomes
    definite (Tikhonov regularisation). Otherwise they are a maximum transversal (Duff 1981). A
    singular matrix thus gets factors with tiny pivots, and solutions that are huge.

    Args:
        square: A SciPy sparse array.
        kind: "general", "symmetric" or "quasidefinite". The last is positive semidefinite, but for
            a border whose own block is negative definite. That spares pivoting (Vanderbei 1995),
            and the rows are eliminated as they stand, so they should be in `elimination_order`.

    Returns:
        SciPy's `SuperLU` object, or None if the matrix is not finite or is singular by its pattern.
    """
    from scipy.sparse.linalg import splu

    square = square.tocsc(copy=True)
    square.eliminate_zeros()
    columns = partners = np.arange(square.shape[0])
    if not square.diagonal().all():
        partners = _transversal(square)
    if (partners < 0).any() or not np.isfinite(square.data).all():
        return None
    column = np.repeat(columns, np.diff(square.indptr))
    square.data[square.indices == partners[column]] *= 1 + RIDGE
    try:
        return splu(square, *ARGUMENTS[kind])
    except RuntimeError:  # a pivot underflowed
        return None


def _transversal(square: Any) -> Array:
    """For each column of a CSC array its row in a maximum matching, or -1.

    This is Dinic's maximum flow from a source through the columns and the rows to a sink. SciPy's
    `maximum_bipartite_matching` takes exponential time on the bases of long chains.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    n = square.shape[0]
    source, sink, partners = 2 * n, 2 * n + 1, np.full(n, -1)
    heads = np.concatenate([n + square.indices, np.full(n, sink), np.arange(n)]).astype(np.int32)
    starts = np.concatenate([square.indptr, square.nnz + np.arange(1, n + 1), [len(heads)] * 2])
    network = csr_array((np.ones_like(heads), heads, starts.astype(np.int32)), (sink + 1,) * 2)
    flow = maximum_flow(network, source, sink, method="dinic").flow.tocoo()
    matched = (flow.row < n) & (flow.data > 0)
    partners[flow.row[matched]] = flow.col[matched] - n
    return partners


def elimination_order(square: Any, border: int = 0) -> Array:
    """An order of a symmetric CSR array's rows in which its factors stay sparse.

    It is the minimum degree ordering (Liu 1985). Dense rows go last, since that method takes
    quadratic time on them. SciPy gives it only as a part of some matrix's factors.

    The order takes in a `border` of so many further rows. They go just before the dense rows, which
    might be dependent without them.
    """
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    pattern, dense = _without_dense_rows(square)
    dominant = pattern + len(dense) * eye_array(len(dense), format="csc")
    ranks = splu(dominant, "MMD_AT_PLUS_A", *WITHOUT_PIVOTING).perm_c
    return np.lexsort([np.pad(ranks, (0, border)), np.append(2 * dense, np.ones(border))])


def fills_in(square: Any, rows: float) -> bool:
    """A quick guess at whether a symmetric CSR array's factors have a full block of so many rows.

    Once a connected set of rows is eliminated, its neighbours form a full block (Rose, Tarjan and
    Lueker 1976). Half of the rows are tried in two orders: by degree, which suits graphs with hubs,
    and by reverse Cuthill-McKee, which suits bands and trees. A random graph fills in both.
    """
    from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

    pattern, dense = _without_dense_rows(square)

    def fills(order: Array) -> bool:
        early = np.isin(np.arange(len(dense)), order[: len(order) // 2])
        columns = pattern[:, early]
        labels = connected_components(columns[early], directed=False)[1]
        neighbours = columns @ (labels == np.bincount(labels).argmax()) > 0
        return bool(((neighbours & ~early) | dense).sum() >= rows)

    by_degree = np.argsort(np.diff(square.indptr), kind="stable")
    return fills(by_degree) and fills(reverse_cuthill_mckee(pattern, symmetric_mode=True))


def _without_dense_rows(square: Any) -> tuple[Any, Array]:
    """Ones at the nonzeros outside the dense rows and columns, and a mask of those rows."""
    from scipy.sparse import csc_array

    counts = np.diff(square.indptr)
    row, dense = np.arange(len(counts)).repeat(counts), counts > DENSE_ROW * len(counts) ** 0.5
    kept = ~(dense[row] | dense[square.indices])
    return csc_array((np.ones(kept.sum()), (row[kept], square.indices[kept])), square.shape), dense
