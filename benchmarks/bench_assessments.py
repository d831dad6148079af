"""A check of coherence, against one warm HiGHS solve for each bound. Then panels that conflict."""

import math

import numpy as np

from benchmarks.harness import agree, duration, load_kernel, report, seconds
from benchmarks.peers import dense_problem, event_problem, highs_tuned
from credal import Assessments, E, P, Range, Space


def rare_events(rng, outcomes, assessments):
    """Bounds within a factor of two on events of a few outcomes, as a workshop might give."""
    gambles = (rng.random((assessments, outcomes)) < 4 / outcomes) * 1.0
    gambles[np.arange(assessments), rng.integers(outcomes, size=assessments)] = 1
    signs = rng.choice([-1.0, 1.0], assessments)
    truth = gambles @ rng.dirichlet(np.full(outcomes, 3))
    bounds = (truth * rng.uniform(1.1, 2, assessments) ** -signs).round(4)
    return signs[:, None] * gambles, signs * bounds


def half_loose(rng, outcomes, assessments):
    gambles, lower = dense_problem(rng, outcomes, assessments)
    return gambles, lower - np.arange(assessments) % 2


def run():
    rng = np.random.default_rng(0)
    load_kernel()
    for problem in dense_problem, event_problem, rare_events, half_loose:
        measure(problem.__name__.replace("_", " "), *problem(rng, 80, 300))
    measure_panel()
    measure_study()


def noisy_panel(rows):
    """Ten rows for each expert, on pairs of six yes/no variables, with errors of about 0.04."""
    rng = np.random.default_rng(0)
    space = Space.product({f"v{at}": ["yes", "no"] for at in range(6)})
    truth, said = rng.dirichlet(np.full(64, 5)), []
    for row in range(rows):
        a, b = (space[f"v{at}"] for at in rng.choice(6, 2, replace=False))
        event = a & b if row % 2 else a | ~b
        ends = truth @ space.mask(event) + 0.04 * rng.normal() + np.array([-0.05, 0.05])
        said.append(P(event).between(*ends.clip(0, 1).round(2)).by(f"E{row // 10}"))
    return space, said


def measure_panel():
    """Against the verdict alone, which is one certified program on all the rows."""
    panel = noisy_panel(1000)
    verdict = seconds(lambda: Assessments(*panel).avoids_partial_loss())
    for title, job, goal in (
        ("printed report", lambda beliefs: str(beliefs.check(workers=1)), 15),
        ("JSON report", lambda beliefs: beliefs.check(workers=1).to_json(), None),
        ("move", lambda beliefs: beliefs.repair("move"), 10),
        ("widen", lambda beliefs: beliefs.repair("widen"), 10),
        ("drop", lambda beliefs: beliefs.repair("drop"), 40),
    ):
        own = seconds(lambda job=job: job(Assessments(*panel)))
        note = f"{duration(own)}, verdict {duration(verdict)}"
        report(f"1,000 rows by 100 experts: {title}", own / verdict, at_most=goal, note=note)


def measure_study():
    """The printed report on 3,000 quantiles, against that on a sheet of 50 rows."""
    rng = np.random.default_rng(0)
    space = Space.product({f"q{at}": Range(-math.inf, math.inf) for at in range(100)})
    said = [
        (P(space[name] <= value) == level).by(f"E{expert}")
        for expert in range(10)
        for name in space.variables
        for value, level in zip(
            np.sort(rng.normal(size=3)).round(4), (0.05, 0.5, 0.95), strict=True
        )
    ]
    sheet = noisy_panel(50)
    own, small = (seconds(lambda s=s: str(Assessments(*s).check())) for s in ((space, said), sheet))
    note = f"{duration(own)}, 50 rows {duration(small)}"
    report("report on 3,000 quantiles, against 50 rows", own / small, at_most=2, note=note)


def measure(name, gambles, lower):
    def check():
        statements = [E(gamble) >= bound for gamble, bound in zip(gambles, lower, strict=True)]
        return Assessments(gambles.shape[1], statements).check(workers=1)

    def explained():
        return [bound.implied_by for bound in check().tightened]

    peer, values = highs_tuned(gambles, lower, gambles[:20]), lower.copy()
    for bound in check().tightened:
        values[bound.statement] = bound.value
    agree(values, peer(gambles))
    theirs = seconds(lambda: peer(gambles))
    for job, title, goal in (
        (check, f"check 300 on 80: {name}", 5),
        (explained, "  with reasons", 2),
    ):
        own = seconds(job, 1)
        report(
            title,
            theirs / own,
            at_least=goal,
            note=f"credal {duration(own)}, HiGHS {duration(theirs)}",
        )
