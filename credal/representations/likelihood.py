"""Likelihoods, kept as mantissas and exponents so that long products do not underflow."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array, fractions

LN2 = math.log(2)
# When weights become integers, a ratio above `2**WIDEST_GAP` between consecutive ones is cut to
# that. This changes no float answer, and keeps the integers short.
WIDEST_GAP = 1600
# Beyond this size a logarithm's rounding error exceeds one, so only the order of such logs is kept.
FARTHEST = 2.0**55
# A likelihood whose largest value is within this factor of one needs no other unit.
NEAR_ONE = 1e3


class Weights(NamedTuple):
    """`mantissa * 2**exponent * exp(log_unit)`. The largest exponent in use is zero."""

    mantissa: Array
    exponent: Array
    log_unit: Array

    def floats(self, shift: int = 0) -> Array:
        """The weights in units of `exp(log_unit) / 2**shift`. Very small ones underflow."""
        powers = np.clip(_unrepeated(self.exponent) + shift, -2000, 1000).astype(np.int32)
        found = np.ldexp(_unrepeated(self.mantissa), powers)
        return (
            found
            if found.shape == self.mantissa.shape
            else np.broadcast_to(found, self.mantissa.shape)
        )

    def times(self, p: Array) -> "Weights":
        """The product with nonnegative numbers, with no underflow."""
        mantissa, exponent = _frexp(p)
        return _weights(self.mantissa * mantissa, self.exponent + exponent, self.log_unit)

    def log_mean(self, p: Array) -> float:
        """`log(weights @ p)` for one row and nonnegative `Fraction`s."""
        joint = self.times(p)
        total = joint.floats().sum()
        return math.log(total) + float(joint.log_unit) if total else -math.inf

    def logs(self) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.mantissa) + self.exponent * LN2 + self.log_unit[..., None]

    @property
    def depth(self) -> int:
        """About `log2` of the ratio of the largest weight to the least positive one."""
        return int(-_unrepeated(self.exponent).min(initial=0))

    def integers(self) -> Array:
        """One row as whole numbers in some unit, with any gap beyond `WIDEST_GAP` narrowed."""
        levels, rank = np.unique(self.exponent, return_inverse=True)
        heights = np.minimum(np.diff(levels, prepend=levels[0]), WIDEST_GAP).cumsum()[rank]
        digits = np.ldexp(self.mantissa, 60).astype(np.int64)
        return digits.astype(object) << heights.astype(object)


class Likelihood:
    """The product of `factors` and `exp(log)`, each of shape `(..., n)`.

    The factors are nonnegative typed numbers. Their product is kept rounded, so that one more costs
    the same however many came before. They are also kept apart, for exact answers.

    Attributes:
        support: Where the likelihood is positive, with its full shape.
        stacks: The factors other than masks, as `stacked` holds them.
    """

    def __init__(self, factors: Sequence[Array], log: Array | None = None) -> None:
        self.log = log
        self.support: Array = reduce(np.logical_and, [factor != 0 for factor in factors])
        proper = [factor for factor in factors if not ((factor == 0) | (factor == 1)).all()]
        self.stacks = stacked([factor[..., None, :] for factor in proper])
        n = self.support.shape[-1]
        self._rounded = reduce(_product, map(_frexp, proper), (np.ones(n), np.zeros(n, np.int64)))

    @staticmethod
    def _of(
        support: Array, stacks: Iterable[Array], rounded: Iterable[Array], log: Array | None
    ) -> "Likelihood":
        made = object.__new__(Likelihood)
        vars(made).update(support=support, stacks=tuple(stacks), _rounded=tuple(rounded), log=log)
        return made

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return self.support.shape[:-1]

    def __mul__(self, other: "Likelihood") -> "Likelihood":
        logs = [log for log in (self.log, other.log) if log is not None]
        with np.errstate(over="ignore"):
            log = np.nan_to_num(reduce(np.add, logs)) if logs else None
        stacks = stacked(self.stacks + other.stacks)
        rounded = _product(self._rounded, other._rounded)
        return self._of(self.support & other.support, stacks, rounded, log)

    def within(self, mask: Array) -> "Likelihood":
        """This likelihood, made zero outside the mask."""
        return self._of(self.support & mask, self.stacks, self._rounded, self.log)

    def or_flat(self, mask: Array) -> "Likelihood":
        """Replace each likelihood that is zero everywhere by the mask.

        Bayes' rule then applies to the whole batch, and the caller ignores those posteriors.
        """
        impossible: Any = ~self.support.any(-1, keepdims=True)
        if not impossible.any():
            return self
        stacks = (np.where(impossible[..., None], 1, stack) for stack in self.stacks)
        rounded = (np.where(impossible, 1, part) for part in self._rounded)
        return self._of(np.where(impossible, mask, self.support), stacks, rounded, self.log)

    def at(self, shape: tuple[int, ...], index: tuple[Any, ...]) -> "Likelihood":
        """Some of the batch, as it is broadcast to `shape`."""

        def taken(array: Array, axes: int = 1) -> Array:
            return np.broadcast_to(array, shape + array.shape[-axes:])[
                *index, *[slice(None)] * axes
            ]

        stacks = (taken(stack, 2) for stack in self.stacks)
        log = None if self.log is None else taken(self.log)
        return self._of(taken(self.support), stacks, map(taken, self._rounded), log)

    def map(self, change: Callable[[Array], Array]) -> "Likelihood":
        """The likelihood with its outcomes chosen by `change`, which acts on the last axis."""
        log = None if self.log is None else change(self.log)
        stacks, rounded = map(change, self.stacks), map(change, self._rounded)
        return self._of(change(self.support), stacks, rounded, log)

    @cached_property
    def weights(self) -> Weights:
        """The product, rounded to the digits of a float but not limited to its range."""
        # A batch often shares one likelihood, which is then worked on once.
        support = np.ones(self.support.shape[-1], bool) if self.support.all() else self.support
        (mantissa, exponent), unit = self._rounded, np.zeros(1)
        if self.log is not None:
            digits, power, unit = _exp(np.where(support, self.log, -np.inf))
            mantissa, exponent = _product(self._rounded, (digits, power))
        mantissa, carry = np.frexp(mantissa * support)
        found = _weights(mantissa, exponent + carry, unit[..., 0])
        if mantissa.shape == self.support.shape:
            return found
        return Weights(*map(np.broadcast_to, found, [self.support.shape] * 2 + [self.shape]))

    def fractions(self) -> Array:
        """As `Fraction`s, in some unit: exact, unless it is a single one that was given in logs."""
        if self.log is not None:
            product = fractions(self.weights.integers())
            return product / 2 ** product.max().numerator.bit_length()
        product = fractions(np.where(self.support, exact_product(self.stacks), 0))
        largest = product.max(-1, keepdims=True)
        return product / np.where(largest > 0, largest, 1)

    def multipliers(self) -> Array:
        """As `fractions`, but one factor of moderate size keeps its floats, which is quicker."""
        factors = [factor for stack in self.stacks for factor in stack]
        if self.log is None and len(factors) <= 1:
            given = self.support * (factors[0] if factors else 1.0)
            if given.dtype == float and 1 / NEAR_ONE < given.max() < NEAR_ONE:
                return given
        return self.fractions()


def stacked(stacks: Iterable[Array]) -> tuple[Array, ...]:
    """The same factors in few arrays of shape `(..., k, n)`, each with `k` of them.

    Arrays are joined as a binary counter carries (Bentley and Saxe 1980). So a run of `k` updates
    holds about `log(k)` arrays, and copies each factor about that often.
    """
    kept: list[Array] = []
    for stack in stacks:
        while kept and kept[-1].shape[-2] <= stack.shape[-2]:
            pair = kept.pop(), stack
            shape = np.broadcast_shapes(*(each.shape[:-2] for each in pair))
            stack = np.concatenate([np.broadcast_to(a, shape + a.shape[-2:]) for a in pair], -2)
        kept.append(stack)
    return tuple(kept)


def exact_product(stacks: Iterable[Array]) -> Any:
    """The product of `stacked` factors, as `Fraction`s of shape `(..., n)`."""
    return math.prod(fractions(stack).prod(-2) for stack in stacks)


def _unrepeated(array: Array) -> Array:
    """The array with one entry along each axis on which it is broadcast."""
    return array[tuple(slice(None if stride else 1) for stride in array.strides)]


def _product(left: tuple[Array, Array], right: tuple[Array, Array]) -> tuple[Array, Array]:
    """The product of two numbers that are each a mantissa and an exponent."""
    mantissa, carry = np.frexp(left[0] * right[0])
    return mantissa, left[1] + right[1] + carry


def _weights(mantissa: Array, exponent: Array, log_unit: Array) -> Weights:
    """The weights, with their largest exponent moved into the unit."""
    used = mantissa > 0
    top = np.where(used, exponent, -(2**62)).max(-1, keepdims=True) * used.any(-1, keepdims=True)
    return Weights(mantissa, (exponent - top) * used, log_unit + top[..., 0] * LN2)


def _exp(logs: Array) -> tuple[Array, Array, Array]:
    """`exp(logs)` as a mantissa, an exponent and the log of a unit.

    The largest log is subtracted only if it is huge, since the subtraction would round the others.
    """
    top = logs.max(-1, keepdims=True)
    unit = np.where((abs(top) > FARTHEST / 2) & (top > -np.inf), top, 0)
    with np.errstate(over="ignore"):
        logs = np.where(logs > -np.inf, np.nan_to_num(logs - unit), 0)
    if (far := logs < -FARTHEST).any():
        logs[far] = -FARTHEST - 4096.0 * np.unique(-logs[far], return_inverse=True)[1]
    exponent, rest = np.divmod(logs, LN2)
    return np.exp(rest), exponent.astype(np.int64), unit


def _frexp(values: Array) -> tuple[Array, Array]:
    """As NumPy's, and also for `Fraction`s beyond the range of floats."""
    if values.dtype != object:
        return np.frexp(values)
    powers = [v.numerator.bit_length() - v.denominator.bit_length() for v in values.flat]
    digits = [float(v / Fraction(2) ** power) for v, power in zip(values.flat, powers, strict=True)]
    return np.reshape(digits, values.shape), np.reshape(powers, values.shape)
