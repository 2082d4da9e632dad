import os
import shutil
import signal
import subprocess
import time

import distributed
import psutil
import pytest
from helpers import JETQUENCH, cli, rows, small_analysis
from slurm import running_slurm

from jetquench.jobs.engine.batch import batch_site
from jetquench.jobs.engine.dask_clusters import configured, started
from jetquench.jobs.engine.executors import Cluster

needs_slurm = pytest.mark.needs("sbatch", "slurmctld", "slurmd", "munged")
ON_LOOPBACK = """
jobqueue:
  slurm: {scheduler-options: {host: 127.0.0.1}, worker-extra-args: [--host, 127.0.0.1], %s}
  htcondor: {scheduler-options: {host: 127.0.0.1}}
"""


@pytest.fixture(scope="module")
def slurm():
    with running_slurm() as variables:
        yield variables


def queued(slurm):
    command = ["squeue", "--noheader", "--states", "pending,running"]
    return subprocess.check_output(command, env=os.environ | slurm, text=True).splitlines()


def test_a_local_cluster_listens_on_loopback_only(tmp_path):
    with started(Cluster("local", 1, tmp_path), tmp_path) as executor:
        executor.site.want(1)
        executor.client.wait_for_workers(1)
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = [
            c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"
        ]
    assert set(listening) == {"127.0.0.1"}


@needs_slurm
def test_slurm_gives_the_local_runs_results(slurm, demo, tmp_path):
    (folder := tmp_path / "on Slurm; ü").mkdir()
    shutil.copytree(demo / "data", folder / "data")
    shutil.copy(demo / "analysis.yaml", folder)
    (folder / "dask_config.yaml").write_text(ON_LOOPBACK % "")
    done = cli(
        "run",
        folder / "analysis.yaml",
        "--cluster",
        "slurm",
        "--workers",
        2,
        "--set",
        "lstm.epochs=2",
        **slurm,
    )
    assert done.returncode == 0, done.stderr
    assert rows(folder / "jets") == rows(demo / "jets")
    assert (folder / "report.html").exists()
    assert not queued(slurm)
    assert not list(folder.rglob("*.pem"))


@needs_slurm
@pytest.mark.parametrize(
    ("site", "cause"),
    [
        ("queue: nowhere", "invalid partition"),
        ("job-script-prologue: ['echo no such module >&2; exit 1']", "no such module"),
    ],
)
def test_workers_that_never_start_end_the_run_with_the_cause(slurm, tmp_path, site, cause):
    (tmp_path / "dask_config.yaml").write_text(
        ON_LOOPBACK % site + "jetquench: {start-timeout: 5s}"
    )
    done = cli("run", small_analysis(tmp_path), "--cluster", "slurm", **slurm)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


@needs_slurm
@pytest.mark.parametrize("goodbye", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_every_job(slurm, tmp_path, goodbye):
    (tmp_path / "dask_config.yaml").write_text(ON_LOOPBACK % "job-script-prologue: [sleep 100]")
    command = [JETQUENCH, "run", small_analysis(tmp_path), "--cluster", "slurm"]
    signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # In case the tests run with it ignored.
    with subprocess.Popen(
        command, env=os.environ | slurm, stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and len(queued(slurm)) < 3:
            time.sleep(0.1)
        process.send_signal(goodbye)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode
    assert not queued(slurm)


@pytest.mark.needs("condor_submit")
def test_htcondor_accepts_the_job_and_the_scheduler_needs_a_certificate(tmp_path):
    (cache := tmp_path / "my cache").mkdir()
    (tmp_path / "dask_config.yaml").write_text(ON_LOOPBACK % "")
    with configured(tmp_path), batch_site("htcondor", 1, cache) as site:
        (tmp_path / "job").write_text(site.cluster.job_script())
        address = site.cluster.scheduler_address
        assert address.startswith("tls://")
        for security in (distributed.Security.temporary(), distributed.Security()):
            with pytest.raises((OSError, TypeError)):
                distributed.Client(address, security=security, timeout=1)
    command = ["condor_submit", "-dry-run", "-", tmp_path / "job"]
    job = subprocess.check_output(
        command, env=os.environ | {"CONDOR_CONFIG": "/dev/null"}, text=True
    )
    assert "--tls-key" in job
    assert f'Err="{cache}/batch/' in job
