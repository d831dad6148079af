import json
import math
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from credal import Assessments
from credal.cli.terminal import working
from credal.common import progress

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = "avoids_sure_loss", "avoids_partial_loss", "coherent", "conflict"


def ends(result):
    assert result.exit_code == 0, result.output
    answer = json.loads(result.stdout, parse_constant=pytest.fail)
    return answer["lower"], answer["upper"]


@pytest.mark.parametrize(
    "rows, status, verdict",
    [
        (["A,a,,0.2,0.5"], 0, [True, True, True, []]),
        (["A,a,,0.2,", "A,a and b,,0.3,"], 0, [True, True, False, []]),
        (["A,a,b,0.7,", "", "B,a,b,,0.4"], 1, [True, False, False, [4, 6]]),
        (["A,b,,0.1,", "A,a,,0.6,0.4"], 1, [False, False, False, [5]]),
        ([], 0, [True, True, True, []]),
    ],
)
def test_check(credal, sheet, rows, status, verdict):
    result = credal("check", sheet(*rows), "--json", "--html", "page.html")
    assert [json.loads(result.stdout)[flag] for flag in FLAGS] == verdict
    assert result.exit_code == credal("check", "sheet.csv").exit_code == status


def test_bad_rows_are_all_listed(credal, sheet):
    result = credal("check", sheet("A,c,,0.1,", "A,a,,0.1,", "A,a,,90,"), "--json")
    assert result.exit_code == 2
    assert [problem["row"] for problem in json.loads(result.stdout)["problems"]] == [4, 6]
    assert re.fullmatch(r"sheet.csv: row 4: .*'c'.*\nsheet.csv: row 6: .*90%\?\n", result.stderr)


@pytest.mark.parametrize(
    "command, cause",
    [
        ("check missing.csv", "missing.csv: No such file"),
        ("check examples", "is a directory"),
        ("check old.xls", "not supported"),
        ("check sheet.csv --encoding klingon", "unknown encoding"),
        ("check sheet.csv --html missing/page.html", "page.html: No such file"),
        ("check sheet.csv --html sheet.csv", "the sheet itself"),
        ("bounds sheet.csv c", "QUANTITY: 'c' is not declared"),
        ("bounds sheet.csv 3", "is a number"),
        ("bounds sheet.csv ''", "should follow"),
        ("bounds sheet.csv a --given 'b and'", "--given:"),
        ("bounds sheet.csv a --given 'b and not b'", "logically impossible"),
        ("bounds sheet.csv a --given b", "only --rule natural"),
        ("bounds sheet.csv a --expert C", "unknown expert 'C'"),
        ("bounds sheet.csv a --pool mean", "not conjunction, hull"),
        ("bounds sheet.csv a --pool A=1", "'B' has no weight"),
        ("bounds sheet.csv a --pool A=0,B=0", "not all zero"),
        ("repair sheet.csv -o sheet.csv", "the sheet itself"),
        ("repair sheet.csv -o out.csv --fix 2", "row 2 holds no statement"),
        ("repair sheet.csv -o out.csv --weight A=much", "not a number"),
        ("repair sheet.csv -o out.csv --weight A=0", "positive"),
    ],
)
def test_bad_input(credal, sheet, command, cause):
    before = Path(sheet("A,a,,0.2,", "B,b,,,0")).read_text()
    result = credal(*shlex.split(command))
    assert result.exit_code == 2 and cause in result.stderr
    assert Path("sheet.csv").read_text() == before


@pytest.mark.parametrize(
    "options, expected",
    [
        ("--expert a", (0.1, 0.2)),
        ("--pool hull", (0.1, 0.8)),
        ("--pool A=0.75,B=1/4", (0.225, 0.35)),
        ("--pool A=0,75;B=0,25", (0.225, 0.35)),
        ("--pool A=50%..75%,B=0..1", (0.225, 0.5)),
    ],
)
def test_experts_and_pools(credal, sheet, options, expected):
    name = sheet("A,a,,0.1,0.2", "B,a,,0.6,0.8")
    assert ends(credal("bounds", name, "a", "--json", *options.split())) == pytest.approx(expected)


