"""The strong extension of a network, given some evidence, as a model for `UnlistedCredalSet`."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from credal.errors import ImpossibleEvidenceError, TooLargeError, UnresolvedError
from credal.interval import Interval
from credal.networks import local
from credal.networks.engines import Query, in_turn, search
from credal.networks.graph import Graph, LowerBound
from credal.networks.marginals import NetworkMarginal
from credal.networks.member import BayesianNetwork, Rewrite, require_closed
from credal.sets.bounds import SEARCH_SECONDS
from credal.spaces.expressions import Event, Expression
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.rounding import TYPED
from credal_solvers.arithmetic.tolerances import RTOL, UNDERFLOW
from credal_solvers.runtime.parallel import Workers


class Structure(Protocol):
    """What gives each query its graph."""

    def covering(self, uses: Sequence[Expression], whole: bool = False) -> tuple[Graph, Rewrite]:
        """A graph with all that some expressions need, or with every variable if `whole`."""

    def thresholds(self, name: str, uses: Sequence[Expression]) -> list[Any]:
        """A continuous variable's ends, and the values at which its range is cut."""


@dataclass(frozen=True)
class OneGraph:
    """The structure of a network that was given as a graph."""

    graph: Graph

    def covering(self, uses: Sequence[Expression], whole: bool = False) -> tuple[Graph, Rewrite]:
        return self.graph, self.graph.space.expression

    def thresholds(self, name: str, uses: Sequence[Expression]) -> list[Any]:
        return list(self.graph.space[name].values)


@dataclass(eq=False)
class NetworkModel:
    """The members of a strong extension, each multiplied by `weight` and normalised.

    Its methods are those of `credal.sets.unlisted_model`. It answers in floats only.
    """

    space: Space
    structure: Structure
    weight: Expression | None = None

    kind = "credal network"
    lists_small_spaces = False
    precision = TYPED

    def bounds(
        self, gambles: Array, signs: Sequence[int], exact: bool, workers: Workers, seconds: float
    ) -> list[tuple[Array, Array]]:
        jobs = [partial(self._search, gamble, signs, workers=workers) for gamble in gambles.flat]
        found = in_turn(jobs, time.monotonic() + seconds)
        ends = np.array([_ends(bounds, signs) for bounds in found])
        ends = np.moveaxis(ends, 0, -1).reshape(len(signs), 2, *gambles.shape)
        return [(pair[0, ...], pair[1, ...]) for pair in ends]

    def argmin(self, gamble: Expression, exact: bool, seconds: float) -> Any:
        return self.attaining(gamble, self.space, None, whole=True)[1]

    def attaining(
        self, gamble: Expression, space: Space, workers: Workers, whole: bool = False
    ) -> tuple[float, BayesianNetwork]:
        """The lower expectation, and a network that attains it, as a member of a set on `space`."""
        (graph, gamble, weight), rewrite = self.query(gamble, whole)
        deadline = time.monotonic() + SEARCH_SECONDS
        bound = require_closed(search((graph, gamble, weight), [1], deadline, workers)[0])
        ((value, _),) = _ends([bound], [1])
        return value, BayesianNetwork(space, graph, bound.choice, weight, rewrite)

    def weighted(self, weight: Expression) -> "NetworkModel":
        if isinstance(self.weight, Event) and isinstance(weight, Event):
            return replace(self, weight=self.weight & weight)
        return replace(self, weight=weight if self.weight is None else self.weight * weight)

    def marginal(self, space: Space) -> NetworkMarginal:
        return NetworkMarginal(self, space)

    def is_null(self, event: Event, sign: int) -> bool:
        """Whether an event's lower (sign 1) or upper (-1) probability is zero.

        A positive bound says no. A zero may have underflowed, so it needs a member as proof.
        """
        if sign < 0 or self._same_support(event):
            return not self.weighted(event).is_possible()
        for seconds in 0, SEARCH_SECONDS:  # a first look is usually enough
            if (bound := self._search(event, [1], time.monotonic() + seconds)[0]).outer > 0:
                return False
        if require_closed(bound).inner > 0:
            return False
        graph, _, weight = self.weighted(event).query(event)[0]
        member = BayesianNetwork(graph.space, graph, bound.choice, None, graph.space.expression)
        if NetworkModel(graph.space, OneGraph(member.graph), weight).is_possible():
            raise TooLargeError(f"the evidence can have a positive probability below {UNDERFLOW:g}")
        return True

    def thresholds(self, name: str) -> list[Any]:
        return self.structure.thresholds(name, [] if self.weight is None else [self.weight])

    def query(self, gamble: Expression, whole: bool = False) -> tuple[Query, Rewrite]:
        """A graph with all that a gamble and the evidence need, and both on its variables."""
        uses = [gamble] if self.weight is None else [gamble, self.weight]
        graph, rewrite = self.structure.covering(uses, whole)
        weight = None if self.weight is None else rewrite(self.weight)
        return (graph, rewrite(gamble), weight), rewrite

    def _search(
        self, gamble: Expression, signs: Sequence[int], deadline: float, workers: Workers = None
    ) -> list[LowerBound]:
        return search(self.query(gamble)[0], signs, deadline, workers)

    def _same_support(self, event: Event) -> bool:
        """Whether all members of each local set behind an event allow the same states."""
        graph, gamble, weight = self.query(event)[0]
        names = graph.ancestors([*gamble.variables, *getattr(weight, "variables", ())])
        nodes = (graph.nodes[at] for at in graph.positions(names))
        return all(((low > 0) == (high > 0)).all() for low, high in map(local.limits, nodes))

    def is_possible(self) -> bool:
        """Whether some member gives the evidence a positive probability, however small."""
        assert self.weight is not None
        query = graph, _, weight = self.query(0 * self.weight)[0]
        assert weight is not None
        try:
            if search(query, [1], time.monotonic())[0].attained:
                return True
            # Without a diagram there is no member to show, but there may still be a proof.
            if search((graph, weight, None), [-1], time.monotonic())[0].inner < 0:
                return True
            if search(query, [1], time.monotonic() + SEARCH_SECONDS)[0].attained:
                return True
        except ImpossibleEvidenceError:
            return False
        raise UnresolvedError(
            f"after {SEARCH_SECONDS:g} seconds it is not known whether the evidence is possible",
            Interval(0.0, 1.0),
        )


def _ends(bounds: Sequence[LowerBound], signs: Sequence[int]) -> list[tuple[float, float]]:
    """The inner and the outer end of the lower (sign 1) or the upper (-1) expectation."""
    ends = []
    for bound, sign in zip(bounds, signs, strict=True):
        inner, outer = bound.inner, bound.outer
        if bound.closed and inner - outer > RTOL * abs(inner):  # the payoffs cancel
            inner = outer = inner if abs(inner) > 2 * bound.rounding else 0.0
        ends.append((sign * inner + 0.0, sign * outer + 0.0))
    if len(ends) == 2 and (low := ends[0][0]) > (high := ends[1][0]):
        # The set is convex, so members attain all that lies between two values that they do.
        # Without a diagram these ends are only bounds on members' values, and once they cross
        # no value is known to be attained.
        known = all(bound.attained or bound.closed for bound in bounds)
        low, high = (high, low) if known else (math.nan, math.nan)
        ends = [(low, min(ends[0][1], low)), (high, max(ends[1][1], high))]
    return ends
