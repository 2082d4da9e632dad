"""The program of one local worker. Its arguments are the scheduler's address and a folder."""

import logging
import os
import signal
import sys
import threading

from .start_up import collect_less

SCHEDULER_TIMEOUT = 30  # In seconds.


def _end_with_programs() -> None:
    os.killpg(os.getpid(), signal.SIGKILL)


def _end_with_the_run() -> None:
    """Wait for the pipe from the run to close, as it does even if the run is killed outright."""
    os.read(sys.stdin.fileno(), 1)
    _end_with_programs()


async def _serve(scheduler: str, folder: str) -> None:
    import distributed

    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
    worker = await distributed.Worker(
        scheduler,
        name=str(os.getpid()),
        nthreads=1,
        memory_limit=0,
        local_directory=folder,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        death_timeout=SCHEDULER_TIMEOUT,
    )
    await worker.finished()
    _end_with_programs()


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_run, daemon=True).start()
    collect_less()
    import asyncio

    asyncio.run(_serve(*sys.argv[1:]))
