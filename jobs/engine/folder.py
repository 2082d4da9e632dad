"""Holding an output folder for one command, with workers that start when there is work."""

import errno
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import filelock

from ...core.errors import InputError
from ...core.files import with_folder
from .executors import Cluster, Executor, SerialExecutor
from .interrupts import uninterrupted
from .job import Job, Report
from .runner import DISK_FULL, explained
from .store import Store

NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL)


@contextmanager
def locked(store: Store) -> Iterator[None]:
    """Keep other processes out of the folder, and let this one write to its store."""
    try:
        lock = _acquired_lock(store)
    except filelock.Timeout:
        raise InputError(f"{store.output}: another jetquench is working in this folder") from None
    except OSError as error:
        if error.errno in DISK_FULL:
            raise explained(error, store.output) from None
        raise InputError(f"{store.output}: cannot write there ({error.strerror})") from None
    try:
        shutil.rmtree(store.scratch, ignore_errors=True)
        store.scratch.mkdir(exist_ok=True)
        store.is_writable = True
        yield
    except OSError as error:
        raise explained(error, store.output) from error
    finally:
        store.is_writable = False
        shutil.rmtree(store.scratch, ignore_errors=True)
        lock.release()


def _acquired_lock(store: Store) -> filelock.BaseFileLock:
    path = with_folder(store.root / "lock")
    lock: filelock.BaseFileLock = filelock.FileLock(path, timeout=0, fallback_to_soft=False)
    try:
        lock.acquire()
        return lock
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
    # A file that only one process can create does the same job. If its maker is killed, filelock
    # can tell on the same machine, but not from another.
    lock = filelock.SoftFileLock(marker := store.root / "in-use")
    try:
        lock.acquire(timeout=1)  # Clearing a dead run's file takes a second attempt.
    except filelock.Timeout:
        raise InputError(
            f"{store.output}: another jetquench is working in this folder, or was killed on "
            f"another machine. This file system has no locks to tell which. If no run is going, "
            f"delete {marker}"
        ) from None
    return lock


@contextmanager
def executor_for(cluster: Cluster, store: Store) -> Iterator[Executor]:
    with ExitStack() as stack:

        def start_dask() -> Executor:
            # Dask is slow to import, and a rerun needs none.
            with uninterrupted():
                from .dask_clusters import started

            return stack.enter_context(started(cluster, store.root))

        yield SerialExecutor() if cluster.name == "serial" else _OnDemand(start_dask)


class _OnDemand:
    def __init__(self, start: Callable[[], Executor]) -> None:
        self.start = start
        self.executor: Executor | None = None

    def run(self, jobs: Iterator[Job], total: int) -> Iterator[tuple[int, Report | Exception]]:
        self.executor = self.executor or self.start()
        return self.executor.run(jobs, total)
