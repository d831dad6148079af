"""Natural extension: batches, single queries, a fresh process, a large sparse set, and memory."""

import pickle
import subprocess
import sys
from itertools import product

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.harness import (
    agree,
    compare,
    duration,
    geometric_mean,
    load_kernel,
    peak_bytes,
    report,
    seconds,
)
from credal import CredalSet
from credal_solvers.lp.polytope import solve_counts
from credal_solvers.runtime.parallel import thread_count

# Outcomes, assessments, and gambles in the batch.
SHAPES = [(5, 8, 100_000), (10, 20, 50_000), (30, 60, 10_000), (100, 100, 2000), (300, 200, 300)]
SHAPES += [(1000, 50, 1000), (20, 500, 3000)]
TINY = [(5, 8, 20_000), (5, 8, 100_000), (5, 8, 1_000_000), (10, 20, 10_000)]
FRESH = [(10, 20), (30, 60), (100, 100)]
# A batch in a new process, which prints its time and answers. The clock starts once NumPy is
# imported. The peer must import nothing but highspy, so it is written out here.
FRESH_SCRIPT = """
import pickle, sys, time, numpy as np
G, l, F = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
{job}
pickle.dump((time.perf_counter() - start, found), sys.stdout.buffer)
"""
FRESH_HIGHS = """
import highspy
(m, n), model, found = G.shape, highspy.Highs(), []
for option in [("output_flag", False), ("simplex_strategy", 4), ("presolve", "off")]:
    model.setOptionValue(*option)
columns, rows = np.arange(n, dtype=np.int32), np.append(G, np.ones(n))
model.addVars(n, np.zeros(n), np.full(n, np.inf))
bounds = np.append(l, 1), np.append(np.full(m, np.inf), 1)
model.addRows(m + 1, *bounds, rows.size, n * np.arange(m + 1), np.tile(columns, m + 1), rows)
for f in F:
    model.changeColsCost(n, columns, f)
    model.run()
    found.append(model.getObjectiveValue())
"""
SCRIPT = "import numpy as np; G, l, f = np.eye(3), np.array([.1, .2, .3]), [1., -2, 4]; "


