"""Intervals, sweeps, independence tables and plausibility contours."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from credal.idm import IDM, CellBounds, Sweep
from credal.im import ContinuousResult, Result
from credal.interval import Interval
from credal.plot.canvas import GUIDE, axes, band, short_ticks, text
from credal.plot.models import ONE_SET, one_set, wrong_kind
from credal.sets.base import Possibility
from credal_solvers.arithmetic.rationals import Array

# A heat map with more cells than this shows colours alone, without the numbers.
MAX_ANNOTATED_CELLS = 150


def intervals(bounds: Any, labels: Any = None, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw intervals one above the other. An arrow at the edge marks an infinite end.

    Args:
        bounds: An `Interval` of arrays, a list of them, or a mapping from name to `Interval`.
            One `CredalSet`, `Assessments`, an `IDM` or an inferential model's `Result` gives each
            outcome's probability.
        labels: A name for each interval. By default those that come with the bounds.
        ax: Where to draw. By default a new figure.
        style: Matplotlib keywords for the bars.

    Returns:
        The axes.

    Examples:
        >>> from credal import CredalSet, plot
        >>> m = CredalSet.contamination([0.7, 0.3], 0.1, space=["dry", "wet"])
        >>> [label.get_text() for label in plot.intervals(m).get_yticklabels()]
        ['dry', 'wet']
    """
    ends, own = _labelled_ends(bounds)
    rows, labels = np.arange(ends.shape[1]), list(own if labels is None else labels)
    if len(labels) != len(rows):
        raise ValueError(f"there are {len(rows)} intervals, but {len(labels)} labels")
    ax, shown = axes(ax), _within_view(ends)
    colour = style.pop("color", f"C{len(ax.collections)}")
    ax.hlines(rows, *shown, **{"color": colour, "linewidth": 3} | style)
    for marker, where in [("|", np.isfinite(ends)), ("<", ends == -np.inf), (">", ends == np.inf)]:
        ax.plot(
            shown[where], where.nonzero()[1], marker, color=colour, markersize=9, markeredgewidth=2
        )
    ax.set_yticks(rows, map(text, labels))
    ax.set_ylim(len(rows) - 0.5, -0.5)
    short_ticks(ax)
    return ax


def _labelled_ends(bounds: Any) -> tuple[Array, Any]:
    """A row of lower ends above a row of upper ends, and a label for each column."""
    if isinstance(bounds, IDM):
        bounds = bounds.bounds()
    if isinstance(bounds, Interval):
        ends = np.array([np.ravel(end) for end in bounds], float)
        if isinstance(bounds, CellBounds):
            return ends, bounds.space.labels
        given = [axis for axis in bounds.axes if axis is not None]
        if 0 < len(given) == np.ndim(bounds.lower):
            return ends, product(*given)
        return ends, range(ends.shape[1])
    if isinstance(bounds, Mapping | list):
        named = bounds if isinstance(bounds, Mapping) else dict(enumerate(bounds))
        if named and all(np.shape(pair) == (2,) for pair in named.values()):
            return np.array([list(pair) for pair in named.values()], float).T, named
        raise ValueError("each entry of bounds must be an Interval of two numbers")
    model = one_set(bounds, "intervals", f"an Interval, a list or mapping of them, {ONE_SET}")
    if model.space.continuous or not model.space.listable:
        raise ValueError(
            "these outcomes cannot be listed: take a marginal on finite variables, give the bounds "
            "of some events, or use plot.pbox for a continuous variable"
        )
    return np.array(list(model.bounds()), float), model.space.labels


