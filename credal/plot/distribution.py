"""Lower and upper distribution functions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from credal.idm import IDM
from credal.plot.canvas import axes, band, short_ticks, text
from credal.plot.models import one_set
from credal.sets.base import CredalSet
from credal.sets.unlisted import UnlistedCredalSet
from credal.spaces.expressions import OUTCOME, Expression
from credal.spaces.labels import numeric
from credal_solvers.arithmetic.rationals import Array, numbers

# The limits on each side of a jump are read this share of the way to the next threshold.
BESIDE = 1e-6
# A stretch of a curve is halved until it rises by less than this, or has been halved so often.
MOST_RISE, HALVINGS = 0.005, 12
# Halving also stops if a stretch rises by less than the first, and its middle is within the second
# of the chord.
STRAIGHT_RISE, MOST_BEND = 0.2, 0.002
# Positive thresholds get a logarithmic axis if the greatest is this many times the least.
LOG_RATIO = 1000
# The share of the axis that lies beyond the first and the last step.
MARGIN = 0.05


class Curves(NamedTuple):
    """Points `x`, and the lower and upper distribution function there, to be joined by lines."""

    x: Array
    ends: Array
    logarithmic: bool = False


def pbox(
    credal_set: Any,
    f: Any = None,
    *,
    span: tuple[float, float] | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw the p-box of a quantity: the lower and upper probability of `f <= x`, against `x`.

    Args:
        credal_set: One set, such as a pool or a network; `Assessments`; an inferential model's
            `Result`; or an `IDM`, for the posterior distribution of a statistic.
        f: A gamble, a continuous variable or a statistic. A variable may be given by its name. By
            default the only continuous variable, or else the outcomes' labels, if they are numbers.
        span: The least and the greatest `x` to show. By default every step is in view.
        ax: Where to draw. By default a new figure.
        style: Matplotlib keywords for the two curves.

    Returns:
        The axes.

    Examples:
        >>> from credal import Assessments, CredalSet, P, Range, Space, plot
        >>> m = CredalSet.contamination([0.5, 0.3, 0.2], 0.1)
        >>> plot.pbox(m, [0, 10, 50]).get_ylabel()
        'P(f ≤ x)'
        >>> space = Space.product(depth=Range(0, 10))
        >>> plot.pbox(Assessments(space, [P(space["depth"] <= 4) == 0.5])).get_ylabel()
        'P(depth ≤ x)'
    """
    view = None if span is None else numbers(span, "span")
    if view is not None and not (view.shape == (2,) and view[0] < view[1]):
        raise ValueError(f"span must be two numbers in ascending order, not {span!r}")
    if isinstance(credal_set, IDM):
        curves = _posterior(credal_set, f, view)
    else:
        model = one_set(credal_set, "pbox")
        f = _quantity(model, f)
        if isinstance(f, Expression) and any(term.continuous for term in f.terms):
            assert isinstance(model, UnlistedCredalSet)  # no other has a continuous variable
            curves = _continuous(model, f, view)
        else:
            curves = _steps(model, f, view)
    ax = axes(ax)
    if curves.logarithmic and not ax.has_data():
        ax.set_xscale("log")
    band(ax, curves.x, curves.ends, np.isfinite(curves.ends), style)
    name = str(f) if isinstance(f, Expression) and len(str(f)) < 40 else "f"
    ax.set(xlabel="x", ylabel=f"P({text('f' if name == OUTCOME else name)} ≤ x)")
    short_ticks(ax)
    if view is not None:
        ax.set_xlim(*view)
    return ax


def _quantity(model: CredalSet, f: Any) -> Any:
    """The caller's `f`, or the one that goes without saying."""
    space = model.space
    if f is not None:
        return space[f] if isinstance(f, str) else f
    continuous = [name for name in space.variables if space[name].continuous]
    if len(continuous) == 1:
        return space[continuous[0]]
    if len(space.variables) > 1:
        raise TypeError("there are several variables, so give the variable or the gamble f")
    if not numeric(space.labels):
        raise TypeError("the outcomes are not numbers, so give the gamble f")
    return list(space.labels)


