"""The parts of a model that share no variable, and so can be solved apart.

Distributions on different parts combine into one on the whole space, whatever they are. A gate is
a function of its inputs, so it ties them together only if a statement or a rule depends on it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from credal.spaces.expressions import Event, Junction
from credal.spaces.gates import ancestors, gates_of
from credal.spaces.space import Space

# Some parts, each under the name of one of its variables.
Key = frozenset[str]


def leaders_of(ties: Iterable[Sequence[str]]) -> dict[str, str]:
    """For each tied variable, one member that stands for its whole group (union by size)."""
    groups: dict[str, list[str]] = {}
    for tie in ties:
        for name in tie:
            ours, theirs = groups.setdefault(tie[0], [tie[0]]), groups.setdefault(name, [name])
            if ours is not theirs:
                small, large = sorted((ours, theirs), key=len)
                large += small
                groups.update(dict.fromkeys(small, large))
    return {name: group[0] for name, group in groups.items()}


class Parts:
    """Those of a space in which each of `scopes`, a statement's variables, is tied together."""

    def __init__(self, space: Space, scopes: Sequence[Collection[str]]) -> None:
        self._space, self._values = space, space.variables
        self._gates, rules = gates_of(space)
        self._places = {name: at for at, name in enumerate(self._values)}
        self._anywhere = [next(iter(self._values))]  # for what mentions no variable
        ties = [list(scope or self._anywhere) for scope in [*scopes, *(r.variables for r in rules)]]
        used = self._with_inputs(name for tie in ties for name in tie)
        defining = [[name, *gate.inputs] for name, gate in self._gates.items() if name in used]
        self._part = leaders_of([*([name] for name in self._values), *ties, *defining])
        self._members: dict[str, list[str]] = defaultdict(list)
        for name, part in self._part.items():
            self._members[part].append(name)
        self._scopes: dict[str, list[int]] = defaultdict(list)
        self._rules: dict[str, list[Event]] = defaultdict(list)
        for at, tie in enumerate(ties[: len(scopes)]):
            self._scopes[self._part[tie[0]]].append(at)
        for rule, tie in zip(rules, ties[len(scopes) :], strict=True):
            self._rules[self._part[tie[0]]].append(rule)

    def _with_inputs(self, names: Iterable[str]) -> set[str]:
        """These variables, and all on which they depend as gates."""
        return ancestors(names, lambda n: self._gates[n].inputs if n in self._gates else ())

    def around(self, names: Collection[str]) -> Key:
        """The parts that bear on some variables."""
        return Key(self._part[name] for name in self._with_inputs(names or self._anywhere))

    def batches(self, size: int) -> Iterator[Key]:
        """The parts that have a statement or a rule, small ones together up to so many of those."""
        batch: list[str] = []
        load = 0
        for part in dict.fromkeys([*self._scopes, *self._rules]):
            own = len(self._scopes.get(part, ())) + len(self._rules.get(part, ()))
            if batch and load + own > size:
                yield Key(batch)
                batch, load = [], 0
            batch.append(part)
            load += own
        if batch:
            yield Key(batch)

    def scopes(self, key: Key) -> list[int]:
        """The indices of the scopes in some parts."""
        return sorted(at for part in key for at in self._scopes.get(part, ()))

    def space(self, key: Key) -> Space:
        """Their variables, with their rules. If they are all the parts, it is the space itself."""
        if len(key) == len(self._members):
            return self._space
        parts = sorted(key, key=self._places.__getitem__)
        names = sorted(
            (n for part in parts for n in self._members[part]), key=self._places.__getitem__
        )
        rules = [self._gates[name].rule for name in names if name in self._gates]
        rules += [rule for part in parts for rule in self._rules.get(part, ())]
        space = Space.product({name: self._values[name] for name in names})
        return space.where(Junction("and", tuple(rules))) if rules else space
