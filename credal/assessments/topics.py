"""Which statements bear on a question, and which experts answered it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

from credal.assessments.independence.links import mentioned, subjects
from credal.assessments.statements import Quantity, Statement
from credal.spaces.gates import ancestors, gates_of
from credal.spaces.parts import Key, Parts
from credal.spaces.space import Space


class Topics:
    """An index of some statements by their variables."""

    def __init__(self, space: Space, statements: Sequence[Statement]) -> None:
        self._space, self._statements = space, statements

    def variables(self, question: Any, given: bool = False) -> list[str]:
        """Those of a variable's name, a gamble or a quantity, and with `given` of its condition."""
        if isinstance(question, str):
            return [self._space[question].name]
        if not isinstance(question, Quantity):
            return list(self._space.expression(question).variables)
        question = question.on(self._space)
        condition = question.given.variables if given and question.given is not None else {}
        return list(question.gamble.variables | condition)

    def around(self, question: Any) -> Key:
        """The `parts` that bear on a question or on its condition."""
        return self.parts.around(self.variables(question, given=True))

    def bearing_on(self, question: Any) -> list[int]:
        """The indices of the statements that other statements or rules tie to a question."""
        return self.parts.scopes(self.around(question))

    def answered(self, question: Any) -> Collection[str]:
        """The experts who bounded something that depends on one of a question's variables."""
        names = self._with_inputs(self.variables(question))
        return {expert for name in names for expert in self._speakers.get(name, ())}

    @cached_property
    def parts(self) -> Parts:
        """The sets of variables that no statement or rule ties to each other."""
        return Parts(self._space, list(map(mentioned, self._statements)))

    @cached_property
    def _speakers(self) -> dict[str, set[str]]:
        topics: dict[str, set[str]] = defaultdict(set)
        for statement in self._statements:
            if statement.expert is not None:
                for subject in subjects(statement):
                    topics[statement.expert].update(subject.variables)
        speakers = defaultdict(set)
        for expert, names in topics.items():
            for name in self._with_inputs(names):
                speakers[name].add(expert)
        return speakers

    @cached_property
    def _inputs(self) -> dict[str, tuple[str, ...]]:
        return {name: gate.inputs for name, gate in gates_of(self._space)[0].items()}

    def _with_inputs(self, names: Iterable[str]) -> set[str]:
        """A gate is only a name for a function of its inputs, so it stands for them too."""
        return ancestors(names, self._inputs.get)
