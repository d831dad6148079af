"""A signed sum of increasing functions of subset sums, and its reduction."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np

from credal_solvers.arithmetic.rationals import Array

# Weights that cancel to this fraction of their sizes have cancelled.
CANCELLED_WEIGHT = 1e-14
# Up to this many free atoms, each pair is also compared through nested terms.
FEW_ATOMS = 6
# More terms than this, which hold less than this share of the atoms, are compared as sparse rows.
MANY_TERMS, SPARSE_SHARE = 200, 0.02


@dataclass(frozen=True, eq=False)
class Terms:
    """`sum(weights * g(members @ (offsets + t)))`, where `g` is the digamma function or the log.

    Attributes:
        weights: One for each term.
        members: A mask of shape `(terms, atoms)`. The cells of an atom belong to the same terms.
        offsets: One for each atom.
        atom: Each cell's atom.
        cell: Each atom's first cell.
        free: The atoms on which `t` may be positive.
    """

    weights: Array
    members: Array
    offsets: Array
    atom: Array
    cell: Array
    free: Array

    @staticmethod
    def of(weights: Array, members: Array, offsets: Array) -> "Terms":
        """From a mask of shape `(terms, cells)`, with equivalent cells and equal terms merged."""
        atom = np.zeros(len(offsets), np.int64)
        for start in range(0, max(len(members), 1), 30):
            block = members[start : start + 30]
            keys = (atom << 30) + (1 << np.arange(len(block))) @ block
            _, cell, atom = np.unique(keys, return_index=True, return_inverse=True)
        sums = np.bincount(atom, offsets)
        terms = Terms(weights, members[:, cell], sums, atom, cell, np.arange(len(cell)))
        return terms.merged(terms.members)

    def __neg__(self) -> "Terms":
        return replace(self, weights=-self.weights)

    @cached_property
    def sums(self) -> Array:
        """Each term's argument at `t = 0`. A term is empty if this is zero."""
        return self.members @ self.offsets

    @cached_property
    def support(self) -> Array:
        """The members among the free atoms."""
        return self.members[:, self.free]

    @cached_property
    def varying(self) -> Array:
        """A mask of the terms whose argument depends on `t`."""
        return np.asarray(self.support.any(1) & ~self.support.all(1))

    @cached_property
    def live(self) -> Array:
        """The members among the atoms that are free or have an offset."""
        live = self.offsets > 0
        live[self.free] = True
        return self.members[:, live]

    @cached_property
    def separable(self) -> bool:
        """Whether the varying terms are denominators, each with a free atom of its own."""
        own = self.support[self.varying]
        convex = (self.weights[self.varying] < 0).all()
        return bool(convex and own.sum() == len(own) == len(self.free) and own.any(0).all())

    def atoms_of(self, terms: Array) -> Array:
        """A mask of the atoms in any of these terms."""
        return np.asarray(self.members[terms].any(0))

    def falls_with(self, atom: int) -> bool:
        """Whether adding to an atom can only lower the sum, whatever the other atoms hold."""
        change = self.members[:, atom].astype(int)
        return self._outweighed(change)

    def falls_on_moving(self, source: int, target: int) -> bool:
        """Whether moving mass from one atom to another can only lower the sum."""
        change = self.members[:, target].astype(int) - self.members[:, source]
        return self._outweighed(change)

    @cached_property
    def _nesting(self) -> Array:
        return within(self.live, self.live)

    def reduced(self, pathwise: bool = False) -> "Terms":
        """A problem with the same infimum, and as few free atoms and terms as dominance allows.

        With `pathwise`, terms cancel only if they have the same live atoms, and not if they merely
        have equal sums. The result then also holds if the offsets and `t` are random.
        """
        terms = self
        while True:
            if len(free := terms._undominated()) < len(terms.free):
                terms = replace(terms, free=free)
            merged = terms.merged(
                terms.live if pathwise else np.column_stack([terms.support, terms.sums])
            )
            if merged is terms and (merged := terms.without_outweighed()) is terms:
                return terms
            terms = merged

    def merged(self, keys: Array) -> "Terms":
        """Add up the terms that have equal keys, and drop those that cancel."""
        alike: dict[bytes, list[int]] = {}
        for term, key in enumerate(keys):
            alike.setdefault(key.tobytes(), []).append(term)
        weights, kept = self.weights.tolist(), {}
        for group in alike.values():
            weight = sum(weights[term] for term in group)
            if abs(weight) > CANCELLED_WEIGHT * sum(abs(weights[term]) for term in group):
                kept[next(term for term in group if weights[term] * weight > 0)] = weight
        if len(kept) == len(weights):
            return self
        return replace(self, weights=np.array([*kept.values()]), members=self.members[[*kept]])

    def _undominated(self) -> Array:
        """Drop each atom for which another is in fewer numerators and more denominators."""
        raises_sum = (self.support == (self.weights > 0)[:, None]).T
        sizes = raises_sum.sum(1)
        rest = sizes.argsort(kind="stable")
        bits = np.packbits(raises_sum, axis=1)[rest]
        kept: list[int] = []
        while len(rest):
            if len(rest) > FEW_ATOMS and sizes[rest[0]] == sizes[rest[-1]]:
                # Among masks of one size, only a copy is dominated.
                kept += {row.tobytes(): at for row, at in zip(bits, rest, strict=True)}.values()
                break
            kept.append(rest[0])
            others = (bits[0] & ~bits).any(1)
            rest, bits = rest[others], bits[others]
        return self.free[sorted(kept)]

    def without_outweighed(self) -> "Terms":
        """Drop one atom from which `t` can move to another at no cost, if there is one."""
        if 1 < len(self.free) <= FEW_ATOMS and (self.weights[self.varying] > 0).any():
            for source, target in permutations(range(len(self.free)), 2):
                if self.falls_on_moving(self.free[source], self.free[target]):
                    return replace(self, free=np.delete(self.free, source))
        return self

    def _outweighed(self, change: Array) -> bool:
        """Whether each term that rises is offset by falling terms nested in it.

        `change` is the sign of the change in each term's argument.
        By concavity, the same change of argument moves a smaller subset's term further.
        """
        effects = change * self.weights
        for rising in np.flatnonzero(effects > 0):
            sign = change[rising]
            if sign < 0 and self.sums[rising] == 0:
                return False  # an empty denominator must keep its atoms
            for falling in np.flatnonzero(self._nesting[:, rising]):
                if change[falling] == sign and effects[falling] < 0:
                    paid = min(effects[rising], -effects[falling])
                    effects[rising] -= paid
                    effects[falling] += paid
            if effects[rising] > 0:
                return False
        return True


def within(inner: Array, outer: Array) -> Array:
    """At `[i, j]`, whether the mask `inner[i]` is a subset of `outer[j]`."""
    if len(inner) > MANY_TERMS and inner.mean() < SPARSE_SHARE:
        return _shared(inner, outer) == inner.sum(1)[:, None]
    return np.matmul(inner, ~outer.T, dtype=np.float32) == 0  # floats get BLAS


def disjoint(masks: Array) -> Array:
    """At `[i, j]`, whether two masks have nothing in common."""
    if len(masks) > MANY_TERMS and masks.mean() < SPARSE_SHARE:
        return _shared(masks, masks) == 0
    return within(masks, ~masks)


def _shared(first: Array, second: Array) -> Array:
    """At `[i, j]`, how many atoms two sparse masks share."""
    from scipy.sparse import csr_array

    return (csr_array(first, dtype=np.int32) @ csr_array(second, dtype=np.int32).T).toarray()
