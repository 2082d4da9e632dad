"""Workers on HTCondor or Slurm, through dask-jobqueue."""

import contextlib
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue import HTCondorCluster, SLURMCluster
from dask_jobqueue.core import JobQueueCluster
from distributed import Security, Status

from ...core.errors import InputError, JetquenchError
from . import start_up
from .dask_executor import LOOPBACK, Site
from .executors import DASK_CONFIG

CLUSTERS = {"htcondor": HTCondorCluster, "slurm": SLURMCluster}
IDLE_SECONDS = 60  # A worker is kept this long without work, since the next stage may want it.
LOG_LINES = 15
# Neither system can quote all of these in a log's path.
UNQUOTABLE = re.compile(r"""["'$%\\\x00-\x1f]""")


class BatchSite(Site):
    def __init__(self, system: str, max_workers: int, folder: Path) -> None:
        self.max_workers, self.logs = max_workers, folder
        self.refusals: list[str] = []
        self.size, self.last_needed = 0, time.monotonic()
        self.cluster = _cluster(system, folder, self.refusals)

    def want(self, tasks: int) -> None:
        # A site may refuse jobs past a limit; the run goes on with those that it took.
        jobs = list(self.cluster.workers.values())
        if tasks and self.refusals and jobs and not any(job.job_id for job in jobs):
            raise JetquenchError(f"The batch system refused the workers' job.\n{self.refusals[0]}")
        needed = min(tasks, self.max_workers)
        if needed >= self.size:
            self.size, self.last_needed = needed, time.monotonic()
        elif time.monotonic() - self.last_needed > IDLE_SECONDS:
            self.cluster.sync(self._release_idle, needed)
        self.cluster.scale(self.size)  # Also replaces the jobs that were lost.

    async def _release_idle(self, needed: int) -> None:
        """Release whole jobs: first those that never started, then those that are idle."""
        cluster, states = self.cluster, self.cluster.scheduler.workers.values()
        per_job = len(cluster.plan) // max(len(cluster.worker_spec), 1)

        def workers_of(job: str) -> list[Any]:
            return [state for state in states if re.fullmatch(rf"{job}(-\d+)?", str(state.name))]

        for job in sorted(cluster.worker_spec, key=lambda job: len(workers_of(job))):
            idle = not any(state.processing for state in workers_of(job))
            if idle and len(cluster.plan) - per_job >= needed:
                del cluster.worker_spec[job]
        self.size = min(self.size, len(cluster.plan))

    def diagnosis(self) -> str:
        written = [path for path in self.logs.glob("*.err") if path.stat().st_size]
        if not written:
            return f" No job wrote a log to {self.logs}; are they still queued, or held?"
        newest = max(written, key=lambda path: path.stat().st_mtime)
        lines = newest.read_text(errors="replace").strip().splitlines()[-LOG_LINES:]
        return "\n  ".join([f"\nEnd of {newest}:", *lines])


@contextlib.contextmanager
def batch_site(system: str, workers: int | None, cache: Path) -> Iterator[BatchSite]:
    if not shutil.which(command := CLUSTERS[system].job_cls.submit_command.split()[0]):
        raise InputError(f"--cluster {system}: {command} is not on PATH")
    if found := UNQUOTABLE.search(str(cache)):
        raise InputError(
            f"{cache.parent}: a batch job cannot write to a path with {found[0]!r} in it"
        )
    (cache / "batch").mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=cache / "batch"))
    try:
        site = BatchSite(system, workers or dask.config.get("jetquench.max-batch-workers"), folder)
        with site.cluster:  # Closing it cancels every job.
            yield site
    finally:
        for secret in folder.glob("*.pem"):
            secret.unlink()


def _cluster(system: str, folder: Path, refusals: list[str]) -> JobQueueCluster:
    def setting(name: str) -> Any:
        return dask.config.get(f"jobqueue.{system}.{name}", None)

    class Job(CLUSTERS[system].job_cls):  # type: ignore[misc]
        def job_script(self) -> str:
            # dask-jobqueue writes the log's path bare.
            return re.sub(r"^(#SBATCH -[eo]) (/.*)$", r'\1 "\2"', super().job_script(), flags=re.M)

        async def start(self) -> None:
            self.job_id = None
            try:
                await super().start()
            except (RuntimeError, ValueError) as error:  # Else it is logged, and the run waits.
                refusals.append(str(error).strip())
                self.status = Status.failed

    # Jobs may inherit no environment. Numba caches here if it cannot write beside the package.
    writable = {
        "XDG_CACHE_HOME": folder.parent,
        "MPLCONFIGDIR": folder.parent / "matplotlib",
    }
    exports = [f"export {name}={shlex.quote(str(path))}" for name, path in writable.items()]
    for name, value in dask.config.get("distributed.nanny.pre-spawn-environ").items():
        exports.append(f"export {name}={shlex.quote(str(value))}")
    # Without this, whoever reaches the scheduler's port can run code as the user.
    security = Security.temporary()
    options = ["--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
    options += ["--preload", start_up.__name__]
    for name, text in security.get_tls_config_for_role("worker").items():
        if name in ("ca_file", "cert", "key"):
            (path := folder / f"{name}.pem").touch(0o600)
            path.write_text(text)
            options += [f"--tls-{name.replace('_', '-')}", shlex.quote(str(path))]

    class Cluster(CLUSTERS[system]):  # type: ignore[misc,valid-type]
        job_cls = Job

        def _get_worker_security(self, security: Security) -> None:
            """The certificates are in `options`, with their paths quoted."""

    try:
        return Cluster(
            name="jetquench",
            job_name="jetquench",
            processes=setting("cores"),
            python=setting("python") or shlex.quote(sys.executable),
            security=security,
            protocol="tls://",
            log_directory=os.fspath(folder),
            job_script_prologue=[*exports, *(setting("job-script-prologue") or [])],
            worker_extra_args=[*options, *(setting("worker-extra-args") or [])],
            scheduler_options={"dashboard_address": f"{LOOPBACK}:0"}
            | (setting("scheduler-options") or {}),
            silence_logs=100,
        )
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{DASK_CONFIG}: jobqueue.{system}: {error}") from None
