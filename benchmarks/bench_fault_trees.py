"""Fault trees under independence, from reading the file to both bounds of the top event."""

import math
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import public
from benchmarks.harness import compare, report
from credal import Assessments

ERROR_FACTOR = 3
LIMIT_SECONDS = 10


def solve(path, limit=60):
    beliefs = Assessments.read(path, error_factor=ERROR_FACTOR)
    (top,) = beliefs.reading.tops
    return beliefs.independent().enclose(beliefs.space[top], limit)


def bounds(path):
    found = solve(path)
    assert found.closed
    return np.array([*found.inner])


def generated(count, shared, path):
    """Write a random coherent tree, in which a few support systems serve many gates."""
    rng = random.Random(count)
    chances = {f"e{k}": rng.uniform(1e-3, 2e-2) for k in range(count)}
    support, level, gates = list(chances)[:shared], list(chances)[shared:], {}
    while len(level) > 1:
        inputs, level = level[:3], [*level[3:], f"g{len(gates)}"]
        inputs += [rng.choice(support)] * (rng.random() < 0.3)
        gates[level[-1]] = rng.choice([1, 1, 2]), inputs
    lines = ["<opsa-mef>"]
    for name, (k, inputs) in gates.items():
        references = "".join(f'<event name="{x}"/>' for x in inputs)
        formula = (
            f'<atleast min="{k}">{references}</atleast>' if k > 1 else f"<or>{references}</or>"
        )
        lines.append(f'<define-gate name="{name}">{formula}</define-gate>')
    for name, p in chances.items():
        lines.append(f'<define-basic-event name="{name}"><float value="{p}"/></define-basic-event>')
    path.write_text("\n".join([*lines, "</opsa-mef>"]))
    return chances, support, gates


def by_conditioning(chances, support, gates):
    """The obvious way: given each state of the shared events, all inputs are independent."""
    states = np.indices([2] * len(support)).reshape(len(support), -1)
    ends = []
    for factor in 1 / ERROR_FACTOR, ERROR_FACTOR:
        p = {name: factor * chance for name, chance in chances.items()}
        weights = math.prod(
            np.where(x, p[n], 1 - p[n]) for n, x in zip(support, states, strict=True)
        )
        p |= dict(zip(support, states, strict=True))
        for name, (k, inputs) in gates.items():
            one = two = 0
            for q in map(p.get, inputs):
                one, two = one + (1 - one) * q, two + (one - two) * q
            p[name] = one if k == 1 else two
        ends.append(weights @ p[name])
    return np.array(ends)


def run():
    with tempfile.TemporaryDirectory() as folder:
        for count, shared in (100, 18), (1500, 16):
            path = Path(folder, f"{count}.xml")
            tree = generated(count, shared, path)
            compare(
                f"{count:,} events, {shared} of them shared",
                lambda path=path: bounds(path),
                {"conditioning": lambda tree=tree: by_conditioning(*tree)},
                at_least=0.5,
                tolerance=1e-10,
                memory=False,
            )
    if paths := public.files("aralia", "*.xml"):
        aralia(paths)


def aralia(paths):
    """Without a known answer, the bounds must at least lie within those that assume nothing."""
    answers, times = {row["tree"]: row for row in public.table("aralia", "answers.csv")}, []
    for path in paths:
        start = time.process_time()
        found = solve(path, LIMIT_SECONDS)
        took = time.process_time() - start
        if (row := answers.get(path.stem, {})).get("independent_lower"):
            truth = [float(row[f"independent_{side}"]) for side in ("lower", "upper")]
            np.testing.assert_allclose([[*found.inner], [*found.outer]], [truth] * 2, rtol=1e-9)
        elif found.inner is not None:
            beliefs = Assessments.read(path, error_factor=ERROR_FACTOR)
            assert found.inner in beliefs.natural_extension(beliefs.space[beliefs.reading.tops[0]])
        if found.closed:
            times.append(took)
        else:
            inner = "not known" if found.inner is None else f"{found.inner:.4g}"
            name, ends = f"{path.stem}, left open", f"inner {inner}, outer {found.outer:.4g}"
            report(name, took, at_most=LIMIT_SECONDS + 1, unit=" s", note=ends)
    name = f"Aralia, {len(times)} trees closed: median CPU time"
    report(name, 1e3 * statistics.median(times), at_most=100, unit=" ms")
    report("Aralia: the slowest of those", max(times), at_most=LIMIT_SECONDS, unit=" s")
    if sys.platform == "linux":
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        report("Aralia: peak memory of the process", peak, at_most=2, unit=" GB")
