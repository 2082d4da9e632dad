"""Make the demo's Delphes files with jetquench's own `simulate`. Needs Delphes on PATH.

    python scripts/make_demo_data.py VACUUM.parquet MEDIUM.parquet BACKGROUND.parquet

jobs/demo_data/README.md says which events the shipped files were made from.
"""

import json
import sys
import tempfile
from pathlib import Path

import awkward as ak
import pyarrow.parquet as pq
import uproot

from jetquench.jobs import run
from jetquench.sim import read_events
from jetquench.sim.writers import write_delphes

EVENTS = {"vacuum": 1900, "medium": 1900, "background": 24}
TARGET = Path(__file__).parents[1] / "jobs/demo_data"

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for (role, events), source in zip(EVENTS.items(), sys.argv[1:], strict=True):
        pq.write_table(pq.read_table(source)[:events], folder / f"{role}.parquet")
    samples = {role: {"files": f"{role}.parquet"} for role in ("vacuum", "medium")}
    config = {
        "samples": samples,
        "background": {"files": "background.parquet"},
        "levels": ["gen", "reco"],
    }
    (folder / "analysis.yaml").write_text(json.dumps(config))
    run(folder / "analysis.yaml", until="simulate")
    for role in EVENTS:
        files = sorted(folder.glob(f"out/delphes/**/{role}/*.root"))
        whole = ak.concatenate(list(map(read_events, files)))
        write_delphes(TARGET / f"{role}.root", whole, uproot.LZMA(9))
