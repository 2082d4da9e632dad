"""Timing, peak memory, and the table's rows."""

import contextlib
import ctypes
import functools
import os
import re
import statistics
import subprocess
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Cost:
    seconds: float
    peak: float | None = None  # Bytes.


def of_call(function, *arguments, **options):
    """The middle time of several calls, after one that loads the kernels, and what a call adds to
    this process's memory."""
    call = functools.partial(function, *arguments, **options)
    call()
    ctypes.CDLL(None).malloc_trim(0)  # Or the call would reuse memory that is counted already.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, once = _peak(), timeit.timeit(call, number=1)
    added = _peak() - before
    repeats = 3 if once > 0.1 else 15
    return Cost(statistics.median(timeit.repeat(call, number=1, repeat=repeats)), added)


def middle(costs):
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]


def _peak():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def of_command(*command, cwd=None, env=None):
    """Its memory is the most that any one of its processes holds."""
    peak, start = 0, time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            list(map(str, command)), cwd=cwd, env=env, stdout=log, stderr=log
        ) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        ended = pool.submit(lambda: (process.wait(), time.perf_counter()))
        while wait([ended], timeout=0.1).not_done:
            with contextlib.suppress(psutil.Error):
                for member in psutil.Process().children(recursive=True):
                    peak = max(peak, member.memory_info().rss)
        status, end = ended.result()
        if status:
            log.seek(0)
            raise SystemExit(log.read())
    return Cost(end - start, peak or None)


@contextlib.contextmanager
def on_cores(count):
    """This process, and all that it starts."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def header():
    print("| What | Input | Time | Peak memory | Peer | Peer's time | Ratio |")
    print("|---|---|--:|--:|---|--:|--:|")


def row(what, given, cost, peer="", peer_seconds=None):
    memory = f"{cost.peak / 1e6:,.0f} MB" if cost.peak is not None else ""
    against = (
        ["", ""]
        if peer_seconds is None
        else [_time(peer_seconds), f"{peer_seconds / cost.seconds:.3g}"]
    )
    print(
        "|", " | ".join([what, given, _time(cost.seconds), memory, peer, *against]), "|", flush=True
    )


def _time(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.1f} s"


def fact(what, given, value):
    """A row for what is no timing."""
    print(f"| {what} | {given} | {value} |", flush=True)
