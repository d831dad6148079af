"""The convex hull of the distributions that a network's members give to a few variables.

It is not a network. Its bounds are searches on the whole network, and its vertices are found only
for the questions that need them, such as `contains` and the least entropy.
"""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from credal.errors import TooLargeError
from credal.networks import local
from credal.networks.engines import Query
from credal.networks.graph import Graph
from credal.networks.joint_states import MAX_JOINT_STATES, JointStates, cells, limited_outcomes
from credal.networks.member import BayesianNetwork, Rewrite
from credal.representations.base import Points, Representation, Traits
from credal.representations.families.vertices import ConvexHull
from credal.representations.likelihood import Likelihood
from credal.spaces.expressions import Event, Expression
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import EPS, Array, floats, fraction, fractions
from credal_solvers.arithmetic.rounding import Precision
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.lp.cone import Cone
from credal_solvers.multilinear import vertices
from credal_solvers.runtime.parallel import Workers

# Every choice of the local sets' vertices is tried, up to this many choices and probabilities.
MAX_CHOICES, MAX_CHOICE_ENTRIES = 2**12, 2**23
# Otherwise the hull is grown by searches: at most this many, on at most this many outcomes.
MAX_SEARCHES, MAX_HULL_OUTCOMES = 500, 8
# A likelihood that spans more binary orders of magnitude than this would underflow in a table.
MAX_LIKELIHOOD_DEPTH = 900
# A search's value is off by rounding of up to this share, and a product of a few tables by this.
VALUE_RTOL, POINT_RTOL = 256 * EPS, 8 * EPS


class Model(Protocol):
    """What this needs of a `NetworkModel`."""

    def attaining(
        self, gamble: Expression, space: Space, workers: Workers
    ) -> tuple[float, BayesianNetwork]: ...
    def query(self, gamble: Expression) -> tuple[Query, Rewrite]: ...
    def weighted(self, weight: Expression) -> Self: ...
    def is_null(self, event: Event, sign: int) -> bool: ...


class NetworkMarginal(Representation):
    """The marginal of a model on a space of some or all of its variables."""

    kind = "marginal of a credal network"
    traits = Traits(closed_form=False, two_monotone=False, sums_of_data=False)
    rational = False

    def __init__(self, model: Model, space: Space) -> None:
        super().__init__(
            limited_outcomes(space, MAX_JOINT_STATES).size, (), Precision(computed=True)
        )
        self._model, self._space = self.source = model, space

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        values, found = np.empty(gambles.shape[:-1]), np.empty(gambles.shape) if members else None
        for at in np.ndindex(values.shape):
            values[at], member = self._attaining(gambles[at], workers)
            if found is not None:
                found[at] = np.asarray(member)
        return values, found

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        """Not exact: a float search, read by `as_typed` for ties. Users cannot ask for it."""
        scale = abs(gamble).max() or 1
        value, found = self._attaining(gamble / scale, None)
        point = _exact(np.asarray(found)) if member else None
        return as_typed(value * float(scale)) if scale < 1e300 else fraction(value) * scale, point

    def outcome_bounds(self, sign: int, exact: bool, workers: Workers) -> Array:
        found = (self._model.attaining(sign * cell, self._space, workers) for cell in self._cells)
        return np.array([abs(value) for value, _ in found])

    @cached_property
    def support(self) -> Array:
        graph, joint = self._joint_states
        if joint.size > MAX_JOINT_STATES:
            return np.array([not self._model.is_null(cell, -1) for cell in self._cells])
        allowed = {at: local.limits(graph.nodes[at])[1][None] > 0 for at in joint.positions}
        return joint.distributions(allowed)[0] > 0

    def may_be_null(self, event: Array) -> Array:
        null = [
            self._model.is_null(self._space.event(mask), 1) for mask in event.reshape(-1, self.n)
        ]
        return np.reshape(null, event.shape[:-1])

    def posterior(self, likelihood: Likelihood) -> Representation | None:
        if likelihood.shape or likelihood.weights.depth > MAX_LIKELIHOOD_DEPTH:
            return None
        weight = self._space.expression(likelihood.fractions())
        return NetworkMarginal(self._model.weighted(weight), self._space)

    def cone(self) -> Cone:
        return self._hull.cone()

    def contains(self, points: Array, eps: float) -> Array:
        return self._hull.contains(points, eps)

    def extreme_points(self, count: int) -> Points | None:
        return self._hull.extreme_points(count)

    @cached_property
    def _cells(self) -> list[Event]:
        return cells(self._space)

    @cached_property
    def _joint_states(self) -> tuple[Graph, JointStates]:
        graph, _, weight = self._model.query(self._space.expression(np.ones(self.n)))[0]
        return graph, JointStates(graph, self._space, weight)

    def _attaining(self, gamble: Array, workers: Workers) -> tuple[float, BayesianNetwork]:
        return self._model.attaining(self._space.expression(gamble), self._space, workers)

    @cached_property
    def _hull(self) -> ConvexHull:
        points = self._every_choice()
        if points is None and self.n <= MAX_HULL_OUTCOMES:
            points = self._grown()
        if points is None:
            raise TooLargeError(
                f"this needs the vertices of a network's set on {self.n:,} outcomes, which are too "
                "many to list: take a marginal on fewer variables"
            )
        values, places = np.unique(points, return_inverse=True)
        tidy = floats(np.array([as_typed(value, POINT_RTOL) for value in values.tolist()]))
        return ConvexHull.of(
            np.unique(tidy[places.reshape(points.shape)], axis=0), -2, self.precision
        )

    def _every_choice(self) -> Array | None:
        """The distribution under each choice of the local sets' vertices, if those are few."""
        graph, joint = self._joint_states
        if joint.size > MAX_JOINT_STATES:
            return None
        corners = {}
        for at in joint.positions:
            if (points := local.listed(graph.nodes[at])) is None:
                return None
            corners[at] = [np.unique(row, axis=0) for row in points]
        count = math.prod(len(row) for rows in corners.values() for row in rows)
        if count > MAX_CHOICES or count * joint.size > MAX_CHOICE_ENTRIES:
            return None
        choices, tables = np.arange(count), {}
        for at, rows in corners.items():
            picked = []
            for row in rows:
                choices, own = np.divmod(choices, len(row))
                picked.append(row[own])
            tables[at] = np.stack(picked, 1)
        return joint.distributions(tables)

    def _grown(self) -> Array | None:
        """Members found by searches, until their hull gives every bound to nine digits."""
        known: list[Array] = []

        def argmin(whole: list[int]) -> Array:
            gamble = np.array([payoff / (max(whole) or 1) for payoff in whole])
            value, member = self._attaining(gamble, None)
            best = min(known, key=lambda point: point @ np.array(whole, object), default=None)
            if best is None or floats(best) @ gamble > value * (1 + RTOL / 10):
                known.append(best := _exact(np.asarray(member)))
            return best

        return vertices.by_oracle(argmin, self.n, MAX_SEARCHES)


def as_typed(value: float, rtol: float = VALUE_RTOL) -> Fraction:
    """The short decimal or the simple fraction that a computed number stands for, if any.

    So `0.7 * 0.7` ties with a level of 0.49, although the float is less.
    """
    for short in Fraction(f"{value:.12g}"), Fraction(value).limit_denominator(10**4):
        if abs(short - value) <= rtol * abs(value):
            return short
    return fraction(value)


def _exact(point: Array) -> Array:
    """A computed distribution in `Fraction`s that sum to one."""
    exact = fractions(np.array([as_typed(p, POINT_RTOL) for p in point.tolist()]))
    return exact / exact.sum()
