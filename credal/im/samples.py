"""Several independent draws from a model whose single draws are tabulated.

The order of the draws says nothing, so a sample is the count of each outcome. In an exponential
family their total says as much, and its law is a convolution. For any other model the possible
samples are listed, or else simulated.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from credal.errors import TooLargeError
from credal.im.grid_ends import GridEnd, OpenEnd
from credal.im.listed import Laws, Listed
from credal.im.prior import Prior
from credal.im.result import Result
from credal.im.simulated import checked_draws, simulation_error
from credal.im.tables import UNDERFLOW_DEPTH, check_size, nonzero_columns
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import Workers, chunks

# The most counts that a list of samples may hold, and the most that times the grid's length.
MAX_COUNTS, MAX_STEPS = 2**25, 2**30
# The law of a total is found on a range outside which its log-probability is below minus this.
TOTAL_DEPTH = 40
# A probability below exp(-this) is near enough to underflow to have lost digits.
DENORMAL_DEPTH = 650


class OneDraw(NamedTuple):
    """The model of a single draw.

    Attributes:
        table: Each outcome's log-probability under each row.
        beyond: Further rows, past the grid's ends, which count in the best fit to a sample.
    """

    table: Array
    beyond: Array
    prior: Prior
    interest: Array
    ends: Sequence[GridEnd]
    open_ends: Sequence[OpenEnd]


def sample_model(one: OneDraw, size: int, draws: int | None, seed: Any) -> "Sample":
    """The model of `size` draws: an exact one if that is in reach, or if `draws` is None."""
    if draws is not None:
        draws = checked_draws(draws, len(one.table))
    if _is_exponential(one.table[:, nonzero_columns(one.table, math.inf)]):
        return Total(one, size)
    if draws is None or one.prior.form == "precise" or _can_list(size, *one.table.shape):
        return EverySample(one, size)
    return SimulatedSamples(one, size, draws, seed)


class Sample(Listed):
    """The model of `size` draws."""

    def __init__(self, one: OneDraw, size: int) -> None:
        super().__init__(one.prior, one.interest, one.ends)
        self._open_ends, self._size = list(one.open_ends), size
        self._table, self._beyond = one.table, one.beyond

    def observe(
        self, columns: Array, counts: Array, fits: Array, beyond: list[Array], workers: Workers
    ) -> Result:
        """From each distinct outcome's column, its count, and its log-likelihoods."""
        fits, *beyond = ((rows * counts).sum(1) for rows in (fits, *beyond))
        self._check_ends(fits, beyond, "the sample")
        return self._result(self._as_listed(fits, columns, counts), "the sample", workers)

    def _as_listed(self, fits: Array, columns: Array, counts: Array) -> Array:
        """The observed log-likelihood as `_laws` has it, so that the sample ties with itself."""
        return fits

    def _best(self, fit: Callable[[Array], Array], samples: int) -> Array:
        """The log of the denominator of `eta`. `fit` turns rows for one draw into rows for all."""
        table = np.vstack([self._table, self._beyond])
        weights = np.append(self._weights, np.zeros(len(self._beyond)))[:, None]
        best = np.full(samples, -np.inf)
        for rows in chunks(len(table), samples):
            np.maximum(best, (fit(table[rows]) + weights[rows]).max(0), out=best)
        return np.where(best > -np.inf, best, np.inf)

    def _scores(self, row: int, fit: Callable[[Array], Array], best: Array) -> Array:
        """`log eta` of some samples, at the value of interest of one row."""
        own = fit(self._table[self._interest == self._interest[row]]).max(0, keepdims=True)
        return own + self._weights[row] - best

    @cached_property
    def _weights(self) -> Array:
        """Each row's `log q`."""
        return self._prior.log_q[self._interest]


