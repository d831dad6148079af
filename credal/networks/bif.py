"""The Bayesian Interchange Format. A credal network is two files, of lower and of upper bounds."""

import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from credal.common.wording import listing, suggestion
from credal.errors import SureLossError
from credal.networks import local
from credal.networks.graph import Graph, Node
from credal.networks.tokens import Tokens
from credal.networks.uai import ROW_SUM_ATOL, renormalised
from credal.sets.base import CredalSet
from credal.sets.intervals import Intervals
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

MARKS = frozenset("{}()[]|;")
BARE = r'(?:[^\s,{}()\[\]|;"/]|/(?![/*]))+'
WORD = rf'//[^\r\n]*|/\*[\s\S]*?\*/|("[^"\r\n]*"|/\*|[{{}}()\[\]|;"]|{BARE})'


class _Conditional(NamedTuple):
    parents: tuple[str, ...]
    values: Array  # with an axis for each parent, and one for the states


def read(path: Path, upper: Path | None = None) -> Graph:
    """The precise network in a file, or the intervals between two files' probabilities."""
    states, tables = _parse(path, precise=upper is None)
    nodes = []
    if upper is None:
        for name in states:
            parents, values = tables[name]
            nodes.append(Node((name,), parents, CredalSet.precise(renormalised(values))))
        return Graph(Space.product(states), tuple(nodes))
    other_states, others = _parse(upper, precise=False)
    for name in states | other_states:
        if set(states.get(name, ())) != set(other_states.get(name, ())):
            raise ValueError(f"{path} and {upper} differ in the variable {name!r} or its states")
    for name in states:
        (parents, low), (their_parents, high) = tables[name], others[name]
        if set(parents) != set(their_parents):
            raise ValueError(f"{path} and {upper} differ in the parents of {name!r}")
        high = high.transpose(*map(their_parents.index, parents), -1)
        order = [list(map(other_states[v].index, states[v])) for v in (*parents, name)]
        try:
            nodes.append(
                Node((name,), parents, CredalSet.from_intervals(low, high[np.ix_(*order)]))
            )
        except SureLossError as error:
            raise SureLossError(f"{path} and {upper}, table of {name!r}: {error}") from None
    return Graph(Space.product(states), tuple(nodes))


def texts(graph: Graph) -> tuple[str, str]:
    """Files of the lower and of the upper probabilities, which must say all about the sets."""
    limits = [local.limits(node) for node in graph.nodes]
    for node, (low, high) in zip(graph.nodes, limits, strict=True):
        if not all(map(_is_box, map(node.local, range(node.rows)), low, high)):
            raise ValueError(
                f"the local sets of {node} are not intervals, so BIF would widen them: write .uai"
            )
    lower, upper = (_text(graph, tables) for tables in zip(*limits, strict=True))
    return lower, upper


def _is_box(one: CredalSet, low: Array, high: Array) -> bool:
    if isinstance(one, Intervals) or (low < high).sum() <= 2:
        return True
    return CredalSet.from_intervals(low, high, space=one.space) <= one


def _text(graph: Graph, tables: Sequence[Array]) -> str:
    states = {name: list(map(_quoted, own)) for name, own in graph.space.variables.items()}
    lines = ["network unknown {", "}"]
    for name, own in states.items():
        if len(set(own)) < len(own):
            raise ValueError(f"two states of {name!r} would be written alike")
        kind = f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};"
        lines += [f"variable {_quoted(name)} {{", kind, "}"]
    for node, table in zip(graph.nodes, tables, strict=True):
        given = f" | {', '.join(map(_quoted, node.parents))}" if node.parents else ""
        lines.append(f"probability ( {_quoted(node.variables[0])}{given} ) {{")
        rows = itertools.product(*(states[parent] for parent in node.parents))
        for labels, row in zip(rows, table.tolist(), strict=True):
            start = f"({', '.join(labels)})" if labels else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join([*lines, ""])


def _quoted(label: object) -> str:
    text = str(label)
    if re.search(r'["\r\n]', text):
        raise ValueError(f"BIF cannot hold the name {text!r}, which has a quote or a line break")
    return text if re.fullmatch(BARE, text) else f'"{text}"'


def _parse(path: Path, precise: bool) -> tuple[dict[str, list[str]], dict[str, _Conditional]]:
    tokens = Tokens(path, WORD)
    states: dict[str, list[str]] = {}
    tables: dict[str, _Conditional] = {}
    while tokens.left or not states:
        block = tokens.expect("network", "variable", "probability")
        if block == "network":
            _names(tokens, "{")
            _entry(tokens, "}")
        elif block == "variable":
            if (name := _name(tokens)) in states:
                raise tokens.error(f"the variable {name!r} is declared twice")
            states[name] = _variable(tokens, name)
        else:
            name, *parents = _scope(tokens, states)
            if name in tables:
                raise tokens.error(f"{name!r} has two tables")
            tables[name] = _Conditional(
                tuple(parents), _table(tokens, name, parents, states, precise)
            )
    if missing := [name for name in states if name not in tables]:
        raise ValueError(f"{path} has no probabilities for {listing(missing)}")
    return states, tables