def sweep(result: Sweep, *, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw an interval against the prior strength `s`, and mark where the conclusion changes.

    Args:
        result: What `IDM.sweep` returned.
        ax: Where to draw. By default a new figure.
        style: Matplotlib keywords for the two curves.

    Returns:
        The axes.

    Examples:
        >>> from credal import plot
        >>> from credal.idm import IDM
        >>> plot.sweep(IDM({"cured": 9, "ill": 3}).sweep({"cured"})).get_xlabel()
        's'
    """
    if not isinstance(result, Sweep):
        raise wrong_kind("sweep", "what IDM.sweep returns", result)
    ax, ends = axes(ax), np.array(list(result.interval))
    shown = _within_view(ends)
    colour = band(ax, result.s, shown, np.isfinite(ends), style, marker="o", markersize=3)
    for marker, where in [("v", ends == -np.inf), ("^", ends == np.inf)]:
        ax.plot(result.s[where.nonzero()[1]], shown[where], marker, color=colour)
    if result.null is not None:
        ax.axhline(result.null, **GUIDE)
    for s in result.changes:
        ax.axvline(s, **GUIDE)
        # Below the row of arrows that marks infinite ends.
        ax.annotate(f" s = {s:.3g}", (s, 0.92), xycoords=ax.get_xaxis_transform(), va="top")
    ax.set_xscale("log" if result.s[-1] > 30 * result.s[0] else "linear")
    ax.set(xlabel="s", ylabel=text(result.description))
    return ax


def independence(table: CellBounds | IDM, *, ax: Axes | None = None) -> Axes:
    """Draw the table of `IDM.independence` as a heat map.

    A cell has the colour of its end nearest to zero, so it is white unless all priors agree on
    the sign. It is hatched if an end is infinite.

    Args:
        table: The bounds for each cell of a two-way table, or the IDM to find them from.
        ax: Where to draw. By default a new figure.

    Returns:
        The axes.

    Examples:
        >>> from credal import plot
        >>> from credal.idm import IDM
        >>> plot.independence(IDM([[30, 10], [20, 40]]).independence()).get_xlabel()
        'column'
    """
    table = table.independence() if isinstance(table, IDM) else table
    if not isinstance(table, CellBounds):
        raise wrong_kind("independence", "an IDM, or what its independence() returns", table)
    if np.ndim(table.lower) != 2:
        raise ValueError(f"table must have two axes, not shape {np.shape(table.lower)}")

    ax, sure = axes(ax), np.clip(0, table.lower, table.upper)
    limit = abs(sure[np.isfinite(sure)]).max(initial=0) or 1
    image = ax.imshow(
        sure.clip(-limit, limit), cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto"
    )
    ax.figure.colorbar(image, ax=ax, label="log(row × column / cell), nearest to 0")  # noqa: RUF001
    for row, column in np.argwhere(np.isinf(table.lower) | np.isinf(table.upper)):
        ax.add_patch(
            Rectangle(
                (column - 0.5, row - 0.5),
                1,
                1,
                fill=False,
                hatch="//",
                edgecolor="0.8",
                linewidth=0,
            )
        )
    for (row, column), value in np.ndenumerate(sure) if sure.size <= MAX_ANNOTATED_CELLS else ():
        words = "\n".join(f"{end[row, column]:.2f}".replace("inf", "∞") for end in table)
        colour = "white" if abs(value) > 0.6 * limit else "black"
        ax.text(column, row, words, ha="center", va="center", fontsize="small", color=colour)
    for axis, (name, labels) in zip((ax.yaxis, ax.xaxis), table.labels.items(), strict=True):
        axis.set_label_text(text(name))
        if len(labels) <= 30:
            axis.set_ticks(range(len(labels)), map(text, labels))
    return ax


def contour(
    result: Result | ContinuousResult | Possibility,
    level: float | None = 0.95,
    *,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw an inferential model's plausibility contour, and a plausibility region.

    Args:
        result: What an inferential model returned, or a set from `from_possibility`.
        level: The level of the region, which is marked at the height `1 - level`. None omits it.
        ax: Where to draw. By default a new figure.
        style: Matplotlib keywords for the curve.

    Returns:
        The axes.

    Examples:
        >>> from credal import im, plot
        >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
        >>> plot.contour(model.observe(2)).get_ylabel()
        'plausibility'
    """
    if isinstance(result, Possibility):
        result = Result(one_set(result, "contour").space, result.contour.astype(float))
    if not isinstance(result, Result | ContinuousResult):
        raise wrong_kind("contour", "an inferential model's result or a possibility set", result)
    region = None if level is None else result.region(level)
    ax = axes(ax)
    x: Array
    if not isinstance(result, Result):
        # Heavy tails make the span long, so the peak gets points of its own.
        peak: Array = np.clip(np.ravel(result.region(0.8))[[0, -1]], *result.span)
        x = np.union1d(np.linspace(*result.span, 600), np.linspace(peak[0], peak[1], 101))
        y, error = result(x), np.zeros(len(x))
    elif result.ordered:
        order = np.argsort(result.grid)
        x, y, error = result.grid[order], result.contour[order], result.error[order]
    else:
        x, y, error = np.arange(len(result.space)), result.contour, result.error
        ax.set_xticks(x, map(text, result.grid))
        style = {"marker": "o", "linestyle": ""} | style
    (line,) = ax.plot(x, y, **style)
    if error.any():
        ax.fill_between(x, y - error, y + error, color=line.get_color(), alpha=0.2, linewidth=0)
    if level is not None:
        ax.axhline(1 - level, **GUIDE)
        for piece in region if isinstance(region, list) else ():
            ax.plot(
                np.clip(piece, x[0], x[-1]),
                [1 - level] * 2,
                color=line.get_color(),
                linewidth=3,
                alpha=0.6,
            )
            for marker, end, edge in zip("<>", piece, x[[0, -1]], strict=True):
                if abs(end) == np.inf:
                    ax.plot(edge, 1 - level, marker, color=line.get_color())
    ax.set(xlabel=text(result.name), ylabel="plausibility", ylim=(0, 1.03))
    short_ticks(ax)
    return ax


def _within_view(ends: Array) -> Array:
    """The ends, with infinite ones moved to just beyond the finite ones."""
    finite = ends[np.isfinite(ends)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    margin = 0.2 * (high - low or 1)
    return ends.clip(low - margin, high + margin)
