"""The other calls, whose time should grow no faster than their input.

Each function takes a generator, a size and a folder, and returns the jobs to time by name.
"""

import pickle

import numpy as np
import pandas as pd
from click.testing import CliRunner

from credal import (
    Assessments,
    CredalNetwork,
    CredalSet,
    E,
    P,
    Range,
    Space,
    check_joint_coherence,
    decide,
    im,
    marginal_extension,
)
from credal.cli import main
from credal.idm import IDM


def batches(rng, size, folder):
    """So many sets of ten classes."""
    members = rng.dirichlet(np.ones(10), (size, 5))
    p, f, shift = members.mean(1), rng.normal(size=10), rng.uniform(0.1, 1, 10)
    kinds = {
        "hulls": lambda: CredalSet.from_vertices(members),
        "intervals": lambda: CredalSet.from_intervals(members.min(1), members.max(1)),
        "balls": lambda: CredalSet.total_variation(p, 0.1),
        "updated balls": lambda: CredalSet.total_variation(p, 0.1).update(shift),
        "mixtures": lambda: CredalSet.mixture([kinds["hulls"](), kinds["intervals"]()], [0.5, 0.5]),
    }
    calls = {
        "bounds": lambda m: m.bounds(),
        "argmin": lambda m: m.argmin(f),
        "condition": lambda m: m.condition({0, 1, 2}).bounds(f),
        "log_evidence": lambda m: m.update(shift).log_evidence,
        "quantile": lambda m: m.quantile(f, 0.5),
        "variance": lambda m: m.variance(f),
        "upper_entropy": lambda m: m.upper_entropy(),
        "maximal": lambda m: decide.maximal(m, mask=True),
        "e_admissible": lambda m: decide.e_admissible(m, mask=True),
        "pickle": lambda m: pickle.loads(pickle.dumps(m)),
        "one by one": lambda m: [m[at].lower(f) for at in range(size // 100)],
    }
    return {
        f"{kind}: {name}": lambda build=build, call=call: call(build())
        for kind, build in kinds.items()
        for name, call in calls.items()
    }


def wide_sets(rng, size, folder):
    """One set on so many labelled outcomes."""
    labels = [f"x{i}" for i in range(size)]
    p, f = (pd.Series(x, labels) for x in (rng.dirichlet(np.ones(size)), rng.normal(size=size)))
    box, rate = CredalSet.from_intervals(p / 2, 2 * p), np.linspace(0, 1, size)
    ball, moments = CredalSet.contamination(p, 0.1), [rate, rate**2]
    return {
        "from a mapping": lambda: CredalSet.contamination(p.to_dict(), 0.1).bounds(f.to_dict()),
        "shuffled labels": lambda: box.bounds(f.sample(frac=1, random_state=0)),
        "an event of labels": lambda: box.bounds(set(labels[::2])),
        "exact": lambda: box.bounds(f, exact=True),
        "variance": lambda: box.variance(f),
        "upper_entropy": lambda: box.upper_entropy(),
        "credible_interval": lambda: ball.update(rate).credible_interval(f),
        "marginal": lambda: box.marginal(lambda label: label[-1]).bounds(),
        "inclusion": lambda: ball <= box,
        "moments": lambda: CredalSet.from_previsions(moments, [0.3, 0.1], [0.4, 0.2]).bounds(
            rate**3
        ),
        "moments updated": lambda: (
            CredalSet.from_previsions(moments, [0.3, 0.1], [0.4, 0.2])
            .update(log_likelihood=-50 * (rate - 0.3) ** 2)
            .bounds(rate)
        ),
    }


def partitions(rng, size, folder):
    """A marginal on so many blocks, and a conditional for each."""
    space = Space.product(block=size, late=3)
    p, inside = rng.dirichlet(np.ones(size)), np.arange(3 * size) // 3
    given = [
        CredalSet.from_intervals(0.2 * (inside == k), inside == k, space=space) for k in range(size)
    ]

    def joint():
        return marginal_extension(CredalSet.contamination(p, 0.1), given)

    return {
        "marginal_extension": lambda: joint().bounds(space["late"] == 0),
        "check_joint_coherence": lambda: check_joint_coherence(joint(), "block", given),
    }


def sheets(rng, size, folder):
    """So many statements by ten experts, on a chain of yes/no variables and a continuous one."""
    names = [f"v{i}" for i in range(size // 10)]
    space = Space.product({name: ["yes", "no"] for name in names} | {"x": Range(0, 100)})
    x, statements = space["x"], []
    for at in range(size):
        i, width = rng.integers(1, len(names)), rng.uniform(0.05, 0.2)
        a, b, cut = space[names[i - 1]], space[names[i]], round(rng.uniform(20, 80), 1)
        quantity, truth = [(P(a), 0.5), (P(b, a), 0.5), (P(a | b), 0.75), (P(x <= cut), cut / 100)][
            at % 4
        ]
        said = quantity.between(round(truth - width, 2), round(truth + width, 2))
        statements.append(said.by(f"expert {at % 10}"))
    sound = Assessments(space, statements)
    clash = Assessments(space, [*statements, (P(space["v1"]) >= 0.9).by("expert 0")])
    good, bad, book = folder / "good.csv", folder / "bad.csv", folder / "good.xlsx"
    sound.write(good), clash.write(bad), sound.write(book)

    def command(*words, status=0):
        def job():
            result = CliRunner().invoke(main, list(map(str, words)))
            assert result.exit_code == status, result.output

        return job

    def fresh():
        return Assessments(space, statements)

    return {
        "write CSV": lambda: sound.write(good),
        "write xlsx": lambda: sound.write(book),
        "read CSV": lambda: Assessments.read(good),
        "read xlsx": lambda: Assessments.read(book),
        "avoids_sure_loss": lambda: fresh().avoids_sure_loss(),
        "natural_extension": lambda: fresh().natural_extension(E(x)),
        "quantile": lambda: fresh().credal_set().quantile(x, 0.5),
        "argmin": lambda: fresh().credal_set().argmin(space["v1"]),
        "credal check": command("check", good),
        "credal check, a conflict": command("check", bad, status=1),
        "credal check --json": command("check", good, "--json"),
        "credal check --html": command("check", good, "--html", folder / "page.html"),
        "credal bounds": command("bounds", good, "v1", "--given", "v2"),
        "credal bounds --pool hull": command("bounds", good, "v1", "--pool", "hull"),
        "credal repair": command("repair", bad, "-o", folder / "mended.csv"),
        "credal repair --drop": command("repair", bad, "--drop", "-o", folder / "mended.csv"),
    }


def networks(rng, size, folder):
    """A tree of so many yes/no variables, learned from a thousand records."""
    names = [f"v{i}" for i in range(size)]
    parents = {names[i]: [names[(i - 1) // 2]] for i in range(1, size)}
    records = pd.DataFrame(rng.integers(2, size=(1000, size)), columns=names)
    net = CredalNetwork.from_data(records, parents)
    root, leaf = (net.space[name] == 1 for name in (names[0], names[-1]))
    net.write(folder / "net.uai")
    return {
        "from_data": lambda: CredalNetwork.from_data(records, parents),
        "contaminated": lambda: net.contaminated(0.1).bounds(leaf),
        "condition": lambda: net.condition(leaf).bounds(root),
        "argmin": lambda: net.argmin(leaf),
        "marginal": lambda: net.marginal(names[-1]).bounds(),
        "write": lambda: net.write(folder / "net.uai"),
        "read": lambda: CredalNetwork.read(folder / "net.uai"),
    }


def tables(rng, size, folder):
    """A 2 x 2 table in each of so many strata."""
    space = Space.product(stratum=size, exposed=["yes", "no"], ill=["yes", "no"])
    counts, ill = rng.integers(1, 40, (size, 2, 2)), space["ill"] == "yes"
    model = IDM(counts.ravel(), s=2, space=space)
    return {
        "bounds": lambda: IDM(counts.ravel(), s=2, space=space).bounds(ill),
        "update": lambda: model.update(counts.ravel()).bounds(ill),
        "credible_interval": lambda: model.credible_interval(ill),
        "marginal": lambda: model.marginal("exposed", "ill"),
        "predictive": lambda: model.predictive().bounds(),
    }


def inferential_models(rng, size, folder):
    """A binomial of so many trials."""
    grid = np.linspace(0, 1, 201)
    prior = CredalSet.from_previsions([grid], 0.2, 0.5)
    return {
        "binomial": lambda: im.binomial(size // 3, size),
        "binomial with a prior": lambda: im.binomial(size // 3, size, grid=grid, prior=prior),
    }


# Each with its usual size.
GROUPS = {
    batches: 1000,
    wide_sets: 2000,
    partitions: 5,
    sheets: 60,
    networks: 30,
    tables: 20,
    inferential_models: 50,
}
