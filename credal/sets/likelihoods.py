"""Reading a caller's likelihood or log-likelihood, which may be known only within bounds."""

from numbers import Real
from typing import Any

import numpy as np

from credal.common.checks import first, refuse
from credal.interval import Interval
from credal.representations.likelihood import Likelihood
from credal.spaces.alignment import BatchLabels, gathered
from credal.spaces.inputs import coarseness
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, is_written
from credal_solvers.arithmetic.rounding import tolerance


def read_likelihood(
    space: Space, rows: BatchLabels, likelihood: Any, log_likelihood: Any, exact: bool
) -> Likelihood:
    """A caller's likelihood or log-likelihood, of which exactly one is given.

    An `Interval` gives a likelihood on twice the outcomes: its lower end, and then its upper.
    """
    if (likelihood is None) == (log_likelihood is None):
        raise TypeError("give either likelihood or log_likelihood")
    if log_likelihood is None:
        factor = _array(space, rows, likelihood, exact, logs=False)
        if (factor < 0).any():
            index = list(first(factor[..., : len(space)] < 0))
            raise ValueError(
                f"likelihood is negative at index {index}; for logarithms, use log_likelihood="
            )
        return Likelihood((factor,))
    log = _array(space, rows, log_likelihood, exact=False, logs=True)
    if (log == np.inf).any():
        raise ValueError(f"log_likelihood is +inf at index {list(first(log == np.inf))}")
    possible = log > -np.inf
    return Likelihood((possible.astype(float),), np.where(possible, log, 0))


def _array(space: Space, rows: BatchLabels, value: Any, exact: bool, logs: bool) -> Array:
    """The numbers as a new array. For an `Interval`, its two ends lie side by side."""
    name, value = "log_likelihood" if logs else "likelihood", gathered(value)

    def read(ends: list[Any]) -> list[Array]:
        as_fractions = not logs and (exact or is_written(ends))
        return [space.gamble(end, as_fractions, name, infinite=logs) for end in ends]

    if not isinstance(value, Interval):
        return read([rows.table(value, name, space)])[0].copy()
    ends = rows.ends(value, name, space)
    low, high = read([[end] * len(space) if isinstance(end, Real | str) else end for end in ends])
    try:
        low, high = np.broadcast_arrays(low, high)
    except ValueError:
        raise ValueError(
            f"the ends of {name} have shapes {low.shape} and {high.shape}, which do not broadcast"
        ) from None
    if (crossed := low > high).any():  # ends that cross only by rounding are taken as equal
        rounding = 0 if exact else tolerance(coarseness(*value))
        least, most = low[crossed], high[crossed]
        crossed[crossed] = (least - most > rounding * abs(least)) | (abs(least) == np.inf)
        refuse(crossed, f"the lower end of {name} is above its upper end", low)
    return np.concatenate([np.minimum(low, high), high], -1)
