"""What every tag does."""

from typing import ClassVar

import awkward as ak
import numpy as np

from ...core.arrays import Array, hardest, nullable, numbers
from ...core.kinematics import AXIS, wrap
from ...core.physics import Cuts, Reconstruction, Selection
from ...core.schema import PHOTON
from ...core.tags import TagName
from ..isolation import is_lepton

FOOTPRINT, FOOTPRINT_SHARE = 0.1, 0.1


class Tag:
    """Events and jets carry a tag as the columns NAME_pt, NAME_eta, NAME_phi, and so on.

    This plain kind finds nothing, which suits inclusive jets.
    """

    name: ClassVar[TagName] = "none"
    # The starts of its columns that are jets, which are calibrated and varied as the others are.
    jet_columns: ClassVar[tuple[str, ...]] = ()

    def take_out(
        self, particles: ak.Array, identified: ak.Array | None, settings: Reconstruction
    ) -> tuple[dict[str, ak.Array], ak.Array]:
        """Find each event's tag, before any background is added.

        `identified` has the experiment's own photons and leptons, if the file gives them. Returns
        the tag's columns, which are missing where an event has none, and the other particles.
        """
        return {}, particles

    def measure(
        self,
        found: dict[str, ak.Array],
        particles: ak.Array,
        rho: Array,
        jets: ak.Array,
        settings: Reconstruction,
    ) -> dict[str, ak.Array]:
        """Add columns from the whole event: its particles before subtraction, and its jets."""
        return found

    def picks(self, jets: ak.Array) -> ak.Array:
        """Say which of a tagged event's jets are stored. They come hardest first."""
        return ak.local_index(jets, axis=1) == 0

    def cuts(self, rows: ak.Array, selection: Selection, cuts: Cuts) -> dict[str, Array]:
        """Return the named cuts on the tag, for rows of events or of jets."""
        pt = self.column(rows, "pt")
        passed = {"pt": (pt > cuts.tag_min_pt) & (pt < (cuts.tag_max_pt or np.inf))}
        if selection.tag_max_eta is not None:
            passed["eta"] = np.abs(self.column(rows, "eta")) < selection.tag_max_eta
        return passed

    def delta_phi(self, jets: ak.Array) -> Array:
        return np.abs(wrap(self.column(jets, "phi") - numbers(jets.phi)))

    def balance(self, jets: ak.Array) -> ak.Array:
        return nullable(numbers(jets.pt) / self.column(jets, "pt"))

    def imbalance(self, balance: Array) -> Array:
        return 1 - balance

    def column(self, rows: ak.Array, name: str) -> Array:
        """Return one of the tag's columns, with NaN where there is no tag."""
        name = f"{self.name}_{name}"
        return numbers(rows[name]) if name in rows.fields else np.full(len(rows), np.nan)


def take_hardest(particles: ak.Array, eligible: ak.Array) -> tuple[dict[str, ak.Array], ak.Array]:
    """Split off each event's hardest eligible particle, in the form that `take_out` returns."""
    place = ak.fill_none(ak.argmax(particles.pt * eligible, axis=1), -1)
    is_tag = (ak.local_index(eligible) == place) & eligible
    tags = hardest(particles[is_tag])
    return {name: tags[name] for name in AXIS}, particles[~is_tag]


def without_footprint(candidates: ak.Array, objects: ak.Array) -> ak.Array:
    """Take out the candidates that one identified photon or lepton in each event stands for."""
    pt, eta, phi = (numbers(objects[name]) for name in AXIS)
    is_near = np.hypot(candidates.eta - eta, wrap(candidates.phi - phi)) < FOOTPRINT
    is_alike = (candidates.kind == PHOTON) | is_lepton(candidates)
    return candidates[~(is_near & (is_alike | (candidates.pt > FOOTPRINT_SHARE * pt)))]
