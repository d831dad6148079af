"""A small batch in a new process loads nothing that takes longer to import than the job to run."""

import os
import subprocess
import sys

import pytest

SLOW = ["scipy", "highspy", "numba", "flint", "numpy.random", "concurrent.futures", "subprocess"]
SLOW += ["numpy.ma"]
# Only other sets, other queries, errors, saving or a notebook need these.
UNNEEDED = ["credal.sets.saving.document", "credal.sets.saving.cdd_files", "html", "difflib"]
UNNEEDED += [f"credal.representations.{x}" for x in ("families.belief", "derived.combined")]
UNNEEDED += ["credal.queries.variance", "credal_solvers.optimise.convex"]
UNNEEDED += ["credal.queries.enumeration", "credal.optimise"]
UNNEEDED += ["credal.representations.derived.posterior"]
UNNEEDED += [f"credal_solvers.geometry.{x}" for x in ("double_description", "projection")]
UNNEEDED += [f"credal_solvers.lp.{x}" for x in ("exact_simplex", "highs", "single_simplex")]
JOB = """
import sys, numpy as np
before = set(sys.modules)
from credal import CredalSet
waves = np.sin(np.arange(700.0) ** 2).reshape(70, 10)
gambles, queries = waves[:20], waves[20:]
CredalSet.{}.lower(queries)
print(*set(sys.modules) - before)
"""
SETS = {
    "previsions": "from_previsions(gambles, gambles @ np.arange(1, 11) / 55 - 0.05)",
    "typed": "from_previsions(gambles.round(1), -0.4)",
    "intervals": "from_intervals([0.05] * 10, 0.3)",
    "contamination": "contamination([0.1] * 10, 0.2)",
}
DATACLASSES = """
from dataclasses import is_dataclass
ours = [module for name, module in sys.modules.items() if name.startswith("credal.")]
found = {x for module in ours for x in vars(module).values() if type(x) is type and is_dataclass(x)}
print(*(x.__name__ for x in found if x.__module__.startswith("credal.")))
"""


def last_line(code):
    environment = os.environ | {"CREDAL_SOLVER": "auto"}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    return set(printed.splitlines()[-1].split())


@pytest.mark.parametrize("kind", SETS)
def test_a_small_batch_needs_numpy_alone(kind):
    loaded = last_line(JOB.format(SETS[kind]))
    assert "credal" in loaded and loaded.isdisjoint(SLOW + UNNEEDED)
    assert ("credal_solvers.lp.program" in loaded) == ("previsions" in SETS[kind])


def test_a_small_batch_defines_only_public_dataclasses():
    """Each takes as long to define as several modules take to load."""
    defined = last_line(JOB.format(SETS["previsions"]) + DATACLASSES)
    assert defined == {"Certificate", "Interval", "Enclosure", "Range"}
