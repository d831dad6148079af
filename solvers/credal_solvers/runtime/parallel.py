"""Cutting a batch into chunks, and running them on threads or on the caller's executor."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, TypeVar

import numpy as np

if TYPE_CHECKING:  # it brings in `logging`, and takes longer to import than a small job to run
    from concurrent.futures import Executor, Future

Task = TypeVar("Task")
Answer = TypeVar("Answer")
Workers: TypeAlias = "int | Executor | None"

# About how many numbers a chunk handles at once, so that its arrays stay in the processor's cache.
CHUNK = 2**17
# How many chunks an executor holds at once, so that a long batch needs little memory.
IN_FLIGHT = 256

# Held by the one batch that is limiting BLAS's threads.
_blas_lock = threading.Lock()


def chunks(count: int, width: int, size: int = CHUNK) -> list[slice]:
    """Cut `count` rows of `width` numbers into consecutive slices of at most `size` numbers.

    A row that is wider than `size` gets a slice to itself.
    """
    step = max(1, size // max(width, 1))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _limit_blas(cleanup: ExitStack) -> None:
    """Hold BLAS to one thread until `cleanup` closes, unless another batch is doing so.

    Its threads gain nothing on chunks this small, and spin on the cores that the chunks need.
    Only the thread that set a limit can lift it, so batches cannot share one. Each calls this
    before every chunk instead, and so takes over when another batch ends.
    """
    if not _blas_lock.acquire(blocking=False):
        return
    cleanup.callback(_blas_lock.release)
    # A library that is on one thread already may be under someone else's limit. Restoring that
    # count after they have lifted it would leave it there for good.
    threaded = [info["filepath"] for info in _blas().info() if info["num_threads"] != 1]
    if threaded:
        cleanup.enter_context(_blas().select(filepath=threaded).limit(limits=1))


def is_executor(workers: Workers) -> "TypeGuard[Executor]":
    """Whether `workers` is an executor, rather than a count or None."""
    if workers is None or isinstance(workers, int):
        return False
    from concurrent.futures import Executor

    return isinstance(workers, Executor)


def thread_count(workers: Workers) -> int:
    """How many threads `workers` asks for. None is every core available to the process."""
    if workers is None or is_executor(workers):
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if isinstance(workers, bool) or not isinstance(workers, int | np.integer):
        raise TypeError(f"workers must be a count or an Executor, not {workers!r}")
    if (count := int(workers)) < 1:
        raise ValueError(f"workers must be at least 1, not {workers}")
    return count


def spread(
    job: Callable[[Task], Answer], tasks: Iterable[Task], workers: Workers
) -> Generator[Answer, None, None]:
    """`map(job, tasks)`, in parallel and in order. A task is usually one chunk of a batch.

    A worker's exception is raised unchanged. That, or Ctrl-C, cancels the tasks not yet started.
    For an executor that runs in other processes, `job` must be picklable.
    """
    threads, rest = thread_count(workers), iter(tasks)
    first = list(islice(rest, 2))
    tasks = chain(first, rest)
    if is_executor(workers):
        yield from _submitted(job, tasks, workers)
    elif len(first) < 2:
        yield from map(job, tasks)
    else:
        with ExitStack() as cleanup:
            _limit_blas(cleanup)
            answers: Iterator[Answer] = map(job, tasks)
            if threads > 1:
                from concurrent.futures import ThreadPoolExecutor

                pool = cleanup.enter_context(ThreadPoolExecutor(threads))
                answers = cleanup.enter_context(closing(_submitted(job, tasks, pool)))
            for answer in answers:
                yield answer
                _limit_blas(cleanup)


def _submitted(
    job: Callable[[Task], Answer], tasks: Iterable[Task], executor: "Executor"
) -> Generator[Answer, None, None]:
    """The answers in order. Unlike `Executor.map`, it does not submit every task at once."""
    running: deque[Future[Answer]] = deque()
    try:
        for task in tasks:
            running.append(executor.submit(job, task))
            if len(running) > IN_FLIGHT:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
