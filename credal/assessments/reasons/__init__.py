"""The statements that hold each end of a bound, and how fast it moves with each.

An end is a piecewise smooth function of the statements' bounds. Round numbers often put it on a
kink, so each bound has two rates: one as it is tightened, and one as it is loosened.

- `multipliers` finds the least and the greatest optimal dual of each bound in a linear program.
- `danskin` turns those into rates, in a pool and given an event.
- `differences` finds rates by moving the bounds, where no linear program gives them.
- `importance` finds most of a network's rates at once.
- `finding` chooses among these, and `result` puts the rates in words.
"""

from credal.assessments.reasons.result import Reason, Reasons

__all__ = ["Reason", "Reasons"]
