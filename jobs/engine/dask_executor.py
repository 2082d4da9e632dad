"""Feeding jobs to Dask's workers."""

import queue
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dask
import distributed
from dask.utils import parse_timedelta

from ...core.errors import InputError, JetquenchError
from .executors import DASK_CONFIG
from .job import Job, Report

LOOPBACK = "127.0.0.1"
POLL_SECONDS = 0.25
PAUSE_SECONDS = 5  # A job waits this long at a paused worker, and is then sent to another.


class Site:
    """Provides workers. This plain kind stands for a cluster that the user has started."""

    cluster: Any = None
    error_delay = 0.0  # Seconds that a worker must outlive a failed program, to report it.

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
        running: dict[distributed.Future, tuple[int, Job]] = {}
        held_since: dict[str, float] = {}  # By the key of a job that waits at a paused worker.
        ended: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()
        slots, polled, last_seen = 0, -POLL_SECONDS, time.monotonic()

        def send(index: int, job: Job) -> None:
            future = self.client.submit(_run_on_worker, job, self.site.error_delay, pure=False)
            running[future] = index, job
            future.add_done_callback(ended.put)

        def fill() -> None:
            while len(running) < slots and (entry := next(waiting, None)):
                send(*entry)

        try:
            while total:
                if not slots or time.monotonic() - polled > POLL_SECONDS:
                    self.site.want(total)
                    (slots, held), polled = self._survey(), time.monotonic()
                    held_since = {key: held_since.get(key, polled) for key in held}
                    for future in list(running):
                        if polled - held_since.get(future.key, polled) > PAUSE_SECONDS:
                            send(*running.pop(future))
                            future.release()
                    last_seen = polled if slots else last_seen
                    self._check_waited(polled - last_seen)
                fill()
                try:
                    future = ended.get(timeout=POLL_SECONDS if slots else POLL_SECONDS / 5)
                except queue.Empty:
                    continue
                if future not in running:  # It was sent again.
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
                index, total = running.pop(future)[0], total - 1
                future.release()
                if isinstance(outcome, Report):
                    fill()
                yield index, outcome
        finally:
            for future in running:
                future.release()

    def _survey(self) -> tuple[int, list[str]]:
        try:
            return self.client.run_on_scheduler(_survey_workers)
        except (OSError, distributed.client.ClosedClientError):
            raise JetquenchError("The connection to Dask's scheduler was lost") from None

    def _check_waited(self, seconds: float) -> None:
        limit = dask.config.get("jetquench.start-timeout")
        if seconds > parse_timedelta(limit):
            raise JetquenchError(
                f"No worker was ready for {limit} (jetquench.start-timeout in {DASK_CONFIG}): "
                "none has started, or all are paused for lack of memory." + self.site.diagnosis()
            )


class WorkersDied(OSError):
    def __init__(self, diagnosis: str) -> None:
        super().__init__(
            f"every worker that took it died; is it short of memory or time?{diagnosis}"
        )


def _survey_workers(dask_scheduler: Any) -> tuple[int, list[str]]:
    """Count the threads that can work, and list the jobs that wait at a paused worker."""
    slots, held = 0, []
    for worker in dask_scheduler.workers.values():
        if worker.status == distributed.Status.paused and not worker.executing:
            held += [task.key for task in worker.processing]
        else:
            slots += worker.nthreads
    return slots, held


def _run_on_worker(job: Job, error_delay: float) -> Report:
    try:
        # Dask clears this folder, even after a worker is killed.
        return job.run(distributed.get_worker().local_directory)
    except JetquenchError as error:
        if not isinstance(error, InputError):
            time.sleep(error_delay)
        raise
