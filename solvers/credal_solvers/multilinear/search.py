"""Best-first branch and bound for the least mean payoff of a chain.

The mean is at least `level` exactly if the total of `payoffs - level` is never negative. That test
needs no division, so policies under which no mass arrives do no harm.
"""

import heapq
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from credal_solvers.arithmetic.rationals import EPS, Array
from credal_solvers.multilinear import passes
from credal_solvers.multilinear.branching import splits
from credal_solvers.multilinear.chain import Chain
from credal_solvers.multilinear.layout import ROWS, SIZE
from credal_solvers.multilinear.passes import Bound, Choices
from credal_solvers.runtime.parallel import Workers, spread, thread_count

# The search ends once nothing can be better than the best by more than this, relatively.
TOLERANCE = 2e-10
# Workers report back this often, in seconds.
SLICE_SECONDS = 0.05
# How many times a search that is not settled at once redraws tables of its best policy.
PERTURBATIONS = 24
# Past this many bytes of open regions, the search goes depth first.
MAX_REGION_BYTES = 500_000_000
# A row whose loss is below this share of a region's gap is not worth any more work.
NEGLIGIBLE_SHARE = 0.002
# After this many visits the search starts again, and tries this many splits before it takes one.
RESTART_VISITS, SPLITS_TRIED = 400, 4


@dataclass(frozen=True)
class Incumbent:
    """The best policy so far, with its mean payoff and how far rounding may blur that."""

    value: float
    rounding: float
    policy: Array

    @property
    def level(self) -> float:
        """The lower bound that the search tries to prove."""
        return self.value - max(TOLERANCE * abs(self.value), self.rounding)


@dataclass(order=True)
class _Region:
    """The policies that use only some points. None has a mean below `proved`."""

    rank: tuple[float, float]
    proved: float = field(compare=False)
    gap: float = field(compare=False)  # by how much its last bound fell short
    choices: Choices = field(compare=False)
    policy: Array = field(compare=False)
    stretch: float = field(default=1.0, compare=False)  # the fall in level that lifts a bound by 1


