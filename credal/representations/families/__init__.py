"""Representations that are built from a caller's numbers, one family a file."""

from typing import TYPE_CHECKING

from credal_solvers.runtime.lazy import modules_of

if TYPE_CHECKING:
    from credal.representations.families import (
        belief,
        cumulative,
        density_ratio,
        intervals,
        kolmogorov,
        kullback_leibler,
        lower_probability,
        neighbourhoods,
        odds_ratio,
        polyhedron,
        vertices,
        wasserstein,
    )

__all__ = [
    "belief",
    "cumulative",
    "density_ratio",
    "intervals",
    "kolmogorov",
    "kullback_leibler",
    "lower_probability",
    "neighbourhoods",
    "odds_ratio",
    "polyhedron",
    "vertices",
    "wasserstein",
]
__getattr__ = modules_of(__name__)
