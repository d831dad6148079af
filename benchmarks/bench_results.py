"""Results, interval likelihoods and saved files, each beside the obvious way to do its job.

Each job runs at a usual size and at ten times that.
"""

import json
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import credal
from benchmarks.harness import agree, duration, report, seconds
from credal import Assessments, CredalNetwork, CredalSet, Interval, P, Space


def beside(name, ours, baseline, at_most=2):
    own = seconds(ours)
    report(name, own / seconds(baseline), at_most=at_most, note=duration(own))


def boxes(count, n=10):
    p = np.random.default_rng(0).dirichlet(np.ones(n), count)
    return 0.9 * p, 0.9 * p + 0.1


def chain(count):
    space = Space.product({f"x{k}": 2 for k in range(count)})
    step = CredalSet.from_intervals([[0.7, 0.2], [0.3, 0.6]], 1)
    sets = {name: step if k else step[0] for k, name in enumerate(space.variables)}
    return CredalNetwork(space, sets, {f"x{k}": [f"x{k - 1}"] for k in range(1, count)})


def statements(count):
    space = Space.product({f"x{k}": 2 for k in range(count)})
    x = [space[name] == 1 for name in space.variables]
    said = [P(b, given=a).between(0.6, 0.7) for a, b in pairwise(x)]
    return Assessments(space, [P(x[0]).between(0.2, 0.3), *said])


def results(count):
    low, high = boxes(count)
    m = CredalSet.from_intervals(pd.DataFrame(low), pd.DataFrame(high))
    ends = m.bounds()
    beside(
        f"np.exp of {10 * count:,} intervals / of both ends",
        lambda: np.exp(ends),
        lambda: [np.exp(end) for end in ends],
    )

    def by_pandas():
        return pd.concat(
            {"lower": pd.DataFrame(low).stack(), "upper": pd.DataFrame(high).stack()}, axis=1
        )

    beside(f"to_frame of {10 * count:,} / pandas' stack", ends.to_frame, by_pandas)
    twin, other = (CredalSet.from_intervals(low * scale, high) for scale in (1, 0.9))
    beside(
        f"== on {count:,} equal sets / their bounds",
        lambda: m == twin,
        lambda: (m.bounds(), twin.bounds()),
    )
    beside(
        f"== on {count:,} unequal sets / their bounds",
        lambda: m == other,
        lambda: (m.bounds(), other.bounds()),
    )
    report(f"notebook view of {count:,} sets", seconds(m._repr_html_), at_most=0.1, unit=" s")


def tables(side):
    space = Space.product(a=side, b=side)
    m, table = CredalSet.vacuous(space), np.random.default_rng(0).random((side, side))
    beside(
        f"a {side} x {side} table / flat", lambda: m.lower(table), lambda: m.lower(table.ravel())
    )


def moebius(n):
    m = CredalSet.total_variation(np.full(n, 1 / n), 0.1)
    events = np.arange(2**n)[:, None] >> np.arange(n) & 1
    beside(
        f"moebius on {2**n:,} events / their exact bounds",
        m.moebius,
        lambda: m.lower(events, exact=True),
    )


def likelihoods(n):
    """The baseline is an ordinary update on as many numbers: two for each outcome."""
    rng = np.random.default_rng(0)
    p, f = rng.dirichlet(np.ones(n)), rng.normal(size=n)
    low, high = np.sort(rng.random((2, n)), axis=0)
    prior, doubled = (CredalSet.contamination(np.tile(p / k, k), 0.1) for k in (1, 2))
    # Both sides use one kernel. A large batch loads it, or only the side timed last would have it.
    prior.update(low).lower(np.broadcast_to(f, (10**7 // n, n)))
    beside(
        f"interval likelihood on {n:,} outcomes / precise on twice",
        lambda: prior.update(Interval(low, high)).bounds(f),
        lambda: doubled.update(np.append(low, high)).bounds(np.tile(f, 2)),
    )


def models(name, m):
    """The baseline is an ordinary update for each end, at the corner that is known to be worst."""
    first, seen = m.space["x0"] == 1, m.space["x5"] == 1
    low, high = 0.1 + 0.7 * seen, 0.2 + 0.7 * seen

    def ours():
        return list(m.update(Interval(low, high)).bounds(first))

    def by_corners():
        worst, best = (m.update(a * first + b * ~first) for a, b in [(low, high), (high, low)])
        return worst.lower(first), best.upper(first)

    agree(ours(), by_corners(), 1e-8)
    beside(f"interval likelihood on {name} / two corners", ours, by_corners)
    report(f"notebook view of {name}", seconds(m._repr_html_), at_most=1.5, unit=" s")


def files(name, build, path):
    """The baselines write the same JSON, and parse it and build the model from its arguments."""
    m = build()
    m.save(path)
    content = json.loads(path.read_bytes())
    beside(
        f"save {name} / json.dumps",
        lambda: m.save(path),
        lambda: path.write_text(json.dumps(content)),
        None if m.shape == () else 2,
    )
    beside(
        f"load {name} / json.loads and building",
        lambda: credal.load(path),
        lambda: (json.loads(path.read_bytes()), build()),
    )


def run():
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        for scale in 1, 10:
            results(10_000 * scale)
            tables(round(30 * scale**0.5))
            moebius(8 if scale == 1 else 11)
            likelihoods(1000 * scale)
            ends, count = boxes(10_000 * scale), 50 * scale
            models(f"a network of {count}", chain(count))
            models(f"{count} statements", statements(count).credal_set())
            files(f"{len(ends[0]):,} sets", partial(CredalSet.from_intervals, *ends), path)
            files(f"a network of {count}", partial(chain, count), path)
            files(f"{count} statements", lambda count=count: statements(count).credal_set(), path)
