"""`CredalSet`, and every way to get one: from numbers, from a file, or from other sets."""

from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from credal import queries
from credal.common.frames import is_pandas
from credal.interval import Interval
from credal.representations import derived, families
from credal.representations.base import Representation
from credal.representations.likelihood import Likelihood
from credal.sets import saving
from credal.sets.bounds import Bounded
from credal.sets.labelled import aligned, matched
from credal.sets.likelihoods import read_likelihood
from credal.sets.notebook import Displayed
from credal.sets.summaries import Summarised
from credal.spaces import inputs
from credal.spaces.alignment import BatchLabels
from credal.spaces.inputs import Labels
from credal.spaces.labels import check_ordered, is_unlabelled
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array

if TYPE_CHECKING:
    from credal.sets.events import LowerProbability
    from credal.sets.intervals import Intervals

# The rules for conditioning on an event that may have probability zero.
RULES = ("regular", "natural")


class CredalSet(Bounded, Summarised, Displayed):
    """A closed, convex, nonempty set of distributions on a finite space, or a batch of such sets.

    Build one with a constructor such as `from_previsions`. Outcomes lie on the last axis of every
    gamble, and leading axes broadcast against the `shape` of the batch, which is indexed as an
    array is. `a & b` is the intersection, `a | b` the convex hull of the union, `a <= b`
    inclusion, and `a == b` equality of their members.

    A bound has nine correct digits unless its terms cancel to within rounding. With `exact=True`,
    given to the constructor or to a query, answers are `Fraction`s.

    Examples:
        >>> from credal import CredalSet
        >>> forecasts = CredalSet.contamination([[0.5, 0.5], [0.75, 0.25]], 0.2)
        >>> forecasts.lower({0})
        array([0.4, 0.6])
        >>> (forecasts[0] & forecasts[1]).bounds({0})
        Interval(0.6, 0.6)
    """

    # The class of representation for which `wrapped` builds this subclass rather than a plain
    # `CredalSet`. It goes by name, so that its family need not be loaded.
    holds: ClassVar[str] = ""

    def __init__(
        self,
        labels: Labels,
        representation: Representation | None,
        evidence: "queries.evidence.Evidence | None" = None,
    ) -> None:
        super().__init__(labels, representation)
        self.evidence = evidence  # what it was last updated on; internal, like `representation`

    @staticmethod
    def from_previsions(
        gambles: Any,
        lower: Any = None,
        upper: Any = None,
        *,
        space: Any = None,
        exact: bool = False,
    ) -> "CredalSet":
        """The distributions with `lower[i] <= E[gambles[i]] <= upper[i]`.

        Args:
            gambles: One gamble or event a row: dense, SciPy sparse, or a list of them.
            lower: A bound for each row, or one for all. None or an infinity is no bound.
            upper: Likewise.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set.

        Raises:
            SureLossError: If no distribution meets the bounds. It names rows that conflict.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_previsions([[3, 1, 0]], lower=2).bounds({0})
            Interval(0.5, 1)
        """
        space, matrix, low, high, eps = inputs.previsions(gambles, lower, upper, space, exact)
        built = families.polyhedron.Previsions(matrix, low, high, eps, hasattr(gambles, "tocoo"))
        return wrapped(Labels(space), built)

    @staticmethod
    def from_vertices(
        points: Any, axis: int = -2, *, space: Any = None, exact: bool = False
    ) -> "Vertices":
        """The convex hull of some distributions, such as the predictions of an ensemble.

        Args:
            points: Of shape `(..., k, n)`. They need not be extreme, or distinct.
            axis: The axis of the `k` points. Outcomes lie on the last, and the rest are a batch.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_vertices([[0.2, 0.8], [0.6, 0.4]]).bounds({0})
            Interval(0.2, 0.6)
        """
        labels, array, precision = inputs.points(points, axis, space, exact)
        return wrapped(labels, families.vertices.ConvexHull.of(array, axis, precision))

    @staticmethod
    def precise(p: Any, *, space: Any = None, exact: bool = False) -> "Vertices":
        """The set that holds only the distribution `p`.

        Args:
            p: Of shape `(..., n)`.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.precise({"heads": 0.25, "tails": 0.75}).bounds({"heads": 4, "tails": 0})
            Interval(1, 1)
        """
        labels, (array,), precision = inputs.tables(space, exact, p=p)
        return wrapped(labels, families.vertices.Precise.at(array, precision))

    @staticmethod
    def vacuous(n: Any = None, *, space: Any = None, exact: bool = False) -> "CredalSet":
        """Every distribution, so that the bounds of a gamble are its least and greatest payoff.

        Args:
            n: The number of outcomes. A `Space` or labels may take its place.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.vacuous(3).bounds([2, 7, 5])
            Interval(2, 7)
        """
        outcomes = Space.listed(n if space is None else Space.of(space, n))
        built = families.vertices.Vacuous.on(np.ones(len(outcomes), bool), exact)
        return wrapped(Labels(outcomes), built)

    @staticmethod
    def from_intervals(
        lower: Any, upper: Any, *, space: Any = None, exact: bool = False
    ) -> "Intervals":
        """The distributions with `lower <= p <= upper`. The bounds need not be reachable.

        Args:
            lower: Of shape `(..., n)`, or one number for all outcomes.
            upper: Likewise.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Raises:
            SureLossError: If no distribution meets the bounds. It names the set and the outcomes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.2, 0.4, 0.3], 1).bounds({0})
            Interval(0.2, 0.3)
        """
        labels, (low, high), precision = inputs.tables(space, exact, lower=lower, upper=upper)
        built = families.intervals.ProbabilityIntervals.between(low, high, precision)
        return wrapped(labels, built)

    @staticmethod
    def contamination(
        p: Any, epsilon: Any, *, space: Any = None, exact: bool = False
    ) -> "Intervals":
        """The distributions `(1 - epsilon) p + epsilon q`, for any distribution `q`.

        Args:
            p: The centre, of shape `(..., n)`.
            epsilon: In `[0, 1]`. An array broadcasts against the leading axes of `p`.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.contamination([0.5, 0.3, 0.2], 0.1).bounds({0})
            Interval(0.45, 0.55)
        """
        labels, centre, size, precision = inputs.neighbourhood(
            p, epsilon, "epsilon", space, exact, at_most=1
        )
        built = families.neighbourhoods.Contamination.around(centre, size, precision)
        return wrapped(labels, built)

    @staticmethod
    def pari_mutuel(p: Any, delta: Any, *, space: Any = None, exact: bool = False) -> "Intervals":
        """The distributions in which no probability exceeds `(1 + delta) p`.

        Args:
            p: The centre, of shape `(..., n)`.
            delta: At least 0. An array broadcasts against the leading axes of `p`.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.pari_mutuel([0.5, 0.3, 0.2], 0.2).bounds({2})
            Interval(0.04, 0.24)
        """
        labels, centre, size, precision = inputs.neighbourhood(p, delta, "delta", space, exact)
        return wrapped(labels, families.neighbourhoods.PariMutuel.around(centre, size, precision))

    @staticmethod
    def total_variation(p: Any, radius: Any, *, space: Any = None, exact: bool = False) -> "Ball":
        """The distributions `q` with `|Q(A) - P(A)| <= radius` for every event `A`.

        Args:
            p: The centre, of shape `(..., n)`.
            radius: At least 0. An array broadcasts against the leading axes of `p`.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.total_variation([0.5, 0.3, 0.2], 0.1).bounds({0})
            Interval(0.4, 0.6)
        """
        labels, centre, size, precision = inputs.neighbourhood(p, radius, "radius", space, exact)
        built = families.neighbourhoods.TotalVariation.around(centre, size, precision)
        return wrapped(labels, built)

    @staticmethod
    def odds_ratio(p: Any, radius: Any, *, space: Any = None, exact: bool = False) -> "CredalSet":
        """The distributions with `q[a] / q[b] >= (1 - radius) p[a] / p[b]` for all `a` and `b`.

        This is the constant odds-ratio model. Updates keep its form and its radius.

        Args:
            p: The centre, of shape `(..., n)`.
            radius: In `[0, 1)`. An array broadcasts against the leading axes of `p`.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.odds_ratio([0.5, 0.3, 0.2], 0.75).bounds({0})
            Interval(0.2, 0.8)
        """
        labels, centre, size, precision = inputs.neighbourhood(p, radius, "radius", space, exact)
        return wrapped(labels, families.odds_ratio.OddsRatio.around(centre, size, precision))

    @staticmethod
    def wasserstein(
        p: Any, radius: Any, cost: Any, *, space: Any = None, exact: bool = False
    ) -> "CredalSet":
        """The distributions that some plan moves `p` to with `sum(plan * cost) <= radius`.

        Args:
            p: The centre, of shape `(..., n)`.
            radius: At least 0. An array broadcasts against the leading axes of `p`.
            cost: `cost[i, j]` moves a unit of mass from `i` to `j`. It is at least 0, and is 0 on
                the diagonal. Infinity forbids the move. A DataFrame is aligned on both axes, and
                the leading axes of an array `(..., n, n)` broadcast as the radius does.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Raises:
            TooLargeError: If `cost` has more than 25 million entries, or 5,000 outcomes.

        Examples:
            >>> from credal import CredalSet
            >>> cost = [[0, 1, 2], [1, 0, 1], [2, 1, 0]]
            >>> CredalSet.wasserstein([0.5, 0.5, 0], 0.1, cost).bounds({2})
            Interval(0, 0.1)
        """
        labels, centre, size, costs, precision = inputs.transport(p, radius, cost, space, exact)
        return wrapped(labels, families.wasserstein.Wasserstein(centre, size, costs, precision))

    @staticmethod
    def kolmogorov(p: Any, radius: Any, *, space: Any = None, exact: bool = False) -> "CredalSet":
        """The distributions with `|cumsum(q) - cumsum(p)| <= radius`, over the outcomes in order.

        Args:
            p: The centre, of shape `(..., n)`.
            radius: At least 0. An array broadcasts against the leading axes of `p`.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.kolmogorov([0.5, 0.3, 0.2], 0.1).bounds({1})
            Interval(0.1, 0.5)
        """
        labels, centre, size, precision = inputs.neighbourhood(p, radius, "radius", space, exact)
        if space is None:
            check_ordered(labels.space, "p")
        return wrapped(labels, families.kolmogorov.Kolmogorov.around(centre, size, precision))

    @staticmethod
    def kullback_leibler(
        p: Any, radius: Any, *, space: Any = None, exact: bool = False
    ) -> "CredalSet":
        """The distributions with `sum(q log(q / p)) <= radius`. They give no mass where `p` is 0.

        The ball is curved, so it has no vertices, intersections, certificates or exact answers.

        Args:
            p: The centre, of shape `(..., n)`.
            radius: At least 0, in nats. An array broadcasts against the leading axes of `p`.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Must be False.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> round(CredalSet.kullback_leibler([0.5, 0.3, 0.2], 0.02).upper({0}), 4)
            0.5997
        """
        if exact:
            raise ValueError("a Kullback-Leibler ball has no exact answers: they are irrational")
        labels, centre, size, precision = inputs.neighbourhood(p, radius, "radius", space, exact)
        built = families.kullback_leibler.KullbackLeibler.around(centre, size, precision)
        return wrapped(labels, built)

    @staticmethod
    def from_possibility(contour: Any, *, space: Any = None, exact: bool = False) -> "Possibility":
        """The distributions with `P(A) <= max(contour[A])` for every event `A`.

        Args:
            contour: Of shape `(..., n)`, with a peak of 1.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_possibility([0.2, 1, 0.6]).bounds({1})
            Interval(0.4, 1)
        """
        labels, (array,), precision = inputs.tables(space, exact, contour=contour)
        return wrapped(labels, families.cumulative.PossibilityMeasure.of(array, precision))

    @staticmethod
    def from_pbox(
        lower_cdf: Any, upper_cdf: Any, *, space: Any = None, exact: bool = False
    ) -> "CredalSet":
        """The distributions with `lower_cdf <= cumsum(p) <= upper_cdf`, over the outcomes in order.

        Args:
            lower_cdf: Of shape `(..., n)`, and never decreasing.
            upper_cdf: Likewise.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Raises:
            SureLossError: If they cross, or `upper_cdf` does not reach 1.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_pbox([0.1, 0.5, 1], [0.3, 0.8, 1]).bounds([0, 10, 20])
            Interval(9, 14)
        """
        labels, (low, high), precision = inputs.tables(
            space, exact, lower_cdf=lower_cdf, upper_cdf=upper_cdf
        )
        return wrapped(labels, families.cumulative.PBox.between(low, high, precision))

    @staticmethod
    def from_density_ratio(
        lower: Any, upper: Any, *, space: Any = None, exact: bool = False
    ) -> "CredalSet":
        """The distributions `w / sum(w)` for `lower <= w <= upper`. Updates keep this form.

        Args:
            lower: Of shape `(..., n)`, or one number for all outcomes.
            upper: Likewise, on the same scale.
            space: A `Space` or labels. By default those of the arguments, or `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch along the leading axes.

        Raises:
            SureLossError: If they cross, or `upper` is zero everywhere.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_density_ratio([1, 1], 3).bounds({0})
            Interval(0.25, 0.75)
        """
        labels, (low, high), precision = inputs.tables(space, exact, lower=lower, upper=upper)
        return wrapped(labels, families.density_ratio.DensityRatio.between(low, high, precision))

    @staticmethod
    def from_masses(masses: Any, space: Any = None, *, exact: bool = False) -> "CredalSet":
        """The belief function `L(A) = sum(masses[B] for B <= A)`.

        Args:
            masses: From each focal event, a `frozenset` of labels, to its mass. They sum to 1.
            space: A `Space` or labels. By default `0..n-1` for integers, or the sorted labels.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set, or a batch if the masses are arrays.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_masses({frozenset("a"): 0.4, frozenset("ab"): 0.6}).bounds({"a"})
            Interval(0.4, 1)
        """
        labels, events, array, precision = inputs.on_events(masses, "masses", space, exact)
        built = families.belief.Belief.of(events, array, len(labels.space), precision)
        return wrapped(labels, built)

    @staticmethod
    def from_lower_probability(
        lower: Any, space: Any = None, *, exact: bool = False
    ) -> "LowerProbability":
        """The distributions with `P(A) >= lower[A]`, for some or all events `A`.

        If every event is listed and the values are 2-monotone, bounds are Choquet integrals.
        Otherwise they are LPs.

        Args:
            lower: From each event, a `frozenset` of labels, to its lower probability.
            space: A `Space` or labels. By default `0..n-1` for integers, or the sorted labels.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set.

        Raises:
            SureLossError: If no distribution meets the bounds. It gives the positions of events
                that conflict.

        Examples:
            >>> from credal import CredalSet
            >>> said = {frozenset("ab"): 0.75, frozenset("bc"): 0.5}
            >>> CredalSet.from_lower_probability(said).bounds({"b"})
            Interval(0.25, 1)
        """
        labels, events, array, precision = inputs.on_events(lower, "lower", space, exact)
        built = families.lower_probability.bounding_events(
            events, array, len(labels.space), precision
        )
        return wrapped(labels, built)

    @staticmethod
    def read_cdd(path: Any, *, space: Any = None, exact: bool = False) -> "CredalSet":
        """The distributions that a file in the format of cddlib or lrs describes.

        Args:
            path: An `.ine` file of inequalities, or an `.ext` file of points.
            space: A `Space` or labels. By default `0..n-1`.
            exact: Whether to answer in `Fraction`s, and to forgive no rounding.

        Returns:
            One set.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.25, 0.5], 1).write_cdd("set.ine")
            >>> CredalSet.read_cdd("set.ine").bounds({0})
            Interval(0.25, 0.5)
        """
        rows, bounds = saving.cdd_files.read(path)
        if bounds is None:
            return CredalSet.from_vertices(rows, space=space, exact=exact)
        return CredalSet.from_previsions(rows, *bounds, space=space, exact=exact)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the set, with its labels and exact numbers, as JSON for `credal.load`.

        Args:
            path: The file. A failure leaves any old one whole.

        Raises:
            TypeError: For a label that JSON cannot hold, such as an object of your own class.

        Examples:
            >>> import credal
            >>> credal.CredalSet.from_intervals(["1/3", "1/2"], 1, exact=True).save("set.json")
            >>> credal.load("set.json").bounds({0})
            Interval(1/3, 1/2)
        """
        saving.sets.save(self, path)

    @staticmethod
    def mixture(sets: Any, weights: Any) -> "CredalSet":
        """The distributions `sum(weights[k] * p[k])`, for each `p[k]` in `sets[k]`.

        Args:
            sets: Sets on the same outcomes: a sequence, a `Series` or a batch.
            weights: A distribution over the sets, or a `CredalSet` of such distributions. If the
                sets and the weights both have labels, they are matched by those.

        Returns:
            One set, or a batch if any argument is one.

        Examples:
            >>> from credal import CredalSet
            >>> parts = [CredalSet.precise([0.5, 0.5]), CredalSet.vacuous(2)]
            >>> CredalSet.mixture(parts, [0.8, 0.2]).bounds({0})
            Interval(0.4, 0.6)
        """
        parts = list(sets)
        if not parts or not all(isinstance(part, CredalSet) for part in parts):
            raise TypeError("sets must be a sequence of one or more CredalSets")
        if not isinstance(weights, CredalSet):
            try:
                weights = CredalSet.precise(weights, exact=all(part.exact for part in parts))
            except ValueError as error:
                raise ValueError(f"weights must be a distribution p, but {error}") from None
        (space, index), representations = matched(parts, "the other set")
        rows = BatchLabels(index)
        shares = aligned(weights, _order_of_weights(sets, weights.space), rows, "weights")
        built = derived.combined.Mixture(representations, shares)
        return wrapped(Labels(space, rows.labels), built)

    def __and__(self, other: "CredalSet") -> "CredalSet":
        """The intersection. Raises `SureLossError` if it is empty."""
        if not isinstance(other, CredalSet):
            return NotImplemented
        labels, parts = matched([self, other], "the other set")
        return wrapped(labels, derived.combined.Intersection(*parts))

    def __or__(self, other: "CredalSet") -> "CredalSet":
        """The convex hull of the union."""
        if not isinstance(other, CredalSet):
            return NotImplemented
        labels, parts = matched([self, other], "the other set")
        return wrapped(labels, derived.combined.hull(*parts))

    def __getitem__(self, index: Any) -> "CredalSet":
        """Some sets of a batch."""
        if not self.shape:
            raise TypeError("this is one credal set, not a batch, so it cannot be indexed")
        index = index if isinstance(index, tuple) else (index,)
        part = self.representation.take(index)
        rows = BatchLabels(self.index).kept(self.shape, index)
        evidence = self.evidence and self.evidence.at(self.shape, index)
        return wrapped(Labels(self.space, rows), part, evidence)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("this is one credal set, not a batch, so it has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["CredalSet"]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        return True

    def condition(self, event: Any, rule: Any = "regular") -> "CredalSet":
        """The set given an event: `{P(. | event)}` over the members, on the same space.

        Args:
            event: An event, or a batch of masks.
            rule: What to do if the event has lower probability zero; otherwise every rule is the
                generalised Bayes rule. `"regular"` applies Bayes' rule to the members that give
                it positive probability. `"natural"` is vacuous on the event. A `CredalSet` on the
                event gives the hull of that set and the regular extension.

        Returns:
            The conditional set, which has `log_evidence`.

        Raises:
            ImpossibleEvidenceError: Under the regular rule, if the upper probability is zero.

        Examples:
            >>> from credal import CredalSet
            >>> m = CredalSet.from_intervals([0.2, 0.2, 0.2], 1)
            >>> m.condition({0, 1}).bounds({0})
            Interval(0.25, 0.75)
        """
        rows = BatchLabels(self.index)
        mask = self.space.mask(rows.table(event, "event", self.space)).copy()
        if not mask.any(-1).all():
            raise ValueError(
                "event is empty: it holds at no outcome, so nothing can be conditioned on it"
            )
        return self._updated(Likelihood((mask.astype(float),)), rule, mask, rows)

    def update(
        self, likelihood: Any = None, rule: Any = "regular", *, log_likelihood: Any = None
    ) -> "CredalSet":
        """The posterior set `{w p / sum(w p)}` over the members `p`, for a likelihood `w`.

        Args:
            likelihood: Each outcome's likelihood, on any scale, or a batch of them. An
                `Interval` of two, or an `Interval` for each outcome, stands for every likelihood
                within those bounds.
            rule: As for `condition`, but `"natural"` is vacuous on all outcomes.
            log_likelihood: In place of `likelihood`. Later answers are then floats, even if the
                prior is exact.

        Returns:
            The posterior set, which has `log_evidence`.

        Raises:
            ImpossibleEvidenceError: Under the regular rule, if no member allows the evidence.

        Examples:
            >>> from credal import CredalSet
            >>> prior = CredalSet.from_intervals({"ill": 0.1, "well": 0.5}, 1)
            >>> prior.update({"ill": 0.9, "well": 0.1}).bounds({"ill"})
            Interval(0.5, 0.9)
            >>> test = Interval({"ill": 0.6, "well": 0.1}, {"ill": 0.9, "well": 0.2})
            >>> prior.update(test).bounds({"ill"})
            Interval(0.25, 0.9)
        """
        rows = BatchLabels(self.index)
        given = read_likelihood(self.space, rows, likelihood, log_likelihood, self.exact)
        return self._updated(given, rule, np.ones(len(self.space), bool), rows)

    def _updated(
        self, likelihood: Likelihood, rule: Any, outcomes: Array, rows: BatchLabels
    ) -> "CredalSet":
        """The posterior under a caller's `rule`, which may give mass only to these `outcomes`."""
        self._check_broadcast(likelihood.support, "the evidence")
        if isinstance(rule, CredalSet):
            rule = aligned(rule, self.space, rows, "rule")
            if (rule.support & ~outcomes).any():
                raise ValueError(
                    "rule must be a set that lies on the event, "
                    "but it can give mass to other outcomes"
                )
        elif not isinstance(rule, str) or rule not in RULES:
            raise ValueError(f'rule must be "regular", "natural" or a CredalSet, not {rule!r}')
        posterior, evidence = queries.conditioning.updated(
            self.representation, likelihood, rule, outcomes
        )
        return wrapped(Labels(self.space, rows.labels), posterior, evidence)

    @cached_property
    def log_evidence(self) -> Interval:
        """The log probability of what was last conditioned or updated on.

        The rule mattered only if the lower end is `-inf`.
        """
        if self.evidence is None:
            raise AttributeError("only the result of condition or update has log_evidence")
        return self._with_rows(self.evidence.logs())

    def marginal(self, *onto: Any) -> "CredalSet":
        """The distributions of some variables, or of any function of the outcome.

        Args:
            onto: Names of variables, or one mapping or function from label to new label.

        Returns:
            A set on the coarser space.

        Examples:
            >>> from credal import CredalSet, Space
            >>> m = CredalSet.from_intervals(0.125, 1, space=Space.product(a=2, b=2))
            >>> m.marginal("a").bounds({0})
            Interval(0.25, 0.75)
        """
        space, index = self.space.coarsen(*onto)
        built = derived.marginal.Marginal(self.representation, len(space), index)
        return wrapped(Labels(space, self.index), built)

    def listing(self, f: Any) -> tuple["CredalSet", Any]:
        """A set whose outcomes can be listed, and gambles on it that have the same bounds as `f`.

        A model with too many outcomes gives its marginal on the variables that `f` mentions.

        Args:
            f: A gamble, or a list of them.

        Returns:
            The pair of the set and the gambles.

        Examples:
            >>> from credal import Assessments, P, Space
            >>> space = Space.product({f"x{i}": 2 for i in range(40)})
            >>> m = Assessments(space, [P(space["x0"]) >= 0.5]).credal_set()
            >>> few, payoffs = m.listing(3 * space["x0"])
            >>> len(few.space), few.lower(payoffs)
            (2, 1.5)
        """
        return self, f


