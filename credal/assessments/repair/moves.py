"""The least weighted change of bounds.

Only statements that have been seen in a conflict are worked on. Their repair is tried on all, and
any conflict that is left brings in more. That keeps the programs small and the other bounds as they
were. Every candidate is verified as `check` would, so the search itself need not be exact.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from credal.assessments.checking.bets import Bets
from credal.assessments.checking.clique_bets import CliqueBets
from credal.assessments.checking.column_bets import ColumnBets
from credal.assessments.checking.methods import bets_for
from credal.assessments.checking.spans import Span, distances, spans_of
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.assessments.repair.ladders import Ladders
from credal.assessments.repair.round_bounds import OUTWARD_SHARE, rounded_outward, simple_fraction
from credal.assessments.repair.search import MeasureSearch
from credal.assessments.repair.sharing import Mixture, evenest
from credal.assessments.statements import Quantity, Statement
from credal.common.progress import Progress
from credal.junction_tree.marginal_polytope import MarginalPolytope
from credal_solvers.arithmetic.rationals import EPS, Array, floats

# If the best measure fails the check, these shares of an interior measure are mixed in, in turn.
BLENDS = (0.0, 1e-9, 1e-6, 1e-3, 0.1, 1.0)
# The relative errors that a search's answer is assumed to have, tried in turn: that of several
# programs, of one, and of rounding alone. Zero means that no value is snapped to a round number.
LEAST_NOISE = 8 * EPS
NOISES = (1e-9, 1e-12, LEAST_NOISE, 0.0)
# Small problems are searched from more starts.
MAX_STARTS, START_BUDGET = 12, 10_000
# Up to this many slight moves are undone where possible.
MAX_UNDONE = 20
# A shared move that the usual rounding makes dearer is rounded this many times more finely.
FINER = 100
# Two costs within this share of each other differ only by the rounding of their sums.
COST_RTOL = 1e-12


def least_moved(
    bets: Bets, eps: float, fixed: Array, weights: Array, relative: bool, shared: bool = True
) -> tuple[list[Statement], bool]:
    """The statements with their bounds moved, and whether the change is proven least.

    Unless the move is `shared`, it may fall on any one of several parties that cost the same.
    """
    stated = bets.statements
    spans = spans_of(stated)
    costs = weights[bets.owner] / (distances(spans, list(bets.bounds)) if relative else 1)
    # Without conditions the problem is convex, and on cliques one program solves it at once.
    at_once = isinstance(bets, CliqueBets) and all(given is None for _, given in bets.uses)
    working, bounds, least = np.full(len(stated), at_once), bets.bounds.copy(), True
    suspects = working if at_once else _suspects(bets, bounds, eps)
    with Progress("Repairing statements", len(stated)) as progress:
        while suspects.any():
            if not at_once and working[suspects].all():
                suspects[:] = True
            working |= suspects
            own, chosen = np.flatnonzero(working[bets.owner]), np.flatnonzero(working).tolist()
            few = bets if working.all() else bets_for(bets.space, [stated[at] for at in chosen])
            part = _Subproblem(
                few, fixed[bets.owner[own]], costs[own], [spans[at] for at in own.tolist()], eps
            )
            bounds[own], least = part.repaired(shared)
            suspects = ~working if working.all() else _suspects(bets, bounds, eps)
            if not suspects.any():
                bounds[own] = part.trimmed(bounds[own])
                suspects = suspects if working.all() else _suspects(bets, bounds, eps)
            progress.advance(int((suspects & ~working).sum()))
    return _moved(bets, bounds), least


def _moved(bets: Bets, bounds: Array) -> list[Statement]:
    """The statements with these bounds, of which there is one for each bet."""
    statements = list(bets.statements)
    for bet in np.flatnonzero(bounds != bets.bounds).tolist():
        owner, side = bets.owner[bet], bets.side(bet)
        old = getattr(statements[owner], side)
        new = old + bounds[bet] if isinstance(old, Quantity) else bounds[bet]
        statements[owner] = statements[owner].replace(**{side: new})
    return statements


def _faults(bets: Bets, bounds: Array, eps: float) -> Iterator[Array]:
    """Masks of bets that, with these bounds, conflict or make a condition impossible.

    A condition that is impossible without any moved bound is no fault of the repair.
    """
    moved = bounds != bets.bounds
    bets = bets.restated(_moved(bets, bounds)) if moved.any() else bets
    active, ladders = np.ones(len(bets), bool), Ladders(bets, eps)
    while (layers := ZeroLayers.of(bets, eps, ladders.tightest(active))).loss:
        yield layers.loss.culprits
        active = active & ~layers.loss.culprits
    assert layers.measures is not None
    lost = active & ~layers.measures.reached(active)
    if lost.any() and (moved & active).any():
        lost = layers.bets.measures(eps, active & ~moved).reached(lost)
        if lost.any():
            yield lost | layers.measures.ruling_out(lost)


def _suspects(bets: Bets, bounds: Array, eps: float) -> Array:
    """A mask of the statements that have a part in some fault."""
    suspects = np.zeros(len(bets.statements), bool)
    for fault in _faults(bets, bounds, eps):
        suspects[bets.owner[fault]] = True
    return suspects


class _Subproblem:
    """Some statements, to be repaired by themselves. Arrays have an entry for each bet."""

    def __init__(
        self, bets: Bets, fixed: Array, costs: Array, spans: Sequence[Span], eps: float
    ) -> None:
        if isinstance(bets, ColumnBets):  # what agrees on some outcomes agrees on them all
            outcomes = bets.as_meant(eps).for_repair(eps, fixed, costs)
            marginals = MarginalPolytope(bets.space, bets.uses, outcomes=outcomes)
            bets = CliqueBets(marginals, bets.statements)
        assert isinstance(bets, CliqueBets)
        self._bets, self._costs, self._spans, self._eps = bets, costs, spans, eps
        self._convex = all(given is None for _, given in bets.uses)
        self._share = OUTWARD_SHARE if self._convex else 10 * OUTWARD_SHARE
        self._noises = NOISES[1:] if self._convex else NOISES  # a convex search is one program
        starts = int(np.clip(START_BUDGET // (len(bets.rows.values) + 1), 3, MAX_STARTS))
        # Bets whose conditions the fixed ones rule out need a measure of their own.
        self._layers: list[tuple[MeasureSearch, Array]] = []
        active = np.ones(len(bets), bool)
        while (active & ~fixed).any():
            search = MeasureSearch(bets, active, fixed, costs, eps)
            self._layers.append((search, search.best(starts)))
            active = active & ~search.reached

    def repaired(self, shared: bool) -> tuple[Array, bool]:
        """The new bounds, and whether they are proven nearest."""
        single = [[(1.0, x)] for _, x in self._layers]
        bounds, least = None, False
        for blend, noise in product(BLENDS, self._noises):
            if self._passes(trial := self._bounds(single, blend, noise)):
                bounds, least = trial, self._convex and not blend
                break
        if shared and (even := self._shared(bounds)) is not None:
            return even, self._convex
        if bounds is None:
            raise ArithmeticError("no repair passed the check: try method='drop'")
        return bounds, least

    def _shared(self, unshared: Array | None) -> Array | None:
        """The evenest bounds, if they pass the check and, once rounded, cost no more than others.

        They can fail the check because, with conditions, a mean of repairs need not be a repair.
        """
        mixtures = [evenest(search, x) for search, x in self._layers]
        budget = np.inf if unshared is None else (1 + COST_RTOL) * self._spent(unshared).sum()
        for fine, noise in product((False, True), self._noises):
            bounds = self._bounds(mixtures, 0.0, noise, fine)
            if unshared is not None and (bounds == unshared).all():
                break
            if self._spent(bounds).sum() <= budget and self._passes(bounds):
                return bounds
        return None

    def _spent(self, bounds: Array) -> Array:
        """What each bet's move costs."""
        return self._costs * abs(floats(bounds - self._bets.bounds))

    def _bounds(
        self, mixtures: Sequence[Mixture], blend: float, noise: float, fine: bool = False
    ) -> Array:
        """Round bounds that the measures agree with, up to a relative `noise` or else surely.

        If `fine`, they may be fractions such as 1/3, or have more digits. With conditions they get
        no more digits, since the rounding may be all that keeps a condition from being very rare.
        """
        share = self._share / FINER if fine and self._convex else self._share
        bets, bounds = self._bets, self._bets.bounds.copy()
        for (search, _), mixture in zip(self._layers, mixtures, strict=True):
            each = [search.means((1 - blend) * x + blend * search.interior) for _, x in mixture]
            means, sizes = np.average(each, axis=0, weights=[weight for weight, _ in mixture])
            for bet, mean, size in zip(search.movable.tolist(), means, sizes, strict=True):
                sign, doubt = int(bets.sign[bet]), (noise or LEAST_NOISE) * size
                bound, mean, span = sign * bounds[bet], sign * mean, self._spans[bet].signed(sign)
                if 0 < mean < noise / 1000 * bound:  # a mean this small is the solver's rounding
                    mean = doubt = 0.0
                if bound > mean + (doubt if noise else -doubt):
                    new = simple_fraction(mean, doubt) if fine and noise else None
                    if new is None:
                        new = rounded_outward(bound, mean, doubt, span, share, snap=noise > 0)
                    bounds[bet] = sign * min(new, bound)
        return bounds

    def _passes(self, bounds: Array) -> bool:
        return next(_faults(self._bets, bounds, self._eps), None) is None

    def trimmed(self, bounds: Array) -> Array:
        """Without the slight moves that the rounding of larger ones has made needless."""
        stated, costs = self._bets.bounds, self._spent(bounds)
        slight = np.flatnonzero((bounds != stated) & (costs < 2 * self._share * costs.sum()))
        for bet in slight[np.argsort(costs[slight])][:MAX_UNDONE]:
            trial = bounds.copy()
            trial[bet] = stated[bet]
            bounds = trial if self._passes(trial) else bounds
        return bounds
