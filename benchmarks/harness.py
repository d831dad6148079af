"""Time credal against peers in one run, after checking that their answers agree.

A feature joins the suite with a file `bench_<name>.py` that defines `run()`.
"""

import importlib
import statistics
import time
import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

from credal import CredalSet
from credal_solvers.runtime.jit import Kernel

# What the running benchmark has reported.
figures = []


def measure(name):
    """Run one benchmark, and return its figures."""
    # Choose kernels as if numba had them cached, so that a first run measures what later ones do.
    Kernel._is_cached = True  # noqa: SLF001
    module = importlib.import_module(f"benchmarks.bench_{name}")
    with threadpool_limits(1):  # figures are per core
        module.run()
    return figures


def load_kernel():
    """Run a batch that loads the simplex kernels, which is a cost of the process, not of a job."""
    waves = np.sin(np.arange(400.0) ** 2).reshape(20, 20)
    model = CredalSet.from_previsions(waves, waves.mean(axis=1) - 0.1)
    model.lower(np.tile(np.arange(20.0), (200_000, 1)))


def seconds(job, budget=0.5):
    """The best of as many runs of `job` as fit in the budget, and at most 200."""
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(job):
    """The most memory that Python and NumPy hold for `job` at once."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def duration(value):
    unit, scale = next(
        (u, s) for u, s in [("s", 1), ("ms", 1e-3), ("us", 1e-6)] if value >= s or u == "us"
    )
    return f"{value / scale:.3g} {unit}"


def agree(ours, theirs, tolerance=1e-6):
    """Stop unless a peer's answers match ours. A peer may answer only the first few."""
    theirs = np.ravel(theirs).astype(float)
    ours = np.ravel(ours)[: len(theirs)].astype(float)
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def report(name, value, *, at_least=None, at_most=None, unit="x", note="", peers=()):
    """Print one figure beside its target, and keep it. A speed-up names the `peers` it is over."""
    target, better, missed = "", "higher" if peers else None, False
    if at_least is not None:
        target, better, missed = f">= {at_least:g}", "higher", not value >= at_least
    elif at_most is not None:
        target, better, missed = f"<= {at_most:g}", "lower", not value <= at_most
    shown = target + " MISSED" * missed
    print(f"  {name:<50} {value:>9,.2f}{unit:<3} {shown:<14} {note}", flush=True)
    figures.append(
        {"name": name, "value": float(value), "unit": unit, "note": note, "peers": list(peers)}
        | {"target": target, "better": better, "missed": missed}
    )
    return value


def compare(name, ours, peers, *, at_least=None, tolerance=1e-6, memory=True):
    """Report how many times faster `ours` is than the fastest peer, per answer.

    Each job returns its answers. A slow peer may return only the first few, and is scaled.
    """
    answers = ours()
    times = {}
    for peer, job in peers.items():
        theirs = job()
        agree(answers, theirs, tolerance)
        times[peer] = seconds(job) / np.size(theirs)
    own = seconds(ours) / np.size(answers)
    notes = [f"{who} {duration(t)}" for who, t in {"credal": own, **times}.items()]
    if memory:
        notes.append(f"peak {peak_bytes(ours) / 1e6:.1f} MB")
    ratio = min(times.values()) / own
    return report(name, ratio, at_least=at_least, note=", ".join(notes), peers=peers)


def geometric_mean(name, ratios, at_least):
    return report(name, statistics.geometric_mean(ratios), at_least=at_least)
