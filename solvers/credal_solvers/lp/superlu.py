"""Sparse LU factorisation by SciPy's SuperLU, which must not be given a singular matrix.

SuperLU carries on after a zero pivot. It then calls BLAS with negative sizes, and BLAS complains on
the process's standard output. So the matrix is regularised first.
"""

from typing import Any

import numpy as np

# About 50 eps: large enough to survive cancellation, and small enough for refinement to correct.
RIDGE = 1e-14
# The minimum degree ordering takes quadratic time on a row with this many times the square root of
# the order in nonzeros. COLAMD, which otherwise fills more, sets such rows aside.
DENSE_ROW = 10


def regularised_lu(square: Any, quasidefinite: bool = False) -> Any:
    """The factors of a matrix in which one entry of each row and column has grown by `RIDGE`.

    Those entries are the diagonal if it has no zero, so that a positive semidefinite matrix becomes
    definite (Tikhonov regularisation). Otherwise they are a maximum transversal (Duff 1981). A
    singular matrix thus gets factors with tiny pivots, and solutions that are huge.

    Args:
        square: A SciPy sparse array.
        quasidefinite: Whether it is symmetric and positive semidefinite, but for a border whose
            own block is negative definite. That spares pivoting (Vanderbei 1995).

    Returns:
        SciPy's `SuperLU` object, or None if the matrix is not finite or is singular by its pattern.
    """
    from scipy.sparse.csgraph import maximum_bipartite_matching
    from scipy.sparse.linalg import splu

    square = square.tocsc(copy=True)
    square.eliminate_zeros()
    columns = partners = np.arange(square.shape[0])
    if not square.diagonal().all():
        partners = maximum_bipartite_matching(square.T, perm_type="column")
    if (partners < 0).any() or not np.isfinite(square.data).all():
        return None
    column = np.repeat(columns, np.diff(square.indptr))
    square.data[square.indices == partners[column]] *= 1 + RIDGE
    try:
        if not quasidefinite:
            return splu(square)
        has_dense_row = np.diff(square.indptr).max() > DENSE_ROW * len(columns) ** 0.5
        ordering = "COLAMD" if has_dense_row else "MMD_AT_PLUS_A"
        return splu(square, ordering, 0.0, 1, 1, {"SymmetricMode": True})
    except RuntimeError:  # a pivot underflowed
        return None