class Total(Sample):
    """The sum of the draws' positions in the table, which is sufficient."""

    def __init__(self, one: OneDraw, size: int) -> None:
        kept = nonzero_columns(one.table, math.inf)
        super().__init__(one._replace(table=one.table[:, kept], beyond=one.beyond[:, kept]), size)
        self._first, self._most = kept.start, size * (self._table.shape[1] - 1)

    def _as_listed(self, fits: Array, columns: Array, counts: Array) -> Array:
        total = (columns - self._first) @ counts
        if not 0 <= total <= self._most:
            return fits
        listed = self._fit(np.array([total], int), self._table)[:, 0]
        return np.where(fits > -np.inf, listed, -np.inf)

    def _fit(self, totals: Array, table: Array) -> Array:
        """The log-likelihood of the most even sample that has each total."""
        low, higher = np.divmod(totals, self._size)
        # If no draw is higher, the next column must be left out, since it may be infinite.
        above = np.where(higher > 0, table[:, low + (higher > 0)], 0)
        return np.asarray(table[:, low] * (self._size - higher) + above * higher)

    def _laws(self) -> Laws:
        spans = [self._span(row) for row in self._table]
        first, last = min(span.start for span in spans), max(span.stop for span in spans)
        check_size(len(spans), last - first, "totals", "use a coarser or a shorter grid")
        best = self._best(partial(self._fit, np.arange(first, last)), last - first)
        for row, span in enumerate(spans):
            fit = partial(self._fit, np.arange(span.start, span.stop))
            scores = self._scores(row, fit, best[span.start - first : span.stop - first])
            yield slice(row, row + 1), scores, self._mass(self._table[row], span)[None]

    def _span(self, log_mass: Array) -> range:
        """The totals that are not negligible, by Bernstein's inequality."""
        mass, values = np.exp(log_mass), np.arange(len(log_mass))
        mean = mass @ values
        likely = values[log_mass > -TOTAL_DEPTH - math.log(self._size * len(values))]
        linear = TOTAL_DEPTH * abs(likely - mean).max() / 3
        variance = self._size * mass @ (values - mean) ** 2
        reach = linear + math.sqrt(linear**2 + 2 * TOTAL_DEPTH * variance)
        centre = self._size * mean
        return range(max(0, int(centre - reach)), min(self._most, math.ceil(centre + reach)) + 1)

    def _mass(self, log_mass: Array, span: range) -> Array:
        """The law of the total: a power of the Fourier transform, which wraps round the span."""
        from scipy import fft

        length = fft.next_fast_len(len(span), real=True)
        wrapped = np.bincount(np.arange(len(log_mass)) % length, np.exp(log_mass), length)
        mass = fft.irfft(fft.rfft(wrapped) ** self._size, length)
        return np.asarray(np.roll(mass, -span.start)[: len(span)].clip(0))


class EverySample(Sample):
    """Each possible count of the outcomes, with its multinomial probability."""

    def _laws(self) -> Laws:
        from scipy.special import gammaln

        rows, outcomes = self._table.shape
        if not _can_list(self._size, rows, outcomes):
            raise TooLargeError(
                f"{self._size:,} draws from {outcomes:,} outcomes make too many samples to list, "
                "and their total is not sufficient: pass draws=10_000 to simulate them"
            )
        counts = _every_count(self._size, outcomes)
        orders = gammaln(self._size + 1) - np.add.reduceat(
            gammaln(counts.data + 1), counts.indptr[:-1]
        )
        fit = partial(_fit_counts, counts)
        best = self._best(fit, len(orders))
        for row in range(rows):
            mass = np.exp(fit(self._table[row : row + 1]) + orders)
            yield slice(row, row + 1), self._scores(row, fit, best), mass


