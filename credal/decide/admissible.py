"""E-admissibility, as a zero-sum game: one player picks a member of the set, the other a rival act.

The payoff is the act's lead, which is its expectation minus the rival's. By the minimax theorem,
either some member gives the act a nonnegative lead over every rival, and it is E-admissible, or
some mixture of rivals beats it under every member. The double oracle method (McMahan, Gordon and
Blum 2003) looks for either proof in floats. An exact feasibility LP decides what is left.
"""

import numpy as np

from credal.decide.choice import Choice, marked_acts, uncertainty
from credal.decide.dominance import maximal
from credal.decide.scores import greatest_other
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import Array, compact, fractions
from credal_solvers.arithmetic.row_sums import pick, total
from credal_solvers.lp.cone import Cone
from credal_solvers.lp.polytope import Empty, Polytope
from credal_solvers.optimise import matrix_games
from credal_solvers.runtime.jit import run

# The most members that are added to one act's game before the exact LP takes over.
MAX_ORACLE_ROUNDS = 40
# How many rivals' constraints are added to the exact LP at a time.
RIVALS_PER_LP = 8


def e_admissible(choice: Choice) -> Array:
    """The mask of E-admissible acts. Each stage handles those that the last left `unsure`."""
    # Only a maximal act can be best under a member, so the others need not even serve as rivals.
    kept = maximal(choice)
    unsure = kept & (np.count_nonzero(kept, -1) > 1)[:, None]
    if not unsure.any():
        return kept
    rivals = marked_acts(kept)
    if choice.acts is None and (spare := choice.sets.greatest_leads()) is not None:
        # In classification, some families know each class's greatest lead in closed form.
        error = uncertainty(np.array(2.0))
        kept &= ~unsure | (spare >= -error)
        unsure &= abs(spare) <= error
        rows = np.flatnonzero(unsure.any(-1))
        unsure[rows[choice.resolution(rows) > 2 * error * choice.shape[1]]] = False
    else:
        unsure &= ~_best_somewhere(*choice.witnesses)
    rows, acts = np.nonzero(unsure)
    if len(rows):
        members = choice.witnesses[0].shape[1] + (0 if choice.spanned else MAX_ORACLE_ROUNDS // 4)
        for part in choice.chunks(len(rows), members * rivals.shape[1] + choice.shape[1]):
            at, act = rows[part], acts[part]
            verdicts = _double_oracle(choice, at, act, rivals[at])
            kept[at, act], unsure[at, act] = verdicts != 0, np.isnan(verdicts)
    for row in np.flatnonzero(unsure.any(-1)).tolist():
        _decide_exactly(choice, row, kept[row], unsure[row])
    return kept


def _best_somewhere(found: Array, slack: Array) -> Array:
    """Whether each act is surely among the best under one of the witnesses."""
    flat = found.reshape(-1, found.shape[-1])
    best = flat - slack >= greatest_other(flat + slack)
    return np.count_nonzero(best.reshape(found.shape), 1) > 0


def _double_oracle(choice: Choice, rows: Array, acts: Array, rivals: Array) -> Array:
    """For each set and act: 1 if it is E-admissible, 0 if not, NaN if floats cannot tell.

    Each round solves the game on the members found so far, and adds the best response to the
    rivals' optimal mixture. All rivals are in the game from the start, so only members are added.
    """
    found, slack = choice.witnesses
    # An act is not its own rival, so its place goes to a second copy of another.
    rivals = np.where(rivals == acts[:, None], np.roll(rivals, 1, -1), rivals)
    members = np.arange(found.shape[1])[:, None]
    leads = found[rows, :, acts][..., None] - found[rows[:, None, None], members, rivals[:, None]]
    error = np.maximum(slack, choice.rounding)
    error = error[acts] + error[rivals].max(-1)
    at, verdicts = np.arange(len(rows)), np.full(len(rows), np.nan)
    for _ in range(MAX_ORACLE_ROUNDS):
        ours, theirs = run(matrix_games.strategies, leads.size * 2 * min(leads.shape[1:]), leads)
        ours, theirs = ours / total(ours)[:, None], theirs / total(theirs)[:, None]
        # The act is admissible if our mixture of members leads every rival, or if one member ties
        # so closely that the resolution makes the tie exact.
        held = (ours[:, None] @ leads)[:, 0].min(-1) > error[at]
        tied = np.flatnonzero(~held & (leads.min(-1).max(-1) >= -error[at]))
        held[tied] = choice.resolution(rows[at[tied]]) > 2 * error[at[tied]]
        verdicts[at[held]] = True
        at, leads, theirs = at[~held], leads[~held], theirs[~held]
        known = (leads @ theirs[..., None]).max((1, 2))
        if choice.spanned or not len(at):  # no member is missing from the game
            verdicts[at[known < -error[at]]] = False
            break
        # Ask the whole set for its best response to their mixture of rivals. If even that member
        # prefers the mixture, the act is beaten. If it improves on the known ones, it joins them.
        weights = np.zeros((len(at), choice.shape[1]))
        np.add.at(weights, (np.arange(len(at))[:, None], rivals[at]), theirs)
        weights[np.arange(len(at)), acts[at]] -= 1
        gambles = weights if choice.centred is None else weights @ choice.centred
        values, replies = choice.best_response(rows[at], gambles)
        beaten = values > 2 * abs(weights) @ choice.rounding
        verdicts[at[beaten]] = False
        live = ~beaten & (-values > known + error[at] / 2)
        at, new = at[live], choice.expectations(replies[live])
        if not len(at):
            break
        new = pick(new, acts[at, None]) - pick(new, rivals[at])
        leads = np.concatenate([leads[live], new[:, None]], 1)
    return verdicts


def _decide_exactly(choice: Choice, row: int, kept: Array, unsure: Array) -> None:
    """Decide one set's `unsure` acts in place, in exact arithmetic.

    A member that proves one act E-admissible also proves it for all acts that tie with it there.
    """
    acts = np.flatnonzero(kept)
    typed, cone = fractions(choice.payoffs(acts)), choice.sets.take_rows(row).polytope.cone
    for own in np.flatnonzero(unsure[acts]).tolist():
        if unsure[acts[own]]:
            best = _best_with(cone, typed, own)
            kept[acts[own]], unsure[acts[best]] = best.any(), False


def _best_with(cone: Cone, acts: Array, own: int) -> Array:
    """Find a member under which act `own` is best, and return the mask of all acts best under it.

    The mask is all false if there is no such member. This uses constraint generation: only rivals
    that beat `own` join the LP, a few at a time, since many that tie would make it degenerate.
    """
    rivals = np.arange(len(acts) if len(acts) <= RIVALS_PER_LP else 0)
    while True:
        leads = Matrix.of(compact(acts[own] - acts[rivals]))
        try:
            member = Polytope(cone.restricted(leads)).minimise_exactly(-acts[own], True)[1]
        except Empty:
            return np.zeros(len(acts), bool)
        values = acts[:, member > 0] @ member[member > 0]
        if not len(better := np.flatnonzero(values > values[own])):
            return values == values[own]
        rivals = np.append(rivals, better[values[better].argsort()[-RIVALS_PER_LP:]])
