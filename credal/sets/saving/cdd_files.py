"""The text formats of cddlib and lrs: `.ine` for inequalities `b + A p >= 0`, `.ext` for points.

A file has a matrix between `begin` and `end`. Titles and keywords stand around it in free format.
"""

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from credal.common.files import replacing
from credal.errors import TooLargeError
from credal.queries.enumeration import halfspaces, vertices
from credal.representations.base import Representation
from credal_solvers.arithmetic.rationals import Array, floats, fractions

MAX_FILE_BYTES = 50_000_000
CDD_NUMBER = re.compile(r"[-+]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?)", re.I)
# cddlib in floating point prints ten digits, in this form.
PRINTED_FLOAT, PRINTING_ERROR = re.compile(r"\d\.\d{9}E[-+]\d\d"), 2e-9
# lrs writes stars for the number of rows, which it does not know yet. These are not a comment.
SIZE_LINE = r"(\d+|\*+)\s+(\d+)\s+(?:integer|rational|real)\b"
COMMENT = re.compile(rf"(?<!\S)(?!{SIZE_LINE})[*#].*", re.I)
BEGIN_LINE = re.compile(rf"(?<!\S)begin\s+{SIZE_LINE}", re.I)
END_LINE = re.compile(r"(?<!\S)end\b", re.I)
# What lrs prints among the rows under `printcobasis`, `incidence` and `printslack`.
LRS_NOTE = re.compile(r"^(?:[VF]#\d|slack ineq:).*", re.M)
# What it prints when an option has kept it from listing every row.
LRS_STOPPED = re.compile(
    r"^\*(?:maxoutput|Maximum number of output|m..depth|[Tt]ree truncated|truncate|restart V#"
    r"|(?:Lower|Upper) bound on objective).*",
    re.M,
)
# cddlib has three names for the list of equalities. Followed by a word, they belong to a title.
LINEARITY = re.compile(r"(?<!\S)(linearity|equality|partial_enum\w*)\b[\s:,]*+(?![^\W\d]|\Z)", re.I)
LIST_ITEM = re.compile(r"[\s,]*(\d+)(?![\w/]|\.\d)")


def write(one: Representation, path: Any, seconds: float) -> None:
    """Write the vertices or the inequalities, with those of the simplex, as the suffix asks."""
    path, n = Path(path), one.n
    if path.suffix.lower() == ".ext":
        points = vertices(one, True, seconds)
        header, rows = ["V-representation"], [[1, *point] for point in points]
    elif path.suffix.lower() == ".ine":
        gambles, lower = halfspaces(one, True, seconds)
        rows = [
            [-1] + [1] * n,
            *np.eye(n, n + 1, 1, dtype=int),
            *np.column_stack([-lower, gambles]),
        ]
        header = ["H-representation", "linearity 1 1"]
    else:
        raise ValueError(
            f"path must end in .ine (halfspaces) or .ext (vertices), not {path.name!r}"
        )
    body = [" ".join(map(str, row)) for row in rows]
    with replacing(path) as draft:
        draft.write_text(
            "\n".join([*header, "begin", f"{len(rows)} {n + 1} rational", *body, "end", ""])
        )


