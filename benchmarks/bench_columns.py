"""Assessments past the cliques: random clauses, counts, fault trees, and how the cost grows.

Times are CPU time, from the statements to a proved bound, so they include the verdict.
"""

import statistics
import time
from itertools import pairwise
from math import inf

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from benchmarks import public
from benchmarks.harness import agree, duration, peak_bytes, report
from credal import Assessments, P, Range, Space, UnresolvedError
from credal.assessments.open_psa import read_fault_tree
from credal.spaces.expressions import Junction


def timed(job, *arguments):
    start = time.process_time()
    return job(*arguments), time.process_time() - start


class Clauses:
    """2n clauses of 2 or 3 literals within 0.02 of a hidden distribution, and n/2 that must hold.

    A clause is a pair: its variables, and the value of each that satisfies it.
    """

    def __init__(self, count, seed):
        self.count, rng = count, np.random.default_rng(seed)

        def clause(size):
            return rng.choice(count, size, replace=False), rng.random(size) < 0.5

        hidden = rng.random((4 * count, count)) < rng.uniform(0.15, 0.5, count)
        self.hard = [clause(3) for _ in range(count // 2)]
        while not all(self.holds(each, hidden).all() for each in self.hard):
            for variables, values in self.hard:
                broken = np.flatnonzero(~self.holds((variables, values), hidden))
                mended = rng.integers(3, size=len(broken))
                hidden[broken, variables[mended]] = values[mended]
        self.stated = [clause(rng.integers(2, 4)) for _ in range(2 * count)]
        masses = rng.dirichlet(np.ones(len(hidden)))
        means = np.array([masses @ self.holds(each, hidden) for each in self.stated])
        self.ends = (means[:, None] + [-0.02, 0.02]).round(3).clip(0, 1)
        self.query, self.typical = clause(3), round(masses @ hidden.sum(axis=1))

    @staticmethod
    def holds(clause, worlds):
        return (worlds[:, clause[0]] == clause[1]).any(axis=1)

    def ours(self, counted=False):
        """The lower probability of the query, or that a count is at least half of its mean."""
        space = Space.product({f"x{at}": ["yes", "no"] for at in range(self.count)})
        x = [space[name] for name in space.variables]

        def event(clause):
            return Junction.of("or", [x[i] if v else ~x[i] for i, v in zip(*clause, strict=True)])

        said = [P(event(c)).between(*ends) for c, ends in zip(self.stated, self.ends, strict=True)]
        space = space.where(Junction.of("and", map(event, self.hard)))
        query = sum(x) >= self.typical // 2 if counted else event(self.query)
        return Assessments(space, said).credal_set().lower(query, seconds=600)

    def textbook(self):
        """The same bound, unproved, by one LP and one MILP for each column."""
        clauses, count = [*self.stated, self.query], self.count
        rows, least = [], []
        for at, (variables, values) in enumerate([*clauses, *self.hard]):
            signs, own = np.where(values, 1, -1), np.zeros(count + len(clauses))
            own[count + at : count + at + 1] = 1  # whether it holds; a hard one has no place
            rows.append(np.bincount(variables, signs, len(own)) - own)
            least.append((at >= len(clauses)) - (~values).sum())
            for variable, sign in zip(variables, signs, strict=True) if own.any() else ():
                rows.append(own - sign * (np.arange(len(own)) == variable))
                least.append(sign < 0)
        logic = LinearConstraint(sparse.csr_array(np.array(rows)), np.array(least, float))
        columns, weights, floor = [], np.zeros(len(clauses)), inf
        slacks, limits = -sparse.eye_array(4 * count), np.append(-self.ends[:, 0], self.ends[:, 1])
        while True:
            cost = np.append(np.zeros(count), weights)
            found = milp(cost, constraints=logic, integrality=cost * 0 + 1, bounds=Bounds(0, 1))
            if found.fun > floor - 1e-9:
                return master.fun  # noqa: F821
            columns.append(found.x[count:].round())
            held = sparse.csr_array(np.transpose(columns)[:-1])
            master = linprog(
                [*np.transpose(columns)[-1], *[10] * (4 * count)],
                sparse.hstack([sparse.vstack([-held, held]), slacks]),
                limits,
                [np.arange(len(columns) + 4 * count) < len(columns)],
                [1],
            )
            below, above = np.split(master.ineqlin.marginals, 2)
            weights, floor = np.append(below - above, 1), master.eqlin.marginals[0]


def clauses():
    Clauses(100, 0).ours()  # which loads the kernel
    problem = Clauses(100, 1)
    (ours, own), (theirs, peer) = timed(problem.ours), timed(problem.textbook)
    agree(ours, theirs)
    note = f"credal {duration(own)}, one MILP a column {duration(peer)}"
    report("random clauses, 100 variables", peer / own, at_least=20, note=note)
    for count, counted, runs, limit in (200, False, 5, 1), (1000, False, 1, 60), (100, True, 5, 10):
        found = [timed(Clauses(count, seed).ours, counted) for seed in range(runs)]
        times = [seconds for _, seconds in found]
        name = f"{'a count' if counted else 'a clause'}, {count:,} variables: median of {runs}"
        note = ", ".join(f"{value:.4f} in {duration(seconds)}" for value, seconds in found)
        report(name, statistics.median(times), at_most=limit, unit=" s", note=note)


def read(path, error_factor):
    space, statements, (top, *_) = read_fault_tree(path, error_factor=error_factor)
    return Assessments(space, statements), space[top]


def top_event(path, error_factor):
    """Its bounds and True, or else what encloses them and False."""
    said, top = read(path, error_factor)
    try:
        return said.natural_extension(top), True
    except UnresolvedError as error:
        return error.enclosure, False


def aralia(error_factor, name):
    """Without a known answer, the bounds must at least hold any that independence attains."""
    answers = {row["tree"]: row for row in public.table("aralia", "answers.csv")}
    times, unresolved = {}, []
    for path in public.files("aralia", "*.xml"):
        (found, closed), times[path.stem] = timed(top_event, path, error_factor)
        unresolved += [] if closed else [path.stem]
        if error_factor == 3 and (row := answers.get(path.stem, {})).get("free_upper"):
            agree([*found], [row["free_lower"], row["free_upper"]], 1e-9)
        else:
            said, top = read(path, error_factor)
            attained = said.independent().enclose(top, seconds=10).inner
            assert attained is None or attained in found
    if not times:
        return
    slowest, median = max(times, key=times.get), statistics.median(times.values())
    report(f"{name}, both bounds: median of {len(times)}", median, at_most=0.5, unit=" s")
    report(f"{name}, the slowest", times[slowest], at_most=10, unit=" s", note=slowest)
    report(f"{name}, unresolved", len(unresolved), at_most=0, unit="", note=", ".join(unresolved))


def chain(count, precise=False):
    space = Space.product({f"s{at}": ["yes", "no"] for at in range(count)})
    steps = [space[name] for name in space.variables]
    said = [P(steps[0]) == 0.5 if precise else P(steps[0]).between(0.49, 0.51)]
    for a, b in pairwise(steps):
        said += [P(b, given=a).between(0.7, 0.8), P(b, given=~a).between(0.2, 0.3)]
    return Assessments(space, said).natural_extension(steps[count * 9 // 10])


def questions(count):
    """The verdict on unrelated quantities with three quantiles each, and the mean of each."""
    space = Space.product({f"q{at}": Range(0, 100) for at in range(count)})
    quantities = [space[name] for name in space.variables]
    said = [P(q <= x) == p for q in quantities for x, p in [(10, 0.05), (30, 0.5), (70, 0.95)]]
    return Assessments(space, said).natural_extension(quantities)


def thresholds(count):
    space = Space.product(x=Range(0, inf))
    levels = (0.9 * np.arange(count + 1) / count).round(6).tolist()
    said = [P(space["x"] <= at + 1).between(*ends) for at, ends in enumerate(pairwise(levels))]
    return Assessments(space, said).natural_extension(space["x"])


def growth():
    for name, job, size in [
        ("a chain", chain, 150),
        ("a chain with one ==", lambda count: chain(count, precise=True), 150),
        ("unrelated questions", questions, 90),
        ("thresholds", thresholds, 100),
    ]:
        job(size)
        small, large = (timed(job, count)[1] for count in (size, 10 * size))
        note = f"{duration(small)} for {size}, {duration(large)} for {10 * size:,}"
        report(f"{name}, ten times as many: time", large / small, at_most=20, note=note)
        small, large = (peak_bytes(lambda n=n, job=job: job(n)) / 1e6 for n in (size, 10 * size))
        note = f"{small:.1f} MB, {large:.1f} MB"
        report(f"{name}, ten times as many: memory", large / small, at_most=10, note=note)


def run():
    clauses()
    aralia(3, "Aralia")
    aralia(1, "Aralia with precise probabilities")
    growth()
