"""What Dask runs in each batch worker as it starts and as it stops."""

import asyncio
import signal
from contextlib import suppress
from typing import Any

from .start_up import collect_less

GOODBYE_SECONDS = 5


def dask_setup(worker: Any) -> None:
    collect_less()
    # At the walltime, Slurm signals every process of the job. The worker waits for its nanny,
    # the process that watches over it, to close it in good order.
    if worker.nanny:
        signal.signal(signal.SIGTERM, lambda *_: None)


async def dask_teardown(worker: Any) -> None:
    """Tell the scheduler that the running task is not to blame for this worker's end.

    A worker's first task does take the blame. It had the whole walltime, and would otherwise be
    tried for ever.
    """
    if worker.state.executed_count:
        goodbye = worker.scheduler.unregister(
            address=worker.address, expected=True, close=False, stimulus_id="job-ended"
        )
        with suppress(OSError):
            await asyncio.wait_for(goodbye, GOODBYE_SECONDS)
