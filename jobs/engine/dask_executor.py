"""Feeding jobs to Dask's workers."""

import itertools
import math
import queue
import time
from collections import deque
from collections.abc import Iterator, Sequence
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
# Dask takes several ms over each message. So where jobs end faster than this, as they do on
# hundreds of workers, they travel in bundles.
BUNDLES_PER_SECOND, MAX_BUNDLE = 20, 50

Bundle = list[tuple[int, Job]]  # Each job with its index.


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

        Jobs are sent only when a worker is free. So long jobs balance, and neither this process
        nor the scheduler ever holds more bundles of them than there are workers.
        """
        waiting = enumerate(jobs)
        alone: deque[tuple[int, Job]] = deque()  # One of their bundle failed, or killed workers.
        running: dict[distributed.Future, Bundle] = {}
        held_since: dict[str, float] = {}  # By the key of a bundle that waits at a paused worker.
        ended: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()
        recent: deque[float] = deque(maxlen=MAX_BUNDLE)  # The seconds that the last jobs took.
        slots, polled, last_seen = 0, -POLL_SECONDS, time.monotonic()

        def send(bundle: Bundle) -> None:
            own, delay = [job for _, job in bundle], self.site.error_delay
            future = self.client.submit(_run_on_worker, own, delay, pure=False)
            running[future] = bundle
            future.add_done_callback(ended.put)

        def fill() -> None:
            while len(running) < slots and alone:
                send([alone.popleft()])
            while len(running) < slots and (
                bundle := list(itertools.islice(waiting, _bundle_size(recent, slots, total)))
            ):
                send(bundle)

        try:
            while total:
                if not slots or time.monotonic() - polled > POLL_SECONDS:
                    self.site.want(total)
                    (slots, held), polled = self._survey(), time.monotonic()
                    held_since = {key: held_since.get(key, polled) for key in held}
                    for future in list(running):
                        if polled - held_since.get(future.key, polled) > PAUSE_SECONDS:
                            send(running.pop(future))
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
                bundle = running.pop(future)
                future.release()
                if isinstance(outcome, Exception) and len(bundle) == 1:
                    total -= 1
                    yield bundle[0][0], outcome
                    continue
                reports = [] if isinstance(outcome, Exception) else outcome
                alone += bundle[len(reports) :]
                recent += [report.seconds for report in reports]
                total -= len(reports)
                fill()
                yield from zip((index for index, _ in bundle), reports, strict=False)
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


def _bundle_size(recent: Sequence[float], slots: int, unfinished: int) -> int:
    """Bundles shrink towards the end, so that all workers finish together."""
    jobs_per_second = slots * len(recent) / max(sum(recent), 1e-6)
    wanted = math.ceil(jobs_per_second / BUNDLES_PER_SECOND)
    return max(1, min(wanted, MAX_BUNDLE, unfinished // (3 * slots)))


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


def _run_on_worker(jobs: list[Job], error_delay: float) -> list[Report]:
    """Stop at a job that fails. It raises its error when it comes back alone."""
    reports: list[Report] = []
    try:
        for job in jobs:
            # Dask clears this folder, even after a worker is killed.
            reports.append(job.run(distributed.get_worker().local_directory))
    except Exception as error:
        if len(jobs) > 1:
            return reports
        if isinstance(error, JetquenchError) and not isinstance(error, InputError):
            time.sleep(error_delay)
        raise
    return reports