class SimulatedSamples(Sample):
    """Samples drawn with common random numbers, and counted as `SimulatedModel` counts them."""

    def __init__(self, one: OneDraw, size: int, draws: int, seed: Any) -> None:
        super().__init__(one, size)
        self._draws, self._seed = draws, int(np.random.default_rng(seed).integers(2**63))
        if draws * min(size, one.table.shape[1]) > MAX_COUNTS:
            raise TooLargeError(
                f"{draws:,} samples of this size hold over {MAX_COUNTS:,} counts: use fewer draws"
            )

    def _laws(self) -> Laws:
        mass = np.full((1, 1 + self._draws), 1 / (1 + self._draws))
        for row, log_mass in enumerate(self._table):
            scores = np.full(mass.shape, -np.inf)  # the first stands for the observed sample
            if self._weights[row] > -np.inf:
                fit = partial(_fit_counts, self._simulate(np.exp(log_mass)))
                scores[:, 1:] = self._scores(row, fit, self._best(fit, self._draws))
            yield slice(row, row + 1), scores, mass

    def _simulate(self, mass: Array) -> Any:
        rng = np.random.default_rng(self._seed)
        if self._size < len(mass):
            return _counted(rng.choice(len(mass), (self._draws, self._size), p=mass), len(mass))
        return _sparse(rng.multinomial(self._size, mass, self._draws))

    def _error(self, contour: Array, log_eta: Array) -> Array:
        return simulation_error(contour, log_eta, self._draws, len(self._table), self._prior)


def _is_exponential(table: Array) -> bool:
    """Whether the log-likelihood ratio of any two rows is linear in the outcome's position.

    A row that is sure of the first or the last outcome is a limit of such rows, as for p = 0.
    """
    finite = np.isfinite(table)
    table = table[(finite.sum(1) > 1) | ~(finite[:, 0] | finite[:, -1])]
    # Some families give the log of a probability that has lost digits or underflowed.
    sound = np.isfinite(table) & ~((table > -UNDERFLOW_DEPTH - 1) & (table < -DENORMAL_DEPTH))
    zero, plain = table == -np.inf, table > -DENORMAL_DEPTH
    if (zero[:, 1:] & plain[:, :-1]).any() or (zero[:, :-1] & plain[:, 1:]).any():
        return False  # the support depends on the parameter
    bends = np.diff(np.where(sound, table, np.nan), 2)
    spread = np.fmax.reduce(bends, initial=-np.inf) - np.fmin.reduce(bends, initial=np.inf)
    return bool((spread <= 1e-12 + 1e-13 * abs(table[sound]).max(initial=0)).all())


def _can_list(size: int, rows: int, outcomes: int) -> bool:
    width = min(size, outcomes)
    if width > 30:  # then there are billions, and counting them exactly could be slow
        return False
    counts = width * math.comb(size + outcomes - 1, size)
    return counts <= MAX_COUNTS and counts * rows <= MAX_STEPS


def _every_count(size: int, outcomes: int) -> Any:
    """A sparse row for each way to share the draws among the outcomes, by stars and bars."""
    places, chosen = size + outcomes - 1, min(size, outcomes - 1)
    picks = np.fromiter(chain.from_iterable(combinations(range(places), chosen)), np.int32)
    picks = picks.reshape(-1, chosen)
    if chosen == size:  # the places of the stars
        return _counted(picks - np.arange(size), outcomes)
    return _sparse(np.diff(picks, prepend=-1, append=places) - 1)


def _counted(samples: Array, outcomes: int) -> Any:
    """The count of each outcome in each row of draws."""
    starts = np.arange(len(samples) + 1) * samples.shape[1]
    counts = _sparse((np.ones(samples.size), samples.ravel(), starts), (len(samples), outcomes))
    counts.sum_duplicates()
    return counts


def _sparse(counts: Any, shape: tuple[int, int] | None = None) -> Any:
    """Counts in a sparse matrix, where zeros never meet a log-probability of minus infinity."""
    from scipy.sparse import csr_array

    return csr_array(counts, shape, dtype=float)


def _fit_counts(counts: Any, table: Array) -> Array:
    return np.asarray(counts @ table.T).T
