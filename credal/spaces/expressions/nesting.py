"""Expressions that a loop has nested too deeply for plain recursion."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from credal.errors import TooLargeError

Walker = TypeVar("Walker", bound=Callable[..., Any])

# Recursion is safe to this depth. A deeper expression is worked through from the inside, in steps.
SHALLOW = 32


class Nested:
    """What an event needs if it is built from other events: a depth, and a way to be pickled."""

    depth: int

    def __init__(self: Any, *fields: Any, depth: int = 0) -> None:
        """Giving the `depth` saves a pass over the parts, at each turn of a loop that adds one."""
        (own := vars(self)).update(zip(self.__match_args__, fields, strict=True))
        own["depth"] = depth or depth_above(self.parts)
        if self.depth > (limit := sys.getrecursionlimit()):
            raise TooLargeError(
                f"an expression is nested more than {limit:,} deep, as when a loop wraps it in "
                "a new operator at each turn: join a list of events by & alone or by | alone, "
                "or give the steps variables of their own"
            )

    def __getstate__(self) -> tuple[list[Any], dict[str, Any]]:
        """The checkpoints go first, since pickle does not recurse into what it has seen."""
        return list(_checkpoints(_deep_parts(self))), vars(self)

    def __setstate__(self, state: tuple[list[Any], dict[str, Any]]) -> None:
        vars(self).update(state[1])


def depth_above(parts: Iterable[Any]) -> int:
    """The depth of an expression that has these parts."""
    deepest = 0
    for part in parts:
        if (depth := part.depth) > deepest:
            deepest = depth
    return deepest + 1


def stepwise(at: int) -> Callable[[Walker], Walker]:
    """Let a function that recurses on the parts of its argument number `at` go to any depth.

    On a deep event, the function is first called at checkpoints about `SHALLOW` levels apart,
    innermost first. Those values are memoised until the outermost call returns, so the recursion
    stops at them. The function must not return None.
    """

    def decorate(walker: Any) -> Any:
        # For each call that the walk under way may make, its value if it is a checkpoint, or None.
        walk: ContextVar[dict[tuple[int, ...], Any]] = ContextVar(walker.__name__)

        @wraps(walker)
        def call(*args: Any, **named: Any) -> Any:
            if not (isinstance(event := args[at], Nested) and event.depth > SHALLOW):
                return walker(*args, **named)
            before, after = args[:at], args[at + 1 :]
            others = tuple(map(id, (*before, *after, *named.values())))
            if (key := (id(event), *others)) in (values := walk.get({})):
                return walker(*args, **named) if values[key] is None else values[key]
            parts = _deep_parts(event)
            token = walk.set(values := {(id(part), *others): None for part in parts})
            try:
                for inner in _checkpoints(parts):
                    values[id(inner), *others] = walker(*before, inner, *after, **named)
                return walker(*args, **named)
            finally:
                walk.reset(token)

        return call

    return cast(Any, decorate)


def _deep_parts(whole: Any) -> list[Any]:
    """All that an expression is built from and is not shallow, each after its own parts."""
    depths, waiting = {}, list(whole.parts)
    while waiting:
        if (part := waiting.pop()) not in depths and (depth := part.depth) > SHALLOW:
            depths[part] = depth
            waiting += part.parts
    return sorted(depths, key=depths.__getitem__)


def _checkpoints(deep_parts: list[Any]) -> Iterator[Any]:
    """Events among these such that recursion soon meets one. They are few, as masks are large."""
    levels: dict[Any, int] = {}  # how far the recursion goes from each part
    for part in deep_parts:
        levels[part] = 1 + max(levels.get(inner, inner.depth) for inner in part.parts)
        if levels[part] > SHALLOW and isinstance(part, Nested):
            levels[part] = 0
            yield part
