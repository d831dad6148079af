"""The imprecise Dirichlet model."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from credal.errors import CredalError
from credal.idm.cells import CountTable, is_conditional
from credal.idm.gaps import Gaps
from credal.idm.independence import independence_bounds
from credal.idm.predictive import next_observation
from credal.idm.quantities import Effort
from credal.idm.queries import Queries
from credal.idm.reading import (
    is_indicator,
    read_axis,
    read_counts,
    read_distributions,
    read_levels,
    read_number,
    read_strengths,
)
from credal.idm.results import CellBounds, Sweep, sweep_of
from credal.idm.statistics import LogOdds, as_hypothesis
from credal.idm.tabulation import read_records
from credal.interval import Interval
from credal.sets.base import CredalSet
from credal.sets.saving import document
from credal_solvers.arithmetic.rationals import Array

STRENGTHS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True, eq=False, init=False)
class IDM(Queries):
    """The posteriors Dirichlet(`counts + s * alpha`), for every `alpha` in the open simplex.

    A bound is the infimum or supremum over these. This is the imprecise Dirichlet model of
    Walley (1996). Two cells give the imprecise Beta model.

    A statistic `f` is a `LogOdds`; an event, which stands for its probability; or a gamble, which
    stands for its mean. Events and gambles are as for a `Space`, or have the counts' shape. So
    comparing any of them with a number is a hypothesis about the cell probabilities.

    Args:
        counts: An array of any shape, a mapping, or a pandas `Series` or crosstab. Counts may be
            fractional.
        s: The prior's strength, as a number of observations. With `by`, it may differ by group.
        by: An axis, by position or name, or a list of axes. Each combination of their levels then
            has a separate model, a probability is one within its group, and a gamble's means are
            added over the groups.
        space: Labels: a `Space`, a sequence, or a mapping from each axis's name to its labels.

    Examples:
        >>> from credal.idm import IDM
        >>> model = IDM({"heads": 3, "tails": 7}, s=2)
        >>> model.bounds({"heads"})
        Interval(0.25, 0.4166666667)
    """

    def __init__(self, counts: Any, s: Any = 2, by: Any = None, space: Any = None):
        flat, space = read_counts(counts, space)
        self.__dict__.update(_cells=CountTable.of(space, flat, s, by))

    @staticmethod
    def from_data(frame: Any, s: Any = 2, by: Any = None, space: Any = None) -> "IDM":
        """The model of raw records, whose missing values may be any of their column's values.

        Bounds are taken over every way to fill the gaps, so they hold however the values went
        missing. A question that cannot be answered in that way raises `CredalError`.

        Args:
            frame: A pandas data frame with one record a row, a `Series`, or a mapping from names to
                columns. A value is missing if pandas says so. A column's values are its categories,
                or False and True, or else those that it holds, sorted.
            s: The prior's strength, as for `IDM`.
            by: Columns without missing values, whose levels have separate models.
            space: A mapping from some columns to all of their possible values, or a `Space`.

        Returns:
            A model with an axis for each column.

        Examples:
            >>> from credal.idm import IDM
            >>> votes = IDM.from_data({"vote": ["yes"] * 5 + ["no"] * 2 + [None]})
            >>> votes.bounds({"yes"})
            Interval(0.5, 0.8)
        """
        space, counts, gaps = read_records(frame, space)
        return model_of(CountTable.of(space, counts, s, by, gaps))

    @property
    def counts(self) -> Array:
        """The table, read-only. It leaves out the records that have missing values."""
        return self._cells.table(self._cells.counts)

    @property
    def gaps(self) -> Gaps | None:
        """The distinct records that have missing values, with their counts, if there are any."""
        return self._cells.gaps

    @property
    def incomplete(self) -> int:
        """The number of records that have missing values."""
        return int(self.gaps.counts.sum()) if self.gaps else 0

    @property
    def s(self) -> Any:
        """The prior's strength: a number, or a tuple if it differs by group."""
        strengths = self._cells.s.tolist()
        return tuple(strengths) if len(set(strengths)) > 1 else strengths[0]

    @property
    def by(self) -> str | tuple[str, ...] | None:
        """The name of the axis whose levels have separate models, or a tuple of several."""
        names = self._cells.by
        return names[0] if len(names) == 1 else names or None

    def __reduce__(self) -> tuple[Any, ...]:
        return model_of, (self._cells,)

    def __repr__(self) -> str:
        shape, by = " x ".join(map(str, self.counts.shape)), f", by={self.by!r}" * bool(self.by)
        s = "s by group" if isinstance(self.s, tuple) else f"s={self.s:g}"
        seen = f"{self.counts.sum() + self.incomplete:g} observations"
        seen += f" ({self.incomplete} incomplete)" * bool(self.incomplete)
        return f"<{type(self).__name__} of {seen} in {shape} cells, {s}{by}>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with its labels and any incomplete records, as JSON for `credal.load`.

        Args:
            path: The file. A failure leaves any old one whole.

        Examples:
            >>> import credal
            >>> IDM({"heads": 3, "tails": 7}, s=2).save("coin.json")
            >>> credal.load("coin.json").bounds({"heads"})
            Interval(0.25, 0.4166666667)
        """
        document.write(self, path)

    def update(self, counts: Any) -> "IDM":
        """The model after further observations.

        Args:
            counts: A table like the first. A labelled one may leave out its empty cells. For raw
                records, pass `IDM.from_data(frame, space=model.space)`, whose data are added.

        Returns:
            A new model, with the counts added.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> model.update({"heads": 2}).counts
            array([5., 7.])
        """
        cells, gaps = self._cells, None
        if isinstance(counts, IDM):
            if [*counts.space.variables.items()] != [*self.space.variables.items()]:
                raise ValueError("counts has other cells: build it with space=model.space")
            counts, gaps = counts.counts, counts.gaps
        total = read_counts(cells.counts + read_counts(counts, self.space)[0], self.space)[0]
        gaps = gaps.joined(cells.gaps) if gaps else cells.gaps
        return model_of(replace(cells, counts=total, gaps=gaps))

    def marginal(self, *axes: int | str) -> "IDM":
        """The model of some axes, summed over the others.

        Args:
            axes: The axes to keep, by name or position.

        Returns:
            A model with the same `s`.

        Examples:
            >>> from credal.idm import IDM
            >>> IDM([[3, 1], [2, 4]]).marginal("row").counts
            array([4., 6.])
        """
        cells, names = self._cells, [read_axis(self.space, axis, "axes") for axis in axes]
        for name in set(cells.by) - set(names):
            raise ValueError(f"axes must include {name!r}, since its groups are separate models")
        space, index = self.space.coarsen(*names)
        counts, gaps = np.bincount(index, cells.counts), None
        if cells.gaps:
            completed, gaps = cells.gaps.on([*map(list(self.space.variables).index, names)])
            counts += completed
        alpha = None if cells.alpha is None else np.bincount(index, cells.alpha)
        return model_of(CountTable.of(space, counts, self.s, self.by, gaps, alpha))

    def posterior(self, alpha: Any) -> "Posterior":
        """The model of one prior: Dirichlet(`counts + s * alpha`).

        Args:
            alpha: The prior's mean, as a table like the counts or by label. It adds up to 1, within
                each group if there is `by`. A result's `lower_prior` or `upper_prior` will do.

        Returns:
            A `Posterior`. It answers the same questions, with equal ends unless values are missing.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> print(f"{model.posterior([0.5, 0.5]).credible_interval({'heads'}):.3f}")
            [0.109, 0.610]
        """
        cells = self._cells
        if (alpha := read_distributions(alpha, self.space, cells.group, "alpha")).ndim > 1:
            raise ValueError(f"alpha must be one prior, not a batch of shape {alpha.shape[:-1]}")
        return model_of(replace(cells, alpha=alpha))

    def sweep(
        self,
        f: Any,
        s: Any = STRENGTHS,
        *,
        null: float | None = None,
        level: float | None = 0.95,
        draws: int | None = None,
        seed: int = 0,
    ) -> Sweep:
        """Follow a conclusion as `s` varies, and find the values of `s` at which it changes.

        Args:
            f: A statistic, whose credible interval is compared with `null`; or a hypothesis, whose
                probability is compared with `level`.
            s: The values to try. Every group gets the same.
            null: The value to compare with. By default 0, but for an event there is then no
                conclusion.
            level: That of the credible interval. None follows the expectation instead.
            draws: Allows a simulation, as for `quantile`.
            seed: The seed of that simulation.

        Returns:
            A `Sweep`, which prints as a table.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> sweep = model.sweep({"heads"}, s=[1, 10], null=0.5, level=None)
            >>> round(sweep.changes[0], 3)
            4.0
        """
        strengths = np.unique(read_strengths(s))
        if not len(strengths):
            raise ValueError("s must hold at least one value")
        level = None if level is None else float(read_levels(read_number(level, "level")))
        null = None if null is None else read_number(null, "null")
        is_hypothesis = as_hypothesis(f, self.space) is not None
        if is_hypothesis:
            description, null = "posterior probability", level if null is None else null
        else:
            self._cells.quantity(f)
            null = 0.0 if null is None and not self._is_probability(f) else null
            description = f"{100 * level:g}% credible interval" if level else "expectation"

        def bounds(value: float) -> Interval:
            model = model_of(replace(self._cells, s=np.full(len(self._cells.s), value)))
            if level and not is_hypothesis:
                return model.credible_interval(f, level, draws=draws, seed=seed)
            return model._expectations(f, Effort.of(draws, seed)).bounds(outer=True)  # noqa: SLF001

        return sweep_of(bounds, strengths, description, null)

    def _is_probability(self, f: Any) -> bool:
        if is_conditional(f):
            return len(f.terms) == 1 and f.terms[0].is_event
        return not isinstance(f, LogOdds) and bool(is_indicator(self._cells.gambles(f)))

    def independence(self) -> CellBounds:
        """For each cell of a two-way table, the expectation of `log(row * column / cell)`.

        It is zero under independence, and negative where the cell is likelier than that implies.
        A table with further axes in `by` gives the same within each group.

        Returns:
            `CellBounds`, whose `sign` shows where all priors agree.

        Examples:
            >>> from credal.idm import IDM
            >>> IDM([[9, 1], [1, 9]]).independence().sign.tolist()
            [[-1, 1], [1, -1]]
        """
        cells, by = self._cells, self._cells.by
        if self.space.constraints or self.counts.ndim != 2 + len(by):
            raise ValueError(
                "independence needs a complete table with two axes, besides any given as by=, "
                f"not shape {self.counts.shape}: use marginal(), or log_independence()"
            )
        if cells.gaps:
            raise CredalError(
                "independence() does not cover records with missing values: ask for "
                "bounds(log_independence(a, b)) of each cell"
            )
        order = np.argsort([name not in by for name in self.space.variables], stable=True)
        s = cells.table(cells.free[cells.group]).transpose(order)[..., :1, :1]
        if cells.alpha is not None and not cells.shapes.all():
            raise ValueError("independence needs a positive alpha for every empty cell")
        lower, upper = independence_bounds(cells.table(cells.shapes).transpose(order), s)
        back = np.argsort(order)
        return CellBounds(lower.transpose(back), upper.transpose(back), self.space)

    def predictive(self) -> CredalSet:
        """The distributions of the next observation.

        They are the observed frequencies, contaminated by `s / (n + s)`. With missing values they
        are a belief function, in which each record puts its mass on the cells that it could be in.

        Returns:
            A `CredalSet`. With `by`, a batch of sets on the other axes, one for each group.

        Examples:
            >>> from credal.idm import IDM
            >>> model = IDM({"heads": 3, "tails": 7}, s=2)
            >>> model.predictive().bounds({"heads"})
            Interval(0.25, 0.4166666667)
        """
        return next_observation(self._cells)


class Posterior(IDM):
    """The model of one chosen prior, from `IDM.posterior`. A sweep keeps `alpha` and varies `s`.

    Examples:
        >>> from credal.idm import IDM
        >>> IDM([3, 7], s=2).posterior([0.5, 0.5]).bounds({0})
        Interval(0.3333333333, 0.3333333333)
    """

    def __init__(self) -> None:
        raise TypeError("a Posterior comes from a model: use IDM(counts, s).posterior(alpha)")

    @property
    def alpha(self) -> Array:
        """The prior's mean, in the counts' shape."""
        return self._cells.table(self._cells.uniform.copy())

    def density(self, theta: Any, *, log: bool = False) -> Any:
        """The Dirichlet density, `gamma(sum(a)) prod(theta**(a - 1) / gamma(a))` for shapes `a`.

        Args:
            theta: Cell probabilities, as a table like the counts, or a batch of such tables.
            log: Whether to give the density's log.

        Returns:
            The density of all cells but one, or an array of them. With `by`, the groups' product.

        Examples:
            >>> from credal.idm import IDM
            >>> round(IDM([1, 1], s=2).posterior([0.5, 0.5]).density([0.5, 0.5]), 6)
            1.5
        """
        cells = self._cells
        if cells.gaps:
            raise CredalError("records with missing values leave more than one posterior density")
        if not cells.shapes.all():
            raise ValueError("there is no density unless every empty cell has a positive alpha")
        theta = read_distributions(theta, self.space, cells.group, "theta")
        scale = gammaln(cells.totals).sum() - gammaln(cells.shapes).sum()
        logs = xlogy(cells.shapes - 1, theta).sum(-1) + scale
        values = logs if log else np.exp(logs)
        return values if theta.ndim > 1 else float(values)


def model_of(cells: CountTable) -> Any:
    """The `IDM` of a table that has been checked, or its `Posterior` if it has a chosen prior."""
    model = object.__new__(IDM if cells.alpha is None else Posterior)
    cells.counts.flags.writeable = False
    model.__dict__.update(_cells=cells)
    return model
