"""The pooled quantiles of a study, and reasons against plain finite differences."""

import math
from itertools import pairwise

import numpy as np

from benchmarks.harness import duration, report, seconds
from credal import Assessments, P, Range, Space

LEVELS = [0.05, 0.5, 0.95]


def study(questions, experts):
    space = Space.product({f"q{at}": Range(-math.inf, math.inf) for at in range(questions)})
    values = np.sort(np.random.default_rng(0).lognormal(size=(experts, questions, 3)).round(6))
    return space, [
        (P(space[name] <= value) == level).by(f"E{expert}")
        for expert, answers in enumerate(values.tolist())
        for name, own in zip(space.variables, answers, strict=True)
        for value, level in zip(own, LEVELS, strict=True)
    ]


def events(count):
    space = Space.product({f"x{at}": ["yes", "no"] for at in range(count)})
    return space, [space[name].event() for name in space.variables]


def models():
    """Each with its quantity, and whether it assumes independence."""
    rng, (space, xs) = np.random.default_rng(0), events(100)
    said = [P(xs[0]).between(0.4, 0.5)]
    for a, b in pairwise(xs):
        for given, low in (a, rng.integers(90, 98)), (~a, rng.integers(1, 5)):
            said.append(P(b, given).between(low / 100, (low + 1) / 100))
    yield "a chain of 199 rows", space, said, xs[-1], False
    said = [P(x).between(low / 1000, 0.1) for x, low in zip(xs, range(1, 101), strict=True)]
    top = sum(a & b for a, b in pairwise(xs)) >= 1
    yield "a fault tree of 100 events", space, said, top, True
    space, xs = events(40)
    said = [P(x).between(0.99, 0.995) for x in xs]
    yield "38 of 40 events, by columns", space, said, sum(xs) >= 38, False


def run():
    space, said = study(90, 20)

    def medians():
        beliefs = Assessments(space, said)
        pool = beliefs.credal_set("equal")
        return [pool.quantile(space[name], 0.5) for name in space.variables]

    own, stating = seconds(medians), seconds(lambda: study(90, 20))
    note = f"90 medians of 20 experts {duration(own)}"
    report("pooled medians, over stating the quantiles", own / stating, at_most=2, note=note)
    for name, *model in models():
        explain(name, *model)


def explain(name, space, said, f, independent):
    def bounds():
        beliefs = Assessments(space, said)
        return (beliefs.independent() if independent else beliefs.credal_set()).bounds(f)

    bounds()  # which may compile
    own = seconds(lambda: Assessments(space, said).why(f, independent=independent))
    # The obvious way moves each side of each statement up and down, and asks again.
    moves = 4 * len(said) * seconds(bounds)
    report(f"{name}: why", moves / own, at_least=5, note=f"against moving each, {duration(own)}")
