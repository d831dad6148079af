"""When and how to compile with numba: the one policy for every kernel.

Loading a compiled kernel takes tenths of a second, and compiling it takes seconds. So work is done
the slow way until it has cost about that much, which is the break-even rule for ski rental (Karlin,
Manasse, Rudolph and Sleator 1988). Work is counted in steps, not timed, so that a busy machine
makes the same choices as an idle one. A step is one turn of an interpreted inner loop.
"""

import os
import pickle
import sys
import time
from collections.abc import Callable
from functools import cache, cached_property
from types import FunctionType
from typing import Any

import numpy as np

# About the time of one step.
STEP_SECONDS = 2.5e-7
# The steps that Python takes in the time needed to load a kernel from numba's cache.
INTERPRETED_STEPS = 1_000_000
# The next three are multiples of that. A kernel that is not in the cache is compiled after the
# work in WORTH_COMPILING. A job below SMALL_JOB should not be the one to wait for the compiler, so
# it does only after the work in WORTH_INTERRUPTING, which is about a minute's.
WORTH_COMPILING, SMALL_JOB, WORTH_INTERRUPTING = 6, 0.02, 250

OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
# Only compiled code calls a kernel's helpers, and leaving out their wrappers shortens compilation.
HELPER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# What numba's cache raises if it is missing, full, unreadable or damaged.
CACHE_ERRORS = OSError, EOFError, pickle.UnpicklingError


class Kernel:
    """A plain function that numba can compile, and the work done without it in this process.

    The functions that it calls must be in its own module, because numba's cache notices no edit
    elsewhere. That module may give further options for numba in a dict `NUMBA_OPTIONS`.
    """

    waited = 0.0  # the seconds that this process has spent on first calls, loading or compiling

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.steps = 0.0
        self.loaded = False

    def pays(self, steps: float) -> bool:
        """Whether to use the compiled kernel for a job that would otherwise take these steps."""
        total = self.steps + steps
        if total <= INTERPRETED_STEPS or self._compiled is self._function:
            return False
        wait = WORTH_COMPILING if steps > SMALL_JOB * INTERPRETED_STEPS else WORTH_INTERRUPTING
        if self.loaded or self._is_cached or total > wait * INTERPRETED_STEPS:
            self.steps = total  # so that the later, smaller jobs use it too
            return True
        return False

    def __call__(self, *arguments: Any) -> Any:
        """Run the compiled kernel, after loading or compiling it if need be."""
        start = time.monotonic()
        try:
            answer = self._compiled(*arguments)
        except CACHE_ERRORS:
            self._compiled = _jit(self._function, cached=False)
            answer = self._compiled(*arguments)
        if not self.loaded:
            Kernel.waited += time.monotonic() - start
        self.loaded = True
        return answer

    @cached_property
    def _compiled(self) -> Any:
        try:
            return _jit(self._function, cached=True)
        except RuntimeError:  # numba found no folder in which it may write
            return _jit(self._function, cached=False)

    @cached_property
    def _is_cached(self) -> bool:
        """Whether numba's cache has an index for this kernel, from this numba and this source."""
        from numba import __version__
        from numba.core.caching import CompileResultCacheImpl

        if (folder := self._compiled.stats.cache_path) is None:
            return False
        entry = CompileResultCacheImpl(self._compiled.py_func)
        try:
            with open(os.path.join(folder, f"{entry.filename_base}.nbi"), "rb") as index:
                stamp = entry.locator.get_source_stamp()
                return bool(pickle.load(index) == __version__ and pickle.load(index)[0] == stamp)
        except CACHE_ERRORS:
            return False


def clock() -> float:
    """A clock that stands still during compilation, for limits that are meant to measure a job."""
    return time.monotonic() - Kernel.waited


@cache
def kernel_of(function: Callable[..., Any]) -> Kernel:
    """The process's one `Kernel` for this function."""
    return Kernel(function)


def run(function: Callable[..., Any], steps: int, *arguments: Any) -> Any:
    """Call a kernel on a job of so many steps: compiled if that pays, and otherwise interpreted.

    The function must not change its arguments.
    """
    kernel = kernel_of(function)
    if kernel.pays(steps):
        return kernel(*map(_uniform, arguments))
    kernel.steps += steps
    with np.errstate(all="ignore"):
        return function(*arguments)


def _uniform(argument: Any) -> Any:
    """Make an array contiguous and read-only, since numba compiles again for each other layout."""
    if isinstance(argument, np.ndarray):
        argument = np.ascontiguousarray(argument).view()
        argument.flags.writeable = False
    return argument


def _jit(function: Callable[..., Any], cached: bool) -> Any:
    """numba's version of a function, or the function itself under `NUMBA_DISABLE_JIT=1`.

    It lives in a copy of the module's namespace, where it finds compiled helpers. The module itself
    stays plain Python.
    """
    import zlib

    from numba import config, njit

    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    names = dict(vars(sys.modules[function.__module__]))
    options = OPTIONS | names.get("NUMBA_OPTIONS", {})
    for name, helper in list(names.items()):
        if isinstance(helper, FunctionType) and helper.__module__ == function.__module__:
            names[name] = njit(**options, **HELPER_OPTIONS)(FunctionType(helper.__code__, names))
    options |= {"cache": cached, "nogil": True, "forceinline": False}
    kernel = FunctionType(function.__code__, names)
    # Constants are compiled in, and may come from other files. So the cache's name covers them.
    constants = {
        n: v for n, v in names.items() if n.isupper() and isinstance(v, int | float | np.number)
    }
    kernel.__qualname__ += f"_{zlib.crc32(repr(constants).encode()):08x}"
    return njit(**options)(kernel)
