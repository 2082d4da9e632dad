import errno
import fcntl
import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest
from fault_campaign import campaign
from helpers import JETQUENCH, cli, executable, rows, small_analysis

from jetquench.core.errors import InputError
from jetquench.jobs.engine.folder import locked
from jetquench.jobs.engine.interrupts import uninterrupted
from jetquench.jobs.engine.store import Store


def test_kills_never_change_the_result(tmp_path):
    assert campaign(tmp_path, kills=4, seed=1).total() == 4


def test_a_full_disk_is_not_a_broken_input(tmp_path, run):
    def cap_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    (clean := tmp_path / "clean").mkdir()
    run(small_analysis(clean), until="select")
    command = [JETQUENCH, "run", small_analysis(tmp_path), "--until", "select", "--skip-broken"]
    done = subprocess.run(command, preexec_fn=cap_file_size, capture_output=True, text=True)
    assert done.returncode == 1
    assert "the disk is full" in done.stderr
    assert "Traceback" not in done.stderr
    assert not run(tmp_path / "analysis.yaml", until="select").skipped
    assert rows(tmp_path / "out/sequences") == rows(clean / "out/sequences")


def command_of(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


@pytest.mark.parametrize(
    ("moment", "goodbye"),
    [("local_worker", signal.SIGINT), ("sleep", signal.SIGINT), ("sleep", signal.SIGKILL)],
)
def test_an_interrupt_is_quiet_and_leaves_nothing_running(tmp_path, moment, goodbye):
    jewel = executable(tmp_path / "jewel-vac", "#!/bin/sh\ntrap '' INT\nsleep 100\n")
    command = [JETQUENCH, "generate", "jewel", jewel, "--vacuum", "-n", "10", "-o", tmp_path / "o"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # The tests may run with it ignored.
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        started = []
        while not any(moment in command_of(child) for child in started):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.03)
            started = psutil.Process(process.pid).children(recursive=True)
        time.sleep(0.01)
        os.killpg(process.pid, goodbye)
        assert process.communicate(timeout=20)[1].strip() == ""
    assert process.returncode
    left = psutil.wait_procs(started, timeout=0.5)[1]
    assert not [p for p in left if p.status() != psutil.STATUS_ZOMBIE]


def test_an_interrupt_waits_for_the_end_of_an_uninterrupted_block():
    def interrupted_twice():
        with uninterrupted():
            for step in range(2):
                signal.raise_signal(signal.SIGINT)
                steps.append(step)

    steps = []
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        interrupted_twice()
    assert steps == [0, 1]
    assert signal.getsignal(signal.SIGINT) == signal.default_int_handler


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_still_admits_one_run(tmp_path, monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", flock)
    marker = tmp_path / ".jetquench/in-use"
    marker.parent.mkdir()
    killed = f"import filelock, os; l = filelock.SoftFileLock('{marker}'); l.acquire(); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], check=True)
    assert marker.exists()
    with (
        locked(Store(tmp_path)),
        pytest.raises(InputError, match="another jetquench.*no locks.*in-use"),
        locked(Store(tmp_path)),
    ):
        pass
    assert not marker.exists()


def test_a_task_that_kills_every_worker_ends_the_run(tmp_path):
    (tmp_path / "crash.py").write_text("import os\nos._exit(1)\n")
    (tmp_path / "dask_config.yaml").write_text("distributed: {scheduler: {allowed-failures: 1}}")
    done = cli(
        "run",
        small_analysis(tmp_path, models="own", custom_models={"own": {"network": "crash.py:Net"}}),
    )
    assert done.returncode == 1
    assert "every worker that took it died" in done.stderr
    assert "Traceback" not in done.stderr