def batch(rng, problem, outcomes, assessments, count, events):
    gambles, lower = problem(rng, outcomes, assessments)
    queries = rng.normal(size=(count, outcomes))
    queries = (queries > 0).astype(float) if events else queries
    some, few = queries[: count // 40], queries[:5]
    solvers = {
        "HiGHS": (peers.highs_tuned(gambles, lower, some[:50]), some),
        "linprog": (peers.linprog_loop(gambles, lower), few),
        "cvxpy": (peers.cvxpy_parametrised(gambles, lower), few),
    }
    if outcomes <= 30:  # beyond that it is far behind, and its floats fail
        solvers["cddlib"] = peers.cdd_loop(gambles, lower), few
    return compare(
        f"{outcomes} outcomes x {assessments} assessments",
        lambda: CredalSet.from_previsions(gambles, lower).lower(queries, workers=1),
        {
            name: lambda solve=solve, part=part: solve(part)
            for name, (solve, part) in solvers.items()
        },
        at_least=10,
    )


def batches(rng):
    for title, problem, events, target in [
        ("dense random rows", peers.dense_problem, False, 50),
        ("degenerate event rows", peers.event_problem, False, 25),
        ("degenerate event rows, and events as queries", peers.event_problem, True, 20),
    ]:
        print(f" {title}")
        ratios = [batch(rng, problem, *shape, events) for shape in SHAPES]
        geometric_mean("geometric mean", ratios, target)
    print(f" answers by step: {dict(solve_counts)}")


def tiny(rng):
    for outcomes, assessments, count in TINY:
        gambles, lower = peers.dense_problem(rng, outcomes, assessments)
        queries = rng.normal(size=(count, outcomes))
        against_vertices(gambles, lower, queries, "gambles")
        against_vertices(gambles, lower, 1.0 * (queries > 0), "events")


def against_vertices(gambles, lower, queries, kind):
    compare(
        f"{gambles.shape[1]} x {len(lower)}, {len(queries):,} {kind}, against vertices",
        lambda: CredalSet.from_previsions(gambles, lower).lower(queries, workers=1),
        {"cddlib": lambda: (peers.cdd_vertices(gambles, lower) @ queries.T).min(0)},
        at_least=0.5,
    )


def two_cores(rng):
    if thread_count(None) > 1:
        model = CredalSet.from_previsions(*peers.dense_problem(rng, 30, 60))
        queries = rng.normal(size=(40_000, 30))
        with threadpool_limits(thread_count(None)):  # as users have it
            one, two = (seconds(lambda w=w: model.lower(queries, workers=w), 2) for w in (1, 2))
        report("two cores against one, 30 x 60", one / two, at_least=1.7)


def one_more(rng):
    from credal_solvers.lp.solver_choice import SolverChoice

    gambles, lower = peers.dense_problem(rng, 5, 8)
    model, queries = CredalSet.from_previsions(gambles, lower), rng.normal(size=(100, 5))
    linprog, choose = peers.linprog_loop(gambles, lower), SolverChoice.choose
    for name, chosen in [("kernel loaded", choose), ("HiGHS alone", lambda *_: "highs")]:
        SolverChoice.choose = chosen
        compare(
            f"one more query, {name}",
            lambda: [model.lower(f) for f in queries],
            {"linprog": lambda: linprog(queries)},
            at_least=5,
            memory=False,
        )
    SolverChoice.choose = choose


def fresh_process():
    def script(code):
        return lambda: float(subprocess.check_output([sys.executable, "-c", SCRIPT + code]))

    ours = "from credal import CredalSet; print(CredalSet.from_previsions(G, l).lower(f))"
    theirs = "from scipy.optimize import linprog; print(linprog(f, -G, -l, [[1, 1, 1]], [1]).fun)"
    compare("a fresh process", script(ours), {"linprog": script(theirs)}, at_least=1, memory=False)


def fresh_batches(rng):
    def timed(job, *problem):
        command = [sys.executable, "-c", FRESH_SCRIPT.format(job=job)]
        runs = (subprocess.check_output(command, input=pickle.dumps(problem)) for _ in range(2))
        return min(map(pickle.loads, runs), key=lambda run: run[0])

    ours = (
        "from credal import CredalSet; found = CredalSet.from_previsions(G, l).lower(F, workers=1)"
    )
    for (outcomes, assessments), count in product(FRESH, [50, 300, 2000]):
        problem = (
            *peers.dense_problem(rng, outcomes, assessments),
            rng.normal(size=(count, outcomes)),
        )
        (own, answers), (best, theirs) = (timed(job, *problem) for job in (ours, FRESH_HIGHS))
        agree(answers, theirs)
        name = f"a fresh process, {outcomes} x {assessments}, {count:,} gambles"
        report(name, best / own, at_least=1, note=f"credal {duration(own)}, HiGHS {duration(best)}")


def large_sparse(rng, outcomes=100_000, assessments=1000):
    gambles = sparse.random_array((assessments, outcomes), density=0.002, rng=rng, format="csr")
    lower = 0.8 * gambles @ rng.dirichlet(np.ones(outcomes))
    f = rng.normal(size=(1, outcomes))

    def ours():
        return CredalSet.from_previsions(gambles, lower).lower(f)

    def bare(presolve):
        return peers.highs_reused(gambles, lower, 1, presolve)(f)

    agree(ours(), bare("off"))
    own, best = seconds(ours), min(seconds(lambda p=p: bare(p)) for p in ("on", "off"))
    note = f"credal {duration(own)}, HiGHS {duration(best)}, peak {peak_bytes(ours) / 1e6:.0f} MB"
    report("sparse 100,000 x 1,000, time over bare HiGHS", own / best, at_most=1.3, note=note)


def memory(rng):
    model = CredalSet.from_previsions(*peers.dense_problem(rng, 5, 8))
    queries = rng.normal(size=(1_000_000, 5))
    peak = peak_bytes(lambda: model.bounds(queries))
    report("a million gambles, memory over their own", peak / queries.nbytes, at_most=3)


def run():
    rng = np.random.default_rng(2)
    load_kernel()

    for part in [batches, tiny, two_cores, one_more, large_sparse, memory, fresh_batches]:
        part(rng)
    fresh_process()
