"""Messages and progress, on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_INTERVAL = 30  # Seconds between progress lines, where stderr is not a terminal.


def say(text: str) -> None:
    """Print plain text: paths stay unbroken, and brackets in them are not markup."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(what: str, total: int, quiet: bool = False) -> Iterator[Callable[[], None]]:
    """Give a function to call as each of `total` tasks ends."""
    if quiet:
        yield lambda: None
        return
    if sys.stderr.isatty():
        from rich import console, progress

        columns = [
            progress.TextColumn("{task.description:<24}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
        ]
        with progress.Progress(*columns, console=console.Console(stderr=True)) as bars:
            bar = bars.add_task(what, total=total)
            yield lambda: bars.advance(bar)
        return

    done, start = 0, time.monotonic()
    last = start

    def advance() -> None:
        nonlocal done, last
        done += 1
        if done == total or time.monotonic() - last > LOG_INTERVAL:
            last = time.monotonic()
            say(f"{what}: {done}/{total} in {last - start:.0f} s")

    yield advance
