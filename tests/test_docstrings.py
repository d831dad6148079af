"""Every public callable documents its arguments and result, and has an example that runs."""

import doctest
import importlib
import inspect
import pkgutil
import shutil
from pathlib import Path

import pytest

import credal
from credal.spaces.expressions import Event, Expression, Variable

MODULES = [module.name for module in pkgutil.walk_packages(credal.__path__, "credal.")]
# The packages whose `__all__` the manual's reference shows.
PUBLIC = [
    "credal",
    *(
        f"credal.{name}"
        for name in ["sets", "networks", "assessments", "decide", "idm", "im", "ml", "plot"]
    ),
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert not doctest.testmod(importlib.import_module(name), optionflags=flags).failed


def public_callables():
    """By qualified name: the exported functions and classes, and those classes' methods."""
    found = {}
    modules = map(importlib.import_module, PUBLIC)
    exported = [getattr(module, name) for module in modules for name in module.__all__]
    # Users handle expressions too, though they get them from a space and never import them.
    for item in filter(callable, [*exported, Expression, Event, Variable]):
        found[item.__qualname__] = item
        for name, method in inspect.getmembers(item if inspect.isclass(item) else None):
            own = getattr(method, "__module__", None) or ""
            if inspect.isroutine(method) and callable(method) and own.startswith("credal."):
                found |= {} if name.startswith("_") else {method.__qualname__: method}
    return found


@pytest.mark.parametrize("item", (found := public_callables()).values(), ids=list(found))
def test_a_public_callable_is_documented(item):
    text = inspect.getdoc(item) or ""
    assert ">>> " in text, "it has no example"
    if not inspect.isclass(item):
        signature = inspect.signature(item)
        missing = [n for n in signature.parameters if n != "self" and f" {n}: " not in text]
        assert not missing, "these arguments are not described"
        gives = signature.return_annotation not in (None, "None")
        assert not gives or "Returns:" in text or "Yields:" in text, "its result is not described"
