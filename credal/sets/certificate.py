"""A proof of a lower expectation that can be checked without this library."""

from dataclasses import dataclass, field
from typing import Any

from credal.representations.base import Representation
from credal_solvers import lp
from credal_solvers.arithmetic.rationals import Array


@dataclass(frozen=True, eq=False)
class Certificate:
    """Why `lower` is the lower expectation of a gamble `f`.

    The set is `{image @ x : x >= 0, rows @ x >= 0}`, scaled to total one, with equality in the rows
    marked `equal`. The bound is attained, since `member @ f == lower`. Nothing is below it, since
    `image.T @ (f - lower) >= rows.T @ multipliers`, and only equalities have negative multipliers.

    For dense assessments `image` is the identity, and the rows are `gamble - lower` for each lower
    bound, then `upper - gamble` for each upper bound that differs from its lower one. The matrices
    of a large sparse set are SciPy sparse arrays.

    Examples:
        >>> import numpy as np
        >>> from credal import CredalSet
        >>> f = np.array([2, 0])
        >>> proof = CredalSet.from_previsions([[1, 0]], 0.25).certificate(f)
        >>> bool((f - proof.lower >= proof.rows.T @ proof.multipliers).all())
        True
    """

    lower: Any
    member: Array
    multipliers: Array
    rows: Any = field(repr=False)
    equal: Array = field(repr=False)
    image: Any = field(repr=False)


def certify(one: Representation, gamble: Array) -> Certificate:
    """The certificate for one set and one gamble, which is exact if that holds `Fraction`s."""
    exact = gamble.dtype == object
    proof = one.polytope.prove(gamble, exact)
    cone = proof.cone
    rows, image = (
        matrix.dense(exact) if exact else lp.program.operators(matrix.entries, matrix.shape)[0]
        for matrix in (cone.rows, cone.image)
    )
    return Certificate(proof.value, proof.point, proof.multipliers, rows, cone.equal.copy(), image)
