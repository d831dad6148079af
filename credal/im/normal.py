"""The mean of a normal sample whose variance is unknown.

The variance is profiled out, so the likelihood of `mu` is `(1 + T**2 / (n - 1)) ** (-n / 2)`, where
`T` is Student's statistic. Under the true mean, the law of `T` is free of the variance.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from credal.common.sizes import check_entries
from credal.im.construction import Construction
from credal.im.grid_ends import check_spacing
from credal.im.prior import Prior
from credal.im.result import Result
from credal.im.scales import LINE
from credal.im.tables import CACHE_BLOCK, MAX_MODEL_ENTRIES
from credal.spaces.alignment import refuse_interval
from credal_solvers.arithmetic.rationals import Array, numbers
from credal_solvers.runtime.parallel import Workers, chunks

# A table of tail probabilities has this many entries for each unit of `sqrt(needed)`, which makes
# them right to a relative 1e-10. It stops at `DEEPEST`, where they are below 1e-130.
KNOTS_PER_UNIT, DEEPEST = 128, 25


class Student(NamedTuple):
    """The p-value of Student's (1908) two-sided test, at each mean above the estimate.

    Below the estimate it is one. This is a `Side` of a `ContinuousResult`.
    """

    estimate: float
    standard_error: float
    freedom: int

    @staticmethod
    def of(sample: Any) -> "Student":
        """From a caller's sample."""
        check_entries(sample, "sample", MAX_MODEL_ENTRIES)
        refuse_interval(sample, "sample")
        values = numbers(sample, "sample")
        if values.ndim != 1 or len(values) < 2:
            raise ValueError(
                "sample must be a sequence of at least two numbers, since the variance is unknown, "
                f"not of shape {values.shape}"
            )
        if values.min() == values.max():
            raise ValueError(
                f"every value in sample is {values[0]:g}, which a normal distribution cannot give"
            )
        # A power of two scales exactly, and keeps the squares from overflow and underflow.
        unit = math.ldexp(0.5, math.frexp(abs(values).max())[1])
        values = values / unit
        error = float(values.std(ddof=1)) / math.sqrt(len(values))
        return Student(float(values.mean()) * unit, error * unit, len(values) - 1)

    def mirrored(self) -> "Student":
        """The contour below the estimate, as a function of `-theta`."""
        return self._replace(estimate=-self.estimate)

    def statistic(self, theta: Any) -> Any:
        """How many standard errors a mean lies above the estimate."""
        return (theta - self.estimate) / self.standard_error

    def tail(self, statistic: Any) -> Any:
        """`P(T >= statistic)`."""
        from scipy.special import stdtr  # slow to import

        return stdtr(self.freedom, -statistic)

    def __call__(self, theta: float) -> float:
        return min(1.0, 2 * float(self.tail(self.statistic(theta))))

    def supremum(self, low: float, high: float, open_low: bool) -> float:
        """The highest contour from `low` to `high`."""
        return self(low)

    def region(self, alpha: float) -> list[tuple[float, float]]:
        """Where the contour exceeds `alpha`."""
        from scipy.special import stdtrit

        reach = -float(stdtrit(self.freedom, alpha / 2))
        return [(-math.inf, self.estimate + reach * self.standard_error)]


class GainTail:
    """The chance that the sample's mean is too high, and gains `needed` in log-likelihood.

    A contour needs it for every pair of grid points, and Student's tail is slow. Its log is smooth
    in the square root of the gain in log-likelihood, so it is read from a cubic Hermite spline.
    """

    def __init__(self, student: Student) -> None:
        from scipy.special import betaln

        freedom, root = student.freedom, np.arange(DEEPEST * KNOTS_PER_UNIT + 2) / KNOTS_PER_UNIT
        growth = 2 * root**2 / (freedom + 1)
        statistic = np.sqrt(freedom * np.expm1(growth))
        logs = np.log(student.tail(statistic))
        # The slope of the log is minus the density of `root`, over the tail.
        ratio = np.append(1, growth[1:] / np.expm1(growth[1:]))
        log_density = growth - root**2 - betaln(freedom / 2, 0.5)
        slopes = -np.exp(log_density - logs) * np.sqrt(2 * ratio / (freedom + 1)) / KNOTS_PER_UNIT
        rise, start, end = np.diff(logs), slopes[:-1], slopes[1:]
        self._cubics = start + end - 2 * rise, 3 * rise - 2 * start - end, start, logs

    def __call__(self, needed: Array) -> Array:
        position = np.sqrt(needed) * KNOTS_PER_UNIT
        position -= (knot := position.astype(np.intp))
        logs = self._cubics[0][knot]
        for coefficients in self._cubics[1:]:
            logs *= position
            logs += coefficients[knot]
        return np.exp(logs)


