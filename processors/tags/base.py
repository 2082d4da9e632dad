"""What every tag does."""

from abc import ABC, abstractmethod
from typing import ClassVar

import awkward as ak

from ...core.arrays import Array
from ...core.physics import Cuts, Reconstruction, Selection
from ...core.tags import TagName


class Tag(ABC):
    """Events and jets carry a tag as the columns NAME_pt, NAME_eta, NAME_phi, and so on."""

    name: ClassVar[TagName]

    @abstractmethod
    def take_out(self, particles: ak.Array, settings: Reconstruction) -> tuple[ak.Array, ak.Array]:
        """Find each event's tag, before any background is added.

        Returns its pt, eta and phi, missing where there is none, and the other particles.
        """

    def measure(
        self, tags: ak.Array, particles: ak.Array, rho: Array, settings: Reconstruction
    ) -> dict[str, ak.Array]:
        """Work out further columns from the rest of the event, before it is subtracted."""
        return {}

    def picks(self, jets: ak.Array) -> ak.Array:
        """Say which of a tagged event's jets are stored. They come hardest first."""
        return ak.local_index(jets, axis=1) == 0

    @abstractmethod
    def cuts(self, rows: ak.Array, selection: Selection, cuts: Cuts) -> dict[str, ak.Array]:
        """Return the named cuts on the tag, for rows of events or of jets."""

    def column(self, rows: ak.Array, name: str) -> ak.Array:
        return rows[f"{self.name}_{name}"]


def take_hardest(particles: ak.Array, eligible: ak.Array) -> tuple[ak.Array, ak.Array]:
    """Split off each event's hardest eligible particle, in the form that `take_out` returns."""
    hardest = ak.fill_none(ak.argmax(particles.pt * eligible, axis=1), -1)
    is_tag = (ak.local_index(eligible) == hardest) & eligible
    return ak.firsts(particles[is_tag])[["pt", "eta", "phi"]], particles[~is_tag]
