"""Reading and writing Delphes ROOT files, with only the branches that jetquench uses."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from ..core import delphes_layout as layout
from ..core.errors import BrokenFile, InputError
from ..core.files import fresh
from ..core.formats import opened
from ..core.kinematics import Array
from ..core.lists import Lists
from ..core.physics import Collections, Level
from ..core.schema import MAX_PARTICLES, PARTICLE_TYPES, THERMAL, VERSIONS, check_version
from .events import (
    BATCH_PARTICLES,
    Events,
    checked,
    checked_weights,
    final_state,
    too_many_particles,
)

VERSION_KEY = "jetquench_format_version"
BASKET_EVENTS = 500
Flow = dict[str, Lists]  # Particle-flow candidates, by their role in `Collections`.


@dataclass(frozen=True)
class Detected:
    events: Events  # Its lists are empty if the file has no generator particles.
    flow: Flow
    identity: Array | None = None


@contextmanager
def delphes_tree(path: str) -> Iterator[Any]:
    with opened(path) as stream, uproot.open(stream, array_cache=None) as file:
        if file.file.fEND > stream.seek(0, os.SEEK_END):
            raise BrokenFile(f"{path}: the ROOT file is cut short")
        if layout.TREE not in file:
            held = ", ".join(file.keys(cycle=False)[:5]) or "nothing"
            raise BrokenFile(f"{path}: the ROOT file has no '{layout.TREE}' tree; it holds {held}")
        if VERSION_KEY in file:
            check_version("delphes", int(file[VERSION_KEY]), path)
        yield file[layout.TREE]


def levels_of(path: str, collections: Collections) -> list[Level]:
    with delphes_tree(path) as tree:
        levels = layout.levels_in(set(tree.keys()), collections)
        if tree.num_entries and not levels:
            names = [name for name in tree.keys(recursive=False) if not name.endswith("_size")]
            raise InputError(
                f"{path}: has neither '{collections.particles}' nor the three particle-flow "
                f"collections, but {', '.join(names)}. Name them in detector.collections"
            )
        return levels


def stream_delphes(path: str, collections: Collections) -> Iterator[Detected]:
    with delphes_tree(path) as tree:
        names = set(tree.keys())
        levels = layout.levels_in(names, collections)
        roles = ["particles"] * ("gen" in levels) + [*layout.FLOW_KINDS] * ("reco" in levels)
        if not (roles and tree.num_entries):
            return
        stored_bytes = tree[layout.branches(collections, roles[0])["pt"]].uncompressed_bytes
        per_event = stored_bytes / 4 / tree.num_entries
        if per_event > 10 * MAX_PARTICLES:  # With their history, which does not count.
            raise too_many_particles(path)
        step = int(2 * BATCH_PARTICLES / max(per_event, 100)) + 1
        for start in range(0, tree.num_entries, step):
            rows = range(start, min(start + step, tree.num_entries))
            yield _read_rows(tree, names, collections, roles, path, rows)


def _read_rows(
    tree: Any, names: set[str], collections: Collections, roles: list[str], path: str, rows: range
) -> Detected:
    def branch(name: str) -> ak.Array:
        return tree[name].array(entry_start=rows.start, entry_stop=rows.stop)

    found = {role: layout.read_collection(branch, collections, role) for role in roles}
    shows_recoils = False
    if (listed := found.pop("particles", None)) is None:
        particles = Lists.from_counts(np.zeros(len(rows), int), Events.join([]).particles.columns)
    else:
        dummy = layout.is_dummy(listed)
        shows_recoils = bool(dummy.any())
        centres = (listed["status"] == THERMAL) & listed.repeat(listed.sum(dummy) > 0)
        particles = final_state(listed, listed["status"], dummy, centres)
    number, weight, identity = layout.read_header(branch, names, rows)
    weight = checked_weights(weight, path, rows.start)
    events = Events(number, weight, checked(particles, path, rows.start), shows_recoils)
    flow = {role: checked(lists, path, rows.start) for role, lists in found.items()}
    return Detected(events, flow, identity)


def write_delphes(path: Path, detected: Detected, compression: Any = None) -> None:
    """Write under the stock cards' names, in the layout that coffea's `DelphesSchema` reads."""
    events = detected.events
    header = {layout.NUMBER: events.number, layout.WEIGHT: events.weight}
    if detected.identity is not None:
        header[layout.IDENTITY] = detected.identity
    groups = [Lists(np.arange(len(events) + 1), header)]
    for role, lists in {"particles": events.particles, **detected.flow}.items():
        names = layout.branches(Collections(), role)
        columns = {names[name]: lists[name].astype(PARTICLE_TYPES[name]) for name in names}
        groups.append(Lists(lists.offsets, columns))
    arrays = {next(iter(group.columns)).split("/")[0]: group.to_awkward() for group in groups}
    with (
        fresh(path).open("w+b") as stream,
        uproot.recreate(stream, compression=compression or uproot.ZSTD(1)) as file,
    ):
        file[VERSION_KEY] = str(VERSIONS["delphes"])
        tree = file.mktree(
            layout.TREE,
            {name: array.type.content for name, array in arrays.items()},
            counter_name=lambda name: f"{name}_size",
            field_name=lambda _, name: name,
        )
        for start in range(0, len(events), BASKET_EVENTS):
            rows = slice(start, start + BASKET_EVENTS)
            tree.extend({name: array[rows] for name, array in arrays.items()})
