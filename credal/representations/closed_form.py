"""What families with a formula share: batches, and the step from floats to exact answers."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from credal.representations.base import Representation
from credal.representations.batches import joined, owners
from credal_solvers.arithmetic.rationals import Array, floats, fractions
from credal_solvers.arithmetic.rounding import Precision, leeway
from credal_solvers.arithmetic.row_sums import CANCELLED_SUM, SUM_RTOL, pick, total
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import Workers, is_executor, thread_count

# A batch with fewer numbers than this runs in one thread, since more would only slow it down.
THREADED = 2**19


class Allocation(NamedTuple):
    """For each gamble, a member that attains its lower expectation, as masses put on outcomes.

    Attributes:
        masses: One row for each gamble, or one for all.
        outcomes: Where each mass lies, perhaps several on one outcome. None is `0..n-1`.
        errors: The absolute error of each float mass, beyond a few roundings of the mass itself.
            It is needed where a mass is a difference, which may cancel.
        regret: How much lower another member's expectation may be, where floats could not tell
            which member is best.
    """

    masses: Array
    outcomes: Array | None = None
    errors: Array | None = None
    regret: Array | float = 0.0


class ClosedForm(Representation, abstract=True):
    """A batch of sets, each given by a few arrays, whose lower expectation has a formula.

    A family supplies `allocate`, which runs on floats first. Where its errors leave an answer in
    doubt, the same code runs again on `Fraction`s. A family with `has_precise_pass` gets a second
    try in floats before that, with `precise` set.

    Attributes:
        data: Read-only arrays, each of which starts with the axes of the batch.
        shared: The names of further attributes, which all sets of a batch have in common.
        precise: Whether to subtract floats as the decimals that were typed, which is slower.
    """

    shared: tuple[str, ...] = ()
    has_precise_pass = precise = False

    def __init__(
        self, n: int, shape: tuple[int, ...], data: tuple[Array, ...], precision: Precision
    ) -> None:
        super().__init__(n, shape, precision)
        self.data = tuple(map(frozen, data))

    def allocate(self, gambles: Array) -> Allocation:
        """The family's formula: the member that minimises each row of `gambles`.

        The batch is flat. Sets and gambles are paired row by row, unless there is only one set or
        only one gamble, which then goes with every row.
        """
        raise NotImplementedError

    def extremes(self, sign: int) -> tuple[Array, Array | None]:
        """Each outcome's lower (`sign` 1) or upper (-1) probability, and the errors of floats.

        The batch is flat. A family that supplies this sets `quick_outcome_bounds`.
        """
        raise NotImplementedError

    def admits(self, least: Array, most: Array) -> Any:
        """The membership test, for a distribution that is known to lie between `least` and `most`.

        These differ only by rounding. Return None to have an LP on the cone decide.
        """
        return None

    def mended(self, *data: Array) -> tuple[Array, ...]:
        """Correct the data once they have become `Fraction`s, so that they are exactly consistent.

        For example, floats can only sum to about one, so a distribution is divided by its sum.
        """
        return data

    @cached_property
    def typed(self) -> Self:
        """The same sets, with `Fraction`s for data."""
        if self.exact:
            return self
        return self.with_data(self.shape, *self.mended(*map(fractions, self.data)))

    def with_data(self, shape: tuple[int, ...], *data: Array) -> Self:
        """Sets of the same family, from data that need no check."""
        other = object.__new__(type(self))
        other.__setstate__(self.__getstate__() | {"shape": shape, "data": data})
        return other

    def __getstate__(self) -> dict[str, Any]:
        """The attributes without the caches."""
        return {
            name: getattr(self, name) for name in ("n", "shape", "precision", "data", *self.shared)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, data=tuple(map(frozen, state["data"])))

    def take(self, index: tuple[Any, ...]) -> Self:
        shape = np.broadcast_to(False, self.shape)[index].shape
        inner = [(slice(None),) * (array.ndim - len(self.shape)) for array in self.data]
        return self.with_data(shape, *(a[index + i] for a, i in zip(self.data, inner, strict=True)))

    @cached_property
    def flat(self) -> Self:
        """The batch along one axis."""
        count, axes = math.prod(self.shape), len(self.shape)
        return self.with_data((count,), *(a.reshape(count, *a.shape[axes:]) for a in self.data))

    def rows(self, rows: Any) -> Self:
        """Some sets of a flat batch, or its only set for any rows."""
        if self.shape == (1,):
            return self
        data = [array[rows] for array in self.data]
        return self.with_data((len(data[0]),), *data)

    def summands(self, rows: Array) -> Array | None:
        if self.exact:
            return None
        return np.hstack([array[rows].reshape(len(rows), -1) for array in self.flat.data])

    def minimise(
        self, gambles: Array, members: bool = False, rtol: float = RTOL, workers: Workers = None
    ) -> tuple[Array, Any]:
        """As in the base class, but the gambles may also be `Fraction`s."""
        own = gambles.shape[:-1]
        shape = np.broadcast_shapes(self.shape, own) if self.shape else own
        flat, count = gambles.reshape(-1, self.n), math.prod(shape)

        def arguments(rows: slice) -> tuple[ClosedForm, Array]:
            return self.flat.rows(owners(self.shape, shape, rows)), flat[owners(own, shape, rows)]

        job = partial(_minima, members=members, rtol=rtol)
        if count:
            values, found = self._in_chunks(job, arguments, count, workers)
        else:
            values, found = np.empty(0, gambles.dtype), np.empty(0, gambles.dtype)
        return values.reshape(shape), found.reshape(*shape, self.n) if members else None

    def minimise_exactly(self, gamble: Array, member: bool = False) -> tuple[Any, Any]:
        value, found = self.minimise(fractions(gamble), member)
        return value[()], found

    def solve(
        self, gambles: Array, members: bool = False, workers: Workers = None
    ) -> tuple[Array, Any]:
        return self.minimise(gambles, members, RTOL, workers)

    def outcome_bounds(self, sign: int, exact: bool, workers: Workers) -> Array:
        if not (count := math.prod(self.shape)):
            return np.empty((*self.shape, self.n), object if exact else float)
        if not self.quick_outcome_bounds:
            return super().outcome_bounds(sign, exact, workers)
        job = partial(_probabilities, sign=sign, exact=exact)
        (bounds,) = self._in_chunks(job, lambda rows: (self.flat.rows(rows),), count, workers)
        return bounds.reshape(*self.shape, self.n)

    def contains(self, points: Array, eps: float) -> Array:
        slack = leeway(p := normalised(points), eps, self.n)
        found = self.admits(p - slack, p + slack)
        if found is None:
            return super().contains(points, eps)
        return np.broadcast_to(found, np.broadcast_shapes(self.shape, points.shape[:-1]))

    def _in_chunks(
        self, job: Callable[..., Any], arguments: Callable[..., Any], count: int, workers: Workers
    ) -> list[Any]:
        """Run a job in chunks small enough for the CPU's cache, with threads only if it is big."""
        workers = workers_for(count * self.width, workers)
        return joined(job, arguments, count, 2 * self.width, workers)


