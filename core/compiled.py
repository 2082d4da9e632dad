"""Compiling a function with numba, and keeping the compiled code between runs."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numba

from .files import digest
from .sources import sources_of


def compiled(**options: Any) -> Callable[[Any], Any]:
    """Return a decorator like `numba.njit`, with these options beside the usual ones."""
    decorate = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return lambda function: decorate(_named_after_its_sources(function))


def ufunc(function: Any) -> Any:
    """Compile a function of numbers, so that it works on arrays and inside other kernels."""
    return numba.vectorize(cache=True)(_named_after_its_sources(function))


kernel = compiled()


def _named_after_its_sources(function: Any) -> Any:
    """numba notices an edit to a kernel's own file, but not to a constant or a kernel that it
    imports. Its cache goes by the function's name, so the name is made to follow those too."""
    function.__qualname__ += f"_{_source_digest(function.__module__)}"
    return function


@functools.cache
def _source_digest(module: str) -> str:
    return digest(sources_of(module, sys.modules[module].__file__).modules)[:8]
