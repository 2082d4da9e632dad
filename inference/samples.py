"""The jets that a measurement rests on: by variation, sample and centrality."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import awkward as ak
import numpy as np

from ..core.arrays import Array, numbers, with_columns
from ..core.centrality import bin_of
from ..core.events import centrality_of
from ..core.roles import Roles
from ..core.schema import NOMINAL
from ..core.spectra import tag_pt, texts
from ..core.tables import stacked
from .tag_spectra import spectrum_factor

Range = tuple[float, float] | None  # Of centrality. None stands for any.


@dataclass
class Samples:
    jets: Mapping[str, ak.Array]  # By variation.
    roles: Roles
    centrality: Sequence[float]
    _by_name: dict[tuple[str, str], ak.Array] = field(default_factory=dict)
    _factors: dict[tuple[str, ...], Callable[[Array], Array]] = field(default_factory=dict)

    @property
    def variations(self) -> list[str]:
        return [name for name in self.jets if name in self.roles.variations]

    @property
    def ranges(self) -> list[Range]:
        return list(itertools.pairwise(self.centrality)) or [None]

    def of(self, names: Sequence[str], centrality: Range, variation: str = NOMINAL) -> ak.Array:
        """Return these samples' jets. Those with no centrality belong to every bin."""
        jets = stacked([self._sample(name, variation) for name in names])
        if centrality is None:
            return jets
        own = centrality_of(jets)
        return jets[np.isnan(own) | (bin_of(own, centrality) == 0)]

    def like(
        self, measured: str, names: Sequence[str], centrality: Range, variation: str = NOMINAL
    ) -> ak.Array:
        """Do the same, with the jets reweighted to the measured sample's spectrum of the tag."""
        jets, spectra = self.of(names, centrality, variation), self.roles.tag_spectra
        if not ({measured, *names} <= spectra.keys() and len(jets)):
            return jets
        if (key := (measured, *names)) not in self._factors:
            own = np.sum([spectra[name] for name in names], axis=0)
            self._factors[key] = spectrum_factor(np.array(spectra[measured]), own)
        return with_columns(
            jets, {"weight": numbers(jets.weight) * self._factors[key](tag_pt(jets))}
        )

    def measured(self, name: str, centrality: Range, variation: str = NOMINAL) -> ak.Array:
        """Return the jets of a sample that is measured.

        A variation of the detector leaves them as they are: it asks what the simulation may have
        got wrong. The background's own jets are added with negative weights, where they count.
        """
        variation = variation if self.roles.variations.get(variation) else NOMINAL
        jets = self.of([name], centrality, variation)
        if name not in self.roles.background_shares:
            return jets
        fakes = self.of([self.roles.background], centrality, self.roles.background)
        shares = np.array(self.roles.background_shares[name])
        share = shares[bin_of(centrality_of(fakes), self.centrality)] if self.centrality else shares
        return stacked([jets, with_columns(fakes, {"weight": -share * numbers(fakes.weight)})])

    def _sample(self, name: str, variation: str) -> ak.Array:
        if (name, variation) not in self._by_name:
            jets = self.jets[variation]
            self._by_name[name, variation] = ak.to_packed(jets[texts(jets, "sample") == name])
        return self._by_name[name, variation]
