"""How a notebook shows a set: a small table of bounds, worked out within about a second."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from credal.common.wording import printable
from credal.errors import CredalError
from credal.representations.base import Representation
from credal.sets.labelled import Labelled
from credal.spaces.space import Space
from credal_solvers.runtime.deadline import Deadline

# A notebook shows this many outcomes, sets of a batch, and characters of a label.
OUTCOMES, SETS, CHARACTERS = 12, 6, 60
# No further bound is started after this time.
SECONDS = 1.0
# A set shows no bounds if each would handle more numbers than this. The three limits are for one
# formula on floats that bounds all outcomes, for any other closed form, and for an LP.
FORMULA_WIDTH, ITERATED_WIDTH, LP_WIDTH = 2**21, 2**14, 2**9

Row = list[str]


class Displayed(Labelled):
    """The display of a `CredalSet`."""

    def _repr_html_(self) -> str:
        """The bounds on the first few outcomes, for the first few sets of a batch."""
        space, count, deadline = self.space, math.prod(self.shape), Deadline(SECONDS)
        places = [np.unravel_index(k, self.shape) for k in range(min(count, SETS))]
        labels = _first_labels(space)
        sets = (self.representation.take(at) if at else self.representation for at in places)
        columns = [_column(one, len(labels), deadline) for one in sets]
        heading = [", ".join(space.variables), *map(self._set_name, places)]
        rows = [[str(label), *cells] for label, *cells in zip(labels, *columns, strict=True)]
        whole = len(labels) == len(space) and len(places) == count and all(map(all, columns))
        return _page(repr(self), heading, rows if any(map(any, columns)) else [], whole)

    def _set_name(self, at: tuple[Any, ...]) -> str:
        """The heading for one set of the batch: its position, or its label on the last axis."""
        names = list(at) if self.index is None else [*at[:-1], self.index[at[-1]]]
        return ", ".join(map(str, names)) or "probability"


def _first_labels(space: Space) -> list[Any]:
    if len(space.variables) == 1:
        return list(space.labels[:OUTCOMES])
    return list(space.outcomes.take(np.arange(min(len(space), OUTCOMES))).labels())


def _column(one: Representation, count: int, deadline: Deadline) -> list[str]:
    """The bounds on one set's first outcomes. A cell is blank if it would take too long."""

    def by_itself(outcome: int) -> str:
        f = np.eye(1, one.n, outcome)[0]
        return _band(one.minimise(f)[0], -one.minimise(-f)[0])

    cells: list[str] = []
    if one.traits.closed_form and one.quick_outcome_bounds and not one.exact:
        if one.width <= FORMULA_WIDTH and deadline.left:
            lower, upper = (one.outcome_bounds(sign, False, None)[:count] for sign in (1, -1))
            cells = list(map(_band, lower, upper))
    elif one.width <= (ITERATED_WIDTH if one.traits.closed_form else LP_WIDTH):
        cells = list(_answers(by_itself, range(count), deadline))
    return cells + [""] * (count - len(cells))


def variables_page(m: Any, space: Space) -> str:
    """For a model that lists no outcomes, the bounds on the first few values of its variables."""
    deadline, asked = Deadline(SECONDS), list(islice(_questions(space), OUTCOMES + 1))

    def enclosed(f: Any) -> str:
        found = m.enclose(f, deadline.left / 4)
        # Quantiles alone leave a mean unbounded, and then the median says more.
        if found.closed and found.outer.imprecision == math.inf:
            return f"{_band(*found.outer)}, median {_band(*m.quantile(f, 0.5))}"
        return "within " * (not found.closed) + _band(*found.outer)

    cells = _answers(enclosed, [f for _, f in asked[:OUTCOMES]], deadline)
    rows = [[name, cell] for (name, _), cell in zip(asked, cells, strict=False)]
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


def _answers(
    ask: Callable[[Any], str], questions: Iterable[Any], deadline: Deadline
) -> Iterator[str]:
    """The answers that there is time for. One that the model refuses is left blank."""
    for question in questions:
        if not deadline.left:
            return
        try:
            yield ask(question)
        except (CredalError, ValueError):
            yield ""


def _band(lower: Any, upper: Any) -> str:
    """Four digits, or more where those would show a range as a point, or a doubt as certainty."""

    def shown(digits: int) -> list[str]:
        return [f"{float(end) + 0:.{digits}g}" for end in (lower, upper)]

    def distinct(digits: int) -> int:
        """How many of the two ends and 1 can be told apart."""
        return len({"1", *shown(digits)})

    digits = next(digits for digits in range(4, 10) if distinct(digits) >= distinct(9))
    return f"[{', '.join(shown(digits))}]"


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
    import html

    return html.escape(printable(text))
