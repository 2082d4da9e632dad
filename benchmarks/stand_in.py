"""A Dask worker's preload, with which `reconstruct` copies real jets under new identities.

It makes runs of millions of jets, or of 50,000 tasks, possible on two cores. Nothing changes in the
submitting process, or in the later stages. With no jets to copy, `select` only writes a file too.
"""

import functools
import os
from pathlib import Path

import numpy as np

from jetquench.core.arrays import numbers, with_columns
from jetquench.core.identity import derive
from jetquench.core.tables import read_table, write_table
from jetquench.jobs.stages.reconstruct import ReconstructChunk
from jetquench.jobs.stages.select import SelectJets

JETS = 1000  # For each chunk, as at the default chunk_size.
REAL_RUN = os.environ.get("REAL_RUN")  # The output folder whose jets are copied.


@functools.cache
def real(folder, level, sample):
    files = Path(REAL_RUN, folder, level).glob(f"{sample.replace('input', 'medium')}/*")
    return read_table(max(files, key=lambda file: file.stat().st_size), "jets")


def copy_jets(task, output):
    for level in task.stored_levels:
        for folder in ("jets", "photons"):
            rows = real(folder, level, task.sample)
            rows = rows[np.arange(JETS) % len(rows)]
            identity = derive(
                numbers(rows.event_id) + np.uint64(int(output.key[:15], 16)), np.arange(JETS)
            )
            path = output.part(folder, level, task.sample)
            write_table(path, with_columns(rows, {"event_id": identity}), "jets", level=level)


def write_stubs(task, output):
    for level in task.stored_levels:
        for folder in ("jets", "photons"):
            output.part(folder, level, task.sample).write_text(folder + level + output.key)


def select_nothing(task, output):
    output.part("sequences", task.level).write_text(output.key)
    steps = ["events", "photon", "jet", "jet_eta", "back_to_back", "learning", "classification"]
    cutflow = {step: {"count": 1, "weight": 1.0} for step in steps}
    return {"cutflow": cutflow, "jets": 1, "squared_weights": 1.0, "event_weights": [1.0]}


if REAL_RUN:
    ReconstructChunk.run = copy_jets
else:
    ReconstructChunk.run, SelectJets.run = write_stubs, select_nothing
