"""A line for each question, as an object, as text, as a sheet and as a page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from credal.assessments.reporting.figures import digits_for, figure, level_name
from credal.assessments.reporting.html import summary_page
from credal.assessments.reporting.pooled import (
    CONFLICT,
    Pooled,
    levels_of,
    pooled_answers,
    remark_on,
)
from credal.assessments.reporting.questions import Question, questions_of
from credal.assessments.sheets.bounds import SIDES
from credal.assessments.sheets.writer import write_table
from credal.common.phrases import aligned
from credal.common.wording import printable
from credal.interval import Interval

POOLS = {
    "equal": "the equal pool",
    "hull": "the hull",
    "maximal": "the hull of the maximal groups",
    "conjunction": "the conjunction",
}


@dataclass(frozen=True, repr=False)
class Summary:
    """The bounds on each question, in a pool of those who answered it. Print it, or `write` it.

    Attributes:
        questions: A `Pooled` for each, in the sheet's order. `summary[name]` finds one.
        pool: The pool, in words.
        levels: Those of the quantiles: a table's own and the median, or else 0.05, 0.5 and 0.95.
        assessments: What was summarised.

    Examples:
        >>> from credal import Assessments, P
        >>> said = {"Ann": [P({"a"}) == 0.25], "Bo": [P({"a"}).between(0.5, 0.75)]}
        >>> print(summarise(Assessments(["a", "b"], said)))
        question  answered  bounds
        a         2         [0.375, 0.5]
        Each line is the equal pool of those who answered.
    """

    questions: tuple[Pooled, ...]
    pool: str
    levels: tuple[float, ...]
    assessments: Any = field(compare=False)
    _asked: Sequence[Question] = field(compare=False)

    def __getitem__(self, question: str) -> Pooled:
        return {line.question: line for line in self.questions}[question]

    def __iter__(self) -> Iterator[Pooled]:
        return iter(self.questions)

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain data.

        Returns:
            `pool`, and a dictionary for each of the `questions`. Bounds are pairs, or None.

        Examples:
            >>> from credal import Assessments, P
            >>> summary = summarise(Assessments(["a", "b"], {"Ann": [P({"a"}) >= 0.25]}))
            >>> summary.to_dict()["questions"]
            [{'question': 'a', 'answered': 1, 'experts': ['Ann'], 'bounds': [0.25, 1.0]}]
        """
        return {"pool": self.pool, "questions": list(map(self._plain, self.questions))}

    def to_html(self, title: str = "Assessments") -> str:
        """One self-contained page, with each question's experts and their pool on one axis.

        Args:
            title: The page's heading.

        Returns:
            The page's source.

        Examples:
            >>> from credal import Assessments, P
            >>> "<svg" in summarise(Assessments(["a", "b"], [P({"a"}) >= 0.25])).to_html()
            True
        """
        return self._page(title)

    def write(self, path: str | PathLike[str]) -> None:
        """As a table: xlsx if the name ends so, else CSV. An empty cell is no bound.

        Args:
            path: The file, which is replaced if it exists.

        Examples:
            >>> from tempfile import TemporaryDirectory
            >>> from credal import Assessments, P
            >>> summary = summarise(Assessments(["a", "b"], {"Ann": [P({"a"}) >= 0.25]}))
            >>> with TemporaryDirectory() as folder:
            ...     summary.write(path := Path(folder, "summary.csv"))
            ...     path.read_text().split()
            ['question,answered,lower,upper,remark', 'a,1,0.25,1.0,']
        """
        columns = self._columns
        ends = [f"{name} {end}".removeprefix("bounds ") for name in columns for end in SIDES]
        rows: list[list[Any]] = [["question", "answered", *ends, "remark"]]
        for line in self.questions:
            cells = _cells(line)
            numbers = (end for name in columns for end in _pair(cells.get(name)) or [math.inf] * 2)
            finite = [float(f"{end:.12g}") if math.isfinite(end) else None for end in numbers]
            rows.append([line.question, line.answered, *finite, self._remark(line) or None])
        write_table(rows, Path(path), "Summary")

    def __str__(self) -> str:
        columns = self._columns
        rows = [["question", "answered", *columns, ""]]
        for line in self.questions:
            cells = _cells(line)
            pairs = [_pair(cells.get(name)) or [] for name in columns]
            digits = digits_for((end for pair in pairs for end in pair), 6)
            ends = (", ".join(figure(end, digits) for end in pair) for pair in pairs)
            texts = [text and f"[{text}]" for text in ends]
            remark = printable(self._remark(line))
            rows.append([printable(line.question), str(line.answered), *texts, remark])
        return "\n".join([*aligned(rows), *self._footnotes()])

    def __repr__(self) -> str:
        return f"<Summary of {len(self.questions)} questions in {self.pool}>"

    def _repr_html_(self) -> str:
        return self._page(None)

    def _page(self, title: str | None) -> str:
        return summary_page(self.assessments.check(), self._asked, self.questions, self.pool, title)

    @property
    def _columns(self) -> list[str]:
        kinds = {line.continuous for line in self.questions}
        return ["bounds"] * (False in kinds) + [*map(level_name, self.levels)] * (True in kinds)

    def _footnotes(self) -> Iterator[str]:
        beliefs = self.assessments
        if not beliefs.experts:
            if beliefs.sheet and any(line.remark == CONFLICT for line in self.questions):
                yield "No row names an expert. To pool several, head their column 'expert'."
            return
        yield f"Each line is {self.pool} of those who answered."
        for line, question in zip(self.questions, self._asked, strict=True):
            spoke = () if line.bounds is None else beliefs.answered(question.quantity)
            if others := [printable(name) for name in spoke if name not in line.experts]:
                yield (
                    "That means a row on that very quantity. credal bounds --answered also pools "
                    f"those who\nspoke of its variables, such as {others[0]} for "
                    f"{printable(question.quantity)}."
                )
                return

    def _remark(self, line: Pooled) -> str:
        return remark_on(line, self.assessments.statements)

    def _plain(self, line: Pooled) -> dict[str, Any]:
        found: dict[str, Any] = {
            "question": line.question,
            "answered": line.answered,
            "experts": list(line.experts),
        }
        if line.continuous:
            found["median"] = _pair(line.median)
            found["quantiles"] = {str(p): _pair(line.quantiles.get(p)) for p in self.levels}
        else:
            found["bounds"] = _pair(line.bounds)
        if line.conflict:
            rows = {str(row := self.assessments[at].row or at): row for at in line.conflict}
            found |= {"left_out": list(line.left_out), "conflict": list(rows.values())}
        return found | ({"remark": remark} if (remark := self._remark(line)) else {})


