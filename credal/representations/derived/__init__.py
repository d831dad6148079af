"""Representations that are computed lazily from others."""

from typing import TYPE_CHECKING

from credal_solvers.runtime.lazy import modules_of

if TYPE_CHECKING:
    from credal.representations.derived import (
        combined,
        marginal,
        posterior,
        refinement,
        updated_intervals,
    )

__all__ = ["combined", "marginal", "posterior", "refinement", "updated_intervals"]
__getattr__ = modules_of(__name__)
