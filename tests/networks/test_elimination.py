import functools
import itertools
import math
import operator
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

from credal import CredalSet, ImpossibleEvidenceError, Space, TooLargeError
from credal.networks import local
from credal.networks.building import contaminated
from credal.networks.elimination import lower_bound
from credal.networks.graph import Graph, Node
from credal_solvers.multilinear import search, solve, vertices
from tests.networks.support import attained, check, joint, joints, least, random_network
from tests.support import load_cases, seeds

CASES = load_cases("networks")["cases"]
YES_NO = ["yes", "no"]


def every(events):
    return functools.reduce(operator.and_, events) if events else None


def coins(n, low, high):
    space = Space.product({f"c{k}": YES_NO for k in range(n)})
    coin = CredalSet.from_intervals([low, 1 - high], [high, 1 - low])
    return Graph(space, tuple(Node((name,), (), coin) for name in space.variables))


def dense(seed, n, parents, epsilon, size=3):
    """A contaminated network in which each node has the few before it as parents."""
    rng, names = np.random.default_rng(seed), [f"x{k}" for k in range(n)]
    nodes = []
    for k, name in enumerate(names):
        own = tuple(names[max(0, k - parents) : k])
        table = rng.dirichlet(np.ones(size), size ** len(own))
        nodes.append(Node((name,), own, CredalSet.precise(table)))
    return contaminated(Graph(Space.product(dict.fromkeys(names, size)), tuple(nodes)), epsilon)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reference_cases(case):
    space, nodes = Space.product(case["variables"]), []
    for name, own in case["local"].items():
        if "vertices" in own:
            sets = [CredalSet.from_vertices(row) for row in own["vertices"]]
        else:
            sets = CredalSet.from_intervals(own["lower"], own["upper"])
        nodes.append(Node((name,), tuple(case["parents"][name]), sets))
    graph = Graph(space, tuple(nodes))
    for query in case["queries"]:
        target = space[query["target"]] == query["state"]
        given = every([space[name] == state for name, state in query["given"].items()])
        for gamble, truth in (target, query["lower"]), (-target, -query["upper"]):
            found = lower_bound(graph, gamble, given)
            assert found.inner == pytest.approx(truth, rel=1e-9, abs=0)
            check(graph, found, truth, gamble, given)


@pytest.mark.parametrize("quick", [1, solve.QUICK_VISITS])
@pytest.mark.parametrize("kind", [{}, {"zeros": 0.3}, {"rare": 0.3}], ids=str)
@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.slow
def test_against_brute_force(seed, kind, quick, monkeypatch):
    monkeypatch.setattr(solve, "QUICK_VISITS", quick)
    rng = np.random.default_rng([seed, quick])
    graph, corners = random_network(rng, 5, 64, **kind)
    masses = joints(graph, corners)
    a, b, c, d, e = (graph.space[f"x{k}"] for k in rng.permutation(5))
    gambles = [a == 0, -(b == 1), 3 * a - b * c + d - 2 * e + 1, a + b + c + d + e >= 3]
    weights = [None, (e == 0) & (d == 1), (c == 0) | (a != e), (d + 0.5) * (e + 2 * c) * (b != 0)]
    for gamble, weight in itertools.product(gambles, weights):
        if (truth := least(graph, masses, gamble, weight)) is None:
            with pytest.raises(ImpossibleEvidenceError):
                lower_bound(graph, gamble, weight)
            continue
        check(graph, lower_bound(graph, gamble, weight), truth, gamble, weight)
        hasty = lower_bound(graph, gamble, weight, deadline=0)
        assert hasty.outer <= truth + 1e-15 * abs(truth)
        assert attained(graph, hasty, gamble, weight) == pytest.approx(hasty.inner)


@pytest.mark.slow
def test_precise_tables_against_enumeration():
    graph = dense(0, 7, 3, 0)
    masses = joint(graph, [local.limits(node)[0] for node in graph.nodes])[None]
    x = [graph.space[name] for name in graph.sizes]
    for gamble in x[1] == 2, sum(x), (x[0] - x[6]) ** 2, sum(x) > 6:
        for weight in None, x[5] == 0, sum(x) <= 5, (sum(x) - 3) ** 2, (x[2] - 3) * (x[3] - 4):
            truth = least(graph, masses, gamble, weight)
            found = lower_bound(graph, gamble, weight)
            assert found.closed and found.inner == pytest.approx(truth, rel=1e-12)


