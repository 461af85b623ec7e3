"""Compiling with numba, cached on disk where that can be written."""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core.dispatcher import Dispatcher

Function = TypeVar("Function", bound=Callable[..., Any])

# For functions that make no array, numba need not count references to those that they are given.
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
# Entry points for Python and C take a quarter of the compiling.
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# An unsigned index spares numba its check for a negative one.
unsigned: Any = np.uint64


def compiled(function: Function) -> Function:
    return _cached(function)


def kernel(function: Function) -> Function:
    """A compiled function that makes no array."""
    return _cached(function, **_NO_ALLOCATION)


def inlined(function: Function) -> Function:
    """A part of a kernel, which Python must not call. A true call would copy every array in the
    tuples that it takes."""
    return cast(Function, njit(forceinline=True, **_NO_WRAPPERS, **_NO_ALLOCATION)(function))


def _cached(function: Function, **options: Any) -> Function:
    """numba's cache notices edits to the function's own file only. It goes by the function's
    name, so that takes in a hash of every file whose compiled code the function may call."""
    sources = hashlib.sha256()
    for path in _source_files(function.__globals__):
        sources.update(Path(path).read_bytes())
    function.__qualname__ += f"_{sources.hexdigest()[:12]}"
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:
        # numba found no folder that it may write to, so each process compiles for itself.
        return cast(Function, njit(**options)(function))


def _source_files(module: dict[str, Any]) -> list[str]:
    modules = [module]
    for each in modules:
        for value in list(each.values()):
            if isinstance(value, Dispatcher):
                home = inspect.unwrap(value.py_func).__globals__
                modules += [home] if all(home is not known for known in modules) else []
    return sorted(each["__file__"] for each in modules)
