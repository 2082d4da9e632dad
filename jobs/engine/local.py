"""Workers on this machine, as programs of their own.

Dask's own local workers would import the caller's script again, and set their environment
variables in the caller's process.
"""

import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import dask
import distributed

from ...core.errors import JetquenchError
from . import local_worker
from .dask_executor import LOOPBACK, Site
from .interrupts import uninterrupted

START_ATTEMPTS = 4  # For each worker.


class _Arrivals(distributed.SchedulerPlugin):
    def __init__(self) -> None:
        self.names: set[str] = set()

    def add_worker(self, scheduler: Any, worker: str) -> None:
        self.names.add(scheduler.workers[worker].name)


class LocalSite(Site):
    def __init__(self, cluster: distributed.LocalCluster, max_workers: int, folder: str) -> None:
        self.cluster, self.max_workers, self.folder = cluster, max_workers, folder
        self.workers: list[subprocess.Popen[bytes]] = []
        self.failed_starts = 0
        self.arrivals = _Arrivals()
        cluster.scheduler.add_plugin(self.arrivals)

    def want(self, tasks: int) -> None:
        for worker in [worker for worker in self.workers if worker.poll() is not None]:
            self.workers.remove(worker)
            _kill_with_programs(worker)
            self.failed_starts += str(worker.pid) not in self.arrivals.names
        if tasks and self.failed_starts >= START_ATTEMPTS * self.max_workers:
            raise JetquenchError("The local workers could not start")
        while len(self.workers) < min(tasks, self.max_workers):
            with uninterrupted():
                self.workers.append(self._start_worker())

    def _start_worker(self) -> subprocess.Popen[bytes]:
        variables = dask.config.get("distributed.nanny.pre-spawn-environ") | {
            "DASK_INTERNAL_INHERIT_CONFIG": dask.config.serialize(dask.config.config),
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        }
        environment = os.environ | {name: str(v) for name, v in variables.items() if v is not None}
        program = [sys.executable, "-P", "-m", local_worker.__name__]
        arguments = [self.cluster.scheduler_address, self.folder]
        # In a session of its own, a worker does not hear Ctrl-C, and can be killed together with
        # the programs that it starts. It ends when this process's end of the pipe closes.
        return subprocess.Popen(
            [*program, *arguments], env=environment, stdin=subprocess.PIPE, start_new_session=True
        )

    def stop(self) -> None:
        for worker in self.workers:
            _kill_with_programs(worker)


def _kill_with_programs(worker: subprocess.Popen[bytes]) -> None:
    """A JEWEL or a Delphes would otherwise outlive the worker that started it."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.communicate()


@contextmanager
def local_site(workers: int | None) -> Iterator[LocalSite]:
    with (
        tempfile.TemporaryDirectory(prefix="jetquench-", ignore_cleanup_errors=True) as folder,
        distributed.LocalCluster(
            n_workers=0,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.CRITICAL + 1,
        ) as cluster,
    ):
        most = workers or dask.config.get("jetquench.workers") or dask.system.CPU_COUNT
        site = LocalSite(cluster, most, folder)
        try:
            yield site
        finally:
            site.stop()
