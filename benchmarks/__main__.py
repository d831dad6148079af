"""Run the benchmarks, and write their figures with the machine and the versions."""

import argparse
import compileall
import datetime
import importlib.metadata
import json
import multiprocessing
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

import credal
import credal_solvers
from benchmarks import harness

PACKAGES = {
    "credal-sets",
    "clarabel",
    "cvxpy",
    "highspy",
    "mapie",
    "numba",
    "numpy",
    "pandas",
    "probly",
    "pyagrum",
    "pycddlib",
    "scikit-learn",
    "scipy",
}


def setting():
    installed = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    return {
        "date": str(datetime.date.today()),
        "machine": {
            "system": platform.system(),
            "processor": f"{platform.machine()} {get_host_cpu_name()}",
            "cores": os.cpu_count(),
        },
        "versions": {"python": platform.python_version()}
        | {name: installed[name] for name in sorted(PACKAGES & installed.keys())},
    }


known = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", help=f"by default all of: {', '.join(known)}")
parser.add_argument("--json", type=Path, metavar="OUT", help="the file for the figures")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(known):
    parser.error(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(known)}")

# An install compiles the bytecode. Without it, each fresh process would be timed doing so.
for package in credal, credal_solvers:
    compileall.compile_dir(package.__path__[0], quiet=1)

results, missed = setting() | {"benchmarks": {}}, []
for name in arguments.names or known:
    print(name, flush=True)
    # In a shared process, peak memory and loaded kernels would depend on the benchmarks before.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        figures = results["benchmarks"][name] = process.submit(harness.measure, name).result()
    missed += [figure["name"] for figure in figures if figure["missed"]]
    if arguments.json:  # after each, so that a run that is stopped loses little
        arguments.json.write_text(json.dumps(results, indent=1))
print(f"targets missed: {'; '.join(missed) or 'none'}")
