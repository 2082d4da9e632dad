"""The coffea processor that turns events into jets.

It cuts loosely, and stores enough that no later setting needs the events again.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import awkward as ak
import hist
import numpy as np
from coffea.analysis_tools import PackedSelection
from coffea.processor import ProcessorABC, column_accumulator

from ..core.arrays import Array, flat, jagged, numbers, offsets_of, records, repeated, with_columns
from ..core.delphes_layout import DelphesBranches
from ..core.errors import InputError
from ..core.events import HEADER, levels_of, own_columns, visible
from ..core.identity import derive, uniform
from ..core.physics import Level, Reconstruction
from ..core.schema import CHARGED, MAX_SIGNAL_RHO, PHOTON
from .embedding import Background
from .isolation import without_isolated_leptons
from .jet_rows import jet_rows, listed_jets, matches
from .kernels.clustering import Clustering, cluster
from .kernels.subtraction import median_density, subtract
from .tags import TAGS

BATCH_PARTICLES = 2_000_000  # It bounds the memory, whatever the chunk size.
MATCH_PT_SHARE = 0.5  # Jets to match reach down to this share of the stored jets' threshold.
MAX_PHOTON_SHARE = 0.8  # In an event with no tag, a jet that is mostly one photon is no jet.


class Reconstructed(NamedTuple):
    events: ak.Array  # A row for every event, with its tag and its rho.
    jets: ak.Array  # A row for each stored jet.


class JetProcessor(ProcessorABC):
    """Overlays a background, subtracts it, and finds and declusters the jets.

    It takes NanoEvents of a Delphes file, with `DelphesSchema` or `BaseSchema`, or the result of
    `read_events`. For each dataset it gives:

    - `jets` and `events`: by level, a `column_accumulator` whose `value` is an awkward array.
    - `jet_pt` and `rho`: weighted histograms, with an axis for the level.
    """

    def __init__(
        self, settings: Reconstruction | None = None, background: Background | None = None
    ) -> None:
        self.settings = settings or Reconstruction()
        self.background = background
        self.tag = TAGS[self.settings.tag]

    def process(self, events: ak.Array) -> dict[str, Any]:
        metadata = getattr(events, "metadata", None) or events.attrs
        if not len(events):
            return {}
        if "event_id" not in events.fields:
            events = DelphesBranches.of_nanoevents(events, self.settings.collections).to_events()
        by_level = self.reconstruct(events, metadata.get("filename", "").rsplit("/")[-1])
        level_axis = hist.axis.StrCategory(self.settings.levels, name="level")
        jet_pt = hist.Hist(level_axis, hist.axis.Regular(60, 0, 600, name="pt"), storage="weight")
        rho = hist.Hist(level_axis, hist.axis.Regular(80, 0, 400, name="rho"), storage="weight")
        for level, (rows, jets) in by_level.items():
            jet_pt.fill(level, jets.pt, weight=jets.weight)
            rho.fill(level, rows.rho, weight=rows.weight)
        output = {
            "jets": {level: column_accumulator(found.jets) for level, found in by_level.items()},
            "events": {
                level: column_accumulator(found.events) for level, found in by_level.items()
            },
            "jet_pt": jet_pt,
            "rho": rho,
        }
        return {metadata.get("dataset", "events"): output}

    def postprocess(self, accumulator: Any) -> Any:
        return accumulator

    def reconstruct(self, events: ak.Array, source: str) -> dict[Level, Reconstructed]:
        """Reconstruct the event record, at those of the settings' levels that it has."""
        if not (levels := [level for level in levels_of(events) if level in self.settings.levels]):
            raise InputError(f"{source}: the events have nothing at {self.settings.levels}")
        header = records(
            {
                "source": repeated(source, len(events)),
                **{name: events[name] for name in (*HEADER, *own_columns(events))},
                "replica": np.full(len(events), self.settings.replica, np.int16),
            }
        )
        signal = {level: self._signal(events, level) for level in levels}
        per_event = max(offsets_of(particles)[-1] for particles in signal.values()) / len(events)
        if self.background:
            per_event += ak.mean(ak.num(self.background.events(levels[0])))
        size = int(BATCH_PARTICLES / max(per_event, 1)) + 1
        parts: dict[Level, list[Reconstructed]] = {level: [] for level in levels}
        for batch in (slice(start, start + size) for start in range(0, len(events), size)):
            particles = {level: lists[batch] for level, lists in signal.items()}
            for level, found in self._reconstruct_batch(header[batch], particles):
                parts[level].append(found)
        return {
            level: Reconstructed(*map(ak.concatenate, zip(*found, strict=True)))
            for level, found in parts.items()
        }

    def _signal(self, events: ak.Array, level: Level) -> ak.Array:
        """Masses are left out: the thermal subtraction changes them in one class alone."""
        particles = visible(events, level)[["pt", "eta", "phi", "kind", "pdg_id"]]
        precise = {n: ak.values_astype(particles[n], np.float64) for n in ("pt", "eta", "phi")}
        particles = with_columns(particles, precise)
        if level == "gen" or not self.settings.track_loss:
            return particles
        offsets = offsets_of(particles)
        event_id = np.repeat(numbers(events.event_id), np.diff(offsets))
        identity = derive(event_id, flat(ak.local_index(particles, axis=1)))
        lost = uniform(identity, self.settings.seed, "track loss") < self.settings.track_loss
        return particles[~(jagged(offsets, lost) & (particles.kind == CHARGED))]

    def _reconstruct_batch(
        self, header: ak.Array, signal: dict[Level, ak.Array]
    ) -> Iterator[tuple[Level, Reconstructed]]:
        settings = self.settings
        references: dict[str, Clustering] = {}
        for level, particles in signal.items():
            tags, particles = self.tag.take_out(particles, settings)
            particles = without_isolated_leptons(particles, settings)
            particles = ak.to_packed(particles[["pt", "eta", "phi", "kind"]])
            if level == "gen":
                references["truth"] = self._signal_jets(particles)
                particles = particles[particles.pt >= settings.min_pt]
            is_overlaid = level == "gen" or settings.embedding == "after_detector"
            if self.background and settings.all_jets and level == "reco" and is_overlaid:
                references["signal"] = self._signal_jets(particles)
            if self.background and is_overlaid:
                particles = self.background.overlay(particles, numbers(header.event_id), level)

            with_raw_pt = with_columns(particles, {"raw_pt": particles.pt})
            survivors, rho = subtract(with_raw_pt, settings.subtraction)
            references[level] = clustering = self._cluster(ak.to_packed(survivors))
            columns = {name: tags[name] for name in tags.fields}
            columns |= self.tag.measure(tags, particles, rho, settings)
            columns = {f"{self.tag.name}_{name}": column for name, column in columns.items()}
            events = with_columns(header, columns | {"rho": rho})

            jets = listed_jets(clustering)
            jets = jets[self._are_stored(jets, ~ak.is_none(tags).to_numpy(), references, level)]
            rows = events[jets.row]
            tag_phi = numbers(self.tag.column(rows, "phi"))
            stored = jet_rows(jets, clustering.particles, tag_phi, references, settings)
            yield (
                level,
                Reconstructed(ak.to_packed(events), ak.to_packed(with_columns(rows, stored))),
            )

    def _are_stored(
        self, jets: ak.Array, has_tag: Array, references: dict[str, Clustering], level: Level
    ) -> Array:
        cuts = PackedSelection()
        cuts.add("min_pt", jets.pt >= self.settings.jets.min_pt)
        cuts.add("tagged_event", has_tag[numbers(jets.row)])
        cuts.add("picked", ak.flatten(self.tag.picks(references[level].jets)))
        stored = cuts.all("min_pt", "tagged_event", "picked")
        if not self.settings.all_jets:
            return stored
        constituents = jets.constituents
        is_lone_photon = (constituents.kind == PHOTON) & (
            constituents.pt > MAX_PHOTON_SHARE * jets.pt
        )
        cuts.add("lone_photon", ak.any(is_lone_photon, axis=1))
        # Every other background event has a jet of 40 GeV to offer.
        signal = references.get("signal") or references.get("truth")
        is_signal = ~ak.is_none(matches(jets, signal, self.settings).pt)
        cuts.add("signal", is_signal | (self.background is None))
        return stored | cuts.require(
            min_pt=True, tagged_event=False, lone_photon=False, signal=True
        )

    def _signal_jets(self, signal: ak.Array) -> Clustering:
        """Cluster the signal alone. An event that holds its own background has no such jets."""
        subtraction = self.settings.subtraction
        is_bare = median_density(signal, subtraction) < MAX_SIGNAL_RHO
        return self._cluster(
            ak.to_packed(signal[(abs(signal.eta) < subtraction.max_eta) & is_bare])
        )

    def _cluster(self, particles: ak.Array) -> Clustering:
        jets = self.settings.jets
        return cluster(particles, MATCH_PT_SHARE * jets.min_pt, jets.radius)
