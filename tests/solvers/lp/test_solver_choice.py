"""When kernels are compiled, which solver runs, and that neither choice changes an answer."""

import importlib.util
import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from credal import CredalSet
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.lp import solver_choice
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Polytope, solve_counts
from credal_solvers.runtime import jit
from tests import oracle

LOAD = jit.INTERPRETED_STEPS
SMALL, LARGE = LOAD / 1000, LOAD / 2
SOURCE = """
FACTOR = 2

def _twice(x):
    return FACTOR * x

def doubled(x):
    return _twice(x)
"""


@pytest.fixture
def doubled(tmp_path, monkeypatch):
    """A function that has never been compiled, with a cache folder of its own."""
    (tmp_path / "doubling.py").write_text(SOURCE)
    spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
    module = importlib.util.module_from_spec(spec)
    exec(compile(SOURCE, spec.origin, "exec"), vars(module))  # which writes no `__pycache__`
    monkeypatch.setitem(sys.modules, "doubling", module)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return module.doubled


def work_before_compiling(function, job):
    """In a new process, in multiples of the cost of loading."""
    kernel = jit.Kernel(function)
    while not kernel.pays(job):
        kernel.steps += job
    return kernel.steps / LOAD


def test_a_kernel_waits_until_it_has_earned_its_cost(doubled, tmp_path):
    assert 5 < work_before_compiling(doubled, LARGE) < 10
    assert work_before_compiling(doubled, SMALL) > 100
    assert jit.Kernel(doubled)(2) == 4
    assert 1 < work_before_compiling(doubled, SMALL) < 1.1
    (tmp_path / "doubling.py").write_text(SOURCE + "# as after an upgrade\n")
    assert work_before_compiling(doubled, SMALL) > 100


def test_a_kernel_counts_as_cached_exactly_if_numba_would_load_it(doubled, tmp_path):
    source = tmp_path / "doubling.py"
    jit.Kernel(doubled)(2)
    for text, shift in (SOURCE, 1000), (SOURCE + "# an older release\n", -1000):
        source.write_text(text)
        os.utime(source, (source.stat().st_mtime + shift,) * 2)
        expected, kernel = work_before_compiling(doubled, SMALL) < 2, jit.Kernel(doubled)
        kernel(2)
        assert bool(kernel._compiled.stats.cache_hits) == expected


def test_a_cached_kernel_follows_a_constant_from_another_file(doubled, monkeypatch):
    assert jit.Kernel(doubled)(5) == 10
    monkeypatch.setitem(doubled.__globals__, "FACTOR", 3)
    assert jit.Kernel(doubled)(5) == 15


def test_small_calls_never_wait_for_the_compiler(doubled, monkeypatch):
    kernel = jit.Kernel(doubled)
    monkeypatch.setattr(solver_choice, "_kernel", lambda: kernel)
    monkeypatch.setattr(jit, "INTERPRETED_STEPS", 10_000)
    monkeypatch.setattr(jit, "WORTH_INTERRUPTING", 10)
    monkeypatch.delenv("CREDAL_SOLVER", raising=False)
    rng, before = np.random.default_rng(0), solve_counts.copy()
    model = CredalSet.from_previsions(*oracle.dense(rng, 10, 20))
    for count in [1, 5, 50] * 100:
        model.lower(rng.normal(size=(count, 10)))
    assert {"highs", "lockstep"} <= set(solve_counts - before)
    assert not {"kernel", "single"} & set(solve_counts - before)
    assert kernel.pays(2 * jit.INTERPRETED_STEPS)


def test_a_tiny_set_with_a_large_batch_needs_no_solver_and_no_cddlib():
    code = """
import sys, numpy as np
from credal import CredalSet
from credal_solvers.lp import solver_choice
from credal_solvers.lp.polytope import solve_counts
f = np.random.default_rng(0).normal(size=(50_000, 4))
found = CredalSet.from_previsions(2 * np.eye(4), 0.2).lower(f)
np.testing.assert_allclose(found, 0.1 * f.sum(1) + 0.6 * f.min(1), atol=1e-14)
assert solve_counts["vertices"] == len(f) and not {"cdd", "numba"} & set(sys.modules)
"""
    environment = os.environ | {"CREDAL_SOLVER": "auto"}
    subprocess.run([sys.executable, "-W", "error", "-c", code], env=environment, check=True)


