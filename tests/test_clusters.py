import os
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import dask
import distributed
import psutil
import pytest
from helpers import JETQUENCH, cli, executable, rows, small_analysis
from slurm import running_slurm

from jetquench.core.errors import InputError, JetquenchError
from jetquench.jobs.engine import dask_executor
from jetquench.jobs.engine.dask_clusters import started
from jetquench.jobs.engine.executors import Cluster
from jetquench.sim.programs import Program

needs_slurm = pytest.mark.needs("sbatch", "slurmctld", "slurmd", "munged")
ON_LOOPBACK = """
jobqueue:
  slurm: {scheduler-options: {host: 127.0.0.1}, worker-extra-args: [--host, 127.0.0.1], %s}
"""
CONDOR = "jobqueue: {htcondor: {scheduler-options: {host: 127.0.0.1}, %s}}\n"


@pytest.fixture(scope="module")
def slurm():
    with running_slurm() as variables:
        yield variables


def queued(slurm):
    command = ["squeue", "--noheader", "--states", "pending,running"]
    return subprocess.check_output(command, env=os.environ | slurm, text=True).splitlines()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def outcomes(executor, *functions, seconds=1):
    """Run each function as a job, and list what they return or raise."""

    class Call:  # A local class goes to the workers whole, so they need not import this file.
        def __init__(self, function):
            self.run = lambda local_disk: SimpleNamespace(value=function(), seconds=seconds)

    ended = dict(executor.run(map(Call, functions), len(functions)))
    return [getattr(ended[index], "value", ended[index]) for index in range(len(functions))]


def on_slurm(slurm, folder, monkeypatch, site="", more="", workers=2):
    monkeypatch.setenv("SLURM_CONF", slurm["SLURM_CONF"])
    (folder / "dask_config.yaml").write_text(ON_LOOPBACK % site + more)
    return started(Cluster("slurm", workers, folder), folder)


def test_in_a_bundle_only_the_job_that_fails_or_kills_workers_is_blamed(tmp_path, monkeypatch):
    def quick(index):
        return lambda: index

    def fail():
        raise InputError("its own fault")

    functions = list(map(quick, range(300)))
    functions[60], functions[130] = fail, lambda: os._exit(1)
    (tmp_path / "dask_config.yaml").write_text("distributed: {scheduler: {allowed-failures: 0}}")
    with started(Cluster("local", 1, tmp_path), tmp_path) as executor:
        submit = mock.Mock(wraps=executor.client.submit)
        monkeypatch.setattr(executor.client, "submit", submit)
        found = outcomes(executor, *functions, seconds=1e-4)
    assert submit.call_count < 150
    assert str(found[60]) == "its own fault"
    assert isinstance(found[130], dask_executor.WorkersDied)
    assert all(own == k for k, own in enumerate(found) if k not in (60, 130))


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
    ("site", "seconds", "cause"),
    [
        ("queue: nowhere", 60, "invalid partition"),
        ("job-script-prologue: ['echo no such module >&2; exit 1']", 60, "no such module"),
        ("job-script-prologue: [sleep 100]", 1, "start-timeout"),
    ],
)
def test_workers_that_never_start_end_the_run_with_the_cause(slurm, tmp_path, site, seconds, cause):
    (tmp_path / "dask_config.yaml").write_text(
        ON_LOOPBACK % site + f"jetquench: {{start-timeout: {seconds}s, queue-interval: 0.3s}}"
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
        command, env=os.environ | slurm, stderr=subprocess.PIPE, text=True, process_group=0
    ) as process:
        while process.poll() is None and not queued(slurm):
            time.sleep(0.01)
        os.killpg(process.pid, goodbye)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode
    assert not queued(slurm)


@needs_slurm
def test_a_job_of_two_workers_is_replaced_and_its_tasks_take_no_blame(slurm, tmp_path, monkeypatch):
    more = """distributed:
      scheduler: {allowed-failures: 0}
      deploy: {lost-worker-timeout: 1s}
      worker: {memory: {pause: 0.001, terminate: 0.9}}
    """

    def settings():
        time.sleep(0.5)
        names = ["memory.terminate", "memory.spill", "memory.pause"]
        return [dask.config.get(f"distributed.worker.{name}") for name in names]

    def slow_at_first():
        script = "test -e cancelled || { touch running-$$; exec sleep 100; }"
        Program(["sh", "-c", script], tmp_path).run()
        return os.environ["SLURM_JOB_ID"]

    def end_the_job():
        wait_until(lambda: len(list(tmp_path.glob("running-*"))) == 2)
        (tmp_path / "cancelled").touch()
        # Slurm may signal a program before its worker.
        os.kill(int(next(tmp_path.glob("running-*")).name.split("-")[1]), signal.SIGTERM)
        time.sleep(0.3)
        subprocess.run(["scancel", first := queued(slurm)[0].split()[0]], check=True)
        return first

    with (
        on_slurm(slurm, tmp_path, monkeypatch, "cores: 2", more) as executor,
        ThreadPoolExecutor() as pool,
    ):
        executor.site.want(2)
        executor.client.wait_for_workers(2, timeout=60)
        assert outcomes(executor, settings, settings) == [[0.9, False, False]] * 2
        first = pool.submit(end_the_job)
        assert outcomes(executor, *[slow_at_first] * 2) == [str(int(first.result()) + 1)] * 2
    assert not queued(slurm)


