"""Compiling a function with numba, and keeping the compiled code between runs."""

import functools
import itertools
import os
import platform
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from .files import digest
from .sources import sources_of

CPU_INFO = Path("/proc/cpuinfo")
# The lines of that file that say which instructions a CPU has, on x86, Arm and POWER.
CPU_FACTS = {"vendor_id", "cpu family", "model", "flags", "CPU part", "Features", "cpu"}
CPU_VARIABLES = ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")


def compiled(**options: Any) -> Callable[[Any], Any]:
    """Return a decorator like `numba.njit`, with these options beside the usual ones."""
    decorate = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return lambda function: decorate(_with_cache_name(function))


def ufunc(function: Any) -> Any:
    """Compile a function of numbers, so that it works on arrays and inside other kernels."""
    return numba.vectorize(cache=True)(_with_cache_name(function))


kernel = compiled()


def _with_cache_name(function: Any) -> Any:
    """Name the function after its sources and this CPU, since numba's cache goes by the name.

    numba notices an edit to a kernel's own file, but not to a constant or a kernel that it imports.
    And it numbers its files without a lock, so machines that share a folder could swap their code.
    """
    function.__qualname__ += f"_{_cache_digest(function.__module__)}"
    return function


@functools.cache
def _cache_digest(module: str) -> str:
    sources = sources_of(module, sys.modules[module].__file__).modules
    return digest([sources, _this_cpu(), [os.environ.get(name) for name in CPU_VARIABLES]])[:12]


def _this_cpu() -> list[str]:
    """Describe the kind of CPU. Where the system does not tell, name the machine."""
    try:
        with CPU_INFO.open() as lines:
            first_core = list(itertools.takewhile(str.strip, lines))
    except OSError:
        first_core = []
    facts = [line for line in first_core if line.partition(":")[0].strip() in CPU_FACTS]
    return [platform.machine(), *(facts or [platform.node()])]
