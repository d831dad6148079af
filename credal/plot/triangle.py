"""Sets of distributions on three outcomes, drawn in their triangle."""

from collections import deque
from functools import reduce
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from credal.assessments import Assessments, Statement
from credal.plot.canvas import GUIDE, axes, text
from credal.plot.models import one_set
from credal.sets.base import CredalSet
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.geometry.projection import explicit

# Where each outcome's corner lies on the page. A distribution `p` is drawn at `p @ CORNERS`.
CORNERS = np.array([[0.5, 0.75**0.5], [0, 0], [1, 0]])
# A vertex this close to an edge of the outline is left out of it.
INVISIBLE = 1e-9
# An outline with more vertices than this is taken for a curve, and is drawn to this accuracy.
MOST_VERTICES, CURVE_ACCURACY = 100, 1e-4
# For statements: matplotlib's colours, without the set's own and grey. If there are too few, only
# the gravest conflict is coloured and named.
COLOURS = ["C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9"]


def simplex(
    credal_set: Any,
    *,
    constraints: bool = False,
    gamble: Any = None,
    likelihood: Any = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw a set on three outcomes. Each corner is certainty of one of them.

    For `Assessments`, each statement is a shaded band of the distributions that agree with it, as
    in Shum (2021, figure 2.1). The set is where all overlap. If they conflict there is none, and
    the legend marks the statements at fault.

    Args:
        credal_set: One set; `Assessments`; an inferential model's `Result`; or an `IDM`, for the
            next observation.
        constraints: Whether to draw the line of each inequality that a set was stated with.
        gamble: A gamble whose expectation to show by level curves over the set.
        likelihood: With it, the curves are those of the posterior expectation at each prior.
        ax: Where to draw. Several sets can share it.
        style: Matplotlib keywords for the set's polygon.

    Returns:
        The axes.

    Examples:
        >>> from credal import CredalSet, plot
        >>> m = CredalSet.contamination([0.5, 0.3, 0.2], 0.2, space=["win", "draw", "loss"])
        >>> [corner.get_text() for corner in plot.simplex(m, gamble=[3, 1, 0]).texts]
        ['win', 'draw', 'loss']
    """
    if likelihood is not None and gamble is None:
        raise TypeError("likelihood needs gamble, whose posterior expectation is to be drawn")
    if isinstance(beliefs := credal_set, Assessments):
        _check_three(beliefs.space)
        # Level curves need a set, so with a gamble a conflict is an error.
        if gamble is None and not beliefs.avoids_partial_loss():
            return _statements(_frame(ax, beliefs.space), beliefs)
    credal_set = one_set(credal_set, "simplex")
    _check_three(credal_set.space)
    outline, stated = _outline(credal_set), isinstance(beliefs, Assessments)
    rows = explicit(credal_set.representation.polytope.cone) if constraints and not stated else None
    ax = _frame(ax, credal_set.space)
    colour = style.pop("color", f"C{len(ax.patches) - 1}")
    fill = "none" if gamble is not None else (colour, 0.3)
    ax.add_patch(
        Polygon(
            outline @ CORNERS,
            **{"facecolor": fill, "edgecolor": colour, "linewidth": 1.5, "zorder": 3} | style,
        )
    )
    if len(outline) <= MOST_VERTICES:
        ax.plot(*(outline @ CORNERS).T, "o", color=colour, markersize=3.5, zorder=3)
    if stated:
        _statements(ax, beliefs)
    elif rows:
        for row in rows.matrix().dense():
            ax.plot(*(_crossing(row, np.eye(3)) @ CORNERS).T, **GUIDE)
    if gamble is not None:
        _level_curves(ax, credal_set, outline, gamble, likelihood)
    return ax


def _check_three(space: Space) -> None:
    if space.continuous:
        raise ValueError("a triangle shows 3 outcomes, not a continuous variable: use plot.pbox")
    if not space.listable or len(space) != 3:
        count = len(space) if space.listable else "so many"
        raise ValueError(f"a triangle shows 3 outcomes, not {count}: take a marginal first")


def _frame(ax: Axes | None, space: Space) -> Axes:
    """Axes with the triangle and its corners' labels."""
    if (ax := axes(ax)).patches:
        return ax
    ax.add_patch(Polygon(CORNERS, fill=False, edgecolor="0.2"))
    for label, corner, rise in zip(space.labels, CORNERS, (6, -14, -14), strict=True):
        ax.annotate(text(label), corner, (0, rise), textcoords="offset points", ha="center")
    ax.set(xlim=(-0.1, 1.1), ylim=(-0.08, 0.95), aspect="equal")
    ax.set_axis_off()
    return ax


def _statements(ax: Axes, beliefs: Assessments) -> Axes:
    """Draw each statement's bounds as lines, and shade what lies between them."""
    conflicts = () if beliefs.avoids_partial_loss() else beliefs.check().conflicts
    numbered = {at: number for number, own in enumerate(conflicts, 1) for at in own}
    named = range(len(beliefs)) if len(beliefs) <= len(COLOURS) else next(iter(conflicts), ())
    colours = dict(zip(named, COLOURS, strict=False))
    handles, labels = ax.get_legend_handles_labels()
    for at, statement in enumerate(beliefs):
        rows = _half_planes(statement, beliefs.space)
        look: dict[str, Any] = {**GUIDE, "color": "0.8", "zorder": 1}
        if at in colours:
            look |= {"color": colours[at], "zorder": 2}
            look |= {"linestyle": "-", "linewidth": 2} if at in numbered else {"linewidth": 1.2}
            shade = [reduce(_clipped, rows, np.eye(3)) @ CORNERS]
            alpha = 0.08 if conflicts and at not in numbered else 0.18
            ax.add_collection(PolyCollection(shade, color=look["color"], alpha=alpha, linewidth=0))
            handles.append(Line2D([], [], **look))
            words = f"{statement.expert}: " * bool(statement.expert)
            words += statement.label or str(statement)
            if at in numbered:
                words += f"  (conflict {numbered[at]})" if len(conflicts) > 1 else "  (conflict)"
            labels.append(text(words))
        for row in rows:
            ax.plot(*(_crossing(row, np.eye(3)) @ CORNERS).T, **look)
    if handles:
        title = f"{len(beliefs) - len(colours):,} more statements are grey"
        title += f"; there are {len(conflicts)} conflicts in all" * (len(conflicts) > 1)
        ax.legend(
            handles,
            labels,
            title=title if len(colours) < len(beliefs) else None,
            title_fontsize="small",
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            frameon=False,
            fontsize="small",
        )
    return ax


def _half_planes(statement: Statement, space: Space) -> list[Array]:
    """For each bound, the row for which it says that `row @ p >= 0`."""
    given = 1 if statement.given is None else space.mask(statement.given)
    return [
        (1 if side == "lower" else -1) * given * space.gamble(quantity.gamble - bound)
        for side, quantity, bound in statement.sides()
    ]


def _clipped(polygon: Array, row: Array) -> Array:
    """The part of a convex polygon where `row @ p >= 0` (Sutherland and Hodgman 1974)."""
    points = []
    for start, end in zip(polygon, np.roll(polygon, -1, 0), strict=True):
        if (here := start @ row) >= 0:
            points.append(start)
        if here * (there := end @ row) < 0:
            points.append(start + here / (here - there) * (end - start))
    return np.reshape(points, (-1, 3))


def _outline(credal_set: CredalSet) -> Array:
    """The set's vertices in order round the polygon, by Quickhull on its support function.

    For each edge found so far, the member furthest beyond it is a new vertex, until none lies
    beyond. This needs only `argmax`, and so no vertex enumeration.
    """

    def furthest(direction: Array) -> Array:
        return credal_set.argmax(CORNERS @ direction, exact=False)

    outline = [furthest(np.array([-1, -0.01])), furthest(np.array([1, 0.01]))]
    unsettled = deque([(outline[0], outline[1]), (outline[1], outline[0])])
    while unsettled:
        start, end = unsettled.popleft()
        across, up = (end - start) @ CORNERS
        normal = np.array([up, -across])
        point = furthest(normal)
        accuracy = INVISIBLE if len(outline) <= MOST_VERTICES else CURVE_ACCURACY
        if (point - start) @ CORNERS @ normal > accuracy * np.hypot(across, up):
            outline.insert(next(at for at, p in enumerate(outline, 1) if p is start), point)
            unsettled += [(start, point), (point, end)]
    return np.array(outline)


def _crossing(row: Array, polygon: Array) -> Array:
    """The ends of the line `row @ p = 0` inside a convex polygon of distributions."""
    values, ahead = polygon @ row, np.roll(polygon, -1, 0)
    falls = values - ahead @ row
    cut = (values * (ahead @ row) <= 0) & (falls != 0)
    return polygon[cut] + (values[cut] / falls[cut])[:, None] * (ahead - polygon)[cut]


def _level_curves(
    ax: Axes, credal_set: CredalSet, outline: Array, gamble: Any, likelihood: Any
) -> None:
    """Draw the priors at which the gamble's posterior expectation takes each of 25 values.

    With the likelihood `w`, each curve is the straight line `w * (f - level) @ p = 0`.
    """
    f = credal_set.space.gamble(gamble)
    weights = (
        np.ones(3) if likelihood is None else credal_set.space.gamble(likelihood, name="likelihood")
    )
    least, most = credal_set.update(weights).bounds(f, exact=False)
    levels = np.linspace(least, most, 25)
    lines = [_crossing(weights * (f - level), outline) @ CORNERS for level in levels]
    curves = ax.add_collection(LineCollection(lines, array=levels, linewidths=1.2))
    name = "expectation" if likelihood is None else "posterior expectation"
    ax.figure.colorbar(curves, ax=ax, shrink=0.7, label=name)