def test_gates_and_groups():
    space = Space.product(a=YES_NO, b=YES_NO, c=["no", "yes"], g=["no", "yes"], d=3)
    pair = Space.product(a=YES_NO, b=YES_NO)
    pair = pair.where(pair["a"] | pair["b"])
    tables = [
        [[[0.2, 0.3, 0.5], [0.6, 0.1, 0.3], [0, 0.5, 0.5]]],
        [[[0.1, 0.9], [0.4, 0.6]], [[0.7, 0.3], [1, 0]]],
        [[[0.1, 0.1, 0.8], [0.3, 0.3, 0.4]], [[0.5, 0.5, 0], [0.2, 0.7, 0.1]]],
    ]
    nodes = (
        Node(("a", "b"), (), CredalSet.from_vertices(tables[0][0], space=pair)),
        Node(("c",), ("b",), CredalSet.from_vertices(tables[1])),
        Node(("d",), ("g",), CredalSet.from_vertices(tables[2])),
    )
    graph = Graph(space, nodes, {"g": space["a"] ^ space["c"]})
    a, b, c, g, d = map(space.__getitem__, "abcgd")
    masses = joints(graph, tables)
    for gamble, weight in itertools.product([g, -a, d - 2 * b], [None, d == 2, ~g, a & c]):
        truth = least(graph, masses, gamble, weight)
        check(graph, lower_bound(graph, gamble, weight), truth, gamble, weight)


def test_expressions_over_many_variables():
    graph = coins(60, 0.25, 0.5)
    c = [graph.space[name] for name in graph.sizes]
    tail = sum(math.comb(60, k) * Fraction(3 ** (60 - k), 4**60) for k in range(40, 61))
    for gamble, weight, truth in [
        (every(c), None, 0.25**60),
        (-functools.reduce(operator.or_, c[:20]), None, 0.5**20 - 1),
        (sum(math.sqrt(k) * x for k, x in enumerate(c)), None, sum(map(math.sqrt, range(60))) / 4),
        (sum(c[:30]) - sum(c[30:]), c[0], 1 + 29 / 4 - 15),
        (sum(c) >= 40, None, tail),
        (c[0], functools.reduce(operator.mul, [x * 3 for x in c]), 1),
    ]:
        found = lower_bound(graph, gamble, weight)
        assert found.closed and found.inner == pytest.approx(float(truth), rel=1e-9, abs=0)


def test_payoffs_that_cancel():
    graph = coins(2, 0.25, 0.5)
    found = lower_bound(graph, 2 * graph.space["c0"] - graph.space["c1"])
    assert found.closed and -1e-12 < found.outer <= 0 and abs(found.inner) < 1e-15


@pytest.mark.parametrize("size", [2, 3])
def test_evidence_too_rare_for_floats(size):
    names = [f"s{k}" for k in range(400)]
    space = Space.product({"cause": size} | dict.fromkeys(names, YES_NO))
    low = np.full(size, 1e-3)
    high = low * 1.001
    sensor = CredalSet.from_intervals(np.c_[low, 1 - high], np.c_[high, 1 - low])
    prior = Node(("cause",), (), CredalSet.precise(np.full(size, 1 / size)))
    graph = Graph(space, (prior, *(Node((name,), ("cause",), sensor) for name in names)))
    found = lower_bound(graph, space["cause"] == 0, every([space[name] for name in names]))
    assert found.closed and found.inner == pytest.approx(1 / (1 + (size - 1) * 1.001**400), 1e-9)


def test_impossible_evidence_in_a_part_that_the_gamble_does_not_touch():
    space = Space.product(a=YES_NO, b=YES_NO, c=YES_NO)
    free, copy = CredalSet.vacuous(2), CredalSet.precise(np.eye(2))
    graph = Graph(
        space, (Node(("a",), (), free), Node(("b",), (), free), Node(("c",), ("b",), copy))
    )
    a, b, c = map(space.__getitem__, "abc")
    for weight in b & ~c, b & ~b, 0 * a, b ^ c:
        with pytest.raises(ImpossibleEvidenceError):
            lower_bound(graph, a, weight)
    check(graph, lower_bound(graph, -a, ~c), -1, -a, ~c)
    with pytest.raises(ValueError, match="negative"):
        lower_bound(graph, a, 1 - 2 * b)


