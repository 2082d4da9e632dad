"""Events, analyses and commands that several test files use."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyhepmc

from jetquench.core.files import file_digest
from jetquench.sim import read_events, subtract_thermal
from jetquench.sim.writers import write_hepmc

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests/data"
DEMO_DATA = ROOT / "jobs/demo_data"
JETQUENCH = str(Path(sys.executable).with_name("jetquench"))
MOMENTUM = ["pt", "eta", "phi", "mass"]


def embedded(count, seed=0, signal=DATA / "medium.parquet", background=DATA / "background.parquet"):
    """Signal on background, in float64. Noise breaks the ties of the rounded values."""
    rng = np.random.default_rng(seed)
    hard = subtract_thermal(read_events(signal).particles[:count])[MOMENTUM]
    soft = read_events(background).particles[MOMENTUM]
    parts = [part[np.arange(count) % len(part)] for part in (hard, soft)]
    events = ak.values_astype(ak.concatenate(parts, axis=1), float)
    for name in ("pt", "eta", "phi"):
        noise = ak.unflatten(rng.uniform(0, 1e-4, ak.sum(ak.num(events))), ak.num(events))
        events[name] = events[name] + noise
    return events


def written_by_pyhepmc(path, format, unit=pyhepmc.Units.GEV):
    """Three events with beams, history, one event number, and the nominal weight second."""
    rng, info = np.random.default_rng(1), pyhepmc.GenRunInfo()
    info.weight_names = ["scale_up", "Default", "pdf"]
    with pyhepmc.open(path, "w", format=format) as file:
        for index in range(3):
            event, vertex = pyhepmc.GenEvent(), pyhepmc.GenVertex()
            event.run_info, event.event_number = info, 7
            event.weights = [9.0, 0.5 + index, -3.0]
            vertex.add_particle_in(pyhepmc.GenParticle((0, 0, 2510, 2510), 2212, 4))
            for status in [1, 2, 3, 4, 1, 62, 1]:
                momentum = rng.normal(0, 5, 3)
                vertex.add_particle_out(
                    pyhepmc.GenParticle(
                        (*momentum, np.hypot(np.linalg.norm(momentum), 0.14)), 211, status
                    )
                )
            vertex.add_particle_out(pyhepmc.GenParticle((0, 0, -90, 91), 2112, 1))
            event.add_vertex(vertex)
            event.set_units(unit, pyhepmc.Units.MM)
            file.write(event)
    return path


def small_analysis(folder, **changes):
    """240 events at gen, with a few epochs."""
    shutil.copytree(DATA, folder / "data", dirs_exist_ok=True)
    settings = {
        "samples": {
            "vacuum": {"label": 0, "files": "data/vacuum*.parquet"},
            "medium": {"label": 1, "files": "data/medium*.parquet"},
        },
        "background": {"files": "data/background.parquet"},
        "levels": "gen",
        "lstm": {"epochs": 2},
        "training": {"folds": 2, "networks": 1, "validation_share": 0.3},
        "figures": {"dpi": 50},
    }
    (folder / "analysis.yaml").write_text(json.dumps(settings | changes))
    return folder / "analysis.yaml"


def stock_card():
    return Path(shutil.which("DelphesHepMC3")).resolve().parents[1] / "cards/delphes_card_CMS.tcl"


def through_stock_delphes(folder, edit=str):
    write_hepmc(folder / "events.hepmc", [read_events(DATA / "vacuum.parquet")])
    (folder / "card.tcl").write_text(edit(stock_card().read_text()))
    subprocess.run(
        ["DelphesHepMC3", "card.tcl", "own.root", "events.hepmc"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    return {
        "samples": {"own": {"label": 0, "files": "own.root"}},
        "background": None,
        "levels": None,
    }


def cli(*arguments, cwd=None, **environment):
    return subprocess.run(
        [JETQUENCH, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=900,
    )


def rows(folder):
    """All the rows under a folder, in an order of their own."""
    table = pa.concat_tables(
        [pq.ParquetFile(file).read() for file in Path(folder).rglob("*.parquet")],
        promote_options="permissive",
    )
    keys = [
        name for name in ("event_id", "replica", "jet", "pt", "score") if name in table.column_names
    ]
    return table.sort_by([(key, "ascending") for key in keys]).combine_chunks()


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


def digests(folder):
    """Of each file that a user sees under a folder."""
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {str(path): file_digest(folder / path) for path in paths if path.parts[0][0] != "."}


def executable(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def particle(pt, eta=0.0, phi=0.0, pdg_id=211):
    return {"pt": float(pt), "eta": float(eta), "phi": float(phi), "mass": 0.0, "pdg_id": pdg_id}


def even_background(rho, max_eta=3.0):
    """A particle at the centre of each of the tiles whose median gives rho."""
    rows, columns = round(4 * max_eta), 13
    height, width = 2 * max_eta / rows, 2 * np.pi / columns
    return [
        particle(rho * height * width, (row + 0.5) * height - max_eta, (column + 0.5) * width)
        for row in range(rows)
        for column in range(columns)
    ]


def write_events(path, events, **columns):
    """Particle parquet, from a list of `particle`s for each event."""
    lists = {name: [[p[name] for p in event] for event in events] for name in particle(0)}
    pq.write_table(pa.table(lists | columns), path)
    return path


def in_memory(jets):
    """Training jets that stand in for a block on disk."""
    return SimpleNamespace(jets=lambda: jets, inputs=lambda: jets.inputs)
