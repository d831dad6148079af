"""Whether a junction tree suits some gambles better than column generation, before it is built."""

import math
from collections.abc import Collection, Sequence

from credal.junction_tree.marginal_polytope import scopes_of, variables_of
from credal.spaces.cells import Cells, ConditionalGamble
from credal.spaces.expressions.tables import Listing
from credal.spaces.gates import gates_of
from credal.spaces.space import Space
from credal_solvers.columns.buckets import elimination_order

# Cliques serve up to this many outcomes, and further as the statements that tie them grow many,
# since a generated program has a dense row for each. They never serve past the last number.
FEW_OUTCOMES, MANY_OUTCOMES = 2048, 2**20
# Cliques also serve any space of up to this many outcomes.
LISTED_OUTCOMES = 8192


def suits_cliques(
    space: Space, stated: Sequence[ConditionalGamble], queries: Sequence[ConditionalGamble] = ()
) -> bool:
    """Whether a junction tree is the quicker method for some gambles, or the only one."""
    if space.combinations <= LISTED_OUTCOMES or len(space.variables) == 1:
        return True
    cells, rules = Cells(space, [*stated, *queries]), [(rule, None) for rule in space.constraints]
    uses = [*stated, *queries, *rules]
    scopes = {cells.completed(scope) for use in uses for scope in scopes_of(*use)}
    ties = sum(len(variables_of(*use)) > 1 for use in stated) + len(gates_of(space)[1])
    scopes |= {frozenset(link.variables) for link in cells.links}
    if _fits(cells, scopes, min(FEW_OUTCOMES + ties**2, MANY_OUTCOMES)):
        return True
    # Generated columns cannot hold an infinite mean, nor an array over several variables.
    if any(abs(cells.axes[name][at].at) == math.inf for name in cells.means for at in (0, -1)):
        return True
    parts = (part for use in uses for whole in use if whole is not None for part in whole.walk())
    return any(isinstance(part, Listing) and len(part.variables) > 1 for part in parts)


def _fits(cells: Cells, scopes: Collection[Collection[str]], room: int) -> bool:
    """Whether the cliques that join several variables have at most so many outcomes in all."""
    sizes = [len(axis) for axis in cells.axes.values()]
    places = {name: at for at, name in enumerate(cells.axes)}
    joined = sorted(sorted(places[name] for name in scope) for scope in scopes if len(scope) > 1)
    if any(math.prod(sizes[at] for at in scope) > room for scope in joined):
        return False
    counted: set[frozenset[int]] = set()
    for variable, near in elimination_order(sizes, joined):
        if frozenset({variable, *near}) not in counted:  # else it lies within an earlier clique
            room -= sizes[variable] * math.prod(sizes[at] for at in near)
        if room < 0:
            return False
        counted.add(frozenset(near))
    return True