def test_a_loss_gives_no_bounds(credal, sheet):
    name = sheet("A,a,,0.1,", "B,a,b,0.6,", "B,a,b,,0.5")
    for options in [], ["--expert", "B"], ["--pool", "hull"]:
        result = credal("bounds", name, "a", "--json", *options)
        assert result.exit_code == 1 and json.loads(result.stdout)["conflict"] == [5, 6]


@pytest.mark.parametrize("pool", ["conjunction", "hull", "A=1"])
def test_the_rule_is_named_when_it_matters(credal, sheet, pool):
    query = "bounds", sheet("A,a and b,,P(not a and b),"), "a", "--given", "b", "--pool", pool
    assert ends(credal(*query, "--json")) == (0.5, 1)
    assert ends(credal(*query, "--json", "--rule", "natural")) == (0, 1)
    assert "--rule natural gives [0, 1]" in credal(*query).stdout
    sheet("A,a,b,0.5,")
    assert ends(credal(*query, "--json", "--rule", "natural")) == (0.5, 1)
    assert "rule" not in credal(*query).stdout


def test_infinite_and_exact_answers(credal, sheet):
    name = sheet(",T: 0 .. inf", "A,T >= 10,,1/3,")
    assert ends(credal("bounds", name, "E(T)", "--json")) == (pytest.approx(10 / 3), math.inf)
    assert credal("bounds", name, "T", "--exact").stdout == (
        "E(T) is in [10/3, inf].\nRead 1 statement by 1 expert (A) on 3 variables.\n"
    )


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize(
    "options, rows",
    [
        ("--fix Engineer", [12, 21]),  # alone, either would have to move by 5/12 of itself
        ("--weight 16=2", [12, 21]),
        ("--weight 16=2 --weight 12=2", [21]),
        ("--drop --fix 12 --fix 21", [16]),
    ],
)
def test_repair(credal, output, options, rows):
    result = credal("repair", "examples/workshop.csv", "-o", output, "--json", *options.split())
    assert [change["row"] for change in json.loads(result.stdout)["changes"]] == rows
    assert result.exit_code == credal("check", output).exit_code == 0
    before, after = (
        {s.row: s for s in Assessments.read(p)} for p in ("examples/workshop.csv", output)
    )
    assert [row for row in before if str(before[row]) != str(after.get(row))] == rows
    assert all(after[row].columns == before[row].columns for row in after)


def test_fixed_statements_that_conflict(credal, sheet):
    result = credal("repair", sheet("A,a,,0.6,0.4"), "-o", "out.csv", "--fix", "A")
    assert result.exit_code == 1 and not Path("out.csv").exists()


def test_users_text_stays_text_in_the_terminal(credal, sheet):
    loud = "\x1b[2J\x1b]0;title\x07\x9b1m\u202e\rforged\nforged"
    rows = [f',"x: ""{loud}"" | y"', f'"{loud}",not y,,0.6,,"{loud}"', "B,y,,0.5,"]
    commands = [["check"], ["bounds", "y"], ["repair", "-o", "out.csv"], ["bounds", loud + "?"]]
    commands += [["bounds", "not y", "--expert", "B"], ["bounds", "y", "--expert", "C"]]
    for content in rows, [*rows, f'A,"not ""{loud}z""",,0.1,']:
        for verb, *rest in commands:
            lines = credal(verb, sheet(*content), *rest).output.split("\n")
            assert all(line.isprintable() and not line.startswith("forged") for line in lines)


