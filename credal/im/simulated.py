"""Inferential models whose outcomes cannot be listed, by Monte Carlo."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from credal.common.progress import Progress
from credal.common.sizes import check_entries
from credal.im.construction import Construction
from credal.im.grid_ends import GridEnd, find_ends
from credal.im.prior import Prior, prior_and_interest
from credal.im.result import Result
from credal.im.tables import MAX_MODEL_ENTRIES, check_size
from credal.sets.base import CredalSet
from credal.spaces.alignment import grid_order, is_pandas, refuse_interval
from credal.spaces.inputs import as_space
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import Workers, spread

# The chance that some entry of a contour is off by more than its reported error.
ERROR_BOUND_RISK = 0.01


class SimulatedModel(Construction):
    """A sampling model that is known by its log-likelihood and a simulator.

    It simulates once, at each grid point and with common random numbers; observations are then
    cheap. A tail probability is the Monte Carlo p-value `(1 + count) / (1 + draws)` (Barnard 1963),
    which is valid for any number of draws. Building it evaluates about `len(grid) ** 2 * draws`
    log-likelihoods. Without a prior, both functions are also tried at values past the grid's ends.

    Args:
        log_likelihood: `log_likelihood(data, theta)` gives one number for each data set on the
            first axis. Terms that are free of `theta` may be left out.
        simulate: `simulate(theta, size, rng)` gives `size` data sets, stacked on the first axis and
            drawn with the NumPy generator `rng` alone.
        grid: The parameter's values, which may be tuples.
        prior: Any `CredalSet` on the values of the parameter of interest. None is vacuous.
        interest: Each grid point's value of the parameter of interest, or a function that finds
            it. The rest is a nuisance, which is profiled out over the grid.
        reduce: Whether a vacuous or a precise prior gets its reduced, more efficient form. That of
            a precise prior is exact, and simulates nothing.
        draws: How many data sets to simulate at each grid point.
        seed: Whatever `numpy.random.default_rng` takes. It settles the result, whatever `workers`.
        workers: A number of threads or an executor; by default every core. For an executor in
            other processes, the two functions must be picklable.
        progress: Whether to show a progress bar. By default one appears after two seconds.

    Examples:
        >>> from credal import im
        >>> model = im.SimulatedModel(
        ...     lambda data, mean: -((data - mean) ** 2) / 2,
        ...     lambda mean, size, rng: rng.normal(mean, size=size),
        ...     grid=range(-5, 6),
        ...     draws=1000,
        ... )
        >>> model.observe(0.0).region(0.9)
        [(-1, 1)]
    """

    def __init__(
        self,
        log_likelihood: Callable[[Any, Any], Any],
        simulate: Callable[[Any, int, np.random.Generator], Any],
        grid: Any,
        prior: CredalSet | None = None,
        interest: Any = None,
        reduce: bool = True,
        *,
        draws: int = 10_000,
        seed: Any = 0,
        workers: Workers = None,
        progress: bool | None = None,
    ) -> None:
        for name, function in [("log_likelihood", log_likelihood), ("simulate", simulate)]:
            if not callable(function):
                raise TypeError(f"{name} must be a function, not {function!r}")
        grid = as_space(grid, "grid")
        draws = checked_draws(draws, len(grid))
        ends = _ends(log_likelihood, simulate, grid) if prior is None else []
        super().__init__(
            *prior_and_interest(len(grid), grid, interest, prior, reduce), ends, interest
        )
        self._sampler: Sampler = Sampler(
            log_likelihood,
            simulate,
            list(grid),
            [end for end in ends if not end.near_limit],
            self._interest,
            self._prior.log_q[self._interest],
            draws,
            int(np.random.default_rng(seed).integers(2**63)),
        )
        exact = self._prior.form == "precise"
        rows = [] if exact else np.flatnonzero(self._sampler.log_q > -np.inf).tolist()
        self._scores: dict[int, Array] = {}
        delay = 2 if progress is None else 0 if progress else np.inf
        with Progress("Simulating", len(rows), delay, anywhere=True) as bar:
            for row, scores in zip(rows, spread(self._sampler.scores, rows, workers), strict=True):
                self._scores[row] = scores
                bar.advance()

    @property
    def parameters(self) -> Space:
        """The values of the parameter of interest."""
        return self._prior.space

    def __repr__(self) -> str:
        return f"<SimulatedModel: {self._sampler.draws:,} draws, {self._prior}>"

    def observe(self, data: Any, *, workers: Workers = None) -> Result:
        """What one data set says about the parameter.

        Args:
            data: In the shape of one simulated data set.
            workers: A number of threads or an executor.

        Returns:
            The contour, whose `error` bounds the simulation noise.

        Raises:
            ImpossibleEvidenceError: Its likelihood is zero wherever the prior allows.
            ValueError: There is no prior, and the best fit lies beyond an end of the grid.

        Examples:
            >>> from credal import im
            >>> model = im.SimulatedModel(
            ...     lambda data, mean: -((data - mean) ** 2) / 2,
            ...     lambda mean, size, rng: rng.normal(mean, size=size),
            ...     grid=range(-5, 6),
            ...     draws=1000,
            ... )
            >>> model.observe(2.0)(2)
            1.0
        """
        check_entries(data, "data", MAX_MODEL_ENTRIES)
        refuse_interval(data, "data")
        sampler = self._sampler
        example = sampler.simulate(
            sampler.grid[sampler.log_q.argmax()], 2, np.random.default_rng(0)
        )
        if hasattr(example, "columns") and is_pandas(data) and data.ndim == 1:
            data = data.iloc[grid_order(data.index, as_space(example.columns, "columns"), "data")]
        data, shape = np.asarray(data), np.shape(example)[1:]
        if data.shape != shape:
            raise ValueError(f"data has shape {data.shape}, but a simulated data set has {shape}")
        fits = np.concatenate([sampler.fit(data[None], theta) for theta in sampler.grid])
        for end in self._ends:
            beyond = end.best_fit(partial(sampler.fit, data[None]), fits.max())
            end.check_fit(beyond, fits.max(), "the data set")
        log_eta = self._log_eta(fits, "the data set")
        contour = self._contour(log_eta, workers)
        error = simulation_error(contour, log_eta, sampler.draws, len(fits), self._prior)
        return self._as_result(fits, contour, error=error)

    def _tails(self, thresholds: Array) -> Array:
        return self._counted(np.broadcast_to(thresholds, (len(self._interest), len(thresholds))))

    def _own_tails(self, thresholds: Array) -> Array:
        return self._counted(thresholds)

    def _counted(self, thresholds: Array) -> Array:
        counts = np.zeros(thresholds.shape)
        for row, scores in self._scores.items():
            counts[row] = scores.searchsorted(thresholds[row], "right")
        return (1 + counts) / (1 + self._sampler.draws)


@dataclass(frozen=True)
class Sampler:
    """All that a worker needs in order to simulate at one grid point."""

    log_likelihood: Callable[[Any, Any], Any]
    simulate: Callable[[Any, int, np.random.Generator], Any]
    grid: list[Any]
    ends: Sequence[GridEnd]
    interest: Array
    log_q: Array  # for each grid point
    draws: int
    seed: int

    def scores(self, row: int) -> Array:
        """The sorted `log eta` of data simulated at one grid point."""
        data = self.sample(row, self.draws)
        own, best = np.full((2, self.draws), -np.inf)
        for other in np.flatnonzero(self.log_q > -np.inf):
            weighted = self.fit(data, self.grid[other]) + self.log_q[other]
            if other == row and weighted.min() == -np.inf:
                raise ValueError(
                    f"simulate drew data at {self.grid[row]!r} that log_likelihood calls impossible"
                )
            np.maximum(best, weighted, out=best)
            if self.interest[other] == self.interest[row]:
                np.maximum(own, weighted, out=own)
        for end in self.ends:
            best = end.best_fit(partial(self.fit, data), best)
        return np.sort(own - best)

    def sample(self, row: int, size: int) -> Array:
        data = np.asarray(self.simulate(self.grid[row], size, np.random.default_rng(self.seed)))
        if data.shape[:1] != (size,):
            raise ValueError(
                f"simulate must stack its {size} data sets on the first axis, "
                f"but gave shape {data.shape}"
            )
        return data

    def fit(self, data: Array, theta: Any) -> Array:
        values = np.asarray(self.log_likelihood(data, theta), dtype=float)
        if values.shape != data.shape[:1]:
            raise ValueError(
                f"log_likelihood must give one number for each of the {len(data)} data sets on "
                f"the first axis, but gave shape {values.shape}"
            )
        if not values.max() < np.inf:
            raise ValueError(f"log_likelihood gave {values.max()} at {theta!r}")
        return values


def checked_draws(draws: Any, rows: int) -> int:
    """A caller's number of data sets to simulate at each of so many grid points."""
    if isinstance(draws, Real):
        check_size(rows, draws, "draws", "use a coarser grid, or fewer draws")  # type: ignore[arg-type]
    if not isinstance(draws, Integral) or draws < 1:
        raise ValueError(f"draws must be a positive whole number, not {draws!r}")
    return int(draws)


