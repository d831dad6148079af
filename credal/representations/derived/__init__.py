"""Representations that are computed lazily from others."""

from typing import TYPE_CHECKING

from credal.common.lazy import modules_of

if TYPE_CHECKING:
    from credal.representations.derived import combined, marginal, posterior, refinement

__all__ = ["combined", "marginal", "posterior", "refinement"]
__getattr__ = modules_of(__name__)
