"""What users hold: credal sets with labels, argument checks and documentation."""

from credal.sets.base import Ball, CredalSet, Possibility, Vertices
from credal.sets.certificate import Certificate
from credal.sets.events import LowerProbability
from credal.sets.intervals import Intervals

__all__ = [
    "Ball",
    "Certificate",
    "CredalSet",
    "Intervals",
    "LowerProbability",
    "Possibility",
    "Vertices",
]
