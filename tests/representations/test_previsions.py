import pickle
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

from credal import CredalSet, Interval, SureLossError
from credal_solvers.lp.solver_choice import SolverChoice
from tests import oracle
from tests.support import seeds


def test_gambles_come_by_label_in_any_form():
    table = pd.DataFrame({"win": [1, 3], "draw": [0, 1], "loss": [0, 0]})
    for gambles, space in [
        (table, None),
        ([{"win"}, {"loss": 0, "win": 3, "draw": 1}], list(table)),
    ]:
        model = CredalSet.from_previsions(gambles, [None, 1.5], [0.5, None], space=space)
        assert list(model.bounds({"win"})) == pytest.approx([0.25, 0.5])
        assert model.upper(pd.Series({"loss": 1, "draw": 0, "win": 0})) == pytest.approx(0.5)


def test_exact_answers_are_fractions():
    model = CredalSet.from_previsions([[1, 0, 0], [0, "1/2", 0]], ["1/3", 0.1], exact=True)
    assert model.bounds() == Interval([F(1, 3), F(1, 5), 0], [F(4, 5), F(2, 3), F(7, 15)])
    assert type(model.lower({2})) is F and type(model.lower({2}, exact=False)) is float


def test_only_rounding_is_forgiven_and_only_in_floats():
    lower = [0.1 + 0.2, 0.7]
    assert CredalSet.from_previsions(np.eye(2), lower).lower({0}) == pytest.approx(0.3)
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(np.eye(2), lower, exact=True)
    single = np.float32([0.1, 0.2, 0.7]) + np.float32(3e-8)
    assert CredalSet.from_previsions(np.eye(3), single).lower({0}) == pytest.approx(0.1, rel=1e-5)
    with pytest.raises(SureLossError):
        CredalSet.from_previsions(np.eye(3), [0.1, 0.2, 0.7000001])


@pytest.mark.parametrize("seed", seeds(5))
def test_computed_marginals_give_the_frechet_bounds(seed):
    joint = np.random.default_rng(seed).dirichlet(np.ones(12)).reshape(3, 4)
    rows, columns = joint.sum(1), joint.sum(0)
    gambles = np.vstack([np.kron(np.eye(3), np.ones(4)), np.kron(np.ones(3), np.eye(4))])
    lower, upper = CredalSet.from_previsions(gambles, *[np.append(rows, columns)] * 2).bounds()
    np.testing.assert_allclose(upper, np.minimum.outer(rows, columns).ravel(), rtol=1e-9)
    np.testing.assert_allclose(lower, (np.add.outer(rows, columns) - 1).clip(0).ravel(), atol=1e-13)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_sure_loss_names_the_rows(form):
    gambles = form([[0, 0, 1.0], [1, 0, 0], [0, 1, 1], [1, 1, 0]])
    with pytest.raises(SureLossError, match="rows 1, 3 together") as caught:
        CredalSet.from_previsions(gambles, [0.1, 0.6, 0, 0], [1, 1, 1, 0.5])
    assert pickle.loads(pickle.dumps(caught.value)).conflict == (1, 3)


@pytest.mark.parametrize("kind", oracle.KINDS[:3])
@pytest.mark.parametrize("seed", seeds(12))
def test_a_certificate_checks_with_numpy_alone(kind, seed):
    rng = np.random.default_rng(seed)
    gambles, lower = kind(rng, 6, 8)
    f = rng.normal(size=6)
    proof = CredalSet.from_previsions(gambles, lower).certificate(f)
    assert (proof.multipliers >= 0).all() and (gambles @ proof.member >= lower - 1e-12).all()
    assert proof.member @ f == pytest.approx(proof.lower, rel=1e-9)
    rest = f - proof.multipliers @ (gambles - lower[:, None])
    assert rest.min() == pytest.approx(proof.lower, rel=1e-9)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: CredalSet.from_previsions([[1, np.nan]], 0),
            r"gambles holds NaN at index \[0, 1\]",
        ),
        (lambda: CredalSet.from_previsions(sparse.csr_array([[1, np.inf]]), 0), "infinite"),
        (lambda: CredalSet.from_previsions([[1, 0]], np.nan), "lower holds NaN"),
        (lambda: CredalSet.from_previsions([[1, 0]], [0, 0]), "there are 1 gambles"),
        (lambda: CredalSet.from_previsions([[1, 0], [1]], 0), "different lengths"),
        (lambda: CredalSet.from_previsions([[]], 0), "empty"),
        (lambda: CredalSet.from_previsions([{"b"}], 0, space=["a"]), "'b'"),
        (lambda: CredalSet.from_previsions([[1, 0]], 0).lower([1, np.inf]), "infinite"),
        (lambda: CredalSet.from_previsions([[1, 0]], 0).lower([1, 2, 3]), "each of the 2 outcomes"),
        (lambda: CredalSet.from_previsions([[1, 0]], 0).lower([1, 2], workers=0), "workers"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_set_copies_its_input_and_pickles():
    gambles, lower = np.eye(2), np.array([0.2, 0.3])
    model = CredalSet.from_previsions(gambles, lower)
    gambles[:], lower[:] = 0, 0
    assert model.lower({0}) == pickle.loads(pickle.dumps(model)).lower({0}) == pytest.approx(0.2)


@pytest.mark.parametrize("solver", ["highs", "kernel"])
def test_eight_threads_query_one_set(solver, monkeypatch):
    monkeypatch.setattr(SolverChoice, "choose", lambda *_: solver)
    rng = np.random.default_rng(0)
    gambles, lower = oracle.dense(rng, 8, 12)
    queries = oracle.short(rng.normal(size=(40, 8)))
    expected = np.array([float(oracle.exact_lower(gambles, lower, f)) for f in queries])
    model, orders = CredalSet.from_previsions(gambles, lower), rng.integers(0, 40, (32, 200))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda order: model.lower(queries[order]), orders))
    np.testing.assert_allclose(found, expected[orders], rtol=1e-9)


