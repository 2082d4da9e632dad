"""Setting up a run on HTCondor or Slurm: its scheduler, and what each job is given."""

import contextlib
import json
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
from dask_jobqueue.core import JobQueueCluster
from distributed import Security

from ...core.config_file import resolve
from ...core.errors import InputError
from . import batch_worker
from .batch_site import BatchSite
from .batch_systems import JOB_NAME, SYSTEMS, is_on_eos
from .dask_executor import LOOPBACK
from .executors import DASK_CONFIG, Cluster

# Neither system can quote all of these in a log's path.
UNQUOTABLE = re.compile(r"""["'$%\\\x00-\x1f]""")


@contextlib.contextmanager
def batch_site(choice: Cluster, store: Path) -> Iterator[BatchSite]:
    system, cache = choice.name, store.absolute() / "batch"
    if not shutil.which(command := SYSTEMS[system][1].submit_command):
        raise InputError(f"--cluster {system}: {command} is not on PATH")
    folder = _new_job_folder(choice, cache)
    try:
        with _cluster(system, folder, cache) as cluster:
            most = choice.workers or dask.config.get("jetquench.max-batch-workers")
            site = BatchSite(cluster, most, folder)
            try:
                yield site
            finally:
                site.stop()
    finally:
        for secret in [*folder.glob("*.pem"), *folder.glob("*.json")]:
            secret.unlink()


def _setting(system: str, name: str) -> Any:
    return dask.config.get(f"jobqueue.{system}.{name}", None)


def _lines(system: str, name: str) -> list[str]:
    """Read a setting that is a list of texts. One text alone is a list of one."""
    given = _setting(system, name) or []
    return [given] if isinstance(given, str) else [str(line) for line in given if line is not None]


def _new_job_folder(choice: Cluster, default: Path) -> Path:
    """Make the folder for this run's job scripts, logs and certificates."""
    given = _setting(choice.name, "log-directory")
    parent = Path(resolve(given, choice.config_folder)) if given else default
    advice = f"In {DASK_CONFIG}, set jobqueue.{choice.name}.log-directory to another folder"
    if found := UNQUOTABLE.search(str(parent)):
        raise InputError(f"{parent}: a job's log cannot have {found[0]!r} in its path. {advice}")
    if choice.name == "htcondor" and is_on_eos(parent):
        raise InputError(
            f"{parent}: CERN's HTCondor refuses jobs whose logs are on EOS. {advice}, "
            "such as a private one on AFS. The output can stay on EOS."
        )
    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))


def _private_file(path: Path, text: str) -> str:
    path.touch(0o600)
    path.write_text(text)
    return os.fspath(path)


def _exports(folder: Path, cache: Path) -> list[str]:
    """List the shell commands that give a job its environment, since it may inherit none."""
    settings = json.dumps({"distributed": dask.config.get("distributed")}, default=str)
    variables = dask.config.get("distributed.nanny.pre-spawn-environ") | {
        "DASK_CONFIG": _private_file(folder / "dask.json", settings),
        # A worker holds no results that it could drop, so a pause would never end.
        "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": False,
        "XDG_CACHE_HOME": cache,  # numba caches here if it cannot write beside the package.
        "MPLCONFIGDIR": cache / "matplotlib",
    }
    return [
        f"export {shlex.quote(f'{name}={value}')}"
        for name, value in variables.items()
        if value is not None
    ]


def _worker_options(folder: Path, security: Security) -> list[str]:
    options = ["--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]
    for module in [batch_worker.__name__, *dask.config.get("distributed.worker.preload")]:
        options += ["--preload", module]
    for name, text in security.get_tls_config_for_role("worker").items():
        if name in ("ca_file", "cert", "key"):
            path = _private_file(folder / f"{name}.pem", text)
            options += [f"--tls-{name.replace('_', '-')}", path]
    return [shlex.quote(option) for option in options]


def _cluster(system: str, folder: Path, cache: Path) -> JobQueueCluster:
    cluster_class, job_class = SYSTEMS[system]

    class OwnCertificates(cluster_class):  # type: ignore[misc,valid-type]
        def _get_worker_security(self, security: Security) -> None:
            """The certificates are among the worker's options, with their paths quoted."""

    # Without this, whoever reaches the scheduler's port can run code as the user.
    security = Security.temporary()
    try:
        return OwnCertificates(
            job_cls=job_class,
            name=JOB_NAME,
            job_name=JOB_NAME,
            processes=_setting(system, "cores"),
            # With exec, the signal that ends the job goes to Dask and not to the shell.
            python=f"exec {_setting(system, 'python') or shlex.quote(sys.executable)}",
            security=security,
            protocol="tls://",
            log_directory=os.fspath(folder),
            job_script_prologue=_exports(folder, cache) + _lines(system, "job-script-prologue"),
            worker_extra_args=_worker_options(folder, security)
            + _lines(system, "worker-extra-args"),
            scheduler_options={"dashboard_address": f"{LOOPBACK}:0"}
            | (_setting(system, "scheduler-options") or {}),
            silence_logs=100,
        )
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{DASK_CONFIG}: jobqueue.{system}: {error}") from None
