"""What users hold: credal sets with labels, argument checks and documentation."""

from typing import TYPE_CHECKING, Any

from credal import queries
from credal.sets.base import Ball, CredalSet, Possibility, Vertices
from credal.sets.events import LowerProbability
from credal.sets.intervals import Intervals

if TYPE_CHECKING:
    from credal.queries.certificate import Certificate

__all__ = [
    "Ball",
    "Certificate",
    "CredalSet",
    "Intervals",
    "LowerProbability",
    "Possibility",
    "Vertices",
]


def __getattr__(name: str) -> Any:
    if name == "Certificate":  # which loads on first use, with the query that makes it
        return queries.certificate.Certificate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