def workers_for(numbers: int, workers: Workers) -> Workers:
    """The caller's workers, or one thread for a formula on few numbers."""
    if numbers < THREADED and not is_executor(workers):
        return min(1, thread_count(workers))  # which checks the argument
    return workers


def frozen(array: Array) -> Array:
    """The array, made read-only."""
    array.flags.writeable = False
    return array


def normalised(rows: Array) -> Array:
    """The rows, each divided by its sum."""
    return rows / total(rows)[..., None]


def nonzero_normalised(rows: Array, measures: Array) -> tuple[Array, Array]:
    """Drop the measures that are zero and their entries of `rows`, and normalise the others."""
    positive = total(measures) > 0
    return rows[positive], normalised(measures[positive])


def gathered(masses: Array, outcomes: Array | None, count: int, n: int) -> Array:
    """The total mass on each outcome, in `count` rows."""
    if outcomes is None:
        return np.broadcast_to(masses, (count, n)).copy()
    places = outcomes + n * np.arange(count)[:, None]
    found = np.zeros(count * n, masses.dtype)
    np.add.at(found, places.ravel(), np.broadcast_to(masses, places.shape).ravel())
    return found.reshape(count, n)


def _next_pass(sets: ClosedForm, rows: Array) -> tuple[ClosedForm, bool]:
    """The sets whose answers are in doubt, and whether they are now to be solved exactly."""
    doubtful = sets.rows(rows)
    if sets.precise or not sets.has_precise_pass:
        return doubtful, True
    doubtful = doubtful.with_data(doubtful.shape, *doubtful.data)
    doubtful.precise = True
    return doubtful, False


