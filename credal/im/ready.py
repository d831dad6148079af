"""Ready models: a binomial, the log odds ratio of two, a Poisson rate and a normal mean."""

import math
from numbers import Real
from typing import Any

import numpy as np

from credal.common.sizes import check_entries
from credal.errors import TooLargeError
from credal.im.continuous import ContinuousResult
from credal.im.exponential import OneSidedContour, log_table
from credal.im.grid_ends import check_spacing
from credal.im.listed import Tabulated
from credal.im.normal import NormalMean, Student
from credal.im.prior import Prior
from credal.im.result import Result
from credal.im.scales import LINE, PROBABILITY, RATE, Scale
from credal.im.tables import CACHE_BLOCK, MAX_MODEL_ENTRIES, UNDERFLOW_DEPTH, check_size
from credal.im.two_binomials import TwoBinomials
from credal.sets.base import CredalSet
from credal.spaces.alignment import refuse_interval
from credal.spaces.inputs import as_space
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, numbers
from credal_solvers.runtime.parallel import Workers, chunks

# The most values that a count may be able to take.
MAX_COUNT_VALUES = 2**25
MAX_POISSON_TOTAL = 2**32
# On a grid, a Poisson count is cut where its log-probability is below minus this at every rate.
# That leaves room for the rates past the grid's ends that can matter.
POISSON_DEPTH = 200


def binomial(
    y: int,
    n: int,
    grid: Any = None,
    prior: CredalSet | None = None,
    *,
    reduce: bool = True,
    workers: Workers = None,
) -> Any:
    """Inference about the probability of success, from `y` successes in `n` trials.

    Args:
        y: The number of successes.
        n: The number of trials.
        grid: The probabilities at which to find the contour; by default all of [0, 1]. With a
            prior, no others are possible.
        prior: Any `CredalSet` on the grid. None is vacuous.
        reduce: Whether a vacuous or a precise prior gets its reduced, more efficient form.
        workers: A number of threads or an executor.

    Returns:
        A `Result` on the grid, or without one a `ContinuousResult`.

    Raises:
        ValueError: There is no prior, and the grid is too short or coarse to hold the best fit.

    Examples:
        >>> from credal import im
        >>> round(im.binomial(6, 13)(0.2), 3)
        0.085
    """
    y, n = _counts(y, n, "y", "n")
    counts = _support(0, n)
    steps = np.log(counts + 1) - np.log(n - counts)
    if grid is None:
        _check_no_grid_needed(prior, reduce)
        return ContinuousResult(OneSidedContour(steps, y, n / 4), PROBABILITY, "probability")
    space, thetas = _grid(grid, PROBABILITY)
    model = CountModel(steps, thetas, Prior(prior, space, reduce), PROBABILITY)
    return model.result(y, "probability", workers)


def log_odds_ratio(
    y1: int,
    n1: int,
    y2: int,
    n2: int,
    grid: Any = None,
    prior: CredalSet | None = None,
    conditional: bool | None = None,
    *,
    reduce: bool = True,
    workers: Workers = None,
) -> Any:
    """Inference about `logit(p2) - logit(p1)`, from `y1` events in `n1` trials and `y2` in `n2`.

    Args:
        y1: The number of events in group 1.
        n1: The size of group 1.
        y2: The number of events in group 2.
        n2: The size of group 2.
        grid: The log odds ratios at which to find the contour; by default the whole line. With a
            prior, no others are possible.
        prior: Any `CredalSet` on the grid. None is vacuous.
        conditional: Whether to condition on `y1 + y2`, as Martin (2022) does, or to profile out
            the baseline rate. Conditioning is valid only if the prior still holds given the total.
            So the default is to condition for a vacuous prior, and to profile for any other.
        reduce: Whether a vacuous or a precise prior gets its reduced, more efficient form.
        workers: A number of threads or an executor.

    Returns:
        A `Result` on the grid, or without one a `ContinuousResult`.

    Raises:
        ValueError: There is no prior, and the grid is too short or coarse to hold the best fit.

    Examples:
        >>> from credal import im
        >>> round(im.log_odds_ratio(1, 20, 8, 20)(0), 3)
        0.02
    """
    (y1, n1), (y2, n2) = _counts(y1, n1, "y1", "n1"), _counts(y2, n2, "y2", "n2")
    total, name = y1 + y2, "log odds ratio"
    # Given the total, y2 has the noncentral hypergeometric law.
    least = max(0, total - n1)
    counts = _support(least, min(n2, total))
    steps = np.log((counts + 1) * (n1 - total + counts + 1))
    steps -= np.log((n2 - counts) * (total - counts))
    if grid is None:
        _check_no_grid_needed(prior, reduce, conditional is None or conditional)
        return ContinuousResult(OneSidedContour(steps, y2 - least, len(steps) / 4), LINE, name)
    space, thetas = _grid(grid, LINE)
    fitted = Prior(prior, space, reduce, nuisance=not conditional)
    conditional = fitted.vacuous if conditional is None else conditional
    if conditional:
        return CountModel(steps, thetas, fitted, LINE).result(y2 - least, name, workers)
    return TwoBinomials(n1, n2, thetas, fitted, workers).result(y1, y2, name)


