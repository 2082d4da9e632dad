"""Kill a worker or the whole run at random moments, rerun, and compare with an unbroken run.

The tests run a few kills. For many: python tests/fault_campaign.py KILLS [SEED]
"""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from helpers import DEMO_DATA, JETQUENCH, small_analysis

from jetquench.core.files import file_digest

EVERY_STAGE = {
    "levels": "reco",
    "samples": {
        "vacuum": {"label": 0, "files": "data/vacuum*.parquet"},
        "medium": {"label": 1, "files": "data/medium*.parquet"},
        "pp": {"data": "pp", "files": str(DEMO_DATA / "mock_pp.root")},
    },
    "models": ["lstm", "particles"],
    "particles": {"epochs": 2},
    "replicas": 2,
    "search": {"enabled": True, "trials": 2, "repeats": 2},
    "systematics": {"energy_scale": 0.02},
}


def results(out):
    """Every result's digest. ROOT files hold their own date, so their JSON twins stand for them."""
    patterns = [
        "jets/**/*",
        "sequences/**/*",
        "scores/**/*",
        "models/**/*",
        "calibration/*",
        "histograms/**/*.json",
        "figures/**/*.png",
        "tables/**/*",
        "hepdata/*",
        "unfolded.json",
        "metrics.json",
        "report.html",
    ]
    return {
        str(p.relative_to(out)): file_digest(p)
        for pattern in patterns
        for p in out.glob(pattern)
        if p.is_file()
    }


def receipts(out):
    return list(out.glob(".jetquench/receipts/*/*.json"))


def campaign(folder, kills, seed=0, per_run=8, **settings):
    """Return how many kills hit each kind of task. Each run is killed `per_run` times."""
    rng, out, hits = random.Random(seed), folder / "out", Counter()
    command = [
        JETQUENCH,
        "run",
        small_analysis(folder, chunk_size=40, **settings),
        "--workers",
        "2",
    ]
    subprocess.run(command, check=True, capture_output=True)
    expected = results(out)
    by_stage = {}
    for place, receipt in enumerate(sorted(receipts(out), key=lambda path: path.stat().st_mtime)):
        by_stage.setdefault(receipt.parent.name, []).append(place)
    while hits.total() < kills:
        shutil.rmtree(out)
        stages = sorted(by_stage, key=lambda s: (hits[s, "run"] + hits[s, "worker"], rng.random()))
        stages = stages[: min(per_run, kills - hits.total())]
        process = None
        for moment, stage in sorted((rng.choice(by_stage[stage]), stage) for stage in stages):
            with (folder / "log").open("a") as log:
                process = process or subprocess.Popen(
                    command, stdout=subprocess.DEVNULL, stderr=log, start_new_session=True
                )
            while process.poll() is None and (len(receipts(out)) < moment or not _workers(process)):
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.1))
            if process.poll() is not None:
                break
            if rng.random() < 0.5 and (workers := _workers(process)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    rng.choice(workers).kill()
                hits[stage, "worker"] += 1
            else:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                process = None
                hits[stage, "run"] += 1
        assert not process or process.wait() == 0, (folder / "log").read_text()
        subprocess.run(command, check=True, capture_output=True)
        assert results(out) == expected
    return hits


def _workers(process):
    with contextlib.suppress(psutil.Error):
        return [
            child
            for child in psutil.Process(process.pid).children()
            if "local_worker" in " ".join(child.cmdline())
        ]
    return []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        found = campaign(Path(name), *map(int, sys.argv[1:]), per_run=20, **EVERY_STAGE)
    print(json.dumps({" ".join(key): count for key, count in sorted(found.items())}, indent=1))
    print(f"{found.total()} kills; every rerun gave the unbroken run's results.")
