"""The questions that a set of Dirichlet posteriors answers about a statistic."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import logit

from credal.errors import UnresolvedError
from credal.idm.answers import Answers, require_settled
from credal.idm.cells import CountTable, is_conditional, is_list, members
from credal.idm.quantities import Effort, Extremum, Quantity
from credal.idm.reading import batch_labels, by_rows, read_array, read_levels, read_number
from credal.idm.results import Bounds, CellBounds, PointTest
from credal.idm.statistics import LogOdds, as_hypothesis
from credal.interval import Enclosure, Interval
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.deadline import Deadline

MAX_ORDER = 100

Ends = tuple[Extremum, Extremum]


@dataclass(frozen=True, eq=False, init=False)
class Queries:
    """The methods of an `IDM` that take a statistic."""

    _cells: CountTable

    @property
    def space(self) -> Space:
        """The cells' labels. The axes of a plain matrix are called "row" and "column"."""
        return self._cells.space

    def bounds(self, f: Any = None, *, draws: int | None = None, seed: int = 0) -> Interval:
        """The posterior expectation of a statistic, or the posterior probability of a hypothesis.

        For a gamble, the lower end is `(counts @ f + s * min(f)) / (counts.sum() + s)`.

        Args:
            f: A statistic, a hypothesis such as `event < 0.5`, a list or a dict of these, or a
                batch of gambles. Without it, the result is each cell's probability.
            draws: Allows a simulation, as for `quantile`.
            seed: The seed of that simulation.

        Returns:
            `Bounds`, with the extreme priors; `CellBounds` without `f`; an `Interval` for a batch
            of gambles.

        Raises:
            ValueError: A comparison such as `goals > 3` could be an event or a hypothesis. Write
                `probability(goals > 3)` or `mean(goals) > 3`. A product of events is ambiguous too:
                write `a & b`, or `log_odds([a, b], [])` for the log of `P(a) P(b)`.
            UnresolvedError: A bound could not be proved. The error encloses it.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> heads = model.space["outcome"] == "heads"
            >>> model.bounds(heads)
            Interval(0.25, 0.4166666667)
            >>> print(f"{model.bounds(heads < 0.5):.3f}")
            [0.726, 0.967]
        """
        if f is None:
            return CellBounds(*self._cells.cell_bounds(), self.space)
        is_gamble = not (is_list(f) or isinstance(f, LogOdds) or is_conditional(f))
        if is_gamble and as_hypothesis(f, self.space) is None:
            if (gambles := self._cells.gambles(f)).ndim > 1:
                lower, upper = map(self._cells.least_means, (gambles, -gambles))
                return self._labelled(Interval(lower, 0.0 - upper), f)
            f = gambles
        return self._expectations(f, Effort.of(draws, seed)).bounds()

    def _expectations(self, f: Any, effort: Effort) -> Answers:
        """Of each statistic, or for a hypothesis its probability."""

        def ends(effort: Effort, q: Quantity, relation: str | None, x: float) -> Ends:
            if relation is None:
                return q.least_mean(), q.greatest_mean()
            q, x = (q, x) if "<" in relation else (-q, -x)
            return q.cdf(x, "=" not in relation, effort)

        def read(part: Any) -> tuple[Any, str | None, float]:
            if (hypothesis := as_hypothesis(part, self.space)) is None:
                return part, None, 0.0
            return hypothesis.statistic, hypothesis.relation, hypothesis.threshold

        if not is_list(f):
            statistic, *rest = read(f)
            return self._answers(f, ends, effort, self._cells.quantities(statistic), *rest)
        statistics, relations, thresholds = zip(*map(read, members(f)), strict=True)
        return self._answers(f, ends, effort, self._cells.listed(statistics), relations, thresholds)

    def _answers(
        self, f: Any, ends: Callable[..., Ends], effort: Effort, batch: Array, *arguments: Any
    ) -> Answers:
        labels = batch_labels(f, self.space) if batch.ndim else ()
        return Answers.of(self.space, labels, ends, effort, batch, *arguments)

    def _labelled(self, interval: Interval, f: Any) -> Interval:
        is_batch = np.ndim(interval.lower)
        return interval.labelled(*batch_labels(f, self.space)) if is_batch else interval

    def lower(self, f: Any = None, *, draws: int | None = None, seed: int = 0) -> Any:
        """The lower end of `bounds`. For a log odds, the other end is not computed.

        Args:
            f: One or more statistics or hypotheses, as for `bounds`.
            draws: Allows a simulation, as for `quantile`.
            seed: The seed of that simulation.

        Returns:
            A number, or an array for a batch or without `f`.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> round(model.lower({"heads"}), 4)
            0.25
        """
        if isinstance(f, LogOdds):
            return self._end(f, "lower").value + 0.0
        return self.bounds(f, draws=draws, seed=seed).lower

    def upper(self, f: Any = None, *, draws: int | None = None, seed: int = 0) -> Any:
        """The upper end of `bounds`. For a log odds, the other end is not computed.

        Args:
            f: One or more statistics or hypotheses, as for `bounds`.
            draws: Allows a simulation, as for `quantile`.
            seed: The seed of that simulation.

        Returns:
            A number, or an array for a batch or without `f`.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> round(model.upper({"heads"}), 4)
            0.4167
        """
        if isinstance(f, LogOdds):
            return self._end(f, "upper").value + 0.0
        return self.bounds(f, draws=draws, seed=seed).upper

    def argmin(self, f: Any) -> Array:
        """The prior that makes a statistic's expectation, or a hypothesis's probability, least.

        Args:
            f: One statistic or hypothesis.

        Returns:
            The `alpha` that attains or approaches the bound, in the counts' shape.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> model.argmin({"heads"})
            array([0., 1.])
        """
        if as_hypothesis(f, self.space) is not None:
            return self._expectations(f, Effort()).bounds().lower_prior
        return self._cells.table(self._end(f, "lower").prior.flat())

    def argmax(self, f: Any) -> Array:
        """The prior that makes a statistic's expectation, or a hypothesis's probability, greatest.

        Args:
            f: One statistic or hypothesis.

        Returns:
            The `alpha` that attains or approaches the bound, in the counts' shape.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> model.argmax({"heads"})
            array([1., 0.])
        """
        if as_hypothesis(f, self.space) is not None:
            return self._expectations(f, Effort()).bounds().upper_prior
        return self._cells.table(self._end(f, "upper").prior.flat())

    def _end(self, f: Any, side: str) -> Extremum:
        q = self._cells.quantity(f)
        return require_settled(q.least_mean() if side == "lower" else q.greatest_mean(), side)

    def cdf(self, f: Any, x: Any, *, draws: int | None = None, seed: int = 0) -> Bounds:
        """The posterior probability that a statistic is at most `x`.

        Args:
            f: A statistic, a list or a dict of statistics, or a batch of gambles.
            x: A number. An array broadcasts against the batch.
            draws: Allows a simulation, as for `quantile`.
            seed: The seed of that simulation.

        Returns:
            `Bounds` on the probability, with the extreme priors.

        Raises:
            CredalError: Only simulation can answer, and `draws` is missing.
            UnresolvedError: A bound could not be proved. The error encloses it; see also `enclose`.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> print(f"{model.cdf({'heads'}, 0.5):.3f}")
            [0.726, 0.967]
        """
        points = read_array(by_rows(x, f, self.space, "x"), "x", infinite=True)

        def ends(effort: Effort, q: Quantity, at: float) -> Ends:
            return q.cdf(at, False, effort)

        batch = self._cells.quantities(f)
        return self._answers(f, ends, Effort.of(draws, seed), batch, points).bounds()

    def quantile(self, f: Any, level: Any, *, draws: int | None = None, seed: int = 0) -> Bounds:
        """The least and the greatest posterior quantile of a statistic.

        Args:
            f: A statistic, a list or a dict of statistics, or a batch of gambles.
            level: Strictly between 0 and 1. An array broadcasts against the batch.
            draws: Allows a simulation of at least this many draws, which is used only if the
                distribution has no exact form. The result's `error` is then positive.
            seed: The seed of that simulation.

        Returns:
            `Bounds` on the quantile, with the extreme priors.

        Raises:
            CredalError: Only simulation can answer, and `draws` is missing.
            UnresolvedError: A bound could not be proved. The error encloses it; see also `enclose`.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> print(f"{model.quantile({'heads'}, 0.5):.3f}")
            [0.236, 0.412]
        """
        logits = logit(read_levels(by_rows(level, f, self.space, "level")))
        return self._quantiles(f, logits, logits, Effort.of(draws, seed)).bounds()

    def credible_interval(
        self, f: Any, level: Any = 0.95, *, draws: int | None = None, seed: int = 0
    ) -> Bounds:
        """From the lower `(1 - level) / 2` quantile to the upper `(1 + level) / 2` quantile.

        Under every prior, its posterior probability is at least `level`. Where a quantile
        cannot be pinned down, a proved outer limit takes its place and keeps that promise. The
        result then says so, and its `attained` is what priors are known to reach.

        Args:
            f: A statistic, a list or a dict of statistics, or a batch of gambles.
            level: The posterior probability, strictly between 0 and 1.
            draws: Allows a simulation, as for `quantile`.
            seed: The seed of that simulation.

        Returns:
            `Bounds` that hold every prior's equal-tailed interval.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> print(f"{model.credible_interval({'heads'}):.3f}")
            [0.060, 0.692]
        """
        logits = logit((1 - read_levels(by_rows(level, f, self.space, "level"))) / 2)
        return self._quantiles(f, logits, -logits, Effort.of(draws, seed)).bounds(outer=True)

    def _quantiles(self, f: Any, low: Array, high: Array, effort: Effort) -> Answers:
        def ends(effort: Effort, q: Quantity, low: float, high: float) -> Ends:
            lower = q.least_quantile(low, effort.share(0.5))
            return lower, (-q).least_quantile(-high, effort).mapped(np.negative)

        return self._answers(f, ends, effort, self._cells.quantities(f), low, high)

    def enclose(self, f: Any, seconds: float = 10.0, *, level: Any = None) -> Enclosure:
        """What can be proved about `bounds(f)`, or `quantile(f, level)`, in a given time.

        Args:
            f: One or more statistics or hypotheses, as for `bounds`.
            seconds: The time for branch and bound, after which the proof is brought to an end.
            level: With it, the bounds are those on this quantile of a statistic.

        Returns:
            An `Enclosure`, whose `inner` priors attain and whose `outer` no prior goes past.

        Examples:
            >>> from credal.idm import IDM
            >>> found = IDM({"heads": 3, "tails": 7}, s=2).enclose({"heads"}, level=0.5)
            >>> print(f"{found.outer:.3f}", found.closed)
            [0.236, 0.412] True
        """
        if not (seconds := read_number(seconds, "seconds", infinite=True)) > 0:
            raise ValueError(f"seconds must be positive, not {seconds:g}")
        effort = Effort(deadline=Deadline(seconds))
        if level is None:
            return self._expectations(f, effort).enclosure()
        logits = logit(read_levels(by_rows(level, f, self.space, "level")))
        return self._quantiles(f, logits, logits, effort).enclosure()

    def variance(self, f: Any) -> Interval:
        """The least and the greatest posterior variance of a statistic.

        For an event it is `p (1 - p) / (n + s + 1)`, where `p` is the posterior expectation. This
        is the uncertainty about the parameter; `predictive().variance` is that of one observation.

        Args:
            f: An event or a gamble, perhaps with a condition; a log odds of disjoint events, such
                as an odds ratio; a list or a dict of these; or a batch of gambles.

        Returns:
            The bounds.

        Raises:
            CredalError: It is another statistic, or records have missing values.

        Examples:
            >>> from credal.idm import IDM
            >>> print(f"{IDM({'heads': 3, 'tails': 7}, s=2).variance({'heads'}):.4f}")
            [0.0144, 0.0187]
        """
        return self._ranges(f, lambda q: q.variances())

    def moment(self, f: Any, order: int) -> Interval:
        """The posterior expectation of a power of a probability or a mean.

        For an event with count `k`, it runs from the product of `(k + i) / (n + s + i)` over
        `i < order` to the same with `k + s` (Shum 2021, Example 2.3.3).

        Args:
            f: An event or a gamble, perhaps with a condition; a list or a dict of these; or a batch
                of gambles. For an even power, its values must not have both signs.
            order: The power, a whole number from 1 to 100.

        Returns:
            The bounds.

        Examples:
            >>> from credal.idm import IDM
            >>> print(f"{IDM({'heads': 3, 'tails': 7}, s=2).moment({'heads'}, 2):.4f}")
            [0.0769, 0.1923]
        """
        if not (isinstance(order, Integral) and 1 <= order <= MAX_ORDER):
            raise ValueError(f"order must be a whole number from 1 to {MAX_ORDER}, not {order!r}")
        if order == 1 and as_hypothesis(f, self.space) is None:
            return self.bounds(f)
        return self._ranges(f, lambda q: q.moments(order))

    def _ranges(self, f: Any, ends: Callable[[Quantity], tuple[float, float]]) -> Interval:
        batch = self._cells.quantities(f)
        pairs = np.reshape([ends(make()) for make in batch.flat], (*batch.shape, 2)) + 0.0
        both = np.moveaxis(pairs, -1, 0)
        return self._labelled(Interval(*(both if batch.ndim else both.tolist())), f)

    def test(
        self,
        f: Any,
        null: float = 0,
        level: float = 0.95,
        *,
        draws: int | None = None,
        seed: int = 0,
    ) -> PointTest:
        """Test the point hypothesis `f == null`: is `null` outside the credible interval?

        Args:
            f: One statistic.
            null: Its value under the hypothesis.
            level: That of the credible interval.
            draws: Allows a simulation, as for `quantile`.
            seed: The seed of that simulation.

        Returns:
            A `PointTest`, which says whether every prior, some or none rejects.

        Raises:
            UnresolvedError: The verdict depends on a bound that could not be proved.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> model.test({"heads"}, null=0.9).rejected
            True
        """
        null, level = read_number(null, "null"), read_number(level, "level")
        self._cells.quantity(f)
        outer = self.credible_interval(f, level, draws=draws, seed=seed)
        if null not in outer:
            return PointTest(null, level, outer, rejected=True, retained=False)
        tail = logit((1 - level) / 2)
        inner = self._quantiles(f, -tail, tail, Effort.of(draws, seed)).bounds(outer=True)
        retained, seen = inner.upper <= null <= inner.lower, inner.attained
        some_accept = outer.attained is not None and null in outer.attained
        some_reject = seen is not None and not seen.upper <= null <= seen.lower
        if not (retained or (some_accept and some_reject)):
            raise UnresolvedError(
                f"the test is undecided, since {null:g} lies where a quantile's bound could not be "
                "pinned down. The enclosure holds the credible interval",
                Interval(*outer),
            )
        return PointTest(null, level, outer, False, retained)
