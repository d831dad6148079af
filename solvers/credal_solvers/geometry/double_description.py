"""Extreme rays and facets of cones, exactly, by cddlib's double description method.

See Fukuda and Prodon (1996). cddlib holds the GIL and ignores Ctrl-C, so all but tiny jobs run in a
child process, which executes this file.
"""

import math
import pickle
import sys
from fractions import Fraction
from typing import Any

Rows = list[list[Fraction]]

# A job runs in this process if it cannot have more than this many rays, dimensions, or bits in a
# number.
SMALL_JOB_RAYS, SMALL_JOB_WIDTH, SMALL_JOB_BITS = 2000, 30, 256
INSTALL_HINT = (
    "vertices and halfspaces need pycddlib, which is the extra `cdd` of credal-sets. Install "
    "cddlib's headers (apt install libcdd-dev libgmp-dev, or brew install cddlib gmp), "
    "then run: pip install pycddlib"
)


def rays(rows: Rows, equal: list[int], seconds: float) -> tuple[Rows, Rows]:
    """The extreme rays of `{x : rows x >= 0}`, with equality at `equal`, and a basis of its lines.

    By duality, the rays of generators are the facets of their cone, and the lines its equalities.
    Raises `TimeoutError` after `seconds`.
    """
    import importlib.util
    import subprocess

    if importlib.util.find_spec("cdd") is None:
        raise ImportError(INSTALL_HINT)
    bits = max(max(abs(v.numerator), v.denominator) for row in rows for v in row).bit_length()
    width = len(rows[0])
    small = width <= SMALL_JOB_WIDTH and bits <= SMALL_JOB_BITS
    if small and _most_rays(len(rows) - len(equal), width) <= SMALL_JOB_RAYS:
        return _rays(rows, equal)
    try:
        child = subprocess.run(
            [sys.executable, "-P", __file__],
            input=pickle.dumps((rows, equal)),
            capture_output=True,
            timeout=None if math.isinf(seconds) else seconds,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    if child.returncode:
        raise RuntimeError(f"cddlib failed: {child.stderr.decode()[-500:]}")
    return pickle.loads(child.stdout)


def _most_rays(inequalities: int, width: int) -> int:
    """McMullen's (1970) upper bound theorem, at the worst dimension that the cone can have."""
    return max(2 * math.comb(max(inequalities - (d + 1) // 2, 0), d // 2) for d in range(width))


def _rays(rows: Rows, equal: list[int]) -> tuple[Rows, Rows]:
    import cdd.gmp

    table: Any = [[0, *row] for row in rows]
    matrix = cdd.gmp.matrix_from_array(table, lin_set=equal, rep_type=cdd.RepType.INEQUALITY)
    found = cdd.gmp.copy_generators(cdd.gmp.polyhedron_from_matrix(matrix))
    lines, results = found.lin_set, list(enumerate(found.array))
    extreme = [list(row[1:]) for i, row in results if i not in lines and any(row[1:])]
    return extreme, [list(row[1:]) for i, row in results if i in lines]


if __name__ == "__main__":
    sys.set_int_max_str_digits(0)  # pycddlib passes numbers as text
    pickle.dump(_rays(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
