"""The paper's tag: the hardest photon."""

import math

import awkward as ak
import numpy as np

from ...core.arrays import Array, nullable, numbers
from ...core.physics import Cuts, Reconstruction, Selection
from ..isolation import are_isolated
from ..kernels.cones import within
from .base import Tag, take_hardest


class PhotonTag(Tag):
    name = "photon"

    def take_out(self, particles: ak.Array, settings: Reconstruction) -> tuple[ak.Array, ak.Array]:
        """Left in, the photon would be the leading jet."""
        eligible = (particles.pdg_id == 22) & (abs(particles.eta) < settings.subtraction.max_eta)
        passes = eligible & (particles.pt > settings.tag_min_pt)
        if settings.tag_min_pt:
            softer = eligible & ~passes & (particles.pt > 2 * settings.jets.min_pt)
            passes = passes | are_isolated(particles, softer, settings)
        return take_hardest(particles, passes)

    def measure(
        self, tags: ak.Array, particles: ak.Array, rho: Array, settings: Reconstruction
    ) -> dict[str, ak.Array]:
        radius = settings.jets.isolation_radius
        cone = within(particles[["pt", "eta", "phi"]], np.arange(len(tags)), tags, radius)
        isolation = numbers(ak.sum(cone.pt, axis=1)) - rho * math.pi * radius**2
        return {"isolation": nullable(np.where(ak.is_none(tags).to_numpy(), np.nan, isolation))}

    def cuts(self, rows: ak.Array, selection: Selection, cuts: Cuts) -> dict[str, ak.Array]:
        pt = rows.photon_pt
        passed = {"pt": (pt > cuts.photon_min_pt) & (pt < (cuts.photon_max_pt or math.inf))}
        if selection.photon_max_eta is not None:
            passed["eta"] = abs(rows.photon_eta) < selection.photon_max_eta
        if selection.photon_max_isolation is not None:
            passed["isolation"] = rows.photon_isolation < selection.photon_max_isolation
        return passed
