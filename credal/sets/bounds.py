"""The questions that every set answers about expectations and about its own members."""

from typing import Any

from credal import queries
from credal.common.sizes import ENUMERATION_SECONDS
from credal.interval import Enclosure, Interval
from credal.representations.batches import to_scalar
from credal.sets import saving
from credal.sets.certificate import Certificate, certify
from credal.sets.equality import are_equal
from credal.sets.labelled import Labelled, matched
from credal.spaces.inputs import coarseness
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.runtime.parallel import Workers

# How long a bound that takes a search may take, unless the caller says otherwise.
SEARCH_SECONDS = 60.0


class Bounded(Labelled):
    """The bounds and the geometry of a `CredalSet`."""

    def lower(
        self,
        f: Any = None,
        *,
        exact: bool | None = None,
        workers: Workers = None,
        seconds: float = SEARCH_SECONDS,
    ) -> Any:
        """The lower expectation `min E_p[f]` over the members `p`: the natural extension.

        Args:
            f: A gamble or an event, or a batch of them. Without it, each outcome's probability.
            exact: Whether to answer in `Fraction`s. By default, as the set was built.
            workers: A number of threads or an executor. By default large batches use every core.
            seconds: The time limit, for a network or a model whose bounds take a search.

        Returns:
            A number, or an array with the shape that the sets and the gambles broadcast to.

        Raises:
            UnresolvedError: If a search passes its time limit.

        Examples:
            >>> from credal import CredalSet
            >>> m = CredalSet.from_intervals([0.25, 0.25, 0], [0.5, 0.75, 0.25])
            >>> m.lower([4, 0, 8]), m.lower({0, 1})
            (1.0, 0.75)
        """
        return self._bounds(f, (1,), exact, workers, seconds)[0]

    def upper(
        self,
        f: Any = None,
        *,
        exact: bool | None = None,
        workers: Workers = None,
        seconds: float = SEARCH_SECONDS,
    ) -> Any:
        """The upper expectation `max E_p[f]`, which is `-lower(-f)`.

        Args:
            f: A gamble or an event, or a batch of them. Without it, each outcome's probability.
            exact: As for `lower`.
            workers: As for `lower`.
            seconds: As for `lower`.

        Returns:
            A number, or an array with the shape that the sets and the gambles broadcast to.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.25, 0.25, 0], 1).upper()
            array([0.75, 0.75, 0.5 ])
        """
        return self._bounds(f, (-1,), exact, workers, seconds)[0]

    def bounds(
        self,
        f: Any = None,
        *,
        exact: bool | None = None,
        workers: Workers = None,
        seconds: float = SEARCH_SECONDS,
    ) -> Interval:
        """The lower and the upper expectation.

        Args:
            f: A gamble or an event, or a batch of them. Without it, each outcome's probability.
            exact: As for `lower`.
            workers: As for `lower`.
            seconds: As for `lower`.

        Returns:
            An `Interval`, whose ends are arrays for a batch.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.contamination({"win": 0.5, "lose": 0.5}, 0.2).bounds({"win"})
            Interval(0.4, 0.6)
        """
        bounds = Interval(*self._bounds(f, (1, -1), exact, workers, seconds))
        return bounds if type(bounds.lower) is float else self._with_labels(bounds, f)

    def enclose(self, f: Any, seconds: float = 10.0, *, workers: Workers = None) -> Enclosure:
        """What can be proved about the bounds in a given time. It never raises for lack of time.

        Args:
            f: A gamble or an event, or a batch of them.
            seconds: The time limit, for a network or a model whose bounds take a search.
            workers: As for `lower`.

        Returns:
            An `Enclosure`. For a set that needs no search, it is closed.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.contamination([0.5, 0.5], 0.2).enclose({0})
            Enclosure(inner=Interval(0.4, 0.6), outer=Interval(0.4, 0.6), closed=True)
        """
        bounds = self.bounds(f, workers=workers)
        return Enclosure(bounds, bounds, closed=True)

    def _bounds(
        self, f: Any, signs: tuple[int, ...], exact: bool | None, workers: Workers, seconds: float
    ) -> list[Any]:
        """The lower (sign 1) and upper (-1) expectations of what a caller gave."""
        sets = self.representation
        if f is None:
            return [sets.outcome_bounds(sign, self._is_exact(exact), workers) for sign in signs]
        gambles, ends = self._gambles(f, exact), []
        for sign in signs:
            values = sets.solve(gambles if sign > 0 else -gambles, False, workers)[0]
            values = values if values.ndim else values.item()
            ends.append(values if sign > 0 else 0 - values)  # `-values` could give -0.0
        return ends

    def argmin(self, f: Any, *, exact: bool | None = None, workers: Workers = None) -> Any:
        """A member that attains the lower expectation.

        Where several do, which one comes back may depend on the solver that was used.

        Args:
            f: A gamble or an event, or a batch of them.
            exact: As for `lower`.
            workers: As for `lower`.

        Returns:
            Its probabilities, on the last axis.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.25, 0.25, 0], 1).argmin([4, 0, 8])
            array([0.25, 0.75, 0.  ])
        """
        return self.representation.solve(self._gambles(f, exact), True, workers)[1]

    def argmax(self, f: Any, *, exact: bool | None = None, workers: Workers = None) -> Any:
        """A member that attains the upper expectation.

        Args:
            f: A gamble or an event, or a batch of them.
            exact: As for `lower`.
            workers: As for `lower`.

        Returns:
            Its probabilities, on the last axis.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.25, 0.25, 0], 1).argmax([4, 0, 8])
            array([0.25, 0.25, 0.5 ])
        """
        return self.representation.solve(-self._gambles(f, exact), True, workers)[1]

    def certificate(self, f: Any, *, exact: bool | None = None) -> Certificate:
        """The lower expectation of one gamble, with a proof that can be checked by hand.

        Args:
            f: One gamble or event.
            exact: As for `lower`.

        Returns:
            The bound, a member that attains it, and multipliers that show nothing is below it.

        Examples:
            >>> from credal import CredalSet
            >>> proof = CredalSet.from_previsions([[1, 0]], 0.25).certificate([2, 0])
            >>> proof.lower, proof.member, proof.multipliers
            (0.5, array([0.25, 0.75]), array([2.]))
        """
        gamble = self._gambles(f, exact)
        if gamble.ndim > 1:
            raise ValueError(f"a certificate is for one gamble, but f has shape {gamble.shape}")
        return certify(self.representation, gamble)

    def contains(self, p: Any) -> Any:
        """Whether each distribution is a member, to within rounding unless the set is exact.

        For one set and one distribution, `p in m` says the same.

        Args:
            p: A distribution, or a batch of them.

        Returns:
            Booleans, with the shape that the sets and the distributions broadcast to.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.total_variation([0.5, 0.5], 0.1).contains([[0.4, 0.6], [0.3, 0.7]])
            array([ True, False])
        """
        sets, points = self.representation, self._gambles(p, name="p")
        eps = 0 if sets.exact else max(sets.precision.eps, coarseness(p))
        return queries.inclusion.members(sets, points, eps)[()]

    def __contains__(self, p: Any) -> bool:
        if (found := self.contains(p)).ndim:
            raise ValueError(
                "`in` takes one distribution and one set: for batches, use .contains(p)"
            )
        return bool(found)

    def __le__(self, other: Any) -> bool:
        """Whether every member is a member of the other set."""
        if not isinstance(other, Labelled):
            return NotImplemented
        return (
            queries.inclusion.separating_gamble(*matched([self, other], "the other set")[1]) is None
        )

    def __eq__(self, other: object) -> bool:
        """Whether they have the same members. Batches must have one shape, and agree set by set."""
        if not isinstance(other, Labelled):
            return NotImplemented
        return self is other or are_equal(self, other)

    __hash__ = object.__hash__  # a dict must not solve LPs, so keys go by identity

    def moebius(self, *, exact: bool | None = None) -> dict[frozenset[Any], Any]:
        """The Moebius inverse, `m(A) = sum((-1) ** len(A - B) * L(B) for B <= A)`.

        `L` is the lower probability. For `from_lower_probability` it has the values as given.

        Args:
            exact: As for `lower`.

        Returns:
            The nonzero masses by event, which are arrays for a batch. If none is negative, `L` is
                the lower probability of `from_masses(m)`.

        Raises:
            TooLargeError: If it needs a bound on each of too many events.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_possibility([1, 0.25]).moebius()
            {frozenset({0}): 0.75, frozenset({0, 1}): 0.25}
        """
        exact, found = self._is_exact(exact), queries.moebius.masses(self.representation)
        labels = self.space.labels
        return {
            frozenset(labels[at] for at in event): to_scalar(mass if exact else floats(mass))
            for event, mass in found.items()
        }

    def vertices(self, *, exact: bool | None = None, seconds: float = ENUMERATION_SECONDS) -> Array:
        """The extreme points of one set. They are found exactly, which needs the extra `cdd`.

        Args:
            exact: As for `lower`.
            seconds: The time limit.

        Returns:
            One point a row, in descending order.

        Raises:
            TooLargeError: If the time runs out.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.25, 0.5], 1).vertices()
            array([[0.5 , 0.5 ],
                   [0.25, 0.75]])
        """
        return queries.enumeration.vertices(self.representation, self._is_exact(exact), seconds)

    def halfspaces(
        self, *, exact: bool | None = None, seconds: float = ENUMERATION_SECONDS
    ) -> tuple[Array, Array]:
        """Bounds on gambles that define one set, none of which follows from the others.

        Args:
            exact: As for `lower`.
            seconds: The time limit.

        Returns:
            `(gambles, lower)` for `from_previsions`. Each gamble has a range of one, and an
                equality takes two rows.

        Raises:
            TooLargeError: If the time runs out.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_vertices([[1, 0], [0.25, 0.75]]).halfspaces()
            (array([[1., 0.]]), array([0.25]))
        """
        return queries.enumeration.halfspaces(self.representation, self._is_exact(exact), seconds)

    def write_cdd(self, path: Any, *, seconds: float = ENUMERATION_SECONDS) -> None:
        """Write one set in the text format of cddlib and lrs, in exact fractions.

        Args:
            path: A name that ends in `.ine` for the halfspaces, or in `.ext` for the vertices.
            seconds: The time limit for finding those.

        Examples:
            >>> from pathlib import Path
            >>> from credal import CredalSet
            >>> CredalSet.precise([0.25, 0.75]).write_cdd("point.ext")
            >>> "1 1/4 3/4" in Path("point.ext").read_text()
            True
        """
        saving.cdd_files.write(self.representation, path, seconds)
