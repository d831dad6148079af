"""Sets given by their extreme points: hulls, single distributions, and the whole simplex."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from credal.common.checks import distributions
from credal.representations.base import Points, Representation, Traits, signed_units
from credal.representations.batches import as_rows, in_chunks
from credal.representations.closed_form import Allocation, ClosedForm, normalised
from credal.representations.families.weighted import Weighted
from credal.representations.likelihood import Likelihood
from credal_solvers import geometry
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import EPS, Array, floats, fractions
from credal_solvers.arithmetic.rounding import EXACT, TYPED, Precision, leeway
from credal_solvers.arithmetic.row_sums import pick, total
from credal_solvers.arithmetic.tolerances import UNDERFLOW
from credal_solvers.geometry.hull_membership import membership
from credal_solvers.lp.cone import Cone
from credal_solvers.runtime.parallel import Workers


class ConvexHull(Weighted):
    """The convex hull of finitely many distributions."""

    kind = "convex hull"
    traits = Traits(closed_form=True, two_monotone=False, sums_of_data=True)
    _rows_are_members = True

    @staticmethod
    def of(array: Array, axis: int, precision: Precision) -> "ConvexHull":
        """The points lie along `axis`."""
        if array.ndim < 2:
            raise ValueError(f"points must have one distribution a row, not shape {array.shape}")
        if normalize_axis_index(axis, array.ndim, "points") == array.ndim - 1:
            raise ValueError(f"axis {axis} holds the outcomes, so it cannot hold the points")
        if not array.shape[axis]:
            raise ValueError(f"points has shape {array.shape}, but a hull needs at least one")
        array = np.ascontiguousarray(
            np.moveaxis(distributions(array, "points", precision.eps), axis, -2)
        )
        return ConvexHull(array.shape[-1], array.shape[:-2], (array,), precision)

    @property
    def points(self) -> Array:
        """The distributions, extreme or not, of shape `(..., k, n)`: `Fraction`s if `exact`."""
        return self.data[0]

    @property
    def width(self) -> int:
        k, n = self.points.shape[-2:]
        return k * n // 4 + n if self.shape else k + n

    def mended(self, *data: Array) -> tuple[Array, ...]:
        return (normalised(*super().mended(*data)),)

    def _rescaled(self, joint: Array, *typed: Array) -> tuple[Array, ...]:
        """Normalise each point. One that excludes the evidence becomes a copy of another."""
        if not (alive := total(joint) > 0).all():
            source = np.where(alive, np.arange(alive.shape[-1]), alive.argmax(-1, keepdims=True))
            joint, *rest = (np.take_along_axis(a, source[..., None], -2) for a in (joint, *typed))
            typed = tuple(rest)
        return normalised(joint), *typed

    def cone(self) -> Cone:
        return Cone.spanned(Matrix.of(self._weights.T))

    def contains(self, points: Array, eps: float) -> Array:
        """Least squares proves most points to be inside or outside, and an LP decides the rest."""
        if not eps or self.exact or self.points.shape[-2] == 1:
            return super().contains(points, eps)
        return in_chunks(partial(_in_hulls, eps), self, floats(points), workers=1)[0]

    def allocate(self, gambles: Array) -> Allocation:
        count, k, n = self.points.shape
        if k == 1:
            return Allocation(self.points[:, 0])
        means = self._means(gambles)
        best = means.argmin(-1)
        masses = self.points.reshape(-1, n).take(best + k * np.arange(count), axis=0)
        if gambles.dtype == object:
            return Allocation(masses)
        # Rounding may have picked the wrong point, so bound how much lower another's mean can be.
        sizes = self._means(abs(gambles))
        least = means - (n + 8) * EPS * sizes
        regret = (pick(least, best[:, None]) - pick(least, least.argmin(-1)[:, None]))[:, 0]
        if (underflows := sizes < UNDERFLOW).any():
            regret[(underflows & (self._means(np.sign(abs(gambles))) > 0)).any(-1)] += UNDERFLOW
        return Allocation(masses, regret=regret)

    def _means(self, gambles: Array) -> Array:
        """Each gamble's expectation under each point of its set."""
        count, k, n = self.points.shape
        if count == 1:
            return gambles @ self.points[0].T
        if len(gambles) == 1:
            return (self.points.reshape(-1, n) @ gambles[0]).reshape(count, k)
        return np.einsum("skn,sn->sk", self.points, gambles)

    def extremes(self, sign: int) -> tuple[Array, None]:
        return (self.points.min(1) if sign > 0 else self.points.max(1)), None

    def spanning_points(self) -> Array:
        return np.moveaxis(floats(self.points), -2, 0)


def _in_hulls(eps: float, sets: Any, points: Array, workers: Workers) -> tuple[Array]:
    hulls = np.broadcast_to(sets.points, (len(points), *sets.points.shape[-2:]))
    inside, sure = membership(hulls, p := normalised(points), leeway(p, eps, p.shape[1]))
    for row in np.flatnonzero(~sure):
        inside[row] = geometry.membership.is_member(sets.take_rows(row).cone(), points[row], eps)
    return (inside,)


class Precise(ConvexHull):
    """One distribution."""

    kind = "precise"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=True)

    @staticmethod
    def at(array: Array, precision: Precision) -> "Precise":
        points = distributions(array, "p", precision.eps)[..., None, :]
        return Precise(array.shape[-1], array.shape[:-1], (points,), precision)

    def admits(self, least: Array, most: Array) -> Any:
        p = self.points[..., 0, :]
        return ((least <= p) & (p <= most)).all(-1)

    def critical_gambles(self, inner: Representation) -> Iterator[Array]:
        return signed_units(self.n)


class Vacuous(ClosedForm):
    """Every distribution on the outcomes that a mask marks."""

    kind = "vacuous"
    traits = Traits(closed_form=True, two_monotone=True, sums_of_data=False)
    quick_outcome_bounds = True

    @staticmethod
    def on(possible: Array, exact: bool) -> "Vacuous":
        marks = fractions(possible) if exact else possible.astype(float)
        return Vacuous(possible.shape[-1], possible.shape[:-1], (marks,), EXACT if exact else TYPED)

    @cached_property
    def support(self) -> Array:
        return self.data[0].astype(bool)

    def cone(self) -> Cone:
        return Cone.spanned(Matrix.identity(self.n).take(columns=self.support))

    def posterior(self, likelihood: Likelihood) -> "Vacuous":
        return Vacuous.on(likelihood.support, self.exact and likelihood.log is None)

    def admits(self, least: Array, most: Array) -> Any:
        return True

    def allocate(self, gambles: Array) -> Allocation:
        worst = np.where(self.support, gambles, np.inf).argmin(-1)
        return Allocation(np.ones((1, 1), gambles.dtype), worst[:, None])

    def extremes(self, sign: int) -> tuple[Array, None]:
        possible = self.support
        return (possible & (possible.sum(-1, keepdims=True) == 1) if sign > 0 else possible), None

    def critical_gambles(self, inner: Representation) -> Iterator[Array]:
        return iter([-floats(~self.support)[None]])

    def extreme_points(self, count: int) -> Points:
        return self.favouring_each(count)

    def max_entropy(self) -> Array:
        return normalised(as_rows(self.support))

    def min_entropy(self) -> Array:
        return floats(np.arange(self.n) == as_rows(self.support).argmax(-1)[:, None])
