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

from ..core.arrays import (
    Array,
    flat,
    jagged,
    nullable,
    numbers,
    offsets_of,
    records,
    repeated,
    with_columns,
)
from ..core.delphes_layout import DelphesBranches
from ..core.errors import InputError
from ..core.events import HEADER, IDENTIFIED, centrality_of, levels_of, own_columns, visible
from ..core.identity import derive, uniform
from ..core.physics import Level, Reconstruction
from ..core.schema import CHARGED, MAX_SIGNAL_RHO, PHOTON
from .embedding import Background
from .event_cuts import event_cuts
from .isolation import without_isolated_leptons
from .jet_rows import jet_rows, listed_jets, matches
from .kernels.clustering import Clustering, cluster
from .kernels.density import Modulation
from .kernels.excess import soft_excess
from .kernels.subtraction import median_density, subtract
from .tags import TAGS

BATCH_PARTICLES = 3_000_000  # It bounds the memory, whatever the chunk size.
MATCH_PT_SHARE = 0.5  # Jets to match reach down to this share of the stored jets' threshold.
MAX_PHOTON_SHARE = 0.8  # In an event with no tag, a jet that is mostly one photon is no jet.


class Reconstructed(NamedTuple):
    events: ak.Array  # A row for every event, with its tag and its rho.
    jets: ak.Array  # A row for each stored jet.