def poisson(
    counts: Any,
    grid: Any = None,
    prior: CredalSet | None = None,
    *,
    exposure: Any = 1,
    reduce: bool = True,
    workers: Workers = None,
) -> Any:
    """Inference about the rate of independent Poisson counts, whose means are `exposure * rate`.

    Their total is sufficient, and is Poisson with the rate times the total exposure as its mean.

    Args:
        counts: One count, or a sequence of them.
        grid: The rates at which to find the contour; by default all from zero up. With a prior,
            no others are possible.
        prior: Any `CredalSet` on the grid. None is vacuous.
        exposure: What each count was taken over, such as person-years: one number, or one each.
        reduce: Whether a vacuous or a precise prior gets its reduced, more efficient form.
        workers: A number of threads or an executor.

    Returns:
        A `Result` on the grid, or without one a `ContinuousResult`.

    Raises:
        ValueError: There is no prior, and the grid is too short or coarse to hold the best fit.

    Examples:
        >>> from credal import im
        >>> [(round(low, 2), round(high, 2)) for low, high in im.poisson([4, 7, 3, 6]).region()]
        [(3.08, 7.58)]
    """
    total, n = _totals(counts, exposure)
    if grid is None:
        _check_no_grid_needed(prior, reduce)
        # A count that ties with the total may lie twice as far away as the mean does.
        least, steps = _poisson_steps(total, total, n, 5 * UNDERFLOW_DEPTH)
        side = OneSidedContour(steps, total - least, least + len(steps))
        return ContinuousResult(side, RATE, "rate")
    space, thetas = _grid(grid, RATE)
    means = np.append(n * numbers(space.labels, "grid"), total)
    least, steps = _poisson_steps(means.min(), means.max(), n, POISSON_DEPTH)
    model = CountModel(steps, thetas, Prior(prior, space, reduce), RATE)
    return model.result(total - least, "rate", workers)


def normal_mean(
    sample: Any,
    grid: Any = None,
    prior: CredalSet | None = None,
    *,
    reduce: bool = True,
    workers: Workers = None,
) -> Any:
    """Inference about the mean of independent normal values, whose variance is unknown.

    Without a prior the contour is the p-value of Student's test, `2 P(T >= |t|)`, and a region is
    the t interval. With one, the variance is profiled out of `eta`, and each tail probability is
    replaced by a bound that holds for every variance. So the result is valid whatever that is.

    Args:
        sample: At least two numbers, not all equal.
        grid: The means at which to find the contour; by default the whole line. With a prior, no
            others are possible.
        prior: Any `CredalSet` on the grid. None is vacuous.
        reduce: Whether a prior that is vacuous on the grid gets its reduced, more efficient form.
        workers: A number of threads or an executor.

    Returns:
        A `Result` on the grid, or without one a `ContinuousResult`.

    Raises:
        ValueError: There is no prior, and the grid is too short or coarse to hold the best fit.

    Examples:
        >>> from credal import im
        >>> round(im.normal_mean([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4])(0), 4)
        0.0028
    """
    student = Student.of(sample)
    if grid is None:
        _check_no_grid_needed(prior, reduce)
        return ContinuousResult(student, LINE, "mean")
    space, means = _grid(grid, LINE)
    fitted = Prior(prior, space, reduce, nuisance=True)
    return NormalMean(student, numbers(means, "grid"), fitted).result(workers)