def summarise(beliefs: Any, pool: Any = "equal") -> Summary:
    """The bounds on each question, in a pool of the experts who answered it.

    A question is a continuous variable, which gets bounds on its quantiles
    `inf{x : F(x) >= level}`, or any other quantity that a statement bounds. An expert who
    contradicts themselves in what bears on a question is left out of its pool, and named.

    Args:
        beliefs: Some `Assessments`.
        pool: As for `Assessments.credal_set`.

    Returns:
        A line for each question.

    Examples:
        >>> import pandas as pd
        >>> from credal import Assessments
        >>> rows = [["A", "rise", 10, 30, 80], ["B", "rise", 20, 50, 120]]
        >>> frame = pd.DataFrame(rows, columns=["expert", "question", "5%", "50%", "95%"])
        >>> summarise(Assessments.from_frame(frame))["rise"].median
        Interval(20, 50)
    """
    asked = questions_of(beliefs)
    lines = tuple(pooled_answers(beliefs, asked, pool))
    words = POOLS.get(pool, pool) if isinstance(pool, str) else "the weighted pool"
    return Summary(lines, words, levels_of(beliefs), beliefs, asked)


def _cells(line: Pooled) -> dict[str, Interval | None]:
    return {"bounds": line.bounds} | {level_name(p): ends for p, ends in line.quantiles.items()}


def _pair(bounds: Interval | None) -> list[float] | None:
    return None if bounds is None else list(map(float, bounds))
