"""Tables of quantiles and Excalibur files. A skipped answer gives no warning, which would fail."""

import csv
import math
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import pytest

from credal import Assessments, Range, Space
from credal.assessments import SheetError
from credal.assessments.sheets.parser import Parser
from credal.common.wording import word
from tests.support import seeds

HEAD = "expert,question,5%,50%,95%"
RISE = [("A", f"P(rise <= {at}) = {p}") for at, p in [(10, 0.05), (30.5, 0.5), (1200, 0.95)]]
FIRST = "* CLASS ASCII OUTPUT FILE. NQ=   3   QU=   5  50  95"


@pytest.fixture
def read(tmp_path):
    def read(*rows, name="study.csv", **options):
        (tmp_path / name).write_text("\r\n".join(rows), encoding="utf-8", newline="")
        return Assessments.read(tmp_path / name, **options)

    return read


def said(beliefs):
    return [(statement.expert, str(statement)) for statement in beliefs]


def line(expert, question, values, scale="UNI", text=""):
    """A line as Excalibur writes it. An expert and a question are each a number and a name."""
    digits = (f"{value: .5E}".replace("E+", "E+00").replace("E-", "E-00") for value in values)
    return "{:5}{:>9}{:5}{:>15} ".format(*expert, *question) + " ".join([scale, *digits, text])


@pytest.mark.parametrize(
    "rows",
    [
        [HEAD, "A,rise,10,30.5,1200"],
        ["Sea level, 2100", "", "Expert;Question;5 %;50 %;95 %", " A ; rise ;10;30,5;1.200", ";;"],
        ["expert,item,P5,P50,P95", 'A,rise,1e1,30.5,"1,200"'],
        ["expert,variable,q0.05,q0.5,q0.95", "A,rise,10,30.5,1200"],
        ["expert,question,0.05,0.5,0.95", "A,rise,10,30.5,1200"],
        ["expert,question,5,50,95", "A,rise,10,30.5,1200"],
        ["question,expert,5th percentile,Median,95th percentile", "rise,A,10,30.5,1200"],
        ["expert,question,Low (5%),Best (50%),High (95%),unit", "A,rise,10,30.5,1200,cm"],
        ['"","expert","question","X5.","X50.","X95."', '"1","A","rise",10,30.5,1200'],
        [HEAD, "A,rise,10,,", "B,rise,NA,-,?", HEAD, "a,Rise,,30.5,1200"],
        [f"{HEAD},# 99%,realization", "A,rise,10,30.5,1200,2000,0.4"],
    ],
)
def test_a_table_as_it_is_saved(read, rows):
    beliefs = read(*rows)
    assert said(beliefs) == RISE
    assert beliefs.space.variables == {"rise": Range(-math.inf, math.inf)}


def test_a_workbook_and_a_frame(tmp_path):
    book = openpyxl.Workbook()
    for row in ["expert", "question", 0.05, 0.5, 0.95], ["A", "rise", 10, 30.5, 1200]:
        book.active.append(row)
    for cell in book.active[1][2:]:
        cell.number_format = "0%"
    book.save(path := tmp_path / "study.xlsx")
    assert said(Assessments.read(path)) == RISE
    frame = pd.read_excel(path)
    assert said(Assessments.from_frame(frame)) == RISE
    assert said(Assessments.from_frame(frame.set_index(["expert", "question"]))) == RISE
    given = Space.product(rise=Range(0, 2000))
    assert Assessments.from_frame(frame, space=given).space == given
    with pytest.raises(SheetError, match="'rise' is not declared"):
        Assessments.from_frame(frame, space=["a", "b"])
    converted = book.create_sheet("converted")
    for row in ["event", "lower", "upper"], ["a: yes | no"], ["a", 0.5]:
        converted.append(row)
    book.save(path)
    assert said(Assessments.read(path)) == [(None, "P(a) >= 0.5")]


