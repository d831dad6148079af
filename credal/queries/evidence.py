"""How probable the evidence was, in logs, however small that is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from credal.interval import Interval
from credal.representations.base import Representation
from credal.representations.likelihood import Likelihood

# A mean below this share of the largest likelihood may have lost terms to underflow, and so is
# found again in logs.
LEAST_MEAN = 1e-250


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a prior was updated on. The likelihood has the full shape."""

    prior: Representation
    likelihood: Likelihood

    def at(self, shape: tuple[int, ...], index: tuple[Any, ...]) -> "Evidence":
        """For some sets of a batch of this shape."""
        return Evidence(self.prior.broadcast_take(shape, index), self.likelihood.at(shape, index))

    def logs(self) -> Interval:
        """The logarithms of its lower and upper probability."""
        support = self.likelihood.support
        never = ~support.any(-1)
        excludes_some = (self.prior.support & ~support).any()
        null = self.prior.may_be_null(support) if excludes_some else never
        lower, upper = self._log_bound(1, null), self._log_bound(-1, never)
        return Interval(*(end if end.ndim else float(end) for end in (lower, upper)))

    def _log_bound(self, sign: int, null: Any) -> Any:
        weights = self.likelihood.weights
        means = abs(self.prior.minimise(sign * weights.floats())[0])
        logs = np.where(null, -np.inf, np.log(np.maximum(means, LEAST_MEAN)) + weights.log_unit)
        for index in map(tuple, np.argwhere(~null & (means < LEAST_MEAN))):
            one = self.at(logs.shape, index)
            logs[index] = one.prior.log_mean(one.likelihood, sign)
        logs.flags.writeable = False
        return logs
