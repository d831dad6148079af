"""A small batch in a new process loads nothing that takes longer to import than the job to run."""

import os
import subprocess
import sys

SLOW = ["scipy", "highspy", "numba", "flint", "numpy.random", "concurrent.futures", "subprocess"]
SLOW += ["numpy.ma"]
# Only other sets, other queries, errors, saving or a notebook need these.
UNNEEDED = ["credal.sets.saving.document", "credal.sets.saving.cdd_files", "html", "difflib"]
UNNEEDED += [f"credal.representations.{x}" for x in ("families.belief", "derived.combined")]
UNNEEDED += ["credal.queries.variance", "credal_solvers.optimise.convex"]
JOB = """
import sys, numpy as np
before = set(sys.modules)
from credal import CredalSet
waves = np.sin(np.arange(700.0) ** 2).reshape(70, 10)
gambles, queries = waves[:20], waves[20:]
CredalSet.from_previsions(gambles, gambles @ np.arange(1, 11) / 55 - 0.05).lower(queries)
print(*set(sys.modules) - before)
"""


def test_a_small_batch_needs_numpy_alone():
    environment = os.environ | {"CREDAL_SOLVER": "auto"}
    loaded = subprocess.check_output([sys.executable, "-c", JOB], text=True, env=environment)
    assert "credal" in loaded.split() and set(loaded.split()).isdisjoint(SLOW + UNNEEDED)
