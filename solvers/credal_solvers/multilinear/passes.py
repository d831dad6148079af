"""Calling the kernels on a chain, without letting a time limit wait for the compiler.

Until numba's cache has the kernels, a search with a limit has them compiled by child processes,
which may outlive it. Meanwhile it interprets the jobs that it has time for, and the rest wait.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.multilinear import kernels
from credal_solvers.multilinear.chain import Chain
from credal_solvers.multilinear.layout import ENTRY, PRICE, SOFT
from credal_solvers.multilinear.tables import CredalTable
from credal_solvers.runtime import jit

# The most sweeps of a local search, and about how many passes one takes, as does a plain bound.
SWEEPS, PASSES = 30, 8
# The most transitions that one bound may spend on its rows, which is a fraction of a second.
MAX_BOUND_WORK = 300_000_000
# A transition takes this many times as long if the kernels are interpreted and ask oracles.
ORACLE_SLOWDOWN = 3000
# The seconds that an interpreted step takes at most, and a limit that leaves time to compile.
STEP_SECONDS, PATIENT = 2e-6, 60.0


class Choices(NamedTuple):
    """What each row may still take: its points that have a mark, or its intervals in `points`."""

    marks: Array
    points: Array

    @staticmethod
    def of(chain: Chain) -> "Choices":
        """All that a chain has."""
        return Choices(chain.marks, chain.points)

    def softened(self) -> "Choices":
        """The same, with no point firm."""
        return self._replace(marks=np.sign(self.marks) * np.int8(SOFT))

    def same(self, other: "Choices") -> bool:
        """Whether they allow the same policies."""
        return np.array_equal(self.marks > 0, other.marks > 0) and (
            self.points is other.points or np.array_equal(self.points, other.points)
        )


class Bound(NamedTuple):
    """A lower bound on the total payoff, and what a negative total may still use.

    Attributes:
        total: The bound, as far as it is negative.
        choices: What is left of those given.
        blame: As in `layout.Room`.
        prices: The cost of each point, to compare within a row.
    """

    total: float
    choices: Choices
    blame: Array
    prices: Array


def start(chain: Chain, payoffs: Array, deadline: float) -> tuple[float, float, Array]:
    """As `descend`, to a policy that has mass if any has. It is found however late it is."""
    policy, steps = np.zeros(chain.layout[-1, ENTRY]), PASSES * chain.steps
    if (
        chain.steps * STEP_SECONDS > PATIENT / 4
    ):  # even one interpreted sweep would outlast the compiler
        deadline = np.inf
    sweeps = 1 if _compiling(chain, kernels.descend, steps, deadline) else SWEEPS
    room = chain.room(chain.marks, policy)
    arguments = chain.points, room, payoffs, np.inf, sweeps
    mean, size = _call(chain, kernels.descend, steps, deadline, *arguments)
    return mean, size, room.policy


def descend(
    chain: Chain, choices: Choices, policy: Array, payoffs: Array, level: float, deadline: float
) -> tuple[float, float, Array]:
    """The mean payoff and mean size of a policy found by local search, and that policy."""
    steps = PASSES * chain.steps
    if not _in_time(chain, kernels.descend, steps, deadline):
        return np.inf, 0.0, policy
    room = chain.room(np.sign(choices.marks), policy)
    sweeps = 1 if _compiling(chain, kernels.descend, steps, deadline) else SWEEPS
    arguments = choices.points, room, payoffs, float(level), sweeps
    mean, size = _call(chain, kernels.descend, steps, deadline, *arguments)
    return mean, size, room.policy


def tighten(
    chain: Chain, choices: Choices, guide: Array, payoffs: Array, negligible: float, deadline: float
) -> Bound:
    """Bound the total payoff, as `kernels.tighten` does. Without the time, it is minus infinity."""
    steps = (PASSES + len(choices.marks) // 2 * (negligible < np.inf)) * chain.steps
    budget = MAX_BOUND_WORK // (ORACLE_SLOWDOWN if chain.oracles else 1)
    room = chain.room(choices.marks, guide, budget, negligible)
    points = choices.points if chain.listed else choices.points.copy()
    total = -np.inf
    if _in_time(chain, kernels.tighten, steps, deadline):
        total = _call(chain, kernels.tighten, steps, deadline, points, room, payoffs)
    return Bound(total, Choices(room.marks, points), room.blame, room.prices[PRICE])


def _in_time(chain: Chain, kernel: Callable, steps: int, deadline: float) -> bool:
    """Whether a job can be done by the deadline, if need be after waiting for the compiler."""
    if not _compiling(chain, kernel, steps, deadline):
        return True
    if steps * STEP_SECONDS < min(deadline - time.monotonic(), 1):
        return True
    _compilers()[kernel].join(max(deadline - time.monotonic(), 0))
    return not _compiling(chain, kernel, steps, deadline)


def _call(
    chain: Chain, kernel: Callable, steps: int, deadline: float, points: Array, *rest: Any
) -> Any:
    """Run a kernel on the chain with these points: compiled, unless it cannot be or cannot wait."""
    arguments = (chain.layout, chain.successors, points), *rest, chain.oracles
    if chain.oracles or _compiling(chain, kernel, steps, deadline):
        with np.errstate(all="ignore"):
            return kernel(*arguments)
    return jit.run(kernel, steps, *arguments)


def _compiling(chain: Chain, kernel: Callable, steps: int, deadline: float) -> bool:
    """Whether a job would be compiled, but must not wait for that."""
    state = jit.kernel_of(kernel)
    if chain.oracles or state.loaded or state.steps + steps <= jit.INTERPRETED_STEPS:
        return False
    return deadline - time.monotonic() < PATIENT and _compilers()[kernel].is_alive()


@cache
def _compilers() -> dict[Callable, Thread]:
    """For each kernel, a thread that is alive while a child process compiles it."""
    options = {
        "env": os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL),
    }
    threads: dict[Callable, Thread] = {}
    for kernel in kernels.descend, kernels.tighten:
        command = [sys.executable, "-P", "-m", __name__, kernel.__name__]
        threads[kernel] = Thread(target=subprocess.run, args=[command], kwargs=options, daemon=True)
        if not jit.Kernel(kernel).pays(jit.INTERPRETED_STEPS + 1):  # as it would, if it were cached
            threads[kernel].start()
    return threads


if __name__ == "__main__":  # a child process, which fills numba's cache by running a tiny job
    jit.INTERPRETED_STEPS = 0
    tiny = Chain.of([CredalTable("x", 1, (), np.ones((1, 1, 1)))])
    job: Any = {"descend": descend, "tighten": tighten}[sys.argv[1]]
    job(tiny, Choices.of(tiny), np.ones(1), np.ones(1), 0.0, np.inf)