@pytest.mark.slow
def test_a_wide_sparse_set_is_never_made_dense():
    rng, n = np.random.default_rng(0), 20_000
    gambles = sparse.random_array((300, n), density=0.002, rng=rng, format="csr")
    lower, f = 0.8 * gambles @ rng.dirichlet(np.ones(n)), rng.normal(size=n)
    expected = linprog(f, -gambles, -lower, np.ones((1, n)), [1]).fun
    CredalSet.from_previsions(gambles[:2], lower[:2]).lower(f)  # so that imports are not counted
    tracemalloc.start()
    proof = CredalSet.from_previsions(gambles, lower).certificate(f)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert proof.lower == pytest.approx(expected, rel=1e-7) and peak < 8 * 300 * n / 2


def script(code):
    setup = "import sys, numpy as np; from credal import CredalSet; rng = np.random.default_rng(0)"
    return [sys.executable, "-c", f"{setup}\n{code}"]


def test_a_small_job_loads_nothing_heavy():
    code = """
CredalSet.from_previsions(np.eye(3), 0.1).condition({0, 1}).bounds(rng.normal(size=(20, 3)))
print(*{"numba", "scipy", "cvxpy", "pandas", "networkx", "matplotlib"} & set(sys.modules))"""
    assert subprocess.check_output(script(code), text=True).strip() == ""


@pytest.mark.parametrize(
    "job",
    ["m.lower(np.tile(rng.normal(size=(999, 60)), (1000, 1)))", "m.vertices(seconds=1e4)"],
    ids=["batch", "enumeration"],
)
@pytest.mark.slow
def test_ctrl_c_stops_a_long_job(job):
    # The first batch loads the kernels, as Python may drop an interrupt that comes in an import.
    code = f"""
m = CredalSet.from_previsions(rng.normal(size=(400, 60)), -0.3)
m.lower(rng.normal(size=(5000, 60)))
assert "numba" in sys.modules
print(flush=True)
{job}"""
    with subprocess.Popen(script(code), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]
        finally:
            child.kill()


def test_what_floats_cannot_hold_is_read_exactly():
    assert CredalSet.from_previsions([[1, 1, 0]], ["0.99999999999999999999"]).upper({2}) == 1e-20
    long = sparse.csr_array(np.array([[2**60 + 1, 2**60]]))
    assert CredalSet.from_previsions(long, 2**60 + 1, exact=True).lower({0}) == 1
    assert CredalSet.from_previsions([[1e300, -1e300]], 0).lower({0}) == 0.5


def test_bounds_are_aligned_with_the_rows_of_a_frame():
    frame = pd.DataFrame(np.eye(2), index=["x", "y"], columns=["a", "b"])
    assert CredalSet.from_previsions(
        frame, pd.Series({"y": 0.5, "x": 0.1})
    ).lower() == pytest.approx([0.1, 0.5])
    with pytest.raises(ValueError, match="each label"):
        CredalSet.from_previsions(frame, pd.Series({"y": 0.5, "z": 0.1}))


def test_more_computed_equalities_than_outcomes_give_their_point():
    rng = np.random.default_rng(2)
    p, gambles = rng.dirichlet(np.ones(30)), rng.normal(size=(33, 30))
    model = CredalSet.from_previsions(gambles, gambles @ p, gambles @ p)
    np.testing.assert_allclose(model.lower(), p, rtol=1e-8)


@pytest.mark.parametrize("solver", ["highs", "kernel"])
def test_nothing_real_hides_in_rounding(solver, monkeypatch):
    monkeypatch.setattr(SolverChoice, "choose", lambda *_: solver)
    rare = CredalSet.from_previsions(
        [[1, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0]], [None, None, 1e-20], [0.7, 0.3, None]
    )
    oracle.assert_close(rare.lower({3}), 1e-20)
    oracle.assert_close(
        CredalSet.from_previsions([[1, -1, 0], [-1, 1, 1]], [1e-20, 0]).lower({2}), 1e-20
    )
    wedge = CredalSet.from_previsions([[1, -1, 0], [-1.000000000000002, 1, 2e-15]], 0)
    oracle.assert_close(wedge.lower({2}), F(1, 3))
