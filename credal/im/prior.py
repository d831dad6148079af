"""The parameter's values, and a credal prior lined up with them."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from credal.common.wording import listing
from credal.im.grid_ends import GridEnd, find_ends
from credal.sets.base import CredalSet, Possibility
from credal.spaces.alignment import grid_order, is_pandas
from credal.spaces.inputs import as_list, as_space
from credal.spaces.labels import numeric, same_numbers
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import Workers


class Prior:
    """A prior on the values of the parameter of interest.

    Attributes:
        space: The values.
        log_q: The log of each value's upper probability.
        form: The contour's formula: one of the two reduced forms, or the general one.
        vacuous: Whether the prior says nothing, however it was built.
        absent: Whether none was given, so that a grid only samples the parameter's range.
    """

    def __init__(
        self, prior: CredalSet | None, values: Space | int, reduce: bool, nuisance: bool = False
    ) -> None:
        """`values` is the parameter's space, or only a count if the prior's labels are to name it.

        `nuisance` says that the model has a nuisance parameter, on which the prior is silent.
        """
        self._set, self.reduce, self._nuisance = prior, reduce, nuisance
        self.space, self._order = _aligned(prior, values)
        q, precise = np.ones(len(self.space)), False
        if prior is not None:
            q[self._order] = upper = floats(prior.upper())
            precise = upper.sum() < 1 + 2 * RTOL and np.allclose(
                floats(prior.lower()), upper, rtol=2 * RTOL, atol=0
            )
        self._q, self.log_q = q, log(q)
        self.vacuous, self.absent = bool(q.min() > 1 - 1e-12), prior is None
        self.form: Literal["vacuous", "precise", "general"] = "general"
        if reduce and self.vacuous:
            self.form = "vacuous"
        elif reduce and precise and not nuisance:  # with a nuisance there is no single posterior
            self.form = "precise"

    def replaced(self, prior: CredalSet) -> "Prior":
        """Another prior on the same values."""
        return Prior(prior, self.space, self.reduce, self._nuisance)

    def grid_ends(self, defined: Callable[[Any], bool]) -> list[GridEnd]:
        """The ends past which the model is `defined`. A given prior rules such values out."""
        return find_ends(self.space.labels, defined) if self.absent else []

    def upper(self, gambles: Array, workers: Workers = None) -> Array:
        """The upper expectation of each row of probabilities."""
        if self._set is None or self.vacuous:
            return gambles.max(-1).astype(float)
        if isinstance(self._set, Possibility):
            return _choquet_integral(self._q, gambles.T)
        # Payoffs where the prior has no mass would only drown a tiny answer in rounding.
        gambles = (gambles * (self._q > 0))[:, self._order]
        return self._set.upper(gambles, exact=False, workers=workers)

    def lower_probability(self, masks: Array) -> Array:
        """The lower probability of each row's event."""
        return 1 - self.upper(~masks)

    def __str__(self) -> str:
        kind = "vacuous" if self.vacuous else "precise" if self.form == "precise" else "partial"
        return f"{len(self.space):,} parameter values, {kind} prior"


def _choquet_integral(q: Array, payoffs: Array) -> Array:
    """The Choquet integral of each column, for the possibility contour `q`.

    It is the integral over alpha of the highest payoff on `{q > alpha}`.

    Payoffs that are not negative cannot cancel, so this needs none of the safeguards of
    `CredalSet.upper`, which sorts each gamble and takes longer than the rest of a contour.
    """
    order = np.argsort(-q)
    highest = payoffs[order].astype(float, copy=False)
    _running_maximum(highest)
    return np.asarray(-np.diff(q[order], append=0) @ highest)


def _running_maximum(rows: Array) -> None:
    """Down the rows and in place, by a prefix scan (Brent and Kung 1982).

    It works on whole rows, so it takes half the time of `np.maximum.accumulate`.
    """
    if len(rows) > 1:
        odd, even = rows[1::2], rows[2::2]
        np.maximum(odd, rows[:-1:2], out=odd)
        _running_maximum(odd)
        np.maximum(even, odd[: len(even)], out=even)


def log(values: Array) -> Array:
    """The logarithm, which is minus infinity at zero."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def prior_and_interest(
    rows: int, grid: Space | None, interest: Any, prior: CredalSet | None, reduce: bool
) -> tuple[Prior, Array]:
    """The prior, and for each row of a model the position of its parameter of interest."""
    if grid is not None and len(grid) != rows:
        raise ValueError(f"grid has {len(grid)} values, but the likelihood has {rows} rows")
    if interest is None:
        return Prior(prior, rows if grid is None else grid, reduce), np.arange(rows)
    if callable(interest):
        interest = [interest(value) for value in (range(rows) if grid is None else grid)]
    if is_pandas(interest):
        labels = Space(rows) if grid is None else grid
        interest = interest.to_numpy()[grid_order(interest.index, labels, "interest")]
    interest = as_list(interest, "interest")
    if len(interest) != rows:
        raise ValueError(f"interest has {len(interest)} entries, but the model has {rows} rows")
    values = sorted(set(interest)) if numeric(interest) else list(dict.fromkeys(interest))
    position = {value: at for at, value in enumerate(values)}
    fitted = Prior(prior, as_space(values, "interest"), reduce, nuisance=len(values) < rows)
    return fitted, np.array([position[value] for value in interest])


def _aligned(prior: CredalSet | None, values: Space | int) -> tuple[Space, Any]:
    """The parameter's space, and where each of the prior's outcomes lies in it."""
    space, in_order = Space.of(values), slice(None)  # type: ignore[arg-type]
    if prior is None:
        return space, in_order
    if not isinstance(prior, CredalSet):
        raise TypeError(
            f"prior must be a CredalSet or None, not {type(prior).__name__}: "
            "see CredalSet.precise and CredalSet.from_possibility"
        )
    if prior.shape:
        raise ValueError(f"prior must be one credal set, not a batch of shape {prior.shape}")
    if len(prior.space) != len(space):
        raise ValueError(
            f"prior has {len(prior.space)} outcomes, but the parameter has {len(space)} values"
        )
    positions = Space(len(space))
    if prior.space == positions:
        return space, in_order
    if isinstance(values, int) or prior.space == space:
        return prior.space, in_order
    ours, theirs = space.labels, prior.space.labels
    if set(ours) == set(theirs):
        position = {label: at for at, label in enumerate(ours)}
        return space, np.array([position[label] for label in theirs])
    if space == positions:
        return prior.space, in_order
    if numeric(ours) and (
        not numeric(theirs)  # names for the grid's points
        or same_numbers(ours, theirs)
    ):
        return space, in_order
    raise ValueError(
        f"prior is on the values {listing(theirs)}, but the parameter's are {listing(ours)}"
    )
