"""Every public call, at a usual size and at ten times that, in search of cliffs.

A call on one set, construction included, is compared with the obvious use of `linprog` or cvxpy.
The other calls are compared with themselves at the smaller size.
"""

import statistics
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import agree, duration, load_kernel, report, seconds
from benchmarks.sweep.calls import calls
from benchmarks.sweep.growth import GROUPS
from benchmarks.sweep.sets import compositions, families

BUDGET = 0.03


def seconds_each(call, build):
    """The answers of a call on a new set, and the time for each."""
    answers = call(build())
    return answers, seconds(lambda: call(build()), BUDGET) / np.size(answers)


def against_baselines(rng, n):
    kinds, p = families(rng, n)
    kinds |= compositions(rng, kinds, n)
    if n > 100:  # the baseline has a variable for each pair of outcomes
        del kinds["Wasserstein"]
    every = []
    for name, both in calls(rng, p).items():
        ratios = {}
        for kind, builds in kinds.items():
            (ours, own), (theirs, other) = map(seconds_each, both, builds)
            agree(ours, theirs, 1e-5)
            ratios[kind] = own / other
        worst = max(ratios, key=ratios.get)
        note = f"{worst}; median {statistics.median(ratios.values()):.2f}"
        report(
            f"{name}, {n} outcomes: most time over baseline", ratios[worst], at_most=2, note=note
        )
        every += ratios.values()
    note = f"{sum(ratio > 2 for ratio in every)} of {len(every)} are above 2"
    report(f"all, {n} outcomes: median time over baseline", statistics.median(every), note=note)


def growth(rng, group, size):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        usual, large = group(rng, size, Path(one)), group(rng, 10 * size, Path(other))
        times = {}
        for name in usual:
            large[name]()  # which loads any kernel
            times[name] = seconds(usual[name], BUDGET), seconds(large[name], BUDGET)
    worst = max(times, key=lambda name: times[name][1] / times[name][0])
    before, after = times[worst]
    note = f"{worst}: {duration(before)} to {duration(after)}"
    title = f"{group.__name__.replace('_', ' ')}, {size:,} to {10 * size:,}: most growth"
    report(title, after / before, at_most=20, note=note)


def run():
    rng = np.random.default_rng(17)
    load_kernel()
    for n in 20, 200:
        against_baselines(rng, n)
    for group, size in GROUPS.items():
        growth(rng, group, size)
