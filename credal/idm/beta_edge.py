"""The greatest summary of a posterior, over the Beta priors whose quantiles have upper bounds.

At a fixed strength `a + b` a summary rises with the prior mean. So the search is over the strength
alone, along the edge of the set, by branch and bound. The edge lies below the curve of Betas that
meet any one bound exactly, and a stretch of such a curve is limited in two ways:

- Both shapes rise along it, and a summary rises with `a` and falls with `b`.
- By Hoelder's inequality, any event's probability times `B(a, b)` is log-convex in the shapes. That
  proves a chord to lie above the curve, and limits the summary on the chord.

Strengths are given by their logs, and chances, levels and summaries by their logits. The least
summary is then the greatest one of the mirror image.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from credal.idm.beta import beta_logit, beta_quantile
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.roots import roots

# How near a bound is proved to be. The second serves where the summary is flat over a long stretch.
GAP, FLAT_GAP = 1e-9, 1e-7
FIRST_PIECES, PIECES, MANY_PIECES, MAX_PIECES = 32, 8, 512, 2**16
MAX_MEAN_LOGIT = 128.0
# Beyond this logit, a value cannot be told from 1.
DEPTH = 36.0


class Summary(NamedTuple):
    """A summary of a Beta that rises with its mean.

    Attributes:
        at: Its value at shapes `a` and `b`, if upper tails were `exp(slack)` times what they are.
        limit: What it tends to for priors that concentrate at a chance, with a level below that.
        is_of_tails: Whether it is a quantile or a probability.
        level: Its level, if it is a quantile.
    """

    at: Callable[..., Array]
    limit: Callable[[float, float], float]
    is_of_tails: bool = True
    level: float = math.nan


def mean_summary() -> Summary:
    """The mean, which is monotone along any chord and so needs no slack."""
    return Summary(lambda a, b, _: np.log(a / b), lambda y, _: y, is_of_tails=False)


def quantile_summary(level: float) -> Summary:
    def at(a: Array, b: Array, slack: Any) -> Array:
        quantile = beta_quantile(a, b, -_scaled(-level, -np.minimum(slack, 100)))
        return np.where(slack < 100, quantile, np.inf)

    return Summary(at, lambda y, _: y, level=level)


def tail_summary(x: float) -> Summary:
    """The probability of being above `x`."""
    return Summary(
        lambda a, b, slack: _scaled(-beta_logit(a, b, x), slack),
        lambda y, level: -level if y == x else math.copysign(math.inf, y - x),
    )


def _scaled(logit: Any, log_factor: Any) -> Array:
    """The logit of a probability times a factor, which is infinite from one on."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        rest = expit(-logit) - expit(logit) * np.expm1(np.minimum(log_factor, 700))
        return log_expit(logit) + log_factor - np.log(np.maximum(rest, 0))


def shapes_of(strength: Any, mean: Any) -> Array:
    return np.exp(strength) * np.array([expit(mean), expit(-mean)])


def mean_through(strength: Any, level: Any, quantile: Any, guess: Any = None) -> Array:
    """The mean of the Beta that has this strength and this quantile."""
    scale = (1 + np.exp(strength)) ** -0.5

    def excess(mean: Array) -> tuple[Array, Array]:
        below, slope = _below(strength, mean, quantile)
        return level - below, slope

    start = (quantile - level * scale if guess is None else guess) + 0 * scale
    return roots(excess, start, -MAX_MEAN_LOGIT, MAX_MEAN_LOGIT, np.maximum(1e-10 * scale, 1e-14))


def _below(strength: Any, mean: Array, x: Any) -> tuple[Array, Array]:
    """The logit of being below `x`, and roughly how fast it falls as the mean rises."""
    step = 1e-5 * (1 + np.exp(strength)) ** -0.5
    here, further = (
        beta_logit(a, b, x) for a, b in (shapes_of(strength, mean + by) for by in (0, step))
    )
    with np.errstate(invalid="ignore"):
        return here, (here - further) / step


def _sag(shapes: Array) -> Array:
    """How far `log B(a, b)` can fall below its chord, between neighbours on the third axis.

    The trigamma function lies between `1 / x` and `1 / x + 1 / x**2`, which limits the curvature.
    """
    first, second = shapes[:, :, :-1], shapes[:, :, 1:]
    least, change = np.minimum(first, second), second - first
    turn = (first[0] * change[1] - first[1] * change[0]) ** 2 / (least.prod(0) * least.sum(0))
    return np.asarray(turn + ((change / least) ** 2).sum(0)) / 8


