"""Whether a form can be below a cutoff, by conflict-driven clause learning (Marques-Silva and
Sakallah 1999), with the watched literals and the activities of Moskewicz and others (2001).

It serves circuits that are too wide for `buckets`, but whose cutoff leaves few cheap worlds. Gates
and the cutoff are linear constraints in whole numbers, which propagate by their slacks. Here the
literal `2 * k` says that the boolean `k` is on, and `2 * k + 1` that it is off.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count
from statistics import median_low

import numpy as np

from credal_solvers.arithmetic.rationals import Array
from credal_solvers.columns.circuit import TRUE, Circuit, Leaf, effects, scaled, span
from credal_solvers.runtime import jit
from credal_solvers.runtime.deadline import Deadline

IMPOSSIBLE, OPEN, FOUND = -1, 0, 1
# The places in the search's state: the length of the trail, how much of it is propagated, the
# present level, and the number of clauses.
LENGTH, PROPAGATED, DEPTH, CLAUSES = range(4)
NO_REASON = 2**62
# The conflicts in each run of the kernel, and between restarts.
RUN_CONFLICTS, RESTART_CONFLICTS = 10_000, 100
# After each run, only so many of the shortest clauses are kept.
KEPT_CLAUSES = 5000
# Clauses cannot count, so the cutoff may leave room for at most this many typical terms.
FEW_TERMS = 16
# Each conflict counts this many times more than the one before.
ACTIVITY_GROWTH = 1.05


def values_below(
    circuit: Circuit, form: dict[int, int], cutoff: int, conflicts: int, deadline: Deadline
) -> dict[int, int] | None:
    """The values of the variables that matter, in a world where the form is below the cutoff.

    The result is empty if there is no such world, and None if that is open after so many conflicts.
    Rules are ignored, and the form must depend on some variable.
    """
    sizes = [abs(weight) for at, weight in form.items() if at != TRUE]
    if cutoff - span(form)[0] > FEW_TERMS * median_low(sizes):
        return None
    nodes = sorted(effects(dict(enumerate(circuit.nodes)), [form]).keys() - {TRUE})
    leaves: dict[int, dict[int, bytes]] = defaultdict(dict)
    for at in nodes:
        if isinstance(leaf := circuit.nodes[at], Leaf):
            leaves[leaf.variable][at] = leaf.mask
    below = scaled(-1, form) | {TRUE: cutoff - 1 - form.get(TRUE, 0)}
    if (arrays := _arrays([below, *_constraints(circuit, nodes, leaves)])) is None:
        return None
    booleans = arrays[1].max(initial=0) // 2 + 1
    # At first the booleans that are in the most constraints are tried first, and off.
    activity, on = np.bincount(arrays[1] // 2, minlength=booleans) * 1e-3, np.zeros(booleans, int)
    starts, literals = np.zeros(1, np.int64), np.zeros(0, np.int64)
    for met in range(0, conflicts, RUN_CONFLICTS):
        deadline.check()
        run = min(conflicts - met, RUN_CONFLICTS)
        job = *arrays, starts, literals, activity, on, run
        verdict, on, activity, starts, literals = jit.run(_search, run * len(arrays[1]), *job)
        if verdict == IMPOSSIBLE:
            return {}
        if verdict == FOUND:
            return {
                variable: next(v for v in count() if all(m[v] == on[at] for at, m in own.items()))
                for variable, own in leaves.items()
            }
        lengths = np.diff(starts)
        kept = np.argsort(np.argsort(lengths, kind="stable")) < KEPT_CLAUSES
        starts, literals = np.append(0, lengths[kept].cumsum()), literals[np.repeat(kept, lengths)]
    return None


def _constraints(
    circuit: Circuit, nodes: list[int], leaves: Mapping[int, Mapping[int, bytes]]
) -> Iterator[dict[int, int]]:
    """Forms that are not negative just when these nodes have the states of some world."""
    for at in nodes:
        if not isinstance(gate := circuit.nodes[at], Leaf):
            yield from gate.constraints(at)
    spare = count(len(circuit.nodes))
    # The leaves of one variable take one of the patterns that its values give them.
    for own in (own for own in leaves.values() if len(own) > 1):
        patterns = {next(spare): states for states in sorted(set(zip(*own.values(), strict=True)))}
        yield dict.fromkeys(patterns, 1) | {TRUE: -1}
        for chosen, states in patterns.items():
            agreeing = {at: 2 * state - 1 for at, state in zip(own, states, strict=True)}
            yield agreeing | {chosen: -len(own), TRUE: states.count(0)}


def _arrays(forms: list[dict[int, int]]) -> tuple[Array, ...] | None:
    """Each form as literals, the heaviest first, and the weight of them that may be false.

    They come as rows and again as columns. None if the sums do not fit in machine integers.
    """
    if any(sum(map(abs, form.values())) >= 2**62 for form in forms):
        return None
    rows = [
        sorted(((abs(w), 2 * at + (w < 0)) for at, w in form.items() if w and at != TRUE))[::-1]
        for form in forms
    ]
    weights, literals = np.array([term for row in rows for term in row], np.int64).reshape(-1, 2).T
    lengths, order = list(map(len, rows)), np.argsort(literals, kind="stable")
    room = np.array([int(span(form)[1]) for form in forms], np.int64)
    first_use = np.searchsorted(literals[order], np.arange(literals.max(initial=0) + 3))
    users = np.repeat(np.arange(len(rows)), lengths)[order]
    return np.cumsum([0, *lengths]), literals, weights, room, first_use, users, weights[order]


def _search(
    first: Array,
    terms: Array,
    weights: Array,
    room: Array,
    first_use: Array,
    users: Array,
    use_weights: Array,
    old_starts: Array,
    old_literals: Array,
    old_activity: Array,
    old_on: Array,
    conflicts: int,
) -> tuple[int, Array, Array, Array, Array]:
    """The verdict after so many conflicts, the booleans' states and activities, and the clauses.

    A reason is the number of a clause, or the complement of that of a linear constraint.
    """
    size, most = len(old_on), len(old_starts) + conflicts
    activity, on, slack = old_activity.copy(), old_on.copy(), room.copy()
    starts = np.zeros(most, np.int64)
    literals = np.zeros(len(old_literals) + 100 * conflicts + 2 * size, np.int64)
    # Clause c watches its first two literals, as the entries 2c and 2c + 1 of linked lists.
    watch, following = np.full(2 * size, -1), np.zeros(2 * most, np.int64)
    true, seen = np.zeros(2 * size, np.int64), np.zeros(size, np.int64)
    trail, place = np.zeros(size, np.int64), np.zeros(size, np.int64)
    level, reason = np.zeros(size, np.int64), np.zeros(size, np.int64)
    causes = np.zeros(size + 1, np.int64)
    state = np.zeros(4, np.int64)

    def assign(literal: int, why: int) -> None:
        at = literal // 2
        true[literal], on[at], level[at], reason[at] = 1, 1 - literal % 2, state[DEPTH], why
        trail[state[LENGTH]], place[at] = literal, state[LENGTH]
        state[LENGTH] += 1
        for k in range(first_use[literal ^ 1], first_use[(literal ^ 1) + 1]):
            slack[users[k]] -= use_weights[k]

    def undo(target: int) -> None:
        while state[LENGTH] and level[trail[state[LENGTH] - 1] // 2] > target:
            state[LENGTH] -= 1
            literal = trail[state[LENGTH]]
            true[literal] = 0
            for k in range(first_use[literal ^ 1], first_use[(literal ^ 1) + 1]):
                slack[users[k]] += use_weights[k]
        state[PROPAGATED], state[DEPTH] = min(state[PROPAGATED], state[LENGTH]), target

    def enforce(row: int) -> bool:
        """Make true each literal that a constraint cannot spare. False if it is broken."""
        k = first[row]
        while k < first[row + 1] and 0 <= slack[row] < weights[k]:
            if not (true[terms[k]] or true[terms[k] ^ 1]):
                assign(terms[k], ~row)
            k += 1
        return bool(slack[row] >= 0)

    def attach(end: int) -> None:
        """Add the clause whose literals are written up to `end`."""
        clause = state[CLAUSES]
        starts[clause + 1], state[CLAUSES] = end, clause + 1
        for side in range(2 if end - starts[clause] > 1 else 0):
            literal = literals[starts[clause] + side]
            following[2 * clause + side], watch[literal] = watch[literal], 2 * clause + side

    def propagate() -> int:
        """The reason that is broken, or `NO_REASON`."""
        while state[PROPAGATED] < state[LENGTH]:
            false = trail[state[PROPAGATED]] ^ 1
            state[PROPAGATED] += 1
            for k in range(first_use[false], first_use[false + 1]):
                if not enforce(users[k]):
                    return int(~users[k])
            entry, watch[false], broken = watch[false], -1, NO_REASON
            while entry >= 0:
                clause, after = entry // 2, following[entry]
                own, other = starts[clause] + entry % 2, literals[starts[clause] + 1 - entry % 2]
                if not true[other] and broken == NO_REASON:
                    k = starts[clause] + 2
                    while k < starts[clause + 1] and true[literals[k] ^ 1]:
                        k += 1
                    if k < starts[clause + 1]:
                        literals[own], literals[k] = literals[k], false
                    elif true[other ^ 1]:
                        broken = clause
                    else:
                        assign(other, clause)
                following[entry], watch[literals[own]] = watch[literals[own]], entry
                entry = after
            if broken != NO_REASON:
                return broken
        return NO_REASON

    def explain(why: int, implied: int) -> int:
        """List in `causes` false literals that imply one, or with -1 a conflict, and count them."""
        found, before = 0, place[implied // 2] if implied >= 0 else size
        if why >= 0:
            for k in range(starts[why], starts[why + 1]):
                causes[found] = literals[k]
                found += literals[k] != implied
            return found
        spare = room[~why]
        for k in range(first[~why], first[~why + 1]):
            spare -= weights[k] if terms[k] == implied else 0
        for k in range(first[~why], first[~why + 1]):
            if spare >= 0 and true[terms[k] ^ 1] and place[terms[k] // 2] < before:
                causes[found], spare = terms[k], spare - weights[k]
                found += 1
        return found

    verdict, bump, met = OPEN, 1.0, 0
    for k in range(len(old_literals)):
        literals[k] = old_literals[k]
    for clause in range(len(old_starts) - 1):
        attach(old_starts[clause + 1])
        if starts[clause + 1] == starts[clause] + 1:
            unit = literals[starts[clause]]
            if true[unit ^ 1]:
                verdict = IMPOSSIBLE
            elif not true[unit]:
                assign(unit, clause)
    for row in range(len(room)):
        if not enforce(row):
            verdict = IMPOSSIBLE
    while verdict == OPEN and met < conflicts and starts[state[CLAUSES]] + size < len(literals):
        why = propagate()
        if why == NO_REASON:
            best = -1
            for at in range(size):
                free = not (true[2 * at] or true[2 * at + 1])
                if free and (best < 0 or activity[at] > activity[best]):
                    best = at
            if best < 0:
                verdict = FOUND
            else:
                state[DEPTH] += 1
                assign(2 * best + 1 - on[best], NO_REASON)
            continue
        if not state[DEPTH]:
            verdict = IMPOSSIBLE
            break
        # Resolve the conflict with the reasons on its level, until one literal of that is left:
        # the first unique implication point.
        met += 1
        start = starts[state[CLAUSES]]
        end, waiting, at, implied = start + 1, 0, state[LENGTH], -1
        while implied < 0 or waiting:
            for k in range(explain(why, implied)):
                boolean = causes[k] // 2
                if seen[boolean] != met and level[boolean]:
                    seen[boolean] = met
                    activity[boolean] += bump
                    if level[boolean] == state[DEPTH]:
                        waiting += 1
                    else:
                        literals[end] = causes[k]
                        end += 1
            at -= 1
            while seen[trail[at] // 2] != met:
                at -= 1
            implied, waiting = trail[at], waiting - 1
            why = reason[implied // 2]
        literals[start], target = implied ^ 1, 0
        for k in range(start + 1, end):
            if level[literals[k] // 2] > target:
                target = level[literals[k] // 2]
                literals[start + 1], literals[k] = literals[k], literals[start + 1]
        undo(target)
        attach(end)
        assign(implied ^ 1, state[CLAUSES] - 1)
        bump *= ACTIVITY_GROWTH
        if met % RESTART_CONFLICTS == 0:
            undo(0)
    for at in range(size):
        activity[at] /= bump
    return verdict, on, activity, starts[: state[CLAUSES] + 1], literals[: starts[state[CLAUSES]]]