class CountModel(Tabulated):
    """A count from a one-parameter exponential family, on a grid. See `exponential`."""

    def __init__(self, steps: Array, thetas: Array, prior: Prior, scale: Scale) -> None:
        check_size(len(thetas), len(steps) + 1, "outcomes", "use a coarser grid, or none")
        self._steps, ends = steps, prior.grid_ends(scale.holds)
        rows_beyond: dict[Any, Array] = {}

        def fit(value: Any) -> Array:
            # The next values along the ray are computed too, since a block costs little more.
            if value not in rows_beyond:
                ray = next(ray for end in ends for ray in end.rays if value in ray)
                ahead = ray[ray.index(value) :]
                ahead = ahead[chunks(len(ahead), len(steps) + 1, CACHE_BLOCK)[0]]
                block = log_table(steps, scale.natural(ahead, "grid"))
                rows_beyond.update(zip(ahead, block, strict=True))
            return rows_beyond[value]

        table, rows = log_table(steps, thetas), np.arange(len(thetas))
        self._set_up(table, Space(len(steps) + 1), prior, rows, ends, fit=fit)

    def result(self, y: int, name: str, workers: Workers) -> Result:
        """What the count `y` says about the parameter called `name`."""
        fits, beyond = self._columns(y)
        self._check_ends(fits, beyond, "the observation")
        if self._prior.absent and 0 < y < len(self._steps):
            # Between these two steps `y` is the mode, so the best fit is there.
            peak = log_table(self._steps, self._steps[y - 1 : y + 1].mean(keepdims=True))[0, y]
            check_spacing(peak, fits.max(), "the observation")
        return self._result(fits, "the observation", workers, name)


def _grid(grid: Any, scale: Scale) -> tuple[Space, Array]:
    """The grid's labels, and its values of the natural parameter."""
    space = as_space(grid, "grid")
    thetas = scale.natural(space.labels, "grid")
    if thetas.ndim != 1:
        raise ValueError(f"grid must be a sequence of numbers, not of shape {thetas.shape}")
    return space, thetas


def _check_no_grid_needed(prior: CredalSet | None, reduce: bool, conditional: bool = True) -> None:
    if prior is not None:
        raise ValueError("a prior needs grid=, the parameter values that it is on")
    if not (reduce and conditional):
        raise ValueError(f"{'conditional' if reduce else 'reduce'}=False needs grid=")


def _counts(y: Any, n: Any, y_name: str, n_name: str) -> tuple[int, int]:
    for value, name in [(y, y_name), (n, n_name)]:
        if not isinstance(value, Real):
            raise TypeError(f"{name} must be a whole number, not {value!r}")
        if not 0 <= float(value) < 2**53 or value % 1:
            raise ValueError(f"{name} must be a whole number, and not negative, but is {value}")
    if y > n:
        raise ValueError(f"{y_name} = {y} events cannot come from only {n_name} = {n} trials")
    return int(y), int(n)


def _totals(counts: Any, exposure: Any) -> tuple[int, float]:
    """The sum of a caller's counts, and that of their exposures."""
    check_entries(counts, "counts", MAX_MODEL_ENTRIES)
    refuse_interval(counts, "counts")
    refuse_interval(exposure, "exposure")
    values = np.atleast_1d(numbers(counts, "counts"))
    if values.ndim != 1 or not len(values):
        raise ValueError(f"counts must be one count or a sequence, not of shape {values.shape}")
    for value in values[(values < 0) | (values != np.rint(values))]:
        raise ValueError(f"counts must be whole numbers, and not negative, but one is {value:g}")
    check_entries(exposure, "exposure", MAX_MODEL_ENTRIES)
    if (sizes := numbers(exposure, "exposure")).shape not in ((), values.shape):
        raise ValueError(
            f"exposure must be one number, or one for each of the {len(values):,} counts, not of "
            f"shape {sizes.shape}"
        )
    for size in sizes[sizes <= 0]:
        raise ValueError(f"exposure must be positive, but one is {size:g}")
    return int(values.sum()), float(np.broadcast_to(sizes, values.shape).sum())


def _poisson_steps(low: float, high: float, n: float, depth: float) -> tuple[int, Array]:
    """The first total over the exposure `n` that is kept, and the steps from there on.

    For any mean from `low` to `high`, each tail that is left out is below `exp(-depth)`.
    """
    if high > MAX_POISSON_TOTAL:
        raise TooLargeError(
            f"the counts' total, or its mean on the grid, is {high:.3g}, and the limit is "
            f"{MAX_POISSON_TOTAL:,}"
        )
    least = max(0, int(low - math.sqrt(2 * depth * low)))
    most = int(high + math.sqrt(2 * depth * high) + depth)
    return least, np.log((_support(least, most) + 1) / n)


def _support(least: int, most: int) -> Array:
    """Each value of a count but the last."""
    if most - least >= MAX_COUNT_VALUES:
        raise TooLargeError(
            f"the count can take {most - least + 1:,} values, and the limit is {MAX_COUNT_VALUES:,}"
        )
    return np.arange(least, most, dtype=float)
