"""For the processes that are jetquench's own: the command line, and the workers that it starts."""

import atexit
import gc

YOUNG_OBJECTS = 100_000  # Python's 700 has it search the libraries again and again as they load.


def collect_less() -> None:
    """Collect garbage less often, which halves the time that importing and exiting take."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
