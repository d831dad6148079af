"""A saved file: a list of parts, each of which may refer to earlier ones. The last is the whole.

A list, unlike nested objects, holds a shared part once, and a long chain of sets without recursion.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from credal.common.files import replacing
from credal.common.sizes import check_count
from credal.errors import CredalError

FORMAT, VERSION = "credal", 1
MAX_BYTES = 2**31
# What building a set from a damaged part can raise.
DAMAGE = CredalError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError

T = TypeVar("T")
Fields = dict[str, Any]
# A writer calls `refer` on each object that its part mentions, and puts the result in a field. That
# object gets a part of its own. The fields of a part may take the place of an object.
Refer = Callable[[Any], Any]
Writer = Callable[[Any, Refer], Fields]
Reader = Callable[[Fields, "Earlier"], Any]

WRITERS: dict[type, Writer] = {}
READERS: dict[str, Reader] = {}
_INHERITED: set[type] = set()  # the classes whose writers also serve their subclasses


def writes(*kinds: type, subclasses: bool = False) -> Callable[[Writer], Writer]:
    """Register a writer. A subclass may mean another set, so it is covered only on request."""

    def register(writer: Writer) -> Writer:
        WRITERS.update(dict.fromkeys(kinds, writer))
        _INHERITED.update(kinds if subclasses else ())
        return writer

    return register


def reads(*kinds: str) -> Callable[[Reader], Reader]:
    """Register the reader of some kinds of part."""

    def register(reader: Reader) -> Reader:
        READERS.update(dict.fromkeys(kinds, reader))
        return reader

    return register


def writer_for(kind: type) -> Writer:
    """The writer for a class."""
    for parent in kind.__mro__:
        if parent in WRITERS and (parent is kind or parent in _INHERITED):
            return WRITERS[parent]
    raise TypeError(f"the file format has no part for a {kind.__name__}")


def described(item: Any, refer: Refer) -> Fields:
    """The fields of an object's part."""
    return item if isinstance(item, dict) else writer_for(type(item))(item, refer)


@dataclass
class _Reference:
    """Stands in a field for the position of the target's part, until that is known."""

    target: Any


def lines(whole: Any) -> list[str]:
    """Each distinct part as a line of JSON, after those that it refers to.

    This is a depth-first search in post-order. It keeps its own stack, so no chain is too long.
    """
    line_numbers: dict[str, int] = {}  # equal parts share one line
    # These are by an object's `id`, so `visited` holds the object too, to keep that unique.
    visited: dict[int, tuple[Any, Fields]] = {}
    positions: dict[int, int] = {}
    encoder = json.JSONEncoder(
        ensure_ascii=False,
        allow_nan=False,
        check_circular=False,
        default=lambda reference: positions[id(reference.target)],
    )
    stack, mentioned = [whole], list[Any]()

    def refer(target: Any) -> _Reference:
        mentioned.append(target)
        return _Reference(target)

    while stack:
        item = stack[-1]
        if id(item) not in visited:
            visited[id(item)] = item, described(item, refer)
            stack += reversed(mentioned)
            mentioned.clear()
            continue
        stack.pop()
        if id(item) not in positions:
            line = encoder.encode(visited[id(item)][1])
            positions[id(item)] = line_numbers.setdefault(line, len(line_numbers))
            visited[id(item)] = item, {}  # which frees the fields
    return list(line_numbers)


def write(whole: Any, path: str | PathLike[str]) -> None:
    """Save an object. A failure leaves any old file as it was."""
    parts = ",\n".join(lines(whole))
    text = f'{{"format": "{FORMAT}", "version": {VERSION}, "parts": [\n{parts}\n]}}\n'
    content = text.encode(errors="backslashreplace")  # which is JSON's escape for a lone surrogate
    check_count(len(content), "bytes", "the file", MAX_BYTES)
    with replacing(Path(path)) as draft:
        draft.write_bytes(content)


class Earlier(list[Any]):
    """The objects that have been read so far, one for each part."""

    def get(self, position: Any, kind: type[T]) -> T:
        """The object at the position that a field gives, which must be of this class."""
        if type(position) is not int or not 0 <= position < len(self):
            raise ValueError(f"it refers to {position!r:.40}, which is no earlier part")
        if not isinstance(self[position], kind):
            raise ValueError(f"it refers to part {position}, which is of the wrong kind")
        return self[position]


def typed(value: Any, name: str, *kinds: type) -> Any:
    """A field's value, after checking its type."""
    if type(value) not in kinds:
        raise ValueError(f"{name} cannot be {json.dumps(value):.40}")
    return value


def read(path: str | PathLike[str], wholes: list[str]) -> Any:
    """The object in a file, whose last part must have one of the kinds in `wholes`."""
    earlier, kind = Earlier(), None
    for at, fields in enumerate(_parts(Path(path))):
        try:
            kind = typed(fields, "a part", dict)["kind"]
            if kind not in READERS:
                raise ValueError(f"its kind {kind!r:.40} is unknown")
            earlier.append(READERS[kind](fields, earlier))
        except DAMAGE as error:
            cause = f"it lacks {error}" if type(error) is KeyError else error
            raise ValueError(f"{path} is damaged at part {at}: {cause}") from error
    if kind not in wholes:
        raise ValueError(f"{path} is damaged: its last part is missing")
    return earlier[-1]


def _parts(path: Path) -> Iterator[Any]:
    """The fields of each part, after checking the file's format and version."""
    check_count(path.stat().st_size, "bytes", str(path), MAX_BYTES)
    try:
        document = json.loads(path.read_bytes(), parse_constant=_no_constant)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged, or is not the JSON that save writes: {error}"
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{path} was not written by save: it lacks "format": "{FORMAT}"')
    version, parts = document.get("version"), document.get("parts")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release of credal reads up to "
            f"version {VERSION}: upgrade credal to open it"
        )
    if type(version) is not int or version < 1 or not isinstance(parts, list):
        raise ValueError(f"{path} is damaged: it needs a version number and a list of parts")
    parts.reverse()
    while parts:  # so that each part's lists are freed once they are arrays
        yield parts.pop()


def _no_constant(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a JSON number")
