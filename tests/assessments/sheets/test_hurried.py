"""Sheets as people type them: each is read as meant, or refused, or read with a word about it."""

import csv
import io
import pickle
import random
import re
from fractions import Fraction
from pathlib import Path

import openpyxl
import pytest

from credal import Assessments, P
from credal.assessments import SheetError, SheetWarning
from tests.support import seeds

pytestmark = pytest.mark.filterwarnings("ignore::credal.assessments.SheetWarning")

WORKBOOKS = Path(__file__).parent / "workbooks"
VARIABLES = "result: win | draw | loss", "rain: yes | no", "crowd: 0 .. 60000", "n: 0 | 1 | 2 | 3+"
PLAIN, FULL = "event,lower,upper", "expert,event,given,lower,upper"


@pytest.fixture
def read(tmp_path):
    """Reads rows, which end with the declarations, below a row of headings of their own."""

    def read(*rows, **options):
        delimiter = ";" if ";" in rows[0] else ","
        text = "\n".join([*rows, PLAIN.replace(",", delimiter), *VARIABLES])
        (path := tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
        return Assessments.read(path, **options)

    return read


def said(beliefs):
    return ", ".join(map(str, beliefs))


UNDERSTOOD = [
    (["event,min,max", "win,0.2,0.5"], "0.2 <= P(win) <= 0.5"),
    (["event;min;max", "win;0,2;0,5"], "0.2 <= P(win) <= 0.5"),
    (["Question,High estimate,Low estimate", "win,0.5,0.2"], "0.2 <= P(win) <= 0.5"),
    (["Event,Lower bound (%),Upper bound (%)", "win,20,50"], "0.2 <= P(win) <= 0.5"),
    (["event,min %,max in percent", "win,0.5,50%"], "0.005 <= P(win) <= 0.5"),
    (["event,low %,high %", "win,1 in 3,", "draw,10-20,"], "P(win) >= 1/3, 0.1 <= P(draw) <= 0.2"),
    (["event,probability", "win,0.3", "draw,<5%"], "P(win) = 0.3, P(draw) <= 0.05"),
    (["event,Probability (%)", "win,20 to 30"], "0.2 <= P(win) <= 0.3"),
    (
        [PLAIN, "win,0.2,n/a", "draw,-,0.3", "loss,NA,1"],
        "P(win) >= 0.2, P(draw) <= 0.3, P(loss) <= 1",
    ),
    *(
        ([PLAIN, f'win,"{typed}",'], "0.2 <= P(win) <= 0.3")
        for typed in [
            *["20-30%", "20% \u2013 30%", "[0.2, 0.3]", "[0.2,0.3]", "(0,2; 0,3)", "0.2..0.3"],
            *["between 20 and 30 per cent", "1 in 5 to 3 in 10", "2e-1-3e-1"],
        ]
    ),
    ([PLAIN, "win,>1%,<5%"], "0.01 <= P(win) <= 0.05"),
    ([PLAIN, 'win,"1 in 1,000",1 in 100'], "0.001 <= P(win) <= 0.01"),
    ([PLAIN, "E(crowd),1000-2000,"], "1000 <= E(crowd) <= 2000"),
    ([PLAIN, '"crowd <= 20,000",,30%'], "P(crowd <= 20000) <= 0.3"),
    ([PLAIN, '"crowd <= 1,250",,0.3'], "P(crowd <= 1250) <= 0.3"),
    (["event;min;max", "crowd <= 20.000;;0,3"], "P(crowd <= 20000) <= 0.3"),
    ([PLAIN, "n >= 2,0.2,"], 'P(n = 2 or n = "3+") >= 0.2'),
    ([PLAIN, "rate: 0% .. 200%", "rate > 5%,10%,"], "P(rate > 0.05) >= 0.1"),
    (["event,Conditioned on,lower,upper", "win,rain,0.1,"], "P(win | rain) >= 0.1"),
    ([FULL, "A,win,n/a,0.1,"], "P(win) >= 0.1"),
    ([FULL, "A,win,if rain,0.1,"], "P(win | rain) >= 0.1"),
    ([FULL, "A,win,Given not rain,0.1,"], "P(win | not rain) >= 0.1"),
    ([PLAIN + ",previous upper", "win,0.1,0.2,0.9"], "0.1 <= P(win) <= 0.2"),
    ([PLAIN + ",unit", "win,10%,20%,%"], "0.1 <= P(win) <= 0.2"),
    (["All in %", "event,min %,max %", "win,10,20"], "0.1 <= P(win) <= 0.2"),
    (["A 5% sample", PLAIN + ",type", "win,0.1,0.2,max"], "0.1 <= P(win) <= 0.2"),
    ([PLAIN, "win,0.2,", "event,upper,lower", "draw,0.3,"], "P(win) >= 0.2, P(draw) <= 0.3"),
    (
        [PLAIN + ",label", "win,0.2,,a guess", PLAIN + ",given", "draw,0.4,,rain"],
        "P(win) >= 0.2, P(draw | rain) >= 0.4",
    ),
]


@pytest.mark.parametrize(
    "rows, expected", UNDERSTOOD, ids=lambda v: " / ".join(v) * (len(v[0]) > 1)
)
def test_ordinary_spellings_are_read_and_written_back(read, tmp_path, rows, expected):
    beliefs = read(*rows)
    assert said(beliefs) == expected and not beliefs.reading.doubtful
    for name in "again.csv", "again.xlsx":
        pickle.loads(pickle.dumps(beliefs)).write(tmp_path / name)
        assert said(Assessments.read(tmp_path / name)) == expected


REFUSED = [
    ([",A,,B,", PLAIN + ",lower2,upper2", "win,0.2,0.5,0.6,0.7"], 3, "'0.6' reads as a bound"),
    ([FULL + ",B low,B high", "A,E(crowd),,10,20,30,40"], 2, "'30' reads as a bound"),
    ([PLAIN + ",Bob", "win,0.2,0.5,60-70%"], 2, "reads as a bound"),
    ([PLAIN + ",probability", "win,,,0.3"], 2, "reads as a bound"),
    ([FULL + ",label", "A,win,,,0.2,0.5"], 2, "column F: '0.5' reads as a bound"),
    ([FULL + ",", "A,win,,0.2,,P(draw)"], 2, "reads as a bound"),
    ([PLAIN + ",label", "win,,0,5"], 2, "'0,5' reads as a bound"),
    ([PLAIN + ",Szenario", "win,0.1,0.2,not rain"], 2, "reads as an event"),
    ([FULL + ",when", "A,win,,0.1,0.2,rain"], 2, "reads as an event"),
    ([PLAIN + ",rain", "win,0.1,0.2,no"], 2, "'rain = no' reads as a condition"),
    ([PLAIN + ",label", "win,0.1,0.2,if rain"], 2, "reads as a condition"),
    (["Assuming rain", PLAIN, "win,0.1,0.2"], 1, "reads as a condition"),
    ([FULL, "Given rain", "A,win,,0.1,0.2"], 2, "reads as a condition"),
    (["always win or not rain", PLAIN], 1, "reads as a rule"),
    ([FULL, "always win or not rian"], 2, "reads as a rule"),
    ([FULL, ",,always win or not rain"], 2, "goes in the event column"),
    ([PLAIN, "rain implies win"], 2, "put 'always' before it"),
    (["draw,0.1,0.2", PLAIN], 1, "reads as a statement"),
    (["P(draw) >= 0.3", PLAIN], 1, "reads as a statement"),
    ([FULL, "wind: yes | no", "A,wind,,0.2,0.5"], 2, "reads as a declaration"),
    (["wind: yes | no", PLAIN, "wind,0.2,0.5"], 1, "reads as a declaration"),
    ([PLAIN + ",label", "crowd <= 20,000,5%,10%"], 2, "split at its comma"),
    ([PLAIN, "crowd = 10000-20000,,0.3"], 2, "band or a subtraction"),
    ([PLAIN, "inflation: 0 .. 20", "inflation > 5%,10%,20%"], 3, "5% is ambiguous"),
    ([PLAIN, "inflation: 0 .. 20", "E(inflation),,3%"], 3, "3% is ambiguous"),
    ([PLAIN, "inflation: 0% .. 20%", "inflation > 5,10%,20%"], 3, "did you mean 5%"),
    ([PLAIN, "win,20-30,"], 2, "did you mean 20-30%"),
    ([PLAIN, "win,20-30%,40%"], 2, "the other cell must be empty"),
    ([PLAIN, "win,<5%,10%"], 2, "gives the upper bound"),
    (["event,min %,max %", "E(crowd),20,50"], 2, "under a heading in percent"),
    (["event,min,max,min,max", "win,0.2,0.5,0.6,0.7"], 1, "two columns"),
    (["Question,Statement,min,max", "Q1,win,0.2,0.5"], 1, "'Question' in A and 'Statement' in B"),
    (["event,op,probability", "win,<=,0.3"], 2, "'<=' reads as a relation"),
    (["event,type,p", "win,Lower bound,0.3"], 2, "in the cell with the number"),
    ([",%,%", PLAIN, "win,0.5,1"], 1, "put % in the headings"),
    (["event,lower (%),upper", "win,0.5,1"], 1, "only one of the bounds' headings"),
    (["event,min %,max %,B min,B max", "win,20,50,60,70"], 2, "'60' reads as a bound"),
    ([PLAIN + ",B low (%)", "win,0.2,0.5,60"], 2, "'60' reads as a bound"),
    ([PLAIN + ",lower2", "win,0.2,0.5,0.3"], 2, "reads as a bound"),
    ([PLAIN + ",best", "win,0.2,0.5,0.6"], 2, "reads as a bound"),
    ([FULL, "A,win,none,0.1,"], 2, "leave the cell empty"),
    ([FULL, "A,win,ditto,0.1,"], 2, "type the condition in each row"),
    ([PLAIN, "Pr(win),0.1,"], 2, "write P(...) for a probability"),
    ([PLAIN, "mean(crowd),10,"], 2, "E(...) for a mean"),
    ([PLAIN, "no rain,0.1,"], 2, "if it is about 'rain'"),
    ([PLAIN, "win/draw,0.1,"], 2, "join events with 'or'"),
    ([PLAIN, "never win and rain"], 2, "'always not (...)'"),
    ([PLAIN, "always if rain then win"], 2, "'a implies b'"),
    ([PLAIN, "Second round:"], 2, "a comment starts with '# '"),
]


@pytest.mark.parametrize("rows, row, cause", REFUSED, ids=[" / ".join(case[0]) for case in REFUSED])
def test_what_would_be_misread_is_refused_at_its_row(read, rows, row, cause):
    with pytest.raises(SheetError, match=re.escape(cause)) as caught:
        read(*rows)
    assert {row for row, _ in caught.value.problems} == {row}


@pytest.mark.parametrize(
    "rows, cell",
    [
        (["event,min,best,max", "win,0.5,0.7,1"], "C2"),
        (["event,min,probability,max", "win,0.5,70%,1"], "C2"),
        ([PLAIN + ",Bob", "win,0.5,1,about 20%"], "D2"),
        (["event,min %,max %,Bob", "win,50,100,20"], "D2"),
        ([PLAIN + ",comment", "win,0.5,1,only if rain"], "D2"),
        ([PLAIN + ",label", "win,0.5,1,a win (given rain)"], "D2"),
        ([PLAIN + ",unit", "win,0.5,1,%"], "D2"),
        (["All given rain", PLAIN, "win,0.5,1"], "A1"),
        (["All numbers in %", PLAIN, "win,0.5,1"], "A1"),
    ],
)
def test_a_note_that_may_mean_more_is_named(read, rows, cell):
    beliefs = read(*rows)
    assert (said(beliefs), beliefs.reading.doubtful) == ("0.5 <= P(win) <= 1", (cell,))


@pytest.mark.parametrize(
    "text, message",
    [
        (f"{PLAIN}\nresult: win, loss\nwin,0.1,", "row 2: no variable is declared: write one as"),
        (f"{PLAIN}\nresult = win | loss\nwin,0.1,", "row 2: no variable is declared: write one"),
        (f"{PLAIN}\nP(win | rain),0.1,", "row 1: no variable is declared: add a row"),
        ("expert,topic,5%,50%,95%\nA,x,1,2,3", "row 1: no column is headed 'question'"),
    ],
)
def test_a_sheet_of_another_shape_is_told_why(tmp_path, text, message):
    (path := tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(SheetError, match=message):
        Assessments.read(path)


def test_each_way_to_mark_a_note(read):
    for heading, cell, options in [
        ("# best", "0.3", {}),
        ("old upper", "0.3", {}),
        ("best", "# 0.3", {}),
        ("Notes", "0.3", {}),
        ("Best", "0.3", {"notes": ["best"]}),
        ("", "0.3", {"notes": ["D"]}),
    ]:
        beliefs = read(f"{PLAIN},{heading}", f"win,0.2,0.5,{cell}", **options)
        assert list(beliefs[0].columns.values()) == [cell] and not beliefs.reading.doubtful


def test_the_reading_names_all_that_was_passed_over(read):
    rows = [FULL + ",source", "A,win,,0.2,0.5,log", "B,win,,,n/a", "B,# of goals >= 2,,0.6,0.7"]
    with pytest.warns(SheetWarning) as caught:
        beliefs = read(*rows, ",draw,,0.1,,rain", ",# a remark")
    assert {str(beliefs.reading), str(caught[0].message)} == {
        "Read 2 statements by 1 expert (A) on 4 variables; kept as notes: 'source'; taken for a "
        "note, but reads as more: F5; comments with bounds in row 4; no answer in row 3; "
        "no expert in row 5."
    }


def test_a_sheet_from_r(tmp_path):
    (path := tmp_path / "r.csv").write_text(
        '"","expert","event","given","lower","upper","label"\n'
        '"1",NA,"result: win | draw | loss",NA,NA,NA,NA\n'
        '"2","A","win",NA,0.2,0.5,NA\n"3",NA,"draw",NA,0.1,NA,NA\n"4",NA,NA,NA,NA,NA,NA'
    )
    beliefs = Assessments.read(path)
    assert said(beliefs) == "0.2 <= P(win) <= 0.5, P(draw) >= 0.1" and not beliefs.reading.doubtful
    assert [(s.expert, s.label) for s in beliefs] == [("A", None), (None, None)]


def test_a_pool_needs_to_know_who_said_what(read):
    def hull(*rows):
        beliefs = read(*rows, exact=True)
        return tuple(
            map(float, beliefs.credal_set("hull").bounds(beliefs.space["result"] == "draw"))
        )

    with pytest.raises(SheetError, match="row 1: no expert is named"):
        hull("Name," + PLAIN, "A,draw,0.2,0.5", "B,draw,0.4,0.7")
    rows = (
        "expert," + PLAIN,
        "A,win,0.2,0.5",
        "{},draw,0.1,0.2",
        "B,win,0.4,0.7",
        "{},draw,0.15,0.3",
    )
    text = "\n".join(rows)
    with pytest.raises(SheetError, match=r"row 3: it is not clear who.*\nrow 5"):
        hull(text.format("", ""))
    assert hull(text.format("A", "B")) == (0.1, 0.3)
    assert hull(text.format("(all)", "(All)")) == (0.15, 0.2)
    assert hull(rows[0], ",draw,0.1,0.2", rows[1], rows[3]) == (0.1, 0.2)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize("method", ["move", "drop"])
@pytest.mark.parametrize(
    "rows",
    [
        ["event,min (%),max (%)", "win,,30", "win,60,70"],
        [PLAIN, "win,,1 in 3", "win,60-70%,"],
        [PLAIN, "win,,1/3", 'win,,"[0.6, 0.7]"'],
        ["event,probability", "win,1/3", "win,0.6"],
        ["event;probability %", "win;<12,5", "win;60,5"],
    ],
    ids=range(5),
)
def test_a_repair_is_written_whatever_the_spelling(read, tmp_path, rows, method, name):
    for fixed in 0, 1:
        mended = read(*rows).repair(method, fixed=[fixed])
        mended.write(tmp_path / name)
        assert mended.changes and said(Assessments.read(tmp_path / name)) == said(mended)


def test_notes_that_read_as_more_are_marked_when_written(tmp_path):
    statement = (P({"a"}) >= 0.1).replace(columns={"second lower": "0.3"})
    Assessments(["a", "b"], [statement]).write(path := tmp_path / "sheet.csv")
    assert Assessments.read(path)[0].columns == {"# second lower": "0.3"}


def workbook(path, **worksheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in worksheets.items():
        book.create_sheet(name)
        for row in rows:
            book[name].append(row)
    book.save(path)
    return book


TOP = [PLAIN.split(","), VARIABLES[:1]]


@pytest.mark.parametrize(
    "value, number_format, shown",
    [
        (0.5, '0.0"%"', "1/200"),
        (1.125, r"0.000\ \%", "9/800"),
        (0.5, '0.0" pct"', "1/200"),
        (0.5, "0.0[$%-409]", "1/200"),
        (0.5, "[Red][$$-409]0.0", "1/2"),
        (100, '"1 in "0', "1/100"),
        (0.05, '"<"0%', "1/20"),
        (0.3, '[<0.01]"<1%";0%', "3/10"),
        (0.3, '0.0_%;"n/a"', "3/10"),
        (0.254, "0%", "0.254"),
    ],
)
def test_a_cell_means_what_its_format_shows(tmp_path, value, number_format, shown):
    book = workbook(path := tmp_path / "sheet.xlsx", Data=[*TOP, ["win", None, value]])
    book["Data"]["C3"].number_format = number_format
    book.save(path)
    assert Assessments.read(path)[0].upper == Fraction(shown)


def test_a_scale_in_a_format_is_not_passed_over(tmp_path):
    book = workbook(path := tmp_path / "sheet.xlsx", Data=[*TOP, ["win", None, 0.5]])
    book["Data"]["C3"].number_format = '0.0" per mille"'
    book.save(path)
    with pytest.raises(SheetError, match="per mille' is not a number"):
        Assessments.read(path)


def test_a_cell_merged_over_both_bounds_gives_both(tmp_path):
    rows = [*TOP, ["win", 0.3], ["draw", "<5%"], ["loss", 0.1]]
    book = workbook(path := tmp_path / "sheet.xlsx", Cover=[["Read me"]], Data=rows)
    for cells in "A2:C2", "B3:C3", "B4:C4":
        book["Data"].merge_cells(cells)
    book.save(path)
    Assessments.read(path).write(again := tmp_path / "again.csv")
    for name in path, again:
        assert said(Assessments.read(name)) == "P(win) = 0.3, P(draw) <= 0.05, P(loss) >= 0.1"
    assert Assessments.read(path).reading.unread == ("Cover",)


@pytest.mark.parametrize(
    "name, cause",
    [
        ("unevaluated_formulas", "row 3: lower: the formula '=1/4' has no value"),
        ("formula_without_value", "row 3: upper: the formula '=1/2' has no value"),
        ("strict_ooxml", "Strict Open XML"),
    ],
)
def test_workbooks_that_do_not_hold_what_they_show(name, cause):
    with pytest.raises(ValueError, match=cause):
        Assessments.read(WORKBOOKS / f"{name}.xlsx")


def test_one_worksheet_for_each_expert(tmp_path):
    path = tmp_path / "tabs.xlsx"
    workbook(path, Ann=[*TOP, ["win", 0.2, 0.5]], **{"Dr Bo": [*TOP, ["win", 0.6, 0.7]]})
    beliefs = Assessments.read(path, worksheet_per_expert=True)
    assert "Ann and Dr Bo conflict, in rows Ann!3 and Dr Bo!3." in str(beliefs.check())
    mended = beliefs.repair(fixed=["Ann"])
    for name, each in ("out.xlsx", True), ("out.csv", False):
        mended.write(tmp_path / name)
        again = Assessments.read(tmp_path / name, worksheet_per_expert=each)
        assert said(again) == "0.2 <= P(win) <= 0.5, 0.5 <= P(win) <= 0.7"
        assert again.experts == ("Ann", "Dr Bo")
    workbook(path, Ann=TOP, Bo=[TOP[0], ["result: win | loss"]])
    with pytest.raises(SheetError, match="row Bo!2: 'result' is already declared in row Ann!2"):
        Assessments.read(path, worksheet_per_expert=True)


def random_table(rng):
    """Rows of cells by heading, and the headings in some order. One of them is empty."""
    extra = rng.sample(["label", "source", "misc", ""], rng.randint(0, 4))
    headings = FULL.split(",") + extra
    if rng.random() < 0.5:
        rng.shuffle(headings)
    rows = [{"event": text} for text in (*VARIABLES, "always rain or not draw")]
    for _ in range(3):
        lower, upper = rng.choice(
            [("0.2", "0.5"), ("", "40%"), ("1/8", ""), ("10-20%", ""), ("", "P(loss)"), ("1", "")]
        )
        event = rng.choice(["win", "draw or loss", "crowd < 500", "n >= 2"])
        if rng.random() < 0.2:
            event, lower, upper = "E(crowd)", "300", rng.choice(["", "4000"])
        rows.append(
            {name: rng.choice(["", "as I recall"]) for name in extra}
            | {"expert": rng.choice(["Ann", "Bo", ""]), "event": event, "lower": lower}
            | {"upper": upper, "given": rng.choice(["", "rain", "not rain", "crowd > 9"])}
        )
    return [headings, *([row.get(name, "") for name in headings] for row in rows)]


@pytest.mark.parametrize("seed", seeds(12))
def test_no_slip_changes_a_bound_without_a_word(seed, tmp_path):
    def read(table):
        csv.writer(text := io.StringIO()).writerows(table)
        (path := tmp_path / "sheet.csv").write_text(text.getvalue(), newline="")
        beliefs = Assessments.read(path)
        meaning = said(beliefs), beliefs.space.variables, str(beliefs.space.constraints)
        # That a column holds notes is no word about one cell in it.
        return meaning, beliefs.reading.to_dict() | {"notes": None}

    def slips(table):
        headings = table[0]
        for row, cells in enumerate(table):
            for at in (at for at, cell in enumerate(cells) if cell):
                for to in (to for to, cell in enumerate([*cells, ""]) if not cell):
                    # No reader can tell that a lower bound was meant as an upper one.
                    if row and {headings[at], *headings[to : to + 1]} == {"lower", "upper"}:
                        continue
                    moved = [*cells, ""]
                    moved[at], moved[to] = "", cells[at]
                    yield [*table[:row], moved, *table[row + 1 :]]
        for at in range(len(headings)):
            for name in "", "x", "notes", "Name", "when", "lower2", "probability", "label", "max":
                yield [[*headings[:at], name, *headings[at + 1 :]], *table[1:]]

    table = random_table(random.Random(seed))
    meaning, reading = read(table)
    refused = 0
    for slipped in slips(table):
        try:
            now, words = read(slipped)
        except SheetError:
            refused += 1
        else:
            assert now == meaning or words != reading, slipped
    assert refused


@pytest.mark.parametrize(
    "events, row",
    [
        (["Overtopping"], "Overtopping: yes | no"),
        (["# draft", "not piping", "Gate 2 fails"], "Gate 2 fails: yes | no"),
        (["rain or snow", "level > 3"], "result: win | draw | loss"),
    ],
)
def test_a_sheet_without_declarations_is_offered_one_of_its_own(tmp_path, events, row):
    (path := tmp_path / "sheet.csv").write_text("\n".join([PLAIN, *(f"{e},0.1," for e in events)]))
    with pytest.raises(SheetError) as caught:
        Assessments.read(path)
    assert f"add a row such as {row!r}" in str(caught.value)
