"""Talking to HTCondor and Slurm. dask-jobqueue writes most of each job's script."""

import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dask_jobqueue import HTCondorCluster, SLURMCluster
from dask_jobqueue.core import Job

from ...core.errors import JetquenchError

JOB_NAME = "jetquench"
COMMAND_SECONDS = 120


class CommandFailed(JetquenchError):
    """The batch system refused a command, or did not answer."""


class BatchJob(Job):
    """A job that runs `cores` workers."""

    def submit(self) -> None:
        with self.job_file() as script:
            answer = _ask([*shlex.split(self.submit_command), script])
        try:
            self.job_id = self._job_id_from_submit_output(answer)
        except ValueError as error:
            raise CommandFailed(str(error)) from None

    def cancel(self, ids: Sequence[str]) -> None:
        _ask([*shlex.split(self.cancel_command), *ids])

    def listed_ids(self) -> set[str]:
        """Ask which of the user's jobs are waiting or running."""
        raise NotImplementedError


class SlurmJob(BatchJob, SLURMCluster.job_cls):
    def job_script(self) -> str:
        # dask-jobqueue writes the log's path bare.
        return re.sub(r"^(#SBATCH -[eo]) (/.*)$", r'\1 "\2"', super().job_script(), flags=re.M)

    def listed_ids(self) -> set[str]:
        return set(_ask(["squeue", "--me", "--all", "--noheader", "--format=%A"]).split())


class HTCondorJob(BatchJob, HTCondorCluster.job_cls):
    """Its commands go into a script of their own, and the submit file only names that script.

    In the submit file, HTCondor would expand a prologue's `$(...)`, and CERN refuses paths on EOS.
    """

    _command_template: str

    def __init__(self, *arguments: Any, job_script_prologue: list[str], **options: Any) -> None:
        super().__init__(*arguments, job_script_prologue=[], **options)
        self.script = Path(self.log_directory, f"{self.name}.sh")
        # CERN refuses to stream a job's output, so the job writes its log itself.
        log = f"exec >>{shlex.quote(str(self.script.with_suffix('.err')))} 2>&1"
        self.lines = [log, *job_script_prologue, self._command_template]
        self._command_template = shlex.join(["exec", "bash", str(self.script)])
        for name in ("Stream_Output", "Stream_Error"):
            self.job_header_dict.pop(name, None)
        if is_on_eos(Path.cwd()):  # It would be the job's folder.
            self.job_header_dict.setdefault("initialdir", self.log_directory)

    def job_script(self) -> str:
        self.script.write_text("\n".join([*self.lines, ""]))
        return super().job_script()

    def listed_ids(self) -> set[str]:
        # The options of condor_rm say which queue is meant. Status 1 is idle and 2 is running;
        # a held job, of status 5, would never start.
        queue = shlex.split(self.cancel_command)[1:]
        alive = ["-constraint", "JobStatus <= 2 || JobStatus == 7", "-af", "ClusterId"]
        return {f"{number}.0" for number in _ask(["condor_q", *queue, *alive]).split()}


SYSTEMS = {"htcondor": (HTCondorCluster, HTCondorJob), "slurm": (SLURMCluster, SlurmJob)}


def is_on_eos(path: Path) -> bool:
    return path.is_relative_to("/eos") or path.resolve().is_relative_to("/eos")


def _ask(command: list[str]) -> str:
    try:
        # In a session of its own, Ctrl-C cannot end it before it has told us a new job's number.
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=COMMAND_SECONDS,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CommandFailed(f"{command[0]}: {error}") from None
    if done.returncode:
        raise CommandFailed(f"{command[0]}: {(done.stderr or done.stdout).strip()}")
    return done.stdout
