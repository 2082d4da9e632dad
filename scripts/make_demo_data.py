"""Make the demo's Delphes files with jetquench's own `simulate`. Needs Delphes on PATH.

    python scripts/make_demo_data.py VACUUM.parquet MEDIUM.parquet BACKGROUND.parquet

jobs/demo_data/README.md says which events the shipped files were made from. Files that are there
already are left as they are.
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

TARGET = Path(__file__).parents[1] / "jobs/demo_data"
VACUUM, MEDIUM, BACKGROUND = sys.argv[1:]
EVENTS = {
    "vacuum": (VACUUM, 0, 1900),
    "medium": (MEDIUM, 0, 1900),
    "background": (BACKGROUND, 0, 24),
    "mock_vacuum": (VACUUM, 1900, 2400),
    "mock_medium": (MEDIUM, 1900, 2707),
    "mock_pp": (VACUUM, 2400, 3300),
}

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    for role, (source, start, stop) in EVENTS.items():
        pq.write_table(pq.read_table(source)[start:stop], folder / f"{role}.parquet")
    config = {
        "samples": {role: {"files": f"{role}.parquet"} for role in EVENTS if role != "background"},
        "background": {"files": "background.parquet"},
        "levels": ["gen", "reco"],
    }
    (folder / "analysis.yaml").write_text(json.dumps(config))
    run(folder / "analysis.yaml", until="simulate")
    for role in EVENTS:
        files = sorted(folder.glob(f"out/delphes/**/{role}/*.root"))
        whole = ak.concatenate(list(map(read_events, files)))
        if role.startswith("mock"):  # Like data, they need no generator particles.
            whole = ak.without_field(whole, "particles")
        if not (TARGET / f"{role}.root").exists():
            write_delphes(TARGET / f"{role}.root", whole, uproot.LZMA(9))
