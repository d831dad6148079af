"""Writing a file so that a failure leaves the old one whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path


@contextmanager
def replacing(path: "Path") -> Iterator["Path"]:
    """A draft to write, which takes the place of `path` only if nothing goes wrong."""
    import shutil
    import tempfile

    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            yield path
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = target.parent / folder / target.name
            yield draft
            if target.exists():
                target.open("ab").close()  # renaming would ignore that it is read-only
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:  # which may name the draft
        raise type(error)(error.errno, error.strerror, str(path)) from None
