"""Inferential models whose outcomes can be listed."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from credal.common.sizes import check_entries
from credal.errors import ImpossibleEvidenceError, TooLargeError
from credal.im import diagnostics
from credal.im.diagnostics import Verdict
from credal.im.families import distribution_at, listed_support
from credal.im.grid_ends import GridEnd, OpenEnd, find_ends
from credal.im.listed import Tabulated
from credal.im.prior import Prior, prior_and_interest
from credal.im.reading import checked_log_table, read_frame, tally
from credal.im.result import Result
from credal.im.samples import OneDraw, sample_model
from credal.im.tables import (
    LOG_ETA_TIE,
    MAX_MODEL_ENTRIES,
    check_size,
    mass_below,
    without_rounding,
)
from credal.sets.base import CredalSet
from credal.spaces.alignment import grid_order, is_pandas
from credal.spaces.inputs import MAX_LABELS, as_list, as_space, levels
from credal.spaces.labels import position
from credal.spaces.space import Space
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.runtime.parallel import Workers

# The most payoffs that the prior is asked about in order to find every observation's contour.
MAX_DIAGNOSTIC_STEPS = 2**31
# A table with fewer values than this is a list of rival hypotheses, not a sample of a range.
LEAST_GRID = 10


class InferentialModel(Tabulated):
    """A sampling model on finitely many outcomes, and a credal prior on its parameter.

    Args:
        likelihood: `likelihood[row, y]`, the probability of each outcome under each row. A
            pandas frame's index and columns serve as `grid` and `outcomes`.
        prior: Any `CredalSet` on the parameter's values. None is vacuous, and then a grid of ten
            or more numbers is taken as a sample of a range that may go on past its ends.
        interest: Each row's value of the parameter of interest, or a function that finds it from
            the row's `grid` value. Whatever else tells rows apart is a nuisance, which is profiled
            out. The values are sorted if they are numbers, else kept in order of appearance.
        reduce: Whether a vacuous or a precise prior gets its reduced, more efficient form.
        log_likelihood: The table's logarithm, in place of `likelihood`.
        grid: Each row's parameter value. By default the prior's labels, or `0..n-1`.
        outcomes: A `Space` or labels for the columns. By default `0..n-1`.

    Examples:
        >>> from credal import im
        >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
        >>> model.observe(2).contour
        array([0.1, 1. ])
    """

    def __init__(
        self,
        likelihood: Any = None,
        prior: CredalSet | None = None,
        interest: Any = None,
        reduce: bool = True,
        *,
        log_likelihood: Any = None,
        grid: Any = None,
        outcomes: Any = None,
    ) -> None:
        if (likelihood is None) == (log_likelihood is None):
            raise TypeError("give either likelihood or log_likelihood")
        given = log_likelihood if likelihood is None else likelihood
        check_entries(given, "the likelihood", MAX_MODEL_ENTRIES)
        if hasattr(given, "columns"):
            given, grid, outcomes, interest = read_frame(given, grid, outcomes, interest)
        table = checked_log_table(given, logs=likelihood is None)
        grid = None if grid is None else as_space(grid, "grid")
        space = Space(table.shape[1]) if outcomes is None else as_space(outcomes, "outcomes")
        if len(space) != table.shape[1]:
            raise ValueError(
                f"outcomes has {len(space)} labels, but the likelihood has {table.shape[1]} columns"
            )
        fitted, rows = prior_and_interest(len(table), grid, interest, prior, reduce)
        ends = []
        if prior is None and grid is not None:
            # A table cannot say where its parameter stops, unless a row makes one outcome sure.
            ends = find_ends(grid.labels, lambda _: True, LEAST_GRID)
            ends = [end for end in ends if (table[end.rows].max(1) < 0).any()]
        self._set_up(table, space, fitted, rows, ends, interest)

    def _transformed(
        self, change: Callable[[Array], Array], outcomes: Space, prior: Prior | None = None
    ) -> "InferentialModel":
        """The model whose rows, on the grid and past its ends, are changed by a function."""
        table, interest = change(self._table), self._interest
        if prior is not None:  # the grid is now the set of possible values, so it has no open ends
            return DerivedModel(table, outcomes, prior, interest)
        model = DerivedModel(table, outcomes, self._prior, interest)
        if self._ends:
            model.keep_ends(self._ends, self._open_ends, [change(rows) for rows in self._beyond])
        return model

    @staticmethod
    def from_family(
        family: Any,
        grid: Any,
        prior: CredalSet | None = None,
        interest: Any = None,
        reduce: bool = True,
        **fixed: Any,
    ) -> "InferentialModel":
        """A model from a discrete `scipy.stats` family, as in `from_family(binom, grid, n=10)`.

        An unbounded support is listed until at most 1e-12 is left in each tail, which bounds the
        contour's error. Outcomes beyond that can still be observed.

        Args:
            family: A family, or a function from a grid value to a frozen distribution.
            grid: Values of the shape parameter that is not fixed, or tuples if there are several.
            prior: Any `CredalSet` on the parameter's values. With None, the parameter may take any
                value at which the family is defined, and the grid must be long enough.
            interest: Each grid point's value of the parameter of interest, or a function that finds
                it. The rest is a nuisance, which is profiled out.
            reduce: Whether a vacuous or a precise prior gets its reduced, more efficient form.
            fixed: The family's other parameters.

        Returns:
            The model of one draw, whose outcomes are whole numbers. It can `observe` several.

        Examples:
            >>> from scipy import stats
            >>> from credal import im
            >>> model = im.InferentialModel.from_family(stats.poisson, range(1, 21))
            >>> model.observe(4).region(0.9)
            [(2, 8)]
            >>> model.observe([4, 7, 3, 6]).region(0.9)
            [(4, 7)]
        """
        return FamilyModel(
            partial(distribution_at, family, fixed=fixed),
            as_space(grid, "grid"),
            prior,
            interest,
            reduce,
        )

    @property
    def parameters(self) -> Space:
        """The values of the parameter of interest."""
        return self._prior.space

    @property
    def outcomes(self) -> Space:
        """What can be observed."""
        return self._outcomes

    def __repr__(self) -> str:
        return f"<InferentialModel: {len(self.outcomes):,} outcomes, {self._prior}>"

    def observe(
        self, y: Any, *, draws: int | None = None, seed: Any = 0, workers: Workers = None
    ) -> Result:
        """What an outcome, or a sample of independent outcomes, says about the parameter.

        A sample's contour is exact in an exponential family, such as the Poisson, the binomial or
        the negative binomial, and wherever the possible samples are few enough to list.

        Args:
            y: The label of the observed outcome, or a list or array of independent ones.
            draws: How many samples to simulate at each grid point, if no exact sum is in reach.
                The result is then valid as that of `SimulatedModel` is, and has an `error`.
            seed: Whatever `numpy.random.default_rng` takes, for that simulation.
            workers: A number of threads or an executor.

        Returns:
            The contour over the parameter of interest.

        Raises:
            ImpossibleEvidenceError: `y` has upper probability zero.
            TooLargeError: No exact sum is in reach, and `draws` is not given.
            ValueError: There is no prior, and the best fit lies beyond an end of the grid.

        Examples:
            >>> from credal import im
            >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
            >>> model.observe(2).region(0.8)
            {'on'}
            >>> model.observe([2, 1, 2]).contour
            array([0.007, 1.   ])
        """
        values, counts = tally(y, self.outcomes)
        columns, fits, beyond = self._log_likelihoods(values)
        if (size := int(counts.sum())) == 1:
            self._check_ends(fits[:, 0], beyond, observation := f"y = {values[0]!r}")
            return self._result(fits[:, 0], observation, workers)
        rows = self._table, self._rivals_beyond()
        one = OneDraw(*rows, self._prior, self._interest, self._ends, self._open_ends)
        return sample_model(one, size, draws, seed).observe(columns, counts, fits, beyond, workers)

    def merge(self, *statistic: Any) -> "InferentialModel":
        """The model of a statistic, whose values become the outcomes.

        A sufficient statistic leaves every contour as it was. Any other is valid too, but loses
        information.

        Args:
            statistic: A function or mapping of the outcome, a value for each outcome, or the names
                of some of the outcomes' variables.

        Returns:
            A new model with the same prior.

        Examples:
            >>> from credal import im
            >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
            >>> model.merge(lambda y: y > 0).observe(True).contour
            array([0.3, 1. ])
        """
        if len(statistic) == 1 and not (
            callable(statistic[0]) or isinstance(statistic[0], str | Mapping)
        ):
            given = statistic[0]
            if is_pandas(given):
                given = given.to_numpy()[grid_order(given.index, self.outcomes, "statistic")]
            values = as_list(given, "statistic")
            if len(values) != len(self.outcomes):
                raise ValueError(
                    f"statistic has {len(values)} values for {len(self.outcomes)} outcomes"
                )
            statistic = (dict(zip(self.outcomes, values, strict=True)),)
        outcomes, index = self.outcomes.coarsen(*statistic)
        order = np.argsort(index, kind="stable")
        starts = np.searchsorted(index[order], np.arange(len(outcomes)))
        return self._transformed(
            lambda table: np.logaddexp.reduceat(table[:, order], starts, axis=1), outcomes
        )

    def condition(self, event: Any, prior: CredalSet | None = None) -> "InferentialModel":
        """The model given an event, such as the observed value of an ancillary statistic.

        Args:
            event: An event of the outcomes, or a function that says whether an outcome is in it.
            prior: What is believed about the parameter given the event. The model's own prior
                carries over only where that keeps validity: if it is vacuous, or if the event is
                equally probable under every row.

        Returns:
            A new model, in which outcomes outside the event are impossible.

        Raises:
            ImpossibleEvidenceError: The event has upper probability zero.

        Examples:
            >>> from credal import im
            >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
            >>> model.condition({0, 1}).observe(0).contour
            array([1.  , 0.25])
        """
        if callable(event):
            event = np.array([bool(event(y)) for y in self.outcomes])
        mask = self.outcomes.mask(self.outcomes.event(event))
        chance = np.logaddexp.reduce(self._table[:, mask], axis=1)
        fitted = self._prior if prior is None else self._prior.replaced(prior)
        relevant = chance[fitted.log_q[self._interest] > -np.inf]
        if relevant.max() == -np.inf:
            raise ImpossibleEvidenceError(
                "the event has probability zero at every parameter value that the prior allows"
            )
        if prior is None and not fitted.vacuous and np.ptp(relevant) > LOG_ETA_TIE:
            raise ValueError(
                "the event's probability depends on the parameter, so the prior no longer holds "
                "once it is known: pass prior=, what is believed given the event"
            )

        def conditioned(table: Array) -> Array:
            total = np.logaddexp.reduce(table[:, mask], axis=1, keepdims=True)
            return np.where(mask, table, -np.inf) - np.where(total > -np.inf, total, 0)

        return self._transformed(conditioned, self.outcomes, None if prior is None else fitted)

    def error_probability(self, alpha: Any) -> Any:
        """The exact upper probability that `contour_Y(Theta) <= alpha`, for one alpha or many.

        It is how often the region at level `1 - alpha` can miss. Strong validity says that it is
        at most `alpha`.

        Args:
            alpha: A level between 0 and 1, or an array of them.

        Returns:
            The upper probability, in the shape of `alpha`.

        Examples:
            >>> from credal import im
            >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
            >>> print(f"{model.error_probability(0.2):.2f}")
            0.10
        """
        check_entries(alpha, "alpha", MAX_LABELS)
        alpha = levels(alpha, "alpha", exact=False)
        return diagnostics.error_probability(self._joint, alpha)[()]

    def strong_validity(self) -> Verdict:
        """Whether `error_probability(alpha) <= alpha` for every alpha.

        Returns:
            A `Verdict`, with the worst alpha if it fails.

        Examples:
            >>> from credal import im
            >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
            >>> model.strong_validity()
            <strong validity holds>
        """
        return diagnostics.strong_validity(self._joint)

    def half_coherence(self) -> Verdict:
        """Whether `max_y upper_y(A) >= upper(A)`, the prior's, for every hypothesis `A`.

        Returns:
            A `Verdict`, with the worst hypothesis if it fails.

        Examples:
            >>> from credal import im
            >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
            >>> model.half_coherence()
            <half-coherence holds>
        """
        return diagnostics.half_coherence(self._joint)

    def second_coherence(self) -> Verdict:
        """Whether `lower(A) <= max(lower_y(A), max_{x != y} upper_x(A))` for every `y` and `A`.

        The construction does not ensure it. Where it fails, the verdict has the worst `y` and `A`.

        Returns:
            A `Verdict`, with the worst observation and hypothesis if it fails.

        Examples:
            >>> from credal import im
            >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
            >>> model.second_coherence()
            <second coherence holds>
        """
        return diagnostics.second_coherence(self._joint)

    def _log_likelihoods(self, values: list[Any]) -> tuple[Array, Array, list[Array]]:
        """Some outcomes' columns, and their log-likelihoods on the grid and past each end."""
        columns = np.array([position(self.outcomes, y, "y") for y in values])
        return columns, *self._columns(columns)

    @cached_property
    def _joint(self) -> diagnostics.Joint:
        """The contour of every possible observation, with all else that the diagnostics need."""
        if (payoffs := self._table.size * len(self.parameters)) > MAX_DIAGNOSTIC_STEPS:
            raise TooLargeError(
                f"exact diagnostics need rows * outcomes * parameter values = {payoffs:,} steps, "
                f"and the limit is {MAX_DIAGNOSTIC_STEPS:,}: check a coarser grid"
            )
        possible = np.flatnonzero(self._possible)
        scores, mass = self._scores(slice(None), possible), np.exp(self._table[:, possible])
        if self._prior.form == "precise":
            contours = np.array([self._contour(column) for column in scores.T]).T
        elif self._prior.form == "vacuous":
            tails = [
                mass_below(scores[t], row) for t, row in zip(self._interest, mass, strict=True)
            ]
            contours = self._profile(np.array(tails))
        else:
            contours = self._general(scores)
        labels = [self.outcomes.labels[at] for at in possible.tolist()]
        return diagnostics.Joint(
            self._prior, self._interest, mass, without_rounding(contours, scores), labels
        )


