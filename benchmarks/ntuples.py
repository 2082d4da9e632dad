"""The same candidates as a Delphes file, a HiForest and a table of tracks, and large files."""

import itertools
import json
import shutil

import awkward as ak
import numpy as np
import uproot
from helpers import DEMO_DATA, JETQUENCH
from measure import middle, of_call, of_command, on_cores, row

from jetquench.core.arrays import flat, with_columns
from jetquench.core.reading import Reading
from jetquench.sim import read_events
from jetquench.sim.hiforest_writer import write_hiforest
from jetquench.sim.readers.formats import reader_for
from jetquench.sim.writers import write_delphes

BATCH_EVENTS, COMPARED_BATCHES = 200, 10
BASKET_ROWS = 100_000
TURNS = 5
TABLE_LAYOUT = {
    "events": {"number": "event"},
    "candidates": {
        "group_by": "event",
        "pt": "pt",
        "eta": "eta",
        "phi": "phi",
        "type": "kind",
        "types": {0: "charged", 1: "photon", 2: "neutral_hadron"},
    },
}


def collisions():
    """Yield the demo's jets on its background without end. Noise makes every event a new one."""
    signal, background = (
        read_events(DEMO_DATA / f"{name}.root").candidates for name in ("medium", "background")
    )
    rng = np.random.default_rng(0)
    for start in itertools.count(0, BATCH_EVENTS):
        numbers = start + np.arange(BATCH_EVENTS)
        parts = [part[numbers % len(part)] for part in (signal, background)]
        candidates = ak.to_packed(ak.concatenate(parts, axis=1))
        counts = ak.num(candidates)
        for name in ("pt", "eta", "phi"):
            noise = 1 + 1e-3 * rng.random(ak.sum(counts), np.float32)
            candidates[name] = candidates[name] * ak.unflatten(noise, counts)
        yield ak.Array({"event": numbers, "candidates": candidates})


def write_table(path, batches):
    types = {"event": "int64", "pt": "float32", "eta": "float32", "phi": "float32", "kind": "int8"}
    with uproot.recreate(path, compression=uproot.ZSTD(1)) as file:
        tree = file.mktree("tracks", types)
        for events in batches:
            rows = {name: flat(events.candidates[name]) for name in types if name != "event"}
            rows["event"] = np.repeat(events.event.to_numpy(), ak.num(events.candidates))
            for start in range(0, len(rows["pt"]), BASKET_ROWS):
                tree.extend({name: v[start : start + BASKET_ROWS] for name, v in rows.items()})


NTUPLES = {"HiForest": (write_hiforest, "hiforest"), "table of tracks": (write_table, TABLE_LAYOUT)}


def reconstruct(path, layout):
    sample = {"files": str(path), "layout": layout}
    settings = {"samples": {"data": sample}, "embedding": "none", "levels": "reco"}
    (path.parent / "analysis.yaml").write_text(json.dumps(settings))
    shutil.rmtree(path.parent / "out", ignore_errors=True)
    return of_command(JETQUENCH, "run", "--until", "reconstruct", "--workers", 1, cwd=path.parent)


def read(path, layout):
    for _ in reader_for(path, Reading.checked({"layout": layout})).batches():
        pass


def ntuples(files, work, gigabytes):
    (folder := work / "ntuples").mkdir(exist_ok=True)
    with on_cores(1):
        against_delphes(folder)
        for name, size in itertools.product(NTUPLES, (gigabytes / 10, gigabytes)):
            large_file(folder / "large.root", name, size)


def against_delphes(folder):
    batches = list(itertools.islice(collisions(), COMPARED_BATCHES))
    events, path = ak.concatenate(batches), folder / "delphes.root"
    header = {"weight": np.ones(len(events)), "event_id": np.arange(len(events), dtype="u8") + 1}
    write_delphes(path, with_columns(events, header))
    reconstruct(path, None)  # The first run may have to compile the kernels.
    delphes, reading = path, of_call(read, path, None).seconds
    for name, (write, layout) in NTUPLES.items():
        write(path := folder / f"{write.__name__}.root", batches)
        given = f"{len(events):,} events, {name}, 1 core"
        row("Reading an ntuple", given, of_call(read, path, layout), "a Delphes file", reading)
        # The two differ by less than single timings do, so they take turns.
        turns = [(reconstruct(path, layout), reconstruct(delphes, None)) for _ in range(TURNS)]
        own, peer = (middle(costs) for costs in zip(*turns, strict=True))
        row("`run --until reconstruct`", given, own, "a Delphes file", peer.seconds)


def large_file(path, name, gigabytes):
    write, layout = NTUPLES[name]
    write(path, itertools.takewhile(lambda _: path.stat().st_size < gigabytes * 1e9, collisions()))
    given = f"{path.stat().st_size / 1e9:.2g} GB, {name}, 1 core"
    row("`run --until reconstruct`", given, reconstruct(path, layout))
    path.unlink()
