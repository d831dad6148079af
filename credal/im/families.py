"""SciPy's discrete families, as sampling models."""

from typing import Any

import numpy as np

from credal.errors import TooLargeError

# The most probability that is left unlisted at an unbounded end of the support.
UNLISTED_TAIL = 1e-12
MAX_SUPPORT = 2**22


def distribution_at(family: Any, value: Any, fixed: dict[str, Any]) -> Any:
    """The family's distribution at one parameter value."""
    from scipy.stats import rv_continuous, rv_discrete

    if isinstance(family, rv_discrete):
        free = [name for name in (family.shapes or "").split(", ") if name not in fixed]
        values = value if isinstance(value, tuple) else (value,)
        if len(values) != len(free):
            raise ValueError(
                f"grid gives {len(values)} of the parameters {free} of {family.name}: "
                "fix the others by keyword, or give tuples"
            )
        law = family(**dict(zip(free, values, strict=True)), **fixed)
    elif callable(family) and not isinstance(family, rv_continuous):
        law = family(value, **fixed)
    else:
        law = None
    if not isinstance(getattr(law, "dist", law), rv_discrete):
        raise TypeError(
            "family must be a discrete scipy.stats family, or a function that returns a frozen "
            "one; for continuous data use normal_mean or SimulatedModel"
        )
    if np.isnan(law.support()).any():
        raise ValueError(f"grid holds {value!r}, at which the family is not defined")
    return law


def listed_support(laws: list[Any]) -> range:
    """The outcomes to list: up to each bounded end, and else until `UNLISTED_TAIL` is left."""
    low = high = int(laws[0].median())
    for law in laws:
        first, last = law.support()
        low = min(low, int(first)) if np.isfinite(first) else low
        high = max(high, int(last)) if np.isfinite(last) else high
        while high - low < MAX_SUPPORT:
            below, above = law.cdf(low - 1) > UNLISTED_TAIL, law.sf(high) > UNLISTED_TAIL
            if not (below or above):
                break
            step = 8 + (high - low) // 4
            low, high = low - step * bool(below), high + step * bool(above)
        else:
            raise TooLargeError(
                f"the family has more than {MAX_SUPPORT:,} outcomes to list: use SimulatedModel"
            )
    return range(low, high + 1)
