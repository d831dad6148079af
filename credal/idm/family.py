"""The posteriors among which a statistic's least quantile is sought.

A prior is given by `t = s * alpha`, summed within each atom: a class of cells that the statistic
does not tell apart. The posterior's Dirichlet shapes are then `counts + t`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from credal.idm.laws import Law
from credal_solvers.arithmetic.rationals import Array


class Block(NamedTuple):
    """Atoms that share a group's prior mass."""

    atoms: Array
    total: float


class Factors(NamedTuple):
    """A statistic as `weights @ log(X)`, for independent factors `X` that share no atom.

    A factor is the Gamma of its `inner` atom. If it has a `rest`, which is otherwise -1, it is that
    Gamma's share of the two atoms' Gammas: a Beta.
    """

    weights: Array
    inner: Array
    rest: Array


class Family(NamedTuple):
    """The Dirichlet posteriors that dominance has not ruled out, by their shapes `counts + t`.

    Attributes:
        counts: Each atom's count.
        start: The `t` that makes the statistic's expectation least.
        blocks: Where `t` may differ from `start`. With none, `start` is best at every level.
        law: The statistic's law at some shapes, or None if it can only be simulated.
        values: The statistic, from the logs of Gamma draws of shape `(atoms, draws)`.
        falling: A mask of the atoms whose Gamma can only lower the statistic.
        scale: The size of the statistic's weights.
        minorant: Given shapes and a mask of atoms, the law of a statistic that is never larger,
            and that those atoms can only lower. None if it has no exact form.
        factors: The statistic in that form, if it has it.
    """

    counts: Array
    start: Array
    blocks: Sequence[Block]
    law: Callable[[Array], Law | None]
    values: Callable[[Array], Array]
    falling: Array
    scale: float = 1.0
    minorant: Callable[[Array, Array], Law | None] = lambda shapes, atoms: None
    factors: Factors | None = None

    def exact(self, t: Array) -> Law:
        """The law at `t`. One that is exact at the centre stays so when some shapes vanish."""
        law = self.law(self.counts + t)
        assert law is not None
        return law

    def centre(self) -> Array:
        """A `t` that is positive wherever any is."""
        t = self.start.copy()
        for atoms, total in self.blocks:
            t[atoms] = total / len(atoms)
        return t
