"""`credal bounds --independent`, and fault trees on every command."""

import json
import shlex
from pathlib import Path

import pytest

from credal import Assessments, Interval, TooLargeError, UnresolvedError

ROOT = Path(__file__).parents[2]
COOLING = "bounds", "examples/cooling_system.csv", "no_cooling", "--independent"
TREE = """<opsa-mef><define-fault-tree name="t">
<define-gate name="top"><and><basic-event name="a"/><basic-event name="b"/></and></define-gate>
<define-basic-event name="a"><float value="0.01"/></define-basic-event>
<define-basic-event name="b"><float value="0.6"/></define-basic-event>
</define-fault-tree></opsa-mef>"""


def ends(data):
    return pytest.approx((data["lower"], data["upper"]), rel=1e-9, abs=0)


def by_hand(pumps, pipe, chiller, power):
    return 1 - (1 - pumps) * (1 - pipe) * (1 - power) * (1 - 3 * chiller**2 + 2 * chiller**3)


def test_both_answers_and_the_rows_that_tie_each_group(credal):
    data = json.loads(credal(*COOLING, "--json").stdout)
    low = by_hand(0.01 * 0.05, 1e-5, 0.005, 0.05 * 0.02 * 0.01)
    high = by_hand(0.02 * 0.1, 1e-4, 0.01, 0.1 * 0.05 * 0.03)
    assert ends(data) == (low, high)
    assert ends(data["free"]) == (0.01 * 0.05, 0.002 + 1e-4 + 0.015 + 0.03)
    assert [(g["variables"], g["rows"]) for g in data["groups"]] == [(["pump_a", "pump_b"], [28])]
    manual = (ROOT / "docs/independence.md").read_text()
    assert f"$ credal {' '.join(COOLING)}\n{credal(*COOLING).stdout}" in manual


def test_children_and_rules_are_named(credal, sheet):
    name = sheet("A,a,,0.1,0.2", "A,b,a,0.5,0.6")
    assert "b depends on a." in credal("bounds", name, "b", "--independent").stdout
    name = sheet("A,a,,0.1,0.2", ",always a or b")
    assert "among a, b, tied by the rule" in credal("bounds", name, "b", "--independent").stdout


def test_one_expert_and_a_loss(credal, sheet):
    name = sheet("A,b,,0.5,0.5", "B,a,,0.6,0.7", "A,a,,0.1,0.2")
    ask = "bounds", name, "a and b", "--independent", "--json"
    assert ends(json.loads(credal(*ask, "--expert", "A").stdout)) == (0.05, 0.1)
    result = credal(*ask)
    assert result.exit_code == 1 and json.loads(result.stdout)["conflict"] == [5, 6]


def test_the_rule_of_conditioning(credal, sheet):
    name = sheet("A,a,,0,0.2", "A,b,,0.3,0.4")
    ask = "bounds", name, "b", "--given", "a", "--independent", "--json"
    regular, natural = (
        json.loads(credal(*ask, "--rule", r).stdout) for r in ("regular", "natural")
    )
    assert (ends(regular), ends(natural)) == ((0.3, 0.4), (0, 1)) and regular["rule_mattered"]
    sheet("A,a,,0,0", "A,b,a,0.3,0.4")
    assert "only --rule natural" in credal(*ask).stderr
    assert ends(json.loads(credal(*ask, "--rule", "natural").stdout)) == (0.3, 0.4)


@pytest.mark.parametrize(
    "error", [TooLargeError("wide"), UnresolvedError("slow", Interval(0, 0.5))]
)
def test_the_free_answer_may_be_too_large(credal, monkeypatch, error):
    def refuse(*_, **__):
        raise error

    monkeypatch.setattr(Assessments, "natural_extension", refuse)
    text, data = credal(*COOLING), json.loads(credal(*COOLING, "--json").stdout)
    assert text.exit_code == 0 and "too large to compute" in text.stdout
    assert data["lower"] > 0 and data["free"]["lower"] is None


def test_every_command_reads_a_fault_tree(credal):
    Path("tree.XML").write_text(TREE)
    wide = "tree.XML", "--error-factor", "2"
    data = json.loads(credal("bounds", *wide, "top", "--independent", "--json").stdout)
    assert (ends(data), ends(data["free"])) == ((0.0015, 0.02), (0, 0.02))
    assert "top event: top" in credal("check", *wide, "--html", "page.html").stdout
    assert credal("repair", *wide, "-o", "tree.csv").exit_code == 0
    again = json.loads(credal("bounds", "tree.csv", "top", "--independent", "--json").stdout)
    assert ends(again) == (0.0015, 0.02)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("check tree.xml --error-factor 0.5", "at least 1"),
        ("check tree.xml --error-factor nan", "error_factor"),
        ("check tree.xml --worksheet A", "no worksheets"),
        ("check sheet.csv --error-factor 3", "only for an Open-PSA"),
        ("bounds tree.xml top --expert A", "unknown expert"),
        ("bounds sheet.csv a --independent --pool hull", "no --pool"),
        ("bounds sheet.csv a --independent --exact", "not with exact"),
    ],
)
def test_bad_input(credal, sheet, command, cause):
    sheet("A,a,,0.1,0.2")
    Path("tree.xml").write_text(TREE)
    result = credal(*shlex.split(command))
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize("words", [["failure"], ["a", "--given", "failure"], ["E(failure)"]])
def test_an_unknown_event_of_a_tree_is_answered_with_its_top_event(credal, words):
    Path("tree.xml").write_text(TREE)
    message = credal("bounds", "tree.xml", *words).stderr
    assert message.endswith("'failure' is not in the fault tree; it has the top event 'top'\n")
    assert "did you mean 'top'?" in credal("bounds", "tree.xml", "topp").stderr


@pytest.mark.parametrize(
    "options, advice",
    [([], "To lower it, ask about a."), (["--independent"], "To lower it, ask about a or b.")],
)
def test_the_reasons_in_a_tree_name_its_events(credal, options, advice):
    Path("tree.xml").write_text(TREE.replace("0.6", "0.01") if options else TREE)
    assert advice in credal("bounds", "tree.xml", "top", "--why", *options).stdout
