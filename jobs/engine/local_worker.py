"""The program of one local worker. Its arguments are the scheduler's address and a folder."""

import logging
import os
import signal
import sys
from contextlib import suppress

from .start_up import collect_less

SCHEDULER_TIMEOUT = 30  # In seconds.


def kill_with_programs(pid: int) -> None:
    """A JEWEL or a Delphes would otherwise outlive the worker that started it."""
    import psutil

    worker = psutil.Process(pid)
    for process in [*worker.children(recursive=True), worker]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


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
    kill_with_programs(os.getpid())  # The run that started it was killed outright.


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run, which stops its workers.
    collect_less()
    import asyncio

    asyncio.run(_serve(*sys.argv[1:]))
