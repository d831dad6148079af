"""The least quantile and the greatest probability over a family of priors, each with a proof.

Both try `narrowing` first, where it applies, and fall back on `branching`. A value is the least
quantile, to within a gap, once no prior has more than the level below the value less that gap.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from credal.idm.branching import LOGIT_GAP, BoxSearch
from credal.idm.family import Family
from credal.idm.laws import NEARLY_INFINITE
from credal.idm.local_search import local_search
from credal.idm.narrowing import Narrowing
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.deadline import Deadline

# How near a quantile is proved to be to the least, relative to its size or the statistic's scale.
QUANTILE_GAP = 1e-9
# Narrowing alone settles a probability if it proves its logit to within this.
NARROWED_GAP = 1e-9
# Without a deadline, branch and bound computes about this many probabilities for one bound.
MAX_WORK = 4000
# With more atoms than this, a local search takes longer than it is worth.
MAX_POLISHED = 24


class Found(NamedTuple):
    """What the prior `t` attains, and a value that no prior goes past."""

    value: float
    t: Array
    proven: float


def most_below(family: Family, x: float, deadline: Deadline | None) -> Found:
    """The greatest logit of being below `x`."""
    t, ceiling = family.start, math.inf
    most = family.exact(t).logit(x)
    if not family.blocks:
        return Found(most, t, most)
    if _narrowing_pays(family):
        box = Narrowing(family)
        for _ in box.rounds():
            if (logit := family.exact(box.inside).logit(x)) > most:
                most, t = logit, box.inside
            if (ceiling := family.exact(box.high).logit(x)) <= most + LOGIT_GAP:
                break
            box.narrow(x, x)
        if ceiling <= most + NARROWED_GAP:
            return Found(most, t, max(ceiling, most))
    search = BoxSearch(family, _polished(family, x, t))
    ceiling = min(ceiling, search.ceiling(x, -math.inf, _budget(search, deadline)))
    most = family.exact(search.best).logit(x)
    return Found(most, search.best, max(ceiling, most))


def least_quantile(family: Family, logit: float, deadline: Deadline | None) -> Found:
    """The least quantile at the level that has this logit."""
    t, floor = family.start, -math.inf
    x = family.exact(t).quantile(logit)
    if not family.blocks:
        return Found(x, t, x)

    def gap() -> float:
        return QUANTILE_GAP * max(family.scale, abs(x))

    def improves(prior: Array) -> bool:
        """Move to a prior if its quantile is lower. Say whether it is lower by the gap."""
        nonlocal x, t
        before, lower = x - gap(), family.exact(prior).quantile(logit)
        if lower < x:
            x, t = lower, prior
        return lower < before

    if _narrowing_pays(family):
        box = Narrowing(family)
        for _ in box.rounds():
            improves(box.inside)
            if (floor := min(family.exact(box.high).quantile(logit), x)) >= x - gap():
                return Found(x, t, floor)
            box.narrow(floor, x)
    # Each round finds the prior with most mass below the last quantile, and moves to that prior's
    # quantile, as in Dinkelbach's (1967) method for ratios.
    improves(_polished(family, x, t))
    search = BoxSearch(family, t)
    may_split = _budget(search, deadline)
    while search.ceiling(x - gap(), logit, may_split) > logit:
        if not improves(search.best):
            break
    else:
        return Found(x, t, x - gap())
    # The budget is spent. Step down from `x` to a value that the boxes at hand do prove. The size
    # of each step is only a guess, from how far the ceiling is above the level.
    spread = abs(family.exact(t).quantile(logit - math.copysign(1, logit)) - x)
    margin = gap()
    while x - margin > floor and margin < NEARLY_INFINITE:
        if (excess := search.ceiling(x - margin, logit, lambda: False) - logit) <= 0:
            return Found(x, t, x - margin)
        margin = margin * (1.1 if margin < 100 * spread else 1e10) + min(excess, 1) * spread
    return Found(x, t, floor)


def _competing(family: Family) -> int:
    """How many atoms compete for the prior."""
    return sum(len(block.atoms) for block in family.blocks)


def _narrowing_pays(family: Family) -> bool:
    """Whether it applies. For just two Betas, as in one relative risk, branching is quicker."""
    factors = family.factors
    return factors is not None and (_competing(family) > 2 or bool((factors.rest < 0).all()))


def _budget(search: BoxSearch, deadline: Deadline | None) -> Callable[[], bool]:
    """Whether the search may go on. A count of work gives the same answer on every machine."""
    return lambda: deadline.left > 0 if deadline else search.work < MAX_WORK


def _polished(family: Family, x: float, t: Array) -> Array:
    """A locally best prior. With two atoms, branch and bound finds it as quickly by itself."""
    if not 2 < _competing(family) <= MAX_POLISHED:
        return t
    return local_search(family, lambda t: family.exact(t).logit(x), t)
