import csv
import datetime
import io
import math
import pickle
import random
import zipfile
from fractions import Fraction
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from credal import Assessments, Space, TooLargeError
from credal.assessments import SheetError
from credal.assessments.sheets import files
from tests.support import seeds

EXAMPLES = Path(__file__).parents[3] / "examples"
HEAD = "expert,event,given,lower,upper\n,result: win | draw | loss,,,\n,rain: yes | no,,,\n"
CLEAN = HEAD + "Maître,win,,0.2,0.5\nMaître,win or draw,rain,0.625,\nB,draw,,0.5 * P(loss),1/3\n"
READ = [
    ("Maître", "0.2 <= P(win) <= 0.5"),
    ("Maître", "P(win or draw | rain) >= 0.625"),
    ("B", "0.5 * P(loss) <= P(draw) <= 1/3"),
]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "sheet.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Assessments.read(path, **options)

    return read


def said(beliefs):
    return [(statement.expert, str(statement)) for statement in beliefs]


def workbook(text=CLEAN):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(text)):
        book.active.append([cell or None for cell in row])
    return book


def saved(book, tmp_path):
    book.save(path := tmp_path / "sheet.xlsx")
    return path


@pytest.mark.parametrize(
    "text, first",
    [
        (CLEAN, 4),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), 4),
        (CLEAN.replace("\n", "\r"), 4),
        (CLEAN.replace(",", ";").replace(".", ","), 4),
        ("sep=;\n" + CLEAN.replace(",", ";"), 4),
        (CLEAN.replace(",", "\t"), 4),
        ('"Workshop; day 1\nmorning",,,,\n\n,,,,\n' + CLEAN + "\n,,,,\n", 7),
        (CLEAN.replace(",", " ,\u00a0 "), 4),
        (CLEAN.replace("lower,upper", "Lower bound,UPPER").replace("win or", "Win OR"), 4),
        (CLEAN.replace("Maître,win or", "MAI\u0302TRE,win or"), 4),
        (CLEAN.replace("0.625", "62.5%").replace("0.2", "\uff12\uff10\uff05"), 4),
        ("".join(f",{line},\n" for line in CLEAN.splitlines()), 4),
        (CLEAN + "Afternoon,,,,\n,# a note,,,\n" + HEAD.splitlines()[0], 4),
    ],
    ids=range(13),
)
def test_sheets_as_people_save_them(read, text, first):
    beliefs = read(text)
    assert said(beliefs) == READ
    assert [statement.row for statement in beliefs] == [first, first + 1, first + 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Maître", "Å€±", "Ø", "Müller\u2019s", "¼ £", "coding: cp1252 é"])
def test_excels_encodings_need_no_option(read, encoding, name):
    assert read(CLEAN.replace("Maître", name).encode(encoding)).experts == (name, "B")


def test_other_encodings_are_asked_for_by_name(read):
    data = CLEAN.replace("Maître", "Šťastný").encode("cp1250")
    assert read(data, encoding="cp1250").experts[0] == "Šťastný"
    with pytest.raises(ValueError, match="not UTF-8, UTF-16 or Windows-1252"):
        read(data)
    with pytest.raises(ValueError, match="line 4 is not utf-8"):
        read(data, encoding="utf-8")


BAD_ROWS = {
    "A,wim,,0.2,": "did you mean 'win'",
    "A,win,,90,": "did you mean 90%",
    "A,win,,,-0.1": "between 0 and 1",
    ",Rain: yes | no,,,": "already declared in row 3",
    ",wind: low | Low,,,": "declared twice",
    ',"sky: sun, cloud",,,': "only one value",
    ",depth: 5 .. 1,,,": "low < high",
    "A,win,,04-Jan,": "is a date",
    "A,win,,1/4/2027,": "is a date",
    "A,win,,01.04.2027,": "is a date",
    "A,win,,46391,": "turned into a date",
    "A,win,,0.3-0.2,": "must start with its lower end",
    "A,win,,#DIV/0!,": "is not a number",
    "A,#NAME?,,0.2,": "expected a name",
    "A,win,,1/0,": "divide by zero",
    "A,E(win),,1e101,": "past the limit",
    "A,win,,inf,": "cannot be inf",
    "A,result win | draw,,,": "has no bounds",
    "A,,,0.2,": "event: it is empty",
    "A,win,,0,2,0,5": "more cells than headings",
    "A;win;;0.2;0.5": "another delimiter",
    "A,win,rain and not rain,0.2,": "logically impossible",
    "A,P(win | draw),rain,0.2,": "two conditions",
    ",always win and draw,,,": "no outcome is left",
}


def test_every_bad_row_is_listed_at_once(read):
    with pytest.raises(SheetError) as caught:
        read(HEAD + "\n".join(BAD_ROWS) + "\nA,depth < 3 or sun,,0.1,\nA,win,,0.1,")
    problems = pickle.loads(pickle.dumps(caught.value)).problems
    assert [row for row, _ in problems] == list(range(4, 4 + len(BAD_ROWS)))
    for (_, cause), expected in zip(problems, BAD_ROWS.values(), strict=True):
        assert expected in cause


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "has the headings"),
        (CLEAN.replace("upper", "upper (5%)"), "row 1: no column is headed 'upper'"),
        (CLEAN.replace("given", "condition"), "'condition' would be ignored"),
        (CLEAN.replace("given", "givn"), "'givn' would be ignored"),
        (CLEAN.replace("given", "lower"), "two columns"),
        (CLEAN.replace("Maître,win,", '"Maître,win,'), "row 4: a cell's quotes"),
        ("event,lower,upper\nwin,0.2,", "no variable is declared"),
        ('event,lower,upper\nx: 0 .. inf,,\nE(x),"1,500",', "1,500 is ambiguous"),
        ("event;lower;upper\nx: 0 .. inf;;\nx < 1.125;0,5;", "1.125 is ambiguous"),
    ],
)
def test_faults_of_the_whole_sheet(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_the_other_bounds_settle_the_decimal_mark(read):
    sheet = "event;lower;upper\nx: 0 .. inf;;\nx < 5;{};\nE(x);1,250;1.500"
    for hint, bounds in ("0,5", (1.25, 1500)), ("0.5", (1250, 1.5)):
        mean = read(sheet.format(hint))[1]
        assert (mean.lower, mean.upper) == bounds


def test_crossed_bounds_are_a_conflict(read):
    assert read(HEAD + "A,draw,,0.1,\nA,win,,0.6,0.4").check().to_dict()["conflict"] == [5]


def test_quantiles_of_a_lifetime(read):
    rows = "".join(f"T <= {t},{p},{p}\n" for t, p in [(1000, "5%"), (5000, "50%"), (20000, "95%")])
    beliefs = read("event,lower,upper\nT: 0 .. inf,,\n" + rows, exact=True)
    life = beliefs.space["T"]
    assert tuple(beliefs.natural_extension(life)) == (3700, math.inf)
    assert tuple(beliefs.natural_extension(life <= 8760)) == (Fraction(1, 2), Fraction(19, 20))


def test_labels_and_other_columns_are_kept(read):
    text = "event,lower,upper,label,Source,,Source\nx: 1 | 2,,,,,,\n2,0.5,,Likely,log,aside,memo"
    (statement,) = read(text)
    assert statement.label == "Likely"
    assert statement.columns == {
        "Source": "log",
        "(column F)": "aside",
        "Source (column G)": "memo",
    }


def test_a_space_in_place_of_declarations(read, tmp_path):
    read("event,lower,upper\na,0.1,", space=["a", "b"]).write(tmp_path / "whole.csv")
    assert said(Assessments.read(tmp_path / "whole.csv")) == [(None, "P(a) >= 0.1")]


def test_workbooks(tmp_path):
    book = workbook("Title\n\n" + CLEAN)
    sheet = book.active
    sheet["D6"], sheet["E6"], sheet["D7"], sheet["E8"] = 1 - 0.8, 0.5, 0.625, 1 / 3
    sheet["D7"].number_format = "0%"
    sheet["XFD200000"].number_format = "0%"
    sheet.merge_cells("A1:E1")
    sheet.merge_cells("A6:A7")
    book.create_sheet("Notes", 0).append(["event", "venue"])
    beliefs = Assessments.read(saved(book, tmp_path))
    assert said(beliefs) == READ
    assert [statement.row for statement in beliefs] == [6, 7, 8]


def test_several_worksheets_need_a_choice(tmp_path):
    book = workbook()
    book.copy_worksheet(book.active).title = "Round 2"
    book["Round 2"]["D4"] = 0.3
    path = saved(book, tmp_path)
    for wrong in None, "Round 3":
        with pytest.raises(ValueError, match="which worksheet to read: 'Sheet', 'Round 2'"):
            Assessments.read(path, worksheet=wrong)
    assert Assessments.read(path, worksheet="Round 2")[0].lower == Fraction(3, 10)


def test_bad_cells_of_a_workbook(tmp_path):
    book = workbook()
    book.active["D4"], book.active["D5"] = datetime.datetime(2027, 1, 4), "=1-E4"
    book.active["E6"] = True
    with pytest.raises(SheetError, match=r"row 4.*is a date.*\nrow 5.*formula.*\nrow 6.*'True'"):
        Assessments.read(saved(book, tmp_path))


@pytest.mark.parametrize("seed", [*seeds(3), 99, 196])
def test_damaged_files_give_value_errors(seed, tmp_path, read):
    rng = random.Random(seed)

    def damaged(data):
        at = rng.randrange(len(data))
        piece = rng.choice([rng.randbytes(1), data[rng.randrange(len(data)) :][:5], b""])
        return data[:at] + piece + data[at + rng.randrange(4) :]

    with zipfile.ZipFile(saved(workbook(), tmp_path)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    contents = [damaged(damaged((EXAMPLES / "match.csv").read_bytes())) for _ in range(40)]
    contents += [damaged((tmp_path / "sheet.xlsx").read_bytes()) for _ in range(5)]
    for victim in parts:
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, damaged(part) if name == victim else part)
        contents.append(data.getvalue())
    refused = 0
    for content in contents:
        try:
            read(content)
        except (ValueError, TooLargeError):  # damage to an archive's header can claim any size
            refused += 1
    assert refused


def test_limits_on_size(read, tmp_path):
    with pytest.raises(TooLargeError, match="10,000,000 bytes"):
        read(b" " * (files.MAX_SHEET_BYTES + 1))
    with pytest.raises(TooLargeError, match="100,000 rows"):
        read(HEAD + "\n" * files.MAX_SHEET_ROWS)
    with pytest.raises(TooLargeError, match="256 columns"):
        read(CLEAN.replace("upper", "upper" + ",note" * 300))
    with pytest.raises(SheetError, match="stopped after 1,000 faults"):
        read(HEAD + "A,win,,90,\n" * 5000)
    with zipfile.ZipFile(path := tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (files.MAX_UNZIPPED + 1))
    with pytest.raises(TooLargeError, match="unzipped"):
        Assessments.read(path)


def test_data_frames():
    frame = pd.read_csv(io.StringIO(CLEAN))
    for variant in frame, frame.set_index("expert"), frame.convert_dtypes():
        beliefs = Assessments.from_frame(variant)
        assert said(beliefs) == READ
        assert beliefs[0].row == 4
    frame = pd.DataFrame({"event": ["a", "b"], "lower": [0.1, None], "upper": [None, 0.7]})
    narrow = frame.astype({"lower": "float32", "upper": "Float32"})
    beliefs = Assessments.from_frame(narrow, space=Space(["a", "b"]))
    assert list(map(str, beliefs)) == ["P(a) >= 0.1", "P(b) <= 0.7"]
    with pytest.raises(TypeError, match="DataFrame"):
        Assessments.from_frame([1])
