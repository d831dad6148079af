"""The least and the greatest Shannon entropy in a set."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from credal.representations.base import Representation
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.entropy.shannon import entropy
from credal_solvers.runtime.lazy import modules_of
from credal_solvers.runtime.parallel import Workers

if TYPE_CHECKING:
    from credal.queries.entropy import lower, upper

__all__ = ["entropies", "lower", "upper"]
__getattr__ = modules_of(__name__)


def entropies(
    find: Callable[[Representation], Array], members: bool, sets: Representation, workers: Workers
) -> tuple[Array, ...]:
    """The entropy of the member that `find` gives for each set of a flat batch, and that member."""
    found = np.empty((0, sets.n)) if 0 in sets.shape else find(sets)
    return (entropy(found), found) if members else (entropy(found),)