def test_a_damaged_cache_is_ignored(doubled, tmp_path):
    jit.Kernel(doubled)(2)
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert jit.Kernel(doubled)(2) == 4


def test_no_writable_cache_folder(doubled, tmp_path, monkeypatch):
    for name in "__pycache__", "cache":  # files where the folders would go stop root too
        (tmp_path / name).touch()
    for variable in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(variable, str(tmp_path / "cache"))
    assert jit.run(doubled, 10 * LOAD, 2) == 4 and jit.kernel_of(doubled).loaded


@pytest.mark.parametrize("solver", ["auto", "kernel"])
@pytest.mark.slow
def test_large_batches_without_the_compiler(solver):
    code = """
import numpy as np
from credal import CredalSet
from credal_solvers.runtime import jit
jit.INTERPRETED_STEPS = 1
f = np.random.default_rng(0).normal(size=(50, 3))
found = CredalSet.from_previsions(np.eye(3), 0.1).lower(f)
np.testing.assert_allclose(found, 0.1 * f.sum(1) + 0.7 * f.min(1))
np.testing.assert_allclose(CredalSet.from_vertices([np.eye(3)] * 9).upper_entropy(), np.log(3))
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "CREDAL_SOLVER": solver}
    subprocess.run([sys.executable, "-W", "error", "-c", code], env=environment, check=True)


@pytest.mark.parametrize(("pinned", "other"), [("highs", "kernel"), ("Kernel", "highs")])
def test_a_pinned_solver_is_the_one_used(pinned, other, monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", pinned)
    monkeypatch.setattr(jit, "INTERPRETED_STEPS", -1 if other == "kernel" else np.inf)
    rng, before = np.random.default_rng(0), solve_counts.copy()
    (gambles, lower), queries = oracle.dense(rng, 5, 8), oracle.queries(rng, 5, 12)
    found = CredalSet.from_previsions(gambles, lower).lower(queries)
    for f, value in zip(queries, found, strict=True):
        oracle.assert_close(value, oracle.exact_lower(gambles, lower, f), abs(f).max())
    assert (
        solve_counts[pinned.lower()] > before[pinned.lower()]
        and solve_counts[other] == before[other]
    )


def test_an_unknown_solver_is_refused(monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "glpk")
    with pytest.raises(ValueError, match="CREDAL_SOLVER must be highs, kernel or auto"):
        CredalSet.from_previsions([[1, 2, 0], [0, 1, 3]], 1).lower([3, 1, 2])


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("count", [1, 8])
def test_on_a_large_program_the_kernels_need_a_dual_feasible_start(large, sign, count, monkeypatch):
    solvers = {"highs"} if large and sign < 0 else {"kernel", "single"}
    if large:
        monkeypatch.setattr(solver_choice, "ANY_START", 0)
    monkeypatch.delenv("CREDAL_SOLVER", raising=False)
    monkeypatch.setattr(jit.Kernel, "pays", lambda *_: True)
    # Two distributions on three outcomes each, of which only the first counts as mass.
    first, rng = np.arange(6) < 3, np.random.default_rng(0)
    same_mass = Matrix.of(np.where(first, 1, -1)[None])
    polytope = Polytope(Cone(Matrix.identity(6), same_mass, np.ones(1, bool), first))
    costs = np.hstack([rng.normal(size=(count, 3)), sign * rng.random((count, 3))])
    before, found = solve_counts.copy(), polytope.minimise(costs)[0]
    np.testing.assert_allclose(found, costs.reshape(count, 2, 3).min(axis=2).sum(axis=1))
    assert set() < set(solve_counts - before) <= solvers
