"""Credal networks: generated ones, and the public ones of CREPO and bnlearn.

pyAgrum's two methods are the peers if it is installed. Neither is exact, so their errors are shown.
A CREPO bound gets CREPO_SECONDS, which is 10 unless that variable is set.
"""

import functools
import importlib.util
import multiprocessing
import operator
import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import public
from benchmarks.harness import agree, duration, report, seconds
from credal import CredalNetwork, CredalSet, Space

BIF_SECONDS, PEER_SECONDS = 2, 2.5


def conditioned(net, given):
    events = [net.space[name] == value for name, value in given.items()]
    return net.condition(functools.reduce(operator.and_, events)) if events else net


def enclosed(net, target, states, given, limit=60):
    """The enclosure of some states' probabilities, with so long a bound, and its CPU time."""
    start, events = time.process_time(), [net.space[target] == state for state in states]
    found = conditioned(net, given).enclose(events, 2 * len(events) * limit, workers=1)
    return found, time.process_time() - start


def polytree(n, seed=0):
    """Binary variables, each joined to one earlier one, with the leaves observed."""
    rng, parents = np.random.default_rng(seed), {f"x{k}": [] for k in range(n)}
    for k in range(1, n):
        old, new = f"x{rng.integers(k)}", f"x{k}"
        child, parent = (old, new) if len(parents[old]) < 3 and rng.random() < 0.4 else (new, old)
        parents[child].append(parent)
    sets = {
        name: CredalSet.contamination(rng.dirichlet([1, 1], 2 ** len(own)), 0.05)
        for name, own in parents.items()
    }
    leaves = parents.keys() - {"x0"} - {parent for own in parents.values() for parent in own}
    net = CredalNetwork(Space.product(dict.fromkeys(parents, 2)), sets, parents)
    return net, dict.fromkeys(sorted(leaves), 0)


def posterior(net, tables, target, given):
    """A variable's distribution in a precise network, by plain variable elimination."""
    factors = [((*own, name), tables[name]) for name, own in net.parents.items()]
    for name, value in given.items():
        factors.append(((name,), np.array(net.space[name].values) == value))

    def product(factors, kept):
        axes = list(dict.fromkeys(name for scope, _ in factors for name in scope))
        parts = [part for scope, table in factors for part in (table, list(map(axes.index, scope)))]
        table = np.einsum(*parts, list(map(axes.index, kept)), optimize="greedy")
        return kept, table / table.sum()

    while len(factors) > 1:
        neighbours = {}
        for scope, _ in factors:
            for name in scope:
                neighbours.setdefault(name, set()).update(scope)
        name = min(neighbours, key=lambda name: (name == target, len(neighbours[name])))
        touching = [factor for factor in factors if name in factor[0] or name == target]
        factors = [factor for factor in factors if name not in factor[0] and name != target]
        factors.append(product(touching, tuple(neighbours[name] - ({name} - {target}))))
    return product(factors, (target,))[1]


def check_attained(net, target, state, given, ends):
    """Each end must be that of the precise network which is said to attain it."""
    seen, at = conditioned(net, given), net.space[target].values.index(state)
    for end, find in zip(ends, (seen.argmin, seen.argmax), strict=True):
        agree(end, posterior(net, find(net.space[target] == state).tables, target, given)[at], 1e-9)


def own_queries(net):
    """For files that come with no queries: the last variable, and the first given the last."""
    first, *_, last = net.space.variables
    return [(last, {}), (first, {last: net.space[last].values[0]})]


def generated():
    for n in 100, 1000:
        net, given = polytree(n)
        found, took = enclosed(net, "x0", [0], given)
        assert found.closed
        check_attained(net, "x0", 0, given, found.inner)
        note = f"both bounds, first query, {len(given)} leaves observed"
        report(f"binary polytree, {n:,} nodes", took, unit=" s", at_most=1, note=note)
    net, given = polytree(8)
    took = seconds(lambda: enclosed(net, "x0", [0], given))
    report("binary polytree, 8 nodes", 1000 * took, unit=" ms")


def crepo_queries(paths):
    """Each query with its row of `queries.csv`, or None."""
    if not (rows := public.table("crepo", "queries.csv")):
        for net in map(CredalNetwork.read, paths):
            yield from ((net, *query, None) for query in own_queries(net))
    named = {path.name: path for path in paths}
    for row in rows:
        given = {f"x{k}": 0 for k in row["observed"].split()}
        yield CredalNetwork.read(named[Path(row["model"]).name]), f"x{row['target']}", given, row


def crepo(paths):
    times, still_open, limit = [], 0, float(os.environ.get("CREPO_SECONDS", 10))
    for net, target, given, row in crepo_queries(paths):
        found, took = enclosed(net, target, net.space[target].values, given, limit)
        if row:
            low, high = np.array(row["reference"].split(), float).reshape(-1, 2).T
            assert (found.outer.lower <= low + 1e-12).all()
            assert (found.outer.upper >= high - 1e-12).all()
            if found.closed and row["reference_by"] != "inner bound only":
                agree([*found.inner], [low, high], 1e-9)
        elif found.closed:
            check_attained(net, target, 0, given, [end[0] for end in found.inner])
        times.append(took)
        still_open += not found.closed
    note = f"{duration(sum(times))} for all, the slowest {duration(max(times))}"
    median = 1000 * statistics.median(times)
    report(f"CREPO, median of {len(times)} queries", median, unit=" ms", at_most=10, note=note)
    report(f"CREPO, queries left open at {limit:g} s a bound", still_open, unit="", at_most=0)


