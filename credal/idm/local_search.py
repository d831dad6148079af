"""A prior that is locally the best. It proves nothing, but gives a proof its starting point."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from credal.idm.family import Family
from credal_solvers.arithmetic.rationals import Array


def local_search(family: Family, logit: Callable[[Array], float], start: Array) -> Array:
    """The `t` at which `logit` is locally greatest: a coarse scan, then SLSQP (Kraft 1988)."""
    if not family.blocks:
        return start
    from scipy.optimize import minimize

    atoms = np.concatenate([block.atoms for block in family.blocks])
    member = np.array([np.isin(atoms, block.atoms) for block in family.blocks], float)
    totals = np.array([block.total for block in family.blocks]) @ member
    seen: dict[bytes, tuple[float, Array]] = {}

    def loss(shares: Array) -> float:
        shares = np.where(shares > 1e-11, shares, 0)
        if not (sums := member @ shares).all():
            return 30.0
        t = start.copy()
        t[atoms] = totals * shares / (sums @ member)
        if (key := t.tobytes()) not in seen:
            seen[key] = -math.asinh(min(max(logit(t), -1e12), 1e12)), t
        return seen[key][0]

    first = start[atoms] / totals
    best = min(_scan(first, member), key=loss)
    # Scale the loss to its range over the scan, which is tiny when the counts are large.
    losses = [value for value, _ in seen.values()]
    scale = min(max(np.ptp(losses), 1e-6), 1)
    for shares in [first] if best is first else [best, first]:
        if abs(loss(shares)) > math.asinh(750):  # a probability of 0 or 1 in floating point
            continue
        minimize(
            lambda shares: loss(shares) / scale,
            shares,
            method="SLSQP",
            jac="3-point",
            bounds=[(0, 1)] * len(atoms),
            constraints={"type": "eq", "fun": lambda v: member @ v - 1, "jac": lambda _: member},
            options={"ftol": 1e-10 / scale, "maxiter": 60},
        )
    return min(seen.values(), key=lambda entry: entry[0])[1]


def _scan(first: Array, member: Array) -> Iterator[Array]:
    """A point, the centre, and points on the way from the first to each vertex of each block."""
    yield first
    yield 1 / (member.sum(1) @ member)
    for block, atom in np.argwhere(member):
        vertex = first * (1 - member[block])
        vertex[atom] = 1
        for way in (1, 2 / 3, 1 / 3):
            yield (1 - way) * first + way * vertex
