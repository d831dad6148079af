"""Whether a hypothesis about a parameter on a grid also holds at values past the grid's end."""

import math
from typing import Any

import numpy as np

from credal.im.grid_ends import OpenEnd, find_ends
from credal.spaces.expressions import (
    Comparison,
    Event,
    Expression,
    Junction,
    Not,
    Sum,
    Variable,
    stepwise,
)
from credal.spaces.labels import numeric
from credal.spaces.outcomes import Outcomes
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array


def reaches_past(end: OpenEnd, hypothesis: Any, negated: bool, space: Space) -> bool:
    """Whether the hypothesis, or if `negated` its complement, holds somewhere past an end."""
    if not end.beyond:
        # The values there are unknown, so any past the parameter's own ends may be among them.
        guesses = [
            end._replace(beyond=own.rays[0], unbounded=True)
            for own in find_ends(space.labels, lambda _: True)
        ]
        verdicts = [reaches_past(guess, hypothesis, negated, space) for guess in guesses]
        return any(verdicts) if verdicts else negated
    known = set(space)
    values = [v for v in end.beyond if v not in known and v == v and v not in (-math.inf, math.inf)]
    if not values:
        return False
    if callable(hypothesis):
        verdicts = end._replace(beyond=values).mapped(hypothesis).beyond or [False]
        return any(bool(verdict) != negated for verdict in verdicts)
    if not isinstance(hypothesis, Expression):  # a set or a mask holds only grid points
        return negated
    event, names = hypothesis.event(), list(space.variables)
    if len(names) == 1 and numeric(values):
        values += _turning_points(event, values, end.unbounded)
    columns = zip(*values, strict=True) if len(names) > 1 else [values]
    codes = dict.fromkeys(names, np.arange(len(values)))
    points = Outcomes(dict(zip(names, columns, strict=True)), codes)
    return bool((_holds(event, points) != negated).any())


def _turning_points(event: Event, values: list[Any], unbounded: bool) -> list[float]:
    """Points at and around the numbers in an event, within the span of `values`.

    With these, a narrow or a distant range cannot slip between the values.
    """
    low, high = min(values), max(values)
    if unbounded:
        low, high = (low, math.inf) if values[-1] > values[0] else (-math.inf, high)
    cuts = [
        float(term.coefficient)
        for part in event.walk()
        if isinstance(part, Comparison)
        for term in part.right.terms
        if not term.factors
    ]
    around = [cut * factor for cut in cuts for factor in (1 - 1e-9, 1, 1 + 1e-9)]
    return [point for point in around if low <= point <= high]


@stepwise(0)
def _holds(event: Event, points: Outcomes) -> Array:
    """An event at values that are not on its grid. A part that lists grid points is false there."""
    if isinstance(event, Not):
        return ~_holds(event.part, points)
    if isinstance(event, Junction) and event.events:
        parts = [_holds(part, points) for part in event.events]
        return np.asarray((np.all if event.connective == "and" else np.any)(parts, axis=0))
    if all(isinstance(part, Comparison | Junction | Sum | Variable) for part in event.walk()):
        return event.holds(points)
    return np.zeros(points.size, bool)
