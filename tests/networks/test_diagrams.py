import _thread
import json
import math
import random
import threading
import time
from fractions import Fraction
from functools import reduce
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from credal import CredalSet, ImpossibleEvidenceError, Space, TooLargeError
from credal.networks.diagrams import (
    bdd,
    layers,
    lower_bounds,
    sources,
    suits,
    translation,
)
from credal.networks.diagrams.corners import corners
from credal.networks.graph import Graph, Node
from credal.spaces.expressions import ALWAYS, Junction
from tests.networks.tree_oracle import brute_force, value_of

YES_NO = ["yes", "no"]
CASES = json.loads((Path(__file__).parents[1] / "cases/networks.json").read_text())["cases"]


def close(value):
    return pytest.approx(float(value), rel=1e-9, abs=0)


def chance(low, high):
    low, high = Fraction(str(low)), Fraction(str(high))
    return CredalSet.from_vertices([[low, 1 - low], [high, 1 - high]])


def events(count, low, high, gates=()):
    """A space of basic events and gates, the basic events, and their nodes."""
    names = [f"e{k}" for k in range(count)]
    space, local = Space.product(dict.fromkeys([*names, *gates], YES_NO)), chance(low, high)
    return space, [space[n].event() for n in names], tuple(Node((n,), (), local) for n in names)


def lower_bound(graph, gamble, weight=None, deadline=math.inf):
    return lower_bounds(graph, gamble, weight, deadline, signs=[1])[0]


def closed_bounds(graph, gamble, weight=None):
    lower, upper = lower_bounds(graph, gamble, weight, math.inf)
    assert lower.closed and upper.closed
    return lower.inner, -upper.inner


def random_set(rng, states):
    def point():
        sizes = [0, 1, 2, 3, 7, 20, Fraction(1, 10**9)]
        point = [Fraction(rng.choice(sizes)) for _ in range(states)]
        point[rng.randrange(states)] += 1
        return [p / sum(point) for p in point]

    return CredalSet.from_vertices([point() for _ in range(2 + (states > 2))])


def random_event(rng, pool, negation=True):
    parts = rng.sample(pool, rng.choice([2, 2, 3]))
    kind = rng.choice(["and", "or", "count", *["xor", "exactly"] * negation])
    if negation:
        parts = [~part if rng.random() < 0.3 else part for part in parts]
    if kind in ("and", "or"):
        return Junction.of(kind, parts)
    if kind == "xor":
        return parts[0] ^ parts[1]
    return sum(parts) >= 2 if kind == "count" else 2 * parts[0] - sum(parts[1:]) == 1


def random_query(seed):
    """Roots, one with three values, perhaps a group or a child, gates, and a query on them."""
    rng = random.Random(seed)
    names = dict.fromkeys(["a", "b", "c", "d", "g0", "g1", "g2"], YES_NO)
    space = Space.product({"n": [0, 1, 3], **names})
    nodes = [Node((name,), (), random_set(rng, len(space[name].values))) for name in "nab"]
    pool = [space["a"].event(), space["b"].event(), space["n"] > 0, space["n"] == 1]
    gates = {"g0": random_event(rng, pool, seed % 4 > 0)}
    if seed % 3 == 0:
        nodes.append(Node(("c", "d"), (), random_set(rng, 4)))
    else:
        parents = (rng.choice(["a", "g0"]),) * (seed % 3 - 1)
        nodes.append(Node(("c",), parents, [random_set(rng, 2) for _ in range(seed % 3)]))
        nodes.append(Node(("d",), (), random_set(rng, 2)))
    pool += [space[name].event() for name in ("c", "d", "g0")]
    for name in "g1", "g2":
        gates[name] = random_event(rng, pool, seed % 4 > 0)
        pool.append(space[name].event())
    gambles = [space["g2"], space["g1"] | space["g2"], 3 * space["g2"] + space["n"] * pool[4] - 7]
    weights = [None, None, space["g1"], random_event(rng, pool), 1 + 2 * space["g1"] + space["n"]]
    return Graph(space, tuple(nodes), gates), rng.choice(gambles), rng.choice(weights)


