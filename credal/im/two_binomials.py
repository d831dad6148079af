"""The log odds ratio of two binomials, with the baseline log odds `psi` profiled out.

With `u = y1 + y2`, the log-likelihood is `h(y) + theta y2 + psi u - A(theta, psi)`. The law of `y`
given `u` does not depend on `psi`, so a tail probability is an average over `u` of conditional
tails. Only the weights of that average move during the search for its supremum over `psi`. Taking
that supremum is what makes a test unconditional (Barnard 1947).
"""

import math
from functools import partial

import numpy as np

from credal.errors import TooLargeError
from credal.im.construction import Construction
from credal.im.prior import Prior
from credal.im.result import Result
from credal.im.tables import binned_tails, nonzero_columns
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import Workers, chunks, spread

MAX_PAIRS, MAX_TRIALS = 2**23, 2**14
MAX_THETA = 100
# The distance between trial values of psi, in standard errors. Over a cell this wide a tail
# probability exceeds its larger end by at most a factor exp(PSI_SPACING**2 / 8).
PSI_SPACING = 0.2
# Outcomes and totals whose log-probability is below this are left out: in a large trial, most.
LEAST_LOG_MASS = -85.0
# Values of log eta are raised to this, which merges them and adds less than 1e-18 to a contour.
LEAST_LOG_ETA = -60.0
# How many trial values of psi are evaluated together, on the same range of totals.
PSI_BLOCK = 64
# Below this many outcomes, threads cost more than they save.
THREADS_FROM = 10_000
# The outcomes that one thread holds at once.
OUTCOMES_PER_THREAD = 2**20


class TwoBinomials(Construction):
    """The unconditional model, with a row for each theta that is the worst case over `psi`."""

    def __init__(self, n1: int, n2: int, thetas: Array, prior: Prior, workers: Workers) -> None:
        ends = prior.grid_ends(lambda theta: abs(theta) <= MAX_THETA)
        super().__init__(prior, np.arange(len(thetas)), ends)
        if (outcomes := (n1 + 1) * (n2 + 1)) > MAX_PAIRS or n1 + n2 > MAX_TRIALS:
            raise TooLargeError(
                f"profiling lists all {outcomes:,} pairs of counts from {n1 + n2:,} trials, and "
                f"the limits are {MAX_PAIRS:,} and {MAX_TRIALS:,}: pass conditional=True for "
                "inference given the total"
            )
        if abs(thetas).max() > MAX_THETA:
            raise ValueError(f"to profile, grid must lie between -{MAX_THETA} and {MAX_THETA}")
        self._workers = 1 if workers is None and outcomes < THREADS_FROM else workers
        self._thetas, self._groups = thetas, TwoGroups(n1, n2)
        self._allowed = np.flatnonzero(prior.log_q > -np.inf)
        self._best = np.full((n1 + 1, n2 + 1), -np.inf)
        for t in self._allowed:
            np.maximum(self._best, self._groups.kernel(thetas[t]) + prior.log_q[t], out=self._best)
        for end in ends:
            self._best = end.best_fit(self._groups.kernel, self._best)

    def result(self, y1: int, y2: int, name: str) -> Result:
        """What the two counts say about the parameter called `name`."""

        def fit(theta: float) -> Array:
            return np.asarray(theta * y2 + self._groups.offsets(theta)[y1 + y2])

        fits = np.array([fit(theta) for theta in self._thetas])
        for end in self._ends:
            end.check_fit(end.best_fit(fit, fits.max()), fits.max(), "the observation")
        log_eta = self._log_eta(fits, "the observation")
        log_eta[self._allowed] = np.maximum(log_eta[self._allowed], LEAST_LOG_ETA)
        return self._as_result(fits, self._contour(log_eta, self._workers), name)

    def _tails(self, thresholds: Array) -> Array:
        return self._worst_tails(np.broadcast_to(thresholds, (len(self._thetas), len(thresholds))))

    def _own_tails(self, thresholds: Array) -> Array:
        return self._worst_tails(thresholds[:, None])[:, 0]

    def _worst_tails(self, thresholds: Array) -> Array:
        jobs = [(self._thetas[t], thresholds[t] - self._prior.log_q[t]) for t in self._allowed]
        job = partial(self._groups.worst_tails, self._best)
        tails = np.zeros(thresholds.shape)
        tails[self._allowed] = list(spread(job, jobs, self._workers))
        return tails


