"""Quantiles and probabilities by randomised quasi-Monte Carlo, for laws that have no exact form.

The points are scrambled Sobol sequences (Owen 1995), and the error is estimated from independent
replicates. The prior is chosen on one set of points, common to all priors, and evaluated on fresh
ones, so that the search cannot profit from noise.
"""

import math
import operator
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from credal.errors import TooLargeError
from credal.idm.family import Family
from credal.idm.local_search import local_search
from credal_solvers.arithmetic.rationals import Array

REPLICATES = 16
MAX_DRAWS = 2**24
MAX_ATOMS = 1000
MAX_SEARCHED = 100
SEARCH_DRAWS = 2**14
# The reported error, in standard errors: exceeded about once in a thousand with 16 replicates.
COVERAGE = 4


class Simulation(NamedTuple):
    """A request to simulate: the draws in each replicate, and the seed."""

    size: int
    seed: Any

    @staticmethod
    def of(draws: Any, seed: Any) -> "Simulation | None":
        if draws is None:
            return None
        try:
            draws = operator.index(int(draws) if draws == float(draws) // 1 else draws)
        except (TypeError, ValueError):
            raise TypeError(f"draws must be a whole number, not {draws!r}") from None
        if draws < 1:
            raise ValueError(f"draws must be positive, not {draws}")
        if draws > MAX_DRAWS:
            raise TooLargeError(f"draws may be at most {MAX_DRAWS:,}, not {draws:,}")
        return Simulation(2 ** math.ceil(math.log2(max(draws / REPLICATES, 16))), seed)

    def quantile(self, family: Family, logit: float) -> tuple[float, float, Array]:
        """The least quantile, its error and its `t`."""
        level = special.expit(logit)
        if (needed := math.ceil(REPLICATES / special.expit(-abs(logit)))) > REPLICATES * self.size:
            raise ValueError(f"draws must be at least {needed:,} for a level so near 0 or 1")
        pilot, t = _Pilot(family, self), family.start
        for _ in range(2 if family.blocks else 0):
            t = pilot.most_below(np.quantile(pilot.values(t), level), t)
        values = np.array([*self._replicates(family, t)])
        spread = np.quantile(values, level, axis=1).std(ddof=1)
        return float(np.quantile(values, level)), COVERAGE * spread / math.sqrt(REPLICATES), t

    def logit(self, family: Family, x: float) -> tuple[float, float, Array]:
        """The greatest logit of being below `x`, the error of that probability, and its `t`."""
        t = _Pilot(family, self).most_below(x, family.start)
        shares = np.array([(values < x).mean() for values in self._replicates(family, t)])
        error = max(shares.std(ddof=1) / math.sqrt(REPLICATES), 2 / (REPLICATES * self.size))
        return float(special.logit(shares.mean())), COVERAGE * error, t

    def _replicates(self, family: Family, t: Array) -> Iterator[Array]:
        shapes = (family.counts + t)[:, None]
        batch = min(self.size, 2048)
        for stream in range(1, REPLICATES + 1):
            engine = self.engine(len(shapes), stream)
            points = (engine.random(batch).T for _ in range(self.size // batch))
            yield np.concatenate([family.values(_log_gamma(shapes, u)) for u in points])

    def engine(self, dimension: int, stream: int) -> Any:
        from scipy.stats import qmc

        seeds = np.random.SeedSequence(self.seed, spawn_key=[stream])
        return qmc.Sobol(dimension, seed=np.random.default_rng(seeds))


class _Pilot:
    """The statistic on common points, as a smooth function of the shapes."""

    def __init__(self, family: Family, simulation: Simulation) -> None:
        searched = sum(len(block.atoms) for block in family.blocks)
        if len(family.counts) > MAX_ATOMS or searched > MAX_SEARCHED:
            raise TooLargeError(
                f"the events cut the table into {len(family.counts)} parts, of which "
                f"{searched} compete for the prior; simulation allows {MAX_ATOMS} and "
                f"{MAX_SEARCHED}"
            )
        size = min(SEARCH_DRAWS, max(REPLICATES * simulation.size, 4096))
        points = simulation.engine(len(family.counts), 0).random(size).T
        self.family = family
        self.column = lru_cache(len(points) + 200)(lambda at, a: _log_gamma(a, points[at]))

    def values(self, t: Array) -> Array:
        shapes = self.family.counts + t
        return self.family.values(np.array([self.column(*pair) for pair in enumerate(shapes)]))

    def most_below(self, x: float, start: Array) -> Array:
        values = self.values(start)
        # Smooth the step at x over a tenth of the draws in the nearer tail.
        neighbours = max(min((values < x).sum(), (values >= x).sum()) // 10, 20)
        width = max(np.partition(abs(values - x), neighbours)[neighbours], 1e-300)

        def logit(t: Array) -> float:
            scores = (x - self.values(t)) / width
            below, above = (special.expit(side * scores).sum() + 1e-300 for side in (1, -1))
            return math.log(below) - math.log(above)

        return local_search(self.family, logit, start)


def _log_gamma(shape: Any, u: Array) -> Array:
    """The log of a Gamma's quantile, which for a tiny shape is far below the least float."""
    u = u + 2.0**-31  # the middle of a Sobol cell, and so never zero
    with np.errstate(all="ignore"):
        remote = (np.log(u) + special.gammaln(shape + 1)) / shape
        return np.where(remote < -40, remote, np.log(special.gammaincinv(shape, u)))
