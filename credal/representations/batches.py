"""A question put to a whole batch, one flat chunk at a time."""

import math
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from credal.representations.base import Representation
from credal_solvers.arithmetic.rationals import Array, floats
from credal_solvers.runtime.parallel import Workers, chunks, is_executor, spread, thread_count


def in_chunks(
    job: Callable[..., tuple[Array, ...]],
    sets: Representation,
    *arrays: Array,
    workers: Workers,
    width: int = 0,
) -> list[Array]:
    """The answers of `job(sets, *arrays, workers=...)`, broadcast over all leading axes.

    The job gets arrays with a row for each question, and as many sets along one axis, or a single
    set. It returns arrays with as many rows. `width` is its working memory for one question.
    """
    shape = np.broadcast_shapes(sets.shape, *(array.shape[:-1] for array in arrays))
    count, width = math.prod(shape), width + sets.width
    if len(chunks(count, width)) <= 1 and not is_executor(workers):
        thread_count(workers)  # which checks the argument
        job, workers = partial(job, workers=workers), 1  # so the job itself may use the threads
    else:
        job = partial(job, workers=1)
    tables = [array.reshape(-1, array.shape[-1]) for array in arrays]

    def arguments(rows: slice) -> tuple[Any, ...]:
        parts = (
            np.broadcast_to(
                flat[owners(array.shape[:-1], shape, rows)], (rows.stop - rows.start, flat.shape[1])
            )
            for array, flat in zip(arrays, tables, strict=True)
        )
        if not sets.shape or sets.shape == shape == (count,):
            return sets.take_rows(rows), *parts
        return sets.take(_unravelled(sets.shape, shape, rows)), *parts

    answers = joined(job, arguments, count, width, workers)
    return [answer.reshape(shape + answer.shape[1:]) for answer in answers]


def joined(
    job: Callable[..., tuple[Any, ...]],
    arguments: Callable[[slice], tuple[Any, ...]],
    count: int,
    width: int,
    workers: Workers,
) -> list[Any]:
    """Run `job(*arguments(rows))` on each chunk of `count` rows, and concatenate the results.

    A row takes `width` numbers of memory. The job returns a tuple, each item of which is either
    None or an array with one row for each of `rows`.
    """
    parts, answers = chunks(count, width) or [slice(0, 0)], list[Any]()
    # `spread` limits the threads of BLAS until it is closed, so close it even after an error.
    with closing(spread(partial(_call_with, job), map(arguments, parts), workers)) as done:
        for rows, found in zip(parts, done, strict=True):
            answers = answers or [
                None if part is None else np.empty((count, *part.shape[1:]), part.dtype)
                for part in found
            ]
            for answer, part in zip(answers, found, strict=True):
                if answer is not None:
                    answer[rows] = part
    return answers


def owners(own: tuple[int, ...], shape: tuple[int, ...], rows: slice) -> Any:
    """The index `i` for which `a.ravel()[i]` gives `broadcast_to(a, shape).ravel()[rows]`.

    `own` is the shape of `a`. The broadcast array, which may be huge, is never built.
    """
    if math.prod(own) == 1:
        return slice(1)
    if math.prod(own) == math.prod(shape):
        return rows
    return np.ravel_multi_index(_unravelled(own, shape, rows), own)


def _unravelled(own: tuple[int, ...], shape: tuple[int, ...], rows: slice) -> tuple[Array, ...]:
    """As `owners`, but with one index array for each axis."""
    index = np.unravel_index(np.arange(rows.start, rows.stop), shape)[-len(own) :]
    return tuple(i if size > 1 else 0 * i for i, size in zip(index, own, strict=True))


def as_rows(data: Array, axes: int = 1) -> Array:
    """The data of a flat batch as floats, with a leading axis even for a single set."""
    return floats(data).reshape(-1, *data.shape[-axes:])


def to_scalar(answers: Array) -> Any:
    """A single answer as a Python number, and a batch of them as it is."""
    return answers if answers.ndim else answers.item()


def _call_with(job: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """A named function rather than a lambda, so that a process pool can pickle it."""
    return job(*arguments)
