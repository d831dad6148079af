"""Studies as analysts run them: other levels, units, weights, and numbers of any size."""

import json
from pathlib import Path

import numpy as np
import pytest

from credal import Assessments
from credal.assessments.reporting.axes import value_axis
from credal.spaces.parts import Parts
from tests.assessments.reporting.page import Page
from tests.support import seeds

HEADINGS = "expert,question,5%,50%,95%"


def table(*rows):
    Path("study.csv").write_text("\n".join(rows), encoding="utf-8")
    return "study.csv"


def page_of(credal, file):
    credal("summary", file, "--html", "page.html")
    return Page(Path("page.html").read_text("utf-8"))


def test_the_summary_has_the_levels_that_were_asked(credal):
    file = table("expert,question,P10,P50,P90", "A,x,1,2,3", "B,x,2,3,4")
    lines = credal("summary", file, "-o", "out.csv").stdout.splitlines()
    assert lines[0].split() == ["question", "answered", "10%", "median", "90%"]
    assert lines[1].endswith("[-inf, 2]  [2, 3]  [3, 4]")
    assert "10% upper" in Path("out.csv").read_text("utf-8")
    assert "pooled 90%" in page_of(credal, file).text


@pytest.mark.parametrize(
    ("asked", "levels"),
    [
        ([0, 25, 75, 100], (0.25, 0.5, 0.75)),
        ([2.5, 50, 97.5], (0.025, 0.5, 0.975)),
        (range(10, 100, 10), (0.1, 0.5, 0.9)),
        ([0, 50, 100], (0.05, 0.5, 0.95)),
    ],
)
def test_which_levels_are_summarised(credal, asked, levels):
    headings, cells = (",".join(f"{p}{unit}" for p in asked) for unit in ("%", ""))
    summary = Assessments.read(table(f"expert,question,{headings}", f"A,x,{cells}")).summary()
    assert summary.levels == tuple(summary["x"].quantiles) == levels


@pytest.mark.parametrize(
    "values",
    [
        ("1000001.25", "1000001.5", "1000001.75"),
        ("1234567", "23456789", "3456789012"),
        ("9.806651", "9.806652", "9.806653"),
    ],
)
def test_rounding_keeps_answers_apart(credal, values):
    file = table(HEADINGS, "A,x," + ",".join(values))
    assert "[{0}, {1}]  [{1}, {2}]".format(*values) in " ".join(
        credal("summary", file).stdout.splitlines()
    )
    assert ", ".join(values) in page_of(credal, file).text.replace("\u202f", "")


def test_a_question_that_only_experts_without_weight_answered_has_no_pool(credal):
    file = table(HEADINGS, "A,x,1,2,3", "B,x,4,5,6", "B,y,4,5,6")
    x, y = json.loads(credal("summary", file, "--pool", "A=1,B=0", "--json").stdout)["questions"]
    assert (x["median"], y["median"]) == ([1, 2], None) and "no weight" in y["remark"]


def test_answers_in_two_units_are_not_pooled(credal):
    rows = ["A,x,m,1,2,3", "B,x,cm,100,200,300", "C,x,,1,2,3", "D,x,ft,,,", "A,y,kg,1,2,3"]
    result = credal("summary", table("expert,question,Unit,5%,50%,95%", *rows, "B,y,KG ,1,2,3"))
    assert result.exit_code == 2 and len(result.stderr.splitlines()) == 1
    assert "row 3: 'x' is in 'cm' here, but in 'm' in row 2" in result.stderr
    assert credal("summary", table("expert,question,# Unit,5%,50%,95%", *rows)).exit_code == 0


@pytest.mark.parametrize(
    "rows",
    [
        ("Expert,Question,Low,Best,High", "A,x,1,2,3"),
        ("Expert,Question,min,25%,50%,75%,max", "A,x,0,1,2,3,9"),
        ("expert,question,quantile,value", "A,x,0.05,1"),
    ],
)
def test_quantiles_in_another_layout_are_told_the_right_one(credal, rows):
    result = credal("summary", table(*rows))
    assert result.exit_code == 2 and "if these are quantiles" in result.stderr


def test_a_table_whose_experts_went_unnoticed_says_so(credal):
    file = table("Name,question,5%,50%,95%", "A,x,1,2,3", "B,x,4,5,6")
    assert "head their column 'expert'" in credal("summary", file).stdout


def test_a_table_is_not_written_as_a_page(credal):
    result = credal("summary", table(HEADINGS, "A,<script>,1,2,3"), "-o", "out.html")
    assert result.exit_code == 2 and not Path("out.html").exists()


@pytest.mark.parametrize(("other", "differs"), [("b,a", True), ("a,", False)])
def test_the_summary_says_if_bounds_would_pool_others(credal, other, differs):
    rows = [",a: yes | no,,,", ",b: yes | no,,,", "A,a,,0.1,0.2", "A,b,,0.3,0.4"]
    file = table("expert,event,given,lower,upper", *rows, f"B,{other},0.5,0.6")
    assert ("such as B for P(b)" in credal("summary", file).stdout) == differs
    line = json.loads(credal("summary", file, "--json").stdout)["questions"][1]
    asked = json.loads(credal("bounds", file, "b", "--pool=equal", "--answered", "--json").stdout)
    assert (line["bounds"] != pytest.approx([asked["lower"], asked["upper"]])) == differs


def test_each_pool_indexes_only_its_own_question(credal, monkeypatch):
    beliefs = Assessments.read(table(HEADINGS, *(f"A,q{at},1,2,3" for at in range(60))))
    sizes, build = [], Parts.__init__

    def counted(self, space, scopes):
        sizes.append(len(space.variables))
        build(self, space, scopes)

    monkeypatch.setattr(Parts, "__init__", counted)
    assert [tuple(line.median) for line in beliefs.summary()] == [(1, 2)] * 60
    assert 60 <= sum(sizes) <= 3 * 60


def test_a_long_page_has_an_index_and_each_questions_wording_as_text(credal):
    rows = [f"A,<i>q{at},<u>How far {at}?,km,1,2,3" for at in range(13)]
    page = page_of(credal, table("expert,question,Description,unit,5%,50%,95%", *rows))
    links = [own["href"] for tag, own in page.elements if tag == "a"]
    assert links == [f"#{own['id']}" for tag, own in page.elements if tag == "section"]
    assert len(links) == 13 and "<u>How far 12? · km" in page.text
    assert not {"i", "u"} & {tag for tag, _ in page.elements}


@pytest.mark.parametrize("seed", seeds(10))
def test_a_log_axis_covers_its_values(seed):
    rng = np.random.default_rng(seed)
    for low, ratio in zip(10 ** rng.uniform(-9, 9, 50), 10 ** rng.uniform(1.7, 5, 50), strict=True):
        ticks, log = value_axis([low, low * ratio])
        assert log and ticks[0] <= low and low * ratio <= ticks[-1] and len(ticks) <= 6
