"""What the command tells a facilitator to do next."""

import json
from pathlib import Path

import pytest

# Together the first two put P(a) at no more than 0.2 / 0.5.
SHARED = ",b,a,0.5,", "(all),b,,,0.2", "A,a,,0.1,0.9", "B,a,,0.6,0.7"


@pytest.mark.parametrize("option", [("--expert", "A"), ("--pool", "A=1,B=0")])
def test_one_experts_bounds_respect_the_shared_rows(credal, sheet, option):
    answer = json.loads(credal("bounds", sheet(*SHARED), "a", *option, "--json").output)
    assert (answer["lower"], answer["upper"]) == pytest.approx((0.1, 0.4))


def test_an_expert_who_conflicts_with_the_shared_rows_is_named(credal, sheet):
    name = sheet(*SHARED)
    assert (
        "B conflicts with the shared statements, in rows 4, 5 and 7."
        in credal("check", name).output
    )
    loss = json.loads(credal("bounds", name, "a", "--expert", "B", "--json").output)
    assert loss["conflict"] == [4, 5, 7]


def test_a_pair_can_clash_through_a_shared_row(credal, sheet):
    name = sheet("(all),b,a,0.5,", "A,b,,,0.2", "B,a,,0.6,")
    clashes = json.loads(credal("check", name, "--json").output)["clashes"]
    assert clashes == [{"experts": ["A", "B"], "conflict": [4, 5, 6]}]


def test_shared_rows_that_conflict_blame_nobody(credal, sheet):
    name = sheet("(all),b,,0.5,", "(all),b,,,0.2", "A,a,,0.1,", "B,a,,0.2,")
    assert json.loads(credal("check", name, "--json").output)["clashes"] == []


def test_a_pool_is_advised_only_where_it_helps(credal, sheet):
    assert "--pool equal" in credal("bounds", sheet("A,a,,,0.2", "B,a,,0.6,"), "a").output
    output = credal("bounds", sheet("A,a,,,0.2", "B,b,,0.6,0.5"), "a", "--pool", "hull").output
    assert "No pool helps until B revises" in output


def test_equal_experts_are_asked_together_and_a_silent_one_first(credal, sheet):
    name = sheet("A,a,,0.1,0.2", "B,a,,0.1,0.2", "B,b,,0.01,0.02")
    output = credal("bounds", name, "a", "b", "--pool", "equal", "--why").output
    assert "To raise it, ask A about row 4 or B about row 5." in output
    assert "First ask A for an answer: without them it is 0.02." in output


def test_the_advice_on_a_quantile_names_the_row_that_moves_it(credal):
    def median(low):
        Path("study.csv").write_text(f"expert,question,5%,50%,95%\nA,x,1,20,30\nB,x,{low},40,50\n")
        return credal("bounds", "study.csv", "median(x)", "--pool", "equal", "--why").output

    assert "median(x) is in [10, 30]" in median(10)
    assert "The lower end sits at a stated value: ask B about row 3." in median(10)
    assert "median(x) is in [12, 30]" in median(12)


def test_json_names_a_row_once_and_tells_its_statements_apart(credal):
    Path("study.csv").write_text("expert,question,5%,50%,95%\nA,x,25,20,30\n")
    report = json.loads(credal("check", "study.csv", "--json").output)
    assert (report["conflict"], report["conflicts"]) == ([2], [[2]])
    said = {report["statements"][at]["statement"] for at in report["conflict_indices"][0]}
    assert said == {"P(x <= 25) = 0.05", "P(x <= 20) = 0.5"}


@pytest.mark.parametrize(
    ("rows", "options", "told"),
    [
        (["A,a,,0.1,0.2", "B,a,,0.6,0.7"], [], True),
        (["A,a,,0.1,0.2", "B,a,,0.6,0.7"], ["--absolute"], False),
        (["A,a,,0.1,0.2", "B,a,,0.6,0.7"], ["--fix", "A"], False),
        (["A,a,,,0.4", "B,a,,0.6,", "C,a,,0.6,"], [], False),  # outnumbered, and no nearer
    ],
)
def test_a_repair_says_why_one_expert_gave_way_alone(credal, sheet, rows, options, told):
    output = credal("repair", sheet(*rows), "-o", "out.csv", *options).output
    assert "Moved" in output
    assert ("gave way alone" in output) == told


@pytest.mark.parametrize("words", [["check"], ["repair", "-o", "out.csv"], ["bounds", "a"]])
def test_a_lost_percent_sign_is_pointed_out(credal, sheet, words):
    name = sheet("Ann,a,,0.1%,2%", "Bob,a,,0.5%,3%", "Cy,a,,1,5%")
    assert (
        "row 6: the lower bound 1 has no % sign, so it is 100%, which is above 5% "
        "(did you mean 1%?)" in credal(words[0], name, *words[1:]).output
    )


@pytest.mark.parametrize(
    "rows, count",
    [
        (["A,a,,0.5,<2 percent"], 1),
        (["A,a,,0.01,5%"], 0),
        (["A,a,,1,0.5%"], 0),
        (["A,a,,10%,5%"], 0),
        (["A,a,,1/2,5%"], 0),
        (["A,a,,0.6,0.4"], 0),
        (["expert,event,given,min (%),max (%)", "A,a,,10,5%"], 0),
    ],
)
def test_a_percent_sign_is_offered_only_where_it_would_help(credal, sheet, rows, count):
    reading = json.loads(credal("check", sheet(*rows), "--json").stdout)["reading"]
    assert len(reading.get("ambiguous", [])) == count


def test_a_row_that_contradicts_itself_overrules_nobody(credal, sheet):
    name = sheet("Ann,a,,0.1%,2%", "Bob,a,,0.5%,3%", "Cy,a,,1,5%")
    output = credal("repair", name, "-o", "out.csv").output
    assert "Moved 1 bound" in output and "lower: 1 -> 0.02" in output
    assert "above the upper in row 6" in output
    assert credal("check", "out.csv").exit_code == 0