@pytest.mark.parametrize("seed", range(90))
def test_against_every_combination_of_vertices(seed, monkeypatch):
    graph, gamble, weight = random_query(seed)
    if seed % 5 == 0:  # each summand gets a root of its own
        monkeypatch.setattr(bdd, "MAX_TERMINALS", 2)
    if (truth := brute_force(graph, gamble, weight)) is None:
        with pytest.raises(ImpossibleEvidenceError):
            lower_bounds(graph, gamble, weight, math.inf)
        return
    found = lower_bounds(graph, gamble, weight, math.inf)
    hurried = lower_bounds(graph, gamble, weight, deadline=0)
    for sign, exact, bound, rough in zip((1, -1), truth, found, hurried, strict=True):
        assert bound.closed and bound.outer <= sign * exact
        assert bound.inner == close(sign * exact)
        assert value_of(graph, bound.choice, gamble, weight) == close(exact)
        assert rough.outer <= sign * exact <= rough.inner


@pytest.mark.parametrize("seed", range(12))
def test_a_search_stopped_at_any_step_encloses_the_bound(seed, monkeypatch):
    graph, gamble, weight = random_query(1001 + 4 * seed)
    exact, _ = brute_force(graph, gamble, weight)
    for layers_allowed in range(0, 400, 19):
        clock = iter([0] * layers_allowed)
        monkeypatch.setattr(layers, "monotonic", lambda clock=clock: next(clock, math.inf))
        bound = lower_bound(graph, gamble, weight, time.monotonic() + 60)
        assert bound.outer <= exact <= bound.inner + 1e-13 * abs(bound.inner)


@pytest.mark.parametrize("seed", range(40))
def test_larger_trees_with_negation_against_every_corner(seed):
    rng, count = random.Random(seed), 9
    space = Space.product({f"e{k}": YES_NO for k in range(count)})
    pool = [space[name].event() for name in space.variables]
    for _ in range(9):
        pool.append(random_event(rng, pool, negation=seed % 2))
    gamble, weight = rng.choice([pool[-1], pool[0]]), rng.choice([ALWAYS, pool[-2] | pool[-3]])
    ends = [
        sorted(rng.choice([0, 1e-6, 0.01, 0.03, 0.2, 0.5, 0.9]) for _ in "lu") for _ in range(count)
    ]
    nodes = tuple(Node((f"e{k}",), (), chance(*pair)) for k, pair in enumerate(ends))
    joints = reduce(np.kron, [np.array([[p, 1 - p] for p in pair]) for pair in ends])
    totals, payoffs = joints @ space.gamble(weight), joints @ space.gamble(weight & gamble)
    if not totals.any():
        with pytest.raises(ImpossibleEvidenceError):
            lower_bound(Graph(space, nodes), gamble, weight)
        return
    values = payoffs[totals > 0] / totals[totals > 0]
    found = closed_bounds(Graph(space, nodes), gamble, weight)
    assert found == (close(values.min()), close(values.max()))


def local_sets(table):
    if "vertices" in table:
        return list(map(CredalSet.from_vertices, table["vertices"]))
    return list(map(CredalSet.from_intervals, table["lower"], table["upper"]))


def graph_of(case):
    """A case, in which each table of certainties on a yes/no variable becomes a gate."""
    space, nodes, gates = Space.product(case["variables"]), [], {}
    for name, parents in case["parents"].items():
        sets = local_sets(case["local"][name])
        if parents and len(sets[0].space) == 2 and all(one.lower().max() == 1 for one in sets):
            rows = zip(product(*(space[p].values for p in parents)), sets, strict=True)
            cells = [zip(parents, row, strict=True) for row, one in rows if one.lower()[1]]
            cells = [Junction.of("and", [space[p] == v for p, v in cell]) for cell in cells]
            gates[name] = Junction.of("or", cells)
        else:
            nodes.append(Node((name,), tuple(parents), sets))
    return Graph(space, tuple(nodes), gates)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reference_cases(case):
    graph = graph_of(case)
    assert graph.gates or not case["id"].startswith("gates")
    for query in case["queries"]:
        given = Junction.of("and", [graph.space[n] == v for n, v in query["given"].items()])
        found = closed_bounds(graph, graph.space[query["target"]] == query["state"], given)
        assert found == (close(query["lower"]), close(query["upper"]))


