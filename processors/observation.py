"""The coffea processor that fills the histograms, by sample, variation and quenching class."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import awkward as ak
import hist
import numpy as np
from coffea.processor import ProcessorABC

from ..core.arrays import Array, flat, numbers
from ..core.centrality import bin_of
from ..core.events import centrality_of
from ..core.histograms import Histograms
from ..core.schema import CLASSES, NOMINAL
from ..core.settings import Bins
from ..core.tags import TagName
from .observables import Entries, TrackLimits, paper_observables
from .per_jet import JetGroups, per_jet_histograms
from .tags import TAGS


@dataclass
class ObservableProcessor(ProcessorABC):
    """Takes selected jets, whose `score` and `quenching` have a field for each model.

    It returns {model: {name: histogram}}, and each histogram's first axis is the dataset.
    """

    samples: Mapping[str, float]  # The |eta| out to which each has particles.
    bins: Mapping[str, Bins]
    variations: Sequence[str] = (NOMINAL,)
    variation: str = NOMINAL
    tag: TagName = "photon"
    centrality: Sequence[float] = ()  # With bins of it, the histograms have an axis for it.
    radius: float = 0.4
    tracker_eta: float | None = 2.5  # It is None where every charged particle is a track.
    extra: Mapping[str, Callable[[ak.Array], Entries]] = field(default_factory=dict)

    def process(self, jets: ak.Array) -> dict[str, Histograms]:
        learning, jets = jets[jets.learning], ak.to_packed(jets[jets.classification])
        covered = np.array(list(self.samples.values()))[self._sample_index(jets)]
        limits = TrackLimits(
            self.radius, np.minimum(covered, self.tracker_eta or math.inf), covered
        )
        observables = dict(paper_observables(jets, TAGS[self.tag], limits))
        for name, function in self.extra.items() if len(jets) else ():
            observables[name] = function(ak.copy(jets))  # Whatever it changes stays its own.
        output: dict[str, Histograms] = {}
        for model in jets.score.fields:
            scores = Entries(np.arange(len(learning)), numbers(learning.score[model]))
            output[model] = self._per_jet("score", scores, self._groups(learning, model))
            groups = self._groups(jets, model)
            for name, entries in observables.items():
                output[model] |= self._per_jet(name, entries, groups)
            output[model]["lund"] = self._lund(jets.splittings, groups)
        return output

    def postprocess(self, accumulator: Any) -> Any:
        return accumulator

    def _sample_index(self, jets: ak.Array) -> Array:
        index = np.zeros(len(jets), int)
        for place, name in enumerate(self.samples):
            index[np.asarray(jets["sample"] == name, bool)] = place
        return index

    def _groups(self, jets: ak.Array, model: str) -> JetGroups:
        # A jet with no level goes into the overflow, and one with no centrality into the underflow.
        level = np.minimum(numbers(jets.quenching[model]) * CLASSES // 100, CLASSES - 1)
        places = [
            (
                hist.axis.StrCategory(self.samples, name="dataset", overflow=False),
                self._sample_index(jets),
            ),
            (
                hist.axis.StrCategory(self.variations, name="variation", overflow=False),
                np.full(len(jets), self.variations.index(self.variation)),
            ),
            (
                hist.axis.Regular(CLASSES, 0, 100, name="quenching"),
                1 + np.nan_to_num(level, nan=CLASSES).astype(int),
            ),
        ]
        if self.centrality:
            axis = hist.axis.Variable(self.centrality, name="centrality", overflow=False)
            places.insert(2, (axis, 1 + bin_of(centrality_of(jets), self.centrality)))
        axes, cell = zip(*places, strict=True)
        return JetGroups(axes, cell, numbers(jets.weight), numbers(jets.event_id))

    def _per_jet(self, name: str, entries: Entries, groups: JetGroups) -> Histograms:
        bins = self.bins.get(name) or self.bins[name.rpartition("_")[0]]
        return per_jet_histograms(name, entries, bins, groups)

    def _lund(self, steps: ak.Array, groups: JetGroups) -> hist.Hist:
        """Fill the primary plane, ungroomed. Its jets are those of `z_g_jets`."""
        widest = round(0.5 - math.log(self.radius / 0.4), 2)
        axes = (
            hist.axis.Regular(
                14, widest, widest + 4.9, name="log_inverse_delta_r", label="ln(1/dR)"
            ),
            hist.axis.Regular(14, -2.5, 4.5, name="log_kt", label="ln(kT/GeV)"),
        )
        steps = steps[(steps.kt > 0) & (steps.delta_r > 0)]
        jet = np.repeat(np.arange(len(steps)), ak.num(steps).to_numpy())
        places = [-np.log(flat(steps.delta_r)), np.log(flat(steps.kt))]
        index = [axis.index(values) + 1 for axis, values in zip(axes, places, strict=True)]
        histogram = hist.Hist(*groups.axes, *axes, storage=hist.storage.Weight())
        where = (*(part[jet] for part in groups.cell), *index)
        np.add.at(histogram.view(flow=True).value, where, groups.weight[jet])
        np.add.at(histogram.view(flow=True).variance, where, groups.weight[jet] ** 2)
        return histogram
