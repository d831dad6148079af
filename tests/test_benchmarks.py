"""The suite's own tools. No speed is tested here."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import chart, compare, harness, public
from benchmarks.sweep.calls import calls
from benchmarks.sweep.sets import compositions, families
from credal_solvers.lp.polytope import solve_counts


@pytest.fixture
def run(monkeypatch):
    def run(speed, memory, **versions):
        monkeypatch.setattr(harness, "figures", [])
        harness.report("job", speed, at_least=10, peers=["linprog"])
        harness.report("job", memory, at_most=2, unit=" GB")
        results = {"machine": {}, "versions": versions, "benchmarks": {"engine": harness.figures}}
        return json.loads(json.dumps(results))

    return run


def test_a_figure_knows_whether_it_missed_its_target(run):
    assert [figure["missed"] for figure in run(9, 2)["benchmarks"]["engine"]] == [True, False]


@pytest.mark.parametrize(
    ("new", "endings"),
    [((40, 4), ["better", "WORSE"]), ((5, 0.5), ["WORSE", "better"]), ((21, 1), ["21.00x", "GB"])],
)
def test_two_runs_are_compared_figure_by_figure(run, new, endings):
    version, *lines = compare.lines(run(20, 1, numpy="2.0"), run(*new, numpy="2.1"))
    assert version == "numpy: 2.0 -> 2.1"
    assert [line.split()[-1] for line in lines] == endings


def test_the_chart_shows_only_ratios_to_peers(run):
    (dots,) = chart.chart(run(20, 1)).axes[0].collections
    assert dots.get_offsets().tolist() == [[20, 0]]


def test_a_wrong_answer_stops_a_benchmark():
    with pytest.raises(AssertionError):
        harness.compare("job", lambda: [1.0], {"peer": lambda: [1.1]})


def test_a_missing_collection_says_where_to_get_it(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("DATA", str(tmp_path))
    assert public.files("crepo", "*.uai") == public.table("crepo", "queries.csv") == []
    assert "github.com/IDSIA/crepo" in capsys.readouterr().out


@pytest.mark.slow
def test_an_unknown_benchmark_is_refused():
    command = [sys.executable, "-m", "benchmarks", "engines"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert result.returncode == 2 and "no benchmark named engines" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lower", "condition", "contains", "maximal"])
def test_the_sweep_and_its_baselines_agree(name):
    rng = np.random.default_rng(0)
    kinds, p = families(rng, 12)
    ours, theirs = calls(rng, p)[name]
    for own, plain in (kinds | compositions(rng, kinds, 12)).values():
        harness.agree(ours(own()), theirs(plain()))


def test_loading_the_kernel_reaches_the_simplex_method(monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")
    before = solve_counts["kernel"] + solve_counts["single"]
    harness.load_kernel()
    assert solve_counts["kernel"] + solve_counts["single"] > before
