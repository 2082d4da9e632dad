"""Keeping as many batch jobs alive as the work needs.

Dask's own `scale` will not do: it replaces neither a job of several workers, nor one that dies
before its workers connect.
"""

import itertools
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
from dask.utils import parse_timedelta

from ...core.errors import JetquenchError
from .batch_systems import JOB_NAME, BatchJob, CommandFailed
from .dask_executor import Site
from .interrupts import uninterrupted

IDLE_SECONDS = 60  # A worker is kept this long without work, since the next stage may want it.
SUBMIT_SECONDS = 1  # Submitting is slow, and the workers that have started must be fed meanwhile.
START_ATTEMPTS = 3
LOG_LINES = 15


@dataclass
class _Submitted:
    job: BatchJob
    last_seen: float | None = None  # When it last had a worker, if it ever had.
    is_busy: bool = False


class BatchSite(Site):
    # A job's end may reach Delphes or JEWEL just before it reaches their worker.
    error_delay = 2.0

    def __init__(self, cluster: Any, max_workers: int, logs: Path) -> None:
        self.cluster, self.max_workers, self.logs = cluster, max_workers, logs
        self.cores: int = cluster.new_spec["options"]["processes"]
        self.queue_interval = parse_timedelta(dask.config.get("jetquench.queue-interval"))
        self.patience = parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout"))
        self.jobs: dict[str, _Submitted] = {}
        self.numbers = itertools.count()
        self.failed_starts = 0  # Rounds in a row, each of which lost jobs that never had a worker.
        self.refusal, self.was_ever_accepted = "", False
        self.last_needed = self.last_asked = self.submit_after = time.monotonic()

    def want(self, tasks: int) -> None:
        self._note_workers()
        self._drop_lost()
        needed = math.ceil(min(tasks, self.max_workers) / self.cores)
        if needed >= len(self.jobs):
            self.last_needed = time.monotonic()
            self._submit_up_to(needed)
        elif time.monotonic() - self.last_needed > IDLE_SECONDS:
            idle = [name for name, entry in self.jobs.items() if not entry.is_busy]
            idle.sort(key=lambda name: self.jobs[name].last_seen is not None)  # Queued ones first.
            self._cancel(idle[: len(self.jobs) - needed])

    def stop(self) -> None:
        self._cancel(list(self.jobs))

    def diagnosis(self) -> str:
        if self.refusal:
            return f"\nThe last job was refused. {self.refusal}"
        written = [path for path in self.logs.glob("*.err") if path.stat().st_size]
        if not written:
            return f" No job wrote a log to {self.logs}; are they still queued, or held?"
        newest = max(written, key=lambda path: path.stat().st_mtime)
        lines = newest.read_text(errors="replace").strip().splitlines()[-LOG_LINES:]
        return "\n  ".join([f"\nEnd of {newest}:", *lines])

    def new_job(self) -> BatchJob:
        scheduler, spec = self.cluster.scheduler, self.cluster.new_spec
        name = f"{JOB_NAME}-{next(self.numbers)}"
        address = scheduler.contact_address or scheduler.address
        return spec["cls"](address, name=name, **spec["options"])

    def _note_workers(self) -> None:
        for entry in self.jobs.values():
            entry.is_busy = False
        for worker in list(self.cluster.scheduler.workers.values()):
            # The workers of job "jetquench-3" are "jetquench-3-0", "jetquench-3-1" and so on.
            if owner := self.jobs.get("-".join(str(worker.name).split("-")[:2])):
                if owner.last_seen is None:
                    self.failed_starts = 0
                owner.last_seen = time.monotonic()
                owner.is_busy |= bool(worker.processing)

    def _drop_lost(self) -> None:
        now = time.monotonic()
        # The patience lets a job restart a worker that has crashed.
        if ended := [
            name
            for name, entry in self.jobs.items()
            if entry.last_seen is not None and now - entry.last_seen > self.patience
        ]:
            self._cancel(ended)
            self.failed_starts = 0  # A job that has worked always earns a successor.

        unseen = {name: entry.job for name, entry in self.jobs.items() if entry.last_seen is None}
        if unseen and now - self.last_asked > self.queue_interval:
            with suppress(CommandFailed):  # A queue that does not answer has lost nothing.
                listed = next(iter(unseen.values())).listed_ids()
                if dead := [name for name, job in unseen.items() if job.job_id not in listed]:
                    self._cancel(dead)
                    self.failed_starts += 1
            self.last_asked = time.monotonic()

    def _submit_up_to(self, needed: int) -> None:
        if self.failed_starts >= START_ATTEMPTS:
            if needed and not self.jobs:
                raise JetquenchError(
                    f"The batch jobs ended before a worker started, {START_ATTEMPTS} times running."
                    + self.diagnosis()
                )
            return
        start = time.monotonic()
        while len(self.jobs) < needed and start >= self.submit_after:
            job = self.new_job()
            try:
                with uninterrupted():
                    job.submit()
                    self.jobs[job.name] = _Submitted(job)
            except CommandFailed as error:
                if not self.was_ever_accepted:
                    raise JetquenchError(f"The batch system refused the job.\n{error}") from None
                # A site may limit a user's jobs, or be down for a while.
                self.refusal, self.submit_after = str(error), time.monotonic() + self.queue_interval
                return
            self.refusal, self.was_ever_accepted = "", True
            if time.monotonic() - start > SUBMIT_SECONDS:
                return

    def _cancel(self, names: list[str]) -> None:
        if names:
            with uninterrupted(), suppress(CommandFailed):  # Some may have ended already.
                jobs = [self.jobs.pop(name).job for name in names]
                jobs[0].cancel([job.job_id for job in jobs])
