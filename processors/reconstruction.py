"""The coffea processor that turns Delphes events into jets. It cuts loosely, and stores enough
that no later setting needs the events again."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import awkward as ak
import numpy as np
import pyarrow as pa
from coffea.processor import ProcessorABC

from ..core import delphes_layout as layout
from ..core.identity import derive, event_ids, uniform
from ..core.kinematics import Array
from ..core.lists import Lists
from ..core.physics import Level, Reconstruction
from ..core.schema import CHARGED, MAX_SIGNAL_RHO, PHOTON
from ..core.tables import constant, nullable, with_columns
from .clustering import cluster
from .cones import hardest, within
from .embedding import Background
from .jet_rows import Found, jet_rows
from .subtraction import median_density, subtract

BATCH_PARTICLES = 2_000_000  # Bounds the memory, whatever the chunk size.
MATCH_PT_SHARE = 0.5  # Jets to match reach down to this share of the stored jets' threshold.


class JetProcessor(ProcessorABC):
    """Returns {"jets": {level: [table]}, "photons": {level: [table]}}, which coffea can add.

    `photons` has a row for every event. The events must come with `BaseSchema`.
    """

    def __init__(
        self, settings: Reconstruction | None = None, background: Background | None = None
    ) -> None:
        self.settings = settings or Reconstruction()
        self.background = background

    @property
    def branches(self) -> list[str]:
        """All that it reads. Naming them saves coffea from describing a stock file's hundreds."""
        roles = ["particles", *layout.FLOW_KINDS]
        names = [layout.branches(self.settings.collections, role).values() for role in roles]
        return [layout.NUMBER, layout.WEIGHT, layout.IDENTITY, *itertools.chain(*names)]

    def process(self, events: ak.Array) -> dict[str, Any]:
        output: dict[str, Any] = {"jets": {}, "photons": {}}
        if not len(events):
            return output
        settings, metadata = self.settings, events.metadata
        rows = range(metadata["entrystart"], metadata["entrystart"] + len(events))
        number, weight, event_id = layout.read_header(events.__getitem__, events.fields, rows)
        if event_id is None:
            event_id = event_ids(metadata["fileuuid"], rows.start, rows.stop)
        header = pa.table(
            {
                "source": constant(metadata["filename"].rsplit("/")[-1], pa.string(), len(rows)),
                "event": number,
                "event_id": event_id,
                "replica": constant(settings.replica, pa.int16(), len(rows)),
                "weight": weight,
            }
        )
        signal: dict[Level, Lists] = {}
        collection = functools.partial(
            layout.read_collection, events.__getitem__, settings.collections
        )
        if "gen" in settings.levels:
            signal["gen"] = layout.visible(collection("particles"))
        if "reco" in settings.levels:
            flow = layout.flow_with_kinds({role: collection(role) for role in layout.FLOW_KINDS})
            signal["reco"] = self._lose_tracks(flow, event_id)

        mean = max(particles.counts.mean() for particles in signal.values())
        size = (
            int(BATCH_PARTICLES / (mean + (self.background.mean_size if self.background else 1)))
            + 1
        )
        for start in range(0, len(rows), size):
            batch = slice(start, start + size)
            particles = {level: lists.slice(batch) for level, lists in signal.items()}
            for level, photons, jets in self._reconstruct(header[batch], particles):
                output["photons"].setdefault(level, []).append(photons)
                output["jets"].setdefault(level, []).append(jets)
        return output

    def postprocess(self, accumulator: Any) -> Any:
        return accumulator

    def _lose_tracks(self, candidates: Lists, event_id: Array) -> Lists:
        if not self.settings.track_loss:
            return candidates
        identity = derive(candidates.repeat(event_id), candidates.positions)
        lost = uniform(identity, self.settings.seed, "track loss") < self.settings.track_loss
        return candidates.filter(~(lost & (candidates["kind"] == CHARGED)))

    def _reconstruct(
        self, header: pa.Table, signal: dict[Level, Lists]
    ) -> Iterator[tuple[Level, pa.Table, pa.Table]]:
        settings = self.settings
        found: dict[str, Found] = {}
        for level, particles in signal.items():
            photon, particles = self._take_photon(particles)
            if level == "gen":
                found["truth"] = self._truth(particles)
                particles = particles.filter(particles["pt"] >= settings.min_pt)
            overlaid = level == "gen" or settings.embedding == "after_detector"
            if self.background and settings.all_jets:
                alone = level == "reco" and overlaid
                found["signal"] = self._truth(particles) if alone else found["truth"]
            if self.background and overlaid:
                particles = self.background.overlay(particles, header["event_id"].to_numpy(), level)
            particles = particles.replace(
                mass=np.zeros(particles.offsets[-1]), raw_pt=particles["pt"]
            )
            survivors, rho = subtract(particles, settings.subtraction)
            found[level] = self._cluster(survivors)

            radius = settings.jets.isolation_radius
            cone = within(particles.only("pt", "eta", "phi"), np.arange(len(rho)), photon, radius)
            isolation = cone.sum(cone["pt"]) - rho * math.pi * radius**2
            photon["isolation"] = np.where(np.isnan(photon["pt"]), np.nan, isolation)
            columns = {f"photon_{name}": nullable(column) for name, column in photon.items()}
            photons = with_columns(header, columns | {"rho": rho})
            yield level, photons, jet_rows(photons, level, found, settings)

    def _take_photon(self, particles: Lists) -> tuple[dict[str, Array], Lists]:
        """The hardest photon, and the rest: left in, the photon would be the leading jet."""
        is_photon = particles["kind"] == PHOTON
        if "pdg_id" in particles.columns:
            is_photon &= particles["pdg_id"] == 22
        is_photon &= np.abs(particles["eta"]) < self.settings.subtraction.max_eta
        is_photon &= particles["pt"] > self.settings.photon_min_pt
        numbered = particles.only("pt", "eta", "phi").replace(row=np.arange(len(is_photon)))
        photon = hardest(numbered.filter(is_photon))
        rows, keep = photon.pop("row"), np.ones(len(is_photon), bool)
        keep[rows[~np.isnan(rows)].astype(int)] = False
        return photon, particles.only("pt", "eta", "phi", "kind").filter(keep)

    def _truth(self, signal: Lists) -> Found:
        """Jets of the signal alone. An event that holds its own background has none."""
        subtraction = self.settings.subtraction
        signal = signal.replace(mass=np.zeros(signal.offsets[-1]))
        pt, eta, phi, _ = signal.momenta()
        rho = median_density(
            signal.offsets, pt, eta, phi, subtraction.max_eta, subtraction.tile_size
        )
        keep = (np.abs(eta) < subtraction.max_eta) & signal.repeat(rho < MAX_SIGNAL_RHO)
        return self._cluster(signal.replace(pt=pt, eta=eta, phi=phi).filter(keep))

    def _cluster(self, particles: Lists) -> Found:
        jets = self.settings.jets
        return Found(particles, *cluster(particles, MATCH_PT_SHARE * jets.min_pt, jets.radius))
