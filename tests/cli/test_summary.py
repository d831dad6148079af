import csv
import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from tests.assessments.reporting.page import Page
from tests.support import seeds

LEVELS = [Fraction(1, 20), Fraction(1, 2), Fraction(19, 20)]


def study(*rows):
    Path("study.csv").write_text("\n".join(["expert,question,5%,50%,95%", *rows]), encoding="utf-8")
    return "study.csv"


def questions(result):
    return json.loads(result.stdout)["questions"]


def direct(answers, level):
    """The bounds on a quantile of the equal pool, from each expert's two step functions."""
    grid = [-math.inf, *sorted({value for answer in answers for _, value in answer}), math.inf]

    def least(x):
        return sum(max([p for p, value in own if value <= x] + [x == math.inf]) for own in answers)

    def greatest(x):  # just above x
        return sum(min([p for p, value in own if value > x] + [1]) for own in answers)

    return [next(x for x in grid if cdf(x) >= level * len(answers)) for cdf in (greatest, least)]


@pytest.mark.parametrize("seed", seeds(10))
def test_pooled_quantiles_agree_with_the_step_functions(credal, seed):
    rng = np.random.default_rng(seed)
    rows, answers = [], {name: [] for name in ["z", "% a b", "m"]}
    for expert in range(rng.integers(1, 7)):
        for name, own in answers.items():
            values = np.sort(rng.integers(-3, 6, 3)).tolist()  # with many ties
            kept = rng.random(3) < rng.choice([0.2, 1])
            rows.append(f"E{expert},{name}," + ",".join(np.where(kept, list(map(str, values)), "")))
            own += [[(LEVELS[at], values[at]) for at in np.flatnonzero(kept)]] * bool(kept.any())
    result = credal("summary", study(*rows), "--json", "--html", "page.html")
    assert result.exit_code == 0
    for line, (name, own) in zip(questions(result), answers.items(), strict=True):
        assert (line["question"], line["answered"]) == (name, len(own))
        expected = [direct(own, level) if own else None for level in LEVELS]
        assert list(line["quantiles"].values()) == expected and line["median"] == expected[1]


def test_who_contradicts_themselves_is_left_out_of_that_question_alone(credal):
    file = study("A,x,1,2,3", "B,x,6,5,7", "A,y,1,2,3", "B,y,4,5,6")
    x, y = questions(result := credal("summary", file, "--json"))
    assert (x["median"], x["left_out"], x["conflict"]) == ([1, 2], ["B"], [3])
    assert y["median"] == [2, 4] and "left_out" not in y and result.exit_code == 1
    assert "B left out: own conflict in row 3" in credal("summary", file).stdout


@pytest.mark.parametrize(
    "pool, a",
    [
        ("equal", [0.3, 0.5]),
        ("hull", [0.1, 0.8]),
        ("A=3,B=1,C=9", [0.2, 0.35]),
        ("conjunction", None),
    ],
)
def test_any_sheet_in_any_pool(credal, sheet, pool, a):
    file = sheet("A,a,,0.1,0.2", "B,a,,0.5,0.8", "C,b,a,0.25,0.5")
    first, second = questions(credal("summary", file, "--json", "--pool", pool))
    assert (first["question"], first["answered"], first["bounds"]) == ("a", 2, pytest.approx(a))
    assert (second["question"], second["bounds"]) == ("b | a", pytest.approx([0.25, 0.5]))


def test_the_table_and_the_page_keep_users_text_as_text(credal):
    name = "=1+<script>x</script>"
    file = study(f"<img>,{name},1,2,3", f"B,{name},2,3,4")
    credal("summary", file, "-o", "out.csv", "--html", "page.html")
    credal("summary", file, "-o", "out.xlsx")
    (row,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [row[key] for key in ("question", "5% lower", "median upper")] == [f"'{name}", "", "3.0"]
    cell = openpyxl.load_workbook("out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == (name, "s")
    page = Page(Path("page.html").read_text(encoding="utf-8"))
    assert name in page.text and not {"script", "img"} & {tag for tag, _ in page.elements}
    for option in "-o", "--html":
        assert "the sheet itself" in credal("summary", file, option, file).stderr


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx"])
@pytest.mark.parametrize("kind, count", [([], 5), (["--quantiles"], 9)])
def test_a_template_can_be_read_and_replaces_nothing(credal, name, kind, count):
    assert credal("template", name, *kind).exit_code == 0
    result = credal("summary", name, "--json")
    assert (result.exit_code, json.loads(result.stdout)["reading"]["statements"]) == (0, count)
    assert credal("check", name).exit_code == 0
    before = Path(name).read_bytes()
    assert credal("template", name).exit_code == 2 and Path(name).read_bytes() == before


def test_averaging_the_experts_agrees_with_the_pools_own_program(credal, sheet):
    rows = [",x: 0 .. inf", "(all),b,,0.3,0.6", "A,a and b,,0.1,", "A,a,,,0.5", "A,E(x),,2,"]
    file = sheet(*rows, "B,a,,0.5,", "B,a,b,,0.5", "B,E(x),,3,4")
    lines = {line["question"]: line for line in questions(credal("summary", file, "--json"))}
    for question in "a", "E(x)":
        pooled = json.loads(credal("bounds", file, question, "--pool", "equal", "--json").stdout)
        assert lines[question]["bounds"] == pytest.approx([pooled["lower"], pooled["upper"]])


def test_quantiles_under_a_condition_are_a_question_of_their_own(credal):
    rows = "expert,question,given,5%,50%,95%", ",storm: yes | no", "A,x,storm,1,2,3"
    Path("given.csv").write_text("\n".join(rows))
    (line,) = questions(credal("summary", "given.csv", "--json"))
    assert (line["question"], line["median"]) == ("x | storm", [1, 2])
