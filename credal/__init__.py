"""Reasoning with sets of probability distributions on finite spaces."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from credal import decide
    from credal.assessments import Assessments, E, P, Statement
    from credal.errors import (
        CredalError,
        ImpossibleEvidenceError,
        SureLossError,
        TooLargeError,
        UnresolvedError,
    )
    from credal.interval import Enclosure, Interval
    from credal.loading import load
    from credal.networks import CredalNetwork
    from credal.sets.base import CredalSet
    from credal.sets.partitions import check_joint_coherence, limit_posterior, marginal_extension
    from credal.spaces.ranges import Range
    from credal.spaces.space import Space

__all__ = [
    "Assessments",
    "CredalError",
    "CredalNetwork",
    "CredalSet",
    "E",
    "Enclosure",
    "ImpossibleEvidenceError",
    "Interval",
    "P",
    "Range",
    "Space",
    "Statement",
    "SureLossError",
    "TooLargeError",
    "UnresolvedError",
    "check_joint_coherence",
    "decide",
    "limit_posterior",
    "load",
    "marginal_extension",
]

# Each name is loaded when it is first used, so that a program pays only for what it needs.
_NAMES = {
    "assessments": ["Assessments", "E", "P", "Statement"],
    "errors": [
        "CredalError",
        "ImpossibleEvidenceError",
        "SureLossError",
        "TooLargeError",
        "UnresolvedError",
    ],
    "interval": ["Enclosure", "Interval"],
    "loading": ["load"],
    "networks": ["CredalNetwork"],
    "sets": ["CredalSet"],
    "sets.partitions": ["check_joint_coherence", "limit_posterior", "marginal_extension"],
    "spaces.ranges": ["Range"],
    "spaces.space": ["Space"],
}
_SUBMODULES = [
    "assessments",
    "decide",
    "errors",
    "idm",
    "im",
    "ml",
    "networks",
    "optimise",
    "plot",
    "sets",
]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"credal.{name}")
    for module, names in _NAMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"credal.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'credal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