def _minima(sets: ClosedForm, gambles: Array, members: bool, rtol: float) -> tuple[Array, Any]:
    """Lower expectations and their members: in floats where those are sure, and else exactly."""
    if gambles.dtype == object:
        return _exact_minima(sets, gambles, members)
    if sets.exact:
        values, found = _exact_minima(sets, gambles, members)
        return floats(values), floats(found) if members else None
    with np.errstate(all="ignore"):  # a row that overflows is not sure, and is solved again
        values, found, sure = _float_minima(sets, gambles, members, rtol)
    if not sure.all():
        rows = np.flatnonzero(~sure)
        doubtful, exactly = _next_pass(sets, rows)
        again = gambles if len(gambles) == 1 else gambles[rows]
        values[rows], member = _minima(
            doubtful, fractions(again) if exactly else again, members, rtol
        )
        if members:
            found[rows] = member
    return values, found


def _exact_minima(sets: ClosedForm, gambles: Array, members: bool) -> tuple[Array, Any]:
    gambles = fractions(gambles)
    masses, outcomes, _, _ = sets.typed.allocate(gambles)
    terms = masses * (gambles if outcomes is None else pick(gambles, outcomes))
    found = gathered(masses, outcomes, len(terms), sets.n) if members else None
    return fractions(total(terms)), None if found is None else fractions(found)


def _float_minima(
    sets: ClosedForm, gambles: Array, members: bool, rtol: float
) -> tuple[Array, Any, Array]:
    """The values, the members or None, and which of them are sure."""
    masses, outcomes, errors, regret = sets.allocate(gambles)
    payoffs = gambles if outcomes is None else pick(gambles, outcomes)
    terms = masses * payoffs
    values, size = total(terms), total(abs(terms))
    error = regret if errors is None else regret + total(errors * abs(payoffs))
    sure = (error + 2 * SUM_RTOL * size <= rtol * abs(values)) & (size < np.inf)
    if not sure.all():  # a sum that cancels to within rounding is reported as zero
        cancelled = (abs(values) <= CANCELLED_SUM * size) & (error <= 4 * SUM_RTOL * size)
        cancelled &= size < np.inf
        values[cancelled], sure[cancelled] = 0, True
    if not members:
        return values, None, sure
    found = gathered(masses, outcomes, len(terms), sets.n)
    if errors is not None:
        sure &= (gathered(errors, outcomes, len(terms), sets.n) <= RTOL / 4 * found).all(-1)
    return values, found, sure


def _probabilities(sets: ClosedForm, sign: int, exact: bool) -> tuple[Array]:
    """Each outcome's bound: in floats where those are sure, and else exactly."""
    if exact or sets.exact:
        bounds = fractions(sets.typed.extremes(sign)[0])
        return (bounds if exact else floats(bounds),)
    with np.errstate(all="ignore"):
        bounds, errors = sets.extremes(sign)
    if errors is not None and not (sure := errors <= RTOL / 2 * bounds).all():
        rows = np.flatnonzero(~sure.all(-1))
        doubtful, exactly = _next_pass(sets, rows)
        bounds[rows] = np.where(sure[rows], bounds[rows], *_probabilities(doubtful, sign, exactly))
    return (floats(bounds),)