def _order_of_weights(sets: Any, own: Space) -> Space:
    """The labels of a mixture's sets, if both they and the weights have any, and else `own`."""
    is_row = is_pandas(sets) or (isinstance(sets, CredalSet) and len(sets.shape) == 1)
    if not is_row or sets.index is None or is_unlabelled(own):
        return own
    names = sets.index.tolist()
    return Space(len(names)) if names == list(range(len(names))) else inputs.as_space(names, "sets")


def wrapped(
    labels: Labels,
    representation: Representation,
    evidence: "queries.evidence.Evidence | None" = None,
) -> Any:
    """A `CredalSet`, or its subclass with further methods for this representation."""
    names = [parent.__name__ for parent in type(representation).__mro__]
    for kind in CredalSet.__subclasses__():
        if kind.holds in names:
            return kind(labels, representation, evidence)
    return CredalSet(labels, representation, evidence)


class Vertices(CredalSet):
    """The convex hull of some distributions, as `from_vertices` and `precise` give it.

    Examples:
        >>> from credal import CredalSet
        >>> CredalSet.from_vertices([[0.25, 0.75], [0.75, 0.25]]).points.mean(-2)
        array([0.5, 0.5])
    """

    holds = "ConvexHull"
    representation: "families.vertices.ConvexHull"

    @property
    def points(self) -> Array:
        """The distributions, extreme or not, of shape `(..., k, n)`: `Fraction`s if `exact`."""
        return self.representation.points


class Ball(CredalSet):
    """The distributions within a distance of a centre, as `total_variation` gives them.

    Examples:
        >>> from credal import CredalSet
        >>> CredalSet.total_variation([0.25, 0.75], 0.1).centre
        array([0.25, 0.75])
    """

    holds = "TotalVariation"
    representation: "families.neighbourhoods.TotalVariation"

    @property
    def centre(self) -> Array:
        """The distribution in the middle, of shape `(..., n)`: `Fraction`s if `exact`."""
        return self.representation.centre

    @property
    def radius(self) -> Array:
        """At most 1, with the shape of the batch: `Fraction`s if `exact`."""
        return self.representation.radius


class Possibility(CredalSet):
    """The distributions that a possibility contour allows, as `from_possibility` gives them.

    Examples:
        >>> from credal import CredalSet
        >>> CredalSet.from_possibility([0.25, 1]).contour
        array([0.25, 1.  ])
    """

    holds = "PossibilityMeasure"
    representation: "families.cumulative.PossibilityMeasure"

    @property
    def contour(self) -> Array:
        """Each outcome's upper probability, of shape `(..., n)`: `Fraction`s if `exact`."""
        return self.representation.contour
