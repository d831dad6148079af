"""Which float solver proposes the answers to a program: HiGHS, or the compiled simplex kernels."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import numpy as np

from credal_solvers import lp
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.lp import dense_simplex, lockstep_simplex
from credal_solvers.lp.program import SIFTING_COLUMNS, Program, borrowed
from credal_solvers.lp.vertices import most_vertices
from credal_solvers.runtime import jit
from credal_solvers.runtime.jit import STEP_SECONDS, Kernel, kernel_of

SOLVERS = "highs", "kernel"
KERNELS = {"single": "single_simplex", "kernel": "dense_simplex"}  # their modules
# The kernel holds the matrix dense. Up to the first of these sizes it is always faster than HiGHS,
# and beyond the second it is never used. In between, both are timed if the matrix is sparse.
SURELY_FASTER, MAX_TABLEAU_ENTRIES = 100_000, 4_000_000
# For that purpose, a matrix is sparse below this share of nonzeros.
KERNEL_DENSITY = 0.035
# Up to this size it is faster even if its start is not dual feasible.
ANY_START = 50_000
# The kernel is timed only if HiGHS would need this many seconds for each entry and pivot. That is
# about ten solves by the kernel, so a trial that it loses wastes little.
TRIAL_SECONDS = 1e-9
# A solve by HiGHS takes as long as this many interpreted steps, and one more for each nonzero.
CALL_STEPS = 200
# Up to this size, a batch is faster in lockstep than by HiGHS.
LOCKSTEP_SURELY_FASTER = 2000
# Each solver's short cut in single precision, about how many times faster that is, and the fewest
# costs that are worth it.
SHORT_CUTS = {"kernel": "single", "highs": "lockstep"}
SPEED_UPS, FEWEST_COSTS = {"single": 4, "lockstep": 8}, {"single": 4, "lockstep": 16}
# Until it is timed, the kernel in single precision is taken to need these seconds for each entry of
# a dense program. The time of the other kernel would be a poor guide, as on a posterior.
SINGLE_SECONDS = 1e-8
# An entry below this share of its row's largest is small for single precision.
SINGLE_RANGE = 1e-3
# Beyond the first of these shares of small masses, the kernel uses the parametric method. Beyond
# the second, of masses or of costs, the dual simplex method in single precision is not tried.
PARAMETRIC_SHARE, WIDE_SHARE = 0.25, 0.5
# A short cut rests once fewer than the first share of its answers are certified. Each cost that
# passes it by then counts as the second share of an answer, so that it is tried again in the end.
CERTIFIED_SHARE, RESTING_SHARE = 0.5, 0.02
# Objectives drift if neighbours differ by less than this share of their own variation.
DRIFT = 0.03
# The kernel sifts a dense program that has this many columns, and this many for each row.
SIFTING_WIDTH, SIFTING_RATIO = 1000, 50
# A set is tiny if it has at most this many coordinates and columns, and cannot have more vertices.
TINY_WIDTH, TINY_VERTICES = 32, 500
# Listing vertices takes as long as this many solves in lockstep, and this many more for each row
# and vertex that there can be. The kernels make this many times more solves in that time.
LISTING_SOLVES, VERTEX_SOLVES, KERNEL_SOLVES = 20, 0.2, 10

_default: ContextVar[str | None] = ContextVar("solver", default=None)


@contextmanager
def fixed_solver() -> Iterator[None]:
    """Use HiGHS unless the user pins a solver, for work whose result depends on how ties break."""
    token = _default.set("highs")
    try:
        yield
    finally:
        _default.reset(token)


class SolverChoice:
    """Chooses a solver for one program, and runs it.

    The environment variable `CREDAL_SOLVER` pins the choice. Otherwise HiGHS is used until the
    kernel is worth loading. Either one's answers are only candidates until they are certified.

    Attributes:
        seconds: For each solver that has run, the time that it last took for one cost.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._entries = program.shape[0] * program.shape[1]
        self._steps = CALL_STEPS + len(program.entries.value)
        self._idle: dict[str, list[Any]] = {name: [] for name in KERNELS}
        self._surplus = {name: float(fewest) for name, fewest in FEWEST_COSTS.items()}
        self.seconds: dict[str, float] = {}

    def choose(self, count: int, dual_feasible: bool = True) -> str:
        """The solver for `count` more costs. It may be one that has yet to be timed.

        The kernels have no first phase. Unless their start is `dual_feasible` they need many primal
        steps, and on a large degenerate program one of those soon pivots on noise.
        """
        pinned = _pinned()
        if self._entries > MAX_TABLEAU_ENTRIES:
            return "highs"
        if pinned:
            return pinned
        if not dual_feasible and self._entries > ANY_START:
            return "highs"
        if self._entries > SURELY_FASTER and not (_kernel().loaded and self._is_filled):
            if all(name in self.seconds for name in SOLVERS):
                return min(SOLVERS, key=lambda name: self.seconds_each(name, count))
            trial = TRIAL_SECONDS * self._entries * min(self._program.shape)
            if count * self.seconds.get("highs", 0.0) < trial:
                return "highs"
        speed = SPEED_UPS["lockstep"] if self._may_take("lockstep", count) else 1
        return "kernel" if _kernel().pays(count * self._steps / speed) else "highs"

    def needs_timing(self, solver: str, count: int) -> bool:
        """Whether to time a solver before a batch. Its short cut may leave it nothing to do."""
        if solver == "highs":
            suffices = self._entries <= LOCKSTEP_SURELY_FASTER
        else:  # timing also loads the kernels, before any other thread needs them
            suffices = self._always_single and _kernel().loaded
        skipped = suffices and self._may_take(SHORT_CUTS[solver], count)
        return solver not in self.seconds and not skipped

    def seconds_each(self, solver: str, count: int) -> float:
        """About the time for each of `count` costs by a solver, with its short cut."""
        name, seconds = SHORT_CUTS[solver], self.seconds.get(solver, STEP_SECONDS * self._steps)
        if not self._may_take(name, count):
            return seconds
        if name == "single" and self._is_dense:
            return self.seconds.get(name, SINGLE_SECONDS * self._entries)
        return self.seconds.get(name, seconds / SPEED_UPS[name])

    def least_chunk(self, solver: str) -> int:
        """The fewest costs that a batch's chunks should hold, for the sake of the short cut."""
        name = SHORT_CUTS[solver]
        return 4 * FEWEST_COSTS[name] if self._may_take(name, FEWEST_COSTS[name]) else 1

    def short_cut(self, solver: str, objectives: Array) -> str | None:
        """The method in single precision to try on these objectives before a solver, if any."""
        name, count = SHORT_CUTS[solver], len(objectives)
        if not self._may_take(name, count):
            self._surplus[name] += RESTING_SHARE * count * (self._surplus[name] < 0)
            return None
        some = objectives[max(count // 2 - 4, 0) : count // 2 + 4]
        is_wide = _small_share(some) > WIDE_SHARE
        return None if is_wide or (name == "single" and _drifts(some)) else name

    def record(self, short_cut: str, count: int, certified: int) -> None:
        """Note how many of a short cut's answers were certified."""
        before = min(self._surplus[short_cut], FEWEST_COSTS[short_cut])
        self._surplus[short_cut] = before + certified - CERTIFIED_SHARE * count

    def propose(self, costs: Array, solver: str) -> tuple[Array, Array]:
        """Points and multipliers, with a column for each cost. They are zero where it failed."""
        x, y = np.zeros(costs.shape), np.zeros((self._program.shape[0], costs.shape[1]))
        if solver in KERNELS:
            seconds = self._by_kernel(solver, costs, x, y)
        else:
            seconds = (self._by_highs if solver == "highs" else self._in_lockstep)(costs, x, y)
            if self._entries <= MAX_TABLEAU_ENTRIES:
                _count_steps(costs.shape[1] * self._steps / SPEED_UPS.get(solver, 1))
        self.seconds[solver] = seconds / costs.shape[1]
        return x, y

    @cached_property
    def _light_share(self) -> float:
        """The share of the masses that are too small for single precision."""
        entries = self._program.entries
        return _small_share(entries.value[None, entries.row == self._program.shape[0] - 1])

    @cached_property
    def _always_single(self) -> bool:
        """Whether these masses slow the dense kernel so much that one cost is worth a short cut."""
        return self._is_dense and not self._sifts and self._light_share > WIDE_SHARE

    @cached_property
    def _is_dense(self) -> bool:
        return isinstance(self._program.operators[0], np.ndarray)

    @cached_property
    def _is_filled(self) -> bool:
        """Whether HiGHS can gain too little, by sparsity or by sifting, to beat the kernel."""
        if self._program.shape[1] >= SIFTING_COLUMNS:
            return self._is_dense
        return len(self._program.entries.value) >= KERNEL_DENSITY * self._entries

    @cached_property
    def _sifts(self) -> bool:
        height, width = self._program.shape
        is_wide = width >= max(SIFTING_WIDTH, SIFTING_RATIO * height)
        return is_wide and self._is_dense and self._program.inside is not None

    def _may_take(self, short_cut: str, count: int) -> bool:
        fewest = 1 if short_cut == "single" and self._always_single else FEWEST_COSTS[short_cut]
        if count < fewest or self._surplus[short_cut] < 0:
            return False
        if short_cut == "single":
            return True
        return self._entries <= SURELY_FASTER and self._light_share <= WIDE_SHARE and not _pinned()

    def _in_lockstep(self, costs: Array, x: Array, y: Array) -> float:
        """Fill in `x` and `y` unless HiGHS turns out faster, and return the seconds taken."""
        program, start = self._program, time.perf_counter()
        limit = self.seconds.get("highs", np.inf)
        lockstep_simplex.solve_batch(program.dense(), program.equal, costs, x, y, limit)
        return time.perf_counter() - start

    def _by_highs(self, costs: Array, x: Array, y: Array) -> float:
        """Fill in `x` and `y`, and return the seconds taken."""
        program = self._program
        is_small = program.shape[0] <= lp.primal_pivots.MAX_ROWS and self._entries <= SURELY_FASTER
        with program.highs() as highs:
            start = time.perf_counter()
            for k, cost in enumerate(costs.T):
                if not (solution := highs.solve(cost)):
                    continue
                x[:, k], y[:, k] = solution
                if is_small and lp.primal_pivots.may_improve(cost, solution[0]):
                    basis = highs.basis()
                    better = lp.primal_pivots.improved(program.dense(), program.equal, cost, basis)
                    if (better != basis).any():
                        x[:, k], y[:, k] = program.refined(cost, better)
        return time.perf_counter() - start

    def _by_kernel(self, name: str, costs: Array, x: Array, y: Array) -> float:
        """Fill in `x` and `y`, and return the seconds taken, without those for compiling."""
        methods = {each: getattr(lp, module) for each, module in KERNELS.items()}
        if not _kernel().loaded:  # both at once, so that no later call waits for the other
            for method in methods.values():
                none = np.zeros((1, 0))
                work = method.workspace(np.ones((1, 1)), np.ones(1, bool))
                kernel_of(method.solve_batch)(work, none, none, none)
        program, method = self._program, methods[name]
        if name == "kernel" and self._sifts and not _drifts(costs.T):
            start = time.perf_counter()
            answers = zip(costs.T, x.T, y.T, strict=True)
            if all(lp.dense_sifting.solve(program, *answer) for answer in answers):
                return time.perf_counter() - start
            x[:], y[:] = 0, 0
        options = {"parametric": self._light_share > PARAMETRIC_SHARE} if name == "single" else {}
        with borrowed(
            self._idle[name], lambda: method.workspace(program.dense(), program.equal, **options)
        ) as work:
            start = time.perf_counter()
            kernel_of(method.solve_batch)(work, costs, x, y)
        return time.perf_counter() - start


def lists_vertices(equal: Array, width: int, count: int, coordinates: int) -> bool:
    """Whether a cone is so tiny that listing its vertices beats solving for `count` costs."""
    if count < LISTING_SOLVES or max(width, coordinates) > TINY_WIDTH or _pinned():
        return False
    height, equalities = len(equal) + 1, int(equal.sum()) + 1  # with the row for the mass
    most = max(  # each equality may add vertices as it takes a dimension away
        most_vertices(width + height - equalities, max(width - 1 - lost, 0))
        for lost in range(equalities)
    )
    speed = KERNEL_SOLVES if _kernel().loaded else 1
    solves = LISTING_SOLVES + VERTEX_SOLVES * height * most
    return bool(most <= TINY_VERTICES and count >= speed * solves)


def _kernel() -> Kernel:
    """The kernel that is loaded last, and so stands for both."""
    return kernel_of(dense_simplex.solve_batch)


def _count_steps(steps: float) -> None:
    """Count work done without the kernels, but never enough for a small job to compile them."""
    kernel, most = _kernel(), (jit.WORTH_COMPILING - 1) * jit.INTERPRETED_STEPS
    kernel.steps = max(kernel.steps, min(kernel.steps + steps, most))


def _small_share(rows: Array) -> float:
    """The share of the nonzero entries that are far below the largest in their row."""
    sizes = abs(rows)
    large = np.count_nonzero(sizes > SINGLE_RANGE * sizes.max(axis=1, keepdims=True))
    nonzero = int(np.count_nonzero(sizes))
    return float((nonzero - large) / max(nonzero, 1))


def _drifts(objectives: Array) -> bool:
    """Whether each objective is so like the one before that a warm start beats any other."""
    variation = abs(objectives - objectives.mean(axis=1, keepdims=True))[1:].sum()
    return bool(abs(objectives[1:] - objectives[:-1]).sum() < DRIFT * variation)


def _pinned() -> str | None:
    """The solver that the user asks for, if any."""
    asked = os.environ.get("CREDAL_SOLVER") or "auto"
    name = asked.strip().lower()
    if name not in (*SOLVERS, "auto"):
        raise ValueError(f"CREDAL_SOLVER must be highs, kernel or auto, not {asked!r}")
    return _default.get() if name == "auto" else name