class Edge(NamedTuple):
    """The priors with at least `levels` below `quantiles`, and a strength in a range.

    Attributes:
        seen: The successes and the failures.
        is_unbounded: Whether priors may be as concentrated as we like.
    """

    levels: Array
    quantiles: Array
    strengths: tuple[float, float]
    seen: Array
    is_unbounded: bool

    def greatest(self, summary: Summary) -> tuple[float, float, Array]:
        """The greatest summary found, a proved limit if that is not it, and the prior's shapes."""
        if not len(self.levels):
            return math.inf, math.inf, shapes_of(self.strengths[1], MAX_MEAN_LOGIT)
        y = self.quantiles.min()
        limit = summary.limit(y, self.levels[self.quantiles == y].max())
        limit = limit if self.is_unbounded else -math.inf
        # A weak prior's quantile is lost in rounding at a stated level, but its bound is known.
        is_stated = (abs(self.levels - summary.level) < 1e-13) & ~self.seen.any()
        cap = self.quantiles.min(where=is_stated, initial=np.inf)
        # The axes are the stretch, the points along it, and the bound.
        strengths = np.linspace(*self.strengths, FIRST_PIECES + 1)[None, :, None]
        best, prior, means, gap = -math.inf, None, None, GAP
        while True:
            means = mean_through(strengths, self.levels, self.quantiles, means)
            edge = shapes_of(strengths[..., 0], means.min(-1)).reshape(2, -1)
            values = np.minimum(summary.at(*(edge + self.seen[:, None]), 0.0), cap)
            if prior is None or values.max() > best:
                best, prior = float(values.max()), edge[:, values.argmax()]
            if (found := max(best, limit)) > DEPTH:
                return found, found, prior
            ceilings = np.minimum(self._ceilings(summary, strengths, means), cap)
            gap = FLAT_GAP if (ceilings > _just_above(found, gap)).sum() > MANY_PIECES else gap
            is_open, width = ceilings > _just_above(found, gap), np.ptp(strengths[0])
            if is_open.sum() > MAX_PIECES or (is_open.any() and width < 1e-12):
                return found, float(ceilings.max()), prior
            # The best prior itself takes more rounds to locate than its summary does.
            if width > 1e-9 and best > limit:
                row, column = divmod(int(values.argmax()), strengths.shape[1])
                is_open[row, max(column - 1, 0) : column + 1] = True
            stretch, at = np.nonzero(is_open)
            if not len(at):
                return found, found, prior
            strengths, means = (
                np.linspace(each[stretch, at], each[stretch, at + 1], PIECES + 1, axis=1)
                for each in (strengths, means)
            )

    def _ceilings(self, summary: Summary, strengths: Array, means: Array) -> Array:
        """A limit on the summary between each two neighbouring strengths."""
        shapes, seen = shapes_of(strengths, means), self.seen[:, None, None, None]
        if summary.is_of_tails and not seen.any():
            # Two Betas' distribution functions cross once, so it is monotone along each curve.
            values = summary.at(*shapes, 0.0)
            return np.maximum(values[:, :-1], values[:, 1:]).min(-1)
        corner = summary.at(shapes[0, :, 1:] + seen[0], shapes[1, :, :-1] + seen[1], 0.0)
        # Raise each stretch's ends by a little more than should be needed, and check the result.
        slopes = np.fmax(_below(strengths, means, self.quantiles)[1], 1e-3)
        lift = (1.2 * _sag(shapes) + 1e-11) / expit(-self.levels)
        ends = [
            shapes_of(strengths[:, at], means[:, at] + np.minimum(lift / slopes[:, at], 1))
            for at in (slice(None, -1), slice(1, None))
        ]
        chords = np.stack(ends, axis=2)
        below = log_expit(beta_logit(chords[0], chords[1], self.quantiles)).max(1)
        is_above = below + _sag(chords)[:, 0] <= log_expit(self.levels)
        posteriors = chords + seen[..., None]
        along = summary.at(*posteriors, _sag(posteriors)).max(1)
        return np.fmin(corner, np.where(is_above, along, np.inf)).min(-1)


def _just_above(logit: float, gap: float) -> float:
    """The logit of a value that is larger by a share of its distance from 0 or 1, plus 1e-15."""
    logit = max(logit, -700)
    return logit + math.log1p(4 * gap + 1e-15 * math.exp(abs(logit)))
