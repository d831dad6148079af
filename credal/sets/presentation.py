"""A set outside the program: saved in a file, or shown in a notebook."""

import html
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from credal.common.wording import printable
from credal.errors import CredalError
from credal.representations.base import Representation
from credal.sets.labelled import Labelled
from credal.sets.saving import document
from credal.spaces.space import Space
from credal_solvers.runtime.deadline import Deadline

# A notebook shows this many outcomes, sets of a batch, and characters of a label.
OUTCOMES, SETS, CHARACTERS = 12, 6, 60
# No further bound is started after this time.
SECONDS = 1.0
# Nothing is worked out if one bound handles more numbers than this: in one formula on floats, in
# an iteration or in fractions, or in an LP.
FORMULA_WIDTH, ITERATED_WIDTH, LP_WIDTH = 2**21, 2**14, 2**9

Row = list[str]


class Presented(Labelled):
    """The saving and the display of a `CredalSet`."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the set, with its labels and exact numbers, as JSON for `credal.load`.

        Args:
            path: The file. A failure leaves any old one whole.

        Raises:
            TypeError: For a label that JSON cannot hold, such as an object of your own class.

        Examples:
            >>> import credal
            >>> credal.CredalSet.from_intervals(["1/3", "1/2"], 1, exact=True).save("set.json")
            >>> credal.load("set.json").bounds({0})
            Interval(1/3, 1/2)
        """
        document.write(self, path)

    def _repr_html_(self) -> str:
        """The bounds on the first few outcomes, for the first few sets of a batch."""
        space, count, deadline = self.space, math.prod(self.shape), Deadline(SECONDS)
        places = [np.unravel_index(k, self.shape) for k in range(min(count, SETS))]
        labels = _first_labels(space)

        def columns() -> Iterator[Row]:
            for at in places:
                one = self.representation.take(at) if at else self.representation
                yield list(_attempted(_outcome_bounds(one, len(labels)), deadline))

        found = [[*column, *[""] * (len(labels) - len(column))] for column in columns()]
        heading = [", ".join(space.variables), *(self._row_name(at) for at in places)]
        rows = [[str(label), *cells] for label, *cells in zip(labels, *found, strict=True)]
        whole = len(labels) == len(space) and len(places) == count and all(map(all, found))
        return _page(repr(self), heading, rows if any(map(any, found)) else [], whole)

    def _row_name(self, at: tuple[Any, ...]) -> str:
        names = list(at) if self.index is None else [*at[:-1], self.index[at[-1]]]
        return ", ".join(map(str, names)) or "probability"


def _first_labels(space: Space) -> list[Any]:
    if len(space.variables) == 1:
        return list(space.labels[:OUTCOMES])
    return list(space.outcomes.take(np.arange(min(len(space), OUTCOMES))).labels())


def _outcome_bounds(one: Representation, count: int) -> Iterator[Callable[[], str]]:
    """A job for each of one set's first outcomes, unless even one would be slow."""
    formula = one.traits.closed_form
    if formula and one.quick_outcome_bounds and not one.exact:
        if one.width <= FORMULA_WIDTH:
            ends = cache(lambda sign: one.outcome_bounds(sign, False, None))
            yield from (
                partial(lambda at: _band(ends(1)[at], ends(-1)[at]), at) for at in range(count)
            )
    elif one.width <= (ITERATED_WIDTH if formula else LP_WIDTH):
        units = (np.eye(1, one.n, at)[0] for at in range(count))
        yield from (
            partial(lambda f: _band(one.minimise(f)[0], -one.minimise(-f)[0]), f) for f in units
        )


def variables_page(m: Any, space: Space) -> str:
    """For a model that lists no outcomes, the bounds on the first few values of its variables."""
    deadline, asked = Deadline(SECONDS), list(islice(_questions(space), OUTCOMES + 1))

    def enclosed(f: Any) -> str:
        found = m.enclose(f, deadline.left / 4)
        if found.closed and found.outer.imprecision == math.inf:  # as in any study of quantiles
            return f"{_band(*found.outer)}, median {_band(*m.quantile(f, 0.5))}"
        return "within " * (not found.closed) + _band(*found.outer)

    jobs = (partial(enclosed, f) for _, f in asked[:OUTCOMES])
    rows = [
        [name, cell] for (name, _), cell in zip(asked, _attempted(jobs, deadline), strict=False)
    ]
    return _page(repr(m), ["", "bounds"], rows, len(rows) == len(asked) and all(map(all, rows)))


def _questions(space: Space) -> Iterator[tuple[str, Any]]:
    """The mean of a continuous variable, "yes" for a yes/no one, and each value of any other."""
    for variable in map(space.__getitem__, space.variables):
        if variable.continuous:
            yield f"E({variable.name})", variable
        else:
            yes = variable.yes_code
            for value in variable.values if yes is None else [variable.values[yes]]:
                yield f"P({variable.name} = {value})", variable == value


def _attempted(jobs: Iterable[Callable[[], str]], deadline: Deadline) -> Iterator[str]:
    """The answers that there is time for. One that the model refuses is left blank."""
    for job in jobs:
        if not deadline.left:
            return
        try:
            yield job()
        except (CredalError, ValueError):
            yield ""


def _band(lower: Any, upper: Any) -> str:
    """Four digits, or more where those would show a range as a point, or a doubt as certainty."""

    def shown(digits: int) -> list[str]:
        return [f"{float(end) + 0:.{digits}g}" for end in (lower, upper)]

    def distinct(digits: int) -> int:
        return len({"1", *shown(digits)})

    return "[{}, {}]".format(*shown(next(d for d in range(4, 10) if distinct(d) >= distinct(9))))


def _page(title: str, heading: Row, rows: list[Row], whole: bool) -> str:
    def line(cells: Row, tag: str) -> str:
        texts = (cell if len(cell) <= CHARACTERS else cell[:CHARACTERS] + "..." for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{_text(text)}</{tag}>" for text in texts) + "</tr>"

    body = "".join(line(row, "td") for row in rows)
    head = f"<thead>{line(heading, 'th')}</thead>"
    table = f'<table style="white-space: nowrap">{head}<tbody>{body}</tbody></table>'
    note = "<p>Not all is shown: use <code>bounds</code>.</p>" * (not whole)
    # These classes keep MathJax from typesetting a label that has dollar signs.
    start = f'<div class="tex2jax_ignore mathjax_ignore"><p><code>{_text(title)}</code></p>'
    return f"{start}{table * bool(rows)}{note}</div>"


def _text(text: str) -> str:
    return html.escape(printable(text))
