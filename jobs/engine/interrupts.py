"""Putting off Ctrl-C while something starts or stops, so that it is never left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

GOODBYES = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Deliver a signal that comes inside this block at its end, and put the handlers back."""
    heard: list[int] = []
    try:
        with ExitStack() as stack:
            # Python runs signal handlers in the main thread alone.
            if threading.current_thread() is threading.main_thread():
                for number in GOODBYES:
                    if (handler := signal.getsignal(number)) not in (None, signal.SIG_IGN):
                        stack.callback(signal.signal, number, handler)
                        signal.signal(number, lambda number, _: heard.append(number))
            yield
    finally:
        if heard:
            signal.raise_signal(heard[0])
