"""Print the rows of docs/performance.md. Needs Linux, Delphes and g++, and a quiet machine."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # For the C++ reference.

import functions
import measure
import ntuples
import scale
import stages
import training
import uses

PARTS = {
    "kernels": functions.kernels,
    "readers": functions.readers,
    "heavy": stages.heavy_stages,
    "run": stages.whole_run,
    "commands": uses.commands,
    "functions": uses.functions,
    "submitter": scale.submitter,
    "streaming": scale.streaming,
    "memory": lambda files, work: scale.memory(files, work, arguments.jets),
    "ntuples": lambda files, work: ntuples.ntuples(files, work, arguments.ntuple_gb),
    "epoch": training.epoch,
    "search": training.search,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--data",
    type=Path,
    default=Path(__file__).parents[1] / "tests/data",
    help="holds vacuum*, medium*, background* and hydjet* parquet; by default the tests' events",
)
parser.add_argument(
    "--only", nargs="+", choices=PARTS, default=PARTS, help="those after run need its output"
)
parser.add_argument("--work", type=Path, help="keep the outputs in this new folder")
parser.add_argument("--ntuple-gb", type=float, default=1, help="the size of the large ntuples")
parser.add_argument("--jets", type=int, default=3_000_000, help="in the large run of `memory`")
arguments = parser.parse_args()

data = arguments.data.absolute()
files = {
    name: sorted([*data.glob(f"{name}*.parquet"), *data.glob(f"{name}/*.parquet")])
    for name in ("vacuum", "medium", "background", "hydjet")
}
with tempfile.TemporaryDirectory() as temporary:
    (work := (arguments.work or Path(temporary)).absolute()).mkdir(exist_ok=True)
    stages.warm_up(work)
    measure.header()
    for name in arguments.only:
        PARTS[name](files, work)
