"""What a file holds. One pass reads all of it, so that a broken file is found before any work."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import awkward as ak
import numpy as np
import xxhash

from ..core.arrays import Array, flat
from ..core.coverage import SoftProfile
from ..core.events import HEADER, IDENTIFIED, LISTS, centrality_of, levels_of, own_columns
from ..core.files import digest
from ..core.physics import Level
from ..core.reading import Reading
from ..core.schema import CANDIDATE_TYPES, CHARGED, FINAL, MAX_SIGNAL_RHO, PARTICLE_TYPES
from .contents import Contents
from .readers.base import Reader
from .readers.formats import reader_for


class FileSummary:
    """Keeps running totals, and a fingerprint that ignores compression, format and batching."""

    def __init__(self) -> None:
        self.events = self.particles = self.thermal = self.candidates = 0
        self.sum_pt = self.sum_weights = 0.0
        self.columns: list[str] = []
        self.profiles: dict[Level, SoftProfile] = {}
        self.tracks = SoftProfile()
        self.centrality: list[float] = []
        self.lightest, self.heaviest = np.inf, -np.inf
        self.hashes: dict[str, xxhash.xxh3_128] = {}

    def counting(self, batches: Iterable[ak.Array]) -> Iterator[ak.Array]:
        """Add each batch as it passes."""
        for events in batches:
            self.add(events)
            yield events

    def add(self, events: ak.Array) -> None:
        weight = ak.to_numpy(events.weight)
        self.events, self.columns = self.events + len(events), own_columns(events)
        self.sum_weights += float(np.abs(weight).sum())
        self.lightest = weight.min(initial=self.lightest)
        self.heaviest = weight.max(initial=self.heaviest)
        centrality = np.append(centrality_of(events), self.centrality)
        if np.isfinite(centrality).any():
            self.centrality = [float(np.nanmin(centrality)), float(np.nanmax(centrality))]
        if IDENTIFIED in events.fields:
            self._hash(IDENTIFIED, flat(events[IDENTIFIED].pt))
        for name in (*HEADER, *self.columns):
            self._hash(name, ak.to_numpy(events[name]))
        for level in levels_of(events):
            self._add_lists(level, events[LISTS[level]])

    def _add_lists(self, level: Level, lists: ak.Array) -> None:
        types = PARTICLE_TYPES if level == "gen" else CANDIDATE_TYPES
        columns = {name: flat(lists[name]) for name in types}
        self._hash(level, ak.to_numpy(ak.num(lists)))
        for name, kind in types.items():
            self._hash(f"{level} {name}", columns[name].astype(kind, copy=False))
        pt = columns["pt"]
        if level == "gen":
            final = columns["status"] == FINAL
            self.particles += int(final.sum())
            self.thermal += int((~final).sum())
            self.sum_pt += float(pt[final].sum(dtype=np.float64))
            pt = np.where(final, pt, -pt)
        else:
            self.candidates += len(pt)
            charged = columns["kind"] == CHARGED
            self.tracks.add(len(lists), *(columns[name][charged] for name in ("pt", "eta", "phi")))
        self.profiles.setdefault(level, SoftProfile()).add(
            len(lists), pt, columns["eta"], columns["phi"]
        )

    def _hash(self, name: str, column: Array) -> None:
        if len(column):
            self.hashes.setdefault(name, xxhash.xxh3_128()).update(column.tobytes())

    @property
    def fingerprint(self) -> str:
        return digest({name: state.hexdigest() for name, state in self.hashes.items()})

    @property
    def max_eta(self) -> dict[str, float]:
        edges: dict[str, float] = {level: p.max_eta for level, p in self.profiles.items()}
        return edges | {"tracks": self.tracks.max_eta}

    def contents(self, reader: Reader) -> Contents:
        # A card that merges pile-up puts a background into the particle flow alone.
        soft_density = max((p.density for p in self.profiles.values()), default=0.0)
        # An experiment gives a centrality to heavy-ion events alone, however peripheral.
        is_heavy_ion_data = (
            reader.has_passed_detector and reader.format != "delphes" and bool(self.centrality)
        )
        return {
            "format": reader.format,
            "events": self.events,
            "particles": self.particles,
            "thermal": self.thermal,
            "candidates": self.candidates,
            "sum_pt": self.sum_pt,
            "levels": list(self.profiles),
            "has_passed_detector": reader.has_passed_detector,
            "shows_recoils": reader.shows_recoils,
            "has_particles": self.particles + self.candidates > 0,
            "columns": self.columns,
            "is_unweighted": bool(self.lightest == self.heaviest == 1),
            "mean_weight": self.sum_weights / max(self.events, 1),
            "lightest_weight": float(self.lightest) if self.events else 0.0,
            "soft_density": soft_density,
            "holds_background": soft_density > MAX_SIGNAL_RHO or is_heavy_ion_data,
            "centrality": self.centrality,
            "max_eta": self.max_eta,
            "covers_all_phi": all(profile.covers_all_phi for profile in self.profiles.values()),
            "fingerprint": self.fingerprint,
            "notes": reader.notes,
        }


def inspect_file(
    path: str | os.PathLike[str], collections: Mapping[str, str] | None = None, **options: Any
) -> dict[str, Any]:
    """Read a file to its end, a batch at a time, and say what it holds.

    Args:
        path: A file or URL, in any of the formats that jetquench reads.
        collections: The names of renamed Delphes branches, as in `detector.collections`.
        options: A sample's settings for reading, such as `statuses`.

    Returns:
        A dict. It has the `format`; the numbers of `events`, final `particles`, `thermal` momenta
        and the detector's `candidates`; the particles' `sum_pt` in GeV; the lowest and the highest
        `centrality`; the file's own `columns`; and in `use`, what the file is good for.
    """
    reader, summary = (
        reader_for(path, Reading.checked({"collections": collections, **options})),
        FileSummary(),
    )
    for events in reader.batches():
        summary.add(events)
    contents = summary.contents(reader)
    return {**contents, "use": _use(contents)}


def _use(contents: Contents) -> str:
    if not contents["events"]:
        return "nothing: it has no events"
    if not contents["has_particles"]:
        return "nothing: its events have no final particles"
    if contents["shows_recoils"] and (contents["has_passed_detector"] or not contents["thermal"]):
        return "only with thermal.subtract: false, since its JEWEL recoils cannot be subtracted"
    if contents["levels"] == ["reco"] and contents["format"] != "delphes":
        if contents["holds_background"]:
            return "a sample with `data: AA`, or a background, at reco"
        return "a sample with `data: pp`, at reco"
    role = "a sample"
    if contents["holds_background"]:
        role = "a background, or a sample with embedding: none"
    if not contents["has_passed_detector"]:
        return f"{role}, at gen, and through Delphes at reco"
    levels = {
        ("gen",): "at gen only: it has no particle flow",
        ("reco",): "at reco only, uncalibrated: it has no generator particles",
        ("gen", "reco"): "at gen and reco",
    }
    return f"{role}, {levels[tuple(contents['levels'])]}"