def simulation_error(contour: Array, log_eta: Array, draws: int, rows: int, prior: Prior) -> Array:
    """Bernstein's inequality, with a union bound over every tail that was estimated.

    The bias of the added count is included. The bound is concave in the tail probability, so by
    Jensen's inequality it holds for upper expectations too.
    """
    tails = rows if prior.form == "vacuous" else rows * len(contour)
    rate, bias = math.log(2 * tails / ERROR_BOUND_RISK) / draws, 1 / (1 + draws)
    variance = np.minimum(contour * (1 - contour) + bias, 0.25)
    uncertain = (log_eta > -np.inf) & (log_eta < 0) & (prior.form != "precise")
    return np.asarray((np.sqrt(2 * variance * rate) + 2 * rate + bias) * uncertain)


def _ends(
    log_likelihood: Callable[[Any, Any], Any],
    simulate: Callable[[Any, int, np.random.Generator], Any],
    grid: Space,
) -> list[GridEnd]:
    """The grid's ends. The parameter's range is where data can be simulated and then fitted."""

    # A simulator may accept p = 1.1, but the log-likelihood of ordinary data is then NaN.
    usual = np.asarray(simulate(grid.labels[len(grid) // 2], 16, np.random.default_rng(0)))

    def defined(theta: Any) -> bool:
        data = np.asarray(simulate(theta, 2, np.random.default_rng(0)))
        own, other = (log_likelihood(each, theta) for each in (data, usual))
        return bool(np.isfinite(own).all() and not np.isnan(other).any())

    return find_ends(grid.labels, defined)
