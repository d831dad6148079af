"""A member of a credal network: one distribution for each row of each table."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from credal.errors import UnresolvedError
from credal.interval import Interval
from credal.networks import local
from credal.networks.engines import search
from credal.networks.graph import Graph, LowerBound
from credal.networks.joint_states import MAX_JOINT_STATES, JointStates, cells
from credal.sets.base import CredalSet
from credal.sets.bounds import SEARCH_SECONDS
from credal.spaces.expressions import Expression
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

# Rewrites an expression on a set's space as one on the variables of a graph.
Rewrite = Callable[[Expression], Expression]


class BayesianNetwork:
    """The precise network that `argmin` or `argmax` of a `CredalNetwork` finds for an expression.

    If the set was conditioned, so are `expectation` and `marginal`, but not the `tables`.
    `np.asarray` gives the probabilities of the set's outcomes, if those can be listed.

    Attributes:
        space: That of the set.

    Examples:
        >>> from credal import CredalNetwork, CredalSet, Space
        >>> space = Space.product(a=["yes", "no"], b=["yes", "no"])
        >>> coin = CredalSet.from_intervals([0.25, 0.5], [0.5, 0.75])
        >>> worst = CredalNetwork(space, {"a": coin, "b": coin}).argmax(space["a"] & ~space["b"])
        >>> worst.tables
        {'a': array([0.5, 0.5]), 'b': array([0.25, 0.75])}
    """

    def __init__(
        self,
        space: Space,
        graph: Graph,
        choice: Mapping[int, Array],
        weight: Expression | None,
        rewrite: Rewrite,
    ) -> None:
        self.space, self._graph, self._choice = space, graph, dict(choice)
        self._weight, self._rewrite = weight, rewrite

    def __repr__(self) -> str:
        return f"<BayesianNetwork: {len(self._graph.sizes)} variables, {len(self.parents)} tables>"

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self._distribution(self.space), dtype)

    @property
    def parents(self) -> dict[Any, tuple[str, ...]]:
        """The parents of each variable that has a table. A group's key is a tuple of names."""
        return {node.key: node.parents for node in self._graph.nodes}

    @property
    def tables(self) -> dict[Any, Array]:
        """Each table, with an axis for each parent and the states last. Gates have none.

        The states of a group are the joint values that its rules allow, in C order.
        """
        return {
            node.key: self._table(at)
            .reshape(*map(self._graph.sizes.__getitem__, node.parents), -1)
            .copy()
            for at, node in enumerate(self._graph.nodes)
        }

    def expectation(self, f: Any) -> float:
        """The mean of a gamble, or the probability of an event.

        Args:
            f: One gamble or event.

        Returns:
            `E[f]`, given any evidence.

        Examples:
            >>> from credal import CredalNetwork, CredalSet, Space
            >>> space = Space.product(a=["yes", "no"])
            >>> net = CredalNetwork(space, {"a": CredalSet.from_intervals([0.25, 0.5], 1)})
            >>> net.argmin(space["a"]).expectation(8 * space["a"])
            2.0
        """
        return self._mean(self._rewrite(self.space.expression(f)))

    def marginal(self, *names: str) -> Array:
        """The joint probabilities of some variables.

        Args:
            names: The variables. A continuous one has a value for each cell of its range.

        Returns:
            A table with an axis for each, given any evidence.

        Examples:
            >>> from credal import CredalNetwork, CredalSet, Space
            >>> space = Space.product(a=["yes", "no"])
            >>> net = CredalNetwork(space, {"a": CredalSet.from_intervals([0.25, 0.5], 1)})
            >>> net.argmin(space["a"]).marginal("a")
            array([0.25, 0.75])
        """
        if len(set(names)) < len(names):
            raise ValueError(f"a variable is named twice in {names}")
        space = Space.product({name: self._graph.space[name].values for name in names})
        return self._distribution(space).reshape([self._graph.sizes[name] for name in names])

    def _table(self, position: int) -> Array:
        if position not in self._choice:  # it does not affect the bound, so any members will do
            self._choice[position] = local.any_members(self._graph.nodes[position])
        return self._choice[position]

    @cached_property
    def graph(self) -> Graph:
        """The network with one distribution in each local set. It is for contributors."""
        nodes = (
            replace(node, sets=CredalSet.precise(self._table(at), space=node.space))
            for at, node in enumerate(self._graph.nodes)
        )
        return replace(self._graph, nodes=tuple(nodes))

    def _mean(self, f: Expression) -> float:
        deadline = time.monotonic() + SEARCH_SECONDS
        return require_closed(search((self.graph, f, self._weight), [1], deadline)[0]).inner

    def _distribution(self, space: Space) -> Array:
        joint = JointStates(self._graph, space, self._weight)
        if joint.size > MAX_JOINT_STATES:
            return np.array([self._mean(cell) for cell in cells(space)])
        return joint.distributions({at: self._table(at)[None] for at in joint.positions})[0]


def require_closed(bound: LowerBound) -> LowerBound:
    """The same bound, if its search closed."""
    if not bound.closed:
        enclosure = Interval(bound.outer, bound.inner)
        raise UnresolvedError(
            f"this needs a bound that, within {SEARCH_SECONDS:g} seconds, is only known to lie in "
            f"{enclosure}: ask for the bounds of expressions with more seconds=, or use enclose",
            enclosure,
        )
    return bound