P = [0.2, 0.3, 0.1, 0.4]
FAMILIES = {
    "intervals": lambda: CredalSet.from_intervals([0, 0.1, 1e-12, 0.3], [0.5, 0.3, 0.4, 0.6]),
    "total variation": lambda: CredalSet.total_variation(P, 0.15),
    "previsions": lambda: CredalSet.from_previsions(
        [[1, 2, 3, 4], [1, 0, 0, -1]], [2, 0], [3, 0.2]
    ),
    "p-box": lambda: CredalSet.from_pbox([0.1, 0.3, 0.5, 1], [0.3, 0.6, 0.9, 1]),
    "density ratio": lambda: CredalSet.from_density_ratio(P, np.multiply(P, 2)),
    "posterior": lambda: CredalSet.contamination(P, 0.2).update([1, 2, 0, 3]),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_local_sets_of_any_kind_without_cddlib(family, monkeypatch):
    prior = FAMILIES[family]()
    corners = prior.vertices(exact=True)
    monkeypatch.setitem(sys.modules, "cdd", None)
    rows = [[[p, 1 - p], [p / 2, 1 - p / 2]] for p in (0.9, 0.2, 0.5, 0.7)]
    space = Space.product(x=4, y=YES_NO)
    graph = Graph(
        space, (Node(("x",), (), prior), Node(("y",), ("x",), CredalSet.from_vertices(rows)))
    )
    masses = joints(graph, [[corners.astype(float)], rows])
    for gamble in space["x"], -(space["x"] == 1), space["x"] == 2:
        found = lower_bound(graph, gamble, space["y"])
        assert found.closed
        assert found.inner == pytest.approx(least(graph, masses, gamble, space["y"]), 1e-9)


def test_intervals_on_too_many_states_to_list():
    rng, n = np.random.default_rng(1), 30
    centres = rng.dirichlet(np.ones(n), n + 1)
    sets = CredalSet.from_intervals(0.7 * centres, 1.4 * centres)
    low = rng.uniform(0.1, 0.8, n)
    sensor = CredalSet.from_intervals(np.c_[low, 0.9 - low], np.c_[low + 0.1, 1 - low])
    space = Space.product(a=n, b=n, s=YES_NO)
    nodes = Node(("a",), (), sets[0]), Node(("b",), ("a",), sets[1:]), Node(("s",), ("a",), sensor)
    graph, (a, b, s) = Graph(space, nodes), map(space.__getitem__, "abs")
    assert local.listed(nodes[0]) is None
    means = sets[1:].lower(np.arange(n))
    check(graph, lower_bound(graph, b), sets[0].lower(means), b)
    found = lower_bound(graph, b, s)
    worst = np.where(means > found.inner, low, low + 0.1)
    check(graph, found, sets[0].update(worst).lower(means), b, s)
    worst = np.where(np.arange(n) < 9, sets[1:].lower()[:, 3], sets[1:].upper()[:, 3])
    truth = sets[0].update(worst).lower(np.arange(n) < 9)
    check(graph, lower_bound(graph, a < 9, b == 3), truth, a < 9, b == 3)


def interval_loop(seed, n):
    """A loop of interval tables on `n` states, with evidence below the target."""
    rng, nodes = np.random.default_rng(seed), []
    sizes = {"a": 3, "b": n, "c": n, "d": 2}
    for name, parents in {"a": "", "b": "a", "c": "b", "d": "ac"}.items():
        centres = rng.dirichlet(np.ones(sizes[name]), math.prod(sizes[p] for p in parents))
        sets = CredalSet.from_intervals(0.9 * centres, np.minimum(1.1 * centres, 1))
        nodes.append(Node((name,), tuple(parents), sets))
    graph = Graph(Space.product(sizes), tuple(nodes))
    return graph, graph.space["a"] == 0, graph.space["d"] == 0


@pytest.mark.parametrize("seed", seeds(6))
def test_branching_on_intervals_agrees_with_their_vertices(seed, monkeypatch):
    truth = lower_bound(*interval_loop(seed, 5))
    monkeypatch.setattr(vertices, "MAX_FREE", 2)
    graph, gamble, weight = interval_loop(seed, 5)
    assert truth.closed and local.listed(graph.nodes[2]) is None
    check(graph, lower_bound(graph, gamble, weight), truth.inner, gamble, weight)


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.slow
def test_a_loop_of_intervals_on_many_states_closes(seed):
    graph, gamble, weight = interval_loop(seed, 20)
    found = lower_bound(graph, gamble, weight, time.monotonic() + 100)
    check(graph, found, found.inner, gamble, weight)


def test_strong_branching_finds_the_same_bound(monkeypatch):
    query = hard_query(6, 0.1)
    truth = lower_bound(*query)
    monkeypatch.setattr(search, "RESTART_VISITS", 0)
    monkeypatch.setattr(search, "PERTURBATIONS", 0)
    check(query[0], lower_bound(*query), truth.inner, *query[1:])


@pytest.mark.slow
def test_a_time_limit_does_not_wait_for_the_compiler(tmp_path):
    code = """if True:
        import pickle, subprocess, sys, time
        from credal.networks.elimination import lower_bound
        from credal_solvers.multilinear import kernels
        from credal_solvers.runtime.jit import kernel_of
        asked = []
        subprocess.run = lambda command, **_: (asked.append(command[-1]), time.sleep(600))
        found = lower_bound(*pickle.load(sys.stdin.buffer), time.monotonic() + 3)
        assert 0 <= found.outer < found.inner < 1 and sorted(asked) == ["descend", "tighten"]
        assert not kernel_of(kernels.tighten).loaded and not kernel_of(kernels.descend).loaded
    """
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "timeout": 100}
    query = pickle.dumps(hard_query())
    subprocess.run([sys.executable, "-c", code], input=query, check=True, **options)


