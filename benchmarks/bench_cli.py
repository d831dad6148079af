"""The command from start to exit, against starting Python to import `scipy.optimize`.

Studies of quantiles are timed against the check of a 50-row sheet.
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import numpy as np

from benchmarks import public
from benchmarks.harness import duration, report, seconds
from credal import Assessments, P, Space


def fifty_rows(conflict):
    """Four variables and 45 statements around one distribution, a third of them conditional."""
    rng = np.random.default_rng(0)
    space = Space.product(a=["yes", "no"], b=["yes", "no"], c=3, d=4)
    p = rng.dirichlet(np.ones(len(space)))
    statements = []
    for at in range(45 - conflict):
        x, y, z = (
            space[name] == values[rng.integers(len(values))]
            for name in rng.permutation(list(space.variables)).tolist()[:3]
            for values in [space.variables[name]]
        )
        event, given = x | y, None if at % 3 else z
        weights = p if given is None else p * space.mask(given)
        chance = weights @ space.mask(event) / weights.sum()
        low, high = np.clip(chance + np.array([-1, 1]) * rng.uniform(0.02, 0.1), 0, 1).round(2)
        statements.append(P(event, given).between(low, high).by("ABC"[at // 15]))
    clash = (P(space["a"]) >= 0.95).by("C")
    return Assessments(space, [*statements, clash] if conflict else statements)


def generated_study(path):
    """Ten experts give three quantiles on each of 90 questions, and skip a few."""
    rng = np.random.default_rng(0)
    rows, truths = ["expert,question,5%,50%,95%"], rng.normal(3, 3, 90)
    for expert in range(10):
        for question, truth in enumerate(truths):
            values = np.exp(truth + rng.normal() + rng.uniform(0.2, 2) * np.array([-1, 0, 1]))
            cells = [f"{value:.3g}" for value in values] if rng.random() > 0.02 else [""] * 3
            rows.append(",".join([f"E{expert}", f"question {question}", *cells]))
    path.write_text("\n".join(rows))
    return path


def from_steps(beliefs, name, level):
    """The bounds on a quantile of the equal pool, from each expert's two step functions."""
    said = defaultdict(list)
    for s in beliefs.about(name):
        said[s.expert].append((s.quantity.means[0].subject.at, s.lower or 0, s.upper or 1))
    values = beliefs.space.variables[name]
    grid = sorted({values.low, values.high, *(at for own in said.values() for at, *_ in own)})

    def least(own, x):
        return max([x == values.high] + [low for at, low, _ in own if at <= x])

    def greatest(own, x):  # just above x
        return min([1] + [high for at, _, high in own if at > x])

    total = Fraction(str(level)) * len(said)
    return [
        float(next(x for x in grid if sum(cdf(own, x) for own in said.values()) >= total))
        for cdf in (greatest, least)
    ]


def studies(folder, sheet):
    for path in public.files("tudelft", "*.dtt") or [generated_study(folder / "study.csv")]:
        beliefs = Assessments.read(path)
        lines = beliefs.summary().questions
        for line in (line for line in lines if not line.conflict):
            for level, bounds in line.quantiles.items():
                assert list(bounds) == from_steps(beliefs, line.question, level), line
        jobs = {
            "summary": (["summary", path], any(line.conflict for line in lines), 2),
            "check": (["check", path], not beliefs.avoids_partial_loss(), 2),
        }
        jobs["check --html"] = (
            [*jobs["check"][0], "--html", folder / "page.html"],
            jobs["check"][1],
            None,
        )
        peer = seconds(lambda: python("-m", "credal", "check", sheet), 2)
        for title, (words, status, target) in jobs.items():
            own = seconds(lambda w=words, s=status: python("-m", "credal", *w, status=s), 2)
            note = f"{duration(own)} for {len(beliefs):,} quantiles, 50 rows {duration(peer)}"
            report(
                f"{title}, {path.stem}: time over 50 rows", own / peer, at_most=target, note=note
            )


def python(*words, status=0):
    result = subprocess.run([sys.executable, *map(str, words)], capture_output=True)
    assert result.returncode == status and not result.stderr, result.stderr


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sound, clash, book = folder / "sound.csv", folder / "clash.csv", folder / "sound.xlsx"
        for path in sound, clash, book:
            fifty_rows(path == clash).write(path)
        jobs = {
            "check, 50 rows": (["check", sound], 0, 1.25),
            "check, 50 rows with a conflict": (["check", clash], 1, 1.25),
            "bounds, 50 rows": (["bounds", sound, "a", "--given", "b"], 0, 1.25),
            "check, 50 rows of xlsx": (["check", book], 0, None),
            "check --html, 50 rows": (["check", sound, "--html", folder / "page.html"], 0, None),
            "repair, 50 rows": (["repair", clash, "-o", folder / "mended.csv"], 0, None),
        }
        for title, (words, status, target) in jobs.items():
            peer = seconds(lambda: python("-c", "import scipy.optimize"), 2)
            own = seconds(lambda w=words, s=status: python("-m", "credal", *w, status=s), 2)
            note = f"credal {duration(own)}, import scipy.optimize {duration(peer)}"
            report(f"{title}: time over the import", own / peer, at_most=target, note=note)
        studies(folder, sound)
