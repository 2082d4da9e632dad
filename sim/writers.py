"""Writing the event record: as particle parquet, as HepMC3 for Delphes, and as a Delphes file."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core import delphes_layout as layout
from ..core.arrays import flat, jagged, offsets_of
from ..core.events import own_columns
from ..core.files import with_folder
from ..core.kinematics import Momenta
from ..core.physics import Collections
from ..core.schema import CANDIDATE_TYPES, HOLE, PARTICLE_TYPES, THERMAL, VERSIONS
from ..core.tables import table_writer
from .readers.entries import no_events

BASKET_EVENTS = 500


def write_parquet(path: Path, batches: Iterable[ak.Array]) -> None:
    """Each batch becomes a row group."""
    tables = map(_particle_table, filter(len, batches))
    first = next(tables, None) or _particle_table(no_events())
    with table_writer(path, first.schema, "events") as writer:
        for table in filter(len, itertools.chain([first], tables)):
            writer.write_table(table)


def _particle_table(events: ak.Array) -> pa.Table:
    offsets = offsets_of(events.particles).astype(np.int32)
    columns = {
        name: ak.to_numpy(events[name]) for name in ["event", "weight", *own_columns(events)]
    }
    lists = {
        name: pa.ListArray.from_arrays(offsets, flat(events.particles[name]).astype(kind))
        for name, kind in PARTICLE_TYPES.items()
    }
    return pa.table(columns | lists)


def write_hepmc(path: Path, batches: Iterable[ak.Array]) -> None:
    """Momenta are written in single precision, and thermal momenta as holes."""
    with path.open("wb") as file:
        file.write(b"HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\n")
        for events in batches:
            lines, offsets = _particle_lines(events.particles), offsets_of(events.particles)
            ends = np.frombuffer(lines.buffers()[1], np.int32)[offsets].tolist()
            text = memoryview(lines.buffers()[2] or b"")
            headers = zip(events.event.tolist(), events.weight.tolist(), strict=True)
            for i, (number, weight) in enumerate(headers):
                # Delphes takes an event as whole when it has seen a particle from "vertex 0".
                count = offsets[i + 1] - offsets[i]
                file.write(f"E {number} 0 {count}\nU GEV MM\nW {weight!r}\n".encode())
                file.write(text[ends[i] : ends[i + 1]])
        file.write(b"HepMC::Asciiv3-END_EVENT_LISTING\n")


def _particle_lines(particles: ak.Array) -> pa.Array:
    momenta = Momenta.of(particles)
    fields = [
        flat(ak.local_index(particles, axis=1)) + 1,
        flat(particles.pdg_id),
        *momenta.cartesian().astype(np.float32),
        momenta.mass.astype(np.float32),
    ]
    index, *rest = (pc.cast(pa.array(field), pa.string()) for field in fields)
    status = pc.if_else(flat(particles.status) == THERMAL, f"{HOLE}\n", "1\n")
    return pc.binary_join_element_wise("P", index, "0", *rest, status, " ")


def write_delphes(path: Path, events: ak.Array, compression: Any = None) -> None:
    """Write under the stock cards' names, in the layout that coffea's `DelphesSchema` reads."""
    import uproot  # It is slow to import, and other formats do not need it.

    header = {layout.NUMBER: "event", layout.WEIGHT: "weight", layout.IDENTITY: "event_id"}
    header |= {layout.OWN_COLUMN + name: name for name in own_columns(events)}
    columns = {branch: ak.to_numpy(events[name]) for branch, name in header.items()}
    groups = {"Event": jagged(np.arange(len(events) + 1), columns)}
    if "particles" in events.fields:
        groups["Particle"] = _collection("particles", events.particles)
    for role, kind in layout.FLOW_KINDS.items() if "candidates" in events.fields else ():
        candidates = events.candidates[events.candidates.kind == kind]
        groups[getattr(Collections(), role)] = _collection(role, candidates)
    with (
        with_folder(path).open("w+b") as stream,
        uproot.recreate(stream, compression=compression or uproot.ZSTD(3)) as file,
    ):
        file[layout.VERSION_KEY] = str(VERSIONS["delphes"])
        tree = file.mktree(
            layout.TREE,
            {name: group.type.content for name, group in groups.items()},
            counter_name=lambda name: f"{name}_size",
            field_name=lambda _, name: name,
        )
        for start in range(0, len(events), BASKET_EVENTS):
            tree.extend({name: g[start : start + BASKET_EVENTS] for name, g in groups.items()})


def _collection(role: str, lists: ak.Array) -> ak.Array:
    leaves = layout.LEAVES[role] | ({"pdg_id": "PID"} if role == "tracks" else {})
    types = PARTICLE_TYPES | CANDIDATE_TYPES
    columns = {leaf: flat(lists[name]).astype(types[name]) for name, leaf in leaves.items()}
    if role == "tracks":  # `DelphesSchema` needs it. Candidates are taken as massless.
        columns["Mass"] = np.zeros_like(columns["PT"])
    named = {layout.branch_name(Collections(), role, leaf): c for leaf, c in columns.items()}
    return jagged(offsets_of(lists), named)
