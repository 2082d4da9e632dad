"""What grows with a run's size: memory, and the submitting process's work.

These need the whole run's output. The large runs copy its jets; see stand_in.py.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from helpers import JETQUENCH, in_memory
from measure import Cost, of_command, on_cores, row
from stages import analysis, signal_events

from jetquench.core.learning import TABLE_3, Lstm, Particles
from jetquench.models.blocks import BLOCK_JETS, Block
from jetquench.models.data import JetDataset
from jetquench.models.examples import FoldData, Weighting
from jetquench.models.networks import build
from jetquench.models.training import fit

STAND_IN = {
    "DASK_DISTRIBUTED__WORKER__PRELOAD": repr([str(Path(__file__).with_name("stand_in.py"))])
}
STREAMED_BLOCKS = 3
SUBMITTER = """
import resource, time
from jetquench.jobs import run
tasks = run("analysis.yaml", until="select", overrides=["chunk_size=1"]).tasks_run
print(tasks, time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def prepared(folder, files, work, **settings):
    analysis(folder, files)
    given = json.loads((folder / "analysis.yaml").read_text())
    reuse = {"reuse": [str(work / "whole/out")]}
    (folder / "analysis.yaml").write_text(json.dumps(given | reuse | settings))
    return folder


def submitter(files, work):
    """A task for each event in `reconstruct`, and another in `select`. Its time is all the CPU time
    of the process: starting, planning, Dask's scheduler, the store, and showing the results."""
    folder = prepared(work / "submitter", files, work, levels="gen")
    of_command(JETQUENCH, "run", "--until", "simulate", cwd=folder)
    printed = subprocess.check_output(
        [sys.executable, "-c", SUBMITTER], cwd=folder, env=os.environ | STAND_IN
    )
    tasks, seconds, peak = map(float, printed.split())
    cost = Cost(seconds / tasks, 1024 * peak)
    row("The submitting process, for each task", f"{tasks:,.0f} tasks", cost)
    shutil.rmtree(folder)


def memory(files, work, most_jets):
    """Each stage gets new workers, so that its peak is its own."""
    events, env = signal_events(work / "whole"), STAND_IN | {"REAL_RUN": str(work / "whole/out")}
    for chunks in (most_jets // 10_000, most_jets // 1000):
        size = max(int(0.78 * events / chunks), 1)  # So many of a chunk's jets pass the cuts.
        folder = prepared(
            work / "memory",
            files,
            work,
            levels="reco",
            chunk_size=size,
            replicas=1,
            models=["lstm", "particles"],
            training={"folds": 2, "networks": 1},
            lstm={"epochs": 2},
            particles={"epochs": 1},
        )

        def timed(*arguments, folder=folder):
            return of_command(JETQUENCH, *arguments, cwd=folder, env=os.environ | env)

        with on_cores(2):
            timed("run", "--until", "reconstruct")
            stages = ("calibrate", "select", "train", "observe", "audit")
            costs = {f"`{stage}`": timed("run", "--until", stage) for stage in stages}
            cutflow = json.loads((folder / "out/metrics.json").read_text())["cutflow"]["reco"]
            jets = sum(steps["wide"]["count"] for steps in cutflow.values())
            for what, cost in costs.items():
                row(what, f"{jets:,} jets", cost)
            for name in ("jets", "sequences"):
                shutil.rmtree(folder / "out" / name)
            inputs = [*files["vacuum"], *files["medium"]]
            cost = timed("predict", "out", *inputs, "--set", f"chunk_size={size}")
            scored = pq.read_metadata(folder / "scores.parquet").num_rows
            row("`predict`", f"{scored:,} jets", cost)
        shutil.rmtree(folder)


def streaming(files, work):
    """The same training from blocks on disk, and with all the jets in memory."""
    torch.set_num_threads(1)
    sequences = sorted((work / "whole/out/sequences/reco").iterdir())
    for settings in (Lstm().completed(TABLE_3["reco"]), Particles(epochs=3, targets=[])):
        inputs, is_lstm = build(settings).inputs, isinstance(settings, Lstm)
        real, size = JetDataset.read(sequences, inputs, "learning"), BLOCK_JETS[not is_lstm]
        draws = np.random.default_rng(0).integers(len(real), size=(STREAMED_BLOCKS, size))
        blocks = [Block.write(real.take(rows), work / f"block{k}") for k, rows in enumerate(draws)]
        seconds = []
        for given in (blocks, [in_memory(JetDataset.joined([own.jets() for own in blocks]))]):
            with on_cores(1):
                start = time.perf_counter()
                data = FoldData(given, 0, 0.1, 0, Weighting(not is_lstm, not is_lstm))
                fit(build(settings), settings, data)
                seconds.append(time.perf_counter() - start)
        what = f"Training `{'lstm' if is_lstm else 'particles'}` from disk"
        row(what, f"{draws.size:,} jets, 1 core", Cost(seconds[0]), "all in memory", seconds[1])
