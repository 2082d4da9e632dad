"""What a file holds. One pass reads all of it, so that a broken file is found before any work."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import xxhash

from ..core.files import digest
from ..core.formats import format_of
from ..core.kinematics import Array
from ..core.physics import Collections
from ..core.schema import FINAL, MAX_SIGNAL_RHO, PARTICLE_TYPES
from .events import Events
from .reading import stream_events

CENTRAL_ETA, SOFT_PT = 2.5, 2.0


class Census:
    """Running totals, and a fingerprint that ignores compression, line endings and batching."""

    def __init__(self) -> None:
        self.events = self.particles = self.thermal = 0
        self.sum_pt = self.soft_pt = self.soft_flow_pt = 0.0
        self.lightest, self.heaviest = np.inf, -np.inf
        self.shows_recoils = False
        self.hashes: dict[str, xxhash.xxh3_128] = {}

    def count(self, batches: Iterable[Events]) -> Iterator[Events]:
        for events in batches:
            self.add(events)
            yield events

    def add(self, events: Events) -> None:
        particles = events.particles
        final = particles["status"] == FINAL
        self.events += len(events)
        self.particles += int(final.sum())
        self.thermal += int((~final).sum())
        self.sum_pt += float(particles["pt"][final].sum(dtype=np.float64))
        self.soft_pt += _soft_pt(particles["pt"] * np.where(final, 1, -1), particles["eta"])
        self.lightest = events.weight.min(initial=self.lightest)
        self.heaviest = events.weight.max(initial=self.heaviest)
        self.shows_recoils |= events.shows_recoils
        self.hash(number=events.number, weight=events.weight, counts=particles.counts)
        self.hash(**{name: particles[name].astype(kind) for name, kind in PARTICLE_TYPES.items()})

    def hash(self, **columns: Array) -> None:
        for name, column in columns.items():
            if len(column):
                self.hashes.setdefault(name, xxhash.xxh3_128()).update(column.tobytes())

    def summary(self) -> dict[str, Any]:
        # A card that merges pile-up puts a background into the particle flow alone.
        soft_pt = max(self.soft_pt, self.soft_flow_pt)
        soft_density = soft_pt / max(self.events, 1) / (4 * np.pi * CENTRAL_ETA)
        return {
            "events": self.events,
            "particles": self.particles,
            "thermal": self.thermal,
            "sum_pt": self.sum_pt,
            "shows_recoils": self.shows_recoils,
            "weighted": bool(self.heaviest > self.lightest),
            "holds_background": soft_density > MAX_SIGNAL_RHO,
            "fingerprint": digest({name: h.hexdigest() for name, h in self.hashes.items()}),
        }


def _soft_pt(pt: Array, eta: Array) -> float:
    return float(pt[(np.abs(pt) < SOFT_PT) & (np.abs(eta) < CENTRAL_ETA)].sum(dtype=np.float64))


def inspect_delphes(path: str, collections: Collections) -> dict[str, Any]:
    from .delphes_files import levels_of, stream_delphes  # uproot is slow to import.

    census, levels = Census(), levels_of(path, collections)
    for batch in stream_delphes(path, collections):
        census.add(batch.events)
        if batch.identity is not None:
            census.hash(identity=batch.identity)
        for role, lists in batch.flow.items():
            census.hash(**{f"{role} {name}": column for name, column in lists.columns.items()})
            census.hash(**{role: lists.counts})
            census.soft_flow_pt += _soft_pt(lists["pt"], lists["eta"])
    return {"format": "delphes", **census.summary(), "levels": levels}


def inspect_file(
    path: str | os.PathLike[str], collections: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """`format`, `events`, `particles`, `thermal`, `sum_pt`, and in `use`, what it is good for."""
    path, names = os.fspath(path), Collections.checked(collections, "collections")
    if (kind := format_of(path)) == "delphes":
        found = inspect_delphes(path, names)
    else:
        census = Census()
        for events in stream_events(path):
            census.add(events)
        found = {"format": kind, **census.summary()}
    return found | {"use": _use(found)}


def _use(found: dict[str, Any]) -> str:
    if not found["events"]:
        return "nothing: it has no events"
    if found["shows_recoils"] and (found["format"] == "delphes" or not found["thermal"]):
        return "only with thermal.subtract: false, since its JEWEL recoils cannot be subtracted"
    role = (
        "a background, or a sample with embedding: none"
        if found["holds_background"]
        else "a sample"
    )
    levels = {
        (): "at gen, and through Delphes at reco",
        ("gen",): "at gen only: it has no particle flow",
        ("reco",): "at reco only, uncalibrated: it has no generator particles",
        ("gen", "reco"): "at gen and reco",
    }
    return f"{role}, {levels[tuple(found.get('levels', ()))]}"
