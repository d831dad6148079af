"""Which bounds the other statements tighten, to what, and which statements do it.

A bound is coherent if some member attains it. One LP for each bound would decide that, but one
member often attains many bounds, so each solution is tried against all that are still open.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from credal.assessments.checking.clique_bets import CliqueBets, CliqueMeasures
from credal.assessments.checking.column_coherence import tighter_values
from credal.assessments.checking.extension import williams_program
from credal.assessments.checking.reasons import reasons
from credal.assessments.checking.verdicts import Tightening
from credal.assessments.checking.zero_layers import ZeroLayers
from credal.common.progress import Progress
from credal.junction_tree.program import BATCH_PAYOFFS
from credal_solvers.arithmetic.rationals import EPS, Array, floats
from credal_solvers.arithmetic.rounding import tolerance
from credal_solvers.arithmetic.tolerances import CANCELLATION_RTOL, COHERENCE_RTOL, RTOL
from credal_solvers.lp.certificate import RESIDUAL_RTOL
from credal_solvers.lp.program import operators
from credal_solvers.runtime.parallel import Workers

# A point shows that a conditional bound is attained only if it gives the condition this much.
MIN_CONDITION_MASS = 1e-6
BOUNDS_PER_BATCH = 64
# Small cliques are taken together, up to about this many columns.
GROUP_COLUMNS = 256
# A sweep minimises this many objectives at a time, each the sum of a few bets. Fewer would be too
# few for the solver's short cut in single precision.
SWEEP_OBJECTIVES, MIN_SUMMED, MAX_SUMMED = 4, 2, 16
DINKELBACH_STEPS = 20


def tightenings(
    layers: ZeroLayers, indices: Sequence[int], eps: float, workers: Workers, progress: Progress
) -> Iterator[Tightening]:
    """The bounds that are not attained. The statements have these indices, and avoid loss."""
    bets = layers.bets
    if isinstance(bets, CliqueBets):
        values = _BoundChecker(layers, eps, workers, progress).run()
    else:
        values = tighter_values(layers, eps, progress)
    for bet, value in values.items():
        yield Tightening(
            indices[bets.owner[bet]],
            bets.side(bet),
            float(bets.bounds[bet]) if eps else bets.bounds[bet],
            value,
            partial(_reasons, layers, indices, bet, value, eps),
        )


def _reasons(layers: ZeroLayers, indices: Sequence[int], *bound: Any) -> tuple[int, ...]:
    return tuple(indices[at] for at in reasons(layers, *bound))


class _BoundChecker:
    """Settles each bet: its bound is attained, or has a tighter value.

    Signs are folded in, so that every bound is a lower one.
    """

    def __init__(
        self, layers: ZeroLayers, eps: float, workers: Workers, progress: Progress
    ) -> None:
        assert isinstance(layers.measures, CliqueMeasures)
        self._layers, self._bets = layers, layers.measures.bets
        self._program = layers.measures.program()
        self._eps, self._workers, self._progress = eps, workers, progress
        bets = self._bets
        self._bounds = bets.sign * floats(bets.bounds)
        self._ranges = _ranges(bets)
        rounding = tolerance(eps) * np.maximum(self._ranges, abs(self._bounds))
        self._tolerance = np.maximum(self._ranges * (eps and COHERENCE_RTOL), rounding)
        self._gambles, self._sizes = operators(bets.gambles.entries, bets.gambles.shape)
        self._conditions = operators(bets.conditions.entries, bets.conditions.shape)[0]
        self._size = max(1, min(BOUNDS_PER_BATCH, BATCH_PAYOFFS // bets.marginals.width))
        self._open = np.ones(len(bets), bool)
        self._values: dict[int, Any] = {}
        precise = bets.equalities(np.ones(len(bets), bool))
        self._close(precise | np.roll(precise, 1))

    def run(self) -> dict[int, Any]:
        """The tighter values, by bet."""
        bets = self._bets
        if self._eps:
            # Bets on nearby columns share their subtrees, and have neighbouring optima.
            homes = np.array(bets.homes, np.intp)
            homes = np.where(homes < 0, -1, bets.marginals.starts[homes] // GROUP_COLUMNS)
            conditional = np.array([given is not None for _, given in bets.uses], bool)
            for home in np.unique(homes):
                if home >= 0:
                    self._sweep(np.flatnonzero(homes == home))
                for kind, settle in (False, self._unconditional), (True, self._dinkelbach):
                    for few in self._batches(
                        np.flatnonzero((homes == home) & (conditional == kind))
                    ):
                        settle(few)
        for condition in np.unique(bets.condition[self._open]):
            self._charnes_cooper(
                condition, np.flatnonzero(self._open & (bets.condition == condition))
            )
        return self._values

    def _batches(self, bets: Array) -> Iterator[Array]:
        """A few at a time, without those that have been settled in the meantime."""
        while len(bets := bets[self._open[bets]]):
            yield bets[: self._size]
            bets = bets[self._size :]

    def _close(self, bets: Array) -> None:
        self._progress.advance(int(self._open[bets].sum()))
        self._open[bets] = False

    def _objectives(self, bets: Array) -> Array:
        return _dense(self._gambles[bets]) * self._bets.sign[bets, None]

    def _sweep(self, bets: Array) -> None:
        """Minimise random sums of bets, for as long as each solve attains at least one bound."""
        random = np.random.default_rng(0)
        while len(bets := bets[self._open[bets]]) >= MIN_SUMMED * SWEEP_OBJECTIVES:
            summed = min(len(bets), self._size) // SWEEP_OBJECTIVES
            summed = max(MIN_SUMMED, min(MAX_SUMMED, summed))
            chosen = random.permutation(bets)[: summed * SWEEP_OBJECTIVES]
            conditions = _dense(self._conditions[self._bets.condition[chosen]])
            rows = self._objectives(chosen) - self._tightened(chosen, 0.05)[:, None] * conditions
            rows /= abs(rows).max(axis=1, keepdims=True).clip(1e-300)  # or squares could overflow
            norms = np.linalg.norm(rows, axis=1).clip(1e-300)
            rows *= (random.uniform(1, 2, len(chosen)) / norms)[:, None]
            objectives = rows.reshape(SWEEP_OBJECTIVES, summed, -1).sum(axis=1)
            self._close_attained(self._program.members(objectives, self._workers))
            if (~self._open[bets]).sum() < SWEEP_OBJECTIVES:
                return

    def _tightened(self, bets: Array, share: float) -> Array:
        """The bounds, tightened by a share of their gambles' ranges."""
        return self._bounds[bets] + share * self._ranges[bets]

    def _gaps(self, points: Array) -> tuple[Array, Array, Array]:
        """By bet and point: the expectation, the size of its terms, and the condition's mass."""
        mass, bounds = (self._conditions @ points.T)[self._bets.condition], self._bounds[:, None]
        gaps = self._bets.sign[:, None] * (self._gambles @ points.T) - bounds * mass
        return gaps, self._sizes @ points.T + abs(bounds) * mass, mass

    @cached_property
    def _interior_slack(self) -> Array:
        """Each bet's expectation at an interior point, or zero if it is always tight."""
        gaps, sizes, _ = self._gaps(self._program.polytope.interior[None])
        return gaps * (gaps > RESIDUAL_RTOL * sizes)

    def _close_attained(self, points: Array) -> None:
        """Settle every bound that one of these points attains, if that point counts as a member.

        It counts if moving `COHERENCE_RTOL` of the way to the interior would end its violations.
        """
        gaps, sizes, mass = self._gaps(points)
        allowance = np.where(
            self._interior_slack > 0,
            COHERENCE_RTOL * self._interior_slack - EPS * sizes,
            CANCELLATION_RTOL * sizes,
        )
        attained = (abs(gaps) + EPS * sizes <= self._tolerance[:, None] * mass) & (
            mass > MIN_CONDITION_MASS
        )
        self._close(attained @ (gaps + allowance >= 0).all(axis=0))

    def _minimise(self, objectives: Array, rtol: float = RTOL) -> tuple[Array, Array]:
        values, points = self._program.minimise(objectives, True, rtol, self._workers)
        self._close_attained(points[np.isfinite(values)])
        return values, points

    def _record(self, bets: Array, values: Array, rtol: float = RTOL) -> None:
        """Settle the bets whose float values are clearly at their bounds, or clearly not."""
        gaps, allowed = values - self._bounds[bets], self._tolerance[bets]
        error = rtol * abs(values)
        loose = (gaps - error > allowed) & self._open[bets]
        for bet, value in zip(bets[loose].tolist(), values[loose].tolist(), strict=True):
            self._values[bet] = int(self._bets.sign[bet]) * value + 0.0
        self._close(bets[loose | (gaps + error <= allowed)])

    def _unconditional(self, bets: Array) -> None:
        self._record(bets, self._minimise(self._objectives(bets))[0])

    def _dinkelbach(self, bets: Array) -> None:
        """Conditional bounds by Dinkelbach's (1967) iteration, on the unconditional program.

        It starts just inside the bound, so that its first point tends to attain a coherent one.
        Bounds whose conditions can be too rare for it stay open. The method is explained in
        `credal_solvers.optimise.dinkelbach`.
        """
        gambles = self._objectives(bets)
        conditions = _dense(self._conditions[self._bets.condition[bets]])
        guesses = self._tightened(bets, 1e-3)
        least = np.full(len(bets), np.nan)
        going = np.arange(len(bets))
        for step in range(DINKELBACH_STEPS):
            f, given, guess = gambles[going], conditions[going], guesses[going]
            values, points = self._minimise(f - guess[:, None] * given, rtol=0.5)
            mass = np.einsum("ij,ij->i", given, points)
            usable = self._open[bets[going]] & np.isfinite(values) & (mass > MIN_CONDITION_MASS)
            if not step and usable.any():
                _, first, place = np.unique(
                    self._bets.condition[bets[usable]], return_index=True, return_inverse=True
                )
                least[usable] = self._minimise(given[usable][first], rtol=0.5)[0][place] / 2
            usable &= least[going] > MIN_CONDITION_MASS
            noise = CANCELLATION_RTOL * (
                np.einsum("ij,ij->i", abs(f), points) / mass.clip(MIN_CONDITION_MASS) + abs(guess)
            )
            root = usable & (2 * abs(values) + noise <= RTOL * abs(guess) * least[going])
            self._record(bets[going[root]], guess[root])
            further = usable & ~root & (values != 0)
            going = going[further]
            guesses[going] = np.einsum("ij,ij->i", f, points)[further] / mass[further]
            if not len(going):
                return

    def _charnes_cooper(self, condition: int, group: Array) -> None:
        """Bounds that share a condition, by the conditioned program, and exactly if in doubt."""
        bets = self._bets
        program = williams_program(self._layers, bets.givens[condition], self._eps)[0]
        for rtol in (RTOL, COHERENCE_RTOL / 2) if self._eps else ():
            for few in self._batches(group):
                values = program.minimise(self._objectives(few), False, rtol, self._workers)[0]
                self._record(few, values, rtol)
        for bet in group[self._open[group]].tolist():
            sign = int(bets.sign[bet])
            value = program.minimise_exactly(sign * bets.gamble(bet, exact=True))
            if value - sign * bets.bounds[bet] > Fraction(self._tolerance[bet]):
                self._values[bet] = float(sign * value) if self._eps else sign * value
            self._close(np.array([bet]))


def _dense(rows: Any) -> Array:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def _ranges(bets: CliqueBets) -> Array:
    """Each gamble's range where its bet is on. For a sum over cliques, that of the widest piece."""
    row, column, value, _ = bets.gambles.entries
    finite = bets.marginals.finite[column]
    row, value = row[finite], value[finite]
    on = np.bincount(bets.conditions.row)[bets.condition]
    full = (np.bincount(row, minlength=len(bets)) == on) & (len(bets.marginals.cliques) == 1)
    low, high = np.where(full, np.inf, 0), np.where(full, -np.inf, 0)
    np.minimum.at(low, row, value)
    np.maximum.at(high, row, value)
    return high - low
