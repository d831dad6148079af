"""A representation with its labels, and the reading of a caller's arguments against those."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from credal.common.checks import refuse
from credal.interval import Interval, with_axes
from credal.representations.base import Representation
from credal.representations.derived.marginal import Marginal
from credal.representations.likelihood import Likelihood
from credal.spaces.alignment import BatchLabels, gathered, is_labelled
from credal.spaces.inputs import Labels, coarseness
from credal.spaces.labels import is_unlabelled
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, is_written
from credal_solvers.arithmetic.rounding import tolerance

INEXACT = (
    "exact answers are not available under independence, where bounds are found in floats, "
    "for a Kullback-Leibler ball, whose bounds are irrational, or after a log-likelihood "
    "(give the likelihood)"
)


class Labelled:
    """What a `CredalSet` holds.

    Attributes:
        space: The outcomes.
        index: The labels of a batch's last axis, if pandas objects gave it any, and else None.
            Answers are in this order, and pandas arguments are aligned with it.
        representation: The arrays and methods behind the set. It is for contributors, and may
            change between releases.
    """

    __array_ufunc__ = None  # so that NumPy leaves the operators to this class

    def __init__(self, labels: Labels, representation: Representation | None) -> None:
        self.space, self.index = labels.space, None
        if representation is not None:  # with None, a subclass builds it on first use
            self.representation = representation
            if labels.rows is not None and representation.shape[-1:] == (len(labels.rows),):
                self.index = labels.rows

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch, which is `()` for one set."""
        return self.representation.shape

    @property
    def exact(self) -> bool:
        """Whether answers are `Fraction`s by default."""
        return self.representation.exact

    def __repr__(self) -> str:
        details = (f", shape {self.shape}" if self.shape else "") + ", exact" * self.exact
        return f"<CredalSet: {self.representation.kind} on {len(self.space):,} outcomes{details}>"

    def _is_exact(self, exact: bool | None) -> bool:
        """Whether to answer in `Fraction`s: as the caller says, or else as the set was built."""
        if exact and not self.representation.rational:
            raise ValueError(INEXACT)
        return self.exact if exact is None else exact

    def _gambles(
        self,
        f: Any,
        exact: bool | None = None,
        name: str = "gamble",
        rows: BatchLabels | None = None,
    ) -> Array:
        """A caller's gambles as floats or `Fraction`s, aligned with the batch."""
        if type(f) is not np.ndarray:
            f = (rows or BatchLabels(self.index)).table(f, name, self.space)
        gambles = self.space.gamble(f, self._is_exact(exact), name)
        self._check_broadcast(gambles, name)
        return gambles

    def _with_rows(self, bounds: Interval, *arguments: Any) -> Interval:
        """Bounds with the labels of the batch, or else those of the rows of the arguments.

        The first argument is the gambles, and any others have a number for each row.
        """
        if type(bounds.lower) is not np.ndarray:
            return bounds
        rows = BatchLabels(self.index)
        if rows.labels is None and arguments:
            if is_labelled(arguments[0]):
                rows.table(arguments[0], "gamble", self.space)
            for column in arguments[1:]:
                rows.column(column, "an argument")
        fits = rows.labels is not None and bounds.lower.shape[-1:] == (len(rows.labels),)
        return with_axes(bounds, (rows.labels,)) if fits else bounds

    def _with_labels(self, bounds: Interval, f: Any) -> Interval:
        """The same, where no gamble stands for the probability of each outcome."""
        if f is not None:
            return self._with_rows(bounds, f)
        return with_axes(bounds, (self.space,) if self.index is None else (self.index, self.space))

    def _check_broadcast(self, array: Array, name: str) -> None:
        try:
            if self.shape:
                np.broadcast_shapes(self.shape, array.shape[:-1])
        except ValueError:
            raise ValueError(
                f"{name} has shape {array.shape}, whose leading axes do not broadcast against a "
                f"batch of sets of shape {self.shape}"
            ) from None


def read_likelihood(
    space: Space, rows: BatchLabels, likelihood: Any, log_likelihood: Any, exact: bool
) -> Likelihood:
    """A caller's likelihood or log-likelihood, of which exactly one is given.

    An `Interval` gives one on twice the outcomes: its lower end, and then its upper.
    """
    if (likelihood is None) == (log_likelihood is None):
        raise TypeError("give either likelihood or log_likelihood")
    if log_likelihood is None:
        factor = _ends(space, rows, likelihood, "likelihood", exact)
        if (factor < 0).any():
            index = np.argwhere(factor[..., : len(space)] < 0)[0].tolist()
            raise ValueError(
                f"likelihood is negative at index {index}; for logarithms, use log_likelihood="
            )
        return Likelihood((factor,))
    log = _ends(space, rows, log_likelihood, "log_likelihood", None)
    if (log == np.inf).any():
        raise ValueError(
            f"log_likelihood is +inf at index {np.argwhere(log == np.inf)[0].tolist()}"
        )
    possible = log > -np.inf
    return Likelihood((possible.astype(float),), np.where(possible, log, 0))


def _ends(space: Space, rows: BatchLabels, value: Any, name: str, exact: bool | None) -> Array:
    """A copy of a likelihood, or an interval's ends side by side. `exact` is None for logs."""
    bounded = isinstance(value := gathered(value), Interval)
    ends = rows.ends(value, name, space) if bounded else [rows.table(value, name, space)]
    written = exact is not None and (exact or is_written(ends))
    arrays = [
        space.gamble(
            [end] * len(space) if bounded and isinstance(end, Real | str) else end,
            written,
            name,
            infinite=exact is None,
        )
        for end in ends
    ]
    if not bounded:
        return arrays[0].copy()
    try:
        low, high = map(np.array, np.broadcast_arrays(*arrays))
    except ValueError:
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ValueError(
            f"the ends of {name} have shapes {shapes}, which do not broadcast"
        ) from None
    if (crossed := low > high).any():
        rounding = 0 if exact else tolerance(coarseness(*value))
        least, most = low[crossed], high[crossed]
        crossed[crossed] = (least - most > rounding * abs(least)) | (abs(least) == np.inf)
        refuse(crossed, f"the lower end of {name} is above its upper end", low)
    return np.concatenate([np.minimum(low, high), high], -1)


def matched(sets: Sequence[Labelled], name: str) -> tuple[Labels, list[Representation]]:
    """Common labels for several sets, and their representations in the order of those."""
    space = next((one.space for one in sets if not is_unlabelled(one.space)), sets[0].space)
    rows = BatchLabels()
    representations = [aligned(one, space, rows, name) for one in sets]
    return Labels(space, rows.labels), representations


def aligned(one: Labelled, space: Space, rows: BatchLabels, name: str) -> Representation:
    """A set's representation with its outcomes and its rows in a given order.

    Outcomes that are only numbered match any others by position.
    """
    representation, order = one.representation, rows.order(one.index, name)
    if not isinstance(order, slice):
        representation = representation.take((..., order))
    if len(one.space) == len(space):
        if one.space == space:
            return representation
        if (places := space.places_of(one.space)) is not None:
            return Marginal(representation, len(space), places)
        if is_unlabelled(space) or is_unlabelled(one.space):
            return representation
    raise ValueError(f"{name} is on {one.space!r}, but must be on {space!r}")