@dataclass
class Search:
    """A search in progress.

    Attributes:
        chain: The layers.
        payoffs: One for each final state.
        error: A bound on the points' relative errors, summed over the tables.
        deadline: When to stop, by the clock `time.monotonic()`.
        best: The best policy found. Its value is infinite if no policy has any mass.
        regions: A heap of what is left to explore.
        floor: No policy outside the regions has a mean below this, or below the level.
        visits: How many regions have been bounded.
    """

    chain: Chain
    payoffs: Array
    error: float
    deadline: float
    best: Incumbent
    regions: list[_Region]
    floor: float = np.inf
    visits: int = 0

    @staticmethod
    def start(chain: Chain, payoffs: Array, error: float, deadline: float) -> "Search":
        """Find a first policy."""
        search = Search(chain, payoffs, error, deadline, Incumbent(np.inf, 0.0, np.zeros(0)), [])
        policy = search._offer(*passes.start(chain, payoffs, deadline))
        if search.best.value < np.inf:
            least = float(payoffs.min())
            search.regions = [_Region((least, 0.0), least, np.inf, Choices.of(chain), policy)]
        return search

    @property
    def outer(self) -> float:
        """A value that no policy's mean is below."""
        proved = min(self.best.level, self.floor, *(region.proved for region in self.regions))
        return min(max(proved, float(self.payoffs.min())), self.best.value)

    @property
    def unfinished(self) -> bool:
        """Whether there are both regions and time left."""
        return bool(self.regions) and time.monotonic() < self.deadline

    def glance(self, visits: int) -> None:
        """Visit a few regions, and at least one, in the hope that they are all there is."""
        for _ in range(visits):
            region = heapq.heappop(self.regions)
            region.choices = region.choices.softened()  # since charges take a few bounds to adapt
            self._visit(region, hedge=False)
            if not self.unfinished:
                return

    def run(self, workers: Workers, report: Callable[[float, float], None]) -> None:
        """Explore until nothing is left or the deadline has passed."""
        threads = thread_count(workers)
        for region in self.regions:
            region.proved = self._bisect(region, np.inf, self.deadline)
            if not self.unfinished:
                break
        self._iterated_local_search()
        roots = list(map(replace, self.regions))
        while self.unfinished:
            if roots and self.visits > RESTART_VISITS:
                # The first splits matter most, so choose them anew.
                outer = self.outer
                self.regions = [replace(root, proved=outer, rank=(outer, 0.0)) for root in roots]
                roots = []
            if threads == 1 or len(self.regions) < threads:
                self._explore()
            else:
                self._share_out(threads, workers)
            report(self.best.value, self.outer)

    def _iterated_local_search(self) -> None:
        """Look for a better policy from random changes, since a good level prunes far more."""
        rng = np.random.default_rng(0)
        end = time.monotonic() + (self.deadline - time.monotonic()) / 8
        for k in range(PERTURBATIONS):
            if not self.regions or time.monotonic() >= end:
                return
            share, picks = 0.3 if k % 2 else 1, []
            for table, best in self.chain.chosen(self.best.policy).items():
                rows, count, _ = table.points.shape
                drawn = table.points[np.arange(rows), rng.integers(count, size=rows)]
                picks.append(drawn if rng.random() < share else best)
            self._descend(Choices.of(self.chain), np.concatenate(picks, axis=None))

    def _share_out(self, threads: int, workers: Workers) -> None:
        """Deal the best regions to the workers for one slice of time, and collect what is left."""
        dealt = [heapq.heappop(self.regions) for _ in range(min(len(self.regions), 256 * threads))]
        parts = [replace(self, regions=dealt[k::threads]) for k in range(threads)]
        before = self.visits
        for part in spread(Search._explore, parts, workers):
            self.visits += part.visits - before
            self.best = min(self.best, part.best, key=lambda best: best.value)
            self.floor = min(self.floor, part.floor)
            for region in part.regions:
                heapq.heappush(self.regions, region)

    def _explore(self) -> "Search":
        end = min(time.monotonic() + SLICE_SECONDS, self.deadline)
        while self.regions:
            self._visit(heapq.heappop(self.regions))
            if time.monotonic() >= end:
                break
        return self

    def _descend(self, choices: Choices, policy: Array) -> Array:
        arguments = choices, policy, self.payoffs, self.best.level, self.deadline
        return self._offer(*passes.descend(self.chain, *arguments))

    def _offer(self, value: float, size: float, policy: Array) -> Array:
        """Keep a policy if it is the best so far, and return it in any case."""
        if value < self.best.value:
            terms = self.chain.layout[:, [ROWS, SIZE]] + 12
            noise = self.error + EPS * int(terms.sum())
            self.best = Incumbent(float(value), 4 * noise * float(size), policy)
        return policy

    def _tighten(self, region: _Region, level: float, negligible: float) -> Bound:
        """Bound the total of `payoffs - level`, lowered by the rounding in it and in the points."""
        payoffs = self.payoffs - level
        payoffs -= EPS * abs(self.payoffs) + (self.error + EPS) * abs(payoffs)
        arguments = region.choices, region.policy, payoffs, negligible, self.deadline
        return passes.tighten(self.chain, *arguments)

    def _visit(self, region: _Region, hedge: bool = True) -> None:
        """Bound a region, and put back what is left of it, whole or in two parts.

        To `hedge` is also to prove what it can short of the level, in case time runs out.
        """
        if region.gap < np.inf:
            region.policy = self._descend(region.choices, region.policy)
        level = self.best.level
        if region.proved >= level:
            return
        self.visits += 1
        bound = self._tighten(region, level, NEGLIGIBLE_SHARE * region.gap)
        if self.visits > RESTART_VISITS and bound.total < 0:
            # Where sets are wide, charges can weaken the bound, so try it without them too.
            soft = replace(region, choices=region.choices.softened())
            other = self._tighten(soft, level, NEGLIGIBLE_SHARE * region.gap)
            if other.total > bound.total:
                bound = other._replace(choices=other.choices.softened())
        if bound.total >= 0:
            return
        gap, choices = float(min(-bound.total, np.ptp(self.payoffs))), bound.choices
        # After such progress, another bound will be tighter still.
        again = gap < (0.1 if choices.same(region.choices) else 0.8) * region.gap
        region = replace(region, gap=gap, choices=choices)
        trials = SPLITS_TRIED if self.visits > RESTART_VISITS else 1
        options = [[choices]] if again else list(islice(splits(self.chain, bound), trials))
        if not options:
            self.floor = min(self.floor, self._bisect(region, 0.0, self.deadline))
            return
        if hedge and time.monotonic() < self.deadline:
            self._prove_lower_level(region, level)
        size = choices.marks.nbytes + region.policy.nbytes * (1 if self.chain.listed else 3)
        crowded = len(self.regions) * size > MAX_REGION_BYTES
        rank = (-np.inf, -len(self.regions)) if crowded else (region.proved, -gap)
        for part in self._strongest(region, options) if len(options) > 1 else options[0]:
            heapq.heappush(self.regions, replace(region, rank=rank, choices=part))

    def _strongest(self, region: _Region, options: list[list[Choices]]) -> list[Choices]:
        """What is left of the split whose parts fall short by the least (strong branching)."""
        least, best = np.inf, options[0]
        for option in options:
            if time.monotonic() >= self.deadline:
                break
            bounds = []
            for part in option:
                trial = replace(region, choices=part, policy=self._descend(part, region.policy))
                bounds.append(self._tighten(trial, self.best.level, NEGLIGIBLE_SHARE * region.gap))
            left = [bound for bound in bounds if not bound.total >= 0]
            short = sum(min(-bound.total, 2 * region.gap) for bound in left)
            if short < least:
                least, best = short, [bound.choices for bound in left]
            if len(left) < len(option):
                break
        return best

    def _prove_lower_level(self, region: _Region, level: float) -> None:
        """Try for a level that is well above what the region has proved, by the secant method."""
        # Such proofs are wasted if the search ends in time, so close to the level they are rare.
        shrink = 0.88 if level - region.proved > 0.01 * abs(level) else 0.25
        for _ in range(2):
            drop = 1.04 * region.stretch * region.gap
            if not drop < shrink * (level - region.proved):
                return
            bound = self._tighten(region, level - drop, NEGLIGIBLE_SHARE * region.gap).total
            slope = (bound + region.gap) / drop
            region.stretch = 1 / min(max(slope, 0.25 / region.stretch), 4 / region.stretch)
            if bound >= 0:
                region.proved = level - drop
                return

    def _bisect(self, region: _Region, negligible: float, deadline: float = np.inf) -> float:
        """A level that can be proved for a region without splitting it."""
        proved, level = region.proved, self.best.level
        for _ in range(8):
            trial = max((proved + level) / 2, level - 4 * region.gap)
            if self._tighten(region, trial, negligible).total >= 0:
                proved = trial
            else:
                level = trial
            if time.monotonic() >= deadline:
                break
        return proved