def test_three_rare_events_together():
    space, (a, b, c), nodes = events(3, 1e-3, 2e-3)
    assert closed_bounds(Graph(space, nodes), a & b & c) == (close(1e-9), close(8e-9))


def test_at_least_k_is_a_binomial_tail():
    space, basic, nodes = events(60, 1e-4, 1e-3)
    tails = [
        sum(math.comb(60, k) * p**k * (1 - p) ** (60 - k) for k in range(20, 61))
        for p in (Fraction(1, 10**4), Fraction(1, 10**3))
    ]
    assert closed_bounds(Graph(space, nodes), sum(basic) >= 20) == tuple(map(close, tails))


def test_parity_closes_by_branching():
    space, basic, nodes = events(8, 0.2, 0.7)
    odd = Junction.of("or", [sum(basic) == k for k in (1, 3, 5, 7)])
    # P(odd) = (1 - product of (1 - 2 p)) / 2, and each factor is 0.6 or -0.4.
    ends = (1 - 0.6**8) / 2, (1 + 0.4 * 0.6**7) / 2
    assert closed_bounds(Graph(space, nodes), odd) == tuple(map(close, ends))


def test_a_long_sum_of_distinct_costs():
    space, basic, nodes = events(200, 0.01, 0.03)
    cost = sum((k * k + 1) * event for k, event in enumerate(basic))
    total = sum(k * k + 1 for k in range(200))
    assert closed_bounds(Graph(space, nodes), cost) == (close(0.01 * total), close(0.03 * total))


def test_a_table_of_payoffs():
    space, _, nodes = events(3, 0.1, 0.4)
    graph, table = Graph(space, nodes), space.expression([3, -1, 4, 1, -5, 9, 2, 6])
    given = space.event([1, 0, 1, 1, 0, 1, 1, 0])
    assert closed_bounds(graph, table, given) == tuple(map(close, brute_force(graph, table, given)))


def test_terms_that_cancel_give_zero():
    space, (a, b), _ = events(2, 0, 1)
    nodes = Node(("e0",), (), chance(0.3, 0.7)), Node(("e1",), (), chance(0.1, 0.3))
    assert closed_bounds(Graph(space, nodes), a - b) == (0, close(0.6))
    assert closed_bounds(Graph(space, nodes), 2 * ALWAYS) == (2, 2)


@pytest.mark.slow
def test_a_deep_tree():
    depth = 5000
    space, basic, nodes = events(depth, 1e-6, 2e-6, [f"g{k}" for k in range(depth)])
    gates = {f"g{k}": space[f"g{k - 1}"] | basic[k] if k else basic[0] for k in range(depth)}
    ends = [-math.expm1(depth * math.log1p(-p)) for p in (1e-6, 2e-6)]
    graph = Graph(space, nodes, gates)
    assert closed_bounds(graph, space[f"g{depth - 1}"]) == tuple(map(close, ends))


def test_a_set_without_listed_vertices(monkeypatch):
    graph, gamble, weight = random_query(21)
    listed = sources.OracleSource.with_vertices
    monkeypatch.setattr(
        sources.OracleSource,
        "with_vertices",
        lambda row: row if len(row.centre) == 4 else listed(row),
    )
    gamble = gamble + (graph.space["c"] ^ graph.space["d"] ^ graph.space["a"])
    truth = brute_force(graph, gamble, weight)
    assert closed_bounds(graph, gamble, weight) == tuple(map(close, truth))


@pytest.mark.parametrize("seed", range(20))
def test_the_corners_of_a_program_are_its_vertices(seed):
    rng = np.random.default_rng(seed)
    gambles = rng.integers(-2, 3, (rng.integers(1, 9), 6))
    means = gambles @ np.array([1, 2, 3, 4, 5, 5]) * Fraction(1, 20)
    lower, upper = (means + sign * rng.integers(0, 2, len(means)) for sign in (-1, 1))
    local = CredalSet.from_previsions(gambles, lower, upper)
    assert corners(local).tolist() == sorted(local.vertices().tolist())