class JetProcessor(ProcessorABC):
    """A coffea processor that overlays a background, subtracts it, and finds and declusters jets.

    It takes NanoEvents of a Delphes file, with `DelphesSchema` or `BaseSchema`, or the result of
    `read_events`.

    Args:
        settings: A `Reconstruction`. By default it is that of a run with no settings.
        background: The `Background` to embed the events in. By default nothing is added.

    Returns:
        From `process`, a dict by dataset. In it, `jets` and `events` have an accumulator for each
        level, whose `value` is an awkward array with the columns of `jets/` or `photons/`. `jet_pt`
        and `rho` are weighted histograms, in GeV.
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
        header = self._header(events, source)
        passes = event_cuts(header, self.settings.centrality).all()
        signal = {level: self._signal(events, level, passes) for level in levels}
        identified = events[IDENTIFIED] if IDENTIFIED in events.fields else None
        per_event = max(offsets_of(particles)[-1] for particles in signal.values()) / len(events)
        if self.background:
            per_event += ak.mean(ak.num(self.background.events(self.background.levels[0])))
        size = int(BATCH_PARTICLES / max(per_event, 1)) + 1
        parts: dict[Level, list[Reconstructed]] = {}
        for batch in (slice(start, start + size) for start in range(0, len(events), size)):
            particles = {level: lists[batch] for level, lists in signal.items()}
            own = None if identified is None else identified[batch]
            for level, found in self._reconstruct_batch(header[batch], particles, own):
                parts.setdefault(level, []).append(found)
        return {
            level: Reconstructed(*map(ak.concatenate, zip(*found, strict=True)))
            for level, found in parts.items()
        }

    def _header(self, events: ak.Array, source: str) -> ak.Array:
        columns = {
            "source": repeated(source, len(events)),
            **{name: events[name] for name in (*HEADER, *own_columns(events))},
            "replica": np.full(len(events), self.settings.replica, np.int16),
        }
        if "centrality" in columns:
            columns["centrality"] = nullable(centrality_of(events))
        return records(columns)

    def _signal(self, events: ak.Array, level: Level, passes: Array) -> ak.Array:
        """Masses are left out: the thermal subtraction changes them in one class alone."""
        particles = visible(events, level)[["pt", "eta", "phi", "kind", "pdg_id"]]
        if not passes.all():  # An event that is cut stays, empty, to be counted.
            particles = ak.to_packed(particles[ak.broadcast_arrays(passes, particles.pt)[0]])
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
        self, header: ak.Array, signal: dict[Level, ak.Array], identified: ak.Array | None
    ) -> Iterator[tuple[Level, Reconstructed]]:
        settings, background = self.settings, self.background
        event_id, own_centrality = numbers(header.event_id), centrality_of(header)
        if background:
            chosen = background.draw(event_id, own_centrality)
            if np.isfinite(background.column("centrality")).any():
                centrality = background.centrality_with(chosen, own_centrality)
                header = with_columns(header, {"centrality": nullable(centrality)})
        references: dict[str, Clustering] = {}
        for level, particles in signal.items():
            tag, particles = self.tag.take_out(
                particles, identified if level == "reco" else None, settings
            )
            particles = self._jet_inputs(without_isolated_leptons(particles, settings))
            if level == "gen":
                references["truth"] = self._signal_jets(particles)
            if level == "gen" and not settings.truth:
                if background and "gen" not in background.levels:
                    continue
                particles = particles[particles.pt >= settings.min_pt]
            is_overlaid = level == "gen" or settings.embedding == "after_detector"
            if background and is_overlaid and not settings.truth:
                if settings.all_jets and level == "reco":
                    references["signal"] = self._signal_jets(particles)
                particles = self._jet_inputs(background.overlay(particles, event_id, level, chosen))

            clustering, rho, modulation = self._subtracted_jets(particles, references, level)
            references[level] = clustering
            tag = self.tag.measure(tag, particles, rho, clustering.jets, settings)
            columns = {f"{self.tag.name}_{name}": column for name, column in tag.items()}
            events = with_columns(header, columns | {"rho": rho})

            jets = listed_jets(clustering)
            jets = jets[self._are_stored(jets, events, references, level)]
            rows = events[jets.row]
            stored = jet_rows(
                jets, clustering.particles, self.tag.column(rows, "phi"), references, settings
            )
            excess = soft_excess(particles, jets, modulation, settings.subtraction.max_eta)
            rows = ak.to_packed(with_columns(rows, stored | {"excess": excess}))
            yield level, Reconstructed(ak.to_packed(events), rows)

    def _subtracted_jets(
        self, particles: ak.Array, references: dict[str, Clustering], level: Level
    ) -> tuple[Clustering, Array, Modulation]:
        if self.settings.truth:
            return references["truth"], np.zeros(len(particles)), Modulation.flat(len(particles))
        survivors, rho, modulation = subtract(_with_raw_pt(particles), self.settings.subtraction)
        is_reference = level == "gen" and "reco" in self.settings.levels
        return self._cluster(ak.to_packed(survivors), is_reference), rho, modulation

    def _jet_inputs(self, particles: ak.Array) -> ak.Array:
        particles = particles[["pt", "eta", "phi", "kind"]]
        if self.settings.jets.charged_only:
            particles = particles[particles.kind == CHARGED]
        return ak.to_packed(particles)

    def _are_stored(
        self, jets: ak.Array, events: ak.Array, references: dict[str, Clustering], level: Level
    ) -> Array:
        cuts = PackedSelection()
        event = numbers(jets.row)
        cuts.add("event", event_cuts(events, self.settings.centrality).all()[event])
        cuts.add("min_pt", jets.pt >= self.settings.jets.min_pt)
        cuts.add("tagged_event", np.isfinite(self.tag.column(events, "pt"))[event])
        cuts.add("picked", ak.flatten(self.tag.picks(references[level].jets)))
        stored = cuts.all("event", "min_pt", "tagged_event", "picked")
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
            event=True, min_pt=True, tagged_event=False, lone_photon=False, signal=True
        )

    def _signal_jets(self, signal: ak.Array) -> Clustering:
        """Cluster the signal alone. An event that holds its own background has no such jets."""
        subtraction = self.settings.subtraction
        is_bare = median_density(signal, subtraction) < MAX_SIGNAL_RHO
        signal = ak.to_packed(signal[(abs(signal.eta) < subtraction.max_eta) & is_bare])
        return self._cluster(_with_raw_pt(signal) if self.settings.truth else signal)

    def _cluster(self, particles: ak.Array, is_reference: bool = True) -> Clustering:
        jets, share = self.settings.jets, MATCH_PT_SHARE if is_reference else 1
        return cluster(particles, share * jets.min_pt, jets.radius)


def _with_raw_pt(particles: ak.Array) -> ak.Array:
    return with_columns(particles, {"raw_pt": particles.pt})