def read(path: Any) -> tuple[Array, tuple[Array, Array] | None]:
    """A file's points and None, or else its gambles and their lower and upper bounds."""
    from charset_normalizer import from_path

    path = Path(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TooLargeError(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB")
    decoded = from_path(path, cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=np.inf).best()
    text = "\n".join(str(decoded).splitlines())
    before, table, after = _sections(path, text)
    linear = _linearity(path, before, len(table)) | _linearity(path, after, len(table))
    if _lists_points(path, before, table, after):
        if not len(table):
            raise ValueError(f"{path} lists no points")
        if linear.any() or (table[:, 0] <= 0).any():
            raise ValueError(f"{path} holds a ray or a line, but a set of distributions is bounded")
        return table[:, 1:] / table[:, :1], None
    if PRINTED_FLOAT.search(text):
        needed = ~_restates_the_total(table, linear)
        table, linear = table[needed], linear[needed]
    lower = -table[:, 0]
    return table[:, 1:], (lower, np.where(linear, lower, np.inf))


def _sections(path: Path, content: str) -> tuple[str, Array, str]:
    """The text before the matrix, the matrix, and the text after it, all without comments."""
    text = COMMENT.sub("", LRS_NOTE.sub("", content))
    begin = BEGIN_LINE.search(text)
    if not begin or not (end := END_LINE.search(text, begin.end())):
        raise ValueError(
            f"{path} is not a cdd file: it needs `begin`, `ROWS COLUMNS rational`, rows and `end`"
        )
    # When its integers overflow, lrs leaves a matrix unfinished and starts again.
    while not begin[1].isdecimal() and (again := BEGIN_LINE.search(text, begin.end(), end.start())):
        begin = again
    if BEGIN_LINE.search(text, begin.end()):
        raise ValueError(f"{path} holds more than one matrix: keep the one to be read")
    if not begin[1].isdecimal() and (stopped := LRS_STOPPED.search(content)):
        raise ValueError(
            f"{path} may lack rows, as lrs made only a part of its search: {stopped[0]}"
        )
    table = _table(path, text[begin.end() : end.start()].split(), begin[1], int(begin[2]))
    return text[: begin.start()], table, text[end.end() :]


def _table(path: Path, words: list[str], height: str, width: int) -> Array:
    numbers = {}
    for word in dict.fromkeys(words):
        if not CDD_NUMBER.fullmatch(word):
            row = words.index(word) // max(width, 1) + 1
            raise ValueError(f"{path}: {word!r} in row {row} is not a number")
        numbers[word] = Fraction(word)
    if (
        width < 2
        or len(words) % width
        or (height.isdecimal() and int(height) * width != len(words))
    ):
        raise ValueError(
            f"{path} announces {height} rows of {width} numbers, but holds {len(words)} numbers"
        )
    return fractions(np.array([numbers[word] for word in words], object)).reshape(-1, width)


def _lists_points(path: Path, before: str, table: Array, after: str) -> bool:
    """Whether the rows are points. The last keyword decides, and without one the file's suffix."""
    *earlier, last = re.split(r"(?<!\S)([hv])-representation", before.lower())
    options = f"{last}\n{after.lower()}"
    if "hull" in map(str.strip, options.splitlines()):
        return True
    # The programs disagree on these words in a sentence, or after `end`. They count here if no
    # entry is negative, because such rows would say nothing as inequalities.
    mentioned = {"hull", "v-representation"} & set(options.split())
    if mentioned and len(table) and (table >= 0).all() and table[:, 0].all():
        return True
    return earlier[-1] == "v" if earlier else path.suffix.lower() == ".ext"


def _linearity(path: Path, options: str, height: int) -> Array:
    """A mask of the rows that are equalities. As in cddlib, several lists add up."""
    linear = np.zeros(height, bool)
    for keyword in LINEARITY.finditer(options):
        count, *rows = _counted_list(options, keyword.end()) or [-1]
        if count == len(rows) and all(0 < row <= height for row in rows):
            linear[np.array(rows, int) - 1] = True
        elif keyword[1].lower() != "equality" or (rows and keyword[1].islower()):  # else a title
            raise ValueError(
                f"{path}: `{keyword[1]}` must give a count and then that many row numbers, "
                f"from 1 to {height}"
            )
    return linear


def _restates_the_total(table: Array, linear: Array) -> Array:
    """A mask of one equality that, but for rounding, follows from the rest and `sum(p) = 1`.

    cddlib mixes the total into the other equalities. Once they are rounded, they contradict it, or
    cut away most of the set. The mask is empty if the equalities do not imply the total.
    """
    repeated, rows = np.zeros(len(table), bool), floats(table[linear])
    total = np.append(-1, np.ones(table.shape[1] - 1))
    if len(rows) and np.isfinite(rows).all():
        weights = np.linalg.lstsq(rows.T, total)[0]
        if (abs(weights @ rows - total) <= PRINTING_ERROR * (abs(weights) @ abs(rows))).all():
            repeated[np.flatnonzero(linear)[abs(weights * rows[:, 0]).argmax()]] = True
    return repeated


def _counted_list(text: str, start: int) -> list[int]:
    """A count and the whole numbers after it. The next line is read only if some are missing."""
    numbers: list[int] = []
    while item := LIST_ITEM.match(text, start):
        if numbers and len(numbers) > numbers[0] and "\n" in item[0]:
            break
        numbers.append(int(item[1]))
        start = item.end()
    return numbers