def for_pyagrum(net, target):
    """Its sampler gives no usable answer unless the target is first and something is observed."""
    variables = {target: net.space[target].values} | net.space.variables | {"dummy": ["a", "b"]}
    sets = net.sets | {"dummy": CredalSet.precise([0.5, 0.5])}
    return CredalNetwork(Space.product(variables), sets, net.parents)


def pyagrum(paths, method, target, state, given):
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    net = gum.CredalNet(*map(str, paths))
    net.intervalToCredal()
    if method == "CNLoopyPropagation":
        net.computeBinaryCPTMinMax()
    start, engine = time.process_time(), getattr(gum, method)(net)
    engine.setMaxTime(1)
    for name, value in (given | {"dummy": "a"}).items():
        engine.addEvidence(name, value)
    engine.makeInference()
    ends = engine.marginalMin(target)[{target: state}], engine.marginalMax(target)[{target: state}]
    return (ends, time.process_time() - start) if ends[0] <= ends[1] else None


def peers(answered):
    """Each of pyAgrum's methods on queries that we closed, in a process that can be stopped."""
    for method in "CNMonteCarloSampling", "CNLoopyPropagation":
        ratios, errors = [], []
        # Loopy propagation takes binary variables only.
        binary = [a for a in answered if max(map(len, a[0].space.variables.values())) == 2]
        asked = binary if "Loopy" in method else answered
        for net, query, ends, took in asked:
            with tempfile.TemporaryDirectory() as folder, multiprocessing.Pool(1) as pool:
                paths = Path(folder, "low.bif"), Path(folder, "high.bif")
                for_pyagrum(net, query[0]).write(*paths)
                job = pool.apply_async(pyagrum, (paths, method, *query))
                job.wait(PEER_SECONDS)
                if job.ready() and job.successful() and (found := job.get()):
                    ratios.append(found[1] / took)
                    errors.append(abs(np.subtract(found[0], ends)).max())
        note = f"answered {len(errors)} of {len(asked)} in {PEER_SECONDS} s"
        if errors:
            note += f"; its error: median {np.median(errors):.2g}, worst {max(errors):.2g}"
        report(f"against pyAgrum's {method}", np.median(ratios or [np.nan]), note=note)


def bif_queries(paths):
    """Each query on a contaminated network with its row of `queries.csv`, or None."""
    if not (rows := public.table("bif", "queries.csv")):
        for net in (CredalNetwork.read(path).contaminated(0.05) for path in paths):
            for target, given in own_queries(net):
                yield net, (target, net.space[target].values[0], given), None
    named = {path.stem: path for path in paths}
    for row in rows:
        net = CredalNetwork.read(named[row["network"]]).contaminated(float(row["epsilon"]))
        given = dict(pair.split(":") for pair in row["given"].split(";") if pair)
        yield net, (row["target"], row["state"], given), row


def bif(paths):
    answered, gaps = [], []
    for net, (target, state, given), row in bif_queries(paths):
        found, took = enclosed(net, target, [state], given, BIF_SECONDS)
        inner, outer = np.ravel([*found.inner]), np.ravel([*found.outer])
        if row:
            for at, side, sign in (0, "lower", 1), (1, "upper", -1):
                assert sign * outer[at] <= sign * float(row[f"inner_{side}"]) + 1e-12
                assert sign * inner[at] >= sign * float(row[f"outer_{side}"]) - 1e-12
        elif found.closed:
            check_attained(net, target, state, given, inner)
        gaps += [*abs(inner - outer)]
        if found.closed:
            answered.append((net, (target, state, given), inner, took))
    count, median = len(gaps) // 2, duration(statistics.median(a[-1] for a in answered))
    name, note = "BIF, queries closed in 2 s a bound", f"of {count}, median {median}"
    report(name, len(answered), unit="", at_least=round(count * 27 / 31), note=note)
    report("BIF, widest gap", 100 * max(gaps), unit=" %", at_most=2)
    if importlib.util.find_spec("pyagrum"):
        peers(answered)


def load_kernels():
    """Search a network with loops, so that compiling is out of the timings."""
    rng, names = np.random.default_rng(0), [f"x{k}" for k in range(8)]
    parents = {name: names[max(0, k - 3) : k] for k, name in enumerate(names)}
    tables = {name: rng.dirichlet(np.ones(3), 3 ** len(own)) for name, own in parents.items()}
    sets = {name: CredalSet.contamination(table, 0.3) for name, table in tables.items()}
    net = CredalNetwork(Space.product(dict.fromkeys(names, 3)), sets, parents)
    # Otherwise so short a limit would leave compiling to other processes, and return before them.
    with patch("credal_solvers.multilinear.passes.PATIENT", 0):
        for _ in range(4):
            enclosed(net, "x0", [0], {"x7": 0}, 0.5)


def run():
    load_kernels()
    generated()
    if paths := public.files("bif", "*.bif"):
        bif(paths)
    if paths := public.files("crepo", "vmodel*.uai"):
        crepo(paths)