@pytest.mark.parametrize("size", [2, 3])
def test_a_long_chain_with_evidence_at_its_end(size):
    graph = dense(3, 200 if size == 2 else 12, 1, 0.1, size)
    first, *_, last = (graph.space[name] for name in graph.sizes)
    found = lower_bound(graph, first == 0, last == 0, time.monotonic() + 60)
    likelihood = np.eye(size)[0]
    for k in range(len(graph.nodes) - 1, 0, -1):
        likelihood = found.choice[k] @ likelihood
    posterior = found.choice[0][0] * likelihood
    assert found.closed and found.inner == pytest.approx(posterior[0] / posterior.sum(), 1e-9)


def hard_query(n=14, epsilon=0.3):
    graph = dense(5, n, 3, epsilon)
    x = [graph.space[name] for name in graph.sizes]
    return graph, x[0] == 0, (x[-1] == 0) & (x[n // 2] == 1)


def test_enclosures_hold_the_bound_at_any_deadline_and_with_any_workers():
    query = hard_query(6, 0.1)
    truth = lower_bound(*query, workers=1)
    assert truth.closed
    for seconds in 0, 0.002, 0.02:
        found = lower_bound(*query, time.monotonic() + seconds)
        assert found.outer <= truth.inner and truth.outer <= found.inner
    with ThreadPoolExecutor(2) as pool:
        for workers in 3, pool:
            found = lower_bound(*query, workers=workers)
            assert found.closed and found.inner == pytest.approx(truth.inner, 1e-9)
    with pytest.raises(ValueError, match="workers"):
        lower_bound(*query, workers=0)


def test_an_open_search_returns_an_enclosure():
    query = hard_query()
    results = [lower_bound(*query, time.monotonic() + 0.3, workers) for workers in (1, 2)]
    assert not any(found.closed for found in results)
    assert 0 <= max(found.outer for found in results) < min(found.inner for found in results)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_stops_a_search():
    query, handler = hard_query(), signal.signal(signal.SIGALRM, signal.default_int_handler)
    lower_bound(*query, time.monotonic() + 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            lower_bound(*query, workers=2)
    finally:
        signal.signal(signal.SIGALRM, handler)


@pytest.mark.slow
def test_too_many_linked_variables_are_refused():
    roots = [f"r{k}" for k in range(40)]
    pairs = {f"{a}{b}": (a, b) for a, b in itertools.combinations(roots, 2)}
    space = Space.product(dict.fromkeys([*roots, *pairs], YES_NO))
    nodes = [Node((name,), (), CredalSet.contamination([0.5, 0.5], 0.1)) for name in roots]
    table = CredalSet.precise([[0.9, 0.1], [0.5, 0.5], [0.5, 0.5], [0.2, 0.8]])
    graph = Graph(space, (*nodes, *(Node((name,), own, table) for name, own in pairs.items())))
    with pytest.raises(TooLargeError, match="too many variables"):
        lower_bound(graph, space["r0"], every([space[name] for name in pairs]))


def test_a_small_query_compiles_nothing():
    graph = dense(0, 4, 2, 0.1)
    query = graph, graph.space["x0"] == 0, graph.space["x3"] == 1
    code = (
        "import pickle, sys; from credal.networks.elimination import lower_bound;"
        "assert lower_bound(*pickle.load(sys.stdin.buffer)).closed and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(query), check=True)
