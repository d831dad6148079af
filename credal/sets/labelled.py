"""A representation with its labels, and the reading of a caller's arguments against those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from credal.interval import Interval, with_axes
from credal.representations import derived
from credal.representations.base import Representation
from credal.spaces.alignment import BatchLabels, is_labelled
from credal.spaces.inputs import Labels
from credal.spaces.labels import is_unlabelled
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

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
        """The bounds, labelled as the batch is, or else as the rows of the arguments are.

        The first argument is the gambles, and any others have a number for each row.
        """
        if type(bounds.lower) is not np.ndarray:
            return bounds
        rows = BatchLabels(self.index)
        if rows.labels is None and arguments:  # aligning an argument makes `rows` adopt its labels
            if is_labelled(arguments[0]):
                rows.table(arguments[0], "gamble", self.space)
            for column in arguments[1:]:
                rows.column(column, "an argument")
        fits = rows.labels is not None and bounds.lower.shape[-1:] == (len(rows.labels),)
        return with_axes(bounds, (rows.labels,)) if fits else bounds

    def _with_labels(self, bounds: Interval, f: Any) -> Interval:
        """As `_with_rows`, but if `f` is None, the last axis is labelled with the outcomes."""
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
            return derived.marginal.Marginal(representation, len(space), places)
        if is_unlabelled(space) or is_unlabelled(one.space):
            return representation
    raise ValueError(f"{name} is on {one.space!r}, but must be on {space!r}")