class NormalMean(Construction):
    """The mean on a grid, with tail probabilities that hold whatever the variance.

    Under the mean `t`, `eta(Y, t) <= c` needs a rival `u` whose likelihood is at least
    `q(t) / (c q(u))` times that of `t`. No likelihood exceeds that of the sample's own mean, and a
    rival that fits better than `t` lies on the same side as it. So the chance is at most that of
    `T` passing one threshold on each side, which the highest `q` on that side sets. If some
    `c q(u)` exceeds `q(t)` the chance is one, as it is in the limit of a large variance.
    """

    def __init__(self, student: Student, means: Array, prior: Prior) -> None:
        super().__init__(prior, np.arange(len(means)), prior.grid_ends(LINE.holds))
        self._student, self._means, self._gain_tail = student, means, GainTail(student)
        order, rivals = np.argsort(means), np.full((2, len(means)), -np.inf)
        rivals[0, order[1:]] = np.maximum.accumulate(prior.log_q[order])[:-1]
        rivals[1, order[:-1]] = np.maximum.accumulate(prior.log_q[order[::-1]])[-2::-1]
        # For each side of each mean, the log of the highest `q(u) / q(t)`.
        self._advantage = rivals - np.where(prior.log_q > -np.inf, prior.log_q, 0)

    def result(self, workers: Workers) -> Result:
        """What the sample says. Without a prior, any mean off the grid is possible too."""
        fits = self._fit(self._means)
        for end in self._ends:
            end.check_fit(self._fit(np.array(end.rays[0][0], float)), fits.max(), "the sample")
        if self._prior.absent:
            check_spacing(0, fits.max(), "the sample")
            contour = 2 * self._student.tail(abs(self._student.statistic(self._means)))
            contour[fits == fits.max()] = 1  # the nearest point stands for the estimate
        else:
            contour = self._contour(self._log_eta(fits, "the sample"), workers)
        return self._as_result(fits, contour, "mean")

    def _fit(self, means: Array) -> Array:
        """The profile log-likelihood."""
        freedom, statistic = self._student.freedom, abs(self._student.statistic(means))
        with np.errstate(divide="ignore"):  # in logs, a remote mean cannot overflow
            log_ratio = 2 * np.log(statistic) - math.log(freedom)
        return np.asarray(-(freedom + 1) / 2 * np.logaddexp(0, log_ratio))

    def _tails(self, thresholds: Array) -> Array:
        distinct, place = np.unique(self._advantage, return_inverse=True)
        sides = np.empty((len(distinct), len(thresholds)))
        for part in chunks(*sides.shape, CACHE_BLOCK):
            sides[part] = self._one_side(distinct[part, None], thresholds)
        tails, (below, above) = np.empty((len(self._means), len(thresholds))), place.reshape(2, -1)
        for part in chunks(*tails.shape, CACHE_BLOCK):
            np.minimum(sides[below[part]] + sides[above[part]], 1, out=tails[part])
        return tails

    def _own_tails(self, thresholds: Array) -> Array:
        return np.minimum(1, self._one_side(self._advantage, thresholds).sum(0))

    def _one_side(self, advantage: Array, thresholds: Array) -> Array:
        """The most chance that a rival on one side brings `log eta` down to a threshold."""
        needed = -advantage - thresholds
        chance, hard = (needed <= 0).astype(float), (needed > 0) & (needed < DEEPEST**2)
        chance[hard] = self._gain_tail(needed[hard])
        return chance