def test_the_fault_tree(credal):
    tree = "examples/fault_tree.csv"
    assert len(Assessments.read(tree).space.variables) == 39
    assert credal("check", tree).exit_code == 0
    # At worst the four causes of overheating exclude each other. At best fouling covers them all.
    worst = 0.08 * 0.02 + (0.04 * 0.05 + 0.002) + (1e-4 + 0.05 * 0.04) + (0.001 + 0.02 * 0.1)
    expected = 0.0005 * 0.01 * 0.05, worst * 0.05 * 0.2
    assert ends(credal("bounds", tree, "outage", "--json")) == pytest.approx(expected, rel=1e-9)

    with open(tree, "a") as file:
        file.write("Owner,no_flow,,,1e-6,\n")
    beliefs = Assessments.read(tree)
    assert len(beliefs.conflict()) <= 3 and len(beliefs) - 1 in beliefs.conflict()
    assert credal("repair", tree, "-o", "out.csv").exit_code == 0
    assert credal("check", "out.csv").exit_code == 0


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda p: p.name
)
def test_the_manual_shows_what_the_command_prints(credal, page):
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.S | re.M)
    examples = re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", "".join(blocks), re.M)
    assert examples
    for command, shown in examples:
        program, *words = shlex.split(command)
        if program == "cat" and Path(words[0]).exists():
            assert Path(words[0]).read_text() == shown, command
        elif program == "cat":  # the page shows a file that a later command reads
            Path(words[0]).write_text(shown)
        else:
            assert credal(*words).output == shown, command


@pytest.mark.slow
def test_as_a_module_in_an_ascii_locale(credal, sheet):
    command = [sys.executable, "-m", "credal", "check", sheet("Maître,a,,0.6,0.4")]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run(command, capture_output=True, env=environment)
    assert (result.returncode, result.stderr) == (1, b"")
    assert rb"row 4 (Ma\xeetre)" in result.stdout


def test_long_work_shows_progress_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    for terminal in False, True:
        monkeypatch.setattr(sys.stderr, "isatty", lambda terminal=terminal: terminal)
        with working("Working"):
            time.sleep(0.2)
        assert ("Working: 00:00" in capsys.readouterr().err) == terminal


def test_a_sum_of_continuous_quantities(credal, tmp_path):
    sheet = tmp_path / "sum.csv"
    rows = ["expert,event,lower,upper", ",x: 0 .. 100,,", ",y: 0 .. 100,,"]
    sheet.write_text("\n".join([*rows, "A,x <= 10,0.9,0.9", "A,y <= 20,0.9,0.9", "A,x > y,0.5,"]))
    Assessments.read(sheet).take(range(3)).write(sheet)
    assert str(Assessments.read(sheet)[2]) == "P(x > y) >= 0.5"
    answer = credal("bounds", "sum.csv", "x + y > 30", "--json")
    assert [json.loads(answer.stdout)[end] for end in ("lower", "upper")] == pytest.approx([0, 0.2])


def test_check_lists_every_conflict_and_says_when_it_prints_fewer(credal, sheet):
    name = sheet(*(f"E{k},a,,{k / 100},{k / 100}" for k in range(40)))
    conflicts = json.loads(credal("check", name, "--json").stdout)["conflicts"]
    assert sorted(conflicts) == [[4 + k, 43 - k] for k in range(20)]
    assert "17 conflicts are not quoted" in credal("check", name).stdout
    assert credal("check", name, "--all").stdout.count(" disagree:") == 20


def test_repair_names_what_it_pinned_and_can_widen_instead(credal, sheet):
    name = sheet("A,a,,0.1,0.2", "B,a,,0.6,0.7")
    answer = json.loads(credal("repair", name, "-o", "out.csv", "--json").stdout)
    assert answer["pinned"] == [pytest.approx({"quantity": "P(a)", "lower": 0.2, "upper": 0.2})]
    assert "Pinned" not in credal("repair", name, "-o", "out.csv", "--widen").stdout
    assert ends(credal("bounds", "out.csv", "a", "--json")) == pytest.approx((0.1, 0.7))
    assert credal("repair", name, "-o", "out.csv", "--widen", "--drop").exit_code == 2
