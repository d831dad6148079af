"""The rates of an end in a pool, given an event, from the optimal solutions of linear programs.

The least mean of `f` given `G` is the `v` at which the pool's least `E(G (f - v))` is zero. A bound
on `E(g | B)` with multiplier `y` in a group of weight `w` then moves `v` at the rate

    w * y * P(B) / P(G),

summed over the groups that hear it. Where solutions tie, a tightening meets the greatest `y` and
escapes to the optimal point with the least rate, and a loosening does the reverse (Danskin 1967).
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from credal.assessments.pools import Pool
from credal.assessments.reasons.moves import Bound, End, Rates
from credal.assessments.reasons.multipliers import (
    GAMBLE,
    GIVEN,
    Objective,
    Optimum,
    Program,
    Unsettled,
)
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp.polytope import Polytope

# From an objective to the features' means at a point where it is least.
Oracle = Callable[[Objective], Array]


class LinearEnd:
    """An `End` of a pool's regular extension.

    Args:
        programs: One for each group of the pool.
        bounds: For each group, the bound of each of its bets.
        pool: The groups' weights.
        sign: 1 for the lower end and -1 for the upper.
        finest: The least relative change that is more than rounding.
        fallback: The same end, for a rate that depends on events of probability zero.

    Attributes:
        value: The end.

    Raises:
        Unsettled: At any time, if the programs do not give the rates.
    """

    def __init__(
        self,
        programs: Sequence[Program],
        bounds: Sequence[Sequence[Bound]],
        pool: Pool,
        sign: int,
        finest: float,
        fallback: End,
    ) -> None:
        self._bounds, self._pool, self._fallback = bounds, pool, fallback
        objective: Objective = {GAMBLE: Fraction(sign)}
        if programs[0].features[GIVEN][1] is not None:
            oracles = [lambda c, each=each: each.solve(c).means for each in programs]
            least = _least_ratio(oracles, [objective] * len(programs), pool.polytope)
            if least is None:
                raise Unsettled
            objective[GIVEN] = -least
        self._optima = [Optimum(program, objective, finest) for program in programs]
        values = np.array([optimum.value for optimum in self._optima], object)
        least = pool.polytope.minimise_exactly(values)[0]
        self.value = sign * (least - objective.get(GIVEN, 0))
        if any(0 < gap < finest * abs(self.value) for gap in np.diff(np.sort(values))):
            raise Unsettled
        self._weights = Polytope(pool.cone.restricted(Matrix.of((least - values)[None])))
        self._places: dict[Bound, list[tuple[int, int]]] = defaultdict(list)
        for group, own in enumerate(bounds):
            for bet, bound in enumerate(own):
                self._places[bound].append((group, bet))
        self._rates: dict[Bound, Rates] = {}

    def holders(self) -> Iterator[Bound]:
        for group in np.flatnonzero(self._weights.support).tolist():
            optimum = self._optima[group]
            greatest = optimum.multipliers[1]
            for bet, bound in enumerate(self._bounds[group]):
                if (optimum.proof[bet] and self._is_felt(optimum, bet)) or (
                    greatest[bet] > 0 and self._linear_rates(bound).matter
                ):
                    yield bound

    def _is_felt(self, optimum: Optimum, bet: int) -> bool:
        """Whether a bet in a group's proof is a reason.

        In a hull it is not if every optimal point of the group gives probability zero both to the
        query's condition and to the bet's. That group then attains the end only trivially.
        """
        conditions = GIVEN, optimum.program.condition[bet]
        return self._pool.weights is not None or any(
            optimum.lowest({at: -1})[at] for at in conditions
        )

    def rates(self, bound: Bound) -> Rates:
        found = self._linear_rates(bound)
        if found.tightened is not None:
            return found
        # A bound that cannot be tightened may still escape, by a condition of probability zero.
        for group, bet in self._places[bound]:
            optimum = self._optima[group]
            condition = optimum.program.condition[bet]
            if (
                optimum.multipliers[1][bet] == math.inf
                and optimum.lowest({condition: 1})[condition]
            ):
                return found
        return found._replace(tightened=self._fallback.rates(bound).tightened)

    def _linear_rates(self, bound: Bound) -> Rates:
        if bound not in self._rates:
            inward = self._least_rate(bound, tightened=False)
            self._rates[bound] = Rates(self._least_rate(bound, tightened=True), inward and -inward)
        return self._rates[bound]

    def _least_rate(self, bound: Bound, tightened: bool) -> Any:
        """The least rate at which the end moves in, over the optimal points.

        A tightened bound acts through its greatest optimal stakes, and a loosened one through its
        least. The rate is None if those are infinite.
        """
        tops: list[Objective] = [{} for _ in self._optima]
        for group, bet in self._places[bound]:
            optimum = self._optima[group]
            least, greatest = optimum.multipliers
            if (stake := greatest[bet] if tightened else -least[bet]) in (math.inf, -math.inf):
                return None
            if stake:
                tops[group] = {optimum.program.condition[bet]: stake}
        if not any(tops):
            return 0
        return _least_ratio([each.lowest for each in self._optima], tops, self._weights)


def _least_ratio(oracles: Sequence[Oracle], tops: Sequence[Objective], weights: Polytope) -> Any:
    """The least of `sum(w * top) / sum(w * P(G))` by Dinkelbach's method, or None if unbounded."""
    groups = np.flatnonzero(weights.support).tolist()

    def least(share: int, ratio: Any) -> tuple[Any, Any]:
        """Both sums, at a point where `share * top - ratio * P(G)` is least."""
        sums = np.full((len(oracles), 2), Fraction(0))
        for group in groups:
            objective = {at: share * c for at, c in tops[group].items()} | {GIVEN: -ratio}
            means = oracles[group](objective)
            sums[group] = sum(c * means[at] for at, c in tops[group].items()), means[GIVEN]
        if len(groups) == 1:
            return tuple(sums[groups[0]])
        return tuple(weights.minimise_exactly(sums @ [share, -ratio], True)[1] @ sums)

    top, mass = least(0, Fraction(1))
    while mass:
        ratio = Fraction(top) / mass
        top, mass = least(1, ratio)
        if top >= ratio * mass:
            return ratio
    return None
