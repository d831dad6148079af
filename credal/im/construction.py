"""The contour of an inferential model, written once for every way of finding tail probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from credal.errors import ImpossibleEvidenceError
from credal.im.grid_ends import GridEnd, OpenEnd
from credal.im.prior import Prior
from credal.im.result import Result
from credal.im.tables import LOG_ETA_TIE, PRIOR_BATCH, mass_below, profile, without_rounding
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import Workers, chunks


class Construction:
    """A prior and a sampling model, whose rows each belong to one value of the parameter.

    A model supplies the distribution of `log eta(Y, t)` under each of its rows. Here `eta` is the
    relative likelihood, defined in the package's docstring, and `interest` holds the position of
    each row's value of the parameter of interest.
    """

    def __init__(
        self, prior: Prior, interest: Array, ends: Sequence[GridEnd] = (), feature: Any = None
    ) -> None:
        """`feature` is the caller's `interest=`, which may also apply to values off the grid."""
        self._prior, self._interest, self._ends = prior, interest, ends
        self._open_ends = [_open_end(end, feature) for end in ends]

    def _as_result(
        self, fits: Array, contour: Array, name: str = "parameter", error: Array | None = None
    ) -> Result:
        """From an observation's log-likelihood at each row, and its contour."""
        error = np.zeros(len(contour)) if error is None else error
        open_ends = self._open_ends_of(fits, contour, error)
        return Result(self._prior.space, contour, error, name, open_ends)

    def _open_ends_of(self, log_likelihood: Array, contour: Array, error: Array) -> list[OpenEnd]:
        """The open ends of one observation's contour.

        A value of the parameter of interest reaches an end if its best-fitting row lies on it.
        """
        found = []
        for end, open_end in zip(self._ends, self._open_ends, strict=True):
            inner = log_likelihood.copy()
            inner[end.rows] = -np.inf
            reaching = self._profile(log_likelihood) > self._profile(inner) + LOG_ETA_TIE
            if reaching.any() and not end.near_limit:
                at = np.flatnonzero(reaching)[contour[reaching].argmax()]
                found.append(open_end._replace(plausibility=contour[at], error=error[at]))
        return found

    def _tails(self, thresholds: Array) -> Array:
        """`P_row{log eta <= threshold}`, of shape (rows, thresholds). The thresholds ascend."""
        raise NotImplementedError

    def _own_tails(self, thresholds: Array) -> Array:
        """`P_row{log eta <= threshold}`, where each row has one threshold of its own."""
        raise NotImplementedError

    def _profile(self, values: Array) -> Array:
        """The maximum over the nuisance, along the first axis."""
        return profile(values, self._interest)

    def _log_eta(self, log_likelihood: Array, observation: Any) -> Array:
        """Each parameter value's `log eta`, from each row's log-likelihood of one observation."""
        weighted = self._profile(log_likelihood) + self._prior.log_q
        if weighted.max() == -np.inf:
            raise ImpossibleEvidenceError(
                f"{observation} has probability zero at every parameter value that the prior allows"
            )
        return weighted - weighted.max()

    def _contour(self, log_eta: Array, workers: Workers = None) -> Array:
        """The contour for one observation."""
        if self._prior.form == "precise":
            posterior = np.exp(log_eta)
            contour = mass_below(log_eta, posterior / posterior.sum())
        elif self._prior.form == "vacuous":
            contour = self._profile(self._own_tails(log_eta[self._interest] + LOG_ETA_TIE))
        else:
            contour = self._general(log_eta, workers)
        return without_rounding(contour, log_eta)

    def _general(self, log_eta: Array, workers: Workers = None) -> Array:
        """The general formula at any array of `log eta`: a batch of upper expectations."""
        levels, place = np.unique(log_eta, return_inverse=True)
        parts = []
        for part in chunks(len(levels), len(self._interest), PRIOR_BATCH):
            gambles = self._profile(self._tails(levels[part] + LOG_ETA_TIE))
            parts.append(self._prior.upper(gambles.T, workers))
        return np.concatenate(parts)[place].reshape(log_eta.shape)


def _open_end(end: GridEnd, feature: Any) -> OpenEnd:
    """An end in terms of the parameter of interest, before any contour is known."""
    found = OpenEnd(end.description, 0.0, 0.0, [t for ray in end.rays for t in ray], end.unbounded)
    if feature is None:
        return found
    return found.mapped(feature) if callable(feature) else found._replace(beyond=[])
