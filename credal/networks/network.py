"""`CredalNetwork`, and every way to get one: from local sets, from a file, or from data."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from credal.networks import building, files
from credal.networks.graph import Graph
from credal.networks.model import NetworkModel, OneGraph
from credal.networks.sets import NetworkSet
from credal.networks.tables import graph_of
from credal.spaces.space import Space


class CredalNetwork(NetworkSet):
    """The strong extension of a graph of local sets (Cozman 2000, "Credal networks").

    It is the convex hull of the distributions `prod(p[v](x[v] | x[parents[v]]))`, in which each row
    of each table is any member of its own local set. It answers every query of a `CredalSet`, in
    floats, and is quickest when asked about expressions.

    Args:
        space: A product of finite variables.
        sets: For each variable, a set of any kind for each configuration of its parents: a batch
            whose shape is the parents' sizes, or a flat batch or list in C order. States and rows
            that have labels, as from pandas, are matched by label.
        parents: Each variable's parents, in the order of those axes. Without any, the network is
            the independent product.

    Raises:
        ValueError: For a cycle, a table of the wrong shape, or an unknown variable or state.

    Examples:
        >>> from credal import CredalSet, Space
        >>> space = Space.product(rain=["yes", "no"], wet=["yes", "no"])
        >>> rain = CredalSet.from_intervals([0.2, 0.6], [0.4, 0.8])
        >>> wet = CredalSet.from_intervals([[0.8, 0.1], [0.05, 0.8]], [[0.9, 0.2], [0.2, 0.95]])
        >>> net = CredalNetwork(space, {"rain": rain, "wet": wet}, parents={"wet": ["rain"]})
        >>> net.condition(space["wet"]).bounds(space["rain"])
        Interval(0.5, 0.9230769231)
    """

    _model: NetworkModel

    def __init__(
        self,
        space: Space,
        sets: Mapping[str, Any],
        parents: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        graph = graph_of(Space.of(space), sets, parents)
        super().__init__(NetworkModel(graph.space, OneGraph(graph)))

    def __repr__(self) -> str:
        return f"<CredalNetwork on {self.space!r}>"

    @property
    def parents(self) -> dict[Any, tuple[str, ...]]:
        """The parents of each variable that has local sets. A group's key is a tuple of names."""
        return {node.key: node.parents for node in self._graph.nodes}

    @property
    def sets(self) -> dict[Any, Any]:
        """The local sets under the same keys, as a batch or a flat list, in the space's order."""
        return {node.key: node.sets for node in self._graph.nodes}

    @property
    def _graph(self) -> Graph:
        return self._model.structure.covering([], whole=True)[0]

    @staticmethod
    def read(
        path: str | PathLike[str], upper: str | PathLike[str] | None = None
    ) -> "CredalNetwork":
        """From CREMA's `.uai` format, a BIF file, or a pair of BIF files.

        Args:
            path: The file, of at most 50 MB. A `.uai` file names nothing, so its variables become
                `x0`, `x1`, ..., with the states `0`, `1`, ....
            upper: A BIF file of upper probabilities. Then `path` holds the lower ones.

        Returns:
            The network.

        Raises:
            ValueError: If the file is malformed. The message names the line.

        Examples:
            >>> from pathlib import Path
            >>> _ = Path("coin.uai").write_text("V-CREDAL 1 2 1 1 0 4 0.4 0.6 0.5 0.5")
            >>> net = CredalNetwork.read("coin.uai")
            >>> net.bounds(net.space["x0"] == 0)
            Interval(0.4, 0.5)
        """
        return network_of(files.read(path, upper))

    def write(self, path: str | PathLike[str], upper: str | PathLike[str] | None = None) -> None:
        """As a `.uai` file of vertices, or as BIF. A failure changes no file.

        Args:
            path: A name that ends in `.uai`, which keeps no names, or in `.bif`.
            upper: For BIF, the file for upper probabilities. Only a precise network needs none.

        Raises:
            ValueError: For gates or groups, or for BIF if a local set is not given by intervals.

        Examples:
            >>> net = CredalNetwork.from_data({"coin": ["heads", "heads", "tails"]}, s=1)
            >>> net.write("low.bif", upper="high.bif")
            >>> CredalNetwork.read("low.bif", upper="high.bif").bounds({"heads"})
            Interval(0.5, 0.75)
        """
        files.write(self._graph, path, upper)

    @staticmethod
    def from_data(
        frame: Any, parents: Mapping[str, Sequence[str]] | None = None, s: float = 2
    ) -> "CredalNetwork":
        """A network with an imprecise Dirichlet model for each row of each table.

        A state seen `n` times in the `N` records of a row has a probability from `n / (N + s)` to
        `(n + s) / (N + s)` (Walley 1996). A row without records is vacuous.

        Args:
            frame: A pandas data frame, or a mapping from names to columns, with one record a row
                and no missing value. A variable's states are its column's categories, or else its
                sorted values.
            parents: Each variable's parents. One that is left out has none.
            s: The strength of the prior, a positive number.

        Returns:
            The network on all the columns.

        Examples:
            >>> net = CredalNetwork.from_data({"coin": ["heads", "heads", "tails"]}, s=1)
            >>> net.bounds({"heads"})
            Interval(0.5, 0.75)
        """
        return network_of(building.from_data(frame, parents, s))

    def contaminated(self, epsilon: float) -> "CredalNetwork":
        """Each local set `K` becomes `(1 - epsilon) K + epsilon Q`, for the vacuous set `Q`.

        Args:
            epsilon: A number from 0 to 1.

        Returns:
            The wider network. Gates and other rules stay as they are.

        Examples:
            >>> from credal import CredalSet, Space
            >>> net = CredalNetwork(Space.product(coin=2), {"coin": CredalSet.precise([0.5, 0.5])})
            >>> net.contaminated(0.2).bounds({0})
            Interval(0.4, 0.6)
        """
        if self.space.continuous:
            raise ValueError("only a network of finite variables can be contaminated")
        return network_of(building.contaminated(self._graph, epsilon), self.space)


def network_of(graph: Graph, space: Space | None = None) -> CredalNetwork:
    """From a graph that has been checked already."""
    network = CredalNetwork.__new__(CredalNetwork)
    NetworkSet.__init__(network, NetworkModel(space or graph.space, OneGraph(graph)))
    return network
