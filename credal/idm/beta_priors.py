"""Sets of Beta priors elicited by bounds on their quantiles (Shum 2021, 1.1.5 and 1.2.1)."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from os import PathLike
from typing import Any

import numpy as np
from scipy.special import expit, logit

from credal.errors import SureLossError, UnresolvedError
from credal.idm.beta_edge import (
    Edge,
    Summary,
    mean_summary,
    mean_through,
    quantile_summary,
    tail_summary,
)
from credal.idm.reading import read_array, read_levels, read_number
from credal.interval import Interval
from credal.sets.saving import document
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.roots import root

# The log of the least and the greatest `a + b` that is searched. Beyond, a prior is a point mass.
MIN_LOG_STRENGTH, MAX_LOG_STRENGTH = math.log(1e-12), math.log(1e11)


@dataclass(frozen=True, eq=False, init=False)
class BetaPriors:
    """Every Beta prior for a chance whose quantiles lie within bounds, and their posteriors.

    Each bound is proved by branch and bound along the edge of the set. One that cannot be proved
    raises `UnresolvedError`, which encloses it.

    Args:
        quantiles: For each level, `(low, high)` or one value. For example
            `{0.25: (0.2, 0.3), 0.75: (0.7, 0.8)}`.

    Attributes:
        successes: The successes seen so far.
        trials: The trials seen so far.

    Raises:
        SureLossError: No Beta prior has such quantiles.

    Examples:
        >>> from credal.idm import BetaPriors
        >>> priors = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)})
        >>> print(f"{priors.bounds():.3f}")
        [0.456, 0.544]
    """

    successes: float
    trials: float
    _quantiles: Array  # rows of level, low and high
    _strengths: tuple[float, float]  # the range of log(a + b)

    def __init__(self, quantiles: Mapping[float, Any]) -> None:
        if not isinstance(quantiles, Mapping) or not quantiles:
            raise TypeError("quantiles must map at least one level to its bounds (low, high)")
        rows = []
        for level, given in quantiles.items():
            ends = read_array(list(given) if isinstance(given, Interval) else given, "quantiles")
            low, high = np.broadcast_to(ends, 2) if ends.shape in ((), (2,)) else (1, 0)
            if not (0 <= low <= high <= 1 and low < 1 and high > 0):
                raise ValueError(
                    f"quantiles must give level {level} bounds with 0 <= low <= high <= 1 that "
                    f"allow a value strictly between 0 and 1, not {given!r}"
                )
            rows.append([float(read_levels(level, "a level of quantiles")), low, high])
        self.__dict__.update(successes=0.0, trials=0.0, _quantiles=np.array(rows))
        self.__dict__.update(_strengths=self._feasible())

    def _feasible(self) -> tuple[float, float]:
        """The range of `log(a + b)` over the Betas that meet every bound.

        Each pair of a low bound and a high bound, on different levels, may limit it.
        """
        limits, causes = [MIN_LOG_STRENGTH, MAX_LOG_STRENGTH], [(0, 0), (0, 0)]
        for (i, (p, low, _)), (j, (q, _, high)) in product(enumerate(self._quantiles), repeat=2):
            if low == 0 or high == 1 or (low <= high and p >= q):
                continue
            if low >= high and p <= q:
                raise _conflict(self._quantiles, (i, j))
            # Two quantiles fix one Beta. It is the weakest allowed if they rise from low to high.
            strength, end = _strength_through(p, low, q, high), int(low > high)
            if (strength < limits[end]) == end:
                limits[end], causes[end] = strength, (i, j)
        if limits[0] > limits[1] + 1e-9:
            raise _conflict(self._quantiles, causes[0] + causes[1])
        return min(limits), limits[1]

    def __repr__(self) -> str:
        stated = ", ".join(f"{p:g}: ({low:g}, {high:g})" for p, low, high in self._quantiles)
        seen = f" after {self.successes:g} of {self.trials:g}" * bool(self.trials)
        return f"<BetaPriors {{{stated}}}{seen}>"

    @property
    def quantiles(self) -> dict[float, tuple[float, float]]:
        """The bounds on the prior's quantile at each level, as they were given."""
        return {level: (low, high) for level, low, high in self._quantiles.tolist()}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the bounds on the priors, and the observations, as JSON for `credal.load`.

        Args:
            path: The file. A failure leaves any old one whole.

        Examples:
            >>> import credal
            >>> BetaPriors({0.5: (0.2, 0.3)}).update(3, 10).save("rate.json")
            >>> credal.load("rate.json")
            <BetaPriors {0.5: (0.2, 0.3)} after 3 of 10>
        """
        document.write(self, path)

    def update(self, successes: float, trials: float) -> "BetaPriors":
        """The posteriors `Beta(a + successes, b + trials - successes)`.

        Args:
            successes: The number of further successes.
            trials: The number of further trials.

        Returns:
            A new set, with the observations added.

        Examples:
            >>> from credal.idm import BetaPriors
            >>> priors = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)})
            >>> priors.update(3, 10).trials
            10.0
        """
        successes, trials = read_number(successes, "successes"), read_number(trials, "trials")
        if not 0 <= successes <= trials:
            raise ValueError(
                f"successes must lie between 0 and trials={trials:g}, not {successes:g}"
            )
        posterior = copy.copy(self)
        posterior.__dict__.update(successes=self.successes + successes, trials=self.trials + trials)
        return posterior

    def bounds(self) -> Interval:
        """The range of the posterior mean.

        Returns:
            The least and the greatest mean.

        Examples:
            >>> from credal.idm import BetaPriors
            >>> priors = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)})
            >>> print(f"{priors.update(3, 10).bounds():.3f}")
            [0.325, 0.347]
        """
        return self._range(lambda _: mean_summary())

    def argmin(self) -> tuple[float, float]:
        """The prior that makes the posterior mean least.

        Returns:
            Its shapes `(a, b)`.

        Examples:
            >>> from credal.idm import BetaPriors
            >>> priors = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)})
            >>> [round(shape, 2) for shape in priors.update(3, 10).argmin()]
            [0.7, 0.7]
        """
        return self._extreme(mean_summary(), -1)[1]

    def argmax(self) -> tuple[float, float]:
        """The prior that makes the posterior mean greatest.

        Returns:
            Its shapes `(a, b)`.

        Examples:
            >>> from credal.idm import BetaPriors
            >>> priors = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)})
            >>> [round(shape, 2) for shape in priors.update(3, 10).argmax()]
            [1.53, 1.53]
        """
        return self._extreme(mean_summary(), 1)[1]

    def quantile(self, level: float) -> Interval:
        """The range of a posterior quantile.

        Args:
            level: Strictly between 0 and 1.

        Returns:
            The least and the greatest quantile.

        Examples:
            >>> from credal.idm import BetaPriors
            >>> priors = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)})
            >>> print(f"{priors.quantile(0.25):.3f}")
            [0.200, 0.300]
        """
        at = logit(read_levels(read_number(level, "level")))
        return self._range(lambda side: quantile_summary(side * at))

    def credible_interval(self, level: float = 0.95) -> Interval:
        """From the lower `(1 - level) / 2` quantile to the upper `(1 + level) / 2` quantile.

        Args:
            level: The posterior probability, strictly between 0 and 1.

        Returns:
            An interval that holds every posterior's equal-tailed interval.

        Examples:
            >>> from credal.idm import BetaPriors
            >>> priors = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)})
            >>> print(f"{priors.update(3, 10).credible_interval():.3f}")
            [0.100, 0.617]
        """
        at = logit((1 - read_levels(read_number(level, "level"))) / 2)
        return self._range(lambda _: quantile_summary(-at))

    def cdf(self, x: float) -> Interval:
        """The range of the posterior probability that the chance is at most `x`.

        Args:
            x: A value of the chance.

        Returns:
            The least and the greatest probability.

        Examples:
            >>> from credal.idm import BetaPriors
            >>> priors = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)})
            >>> print(f"{priors.update(3, 10).cdf(0.5):.3f}")
            [0.875, 0.897]
        """
        y = logit(np.clip(read_number(x, "x", infinite=True), 0, 1))
        if math.isinf(y):
            return Interval(float(y > 0), float(y > 0))
        # Being below x is being above its mirror image, so the two sides swap.
        ends = (self._extreme(tail_summary(side * y), side, -side)[0] for side in (1, -1))
        return Interval(*ends)

    def _range(self, summary: Callable[[int], Summary]) -> Interval:
        """The range of a chance, whose summary is given for the mirror image (-1) and as it is."""
        return Interval(*(self._extreme(summary(side), side)[0] for side in (-1, 1)))

    def _extreme(
        self, summary: Summary, side: int, sign: int | None = None
    ) -> tuple[float, tuple[float, float]]:
        """The bound at which the mean is low (`side` -1) or high (1), and the prior's shapes.

        The bound's logit is the greatest summary times `sign`, which is by default `side`.
        """
        levels, low, high = logit(self._quantiles.T)
        bounds = high if side > 0 else -low
        seen = np.array([self.successes, self.trials - self.successes])[::side]
        stated = bounds < np.inf
        edge = Edge(
            side * levels[stated], bounds[stated], self._strengths, seen, low.max() <= high.min()
        )
        *ends, prior = edge.greatest(summary)
        found, proven = expit((sign or side) * np.array(ends)).tolist()
        if found != proven:
            enclosure = Interval(*sorted([found, proven]))
            raise UnresolvedError(
                f"a bound lies in {enclosure:.10g}, but the search hit its cap", enclosure
            )
        a, b = prior[::side].tolist()
        return found, (a, b)


def _strength_through(p: float, x: float, q: float, y: float) -> float:
    """The log strength of the Beta whose `p` quantile is `x` and whose `q` quantile is `y`."""

    def excess(strength: float) -> float:
        first, second = mean_through(strength, logit([p, q]), logit([x, y]))
        return (second - first) * (1 if p < q else -1)

    return root(excess, 0.0, 1.0, 1e-13, (MIN_LOG_STRENGTH, MAX_LOG_STRENGTH))


def _conflict(quantiles: Array, rows: tuple[int, ...]) -> SureLossError:
    conflict = sorted(set(rows))
    levels = ", ".join(f"{level:g}" for level in quantiles[conflict, 0])
    return SureLossError(f"no Beta prior has these quantiles at the levels {levels}", conflict)
