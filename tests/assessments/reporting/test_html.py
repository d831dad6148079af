import math
import re

import pandas as pd
import pytest

from credal import Assessments, E, P, Range, Space
from credal.assessments.reporting.axes import probability_axis, value_axis
from tests.assessments.reporting.page import Page


def study(*rows):
    columns = ["expert", "question", "5%", "50%", "95%"]
    return Assessments.from_frame(pd.DataFrame(rows, columns=columns))


def marked(html):
    """The rows with a conflict's mark, among the questions."""
    questions = html.partition("<h2>The questions")[2].partition("<h2>")[0]
    return {int(n) for n in re.findall(r'class="lane stated conflict.*\n.*>\w+ (\d+)<', questions)}


def test_the_picture_sets_stated_against_implied():
    statements = [P({0}).between(0.2, 0.9), P({1}) >= 0.4]
    page = Page(Assessments(3, statements).check().to_html())
    assert page.bars("stated") == [(20, 90), (40, 100)]
    assert page.bars("implied") == [(20, 60), (40, 80)]
    assert "1 bound can be tightened" in page.text


def test_a_conflict_is_drawn_against_its_other_members():
    statements = [P({0}) >= 0.7, P({2}) <= 0.9, P({1}) >= 0.4]
    page = Page(Assessments(3, statements).check()._repr_html_())
    assert page.bars("stated") == [(70, 100), (40, 100), (70, 100), (0, 90), (40, 100)]
    assert page.bars("implied") == [(0, 60), (0, 30)]
    assert "Sure loss" in page.text and "html" not in dict(page.elements)


def test_rare_events_means_and_comparisons_stay_on_their_axes():
    space = Space.product(T=Range(-math.inf, math.inf))
    life = space["T"]
    statements = [P(life > 9).between(1e-6, 1e-5), E(life) <= -30, P(life < 0) >= P(life > 0)]
    page = Page(Assessments(space, statements).check().to_html())
    assert page.bars("stated")[0] == (34.3, 100)  # on a log scale from 3e-7 to 1e-5
    assert all(0 <= left < right <= 100 for left, right in page.bars("implied"))


def test_experts_share_an_axis_with_their_pool_and_every_conflict_is_marked():
    a = P({0})
    said = {"A": [a.between(0.2, 0.3)], "B": [a.between(0.6, 0.7)], "C": [a.between(0.5, 0.8)]}
    html = Assessments(2, said | {"D": [a.between(0.3, 0.6)]}).check().to_html()
    assert Page(html).bars("pooled") == [(40, 60)]
    assert marked(html) == {0, 1, 2}  # though the agenda has only two of them


def test_quantiles_lie_at_their_values():
    beliefs = study(["A", "x", 1, 10, 1000], ["B", "x", 1, 100, 1000], ["A", "y", 0, 1, 5])
    for html in beliefs.check().to_html(), beliefs.summary().to_html():
        page = Page(html.partition("<h2>The questions")[2].partition("<h2>")[0])
        dots = [float(a["cx"][:-1]) for tag, a in page.elements if tag == "circle"]
        assert dots == [0, 33.3, 100, 0, 66.7, 100, 0, 20, 100]
        band = next(a for tag, a in page.elements if tag == "rect")
        assert (band["x"], band["width"]) == ("0.0%", "66.7%")


def test_a_long_agenda_is_all_there():
    rows = [[who, f"q{at}", low, low + 1, low + 2] for at in range(20) for who, low in LOWS]
    html = study(*rows, ["C", "q0", 3, 2, None]).check().to_html()
    count = int(re.search(r"(\d+) separate conflicts", html)[1])
    assert count == html.count("<h3>") + html.partition("</details>")[0].count("<li>") > 20
    assert "1</b> C contradicts themselves" in html and marked(html) == set(range(2, 43))


LOWS = ("A", 0), ("B", 10)


def test_numbers_have_one_format():
    statements = [P({0}).between("1/3", "1/2"), P({1}).between("1/6", "1/2")]
    page = Page(Assessments(3, statements).summary().to_html().partition("<h2>")[2])
    assert "0.3333 to 0.5" in page.text and not {"/", "%"} & set(page.text)


@pytest.mark.parametrize(
    "values",
    [[0], [5, 5], [-3, -3], [1e-300, 1], [-1e100, 1e100], [1e6, 1e6 + 1e-4], [0, 1e-9, 7], [0.999]],
    ids=str,
)
def test_an_axis_holds_its_values_in_order(values):
    for axis in value_axis(values), probability_axis(values):
        assert 2 <= len(axis.ticks) <= 7 and axis.ticks == sorted(set(axis.ticks))
        places = [axis.place(value) for value in values]
        assert places == sorted(places) and 0 <= places[0] <= places[-1] <= 100
    assert max(values) <= value_axis(values).ticks[-1]
