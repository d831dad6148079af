"""A search for worlds in which a weighted sum of a circuit's nodes is low. It proves nothing.

It is simulated annealing on one variable at a time. A wide gate is flat far from its threshold, so
a search may first force one to switch, by the inputs that look cheapest: the controllability of
Goldstein (1979), followed down the circuit as in test generation. A counting gate at its
threshold blocks single moves, since it takes two to keep its sum. So a search may hold that gate's
state, and pay an adaptive fine for crossing instead (strategic oscillation, Glover 1977).
"""

import math
from typing import Any

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.columns.circuit import Form, ThresholdGate, Wiring, rounded
from credal_solvers.runtime import jit

# A broken rule costs so many typical weights, and at the end so many times the largest.
LENIENCE, RULE_PENALTY = 5.0, 3.0
# A preference that only breaks ties has this share of a typical weight.
TIE_WEIGHT = 1e-4
# This share of the searches hold a counting gate.
HELD_SHARE = 0.8
# In a sweep, the fine rises by this share while it is paid, and else falls by half as much.
ADAPTATION = 0.1
# More than any gate's sum can change, so that a gate shifted by this cannot switch.
FAR = 2**62


class Annealer:
    """Searches on one circuit. `tie_breaks` has a weight for each node, which decides only ties."""

    def __init__(self, wiring: Wiring, tie_breaks: Form) -> None:
        self._tie_breaks = rounded(tie_breaks, len(wiring.variable))
        self._wiring = wiring
        parts = [
            *(wiring.inputs.indptr, wiring.inputs.indices, wiring.inputs.data),
            *(wiring.outputs.indptr, wiring.outputs.indices, wiring.outputs.data),
            *(wiring.leaves.indptr, wiring.leaves.indices),
            *(wiring.sizes, wiring.thresholds, wiring.variable, wiring.offset, wiring.masks),
        ]
        self._arrays = [np.asarray(part, np.int64) for part in parts]
        self._steps = len(wiring.variable) + wiring.inputs.nnz
        gates = [
            (at, n) for at, n in enumerate(wiring.circuit.nodes) if isinstance(n, ThresholdGate)
        ]
        self._counting = np.array([at for at, gate in gates if gate.is_counting], np.int64)
        self._random = np.random.default_rng(0)

    def search(
        self, weights: Array, starts: Array, sweeps: int, heat: float = 0.4
    ) -> tuple[Array, Array]:
        """Possible worlds in which a sum is low, one for most starts, and which nodes are on.

        Args:
            weights: One for each node.
            starts: Worlds, one a row.
            sweeps: How often each variable is tried.
            heat: The highest temperature, in typical weights. At zero, searches only descend.
        """
        random, wiring, count = self._random, self._wiring, len(starts)
        weights = np.append(0, weights[1:])
        sizes, typical, (targets, held) = abs(weights), 1.0, np.zeros((2, count), np.int64)
        if (weighed := np.flatnonzero(sizes > 1e-9 * sizes.max())).size:
            typical = float(np.sort(sizes[weighed])[3 * len(weighed) // 4])
            chances = sizes.cumsum() / sizes.sum()
            # Half of the searches force a node: a heavy one, or the last, which is the query's.
            targets[::2] = np.searchsorted(chances, 2 * random.random(len(targets[::2])))
            targets = targets.clip(max=weighed[-1])
        if heat and len(self._counting):
            held = random.choice(self._counting, count) * (random.random(count) < HELD_SHARE)
            targets[1::8] = -held[1::8]
        weights += TIE_WEIGHT * typical * self._tie_breaks
        fines = np.bincount(wiring.rule_nodes, np.where(wiring.rules < 0, 1, -1), len(weights))
        strict = RULE_PENALTY * (sizes.max() or 1)
        weights = weights + np.outer([min(LENIENCE * typical, strict), strict], fines)
        temperatures = heat * typical * random.random(count) if heat else np.zeros(count)
        job = weights, starts.astype(np.int64), targets, held, temperatures, sweeps
        steps = 4 * count * (sweeps + 1) * self._steps
        found = jit.run(_anneal, steps, *self._arrays, *job, int(random.integers(2**31)))
        worlds, on = found[:, : starts.shape[1]], found[:, starts.shape[1] :].astype(np.int8)
        possible = ~wiring.broken(on.T).any(axis=0)
        return worlds[possible].astype(starts.dtype), on[possible].T


def _anneal(
    first_input: Array,
    inputs: Array,
    input_weights: Array,
    first_output: Array,
    outputs: Array,
    output_weights: Array,
    first_leaf: Array,
    leaves: Array,
    sizes: Array,
    thresholds: Array,
    variable: Array,
    offset: Array,
    masks: Array,
    lenient_and_strict: Array,
    starts: Array,
    targets: Array,
    held: Array,
    heat: Array,
    sweeps: int,
    seed: int,
) -> Array:
    """A row for each start, with the values of the variables and then of the nodes.

    The circuit comes as the arrays of `Wiring`. `lenient_and_strict` has two rows of weights, which
    differ in what a broken rule costs. Each start has a target node and a held gate, or zero for
    none. The target is switched first if its own weight gains by that, or if it is given negated.
    """
    weights, worlds = lenient_and_strict[0].copy(), starts.copy()
    count = len(weights)
    found = np.zeros((len(worlds), len(sizes) + count), np.int32)
    # A node's excess is its sum less its threshold, so it is on when that is not negative.
    on, excess = np.zeros(count, np.int64), np.zeros(count, np.int64)
    stack, waiting = np.zeros(count, np.int64), np.zeros(count, np.int64)
    path, effort = np.zeros(count, np.int64), np.zeros(count)
    state = np.full(1, seed % 2147483646 + 1)

    def uniform() -> float:
        """Park and Miller's generator, which gives the same numbers compiled or not."""
        state[0] = state[0] * 48271 % 2147483647
        return state[0] / 2147483647

    def move(run: int, at: int, value: int) -> float:
        """Set a variable, and return the change in the sum."""
        worlds[run, at], change, top = value, 0.0, 0
        for k in range(first_leaf[at], first_leaf[at + 1]):
            excess[leaves[k]] = masks[offset[leaves[k]] + value] - 1
            stack[top] = leaves[k]
            top += 1
        while top:
            top -= 1
            node = stack[top]
            waiting[node], step = 0, int(excess[node] >= 0) - on[node]
            if step:
                on[node] += step
                change += step * weights[node]
                for k in range(first_output[node], first_output[node + 1]):
                    gate = outputs[k]
                    excess[gate] += step * output_weights[k]
                    if int(excess[gate] >= 0) != on[gate] and not waiting[gate]:
                        stack[top], waiting[gate] = gate, 1
                        top += 1
        return change

    def cheapest_input(gate: int) -> int:
        """The place of the input whose switch takes a gate towards its own at least effort."""
        best, least = -1, math.inf
        for k in range(first_input[gate], first_input[gate + 1]):
            helps = (input_weights[k] > 0) == (on[inputs[k]] == on[gate])
            if helps and effort[inputs[k]] < least * abs(input_weights[k]):
                best, least = k, effort[inputs[k]] / abs(input_weights[k])
        return best

    def force(run: int, target: int) -> None:
        """Switch a node. Each entry of the path is twice a node plus the state that it leaves."""
        path[0], depth = 2 * target + on[target], 1
        while depth:
            node, k = path[depth - 1] // 2, -1
            effort[node] = math.inf  # so that nothing is tried twice
            if on[node] == path[depth - 1] % 2:
                if variable[node] < 0:
                    k = cheapest_input(node)
                else:
                    value = int(uniform() * sizes[variable[node]])
                    while masks[offset[node] + value] == on[node]:
                        value = (value + 1) % sizes[variable[node]]
                    move(run, variable[node], value)
            if k >= 0:
                path[depth] = 2 * inputs[k] + on[inputs[k]]
            depth += 1 if k >= 0 else -1

    fines = np.full(count, 2 * heat.max())
    tiny = 1e-9 * np.abs(weights).max()
    for run in range(len(worlds)):
        # Evaluate the circuit at the start.
        for node in range(count):
            excess[node] = -thresholds[node]
            if variable[node] >= 0:
                excess[node] = masks[offset[node] + worlds[run, variable[node]]] - 1
            for k in range(first_input[node], first_input[node + 1]):
                excess[node] += input_weights[k] * on[inputs[k]]
            on[node] = excess[node] >= 0
        target = abs(targets[run])
        if targets[run] < 0 or (target and (weights[target] > 0) == (on[target] == 1)):
            # Estimate what it costs to switch each node, with noise so that searches differ.
            noise = uniform() ** 2
            for node in range(1, target + 1):
                own = max(weights[node] * (1 - 2 * on[node]), 0.0)
                effort[node] = own * (1 + noise * uniform()) + tiny * uniform()
                if variable[node] < 0:
                    gap = excess[node] + 1 if on[node] else -excess[node]
                    effort[node] += _effort(
                        inputs, input_weights, first_input, on, effort, node, gap
                    )
            force(run, target)
        # The held gate's sum is shifted so far that it cannot switch.
        gate = held[run]
        side, limit = 2 * on[gate] - 1, FAR + 1 - on[gate]
        value, least, best = 0.0, 0.0, worlds[run].copy()
        excess[gate] += side * FAR
        for sweep in range(sweeps):
            temperature = heat[run] * max(1 - (sweep + 2) / sweeps, 0.0)
            if gate and not temperature:  # release it at the best world on its side
                for at in range(len(sizes)):
                    move(run, at, best[at])
                excess[gate] -= side * FAR
                gate = 0
            if sweep in (0, sweeps - 2):
                for node in range(count):
                    weights[node] = lenient_and_strict[0 if temperature else 1, node]
            first, moved = int(uniform() * len(sizes)), False
            for k in range(len(sizes)):
                at = k + first if k + first < len(sizes) else k + first - len(sizes)
                for _ in range(min(sizes[at] - 1, 4)):
                    old, past = worlds[run, at], max(limit - side * excess[gate], 0)
                    if gate and not past and value < least:
                        least = value
                        for other in range(len(sizes)):
                            best[other] = worlds[run, other]
                    change = move(
                        run, at, 1 - old if sizes[at] == 2 else int(uniform() * sizes[at])
                    )
                    cost = change
                    if gate:
                        cost += fines[gate] * (max(limit - side * excess[gate], 0) - past)
                        fines[gate] *= 1 + ADAPTATION * (1 if past else -0.5) / len(sizes)
                    # The Metropolis rule, with no exponential where the chance is negligible.
                    uphill = cost < 8 * temperature and temperature > 0
                    if cost < -tiny or (uphill and uniform() < math.exp(-cost / temperature)):
                        moved, value = True, value + change
                    else:
                        move(run, at, old)
            if not (moved or temperature):
                break
        for at in range(found.shape[1]):
            found[run, at] = worlds[run, at] if at < len(sizes) else on[at - len(sizes)]
    return found


def _effort(
    inputs: Array, weights: Array, first: Array, on: Array, effort: Array, gate: int, gap: Any
) -> float:
    """Roughly what it costs to move a gate's sum by `gap`.

    The cost per unit is the cheapest input's for a small gap, and rises to the mean of all inputs.
    """
    least, total, reach = math.inf, 0.0, 0.0
    for k in range(first[gate], first[gate + 1]):
        if (weights[k] > 0) == (on[inputs[k]] == on[gate]):
            least = min(least, effort[inputs[k]] / abs(weights[k]))
            total, reach = total + effort[inputs[k]], reach + abs(weights[k])
    share = (gap - 1) / max(reach - 1, 1.0)
    return gap * (least + share * (total / reach - least))
