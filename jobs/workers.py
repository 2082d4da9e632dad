"""Starting Dask, and feeding it jobs."""

import logging
import os
import queue
import signal
import sys
import time
import types
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import dask
import distributed
import psutil
from dask.utils import parse_timedelta

from ..core.config_file import parse_yaml, read_yaml
from ..core.errors import JetquenchError
from . import start_up
from .cluster_choice import BATCH_SYSTEMS, DASK_CONFIG, Cluster
from .tasks import Job

LOOPBACK = "127.0.0.1"
POLL_SECONDS, START_ATTEMPTS = 1.0, 4


class Site:
    """Where workers come from. Only a batch system has anything to do here."""

    def want(self, tasks: int) -> None:
        """Told, now and then, how many tasks are unfinished."""

    def diagnosis(self) -> str:
        return ""


@dataclass
class Workers:
    client: distributed.Client
    site: Site

    def run(self, jobs: Iterator[Job], total: int) -> Iterator[tuple[int, Any]]:
        """Each job's index, with its report or its error, as it ends.

        A job is sent only when a worker is free. So long jobs balance, and neither this process
        nor the scheduler ever holds more of them than there are workers.
        """
        waiting = enumerate(jobs)
        running: dict[distributed.Future, int] = {}
        ended: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()
        slots, polled, last_seen = 0, -POLL_SECONDS, time.monotonic()

        def fill() -> None:
            while len(running) < slots and (entry := next(waiting, None)):
                future = self.client.submit(entry[1], pure=False)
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
                    future = ended.get(timeout=POLL_SECONDS if slots else POLL_SECONDS / 10)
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
                if isinstance(outcome, dict):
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


@contextmanager
def started(cluster: Cluster, cache: Path) -> Iterator[Workers]:
    with ExitStack() as stack:
        stack.enter_context(configured(cluster.config_folder))
        site = Site()
        target: Any = cluster.name
        if cluster.name == "local":
            target = stack.enter_context(_local(cluster.workers))
        elif cluster.name in BATCH_SYSTEMS:
            # Importing dask-jobqueue makes Ctrl-C exit with status 0, as if all were done.
            on_interrupt = signal.getsignal(signal.SIGINT)
            from .batch import batch_site

            signal.signal(signal.SIGINT, on_interrupt)
            site = stack.enter_context(batch_site(cluster.name, cluster.workers, cache))
            target = site.cluster
        try:
            client = stack.enter_context(distributed.Client(target, set_as_default=False))
        except (OSError, TypeError, ValueError) as error:
            raise JetquenchError(f"{cluster.name}: cannot reach this scheduler ({error})") from None
        yield Workers(client, site)


@contextmanager
def configured(folder: Path) -> Iterator[None]:
    """Dask's own settings, under jetquench's defaults, under the user's."""
    defaults = resources.files(__package__).joinpath(DASK_CONFIG).read_text()
    layers = [dask.config.config, parse_yaml(defaults, DASK_CONFIG)]
    # A site's own Dask files and DASK_ variables still count.
    layers.append(dask.config.collect())
    if (folder / DASK_CONFIG).exists():
        layers.append(read_yaml(folder / DASK_CONFIG))
    # Dask logs each lost worker and failed task with a traceback; the runner reports them itself.
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with dask.config.set(dask.config.merge(*layers)):
            yield
    finally:
        logger.setLevel(level)


@contextmanager
def _local(workers: int | None) -> Iterator[distributed.LocalCluster]:
    # A worker would import the caller's script again, and start a cluster of its own.
    main, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    environment = dict(os.environ)  # Dask sets its workers' variables in this process too.
    try:
        with _start_local(workers) as local:
            try:
                yield local
            finally:
                _stop_programs(local)
    finally:
        sys.modules["__main__"] = main
        os.environ.clear()
        os.environ.update(environment)


def _start_local(workers: int | None) -> distributed.LocalCluster:
    """Dask replaces a worker that dies at work, but not one that dies as it starts."""
    for _ in range(START_ATTEMPTS):
        try:
            return distributed.LocalCluster(
                n_workers=workers or dask.config.get("jetquench.workers") or dask.system.CPU_COUNT,
                threads_per_worker=1,
                memory_limit=0,
                preload=[start_up.__name__],
                host=LOOPBACK,
                dashboard_address=f"{LOOPBACK}:0",
                worker_dashboard_address=f"{LOOPBACK}:0",
                silence_logs=logging.CRITICAL + 1,
            )
        except RuntimeError as error:
            cause = error.__cause__ or error
    raise JetquenchError(f"The local workers could not start: {cause}")


def _stop_programs(local: distributed.LocalCluster) -> None:
    """A JEWEL or Delphes would outlive the worker that started it."""
    for nanny in list(local.workers.values()):
        with suppress(psutil.Error):
            for program in psutil.Process(nanny.pid).children(recursive=True) if nanny.pid else ():
                program.kill()
