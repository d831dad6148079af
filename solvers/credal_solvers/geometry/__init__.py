"""Vertices, facets and membership of polyhedra."""

from typing import TYPE_CHECKING

from credal_solvers.runtime.lazy import modules_of

if TYPE_CHECKING:
    from credal_solvers.geometry import membership, polishing, projection

__all__ = ["membership", "polishing", "projection"]
__getattr__ = modules_of(__name__)
