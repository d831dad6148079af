"""Sets in files: the JSON of `save` and `credal.load`, and the text of cddlib and lrs.

docs/results.md specifies the JSON. A released version of it never changes. A new kind of part or a
new field needs a new `VERSION`, and the readers must go on opening the files in tests/cases/saved.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """The two modules that `CredalSet` calls load on first use, since few programs need them."""
    if name in ("sets", "cdd_files"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