@needs_slurm
def test_a_task_that_outlasts_a_whole_job_is_not_tried_for_ever(slurm, tmp_path, monkeypatch):
    def outlast_the_job():
        subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]], check=True)
        time.sleep(1)

    more = "distributed: {scheduler: {allowed-failures: 0}}\njetquench: {start-timeout: 60s}"
    with on_slurm(slurm, tmp_path, monkeypatch, more=more) as executor:
        assert "short of memory or time" in str(outcomes(executor, outlast_the_job)[0])


@needs_slurm
def test_jobs_that_die_at_start_are_submitted_three_times(slurm, tmp_path, monkeypatch):
    site = "job-script-prologue: [exit 1]"
    more = "jetquench: {queue-interval: 0.2s, start-timeout: 60s}"
    with (
        on_slurm(slurm, tmp_path, monkeypatch, site, more) as executor,
        pytest.raises(JetquenchError, match="ended before a worker started"),
    ):
        outcomes(executor, print)
    assert len(list(tmp_path.glob("batch/*/*.err"))) == 3


def test_a_paused_worker_of_your_own_cluster_hangs_nothing(tmp_path, monkeypatch):
    def pause(dask_worker):
        dask_worker.status = distributed.Status.paused

    def pause_as_the_job_arrives(dask_worker):
        compute = dask_worker.stream_handlers["compute-task"]
        dask_worker.stream_handlers["compute-task"] = lambda **message: (
            pause(dask_worker),
            compute(**message),
        )

    monkeypatch.setattr(dask_executor, "PAUSE_SECONDS", 0.2)
    (tmp_path / "dask_config.yaml").write_text("jetquench: {start-timeout: 0.5s}")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        dask.config.set({"distributed.worker.memory.pause": False}),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, processes=False, **local
        ) as cluster,
        started(Cluster(cluster.scheduler_address, None, tmp_path), tmp_path) as executor,
    ):
        executor.client.run(pause_as_the_job_arrives, workers=[cluster.workers[0].address])
        (limit := threading.Timer(20, executor.client.close)).start()
        try:
            assert outcomes(executor, *[lambda: time.sleep(0.1)] * 2) == [None, None]
            executor.client.run(pause)
            with pytest.raises(JetquenchError, match="paused"):
                outcomes(executor, print)
        finally:
            limit.cancel()


@pytest.mark.needs("condor_submit")
def test_htcondor_accepts_the_job_and_the_scheduler_needs_a_certificate(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "cwd", lambda: Path("/eos/user/me"))
    site = """log-directory: my logs, python: echo /eos/python,
        job-script-prologue: ['echo "$(echo kept)" 100% # A comment.', echo second]"""
    (tmp_path / "dask_config.yaml").write_text(CONDOR % site)
    with started(Cluster("htcondor", 1, tmp_path), Path("/eos/user/me/out")) as executor:
        (tmp_path / "job").write_text(executor.site.new_job().job_script())
        address = executor.site.cluster.scheduler_address
        assert address.startswith("tls://")
        for security in (distributed.Security.temporary(), distributed.Security()):
            with pytest.raises((OSError, TypeError)):
                distributed.Client(address, security=security, timeout=1)
    assert "/eos" not in (tmp_path / "job").read_text()
    assert "stream" not in (tmp_path / "job").read_text().lower()
    command = ["condor_submit", "-dry-run", "-", tmp_path / "job"]
    job = subprocess.check_output(
        command, env=os.environ | {"CONDOR_CONFIG": "/dev/null"}, text=True
    )
    [script] = tmp_path.glob("my logs/*/*-0.sh")
    assert f'Iwd="{script.parent}"' in job
    assert script.name in job
    subprocess.run(["bash", script], check=True)
    log = script.with_suffix(".err").read_text()
    assert log.startswith("kept 100%\nsecond\n/eos/python")
    assert f"--tls-key {script.parent}/key.pem" in log


@pytest.fixture
def condor(tmp_path, monkeypatch):
    """Stands in for HTCondor's commands. It takes two jobs, and lists only the second."""
    submit = f"""cd '{tmp_path}'; echo >> submitted; number=$(wc -l < submitted)
    test $number -le 2 && echo "1 job(s) submitted to cluster $number." """
    scripts = {"submit": submit, "q": "echo 2", "rm": f"echo $@ >> '{tmp_path}/removed'"}
    for name, script in scripts.items():
        executable(tmp_path / f"condor_{name}", f"#!/bin/sh\n{script}\n")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "dask_config.yaml").write_text(CONDOR % "" + "jetquench: {queue-interval: 0s}")
    return Cluster("htcondor", 2, tmp_path)


def test_a_held_job_is_removed_and_a_later_refusal_ends_nothing(condor, tmp_path):
    with started(condor, tmp_path) as executor:
        for _ in range(3):
            executor.site.want(2)
        assert "refused" in executor.site.diagnosis()
    assert (tmp_path / "removed").read_text() == "1.0\n2.0\n"


def test_logs_on_eos_are_refused_with_the_setting_to_change(condor):
    with (
        pytest.raises(InputError, match="EOS.*jobqueue.htcondor.log-directory"),
        started(condor, Path("/eos/user/me/out")),
    ):
        pass