class TwoGroups:
    """Two groups of fixed sizes. Tables have `y1` down and `y2` across."""

    def __init__(self, n1: int, n2: int) -> None:
        self._n1, self._n2 = n1, n2
        self._totals = np.arange(n1 + n2 + 1.0)

    def offsets(self, theta: float) -> Array:
        """For each total `u`, the maximum over `psi` of `psi u - A`: a quadratic in `exp(psi)`."""
        n1, n2, u, ratio = self._n1, self._n2, self._totals[1:-1], math.exp(theta)
        a, b = ratio * (n1 + n2 - u), n1 - u + ratio * (n2 - u)
        stable = abs(b) + np.sqrt(b * b + 4 * a * u)
        psi = np.log(np.where(b > 0, 2 * u / stable, stable / (2 * a)))
        inner = psi * u - n1 * np.logaddexp(0, psi) - n2 * np.logaddexp(0, psi + theta)
        return np.concatenate([[0], inner, [-theta * n2]])[: len(self._totals)]

    def kernel(self, theta: float, rows: slice = slice(None)) -> Array:
        """The profile log-likelihood of each outcome, less `h(y)`."""
        return self._by_total(self.offsets(theta))[rows] + theta * self._totals[: self._n2 + 1]

    def worst_tails(self, best: Array, job: tuple[float, Array]) -> Array:
        """`sup_psi P{kernel(Y) - best(Y) <= threshold}`, at a theta and ascending thresholds."""
        theta, thresholds = job
        offsets, count = self.offsets(theta), len(self._totals)
        totals, edges = self._by_total(np.arange(count)), np.append(thresholds, np.inf)
        first, second = _log_choose(self._n1)[:, None], _log_choose(self._n2)
        tails = np.zeros((count, len(edges)))
        for rows in chunks(self._n1 + 1, self._n2 + 1, OUTCOMES_PER_THREAD):
            kernel = self.kernel(theta, rows)
            log_mass = kernel + first[rows] + second
            kept = log_mass > LEAST_LOG_MASS
            scores, mass = kernel[kept] - best[rows][kept], np.exp(log_mass[kept])
            tails += binned_tails(scores, mass, totals[rows][kept], count, edges)
        carrier = np.log(tails[:, -1]) - offsets
        tails /= tails[:, -1:].copy()
        return self._suprema(tails[:, :-1].T, carrier, self._baselines(theta))

    def _by_total(self, values: Array) -> Array:
        return np.lib.stride_tricks.sliding_window_view(values, self._n2 + 1)

    def _baselines(self, theta: float) -> Array:
        """Values of `psi`, `PSI_SPACING` standard errors apart, or closer where that is wide."""
        margin = math.log(len(self._totals)) + 14
        fine = np.arange(min(0, -theta) - margin, max(0, -theta) + margin, 0.1)
        variance = self._n1 / np.cosh(fine / 2) ** 2 + self._n2 / np.cosh((fine + theta) / 2) ** 2
        length = (np.sqrt(variance) / 2 + 0.3).cumsum() * 0.1
        return np.interp(np.arange(length[0], length[-1], PSI_SPACING), length, fine)

    def _weights(self, carrier: Array, psi: Array) -> tuple[slice, Array]:
        """The totals that are likely at any of these `psi`, and their law at each."""
        outer = np.outer([psi.min(), psi.max()], self._totals) + carrier
        window = nonzero_columns(outer - outer.max(1, keepdims=True), -LEAST_LOG_MASS)
        weights = np.outer(psi, self._totals[window])
        weights += carrier[window]
        weights -= weights.max(1, keepdims=True)
        np.exp(np.maximum(weights, LEAST_LOG_MASS, out=weights), out=weights)  # denormals are slow
        return window, np.divide(weights, weights.sum(1, keepdims=True), out=weights)

    def _suprema(self, tails: Array, carrier: Array, psi: Array) -> Array:
        """For each row of tails, the supremum of its mean over the total.

        A scan of `psi` understates it, so each peak that could be the highest is refined by
        Newton's method.
        """
        laws = (self._weights(carrier, psi[run]) for run in chunks(len(psi), 1, PSI_BLOCK))
        values = np.hstack([tails[:, window] @ weights.T for window, weights in laws])
        best = np.maximum(values.max(1), tails[:, [0, -1]].max(1))  # psi may be infinite
        left, middle, right = values[:, :-2], values[:, 1:-1], values[:, 2:]
        bend = 2 * middle - left - right  # a parabola's peak is at most bend / 8 higher
        peaks = (middle >= left) & (middle >= right) & (middle + bend > best[:, None] * (1 + 1e-12))
        at, rows = np.nonzero(peaks.T)  # in the order of psi
        low, high = psi[at], psi[at + 2]
        lean = (right[rows, at] - left[rows, at]) / bend[rows, at]
        point = psi[at + 1] + lean * (high - low) / 4
        for _ in range(60):  # Newton's method, which bisects whenever it would leave its bracket
            if not len(rows):
                break
            value, slope, curvature = np.hstack(
                [
                    self._derivatives(tails, rows[run], carrier, point[run])
                    for run in chunks(len(rows), 1, PSI_BLOCK)
                ]
            )
            low, high = np.where(slope > 0, point, low), np.where(slope > 0, high, point)
            step = slope / np.maximum(-curvature, 1e-200)
            inside = (low <= point + step) & (point + step <= high)
            gain = slope * np.where(inside, step / 2, np.sign(slope) * (high - low))
            done = gain <= 1e-9 * value  # adding the predicted gain leaves far less error than this
            np.maximum.at(best, rows, value + gain * done)
            point = np.where(inside, point + step, (low + high) / 2)
            rows, low, high, point = (array[~done] for array in (rows, low, high, point))
        return np.minimum(best, 1)

    def _derivatives(self, tails: Array, rows: Array, carrier: Array, psi: Array) -> Array:
        """Each row's mean at its own `psi`, and the first two derivatives in `psi`."""
        window, weights = self._weights(carrier, psi)
        offsets = self._totals[window] - (window.start + window.stop) / 2
        powers = np.array([np.ones(len(offsets)), offsets, offsets**2]).T
        _, mean, square = (weights @ powers).T
        value, first, second = ((weights * tails[rows, window]) @ powers).T
        slope = first - value * mean
        return np.array([value, slope, second - value * square - 2 * mean * slope])


def _log_choose(n: int) -> Array:
    from scipy.special import gammaln  # slow to import, and only profiling needs it

    factorials = gammaln(np.arange(1, n + 2))
    return factorials[-1] - (factorials + factorials[::-1])