def test_intervals_on_many_states():
    space = Space.product(n=200, a=YES_NO)
    wide = CredalSet.from_intervals(np.full(200, 0.004), np.full(200, 0.007))
    graph = Graph(space, (Node(("n",), (), wide), Node(("a",), (), chance(0.1, 0.2))))
    found = closed_bounds(graph, (space["n"] < 50) & space["a"])
    assert found == (close(0.2 * 0.1), close(0.35 * 0.2))


def tangle():
    """Pairs of events at random, whose diagram is huge in any order."""
    rng = random.Random(0)
    space, basic, nodes = events(300, 1e-3, 2e-3, ["top"])
    top = Junction.of("or", [a & b for a, b in (rng.sample(basic, 2) for _ in range(900))])
    return Graph(space, nodes, {"top": top}), space["top"]


@pytest.mark.parametrize("capacities, seconds", [((2**12,), math.inf), ((2**18,) * 10**4, 0.5)])
@pytest.mark.slow
def test_a_diagram_that_cannot_be_built_still_gives_an_enclosure(capacities, seconds, monkeypatch):
    monkeypatch.setattr(bdd, "CAPACITIES", capacities)
    lower, upper = lower_bounds(*tangle(), None, time.monotonic() + seconds)
    # The sum over the pairs is within a few percent of the truth.
    assert 0 < lower.outer < 8.5e-4 < lower.inner < 9e-4
    assert 0 < -upper.inner < 3.4e-3 < -upper.outer < 3.6e-3
    assert not lower.closed


def test_ctrl_c_stops_the_building(monkeypatch):
    monkeypatch.setattr(bdd, "CAPACITIES", (2**18,) * 10**4)
    query, before = tangle(), set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.5, _thread.interrupt_main).start()
        lower_bound(*query, None, math.inf)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


def test_evidence_that_cannot_happen_or_underflows():
    space, basic, nodes = events(40, 1e-9, 2e-9)
    graph = Graph(space, nodes)
    for deadline in 0, math.inf:
        with pytest.raises(ImpossibleEvidenceError):
            lower_bound(graph, basic[0], basic[1] & ~basic[1], deadline)
    with pytest.raises(TooLargeError, match="below 1e-280"):
        lower_bound(graph, basic[0], Junction.of("and", basic[1:]), math.inf)
    rare = Junction.of("and", basic[1:30])
    assert closed_bounds(graph, basic[0], rare) == (close(1e-9), close(2e-9))


def test_limits(monkeypatch):
    space, basic, nodes = events(40, 0.1, 0.2)
    graph = Graph(space, nodes)
    monkeypatch.setattr(translation, "MAX_GATES", 300)
    with pytest.raises(TooLargeError, match="300 and/or gates"):
        lower_bound(graph, sum(basic) >= 20, None, math.inf)
    monkeypatch.setattr(translation, "MAX_SOURCES", 30)
    with pytest.raises(TooLargeError, match="30 local sets"):
        lower_bound(graph, sum(basic), None, math.inf)


def test_which_queries_suit():
    tree, top = tangle()
    assert suits(tree, top) and suits(tree, tree.space["e0"], top)
    assert suits(tree, sum(tree.space[f"e{k}"] for k in range(20)) > 3)
    assert not suits(tree, tree.space["e0"] & tree.space["e1"])
    chain = graph_of(next(case for case in CASES if case["id"] == "chain-binary-intervals"))
    assert not suits(chain, chain.space["E"])


def test_python_waits_for_a_diagram_before_it_exits(monkeypatch):
    threads = []
    monkeypatch.setattr(bdd, "_best_diagram", lambda *_: threads.append(threading.current_thread()))
    assert bdd.build(None, time.monotonic() + 60) is None
    assert [thread.daemon for thread in threads] == [False]
