"""The set of distributions of the next observation."""

import numpy as np

from credal.errors import CredalError, TooLargeError
from credal.idm.cells import CountTable
from credal.sets.base import CredalSet

# The most distinct records times cells for a belief function, which lists each record's cells.
MAX_FOCAL_ENTRIES = 2**24


def next_observation(cells: CountTable) -> CredalSet:
    """One set, or with `by` a batch that has a set on the other axes for each group."""
    space, by = cells.space, cells.by
    if cells.gaps:
        if by:
            raise CredalError("predictive() does not cover missing values together with by=")
        return _belief(cells)
    sizes = np.bincount(cells.group, cells.shapes)[cells.group]
    p = np.divide(cells.shapes, sizes, out=cells.uniform.copy(), where=sizes > 0)
    epsilon = cells.free / cells.totals
    if not by:
        return CredalSet.contamination(p, epsilon[0], space=space)
    others = [name for name in space.variables if name not in by]
    if space.constraints or not others:
        raise ValueError("predictive with by= needs a complete table with a further axis")
    rows = np.array([p[group.cells] for group in cells.groups])
    return CredalSet.contamination(rows, epsilon, space=space.coarsen(*others)[0])


def _belief(cells: CountTable) -> CredalSet:
    """Each record puts its mass on the cells that it could be in, and the prior on all of them."""
    gaps, seen = cells.gaps, np.flatnonzero(cells.shapes)
    assert gaps is not None
    if (len(gaps.counts) + len(seen)) * len(cells.counts) > MAX_FOCAL_ENTRIES:
        raise TooLargeError(
            f"with missing values, predictive() allows {MAX_FOCAL_ENTRIES:,} distinct records "
            "times cells: take the marginal() of fewer axes first"
        )
    labels = list(cells.space.labels)
    masses = {frozenset([labels[at]]): cells.shapes[at] for at in seen}
    masses[frozenset(labels)] = cells.free[0]
    for record, count in enumerate(gaps.counts):
        event = frozenset(labels[at] for at in gaps.cells_of(record))
        masses[event] = masses.get(event, 0) + count
    shares = {event: mass / cells.totals[0] for event, mass in masses.items() if mass}
    return CredalSet.from_masses(shares, cells.space)
