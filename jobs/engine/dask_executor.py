"""Feeding jobs to Dask's workers."""

import queue
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dask
import distributed
from dask.utils import parse_timedelta

from ...core.errors import JetquenchError
from .executors import DASK_CONFIG
from .job import Job, Report

LOOPBACK = "127.0.0.1"
POLL_SECONDS = 0.25


class Site:
    """Provides workers. This plain kind stands for a cluster that the user has started."""

    cluster: Any = None

    def want(self, tasks: int) -> None:
        """Hear how many tasks are unfinished, and start or replace workers to suit."""

    def diagnosis(self) -> str:
        """Say what the site knows of why workers are missing."""
        return ""


@dataclass
class DaskExecutor:
    client: distributed.Client
    site: Site

    def run(self, jobs: Iterator[Job], total: int) -> Iterator[tuple[int, Report | Exception]]:
        """Yield each job's index, with its report or its error, as it ends.

        A job is sent only when a worker is free. So long jobs balance, and neither this process
        nor the scheduler ever holds more of them than there are workers.
        """
        waiting = enumerate(jobs)
        running: dict[distributed.Future, int] = {}
        ended: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()
        slots, polled, last_seen = 0, -POLL_SECONDS, time.monotonic()

        def fill() -> None:
            while len(running) < slots and (entry := next(waiting, None)):
                future = self.client.submit(_run_on_worker, entry[1], pure=False)
                running[future] = entry[0]
                future.add_done_callback(ended.put)

        try:
            while total:
                if not slots or time.monotonic() - polled > POLL_SECONDS:
                    self.site.want(total)
                    slots, polled = self._slots(), time.monotonic()
                    last_seen = polled if slots else last_seen
                    self._check_waited(polled - last_seen)
                fill()
                try:
                    future = ended.get(timeout=POLL_SECONDS if slots else POLL_SECONDS / 5)
                except queue.Empty:
                    continue
                try:
                    outcome = future.result(timeout=10)
                except TimeoutError as error:
                    if future.status != "error":  # The report was lost with its worker.
                        future.add_done_callback(ended.put)
                        continue
                    outcome = error
                except distributed.KilledWorker:
                    outcome = WorkersDied(self.site.diagnosis())
                except distributed.client.FutureCancelledError:
                    raise JetquenchError("The connection to Dask's scheduler was lost") from None
                except Exception as error:
                    outcome = error
                index, total = running.pop(future), total - 1
                future.release()
                if isinstance(outcome, Report):
                    fill()
                yield index, outcome
        finally:
            self.site.want(0)
            for future in running:
                future.release()

    def _slots(self) -> int:
        try:
            return sum(self.client.nthreads().values())
        except (OSError, distributed.client.ClosedClientError):
            raise JetquenchError("The connection to Dask's scheduler was lost") from None

    def _check_waited(self, seconds: float) -> None:
        limit = dask.config.get("jetquench.start-timeout")
        if seconds > parse_timedelta(limit):
            raise JetquenchError(
                f"No worker started in {limit} (jetquench.start-timeout in {DASK_CONFIG})."
                + self.site.diagnosis()
            )


class WorkersDied(OSError):
    def __init__(self, diagnosis: str) -> None:
        super().__init__(f"every worker that took it died; is it short of memory?{diagnosis}")


def _run_on_worker(job: Job) -> Report:
    # Dask clears this folder, even after a worker is killed.
    return job.run(distributed.get_worker().local_directory)