def _name(tokens: Tokens) -> str:
    word = tokens.word("a name")
    if word in MARKS or word in ('"', "/*"):
        raise tokens.unexpected("a name")
    return word.strip('"')


def _names(tokens: Tokens, *ends: str) -> list[str]:
    """The names up to a mark, which is read too."""
    names = []
    while tokens.peek() not in MARKS:
        names.append(_name(tokens))
    tokens.expect(*ends)
    return names


def _entry(tokens: Tokens, *choices: str) -> str:
    """The word that starts the next entry of a block. Properties are free text for editors."""
    while (word := tokens.expect(*choices, "property")) == "property":
        while tokens.word("the ';' that ends a property") != ";":
            pass
    return word


def _variable(tokens: Tokens, name: str) -> list[str]:
    tokens.expect("{")
    _entry(tokens, "type")
    tokens.expect("discrete")
    tokens.expect("[")
    count = tokens.count("the number of states", 1)
    tokens.expect("]")
    tokens.expect("{")
    states = _names(tokens, "}")
    if not count == len(states) == len(set(states)):
        raise tokens.error(f"{name!r} needs {count} distinct states, but has {listing(states)}")
    tokens.expect(";")
    _entry(tokens, "}")
    return states


def _scope(tokens: Tokens, states: dict[str, list[str]]) -> list[str]:
    """A table's variable, and then its parents."""
    tokens.expect("(")
    names = [_name(tokens)]
    if tokens.peek() == "|":
        tokens.expect("|")
    names += _names(tokens, ")")
    for name in names:
        if name not in states:
            raise tokens.error(f"unknown variable {name!r}; {suggestion(name, states)}")
    return names


def _table(
    tokens: Tokens, name: str, parents: list[str], states: dict[str, list[str]], precise: bool
) -> Array:
    shape, size = [len(states[parent]) for parent in parents], len(states[name])
    if math.prod(shape) * size > local.MAX_NODE_ENTRIES:
        raise tokens.error(f"the table of {name!r} has over {local.MAX_NODE_ENTRIES:,} entries")
    codes = [{state: k for k, state in enumerate(states[parent])} for parent in parents]
    table, default = np.full((*shape, size), np.nan), None
    tokens.expect("{")
    while (entry := _entry(tokens, "(", "table", "default", "}")) != "}":
        if entry == "table" and parents:
            raise tokens.error(
                f"programs differ on the order of a `table` with parents: give {name!r} one line "
                "for each row, such as `(yes, no) 0.2, 0.8;`"
            )
        labels = _names(tokens, ")") if entry == "(" else []
        if entry == "default" and default is None:
            default = _row(tokens, name, size, precise)
            continue
        if len(labels) != len(parents):
            raise tokens.error(
                f"a row of {name!r} needs one state for each of {len(parents)} parents"
            )
        for label, parent, known in zip(labels, parents, codes, strict=True):
            if label not in known:
                raise tokens.error(
                    f"unknown state {label!r} of {parent!r}; {suggestion(label, known)}"
                )
        row = table[tuple(known[label] for label, known in zip(labels, codes, strict=True))]
        if not np.isnan(row[0]):
            raise tokens.error(f"the row ({', '.join(labels)}) of {name!r} is given twice")
        row[:] = _row(tokens, name, size, precise)
    missing = np.isnan(table[..., 0])
    if default is not None:
        table[missing] = default
    elif missing.any():
        at = np.unravel_index(missing.argmax(), shape)
        labels = [states[parent][k] for parent, k in zip(parents, at, strict=True)]
        raise tokens.error(f"{name!r} has no probabilities for the row ({', '.join(labels)})")
    return table


def _row(tokens: Tokens, name: str, size: int, precise: bool) -> Array:
    row = tokens.numbers(size, f"one of the {size} probabilities of {name!r}")
    if tokens.word("';'") != ";":
        raise tokens.unexpected(f"';' after the {size} probabilities of {name!r}")
    if row.min() < 0 or row.max() > 1:
        raise tokens.error(f"a probability of {name!r} is not between 0 and 1")
    if precise and abs(row.sum() - 1) > ROW_SUM_ATOL:
        raise tokens.error(
            f"the probabilities of {name!r} sum to {row.sum():.6g}, not 1; "
            "if they are lower bounds, give the file of upper bounds as `upper`"
        )
    return row
