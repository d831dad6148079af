"""Models that find tail probabilities by summing over a list of outcomes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from credal.im.construction import Construction
from credal.im.grid_ends import Fit, GridEnd, too_short
from credal.im.prior import Prior
from credal.im.result import Result
from credal.im.tables import LOG_ETA_TIE, binned_tails, nonzero_columns, row_chunks
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import Workers

# An outcome whose log-probability is below this at every grid point cannot move a contour.
IRRELEVANT = -45.0

# A run of rows, the values of `log eta` under each, and their probabilities.
Laws = Iterator[tuple[slice, Array, Array]]


class Listed(Construction):
    """A model that lists the distribution of `log eta` under each row."""

    def _laws(self) -> Laws:
        """Those distributions, a few rows at a time."""
        raise NotImplementedError

    def _tails(self, thresholds: Array) -> Array:
        tails = np.empty((len(self._interest), len(thresholds)))
        for rows, scores, mass in self._laws():
            groups = np.arange(len(mass))[:, None]
            tails[rows] = binned_tails(scores, mass, groups, len(mass), thresholds)
        return tails

    def _own_tails(self, thresholds: Array) -> Array:
        tails = np.empty(len(self._interest))
        for rows, scores, mass in self._laws():
            tails[rows] = (mass * (scores <= thresholds[rows, None])).sum(1)
        return tails

    def _error(self, contour: Array, log_eta: Array) -> Array | None:
        """How far simulation may have moved each entry of the contour, if there was one."""
        return None

    def _check_ends(self, fits: Array, beyond: Sequence[Array], observation: str) -> None:
        """Raise if an observation's log-likelihood is higher past an end than on the grid."""
        for end, past in zip(self._ends, beyond, strict=True):
            end.check_fit(past.max(initial=-np.inf), fits.max(), observation)
            if not len(past) and fits.max() > np.delete(fits, end.rows).max() + LOG_ETA_TIE:
                raise too_short(end.description, f"the best fit to {observation} lies at or beyond")

    def _result(
        self, fits: Array, observation: str, workers: Workers, name: str = "parameter"
    ) -> Result:
        """From an observation's log-likelihood at each row."""
        log_eta = self._log_eta(fits, observation)
        contour = self._contour(log_eta, workers)
        return self._as_result(fits, contour, name, self._error(contour, log_eta))


class Tabulated(Listed):
    """A model that holds each outcome's log-probability under each row."""

    def _set_up(
        self,
        table: Array,
        outcomes: Space,
        prior: Prior,
        interest: Array,
        ends: Sequence[GridEnd] = (),
        feature: Any = None,
        fit: Fit | None = None,
    ) -> None:
        """Adopt a table of log-probabilities. `fit` gives a row for a value off the grid."""
        super().__init__(prior, interest, ends, feature)
        self._table, self._outcomes, self._profiled = table, outcomes, self._profile(table)
        best = self._best_on_grid()
        # For each end, some rows for the values past it. A mere table has none.
        self._beyond = [
            np.array([*end.fits(fit, best, best > IRRELEVANT)] if fit else []).reshape(
                -1, len(best)
            )
            for end in ends
        ]
        self._normalise(best)

    def _best_on_grid(self) -> Array:
        """Each outcome's highest log-likelihood plus `log q`, over the grid."""
        best = np.full(self._table.shape[1], -np.inf)
        for rows in row_chunks(self._profiled):
            weighted = self._profiled[rows] + self._prior.log_q[rows, None]
            np.maximum(best, weighted.max(0), out=best)
        return best

    def _normalise(self, best: Array) -> None:
        """Find the denominator of the relative likelihood, for each outcome."""
        self._possible = best > -np.inf
        best = np.maximum(best, self._rivals_beyond().max(0, initial=-np.inf))
        self._log_denominator = np.where(self._possible, best, np.inf)

    def _rivals_beyond(self) -> Array:
        """The rows past the grid's ends that count in the denominator."""
        pairs = zip(self._ends, self._beyond, strict=True)
        return np.vstack([self._table[:0], *(rows for end, rows in pairs if not end.near_limit)])

    def _columns(self, columns: Any) -> tuple[Array, list[Array]]:
        """Some outcomes' log-likelihood at each row, and at some values past each end."""
        return self._table[:, columns], [rows[:, columns] for rows in self._beyond]

    def _scores(self, values: Any, outcomes: Any) -> Array:
        """`log eta`, at some positions of the parameter and of the outcome."""
        scores = self._profiled[values, outcomes] + self._prior.log_q[values, None]
        scores -= self._log_denominator[outcomes]
        return scores

    def _laws(self) -> Laws:
        for rows in row_chunks(self._table):
            outcomes = nonzero_columns(self._table[rows])
            scores = self._scores(self._interest[rows], outcomes)
            yield rows, scores, np.exp(self._table[rows, outcomes])
