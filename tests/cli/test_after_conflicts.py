"""What `bounds` says on a sheet that was repaired, or that has a conflict elsewhere."""

import json
from pathlib import Path

import pytest

STUDY = """expert,question,5%,50%,95%
Cy,cost,300,200,900
Ann,cost,100,400,2000
Ann,rise,10,30,80
Cy,rise,20,50,120
Ann,time,3,2,4
"""


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
def test_a_sheet_remembers_that_its_bounds_were_moved(credal, sheet, output):
    name = sheet("A,a,,0.1,0.2", "B,a,,0.6,0.7")
    for options, moved in ([], True), (["--widen"], False), (["--drop"], False):
        assert "a repair moved" not in credal("repair", name, "-o", output, *options).stdout
        assert ("may be pinned" in credal("bounds", output, "a").stdout) == moved
        reading = json.loads(credal("bounds", output, "a", "--json").stdout)["reading"]
        assert reading.get("repaired", False) == moved


def test_a_second_repair_adds_no_second_comment(credal, sheet):
    credal("repair", sheet("A,a,,0.1,0.2", "B,a,,0.6,0.7"), "-o", "once.csv")
    Path("once.csv").write_text(Path("once.csv").read_text() + "C,a,,0.9,\n")
    assert credal("repair", "once.csv", "-o", "twice.csv").exit_code == 0
    assert Path("twice.csv").read_text().count("# repaired") == 1


@pytest.mark.parametrize("pool", ["equal", "hull", "maximal", "Ann=1,Cy=3"])
def test_answered_passes_over_a_conflict_on_another_question(credal, pool):
    Path("study.csv").write_text(STUDY)
    Path("rise.csv").write_text("".join(STUDY.splitlines(True)[at] for at in (0, 3, 4)))
    query = "median(rise)", "--pool", pool, "--answered", "--why", "--json"
    whole, alone = (
        json.loads(credal("bounds", f, *query).stdout) for f in ("study.csv", "rise.csv")
    )
    assert (whole["lower"], whole["upper"]) == (alone["lower"], alone["upper"])
    assert "contradicts themselves" in whole["passed_over"] and "passed_over" not in alone


@pytest.mark.parametrize("question, row", [("cost", 2), ("time", 6)])
def test_answered_is_still_stopped_by_a_conflict_on_its_question(credal, question, row):
    Path("study.csv").write_text(STUDY + "Cy,time,1,2,3\n")
    result = credal("bounds", "study.csv", question, "--pool", "equal", "--answered", "--json")
    assert result.exit_code == 1 and json.loads(result.stdout)["conflict"] == [row]
