"""`credal bounds` with pools, quantiles, several quantities and a limit on time."""

import json
import shlex

import pytest

from tests.cli.test_commands import ends

LIFE = ",x: 0 .. 100", "A,x <= 10,,0.5,0.5", "A,x <= 40,,0.9,0.9", "B,x <= 20,,0.5,0.5"
ABSTAIN = "A,a,,0.1,0.2", "B,a,,0.1,0.2", "B,b,,0.01,0.02"


@pytest.mark.parametrize(
    "pool, expected",
    [
        ("Equal", (1.4 / 3, 1.9 / 3)),
        ("maximal", (0.1, 0.8)),
        ("A=2,B=1,C=1", (0.375, 0.525)),
        ("A=1..3,B=1,C=0", (0.225, 0.5)),
        ("A=0..3,B=1,C=0", (0.225, 0.8)),
    ],
)
def test_pools(credal, sheet, pool, expected):
    name = sheet("A,a,,0.1,0.2", "B,a,,0.6,0.8", "C,a,,0.7,0.9")
    assert ends(credal("bounds", name, "a", "--json", "--pool", pool)) == pytest.approx(expected)


def test_the_maximal_groups_are_named(credal, sheet):
    name = sheet("A,a,,0.1,0.2", "B,a,,0.6,0.8", "C,a,,0.7,0.9")
    assert "agree: A; B, C." in credal("bounds", name, "a", "--pool", "maximal").stdout


@pytest.mark.parametrize("pool, wide", [("hull", (0, 1)), ("equal", (0.005, 0.51))])
def test_a_silent_expert_is_named(credal, sheet, pool, wide):
    words = "bounds", sheet(*ABSTAIN), "b", "--pool", pool
    assert "A said nothing about b, which widens the pool: --answered gives [0.01, 0.02]" in (
        credal(*words).stdout
    )
    assert ends(result := credal(*words, "--json")) == pytest.approx(wide)
    assert json.loads(result.stdout)["silent"]["experts"] == ["A"]
    assert ends(credal(*words, "--json", "--answered")) == pytest.approx((0.01, 0.02))
    assert "nothing about b: A." in credal(*words, "--answered").stdout


def test_a_silent_expert_who_widens_nothing_is_not_named(credal, sheet):
    for options in "--pool maximal", "--pool A=0,B=1", "":
        assert "nothing" not in credal("bounds", sheet(*ABSTAIN), "b", *options.split()).stdout


def test_a_question_that_nobody_answered(credal, sheet):
    result = credal("bounds", sheet("A,a,,0.1,0.2"), "b", "--pool", "equal", "--answered")
    assert "[0, 1]" in result.stdout and "No expert said anything about b" in result.stdout


@pytest.mark.parametrize(
    "words, expected",
    [
        ("'median(x)' --expert A", (0, 10)),
        ("'Quantile(x, 90%)' --expert A", (10, 40)),
        ("'quantile(2 * x + 1; 0,6)' --expert A --exact", (21, 81)),
        ("'quantile(x,0.6)' --pool equal", (10, 40)),
        ("'quantile(x, 0.6)' --expert A --independent", (10, 40)),
        ("'median(x | x > 10)' --expert A", (10, 40)),
        ("'median(x)' --given 'x > 10' --expert A --rule natural", (10, 40)),
        ("'median(a)' --pool hull", (0, 1)),
    ],
)
def test_quantiles(credal, sheet, words, expected):
    assert ends(credal("bounds", sheet(*LIFE), "--json", *shlex.split(words))) == expected


def test_a_quantile_given_an_event_of_probability_zero(credal, sheet):
    name = sheet(",x: 0 .. 100", "A,b,,0,0", "A,x <= 10,b,0.6,", "A,x <= 5,,1,")
    words = "bounds", name, "median(x)", "--given", "b", "--json"
    assert ends(credal(*words, "--rule", "natural")) == (0, 10)
    assert "only --rule natural" in credal(*words).stderr


@pytest.mark.parametrize(
    "quantity, cause",
    [
        ("quantile(x)", "needs its level"),
        ("quantile(x, 90)", "from 0 to 1"),
        ("quantile(x, high)", "not a number"),
        ("median(y)", "'y' is not declared"),
    ],
)
def test_bad_quantiles(credal, sheet, quantity, cause):
    result = credal("bounds", sheet(*LIFE), quantity)
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize("options", ["--pool equal", "--pool hull --answered", "--independent"])
def test_several_quantities_answer_as_each_does_alone(credal, sheet, options):
    words, asked = ["bounds", sheet(*ABSTAIN), *options.split()], ["a", "b", "P(a | b)"]
    alone = [json.loads(credal(*words, each, "--json").stdout) for each in asked]
    together = json.loads(credal(*words, *asked, "--json").stdout)
    assert [each | {"reading": together["reading"]} for each in together["quantities"]] == alone
    lines = credal(*words, *asked).stdout.splitlines()
    assert [line.split("  ")[0] for line in lines[:4]] == ["quantity", "P(a)", "P(b)", "P(a | b)"]


def test_seconds_limit_a_search(credal, sheet):
    names = [f"x{at}" for at in range(30)]
    rows = [f",{x}: yes | no" for x in names] + [f"A,{x},,0.01,0.02" for x in names]
    words = "bounds", sheet(*rows), f"at least 3 of ({', '.join(names)})"
    result = credal(*words, "--seconds", "0")
    assert result.exit_code == 2 and result.stderr.endswith("allow more --seconds\n")
    assert ends(credal(*words, "--seconds", "100", "--json")) == pytest.approx((0, 0.2))


def reasons(result):
    why = json.loads(result.stdout)["why"]
    return [[(each["row"], each["side"], each["slope"]) for each in why[end]] for end in why]


@pytest.mark.parametrize(
    "words, lower, upper",
    [
        ("'a or b' --expert B", [(5, "lower", 1)], [(5, "upper", 1), (6, "upper", 1)]),
        ("a", [(4, "lower", 1), (5, "lower", 1)], [(4, "upper", 0), (5, "upper", 0)]),
        ("'not b' --pool A=1,B=3", [(6, "upper", -0.75)], [(6, "lower", -0.75)]),
        ("b --pool equal --answered --exact", [(6, "lower", 1)], [(6, "upper", 1)]),
        ("b --pool hull", [], []),
    ],
)
def test_why(credal, sheet, words, lower, upper):
    result = credal("bounds", sheet(*ABSTAIN), "--why", "--json", *shlex.split(words))
    assert reasons(result) == [lower, upper]


def test_why_under_independence(credal, sheet):
    words = "bounds", sheet(*ABSTAIN[1:]), "a and b", "--why", "--independent"
    lower, upper = reasons(credal(*words, "--json"))
    assert {row: slope for row, _, slope in lower} == pytest.approx({4: 0.01, 5: 0.1})
    assert {row: slope for row, _, slope in upper} == pytest.approx({4: 0.02, 5: 0.2})
    assert "To raise it, ask B about row" in credal(*words).stdout


def test_why_for_a_quantile_and_in_a_table(credal, sheet):
    words = "bounds", sheet(*LIFE), "--why", "--expert", "A", "quantile(x, 0.7)"
    assert reasons(credal(*words, "--json")) == [[(5, "upper", None)], [(6, "lower", None)]]
    text = credal(*words, "x <= 20").stdout
    assert "The lower end, 10, follows from the upper end of P(x < 10)." in text
    assert "\nP(x <= 20):\nThe lower end, 0.5, is held by:\n  row 5 (A)" in text