@pytest.mark.parametrize(
    "rows, message",
    [
        ([HEAD, "A,x,1,2 cm,3"], "row 2: 50%: '2 cm' is not a number"),
        ([HEAD, "A,x,1,02-Mar,3"], "row 2: 50%: '02-Mar' is a date"),
        ([HEAD, "A,x,1,2,inf"], "row 2: 95%: 'inf' is past the limit"),
        ([HEAD, 'A,x,1,2,"1,250"'], "row 2: 95%: 1,250 is ambiguous"),
        ([HEAD, "A,x,1,2,000,"], "row 2: '2,000' is split"),
        ([HEAD, "A,x,1,5,2,3"], "row 2: there are more cells than headings"),
        ([f"{HEAD},", "A,x,1,2,3,4"], "row 2: column F: '4' has no heading"),
        ([HEAD, "A,x,1,2,3", "B,,1,2,3"], "row 3: the question is empty"),
        ([HEAD, "A,x,-999.5,-999.5,-999.5"], "row 2: -999.5 looks like a code for no answer"),
        ([HEAD, "A,x,1%,2%,3%", "B,x,1,2,3"], "row 3: 'x' is in percent in row 2"),
        (
            [HEAD, ",x: 0 | 1 | 2", "A,x,0,1,2"],
            "row 3: 'x' has quantiles, so declare it as a range",
        ),
        ([f"{HEAD},scale", "A,x,1,2,3,km"], "row 2: scale: 'km' is not 'uni'"),
        ([f"{HEAD},5%", "A,x,1,2,3,4"], "row 1: two columns have the same level"),
        ([f"{HEAD},max", "A,x,1,2,3,4"], "row 1: the column 'max' would be ignored"),
        ([f"{HEAD},99% sure", "A,x,1,2,3,4"], "row 1: the column '99% sure' would be ignored"),
        (["expert,question,Q1,median,Q3", "A,x,1,2,3"], "row 1: .* if these are quantiles"),
        (["question,1,2,3", "x,1,2,3"], "row 1: no column is headed"),
        ([HEAD], "row 1: no question follows"),
    ],
)
def test_what_is_unclear_is_refused(read, rows, message):
    with pytest.raises(SheetError, match=message):
        read(*rows)


def test_a_statement_that_looks_like_headings_stays_one(read):
    rows = "expert,event,given,lower,upper", ",outcome: yes | no", "A,outcome,,5%,10%"
    assert said(read(*rows)) == [("A", "0.05 <= P(outcome) <= 0.1")]


def test_skipped_answers_are_named(read):
    beliefs = read(HEAD, "A,x,1,,3", "B,x,,,", "B,ratio: a | b,,,")
    assert said(beliefs) == [("A", "P(x <= 1) = 0.05"), ("A", "P(x <= 3) = 0.95")]
    assert beliefs.reading.unanswered == (3, 4)
    assert list(beliefs.space.variables) == ["x", "ratio: a | b"]


def test_declarations_conditions_and_other_statements_join_in(read):
    beliefs = read(
        "expert,question,given,0%,50%,100%,scale",
        ",share: 0% .. 100%",
        ",storm: yes | no",
        "A,Share,storm,10%,20%,100%",
        "A,depth,,0,2,3,log",
        "expert,event,lower,upper",
        "A,E(depth),,2",
    )
    assert list(map(str, beliefs)) == [
        "P(share < 0.1 | storm) <= 0",
        "P(share <= 0.2 | storm) = 0.5",
        "P(share <= 1 | storm) = 1",
        "P(depth <= 2) = 0.5",
        "P(depth <= 3) = 1",
        "E(depth) <= 2",
    ]
    assert beliefs.space.variables["depth"] == Range(0, math.inf)


@pytest.mark.parametrize("values", list(np.ndindex(3, 3, 3)), ids=str)
def test_a_row_conflicts_just_if_it_is_out_of_order(read, values):
    beliefs = read(HEAD, "A,x,{},{},{}".format(*values))
    assert beliefs.avoids_sure_loss() == (list(values) == sorted(values))


def test_tied_quantiles_are_a_mass(read):
    beliefs = read(HEAD, "A,x,0,0,7", "A,y,5,5,5")
    x, y = beliefs.space["x"], beliefs.space["y"]
    assert tuple(beliefs.natural_extension(x == 0)) == pytest.approx((0.45, 0.95))
    assert tuple(beliefs.natural_extension(y == 5)) == pytest.approx((0.9, 1))


