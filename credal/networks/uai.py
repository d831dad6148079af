"""CREMA's `.uai` files: `V-CREDAL` has vertices, `H-CREDAL` halfspaces, and `BAYES` one table."""

import math
from pathlib import Path

import numpy as np

from credal.errors import SureLossError, TooLargeError
from credal.networks import local
from credal.networks.graph import Graph, Node
from credal.networks.tokens import Tokens
from credal.sets.base import CredalSet
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

# Published tables are often rounded. A row that sums to within this of one is renormalised.
ROW_SUM_ATOL = 0.0051


def read(path: Path) -> Graph:
    """The network in a file. Its variables are `x0`, `x1`, ..., with states 0, 1, ..."""
    tokens = Tokens(path, r"(\S+)")
    kind = tokens.expect("V-CREDAL", "H-CREDAL", "BAYES")
    n = tokens.count("the number of variables", 1)
    sizes = [tokens.count("a variable's number of states", 1) for _ in range(n)]
    tokens.count("the number of tables", n, n)
    scopes: dict[int, list[int]] = {}
    for _ in range(n):
        length = tokens.count("the number of a table's variables", 1, n)
        *parents, child = (tokens.count("a variable", 0, n - 1) for _ in range(length))
        if child in scopes:
            raise tokens.error(f"x{child} has two tables; a table's own variable comes last")
        scopes[child] = parents
    nodes = {}
    # The UAI format has its tables in the order of their scopes, and CREMA's by variable.
    for child in scopes if kind == "BAYES" else range(n):
        name, shape = f"x{child}", [sizes[parent] for parent in scopes[child]]
        reader = {"V-CREDAL": _vertices, "H-CREDAL": _halfspaces, "BAYES": _precise}[kind]
        sets = reader(tokens, name, shape, sizes[child])
        nodes[child] = Node((name,), tuple(f"x{parent}" for parent in scopes[child]), sets)
    if tokens.left:
        tokens.word("")
        raise tokens.unexpected("the end of the file")
    space = Space.product({f"x{k}": size for k, size in enumerate(sizes)})
    return Graph(space, tuple(nodes[k] for k in range(n)))


def text(graph: Graph) -> str:
    """A file of vertices, or of type `BAYES` if every set is one distribution. Names are lost."""
    numbers = {name: k for k, name in enumerate(graph.sizes)}
    nodes = [graph.nodes[graph.owners[name]] for name in numbers]
    tables = []
    for node in nodes:
        if (points := local.listed(node)) is None:
            raise TooLargeError(f"the local sets of {node} have too many vertices to write")
        tables.append([list(dict.fromkeys(map(tuple, row))) for row in points.tolist()])
    precise = all(len(row) == 1 for table in tables for row in table)
    lines = [["BAYES" if precise else "V-CREDAL"], [len(nodes)], graph.sizes.values(), [len(nodes)]]
    for node in nodes:
        lines.append([len(node.parents) + 1, *map(numbers.get, node.parents + node.variables)])
    for node, table in zip(nodes, tables, strict=True):
        lines.append([])
        if precise:
            lines += [[len(table) * len(node.space)], *(row[0] for row in table)]
        else:
            for row in _row_order([graph.sizes[parent] for parent in node.parents]):
                lines += [[len(table[row]) * len(node.space)], *table[row]]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)  # type: ignore[call-overload]


def renormalised(rows: Array) -> Array:
    """Rows scaled to sum to one. Those that do already, but for rounding, keep their digits."""
    totals = rows.sum(-1, keepdims=True)
    return rows / np.where(abs(totals - 1) > 1e-15, totals, 1)


def _row_order(shape: list[int]) -> Array:
    """The row, in C order, that each block of a credal file is for.

    Block `k` is row `k` if all parents have the same number of states, but not in general.
    """
    if not shape:
        return np.zeros(1, np.intp)
    blocks = np.unravel_index(np.arange(math.prod(shape)), shape, "F")
    states = np.unravel_index(np.ravel_multi_index(blocks, shape), shape, "F")
    return np.ravel_multi_index(states, shape)


def _distributions(tokens: Tokens, name: str, count: int, size: int) -> Array:
    start = tokens.position
    points = tokens.numbers(count, f"a probability of {name}").reshape(-1, size)
    if (wrong := (points < 0).any(-1) | (abs(points.sum(-1) - 1) > ROW_SUM_ATOL)).any():
        k = int(wrong.argmax())
        problem = f"the probabilities {points[k, :8].tolist()} of {name} are no distribution"
        raise tokens.error(
            f"{problem}: they must be nonnegative and sum to 1", start + k * size + 1
        )
    return renormalised(points)


def _precise(tokens: Tokens, name: str, shape: list[int], size: int) -> CredalSet:
    count = math.prod(shape) * size
    tokens.count(f"the size of the table of {name}", count, count)
    return CredalSet.precise(_distributions(tokens, name, count, size))


def _vertices(
    tokens: Tokens, name: str, shape: list[int], size: int
) -> CredalSet | list[CredalSet]:
    blocks = []
    for _ in range(math.prod(shape)):
        count = tokens.count(f"the count of numbers in a set of {name}", 1)
        if count % size:
            raise tokens.unexpected(f"a multiple of the {size} states of {name}")
        blocks.append(_distributions(tokens, name, count, size))
    rows = [blocks[k] for k in np.argsort(_row_order(shape))]
    if (points := local.padded(rows)) is None:
        return [CredalSet.from_vertices(row) for row in rows]
    return CredalSet.from_vertices(points)


def _halfspaces(tokens: Tokens, name: str, shape: list[int], size: int) -> list[CredalSet]:
    """`A p <= b`, where `A` has a block of columns for each row of the table."""
    rows, count = math.prod(shape), tokens.count(f"the count of coefficients of {name}")
    if count % (rows * size):
        raise tokens.unexpected(f"a multiple of the {rows * size} probabilities of {name}")
    if rows * size > local.MAX_NODE_ENTRIES // 100:
        raise TooLargeError(f"the table of {name} has too many entries: {rows * size:,}")
    start = tokens.position
    matrix = tokens.numbers(count, f"a coefficient of {name}").reshape(-1, rows, size)
    tokens.count(f"the count of constraints on {name}", len(matrix), len(matrix))
    bounds = tokens.numbers(len(matrix), f"a bound of {name}")
    touched = np.asarray(matrix.any(-1))
    if (tying := touched.sum(-1) > 1).any():
        k = int(tying.argmax())
        raise tokens.error(f"a constraint ties two rows of {name}", start + k * rows * size + 1)
    touched[~touched.any(-1), 0] = True
    sets = []
    for block in np.argsort(_row_order(shape)):
        own = touched[:, block]
        try:
            sets.append(
                CredalSet.from_previsions(matrix[own, block], upper=bounds[own])
                if own.any()
                else CredalSet.vacuous(size)
            )
        except SureLossError:
            problem = f"no distribution meets the constraints on block {block} of {name}"
            raise SureLossError(str(tokens.error(problem))) from None
    return sets
