"""How a chain and the kernels' working space are laid out in flat arrays.

A chain is `(layout, successors, points)`. `layout` has a line for each layer and one for the final
states, with the columns below.

- A *policy* holds one point for each row. A row's *contexts* are the states that use that point.
- A state's *mass* is the weight that reaches it, and its *value* the payoff for each unit of that.
- The *guide* is a good policy, moved a little towards the other points. Its masses only steer the
  bound. The proof uses the least and the greatest masses of any policy.
"""

from typing import NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# Where a layer starts among states, successors, points' entries, points, a policy and costs.
STATE, EDGE, POINT, SLOT, ENTRY, COST_START = range(6)
# Its rows, contexts a row, points a row, entries a point, and which kind of rows it has.
ROWS, WIDTH, COUNT, SIZE, KIND = range(6, 11)
LISTED, INTERVALS, ORACLE = range(3)
# The marks of points. A guiding point is the good policy's, and is soft too. They are NumPy's
# numbers, since numba compiles a function again for each of Python's constants.
FORBIDDEN, FIRM, SOFT, GUIDING = np.arange(4)

# The places in `Room.tally`: the first layer with a choice, the transitions left to spend, the loss
# that is not worth any work, what the charges have left unpaid, and whether any point is firm.
FIRST_CHOICE, BUDGET, NEGLIGIBLE, DEBT, ANY_FIRM = range(5)
# The lines of `Room.masses` and `Room.entries`: the least, the guide's, and the greatest.
LOW, GUIDE, HIGH = range(3)
# Once the masses are known, a line of the entries holds how much each row can sway a total.
SWAY = LOW
# The lines of `Room.values`: for the whole payoff, and for a payoff on one row's contexts alone.
WHOLE, ONE_ROW = range(2)
# The lines of `Room.prices`: a point's cost, and a score that makes it soft if above the guide's.
PRICE, SOFTNESS = range(2)
# The lines of `Room.scratch`. Functions that call each other use different ones.
COLUMN, CHEAPEST, TRIAL, EXCESS, OTHER, PART = range(6)


class Room(NamedTuple):
    """What the steps of a kernel share. All but the first three start at zero."""

    marks: Array  # of each point
    policy: Array
    tally: Array
    masses: Array  # of each state
    scales: Array  # of each layer, which make the guide's masses in it sum to one
    values: Array  # of each state
    costs: Array  # of each point in each context: first its charges, and at last its excess
    prices: Array  # of each point
    entries: Array  # of each row, laid out as the policy is
    blame: Array  # at each row's first entry, or each interval: how much its freedom has cost
    work: Array  # for one row, a line for each entry and each point
    scratch: Array  # vectors as long as any row's contexts or entries