def test_any_name_can_be_asked_about(read):
    names = ["% of kids", "a:b # c", "cost -$", "cost - $", "Wy", "WY", "7", "# of cases", "or"]
    beliefs = read(HEAD, *(f"A,{name},1,2,3" for name in names))
    assert list(beliefs.space.variables) == names
    for name in names:
        for typed in [word(name)] + [name] * (name not in ("7", "or")):
            assert Parser(f"{typed} <= 2", beliefs.sheet.names).event().variable.name == name


def test_an_excalibur_file(read):
    beliefs = read(
        FIRST,
        "",
        line((1, "Exp 1"), (1, "# log 10 dose"), [0.05, 2, 3e4], "log", "2010 levels, UNI 1 2 3"),
        line((1, "Exp 1"), (2, "mass change ab"), [-999.5, -999.6, -840]),
        line((1, "Exp 1"), (3, "mass change ab"), [-999.5] * 3),
        "    2 B    2 mass change ab uni \t-1.5e+03 -999.5 -989\x1a",
        name="study.DTT",
    )
    assert said(beliefs) == [
        ("Exp 1", 'P("# log 10 dose" <= 0.05) = 0.05'),
        ("Exp 1", 'P("# log 10 dose" <= 2) = 0.5'),
        ("Exp 1", 'P("# log 10 dose" <= 30000) = 0.95'),
        ("Exp 1", 'P("mass change ab (2)" <= -840) = 0.95'),
        ("B", 'P("mass change ab (2)" <= -1500) = 0.05'),
        ("B", 'P("mass change ab (2)" <= -989) = 0.95'),
    ]
    assert [s.row for s in beliefs] == [3, 3, 3, 4, 6, 6] and beliefs.reading.unanswered == (5,)
    assert beliefs[0].columns == {"description": "2010 levels, UNI 1 2 3"}
    assert [values.low for values in beliefs.space.variables.values()] == [0, -math.inf, -math.inf]


@pytest.mark.parametrize(
    "rows, message",
    [
        ([], "row 1: .* first line ends with the levels"),
        (["* NQ= 2 QU= 5 50 95"], "row 1: NQ is 2, but 3 levels"),
        ([FIRST, line((1, "A"), (1, "x"), [1, 2])], "row 2: .* and 3 quantiles"),
        ([FIRST, line((1, "A"), (1, "x"), [1, 2, 3, 4])], "row 2: .* and 3 quantiles"),
    ],
)
def test_a_damaged_excalibur_file(read, rows, message):
    with pytest.raises(SheetError, match=message):
        read(*rows, name="study.dtt")


@pytest.mark.parametrize("seed", seeds(6))
def test_a_study_and_its_repairs_are_written_whole(read, tmp_path, seed):
    rng = np.random.default_rng(seed)
    records = [
        ((at + 1, expert), (7 * place, question), rng.choice([0, 1.125, 1.5, 1250, -999.5], 3))
        for at, expert in enumerate(["A", "=B"])
        for place, question in enumerate(["% a-b", "x"])
    ]
    study = read(FIRST, *(line(*r, "LOG", "in kg") for r in records), name="study.dtt")
    study.write(tmp_path / "plain.csv")
    with (tmp_path / "plain.csv").open() as file:
        commas = [
            ";".join(row).replace(".", ",").replace("1,125", "1,1250") for row in csv.reader(file)
        ]
    for beliefs in study, read(*commas):
        assert said(beliefs) == said(study)
        for version in beliefs, beliefs.repair(), beliefs.repair("drop"):
            for name in "out.csv", "out.xlsx":
                version.write(tmp_path / name)
                again = Assessments.read(tmp_path / name)
                assert sorted(said(again)) == sorted(said(version)) and again.space == study.space
                assert again.reading.notes == ("description", "# question number")
    with pytest.raises(ValueError, match=r"write \.xlsx or \.csv"):
        study.write(tmp_path / "out.dtt")


def test_a_repair_keeps_the_table_and_its_numbers(read, tmp_path):
    mended = read(HEAD, "A,x,1,2,3", "B,x,1,4,5").repair(fixed=["A"])
    mended.write(tmp_path / "out.csv")
    assert mended[4].upper == Fraction(19, 20)
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        HEAD,
        "A,x,1,2,3",
        "B,x,1,# see below: 4,5",
        ",# repaired: bounds were moved until the parties just met,,,",
        "",
        "expert,event,given,lower,upper",
        "B,x <= 4,,50%,95%",
    ]
