"""Where jobs run."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ...core.errors import InputError
from .job import Job, Report

BATCH_SYSTEMS = ("htcondor", "slurm")
DASK_CONFIG = "dask_config.yaml"


@dataclass(frozen=True)
class Cluster:
    """The user's choice of where to run."""

    name: str = "local"  # Or serial, a batch system, or a scheduler's address.
    workers: int | None = None
    config_folder: Path = Path()  # Its dask_config.yaml, if any, goes on top of the defaults.

    def __post_init__(self) -> None:
        if self.name not in ("local", "serial", *BATCH_SYSTEMS) and ":" not in self.name:
            raise InputError(
                f"--cluster {self.name}: expected local, serial, htcondor, slurm, "
                "or a scheduler's address such as tls://host:8786"
            )
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers {self.workers}: expected 1 or more")


class Executor(Protocol):
    def run(self, jobs: Iterator[Job], total: int) -> Iterator[tuple[int, Report | Exception]]:
        """Yield each job's index, with its report or its error, as it ends."""


class SerialExecutor:
    """Runs jobs one by one in this process, where a debugger or a profiler can see them."""

    def run(self, jobs: Iterator[Job], total: int) -> Iterator[tuple[int, Report | Exception]]:
        for index, job in enumerate(jobs):
            outcome: Report | Exception
            variables = set(os.environ)
            try:
                outcome = job.run()
            except Exception as error:
                outcome = error
            finally:
                for name in os.environ.keys() - variables:  # torch sets one of its own.
                    del os.environ[name]
            yield index, outcome
