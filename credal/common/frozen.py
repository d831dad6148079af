"""Immutable records whose classes are quick to define."""

from dataclasses import FrozenInstanceError
from typing import Any, ClassVar, NoReturn, dataclass_transform


@dataclass_transform(eq_default=False, frozen_default=True)
class Frozen:
    """A subclass acts as a frozen dataclass without `eq`, `repr` or defaults.

    `dataclass` compiles the methods of each class at every import, which takes most of a
    millisecond. Here all classes share them.
    """

    __match_args__: ClassVar[tuple[str, ...]] = ()  # the names of the fields

    def __init_subclass__(cls) -> None:
        cls.__match_args__ += tuple(cls.__annotations__)  # type: ignore[misc]

    def __init__(self, *values: Any, **named: Any) -> None:
        names = self.__match_args__
        if named:
            values += tuple(named.pop(name) for name in names[len(values) :] if name in named)
        if named or len(values) != len(names):
            raise TypeError(f"{type(self).__name__} takes exactly the fields {names}")
        for at, name in enumerate(names):
            object.__setattr__(self, name, values[at])

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> NoReturn:
        raise FrozenInstanceError(f"cannot delete field {name!r}")
