"""The questions that are not linear: quantiles, CVaR, variance, entropy and convex objectives."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from credal import queries
from credal.interval import Interval
from credal.representations.batches import in_chunks, to_scalar
from credal.sets.labelled import Labelled
from credal.spaces.alignment import BatchLabels
from credal.spaces.inputs import intended, levels
from credal_solvers.arithmetic.rationals import Array, floats, numbers
from credal_solvers.runtime.parallel import Workers

if TYPE_CHECKING:
    from credal.optimise import Optimum


class Summarised(Labelled):
    """The summaries of a `CredalSet`."""

    @property
    def rational(self) -> bool:
        """Whether the set can answer with `exact=True`. A network or a curved set cannot."""
        try:
            return self._is_exact(True)
        except ValueError:
            return False

    def cdf(
        self, f: Any, x: Any, *, exact: bool | None = None, workers: Workers = None
    ) -> Interval:
        """The bounds on `P(f <= x)`.

        Args:
            f: A gamble, or a batch of them.
            x: A threshold. An array broadcasts against the batch of gambles and sets.
            exact: Whether to answer in `Fraction`s. By default, as the set was built.
            workers: A number of threads or an executor. By default large batches use every core.

        Returns:
            An `Interval`, whose ends are arrays for a batch.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.contamination([0.5, 0.25, 0.25], 0.2).cdf([10, 20, 30], 20)
            Interval(0.6, 0.8)
        """
        rows = BatchLabels(self.index)
        gambles = intended(self._gambles(f, exact, rows=rows), f)
        at = intended(numbers(rows.column(x, "x"), "x", gambles.dtype == object, infinite=True), x)
        ends = in_chunks(
            queries.quantiles.cdfs,
            self.representation,
            gambles,
            self._as_column(gambles, at, "x"),
            workers=workers,
        )
        return self._with_rows(Interval(*map(to_scalar, ends)), f, x)

    def quantile(
        self, f: Any, level: Any, *, exact: bool | None = None, workers: Workers = None
    ) -> Interval:
        """The least and the greatest, over the members, of `min{x : P(f <= x) >= level}`.

        These are the imprecise quantiles of Shum (2021, section 4.3). At level 0, a member's
        quantile is its least payoff of positive probability.

        Args:
            f: A gamble, or a batch of them.
            level: A probability. An array broadcasts against the batch of gambles and sets.
            exact: As for `cdf`.
            workers: As for `cdf`.

        Returns:
            An `Interval` of payoffs.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.contamination([0.5, 0.25, 0.25], 0.2).quantile([10, 20, 30], 0.5)
            Interval(10, 20)
        """
        rows = BatchLabels(self.index)
        gambles = self._gambles(f, exact, rows=rows)
        at = levels(rows.column(level, "level"), exact=gambles.dtype == object)
        return self._with_rows(self._quantiles(gambles, at, at, workers), f, level)

    def credible_interval(
        self, f: Any, level: Any = 0.95, *, exact: bool | None = None, workers: Workers = None
    ) -> Interval:
        """From the lower `(1 - level) / 2` quantile to the upper `(1 + level) / 2` quantile.

        Every member gives it a probability of at least `level` (Shum 2021, section 4.5).

        Args:
            f: A gamble, or a batch of them.
            level: A probability. An array broadcasts against the batch of gambles and sets.
            exact: As for `cdf`.
            workers: As for `cdf`.

        Returns:
            An `Interval` of payoffs.

        Examples:
            >>> from credal import CredalSet
            >>> m = CredalSet.contamination([0.05, 0.45, 0.45, 0.05], 0.1)
            >>> m.credible_interval([10, 20, 30, 40], 0.5)
            Interval(20, 30)
        """
        rows = BatchLabels(self.index)
        gambles, at = self._gambles(f, exact, rows=rows), levels(rows.column(level, "level"))
        tails = [np.asarray((1 + sign * at) / 2) for sign in (-1, 1)]
        low, high = tails if gambles.dtype == object else map(floats, tails)
        return self._with_rows(self._quantiles(gambles, low, high, workers), f, level)

    def _quantiles(self, gambles: Array, low: Array, high: Array, workers: Workers) -> Interval:
        """The least quantile at the level `low`, and the greatest at `high`."""
        ends = []
        for sign, level in (-1, low), (1, high):
            job = partial(queries.quantiles.quantiles, sign)
            column = self._as_column(gambles, level, "level")
            ends += in_chunks(job, self.representation, gambles, column, workers=workers)
        return Interval(*map(to_scalar, ends))

    def _as_column(self, gambles: Array, values: Array, name: str) -> Array:
        """Check that there is a value for each set and gamble, and add a last axis of length 1."""
        shape = np.broadcast_shapes(self.shape, gambles.shape[:-1])
        try:
            np.broadcast_shapes(shape, values.shape)
        except ValueError:
            raise ValueError(
                f"{name} has shape {values.shape}, which does not broadcast against the batch of "
                f"shape {shape}"
            ) from None
        return values[..., None]

    def upper_cvar(
        self, loss: Any, tail: Any, *, exact: bool | None = None, workers: Workers = None
    ) -> Any:
        """The greatest mean, over the members, of the worst share `tail` of the loss.

        This conditional value at risk, or expected shortfall, is the minimum over `t` of
        `t + upper(max(loss - t, 0)) / tail` (Rockafellar and Uryasev 2002).

        Args:
            loss: A gamble whose high values are bad, or a batch of them.
            tail: In `(0, 1]`, such as 0.05 for the worst 5%. An array broadcasts against the batch.
            exact: As for `cdf`.
            workers: As for `cdf`.

        Returns:
            A number, or an array with the shape that the sets, losses and tails broadcast to.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.total_variation([0.75, 0.25, 0], 0.125).upper_cvar([0, 8, 40], 0.5)
            14.0
        """
        rows = BatchLabels(self.index)
        losses = self._gambles(loss, exact, "loss", rows)
        tails = self._as_column(losses, read_tails(rows, tail, losses.dtype == object), "tail")
        (values,) = in_chunks(
            queries.cvar.upper_cvars, self.representation, losses, tails, workers=workers
        )
        return to_scalar(values)

    def variance(self, f: Any, *, exact: bool | None = None, workers: Workers = None) -> Interval:
        """The least and the greatest variance of `f` over the members. Both are global.

        They are the minima over `t` of `lower((f - t)**2)` and of `upper((f - t)**2)`.

        Args:
            f: A gamble, or a batch of them.
            exact: As for `cdf`.
            workers: As for `cdf`.

        Returns:
            An `Interval`, whose ends are arrays for a batch.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.1, 0.3], 1).variance([0, 1])
            Interval(0.09, 0.25)
        """
        ends = in_chunks(
            queries.variance.variances,
            self.representation,
            self._gambles(f, exact),
            workers=workers,
        )
        return self._with_rows(Interval(*map(to_scalar, ends)), f)

    def lower_entropy(
        self, base: float = math.e, *, return_member: bool = False, workers: Workers = None
    ) -> Any:
        """The global minimum of `-sum(p log p)` over the members.

        Args:
            base: Of the logarithm: 2 gives bits.
            return_member: Whether to give a member that attains it too.
            workers: As for `cdf`.

        Returns:
            The entropy, with the shape of the batch, or else the pair of that and the member.

        Raises:
            TooLargeError: If the search, which is NP-hard in general, passes its limit.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals(0, [0.5, 0.5, 0.5, 0.5]).lower_entropy(base=2)
            1.0
        """
        return self._entropy(queries.entropy.lower.min_entropy, base, return_member, workers)

    def upper_entropy(
        self, base: float = math.e, *, return_member: bool = False, workers: Workers = None
    ) -> Any:
        """The maximum of `-sum(p log p)` over the members.

        Args:
            base: Of the logarithm: 2 gives bits.
            return_member: Whether to give a member that attains it too.
            workers: As for `cdf`.

        Returns:
            The entropy, with the shape of the batch, or else the pair of that and the member.

        Examples:
            >>> from credal import CredalSet
            >>> CredalSet.from_intervals([0.5, 0, 0], 1).upper_entropy(2, return_member=True)
            (1.5, array([0.5 , 0.25, 0.25]))
        """
        return self._entropy(queries.entropy.upper.max_entropy, base, return_member, workers)

    def _entropy(
        self, find: Callable[..., Array], base: Any, members: bool, workers: Workers
    ) -> Any:
        if not isinstance(base, Real):
            raise TypeError(f"base must be a number, not {base!r}")
        if not 1 < float(base) < math.inf:
            raise ValueError(f"base must be a finite number above 1, not {base}")
        job = partial(queries.entropy.entropies, find, members)
        values, *found = in_chunks(job, self.representation, workers=workers)
        values /= math.log(base)
        return (to_scalar(values), *found) if members else to_scalar(values)

    def minimize(self, objective: Callable[[Any], Any]) -> "Optimum":
        """The minimum of a convex function over one set.

        Args:
            objective: A function from the cvxpy variable `p`, of shape `(n,)`, to a scalar.

        Returns:
            The value, a member that attains it, and a proved bound on its error.

        Raises:
            CredalError: If the objective is infinite on the whole set, or the solver fails.

        Examples:
            The member nearest to the uniform distribution, by Kullback-Leibler divergence:

            >>> import cvxpy
            >>> from credal import CredalSet
            >>> m = CredalSet.from_intervals([0.5, 0, 0], 1)
            >>> m.minimize(lambda p: cvxpy.sum(cvxpy.rel_entr(p, 1 / 3))).member.round(3)
            array([0.5 , 0.25, 0.25])
        """
        return queries.convex.optimum(self.representation, objective, 1)

    def maximize(self, objective: Callable[[Any], Any]) -> "Optimum":
        """The maximum of a concave function over one set.

        Args:
            objective: A function from the cvxpy variable `p`, of shape `(n,)`, to a scalar.

        Returns:
            The value, a member that attains it, and a proved bound on its error.

        Examples:
            >>> import cvxpy
            >>> from credal import CredalSet
            >>> m = CredalSet.from_intervals([0.75, 0], 1)
            >>> round(m.maximize(lambda p: 1 - cvxpy.sum_squares(p)).value, 6)
            0.375
        """
        return queries.convex.optimum(self.representation, objective, -1)


def read_tails(rows: BatchLabels, tail: Any, exact: bool) -> Array:
    """A caller's shares of the worst outcomes."""
    # A short decimal needs no further check, which would take a tenth of a small set's search.
    if type(tail) is float and not exact and 0 < tail <= 1 and tail == round(tail, 6):
        return np.array(tail)
    tails = levels(rows.column(tail, "tail"), "tail", exact)
    if (tails == 0).any():
        raise ValueError(
            "tail must be above 0: for the greatest possible loss, use quantile(loss, 1)"
        )
    return tails
