"""Under independence, the rates of all the plain intervals at once, from a gradient.

If one network alone attains an end, the end moves as that network's value does. If several tie,
then two opposite random changes of the bounds favour different ones, which shows in the gradients.
"""

import time
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from credal.assessments.independence import Independence
from credal.assessments.reasons.differences import FAINT, STEPS
from credal.assessments.reasons.moves import Bound, Rates, bounds_of, is_point, moved, scale_of
from credal.assessments.statements import Quantity, Statement
from credal.networks.diagrams.gradients import gradient
from credal.networks.engines import search
from credal.networks.model import NetworkModel
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

# The size of the random changes, as a share of each bound's scale. The mean of the two gradients
# then differs from the one between them by about its square, unless networks tie.
CHANGE, TIE = Fraction(1, 10**4), 1e-5


def plain_rates(
    space: Space,
    statements: Sequence[Statement],
    assume: Callable[[Sequence[Statement]], Independence],
    quantity: Quantity,
    sign: int,
    seconds: float,
) -> dict[Bound, Rates]:
    """Those of each statement that is alone in a row of two states, if no networks tie."""
    rows = assume(statements).lone_intervals()
    rows = {at: row for at, row in rows.items() if _has_room(statements[at])}
    bounds, rng = bounds_of(statements, rows), np.random.default_rng(0)
    scales = {bound: scale_of(statements[bound.statement], bound.side) for bound in bounds}

    def gains(steps: dict[Bound, Fraction]) -> tuple[float, Array] | None:
        """The least `sign * quantity`, and its derivative in each statement's probability."""
        model = NetworkModel(space, assume(moved(statements, steps)), quantity.given)
        graph, gamble, weight = query = model.query(sign * quantity.gamble)[0]
        (least,) = search(query, [1], deadline := time.monotonic() + seconds)
        tables = gradient(graph, gamble, weight, least.choice, deadline) if least.closed else None
        if tables is None or not least.attained:
            return None
        found = np.zeros(len(statements))
        for at, (name, row, state) in rows.items():
            if (table := tables.get(graph.owners.get(name, -1))) is not None:
                found[at] = table[row, state] - table[row, 1 - state]
        return least.inner, found

    if not bounds or (base := gains({})) is None:
        return {}
    (value, slopes), sizes = base, np.zeros(len(statements))
    for bound in bounds:
        sizes[bound.statement] = max(sizes[bound.statement], float(scales[bound]))
    steps = {b: CHANGE * scales[b] * Fraction(int(rng.integers(-999, 1000)), 1000) for b in bounds}
    around = [gains(_as_moves(statements, steps, direction)) for direction in (1, -1)]
    if None in around:
        return {}
    misfit = abs(np.mean([each[1] for each in around if each], axis=0) - slopes)
    faint = FAINT / float(STEPS[0]) * abs(value)
    if (misfit * sizes > TIE * abs(slopes) * sizes + faint).any():
        return {}
    slopes[abs(slopes) * sizes <= faint] = 0
    found = {}
    for bound in bounds:
        rate = float(bound.sign * slopes[bound.statement])
        whole = is_point(statements[bound.statement])
        found[bound] = Rates(rate if whole else max(rate, 0.0), max(rate, 0.0))
    return found


def _has_room(statement: Statement) -> bool:
    """Whether its bounds can take the random changes without meeting 0, 1 or each other."""
    low, high = statement.lower, statement.upper
    if not all(bound is None or 0 < bound < 1 for bound in (low, high)):
        return False
    return low is None or high is None or low == high or high - low > 2 * CHANGE * high


def _as_moves(
    statements: Sequence[Statement], steps: dict[Bound, Fraction], direction: int
) -> dict[Bound, Fraction]:
    """A single number moves as a whole, by the step of its lower bound."""
    found = {}
    for bound, step in steps.items():
        if not is_point(statements[bound.statement]):
            found[bound] = direction * step
        elif bound.side == "lower":
            found[bound._replace(side="lower" if direction * step > 0 else "upper")] = abs(step)
    return found
