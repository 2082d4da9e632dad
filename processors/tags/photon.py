"""The paper's tag: the hardest photon."""

import math

import awkward as ak
import numpy as np

from ...core.arrays import Array, nullable, numbers, records
from ...core.kinematics import AXIS
from ...core.physics import Cuts, Reconstruction, Selection
from ..isolation import are_isolated
from ..kernels.cones import within
from .base import Tag, take_hardest, without_footprint


class PhotonTag(Tag):
    name = "photon"

    def take_out(
        self, particles: ak.Array, identified: ak.Array | None, settings: Reconstruction
    ) -> tuple[dict[str, ak.Array], ak.Array]:
        """Left in, the photon would be the leading jet."""
        given = particles if identified is None else identified
        photons = (given.pdg_id == 22) & (abs(given.eta) < settings.subtraction.max_eta)
        if identified is not None:
            photon, _ = take_hardest(identified, photons)
            return photon, without_footprint(particles, records(photon))
        eligible = photons & (particles.pt > settings.tag_min_pt)
        if settings.tag_min_pt:
            softer = photons & ~eligible & (particles.pt > 2 * settings.jets.min_pt)
            eligible = eligible | are_isolated(particles, softer, settings)
        return take_hardest(particles, eligible)

    def measure(
        self,
        found: dict[str, ak.Array],
        particles: ak.Array,
        rho: Array,
        jets: ak.Array,
        settings: Reconstruction,
    ) -> dict[str, ak.Array]:
        radius = settings.jets.isolation_radius
        cone = within(particles[AXIS], np.arange(len(rho)), records(found), radius)
        isolation = numbers(ak.sum(cone.pt, axis=1)) - rho * math.pi * radius**2
        isolation[np.isnan(numbers(found["pt"]))] = np.nan
        return found | {"isolation": nullable(isolation)}

    def cuts(self, rows: ak.Array, selection: Selection, cuts: Cuts) -> dict[str, Array]:
        passed = super().cuts(rows, selection, cuts)
        if selection.photon_max_isolation is not None:
            passed["isolation"] = self.column(rows, "isolation") < selection.photon_max_isolation
        return passed