class DerivedModel(InferentialModel):
    """The result of `merge` or `condition`, whose tables need no check and no copy."""

    def __init__(self, table: Array, outcomes: Space, prior: Prior, interest: Array) -> None:
        self._set_up(table, outcomes, prior, interest)

    def keep_ends(
        self, ends: Sequence[GridEnd], open_ends: list[OpenEnd], beyond: list[Array]
    ) -> None:
        """Take over the ends of the original model's grid, and the changed rows past them."""
        self._ends, self._open_ends, self._beyond = ends, open_ends, beyond
        self._normalise(self._best_on_grid())


class FamilyModel(InferentialModel):
    """A table of a SciPy family's outcomes, which asks the family about those too rare to list."""

    def __init__(
        self,
        member: Callable[[Any], Any],
        grid: Space,
        prior: CredalSet | None,
        interest: Any,
        reduce: bool,
    ) -> None:
        self._members = [member(value) for value in grid]
        members_beyond: dict[Any, Any] = {}
        outcomes = listed_support(self._members)
        check_size(len(grid), len(outcomes), "outcomes", "use a coarser grid, or SimulatedModel")
        table, values = np.empty((len(grid), len(outcomes))), np.array(outcomes)
        for row, law in zip(table, self._members, strict=True):
            row[:] = law.logpmf(values)

        def fit(value: Any) -> Array:
            members_beyond[value] = member(value)
            return np.asarray(members_beyond[value].logpmf(values))

        self._set_up(
            checked_log_table(table, logs=True),
            as_space(outcomes, "outcomes"),
            *prior_and_interest(len(grid), grid, interest, prior, reduce),
            find_ends(grid.labels, lambda value: bool(member(value))) if prior is None else (),
            interest,
            fit,
        )
        # For outcomes that are not listed, keep the distributions tried past each end, and a remote
        # one. `member` itself is not kept, since pickle cannot copy a lambda.
        self._members_beyond = [
            [members_beyond[value] for ray in end.rays for value in ray if value in members_beyond]
            + [member(end.rays[len(end.rays) // 2][-1])]
            for end in self._ends
        ]

    def _log_likelihoods(self, values: list[Any]) -> tuple[Array, Array, list[Array]]:
        for y in values:
            if not isinstance(y, Real) or y % 1 != 0:
                raise ValueError(f"y must be a whole number, not {y!r}")
        whole = np.array(values, float)
        columns = whole - self.outcomes.labels[0]
        if columns.min() >= 0 and columns.max() < len(self.outcomes):
            fits, beyond = self._columns(columns.astype(int))
            if fits.max(0).min() > -np.inf:
                return columns, fits, beyond
        with np.errstate(all="ignore"):
            fits, *beyond = (
                np.array([law.logpmf(whole) for law in laws])
                for laws in (self._members, *self._members_beyond)
            )
        return columns, fits, beyond
