"""Gambles and events as lazy expressions over the variables that they mention.

Every expression is a sum of terms, each a number times a product of events and numeric variables.
It is evaluated exactly, and prints in the language of sheets.
"""

from credal.spaces.expressions.algebra import (
    ALWAYS,
    MIRRORED,
    NEVER,
    RELATIONS,
    Comparison,
    Event,
    Expression,
    Junction,
    Not,
    Sum,
    Term,
    parity,
    scalar,
)
from credal.spaces.expressions.nesting import SHALLOW, stepwise
from credal.spaces.expressions.variables import OUTCOME, Combination, Member, Threshold, Variable

__all__ = [
    "ALWAYS",
    "MIRRORED",
    "NEVER",
    "OUTCOME",
    "RELATIONS",
    "SHALLOW",
    "Combination",
    "Comparison",
    "Event",
    "Expression",
    "Junction",
    "Member",
    "Not",
    "Sum",
    "Term",
    "Threshold",
    "Variable",
    "parity",
    "scalar",
    "stepwise",
]
