"""Bets that a minimum can do without, because a distribution can be mended to meet them afterwards.

If a component's failure can only make the system's likelier, the greatest probability of that does
not depend on the component's lower bound: a distribution that falls short can let it fail in more
worlds. This is dual fixing, as in the presolve of linear programs. It matters most for equalities,
which the master can fill only with columns that the search has little reason to find.

If the failure can work both ways, a small lower bound is left out on trial. It is mended in the
worlds where the form is greatest, which as a rule have nothing to lose.
"""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction

import numpy as np

from credal_solvers.arithmetic.rationals import Array, Ratios
from credal_solvers.columns.brackets import Bracket, WorldMixture
from credal_solvers.columns.circuit import (
    FALLS,
    RISES,
    TRUE,
    Circuit,
    Form,
    Leaf,
    Wiring,
    effects,
    evaluated,
    indicator,
    scaled,
)

# A bet that may matter is left out on trial if it asks for no more probability than this.
SMALL_FLOOR = Fraction(1, 8)


class Presolve:
    """For the least expectation of a form, under some bets.

    Attributes:
        kept: A mask of the bets that stay.
    """

    def __init__(self, circuit: Circuit, bets: list[Form], form: Form) -> None:
        self._circuit, self._form, nodes = circuit, form, dict(enumerate(circuit.nodes))
        leaves = {at: node for at, node in nodes.items() if isinstance(node, Leaf)}
        counts = Counter(leaf.variable for leaf in leaves.values())
        # A marginal bet bounds the probability of one leaf, which is its variable's only one.
        marginal, losses = {}, [indicator(~rule) for rule in circuit.rules]
        for at, bet in enumerate(bets):
            node = max(bet, default=TRUE)
            if bet.keys() <= {TRUE, node} and node in leaves and counts[leaves[node].variable] == 1:
                marginal[at] = node
            else:
                losses.append(scaled(-1, bet))
        on_losses, on_form = effects(nodes, losses), effects(nodes, [form])
        # Each asks for a least probability that its leaf is on, or that it is off.
        asked = {}
        floors: dict[tuple[int, bool], Fraction] = defaultdict(Fraction)
        for at, node in marginal.items():
            on, bound = bets[at][node] > 0, -Fraction(bets[at].get(TRUE, 0)) / bets[at][node]
            asked[at] = node, on
            floors[node, on] = max(floors[node, on], bound if on else 1 - bound)
        self._floors: dict[tuple[Leaf, bool], Fraction] = {}  # those that are left out
        for (node, on), floor in floors.items():
            harm, room = RISES if on else FALLS, 1 - floors.get((node, not on), 0)
            on_trial = on_form[node] == RISES | FALLS and floor <= SMALL_FLOOR
            harmless = not on_losses[node] & harm and (on_trial or not on_form[node] & harm)
            if harmless and floor <= room:
                self._floors[leaves[node], on] = floor
        self.kept = np.ones(len(bets), bool)
        for at, (node, on) in asked.items():
            self.kept[at] = (leaves[node], on) not in self._floors

    def restored(self, found: Bracket) -> Bracket:
        """What a bracket for the kept bets proves for all of them.

        Its `high` can rise only through a bet that was left out on trial.
        """
        stakes = np.full(len(self.kept), Fraction(0))
        stakes[self.kept] = found.stakes
        if found.member is None or not self._floors:
            return replace(found, stakes=stakes)
        wiring = Wiring(self._circuit)
        values = evaluated(self._form, wiring.on(found.member.worlds))
        member = self._mended(found.member, np.argsort(-values.top, kind="stable"))
        high = member.mean(self._form, wiring.on(member.worlds)) if self._form else found.high
        return Bracket(found.low, stakes, high, member)

    def _mended(self, member: WorldMixture, order: Array) -> WorldMixture:
        """The member with each floor met.

        Its worlds are laid end to end on the unit interval, in some order. A leaf that falls short
        is switched from the start of that interval to the point at which it has enough.
        """
        worlds, (top, own) = member.worlds[order], member.masses
        bottom = math.lcm(own, *(floor.denominator for floor in self._floors.values()))
        masses = top[order].astype(object) * (bottom // own)
        ends, switches = masses.cumsum(), []
        for (leaf, on), floor in self._floors.items():
            wanted: Array = np.frombuffer(leaf.mask, bool) == on
            without = np.flatnonzero(~wanted[worlds[:, leaf.variable]])
            gained = masses[without].cumsum()
            if len(without) and (short := gained[-1] - int((1 - floor) * bottom)) > 0:
                last = np.searchsorted(gained, short)
                cut = ends[without[last]] - (gained[last] - short)
                switches.append((leaf.variable, wanted, cut))
        cuts = np.array(sorted({*ends, *(cut for *_, cut in switches)}), object)
        worlds = worlds[np.searchsorted(ends, cuts)]
        for variable, wanted, cut in switches:
            values = worlds[: np.searchsorted(cuts, cut) + 1, variable]
            values[~wanted[values]] = wanted.argmax()
        return WorldMixture(worlds, Ratios(np.diff(cuts, prepend=0), bottom))
