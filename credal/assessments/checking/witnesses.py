"""A screen for pairs of experts who plainly agree, on all the pairs of a panel at once.

A distribution that gives each bet a positive expectation shows that there is no loss, sure or
partial. It is sought by mirror descent with momentum (Nemirovski and Yudin 1983) on the squares of
the bets' shortfalls. A pair for which none is found is left to a program.
"""

from collections.abc import Sequence

import numpy as np

from credal.assessments.checking.clique_bets import CliqueBets
from credal.assessments.checking.methods import bets_for
from credal.assessments.statements import Statement
from credal.junction_tree.cache import is_small
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

# The most payoffs of all the experts' tables, and of the pairs that descend together.
SCREENED_PAYOFFS, PAYOFFS_AT_ONCE = 8_000_000, 500_000
# With each bet scaled to a largest term of one, the descent aims at an expectation of AIM. It
# accepts one above MARGIN, which is far above the rounding of its sum.
AIM, MARGIN = 0.004, 1e-7
STEPS, STEP_SIZE, MOMENTUM = 100, 2.0, 0.9


def agreeing(
    space: Space, statements: Sequence[Statement], groups: Sequence[Sequence[int]], pairs: Array
) -> Array:
    """A mask of those `pairs` of `groups` of statements, one a row, that are shown to agree."""
    shown = np.zeros(len(pairs), bool)
    if len(pairs) <= len(groups) or (tables := _tables(space, statements, groups)) is None:
        return shown
    count = max(1, PAYOFFS_AT_ONCE // (2 * tables[0].size))
    for first in range(0, len(pairs), count):
        some = tables[pairs[first : first + count]]
        shown[first : first + count] = _have_witnesses(some.reshape(len(some), -1, some.shape[-1]))
    return shown


def _tables(
    space: Space, statements: Sequence[Statement], groups: Sequence[Sequence[int]]
) -> Array | None:
    """The payoffs by group, bet and outcome, or None if they are too many. Sure gains pad them."""
    if space.continuous or not is_small(space):
        return None
    if 2 * len(groups) * max(map(len, groups)) * len(space) > SCREENED_PAYOFFS:
        return None
    heard = sorted(set().union(*groups))
    bets = bets_for(space, [statements[at] for at in heard])
    if not isinstance(bets, CliqueBets) or len(bets.marginals.cliques) > 1:
        return None
    if (entries := bets.rows.entries).clipped:
        return None
    rows, units = np.zeros(bets.rows.shape), np.zeros(len(bets))
    np.maximum.at(units, entries.row, entries.size)
    rows[entries.row, entries.column] = entries.value / units[entries.row]
    owners = np.array(heard)[bets.owner]
    own = [rows[np.isin(owners, group)] for group in groups]
    tables = np.ones((len(groups), max(1, *map(len, own)), rows.shape[1]))
    for table, payoffs in zip(tables, own, strict=True):
        table[: len(payoffs)] = payoffs
    return tables


def _have_witnesses(tables: Array) -> Array:
    """For each table, whether a distribution was found that gives each row a clear gain."""
    found, open_ = np.zeros(len(tables), bool), np.arange(len(tables))
    logs, velocity = np.zeros((2, len(tables), tables.shape[2]))
    for _ in range(STEPS):
        ahead = logs + MOMENTUM * velocity
        masses = np.exp(ahead - ahead.max(axis=1, keepdims=True))
        gains = (tables @ masses[..., None])[..., 0] / masses.sum(axis=1, keepdims=True)
        velocity = MOMENTUM * velocity + STEP_SIZE * ((AIM - gains).clip(0)[:, None] @ tables)[:, 0]
        logs += velocity
        if (done := gains.min(axis=1) > MARGIN).any():
            found[open_[done]] = True
            open_, tables, logs, velocity = (a[~done] for a in (open_, tables, logs, velocity))
        if not len(open_):
            break
    return found