def _steps(model: CredalSet, f: Any, view: Array | None) -> Curves:
    """For a gamble with finitely many values."""
    model, f = model.listing(f)
    payoffs = model.space.gamble(f)
    if payoffs.ndim > 1:
        raise ValueError(f"f must be one gamble, not a batch of shape {payoffs.shape[:-1]}")
    steps = np.unique(payoffs)
    x = np.union1d(steps, [*_widened(steps), *([] if view is None else view)])
    ends = np.array(list(model.cdf(payoffs, x, exact=False)))
    # Each value holds until the next step.
    return Curves(x.repeat(2)[1:], ends.repeat(2, axis=1)[:, :-1])


def _continuous(model: UnlistedCredalSet, f: Expression, view: Array | None) -> Curves:
    """The bounds can jump only at a threshold. Between two, a bound on a mean can bend them."""
    thresholds: Array = np.array(model.thresholds(f), float)
    inner = thresholds[1:-1]
    logarithmic = (
        (not -math.inf < thresholds[0] < 0 if view is None else view[0] > 0)
        and len(inner) > 1
        and 0 < LOG_RATIO * inner[0] < inner[-1]
    )
    if view is None:
        marks = thresholds
        if np.isinf(thresholds).any():
            marks = np.append(marks, np.array(list(model.credible_interval(f, 0.9)), float))
        view = np.exp(_widened(np.log(marks[marks > 0]))) if logarithmic else _widened(marks)
    knots = np.union1d(view, thresholds[(view[0] < thresholds) & (thresholds < view[1])])
    gaps = BESIDE * np.diff(knots)
    # Each knot is drawn with its limits from the left and from the right, so a jump is upright.
    x = knots.repeat(3)[1:-1]
    probes = np.column_stack([knots[:-1], knots[:-1] + gaps, knots[1:] - gaps])
    probes = np.append(probes, knots[-1])
    cdf = partial(model.cdf, f, exact=False)
    return _refined(cdf, Curves(x, np.array(list(cdf(probes))), bool(logarithmic)))


def _posterior(model: IDM, f: Any, view: Array | None) -> Curves:
    """For a statistic of an IDM, whose distribution has no jumps unless cells are empty."""
    if f is None:
        raise TypeError("give the statistic f, or draw model.predictive() for the next observation")
    if np.ndim(model.lower(f)):
        raise ValueError("f must be one statistic, not a batch")
    if view is None:
        view = _widened(np.array(list(model.quantile(f, [0.005, 0.5, 0.995]))))
    x, cdf = np.linspace(view[0], view[1], 9), partial(model.cdf, f)
    return _refined(cdf, Curves(x, np.array(list(cdf(x)))))


def _refined(cdf: Callable[[Array], Any], curves: Curves) -> Curves:
    """With more points wherever a curve rises and bends. Elsewhere a line is close."""
    x, ends, logarithmic = curves
    straight = np.diff(x) == 0  # jumps
    for _ in range(HALVINGS):
        rise = np.diff(ends).max(0)
        at = np.flatnonzero((rise > MOST_RISE) & ~straight)
        if not len(at):
            break
        middles = np.sqrt(x[at] * x[at + 1]) if logarithmic else (x[at] + x[at + 1]) / 2
        found = np.array(list(cdf(middles)))
        bend = abs(found - (ends[:, at] + ends[:, at + 1]) / 2).max(0)
        straight[at] = (rise[at] < STRAIGHT_RISE) & (bend < MOST_BEND)
        straight = np.insert(straight, at + 1, straight[at])
        x, ends = np.insert(x, at + 1, middles), np.insert(ends, at + 1, found, 1)
    return Curves(x, ends, logarithmic)


def _widened(values: Array) -> Array:
    """A range that holds the finite values, with a margin."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    margin = MARGIN * (high - low or max(1, math.fabs(low)))
    return np.array([low - margin, high + margin])
