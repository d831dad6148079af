"""General methods, which serve any representation."""

from typing import TYPE_CHECKING

from credal_solvers.runtime.lazy import modules_of

if TYPE_CHECKING:
    from credal.queries import (
        conditioning,
        convex,
        cvar,
        entropy,
        enumeration,
        evidence,
        inclusion,
        moebius,
        quantiles,
        variance,
    )

__all__ = [
    "conditioning",
    "convex",
    "cvar",
    "entropy",
    "enumeration",
    "evidence",
    "inclusion",
    "moebius",
    "quantiles",
    "variance",
]
__getattr__ = modules_of(__name__)
